"""Values that are typed in two columns: weeks and days, or pounds and ounces."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ._cells import Form, read_cells
from ._names import Header, Renames, parse_header, words_of
from ._vocabulary import AGES, unit_name


class _Units(NamedTuple):
    large: str
    small: str
    ratio: int


_WEEKS, _POUNDS = _Units("weeks", "days", 7), _Units("lb", "oz", 16)
_UNITS_OF = dict.fromkeys(AGES, _WEEKS) | dict.fromkeys(["birth_weight", "efw"], _POUNDS)
_FILLERS = {"and", "extra", "plus"}


def _pair(
    names: tuple[str, ...], header: Header, claims: list[int], units: _Units
) -> tuple[int, int] | None:
    """Pair a measure's large unit with its small one, or with that unit's bare name after it."""
    large = [p for p in claims if (header.columns[p].unit or "weeks") == units.large]
    small = [p for p in claims if header.columns[p].unit == units.small]
    if len(large) == 1 and not small and (after := large[0] + 1) < len(names):
        words = {unit_name(word) for word in words_of(names[after]) if not word.isdecimal()}
        if words - _FILLERS == {units.small} and after not in header.dismissed:
            small = [after]
    return (large[0], small[0]) if len(large) == len(small) == 1 else None


@lru_cache(maxsize=256)
def _candidates(names: tuple[str, ...], renames: Renames) -> list[tuple[int, int, _Units]]:
    header = parse_header(names, renames)
    return [
        (*pair, units)
        for measure, units in _UNITS_OF.items()
        for claims in header.positions.get(measure, {}).values()
        if (pair := _pair(names, header, claims, units))
    ]


def _added(large: pd.Series, small: pd.Series, units: _Units) -> pd.Series | None:
    """Return the sums, or None unless most rows hold a whole number and its remainder."""
    (whole, _, large_forms), (rest, _, small_forms) = read_cells(large, {}), read_cells(small, {})
    fits = (np.floor(whole) == whole) & (rest >= 0) & (rest < units.ratio)
    if units is _WEEKS:
        fits &= np.floor(rest) == rest
    is_given = ~np.isnan(rest) | (small_forms >= Form.LIMIT)
    if 2 * fits.sum() <= is_given.sum():
        return None
    sums = pd.Series(np.where(fits, whole + rest / units.ratio, whole), large.index)
    if (unread := (is_given & ~fits & ~np.isnan(whole)) | (large_forms >= Form.LIMIT)).any():
        # As text, the cell is reported by whatever step needs it.
        typed = large.map(str) + f" {units.large} and " + small.map(str) + f" extra {units.small}"
        sums = sums.astype(object).mask(unread, typed.array)
    return sums


def add_remainders(
    frame: pd.DataFrame, names: tuple[str, ...], renames: Renames
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return a frame with such values in one column, and which column went into which."""
    added = {}
    for large, small, units in _candidates(names, renames):
        if (sums := _added(frame.iloc[:, large], frame.iloc[:, small], units)) is not None:
            frame = frame.copy(deep=False)
            frame.isetitem(large, sums.array)
            added[small] = large
    if added:
        frame = frame.iloc[:, [position for position in range(len(names)) if position not in added]]
    return frame, {names[small]: names[large] for small, large in added.items()}
