"""Gestational ages, and whether 38.6 is decimal weeks or 38 weeks and 6 days."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._validation import one_of
from ..exceptions import InvalidValueError
from ._cells import Form, read_cells
from ._names import WEEKS_DOT_DAYS, Renames, parse_header
from ._reading import Reading
from ._vocabulary import AGE_UNITS, AGES

type AgeFormat = str | Mapping[str, str]
type Declared = dict[tuple[str, int | None], str]  # by measure and visit; no visit means all

AGE_FORMAT = one_of("auto", "decimal", WEEKS_DOT_DAYS)
_ENOUGH_DECIMALS = 20  # this many true decimals stay under .7 in one cohort of 3,000
_ENOUGH_ROWS = 500  # to show whether a column has two decimals
_SLIP_RATE = 25  # one in this many; among true decimals, one in three passes .6


def _split(numbers: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Return the whole weeks and the first decimal, and mark the numbers with further decimals."""
    with np.errstate(invalid="ignore"):
        weeks = np.floor(numbers)
        tenths = (numbers - weeks) * 10
        digits = np.rint(tenths)
        return weeks, digits, abs(tenths - digits) > 1e-4


def _is_plainly_decimal(numbers: NDArray) -> NDArray:
    """Mark the rows of `numbers` in which most fractions have a second decimal."""
    _, digits, is_long = _split(numbers)
    return is_long.sum(axis=-1) > (~is_long & (digits > 0)).sum(axis=-1)


def _settle_format(numbers: NDArray, *, beside_text: bool, name: str) -> str | None:
    """Tell the format of bare numbers of weeks, or return None if they do not show it."""
    _, digits, is_long = _split(numbers)
    only_decimal = is_long | (digits > 6)
    doubtful = ~only_decimal & (digits > 0)
    n_decimal, n_doubtful = int(only_decimal.sum()), int(doubtful.sum())
    if not n_doubtful or np.count_nonzero(is_long) > n_doubtful:
        return "decimal" if n_decimal else None
    is_habit = (
        n_doubtful >= max(_ENOUGH_DECIMALS, _SLIP_RATE * n_decimal)
        and len(pd.unique(digits[doubtful])) > 2
    )
    if not (is_habit or beside_text):
        return "decimal" if n_decimal else None
    if n_decimal:  # a typing slip or two must not make a column of weeks.days pass for decimals
        cause = "also holds weeks+days" if beside_text else "has next to no decimal above .6"
        raise InvalidValueError(
            f"{name} {cause}, but holds {numbers[only_decimal][0]:g}, so {numbers[doubtful][0]:g} "
            "could be decimal weeks or weeks.days. Pass ga_format='decimal' or 'weeks.days'."
        )
    return WEEKS_DOT_DAYS


def _from_weeks_dot_days(numbers: NDArray) -> NDArray:
    """Convert weeks.days to decimal weeks. A number that cannot be weeks.days becomes infinite."""
    weeks, days, is_long = _split(numbers)
    with np.errstate(invalid="ignore"):  # exact sevenths are converted already, as by pivot_scans
        is_converted = abs(numbers * 7 - np.rint(numbers * 7)) < 1e-6
    is_other = is_long | (days > 6) | np.isinf(numbers)
    return np.where(is_other, np.where(is_converted, numbers, np.inf), weeks + days / 7)


def declared_formats(ga_format: AgeFormat, renames: Renames) -> Declared:
    """Give the format that the user states for each age."""
    if not isinstance(ga_format, Mapping):
        AGE_FORMAT.check("ga_format", ga_format)
        return {(age, None): ga_format for age in AGES}
    formats = declared_formats("auto", renames)
    for name, age_format in ga_format.items():
        AGE_FORMAT.check(f"ga_format[{name!r}]", age_format)
        measure, _, visit = parse_header((name,), renames).columns[0]
        if measure not in AGES:
            raise ValueError(f"ga_format names {name!r}, which is none of {list(AGES)}.")
        formats[measure, visit] = age_format
    return formats


