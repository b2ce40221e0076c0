"""Checks of arguments and targets that every topic makes."""

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, check_scalar
from sklearn.utils.multiclass import check_classification_targets


def check_choice(name: str, value: Any, choices: Sequence) -> None:
    """Refuse anything but one of `choices`."""
    if not isinstance(value, Hashable) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}.")


def check_share(value: float, name: str) -> None:
    """Refuse anything but a number strictly between 0 and 1."""
    check_scalar(value, name, Real)
    if not 0 < value < 1:
        raise ValueError(f"{name} must lie between 0 and 1, such as 0.9; got {value!r}.")


def require_target(y: Any) -> None:
    """Refuse a fit without `y`, in scikit-learn's words."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")


def number_groups(groups: NDArray) -> NDArray:
    """Number each row's group from 0, and refuse rows without one."""
    codes = pd.factorize(groups)[0]
    if (codes < 0).any():
        raise ValueError(f"groups is missing in {np.sum(codes < 0)} rows.")
    return codes


def binary_classes(y: NDArray) -> NDArray:
    """Return the two classes of `y`, or say why there are not two."""
    if not len(y):
        raise ValueError("The table has no rows (0 samples).")
    if n_missing := pd.isna(y).sum():
        raise ValueError(f"y contains NaN: {n_missing} labels are missing. Drop those rows.")
    assert_all_finite(y, input_name="y")
    check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) > 2:
        raise ValueError(f"Only binary classification is supported. y has {len(classes)} classes.")
    if len(classes) < 2:
        raise ValueError(f"y must hold two classes, but has {len(classes)} class: {classes}.")
    return classes
