"""An age that is typed as whole weeks in one column and extra days in another."""

from functools import lru_cache

import numpy as np
import pandas as pd

from ._cells import Form, read_cells
from ._names import Renames, parse_header, words_of
from ._vocabulary import AGES

_DAYS = {"d", "day", "days"}
_BESIDE_DAYS = {"and", "extra", "plus"}


@lru_cache(maxsize=256)
def _candidates(names: tuple[str, ...], renames: Renames) -> list[tuple[int, int]]:
    """Pair each age in weeks with the same age in days, or with bare "days" that follow it."""
    header, pairs = parse_header(names, renames), []
    for claims in (c for age in AGES for c in header.positions.get(age, {}).values()):
        days = [position for position in claims if header.columns[position].unit == "days"]
        weeks = [position for position in claims if position not in days]
        if len(weeks) == 1 and not days and (after := weeks[0] + 1) < len(names):
            words = {word for word in words_of(names[after]) if not word.isdecimal()} - _BESIDE_DAYS
            if words and words <= _DAYS and after not in header.dismissed:
                days = [after]
        if len(weeks) == len(days) == 1:
            pairs.append((weeks[0], days[0]))
    return pairs


def _added(weeks: pd.Series, days: pd.Series) -> pd.Series | None:
    """Return the sums, or None unless most cells are whole weeks and 0 to 6 days."""
    (whole, _, week_forms), (extra, _, day_forms) = read_cells(weeks, {}), read_cells(days, {})
    fits = (np.floor(whole) == whole) & np.isin(extra, range(7))
    is_given = ~np.isnan(extra) | (day_forms >= Form.LIMIT)
    if 2 * fits.sum() <= is_given.sum():
        return None
    sums = pd.Series(np.where(fits, whole + extra / 7, whole), weeks.index)
    if (unread := (is_given & ~fits & ~np.isnan(whole)) | (week_forms >= Form.LIMIT)).any():
        # As text, the cell is reported by whatever step needs it.
        typed = weeks.map(str) + " weeks and " + days.map(str) + " extra days"
        sums = sums.astype(object).mask(unread, typed.array)
    return sums


def add_extra_days(
    frame: pd.DataFrame, names: tuple[str, ...], renames: Renames
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return a frame with such ages in one column, and the column that took each one's days."""
    added = {}
    for weeks, days in _candidates(names, renames):
        if (sums := _added(frame.iloc[:, weeks], frame.iloc[:, days])) is not None:
            frame = frame.copy(deep=False)
            frame.isetitem(weeks, sums.array)
            added[days] = weeks
    if added:
        frame = frame.iloc[:, [position for position in range(len(names)) if position not in added]]
    return frame, {names[days]: names[weeks] for days, weeks in added.items()}
