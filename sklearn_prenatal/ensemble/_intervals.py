"""Prediction intervals from out-of-fold errors: normalised conformal prediction.

With errors e_i = (y_i - prediction_i) / scale_i, a new row's interval is its prediction plus its
own scale times the quantiles of e (Lei et al. 2018, JASA 113:1094). Where members have intervals,
the scale is their reach on the error's side: an unknown delivery date widens them mostly downwards.
"""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from .._warnings import warn
from ..exceptions import FallbackWarning


class Errors(TypedDict):
    """Out-of-fold errors, each divided by its row's scale."""

    values: NDArray
    weights: NDArray
    floor: float | None  # if errors grow with the prediction, the least that counts as a scale


def _scale(
    errors: NDArray, predictions: NDArray, reaches: NDArray | None, floor: float | None
) -> NDArray | float:
    if reaches is not None:
        return np.maximum(np.where(errors < 0, *reaches.T), np.finfo(float).eps)
    return 1.0 if floor is None else np.maximum(predictions, floor)


def learn_errors(
    target: NDArray, predictions: NDArray, reaches: NDArray | None, weight: NDArray
) -> Errors:
    """Scale the errors by `reaches` below and above; else by the prediction, if that fits best."""
    known = weight > 0
    errors, predictions, weight = (target - predictions)[known], predictions[known], weight[known]
    floor = None
    if reaches is None and predictions.min() > 0:
        # The likelier of two normal models has the smaller geometric mean variance.
        typical = np.exp(np.average(np.log(predictions), weights=weight))
        if weight @ (errors * typical / predictions) ** 2 < weight @ errors**2:
            floor = float(predictions.min() / 4)
    scale = _scale(errors, predictions, None if reaches is None else reaches[known], floor)
    return Errors(values=errors / scale, weights=weight, floor=floor)


def intervals(
    errors: Errors, predictions: NDArray, reaches: NDArray | None, level: float
) -> NDArray:
    """Return central intervals, as an array of shape (n, 2)."""
    n = len(errors["values"])
    share = (1 + level) / 2 * (n + 1) / n
    if share > 1:
        message = f"{n} training rows are too few for a level of {level:g}, so it may not be met."
        warn(message, FallbackWarning)
    shares = np.clip([1 - share, share], 0, 1)
    ends = np.quantile(errors["values"], shares, weights=errors["weights"], method="inverted_cdf")
    return np.column_stack(
        [predictions + end * _scale(end, predictions, reaches, errors["floor"]) for end in ends]
    )
