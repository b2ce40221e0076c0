"""Reading the columns that a report compares."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.types import infer_dtype

from .._warnings import warn
from ..exceptions import MissingDataWarning
from ..tables import as_column, as_labels, check_aligned, find_case, read_scores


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


def case_label(y_true: NDArray, pos_label: Hashable) -> tuple[list, Hashable]:
    """The two classes, sorted, and the one that marks a case."""
    labels = pd.unique(y_true)
    if len(labels) != 2:
        raise ValueError(
            f"y_true must hold two classes, cases and controls; got {len(labels)}: "
            f"{labels[:5].tolist()}."
        )
    classes = np.sort(as_labels(labels) if labels.dtype.kind == "O" else labels).tolist()
    return classes, classes[find_case(classes, pos_label)]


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
    arrays = {}
    for name, values in columns.items():
        if values is not None and name in ("y_true", "y_pred"):
            arrays[name] = as_column(values, name).to_numpy()
        elif values is not None:
            arrays[name] = read_scores(values, name)
    check_aligned(**columns)
    arrays = dict(zip(arrays, complete_rows(arrays), strict=True))
    classes, positive = case_label(arrays["y_true"], pos_label)
    arrays["y_true"] = arrays["y_true"] == positive
    if "y_pred" in arrays:
        arrays["y_pred"] = _positive_calls(arrays["y_pred"], classes, positive)
    return list(arrays.values())
