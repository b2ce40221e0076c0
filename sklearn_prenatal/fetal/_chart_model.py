"""The model that needs no cohort, which is also the prior from which a fit sets out.

The median is a published chart's. All the constants are ours, chosen on the first Chennai cohort
(Kumari et al. 2024, doi:10.1016/j.eurox.2024.100344). It has few growth-restricted babies, so the
tails were also tried on simulated ones. SDs are of ln weight.
"""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._numerics.splines import restricted_cubic_basis
from ..standards import GrowthChart
from ._curves import TERM, Curve, Spline
from ._mixed_model import Start
from ._posterior import Population
from ._priors import Prior

AGE_RANGE = (19.0, 43.0)  # to within a week, where it is trusted without scans to learn from
PRIOR_BIRTHS = 20  # as many as its noise and its dates of delivery count for

# A fetus departs from the median as a Gaussian process does at three ages, which fix its parabola.
_AGES = np.array([20.0, 30, 40])
_SDS = np.interp(_AGES, [18, 40], [0.06, 0.10])
_MEMORY = 14  # weeks, the length of the squared-exponential kernel
_SCALES, _SHARES = np.array([1.0, 2, 5]), np.array([0.93, 0.06, 0.01])
# A fit takes a site's own level out of that spread, and more of its fetuses then stand out.
_FITTED_SHARES = np.array([0.88, 0.08, 0.04])
_SCAN_SD, _BIRTH_SD = 0.055, 0.068
# Less half the variance of a usual forecast, so that its mean in grams lies on the chart's median.
_BIRTH_SHIFT = -0.0044
_UNDATED_SD = 0.07  # what an unknown date adds to a birth's
_MISTAKES = 0.002  # the share of weights that are mistyped

# How a cohort's median departs from the chart's: pairs of an SD and the weeks over which it lasts.
_KNOTS = np.array([11.0, 15, 20, 25, 30, 35, 39, 43])
_DEVIATIONS = [(0.04, 14), (0.02, 4)]
_LEVEL_SD = 0.045
_SHIFT_SD, _UNDATED_SHIFT_SD = 0.015, 0.06
_PRETERM_SHIFT, _PRETERM_SD = -0.04, 0.03  # of a birth by 33 weeks

# The share of pregnancies delivered by each week. The tails are longer than Chennai's.
_DELIVERY_WEEKS = [24, 32, 34, 35, 36, 37, 38, 39, 40, 41, 42.5]
_DELIVERED = [0, 0.004, 0.009, 0.015, 0.027, 0.06, 0.17, 0.44, 0.75, 0.97, 1]
_DAYS = np.r_[25:34:2, 34:36, 36:42.5:0.5]  # few, since each slows an undated forecast

_CENTRE = 30.0
_GRID = np.arange(4 * 7, 46 * 7) / 7


def as_chart(chart: str | GrowthChart) -> GrowthChart:
    """Return the chart of fetal weight that a user has named or given."""
    if isinstance(chart, str):
        return GrowthChart(chart, "efw", unknown_sex="average")
    if chart.measure not in ("efw", "birth_weight"):
        raise ValueError(f"chart must be a chart of weight, not of {chart.measure!r}.")
    if chart.needs_sex or any(np.size(value) > 1 for value in chart.options.values()):
        raise ValueError(
            "chart must have one median for all pregnancies: give it unknown_sex='average', and "
            "one value for each option."
        )
    return chart


def _log_median(chart: str | GrowthChart) -> pd.Series:
    return pd.Series(np.log(as_chart(chart).from_z(0, _GRID)))


@cache
def _usual_gains() -> pd.Series:
    gains = _log_median("fmf_2018").diff().fillna(_log_median("hadlock_1991").diff())
    return gains.ffill().bfill()


def chart_curve(chart: str | GrowthChart, birth_shift: bool) -> Spline:
    """Return the spline around a chart. Past its ends it gains as the FMF's or Hadlock's does."""
    known = _log_median(chart)
    median = known.diff().fillna(_usual_gains()).cumsum()
    median += (known - median).mean()
    bends = restricted_cubic_basis(_GRID, _KNOTS)[:, 1:]
    return Spline(birth_shift, _KNOTS, _CENTRE, True, np.array([_GRID, median]), bends)


def chart_start(curve: Curve, n_terms: int, n_rows: int, power: float, is_dated: bool) -> Start:
    """Return the chart's model, for a cohort with `n_terms` terms of covariates."""
    covariance = _SDS * _correlations(_AGES, _MEMORY) * _SDS[:, None]
    parabola = np.vander(_AGES - _CENTRE, increasing=True)
    factor = np.linalg.solve(parabola, np.linalg.cholesky(covariance))
    birth_sd = _BIRTH_SD if is_dated else np.hypot(_BIRTH_SD, _UNDATED_SD)
    noise = np.square([_SCAN_SD, birth_sd] if curve.birth_shift else [birth_sd])
    log_sizes = np.interp([_CENTRE, TERM][-len(noise) :], *curve.median)
    names = curve.names([""] * n_terms)
    shifts = {"birth": _BIRTH_SHIFT, "preterm": _PRETERM_SHIFT}
    fixed = np.array([shifts.get(name, 0.0) for name in names])
    shares = _FITTED_SHARES if n_rows else _SHARES
    tails = _SCALES, shares, _MISTAKES, (TERM - _CENTRE) ** np.arange(3)
    population = Population(fixed, factor, noise, log_sizes, power, *tails)

    prior = Prior(_whiten_departures(names, is_dated), PRIOR_BIRTHS, is_dated)
    return Start(population, np.zeros((3, n_rows)), factor, np.eye(3), population, prior)


def _correlations(ages: NDArray, length: float) -> NDArray:
    return np.exp(-(((ages - ages[:, None]) / length) ** 2) / 2)


def _whiten_departures(names: list[str], is_dated: bool) -> list[NDArray]:
    """Map the fixed effects to a cohort's departures: of level, of shape, and of its births.

    The spline is fixed by its values at the knots, which are those of a Gaussian process. Its level
    stands apart, so that a formula's bias does not loosen its shape.
    """
    at_knots = np.zeros((len(_KNOTS), len(names)))
    at_knots[:, 0], at_knots[:, 1] = 1, _KNOTS - _CENTRE
    is_bend = [name.startswith("bend") for name in names]
    at_knots[:, is_bend] = restricted_cubic_basis(_KNOTS, _KNOTS)[:, 1:]
    kernel = sum(sd**2 * _correlations(_KNOTS, weeks) for sd, weeks in _DEVIATIONS)
    rises = np.diff(np.eye(len(_KNOTS)), axis=0)
    shape = np.linalg.solve(np.linalg.cholesky(rises @ kernel @ rises.T), rises @ at_knots)
    sds = {"birth": _SHIFT_SD if is_dated else _UNDATED_SHIFT_SD, "preterm": _PRETERM_SD}
    shifts = [np.eye(len(names))[[names.index(name)]] / sds[name] for name in sds if name in names]
    return [at_knots[_KNOTS == _CENTRE] / _LEVEL_SD, shape, *shifts]


def chart_deliveries(weeks: NDArray) -> tuple[NDArray, NDArray]:
    """Return ages at delivery, and the births at each: those at `weeks`, and the usual ones."""
    edges = np.r_[0, (_DAYS[1:] + _DAYS[:-1]) / 2, 99]
    usual = np.diff(np.interp(edges, _DELIVERY_WEEKS, _DELIVERED))
    return _DAYS, PRIOR_BIRTHS * usual + np.histogram(weeks, edges)[0]
