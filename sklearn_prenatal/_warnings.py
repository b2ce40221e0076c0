"""The one way in which this package warns."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import joblib
import sklearn

_NOT_THE_CALLER = tuple(
    f"{Path(file).parent}{os.sep}" for file in (__file__, sklearn.__file__, joblib.__file__)
)
_collected: ContextVar[list[Warning] | None] = ContextVar("collected_warnings", default=None)


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the user's own line, or hand the warning to :func:`collect_warnings`."""
    if (collected := _collected.get()) is None:
        warnings.warn(message, category, skip_file_prefixes=_NOT_THE_CALLER)
    else:
        collected.append(category(message))


@contextmanager
def collect_warnings() -> Iterator[list[Warning]]:
    """Hold back this package's warnings in a list, in this thread alone.

    ``warnings.catch_warnings`` would change the filters of every thread.
    """
    collected: list[Warning] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)
