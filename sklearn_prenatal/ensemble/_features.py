"""Which columns of a named table a member is shown.

Our own models know what each column means, and get them all. A general-purpose learner would take
an identifier, a date or a fact of the birth for a feature, and needs the same columns every time.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from .._base import Estimator
from ..tables import (
    Table,
    abridged,
    as_frame,
    column_name,
    fitted_columns,
    parse_name,
    read_input,
)
from ._leaks import blank_copies
from ._members import blame
from ._values import as_numbers, is_prenatal, within_limits

_KNOWN_AT_THE_TIME = ("ga", "ga_blood", "maternal_age")


def _parts(member: Any) -> list:
    return [member, *member.get_params().values()]


def _is_ours(parts: list) -> bool:
    """Tell whether a member will be fitted as one of this library's models."""
    has_our_model = any(isinstance(part, Estimator) and hasattr(part, "predict") for part in parts)
    return has_our_model and not any(isinstance(part, FrozenEstimator) for part in parts)


def feature_names(member: Any, table: Table, copies: list[str]) -> tuple[str, ...] | None:
    """Name the columns that a general-purpose member may learn from; None stands for all."""
    parts = _parts(member)
    if not table.is_named or _is_ours(parts) or any(isinstance(p, FrozenEstimator) for p in parts):
        return None
    chosen = _chosen_columns(parts)
    if not all(isinstance(column, str) for column in chosen):
        return None  # leaving a column out would shift the positions that the user chose
    table, _ = table.with_ages(_KNOWN_AT_THE_TIME)
    names = tuple(
        n for p, n in enumerate(table.names) if n in chosen or not (table.role(p) or n in copies)
    )
    if not names:
        raise ValueError(
            f"X holds only identifiers, dates, facts of the birth and copies of the answer: "
            f"{abridged(table.names)}. To learn from one of the first three, name it in a "
            "ColumnTransformer at the start of the member."
        )
    return names


def needs_numbers(member: Any) -> bool:
    """Tell whether text would be an error: all parts are scikit-learn's, and none reads words."""
    parts = [part for part in _parts(member) if isinstance(part, BaseEstimator)]
    return all(
        type(part).__module__.startswith("sklearn.")
        and not isinstance(part, ColumnTransformer | FunctionTransformer)
        and not get_tags(part).input_tags.categorical
        and not hasattr(part, "categorical_features")
        for part in parts
    )


def _chosen_columns(parts: list) -> list:
    """List the names and positions that the ColumnTransformers among `parts` select."""
    return [
        column
        for part in parts
        if isinstance(part, ColumnTransformer)
        for _, _, columns in part.transformers
        if not callable(columns)
        for column in np.ravel(columns).tolist()
    ]


def show(ensemble: Any, X: Any, members: dict[str, Any]) -> dict[str, Any]:
    """Return `X` as each of an ensemble's members is to see it."""
    copies, views, shown = ensemble._copies, {}, {}
    for name, member in members.items():
        names = ensemble._features[name]
        is_renamed = bool(
            names is None and (copies or ensemble.columns) and _is_ours(_parts(member))
        )
        view = names, is_renamed, name in ensemble._numeric_members
        if view not in views:
            with blame(name):
                views[view] = _view(ensemble, X, *view)
        shown[name] = views[view]
    return shown


def _view(
    ensemble: Any, X: Any, names: tuple[str, ...] | None, is_renamed: bool, is_numeric: bool
) -> Any:
    if is_renamed and hasattr(ensemble, "feature_names_in_"):
        return _in_our_names(read_input(ensemble, X, reset=False), ensemble._copies)
    if names is not None:
        if tuple(getattr(X, "columns", ())) != names:
            X = _select(ensemble, X, names)
        if is_numeric:
            X = as_numbers(ensemble, X)
        if ensemble._limits:
            X = within_limits(as_frame(X), ensemble._limits)
    return blank_copies(X, ensemble._copies) if ensemble._copies else X


def _in_our_names(table: Table, copies: list[str]) -> pd.DataFrame:
    """Apply the ensemble's `columns`, and drop the copies that our models would not recognise."""
    names = {}
    for position, name in enumerate(table.names):
        role, column = table.role(position), table.columns[position]
        if role == "dismissed" or (name in copies and role != "birth"):
            continue
        stem = f"{column.measure}_{column.unit}" if column.unit else column.measure
        names[position] = name if column == parse_name(name) else column_name(stem, column.visit)
    return table.frame.iloc[:, list(names)].set_axis(list(names.values()), axis=1)


def _select(ensemble: Any, X: Any, names: tuple[str, ...]) -> pd.DataFrame:
    """Return the columns of `X` that stand for the :func:`feature_names` `names`."""
    given = read_input(ensemble, X, reset=False)
    table, faults = given.with_ages(_KNOWN_AT_THE_TIME)  # the dates go, but not what they tell
    table.report(fault.describe(table.frame.index) for fault in faults)
    shown = [
        p
        for p, name in enumerate(table.names)
        if name in names or not (table.role(p) or name in ensemble._copies)
    ]
    if not is_prenatal(table):
        return table.frame.iloc[:, shown]  # no prenatal table, so the member's own rules hold
    arranged = fitted_columns(ensemble, table, names=names)
    if arranged.names != names:
        further = [table.names[p] for p in shown if table.names[p] not in names]
        raise ValueError(
            f"The table has columns that were not there at fit, {abridged(further)}, and this "
            "learner needs the same ones. Give pivot_scans the same max_visits for both tables."
        )
    return arranged.frame
