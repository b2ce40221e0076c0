"""What a column name means: ``<measure>[_<unit>][_<visit>]``."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

AGE_UNITS = {"weeks": 1.0, "days": 1 / 7}
LENGTH_UNITS = {"mm": 1.0, "cm": 10.0}
_POUND = 453.59237
_WEIGHT_UNITS = {"g": 1.0, "kg": 1000.0, "lb": _POUND, "oz": _POUND / 16}
_UNIT_SPELLINGS = {
    **dict.fromkeys(["w", "wk", "wks", "week"], "weeks"),
    **dict.fromkeys(["d", "day"], "days"),
    **dict.fromkeys(["y", "yr", "yrs", "year"], "years"),
    **dict.fromkeys(["gm", "gram", "grams"], "g"),
    "lbs": "lb",
    "kgs": "kg",
}


class Measure(NamedTuple):
    """A measure's units, as multiples of the first, and its limits where nothing else is known."""

    units: Mapping[str, float]
    lowest: float
    highest: float
    per_scan: bool = True


# The lowest sizes lie just above a term fetus's size in centimetres, which exposes that slip.
MEASURES = {
    "ga": Measure(AGE_UNITS, 6, 46),
    "bpd": Measure(LENGTH_UNITS, 11, 125),
    "ofd": Measure(LENGTH_UNITS, 14, 160),
    "hc": Measure(LENGTH_UNITS, 42, 450),
    "ac": Measure(LENGTH_UNITS, 42, 500),
    "fl": Measure(LENGTH_UNITS, 1.5, 100),
    "hl": Measure(LENGTH_UNITS, 1.5, 90),
    "mad": Measure(LENGTH_UNITS, 13.5, 160),
    "apad": Measure(LENGTH_UNITS, 13.5, 170),
    "tad": Measure(LENGTH_UNITS, 13.5, 170),
    "ttd": Measure(LENGTH_UNITS, 13.5, 170),
    "fta": Measure({"mm2": 1.0, "cm2": 100.0}, 140, 20_000),
    "crl": Measure(LENGTH_UNITS, 1, 200),
    "nt": Measure(LENGTH_UNITS, 0.3, 30),
    "efw": Measure(_WEIGHT_UNITS, 8, 9000),
    "crl_blood": Measure(LENGTH_UNITS, 1, 200, per_scan=False),
    "ga_delivery": Measure(AGE_UNITS, 16, 46, per_scan=False),
    "birth_weight": Measure(_WEIGHT_UNITS, 200, 8000, per_scan=False),
    "birth_length": Measure(LENGTH_UNITS, 150, 700, per_scan=False),
    "birth_hc": Measure(LENGTH_UNITS, 120, 550, per_scan=False),
    "maternal_age": Measure({"years": 1.0}, 9, 70, per_scan=False),
    "maternal_weight": Measure({"kg": 1.0, "lb": _POUND / 1000, "g": 1e-3}, 25, 300, False),
}
AGES = ("ga", "ga_delivery")
BIRTH_SIZES = ("birth_weight", "birth_length", "birth_hc")
UNKNOWN_BEFORE_BIRTH = ("ga_delivery", *BIRTH_SIZES)


class Column(NamedTuple):
    """A parsed name. Outside the vocabulary, `measure` is the name without its visit."""

    measure: str
    unit: str | None = None
    visit: int | None = None

    @property
    def per_scan(self) -> bool:
        return self.measure in MEASURES and MEASURES[self.measure].per_scan


def column_name(stem: str, visit: int | None) -> str:
    """Return the name of the column that holds `stem` at `visit`."""
    return stem if visit is None else f"{stem}_{visit}"


def dated_by(measure: str) -> str:
    """Return the gestational age that a size is judged against, or "" for any other measure."""
    if measure in BIRTH_SIZES:
        return "ga_delivery"
    return "ga" if measure != "ga" and Column(measure).per_scan else ""


def units_of(measure: str) -> Mapping[str, float]:
    """Return a measure's units; there are none outside the vocabulary."""
    return MEASURES[measure].units if measure in MEASURES else {}


def unit_name(text: str) -> str:
    """Return the usual spelling of a unit."""
    return _UNIT_SPELLINGS.get(text, text)


@lru_cache(maxsize=4096)
def normalise(name: str) -> str:
    """Drop case and punctuation, so that ``AC (mm)`` is ``ac_mm``."""
    return re.sub(r"[\s_()\[\].,\-\ufeff]+", "_", name.casefold()).strip("_")


@lru_cache(maxsize=4096)
def parse_name(name: str) -> Column:
    """Split a column name into measure, unit and visit."""
    words = normalise(name).split("_")
    glued = re.fullmatch(r"([a-z]+)(\d+)", words[0])
    if glued and glued[1] in MEASURES:  # AC2
        words[:1] = glued.groups()
    visit = int(words.pop()) if len(words) > 1 and words[-1].isdecimal() else None
    stem, unit = words[:-1], unit_name(words[-1])
    late_visit = visit
    if visit is None and len(stem) > 1 and stem[-1].isdecimal():  # ac_2_cm
        late_visit = int(stem.pop())
    measure = "_".join(stem)
    if measure in MEASURES and unit in MEASURES[measure].units:
        return Column(measure, unit, late_visit)
    return Column("_".join(words), None, visit)


def translate(name: str, renames: Mapping[str, str]) -> str | None:
    """Return the name that `renames` gives to a column, or to its stem, or else None."""
    targets = {normalise(str(source)): target for source, target in renames.items()}
    whole = normalise(name)
    stem, _, visit = whole.rpartition("_")
    if whole not in targets and visit.isdecimal() and stem in targets:
        return column_name(targets[stem], int(visit))
    return targets.get(whole)


class Layout(NamedTuple):
    """The columns of a table, and for each measure and visit the positions that claim it."""

    columns: tuple[Column, ...]
    positions: dict[str, dict[int | None, list[int]]]
    plans: dict[Any, Any]  # the requests already planned for this header


@lru_cache(maxsize=256)
def parse_layout(names: tuple[str, ...], renames: tuple[tuple[str, str], ...]) -> Layout:
    """Parse a header. A renamed column displaces one that happens to bear its new name."""
    targets = [translate(name, dict(renames)) if renames else None for name in names]
    columns = tuple(parse_name(target or name) for name, target in zip(names, targets, strict=True))
    claimed = {(c.measure, c.visit) for c, target in zip(columns, targets, strict=True) if target}
    positions: dict[str, dict[int | None, list[int]]] = {}
    for position, (measure, _, visit) in enumerate(columns):
        if targets[position] or (measure, visit) not in claimed:
            positions.setdefault(measure, {}).setdefault(visit, []).append(position)
    return Layout(columns, positions, {})
