"""A user's table, read as checked numbers in the units of the vocabulary."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd
from numpy.typing import NDArray

from ..exceptions import InvalidValueError, InvalidValueWarning
from ._cells import read_cells
from ._limits import DATED
from ._load import load
from ._plan import Plan, Source
from ._vocabulary import (
    AGES,
    LENGTH_UNITS,
    MEASURES,
    dated_by,
    normalise,
    parse_layout,
    parse_name,
    units_of,
)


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
    guess_unit : bool, default=True
        Whether to raise where most values of a measure would fit another unit. With False they
        are impossible values like any other.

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
        guess_unit: bool = True,
    ) -> None:
        frame = X if isinstance(X, pd.DataFrame) and X.columns.nlevels == 1 else as_frame(X)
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
        self.guess_unit = guess_unit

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

    def measure(self, name: str) -> str:
        """Return what one column measures, after the user's renaming."""
        return self.layout.columns[self.position(name)].measure

    def like(self, frame: pd.DataFrame) -> Table:
        """Return a view of another frame, read with this table's names and options."""
        return Table(
            frame,
            columns=dict(self.renames),
            unit=self.unit,
            ga_format=self.ga_format,
            on_invalid=self.on_invalid,
            guess_unit=self.guess_unit,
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
            Single columns, giving arrays of shape (n,).
        check : bool, default=True
            False keeps impossible numbers and reports nothing. Unreadable text is still NaN.
        quiet : bool, default=False
            True discards impossible values without reporting them. A wrong unit still raises.

        Returns
        -------
        dict of ndarray
            Keyed by the given names.
        """
        request = tuple(scans), tuple(values), check, self.unit
        if request not in self.layout.plans:
            self.layout.plans[request] = self._plan(scans, values, check)
        plan = self.layout.plans[request]
        reading = load(self.frame, plan, self.ga_format)
        if check:
            reading.discard_impossible(self.guess_unit)
            if reading.problems and not quiet:
                self.report(reading.problems)
        return {name: reading.values[rows].T for name, rows in plan.outputs.items()}

    def in_unit(self, position: int, factor: float) -> pd.Series:
        """Return a column as numbers of `factor` times the vocabulary's unit.

        Nothing is checked and unreadable text stays, for the estimator to report.
        """
        name, column = self.names[position], self.frame.iloc[:, position]
        numbers = pd.Series(self.read(values=[name], check=False)[name] / factor, column.index)
        unreadable = read_cells(column, units_of(self.layout.columns[position].measure)).unreadable
        return (
            numbers.astype(object).mask(unreadable, column.array) if unreadable.any() else numbers
        )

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
                advice = ", or add them up if they are weeks and extra days" * (measure in AGES)
                raise ValueError(
                    f"Duplicate columns: {names} all hold {measure!r}. Keep one{advice}."
                )
        return {visit: claims[0] for visit, claims in found.items()}

    def _scan_positions(self, measure: str, visits: list[int | None]) -> list[int | None]:
        found = self.locate(measure)
        if None in found and visits != [None]:
            if len(found) == 1 and (len(visits) == 1 or not parse_name(measure).per_scan):
                return [found[None]] * len(visits)
            raise ValueError(
                f"Column {self.names[found[None]]!r} has no visit number, but other scan "
                "columns do. Number it, or drop it."
            )
        return [found.get(visit) for visit in visits]

    def _plan(self, scans: Sequence[str], values: Sequence[str], check: bool) -> Plan:
        visits = self.visits(*scans)
        wanted: dict[str, Any] = {m: self._scan_positions(normalise(m), visits) for m in scans}
        asked = [position for at in wanted.values() for position in at if position is not None]
        singles = {name: self.position(name) for name in values}
        asked += singles.values()
        ages = {position: self._age_of(position, asked) if check else None for position in asked}
        sources = []
        for p in dict.fromkeys([*asked, *ages.values()]):
            if p is not None:
                measure, _, visit = self.layout.columns[p]
                unit = self.unit_of(p)
                sources.append(
                    Source(p, self.names[p], measure, visit, *unit, ages.get(p), p in ages)
                )
        return Plan(sources, wanted | singles)

    def _age_of(self, position: int, asked: list[int]) -> int | None:
        measure, _, visit = self.layout.columns[position]
        if measure not in DATED or not self.has(dated_by(measure)):
            return None
        age = self.locate(dated_by(measure)).get(visit)
        # Screening reads CRL in place of the age, and then has no use for a `ga` column.
        return age if measure != "crl" or age in asked else None


@lru_cache(maxsize=256)
def _header(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def _abridged(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
