"""Cells that hold words: categories, yes or no, grades and sex."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..exceptions import InvalidValueError
from ._cells import BLANKS, Form, read_cells, tidy_text

_SEXES = {
    **dict.fromkeys(["m", "male", "boy"], "male"),
    **dict.fromkeys(["f", "female", "girl"], "female"),
}
_YES_NO: dict[str | None, float] = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "y", "present", "seen", "visible"], 1.0),
    **dict.fromkeys(["0", "0.0", "false", "no", "n", "absent", "not seen", "not visible"], 0.0),
    **dict.fromkeys([None, "none", "not assessed", "not examined", "not done"], np.nan),
}
_NUMERALS = ["0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x"]
_GRADES: dict[str | None, float] = {
    None: np.nan,
    **{grade: rank for rank, grade in enumerate(_NUMERALS)},
}


def tidy_labels(column: pd.Series) -> tuple[NDArray, list[str | None]]:
    """Return each cell's position in a list of tidied labels, in which None is a blank."""
    codes, distinct = pd.factorize(column)
    labels = [tidy_text(value) for value in distinct]
    return codes, [*(None if label in BLANKS else label for label in labels), None]


def read_yes_no(column: pd.Series) -> tuple[NDArray, NDArray]:
    """Read yes or present as 1, no or absent as 0, and a blank as NaN; mark any other cell."""
    codes, labels = tidy_labels(column)
    values = np.array([_YES_NO.get(label, np.nan) for label in labels])
    return values[codes], np.array([label not in _YES_NO for label in labels])[codes]


def ranks_of(column: pd.Series) -> NDArray | None:
    """Read ordered categories, Roman grades or yes and no as numbers; anything else gives None."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        if column.dtype.categories.dtype.kind in "fiu":
            return None
        return np.where(column.isna(), np.nan, column.cat.codes)
    if column.dtype.kind in "fiub":
        return None
    codes, labels = tidy_labels(column)
    for ranks in (_GRADES, _YES_NO):
        if ranks.keys() >= set(labels):
            return np.array([ranks[label] for label in labels], dtype=float)[codes]
    return None


def as_column(values: Any, name: str) -> pd.Series:
    """Return one value per row as a Series, and refuse any other shape."""
    if isinstance(values, pd.Series | pd.Categorical):
        return pd.Series(values)
    array = np.asarray(values)
    if array.dtype.kind in "US":  # NumPy would turn a NaN among strings into "nan"
        array = np.asarray(values, dtype=object)
    if array.ndim == 0 or array.shape[1:] not in [(), (1,)]:
        raise ValueError(
            f"{name} must be one column, got shape {array.shape}. From predict_proba, pass the "
            "column of the positive class."
        )
    return pd.Series(array.ravel(), copy=False)


def read_scores(values: Any, name: str) -> NDArray:
    """Read one column of numbers, booleans or ordered grades as floats, with NaN for a blank."""
    column = as_column(values, name)
    bare, _, forms = read_cells(column, {})
    if not forms.any():
        return bare
    if (ranks := ranks_of(column)) is None:
        text = column[forms != Form.PLAIN].iloc[0]
        raise InvalidValueError(f"{name} must hold numbers or ordered grades, not {text!r}.")
    return ranks


def parse_labels(values: ArrayLike, allowed: Sequence[str], *, name: str) -> NDArray:
    """Return each cell's position in `allowed`, whatever its case, with NaN for a blank."""
    array = np.asarray(values, dtype=object)
    positions, labels = tidy_labels(pd.Series(array.ravel(), dtype=object))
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

    See Also
    --------
    describe_columns : Shows which column of a table is read as the sex.
    """
    array = np.asarray(values, dtype=object)
    positions, labels = tidy_labels(pd.Series(array.ravel(), dtype=object))
    meaning = {tidy_text(code): tidy_text(sex) for code, sex in (codes or {}).items()}
    sexes = [spell_sex(meaning.get(label or "", label)) for label in labels]
    undetermined = {None, "u", "undetermined", "indeterminate", "ambiguous", *BLANKS}
    if strange := sorted(map(str, set(sexes) - undetermined - {"male", "female"})):
        raise InvalidValueError(
            f"Cannot read sex {strange[:5]}. Write male/female or M/F, or give a mapping "
            "such as {1: 'male', 2: 'female'}: numeric codes differ between registries."
        )
    is_male = np.array([{"male": 1.0, "female": 0.0}.get(sex or "", np.nan) for sex in sexes])
    return is_male[positions].reshape(array.shape)
