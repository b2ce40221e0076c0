"""Fitting a laboratory's medians, by robust regression.

    log10 median = spline(weeks) + covariates' coefficients + f(weight)

where f = b (weight - usual) is the log-linear model, and f = log10(1 + b (usual / weight - 1)) the
reciprocal one. Since f is not linear in b, each reweighting for Huber's loss (Huber 1964, Ann Math
Stat 35:73) is a Gauss-Newton step. The log-linear fit equals statsmodels' RLM.

The spline is a straight line unless the data demand more. Shapes are compared by least squares on
the pseudo-observations of the most flexible one: its fitted values plus its Winsorised residuals.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from statsmodels.robust.norms import HuberT
lazy from statsmodels.robust.scale import mad

from ..._numerics.splines import quantile_knots, restricted_cubic_basis

type Fit = dict[str, Any]

_ROWS_PER_KNOT = 50
# To bend at all, a curve must gain 6 in BIC, which is strong evidence, and 10 more to turn round.
# Among the curves that bend, Akaike's criterion picks the number of knots.
_FOR_A_BEND, _FOR_A_TURN, _PER_KNOT = 6.0, 10.0, 2.0
_PILOT_STEPS, _MOST_STEPS = 1, 50


class Samples(NamedTuple):
    """One marker's unaffected pregnancies."""

    logs: NDArray
    weeks: NDArray
    weight: NDArray | None
    covariates: NDArray


def weight_term(
    model: str, slope: float, weights: tuple[float, float, float], weight: NDArray
) -> tuple[NDArray, NDArray]:
    """What weight adds to the log10 median, and the derivative of that by `slope`."""
    lightest, usual, heaviest = weights
    weight = np.where(np.isnan(weight), usual, weight.clip(lightest, heaviest))
    if model == "log-linear":
        return slope * (weight - usual), weight - usual
    x = usual / weight - 1
    expected = np.maximum(1 + slope * x, 0.01)
    return np.log10(expected), x / expected / np.log(10)


def fit_median(samples: Samples, n_knots: int, weight_model: str | None) -> Fit:
    """Fit by Huber's loss, then shift the curve so that the median MoM is exactly 1.

    The coefficients are the intercept, the spline's, the covariates' and then the weight's.
    """
    logs, weeks, weight, _ = samples
    fit: Fit = {
        "centre": float(np.median(weeks)),
        "weeks": (float(weeks.min()), float(weeks.max())),
        "weight_model": weight_model,
    }
    if weight is not None:
        fit["weights"] = np.nanquantile(weight, [0, 0.5, 1])
    counts = range(3, min(n_knots, len(logs) // _ROWS_PER_KNOT) + 1)
    bent = [quantile_knots(weeks - fit["centre"], count) for count in counts]
    shapes = [np.empty(0), *(knots for knots in bent if len(knots) > 2)]
    designs = [_jacobian(fit, samples, knots) for knots in shapes]
    chosen, start = _choose_shape(fit, samples, shapes, designs) if bent else (0, None)
    coefficients, residuals = _huber(fit, samples, designs[chosen], start, _MOST_STEPS)
    coefficients[0] += np.log10(np.median(10**residuals))
    return fit | {"knots": shapes[chosen], "coefficients": coefficients}


def _jacobian(fit: Fit, samples: Samples, knots: NDArray) -> NDArray:
    """The design, with a last column for the derivative of the weight term."""
    gestation = restricted_cubic_basis(samples.weeks - fit["centre"], knots)
    ones = np.ones(len(gestation))
    return np.array([ones, *gestation.T, *samples.covariates.T, 0 * ones]).T  # by column, for speed


def _huber(
    fit: Fit, samples: Samples, jacobian: NDArray, start: NDArray | None, most_steps: int
) -> tuple[NDArray, NDArray]:
    """The coefficients and residuals. The last column of `jacobian` is updated in place."""

    def residuals_of(coefficients: NDArray) -> NDArray:
        residuals = samples.logs - jacobian[:, :-1] @ coefficients[:-1]
        if samples.weight is not None:
            term, jacobian[:, -1] = weight_term(
                fit["weight_model"], coefficients[-1], fit["weights"], samples.weight
            )
            residuals -= term
        return residuals

    if start is None:
        residuals = residuals_of(np.zeros(jacobian.shape[1]))
        start = _least_squares(jacobian, residuals, np.ones(len(residuals)))
    coefficients = start
    for _ in range(most_steps):
        residuals = residuals_of(coefficients)
        step = _least_squares(jacobian, residuals, HuberT().weights(residuals / _scale(residuals)))
        coefficients = coefficients + step
        if abs(jacobian @ step).max() < 1e-7:
            break
    return coefficients, residuals_of(coefficients)


def _scale(residuals: NDArray) -> float:
    return mad(residuals, center=0) + 1e-12


def _choose_shape(
    fit: Fit, samples: Samples, shapes: list[NDArray], designs: list[NDArray]
) -> tuple[int, NDArray]:
    """The position of the knots that the data demand, and coefficients to start from."""
    pilot = designs[-1]
    coefficients, residuals = _huber(fit, samples, pilot, None, _PILOT_STEPS)
    reach = HuberT().t * _scale(residuals)
    errors = residuals.clip(-reach, reach) / np.mean(abs(residuals) <= reach)
    pseudo, variance = pilot @ coefficients + errors, np.mean(errors**2) + 1e-12
    span = np.linspace(fit["weeks"][0], fit["weeks"][1], 50) - fit["centre"]
    candidates = []
    for place, (knots, design) in enumerate(zip(shapes, designs, strict=True)):
        design[:, -1] = pilot[:, -1]
        start = _least_squares(design, pseudo, np.ones(len(pseudo)))
        basis = restricted_cubic_basis(span, knots)
        cost = np.sum((pseudo - design @ start) ** 2) / variance
        if len(knots):
            cost += np.log(len(pseudo)) + _FOR_A_BEND + _PER_KNOT * (len(knots) - 3)
        rises = np.diff(basis @ start[1 : 1 + basis.shape[1]])
        if rises.min() < 0 < rises.max():
            cost += _FOR_A_TURN
        candidates.append((cost, place, start))
    return min(candidates)[1:]


def _least_squares(design: NDArray, target: NDArray, weights: NDArray) -> NDArray:
    """Solve the normal equations, scaled so that only a redundant column counts as singular."""
    weighted = design.T * weights
    gram = weighted @ design
    scale = np.sqrt(np.diag(gram)) + 1e-12
    solution = np.linalg.lstsq(gram / np.outer(scale, scale), weighted @ target / scale, 1e-10)[0]
    return solution / scale
