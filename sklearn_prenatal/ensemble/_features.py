"""Which columns of a named table a member is shown.

Our own models know what each column means, and get them all. A general-purpose learner would take
an identifier, a date or a fact of the birth for a feature, and needs the same columns every time.
"""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator

from .._base import Estimator
from ..tables import Table, abridged, fitted_columns, is_known, read_input

_KNOWN_AT_THE_TIME = ("ga", "ga_blood", "maternal_age")


def feature_names(member: Any, table: Table) -> tuple[str, ...] | None:
    """Name the columns that a general-purpose member may learn from; None leaves X as it is."""
    parts = [member, *member.get_params().values()]
    has_our_model = any(isinstance(part, Estimator) and hasattr(part, "predict") for part in parts)
    if not table.is_named or has_our_model or any(isinstance(p, FrozenEstimator) for p in parts):
        return None
    chosen = _chosen_columns(parts)
    if not all(isinstance(column, str) for column in chosen):
        return None  # leaving a column out would shift the positions that the user chose
    table, _ = table.with_ages(_KNOWN_AT_THE_TIME)
    names = tuple(n for p, n in enumerate(table.names) if n in chosen or not table.role(p))
    if not names:
        raise ValueError(
            f"X holds only identifiers, dates and facts of the birth: {abridged(table.names)}. To "
            "learn from one, name it in a ColumnTransformer at the start of the member."
        )
    return names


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


def show_features(ensemble: BaseEstimator, X: Any, names: tuple[str, ...] | None) -> Any:
    """Return `X` for a member that was given the :func:`feature_names` `names`."""
    if names is None or tuple(getattr(X, "columns", ())) == names:
        return X
    given = read_input(ensemble, X, reset=False)
    table, faults = given.with_ages(_KNOWN_AT_THE_TIME)  # the dates go, but not what they tell
    table.report(fault.describe(table.frame.index) for fault in faults)
    shown = [p for p, name in enumerate(table.names) if name in names or not table.role(p)]
    if not any(is_known(column.measure) for column in table.columns):
        return table.frame.iloc[:, shown]  # no prenatal table, so the member's own rules hold
    arranged = fitted_columns(ensemble, table, names=names)
    if arranged.names != names:
        further = [table.names[p] for p in shown if table.names[p] not in names]
        raise ValueError(
            f"The table has columns that were not there at fit, {abridged(further)}, and this "
            "learner needs the same ones. Give pivot_scans the same max_visits for both tables."
        )
    return arranged.frame
