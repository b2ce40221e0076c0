"""Robust regression of a log10 measurement on gestation, weight and covariates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._numerics.splines import quantile_knots, restricted_cubic_basis

Median = dict[str, Any]

_HUBER = 1.345  # 95% as efficient as least squares on Gaussian residuals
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
    design = np.column_stack([_design(median, weeks, covariates), np.zeros(len(logs))])
    coefficients, trust = np.zeros(design.shape[1]), np.ones(len(logs))
    for step in range(50):
        added, design[:, -1] = _weight_term(median, coefficients[-1], weight)
        residuals = logs - design[:, :-1] @ coefficients[:-1] - added
        if step:
            reach = _HUBER * 1.4826 * np.median(abs(residuals)) + 1e-12
            trust = reach / np.maximum(abs(residuals), reach)
        weighted = design.T * trust
        normal = weighted @ design
        scale = np.sqrt(np.diag(normal)) + 1e-12
        solution = np.linalg.lstsq(
            normal / np.outer(scale, scale), weighted @ residuals / scale, 1e-10
        )
        change = solution[0] / scale
        coefficients += change
        if abs(design @ change).max() < 1e-7:
            break
    median["coefficients"] = coefficients
    coefficients[0] += np.log10(
        np.median(10 ** (logs - log_median(median, weeks, weight, covariates)))
    )
    return median
