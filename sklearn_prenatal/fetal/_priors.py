"""The priors of a mixed growth model. Each adds its derivatives to the likelihood's, in place."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._curves import Curve
from ._derivatives import BASIS, Sums
from ._posterior import Population

_SHIFT_SD = 0.3  # of the prior on the birth's log shift
_PRIOR_DEGREES = 3  # of freedom of the Student t priors on a cohort's departures from a chart
_PRIOR_POWER_SD = 0.05


class Prior(NamedTuple):
    """How firmly a fit holds to a chart's model."""

    whitened: list[NDArray]  # each takes the fixed effects to a group of unit-scale departures
    n_births: float  # as many as its variances count for
    is_dated: bool  # if not, a light baby may be an early one, and is no outlier


def add_weak_priors(sums: Sums, curve: Curve, population: Population, first: Population) -> None:
    """Add weak priors, which settle what a small or one-sided cohort leaves open.

    They keep the noise from vanishing, the power near its start where all points have much the
    same size, and the birth's shift near zero where no scan is close to a birth.
    """
    n_kinds = len(population.noise)
    prior_weight = 1.0 if n_kinds == 2 else 0.001  # in pairs of points; Ye's model is plain ML
    ratio = first.noise / population.noise
    sums.noise_gradient[:] += np.append(prior_weight * (1 - ratio), population.power - first.power)
    sums.variance_information[6:, 6:] += np.diag(np.append(prior_weight * (1 + 2 * ratio), 1))
    if (at := curve.log_shift_at()) is not None:
        sums.fixed_score[at] -= population.fixed[at] / _SHIFT_SD**2
        sums.fixed_information[at, at] += 1 / _SHIFT_SD**2


def add_chart_prior(
    sums: Sums, population: Population, covariance: NDArray, chart: Population, prior: Prior
) -> None:
    """Draw the estimates towards the chart's model, in which the `covariance` is the identity."""
    for whitened in prior.whitened:
        departures = whitened @ (population.fixed - chart.fixed)
        weight = (_PRIOR_DEGREES + len(departures)) / (_PRIOR_DEGREES + departures @ departures)
        sums.fixed_score[:] -= weight * departures @ whitened
        sums.fixed_information[:] += weight * whitened.T @ whitened
    # As if so many more fetuses had been seen, each with errors as large as its effects.
    half = prior.n_births / 2
    inverse = np.linalg.inv(covariance + np.eye(3))
    sums.covariance_gradient[:] += 4 * half * (inverse - 2 * inverse @ inverse)
    products = inverse @ BASIS
    sums.variance_information[:6, :6] += 4 * half * np.einsum("kab,lba->kl", products, products)
    ratio = chart.noise / population.noise
    power_score = (population.power - chart.power) / _PRIOR_POWER_SD**2
    sums.noise_gradient[:] += np.append(half * (1 - ratio), power_score)
    sums.variance_information[6:, 6:] += np.diag(np.append(half * ratio, _PRIOR_POWER_SD**-2))


def penalise_variances(sums: Sums, covariance: NDArray, limits: NDArray, weight: float) -> None:
    """Add a quadratic penalty on each variance, limit' covariance limit, that exceeds one."""
    for limit in limits:
        if (excess := limit @ covariance @ limit - 1) > 0:
            slope = limit @ BASIS @ limit
            sums.covariance_gradient[:] += weight * excess * np.outer(limit, limit)
            sums.variance_information[:6, :6] += weight * np.outer(slope, slope)
