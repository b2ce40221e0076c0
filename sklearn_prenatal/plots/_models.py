"""What the displays of several models' predictions share."""

from collections.abc import Hashable, Mapping
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier

from ..metrics._subgroups import named_columns
from ..pipeline import last_step
from ..tables import check_aligned, find_case
from ._base import literal

type Predictions = ArrayLike | Mapping[Hashable, ArrayLike] | pd.DataFrame

_MOST_CURVES = 10  # the colours of matplotlib's cycle
_FEWEST_UNMARKED = 10  # a curve of fewer points shows them


def by_model(predictions: Predictions) -> dict[str, ArrayLike]:
    if (models := named_columns(predictions)) is None:
        return {"Model": cast(ArrayLike, predictions)}
    if not len(models.keys()):
        raise ValueError("There are no predictions to draw.")
    return {str(name): values for name, values in models.items()}


def as_arguments(models: dict[str, ArrayLike]) -> dict[str, ArrayLike]:
    """Name the predictions as a message should, and so that none is taken for another argument."""
    return {f"the prediction of {name!r}": values for name, values in models.items()}


def check_curves(n_curves: int) -> None:
    if n_curves > _MOST_CURVES:
        raise ValueError(f"At most {_MOST_CURVES} curves can be told apart, not {n_curves}.")


def predict(estimator: Any, X: Any, y: ArrayLike, pos_label: Hashable) -> tuple[NDArray, Hashable]:
    """Return a regressor's predictions or a classifier's risks, and the label of its cases."""
    check_aligned(X=X, y=y)
    if not is_classifier(estimator):
        return estimator.predict(X), pos_label
    risks, classes = estimator.predict_proba(X), np.asarray(estimator.classes_).tolist()
    if len(classes) != 2:
        raise ValueError(f"The classifier must have two classes, not {classes}.")
    if pos_label is None:
        pos_label = getattr(last_step(estimator), "pos_label_", None)
    position = find_case(classes, pos_label)
    return np.asarray(risks)[:, position], classes[position]


def draw_bands(ax: Axes, curves: Mapping[str, pd.DataFrame]) -> None:
    for name, curve in curves.items():
        marker = "o" if len(curve) < _FEWEST_UNMARKED else ""
        (line,) = ax.plot(curve.index, curve["estimate"], marker=marker, label=literal(name))
        band = curve.index, curve["lower"], curve["upper"]
        ax.fill_between(*band, color=line.get_color(), alpha=0.18, linewidth=0)
