"""What to read and what to compare, worked out once per header and request.

The columns that a request needs become the rows of one array, so that each check is a few array
operations however many measures and visits there are.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._limits import BIOMETRY, DATED, PROPORTIONS, fixed_limits, limits_offset
from ._vocabulary import AGES, dated_by
lazy from ._table import Table


class Source(NamedTuple):
    """A column to read, and the position of the column that dates it."""

    position: int
    name: str
    measure: str
    visit: int | None
    unit: str
    factor: float
    dated_by: int | None
    is_asked: bool


class Plan:
    """Indexes into an array with one row per source, and a last row of NaN for missed visits.

    The sources that no age dates come first, the ages before the others.
    """

    def __init__(self, sources: list[Source], wanted: Mapping[str, int | list[int | None]]) -> None:
        self.sources = sorted(
            sources, key=lambda s: (s.dated_by is not None, s.measure not in AGES)
        )
        row_of: dict[int | None, int] = {s.position: row for row, s in enumerate(self.sources)}
        self.positions = np.array(list(row_of), dtype=np.intp)
        self.factors = np.array([s.factor for s in self.sources]).reshape(-1, 1)
        self.is_scaled = bool((self.factors != 1).any())
        self.outputs = {
            name: np.array([row_of.get(p, -1) for p in at]) if isinstance(at, list) else row_of[at]
            for name, at in wanted.items()
        }
        self.rows: dict[str, list[int]] = {}
        scans: dict[int | None, dict[str, int]] = {}
        for row, source in enumerate(self.sources):
            self.rows.setdefault(source.measure, []).append(row)
            if source.measure in BIOMETRY:
                scans.setdefault(source.visit, {})[source.measure] = row
        self.in_weeks = {
            age: rows
            for age in AGES
            if (rows := [r for r in self.rows.get(age, ()) if self.sources[r].unit != "days"])
        }

        self.n_ages = sum(s.measure in AGES for s in self.sources)
        self.n_undated = sum(s.dated_by is None for s in self.sources)
        fixed = [fixed_limits(s.measure) for s in self.sources[: self.n_undated]]
        self.lowest, self.highest = np.reshape(fixed, (-1, 2)).T[..., None]
        self.age_rows = np.array([row_of.get(s.dated_by, -1) for s in self.sources], dtype=np.intp)
        dated = self.sources[self.n_undated :]
        self.offsets = np.array([limits_offset(s.measure) for s in dated], np.intp).reshape(-1, 1)

        self.scans = [sizes for sizes in scans.values() if len(sizes) > 1]
        self.size_rows = _rows([row for sizes in self.scans for row in sizes.values()])
        pairs = [
            (sizes[first], sizes[second], *bounds)
            for first, second, *bounds in PROPORTIONS
            for sizes in self.scans
            if first in sizes and second in sizes
        ]
        first_rows, second_rows, *bounds = np.reshape(pairs, (-1, 4)).T
        self.pair_rows = _rows(first_rows), _rows(second_rows)
        self.pair_bounds = bounds[0][:, None], bounds[1][:, None]
        self.scan_ages, self.deliveries = (
            _rows([row for row in self.rows.get(age, ()) if self.sources[row].is_asked])
            for age in ("ga", "ga_delivery")
        )


def _rows(rows: list[int] | NDArray) -> NDArray:
    return np.array(rows, dtype=np.intp)


def _scan_positions(table: Table, measure: str, visits: list[int | None]) -> list[int | None]:
    found = table.locate(measure)
    if None in found and visits != [None]:
        if len(found) == 1 and (len(visits) == 1 or not table.columns[found[None]].per_scan):
            return [found[None]] * len(visits)
        raise ValueError(
            f"Column {table.names[found[None]]!r} has no visit number, but other scan "
            "columns do. Number it, or drop it."
        )
    return [found.get(visit) for visit in visits]


def make_plan(table: Table, scans: Sequence[str], values: Sequence[str], check: bool) -> Plan:
    """Plan the reading of these measures, with the ages that their checks need."""
    visits = table.visits(*scans)
    wanted: dict[str, Any] = {m: _scan_positions(table, m, visits) for m in scans}
    asked = [position for at in wanted.values() for position in at if position is not None]
    singles = {name: table.position(name) for name in values}
    asked += singles.values()
    ages = {position: _age_of(table, position, asked) if check else None for position in asked}
    sources = []
    for p in dict.fromkeys([*asked, *ages.values()]):
        if p is not None:
            measure, _, visit = table.columns[p]
            unit = table.unit_of(p)
            sources.append(Source(p, table.names[p], measure, visit, *unit, ages.get(p), p in ages))
    return Plan(sources, wanted | singles)


def _age_of(table: Table, position: int, asked: list[int]) -> int | None:
    measure, _, visit = table.columns[position]
    if measure not in DATED or not table.has_column(dated_by(measure)):
        return None
    age = table.locate(dated_by(measure)).get(visit)
    # Screening reads CRL in place of the age, and then has no use for a `ga` column.
    return age if measure != "crl" or age in asked else None
