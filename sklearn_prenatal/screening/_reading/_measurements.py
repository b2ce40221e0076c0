"""From a table to a risk model's measurements, with notes on what could not be used."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...exceptions import UnitError
from ...standards._dating import days_from_crl
from ...tables import CENSORED, Fault, Table, abridged, parse_name, tidy_labels
from .._distributions import Pregnancies
from .._markers import Marker, analyte, is_mom, is_nt, mom_name
from .._notes import NO_RESULT, Kind, Note, note_if, note_of, outside_range, rows_with
from .._words import sentence, weeks_and_days
from ._categories import read_finding, read_offsets
from ._columns import (
    A_BATCH,
    HIGHEST_LIKELY_MOM,
    LOWEST_LIKELY_MOM,
    discard,
    holds,
    inspect_numbers,
    notes_of_cells,
)
from ._gestation import Dating, Gestations

_DATING_ERROR_DAYS = 3  # a laboratory's own MoM is accepted this far outside a marker's range
_MANY_ROWS = 10_000
_MEDIANS_APART = 1.5  # no two laboratories' medians of NT differ by such a factor
_ROUNDING = 1e-6  # of a length that has been through a gestation in days


@dataclass
class Measurements:
    """Numbers by column, where each marker's are, and the notes of their rows."""

    index: pd.Index
    markers: dict[str, Marker]
    source: dict[str, str]  # each marker's column, if the table has one
    gestations: Gestations | None = None  # for markers whose parameters depend on them
    values: dict[str, NDArray] = field(default_factory=dict)
    offsets: dict[str, NDArray] = field(default_factory=dict)  # to each marker's median
    discarded: dict[str, NDArray] = field(default_factory=dict)  # given but unusable, by column
    notes: list[Note] = field(default_factory=list)
    faultless: frozenset[str] = frozenset()  # long columns that need no checks, and so no copy

    @property
    def raw_markers(self) -> list[Marker]:
        """The markers whose column is still to be adjusted for its median."""
        return [m for name, m in self.markers.items() if m.is_raw(self.source.get(name))]

    @property
    def measured_columns(self) -> list[str]:
        """The columns of the markers that are numbers."""
        return [self.source[name] for name in self.source if self.markers[name].scale != "binary"]

    @property
    def weighed_markers(self) -> list[Marker]:
        """The markers whose median depends on the mother's weight."""
        return [m for m in self.raw_markers if "maternal_weight" in m.median["terms"]]

    @cached_property
    def datings(self) -> dict[str, Dating]:
        """The dating of the scan, under "crl", and of the blood, under "crl_blood"."""
        if self.gestations is None:
            return {}
        scan, blood = self.gestations.of_scan(self.values), self.gestations.of_blood(self.values)
        return {"crl": scan, "crl_blood": blood}

    @cached_property
    def crl(self) -> dict[str, NDArray]:
        """Each dated marker's crown-rump length, held within the range of its curves."""
        return {
            name: self.datings[marker.dated_by].crl.clip(marker.crl_range[0], marker.crl_range[1])
            for name, marker in self.markers.items()
            if marker.dated_by and name in self.source
        }

    @cached_property
    def medians(self) -> dict[str, NDArray]:
        """The unaffected median of each marker that is still to be adjusted for it."""
        weight = self.values.get("maternal_weight")
        return {
            m.name: m.expected(self.crl[m.name], weight, self.offsets.get(m.name, 0.0))
            for m in self.raw_markers
        }

    @cached_property
    def _mixture_medians(self) -> dict[str, NDArray]:
        mixtures = [m for m in self.markers.values() if m.log10_median_by_crl]
        return {m.name: m.mixture_median(self.crl[m.name]) for m in mixtures if m.name in self.crl}

    def typical(self, name: str) -> NDArray | None:
        """What a raw marker is divided by to give its MoM; None if it is one, or has none."""
        marker = self.markers[name]
        if marker.log10_median_by_crl:
            return self._mixture_medians[name]
        return None if marker.scale == "delta" else self.medians.get(name)

    def mom(self, name: str) -> NDArray:
        """A marker as a multiple of its median, before truncation."""
        if name not in self.source:
            return np.full(len(self.index), np.nan)
        values, typical = self.values[self.source[name]], self.typical(name)
        return values if typical is None else values / typical

    def adjusted(self, name: str) -> NDArray:
        """A marker's MoM, degree of extremeness or difference from the median."""
        return self.markers[name].adjust(self.values[self.source[name]], self.medians.get(name))

    def pregnancies(self) -> Pregnancies:
        """The scores of every marker, which are NaN for one without a column."""
        data = Pregnancies(len(self.index), absent=frozenset(self.markers.keys() - self.source))
        blank = np.broadcast_to(np.nan, data.size)
        for name, marker in self.markers.items():
            is_absent = name in data.absent
            data.scores[name] = blank if is_absent else marker.to_score(self.adjusted(name))
            if marker.dated_by:
                data.crl[name] = self.crl.get(name, blank)
        return data

    def take(self, rows: NDArray) -> Self:
        """The measurements of some rows, without their notes."""
        values, offsets = (
            {name: column[rows] for name, column in part.items()}
            for part in (self.values, self.offsets)
        )
        return type(self)(
            self.index[rows], self.markers, self.source, self.gestations, values, offsets
        )

    def refuse(self, column: str, notes: Iterable[Note]) -> None:
        """Keep `notes`, and blank the cells of a marker's column that they find unusable."""
        for note in notes:
            self.notes.append(note)
            if note.kind in NO_RESULT:
                self.values[column] = np.where(note.rows, np.nan, self.values[column])
                self.discarded[column] = self.discarded.get(column, False) | note.rows