def convert_weeks_dot_days(reading: Reading, declared: Declared, shown: dict[str, str]) -> None:
    """Convert the columns in which 38.6 means 38+6.

    `shown` holds the ages whose values have shown that before, and is brought up to date.
    """
    for age, rows in reading.plan.in_weeks.items():
        picked, doubtful = [], []
        for row in rows:
            source = reading.plan.sources[row]
            own = declared.get((age, source.visit)) if source.visit is not None else None
            if WEEKS_DOT_DAYS in (own, source.unit):
                picked.append(row)
            elif (own or declared[age, None]) != "decimal":
                doubtful.append(row)
        if doubtful:
            is_decimal = _is_plainly_decimal(reading.values[doubtful, :_ENOUGH_ROWS])
            doubtful = [row for row, plain in zip(doubtful, is_decimal, strict=True) if not plain]
        if doubtful and (declared[age, None] != "auto" or _shows_days(reading, doubtful, shown)):
            picked += doubtful
        for row in picked:
            reading.values[row] = _from_weeks_dot_days(reading.values[row])


def _shows_days(reading: Reading, rows: list[int], shown: dict[str, str]) -> bool:
    """Tell whether one age's columns, taken together, hold weeks.days."""
    numbers, (_, name, age, *_) = reading.values[rows], reading.plan.sources[rows[0]]
    beside_text = reading.has_weeks_and_days(reading.plan.rows[age])
    settled = _settle_format(numbers, beside_text=beside_text, name=repr(name))
    if settled == WEEKS_DOT_DAYS:
        shown[age] = settled
    # Among a few rows, one slip must not overturn what many have shown.
    return age in shown and (settled != "decimal" or numbers.shape[1] < _ENOUGH_DECIMALS)


def parse_gestational_age(values: ArrayLike, *, ga_format: str = "auto") -> Any:
    """Convert gestational ages to decimal weeks.

    Parameters
    ----------
    values : scalar or array-like
        Ages such as ``"38+5"``, ``"38w5d"``, ``"38 5/7"``, ``"271 days"`` or numbers of weeks.
        Blanks give NaN, and other text is an error.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        Whether 38.6 is 38.6 weeks, or 38 weeks and 6 days. "auto" reads weeks.days where such
        numbers stand beside ``38+5``, or where 20 or more never pass .6, and else decimal weeks.

    Returns
    -------
    float, ndarray or Series
        Weeks, in the shape of `values`.

    See Also
    --------
    describe_columns : Shows the format in which a table's ages are read.

    Examples
    --------
    >>> from sklearn_prenatal.tables import parse_gestational_age
    >>> parse_gestational_age(["38+5", "38w5d", "38 5/7", 40, None]).round(2)
    array([38.71, 38.71, 38.71, 40.  ,   nan])
    """
    AGE_FORMAT.check("ga_format", ga_format)
    array = np.asarray(values)
    flat = array.ravel() if array.dtype.kind in "fium" else np.asarray(values, dtype=object).ravel()
    weeks, stated, forms = read_cells(pd.Series(flat), AGE_UNITS)
    if ga_format == "auto":
        beside_text = bool((forms == Form.WEEKS_AND_DAYS).any())
        ga_format = _settle_format(weeks, beside_text=beside_text, name="The input") or "decimal"
    if ga_format == WEEKS_DOT_DAYS:
        weeks = _from_weeks_dot_days(weeks)
    if (bad := (forms >= Form.LIMIT) | np.isinf(weeks)).any():
        raise InvalidValueError(
            f"Cannot read {str(flat[bad][0])!r} as a gestational age ({bad.sum()} such values). "
            "Write 38+5, 38w5d, 38 5/7 or a number of weeks; days run from 0 to 6."
        )
    weeks = np.where(np.isnan(stated), weeks, stated).reshape(array.shape)
    if isinstance(values, pd.Series):
        return pd.Series(weeks, index=values.index, name=values.name)
    return weeks if weeks.ndim else float(weeks)
