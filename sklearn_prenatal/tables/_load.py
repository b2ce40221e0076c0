"""From a frame's columns to one array of numbers in the vocabulary's units."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._cells import decimal_weeks, read_cells
from ._checks import Reading
from ._plan import Plan
from ._vocabulary import units_of

_FEW_CELLS = 1000  # boxing this many costs less than having pandas select columns
_PLAIN_NUMBERS = {float, int}


def load(frame: pd.DataFrame, plan: Plan, ga_format: str) -> Reading:
    """Convert a plan's columns to the vocabulary's units, asking pandas as seldom as can be."""
    values = np.empty((len(plan.sources) + 1, len(frame)))
    values[-1] = np.nan
    text = _copy_numbers(frame, plan.positions, values[:-1])
    if text:
        stated, unreadable = _read_text(text, plan, values)
    for rows in plan.in_weeks:
        _, name, measure, *_ = plan.sources[rows[0]]
        beside_text = bool(text) and not np.isnan(stated[plan.rows[measure]]).all()
        values[rows] = decimal_weeks(
            values[rows], ga_format, beside_text=beside_text, name=repr(name)
        )
    if plan.is_scaled:
        values[:-1] *= plan.factors
    reading = Reading(plan, values, frame.index)
    if text:
        np.copyto(values, stated, where=~np.isnan(stated))
        for row in np.flatnonzero(unreadable.any(axis=1)).tolist():
            reading.note_text(row, text[row], unreadable[row])
    return reading


def _copy_numbers(frame: pd.DataFrame, positions: NDArray, values: NDArray) -> dict[int, NDArray]:
    """Copy numeric columns to their rows of `values`, and return the cells of the other rows."""
    if len(frame) * len(frame.columns) <= _FEW_CELLS:
        cells = frame.to_numpy(object, copy=True, na_value=np.nan).T[positions]
        is_text = np.array(
            [not _PLAIN_NUMBERS.issuperset(map(type, row)) for row in cells.tolist()], bool
        )
        values[~is_text] = cells[~is_text]
        cells = cells[is_text]
    else:
        is_text = np.array(
            [dtype.kind not in "fiub" for dtype in frame.dtypes.values[positions]], bool
        )
        numbers = frame.take(positions[~is_text], axis=1).to_numpy(float, na_value=np.nan).T
        if len(numbers) == len(values):
            values[:] = numbers
            return {}
        values[~is_text] = numbers
        cells = frame.take(positions[is_text], axis=1).to_numpy(object).T
    return dict(zip(is_text.nonzero()[0].tolist(), cells, strict=True))


def _read_text(text: dict[int, NDArray], plan: Plan, values: NDArray) -> tuple[NDArray, NDArray]:
    """Put bare numbers in `values`; return the numbers that state a unit, and the unreadable."""
    stated, unreadable = np.full_like(values, np.nan), np.zeros(values.shape, dtype=bool)
    for measure, rows in plan.rows.items():
        if at := [row for row in rows if row in text]:
            read = read_cells(np.concatenate([text[row] for row in at]), units_of(measure))
            values[at], stated[at], unreadable[at] = (a.reshape(len(at), -1) for a in read)
    return stated, unreadable
