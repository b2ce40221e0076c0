"""A user's table, read as checked numbers in the units of the vocabulary."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..exceptions import InvalidValueError, InvalidValueWarning
from ._cells import decimal_weeks, read_cells
from ._checks import DATED_BY, Reading, discard_impossible
from ._vocabulary import AGES, LENGTH_UNITS, MEASURES, normalise, parse_layout, parse_name

Positions = tuple[int | None, ...]  # a measure's column at each visit


def as_frame(X: Any) -> pd.DataFrame | None:
    """Return a table with named columns as a pandas frame, and anything else as None."""
    if isinstance(X, pd.DataFrame):
        return X if any(isinstance(name, str) for name in X.columns) else None
    if nw.dependencies.is_into_dataframe(X):
        table = nw.from_native(X, eager_only=True)
        return pd.DataFrame({column.name: column.to_numpy() for column in table.iter_columns()})
    return None


class Table:
    """A view of a table that reads its columns by measure, and never changes it.

    Parameters
    ----------
    X : DataFrame
        A pandas or polars frame with one row per pregnancy.
    columns : dict, optional
        The user's own names, whole or without their visit, mapped to the vocabulary.
    unit : {"mm", "cm"}, default="mm"
        The unit of lengths whose name states none.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        See :func:`parse_gestational_age`.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible values become NaN with a warning, or an error.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal.tables import Table
    >>> X = pd.DataFrame({"GA_1": ["20+0"], "AC (cm)_1": [15.2], "ga_days_2": [224]})
    >>> Table(X).read(["ga", "ac"])
    {'ga': array([[20., 32.]]), 'ac': array([[152.,  nan]])}
    """

    def __init__(
        self,
        X: Any,
        *,
        columns: Mapping[str, str] | None = None,
        unit: str = "mm",
        ga_format: str = "auto",
        on_invalid: str = "warn",
    ) -> None:
        frame = X if isinstance(X, pd.DataFrame) else as_frame(X)
        if frame is None:
            raise TypeError(f"Expected a table with named columns, not {type(X).__name__}.")
        if unit not in LENGTH_UNITS:
            raise ValueError(f"unit must be 'mm' or 'cm', not {unit!r}.")
        if on_invalid not in ("warn", "raise"):
            raise ValueError(f"on_invalid must be 'warn' or 'raise', not {on_invalid!r}.")
        self.frame = frame
        self.names = tuple(map(str, frame.columns.tolist()))
        self.renames = tuple((columns or {}).items())
        self.layout = parse_layout(self.names, self.renames)
        self.unit = unit
        self.ga_format = ga_format
        self.on_invalid = on_invalid

    def __len__(self) -> int:
        return len(self.frame)

    def has(self, measure: str) -> bool:
        """Tell whether any column holds `measure`, which may be outside the vocabulary."""
        return normalise(measure) in self.layout.positions

    def visits(self, *measures: str) -> list[int | None]:
        """List the visits at which any of `measures` has a column; None is an unnumbered one."""
        found = {v for m in measures for v in self.layout.positions.get(normalise(m), ())}
        return [*sorted(visit for visit in found if visit is not None)] or [None]

    def position(self, name: str) -> int:
        """Find one column by its own name, or else by its measure and visit."""
        if self.names.count(name) == 1:
            return self.names.index(name)
        measure, _, visit = parse_name(name)
        found = self.locate(measure)
        if visit is None and len(found) == 1:
            return next(iter(found.values()))
        if visit not in found:
            held = [self.names[position] for position in found.values()]
            raise ValueError(f"One column {name!r} is needed, but the table has {held}.")
        return found[visit]

    def column(self, name: str) -> pd.Series:
        """Return one column as it was typed."""
        return self.frame.iloc[:, self.position(name)]

    def numbers(self, name: str) -> NDArray:
        """Return one column as checked numbers."""
        return self.read(values=[name])[name]

    def read(
        self, scans: Sequence[str] = (), values: Sequence[str] = (), *, check: bool = True
    ) -> dict[str, NDArray]:
        """Read measures as new arrays, with impossible values as NaN and one warning for all.

        Sizes and weights are judged against the gestational ages that the table holds. A scan
        after delivery loses its `ga`, where `ga_delivery` is among `values`.

        Parameters
        ----------
        scans : list of str
            Measures to read at every visit, giving arrays of shape (n, visits) whose columns
            are ``visits(*scans)``. A missed visit is NaN; a per-pregnancy column is repeated.
        values : list of str
            Single columns, giving arrays of shape (n,).
        check : bool, default=True
            False keeps impossible numbers and reports nothing. Unreadable text is still NaN.

        Returns
        -------
        dict of ndarray
            Keyed by the given names.
        """
        visits = self.visits(*scans)
        wanted = {name: self._scan_positions(normalise(name), visits) for name in scans}
        wanted |= {name: (self.position(name),) for name in values}
        ages = {name: self._age_positions(at) for name, at in wanted.items() if check}
        groups = list(dict.fromkeys([*wanted.values(), *filter(None, ages.values())]))
        readings = dict(zip(groups, self._load(groups), strict=True))
        if check:
            asked = [readings[at] for at in dict.fromkeys(wanted.values())]
            dated = [(readings[at], readings.get(ages[name])) for name, at in wanted.items()]
            discard_impossible(dated)
            self.report(problem for reading in asked for problem in reading.problems)
        return {
            name: readings[at].values.T if name in scans else readings[at].values[0]
            for name, at in wanted.items()
        }

    def beside(self, values: NDArray, names: Sequence[str]) -> pd.DataFrame:
        """Return a new frame: this table, followed by the columns of `values`."""
        added = pd.DataFrame(values, self.frame.index, _header(tuple(names)), copy=False)
        return pd.concat([self.frame, added], axis=1)

    def report(self, problems: Iterable[str]) -> None:
        """Warn once of impossible values, or raise, as `on_invalid` says."""
        text = "; ".join(problems)
        if text and self.on_invalid == "raise":
            raise InvalidValueError(f"Impossible values: {text}.")
        if text:
            message = f"Impossible values were treated as missing: {text}."
            warnings.warn(message, InvalidValueWarning, stacklevel=4)

    def unit_of(self, position: int, names: tuple[str, ...] | None = None) -> tuple[str, float]:
        """Return a column's unit and its size in the vocabulary's; `names` is another header."""
        layout = self.layout if names is None else parse_layout(names, self.renames)
        measure, unit, _ = layout.columns[position]
        if measure not in MEASURES:
            return "", 1.0
        units = MEASURES[measure].units
        if unit is None:
            unit = next((u for u in (self.unit, f"{self.unit}2") if u in units), next(iter(units)))
        return unit, units[unit]

    def locate(self, measure: str) -> dict[int | None, int]:
        """Return the position of a measure's column at each of its visits."""
        if measure not in self.layout.positions:
            raise ValueError(
                f"The table has no {measure!r} column. Rename yours, or pass "
                f"columns={{'your name': {measure!r}}}. It has: {_abridged(self.names)}."
            )
        found = self.layout.positions[measure]
        for claims in found.values():
            if len(claims) > 1:
                names = [self.names[position] for position in claims]
                raise ValueError(f"Duplicate columns: {names} all hold {measure!r}. Keep one.")
        return {visit: claims[0] for visit, claims in found.items()}

    def _scan_positions(self, measure: str, visits: list[int | None]) -> Positions:
        found = self.locate(measure)
        if None in found and visits != [None]:
            if len(found) == 1 and (len(visits) == 1 or not parse_name(measure).per_scan):
                return (found[None],) * len(visits)
            raise ValueError(
                f"Column {self.names[found[None]]!r} has no visit number, but other scan "
                "columns do. Number it, or drop it."
            )
        return tuple(found.get(visit) for visit in visits)

    def _measure(self, positions: Positions) -> str:
        return next(self.layout.columns[p].measure for p in positions if p is not None)

    def _age_positions(self, positions: Positions) -> Positions:
        """Find the columns that date these, or none."""
        age = DATED_BY.get(self._measure(positions))
        if age not in self.layout.positions:
            return ()
        found = self.locate(age)
        dates = tuple(
            None if p is None else found.get(self.layout.columns[p].visit) for p in positions
        )
        return () if dates.count(None) == len(dates) else dates

    def _load(self, groups: list[Positions]) -> list[Reading]:
        """Convert groups of columns to the vocabulary's units, asking pandas only once."""
        used = sorted({position for group in groups for position in group} - {None})  # type: ignore[type-var]
        part = self.frame.take(used, axis=1)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in part.dtypes.values):
            numbers = dict(zip(used, part.to_numpy(dtype=float).T, strict=True))
        else:
            numbers = {}
        return [self._load_group(group, numbers) for group in groups]

    def _load_group(self, positions: Positions, numbers: Mapping[Any, NDArray]) -> Reading:
        measure = self._measure(positions)
        values = np.full((len(positions), len(self)), np.nan)
        names = ["" if p is None else self.names[p] for p in positions]
        units = [("", 1.0) if p is None else self.unit_of(p) for p in positions]
        typed = {}
        for row, position in enumerate(positions):
            if position in numbers:
                values[row] = numbers[position]
            elif position is not None:
                spellings = MEASURES[measure].units if measure in MEASURES else {}
                typed[row] = read_cells(self.frame.iloc[:, position], spellings)
                values[row] = typed[row].bare
        in_weeks = [row for row, (unit, _) in enumerate(units) if unit == "weeks"]
        if measure in AGES and in_weeks:
            beside_text = any(not np.isnan(cells.stated).all() for cells in typed.values())
            values[in_weeks] = decimal_weeks(
                values[in_weeks],
                self.ga_format,
                beside_text=beside_text,
                name=repr(names[in_weeks[0]]),
            )
        for row, (_, factor) in enumerate(units):
            if factor != 1:
                values[row] *= factor
        reading = Reading(measure, values, names, units, self.frame.index)
        for row, cells in typed.items():
            np.copyto(values[row], cells.stated, where=~np.isnan(cells.stated))
            if cells.unreadable.any():
                reading.note_text(row, self.frame.iloc[:, positions[row]], cells.unreadable)
        return reading


@lru_cache(maxsize=256)
def _header(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def _abridged(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
