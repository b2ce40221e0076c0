"""Cross-validation folds, and their moments from one pass over the rows."""

from collections.abc import Callable, Sequence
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


def fold_moments(
    splits: Sequence[Split], n: int, accumulate: Callable[[list[NDArray]], list[NDArray]]
) -> tuple[NDArray, list[tuple[NDArray, NDArray]]]:
    """Return the moments of all rows, and of each split's training and held-out rows.

    Ordinary folds take one pass, since a training set is the total less its held-out rows.
    """
    tests = [test for _, test in splits]
    everything = [] if _partition(tests, n) else [np.arange(n)]
    sums = accumulate([*tests, *everything, *(train for train, _ in splits if train is not None)])
    held_out, rest = sums[: len(tests)], iter(sums[len(tests) :])
    total = next(rest) if everything else sum(held_out[1:], held_out[0])
    trained = [
        total - own if train is None else next(rest)
        for (train, _), own in zip(splits, held_out, strict=True)
    ]
    return total, list(zip(trained, held_out, strict=True))
