"""Running the members: their held-out predictions, their failures and their warnings."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from .._folds import ClassifierFold, class_probability, fit_folds
from ._splits import Splits

Notice = tuple[type[Warning], str]


class Outcome(NamedTuple):
    """What a job on one member gave."""

    result: Any
    notices: list[Notice]
    failure: str | None = None


def response(member: Any, X: Any, positive: Any, hard: bool) -> NDArray:
    """Return a member's prediction, or else its vote for or probability of the class `positive`."""
    if not is_classifier(member):
        return _finite(member.predict(X))
    return _finite(
        member.predict(X) == positive if hard else class_probability(member, X, positive)
    )


def _finite(values: NDArray) -> NDArray:
    values = np.ravel(values).astype(float)
    if not np.isfinite(values).all():
        raise ValueError(f"{np.sum(~np.isfinite(values))} predictions are NaN or infinite.")
    return values


def held_out(
    member: Any, X: Any, y: NDArray, params: dict, splits: Splits, positive: Any, hard: bool
) -> NDArray:
    """Return a member's responses on the test rows of each split, end to end."""
    folds = fit_folds(member, X, y, [train for train, _ in splits], **params)
    responses = []
    for fold, (_, test) in zip(folds, splits, strict=True):
        if not is_classifier(member):
            responses.append(fold.predict(test))
        elif hard:
            responses.append(fold.predict(test) == positive)
        else:
            responses.append(cast(ClassifierFold, fold).probability(test, positive))
    return _finite(np.concatenate(responses))


def refit(member: Any, X: Any, y: NDArray, params: dict) -> Any:
    return clone(member).fit(X, y, **params)


@contextmanager
def blame(name: str) -> Iterator[None]:
    """Put a member's name in its errors, and keep their type."""
    try:
        yield
    except Exception as error:
        if len(error.args) == 1 and isinstance(error.args[0], str):
            error.args = (f"Member {name!r} failed: {error.args[0]}",)
        else:
            error.add_note(f"Member {name!r} failed.")
        raise


@contextmanager
def recorded() -> Iterator[list[Notice]]:
    """Collect warnings in place of showing them."""
    notices: list[Notice] = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield notices
    notices += [(item.category, str(item.message)) for item in caught]


def attempt(job: Callable, name: str, drop: bool, *arguments: Any) -> Outcome:
    """Run a job on one member, perhaps in another process, where a warning would be lost."""
    try:
        with recorded() as notices, blame(name):
            result = job(*arguments)
    except Exception as error:
        if not drop:
            raise
        return Outcome(None, [], f"{type(error).__name__}: {error}")
    return Outcome(result, notices)


def warn_once(notices: Iterable[Notice]) -> None:
    """A hundred members meet the same bad value, and one warning tells of it."""
    for category, message in dict.fromkeys(notices):
        warnings.warn(message, category, stacklevel=4)
