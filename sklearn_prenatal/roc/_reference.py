"""Stage 1: the marker's distribution among the controls.

The marker y is normal after a transformation h. Its score is its distance from comparable controls,

    score = sign (h(y) - x(t, z)' b) / (s(t) sqrt(sigma^2 + sigma_u^2)),

signed so that high is suspect. Its placement value is Phi(-score) (Pepe and Cai 2004, Biometrics
60:528). Resampling whole controls gives the uncertainty of b and of the SD.
"""

from itertools import product
from typing import TypedDict

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ._regression import Parameters, Regression, Stage, batches, mean_and_sd, total_sd
from ._terms import Group, InitialFit, Variance, choose_terms
lazy from ._gibbs import PRIOR_SD

TRANSFORMS = ("identity", "sqrt", "log", "asinh")
# Centred low, midway or high, asinh draws in a long upper tail, both tails or a long lower one.
_ASINH_CENTRES = (0.02, 0.5, 0.98)
_ASINH_WIDTHS = (0.03, 0.1, 0.3)  # as shares of the range between the outer centres


class Transform(TypedDict):
    """The function `name` of ``(marker + shift) / width``."""

    name: str
    shift: float
    width: float


class Reference(TypedDict):
    """Stage 1 on the transformed scale; `sign` is -1 if low is suspect."""

    stage: Stage
    transform: Transform
    sign: int


def _transform(transform: Transform, markers: NDArray) -> NDArray:
    """Transform markers. One below the function's domain gets its lowest value."""
    name, x = transform["name"], (markers + transform["shift"]) / transform["width"]
    if name in ("sqrt", "log"):
        return (np.sqrt if name == "sqrt" else np.log)(np.maximum(x, np.finfo(float).tiny))
    return np.arcsinh(x) if name == "asinh" else x


def _invert(transform: Transform, values: NDArray) -> NDArray:
    """Undo `_transform`."""
    name = transform["name"]
    if name == "sqrt":
        values = values.clip(0) ** 2
    elif name != "identity":
        values = np.exp(values) if name == "log" else np.sinh(values)
    return values * transform["width"] - transform["shift"]


def _log_jacobian(transform: Transform, markers: NDArray) -> float:
    """Return the sum of the log derivatives of `_transform`."""
    name, x = transform["name"], (markers + transform["shift"]) / transform["width"]
    if name == "identity":
        return 0.0
    if name == "asinh":
        inverse_slope = np.hypot(1, x)
    elif name == "sqrt":
        inverse_slope = 2 * np.sqrt(x)
    else:
        inverse_slope = x
    return -float(np.log(inverse_slope * transform["width"]).sum())


def _candidates(name: str, controls: NDArray, markers: NDArray) -> list[Transform]:
    if name == "asinh":
        centres = np.quantile(controls, _ASINH_CENTRES)
        span = np.ptp(centres) or np.ptp(controls)
        return [
            Transform(name=name, shift=-float(centre), width=float(share * span))
            for centre, share in product(centres, _ASINH_WIDTHS)
        ]
    lowest, shift = markers.min(), 0.0
    if lowest <= 0 and name != "identity":
        shift = float((np.quantile(markers[markers > lowest], 0.05) - lowest) / 2 - lowest)
    return [Transform(name=name, shift=shift, width=1.0)]


def _choose_transform(
    asked: str,
    controls: Group,
    cases: Group,
    degree: int | str,
    variance: Variance,
    categorical: bool,
) -> tuple[Transform, Group, InitialFit]:
    """Return the transformation with the lowest BIC, the controls on that scale, and their fit."""
    markers = np.append(controls.values, cases.values)
    if markers.min() < 0 and asked in ("sqrt", "log"):
        raise ValueError(f"marker_transform={asked!r} cannot take the marker {markers.min():g}.")
    fits: list[tuple[float, Transform, Group, InitialFit]] = []
    for name in TRANSFORMS if asked == "auto" else (asked,):
        if name == "asinh" and fits:  # its many candidates borrow the best terms so far
            terms = min(fits, key=lambda fit: fit[0])[3].terms
            degree, variance = terms["degree"], terms["variance"]
        for transform in _candidates(name, controls.values, markers):
            group = controls._replace(values=_transform(transform, controls.values))
            initial = choose_terms(group, degree, variance, categorical)
            n_constants = 2 if name == "asinh" else bool(transform["shift"])
            bic = initial.bic - 2 * _log_jacobian(transform, controls.values)
            fits.append((bic + n_constants * np.log(len(group.values)), transform, group, initial))
    return min(fits, key=lambda fit: fit[0])[1:]


