"""Unread columns that look like an input, by their name and their values."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
lazy from rapidfuzz import distance, fuzz, process

from ._cells import is_blank, read_cells
from ._dates import is_date
from ._derived import DATES_FOR
from ._names import (
    Renames,
    is_known,
    is_subject_id,
    parse_header,
    parse_name,
    usual_words,
    words_of,
)
from ._synonyms import NEEDED_STEMS, RELATED, STEMS, SYNONYMS
from ._vocabulary import DATES, MEASURES, SERUM_MARKERS, Column, unit_name, units_of
lazy from ._table import Table

_UNITS = {unit for measure in MEASURES.values() for unit in measure.units}
_ALIKE, _HINTED = 80, 50
_USUAL_DELIVERY = 35  # weeks; ages that are mostly earlier are a scan's
_SAMPLE = 200  # cells that are enough to tell what a column holds
_MOST_LABELS = 12


def near_misses(table: Table, uses: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Map each unread column that resembles a lacking input to that input."""
    wanted = [parse_name(name).measure for name in uses]
    for age in [m for m in wanted if m in DATES_FOR and not table.has_column(m)]:
        own, *others = DATES_FOR[age]
        wanted += [own, *others] if table.has_column(own) else [own]
    wanted = [m for m in dict.fromkeys(wanted) if table.has_column(m) or not table.has(m)]
    if pairs := _resembling(table.names, table.renames, tuple(wanted)):
        read = {table.find(name) for name in ([known] if isinstance(known, str) else known)}
        pairs = [pair for pair in pairs if pair[0] not in read]
    return {
        table.names[position]: measure
        for position, measure, score in reversed(pairs)
        if _could_hold(table.frame.iloc[:, position], measure, is_hint=score == _HINTED)
    }


def _is_plain(measure: str) -> bool:
    """Tell whether a name can mean only one input. Laboratories say "hCG" for free beta-hCG too."""
    return is_known(measure) and measure.removesuffix("_mom") != "hcg"


def _spellings(measure: str) -> list[str]:
    stem = measure.removesuffix("_mom")
    spellings = [*SYNONYMS.get(stem, [" ".join(words_of(stem))]), *RELATED.get(stem, ())]
    return spellings if stem == measure else [f"{spelling} mom" for spelling in spellings]


def _likeness(names: Sequence[str], measure: str) -> np.ndarray:
    """Score each name from 0 to 100 against a measure's spellings, or give 0 if it is unlike."""
    spellings = _spellings(measure)
    units = units_of(measure)
    words = [[w for w in words_of(name) if not w.isdecimal()] for name in names]
    bare = [[w for w in own if unit_name(w) not in _UNITS] for own in words]
    typed, usual = [" ".join(w) for w in bare], [" ".join(usual_words(w)) for w in bare]
    usual_spellings = [" ".join(usual_words(spelling.split())) for spelling in spellings]
    glued = [spelling.replace(" ", "") for spelling in spellings]
    glued += [glued[0] + unit for unit in units]

    similar = process.cdist(typed, spellings + usual_spellings, scorer=fuzz.token_sort_ratio)
    contained = process.cdist(usual, usual_spellings, scorer=fuzz.token_set_ratio) == 100
    one_slip = process.cdist(["".join(w) for w in words], glued, scorer=distance.OSA.distance) <= 1
    one_slip |= process.cdist(["".join(w) for w in bare], glued, scorer=distance.OSA.distance) <= 1
    score = similar.max(axis=1)
    least = np.where(contained.any(axis=1) | one_slip.any(axis=1), _ALIKE, 0)
    texts = [f" {own} | {other} " for own, other in zip(typed, usual, strict=True)]
    hinted = _HINTED * _has_stem(texts, STEMS.get(measure, ()))
    score = np.where(score >= _ALIKE, score, np.maximum(least, hinted))
    return score * _has_stem(texts, NEEDED_STEMS[measure]) if measure in NEEDED_STEMS else score


def _has_stem(texts: Sequence[str], stems: Sequence[str]) -> np.ndarray:
    return np.array([any(stem in text for stem in stems) for text in texts])


@lru_cache(maxsize=256)
def _resembling(
    names: tuple[str, ...], renames: Renames, wanted: tuple[str, ...]
) -> list[tuple[int, str, float]]:
    """Pair unread columns with the `wanted` measures that the table lacks, the most alike first."""
    header = parse_header(names, renames)
    unread = [
        position
        for position, (measure, _, _) in enumerate(header.columns)
        if not (_is_plain(measure) or is_subject_id(measure) or measure in wanted)
        and position not in header.dismissed
    ]
    visits = {column.visit for column in header.columns if column.per_scan}
    pairs = []
    for measure in wanted if unread else ():
        held = header.positions.get(measure, {})
        lacking = visits - held.keys() if Column(measure).per_scan else set()
        if held and None not in held:  # a repeated measure, such as pappa_mom_1
            lacking |= {header.columns[p].visit for p in unread} - {None, *held}
        if held and not lacking:
            continue
        scores = _likeness([names[position] for position in unread], measure)
        for position, score in zip(unread, scores, strict=True):
            visit = header.columns[position].visit
            if score == _HINTED and visit in visits - {None} and not Column(measure).per_scan:
                continue
            if score and (not held or visit in {*lacking, None}):
                pairs.append((position, measure, score))
    return sorted(pairs, key=lambda pair: -pair[2])


def _could_hold(column: pd.Series, measure: str, *, is_hint: bool) -> bool:
    """Tell whether most of a column's values would suit a measure, in some unit."""
    cells = column.dropna().iloc[:_SAMPLE]
    cells = cells[[not is_blank(cell) for cell in cells]]
    if cells.empty:
        return False
    if measure in DATES:
        return _most(map(is_date, cells))
    if measure in MEASURES:
        units, lowest, highest, _ = MEASURES[measure]
        if is_hint and measure == "ga_delivery":
            lowest = _USUAL_DELIVERY
        bare, stated, _ = read_cells(cells, units)
        readings = (np.fmax(bare * factor, stated) for factor in units.values())
        return any(_most((lowest <= values) & (values <= highest)) for values in readings)
    if measure in (*SERUM_MARKERS, "fetal_heart_rate") or measure.endswith("_mom"):
        return _most(read_cells(cells, {}).bare > 0)
    is_measured = cells.dtype.kind == "f" and (cells % 1 != 0).any()
    return not is_known(measure) or (cells.nunique() <= _MOST_LABELS and not is_measured)


def _most(marks: Iterable[bool]) -> bool:
    return bool(np.mean(list(marks)) >= 0.5)
