"""From raw markers to multiples of a laboratory's medians, with a record of each row's faults.

`MoMTransformer` and a risk model whose parameter set holds medians both convert here.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...tables import Fault, Table, read_yes_no, tidy_labels
from ...tables._categories import spell_sex
from .._markers import is_nt, mom_name
from .._reading._columns import (
    AFFECTED_MOMS,
    HIGHEST_POSSIBLE_MOM,
    check_multiples,
    discard,
    holds,
    like_a_mom,
    refuse_wrong_scale,
)
from .._reading._scales import A_BATCH
from ._curves import Curve, log_median
from ._samples import DATING_COLUMNS, RawMarker, Visit, any_of, read_visits, within

_NEAR_WEEKS, _FURTHEST_WEEKS = 1, 4  # how far outside its range a median brings a note; is refused


class Conversion(RawMarker):
    """One marker's `medians` and `moms`.

    A weight or covariate that is blank, unusable or `unseen` at fit counts as typical in both.
    """

    def __init__(self, visit: Visit, name: str, curve: Curve) -> None:
        super().__init__(visit, name)
        self.table = table = visit.table
        self.unseen: list[Fault] = []
        self.blank: dict[str, NDArray] = {}  # the rows taken as typical, by column
        if not is_nt(name):
            self._check_day_of_blood(*curve["weeks"])
        weight = None
        if "maternal_weight" in curve and "maternal_weight" in visit.values:
            weight = self.depend_on("maternal_weight")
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

    def _check_day_of_blood(self, first: float, last: float) -> None:
        """The scan's day stands in for a blank, unless it was plainly at another stage."""
        for column, rows in list(self.dated_rows.items())[1:]:
            if column not in self.visit.gestations.scan:
                continue
            self.discard_undated(rows & (_beyond(self.weeks, first, last) > _NEAR_WEEKS))
            self.remark(self.dated_by[0], rows, "blank, so the blood is dated by the scan")

    def _typical(self, column: str, term: Mapping[str, Any], rows: NDArray) -> float:
        """Note the rows where a column is blank, and give the shift for them."""
        self.remark(column, rows, "blank, so taken as typical")
        if rows.any() and "blank" not in term:
            self.blank[column] = rows
        return term.get("blank", term.get("typical", 0.0))

    def _by_slope(self, column: str, term: Mapping[str, Any]) -> NDArray:
        values = self.depend_on(column)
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

    def discard_impossible(self) -> None:
        """Discard the values that no pregnancy has."""
        impossible = self.moms > HIGHEST_POSSIBLE_MOM
        cause = f"over {HIGHEST_POSSIBLE_MOM} times the median, so the column may mix units"
        self.faults += discard(self.values, impossible, self.name, cause)
        self.moms[impossible] = np.nan

    def for_a_report(self) -> tuple[NDArray, list[Fault]]:
        """The MoMs, NaN wherever anything given was unusable, and all that there is to tell."""
        moms, faults = self.moms.copy(), within(self.faults + self.unseen, self.is_given)
        moms[any_of(faults, len(moms))] = np.nan
        remarks = self.remarks + self.extrapolated + like_a_mom(self.name, self.values, moms)
        faults += within(remarks, ~np.isnan(moms))
        return moms, [fault._replace(measure=mom_name(self.name)) for fault in faults]


def read_conversions(table: Table, curves: Mapping[str, Curve]) -> list[Conversion]:
    """Convert each marker that has a curve, without judging its MoMs."""
    covariates = {c: t for curve in curves.values() for c, t in curve.get("covariates", {}).items()}
    others = [name for name, term in covariates.items() if "slope" in term and holds(table, name)]
    weighed = [name for name, curve in curves.items() if "maternal_weight" in curve]
    # A table of scans alone needs no weights.
    if weighed and any(holds(table, name) for name in ["maternal_weight", *weighed]):
        others.append("maternal_weight")
    visits = read_visits(table, curves, others)
    return [Conversion(visits[name], name, curve) for name, curve in curves.items()]


def convert(table: Table, curves: Mapping[str, Curve], *, row_by_row: bool) -> list[Conversion]:
    """Convert, and refuse a column in another unit. With `row_by_row` only a batch can show one."""
    conversions = read_conversions(table, curves)
    cohort = [conversion.values for conversion in conversions]
    for visit in () if row_by_row else dict.fromkeys(c.visit for c in conversions):
        visit.refuse_bad_columns()
    for own in conversions if table.checks_ranges else ():
        judged = own.name, own.moms, AFFECTED_MOMS, cohort
        if row_by_row or (own.moms > HIGHEST_POSSIBLE_MOM).any():
            refuse_wrong_scale(*judged, is_raw=True, fewest=A_BATCH if row_by_row else 1)
            own.discard_impossible()
        if not row_by_row:
            check_multiples(*judged, is_raw=True)
    return conversions


def beside_moms(table: Table, curves: Mapping[str, Curve]) -> tuple[Any, list[Fault]]:
    """The table's frame with the MoMs for a report, and the faults, whose `measure` is a MoM."""
    results = [conversion.for_a_report() for conversion in convert(table, curves, row_by_row=True)]
    moms = np.column_stack([moms for moms, _ in results])
    faults = [fault for _, faults in results for fault in faults]
    return table.beside(moms, list(map(mom_name, curves))), faults


def add_moms(table: Table, curves: Mapping[str, Curve]) -> tuple[Table, list[Fault]]:
    """Convert the markers that a table holds raw, and not as MoMs already."""
    unconverted = [name for name in curves if table.is_named and not holds(table, mom_name(name))]
    if not (raw := {name: curves[name] for name in unconverted if holds(table, name)}):
        return table, []
    covariates = [name for curve in raw.values() for name in curve.get("covariates", ())]
    table.refuse_near_misses(DATING_COLUMNS, known=[*raw, *covariates, "age"])
    frame, faults = beside_moms(table, raw)
    return table.like(frame), faults


def _beyond(weeks: NDArray, first: float, last: float) -> NDArray:
    return np.maximum(first - weeks, weeks - last)


def _spell(labels: Iterable[str | None]) -> list[str | None]:
    """Spell categories in one way, so that "Y" meets "yes" and "F" meets "female"."""
    column = pd.Series(list(labels), dtype=object)
    codes, tidied = tidy_labels(column)
    words = [{1.0: "yes", 0.0: "no"}.get(answer) for answer in read_yes_no(column)[0]]
    return [word or spell_sex(tidied[code]) for word, code in zip(words, codes, strict=True)]
