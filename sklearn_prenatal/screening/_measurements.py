"""From a table to a risk model's measurements, with a record of what could not be used."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..tables import Fault, Table, abridged, normalise, parse_name, read_yes_no, tidy_labels
from ._columns import check_multiples, discard, discard_undated, holds, read_numbers
from ._distributions import Pregnancies
from ._markers import Marker


@dataclass
class Measurements:
    """Numbers by column, and where each marker's are.

    `faults` and `assumed` mark their rows, so they can be told for the batch or row by row.
    """

    index: pd.Index
    markers: dict[str, Marker]
    source: dict[str, str]  # each marker's column, if the table has one
    dated_by: dict[str, str] = field(default_factory=dict)  # each marker's crown-rump length
    values: dict[str, NDArray] = field(default_factory=dict)
    offsets: dict[str, NDArray] = field(default_factory=dict)  # to each marker's median
    faults: list[Fault] = field(default_factory=list)  # cells that were given, and discarded
    assumed: dict[str, NDArray] = field(default_factory=dict)  # blanks taken as typical, by input

    @property
    def raw_markers(self) -> list[Marker]:
        """The markers whose column is still to be adjusted for its median."""
        return [m for name, m in self.markers.items() if m.is_raw(self.source.get(name))]

    @property
    def measured_columns(self) -> list[str]:
        """The columns of the markers that are numbers."""
        return [self.source[name] for name in self.source if self.markers[name].scale != "binary"]

    @property
    def context_columns(self) -> list[str]:
        """The columns of numbers that the markers' medians and distributions depend on."""
        columns = list(dict.fromkeys(self.dated_by.values()))
        if any("maternal_weight" in marker.median["terms"] for marker in self.raw_markers):
            columns.append("maternal_weight")
        return columns

    def median(self, name: str) -> NDArray | None:
        """The unaffected median of a raw measurement; None where the column needs none."""
        if not self.markers[name].is_raw(self.source.get(name)):
            return None
        crl, weight = self.values[self.dated_by[name]], self.values.get("maternal_weight")
        return self.markers[name].expected(crl, weight, self.offsets.get(name, 0.0))

    def adjusted(self, name: str) -> NDArray:
        """A marker's MoM, degree of extremeness or difference from the median."""
        return self.markers[name].adjust(self.values[self.source[name]], self.median(name))

    def pregnancies(self) -> Pregnancies:
        """The scores of every marker, which are NaN for one without a column."""
        data = Pregnancies(len(self.index), absent=frozenset(self.markers.keys() - self.source))
        blank = np.broadcast_to(np.nan, data.size)
        for name, marker in self.markers.items():
            is_absent = name in data.absent
            data.scores[name] = blank if is_absent else marker.to_score(self.adjusted(name))
            if marker.dated_by:
                data.crl[name] = blank if is_absent else self.values[self.dated_by[name]]
        return data

    def check_scales(self, usual: Mapping[str, tuple[float, float]]) -> None:
        """Refuse a concentration whose MoMs are, on the whole, far from the `usual` medians."""
        cohort = [self.values[column] for column in self.measured_columns]
        for name, bounds in usual.items():
            if column := self.source.get(name):
                median = self.median(name)
                moms = self.values[column] if median is None else self.values[column] / median
                check_multiples(column, moms, bounds, cohort, is_raw=median is not None)


def read_measurements(
    table: Table, markers: dict[str, Marker], others: tuple[str, ...] = ()
) -> Measurements:
    """Read the markers, what they depend on, and the `others` columns of numbers."""
    read = Measurements(table.frame.index, markers, _find_sources(table, markers))
    _refuse_near_misses(table, read, others)
    for name in read.source:
        if dated_by := markers[name].dated_by:
            read.dated_by[name] = dated_by if table.has(dated_by) else "crl"
    read.values = read_numbers(table, [*read.measured_columns, *read.context_columns, *others])
    if "maternal_weight" in read.context_columns:
        read.assumed["maternal_weight"] = np.isnan(read.values["maternal_weight"])
    for marker in read.raw_markers:
        for column, levels in marker.median.get("offsets", {}).items():
            if table.has(column):
                _add_offsets(read, marker.name, table.column(column), column, levels)
    for name, column in read.source.items():
        if markers[name].scale == "binary":
            _read_finding(read, table.column(column), column)
        else:
            _discard_unusable(read, markers[name])
    return read


def _find_sources(table: Table, markers: dict[str, Marker]) -> dict[str, str]:
    sources = {}
    for name, marker in markers.items():
        if found := [column for column in marker.columns if holds(table, column)]:
            sources[name] = found[0]
        elif not marker.optional and not table.has(parse_name(name).measure):
            table.refuse_near_misses(marker.columns, known=markers)
            raise ValueError(
                f"The table has no column {' or '.join(map(repr, marker.columns))}. Name yours "
                f"with columns={{'your name': {marker.columns[-1]!r}}}, or list the markers that "
                f"you have in `markers`. It has: {abridged(table.names)}."
            )
    return sources


def _refuse_near_misses(table: Table, read: Measurements, others: tuple[str, ...]) -> None:
    """An optional input under a name that we do not know must not pass for absent."""
    uses = []
    for name, marker in read.markers.items():
        if read.source.get(name) != name:
            uses += marker.columns
        if name in read.source and marker.dated_by:
            uses.append(marker.dated_by)
    for marker in read.raw_markers:
        uses += marker.median.get("offsets", {})
    if uses:
        table.refuse_near_misses(uses, known=[*read.source.values(), *others])


def _add_offsets(
    read: Measurements, marker: str, cells: pd.Series, column: str, levels: Mapping[str, float]
) -> None:
    """Add what each row's category adds to a marker's median; a blank adds 0."""
    codes, labels = tidy_labels(cells)
    answers = read_yes_no(pd.Series(labels, dtype=object))[0]
    keys = [
        {1.0: "yes", 0.0: "no"}.get(answer) or normalise(label or "")
        for label, answer in zip(labels, answers, strict=True)
    ]
    known = {"": 0.0} | {normalise(level): offset for level, offset in levels.items()}
    offsets = np.array([known.get(key, np.nan) for key in keys])[codes]
    if (strange := np.isnan(offsets)).any():
        example, cause = repr(labels[codes[strange.argmax()]]), f"not one of {list(levels)}"
        if not any(fault.column == column and fault.cause == cause for fault in read.faults):
            read.faults.append(Fault(column, column, strange, cause, example))
        offsets[strange] = 0
    read.offsets[marker] = read.offsets.get(marker, 0.0) + offsets
    read.assumed[column] = np.array([not key for key in keys])[codes]


def _read_finding(read: Measurements, cells: pd.Series, column: str) -> None:
    read.values[column], strange = read_yes_no(cells)
    if strange.any():
        cause, example = "not present/absent, yes/no or 1/0", str(cells.iloc[strange.argmax()])
        read.faults.append(Fault(column, column, strange, cause, repr(example)))


def _discard_unusable(read: Measurements, marker: Marker) -> None:
    column = read.source[marker.name]
    values = read.values[column]
    if marker.is_positive:
        read.faults += discard(values, values <= 0, column, "not positive")
    if marker.range:
        low, high = marker.range
        outside = (values < low) | (values > high)
        read.faults += discard(values, outside, column, f"outside {low} to {high}")
    if dated_by := read.dated_by.get(marker.name):
        crl = read.values[dated_by]
        read.faults += discard_undated(values, column, crl, dated_by, marker.crl_range)
