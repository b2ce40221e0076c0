"""An estimator's input: what it saw at fit, and how later tables are matched to that."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..exceptions import MissingDataWarning
from ._table import Table, as_frame
from ._vocabulary import MEASURES, UNKNOWN_BEFORE_BIRTH, Layout, parse_layout

_ID_COLUMNS = ("id", "pregnancy_id", "subject_id", "patient_id")
_OPTIONS = ("columns", "unit", "ga_format", "on_invalid")


def read_input(
    estimator: BaseEstimator, X: Any, *, reset: bool, min_features: int = 1
) -> Table | NDArray:
    """Do for a prenatal table what scikit-learn's ``validate_data`` does for a matrix.

    Parameters
    ----------
    estimator : estimator
        Its `columns`, `unit`, `ga_format` and `on_invalid`, where it has them, are applied.
    X : DataFrame or array-like
        The input.
    reset : bool
        True in ``fit``, to record `feature_names_in_` and `n_features_in_`.
    min_features : int, default=1
        The fewest columns that an array without names may have at fit.

    Returns
    -------
    Table or ndarray
        A :class:`Table` where the columns have names, now or at fit. Otherwise floats, with
        NaN allowed, which may be the caller's own array.
    """
    frame = as_frame(X)
    if frame is None or not (reset or hasattr(estimator, "feature_names_in_")):
        if not reset and hasattr(estimator, "feature_names_in_"):
            X = validate_data(estimator, X, reset=False, dtype=None, ensure_all_finite=False)
            frame = pd.DataFrame(X, columns=estimator.feature_names_in_).infer_objects()
        else:
            return validate_data(
                estimator,
                X,
                reset=reset,
                dtype=np.float64,
                ensure_all_finite="allow-nan",
                ensure_min_features=min_features if reset else 1,
            )
    if not len(frame):
        raise ValueError("The table has no rows (0 samples).")
    table = Table(frame, **{k: getattr(estimator, k) for k in _OPTIONS if hasattr(estimator, k)})
    if len(set(table.names)) < len(table.names):
        twice = sorted({name for name in table.names if table.names.count(name) > 1})
        raise ValueError(f"Duplicate columns: {twice}. Keep one of each.")
    if reset:
        estimator.feature_names_in_ = np.array(table.names, dtype=object)
        estimator.n_features_in_ = len(table.names)
    return table


def repeated_id(table: Table, samples: NDArray, *alike: NDArray) -> str | None:
    """Name an id column that joins rows with different `samples`, and equal values of `alike`."""
    for name in filter(table.has, _ID_COLUMNS):
        ids = table.column(name)
        rows = pd.DataFrame(dict(enumerate([samples, ids.to_numpy(), *alike])))
        if rows.dropna().drop_duplicates().iloc[:, 1:].duplicated().any():
            return str(ids.name)
    return None


def input_names(estimator: BaseEstimator, input_features: ArrayLike | None = None) -> NDArray:
    """Return the names of a fitted transformer's inputs, for its ``get_feature_names_out``."""
    check_is_fitted(estimator)
    return OneToOneFeatureMixin.get_feature_names_out(estimator, input_features)


def fitted_columns(table: Table, names: ArrayLike, *, optional: Sequence[str] = ()) -> Table:
    """Arrange a table as the one seen at fit: the same names, order and units.

    Absent visits become NaN, and so do an absent delivery date, birth size or `optional` measure.
    Any other absent measure is an error, and so is a visit that was not there at fit.
    """
    fitted_names = tuple(np.asarray(names, dtype=object).tolist())
    if table.names == fitted_names:
        return table
    fitted = parse_layout(fitted_names, table.renames)
    sources = [_source(table, fitted, p, name) for p, name in enumerate(fitted_names)]
    _refuse_further_visits(table, fitted, set(sources))
    _check_absent(table, fitted, {*optional, *UNKNOWN_BEFORE_BIRTH})
    frame = table.frame.set_axis(pd.RangeIndex(len(table.names)), axis=1)
    frame = frame.reindex(columns=[-1 if source is None else source for source in sources])
    frame.columns = pd.Index(fitted_names)
    for position, source in enumerate(sources):
        if source is not None and table.names[source] != fitted_names[position]:
            unit, factor = table.unit_of(position, fitted_names)
            if unit != table.unit_of(source)[0]:
                frame.isetitem(position, table.in_unit(source, factor).array)
    return table.like(frame)


def _source(table: Table, fitted: Layout, position: int, name: str) -> int | None:
    if name in table.names:
        return table.names.index(name)
    measure, _, visit = fitted.columns[position]
    found = table.locate(measure) if measure in table.layout.positions else {}
    if len(found) == 1 and visit in (None, 1):  # a lone scan needs no number
        return found.get(1, found.get(None))
    return found.get(visit)


def _refuse_further_visits(table: Table, fitted: Layout, used: set[int | None]) -> None:
    further = [
        name
        for position, (name, column) in enumerate(
            zip(table.names, table.layout.columns, strict=True)
        )
        if position not in used
        and column.measure in fitted.positions
        and (column.visit is not None or column.per_scan)
        and table.frame.iloc[:, position].notna().any()
    ]
    if further:
        raise ValueError(
            f"The table has visits that were not there at fit: {further}. Give pivot_scans the "
            "same max_visits for both tables."
        )


def _check_absent(table: Table, fitted: Layout, optional: set[str]) -> None:
    absent = [
        measure
        for measure in fitted.positions
        if measure not in table.layout.positions and measure not in optional
    ]
    if needed := [measure for measure in absent if measure in MEASURES or measure == "sex"]:
        raise ValueError(f"The table has no column for {needed}, which it had at fit.")
    if absent:
        message = f"The table has no column for {absent}, so all {len(table)} rows get NaN there."
        warnings.warn(message, MissingDataWarning, stacklevel=4)
