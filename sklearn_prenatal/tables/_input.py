"""An estimator's input: what it saw at fit, and how later tables are matched to that."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .._warnings import warn
from ..exceptions import MissingDataWarning
from ._derived import DATES_FOR
from ._names import is_subject_id
from ._table import Table, as_frame, as_header
from ._vocabulary import AGES, DATES, DOPPLER, MEASURES, UNKNOWN_BEFORE_BIRTH

type Positional = Callable[[int], Sequence[str]]

_OPTIONS = ("columns", "unit", "ga_format", "on_invalid")
_AS_FLOATS = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}
_ROWS_TO_SETTLE = 1000
_REQUIRED_AGAIN = {*MEASURES, "sex"} - {*DOPPLER, "ga_blood", "egg_age"}


def scan_pairs(measure: str, age: str = "ga") -> Positional:
    """Name an array's columns as pairs of an age and a size, then an odd age at delivery."""

    def names(n_columns: int) -> list[str]:
        pairs = [f"{name}_{n + 1}" for n in range(n_columns // 2) for name in (age, measure)]
        return [*pairs, "ga_delivery"][:n_columns]

    return names


def as_table(
    X: Any, *, positional: Positional | None = None, check_unnamed: bool = False, **options: Any
) -> Table:
    """Return any table or array as a :class:`Table` with these options.

    An array without names gets ``positional(n_columns)``, or x0, x1 and so on. Its ranges are
    checked only with `check_unnamed`, since its columns may hold anything.
    """
    if isinstance(X, Table):
        return X
    if (frame := as_frame(X)) is not None:
        table = Table(frame, **options)
        table.has_index = isinstance(X, pd.DataFrame)
        return table
    return _name_positions(check_array(X, **_AS_FLOATS), positional, check_unnamed, options)


def _name_positions(
    X: NDArray, positional: Positional | None, check_unnamed: bool, options: dict[str, Any]
) -> Table:
    names = list(positional(X.shape[1]))[: X.shape[1]] if positional else []
    names += [f"x{position}" for position in range(len(names), X.shape[1])]
    frame = pd.DataFrame(X, columns=as_header(tuple(names)), copy=False)
    options = options | {"columns": None, "guess_unit": False}
    table = Table(frame, **options)
    table.is_named, table.has_index, table.checks_ranges = False, False, check_unnamed
    return table


def read_input(
    estimator: BaseEstimator,
    X: Any,
    *,
    reset: bool,
    min_features: int = 1,
    positional: Positional | None = None,
    check_unnamed: bool = False,
    uses: Iterable[str] = (),
    known: Iterable[str] = (),
) -> Table:
    """Do for a prenatal table what scikit-learn's ``validate_data`` does for a matrix.

    Parameters
    ----------
    estimator : estimator
        Its `columns`, `unit`, `ga_format` and `on_invalid`, where it has them, are applied.
    X : DataFrame or array-like
        The input.
    reset : bool
        True in ``fit``, to record the columns and the formats of their ages.
    min_features : int, default=1
        The fewest columns that an array without names may have at fit.
    positional, check_unnamed
        As in :func:`as_table`.
    uses, known : list of str
        As in :meth:`Table.near_misses`. A near miss is refused.
    """
    options = {name: getattr(estimator, name) for name in _OPTIONS if hasattr(estimator, name)}
    frame, was_named = as_frame(X), not reset and hasattr(estimator, "feature_names_in_")
    if frame is None and was_named:
        cells = validate_data(estimator, X, reset=False, dtype=None, ensure_all_finite=False)
        frame = pd.DataFrame(cells, columns=estimator.feature_names_in_).infer_objects()
    if frame is None or not (reset or was_named):
        fewest = min_features if reset else 1
        cells = validate_data(estimator, X, reset=reset, ensure_min_features=fewest, **_AS_FLOATS)
        table = _name_positions(cells, positional, check_unnamed, options)
    else:
        table = Table(frame, **options)
        table.has_index = isinstance(X, pd.DataFrame)
        _check_shape(table)
        if reset:
            estimator.feature_names_in_ = np.array(table.names, dtype=object)
            estimator.n_features_in_ = len(table.names)
        if uses:
            table.refuse_near_misses(uses, known)
    if reset:
        estimator._age_formats = _settle_ages(table)
    table.age_formats = dict(getattr(estimator, "_age_formats", {}))
    return table


def _check_shape(table: Table) -> None:
    if not len(table):
        raise ValueError("The table has no rows (0 samples).")
    if len(set(table.names)) < len(table.names):
        twice = sorted({name for name in table.names if table.names.count(name) > 1})
        raise ValueError(f"Duplicate columns: {twice}. Keep one of each.")


def _settle_ages(table: Table) -> dict[str, str]:
    """Find the ages that are weeks.days, which a later table may be too short to show."""
    head = table if len(table) <= _ROWS_TO_SETTLE else table.like(table.frame[:_ROWS_TO_SETTLE])
    ages = [n for n, c in zip(table.names, table.columns, strict=True) if c.measure in AGES]
    if ages and table.checks_ranges and table.ga_format != "decimal":
        with suppress(ValueError):  # a step that reads these ages will say what is wrong with them
            head.read(values=ages, check=False)
    return head.age_formats


def subject_ids(table: Table) -> list[str]:
    """Name the columns that identify a pregnancy or a person."""
    return [
        name
        for position, name in enumerate(table.names)
        if is_subject_id(table.columns[position].measure) and table.role(position) == "id"
    ]


def repeated_id(table: Table, samples: NDArray, *alike: NDArray) -> str | None:
    """Name an id column that joins rows with different `samples`, and equal values of `alike`."""
    names = subject_ids(table)
    ids = {name: table.column(name).to_numpy() for name in names}
    if table.has_index and is_subject_id(str(table.frame.index.name).casefold()):
        ids.setdefault(str(table.frame.index.name), table.frame.index.to_numpy())
    if not ids:
        return None
    # A mother's id may repeat beside a pregnancy's own, so the ids count together.
    rows = pd.DataFrame(dict(enumerate([samples, *ids.values(), *alike])))
    return (
        next(iter(ids)) if rows.dropna().drop_duplicates().iloc[:, 1:].duplicated().any() else None
    )


def input_names(estimator: BaseEstimator, input_features: ArrayLike | None = None) -> NDArray:
    """Return the names of a fitted transformer's inputs, for its ``get_feature_names_out``."""
    check_is_fitted(estimator)
    return OneToOneFeatureMixin.get_feature_names_out(estimator, input_features)


def fitted_columns(
    estimator: BaseEstimator,
    table: Table,
    *,
    names: Iterable[str] | None = None,
    optional: Sequence[str] = (),
    keep: Sequence[str] = (),
) -> Table:
    """Arrange a table as the one that a transformer saw at fit: the same names, order and units.

    Absent visits become NaN, and so do an absent delivery date, birth size or `optional` measure.
    Any other absent measure is an error. A table that holds more than the fitted columns can, such
    as further visits, other dates or a measure in `keep`, is returned whole. `names` stands in for
    the fitted names.
    """
    if not table.is_named:
        return table
    fitted_names = tuple(estimator.feature_names_in_.tolist() if names is None else names)
    if table.names == fitted_names:
        return table
    fitted = table.like(pd.DataFrame(columns=as_header(fitted_names)))
    if lacking := [a for a in DATES_FOR if fitted.has_column(a) and not table.has_column(a)]:
        table, faults = table.with_ages(lacking)
        table.report(fault.describe(table.frame.index) for fault in faults)
    sources = [_source(table, fitted, position) for position in range(len(fitted_names))]
    further = _further_columns(table, fitted, set(sources), keep)
    _check_absent(table, fitted, sources, {*optional, *UNKNOWN_BEFORE_BIRTH})
    if further and _has_fixed_output(estimator):
        raise ValueError(
            f"The table has columns that were not there at fit, {further}, and set_output needs "
            "the same ones. For visits, give pivot_scans the same max_visits for both tables."
        )
    if further:
        return table
    frame = table.frame.set_axis(pd.RangeIndex(len(table.names)), axis=1)
    frame = frame.reindex(columns=[-1 if source is None else source for source in sources])
    frame.columns = as_header(fitted_names)
    for position, source in enumerate(sources):
        if source is not None and table.names[source] != fitted_names[position]:
            unit, factor = fitted.unit_of(position)
            if unit != table.unit_of(source)[0]:
                frame.isetitem(position, table.in_unit(source, factor).array)
    return table.like(frame)


def _has_fixed_output(estimator: BaseEstimator) -> bool:
    own = getattr(estimator, "_sklearn_output_config", {})
    return own.get("transform", get_config()["transform_output"]) != "default"


def _source(table: Table, fitted: Table, position: int) -> int | None:
    name, (measure, _, visit) = fitted.names[position], fitted.columns[position]
    if name in table.names:
        return table.names.index(name)
    if fitted.role(position) == "dismissed":
        return None
    if not table.has_column(measure):
        return table.find(name)
    found = table.locate(measure)
    if len(found) == 1 and visit in (None, 1):  # a lone scan needs no number
        return found.get(1, found.get(None))
    return found.get(visit)


def _further_columns(
    table: Table, fitted: Table, used: set[int | None], keep: Sequence[str]
) -> list[str]:
    """Name the columns with values that a later step would miss."""
    further = []
    for position, column in enumerate(table.columns):
        if position in used or table.role(position) == "dismissed":
            continue
        is_new_visit = fitted.has(column.measure) and (column.visit is not None or column.per_scan)
        was_derived = fitted.has(column.measure) and not fitted.has_column(column.measure)
        dates_anew = column.measure in DATES and any(
            table.has(age) and not table.has_column(age) and fitted.has(age) for age in DATES_FOR
        )
        is_needed = is_new_visit or was_derived or dates_anew or column.measure in keep
        if is_needed and table.frame.iloc[:, position].notna().any():
            further.append(table.names[position])
    return further


def _check_absent(
    table: Table, fitted: Table, sources: list[int | None], optional: set[str]
) -> None:
    unmatched = [
        fitted.columns[position].measure
        for position, source in enumerate(sources)
        if source is None and fitted.role(position) != "dismissed"
    ]
    table.refuse_near_misses(unmatched, known=set(fitted.names) & set(table.names))
    absent = [m for m in dict.fromkeys(unmatched) if not table.has(m) and m not in optional]
    needed = [measure for measure in absent if measure in _REQUIRED_AGAIN]
    needed += [a for a in DATES_FOR if fitted.has(a) and not table.has(a) and a not in optional]
    if needed := [measure for measure in dict.fromkeys(needed) if measure in _REQUIRED_AGAIN]:
        raise ValueError(f"The table has no column for {needed}, which it had at fit.")
    if absent := [measure for measure in absent if measure not in DATES]:
        message = f"The table has no column for {absent}, so all {len(table)} rows get NaN there."
        warn(message, MissingDataWarning)
