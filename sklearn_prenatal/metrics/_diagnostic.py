"""The accuracy of a test at one cut-off."""

from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binom

from .._validation import SHARE, one_of
from ._auc import auc_row
from ._inputs import read_binary
from ._intervals import UNDEFINED, Row, as_report, log_normal_row, share_rows
from ._subgroups import By

RATE = SHARE | one_of(0)
_ANY_SHARE: Row = (np.nan, 0.0, 1.0)


def _upper_limit_of_zero_ratio(none: NDArray, some: NDArray, level: float) -> float:
    """Combine two shares' exact limits (MOVER) where the log method would divide by zero."""
    (_, _, upper), (share, lower, _) = share_rows([none, some], level)
    return upper / np.sqrt(lower * (2 * share - lower))


def _likelihood_ratio_row(in_cases: NDArray, in_controls: NDArray, level: float) -> Row:
    """How many times likelier a result is in cases than in controls.

    With a of m cases and b of n controls, its logarithm has the variance 1/a - 1/m + 1/b - 1/n
    (Simel et al. 1991, J Clin Epidemiol 44:763).
    """
    cases, controls = np.count_nonzero(in_cases), np.count_nonzero(in_controls)
    if cases == controls == 0 or not len(in_cases) or not len(in_controls):
        return UNDEFINED
    if cases == 0:
        return 0.0, 0.0, _upper_limit_of_zero_ratio(in_cases, in_controls, level)
    if controls == 0:
        return np.inf, 1 / _upper_limit_of_zero_ratio(in_controls, in_cases, level), np.inf
    variance = (1 / cases - 1 / len(in_cases)) + (1 / controls - 1 / len(in_controls))
    return log_normal_row(in_cases.mean() / in_controls.mean(), variance, level)


def _accuracy(is_case: NDArray, flagged: NDArray, *score: NDArray, level: float) -> pd.DataFrame:
    in_cases, in_controls = flagged[is_case], flagged[~is_case]
    rows = {"auc": auc_row(is_case, score[0], level)} if score else {}
    right = [in_cases, ~in_controls, is_case[flagged], ~is_case[~flagged]]
    sensitivity, specificity, positive, negative = share_rows(right, level)
    rows |= {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "positive_likelihood_ratio": _likelihood_ratio_row(in_cases, in_controls, level),
        "negative_likelihood_ratio": _likelihood_ratio_row(~in_cases, ~in_controls, level),
        "positive_predictive_value": positive if flagged.any() else _ANY_SHARE,
        "negative_predictive_value": _ANY_SHARE if flagged.all() else negative,
        "youden": tuple(np.add(sensitivity, specificity) - 1),
    }
    return as_report(rows)


def diagnostic_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_score: ArrayLike | None = None,
    *,
    by: By = None,
    level: float = 0.95,
    pos_label: Hashable = None,
) -> pd.DataFrame:
    """AUC, sensitivity, specificity, likelihood ratios, predictive values and Youden's index.

    This is the table of Ye et al. (2020), with the intervals of R's pROC and epiR. Rows with a
    missing value are left out, with a warning.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        Outcomes of independent subjects, in two classes.
    y_pred : array-like of shape (n,)
        Predicted classes, or booleans that are true for a positive result.
    y_score : array-like of shape (n,), default=None
        A score that is higher in cases. Without it there is no ``auc`` row.
    by : array-like of shape (n,) or DataFrame, optional
        Each row's subgroup, or a column for each way of grouping. The report is then indexed by
        group first, starting with ``"overall"``, and has the group's size as ``n``.
    level : float, default=0.95
        Confidence level.
    pos_label : label, default=None
        The class of the cases. Needed unless that is True, 1 beside 0 or -1, or stands beside
        a word for unaffected, such as "control".

    Returns
    -------
    report : DataFrame
        Columns ``estimate``, ``lower`` and ``upper`` for the rows shown below, after ``auc``.

    See Also
    --------
    detection_rate : Choose the cut-off by its false-positive rate.
    diagnostic_scorer : These statistics as scorers.

    Notes
    -----
    Shares have exact limits, likelihood ratios those of the log method, and the AUC DeLong's.
    Youden's limits add those of sensitivity and specificity, which is conservative.

    A result that nobody has leaves its likelihood ratio and predictive value NaN, the latter with
    limits of 0 and 1. A ratio of 0 or infinity gets its other limit from the exact limits of its
    two shares, where epiR gives none.
    Predictive values hold at the sample's prevalence only, so not in a case-control study.

    Examples
    --------
    Ye's "Stacking: LASSO" row: 43 of 56 macrosomic babies were flagged, and 35 of 278 others.

    >>> import numpy as np
    >>> from sklearn_prenatal.metrics import diagnostic_report
    >>> counts = [43, 13, 35, 243]
    >>> diagnostic_report(np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)).round(3)
                               estimate  lower  upper
    sensitivity                   0.768  0.636  0.870
    specificity                   0.874  0.829  0.911
    positive_likelihood_ratio     6.099  4.334  8.582
    negative_likelihood_ratio     0.266  0.165  0.429
    positive_predictive_value     0.551  0.434  0.664
    negative_predictive_value     0.949  0.915  0.973
    youden                        0.642  0.465  0.781
    """
    SHARE.check("level", level)
    sample = read_binary(pos_label, by, y_true=y_true, y_pred=y_pred, y_score=y_score)
    return sample.report(partial(_accuracy, level=level))


