"""From raw markers to multiples of a laboratory's medians, with a record of each row's faults.

`MoMTransformer` and a risk model whose parameter set holds medians both convert here.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..standards._dating import days_from_crl
from ..tables import CENSORED, MEASURES, Fault, Table, column_name, read_yes_no, tidy_labels
from ..tables._categories import spell_sex
from ._columns import AFFECTED_MOMS, check_multiples, discard, discard_undated, holds
from ._curves import Curve, log_median
from ._markers import NT_CRL_RANGE, analyte, is_nt

BLOOD_DATED_BY = ("crl_blood", "ga_blood")
SCAN_DATED_BY = ("ga", "crl")
_NEAR_WEEKS, _FURTHEST_WEEKS = 1, 4  # how far outside its range a median brings a note; is refused
_HIGHEST_POSSIBLE_MOM = 200


def mom_name(name: str) -> str:
    """The column for a marker's MoMs: ``pappa_2`` gives ``pappa_mom_2``."""
    return re.sub(r"(_\d+)?$", r"_mom\1", name, count=1)


class RawMarker:
    """One marker's `values` and the `weeks` when each was taken, which are NaN where unusable.

    `faults` are the cells that were given and cannot be used. `remarks` leave a value usable.
    """

    def __init__(
        self, table: Table, name: str, within: Iterable[float] = (-np.inf, np.inf)
    ) -> None:
        self.table, self.name = table, name
        self.faults: list[Fault] = []
        self.remarks: list[Fault] = []
        self.values = self._read_values()
        self.is_given = ~np.isnan(self.values) | _any_of(self.faults, len(table))
        self.weeks = self._nt_weeks() if is_nt(name) else self._blood_weeks(*within)
        self.values[np.isnan(self.weeks)] = np.nan

    def _read_values(self) -> NDArray:
        if not holds(self.table, self.name):
            return np.full(len(self.table), np.nan)
        read, faults = self.table.inspect(values=[self.name], censored=True)
        values = read[self.name]
        self.remarks += [fault for fault in faults if fault.cause == CENSORED]
        if faults := [fault for fault in faults if fault.cause != CENSORED]:
            if is_nt(self.name):
                faults = self._keep_thin(values, faults)
            self._refuse_whole_column(self.name, faults)
        self.faults += faults + discard(values, values <= 0, self.name, "not positive")
        return values

    def _keep_thin(self, values: NDArray, faults: list[Fault]) -> list[Fault]:
        """A few very thin NTs are extreme values. More than half are a mistaken unit."""
        typed = self.table.read(values=[self.name], check=False)[self.name]
        thin = (typed > 0) & (typed < MEASURES["nt"].lowest)
        if thin.sum() > np.sum(typed > 0) / 2:
            return faults
        values[thin] = typed[thin]
        return _within(faults, ~thin)

    def _refuse_whole_column(self, name: str, faults: list[Fault]) -> None:
        """Let the input layer raise where most of a column is text, or in another unit."""
        if sum(fault.rows.sum() for fault in faults) > self.table.column(name).count() / 2:
            self.table.read(values=[name], quiet=True)

    def read(self, name: str, needed: NDArray | bool = True) -> tuple[NDArray, NDArray]:
        """Read a column that the median depends on, and mark its unusable cells."""
        read, faults = self.table.inspect(values=[name])
        if faults and self.table.find(name) is not None:
            self._refuse_whole_column(name, faults)
        self.faults += _within(faults, needed)
        return read[name], _any_of(faults, len(self.table))

    def remark(self, column: str, rows: NDArray, cause: str) -> None:
        self.remarks += _within([Fault(column, column, rows, cause, "")], self.is_given)

    def _dating_columns(self, measures: Iterable[str]) -> list[str]:
        """The table's columns for these ages: at the marker's own visit, or else unnumbered."""
        visit = analyte(self.name)[1]
        visits = {m: self.table.visits(m) for m in measures if self.table.has(m)}
        own = [column_name(m, visit) for m in visits if visit in visits[m]]
        lone = [m for m, at in visits.items() if at == [None] or (visit is None and len(at) == 1)]
        if own or lone:
            return own if own and visit is not None else lone
        raise ValueError(
            f"Marker {self.name!r} needs its gestation in one of the columns {list(measures)}. "
            "Name yours with columns={'your name': 'ga'}."
        )

    def _nt_weeks(self) -> NDArray:
        column = self._dating_columns(SCAN_DATED_BY[::-1])[0]
        dates, is_unusable = self.read(column)
        self.values[is_unusable] = np.nan
        if column.startswith("crl"):
            self.faults += discard_undated(self.values, self.name, dates, column, NT_CRL_RANGE)
        self.faults += self._discard_undated(np.isnan(dates), column)
        return _as_weeks(dates, column)

    def _blood_weeks(self, first: float, last: float) -> NDArray:
        """The blood's own gestation, or else the scan's plus the days between the two."""
        columns = self._dating_columns(BLOOD_DATED_BY + SCAN_DATED_BY)
        of_blood = [column for column in columns if column.startswith(BLOOD_DATED_BY)]
        weeks, is_open = np.full(len(self.table), np.nan), np.ones(len(self.table), bool)
        for column in columns:
            dates, is_unusable = self.read(column, is_open)
            found = _as_weeks(dates, column)
            if column not in of_blood:
                gap, is_misdated = self._weeks_after_scan(is_open)
                is_unusable |= is_misdated
                if gap is not None or column != columns[0]:
                    is_assumed = is_open & (True if gap is None else np.isnan(gap)) & ~is_unusable
                    # A scan outside the medians' range was plainly on another day.
                    found[is_assumed & (_beyond(found, first, last) > _NEAR_WEEKS)] = np.nan
                    is_assumed &= ~np.isnan(found)
                    self.remark(self.name, is_assumed, "taken to be from the day of the scan")
                    found += 0 if gap is None else np.nan_to_num(gap)
            self.values[is_open & is_unusable] = np.nan
            is_open &= ~is_unusable
            weeks[is_open] = found[is_open]
            is_open &= np.isnan(weeks)
            if not is_open.any():
                break
        self.faults += self._discard_undated(is_open, columns[0])
        return weeks

    def _weeks_after_scan(self, needed: NDArray) -> tuple[NDArray | None, NDArray | bool]:
        dates = "blood_date", "scan_date"
        if not all(self.table.has(d) and len(self.table.visits(d)) == 1 for d in dates):
            return None, False
        (blood, bad_blood), (scan, bad_scan) = (self.read(date, needed) for date in dates)
        return (blood - scan) / 7, bad_blood | bad_scan

    def _discard_undated(self, rows: NDArray, column: str) -> list[Fault]:
        return discard(self.values, rows & ~np.isnan(self.values), self.name, f"needs a {column!r}")


