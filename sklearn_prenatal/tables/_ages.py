"""Gestational ages, and whether 38.6 is decimal weeks or 38 weeks and 6 days."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._validation import one_of
from ..exceptions import InvalidValueError
from ._cells import Form, read_cells
from ._names import WEEKS_DOT_DAYS
from ._vocabulary import AGE_UNITS

type AgeFormat = str | Mapping[str, str]

AGE_FORMAT = one_of("auto", "decimal", WEEKS_DOT_DAYS)
_ENOUGH_DECIMALS = 20  # this many true decimals stay under .7 in one cohort of 3,000
_SLIP_RATE = 25  # one in this many; among true decimals, one in three passes .6


def _split(numbers: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Return the whole weeks and the first decimal, and mark the numbers with further decimals."""
    with np.errstate(invalid="ignore"):
        weeks = np.floor(numbers)
        tenths = (numbers - weeks) * 10
        digits = np.rint(tenths)
        return weeks, digits, abs(tenths - digits) > 1e-4


def is_plainly_decimal(numbers: NDArray) -> NDArray:
    """Mark the rows of `numbers` in which most fractions have a second decimal."""
    _, digits, is_long = _split(numbers)
    return is_long.sum(axis=-1) > (~is_long & (digits > 0)).sum(axis=-1)


def settle_format(numbers: NDArray, *, beside_text: bool, name: str) -> str | None:
    """Tell the format of bare numbers of weeks, or return None if they do not show it."""
    _, digits, is_long = _split(numbers)
    only_decimal = is_long | (digits > 6)
    doubtful = ~only_decimal & (digits > 0)
    n_decimal, n_doubtful = np.count_nonzero(only_decimal), np.count_nonzero(doubtful)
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


def from_weeks_dot_days(numbers: NDArray) -> NDArray:
    """Convert weeks.days to decimal weeks. A number that cannot be weeks.days becomes infinite."""
    weeks, days, is_long = _split(numbers)
    with np.errstate(invalid="ignore"):  # exact sevenths are converted already, as by pivot_scans
        is_converted = abs(numbers * 7 - np.rint(numbers * 7)) < 1e-6
    is_other = is_long | (days > 6) | np.isinf(numbers)
    return np.where(is_other, np.where(is_converted, numbers, np.inf), weeks + days / 7)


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
        ga_format = settle_format(weeks, beside_text=beside_text, name="The input") or "decimal"
    if ga_format == WEEKS_DOT_DAYS:
        weeks = from_weeks_dot_days(weeks)
    if (bad := (forms >= Form.LIMIT) | np.isinf(weeks)).any():
        raise InvalidValueError(
            f"Cannot read {str(flat[bad][0])!r} as a gestational age ({bad.sum()} such values). "
            "Write 38+5, 38w5d, 38 5/7 or a number of weeks; days run from 0 to 6."
        )
    weeks = np.where(np.isnan(stated), weeks, stated).reshape(array.shape)
    if isinstance(values, pd.Series):
        return pd.Series(weeks, index=values.index, name=values.name)
    return weeks if weeks.ndim else float(weeks)
