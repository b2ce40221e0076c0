"""Fitting one estimator to many folds, without repeating the work that they share.

An estimator takes part by implementing one of the protocols below, and its subclasses inherit
that. A subclass that overrides ``fit`` or a way of predicting is fitted afresh to each fold,
unless it implements the protocol anew: the inherited shortcut would pass its override by.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from inspect import getattr_static
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable

_BYPASSED = (
    "fit",
    "fit_transform",
    "transform",
    "predict",
    "predict_proba",
    "predict_cdf",
    "decision_function",
)


class Fold(Protocol):
    """A model fitted to some rows of a table, which predicts for row numbers of that table."""

    def predict(self, rows: NDArray) -> NDArray:
        """Return what the estimator's ``predict`` gives for these rows."""


class ClassifierFold(Fold, Protocol):
    """The fold of a classifier."""

    def probability(self, rows: NDArray, label: Any) -> NDArray:
        """Return these rows' probabilities of the class `label`."""


@runtime_checkable
class FitsFolds(Protocol):
    """An estimator that fits many folds faster together than one by one."""

    def fit_folds(
        self, X: Any, y: NDArray, trains: Sequence[NDArray], **params: Any
    ) -> Iterator[Fold]:
        """Yield a fold for each set of training rows, and leave the estimator as it is.

        `params` are the arguments of ``fit``, for all rows.
        """


@runtime_checkable
class RowWise(Protocol):
    """A transformer that can be applied once, before the rows are split."""

    def is_row_wise(self) -> bool:
        """Tell whether ``fit`` learns only how to read a table, and nothing of its outcomes."""


@runtime_checkable
class IgnoresTargets(Protocol):
    """A regressor that takes some values of `y` for missing."""

    def ignored_targets(self, X: Any, y: NDArray) -> NDArray:
        """Mark the values of `y` that ``fit(X, y)`` would not learn from."""


@dataclass(frozen=True)
class RefittedFold:
    """The fold of any estimator: a fitted copy of it, and the whole table."""

    estimator: Any
    X: Any

    def predict(self, rows: NDArray) -> NDArray:
        return self.estimator.predict(take_rows(self.X, rows))

    def probability(self, rows: NDArray, label: Any) -> NDArray:
        return class_probability(self.estimator, take_rows(self.X, rows), label)


def class_probability(classifier: Any, X: Any, label: Any) -> NDArray:
    """Return the probability of one of two classes, or the nearest that `classifier` offers."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X) @ (classifier.classes_ == label)
    if hasattr(classifier, "decision_function"):
        sign = 1 if classifier.classes_[1] == label else -1
        return expit(sign * classifier.decision_function(X))
    return (classifier.predict(X) == label).astype(float)


def take_rows(X: Any, rows: NDArray) -> Any:
    """Return the rows at these positions of a frame, array, sparse matrix or list."""
    (X,) = indexable(X)
    if isinstance(X, list | tuple | range):
        return [X[row] for row in rows]
    if hasattr(X, "iloc") or hasattr(X, "num_rows"):  # pandas and Arrow index columns with []
        return X.take(rows)
    return X[rows]


def ignored_targets(estimator: Any, X: Any, y: NDArray) -> NDArray:
    """Mark the targets that `estimator` or a part of it takes for missing, such as 0 grams."""
    ignored = np.isnan(y)
    for part in (estimator, *estimator.get_params().values()):
        if isinstance(part, IgnoresTargets):
            ignored |= part.ignored_targets(X, y)
    return ignored


def fit_folds(
    estimator: Any, X: Any, y: NDArray, trains: Sequence[NDArray], **params: Any
) -> Iterator[Fold]:
    """Fit `estimator` to each set of training rows. `params` are fit arguments for all rows."""
    if not params and _transforms_row_wise(estimator):
        for _, step in estimator.steps[:-1]:
            X = clone(step).fit_transform(X)
        yield from fit_folds(estimator.steps[-1][1], X, y, trains)
    elif isinstance(estimator, FitsFolds) and not _overrides(estimator, "fit_folds"):
        yield from estimator.fit_folds(X, y, trains, **params)
    else:
        for train in trains:
            own = {
                name: take_rows(value, train) if is_per_row(value, len(y)) else value
                for name, value in params.items()
            }
            yield RefittedFold(clone(estimator).fit(take_rows(X, train), y[train], **own), X)


def _transforms_row_wise(estimator: Any) -> bool:
    if not isinstance(estimator, Pipeline) or _differs(type(estimator), Pipeline):
        return False
    return all(
        isinstance(step, RowWise) and step.is_row_wise() and not _overrides(step, "is_row_wise")
        for _, step in estimator.steps[:-1]
    )


def _overrides(estimator: Any, shortcut: str) -> bool:
    """Tell whether a subclass fits or predicts unlike the class that wrote the `shortcut`."""
    method = getattr_static(estimator, shortcut)
    heirs = [cls for cls in type(estimator).__mro__ if getattr(cls, shortcut, None) is method]
    return _differs(type(estimator), heirs[-1])


def _differs(cls: type, base: type) -> bool:
    return any(
        getattr_static(cls, name, None) is not getattr_static(base, name, None)
        for name in _BYPASSED
    )


def is_per_row(value: Any, n_rows: int) -> bool:
    """Tell whether a fit argument has one entry for each row."""
    if isinstance(value, list | tuple | range):
        return len(value) == n_rows
    return getattr(value, "shape", ())[:1] == (n_rows,)
