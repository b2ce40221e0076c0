"""Checks of a classifier's labels."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets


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
