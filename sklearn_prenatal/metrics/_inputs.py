"""Reading the columns that a report compares."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.types import infer_dtype

from .._warnings import warn
from ..exceptions import MissingDataWarning


def check_same_rows(columns: dict[str, ArrayLike]) -> None:
    """Refuse columns whose rows cannot be paired by position."""
    lengths = {name: len(values) for name, values in columns.items()}  # type: ignore[arg-type]
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The inputs must have the same length, got {lengths}.")
    indexes = {
        name: values.index
        for name, values in columns.items()
        if isinstance(values, pd.Series | pd.DataFrame)
    }
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        if not index.equals(indexes[first]) and index.isin(indexes[first]).all():
            raise ValueError(
                f"{first} and {name} have the same index in different orders. Align them with "
                ".loc, or pass .to_numpy() to pair them by position."
            )


def as_column(values: ArrayLike, name: str) -> NDArray:
    array = np.asarray(values)
    if array.dtype.kind in "US":  # NumPy would turn a NaN among strings into "nan"
        array = np.asarray(values, dtype=object)
    if array.ndim == 0 or array.shape[1:] not in [(), (1,)]:
        raise ValueError(
            f"{name} must be one column, got shape {array.shape}. From predict_proba, pass the "
            "column of the positive class."
        )
    return array.ravel()


def as_numbers(values: ArrayLike, name: str) -> NDArray:
    """One column as float64, with NaN where it is missing."""
    column = as_column(values, name)
    if column.dtype.kind in "biuf":
        return column.astype(float, copy=False)
    try:
        return np.where(pd.isna(column), np.nan, column).astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None


def complete_rows(columns: dict[str, NDArray]) -> list[NDArray]:
    """The columns without the rows that any of them lacks, with a warning that counts those."""
    lacking = {name: pd.isna(values) for name, values in columns.items()}
    dropped = np.logical_or.reduce(list(lacking.values()))
    counts = ", ".join(f"{rows.sum()} in {name}" for name, rows in lacking.items() if rows.any())
    if dropped.all():
        raise ValueError(
            f"No row is complete (missing: {counts})." if counts else "The inputs are empty."
        )
    if not counts:
        return list(columns.values())
    warn(
        f"{dropped.sum()} of {len(dropped)} rows were left out for missing values ({counts}).",
        MissingDataWarning,
    )
    return [values[~dropped] for values in columns.values()]


def positive_class(classes: list, pos_label: Hashable) -> Hashable:
    if len(classes) != 2:
        raise ValueError(
            f"y_true must hold two classes, cases and controls; got {len(classes)}: {classes[:5]}."
        )
    if pos_label is None and set(classes) not in ({0, 1}, {-1, 1}):
        raise ValueError(f"y_true holds {classes}: say with pos_label which marks a case.")
    positive = 1 if pos_label is None else pos_label
    if positive not in classes:
        raise ValueError(f"pos_label={pos_label!r} is not one of y_true's classes, {classes}.")
    return positive


def _positive_calls(y_pred: NDArray, classes: list, positive: Hashable) -> NDArray:
    if infer_dtype(y_pred) == "boolean" and infer_dtype(classes) != "boolean":
        return y_pred.astype(bool)
    if strangers := [label for label in pd.unique(y_pred).tolist() if label not in classes]:
        raise ValueError(
            f"y_pred must hold y_true's classes, {classes}; got {strangers[:3]}. "
            "Probabilities and weights need a cut-off first."
        )
    return y_pred == positive


def read_binary(pos_label: Hashable, **columns: ArrayLike | None) -> list[NDArray]:
    """The complete rows, in the order given and without the columns that are None.

    `y_true` comes first. It and `y_pred` come back as booleans, and other columns as floats.
    """
    given = {name: values for name, values in columns.items() if values is not None}
    arrays = {
        name: (as_column if name in ("y_true", "y_pred") else as_numbers)(values, name)
        for name, values in given.items()
    }
    check_same_rows(given)
    arrays = dict(zip(arrays, complete_rows(arrays), strict=True))
    classes = pd.unique(arrays["y_true"]).tolist()
    positive = positive_class(classes, pos_label)
    arrays["y_true"] = arrays["y_true"] == positive
    if "y_pred" in arrays:
        arrays["y_pred"] = _positive_calls(arrays["y_pred"], classes, positive)
    return list(arrays.values())
