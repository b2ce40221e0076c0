"""Reading and checking single columns of a screening table."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..exceptions import ExtrapolationWarning, InvalidValueError, InvalidValueWarning, UnitError
from ..tables import MEASURES, Table, normalise, parse_name, read_labels

_FINDINGS: dict[str | None, float] = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "y", "present", "seen", "visible"], 1.0),
    **dict.fromkeys(["0", "0.0", "false", "no", "n", "absent", "not seen", "not visible"], 0.0),
    **dict.fromkeys([None, "none", "not assessed", "not examined", "not done"], np.nan),
}
AFFECTED_MOMS = (0.2, 2.5)  # the span of median MoMs, where no parameters say better
_HIGHEST_LIKELY_MOM = 20
_HIGHEST_POSSIBLE_MOM = 200


def discard(
    values: NDArray,
    marked: NDArray,
    name: str,
    cause: str,
    index: pd.Index,
    shown: NDArray | None = None,
) -> list[str]:
    """Turn the marked values into NaN, and describe them for `Table.report`."""
    if not marked.any():
        return []
    first = marked.argmax()
    example = f"such as {values[first]:g}" if shown is None else f"which is {shown[first]:g}"
    values[marked] = np.nan
    return [f"{marked.sum()} in {name!r} ({cause}, {example} in row {index[first]})"]


def positive_array(X: NDArray, start: int = 0) -> NDArray:
    """A copy of an unnamed array, in whose markers, from column `start`, zero is missing."""
    if (X < 0).any():
        raise InvalidValueError("Negative values in data: markers and gestations are positive.")
    X = X.copy()
    if zeros := np.count_nonzero(is_zero := X[:, start:] == 0):
        X[:, start:][is_zero] = np.nan
        warnings.warn(f"{zeros} zeros were treated as missing.", InvalidValueWarning, stacklevel=4)
    return X


def read_numbers(table: Table, names: Sequence[str]) -> dict[str, NDArray]:
    """Read columns as `Table.read` does, but keep a few very thin NTs for truncation."""
    nt = [name for name in names if parse_name(name).measure == "nt"]
    thinnest = MEASURES["nt"].lowest
    kept = {}
    for name, typed in (table.read(values=nt, check=False) if nt else {}).items():
        thin = (typed > 0) & (typed < thinnest)
        if thin.any() and thin.sum() <= np.sum(typed > 0) / 2:  # more is a mistaken unit
            typed[~thin] = table.like(table.frame[~thin]).numbers(name)
            kept[name] = typed
            _warn_extreme(f"{thin.sum()} values of {name!r} are under {thinnest} mm")
    others = [name for name in names if name not in kept]
    return kept | (table.read(values=others) if others else {})


def _warn_extreme(what: str) -> None:
    message = (
        f"{what}. They were kept as extreme values; check their unit, and whether they are MoMs."
    )
    warnings.warn(message, ExtrapolationWarning, stacklevel=6)


def is_finding(column: pd.Series) -> bool:
    """Whether a column holds only yes and no, in any spelling, and blanks."""
    if len(column.iloc[:1000].unique()) > len(_FINDINGS):
        return False
    labels = set(read_labels(column)[1])
    return labels <= _FINDINGS.keys() and labels != {None}


def read_finding(table: Table, name: str, problems: list[str]) -> NDArray:
    """Read a binary marker as 1 for present, 0 for absent and NaN for not assessed."""
    codes, labels = read_labels(table.column(name))
    strange = np.array([label not in _FINDINGS for label in labels])[codes]
    if strange.any():
        problems.append(
            f"{strange.sum()} in {name!r} (not present/absent, yes/no or 1/0, such as "
            f"{labels[codes[strange.argmax()]]!r} in row {table.frame.index[strange.argmax()]})"
        )
    return np.array([_FINDINGS.get(label, np.nan) for label in labels])[codes]


def read_offsets(
    table: Table, column: str, levels_by_marker: Mapping[str, Mapping[str, float]]
) -> tuple[dict[str, NDArray], int]:
    """What a category adds to each marker's median, and the number of blanks, which add 0."""
    codes, labels = read_labels(table.column(column))
    words = {1.0: "yes", 0.0: "no"}
    keys = [words.get(_FINDINGS.get(label, -1)) or normalise(label or "") for label in labels]
    offsets, strange = {}, set()
    for name, levels in levels_by_marker.items():
        known = {"": 0.0} | {normalise(level): value for level, value in levels.items()}
        strange |= {
            f"{key!r} in {column!r} (not one of {list(levels)})" for key in keys if key not in known
        }
        offsets[name] = np.array([known.get(key, 0.0) for key in keys])[codes]
    table.report(sorted(strange)[:5])
    return offsets, int(np.array([not key for key in keys])[codes].sum())


def check_multiples(
    name: str,
    ratios: NDArray,
    usual: tuple[float, float],
    cohort: list[NDArray],
    *,
    is_raw: bool = False,
) -> None:
    """Refuse a column whose multiples of the median are, on the whole, nothing like `usual`.

    The fewer the pregnancies, the further their median may stray. Rows count as pregnancies
    only if every column in `cohort` varies, so one woman's sweep of a marker is not a cohort.
    """
    low, high = usual[0] / 1.4, usual[1] * 1.4
    above, below = np.count_nonzero(ratios > high), np.count_nonzero(ratios < low)
    if above + below == 0:
        return
    known = ~np.isnan(ratios)
    if max(above, below) > np.count_nonzero(known) / 2:
        size = min(filter(None, (pd.Series(column[known]).nunique() for column in cohort)))
        slack, median = 14 ** (1 / np.sqrt(size)), np.median(ratios[known])
        too_low = median < low / slack and (is_raw or size >= 10)
        if too_low or median > min(high * slack, np.inf if is_raw else _HIGHEST_LIKELY_MOM):
            raise UnitError(_wrong_scale(name, median, is_raw))
        if median > 10 or (is_raw and median < 0.1):  # rare, but real, in a single pregnancy
            _warn_extreme(f"Most values of {name!r} are about {median:.2g} times the median")
    if (highest := np.fmax.reduce(ratios)) > _HIGHEST_POSSIBLE_MOM:
        raise InvalidValueError(
            f"{name!r} holds a value of {highest:.3g} times the median, which is impossible. "
            "Does the column mix units, or raw values with MoMs?"
        )
    if highest > _HIGHEST_LIKELY_MOM:
        count = np.count_nonzero(ratios > _HIGHEST_LIKELY_MOM)
        _warn_extreme(f"{count} values of {name!r} are over {_HIGHEST_LIKELY_MOM} MoM")


def _wrong_scale(name: str, median: float, is_raw: bool) -> str:
    if is_raw:
        return (
            f"{name!r} is typically {median:.3g} times its expected median, so it is in another "
            "unit, from another assay, or already a MoM (name such a column with '_mom')."
        )
    return (
        f"{name!r} should hold multiples of the median, near 1, but its median is {median:.3g}. "
        "Convert raw values with MoMTransformer. For one pregnancy whose MoM really is over "
        f"{_HIGHEST_LIKELY_MOM}, enter {_HIGHEST_LIKELY_MOM}."
    )
