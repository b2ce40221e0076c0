"""Reading the columns that a report compares."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.types import infer_dtype

from .._validation import Rule
from .._warnings import warn
from ..exceptions import MissingDataWarning, UnitError
from ..tables import Table, as_column, as_labels, check_aligned, find_case, read_scores
from ._subgroups import By, Sample, subgroups

_WIDEST_RATIO = 3  # of typical predicted to real weights, before a unit is suspected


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


def _complete_sample(arrays: dict[str, NDArray], by: By, given: Mapping[str, Any]) -> Sample:
    check_aligned(**given)
    *columns, rows = complete_rows(arrays | {"row": np.arange(len(arrays["y_true"]))})
    return Sample(columns, subgroups(by, rows, **given))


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


def read_binary(pos_label: Hashable, by: By = None, **columns: ArrayLike | None) -> Sample:
    """The complete rows, in the order given and without the columns that are None.

    `y_true` comes first. It and `y_pred` come back as booleans, and other columns as floats.
    """
    arrays = {}
    for name, values in columns.items():
        if values is not None and name in ("y_true", "y_pred"):
            arrays[name] = as_column(values, name).to_numpy()
        elif values is not None:
            arrays[name] = read_scores(values, name)
    sample = _complete_sample(arrays, by, columns)
    arrays = dict(zip(arrays, sample.columns, strict=True))
    classes, positive = case_label(arrays["y_true"], pos_label)
    arrays["y_true"] = arrays["y_true"] == positive
    if "y_pred" in arrays:
        arrays["y_pred"] = _positive_calls(arrays["y_pred"], classes, positive)
    return sample._replace(columns=list(arrays.values()))


def read_risks(pos_label: Hashable, by: By, y_true: ArrayLike, **risks: ArrayLike) -> Sample:
    """The complete rows of outcomes, as booleans, and of probabilities."""
    sample = read_binary(pos_label, by, y_true=y_true, **risks)
    for name, risk in zip(risks, sample.columns[1:], strict=True):
        if risk.min() < 0 or risk.max() > 1:
            raise ValueError(
                f"{name} must hold probabilities from 0 to 1, not percentages, scores or the N of "
                f"'1 in N'; got {risk.min():g} to {risk.max():g}."
            )
    return sample


def read_numbers(by: By, **columns: ArrayLike) -> Sample:
    """The complete rows of any finite measurements, of which `y_true` is one."""
    arrays = {name: read_scores(values, name) for name, values in columns.items()}
    for name, values in arrays.items():
        if np.isinf(values).any():
            raise ValueError(f"{name} holds infinite values.")
    return _complete_sample(arrays, by, columns)


def read_weights(
    by: By, y_true: ArrayLike, interval: ArrayLike | None = None, **predictions: ArrayLike
) -> Sample:
    """The complete rows of possible birth weights, of predictions and of the interval's ends."""
    births = Table(pd.DataFrame({"birth_weight": as_column(y_true, "y_true")}))
    arrays = {"y_true": births.numbers("birth_weight")}
    arrays |= {name: read_scores(values, name) for name, values in predictions.items()}
    if interval is not None:
        if np.shape(interval)[1:] != (2,):
            raise ValueError(f"interval must have shape (n, 2), not {np.shape(interval)}.")
        for name, ends in zip(("lower end", "upper end"), np.asarray(interval).T, strict=True):
            arrays[name] = read_scores(ends, "interval")
    sample = _complete_sample(arrays, by, {"y_true": y_true, **predictions, "interval": interval})
    grams = dict(zip(arrays, sample.columns, strict=True))
    real = np.median(grams["y_true"])
    for name in predictions:
        if not np.isfinite(grams[name]).all():
            raise ValueError(f"{name} holds infinite values.")
        _require_grams(name, grams[name], real)
    if interval is not None:
        _require_grams("interval", grams["upper end"], real)
        if (grams["lower end"] > grams["upper end"]).any():
            raise ValueError("interval must give the lower end first.")
    return sample


def _require_grams(name: str, weights: NDArray, real_median: float) -> None:
    if (median := np.median(weights)) < real_median / _WIDEST_RATIO:
        raise UnitError(f"{name} must be in grams, but its median is {median:g}.")


def read_grid(values: ArrayLike, name: str, rule: Rule) -> NDArray:
    """The points at which a curve is wanted, distinct and in order."""
    grid = np.unique(read_scores(np.ravel(values), name))
    if not len(grid):
        raise ValueError(f"{name} is empty.")
    for value in grid[[0, -1]].tolist():
        rule.check(name, value)
    return grid
