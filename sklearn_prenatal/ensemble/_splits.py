"""The inner folds of an ensemble."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)

from .._validation import integer
from ..tables import Table, number_groups, repeated_id

type Splits = list[tuple[NDArray, NDArray]]


def tidy_groups(groups: ArrayLike) -> NDArray:
    """Spell each group as in its first row, so that any splitter takes ``"P1 "`` for ``"P1"``."""
    codes = number_groups(groups)
    return np.ravel(groups)[np.unique(codes, return_index=True)[1][codes]]


def make_splits(
    cv: Any, X: Any, table: Table, y: NDArray, groups: NDArray | None, stratify: bool
) -> Splits:
    """List the splits. A count is capped at the number of rows, groups or rarer cases."""
    rows = np.arange(len(y))
    codes = None if groups is None else number_groups(groups)
    if isinstance(cv, Integral):
        integer(2).check("cv", cv)
        cv = _splitter(int(cv), y, codes, stratify)
    splits = [(rows[train], rows[test]) for train, test in check_cv(cv).split(X, y, groups)]
    splits = [(train, test) for train, test in splits if len(test)]
    if len(splits) < 2:
        raise ValueError(f"cv must give at least two splits, but gives {len(splits)}.")
    units = rows if codes is None else codes
    if any(np.isin(units[test], units[train]).any() for train, test in splits):
        raise ValueError(
            f"cv puts a {'row' if codes is None else 'group'} on both sides of a split. Give a "
            "number of folds, or a splitter such as GroupKFold."
        )
    name = repeated_id(table, rows) if groups is None else None
    if name and any(repeated_id(table, np.isin(rows, test)) for _, test in splits):
        raise ValueError(
            f"Rows with the same {name!r} would lie on both sides of a split. Pass those ids as "
            f"groups=, or make one row of each pregnancy with pivot_scans(scans, id={name!r})."
        )
    return splits


def _splitter(n_folds: int, y: NDArray, groups: NDArray | None, stratify: bool) -> Any:
    most = len(y) if groups is None else groups.max() + 1
    if stratify:
        most = min(most, np.unique(y, return_counts=True)[1].min())
    if most < 2:
        unit = "sample" if groups is None else "sample or group"
        where = " in a class" if stratify else ""
        raise ValueError(f"Cross-validation is impossible with 1 {unit}{where}.")
    if groups is None:
        return (StratifiedKFold if stratify else KFold)(min(n_folds, most))
    return (StratifiedGroupKFold if stratify else GroupKFold)(min(n_folds, most))


def stacked_splits(splits: Splits) -> Splits:
    """Return the same folds, as positions among the held-out rows laid end to end."""
    rows = np.concatenate([test for _, test in splits])
    fold = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    return [
        (np.flatnonzero(~np.isin(rows, test)), np.flatnonzero(fold == number))
        for number, (_, test) in enumerate(splits)
    ]
