"""From a measurement to the score whose distribution is modelled, and back.

A measurement is first *adjusted* for its median (to a MoM, a difference or a degree of
extremeness), which is the unit of truncation limits, and then transformed to a *score*.
"""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from ._pregnancies import Marker

SCALES = ("as_given", "log10", "mom", "delta", "doe", "binary")
_INVERSE_LINKS: dict[str, Callable] = {
    "identity": lambda x: x,
    "log": np.exp,
    "log10": lambda x: 10**x,
}
LINKS = tuple(_INVERSE_LINKS)


def expected_median(
    marker: Marker, variables: Mapping[str, NDArray], offset: NDArray | float = 0.0
) -> NDArray:
    """The unaffected median: polynomials in `variables`, plus `offset`, on the link's scale."""
    total = offset
    for name, term in marker["median"]["terms"].items():
        x = variables[name] if "within" not in term else np.clip(variables[name], *term["within"])
        x = x - term.get("centre", 0)
        coefficients = {int(power): c for power, c in term["coefficients"].items()}
        polynomial = np.zeros_like(x)
        for power in range(max(coefficients), -1, -1):
            polynomial *= x
            polynomial += coefficients.get(power, 0.0)
        total = total + polynomial
    return _INVERSE_LINKS[marker["median"]["link"]](total)


def adjust(marker: Marker, value: NDArray, median: NDArray | None) -> NDArray:
    """A measurement relative to its median; unchanged where there is no median."""
    if median is None:
        return value
    if marker["scale"] == "mom":
        return value / median
    excess = np.log(value / median) if _is_logged(marker) else value - median
    if marker["scale"] == "delta":
        return excess
    below, above = marker["band"]
    return excess / np.where(excess > 0, above, below)


def unadjust(marker: Marker, adjusted: NDArray, median: NDArray | None) -> NDArray:
    """The inverse of `adjust`."""
    if median is None:
        return adjusted
    if marker["scale"] == "mom":
        return adjusted * median
    if marker["scale"] == "doe":
        below, above = marker["band"]
        adjusted = adjusted * np.where(adjusted > 0, above, below)
    return median * np.exp(adjusted) if _is_logged(marker) else median + adjusted


def to_score(marker: Marker, adjusted: NDArray) -> NDArray:
    """The score of an adjusted value; minus infinity below where the transform is defined."""
    if marker["scale"] in ("mom", "log10"):
        with np.errstate(divide="ignore"):
            return np.log10(adjusted)
    if "root" in marker:
        shifted = adjusted + marker["shift"]
        return np.where(shifted < 0, -np.inf, np.abs(shifted) ** (1 / marker["root"]))
    return adjusted


def from_score(marker: Marker, score: NDArray) -> NDArray:
    """The inverse of `to_score`."""
    if marker["scale"] in ("mom", "log10"):
        return 10.0**score
    if "root" in marker:
        return np.maximum(score, 0) ** marker["root"] - marker["shift"]
    return score


def is_ratio(marker: Marker) -> bool:
    """Whether a measurement is judged as a multiple of its median."""
    return marker["scale"] == "mom" or ("median" in marker and _is_logged(marker))


def is_positive(marker: Marker) -> bool:
    """Whether only a positive measurement is possible."""
    return is_ratio(marker) or marker["scale"] in ("log10", "doe") or marker.get("positive", False)


def _is_logged(marker: Marker) -> bool:
    return marker["median"]["link"] != "identity"
