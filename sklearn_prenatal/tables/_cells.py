"""Cells as people type them: numbers, gestational ages, sexes and categories."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..exceptions import InvalidValueError
from ._vocabulary import AGE_UNITS, unit_name

_BLANKS = {"", "-", "--", "\u2013", "\u2014", ".", "?", "na", "n/a", "#n/a", "nan", "null"}
_BLANKS |= {"missing", "unknown", "<na>", "#null!"}
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?([a-z]+2?)?")
_DECIMAL_COMMA = re.compile(r"^([-+]?\d+),(?=(?:\d\d?|\d{4,})(?![\d.,]))")
_THOUSANDS_COMMA = re.compile(r"^(\d{1,3}),(?=\d{3}\.\d)")  # the point settles it
_AMBIGUOUS_COMMA = re.compile(r"\s*[-+]?[\d.]+,\d{3}(?!\d)")  # 3,250 is 3.25 or 3250
_WEEKS_AND_DAYS = re.compile(
    r"(\d{1,2})(?: ?(?:weeks?|wks?|w)[ ,+]*| ?\+ ?| (?=\d ?/))([0-6])(?: ?/ ?7)?"
    r" ?(?:days?|d|weeks?|wks?|w)?"
)
_POUNDS_AND_OUNCES = re.compile(r"(\d{1,2}) ?lbs?[ ,]*(\d{1,2}(?:\.\d+)?) ?oz")
_SEXES = {"m": "male", "male": "male", "f": "female", "female": "female"}
_ENOUGH_DECIMALS = 20  # this many true decimals stay under .7 in one cohort of 3,000
_SLIP_RATE = 25  # one in this many; among true decimals, one in three passes .6


class Cells(NamedTuple):
    """A column's content: each cell is a bare number, states its own unit, or is unreadable."""

    bare: NDArray
    stated: NDArray
    unreadable: NDArray


def tidy_text(value: object) -> str:
    """Write a cell so that case, spacing and ``1`` against ``1.0`` make no difference."""
    if isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)
    return " ".join(unicodedata.normalize("NFKC", str(value)).split()).casefold()


def is_blank(value: object) -> bool:
    """Tell whether a cell is one of the ways to write "no value"."""
    return tidy_text(value) in _BLANKS


def has_ambiguous_comma(value: object) -> bool:
    """Tell whether a cell is a number whose comma may mark decimals or thousands."""
    return bool(_AMBIGUOUS_COMMA.match(str(value)))


def _read_cell(value: object, units: Mapping[str, float]) -> tuple[float, float, bool]:
    if isinstance(value, float | int | np.bool_):  # pandas boxes numbers beside text or blanks
        return float(value), np.nan, False
    if isinstance(value, timedelta) and units is AGE_UNITS:
        return np.nan, value / timedelta(weeks=1), False
    text = _DECIMAL_COMMA.sub(r"\1.", tidy_text(value).replace("\u2212", "-"))
    text = _THOUSANDS_COMMA.sub(r"\1", text)
    if text in _BLANKS or text == "none":
        return np.nan, np.nan, False
    if number := _NUMBER.fullmatch(text):
        if number[2] is None:
            return float(number[1]), np.nan, False
        if (unit := unit_name(number[2])) in units:
            return np.nan, float(number[1]) * units[unit], False
    if units is AGE_UNITS and (age := _WEEKS_AND_DAYS.fullmatch(text)):
        return np.nan, int(age[1]) + int(age[2]) / 7, False
    if "oz" in units and (weight := _POUNDS_AND_OUNCES.fullmatch(text)):
        return np.nan, int(weight[1]) * units["lb"] + float(weight[2]) * units["oz"], False
    return np.nan, np.nan, True


def read_cells(column: pd.Series | NDArray, units: Mapping[str, float]) -> Cells:
    """Read a column of any type as numbers, parsing each distinct text once."""
    if column.dtype.kind in "fiub":
        numbers = pd.Series(column).to_numpy(dtype=float, na_value=np.nan)
        return Cells(numbers, np.full(len(column), np.nan), np.zeros(len(column), dtype=bool))
    codes, distinct = pd.factorize(column)
    read = np.array([*(_read_cell(value, units) for value in distinct), (np.nan, np.nan, False)])
    return Cells(read[:, 0][codes], read[:, 1][codes], read[:, 2][codes] > 0)


def read_labels(column: pd.Series) -> tuple[NDArray, list[str | None]]:
    """Return each cell's position in a list of tidied labels, in which None is a blank."""
    codes, distinct = pd.factorize(column)
    labels = [tidy_text(value) for value in distinct]
    return codes, [*(None if label in _BLANKS else label for label in labels), None]


