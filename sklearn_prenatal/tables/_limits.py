"""Which values are impossible.

These limits are ours and are no growth standard: they catch slips of the keyboard and of units,
and admit a fetus that is misdated by weeks, severely small, or short-limbed.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ._vocabulary import MEASURES

_WEEKS = [6, 8, 12, 16, 20, 24, 28, 32, 36, 40, 46]
_ABDOMEN = np.array([10, 20, 58, 104, 150, 195, 238, 280, 320, 352, 385])
_FEMUR = np.array([0.5, 1, 7, 20, 32, 43, 53, 62, 69, 76, 82])
_HEAD = np.array([12, 26, 72, 124, 174, 221, 262, 296, 322, 342, 358])
_WEIGHT = np.array([5, 15, 58, 146, 330, 670, 1200, 1950, 2800, 3600, 4200])
_TYPICAL_SIZE = {
    "hc": _HEAD,
    "bpd": 0.28 * _HEAD,
    "ofd": 0.35 * _HEAD,
    "ac": _ABDOMEN,
    **dict.fromkeys(["mad", "apad", "tad", "ttd"], _ABDOMEN / np.pi),
    "fl": _FEMUR,
    "hl": 0.9 * _FEMUR,
}
BIOMETRY = tuple(_TYPICAL_SIZE)
_PROPORTIONS = [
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
    return _by_day(measure, (0.3 if measure in ("fl", "hl") else 0.55) * younger, 1.25 * older)


_TYPICAL_WEIGHT = np.interp(_DAYS, _WEEKS, _WEIGHT)
# Some published formulas give a tenth of the true weight in the first trimester, others ten times.
_HEAVIEST = 800 + 2.2 * _TYPICAL_WEIGHT
_LIMITS = {
    **{measure: _size_limits(measure) for measure in BIOMETRY},
    "efw": _by_day("efw", _TYPICAL_WEIGHT * np.interp(_DAYS, [14, 24], [0.03, 0.15]), _HEAVIEST),
    "birth_weight": _by_day("birth_weight", np.maximum(0.15 * _TYPICAL_WEIGHT, 50), _HEAVIEST),
}


def day_index(weeks: NDArray) -> NDArray:
    """Turn possible ages, or NaN, into positions in the tables of limits."""
    return np.fmin(weeks * 7 + 0.5, _UNKNOWN_AGE).astype(np.intp)


def outside_limits(measure: str, values: NDArray, days: NDArray | None = None) -> NDArray:
    """Mark the values that are impossible at `days`, which comes from `day_index`."""
    if measure not in MEASURES:
        return np.isinf(values)
    if days is None or measure not in _LIMITS:
        return (values < MEASURES[measure].lowest) | (values > MEASURES[measure].highest)
    lowest, highest = _LIMITS[measure]
    return (values < lowest[days]) | (values > highest[days])


def age_from_sizes(sizes: dict[str, NDArray]) -> NDArray:
    """Return the age that most of a scan's sizes point to, in weeks, or NaN."""
    ages = np.sort([np.interp(x, _TYPICAL_SIZE[name], _WEEKS) for name, x in sizes.items()], axis=0)
    middle = np.sum(~np.isnan(ages), axis=0, keepdims=True) // 2
    return np.take_along_axis(ages, middle, axis=0)[0]


def out_of_proportion(sizes: dict[str, NDArray], weeks: NDArray) -> Iterator[tuple[str, NDArray]]:
    """Mark, of two sizes that no one fetus could have, the one less typical of the age."""
    for first, second, lowest, highest in _PROPORTIONS:
        if first in sizes and second in sizes:
            ratio = sizes[first] / sizes[second]
            clash = (ratio < lowest) | (ratio > highest)
            if clash.any():
                first_gap, second_gap = (
                    abs(np.log(sizes[name] / np.interp(weeks, _WEEKS, _TYPICAL_SIZE[name])))
                    for name in (first, second)
                )
                yield first, clash & (first_gap >= second_gap)
                yield second, clash & (first_gap < second_gap)