def read_measurements(
    table: Table,
    markers: dict[str, Marker],
    others: tuple[str, ...] = (),
    earlier: Iterable[Fault] = (),
) -> Measurements:
    """Read the markers, what they depend on, and the `others` columns of numbers.

    Nothing is raised or warned for a cell. `earlier` are the faults of the step that made the MoMs.
    """
    read = Measurements(table.frame.index, markers, _find_sources(table, markers))
    _refuse_near_misses(table, read, others)
    read.gestations = _find_gestations(table, read)
    nt_moms = [
        name for name in read.source if markers[name].takes_mom and holds(table, mom_name(name))
    ]
    _read_numbers(table, read, nt_moms, others)
    for name in nt_moms:
        _fill_from_moms(read, name)
    for name, column in read.source.items():
        if markers[name].scale == "binary":
            read.values[column], notes = read_finding(table.column(column), column)
            read.refuse(column, notes)
        elif column not in read.faultless:
            _refuse_unusable(read, markers[name])
    for fault in earlier:
        _take_over(read, fault)
    for name, column in read.source.items():
        if is_mom(column):
            _refuse_unconverted(table, read, name)
    _note_dating(table, read)
    return read


def note_blanks(read: Measurements, data: Pregnancies) -> None:
    """Note the markers that were left out, and the rows that have none."""
    has_none = np.ones(data.size, bool)
    for name, marker in read.markers.items():
        blank = data.is_missing(name)
        if read.source.get(name) in read.discarded:
            blank = blank & ~read.discarded[read.source[name]]
        has_none &= blank
        if not marker.optional:
            read.notes += note_if(name, blank, Kind.LEFT_OUT, "is blank, and was left out")
    if has_none.any():
        read.notes.append(Note("", has_none, Kind.LACKING, "No marker was given."))


def _find_sources(table: Table, markers: dict[str, Marker]) -> dict[str, str]:
    """Each marker's column. A table may lack the whole scan or all the blood, but not a part."""
    sources = {}
    for name, marker in markers.items():
        if found := [column for column in marker.columns if holds(table, column)]:
            sources[name] = found[0]
        elif marker.takes_mom and holds(table, mom_name(name)):
            sources[name] = name
    needed = [name for name, marker in markers.items() if not marker.optional]
    given = {is_nt(name) for name in needed if name in sources}
    for name in needed:
        if name in sources or table.has(parse_name(name).measure):
            continue
        measure, columns = analyte(name)[0], markers[name].columns
        in_other_form = table.has(measure) or table.has(f"{measure}_mom")
        if in_other_form or not given or is_nt(name) in given:
            table.refuse_near_misses(columns, known=markers)
            raise ValueError(
                f"The table has no column {' or '.join(map(repr, columns))}. Name yours with "
                f"columns={{'your name': {columns[-1]!r}}}, or list the markers that you have in "
                f"`markers`. It has: {abridged(table.names)}."
            )
    return sources


