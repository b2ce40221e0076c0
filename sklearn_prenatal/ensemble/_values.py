"""The cells that a general-purpose member is shown: numbers for text, and nothing impossible."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._warnings import warn
from ..exceptions import InvalidValueWarning
from ..tables import (
    MEASURES,
    Encoding,
    Fault,
    Table,
    as_frame,
    covariate_names,
    encode_covariates,
    is_known,
    learn_covariates,
    read_input,
)

_MOST_COUNTS = 20  # whole numbers with more values than this are measurements, not counts or codes
_USUALLY_POSSIBLE = 0.8  # with fewer values in its limits, a column is scaled or in another unit

type Limits = dict[str, tuple[float, float, float]]  # the least, the most, and their stand-in


def is_prenatal(table: Table) -> bool:
    return table.is_named and any(is_known(column.measure) for column in table.columns)


def _is_text(frame: pd.DataFrame) -> list[bool]:
    return [dtype.kind not in "fiub" for dtype in frame.dtypes]


def learn_words(table: Table, names: set[str]) -> dict[str, Encoding]:
    """Learn indicators for those of the columns `names` that hold categories."""
    words = {}
    for name, is_text in zip(table.names, _is_text(table.frame), strict=True):
        if is_text and name in names and table.measure(name) not in MEASURES:
            encoding = learn_covariates(table, name)
            if not encoding or encoding[0]["levels"]:
                words[name] = encoding
    return words


def as_numbers(ensemble: Any, X: Any) -> Any:
    """Return `X` with indicators for its categories, and text such as ``"32+1"`` as numbers."""
    frame, words = as_frame(X), ensemble._words
    if frame is None or not (words or any(_is_text(frame))):
        return X
    table = read_input(ensemble, frame, reset=False)
    typed = [p for p in np.flatnonzero(_is_text(frame)).tolist() if table.names[p] not in words]
    numbers = dict(zip((table.names[p] for p in typed), table.own_numbers(typed), strict=True))
    encoding = [item for own in words.values() for item in own]
    numbers |= zip(covariate_names(encoding), encode_covariates(table, encoding).T, strict=True)
    return frame.set_axis(table.names, axis=1).drop(columns=list(words)).assign(**numbers)


def learn_limits(table: Table, names: set[str]) -> Limits:
    """Find what is possible for the measures and counts among the columns `names`.

    Other numbers have no limits, since an extreme analyte may be the very sign of a case.
    """
    limits: Limits = {}
    for position, name in enumerate(table.names if is_prenatal(table) else ()):
        column, measure = table.frame.iloc[:, position], table.columns[position].measure
        if name not in names or column.dtype.kind not in "fiu":
            continue
        values = column.dropna().to_numpy(float)
        if measure in MEASURES:
            unit = table.unit_of(position)[1]
            low, high = MEASURES[measure].lowest / unit, MEASURES[measure].highest / unit
        elif 1 < len(np.unique(values)) <= _MOST_COUNTS and (values == np.rint(values)).all():
            low, high = _count_limits(values)
        else:
            continue
        possible = values[(values >= low) & (values <= high)]
        if len(possible) > _USUALLY_POSSIBLE * len(values):
            # A member that met no blank in this column may be unable to take one.
            limits[name] = low, high, np.nan if column.hasnans else float(np.median(possible))
    return limits


def _count_limits(values: NDArray) -> tuple[float, float]:
    """Return the limits that our own models would give these counts as a covariate."""
    if encoding := learn_covariates(Table(pd.DataFrame({"x": values})), "x"):
        return encoding[0]["limits"]
    return np.median(values), np.median(values)  # all but the wild ones are equal


def within_limits(frame: pd.DataFrame, limits: Limits) -> pd.DataFrame:
    """Put each impossible value's stand-in in its place, with a warning."""
    replaced, faults = {}, []
    for name, column in frame.items() if limits else ():
        if name not in limits or column.dtype.kind not in "fiu":
            continue
        (low, high, stand_in), values = limits[name], column.to_numpy(float, na_value=np.nan)
        if (wild := (values < low) | (values > high)).any():
            replaced[name] = np.where(wild, stand_in, values)
            fate = "now blank" if np.isnan(stand_in) else f"now the training median, {stand_in:g}"
            fault = Fault(name, name, wild, fate, f"{values[wild][0]:g}")
            faults.append(fault.describe(frame.index))
    if not faults:
        return frame
    message = f"General-purpose members were not shown impossible values: {'; '.join(faults)}."
    warn(message, InvalidValueWarning)
    return frame.assign(**replaced)
