"""Cross-validation folds, and the sets of rows that they are summed from."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, check_cv

from ._design import Basis, row_blocks

type Split = tuple[NDArray | None, NDArray]  # training rows (None for all others), held-out rows


def given_splits(cv: Any, y: NDArray, groups: NDArray | None) -> list[Split] | None:
    """Return the splits that `cv` or `groups` dictate, or None where only a count is given.

    Rows whose `y` is NaN are dropped after splitting, and the others renumbered.
    """
    known = ~np.isnan(y)
    if isinstance(cv, Integral):
        if groups is None:
            return None
        cv = GroupKFold(min(int(cv), len(np.unique(groups))))
    number = np.cumsum(known) - 1
    splits: list[Split] = []
    for pair in check_cv(cv).split(np.empty((len(y), 0)), y, groups):
        if groups is not None and np.isin(groups[pair[1]], groups[pair[0]]).any():
            raise ValueError("cv puts rows of one of the groups on both sides. Use GroupKFold.")
        train, test = (number[rows][known[rows]] for rows in pair)
        if len(train) and len(test):
            splits.append((None if _partition([train, test], known.sum()) else train, test))
    if not splits:
        raise ValueError("cv gives no split with gestational ages on both sides.")
    return splits


def dealt_splits(n_folds: int, columns: Sequence[NDArray], y: NDArray, basis: Basis) -> list[Split]:
    """Deal the births into folds by age, so that each has its share of the few very preterm.

    Ties are broken by the births' own values: the order of rows and columns has no effect.
    """
    keys = [np.nansum(basis.standardized(inputs), axis=0) for inputs in row_blocks(columns)]
    order = np.lexsort([np.concatenate(keys).round(8), y])
    return [(None, np.sort(order[k::n_folds])) for k in range(min(n_folds, len(y)))]


def _partition(row_sets: Sequence[NDArray], n: int) -> bool:
    return bool((np.bincount(np.concatenate(row_sets), minlength=n) == 1).all())


def row_sets(splits: Sequence[Split], n: int) -> tuple[list[NDArray], NDArray]:
    """Return the sets of rows to sum over, and how their sums add up to those that fits need.

    The held-out sets come first. The matrix has a row for each split's training rows, and a last
    one for all rows. Ordinary folds need no other sets, and so take one pass over the rows.
    """
    sets = [test for _, test in splits]
    everything = list(range(len(sets)))
    if not _partition(sets, n):
        everything = [len(sets)]
        sets.append(np.arange(n))
    n_sets = len(sets) + sum(train is not None for train, _ in splits)
    training = np.zeros((len(splits) + 1, n_sets))
    training[-1, everything] = 1
    for fold, (train, _) in enumerate(splits):
        if train is None:
            training[fold] = training[-1]
            training[fold, fold] -= 1
        else:
            training[fold, len(sets)] = 1
            sets.append(train)
    return sets, training