def _refuse_near_misses(table: Table, read: Measurements, others: tuple[str, ...]) -> None:
    """An optional input under a name that we do not know must not pass for absent."""
    uses = []
    for name, marker in read.markers.items():
        if read.source.get(name) != name:
            uses += marker.columns
        if name not in read.source and marker.takes_mom:
            uses.append(mom_name(name))
        if name in read.source and marker.dated_by:
            uses += ["crl"] if marker.dated_by == "crl" else ["crl", "crl_blood", "ga_blood", "ga"]
    for marker in read.raw_markers:
        uses += marker.median.get("offsets", {})
    if uses:  # an `age` is the prior's to question, and no gestation
        known = [*read.source.values(), *others, "age"]
        table.refuse_near_misses(dict.fromkeys(uses), known=known)


def _find_gestations(table: Table, read: Measurements) -> Gestations | None:
    dated_by = {read.markers[name].dated_by for name in read.source} - {None}
    if not dated_by:
        return None
    gestations = Gestations(table, has_blood="crl_blood" in dated_by)
    if table.has("crl"):
        table.position("crl")  # which refuses a table with several
    if not gestations.columns:
        raise ValueError(
            "The markers need their gestation: a column 'crl', 'ga' or 'ga_blood', or dates with "
            f"an 'edd'. Name yours with columns={{'your name': 'crl'}}. The table has: "
            f"{abridged(table.names)}."
        )
    return gestations


def _read_numbers(
    table: Table, read: Measurements, nt_moms: list[str], others: tuple[str, ...]
) -> None:
    lacking = [name for name in nt_moms if not holds(table, name)]
    measured = [c for c in [*read.measured_columns, *map(mom_name, nt_moms)] if c not in lacking]
    context = list(read.gestations.columns) if read.gestations else []
    if read.weighed_markers:
        context.append("maternal_weight")
    faultless = _faultless_moms(table, read) if len(table) >= _MANY_ROWS else {}
    read.faultless, measured = frozenset(faultless), [c for c in measured if c not in faultless]
    read.values, faults = inspect_numbers(table, [*measured, *context, *others], measured)
    read.values |= faultless | {name: np.full(len(table), np.nan) for name in lacking}
    for note in notes_of_cells(table, read.values, faults):
        if note.input in measured:
            read.refuse(note.input, [note])
        else:
            read.notes.append(note)
    is_weighed = np.zeros(len(table), bool)
    for marker in read.raw_markers:
        is_measured = ~np.isnan(read.values[read.source[marker.name]])
        if "maternal_weight" in marker.median["terms"]:
            is_weighed |= is_measured
        for column, levels in marker.median.get("offsets", {}).items():
            if table.has(column):
                offsets, notes = read_offsets(table.column(column), column, levels, is_measured)
                read.offsets[marker.name] = read.offsets.get(marker.name, 0.0) + offsets
                read.notes += notes
    if read.weighed_markers:
        blank = is_weighed & blank_cells(read, "maternal_weight")
        read.notes += note_if(
            "maternal_weight", blank, Kind.ASSUMED, "is blank, and was taken as typical"
        )


def _faultless_moms(table: Table, read: Measurements) -> dict[str, NDArray]:
    """The undated columns of MoMs that are all likely, as views of the caller's data."""
    faultless = {}
    for name, column in read.source.items():
        marker = read.markers[name]
        if marker.scale != "mom" or marker.dated_by or marker.range or is_nt(name):
            continue
        if (cells := table.column(column)).dtype == np.float64:
            moms = cells.to_numpy()
            lowest, highest = np.fmin.reduce(moms), np.fmax.reduce(moms)
            if lowest >= LOWEST_LIKELY_MOM and highest <= HIGHEST_LIKELY_MOM:
                faultless[column] = moms
    return faultless


