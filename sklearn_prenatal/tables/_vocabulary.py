"""The inputs that the library knows, with their units and limits."""

from collections.abc import Mapping
from typing import NamedTuple

AGE_UNITS = {"weeks": 1.0, "days": 1 / 7}
LENGTH_UNITS = {"mm": 1.0, "cm": 10.0}
_POUND = 453.59237
_WEIGHT_UNITS = {"g": 1.0, "kg": 1000.0, "lb": _POUND, "oz": _POUND / 16}
_RATIO, _MOM, _BEATS = {"": 1.0}, {"mom": 1.0}, {"bpm": 1.0}
_UNIT_SPELLINGS = {
    **dict.fromkeys(["w", "wk", "wks", "week"], "weeks"),
    **dict.fromkeys(["d", "day"], "days"),
    **dict.fromkeys(["y", "yr", "yrs", "year"], "years"),
    **dict.fromkeys(["gm", "gms", "gr", "gram", "grams", "grammes"], "g"),
    **dict.fromkeys(["kgs", "kilograms"], "kg"),
    **dict.fromkeys(["lbs", "pounds"], "lb"),
    **dict.fromkeys(["millimetres", "millimeters"], "mm"),
    **dict.fromkeys(["cms", "centimetres", "centimeters"], "cm"),
    "ounces": "oz",
}


class Measure(NamedTuple):
    """A measure's units, as multiples of the first, and its limits where nothing else is known."""

    units: Mapping[str, float]
    lowest: float
    highest: float
    per_scan: bool = True


DOPPLER = {
    "ua_pi": Measure(_RATIO, 0.2, 12),
    "ua_ri": Measure(_RATIO, 0.1, 2),
    "ua_sd": Measure(_RATIO, 1, 50),
    "mca_pi": Measure(_RATIO, 0.3, 6),
    "cpr": Measure(_RATIO, 0.05, 8),
    "uta_pi": Measure(_RATIO, 0.15, 6),
}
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
    **DOPPLER,
    "crl_blood": Measure(LENGTH_UNITS, 1, 200, per_scan=False),
    "ga_blood": Measure(AGE_UNITS, 6, 46, per_scan=False),
    "ga_delivery": Measure(AGE_UNITS, 16, 46, per_scan=False),
    "birth_weight": Measure(_WEIGHT_UNITS, 200, 8000, per_scan=False),
    "birth_length": Measure(LENGTH_UNITS, 150, 700, per_scan=False),
    "birth_hc": Measure(LENGTH_UNITS, 120, 550, per_scan=False),
    "maternal_age": Measure({"years": 1.0}, 9, 70, per_scan=False),
    "egg_age": Measure({"years": 1.0}, 9, 70, per_scan=False),
    "maternal_weight": Measure({"kg": 1.0, "lb": _POUND / 1000, "g": 1e-3}, 25, 300, False),
}
AGES = ("ga", "ga_delivery", "ga_blood")
DATES = ("scan_date", "blood_date", "delivery_date", "edd", "lmp", "maternal_dob")
BIRTH_SIZES = ("birth_weight", "birth_length", "birth_hc")
UNKNOWN_BEFORE_BIRTH = ("ga_delivery", "delivery_date", *BIRTH_SIZES)
SERUM_MARKERS = ("pappa", "free_bhcg", "hcg", "afp", "ue3", "inhibin_a", "plgf")
_OTHERS_PER_SCAN = ("scan_date", "ua_edf", "sonographer", "visit")


class Column(NamedTuple):
    """A parsed name. Outside the vocabulary, `measure` is the name without its visit."""

    measure: str
    unit: str | None = None
    visit: int | None = None

    @property
    def per_scan(self) -> bool:
        if self.measure in MEASURES:
            return MEASURES[self.measure].per_scan
        return self.measure in _OTHERS_PER_SCAN


def column_name(stem: str, visit: int | None) -> str:
    """Return the name of the column that holds `stem` at `visit`."""
    return stem if visit is None else f"{stem}_{visit}"


def dated_by(measure: str) -> str:
    """Return the gestational age that a size is judged against, or "" for any other measure."""
    if measure in BIRTH_SIZES:
        return "ga_delivery"
    is_size = measure != "ga" and measure in MEASURES and MEASURES[measure].per_scan
    return "ga" if is_size else ""


def units_of(measure: str) -> Mapping[str, float]:
    """Return the units in which a measure may be typed."""
    if measure in MEASURES:
        return MEASURES[measure].units
    if measure.endswith("_mom"):
        return _MOM
    return _BEATS if measure == "fetal_heart_rate" else {}


def unit_name(text: str) -> str:
    """Return the usual spelling of a unit."""
    return _UNIT_SPELLINGS.get(text, text)
