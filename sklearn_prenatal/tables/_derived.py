"""The ages that a table's dates give.

Every gestational age counts from one day per pregnancy. That day comes from the due date, else
from an age that is stated beside its date, else from the last menstrual period. A stated age is
kept, and the dates fill its blanks.
"""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..exceptions import AmbiguousDateError
from ._dates import read_dates
from ._limits import DATED
from ._reading import Fault
from ._vocabulary import DATES, column_name, dated_by
lazy from ._table import Table

# Each age's own date, then those that it can be counted from.
DATES_FOR: dict[str, tuple[str, ...]] = {
    "ga": ("scan_date", "edd", "lmp"),
    "ga_delivery": ("delivery_date", "edd", "lmp", "scan_date"),
    "ga_blood": ("blood_date", "edd", "lmp", "scan_date"),
    "maternal_age": ("maternal_dob", "scan_date", "blood_date"),
}
_DATE_OF = {age: dates[0] for age, dates in DATES_FOR.items()}
_GESTATIONS = ("ga", "ga_delivery", "ga_blood")
_TERM_DAYS = 280
_YEAR_DAYS = 365.25
_MOST_DAYS_APART = 7  # an age in completed weeks may lag its dates by six
_MOST_YEARS_APART = 1.6  # an age may be in completed years, at booking or at term

type Days = dict[str, dict[int | None, NDArray]]  # by measure and visit


def derivable(measures: Collection[str]) -> frozenset[str]:
    """Tell which ages follow from a table that has these measures."""
    dated = [age for age in _GESTATIONS if _DATE_OF[age] in measures]
    anchors = {age for age in dated if age in measures} | {"edd", "lmp"}.intersection(measures)
    ages = {age for age in dated if anchors - {age}}
    if "maternal_dob" in measures and ("scan_date" in measures or "blood_date" in measures):
        ages.add("maternal_age")
    return frozenset(ages)


def dates_of(table: Table) -> dict[int, tuple[NDArray, NDArray]]:
    """Read every date column, by position, as days since 1970 and marks of other text."""
    at = [p for date in DATES if table.has_column(date) for p in table.locate(date).values()]
    return read_dates({position: table.frame.iloc[:, position] for position in at})


def _no_date(table: Table, position: int, unreadable: NDArray) -> Fault:
    example = repr(str(table.frame.iat[unreadable.argmax(), position]))
    measure = table.columns[position].measure
    return Fault(table.names[position], measure, unreadable, "not a date", example)


def in_days(table: Table, asked: set[str], check: bool) -> tuple[Table, list[Fault]]:
    """Return a view in which the ages and dates among `asked` are columns of numbers."""
    dating = {dated_by(measure) for measure in asked - {"crl"} if check and measure in DATED}
    view, faults = table.with_ages(asked | dating)
    if asked.isdisjoint(DATES_FOR):
        faults = []
    if asked.isdisjoint(DATES):
        return view, faults
    frame, faults = (
        view.frame.copy(deep=False),
        [f for f in faults if f.measure not in asked & {*DATES}],
    )
    for position, (days, unreadable) in dates_of(table).items():
        frame.isetitem(position, days)
        if unreadable.any() and table.columns[position].measure in asked:
            faults.append(_no_date(table, position, unreadable))
    return view.like(frame), faults


def add_ages(table: Table, ages: list[str]) -> tuple[pd.DataFrame, list[Fault]]:
    """Return the table's frame with `ages` filled in, and the faults of the dates used."""
    lacking = [age for age in ages if _lacks(table, age)]
    try:
        dates = dates_of(table)
    except AmbiguousDateError:
        if lacking:
            raise
        return table.frame, []
    days: Days = {}
    faults = []
    for position, (values, unreadable) in dates.items():
        measure, _, visit = table.columns[position]
        days.setdefault(measure, {})[visit] = values
        if unreadable.any() and any(measure in DATES_FOR[age] for age in lacking):
            faults.append(_no_date(table, position, unreadable))

    frame, added = table.frame.copy(deep=False), {}
    for age in ages:
        stated = table.locate(age) if table.has_column(age) else {}
        for visit, derived in _derive(table, days, age):
            if visit not in stated:
                added[column_name(age, visit)] = derived
                continue
            column, fault = _merge(table, stated[visit], derived, _first(days, "edd", len(table)))
            frame.isetitem(stated[visit], column.array)
            faults += [fault] if fault else []
    return pd.concat([frame, pd.DataFrame(added, frame.index)], axis=1), faults


def _lacks(table: Table, age: str) -> bool:
    """Tell whether any date has no age beside it."""
    stated = table.locate(age) if table.has_column(age) else {}
    is_given = table.frame.notna().to_numpy().T
    return any(
        visit not in stated or (is_given[position] & ~is_given[stated[visit]]).any()
        for visit, position in table.locate(_DATE_OF[age]).items()
    )


def _first(days: Days, measure: str, n_rows: int) -> NDArray:
    return np.fmin.reduce([np.full(n_rows, np.nan), *days.get(measure, {}).values()])


def _derive(table: Table, days: Days, age: str) -> Iterator[tuple[int | None, NDArray]]:
    if age == "maternal_age":
        tested = _first(days, "scan_date", len(table))
        tested = np.where(np.isnan(tested), _first(days, "blood_date", len(table)), tested)
        yield None, (tested - _first(days, "maternal_dob", len(table))) / _YEAR_DAYS
        return
    origin = _first(days, "edd", len(table)) - _TERM_DAYS
    for other in filter(table.has_column, _GESTATIONS if np.isnan(origin).any() else ()):
        for visit, position in table.locate(other).items():
            if visit in days.get(_DATE_OF[other], ()):
                name = table.names[position]
                weeks = table.read(values=[name], quiet=True)[name]
                counted_from = days[_DATE_OF[other]][visit] - np.rint(7 * weeks)
                origin = np.where(np.isnan(origin), counted_from, origin)
    origin = np.where(np.isnan(origin), _first(days, "lmp", len(table)), origin)
    for visit, dated in days[_DATE_OF[age]].items():
        yield visit, (dated - origin) / 7


def _merge(
    table: Table, position: int, derived: NDArray, edd: NDArray
) -> tuple[pd.Series, Fault | None]:
    """Fill a stated column's blanks, and drop the ages that a due date or birthday contradicts."""
    name, measure = table.names[position], table.columns[position].measure
    factor = table.unit_of(position)[1]
    column = table.in_unit(position, factor)
    stated = table.read(values=[name], check=False)[name]
    column = column.mask(column.isna(), derived / factor)
    if measure == "maternal_age":
        at_odds, unit, date = abs(stated - derived) > _MOST_YEARS_APART, "years", "date of birth"
    else:
        at_odds = (7 * abs(stated - derived) > _MOST_DAYS_APART + 0.5) & ~np.isnan(edd)
        unit, date = "weeks", "due date"
    if not at_odds.any():
        return column, None
    first = at_odds.argmax()
    example = f"{stated[first]:.1f} {unit} for {derived[first]:.1f}"
    return column.mask(at_odds), Fault(name, measure, at_odds, f"at odds with the {date}", example)
