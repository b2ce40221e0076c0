"""A chart given as a table of centiles: a cohort's own, or one that the user has typed in."""

import re
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from ..exceptions import UnitError
from ..tables import MEASURES, Table, parse_sex
from ._catalogue import BY_SEX, POOLED, Curves
from ._distributions import Centiles

_CENTILE = re.compile(  # p10, C10, 10th, 10%, 10th centile, centile_10
    r"(?:p|c|(?:per)?centile)?[ _]?(\d{1,2}(?:\.\d+)?)(?:st|nd|rd|th|%)?(?:[ _](?:per)?centile)?"
)
_MOST_CENTILES = 255
_SEX_CODES = {"female": 0.0, "male": 1.0}
_LAYOUT = "A chart's table has a column 'ga', optionally 'sex', and centiles such as 'p10', 'p50'."

type Rows = dict[str | None, tuple[NDArray, NDArray]]  # by sex: ages, and log sizes by centile
type Tabulated = tuple[NDArray, Rows]  # the centiles' z-scores come first


def read_centiles(frame: pd.DataFrame, measure: str) -> Tabulated:
    """Check a table of centiles, and return their z-scores and its rows as arrays."""
    table = Table(frame, on_invalid="raise")
    names = (name.strip().casefold().replace("median", "p50") for name in table.names)
    found = dict(enumerate(map(_CENTILE.fullmatch, names)))
    levels = sorted((float(match[1]), p) for p, match in found.items() if match)
    knots = ndtri(np.array([level for level, _ in levels]) / 100)
    if len(knots) < 2 or np.isinf(knots[0]) or not np.diff(knots).all() or not table.has("ga"):
        raise ValueError(f"{_LAYOUT} This one has {list(table.names)}.")
    if len(knots) > _MOST_CENTILES:
        raise ValueError(
            f"A chart's table has at most {_MOST_CENTILES} centiles, not {len(knots)}."
        )
    weeks = table.numbers("ga")
    sizes = table.frame.take([p for _, p in levels], axis=1).to_numpy(dtype=float, na_value=np.nan)
    is_sound = (np.diff(sizes, prepend=0) > 0).all(axis=1) & np.isfinite(weeks + sizes[:, -1])
    if not is_sound.all():
        raise ValueError(
            f"Row {table.frame.index[is_sound.argmin()]} of the chart's table has a blank, or "
            "centiles that are not positive and increasing."
        )
    limits, largest = MEASURES.get(measure), sizes[:, len(knots) // 2].max()
    if limits and not limits.lowest <= largest <= 3 * limits.highest:
        unit = next(iter(limits.units)) or "plain numbers"
        raise UnitError(f"A chart's table gives {measure!r} in {unit}, which {largest:g} is not.")
    male = parse_sex(table.column("sex")) if table.has("sex") else np.full(len(table), np.nan)
    rows: Rows = {}
    for sex in BY_SEX + POOLED:
        at = np.flatnonzero(np.isnan(male) if sex is None else male == _SEX_CODES[sex])
        if len(at):
            at = at[np.argsort(weeks[at])]
            rows[sex] = weeks[at], np.log(sizes[at])
    if tuple(rows) not in (POOLED, BY_SEX, BY_SEX + POOLED):
        raise ValueError("A chart's table needs rows for both sexes, or rows with no sex.")
    if not all(np.diff(ages).all() for ages, _ in rows.values()):
        raise ValueError("A chart's table has more than one row for an age and sex.")
    return knots, rows


def table_curves(knots: NDArray, rows: Rows) -> Curves:
    """Return curves that interpolate what `read_centiles` gave."""
    first = max(ages[0] for ages, _ in rows.values())
    last = min(ages[-1] for ages, _ in rows.values())
    return Curves(partial(_interpolate, knots, rows), (7 * first, 7 * last), tuple(rows))


def _interpolate(knots: NDArray, rows: Rows, weeks: NDArray, sex: str | None) -> Centiles:
    ages, logs = rows[sex]
    at = np.interp(weeks, ages, np.arange(len(ages)))
    below = np.nan_to_num(at).astype(np.intp)
    before, after = logs.T.take(below, axis=1), logs.T.take(below + 1, axis=1, mode="clip")
    return Centiles(knots, before + (at - below) * (after - before))