def decimal_weeks(numbers: NDArray, ga_format: str, *, beside_text: bool, name: str) -> NDArray:
    """Read bare numbers of weeks; those that cannot be weeks.days become infinite."""
    if ga_format not in ("auto", "decimal", "weeks.days"):
        raise ValueError(f"ga_format must be 'auto', 'decimal' or 'weeks.days', not {ga_format!r}.")
    if ga_format == "decimal" or (
        numbers.size < _ENOUGH_DECIMALS and ga_format == "auto" and not beside_text
    ):
        return numbers
    with np.errstate(invalid="ignore"):
        weeks = np.floor(numbers)
        tenths = (numbers - weeks) * 10
        days = np.rint(tenths)
        only_decimal = (abs(tenths - days) > 1e-4) | (days > 6)
        if ga_format == "weeks.days":
            # Exact sevenths have been converted already, as by pivot_scans.
            is_converted = abs(numbers * 7 - np.rint(numbers * 7)) < 1e-6
            return np.where(
                only_decimal | np.isinf(numbers),
                np.where(is_converted, numbers, np.inf),
                weeks + days / 7,
            )
    doubtful = ~only_decimal & (days > 0)
    n_doubtful = np.count_nonzero(doubtful)
    if n_doubtful:
        # A typing slip or two must not make a column of weeks.days pass for decimals.
        is_habit = (
            n_doubtful >= max(_ENOUGH_DECIMALS, _SLIP_RATE * int(only_decimal.sum()))
            and len(np.unique(days[doubtful])) > 2
        )
        if is_habit or beside_text:
            cause = "also holds weeks+days" if beside_text else "has next to no decimal above .6"
            raise InvalidValueError(
                f"{name} {cause}, so {numbers[doubtful][0]:g} could be decimal weeks or "
                "weeks.days. Pass ga_format='decimal' or ga_format='weeks.days'."
            )
    return numbers


def parse_gestational_age(values: ArrayLike, *, ga_format: str = "auto") -> Any:
    """Convert gestational ages to decimal weeks.

    Parameters
    ----------
    values : scalar or array-like
        Ages such as ``"38+5"``, ``"38w5d"``, ``"38 5/7"``, ``"271 days"`` or numbers of weeks.
        Blanks give NaN, and other text is an error.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        Whether 38.6 is 38.6 weeks, or 38 weeks and 6 days. "auto" means decimal, but raises
        where such numbers stand beside ``38+5``, or where 20 or more hardly ever pass .6.

    Returns
    -------
    float, ndarray or Series
        Weeks, in the shape of `values`.

    Examples
    --------
    >>> from sklearn_prenatal.tables import parse_gestational_age
    >>> parse_gestational_age(["38+5", "38w5d", "38 5/7", 40, None]).round(2)
    array([38.71, 38.71, 38.71, 40.  ,   nan])
    """
    array = np.asarray(values)
    flat = array.ravel() if array.dtype.kind in "fium" else np.asarray(values, dtype=object).ravel()
    bare, stated, unreadable = read_cells(pd.Series(flat), AGE_UNITS)
    is_stated = ~np.isnan(stated)
    weeks = decimal_weeks(bare, ga_format, beside_text=bool(is_stated.any()), name="The input")
    if (bad := unreadable | np.isinf(weeks)).any():
        raise InvalidValueError(
            f"Cannot read {str(flat[bad][0])!r} as a gestational age ({bad.sum()} such values). "
            "Write 38+5, 38w5d, 38 5/7 or a number of weeks; days run from 0 to 6."
        )
    weeks = np.where(is_stated, stated, weeks).reshape(array.shape)
    if isinstance(values, pd.Series):
        return pd.Series(weeks, index=values.index, name=values.name)
    return weeks if weeks.ndim else float(weeks)


def parse_labels(values: ArrayLike, allowed: Sequence[str], *, name: str) -> NDArray:
    """Return each cell's position in `allowed`, whatever its case, with NaN for a blank."""
    array = np.asarray(values, dtype=object)
    positions, labels = read_labels(pd.Series(array.ravel(), dtype=object))
    if strange := [label for label in labels if label is not None and label not in allowed]:
        raise InvalidValueError(
            f"{name} must be one of {list(allowed)}, or blank, not {strange[:5]}."
        )
    codes = np.array([np.nan if label is None else allowed.index(label) for label in labels])
    return codes[positions].reshape(array.shape)


def spell_sex(label: str | None) -> str | None:
    """Write a tidied ``m`` or ``f`` in full, leaving other labels as they are."""
    return _SEXES.get(label or "", label)


def parse_sex(values: ArrayLike, codes: Mapping[Any, str] | None = None) -> NDArray:
    """Read sex as 1 for male, 0 for female and NaN for a blank or undetermined one.

    Parameters
    ----------
    values : scalar or array-like
        ``male``, ``female``, ``M`` or ``F``, in any case.
    codes : dict, optional
        The meaning of other values, such as ``{1: "male", 2: "female", 9: "unknown"}``.
        Registries differ, so numbers are never guessed.

    Returns
    -------
    ndarray
        In the shape of `values`.
    """
    array = np.asarray(values, dtype=object)
    positions, labels = read_labels(pd.Series(array.ravel(), dtype=object))
    meaning = {tidy_text(code): tidy_text(sex) for code, sex in (codes or {}).items()}
    sexes = [spell_sex(meaning.get(label or "", label)) for label in labels]
    undetermined = {None, "u", "undetermined", "indeterminate", "ambiguous", *_BLANKS}
    if strange := sorted(map(str, set(sexes) - undetermined - {"male", "female"})):
        raise InvalidValueError(
            f"Cannot read sex {strange[:5]}. Write male/female or M/F, or give a mapping "
            "such as {1: 'male', 2: 'female'}: numeric codes differ between registries."
        )
    is_male = np.array([{"male": 1.0, "female": 0.0}.get(sex or "", np.nan) for sex in sexes])
    return is_male[positions].reshape(array.shape)
