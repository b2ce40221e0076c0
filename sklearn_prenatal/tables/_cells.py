"""Cells as people type them: numbers with their units, and blanks."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import timedelta
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._vocabulary import AGE_UNITS, unit_name

BLANKS = {"", "-", "--", "\u2013", "\u2014", ".", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null"}
BLANKS |= {"missing", "unknown", "not known", "not recorded", "<na>", "nat", "#null!"}
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?([a-z]+2?)?")
_LIMIT = re.compile(r"(?:[<>]=?|[\u2264\u2265]|less than|greater than|under|over) ?(.*)")
_DECIMAL_COMMA = re.compile(r"^([-+]?\d+(?=,(?:\d\d?|\d{4,})(?![\d.,]))|[-+]?0(?=,\d)),")
# A comma marks thousands where a point follows it, and a point where a comma does.
_THOUSANDS = re.compile(r"^(\d{1,3})(?:[ '\u2019](?=\d{3}(?!\d))|,(?=\d{3}\.\d)|\.(?=\d{3},\d))")
_AMBIGUOUS_COMMA = re.compile(r"\s*[-+]?[\d.]+,\d{3}(?!\d)")  # 3,250 is 3.25 or 3250
_WEEKS_AND_DAYS = re.compile(
    r"(\d{1,2})(?: ?(?:weeks?|wks?|w)(?:[ ,+]|and)*| ?\+ ?| (?=\d ?/))([0-6])(?: ?/ ?(?:7|40))?"
    r" ?(?:days?|d|weeks?|wks?|w)?"
)
_POUNDS_AND_OUNCES = re.compile(r"(\d{1,2}) ?lbs?[ ,]*(\d{1,2}(?:\.\d+)?) ?oz")


class Form(IntEnum):
    """How a cell is written."""

    PLAIN = 0
    WEEKS_AND_DAYS = 1
    LIMIT = 2  # as in <0.1
    UNREADABLE = 3


class Cells(NamedTuple):
    """A column's numbers: those that are bare, and those that state their own unit, converted."""

    bare: NDArray
    stated: NDArray
    forms: NDArray


def tidy_text(value: object) -> str:
    """Write a cell so that case, spacing and ``1`` against ``1.0`` make no difference."""
    if isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)
    return " ".join(unicodedata.normalize("NFKC", str(value)).split()).casefold()


def is_blank(value: object) -> bool:
    """Tell whether a cell is one of the ways to write "no value"."""
    return tidy_text(value) in BLANKS


def has_ambiguous_comma(value: object) -> bool:
    """Tell whether a cell is a number whose comma may mark decimals or thousands."""
    return bool(_AMBIGUOUS_COMMA.match(str(value)))


def _read_cell(value: object, units: Mapping[str, float]) -> tuple[float, float, Form]:
    if units and isinstance(value, bool | np.bool_):  # a ticked box is no measurement
        return np.nan, np.nan, Form.UNREADABLE
    if isinstance(value, float | int | np.bool_):  # pandas boxes numbers beside text or blanks
        return float(value), np.nan, Form.PLAIN
    if isinstance(value, timedelta) and units is AGE_UNITS:
        # A change of the clocks leaves a difference of dates an hour off its whole days.
        return np.nan, round(value / timedelta(days=1)) / 7, Form.PLAIN
    text = tidy_text(value).replace("\u2212", "-")
    if text in BLANKS or text == "none":
        return np.nan, np.nan, Form.PLAIN
    if limit := _LIMIT.fullmatch(text):
        bare, stated, form = _read_text(limit[1], units)
        return bare, stated, max(form, Form.LIMIT)
    return _read_text(text, units)


def _read_text(text: str, units: Mapping[str, float]) -> tuple[float, float, Form]:
    text = _DECIMAL_COMMA.sub(r"\1.", _THOUSANDS.sub(r"\1", text))
    if number := _NUMBER.fullmatch(text):
        if number[2] is None:
            return float(number[1]), np.nan, Form.PLAIN
        if (unit := unit_name(number[2])) in units:
            return np.nan, float(number[1]) * units[unit], Form.PLAIN
    if units is AGE_UNITS and (age := _WEEKS_AND_DAYS.fullmatch(text)):
        return np.nan, int(age[1]) + int(age[2]) / 7, Form.WEEKS_AND_DAYS
    if "oz" in units and (weight := _POUNDS_AND_OUNCES.fullmatch(text)):
        return np.nan, int(weight[1]) * units["lb"] + float(weight[2]) * units["oz"], Form.PLAIN
    return np.nan, np.nan, Form.UNREADABLE


def read_cells(column: pd.Series | NDArray, units: Mapping[str, float]) -> Cells:
    """Read a column of any type as numbers, parsing each distinct text once."""
    if column.dtype.kind in ("fiu" if units else "fiub"):
        numbers = pd.Series(column).to_numpy(dtype=float, na_value=np.nan)
        return Cells(numbers, np.full(len(column), np.nan), np.zeros(len(column), dtype=np.int8))
    codes, distinct = pd.factorize(column)
    blank = np.nan, np.nan, Form.PLAIN
    bare, stated, forms = np.array([*(_read_cell(value, units) for value in distinct), blank]).T
    return Cells(bare[codes], stated[codes], forms.astype(np.int8)[codes])
