"""What a marker's name says, and the way from its measurement to its score and back.

A measurement is first *adjusted* for its median (to a MoM, a difference or a degree of
extremeness), which is the unit of truncation limits, and then transformed to the *score* whose
distribution is modelled.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray

from ..standards._dating import days_from_crl
from ..tables import parse_name

type Parameters = dict[str, Any]  # a parameter set, as its JSON file holds it

NT_CRL_RANGE = (45.0, 84.0)
_USUAL_WEIGHT = 69.0
INVERSE_LINKS: dict[str, Callable] = {
    "identity": lambda x: x,
    "log": np.exp,
    "log10": lambda x: 10**x,
}


def is_mom(name: str) -> bool:
    """Whether a column such as ``pappa_mom`` or ``pappa_mom_2`` holds multiples of the median."""
    return parse_name(name).measure.endswith("_mom")


@lru_cache(maxsize=1024)
def mom_name(name: str) -> str:
    """The column of a marker's MoMs, as ``pappa_mom_2`` is of ``pappa_2`` and of itself."""
    return name if is_mom(name) else re.sub(r"(_\d+)?$", r"_mom\1", name, count=1)


def analyte(name: str) -> tuple[str, int | None]:
    """What a column measures, whether raw or as a MoM, and at which visit."""
    measure, _, visit = parse_name(name)
    return measure.removesuffix("_mom"), visit


def is_nt(name: str) -> bool:
    """Whether a column holds nuchal translucency, raw or as a MoM."""
    return analyte(name)[0] == "nt"


def find_marker(name: str, markers: Iterable[str]) -> str:
    """The marker that `name` refers to, in any spelling and with or without ``_mom``."""
    markers = list(markers)
    if name in markers:
        return name
    for marker in markers:
        if analyte(marker) == analyte(name):
            return marker
    raise ValueError(f"{name!r} is not one of the model's markers, {markers}.")


@dataclass
class Marker:
    """One entry under "markers" in a parameter set; docs/screening.md describes the keys."""

    name: str
    scale: str
    optional: bool = False
    positive: bool = False
    range: Sequence[float] = ()
    raw: str | None = None
    dated_by: str | None = None
    crl_range: Sequence[float] = ()
    median: Any = None
    band: Sequence[float] = ()
    shift: float = 0.0
    root: float | None = None
    log10_median_by_crl: Sequence[float] = ()  # no key: the curve of its NT mixture, if it has one

    @property
    def columns(self) -> list[str]:
        """The columns that can hold the marker, the preferred one first."""
        return [self.name, self.raw] if self.raw else [self.name]

    @property
    def is_ratio(self) -> bool:
        """Whether a measurement is judged as a multiple of its median."""
        return self.scale == "mom" or self._has_log_median

    @property
    def has_mom(self) -> bool:
        """Whether a report can give the marker as a multiple of its median."""
        return (self.is_ratio and self.scale != "delta") or self.takes_mom

    @property
    def takes_mom(self) -> bool:
        """Whether the marker is NT in millimetres, with a median by which a MoM gives that."""
        has_median = bool(self.log10_median_by_crl) or self.scale == "doe"
        return has_median and self.name == "nt"

    @property
    def is_positive(self) -> bool:
        """Whether only a positive measurement is possible."""
        return self.is_ratio or self.positive or self.scale in ("log10", "doe")

    @property
    def has_log_score(self) -> bool:
        return self.scale in ("mom", "log10")

    @property
    def _has_log_median(self) -> bool:
        return self.median is not None and self.median["link"] != "identity"

    def is_raw(self, column: str | None) -> bool:
        """Whether the marker, read from this column, is still to be adjusted for its median."""
        return self.median is not None and column == self.columns[-1]

    def expected(self, crl: NDArray, weight: Any, offset: NDArray | float = 0.0) -> NDArray:
        """The unaffected median: link(median) = offset + a polynomial in each variable."""
        total = offset
        for variable, term in self.median["terms"].items():
            if variable == "maternal_weight":
                x = np.where(np.isnan(weight), term.get("centre", _USUAL_WEIGHT), weight)
            else:
                x = days_from_crl(crl) if variable == "days" else crl
            if "within" in term:
                x = np.clip(x, *term["within"])
            x = x - term.get("centre", 0)
            coefficients = {int(power): c for power, c in term["coefficients"].items()}
            polynomial = np.zeros_like(x)
            for power in range(max(coefficients), -1, -1):  # Horner's rule, in place
                polynomial *= x
                polynomial += coefficients.get(power, 0.0)
            total = total + polynomial
        return INVERSE_LINKS[self.median["link"]](total)

    def mixture_median(self, crl: NDArray) -> NDArray:
        """The median of the CRL-dependent part of an NT mixture, which most unaffected follow."""
        return 10 ** polyval(crl, self.log10_median_by_crl)

    def adjust(self, value: NDArray, median: NDArray | None) -> NDArray:
        """A measurement relative to its median; unchanged where there is no median.

        A degree of extremeness is the distance from the median over the width of the reference
        band on that side (Merz et al. 2016, Ultrasound Int Open 2:E19).
        """
        if median is None:
            return value
        if self.scale == "mom":
            return value / median
        delta = np.log(value / median) if self._has_log_median else value - median
        return delta if self.scale == "delta" else delta / self._band_width(delta)

    def unadjust(self, adjusted: NDArray, median: NDArray | None) -> NDArray:
        """The inverse of `adjust`."""
        if median is None:
            return adjusted
        if self.scale == "mom":
            return adjusted * median
        delta = adjusted if self.scale == "delta" else adjusted * self._band_width(adjusted)
        return median * np.exp(delta) if self._has_log_median else median + delta

    def _band_width(self, delta: NDArray) -> NDArray:
        below, above = self.band
        return np.where(delta > 0, above, below)

    def to_score(self, adjusted: NDArray) -> NDArray:
        """The score of an adjusted value; minus infinity below where the transform is defined."""
        if self.has_log_score:
            with np.errstate(divide="ignore"):
                return np.log(adjusted) / np.log(10)  # twice as fast as log10
        if self.root:
            shifted = adjusted + self.shift
            return np.where(shifted < 0, -np.inf, np.abs(shifted) ** (1 / self.root))
        return adjusted

    def from_score(self, score: NDArray) -> NDArray:
        """The inverse of `to_score`."""
        if self.has_log_score:
            return 10.0**score
        if self.root:
            return np.maximum(score, 0) ** self.root - self.shift
        return score


def markers_of(parameters: Parameters) -> dict[str, Marker]:
    """The markers of a parameter set, by name."""
    markers = {name: Marker(name, **entry) for name, entry in parameters["markers"].items()}
    for block in parameters.get("blocks", ()):
        if block["kind"] == "nt_mixture" and markers[block["markers"][0]].scale == "log10":
            markers[block["markers"][0]].log10_median_by_crl = block["mean_by_crl"]
    return markers
