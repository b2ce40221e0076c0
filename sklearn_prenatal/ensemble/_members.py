"""Running the members: their held-out predictions, their failures and their warnings."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils import parallel

from .._folds import class_probability, fit_folds
from .._warnings import collect_warnings, warn
from ._splits import Splits


class Job(NamedTuple):
    """A member, and the arguments of its ``fit``."""

    member: Any
    X: Any
    y: NDArray
    params: dict[str, Any]


class Outcome(NamedTuple):
    """What a task on one member gave."""

    result: Any
    warnings: list[Warning]
    failure: str | None = None


def response(member: Any, X: Any, case: Any, is_hard: bool) -> NDArray:
    """Return a member's vote for or probability of the class `case`; without one, its number."""
    if case is None:
        return _finite(member.predict(X))
    return _finite(member.predict(X) == case if is_hard else class_probability(member, X, case))


def held_out(job: Job, splits: Splits, case: Any, is_hard: bool) -> NDArray:
    """Return a member's responses on the test rows of each split, end to end."""
    folds: Any = fit_folds(job.member, job.X, job.y, [train for train, _ in splits], **job.params)
    responses = []
    for fold, (_, test) in zip(folds, splits, strict=True):
        if case is None:
            responses.append(fold.predict(test))
        else:
            responses.append(
                fold.predict(test) == case if is_hard else fold.probability(test, case)
            )
    return _finite(np.concatenate(responses))


def refit(job: Job) -> Any:
    return clone(job.member).fit(job.X, job.y, **job.params)


def _finite(values: NDArray) -> NDArray:
    values = np.ravel(values).astype(float)
    if not np.isfinite(values).all():
        raise ValueError(f"{np.sum(~np.isfinite(values))} predictions are NaN or infinite.")
    return values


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


def attempt(task: Callable, name: str, drop: bool, config: dict, *arguments: Any) -> Outcome:
    """Run a task on one member, perhaps in another process, where a warning would be lost."""
    try:
        with config_context(**config), collect_warnings() as collected, blame(name):
            return Outcome(task(*arguments), collected)
    except Exception as error:
        if not drop:
            raise
        return Outcome(None, [], f"{type(error).__name__}: {error}")


def in_parallel(function: Callable, calls: Iterable[tuple], n_jobs: int | None) -> Iterator:
    """Yield the results of calls on joblib's backend.

    scikit-learn's wrapper gives other processes our warning filters. It does so by resetting
    them, which is unsafe within this process.
    """
    backend, _ = joblib.parallel.get_active_backend()
    is_local = getattr(backend, "uses_threads", False) or joblib.effective_n_jobs(n_jobs) == 1
    library = joblib if is_local else parallel
    run = library.Parallel(n_jobs, return_as="generator")
    return run(library.delayed(function)(*arguments) for arguments in calls)


def warn_once(warnings: Iterable[Warning]) -> None:
    """A hundred members meet the same bad value, and one warning tells of it."""
    for message, category in dict.fromkeys((str(warning), type(warning)) for warning in warnings):
        warn(message, category)
