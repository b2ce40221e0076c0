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
from ._ages import AGE_FORMAT, AgeFormat, from_weeks_dot_days, is_plainly_decimal, settle_format
from ._cells import Form, read_cells
from ._dates import read_dates
from ._derived import DATES_FOR, add_ages, derivable
from ._limits import DATED
from ._names import WEEKS_DOT_DAYS, apply_renames, normalise, parse_header, parse_name, role_of
from ._near_misses import could_hold, resembling
from ._plan import Plan, Source
from ._reading import Fault, Reading
from ._vocabulary import AGES, DATES, LENGTH_UNITS, MEASURES, Column, dated_by, units_of

_UNIT = one_of(*LENGTH_UNITS)
_ON_INVALID = one_of("warn", "raise")
_FEW_AGES = 20
_ENOUGH_AGES = 2000  # rows that show whether a column has two decimals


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
        self._declared_formats = self._parse_formats()

    def _set_frame(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.names = tuple(map(str, frame.columns.tolist()))
        self._header = parse_header(self.names, self.renames)
        self.columns = self._header.columns
        self._derivable = derivable(self._header.positions)
        self._kinds: list[str] = []  # of the columns' types, once they are asked for

    def _parse_formats(self) -> dict[tuple[str, int | None], str]:
        """Key a mapping of age formats by measure and visit."""
        if not isinstance(self.ga_format, Mapping):
            AGE_FORMAT.check("ga_format", self.ga_format)
            return {}
        formats = {}
        for name, age_format in self.ga_format.items():
            AGE_FORMAT.check(f"ga_format[{name!r}]", age_format)
            measure, _, visit = parse_header((name,), self.renames).columns[0]
            if measure not in AGES:
                raise ValueError(f"ga_format names {name!r}, which is none of {list(AGES)}.")
            formats[measure, visit] = age_format
        return formats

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
                if measure in AGES:
                    advice += ", or add them up if they are weeks and extra days"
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
        if not self.is_named:
            return {}
        wanted = [parse_name(name).measure for name in uses]
        for age in [m for m in wanted if m in DATES_FOR and not self.has_column(m)]:
            own, *others = DATES_FOR[age]
            wanted += [own, *others] if self.has_column(own) else [own]
        wanted = [m for m in wanted if m in self._header.positions or m not in self._derivable]
        if pairs := resembling(self.names, self.renames, tuple(dict.fromkeys(wanted))):
            read = {self.find(name) for name in ([known] if isinstance(known, str) else known)}
            pairs = [pair for pair in pairs if pair[0] not in read]
        return {
            self.names[position]: measure
            for position, measure in reversed(pairs)
            if could_hold(self.frame.iloc[:, position], measure)
        }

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
        unused = [own for own, new in self.renames if not apply_renames(self.names, {own: new})]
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

    def dates(self) -> dict[int, tuple[NDArray, NDArray]]:
        """Read every date column, by position, as days since 1970 and marks of other text."""
        at = [p for date in DATES if self.has_column(date) for p in self.locate(date).values()]
        return read_dates({position: self.frame.iloc[:, position] for position in at})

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
        return frame if self.is_named else frame.to_numpy(float, copy=True)

    def beside(
        self, values: NDArray, names: Sequence[str], in_place_of: Sequence[int] | None = None
    ) -> pd.DataFrame | NDArray:
        """Return a new frame: this table, followed by the columns of `values`.

        An array without names could not tell the new columns from the old. It gives `values`
        alone, or else itself with `values` at the positions `in_place_of`.
        """
        if self.is_named:
            added = pd.DataFrame(values, self.frame.index, as_header(tuple(names)), copy=False)
            return pd.concat([self.frame, added], axis=1)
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
        self, scans: Sequence[str], values: Sequence[str], **options: bool
    ) -> tuple[dict[str, NDArray], list[Fault]]:
        if not self._header.positions.keys().isdisjoint(DATES):
            return self._read_with_dates(scans, values, **options)
        return self._read_numbers(scans, values, **options)

    def _read_numbers(
        self, scans: Sequence[str], values: Sequence[str], **options: bool
    ) -> tuple[dict[str, NDArray], list[Fault]]:
        reading = self._load(scans, values, **options)
        outputs = reading.plan.outputs
        return {name: reading.values[rows].T for name, rows in outputs.items()}, reading.faults

    def _read_with_dates(
        self, scans: Sequence[str], values: Sequence[str], **options: bool
    ) -> tuple[dict[str, NDArray], list[Fault]]:
        named = parse_header((*scans, *values), self.renames).columns
        asked = {column.measure for column in named}
        dating = {dated_by(measure) for measure in asked - {"crl"} if measure in DATED}
        table, faults = self.with_ages(asked | dating if options["check"] else asked)
        if asked.isdisjoint(DATES):
            faults = [fault for fault in faults if not asked.isdisjoint(DATES_FOR)]
        else:
            frame, faults = table.frame.copy(deep=False), [f for f in faults if f.measure in AGES]
            for position, (days, unreadable) in self.dates().items():
                frame.isetitem(position, days)
                if unreadable.any() and self.columns[position].measure in asked:
                    faults.append(self.date_fault(position, unreadable))
            table = table.like(frame)
        arrays, others = table._read_numbers(scans, values, **options)
        return arrays, faults + others

    def date_fault(self, position: int, unreadable: NDArray) -> Fault:
        """Describe the cells of a date column that are no date."""
        example = repr(str(self.frame.iat[unreadable.argmax(), position]))
        measure = self.columns[position].measure
        return Fault(self.names[position], measure, unreadable, "not a date", example)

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
            self._header.plans[request] = self._plan(scans, values, check)
        reading = Reading(self.frame, self._header.plans[request])
        for age, rows in reading.plan.in_weeks.items():
            for row in self._in_weeks_dot_days(reading, age, rows):
                reading.values[row] = from_weeks_dot_days(reading.values[row])
        reading.convert_units(censored=censored)
        if refuses:
            reading.refuse_text()
        if check:
            reading.discard_impossible(self.guess_unit and refuses)
        return reading

    def _in_weeks_dot_days(self, reading: Reading, age: str, rows: list[int]) -> list[int]:
        """Pick the columns of one age in which 38.6 means 38+6."""
        declared, general = {}, self.ga_format
        if isinstance(general, Mapping):
            declared = self._declared_formats
            general = declared.get((age, None), "auto")
        picked, doubtful = [], []
        for row in rows:
            source = reading.plan.sources[row]
            own = declared.get((age, source.visit))
            if own == WEEKS_DOT_DAYS or (own is None and source.unit == WEEKS_DOT_DAYS):
                picked.append(row)
            elif (own or general) != "decimal":
                doubtful.append(row)
        if not doubtful or (general == "auto" and not self.checks_ranges):
            return picked
        is_decimal = is_plainly_decimal(reading.values[doubtful, :_ENOUGH_AGES])
        doubtful = [row for row, plain in zip(doubtful, is_decimal, strict=True) if not plain]
        if doubtful and general == "auto":
            numbers, name = reading.values[doubtful], reading.plan.sources[doubtful[0]].name
            beside_text = reading.has_weeks_and_days(reading.plan.rows[age])
            shown = settle_format(numbers, beside_text=beside_text, name=repr(name))
            earlier = self.age_formats.get(age)
            if shown is None or (earlier == WEEKS_DOT_DAYS and numbers.shape[1] < _FEW_AGES):
                shown = earlier
            if shown != WEEKS_DOT_DAYS:
                return picked
            self.age_formats[age] = shown
        return picked + doubtful

    def _scan_positions(self, measure: str, visits: list[int | None]) -> list[int | None]:
        found = self.locate(measure)
        if None in found and visits != [None]:
            if len(found) == 1 and (len(visits) == 1 or not self.columns[found[None]].per_scan):
                return [found[None]] * len(visits)
            raise ValueError(
                f"Column {self.names[found[None]]!r} has no visit number, but other scan "
                "columns do. Number it, or drop it."
            )
        return [found.get(visit) for visit in visits]

    def _plan(self, scans: Sequence[str], values: Sequence[str], check: bool) -> Plan:
        visits = self.visits(*scans)
        wanted: dict[str, Any] = {m: self._scan_positions(m, visits) for m in scans}
        asked = [position for at in wanted.values() for position in at if position is not None]
        singles = {name: self.position(name) for name in values}
        asked += singles.values()
        ages = {position: self._age_of(position, asked) if check else None for position in asked}
        sources = []
        for p in dict.fromkeys([*asked, *ages.values()]):
            if p is not None:
                measure, _, visit = self.columns[p]
                unit = self.unit_of(p)
                sources.append(
                    Source(p, self.names[p], measure, visit, *unit, ages.get(p), p in ages)
                )
        return Plan(sources, wanted | singles)

    def _age_of(self, position: int, asked: list[int]) -> int | None:
        measure, _, visit = self.columns[position]
        if measure not in DATED or not self.has_column(dated_by(measure)):
            return None
        age = self.locate(dated_by(measure)).get(visit)
        # Screening reads CRL in place of the age, and then has no use for a `ga` column.
        return age if measure != "crl" or age in asked else None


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
