"""Fitting one estimator to many folds, without repeating the work that they share.

Private hooks let our estimators take part. A transformer with ``_is_row_wise`` learns only
from the layout of a table, so it is applied once. An estimator with ``_fit_folds`` reads its
input once and starts each fold near the answer. One with ``_ignores_targets`` tells which values
of y it takes for missing. Subclasses inherit none of them, since they may fit in another way.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, indexable

# A fitted estimator, and a function that gives any rows of the input in a form that it takes.
Fold = tuple[Any, Callable[[NDArray], Any]]


def _declares(estimator: object, hook: str) -> bool:
    return hook in vars(type(estimator))


def _rows_of(value: Any, rows: NDArray, n_rows: int) -> Any:
    is_per_row = not isinstance(value, str | Mapping) and np.shape(value)[:1] == (n_rows,)
    return _safe_indexing(indexable(value)[0], rows) if is_per_row else value


def ignored_targets(estimator: Any, X: Any, y: NDArray) -> NDArray:
    """Mark the targets that `estimator` treats as missing, such as a birth weight of 0."""
    if isinstance(estimator, Pipeline):
        return ignored_targets(estimator.steps[-1][1], X, y)
    is_declared = _declares(estimator, "_ignores_targets")
    return np.isnan(y) | (is_declared and estimator._ignores_targets(X, y))


def fit_folds(
    estimator: Any, X: Any, y: NDArray, trains: Sequence[NDArray], **params: Any
) -> Iterator[Fold]:
    """Fit a copy of `estimator` to each set of training rows."""
    is_plain_pipeline = type(estimator) is Pipeline and not params
    if is_plain_pipeline and all(
        _declares(step, "_is_row_wise") for _, step in estimator.steps[:-1]
    ):
        for _, step in estimator.steps[:-1]:
            X = clone(step).fit_transform(X)
        yield from fit_folds(estimator.steps[-1][1], X, y, trains)
    elif _declares(estimator, "_fit_folds"):
        yield from estimator._fit_folds(X, y, trains, **params)
    else:
        for train in trains:
            own = {name: _rows_of(value, train, len(y)) for name, value in params.items()}
            fitted = clone(estimator).fit(_safe_indexing(X, train), y[train], **own)
            yield fitted, partial(_safe_indexing, X)
