"""What comes beside a table: its labels, targets and groups, each matched to the rows."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from ..exceptions import UnitError
from ._cells import BLANKS, is_blank, tidy_text
from ._names import normalise
from ._table import Table
from ._vocabulary import MEASURES

_WELL = (
    "aga|alive|appropriate|benign|controls?|ctrl|disomy|euploid|euploidy|good|healthy|low_risk"
    "|normal|reassuring|reference|survived|survivor|term|unaffected|viable|46_?x[xy]"
)
# "Not SGA" is unaffected, but "not normal" is not, and "no result" says nothing.
_UNAFFECTED = re.compile(
    rf"0(_0)?|false|n|no|none|(screen_)?neg(ative)?|{_WELL}"
    rf"|(not?_|non_?)(?!_?({_WELL}|results?|data|known|recorded|tested|done)$).+"
)


def _index_of(values: Any) -> pd.Index | None:
    if isinstance(values, Table):
        return values.frame.index if values.has_index else None
    return values.index if isinstance(values, pd.Series | pd.DataFrame) else None


def _is_in_another_order(index: pd.Index, other: pd.Index) -> bool:
    if index.equals(other):
        return False
    shared, others = index[index.isin(other)], other[other.isin(index)]
    if len(shared) < len(index):  # as in one fold of a cross-validation
        is_fresh = any(i.equals(pd.RangeIndex(len(i))) for i in (index, other))
        if is_fresh or 2 * len(shared) < len(index):
            return False
    return not shared.equals(others)


def check_aligned(**inputs: Any) -> None:
    """Refuse inputs of different lengths, or with one index in different orders; skip None."""
    given = {name: values for name, values in inputs.items() if values is not None}
    lengths = {
        name: values.shape[0] if getattr(values, "shape", ()) else len(_sized(values))
        for name, values in given.items()
    }
    if len(set(lengths.values())) > 1:
        raise ValueError(
            f"The inputs must have the same length, but have inconsistent numbers of samples: "
            f"{lengths}."
        )
    indexes = [(name, i) for name, values in given.items() if (i := _index_of(values)) is not None]
    for name, index in indexes[1:]:
        if _is_in_another_order(index, indexes[0][1]):
            raise ValueError(
                f"{indexes[0][0]} and {name} have the same index in different orders. Align them "
                "with .loc, or pass .to_numpy() to pair them by position."
            )


def _sized(values: Any) -> Any:
    return values if hasattr(values, "__len__") else np.atleast_1d(np.asarray(values))


def _one_per_row(y: Any, table: Table | None, name: str = "y") -> NDArray:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    is_text = isinstance(y, list | tuple) and any(isinstance(value, str) for value in y)
    cells = np.asarray(y, dtype=object) if is_text else np.asarray(y)
    if cells.ndim != 1:
        cells = column_or_1d(cells, warn=True)
    check_aligned(X=table, **{name: y})
    return cells


def read_target(y: Any, table: Table, measure: str, *, check: bool = True, **ages: Any) -> NDArray:
    """Read `y` as a measure of the table's rows, such as "birth_weight", in that measure's unit.

    `ages` are the weeks that it is judged against, as in ``ga_delivery=weeks``.
    """
    cells = _one_per_row(y, table)
    if not table.is_named and cells.dtype.kind not in "OUS":
        return check_array(cells, ensure_2d=False, dtype=float, input_name="y")
    days = {f"{age}_days": 7 * weeks for age, weeks in ages.items()}
    frame = pd.DataFrame({"y": cells, **days}, table.frame.index)
    target = Table(
        frame, columns={"y": measure}, ga_format=table.ga_format, on_invalid=table.on_invalid
    )
    target.checks_ranges, target.age_formats = table.is_named, table.age_formats
    try:
        return target.read(values=["y"], check=check)["y"]
    except UnitError as error:
        unit = next(iter(MEASURES[measure].units))
        cause = str(error).split(". ")[0]
        raise UnitError(f"y must be in {'grams' if unit == 'g' else unit}. {cause}.") from None


def number_groups(groups: Any, table: Table | None = None) -> NDArray:
    """Number each row's group from 0, and refuse rows without one. ``"P1 "`` is ``"P1"``."""
    codes = identify(pd.Series(_one_per_row(groups, table, "groups")), sort=False)[0]
    if (codes < 0).any():
        raise ValueError(f"groups is missing in {np.sum(codes < 0)} rows.")
    return codes


