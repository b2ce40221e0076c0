"""A user's table, read as checked numbers in the units of the vocabulary."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import lru_cache
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import one_of
from .._warnings import warn
from ..exceptions import InvalidValueError, InvalidValueWarning
from ._ages import AgeFormat, convert_weeks_dot_days, declared_formats
from ._cells import Form, read_cells
from ._derived import DATES_FOR, add_ages, derivable, in_days
from ._names import apply_renames, normalise, parse_header, parse_name, role_of
from ._near_misses import near_misses
from ._plan import make_plan
from ._reading import Fault, Reading
from ._two_columns import add_remainders
from ._vocabulary import DATES, LENGTH_UNITS, MEASURES, Column, units_of

_UNIT = one_of(*LENGTH_UNITS)
_ON_INVALID = one_of("warn", "raise")
_HANDED_ON = "sklearn_prenatal"  # the key in a frame's attrs


def as_frame(X: Any) -> pd.DataFrame | None:
    """Return a table with named columns as a pandas frame, and anything else as None."""
    if isinstance(X, pd.DataFrame):
        if isinstance(X.columns, pd.MultiIndex):  # as from DataFrame.pivot: ("ac", 1) is ac_1
            return X.set_axis(["_".join(map(str, name)).strip("_") for name in X.columns], axis=1)
        is_named = X.columns.inferred_type == "string" or any(isinstance(n, str) for n in X.columns)
        return X if is_named else None
    if nw.dependencies.is_into_dataframe(X):
        table = nw.from_native(X, eager_only=True)
        return pd.DataFrame({column.name: column.to_numpy() for column in table.iter_columns()})
    return None


class Table:
    """A view of a table that reads its columns by measure, and never changes it.

    Every estimator reads its input through one, so it shows what the estimators see.

    Parameters
    ----------
    X : DataFrame
        A pandas or polars frame with one row per pregnancy.
    columns : dict, optional
        Your own column names, whole or without their visit, mapped to the library's, as in
        ``{"FL_Rt": "fl"}``. A name mapped to None is not read.
    unit : {"mm", "cm"}, default="mm"
        The unit of lengths whose name states none.
    ga_format : {"auto", "decimal", "weeks.days"} or dict, default="auto"
        How to read an age of 38.6; see :func:`parse_gestational_age`. A dict gives the format
        column by column, as in ``{"ga_delivery": "weeks.days"}``.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible values become NaN with a warning, or an error.
    guess_unit : bool, default=True
        Whether to raise where most values of a measure would fit another unit. With False they
        are impossible values like any other.

    See Also
    --------
    describe_columns : How each column of a table is read.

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
        columns: Mapping[str, str | None] | None = None,
        unit: str = "mm",
        ga_format: AgeFormat = "auto",
        on_invalid: str = "warn",
        guess_unit: bool = True,
    ) -> None:
        frame = X if isinstance(X, pd.DataFrame) and X.columns.nlevels == 1 else as_frame(X)
        if frame is None:
            raise TypeError(f"Expected a table with named columns, not {type(X).__name__}.")
        _UNIT.check("unit", unit)
        _ON_INVALID.check("on_invalid", on_invalid)
        if handed_on := frame.attrs.get(_HANDED_ON):
            columns = handed_on["columns"] | dict(columns or {})
            ga_format = handed_on["ga_format"] if ga_format == "auto" else ga_format
        self.renames = tuple((columns or {}).items())
        self.unit = unit
        self.ga_format = ga_format
        self.on_invalid = on_invalid
        self.guess_unit = guess_unit
        self.is_named = True  # False where the names are those of an array's positions
        self.checks_ranges = True
        self.has_index = isinstance(X, pd.DataFrame)
        self.age_formats: dict[str, str] = {}  # what earlier values have shown, by measure
        self._set_frame(frame)
        frame, self.added_to = add_remainders(frame, self.names, self.renames)
        if self.added_to:
            self._set_frame(frame)
        self._declared_formats = declared_formats(self.ga_format, self.renames)

    def _set_frame(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.names = tuple(map(str, frame.columns.tolist()))
        self._header = parse_header(self.names, self.renames)
        self.columns = self._header.columns
        self._derivable = derivable(self._header.positions)
        self._kinds: list[str] = []  # of the columns' types, once they are asked for

    def __len__(self) -> int:
        return len(self.frame)

    def like(self, frame: pd.DataFrame) -> Self:
        """Return a view of another frame, read with this table's names and options."""
        table = copy(self)
        table._set_frame(frame)
        return table

    def _usual(self, measure: str) -> str:
        if measure in self._header.positions:
            return measure
        column = parse_name(measure)
        return column.measure if column.visit is None else normalise(measure)

    def has(self, measure: str) -> bool:
        """Tell whether a column holds `measure`, at any visit, or the table's dates give it."""
        measure = self._usual(measure)
        return measure in self._header.positions or measure in self._derivable

    def has_column(self, measure: str) -> bool:
        """Tell whether a column holds `measure` itself, at any visit."""
        return self._usual(measure) in self._header.positions

    def visits(self, *measures: str) -> list[int | None]:
        """List the visits at which any of `measures` has a column; None is an unnumbered one."""
        names = list(map(self._usual, measures))
        if "ga" in names and "ga" in self._derivable:
            names.append("scan_date")
        found = {visit for name in names for visit in self._header.positions.get(name, ())}
        return [*sorted(visit for visit in found if visit is not None)] or [None]

    def locate(self, measure: str) -> dict[int | None, int]:
        """Return the position of a measure's column at each of its visits."""
        measure = self._usual(measure)
        if measure not in self._header.positions:
            self.refuse_near_misses([measure])
            dates = ""
            if measure in DATES_FOR:
                own, *others = DATES_FOR[measure]
                dates = f" Dates serve too: {own} with {' or '.join(others[:2])}."
            raise ValueError(
                f"The table has no {measure!r} column. Rename yours, or pass "
                f"columns={{'your name': {measure!r}}}.{dates} It has: {abridged(self.names)}."
            )
        found = self._header.positions[measure]
        for claims in found.values():
            if len(claims) > 1:
                names = [self.names[position] for position in claims]
                advice = f"Keep one, or dismiss one with columns={{{names[-1]!r}: None}}"
                raise ValueError(f"Duplicate columns: {names} all hold {measure!r}. {advice}.")
        return {visit: claims[0] for visit, claims in found.items()}

    def find(self, name: str) -> int | None:
        """Find one column by its own name, else by its measure and visit, else by its letters."""
        if self.names.count(name) == 1 and self.names.index(name) not in self._header.dismissed:
            return self.names.index(name)
        measure, _, visit = parse_header((name,), self.renames).columns[0]
        if measure in self._header.positions:
            found = self.locate(measure)
            if visit is None and len(found) == 1:
                return next(iter(found.values()))
            if visit in found:
                return found[visit]
        claims = _by_letters(self.names).get(_letters(name), [])
        claims = [position for position in claims if position not in self._header.dismissed]
        if len(claims) > 1:
            twins = [self.names[position] for position in claims]
            raise ValueError(f"Duplicate columns: {twins} could all be {name!r}. Keep one.")
        return claims[0] if claims else None

    def position(self, name: str) -> int:
        """Find one column as :meth:`find` does, and refuse a table without it."""
        if (position := self.find(name)) is None:
            held = [self.names[p] for p in self.locate(parse_name(name).measure).values()]
            raise ValueError(f"One column {name!r} is needed, but the table has {held}.")
        return position

    def measure(self, name: str) -> str:
        """Return what one column measures, after the user's renaming."""
        return name if name in self._derivable else self.columns[self.position(name)].measure

    def role(self, position: int) -> str:
        """Call a column an "id", a "date", a fact of the "birth" or "dismissed"; else give ""."""
        if position in self._header.dismissed:
            return "dismissed"
        if not self.is_named:
            return ""
        self._kinds = self._kinds or [dtype.kind for dtype in self.frame.dtypes]
        return "date" if self._kinds[position] == "M" else role_of(self.columns[position].measure)

    def unit_of(self, position: int, names: tuple[str, ...] | None = None) -> tuple[str, float]:
        """Return a column's unit and its size in the vocabulary's; `names` is another header."""
        header = self._header if names is None else parse_header(names, self.renames)
        measure, unit, _ = header.columns[position]
        if measure not in MEASURES:
            return "", 1.0
        units = MEASURES[measure].units
        if unit is None:
            unit = next((u for u in (self.unit, f"{self.unit}2") if u in units), next(iter(units)))
        return unit, units.get(unit, 1.0)

    def near_misses(self, uses: Iterable[str], known: Iterable[str] = ()) -> dict[str, str]:
        """Map each unread column that resembles an input in `uses` that is lacking, to that input.

        `known` names the columns that the caller reads under their own name.
        """
        return near_misses(self, uses, known) if self.is_named else {}

    def refuse_near_misses(self, uses: Iterable[str], known: Iterable[str] = ()) -> None:
        """Refuse a table in which :meth:`near_misses` finds any."""
        for name, measure in reversed(self.near_misses(uses, known).items()):
            stem = name
            if parse_name(name).visit is not None and Column(measure).per_scan:
                stem = name.rstrip("0123456789").rstrip("_ .")
            raise ValueError(
                f"Column {name!r} is not read, but resembles {measure!r}, which the table lacks. "
                f"Pass columns={{{stem!r}: {measure!r}}} if it holds that, or "
                f"columns={{{stem!r}: None}} if it does not."
            )

    def refuse_unused_renames(self) -> None:
        """Refuse a `columns` mapping that names a column which the table does not have."""
        names = (*self.names, *self.added_to)
        unused = [own for own, new in self.renames if not apply_renames(names, {own: new})]
        if unused:
            raise ValueError(
                f"The table does not have the columns {unused} that were named. "
                f"It has: {abridged(self.names)}."
            )

    def column(self, name: str) -> pd.Series:
        """Return one column as it was typed."""
        return self.frame.iloc[:, self.position(name)]

    def numbers(self, name: str) -> NDArray:
        """Return one column as checked numbers."""
        return self.read(values=[name])[name]

    def read(
        self,
        scans: Sequence[str] = (),
        values: Sequence[str] = (),
        *,
        check: bool = True,
        quiet: bool = False,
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
            Single columns, giving arrays of shape (n,). Dates are days since 1970.
        check : bool, default=True
            False keeps impossible numbers and reports nothing. Unreadable text is still NaN.
        quiet : bool, default=False
            True discards impossible values without reporting them. A wrong unit still raises.

        Returns
        -------
        dict of ndarray
            Keyed by the given names.
        """
        arrays, faults = self._read(scans, values, check=check, refuses=True)
        if check and not quiet:
            self.report(fault.describe(self.frame.index) for fault in faults)
        return arrays

    def inspect(
        self, scans: Sequence[str] = (), values: Sequence[str] = (), *, censored: bool = False
    ) -> tuple[dict[str, NDArray], list[Fault]]:
        """Read as :meth:`read` does, but return the faults of cells instead of telling them.

        With `censored`, ``<0.1`` is read as 0.1, and marked by a fault whose cause is `CENSORED`.
        """
        return self._read(scans, values, check=True, refuses=False, censored=censored)

    def own_numbers(self, positions: Sequence[int], *, ranges: bool = True) -> list[NDArray]:
        """Return columns as floats in their own units, which may be views of the caller's data.

        A column of finite floats is not copied, so a national cohort is held in memory only once.
        Without `ranges` the limits of measures do not apply, as after scaling.
        """
        if not self.is_named and not self.checks_ranges:
            cells = self.frame.to_numpy()
            return [cells[:, position] for position in positions]
        series = [column for _, column in self.frame.items()]
        numbers, is_checked = {}, {}
        for position in positions:
            dtype, has_range = series[position].dtype, self.columns[position].measure in MEASURES
            if isinstance(dtype, np.dtype) and dtype.kind in "fiub" and not (ranges and has_range):
                numbers[position] = np.asarray(series[position].to_numpy(), dtype=float)
                if not np.isinf(numbers[position]).any():
                    continue
            is_checked[position] = ranges or not has_range
        for check in set(is_checked.values()):
            names = {p: self.names[p] for p in is_checked if is_checked[p] == check}
            read = self.read(values=list(names.values()), check=check)
            for position, name in names.items():
                numbers[position] = read.pop(name) / self.unit_of(position)[1]
                numbers[position][np.isinf(numbers[position])] = np.nan
        return [numbers[position] for position in positions]

    def in_unit(self, position: int, factor: float) -> pd.Series:
        """Return a column as numbers of `factor` times the vocabulary's unit.

        Nothing is checked and unreadable text stays, for the estimator to report.
        """
        name, column = self.names[position], self.frame.iloc[:, position]
        reading = self._load((), (name,), check=False, refuses=True)
        numbers = pd.Series(reading.values[0] / factor, column.index)
        bare, _, forms = read_cells(column, units_of(self.columns[position].measure))
        if (no_day := np.isinf(numbers) & np.isfinite(bare)).any():  # 38.8 as weeks.days
            numbers = numbers.astype(object).mask(no_day, column.astype(str) + " (weeks.days)")
        if (unreadable := forms >= Form.LIMIT).any():
            numbers = numbers.astype(object).mask(unreadable, column.array)
        return numbers

    def with_ages(self, ages: Iterable[str] = tuple(DATES_FOR)) -> tuple[Self, list[Fault]]:
        """Return a view in which the dates have filled in `ages`, and the faults of those dates."""
        if not (wanted := [age for age in ages if age in self._derivable]):
            return self, []
        stated = copy(self)
        stated._derivable = frozenset()
        frame, faults = add_ages(stated, wanted)
        table = self.like(frame)
        table._derivable = frozenset()
        return table, faults

    def as_given(self, frame: pd.DataFrame) -> pd.DataFrame | NDArray:
        """Return a transformer's result as a frame, or as an array if that is what it was given."""
        if not self.is_named:
            return frame.to_numpy(float, copy=True)
        if self.renames or self.ga_format != "auto":  # so that later steps read it as this one did
            frame = frame.copy(deep=False)
            frame.attrs[_HANDED_ON] = {"columns": dict(self.renames), "ga_format": self.ga_format}
        return frame

    def beside(
        self, values: NDArray, names: Sequence[str], in_place_of: Sequence[int] | None = None
    ) -> pd.DataFrame | NDArray:
        """Return a new frame: this table, followed by the columns of `values`.

        An array without names could not tell the new columns from the old. It gives `values`
        alone, or else itself with `values` at the positions `in_place_of`.
        """
        if self.is_named:
            added = pd.DataFrame(values, self.frame.index, as_header(tuple(names)), copy=False)
            return self.as_given(pd.concat([self.frame, added], axis=1))
        if in_place_of is None:
            return values
        result = self.frame.to_numpy(float, copy=True)
        result[:, in_place_of] = values
        return result

    def report(self, problems: Iterable[str]) -> None:
        """Warn once of impossible values, or raise, as `on_invalid` says."""
        text = "; ".join(problems)
        if text and self.on_invalid == "raise":
            raise InvalidValueError(f"Impossible values: {text}.")
        if text:
            warn(f"Impossible values were treated as missing: {text}.", InvalidValueWarning)

    def _read(
        self, scans: Sequence[str], values: Sequence[str], *, check: bool, **options: bool
    ) -> tuple[dict[str, NDArray], list[Fault]]:
        table, faults = self, list[Fault]()
        if not self._header.positions.keys().isdisjoint(DATES):
            named = parse_header((*scans, *values), self.renames).columns
            table, faults = in_days(self, {column.measure for column in named}, check)
        reading = table._load(scans, values, check=check, **options)
        arrays = {name: reading.values[rows].T for name, rows in reading.plan.outputs.items()}
        return arrays, faults + reading.faults

    def _load(
        self,
        scans: Sequence[str],
        values: Sequence[str],
        *,
        check: bool,
        refuses: bool,
        censored: bool = False,
    ) -> Reading:
        check = check and self.checks_ranges
        request = tuple(scans), tuple(values), check, self.unit
        if request not in self._header.plans:
            self._header.plans[request] = make_plan(self, scans, values, check)
        reading = Reading(self.frame, self._header.plans[request])
        if self.checks_ranges or self.ga_format != "auto":
            convert_weeks_dot_days(reading, self._declared_formats, self.age_formats)
        reading.convert_units(censored=censored)
        if refuses:
            reading.refuse_text()
        if check:
            reading.discard_impossible(self.guess_unit and refuses)
        return reading


@lru_cache(maxsize=256)
def as_header(names: tuple[str, ...]) -> pd.Index:
    """Return names as an index, which pandas is slow to build."""
    return pd.Index(names)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


@lru_cache(maxsize=64)
def _by_letters(names: tuple[str, ...]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault(_letters(name), []).append(position)
    return positions


def abridged(names: Sequence[str]) -> str:
    """List the first dozen names, for a message."""
    return ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
