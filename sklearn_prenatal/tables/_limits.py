"""Which values are impossible.

These limits are ours and are no growth standard: they catch slips of the keyboard and of units,
and admit a fetus that is misdated by weeks, severely small, or short-limbed.
"""

import sys

import numpy as np
from numpy.typing import NDArray

from ._vocabulary import MEASURES

_WEEKS = [6, 8, 12, 16, 20, 24, 28, 32, 36, 40, 46]
_ABDOMEN = np.array([10, 20, 58, 104, 150, 195, 238, 280, 320, 352, 385])
_FEMUR = np.array([0.5, 1, 7, 20, 32, 43, 53, 62, 69, 76, 82])
_HEAD = np.array([12, 26, 72, 124, 174, 221, 262, 296, 322, 342, 358])
_WEIGHT = np.array([5, 15, 58, 146, 330, 670, 1200, 1950, 2800, 3600, 4200])
_ABDOMINAL_DIAMETERS = ("mad", "apad", "tad", "ttd")
_TYPICAL_SIZE = {
    "hc": _HEAD,
    "bpd": 0.28 * _HEAD,
    "ofd": 0.35 * _HEAD,
    "ac": _ABDOMEN,
    **dict.fromkeys(_ABDOMINAL_DIAMETERS, _ABDOMEN / np.pi),
    "fl": _FEMUR,
    "hl": 0.9 * _FEMUR,
}
BIOMETRY = tuple(_TYPICAL_SIZE)
PROPORTIONS = [
    ("fl", "ac", 0.03, 0.42),
    ("fl", "bpd", 0.1, 1.2),
    ("hc", "ac", 0.55, 2.3),
    ("bpd", "hc", 0.18, 0.4),
]

_UNKNOWN_AGE = 46 * 7 + 1
_DAYS = np.arange(_UNKNOWN_AGE) / 7


def _by_day(measure: str, lowest: NDArray, highest: NDArray) -> NDArray:
    """Tabulate limits by day; the last entry holds those for an unknown age."""
    overall = MEASURES[measure]
    highest = np.minimum(highest, overall.highest)
    return np.array([np.append(lowest, overall.lowest), np.append(highest, overall.highest)])


def _size_limits(measure: str) -> NDArray:
    younger, older = (np.interp(_DAYS + lag, _WEEKS, _TYPICAL_SIZE[measure]) for lag in (-4, 4))
    least = 0.3 if measure in ("fl", "hl") else 0.55
    most = 1.4 if measure in ("ac", *_ABDOMINAL_DIAMETERS) else 1.25  # macrosomia, ascites
    return _by_day(measure, least * younger, most * older)


_TYPICAL_WEIGHT = np.interp(_DAYS, _WEEKS, _WEIGHT)
# Some published formulas give a tenth of the true weight in the first trimester, others ten times.
_HEAVIEST = 800 + 2.2 * _TYPICAL_WEIGHT
_LIMITS = {
    **{measure: _size_limits(measure) for measure in BIOMETRY},
    "efw": _by_day("efw", _TYPICAL_WEIGHT * np.interp(_DAYS, [14, 24], [0.03, 0.15]), _HEAVIEST),
    "birth_weight": _by_day("birth_weight", np.maximum(0.15 * _TYPICAL_WEIGHT, 50), _HEAVIEST),
    # From 11 weeks, a CRL under 10 mm is one in centimetres.
    "crl": _by_day("crl", np.where(_DAYS < 11, 1, 10), np.full(len(_DAYS), np.inf)),
}
DATED = tuple(_LIMITS)
_LOWEST, _HIGHEST = np.hstack(list(_LIMITS.values()))


def day_index(weeks: NDArray) -> NDArray:
    """Turn possible ages, or NaN, into positions in the tables of limits."""
    return np.fmin(weeks * 7 + 0.5, _UNKNOWN_AGE).astype(np.intp)


def limits_offset(measure: str) -> int:
    """Return what to add to `day_index` to find the limits of one of `DATED`."""
    return DATED.index(measure) * (_UNKNOWN_AGE + 1)


def outside_by_day(values: NDArray, days: NDArray) -> NDArray:
    """Mark the impossible values; `days` is `day_index` plus `limits_offset`."""
    return (values < _LOWEST[days]) | (values > _HIGHEST[days])


def fixed_limits(measure: str) -> tuple[float, float]:
    """Return the limits at an unknown age. Outside the vocabulary, only infinity is impossible."""
    if measure in MEASURES:
        return MEASURES[measure].lowest, MEASURES[measure].highest
    return -sys.float_info.max, sys.float_info.max


def outside_limits(measure: str, values: NDArray, weeks: NDArray) -> NDArray:
    """Mark the values that are impossible at `weeks`, which are possible ages or NaN."""
    if measure in DATED:
        return outside_by_day(values, day_index(weeks) + limits_offset(measure))
    lowest, highest = fixed_limits(measure)
    return (values < lowest) | (values > highest)


def age_from_sizes(sizes: dict[str, NDArray]) -> NDArray:
    """Return the age that most of a scan's sizes point to, in weeks, or NaN."""
    ages = np.sort([np.interp(x, _TYPICAL_SIZE[name], _WEEKS) for name, x in sizes.items()], axis=0)
    middle = np.sum(~np.isnan(ages), axis=0, keepdims=True) // 2
    return np.take_along_axis(ages, middle, axis=0)[0]


def distance_from_typical(measure: str, sizes: NDArray, weeks: NDArray) -> NDArray:
    """Return how far sizes lie from those typical of their age, on the log scale."""
    return abs(np.log(sizes / np.interp(weeks, _WEEKS, _TYPICAL_SIZE[measure])))
