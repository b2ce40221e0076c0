"""Comparing two models' errors on the same subjects."""

from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._validation import SHARE, one_of
from ..tables import check_aligned
from ._gestational_age import read_ages
from ._inputs import read_risks, read_weights
from ._intervals import as_report, mean_row, paired_p_value
from ._subgroups import By, Sample, subgroups

_LOSSES = {
    "mean_absolute_percent_error": lambda real, predicted: 100 * abs(predicted - real) / real,
    "mean_absolute_error_g": lambda real, predicted: abs(predicted - real),
    "mae": lambda real, predicted: abs(predicted - real),
    "brier_score": lambda is_case, risk: (risk - is_case) ** 2,
}


def _read_age_pairs(by: By, y_true: ArrayLike, y_pred_a: ArrayLike, y_pred_b: ArrayLike) -> Sample:
    truth, a, rows_a = read_ages(y_true, y_pred_a, False, "auto")
    _, b, rows_b = read_ages(y_true, y_pred_b, False, "auto")
    check_aligned(y_pred_a=y_pred_a, y_pred_b=y_pred_b)
    rows, in_a, in_b = np.intersect1d(rows_a, rows_b, assume_unique=True, return_indices=True)
    if not len(rows):
        raise ValueError("No row has both predictions.")
    # Whether the references are completed weeks is settled on the shared rows, alike for both.
    _, b, _ = read_ages(truth[in_a], b[in_b], "auto", "decimal")
    truth, a, _ = read_ages(truth[in_a], a[in_a], "auto", "decimal")
    return Sample([truth, a, b], subgroups(by, rows, y_true=y_true))


def _compare(real: NDArray, a: NDArray, b: NDArray, metric: str, level: float) -> pd.DataFrame:
    loss_a, loss_b = _LOSSES[metric](real, a), _LOSSES[metric](real, b)
    rows = {
        "error_a": mean_row(loss_a, level, least=0),
        "error_b": mean_row(loss_b, level, least=0),
        "difference": mean_row(loss_a - loss_b, level),
    }
    return as_report(rows).assign(p_value=[np.nan, np.nan, paired_p_value(loss_a - loss_b)])


def paired_error_test(
    y_true: ArrayLike,
    y_pred_a: ArrayLike,
    y_pred_b: ArrayLike,
    *,
    metric: str = "mean_absolute_percent_error",
    by: By = None,
    level: float = 0.95,
    pos_label: Hashable = None,
) -> pd.DataFrame:
    """Student's paired test of two models' errors on the same subjects.

    Two models err on the same pregnancies, so their difference is known far better than their own
    overlapping intervals suggest. A row that lacks either prediction is left out of both, with a
    warning. Use held-out predictions.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        Birth weights, gestational ages or outcomes of independent subjects, as `metric` needs.
    y_pred_a, y_pred_b : array-like of shape (n,)
        The two models' predictions.
    metric : str, default="mean_absolute_percent_error"
        A row of another report, whose inputs are then expected: that one or
        ``"mean_absolute_error_g"`` of :func:`birth_weight_report`, ``"mae"`` (in weeks) of
        :func:`gestational_age_report`, or ``"brier_score"`` of :func:`calibration_report`.
    by : array-like of shape (n,) or DataFrame, optional
        Each row's subgroup, or a column for each way of grouping. The report is then indexed by
        group first, starting with ``"overall"``, and has the group's size as ``n``.
    level : float, default=0.95
        Confidence level.
    pos_label : label, default=None
        The class of the cases, for the Brier score; see :func:`calibration_report`.

    Returns
    -------
    report : DataFrame
        Rows ``error_a``, ``error_b`` and ``difference`` (a minus b, so negative where a is better),
        with columns ``estimate``, ``lower``, ``upper`` and ``p_value``. Only the difference has a
        p-value, which is two-sided, and is 1 for equal errors.

    See Also
    --------
    delong_test : Compare two AUCs.
    sklearn_prenatal.fetal.LastWeightCarriedForward : The baseline for birth weight.

    Examples
    --------
    >>> from sklearn_prenatal.metrics import paired_error_test
    >>> report = paired_error_test([2000, 3000, 4000], [2100, 2970, 4000], [2200, 2850, 3760])
    >>> report["estimate"].round(1).to_dict()
    {'error_a': 2.0, 'error_b': 7.0, 'difference': -5.0}
    """
    SHARE.check("level", level)
    one_of(*_LOSSES).check("metric", metric)
    if metric == "brier_score":
        sample = read_risks(pos_label, by, y_true, y_pred_a=y_pred_a, y_pred_b=y_pred_b)
    elif pos_label is not None:
        raise ValueError(f"pos_label serves only metric='brier_score', not {metric!r}.")
    elif metric == "mae":
        sample = _read_age_pairs(by, y_true, y_pred_a, y_pred_b)
    else:
        sample = read_weights(by, y_true, y_pred_a=y_pred_a, y_pred_b=y_pred_b)
    return sample.report(partial(_compare, metric=metric, level=level))