def blank_cells(read: Measurements, column: str) -> NDArray:
    """Mark a column's blanks, as against the cells that were unusable."""
    return np.isnan(read.values[column]) & ~_is_refused(read, column)


def _is_refused(read: Measurements, column: str) -> NDArray:
    own = (note for note in read.notes if note.input == column)
    return rows_with(own, NO_RESULT, len(read.index))


def _fill_from_moms(read: Measurements, name: str) -> None:
    """Where NT is given only as a MoM, it is that multiple of this parameter set's median."""
    column = mom_name(name)
    moms, values = read.values[column], read.values[name]
    _refuse_not_positive(read, column)
    fills = np.isnan(values) & ~np.isnan(moms)
    implied = moms * read.typical(name)
    at_odds = (values > implied * _MEDIANS_APART) | (implied > values * _MEDIANS_APART)
    read.notes += note_if(name, at_odds, Kind.IMPLAUSIBLE, "is at odds with its MoM")
    # An undated row keeps a number, so that it is refused for its gestation and not left out.
    values[fills] = np.where(np.isnan(implied), moms, implied)[fills]
    if column in read.discarded:
        read.discarded[name] = read.discarded.get(name, False) | read.discarded[column]


def _refuse_not_positive(read: Measurements, column: str) -> None:
    values = read.values[column]
    if not (rows := values <= 0).any():
        return
    # Codes for a missing value are few, and logarithms are many.
    if len(np.unique(values[rows])) >= A_BATCH and rows.sum() > np.sum(values > 0) / 3:
        raise UnitError(
            f"{column!r} has many negative values, so it holds logarithms or differences. "
            "Give the measurements or MoMs themselves."
        )
    faults = discard(values, rows, column, "not positive")
    read.refuse(column, [note_of(fault, column) for fault in faults])


def _refuse_unusable(read: Measurements, marker: Marker) -> None:
    column = read.source[marker.name]
    values = read.values[column]
    if marker.is_positive:
        _refuse_not_positive(read, column)
    if marker.range:
        low, high = marker.range
        for fault in discard(
            values, (values < low) | (values > high), column, f"outside {low} to {high}"
        ):
            read.refuse(column, outside_range(note_of(fault, column), values, marker.range))
    if marker.dated_by:
        _refuse_undated(read, marker, read.datings[marker.dated_by])


def _refuse_undated(read: Measurements, marker: Marker, dating: Dating) -> None:
    """Discard the values whose gestation is blank, or beyond the reach of the parameters."""
    column, (low, high) = read.source[marker.name], marker.crl_range
    values, crl = read.values[column], dating.crl
    beyond = ~((crl >= low - _ROUNDING) & (crl <= high + _ROUNDING) | np.isnan(values))
    if not beyond.any():
        return
    first, last = days_from_crl(marker.crl_range)
    weeks = f"{weeks_and_days(first)} to {weeks_and_days(last)} weeks"
    if marker.dated_by == "crl_blood" and is_mom(column):
        days = days_from_crl(crl)
        near = beyond & (days >= first - _DATING_ERROR_DAYS) & (days <= last + _DATING_ERROR_DAYS)
        text = (
            f"The blood was taken just outside {weeks}, so the nearest day's parameters were used."
        )
        if near.any():
            read.notes.append(Note("ga_blood", near, Kind.DOUBTFUL, text, (first / 7, last / 7)))
        beyond &= ~near
    named = marker.dated_by if marker.dated_by in dating.rows else "crl"
    cause = f"needs a {named!r} of {low:g} to {high:g} mm"
    if any(not name.startswith("crl") for name in dating.rows):
        cause += f", or {weeks}"
    for fault in discard(values, beyond, column, cause, at=crl):
        refused = note_of(fault, named)
        read.discarded[column] = read.discarded.get(column, False) | beyond
        if (undated := beyond & np.isnan(crl)).any():
            text = sentence(column, "cannot be used without a CRL or a gestational age")
            read.refuse(column, [refused._replace(rows=undated, text=text, allowed=(low, high))])
        taken = "scan" if marker.dated_by == "crl" else "blood"
        for name, rows in dating.rows.items():
            note = refused._replace(input=name, rows=beyond & rows)
            if name in ("crl", "blood_date"):  # a CRL that is to blame is told once
                note = note._replace(rows=note.rows & ~_is_refused(read, "crl"))
            if name.startswith("crl"):
                why = f", the range of the parameters for the {taken}"
                read.refuse(column, outside_range(note, crl, (low, high), why))
            elif note.rows.any():
                text = f"The {taken} was taken outside {weeks}, the range of the parameters."
                allowed = note.allowed if name == "blood_date" else (first / 7, last / 7)
                read.refuse(column, [note._replace(text=text, allowed=allowed)])


