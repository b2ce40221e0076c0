"""ROC curves and their areas, from draws of Stage 2's parameters.

The ROC curve is the CDF of the cases' placement values. Where their link g is N(mean, sd^2),

    ROC(p) = Phi((g(p) - mean) / sd),

and under the probit link AUC = Phi(-mean / sqrt(1 + sd^2)). Other areas are found by Gauss-Legendre
quadrature. Links act on Stage 1's scores, since the placement value Phi(-score) underflows.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_ndtr, logsumexp, ndtr, ndtri, softmax

from .._validation import SHARE
from ._regression import Stage, mean_and_sd

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)
_TAIL = 7.0
_PRECISION_NODES = np.arange(-14, 5.1, 0.6)
_YOUDEN_GRID, _YOUDEN_ZOOMS = np.linspace(-1, 1, 13), 5
_LOG_2PI = np.log(2 * np.pi)


def link_scores(scores: NDArray, link: str) -> NDArray:
    """Return the link of the placement values of `scores`."""
    return -scores if link == "probit" else log_ndtr(-scores) - log_ndtr(scores)


def link_log_slope(scores: NDArray, link: str) -> NDArray:
    """Return the log of the absolute derivative of `link_scores`."""
    if link == "probit":
        return np.zeros_like(scores)
    return -(scores**2 + _LOG_2PI) / 2 - log_ndtr(-scores) - log_ndtr(scores)


class Curves(NamedTuple):
    """Draws of one ROC curve. The linked placement values are a scale mixture of normals."""

    link: str
    mean: NDArray  # (draws, 1)
    sd: NDArray  # (draws, components)
    weights: NDArray

    def sensitivity(self, false_positive_rate: float) -> NDArray:
        """Return each draw's ROC curve at one point."""
        cut = link_scores(-ndtri(false_positive_rate), self.link)
        return np.sum(self.weights * ndtr((cut - self.mean) / self.sd), axis=1)

    def youden(self) -> tuple[NDArray, NDArray]:
        """Return each draw's score with the most sensitivity plus specificity, and the former.

        The errors' sum may have two dips, so a grid finds the lower one and then closes in on it.
        It is taken as a logarithm, since it underflows for a near-perfect marker.
        """
        best = np.maximum(-self.mean[:, 0], 0) / 2
        reach, draws = best + _TAIL, np.arange(len(best))
        for _ in range(_YOUDEN_ZOOMS):
            grid = best + reach * _YOUDEN_GRID[:, None]
            errors = np.logaddexp(log_ndtr(-grid), self._log_miss_rate(grid))
            best, reach = grid[errors.argmin(axis=0), draws], reach * np.diff(_YOUDEN_GRID)[0]
        return best, -np.expm1(self._log_miss_rate(best))

    def _log_miss_rate(self, scores: NDArray) -> NDArray:
        each = log_ndtr((self.mean - link_scores(scores, self.link)[..., None]) / self.sd)
        return each[..., 0] if each.shape[-1] == 1 else logsumexp(each, axis=-1, b=self.weights)

    def area(self, max_fpr: float = 1.0) -> NDArray:
        """Return each draw's area under the curve, up to a false-positive rate."""
        if self.link == "probit" and max_fpr == 1:
            return np.sum(self.weights * ndtr(-self.mean / np.hypot(1, self.sd)), axis=1)
        areas = np.empty(self.sd.shape)
        mean, wide = np.broadcast_to(self.mean, areas.shape), self.sd > 1
        # Each integrand is nearly a step where the other is smooth.
        areas[wide] = self._over_controls(mean[wide], self.sd[wide], max_fpr)
        areas[~wide] = self._over_cases(mean[~wide], self.sd[~wide], max_fpr)
        return np.sum(self.weights * areas, axis=1)

    def _over_controls(self, mean: NDArray, sd: NDArray, max_fpr: float) -> NDArray:
        points, weights = _normal_rule(np.array(ndtri(max_fpr)))
        return ndtr((link_scores(-points, self.link) - mean[:, None]) / sd[:, None]) @ weights

    def _over_cases(self, mean: NDArray, sd: NDArray, max_fpr: float) -> NDArray:
        points, weights = _normal_rule((link_scores(-ndtri(max_fpr), self.link) - mean) / sd)
        values = (ndtr if self.link == "probit" else expit)(mean[:, None] + sd[:, None] * points)
        return np.sum(weights * np.maximum(max_fpr - values, 0), axis=1)


def _normal_rule(upper: NDArray) -> tuple[NDArray, NDArray]:
    """Return points and weights that integrate against the normal density up to `upper`."""
    half = (upper.clip(-_TAIL, _TAIL)[..., None] + _TAIL) / 2
    points = half * (_NODES + 1) - _TAIL
    return points, half * _WEIGHTS * np.exp(-(points**2 + _LOG_2PI) / 2)


def mixture(sigma: NDArray, sigma_u: NDArray, df: NDArray) -> tuple[NDArray, NDArray]:
    """Return the SDs and weights of the normals that make up intercept plus error.

    A t error is a normal one with a gamma precision, which is summed on a logarithmic grid.
    """
    if np.isinf(df).all():
        return np.hypot(sigma, sigma_u)[:, None], np.ones((1, 1))
    half = df[:, None] / 2
    log_precision = _PRECISION_NODES / np.sqrt(half)
    weights = softmax(half * (log_precision - np.exp(log_precision)), axis=1)
    return np.hypot(sigma[:, None] * np.exp(-log_precision / 2), sigma_u[:, None]), weights


def curves_at(stage: Stage, link: str, time: NDArray, covariates: NDArray) -> Iterator[Curves]:
    """Yield the draws of the ROC curve at each time and row of covariates."""
    draws = stage["draws"]
    sds, weights = mixture(draws["sigma"], draws["sigma_u"], draws["df"])
    for k in range(len(time)):
        mean, relative = mean_and_sd(stage["terms"], draws, time[[k]], covariates[[k]])
        yield Curves(link, mean, relative * sds, weights)


def summarise(quantities: Iterable[NDArray], index: pd.Index, level: float) -> pd.DataFrame:
    """Tabulate the mean, SD and central interval of each quantity's draws."""
    SHARE.check("level", level)
    tails = (1 - level) / 2, (1 + level) / 2
    rows = [(draws.mean(), draws.std(ddof=1), *np.quantile(draws, tails)) for draws in quantities]
    return pd.DataFrame(rows, index=index, columns=["mean", "sd", "lower", "upper"])


def summarise_curves(
    index: pd.Index, curves: Iterable[Curves], fpr: ArrayLike | None, level: float
) -> pd.DataFrame:
    """Tabulate each curve's sensitivity at the false-positive rates `fpr`."""
    rates = np.arange(101) / 100 if fpr is None else np.ravel(np.asarray(fpr, dtype=float))
    if not np.all((rates >= 0) & (rates <= 1)):
        raise ValueError(f"fpr must hold rates from 0 to 1, not {fpr!r}.")
    rows = index.repeat(len(rates))
    levels = [*map(rows.get_level_values, range(rows.nlevels)), np.tile(rates, len(index))]
    index = pd.MultiIndex.from_arrays(levels, names=[*rows.names, "fpr"])
    return summarise((curve.sensitivity(p) for curve in curves for p in rates), index, level)
