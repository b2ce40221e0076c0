"""Dates as people type them, read as whole days since 1970."""

import calendar
import re
from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..exceptions import AmbiguousDateError
from ._cells import is_blank, tidy_text

_EPOCH = date(1970, 1, 1).toordinal()
_SPREADSHEET_EPOCH = date(1899, 12, 30).toordinal() - _EPOCH
_SPREADSHEET_DAYS = (15_000, 75_000)  # 1941 to 2105
_MONTHS = {
    month.name.casefold()[:length]: month.value for month in calendar.Month for length in (3, 4, 9)
}
_TIME = r"(?:[ t,]+\d\d?:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})(?:[-/. ](\w+)[-/. ](\d\d?)|(\d\d)(\d\d)){_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?|[a-z]+)[-/. ]+(\d\d?|[a-z]+)[-/., ]+(\d{{4}}|\d\d){_TIME}")
_WEEKDAY_OR_ORDINAL = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(?<=\d)(st|nd|rd|th)\b")
_GLUED_MONTH = re.compile(r"^(\d\d?)([a-z]{3})(?=\d)")  # 04JUL2024, as SAS and Stata write it


def _day(year: int, month: str, day: str) -> float:
    try:
        return date(year, _MONTHS.get(month) or int(month), int(day)).toordinal() - _EPOCH
    except ValueError:
        return np.nan


def _readings(cell: object) -> tuple[float, float]:
    """Read a date with the day first, and with the month first. NaN marks what cannot be."""
    if isinstance(cell, date):
        return (cell.toordinal() - _EPOCH,) * 2
    text = _GLUED_MONTH.sub(r"\1 \2 ", _WEEKDAY_OR_ORDINAL.sub("", tidy_text(cell)))
    if found := _YEAR_FIRST.fullmatch(text):
        return (_day(int(found[1]), found[2] or found[4], found[3] or found[5]),) * 2
    if re.fullmatch(r"\d{5}(\.\d+)?", text):
        is_serial = _SPREADSHEET_DAYS[0] < float(text) < _SPREADSHEET_DAYS[1]
        return (int(text[:5]) + _SPREADSHEET_EPOCH if is_serial else np.nan,) * 2
    if not (found := _YEAR_LAST.fullmatch(text)):
        return np.nan, np.nan
    first, second, year = found[1], found[2], int(found[3])
    if year < 100:
        year += 1900 if year >= 50 else 2000
    both = _day(year, second, first), _day(year, first, second)
    return both if (first + second).isdecimal() else (float(np.fmax(*both)),) * 2


def is_date(cell: object) -> bool:
    """Tell whether a cell can be read as a date."""
    return not np.isnan(_readings(cell)).all()


def _is_day_first(readings: NDArray, cells: NDArray) -> bool:
    """Settle the order of day and month from the dates that allow only one."""
    is_possible = ~np.isnan(readings)
    doubtful = is_possible.all(axis=1) & (readings[:, 0] != readings[:, 1])
    day_first, month_first = (is_possible & ~is_possible[:, ::-1]).T
    if day_first.any() and month_first.any():
        raise AmbiguousDateError(
            f"The dates mix two orders: {cells[day_first][0]!r} has the day first, and "
            f"{cells[month_first][0]!r} the month. Correct one, or write them as 2024-12-31."
        )
    if doubtful.any() and not (day_first | month_first).any():
        raise AmbiguousDateError(
            f"The date {cells[doubtful][0]!r} could have the day or the month first, and no other "
            "date settles it. Write the dates as 2024-12-31, or convert them with "
            "pd.to_datetime(column, dayfirst=True) or dayfirst=False."
        )
    return not month_first.any()


def read_dates[Key](
    columns: Mapping[Key, pd.Series], day_first: bool | None = None
) -> dict[Key, tuple[NDArray, NDArray]]:
    """Give each column's days since 1970, and mark its cells that hold something else.

    The order of day and month is settled once for all the columns. A time of day is dropped, in
    the date's own zone, so that a difference of dates is whole days.
    """
    read, typed = {}, {}
    for key, column in columns.items():
        if column.dtype.kind == "M":
            local = pd.DatetimeIndex(column).tz_localize(None).to_numpy().astype("M8[D]")
            days = np.where(np.isnat(local), np.nan, local.astype(float))
            read[key] = days, np.zeros(len(days), dtype=bool)
        else:
            typed[key] = pd.factorize(column)
    distinct = dict.fromkeys(cell for _, cells in typed.values() for cell in cells.tolist())
    readings = np.reshape([_readings(cell) for cell in distinct], (-1, 2))
    if day_first is None:
        day_first = _is_day_first(readings, np.fromiter(distinct, dtype=object))
    day_of = dict(zip(distinct, readings[:, 0 if day_first else 1].tolist(), strict=True))
    for key, (codes, cells) in typed.items():
        days = np.array([*map(day_of.get, cells.tolist()), np.nan])
        is_text = np.array([*(not is_blank(cell) for cell in cells.tolist()), False])
        read[key] = days[codes], (np.isnan(days) & is_text)[codes]
    return read


def as_datetimes(column: pd.Series, days: NDArray, unreadable: NDArray) -> pd.Series:
    """Return a column as dates. Unreadable cells stay, for the step that needs them to report."""
    dates = pd.Series(pd.to_datetime(days, unit="D").as_unit("s"), column.index, name=column.name)
    return dates.astype(object).mask(unreadable, column.array) if unreadable.any() else dates
