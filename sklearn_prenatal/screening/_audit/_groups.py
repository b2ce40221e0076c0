"""The groups in which a marker is audited, and the order of its samples."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...tables import Table, tidy_labels
from .._markers import is_nt
from .._medians._samples import RawMarker, Visit

MAX_GROUPS = 500
_WEIGHT_EDGES = [55, 65, 75, 85, 100]
_WEIGHT_BANDS = [
    "under 55 kg",
    *(f"{low} to {high - 1} kg" for low, high in pairwise(_WEIGHT_EDGES)),
    "100 kg or more",
]


class Groups(NamedTuple):
    """Each row's position in `labels`, or -1 where it has no group."""

    codes: NDArray
    labels: Sequence[str]


def everyone(table: Table) -> Groups:
    return Groups(np.zeros(len(table), int), ["all"])


def by_columns(table: Table, by: Sequence[str] | str | None, marker: str) -> dict[str, Groups]:
    """The groups of each column in `by` that can affect this marker.

    A sonographer measures no blood, and an analyser no NT.
    """
    own, other = ("sonographer", "analyser") if is_nt(marker) else ("analyser", "sonographer")
    if by is None:
        table.refuse_near_misses([own])
        by = [own] if table.has(own) else []
    names = [by] if isinstance(by, str) else by
    return {name: _as_typed(table.column(name)) for name in names if table.measure(name) != other}


def _as_typed(column: pd.Series) -> Groups:
    """Cells that differ only in case or spacing are one group, named as first typed."""
    codes, tidied = tidy_labels(column)
    merged = pd.factorize(np.array(tidied, dtype=object), sort=True)[0][codes]
    groups, first = np.unique(merged, return_index=True)
    labels = [str(cell).strip() for cell in column.iloc[first[groups >= 0]]]
    if len(labels) > MAX_GROUPS:
        raise ValueError(
            f"Column {column.name!r} has {len(labels)} different values, and an audit takes up to "
            f"{MAX_GROUPS}. Group them first, as with pandas.cut."
        )
    return Groups(merged, labels)


def by_context(table: Table, marker: str, dates: NDArray) -> dict[str, Groups]:
    """Completed weeks of gestation, bands of maternal weight and months, as far as known."""
    groups = {}
    visit = Visit(table, [marker], [])
    if visit.gestations.scan if is_nt(marker) else visit.gestations.blood:
        codes, weeks = pd.factorize(np.floor(RawMarker(visit, marker).weeks + 1e-9), sort=True)
        groups["week"] = Groups(codes, [f"{week:.0f} weeks" for week in weeks])
    if table.has("maternal_weight"):
        weight = table.inspect(values=["maternal_weight"])[0]["maternal_weight"]
        bands = np.where(np.isnan(weight), -1, np.digitize(weight, _WEIGHT_EDGES))
        groups["weight"] = Groups(bands, _WEIGHT_BANDS)
    if not np.isnat(dates).all():
        codes, months = pd.factorize(pd.DatetimeIndex(dates).to_period("M"), sort=True)
        groups["month"] = Groups(codes, list(map(str, months)))
    return groups


def dates_of(table: Table, marker: str) -> NDArray:
    """The day of the scan for NT and of the blood for the rest, or else the other one."""
    days = np.full(len(table), np.nan)
    for name in ("scan_date", "blood_date") if is_nt(marker) else ("blood_date", "scan_date"):
        if table.has(name):
            first = np.fmin.reduce(table.inspect([name])[0][name], axis=1)
            days = np.where(np.isnan(days), first, days)
    return pd.to_datetime(days, unit="D").to_numpy()
