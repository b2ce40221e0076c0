"""Fitting centile curves to a cohort.

ln size = median(age) + sex + spread(age) * residual. The median is a restricted cubic spline in
ln age, and the centiles of the residual are the cohort's own, so no shape is assumed for them.
Misdated pairs would bend any such curve, so `find_outliers` marks them first.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._numerics.splines import restricted_cubic_basis
from ..tables import MEASURES, dated_by

_MIN_PAIRS = 20
_CENTILES = np.array([1, 3, 5, 10, 25, 50, 75, 90, 95, 97, 99])
_TAIL_PAIRS = 5  # beyond a centile, for it to be estimated rather than extrapolated
_PAIRS_PER_TERM = 20
_HUBER = 1.7  # in mean absolute residuals, which is the usual 1.345 SD for normal ones
_FARTHEST = 3.5  # SDs
_OUTER_SHARE = 0.08  # of the ages at each end, which set no median
_MAD_TO_SD = 1.4826
# The share by which a continued line may be wrong. Growth slows, so true sizes lie below it.
_DOUBT_ABOVE, _DOUBT_BELOW = 0.1, 0.35
_GROWING = ("crl", "bpd", "ofd", "hc", "ac", "fl", "hl", "mad", "apad", "tad", "ttd", "fta", "efw")


def find_outliers(measure: str, weeks: NDArray, sizes: NDArray) -> NDArray:
    """Mark the sizes that lie far from the running median at their age.

    The youngest and oldest ages are where misdated rows gather, so they are judged against a line
    that continues the rest. A light baby at birth is no outlier: a cohort has growth restriction.
    """
    is_far, complete = np.zeros(sizes.shape, dtype=bool), ~np.isnan(weeks + sizes) & (sizes > 0)
    x, y = np.log(weeks[complete]), np.log(sizes[complete])
    if len(x) < 2 * _MIN_PAIRS:
        return is_far
    first, last = np.quantile(x, [_OUTER_SHARE, 1 - _OUTER_SHARE])
    by_age = np.argsort(x)
    inner = by_age[(x[by_age] >= first) & (x[by_age] <= last)]
    ages, medians = _running_median(x[inner], y[inner], min(len(x) // 15, 15))
    if len(ages) < 2:
        return is_far
    reach = (len(ages) + 1) // 3  # neighbouring medians are too noisy to give a slope
    slopes = (medians[reach:] - medians[:-reach]) / (ages[reach:] - ages[:-reach])
    beyond = x - x.clip(ages[0], ages[-1])
    continued = beyond * np.where(beyond < 0, slopes[0], slopes[-1])
    residuals = y - np.interp(x, ages, medians) - continued
    spreads = _running_median(x[inner], abs(residuals[inner]), min(len(x) // 80 + 1, 6))
    limit = _FARTHEST * _MAD_TO_SD * np.interp(x, *spreads)
    is_high = residuals > limit + _DOUBT_ABOVE * abs(continued)
    is_low = residuals < -limit - _DOUBT_BELOW * abs(continued)
    if dated_by(measure) == "ga_delivery":
        is_low[:] = False
    is_far[complete] = (is_high | is_low) & (limit > 1e-9)
    return is_far


def _running_median(x: NDArray, y: NDArray, n_groups: int) -> NDArray:
    """Give the medians of sorted `x` and of `y` in groups of neighbours, keeping ties together."""
    starts = np.unique(np.searchsorted(x, x[np.arange(n_groups) * len(x) // n_groups]))
    return np.transpose(
        [np.median(group, axis=1) for group in np.hsplit(np.stack([x, y]), starts[1:])]
    )


def fit_centiles(
    measure: str,
    weeks: NDArray,
    sizes: NDArray,
    male: NDArray,
    ga_range: tuple[float, float] | None = None,
    margin: float = 0.0,
) -> pd.DataFrame:
    """Return a table of centiles by day, from the complete pairs among checked numbers."""
    limits = MEASURES["ga"]
    if ga_range is not None and not limits.lowest <= ga_range[0] <= ga_range[1] <= limits.highest:
        raise ValueError(f"ga_range must be the first and last age in weeks, not {ga_range}.")
    if (sizes <= 0).any():
        raise ValueError(
            f"A chart needs positive values, but {measure!r} has {np.nanmin(sizes):g}."
        )
    complete = ~np.isnan(weeks + sizes)
    weeks, sizes, male = (array[complete] for array in np.broadcast_arrays(weeks, sizes, male))
    if len(weeks) < _MIN_PAIRS:
        raise ValueError(
            f"A cohort's own chart needs {_MIN_PAIRS} sizes with their ages, but there are "
            f"{len(weeks)} samples. Use a published chart."
        )
    seen = np.clip([weeks.min() - margin, weeks.max() + margin], limits.lowest, limits.highest)
    first, last = seen if ga_range is None else ga_range
    grid = np.arange(np.floor(7 * first + 1e-6), np.ceil(7 * last - 1e-6) + 1) / 7
    by_sex = min(np.sum(male == 0), np.sum(male == 1)) >= _MIN_PAIRS / 2
    sex = np.nan_to_num(male - 0.5) if by_sex else None
    x, y, at = np.log(weeks), np.log(sizes), np.log(grid)

    knots = _choose_knots(x, y)
    design = _design(x, knots, sex)
    spread_design = _spread_design(x, x)
    coef, spread_coef = _median_and_spread(design, spread_design, y)
    spread = np.exp(_spread_design(at, x) @ spread_coef)
    scale = np.exp(spread_design @ spread_coef)

    is_estimable = np.minimum(_CENTILES, 100 - _CENTILES) * len(x) >= 100 * _TAIL_PAIRS
    centiles = _CENTILES[is_estimable | (abs(_CENTILES - 50) <= 40)]
    pooled = _design(x, knots, None) @ coef[: len(knots)]
    median = (_design(at, knots, None) @ coef[: len(knots)])[:, None]
    logs: dict[str | None, NDArray] = {
        None: median + np.outer(spread, _offsets((y - pooled) / scale, centiles))
    }
    if by_sex:
        centred = median + np.outer(spread, _offsets((y - design @ coef) / scale, centiles))
        logs |= {"female": centred - coef[-1] / 2, "male": centred + coef[-1] / 2}
    if measure in _GROWING:  # a spread that narrows where scans are few must not lower a centile
        middle = min(np.searchsorted(at, np.median(x)), len(at) - 1)
        logs = {sex: _never_falling(rows, middle) for sex, rows in logs.items()}
    sizes_by_day = np.exp(np.vstack(list(logs.values())))
    columns = {"ga": np.tile(grid, len(logs))}
    if by_sex:
        columns["sex"] = np.repeat(np.array(list(logs), dtype=object), len(grid))
    return pd.DataFrame(
        columns | {f"p{c}": s for c, s in zip(centiles, sizes_by_day.T, strict=True)}
    )


def _never_falling(curves: NDArray, middle: int) -> NDArray:
    """Level each column where it would fall with age, working outwards from the row `middle`."""
    earlier = np.minimum.accumulate(curves[middle::-1])[::-1]
    return np.vstack([earlier[:-1], np.maximum.accumulate(curves[middle:])])


def _design(x: NDArray, knots: NDArray, sex: NDArray | None) -> NDArray:
    """Give as many terms as there are knots, the first of them constant, and then one for sex."""
    terms = restricted_cubic_basis(x - knots[0], knots - knots[0])[:, : len(knots) - 1]
    return np.column_stack([np.ones(len(x)), terms, *([] if sex is None else [sex])])


def _spread_design(at: NDArray, x: NDArray) -> NDArray:
    """Give terms that level off where the ages `x` run out, since few pairs say little there."""
    degree = 0 if len(x) < 100 or np.ptp(x) == 0 else 1 if len(x) < 500 else 2
    return np.vander(np.tanh((at - x.mean()) / (2 * x.std() or 1)), degree + 1, increasing=True)


def _least_squares(design: NDArray, y: NDArray) -> NDArray:
    return np.linalg.lstsq(design.T @ design, design.T @ y, rcond=1e-13)[0]


def _choose_knots(x: NDArray, y: NDArray) -> NDArray:
    """Choose the number of knots by the Bayesian information criterion."""
    n, ordered = len(x), np.sort(x)
    if ordered[0] == ordered[-1]:
        return ordered[:1]
    # Births crowd at term, so knots at quantiles alone would leave the preterm weeks straight.
    outer = ordered[[min(n // 20, 10), -1 - min(n // 20, 10)]]
    candidates = [ordered[[0, -1]]]
    for count in range(3, min(n // _PAIRS_PER_TERM, 7) + 1):
        by_rank = ordered[np.linspace(0.05 * n, 0.95 * n, count).astype(int)]
        candidates.append((by_rank + np.linspace(outer[0], outer[1], count)) / 2)

    def criterion(knots: NDArray) -> float:
        if not np.diff(knots).all():
            return np.inf
        design = _design(x, knots, None)
        misfit = np.mean(abs(y - design @ _least_squares(design, y))) + 1e-12
        return 2 * n * np.log(misfit) + len(knots) * np.log(n)

    return min(candidates, key=criterion)


def _median_and_spread(
    design: NDArray, spread_design: NDArray, y: NDArray
) -> tuple[NDArray, NDArray]:
    """Alternate a log-linear fit of the absolute residuals r with Huber regression.

    The spread s = exp(spread_design @ g) solves spread_design' (min(|r| / s, 4) - 1) = 0 by
    Fisher scoring. The cap keeps a misdated birth from widening its whole age. The regression is
    by reweighted least squares, where statsmodels' RLM would take a second to import.
    """
    coef = _least_squares(design, y)
    residuals = abs(y - design @ coef)
    if np.median(residuals) < 1e-9:
        raise ValueError("The sizes do not vary at a given age, so they have no centiles.")
    spread_coef = np.zeros(spread_design.shape[1])
    spread_coef[0] = np.log(residuals.mean())
    for _ in range(2):
        for _ in range(4):
            relative = np.minimum(residuals / np.exp(spread_design @ spread_coef), 4)
            spread_coef += _least_squares(spread_design, relative - 1)
        spread = np.exp(spread_design @ spread_coef)
        for _ in range(3):
            roots = 1 / np.sqrt(spread * np.maximum(residuals / _HUBER, spread))
            coef = _least_squares(design * roots[:, None], y * roots)
            residuals = abs(y - design @ coef)
    return coef, spread_coef


def _offsets(residuals: NDArray, centiles: NDArray) -> NDArray:
    """Return quantiles that a new residual exceeds with the stated chance, kept distinct."""
    return np.quantile(residuals, centiles / 100, method="weibull") + 1e-8 * (centiles - 50)