def _threshold_row(controls: NDArray, rate: float, level: float) -> Row:
    """The lowest score that at most `rate` of the controls exceed, between order statistics."""
    n = len(controls)
    descending = np.concatenate([[np.inf], np.sort(controls)[::-1], [-np.inf]])
    allowed = int(rate * n + 1e-9)  # 0.29 * 100 falls just short of 29
    fewest, most = binom.ppf([(1 - level) / 2, (1 + level) / 2], n, rate).astype(int)
    threshold = descending[allowed + 1]
    return threshold, min(descending[most + 1], threshold), max(descending[fewest], threshold)


def _detection(is_case: NDArray, score: NDArray, thresholds: Row, level: float) -> pd.DataFrame:
    cases, controls = score[is_case], score[~is_case]
    threshold, lax, strict = thresholds
    detected, reached = share_rows([cases > threshold, controls > threshold], level)
    if len(cases):
        rate, lower, upper = detected
        down = np.hypot(rate - lower, rate - np.mean(cases > strict))
        up = np.hypot(upper - rate, np.mean(cases > lax) - rate)
        detected = rate, max(rate - down, 0), min(rate + up, 1)
    return as_report(
        {"detection_rate": detected, "false_positive_rate": reached, "threshold": thresholds}
    )


def detection_rate(
    y_true: ArrayLike,
    y_score: ArrayLike,
    false_positive_rate: float = 0.05,
    *,
    by: By = None,
    level: float = 0.95,
    pos_label: Hashable = None,
) -> pd.DataFrame:
    """The share of cases detected at a fixed false-positive rate.

    Scores above the threshold are positive. It is the lowest that flags at most the given share of
    the controls. Nothing is interpolated, so with ties the rate reached can be well below the one
    asked for. Rows with a missing value are left out, with a warning.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        Outcomes of independent subjects, in two classes.
    y_score : array-like of shape (n,)
        A score that is higher in cases.
    false_positive_rate : float, default=0.05
        Largest share of controls to flag.
    by : array-like of shape (n,) or DataFrame, optional
        Each row's subgroup, or a column for each way of grouping. The report is then indexed by
        group first, starting with ``"overall"``, and has the group's size as ``n``.
    level : float, default=0.95
        Confidence level.
    pos_label : label, default=None
        The class of the cases. Needed unless that is True, 1 beside 0 or -1, or stands beside
        a word for unaffected, such as "control".

    Returns
    -------
    report : DataFrame
        Rows ``detection_rate``, ``false_positive_rate`` (as reached) and ``threshold``, with
        columns ``estimate``, ``lower`` and ``upper``.

    See Also
    --------
    diagnostic_report : The accuracy of a given cut-off.

    Notes
    -----
    The threshold is itself an estimate, with distribution-free limits, which are infinite where the
    controls are too few. The detection rate's limits add two distances in quadrature: to its exact
    binomial limit, and to the detection rate at the threshold's limit.

    Subgroups share the whole sample's threshold, as they would in a screening programme, so each
    has its own false-positive rate.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_prenatal.metrics import detection_rate
    >>> score = np.r_[np.arange(100), np.arange(90, 110)]
    >>> detection_rate(np.repeat([0, 1], [100, 20]), score)["estimate"].to_dict()
    {'detection_rate': 0.75, 'false_positive_rate': 0.05, 'threshold': 94.0}
    """
    SHARE.check("level", level)
    RATE.check("false_positive_rate", false_positive_rate)
    sample = read_binary(pos_label, by, y_true=y_true, y_score=y_score)
    is_case, score = sample.columns
    thresholds = _threshold_row(score[~is_case], false_positive_rate, level)
    return sample.report(partial(_detection, thresholds=thresholds, level=level))
