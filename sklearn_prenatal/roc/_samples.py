"""Reading markers, times, labels and subjects from a user's input."""

import re
import warnings
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import column_or_1d

from .._validation import binary_classes, number_groups, require_target
from ..exceptions import ExtrapolationWarning, FallbackWarning, MissingDataWarning
from ..tables import Table, covariate_names, encode_covariates, parse_name, repeated_id
from ._terms import FEWEST_SUBJECTS, Group, check_levels, within_reach

_UNAFFECTED = re.compile(
    r"0|aga|benign|controls?|false|good|healthy|n|neg(ative)?|normal|reference|unaffected"
    r"|no|no[ _-].*|non.*|not[ _-].*"
)


class Samples(NamedTuple):
    """Markers and their times, of shape (rows, visits); without a time, that is 0."""

    table: Table | None
    markers: NDArray
    times: NDArray

    def covariates(self, encoding: list, rows: Any = None) -> NDArray:
        """Encode the covariates of all rows, reading only those marked in `rows`."""
        if not encoding:
            return np.empty((len(self.markers), 0))
        if self.table is None:
            raise ValueError("covariates need a table with named columns.")
        if rows is None:
            return encode_covariates(self.table, encoding)
        terms = encode_covariates(self.part(rows), encoding)
        filled = np.zeros((len(rows), terms.shape[1]))
        filled[rows] = terms
        return filled

    def blank(self, encoding: list, rows: NDArray) -> list[str]:
        """List the covariates that none of the marked rows has."""
        names = [item["name"] for item in encoding]
        return [name for name in names if self.part(rows).column(name).isna().all()]

    def part(self, rows: Any) -> Table:
        """Return the marked rows of the table."""
        if (table := self.table) is None:
            raise ValueError("covariates need a table with named columns.")
        return table.like(table.frame[rows])

    def group(
        self, name: str, usable: NDArray, subjects: NDArray, covariates: NDArray, encoding: list
    ) -> Group:
        """Gather the marked samples by subject."""
        rows, visits = np.nonzero(usable)
        order = np.argsort(subjects[rows], kind="stable")
        rows, visits = rows[order], visits[order]
        starts = np.flatnonzero(np.diff(subjects[rows], prepend=-1))
        if len(starts) < FEWEST_SUBJECTS:
            raise ValueError(
                f"Too few {name}: {len(starts)} have a usable sample, and at least "
                f"{FEWEST_SUBJECTS} are needed."
            )
        values = self.markers[rows, visits]
        if not np.ptp(values):
            raise ValueError(f"The marker is constant among the {name}: always {values[0]:g}.")
        times, names = self.times[rows, visits], covariate_names(encoding)
        return Group(name, values, times, covariates[rows], starts, names)


def measure_of(table: Table, name: str) -> str:
    """Return the measure that `name` stands for, which may state a unit, as ``efw_g`` does."""
    if name in table.names:
        return table.layout.columns[table.names.index(name)].measure
    return name if table.has(name) else parse_name(name).measure


def _is_one_column(table: Table, name: str) -> bool:
    """Tell a name such as ``ca_125`` or ``efw_2`` from the stem of several visits."""
    return not table.has(name) and parse_name(name).visit is not None


def marker_unit(table: Table, marker: str) -> float:
    """Return the size of the marker's unit, as the user gave it, in the vocabulary's."""
    if _is_one_column(table, marker):
        return table.unit_of(table.position(marker))[1]
    return table.unit_of(min(table.locate(measure_of(table, marker)).values()))[1]


def read_samples(X: Table | NDArray, marker: str, time: str | None) -> Samples:
    """Read a table by name, or an array as pairs of a time and a marker."""
    if not isinstance(X, Table):
        if time is None:
            return Samples(None, X, np.zeros(X.shape))
        return Samples(None, X[:, 1::2], X[:, :-1:2])
    names = [marker] if time is None else [marker, time]
    if _is_one_column(X, marker):
        read = X.read(values=names)
        arrays = [read[name][:, None] for name in names]
    else:
        names = [measure_of(X, name) for name in names]
        read = X.read(scans=names)
        arrays = [read[name] for name in names]
    return Samples(X, arrays[0], np.zeros(arrays[0].shape) if time is None else arrays[1])


def usable_samples(markers: NDArray, times: NDArray) -> NDArray:
    """Mark the samples to fit, and warn of what that leaves out."""
    usable = ~np.isnan(markers + times)
    undated, empty = np.sum(~np.isnan(markers) & ~usable), np.sum(~usable.any(axis=1))
    losses = [f"{undated} markers without a time"] * bool(undated)
    losses += [f"{empty} of {len(usable)} rows without a usable sample"] * bool(empty)
    if losses and usable.any():
        warnings.warn(
            f"Left out of the fit: {', '.join(losses)}.", MissingDataWarning, stacklevel=3
        )
    return usable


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
    warnings.warn(f"{message}, {outcome}.", ExtrapolationWarning, stacklevel=3)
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
        warnings.warn(message, FallbackWarning, stacklevel=3)
    return placements.clip(inner.min() / 2, min((1 + inner.max()) / 2, np.nextafter(1, 0)))


def read_subjects(samples: Samples, groups: ArrayLike | None) -> NDArray:
    """Number each row's subject from 0."""
    n = len(samples.markers)
    if groups is None:
        return np.arange(n)
    ids = np.asarray(groups)
    if ids.shape != (n,):
        raise ValueError(
            f"groups must name the subject of each of {n} rows; got shape {ids.shape}."
        )
    return number_groups(ids)


def refuse_unjoined_rows(samples: Samples) -> None:
    """Refuse one row per sample without `groups`, which would make intervals too narrow."""
    table = samples.table
    if table is None or samples.markers.shape[1] > 1:
        return
    if name := repeated_id(table, samples.markers[:, 0]):
        raise ValueError(
            f"Several rows have the same {name!r}. Pass groups=X[{name!r}] to join a "
            "subject's samples, or make one row of them with pivot_scans."
        )


def _positive(classes: NDArray, pos_label: Hashable) -> int:
    labels = classes.tolist()
    if pos_label is not None:
        if pos_label not in labels:
            raise ValueError(f"pos_label={pos_label!r} is not one of y's classes, {labels}.")
        return labels.index(pos_label)
    if not isinstance(labels[0], str):
        return 1
    # Alphabetical order would take "control" and "normal" for the cases.
    unaffected = [bool(_UNAFFECTED.fullmatch(label.strip().casefold())) for label in labels]
    if sum(unaffected) == 1:
        return unaffected.index(False)
    message = f"Of {labels}, {labels[1]!r} is taken to mark the cases. Say which with pos_label."
    warnings.warn(message, FallbackWarning, stacklevel=4)
    return 1


def read_classes(y: Any, subjects: NDArray, pos_label: Hashable) -> tuple[NDArray, int, NDArray]:
    """Return the two classes, the position of the cases' class, and which rows are cases."""
    require_target(y)
    y = column_or_1d(y, warn=True)
    if len(y) != len(subjects):
        raise ValueError(f"X has {len(subjects)} rows, but y has {len(y)}.")
    classes = binary_classes(y)
    codes = y == classes[1]
    if n_mixed := np.count_nonzero(np.bincount(subjects, codes) % np.bincount(subjects)):
        raise ValueError(
            f"{n_mixed} groups hold both cases and controls. groups must name each row's subject, "
            "and a subject has one label."
        )
    positive = _positive(classes, pos_label)
    return classes, positive, codes == positive
