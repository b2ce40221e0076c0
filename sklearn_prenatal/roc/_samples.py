"""Reading markers, their times and their subjects from a user's table."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._warnings import warn
from ..exceptions import ExtrapolationWarning, FallbackWarning, MissingDataWarning
from ..tables import (
    MEASURES,
    Table,
    covariate_names,
    encode_covariates,
    learn_covariates,
    number_groups,
    parse_name,
    ranks_of,
    read_input,
    repeated_id,
)
from ._terms import FEWEST_SUBJECTS, Group, Terms, check_levels, covered, within_reach


class Samples(NamedTuple):
    """A table's markers and their times, of shape (rows, visits); without a time, that is 0."""

    table: Table
    markers: NDArray
    times: NDArray
    subjects: NDArray  # of each row, numbered from 0
    marker_unit: float  # the size of the user's unit in that of `markers`
    time_is_ga: bool

    def learn_covariates(self, names: Sequence[str], usable: NDArray) -> list:
        """Learn to encode covariates from the rows that have a usable sample."""
        rows = usable.any(axis=1)
        return learn_covariates(self._part(rows), names) if len(names) and rows.any() else []

    def covariates(self, encoding: list, rows: NDArray | None = None) -> NDArray:
        """Encode the covariates of all rows, reading only those marked in `rows`."""
        if not encoding:
            return np.empty((len(self.markers), 0))
        if rows is None:
            return encode_covariates(self.table, encoding)
        terms = encode_covariates(self._part(rows), encoding)
        filled = np.zeros((len(rows), terms.shape[1]))
        filled[rows] = terms
        return filled

    def blank(self, encoding: list, rows: NDArray) -> list[str]:
        """List the covariates that none of the marked rows has."""
        names = [item["name"] for item in encoding]
        return [name for name in names if self._part(rows).column(name).isna().all()]

    def _part(self, rows: NDArray) -> Table:
        return self.table.like(self.table.frame[rows])

    def group(self, name: str, usable: NDArray, covariates: NDArray, encoding: list) -> Group:
        """Gather the marked samples by subject."""
        rows, visits = np.nonzero(usable)
        order = np.argsort(self.subjects[rows], kind="stable")
        rows, visits = rows[order], visits[order]
        starts = np.flatnonzero(np.diff(self.subjects[rows], prepend=-1))
        if len(starts) < FEWEST_SUBJECTS:
            raise ValueError(
                f"Too few {name}: {len(starts)} have a usable sample, and at least "
                f"{FEWEST_SUBJECTS} are needed."
            )
        values = self.markers[rows, visits]
        if not np.ptp(values):
            raise ValueError(f"The marker is constant among the {name}: always {values[0]:g}.")
        times, names = self.times[rows, visits], covariate_names(encoding)
        cells = rows * usable.shape[1] + visits
        return Group(name, values, times, covariates[rows], starts, names, cells)

    def subjects_of(self, group: Group) -> NDArray:
        """Return the numbers of a group's subjects, in its order."""
        return self.subjects[group.cells[group.starts] // self.markers.shape[1]]

    def usable_in_fit(self, times: NDArray) -> NDArray:
        """Mark the samples that have a marker and one of `times`, and warn of the others."""
        usable = ~np.isnan(self.markers + times)
        losses = []
        if n_undated := np.sum(~np.isnan(self.markers) & ~usable):
            losses.append(f"{n_undated} markers without a time")
        if n_empty := np.sum(~usable.any(axis=1)):
            losses.append(f"{n_empty} of {len(usable)} rows without a usable sample")
        if losses and usable.any():
            warn(f"Left out of the fit: {', '.join(losses)}.", MissingDataWarning)
        return usable

    def usable_for(self, *stages: Terms) -> NDArray:
        """Mark the samples that have a marker, at a time for which fitted stages can speak."""
        measured = ~np.isnan(self.markers)
        usable = np.logical_and.reduce([measured, *(covered(t, self.times) for t in stages)])
        lost = self.times[measured & ~usable]
        if n_undated := np.isnan(lost).sum():
            warn(f"{n_undated} markers have no time, and were left out.", MissingDataWarning)
        if len(far := lost[~np.isnan(lost)]):
            message = (
                f"{len(far)} samples were left out, since the fit saw no time near theirs, "
                f"such as {far[0]:g}."
            )
            warn(message, ExtrapolationWarning)
        return usable

    def refuse_unjoined_rows(self) -> None:
        """Refuse one row per sample without `groups`, which would make intervals too narrow."""
        if self.markers.shape[1] == 1 and (name := repeated_id(self.table, self.markers[:, 0])):
            raise ValueError(
                f"Several rows have the same {name!r}. Pass groups=X[{name!r}] to join a "
                "subject's samples, or make one row of them with pivot_scans. If it does not name "
                f"the subject, pass columns={{{name!r}: None}}."
            )

    def refuse_mixed_subjects(self, is_case: NDArray) -> None:
        """Refuse a subject whose rows have both labels."""
        n_rows, n_case_rows = np.bincount(self.subjects), np.bincount(self.subjects, is_case)
        if n_mixed := np.count_nonzero((n_case_rows > 0) & (n_case_rows < n_rows)):
            raise ValueError(
                f"{n_mixed} groups hold both cases and controls. groups must name each row's "
                "subject, and a subject has one label."
            )


def read_samples(
    model: Any, X: ArrayLike, groups: ArrayLike | None = None, *, reset: bool = False
) -> Samples:
    """Read the `marker` and `time` that a PlacementValueROC names."""
    names = [model.marker] if model.time is None else [model.marker, model.time]
    stages = model.covariates, model.reference_covariates, model.roc_covariates
    covariates = [name for own in stages if own is not None for name in np.ravel(own).tolist()]
    stand_ins = ["marker", "time"][: len(names)]
    table = read_input(
        model, X, reset=reset, min_features=len(names), positional=partial(_by_visit, stand_ins)
    )
    names = names if table.is_named else stand_ins
    measures = [measure_of(table, name) for name in names]
    stems = [measure for measure in measures if parse_name(measure).visit is None]  # not ca_125
    table.refuse_near_misses(stems, known=[*names, *covariates])
    is_one_column = _is_one_column(table, names[0])
    positions = [table.position(names[0])] if is_one_column else table.locate(measures[0]).values()
    if reset:
        model._marker_grades = None if measures[0] in MEASURES else _grades_of(table, positions)
    if model._marker_grades is not None:
        table = _rank_grades(table, positions, model._marker_grades)
    if is_one_column:
        read = table.read(values=names)
        markers, *times = (read[name][:, None] for name in names)
    else:
        read = table.read(scans=measures)
        markers, *times = (read[measure] for measure in measures)
    return Samples(
        table,
        markers,
        times=times[0] if times else np.zeros(markers.shape),
        subjects=np.arange(len(table)) if groups is None else number_groups(groups, table),
        marker_unit=table.unit_of(min(positions))[1],
        time_is_ga=measures[1:] == ["ga"],
    )


def _categories(column: pd.Series) -> list:
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
    return column.cat.categories.tolist() if is_ordered else []


def _grades_of(table: Table, positions: Iterable[int]) -> list | None:
    """Return a graded marker's ordered categories (none for numerals), or None for numbers."""
    columns = [table.frame.iloc[:, position] for position in positions]
    filled = [column for column in columns if column.notna().any()]
    is_graded = filled and all(ranks_of(column) is not None for column in filled)
    return _categories(filled[0]) if is_graded else None


def _rank_grades(table: Table, positions: Iterable[int], categories: list) -> Table:
    """Replace a marker's grades by their ranks."""
    frame = table.frame.copy(deep=False)
    for position in positions:
        column = frame.iloc[:, position]
        if _categories(column) != categories and column.notna().any():  # other ranks
            raise ValueError(
                f"{column.name!r} must have the ordered categories of the fit: {categories}."
            )
        if (ranks := ranks_of(column)) is not None:
            frame.isetitem(position, ranks)
    return table.like(frame)


def _by_visit(measures: list[str], n_columns: int) -> list[str]:
    """Name an array's columns time_1, marker_1, time_2 and so on, or as markers alone."""
    visits = range(1, n_columns // len(measures) + 1)
    return [f"{name}_{visit}" for visit in visits for name in reversed(measures)]


def measure_of(table: Table, name: str) -> str:
    """Return the measure that `name` stands for, which may state a unit, as ``efw_g`` does."""
    if (position := table.find(name)) is not None:
        return table.columns[position].measure
    measure, _, visit = parse_name(name)
    return measure if visit is None else name


def _is_one_column(table: Table, name: str) -> bool:
    """Tell a name such as ``ca_125`` or ``efw_2`` from the stem of several visits."""
    return not table.has(name) and parse_name(name).visit is not None


def comparable(times: NDArray, of_cases: NDArray, controls: Group, categorical: bool) -> NDArray:
    """Unmark the cases' samples that have no controls near their time, if most others have."""
    if categorical:
        check_levels(controls, np.unique(controls.time))
        alone = of_cases & ~np.isin(times, controls.time)
    else:
        alone = of_cases & ~within_reach(controls.time.min(), controls.time.max(), times)
    if not alone.any():
        return of_cases
    message = (
        f"{alone.sum()} of the cases' {of_cases.sum()} samples have no controls near their time, "
        f"such as {times[alone][0]:g}"
    )
    is_most = 2 * alone.sum() >= of_cases.sum() and not categorical
    outcome = "so the whole fit rests on extrapolation" if is_most else "and were left out"
    warn(f"{message}, {outcome}.", ExtrapolationWarning)
    return of_cases if is_most else of_cases & ~alone


def interior(placements: NDArray) -> NDArray:
    """Check placement values, and move any 0 or 1 halfway to the nearest other value."""
    if len(wrong := placements[(placements < 0) | (placements > 1)]):
        raise ValueError(f"Placement values must lie from 0 to 1, but one is {wrong[0]:g}.")
    inner = placements[(placements > 0) & (placements < 1)]
    if not len(inner):
        raise ValueError("All the placement values are 0 or 1, so their spread is unknown.")
    if n_moved := len(placements) - len(inner):
        message = f"{n_moved} placement values of 0 or 1 were moved halfway to the nearest other."
        warn(message, FallbackWarning)
    return placements.clip(inner.min() / 2, min((1 + inner.max()) / 2, np.nextafter(1, 0)))
