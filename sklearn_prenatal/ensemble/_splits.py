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
from sklearn.utils import check_consistent_length, check_scalar, column_or_1d

from .._validation import number_groups

Splits = list[tuple[NDArray, NDArray]]


def make_splits(cv: Any, X: Any, y: NDArray, groups: ArrayLike | None, stratify: bool) -> Splits:
    """List the splits. A count is capped at the number of rows, groups or rarer cases."""
    codes = None
    if groups is not None:
        check_consistent_length(y, groups)
        codes = number_groups(column_or_1d(groups))
    if isinstance(cv, Integral):
        cv = _splitter(check_scalar(cv, "cv", Integral, min_val=2), y, codes, stratify)
    rows = np.arange(len(y))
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
    return splits


def _splitter(n_folds: int, y: NDArray, groups: NDArray | None, stratify: bool) -> Any:
    most = len(y) if groups is None else groups.max() + 1
    if stratify:
        most = min(most, np.unique(y, return_counts=True)[1].min())
    if most < 2:
        unit = "sample" if groups is None else "sample or group"
        raise ValueError(f"Cross-validation is impossible with 1 {unit}{' in a class' * stratify}.")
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
