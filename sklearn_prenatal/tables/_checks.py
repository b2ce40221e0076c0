"""Discarding impossible values, and telling a wrong unit from a few slips."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..exceptions import InvalidValueError, UnitError
from ._limits import BIOMETRY, age_from_sizes, day_index, out_of_proportion, outside_limits
from ._vocabulary import MEASURES

DATED_BY = {**dict.fromkeys([*BIOMETRY, "efw"], "ga"), "birth_weight": "ga_delivery"}
_HALF_A_DAY = 0.5 / 7


@dataclass(eq=False)
class Reading:
    """One measure's values, of shape (visits, n), with each visit's column name and unit."""

    measure: str
    values: NDArray
    names: list[str]
    units: list[tuple[str, float]]
    index: pd.Index
    problems: list[str] = field(default_factory=list)

    def discard(self, marked: NDArray, cause: str) -> None:
        """Turn the marked values into NaN, and note why."""
        for visit in np.flatnonzero(marked.any(axis=1)):
            typed = self.values[visit, marked[visit].argmax()] / self.units[visit][1]
            self._note(visit, marked[visit], cause, f"{typed:g}")
        self.values[marked] = np.nan

    def note_text(self, visit: int, column: pd.Series, unreadable: NDArray) -> None:
        """Note the cells that hold no number, or refuse a column that is mostly such cells."""
        example = repr(str(column.iloc[unreadable.argmax()]))
        if unreadable.sum() > max(np.isfinite(self.values[visit]).sum(), 1) or "," in example:
            advice = " Read the file with its `decimal` or `thousands` sign." * ("," in example)
            raise InvalidValueError(
                f"Column {self.names[visit]!r} should hold numbers, but has text such as "
                f"{example} in row {self.index[unreadable.argmax()]}.{advice}"
            )
        self._note(visit, unreadable, "text, not a number", example)

    def _note(self, visit: int, marked: NDArray, cause: str, example: str) -> None:
        self.problems.append(
            f"{marked.sum()} in {self.names[visit]!r} ({cause}, such as {example} "
            f"in row {self.index[marked.argmax()]})"
        )

    def check_limits(self, days: NDArray | None) -> None:
        """Discard what lies outside the limits, unless another unit explains it."""
        impossible = outside_limits(self.measure, self.values, days)
        if impossible.any():
            self._refuse_wrong_unit(impossible, days)
            cause = "out of range" if days is None else "out of range for the gestational age"
            self.discard(impossible, cause)

    def _refuse_wrong_unit(self, impossible: NDArray, days: NDArray | None) -> None:
        measured = (self.values > 0) & np.isfinite(self.values)
        half = measured.sum() / 2
        if self.measure not in MEASURES or (impossible & measured).sum() <= half:
            return
        typed = self.values / np.array([factor for _, factor in self.units])[:, None]
        fitting = {
            unit: (measured & ~outside_limits(self.measure, typed * factor, days)).sum()
            for unit, factor in MEASURES[self.measure].units.items()
        }
        if units := [unit for unit, count in fitting.items() if count > half]:
            visit = (impossible & measured).sum(axis=1).argmax()
            raise UnitError(
                f"Most values of {self.names[visit]!r} are impossible in {self.units[visit][0]}, "
                f"but would fit in {' or '.join(units)}. Convert them, or state the unit in the "
                f"name, as in '{self.measure}_{units[0]}'."
            )


def discard_impossible(dated: list[tuple[Reading, Reading | None]]) -> None:
    """Check readings, each paired with the ages that date it, in place."""
    ages = dict.fromkeys(age for _, age in dated if age is not None)
    for age in ages:
        age.check_limits(None)
    days = {age: day_index(age.values) for age in ages}
    for reading, dates in dated:
        if reading not in ages:
            reading.check_limits(None if dates is None else days[dates])
    _check_sizes_together([(reading, age) for reading, age in dated if reading.measure in BIOMETRY])
    by_measure = {reading.measure: reading for reading, _ in dated}
    if "ga" in by_measure and "ga_delivery" in by_measure:
        late = by_measure["ga"].values > by_measure["ga_delivery"].values + _HALF_A_DAY
        if late.any():
            by_measure["ga"].discard(late, "scan after delivery")


def _check_sizes_together(dated: list[tuple[Reading, Reading | None]]) -> None:
    readings = {reading.measure: reading for reading, _ in dated}
    if len(readings) < 2 or len({reading.values.shape for reading in readings.values()}) > 1:
        return
    sizes = {measure: reading.values for measure, reading in readings.items()}
    weeks = np.full_like(dated[0][0].values, np.nan)
    for age in dict.fromkeys(age for _, age in dated if age is not None):
        weeks = np.fmax(weeks, age.values)
    undated = np.isnan(weeks) & ~np.isnan(np.fmax.reduce(list(sizes.values())))
    cause = "at odds with the scan's other sizes"
    if undated.any():
        weeks[undated] = age_from_sizes({name: size[undated] for name, size in sizes.items()})
        days = day_index(weeks)
        for measure, reading in readings.items():
            reading.discard(undated & outside_limits(measure, reading.values, days), cause)
    for measure, marked in out_of_proportion(sizes, weeks):
        readings[measure].discard(marked, cause)