class Conversion(RawMarker):
    """One marker's `medians` and `moms`.

    A weight or covariate that is blank, unusable or `unseen` at fit counts as typical in both.
    """

    def __init__(self, table: Table, name: str, curve: Curve) -> None:
        super().__init__(table, name, curve["weeks"])
        self.unseen: list[Fault] = []
        self.blank: dict[str, NDArray] = {}  # the rows taken as typical, by column
        weight = None
        if "maternal_weight" in curve:
            weight = self.read("maternal_weight")[0]
            self._typical("maternal_weight", {}, np.isnan(weight))
        logs = log_median(curve, self.weeks, weight)
        for column, term in curve.get("covariates", {}).items():
            if not holds(table, column):
                table.refuse_near_misses([column])
                logs += self._typical(column, term, np.ones(len(table), bool))
            elif "levels" in term:
                logs += self._by_level(column, term)
            else:
                logs += self._by_slope(column, term)
        self.medians = 10**logs
        self.moms = self.values / self.medians
        self.extrapolated: list[Fault] = []
        if table.checks_ranges:
            self._check_gestations(*curve["weeks"])

    def _typical(self, column: str, term: Mapping[str, Any], rows: NDArray) -> float:
        """Note the rows where a column is blank, and give the shift for them."""
        self.remark(column, rows, "blank, so taken as typical")
        if rows.any() and "blank" not in term:
            self.blank[column] = rows
        return term.get("blank", term.get("typical", 0.0))

    def _by_slope(self, column: str, term: Mapping[str, Any]) -> NDArray:
        values = self.read(column)[0]
        low, high = term.get("within", (-np.inf, np.inf))
        wild = (values < low) | (values > high)
        self.faults += discard(values, wild, column, "far outside the training range")
        blank = self._typical(column, term, np.isnan(values))
        return np.where(np.isnan(values), blank, term["slope"] * (values - term["centre"]))

    def _by_level(self, column: str, term: Mapping[str, Any]) -> NDArray:
        codes, labels = tidy_labels(self.table.column(column))
        levels = dict(zip(_spell(term["levels"]), term["levels"].values(), strict=True))
        shifts = np.array([levels.get(label, np.nan) for label in _spell(labels)])
        for place, label in enumerate(labels):  # two spellings may each have had a term
            shifts[place] = term["levels"].get(label, shifts[place])
        shifts, is_blank = shifts[codes], np.array([label is None for label in labels])[codes]
        is_other = np.array([label == "other" for label in labels])[codes] & np.isnan(shifts)
        blank = self._typical(column, term, is_blank)
        self.remark(column, is_other, "not a group of the medians, so taken as typical")
        if (unseen := np.isnan(shifts) & ~is_blank & ~is_other).any():
            cause, example = f"not one of {list(term['levels'])}", labels[codes[unseen.argmax()]]
            self.unseen.append(Fault(column, column, unseen, cause, repr(example)))
        if (is_new := unseen | is_other).any():
            self.blank[column] = is_new | self.blank.get(column, False)
        return np.where(np.isnan(shifts), blank, shifts)

    def _check_gestations(self, first: float, last: float) -> None:
        beyond = np.where(np.isnan(self.moms), 0, _beyond(self.weeks, first, last))
        known = f"its medians are for {first:.1f} to {last:.1f} weeks"
        too_far, cause = beyond > _FURTHEST_WEEKS, f"{known}, not this gestation"
        self.faults += discard(self.moms, too_far, self.name, cause, at=self.weeks)
        if (rows := (beyond > _NEAR_WEEKS) & ~too_far).any():
            self.extrapolated = [Fault(self.name, self.name, rows, known, "")]

    def check_scale(self, cohort: list[NDArray]) -> None:
        """Refuse a column in another unit, and discard single values that no pregnancy has."""
        impossible = self.moms > _HIGHEST_POSSIBLE_MOM
        if impossible.sum() <= np.sum(self.moms > 0) / 2:
            cause = f"over {_HIGHEST_POSSIBLE_MOM} times the median, so the column may mix units"
            self.faults += discard(self.values, impossible, self.name, cause)
            self.moms[impossible] = np.nan
        check_multiples(self.name, self.moms, AFFECTED_MOMS, cohort, is_raw=True)

    def for_a_report(self) -> tuple[NDArray, list[Fault]]:
        """The MoMs, NaN wherever anything given was unusable, and all that there is to tell."""
        moms, faults = self.moms.copy(), _within(self.faults + self.unseen, self.is_given)
        moms[_any_of(faults, len(moms))] = np.nan
        faults += _within(self.remarks + self.extrapolated, ~np.isnan(moms))
        return moms, [fault._replace(measure=mom_name(self.name)) for fault in faults]


