"""The scale on which the controls' marker is normal."""

from itertools import product
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from ._terms import Group, Sketch, choose_terms

TRANSFORMS = ("identity", "sqrt", "log", "asinh")
# Centred low, midway or high, asinh draws in a long upper tail, both tails or a long lower one.
_ASINH_CENTRES = (0.02, 0.5, 0.98)
_ASINH_WIDTHS = (0.03, 0.1, 0.3)  # as shares of the range between the outer centres


class Transform(TypedDict):
    """The function `name` of ``(marker + shift) / width``."""

    name: str
    shift: float
    width: float


def forward(transform: Transform, markers: NDArray) -> NDArray:
    """Transform markers. One below the function's domain gets its lowest value."""
    name, x = transform["name"], (markers + transform["shift"]) / transform["width"]
    if name in ("sqrt", "log"):
        return (np.sqrt if name == "sqrt" else np.log)(np.maximum(x, np.finfo(float).tiny))
    return np.arcsinh(x) if name == "asinh" else x


def backward(transform: Transform, values: NDArray) -> NDArray:
    """Undo `forward`."""
    name = transform["name"]
    if name == "sqrt":
        values = values.clip(0) ** 2
    elif name != "identity":
        values = np.exp(values) if name == "log" else np.sinh(values)
    return values * transform["width"] - transform["shift"]


def log_jacobian(transform: Transform, markers: NDArray) -> float:
    """Return the sum of the log derivatives of `forward`."""
    name, x = transform["name"], (markers + transform["shift"]) / transform["width"]
    if name == "identity":
        return 0.0
    run = np.hypot(1, x) if name == "asinh" else x if name == "log" else 2 * np.sqrt(x)
    return -float(np.log(run * transform["width"]).sum())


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


def choose_transform(
    asked: str, controls: Group, cases: Group, degree: int | str, variance: Any, categorical: bool
) -> tuple[Transform, Group, Sketch]:
    """Return the transformation with the lowest BIC, the controls on that scale, and their fit."""
    markers = np.append(controls.values, cases.values)
    if markers.min() < 0 and asked in ("sqrt", "log"):
        raise ValueError(f"marker_transform={asked!r} cannot take the marker {markers.min():g}.")
    fits: list[tuple[float, Transform, Group, Sketch]] = []
    for name in TRANSFORMS if asked == "auto" else (asked,):
        if name == "asinh" and fits:  # its many candidates borrow the best terms so far
            terms = min(fits, key=lambda fit: fit[0])[3].terms
            degree, variance = terms["degree"], terms["variance"]
        for transform in _candidates(name, controls.values, markers):
            group = controls._replace(values=forward(transform, controls.values))
            sketch = choose_terms(group, degree, variance, categorical)
            n_constants = 2 if name == "asinh" else bool(transform["shift"])
            bic = sketch.bic - 2 * log_jacobian(transform, controls.values)
            fits.append((bic + n_constants * np.log(len(group.values)), transform, group, sketch))
    return min(fits, key=lambda fit: fit[0])[1:]
