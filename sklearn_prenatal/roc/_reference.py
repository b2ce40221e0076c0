"""Stage 1: the marker's distribution among the controls.

The marker y is normal after a transformation h. Its score is its distance from comparable controls,

    score = sign (h(y) - x(t, z)' b) / (s(t) sqrt(sigma^2 + sigma_u^2)),

signed so that high is suspect. Its placement value is Phi(-score) (Pepe and Cai 2004, Biometrics
60:528). Resampling whole controls gives the uncertainty of b and of the SD.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ._regression import Parameters, Regression, Stage, mean_and_sd, total_sd
from ._terms import Group, InitialFit, Variance, choose_terms, mean_terms, relative_sd

POWERS = ("identity", "sqrt", "log")
TRANSFORMS = (*POWERS, "asinh")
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


class Scale(NamedTuple):
    """A transformation, and a first fit to the controls' transformed markers."""

    transform: Transform
    fit: InitialFit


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


def choose_scale(
    names: Sequence[str],
    controls: Group,
    cases: Group,
    degree: int | str,
    variance: Variance,
    categorical: bool,
) -> Scale:
    """Return the transformation and terms with the lowest BIC."""
    markers = np.append(controls.values, cases.values)
    if markers.min() < 0 and list(names) in (["sqrt"], ["log"]):
        raise ValueError(f"marker_transform={names[0]!r} cannot take the marker {markers.min():g}.")
    fits: list[tuple[float, Scale]] = []
    for name in names:
        if name == "asinh" and fits:  # its many candidates borrow the best terms so far
            terms = min(fits, key=lambda fit: fit[0])[1].fit.terms
            degree, variance = terms["degree"], terms["variance"]
        for transform in _candidates(name, controls.values, markers):
            group = controls._replace(values=_transform(transform, controls.values))
            initial = choose_terms(group, degree, variance, categorical)
            n_constants = 2 if name == "asinh" else bool(transform["shift"])
            bic = initial.bic - 2 * _log_jacobian(transform, controls.values)
            fits.append((bic + n_constants * np.log(len(group.values)), Scale(transform, initial)))
    return min(fits, key=lambda fit: fit[0])[1]


def on_scale(scale: Scale, group: Group) -> Group:
    """Return a group with its markers transformed."""
    return group._replace(values=_transform(scale.transform, group.values))


def _first_mean_and_sd(fit: InitialFit, group: Group) -> tuple[NDArray, NDArray]:
    mean = mean_terms(fit.terms, group.time, group.covariates) @ fit.coef
    return mean, fit.sd * relative_sd(fit.terms, group.time, fit.sd_coef)


def first_scores(scale: Scale, group: Group) -> NDArray:
    """Return markers in the controls' SDs, by the first fit."""
    mean, sd = _first_mean_and_sd(scale.fit, group)
    return (on_scale(scale, group).values - mean) / sd


def first_markers(scale: Scale, group: Group, scores: NDArray) -> NDArray:
    """Undo `first_scores`."""
    mean, sd = _first_mean_and_sd(scale.fit, group)
    return _invert(scale.transform, mean + scores * sd)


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


def marker_at(
    reference: Reference, draws: Parameters, score: NDArray, time: NDArray, covariates: NDArray
) -> NDArray:
    """Return the marker that has a given score: the inverse of `scores`."""
    mean, relative = mean_and_sd(reference["stage"]["terms"], draws, time, covariates)
    values = mean + reference["sign"] * score * relative * total_sd(draws)
    return _invert(reference["transform"], values)


def fit_reference(
    regression: Regression,
    transform: Transform,
    markers: NDArray,
    *,
    sign: int,
    n_draws: int,
    n_bootstrap: int,
    rng: Generator,
) -> Reference:
    """Fit Stage 1 to the controls, whose untransformed values are `markers`.

    Its draws are the bootstrap's estimates, or without one the posterior's.
    """
    initial = regression.initial
    # In residual SDs around a first fit, the priors are vague whatever the marker's units.
    standardised = regression.residuals(initial.coef) / regression.weights / initial.sd
    draws = regression.chains(standardised, 0, n_draws, rng)
    draws[..., :-1] *= initial.sd
    draws[..., :-3] += initial.coef
    deviance = draws[..., -1].mean() + 2 * len(standardised) * np.log(initial.sd)
    stage = regression.stage(regression.parameters(draws), deviance)
    stage["mean_deviance"] -= 2 * _log_jacobian(transform, markers)
    if n_bootstrap:
        stage["draws"] = regression.refit(stage["point"], regression.resample(n_bootstrap, rng))
    return Reference(stage=stage, transform=transform, sign=sign)