def identify(column: pd.Series, *, sort: bool = True) -> tuple[NDArray, pd.Index]:
    """Number the distinct ids of a column; a blank id gets -1."""
    if column.dtype.kind not in "OUT":
        return pd.factorize(column, sort=sort)
    codes, ids = pd.factorize(column)
    ids = pd.Index(ids.tolist()) if ids.dtype != "str" else ids
    if ids.dtype == object and any(isinstance(value, str) for value in ids):  # 7 beside "7 "
        ids = pd.Index([value if isinstance(value, str) else tidy_text(value) for value in ids])
    if ids.dtype == "str":
        ids = ids.str.strip()
        ids = ids.where(~ids.str.lower().isin(BLANKS))
    merged, ids = pd.factorize(ids, sort=sort)
    return np.append(merged, -1)[codes], ids


def as_labels(y: Any, table: Table | None = None) -> NDArray:
    """Return class labels as one array, and refuse blanks, measurements and mixed spellings."""
    labels = _one_per_row(y, table)
    if not len(labels):
        raise ValueError("The table has no rows (0 samples).")
    if n_missing := pd.isna(labels).sum():
        raise ValueError(f"y contains NaN: {n_missing} labels are missing. Drop those rows.")
    if labels.dtype.kind == "O" and (table is None or table.is_named):
        typed = pd.Series(labels).infer_objects()  # booleans in an object column
        labels = typed.to_numpy() if typed.dtype.kind in "biuf" else labels
    assert_all_finite(labels, input_name="y")
    if labels.dtype.kind == "O" and pd.api.types.infer_dtype(labels) == "mixed-integer":
        raise ValueError(f"y mixes numbers with text: {pd.unique(labels)[:5]}. Spell them alike.")
    check_classification_targets(labels)
    if labels.dtype.kind in "OU":
        _check_spellings(pd.unique(labels).tolist())
    return labels


def _check_spellings(classes: list) -> None:
    if blanks := [label for label in classes if is_blank(label)]:
        raise ValueError(f"Some labels are missing, written as {blanks[0]!r}. Drop those rows.")
    if len({tidy_text(label) for label in classes}) < len(classes):
        raise ValueError(
            f"Some labels differ only in case or spacing: {classes}. Spell them alike."
        )


def is_unaffected(label: Hashable) -> bool:
    """Tell whether a label is a known word for unaffected, such as 0, "control" or "euploid"."""
    return label != -1 and bool(_UNAFFECTED.fullmatch(normalise(str(label))))


def find_unaffected(
    classes: Sequence | NDArray, unaffected: Hashable, is_named: bool = True
) -> int:
    """Return the position of the unaffected class. How common a class is never decides."""
    labels = np.asarray(classes).tolist()
    if unaffected is not None:
        return _position(labels, unaffected, "unaffected")
    if (found := _known_unaffected(labels)) is not None:
        return found
    if is_named:
        raise ValueError(
            f"y holds {labels}, which does not say which pregnancies are unaffected. Pass "
            "unaffected=, or use labels such as 0 and 1, or 'control' and 'case'."
        )
    return 0


def find_case(classes: Sequence | NDArray, pos_label: Hashable, is_named: bool = True) -> int:
    """Return the position of the case among two classes. How common a class is never decides."""
    labels = np.asarray(classes).tolist()
    if pos_label is not None:
        return _position(labels, pos_label, "pos_label")
    if (found := _known_unaffected(labels)) is not None:
        return 1 - found
    if is_named:
        raise ValueError(
            f"y holds {labels}, which does not say which marks a case. Pass pos_label, or use "
            "labels such as 0 and 1, or 'control' and 'case'."
        )
    return 1


def _known_unaffected(labels: list) -> int | None:
    if sorted(map(str, labels)) in (["-1", "1"], ["-1.0", "1.0"]):
        return [float(label) for label in labels].index(-1)
    found = [position for position, label in enumerate(labels) if is_unaffected(label)]
    is_coded = len(labels) == 2 and all(isinstance(label, int | float) for label in labels)
    if is_coded and set(labels) != {0, 1}:
        return None
    return found[0] if len(found) == 1 else None


def _position(labels: list, label: Hashable, name: str) -> int:
    if label not in labels:
        raise ValueError(f"{name}={label!r} is not one of y's classes, {labels}.")
    return labels.index(label)


def read_classes(
    y: Any, table: Table | None = None, pos_label: Hashable = None
) -> tuple[NDArray, int, NDArray]:
    """Return the two classes of `y`, the position of the case among them, and the cases' mask."""
    labels = as_labels(y, table)
    classes = np.unique(labels)
    if len(classes) > 2:
        raise ValueError(f"Only binary classification is supported. y has {len(classes)} classes.")
    if len(classes) < 2:
        raise ValueError(f"y must hold two classes, but has {len(classes)} class: {classes}.")
    case = find_case(classes, pos_label, table is None or table.is_named)
    return classes, case, labels == classes[case]
