"""The audit's estimates, as functions of log10 MoMs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, ndtr, ndtri
from scipy.stats import binom, binomtest

_CHANCE = 0.001  # of flagging a table in which nothing is wrong
_MEDIAN_TOLERANCE, _TOLERANCE = 0.05, 0.10
_DECILE = ndtri(0.9)
_SD_ERROR = 0.889  # sqrt(n) times the relative standard error of `robust_sd`, for normal data
_FURTHEST_SCORE = 3.0
_LARGEST_SHIFT = 2.0  # in SDs, so that scores held within 3 can still show it


def median_interval(ordered: NDArray, level: float) -> tuple[float, float, float]:
    """The median MoM, and the order statistics that bracket it whatever the distribution."""
    moms, outside = 10**ordered, int(binom.ppf((1 - level) / 2, len(ordered), 0.5))
    if outside == 0:
        return np.median(moms), np.nan, np.nan
    return np.median(moms), moms[outside - 1], moms[-outside]


def is_off_target(logs: NDArray, n_tests: int) -> bool:
    """Whether a median MoM is over 5% from 1, and a sign test puts that beyond chance."""
    above, below = np.count_nonzero(logs > 0), np.count_nonzero(logs < 0)
    if abs(10 ** np.median(logs) - 1) <= _MEDIAN_TOLERANCE:
        return False
    return bool(2 * bdtr(min(above, below), above + below, 0.5) < _CHANCE / n_tests)


def robust_sd(logs: NDArray) -> float:
    """The distance from the 10th to the 90th centile, over 2.563."""
    return float(np.ptp(np.quantile(logs, [0.1, 0.9])) / (2 * _DECILE))


def compare_sd(logs: NDArray, expected: float, level: float) -> dict[str, float]:
    """The SD with its interval, flagged if over 10% from `expected` and beyond chance."""
    sd, error = robust_sd(logs), _SD_ERROR / np.sqrt(len(logs))
    reach, ratio = np.exp(ndtri(0.5 + level / 2) * error), sd / expected
    is_certain = ratio == 0 or 2 * ndtr(-abs(np.log(ratio)) / error) < _CHANCE
    interval = {"n": len(logs), "sd": sd, "lower": sd / reach, "upper": sd * reach}
    return interval | {
        "expected": expected,
        "flagged": is_certain and abs(ratio - 1) > _TOLERANCE,
    }


def compare_rate(count: int, size: int, expected: float, level: float) -> dict[str, float]:
    """A rate with its exact interval, flagged if over a tenth from `expected` and beyond chance."""
    lower, upper = binomtest(count, size).proportion_ci(level)
    interval = {"n": size, "positive": count, "rate": count / size, "lower": lower, "upper": upper}
    tail = min(binom.cdf(count, size, expected), binom.sf(count - 1, size, expected))
    is_far = abs(count / size - expected) > _TOLERANCE * expected
    return interval | {"expected": expected, "flagged": bool(is_far and 2 * tail < _CHANCE)}


def normal_scores(logs: NDArray, reference: NDArray) -> tuple[NDArray, float]:
    """Samples in time order as standard normal scores, and the log10 MoM of one such unit.

    The `reference` distribution takes out skewness, such as NT's. If successive samples differ
    more than it allows, the scores are shrunk: a wide spread is no drift.
    """
    grid = np.linspace(-_FURTHEST_SCORE, _FURTHEST_SCORE, 13)
    quantiles = np.quantile(reference, ndtr(grid)) - np.median(reference)
    scores = np.interp(logs, quantiles, grid)
    spread = max(1.0, np.sqrt(np.sum(np.diff(scores) ** 2) / (2 * len(scores))))
    return scores / spread, robust_sd(reference) * spread


def cusum(scores: NDArray, shift: float, run_length: float) -> NDArray:
    """Page's cumulative sum for a `shift` of the mean, scaled so that it alarms at 1.

    S_i = max(0, S_(i-1) + d (z_i - d / 2)) adds up the log likelihood ratio of a shift d. By
    Siegmund's approximation it first reaches h after exp(h + 1.166 |d|) / (d^2 / 2) samples, on
    average, if there is no shift. That is solved for the h of `run_length`.
    """
    shift = float(np.clip(shift, -_LARGEST_SHIFT, _LARGEST_SHIFT))
    limit = max(np.log(run_length * shift**2 / 2) - 1.166 * abs(shift), 1.0)
    sums = np.cumsum(shift * (scores - shift / 2))
    return (sums - np.minimum.accumulate(np.minimum(sums, 0))) / limit


class Excursion(NamedTuple):
    """Where a change likely began, where its cumulative sum reached 1, and where that peaked."""

    start: int
    alarm: int
    peak: int


def excursions(sums: NDArray, scores: NDArray) -> list[Excursion]:
    """One alarm for each time that the sum leaves zero and reaches 1.

    The start is the likeliest for a shift of any size: it maximises (sum of scores)^2 / their
    number, up to the peak. The sum's last zero would come too early for a large shift.
    """
    runs = np.cumsum(sums == 0)
    found = []
    for run in np.unique(runs[sums >= 1]):
        first, end = np.searchsorted(runs, [run, run + 1])
        alarm, peak = first + np.argmax(sums[first:end] >= 1), first + sums[first:end].argmax()
        backwards = np.cumsum(scores[first : peak + 1][::-1])
        evidence = (backwards**2 / np.arange(1, len(backwards) + 1))[::-1]
        found.append(Excursion(first + evidence[: alarm - first + 1].argmax(), alarm, peak))
    return found