def _take_over(read: Measurements, fault: Fault) -> None:
    """An earlier step's fault leaves no result where it left no MoM, and is otherwise a note."""
    measure, visit = analyte(fault.measure)
    columns = {analyte(name): column for name, column in read.source.items()}
    column = columns.get((measure, visit)) or columns.get((f"{measure}_ct", None))
    if column is None:
        return
    note, is_lost = note_of(fault, parse_name(fault.column).measure), np.isnan(read.values[column])
    if fault.cause != CENSORED and (lost := fault.rows & is_lost).any():
        read.refuse(column, [note._replace(rows=lost)])
    if (kept := fault.rows & ~is_lost).any():
        if note.kind is Kind.UNUSABLE:
            note = note._replace(kind=Kind.DOUBTFUL, text=sentence(note.input, f"({fault.cause})"))
        read.notes.append(note._replace(rows=kept))


def _refuse_unconverted(table: Table, read: Measurements, name: str) -> None:
    """A measurement beside a blank MoM was given, so it must not pass for a blank."""
    column = read.source[name]
    raw = column.replace("_mom", "")
    if not table.has(analyte(name)[0]) or not holds(table, raw):
        return
    rows = np.isnan(read.values[column]) & ~read.discarded.get(column, np.False_)
    if rows.any():
        codes, labels = tidy_labels(table.column(raw)[rows])
        rows[rows] = np.array([label is not None for label in labels])[codes]
        read.refuse(column, note_if(column, rows, Kind.LACKING, "was measured, but has no MoM"))


def _note_dating(table: Table, read: Measurements) -> None:
    """Note where a marker's gestation is not from the column that one would expect."""
    if read.gestations is None:
        return
    scan, blood = read.datings["crl"], read.datings["crl_blood"]
    nowhere = np.zeros(len(table), bool)

    def measured(dated_by: str) -> NDArray:
        columns = [c for name, c in read.source.items() if read.markers[name].dated_by == dated_by]
        return np.any([nowhere, *(~np.isnan(read.values[column]) for column in columns)], axis=0)

    if "ga" in scan.rows:
        rows = scan.rows["ga"] & measured("crl")
        read.notes += note_if(
            "crl", rows, Kind.STATED, "is not given, so the gestational age dates the scan"
        )
    own = [name for name in ("crl_blood", "ga_blood", "blood_date") if table.has_column(name)]
    if own and blood.rows:
        rows = (blood.rows.get("crl", nowhere) | blood.rows.get("ga", nowhere)) & measured(
            "crl_blood"
        )
        if rows.any():
            text = "The blood's own day is not known, so it was taken as the scan's."
            read.notes.append(Note(own[0], rows, Kind.ASSUMED, text))
    elif "ga" in blood.rows and "crl" in scan.rows:
        apart = abs(days_from_crl(blood.crl) - days_from_crl(scan.crl)) > _DATING_ERROR_DAYS
        predicate = "differs from the CRL's, and was taken as the blood sample's"
        read.notes += note_if("ga", apart & measured("crl_blood"), Kind.STATED, predicate)