def convert(table: Table, curves: Mapping[str, Curve]) -> list[Conversion]:
    """Convert each marker that has a curve."""
    conversions = [Conversion(table, name, curve) for name, curve in curves.items()]
    for conversion in conversions if table.checks_ranges else ():
        conversion.check_scale([other.values for other in conversions])
    return conversions


def beside_moms(table: Table, curves: Mapping[str, Curve]) -> tuple[Any, list[Fault]]:
    """The table's frame with the MoMs for a report, and the faults, whose `measure` is a MoM."""
    results = [conversion.for_a_report() for conversion in convert(table, curves)]
    moms = np.column_stack([moms for moms, _ in results])
    faults = [fault for _, faults in results for fault in faults]
    return table.beside(moms, list(map(mom_name, curves))), faults


def add_moms(table: Table, curves: Mapping[str, Curve]) -> tuple[Table, list[Fault]]:
    """Convert the markers that a table holds raw, and not as MoMs already."""
    unconverted = [name for name in curves if table.is_named and not holds(table, mom_name(name))]
    if not (raw := {name: curves[name] for name in unconverted if holds(table, name)}):
        return table, []
    covariates = [name for curve in raw.values() for name in curve.get("covariates", ())]
    table.refuse_near_misses(BLOOD_DATED_BY + SCAN_DATED_BY, known=[*raw, *covariates, "age"])
    frame, faults = beside_moms(table, raw)
    return table.like(frame), faults


def _any_of(faults: list[Fault], size: int) -> NDArray:
    return np.logical_or.reduce([np.zeros(size, bool), *(fault.rows for fault in faults)])


def _within(faults: list[Fault], rows: NDArray | bool) -> list[Fault]:
    """The faults, as far as they concern these rows."""
    narrowed = (fault._replace(rows=fault.rows & rows) for fault in faults)
    return [fault for fault in narrowed if fault.rows.any()]


def _as_weeks(dates: NDArray, column: str) -> NDArray:
    return days_from_crl(dates) / 7 if column.startswith("crl") else dates


def _beyond(weeks: NDArray, first: float, last: float) -> NDArray:
    return np.maximum(first - weeks, weeks - last)


def _spell(labels: Iterable[str | None]) -> list[str | None]:
    """Spell categories in one way, so that "Y" meets "yes" and "F" meets "female"."""
    column = pd.Series(list(labels), dtype=object)
    codes, tidied = tidy_labels(column)
    words = [{1.0: "yes", 0.0: "no"}.get(answer) for answer in read_yes_no(column)[0]]
    return [word or spell_sex(tidied[code]) for word, code in zip(words, codes, strict=True)]
