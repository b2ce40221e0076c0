"""From a frame's columns to checked numbers, with a record of every cell that was not usable."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..exceptions import InvalidValueError, UnitError
from ._cells import Form, has_ambiguous_comma, read_cells
from ._limits import (
    age_from_sizes,
    day_index,
    distance_from_typical,
    outside_by_day,
    outside_limits,
)
from ._plan import Plan
from ._vocabulary import MEASURES, units_of

CENSORED = "beyond the limit of measurement"
_AT_ODDS = "at odds with the scan's other sizes"
_HALF_A_DAY = 0.5 / 7
_FEW_CELLS = 1000  # boxing this many costs less than having pandas select columns
_PLAIN_NUMBERS = {float, int}


class Fault(NamedTuple):
    """The cells of one column that share a cause, and the first of them as it was typed."""

    column: str
    measure: str
    rows: NDArray
    cause: str
    example: str

    def describe(self, index: pd.Index) -> str:
        return (
            f"{self.rows.sum()} in {self.column!r} ({self.cause}, such as {self.example} "
            f"in row {index[self.rows.argmax()]})"
        )


class Reading:
    """The values that a plan asks for, one row per source, and what was found wrong with them.

    `values` starts with the bare numbers as typed, and :meth:`convert_units` completes it.
    """

    def __init__(self, frame: pd.DataFrame, plan: Plan) -> None:
        self.plan = plan
        self.index = frame.index
        self.faults: list[Fault] = []
        self.values = np.empty((len(plan.sources) + 1, len(frame)))
        self.values[-1] = np.nan
        self.text = _copy_numbers(frame, plan.positions, self.values[:-1])
        self.stated: dict[int, NDArray] = {}
        self.forms: dict[int, NDArray] = {}
        for measure, rows in plan.rows.items() if self.text else ():
            if at := [row for row in rows if row in self.text]:
                cells = read_cells(np.concatenate([self.text[r] for r in at]), units_of(measure))
                self.values[at], stated, forms = (part.reshape(len(at), -1) for part in cells)
                self.stated |= zip(at, stated, strict=True)
                self.forms |= zip(at, forms, strict=True)

    def has_weeks_and_days(self, rows: list[int]) -> bool:
        """Tell whether any of these sources has an age such as 38+5."""
        return any((self.forms[r] == Form.WEEKS_AND_DAYS).any() for r in rows if r in self.forms)

    def convert_units(self, *, censored: bool) -> None:
        """Put the values in the vocabulary's units, and note the cells that hold no number."""
        if self.plan.is_scaled:
            self.values[:-1] *= self.plan.factors
        for row, forms in self.forms.items():
            np.copyto(self.values[row], self.stated[row], where=~np.isnan(self.stated[row]))
            unreadable = forms >= (Form.UNREADABLE if censored else Form.LIMIT)
            self.values[row, unreadable] = np.nan
            at_limit = (forms == Form.LIMIT) & censored
            for marked, cause in ((unreadable, "text, not a number"), (at_limit, CENSORED)):
                if marked.any():
                    self._note(row, marked, cause, repr(str(self.text[row][marked.argmax()])))

    def refuse_text(self) -> None:
        """Refuse a column that is mostly text, or whose commas could mark thousands."""
        for row, forms in self.forms.items():
            cells, at = self.text[row], np.flatnonzero(forms >= Form.LIMIT)
            commas = at[[has_ambiguous_comma(cell) for cell in cells[at]]]
            if len(commas) or len(at) > max(np.isfinite(self.values[row]).sum(), 1):
                first, advice = at[0], ""
                if len(commas):
                    first = commas[0]
                    advice = " Its comma could mark decimals or thousands: write 3250 or 3.25."
                raise InvalidValueError(
                    f"Column {self.plan.sources[row].name!r} should hold numbers, but has text "
                    f"such as {str(cells[first])!r} in row {self.index[first]}.{advice}"
                )

    def discard_impossible(self, guess_unit: bool) -> None:
        """Turn impossible values into NaN, and note why; raise if another unit would fit."""
        plan, values = self.plan, self.values
        undated, dated = values[: plan.n_undated], values[plan.n_undated : -1]
        least, most = (
            extreme.reduce(undated, axis=1, keepdims=True, initial=np.nan)
            for extreme in (np.fmin, np.fmax)
        )
        if ((least < plan.lowest) | (most > plan.highest)).any():
            self._discard_outside(0, (undated < plan.lowest) | (undated > plan.highest), guess_unit)
        if len(dated):
            days = day_index(values[: plan.n_ages])[plan.age_rows[plan.n_undated :]]
            days += plan.offsets
            outside = outside_by_day(dated, days)
            if outside.any():
                self._discard_outside(plan.n_undated, outside, guess_unit)
        if plan.scans:
            self._check_undated_scans()
            self._check_proportions()
        if len(plan.deliveries) and len(plan.scan_ages):
            late = values[plan.scan_ages] > values[plan.deliveries[0]] + _HALF_A_DAY
            if late.any():
                for row, marked in zip(plan.scan_ages, late, strict=True):
                    self._discard(row, marked, "scan after delivery")

    def _discard(self, row: int, marked: NDArray, cause: str) -> None:
        if marked.any():
            typed = self.values[row, marked.argmax()] / self.plan.sources[row].factor
            self._note(row, marked, cause, f"{typed:g}")
            self.values[row, marked] = np.nan

    def _note(self, row: int, marked: NDArray, cause: str, example: str) -> None:
        source = self.plan.sources[row]
        if source.is_asked:
            self.faults.append(Fault(source.name, source.measure, marked, cause, example))

    def _discard_outside(self, first_row: int, outside: NDArray, guess_unit: bool) -> None:
        marked = np.flatnonzero(outside.any(axis=1)).tolist()
        for measure in dict.fromkeys(self.plan.sources[first_row + i].measure for i in marked):
            if guess_unit and measure in MEASURES:
                self._refuse_wrong_unit(measure)
        cause = "out of range for the gestational age" if first_row else "out of range"
        for i in marked:
            self._discard(first_row + i, outside[i], cause)

    def _refuse_wrong_unit(self, measure: str) -> None:
        rows = self.plan.rows[measure]
        values, weeks = self.values[rows], self.values[self.plan.age_rows[rows]]
        measured = (values > 0) & np.isfinite(values)
        impossible = (measured & outside_limits(measure, values, weeks)).sum(axis=1)
        half = measured.sum() / 2
        if impossible.sum() <= half:
            return
        typed = values / self.plan.factors[rows]
        if units := [
            unit
            for unit, factor in MEASURES[measure].units.items()
            if (measured & ~outside_limits(measure, typed * factor, weeks)).sum() > half
        ]:
            source = self.plan.sources[rows[impossible.argmax()]]
            raise UnitError(
                f"Most values of {source.name!r} are impossible in {source.unit}, but would fit "
                f"in {' or '.join(units)}. Convert them, or state the unit in the name, as in "
                f"'{measure}_{units[0]}'."
            )

    def _weeks(self, sizes: dict[str, int]) -> NDArray:
        """Return a scan's ages, judged from its sizes where they are not given."""
        weeks = self.values[self.plan.age_rows[next(iter(sizes.values()))]].copy()
        undated = np.isnan(weeks)
        weeks[undated] = age_from_sizes({m: self.values[row, undated] for m, row in sizes.items()})
        return weeks

    def _check_undated_scans(self) -> None:
        blank, rows = np.isnan(self.values), self.plan.size_rows
        if not (blank[self.plan.age_rows[rows]] & ~blank[rows]).any():
            return
        for sizes in self.plan.scans:
            weeks = self._weeks(sizes)
            for measure, row in sizes.items():
                self._discard(row, outside_limits(measure, self.values[row], weeks), _AT_ODDS)

    def _check_proportions(self) -> None:
        """Of two sizes that no one fetus could have, discard the one less typical of the age."""
        (first, second), (lowest, highest) = self.plan.pair_rows, self.plan.pair_bounds
        ratios = self.values[first] / self.values[second]
        clashes = (ratios < lowest) | (ratios > highest)
        if not clashes.any():
            return
        for pair in np.flatnonzero(clashes.any(axis=1)):
            rows = first[pair], second[pair]
            weeks = self._weeks(next(s for s in self.plan.scans if rows[0] in s.values()))
            # A size that an earlier pair discarded is NaN here, and its partner stays.
            a, b = (
                distance_from_typical(self.plan.sources[row].measure, self.values[row], weeks)
                for row in rows
            )
            self._discard(rows[0], clashes[pair] & (a >= b), _AT_ODDS)
            self._discard(rows[1], clashes[pair] & (a < b), _AT_ODDS)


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
            [dtype.kind not in "fiu" for dtype in frame.dtypes.values[positions]], bool
        )
        numbers = frame.take(positions[~is_text], axis=1).to_numpy(float, na_value=np.nan).T
        if len(numbers) == len(values):
            values[:] = numbers
            return {}
        values[~is_text] = numbers
        cells = frame.take(positions[is_text], axis=1).to_numpy(object).T
    return dict(zip(is_text.nonzero()[0].tolist(), cells, strict=True))
