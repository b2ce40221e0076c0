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
from ..tables import DATES, Table, abridged, fitted_columns, is_known, read_input


def feature_names(member: Any, table: Table) -> tuple[str, ...] | None:
    """Name the columns that a general-purpose member may learn from; None leaves X as it is."""
    parts = [member, *member.get_params().values()]
    ours = [part for part in parts if isinstance(part, Estimator)]
    is_frozen = any(isinstance(part, FrozenEstimator) for part in parts)
    if not table.is_named or is_frozen or any(hasattr(part, "predict") for part in ours):
        return None
    chosen = _chosen_columns(parts)
    if not all(isinstance(column, str) for column in chosen):
        return table.names  # leaving one out would shift the positions that the user chose
    if ours:  # our transformers work out ages from these
        chosen += [n for n, c in zip(table.names, table.columns, strict=True) if c.measure in DATES]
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
    if names is None:
        return X
    table = read_input(ensemble, X, reset=False)
    if table.names == names:
        return X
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