def scores(
    reference: Reference,
    parameters: Parameters,
    values: NDArray,
    time: NDArray,
    covariates: NDArray,
) -> NDArray:
    """Return markers in the controls' SDs, signed so that high is suspect."""
    mean, relative = mean_and_sd(reference["stage"]["terms"], parameters, time, covariates)
    transformed = _transform(reference["transform"], values)
    return reference["sign"] * (transformed - mean) / (relative * total_sd(parameters))


def marker_at(reference: Reference, score: float, time: NDArray, covariates: NDArray) -> NDArray:
    """Return draws of the marker that has a given score: the inverse of `scores`."""
    draws = reference["stage"]["draws"]
    mean, relative = mean_and_sd(reference["stage"]["terms"], draws, time, covariates)
    values = mean + reference["sign"] * score * relative * total_sd(draws)
    return _invert(reference["transform"], values)


def _refit_means(
    regression: Regression, point: Parameters, residuals: NDArray, counts: NDArray
) -> NDArray:
    """Solve each resample's generalised least squares, with the whole group's covariance.

    With subject i drawn c_i times, b moves by (sum c_i X_i' V_i^-1 X_i)^-1 sum c_i X_i' V_i^-1 r_i.
    """
    group, design = regression.group, regression.design
    sizes, p = group.sizes, design.shape[1]
    ratio = (point["sigma_u"] / point["sigma"]) ** 2
    shrunk = group.totals(design) * (ratio / (1 + sizes * ratio))[:, None]
    weighted = design - shrunk.repeat(sizes, axis=0)
    columns = np.column_stack([design, residuals])
    equations = np.zeros((len(counts), p * (p + 1)))
    for part in batches(len(sizes), max(len(counts), sizes.max() * p * (p + 1))):
        starts = group.starts[part]
        rows = slice(starts[0], starts[-1] + sizes[part][-1])
        products = (weighted[rows, :, None] * columns[rows, None, :]).reshape(-1, p * (p + 1))
        equations += counts[:, part] @ np.add.reduceat(products, starts - starts[0])
    equations = equations.reshape(-1, p, p + 1)
    # The prior keeps a term in place when a resample holds no sample of it.
    precision = equations[..., :p] + np.eye(p) * PRIOR_SD**-2 / (1 + ratio)
    return (
        point["coef"] + np.linalg.solve(precision, equations[..., p:])[..., 0] / regression.scales
    )


def _bootstrap(
    regression: Regression, point: Parameters, n_bootstrap: int, rng: Generator
) -> Parameters:
    """Re-estimate the mean and the SD in resamples of whole subjects."""
    counts = regression.resample(n_bootstrap, rng)
    residuals = regression.residuals(point["coef"])
    squares = residuals[:, None] ** 2 / np.mean(residuals**2)
    parts = batches(n_bootstrap, counts.shape[1])
    levels, sd_coefs = zip(*(regression.refit_sd(counts[p], squares) for p in parts), strict=True)
    sd_ratio = np.sqrt(np.concatenate(levels))
    return Parameters(
        coef=_refit_means(regression, point, residuals, counts),
        sd_coef=np.concatenate(sd_coefs),
        sigma=point["sigma"] * sd_ratio,
        sigma_u=point["sigma_u"] * sd_ratio,
        df=np.full(n_bootstrap, np.inf),
    )


def fit_reference(
    controls: Group,
    cases: Group,
    *,
    transform: str,
    sign: int,
    degree: int | str,
    variance: Variance,
    categorical: bool,
    random_effects: bool,
    n_draws: int,
    n_bootstrap: int,
    rng: Generator,
) -> Reference:
    """Fit Stage 1. Its draws are the bootstrap's estimates, or without one the posterior's."""
    chosen, group, initial = _choose_transform(
        transform, controls, cases, degree, variance, categorical
    )
    regression = Regression.prepare(group, initial, random_effects)

    # In residual SDs around a first fit, the priors are vague whatever the marker's units.
    standardised = regression.residuals(initial.coef) / regression.weights / initial.sd
    draws = regression.chains(standardised, 0, n_draws, rng)
    draws[..., :-1] *= initial.sd
    draws[..., :-3] += initial.coef
    deviance = draws[..., -1].mean() + 2 * len(standardised) * np.log(initial.sd)
    stage = regression.stage(regression.parameters(draws), deviance)
    stage["mean_deviance"] -= 2 * _log_jacobian(chosen, controls.values)
    if n_bootstrap:
        stage["draws"] = _bootstrap(regression, stage["point"], n_bootstrap, rng)
    return Reference(stage=stage, transform=chosen, sign=sign)
