"""Raw markers and the gestation when each was taken, with a record of each row's faults."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ...standards._dating import days_from_crl
from ...tables import CENSORED, MEASURES, Fault, Table
from .._markers import NT_CRL_RANGE, analyte, is_nt
from .._reading._columns import discard, discard_undated, holds, inspect_numbers
from .._reading._gestation import Gestations

DATING_COLUMNS = ("crl_blood", "ga_blood", "ga", "crl")


class Visit:
    """The `values` of some markers of one visit, of their dating and of the `others` columns."""

    def __init__(self, table: Table, markers: Sequence[str], others: Sequence[str]) -> None:
        self.table = table = _dated_at(table, analyte(markers[0])[1])
        self.gestations = Gestations(table, has_blood=not all(map(is_nt, markers)))
        self.named = {*markers, *others}
        dating = self.gestations.columns
        # Read together, `crl` would be judged against a `ga` that may be the blood's.
        apart = ["ga"] if {"ga", "crl"} <= set(dating) else []
        held = [name for name in markers if holds(table, name)]
        together = [name for name in [*held, *others, *dating] if name not in apart]
        self.values = {name: np.full(len(table), np.nan) for name in markers if name not in held}
        self.faults: list[Fault] = []
        for names in (together, apart):
            values, faults = inspect_numbers(table, names, markers)
            self.values |= values
            self.faults += faults

    def faults_of(self, name: str) -> list[Fault]:
        return [fault for fault in self.faults if fault.measure == name]

    def refuse_bad_columns(self) -> None:
        """Raise where the input layer would: for a column of text, or one in another unit."""
        suspect = {fault.measure for fault in self.faults if fault.cause != CENSORED}
        for name, values in self.values.items():
            is_thin = is_nt(name) and (values < MEASURES["nt"].lowest).any()
            if is_thin or name in suspect:
                self.table.read(values=[name], quiet=True)


def read_visits(
    table: Table, markers: Iterable[str], others: Sequence[str] = ()
) -> dict[str, Visit]:
    """Each marker's visit, which is read once for all its markers."""
    by_visit: dict[int | None, list[str]] = {}
    for name in markers:
        by_visit.setdefault(analyte(name)[1], []).append(name)
    visits: dict[str, Visit] = {}
    for names in by_visit.values():
        visits |= dict.fromkeys(names, Visit(table, names, others))
    return visits


def _dated_at(table: Table, visit: int | None) -> Table:
    """The table without the gestations of other visits. Unnumbered ones serve a visit with none."""
    if visit is None:
        return table
    dating = [c if c.measure in (*DATING_COLUMNS, "scan_date") else None for c in table.columns]
    kept = visit if any(column and column.visit == visit for column in dating) else None
    return table.like(table.frame.iloc[:, [c is None or c.visit == kept for c in dating]])


class RawMarker:
    """One marker's `values` and the `weeks` when each was taken, which are NaN where unusable.

    `faults` are the cells that were given and cannot be used. `remarks` leave a value usable.
    """

    def __init__(self, visit: Visit, name: str) -> None:
        self.visit, self.name, self.values = visit, name, visit.values[name]
        own = visit.faults_of(name)
        self.remarks = [fault for fault in own if fault.cause == CENSORED]
        self.faults = [fault for fault in own if fault.cause != CENSORED]
        self.is_given = ~np.isnan(self.values) | any_of(self.faults, len(self.values))
        self.faults += discard(self.values, self.values <= 0, name, "not positive")
        self.dated_by = visit.gestations.scan if is_nt(name) else visit.gestations.blood
        self.weeks = np.full(len(self.values), np.nan)
        self.dated_rows: dict[str, NDArray] = {}
        if self.dated_by:
            self._date()
        elif self.is_given.any():
            raise ValueError(
                f"Marker {name!r} needs its gestation in one of the columns {DATING_COLUMNS}. "
                "Name yours with columns={'your name': 'ga'}."
            )

    def _date(self) -> None:
        visit, gestations = self.visit, self.visit.gestations
        dating = (gestations.of_scan if is_nt(self.name) else gestations.of_blood)(visit.values)
        self.dated_rows = dating.rows
        for column, rows in dating.rows.items():
            # A column's faults matter only where no better one has dated the row.
            self.faults += within(visit.faults_of(column), np.isnan(self.weeks))
            stated = visit.values[column]
            weeks = stated if column.startswith("ga") else days_from_crl(dating.crl) / 7
            np.copyto(self.weeks, weeks, where=rows)
        if not is_nt(self.name):
            counted = {*visit.named, *self.dated_by}
            self.faults += [fault for fault in visit.faults if fault.measure not in counted]
        elif "crl" in dating.rows:
            self.faults += discard_undated(self.values, self.name, dating.crl, "crl", NT_CRL_RANGE)
        self.discard_undated(np.isnan(self.weeks))

    def discard_undated(self, rows: NDArray) -> None:
        cause = f"needs a {self.dated_by[0]!r}"
        self.faults += discard(self.values, rows & ~np.isnan(self.values), self.name, cause)

    def depend_on(self, column: str) -> NDArray:
        """Take on the faults of another column, and return a copy of its values."""
        self.faults += self.visit.faults_of(column)
        return self.visit.values[column].copy()

    def remark(self, column: str, rows: NDArray, cause: str) -> None:
        self.remarks += within([Fault(column, column, rows, cause, "")], self.is_given)


def any_of(faults: list[Fault], size: int) -> NDArray:
    """Mark the rows that have any of these faults."""
    return np.logical_or.reduce([np.zeros(size, bool), *(fault.rows for fault in faults)])


def within(faults: list[Fault], rows: NDArray) -> list[Fault]:
    """The faults, as far as they concern these rows."""
    narrowed = (fault._replace(rows=fault.rows & rows) for fault in faults)
    return [fault for fault in narrowed if fault.rows.any()]
