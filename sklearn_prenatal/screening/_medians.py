"""A laboratory's medians, by robust regression.

    log10 median = spline(weeks) + covariates' coefficients + f(weight)

where f = b (weight - usual) is the log-linear model, and f = log10(1 + b (usual / weight - 1)) the
reciprocal one. Since f is not linear in b, each reweighting for Huber's loss (Huber 1964, Ann Math
Stat 35:73) is a Gauss-Newton step. The log-linear fit equals statsmodels' RLM.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from statsmodels.robust.norms import HuberT
lazy from statsmodels.robust.scale import mad

from .._numerics.splines import quantile_knots, restricted_cubic_basis

type Median = dict[str, Any]

_ROWS_PER_KNOT = 50


def _design(median: Median, weeks: NDArray, covariates: NDArray) -> NDArray:
    gestation = restricted_cubic_basis(weeks - median["centre"], median["knots"])
    return np.column_stack([np.ones(len(weeks)), gestation, covariates])


def _weight_term(median: Median, slope: float, weight: NDArray | None) -> tuple[Any, Any]:
    """What weight adds to the log10 median, and the derivative of that by `slope`."""
    if weight is None:
        return 0.0, 0.0
    lightest, usual, heaviest = median["weights"]
    weight = np.where(np.isnan(weight), usual, weight.clip(lightest, heaviest))
    if median["weight_model"] == "log-linear":
        return slope * (weight - usual), weight - usual
    x = usual / weight - 1
    expected = np.maximum(1 + slope * x, 0.01)
    return np.log10(expected), x / expected / np.log(10)


def log_median(
    median: Median, weeks: NDArray, weight: NDArray | None, covariates: NDArray
) -> NDArray:
    """The log10 median of each row."""
    *coefficients, slope = median["coefficients"]
    return (
        _design(median, weeks, covariates) @ coefficients + _weight_term(median, slope, weight)[0]
    )


def fit_median(
    logs: NDArray,
    weeks: NDArray,
    weight: NDArray | None,
    covariates: NDArray,
    n_knots: int,
    weight_model: str | None,
) -> Median:
    """Fit by Huber's loss, then shift the curve so that the median MoM is exactly 1."""
    centre, n_knots = float(np.median(weeks)), min(n_knots, len(logs) // _ROWS_PER_KNOT)
    median: Median = {
        "centre": centre,
        "weeks": (float(weeks.min()), float(weeks.max())),
        "knots": quantile_knots(weeks - centre, n_knots) if n_knots > 2 else np.empty(0),
        "weight_model": weight_model,
    }
    if weight is not None:
        median["weights"] = np.nanquantile(weight, [0, 0.5, 1])
    jacobian = np.column_stack([_design(median, weeks, covariates), np.zeros(len(logs))])
    coefficients, huber_weights = np.zeros(jacobian.shape[1]), np.ones(len(logs))
    for iteration in range(50):
        weight_term, jacobian[:, -1] = _weight_term(median, coefficients[-1], weight)
        residuals = logs - jacobian[:, :-1] @ coefficients[:-1] - weight_term
        if iteration:
            huber_weights = HuberT().weights(residuals / (mad(residuals, center=0) + 1e-12))
        step = _least_squares(jacobian, residuals, huber_weights)
        coefficients += step
        if abs(jacobian @ step).max() < 1e-7:
            break
    weight_term = _weight_term(median, coefficients[-1], weight)[0]
    moms = 10 ** (logs - jacobian[:, :-1] @ coefficients[:-1] - weight_term)
    coefficients[0] += np.log10(np.median(moms))
    median["coefficients"] = coefficients
    return median


def _least_squares(design: NDArray, target: NDArray, weights: NDArray) -> NDArray:
    """Solve the normal equations, scaled so that only a redundant column counts as singular."""
    weighted = design.T * weights
    gram = weighted @ design
    scale = np.sqrt(np.diag(gram)) + 1e-12
    solution = np.linalg.lstsq(gram / np.outer(scale, scale), weighted @ target / scale, 1e-10)[0]
    return solution / scale
