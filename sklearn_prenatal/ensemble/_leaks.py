"""Columns that are the answer itself, under whatever name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..tables import MEASURES, Table, as_frame

_SIZES = MEASURES["birth_weight"].units.values()
_CONVERSIONS = np.array(sorted({*_SIZES, *(1 / size for size in _SIZES)}))
_FEWEST_ROWS = 10
_ENOUGH_ROWS = 500
_AGREEMENT = 0.9  # the rest may have been corrected in one copy only
_COARSEST_ROUNDING = 0.2  # in SDs


def find_copies(
    table: Table, y: NDArray, is_label: bool, fit_params: Mapping[str, Any]
) -> list[str]:
    """Name the numeric columns of a named table that repeat `y` or a birth weight."""
    if not table.is_named:
        return []
    given = [value for name, value in fit_params.items() if name.endswith("birth_weight")]
    weights = [np.ravel(value) for value in given if np.size(value) == len(y)]
    answers = [pd.to_numeric(a, errors="coerce") for a in (weights if is_label else [y, *weights])]
    copies = []
    for name, (_, column) in zip(table.names, table.frame.items(), strict=True):
        if column.dtype.kind not in "fiub":
            continue
        values = column.to_numpy(float, na_value=np.nan)
        if (is_label and _is_label(values, y)) or any(_is_number(values, a) for a in answers):
            copies.append(name)
    return copies


def _is_label(values: NDArray, labels: NDArray) -> bool:
    """Tell whether a column is the two labels in another code."""
    known = ~np.isnan(values)
    if known.sum() < max(_FEWEST_ROWS, len(values) / 2):
        return False
    values, labels = values[known], labels[known]
    is_first = values == values[0]
    return np.array_equal(is_first, labels == labels[0]) and len(np.unique(values)) == 2


def _is_number(values: NDArray, answer: NDArray) -> bool:
    """Tell whether a column is `answer`, perhaps rounded or in another unit of weight."""
    rows = np.flatnonzero(np.isfinite(values) & np.isfinite(answer) & (answer != 0))[:_ENOUGH_ROWS]
    values, answer = values[rows], answer[rows]
    if len(rows) < _FEWEST_ROWS or not np.ptp(values):
        return False
    converted = _CONVERSIONS[:, None] * answer
    spread = np.subtract(*np.quantile(answer, [0.84, 0.16])) / 2 * _CONVERSIONS[:, None]
    rounding = np.minimum(np.diff(np.unique(values)).min() / 2, _COARSEST_ROUNDING * spread)
    agrees = abs(values - converted) <= rounding + 1e-6 * abs(converted)
    return bool(agrees.mean(axis=1).max() >= _AGREEMENT)


def blank_copies(X: Any, copies: list[str]) -> Any:
    """Return `X` with zeros in the columns `copies`, so that the others keep their positions."""
    if (frame := as_frame(X)) is None:
        return X
    return frame.assign(**{name: 0.0 for name in copies if name in frame})
