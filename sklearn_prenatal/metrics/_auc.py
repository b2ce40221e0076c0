"""The area under the ROC curve, with DeLong's variance."""

from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from .._validation import SHARE
from .._warnings import warn
from ..exceptions import RobustnessWarning
from ._inputs import read_binary
from ._intervals import UNDEFINED, Row, as_report, normal_row, variance_of_mean
from ._subgroups import By


def _placements(is_case: NDArray, score: NDArray) -> tuple[NDArray, NDArray]:
    """Each case's share of controls below it, and each control's of cases above; ties are half."""
    distinct, rank = np.unique(score, return_inverse=True)
    case_rank, control_rank = rank[is_case], rank[~is_case]
    cases = np.bincount(case_rank, minlength=len(distinct))
    controls = np.bincount(control_rank, minlength=len(distinct))
    controls_below = (controls.cumsum() - controls / 2) / len(control_rank)
    cases_above = 1 - (cases.cumsum() - cases / 2) / len(case_rank)
    return controls_below[case_rank], cases_above[control_rank]


def _delong(of_cases: NDArray, of_controls: NDArray) -> tuple[float, float]:
    """Return the AUC and its variance, var(cases' placements) / m + var(controls') / n."""
    return of_cases.mean(), variance_of_mean(of_cases) + variance_of_mean(of_controls)


def _clipped_row(auc: float, variance: float, level: float) -> Row:
    _, lower, upper = np.clip(normal_row(auc, variance, level), 0, 1)
    return auc, lower, upper


def auc_row(is_case: NDArray, score: NDArray, level: float) -> Row:
    if is_case.all() or not is_case.any():
        return UNDEFINED
    auc, variance = _delong(*_placements(is_case, score))
    if auc in (0, 1) and variance == 0:
        warn(
            f"The score separates all {len(score)} cases and controls, so DeLong's interval has "
            "no width and understates the uncertainty.",
            RobustnessWarning,
        )
    return _clipped_row(auc, variance, level)


def auc_interval(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    by: By = None,
    level: float = 0.95,
    pos_label: Hashable = None,
) -> pd.DataFrame:
    """Area under the ROC curve, with DeLong's confidence interval.

    A higher score always points to a case, so an AUC below 0.5 is reported as it is. Ties count as
    half, in the variance too. Rows with a missing value are left out, with a warning.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        Outcomes of independent subjects, in two classes.
    y_score : array-like of shape (n,)
        Risks, marker values, booleans or ordered grades that are higher in cases.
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
        The row ``auc``, with columns ``estimate``, ``lower`` and ``upper``. The limits are cut at 0
        and 1, as in R's pROC, and are NaN where a class has one member.

    See Also
    --------
    delong_test : Compare two AUCs on the same subjects.
    sklearn_prenatal.PlacementValueROC : The AUC at any time, from repeated samples.

    References
    ----------
    .. [1] DeLong, DeLong and Clarke-Pearson (1988). Biometrics 44:837.

    Examples
    --------
    >>> from sklearn_prenatal.metrics import auc_interval
    >>> auc_interval([0, 0, 0, 0, 1, 1, 1, 1], [1, 2, 3, 5, 3, 4, 6, 7]).round(3)
         estimate  lower  upper
    auc     0.844  0.548    1.0
    """
    SHARE.check("level", level)
    sample = read_binary(pos_label, by, y_true=y_true, y_score=y_score)
    return sample.report(lambda is_case, score: as_report({"auc": auc_row(is_case, score, level)}))


def _compare_aucs(is_case: NDArray, *scores: NDArray, level: float) -> pd.DataFrame:
    if is_case.all() or not is_case.any():
        undefined = dict.fromkeys(["auc_a", "auc_b", "difference"], UNDEFINED)
        return as_report(undefined).assign(p_value=np.nan)
    a, b = (_placements(is_case, score) for score in scores)
    difference, variance = _delong(a[0] - b[0], a[1] - b[1])
    p_value = (
        float(difference == 0) if variance == 0 else 2 * ndtr(-abs(difference) / variance**0.5)
    )
    rows = {
        "auc_a": _clipped_row(*_delong(*a), level),
        "auc_b": _clipped_row(*_delong(*b), level),
        "difference": normal_row(difference, variance, level),
    }
    return as_report(rows).assign(p_value=[np.nan, np.nan, p_value])


def delong_test(
    y_true: ArrayLike,
    y_score_a: ArrayLike,
    y_score_b: ArrayLike,
    *,
    by: By = None,
    level: float = 0.95,
    pos_label: Hashable = None,
) -> pd.DataFrame:
    """DeLong's paired test of two AUCs on the same subjects.

    A row that lacks either score is left out of both AUCs, with a warning. Use held-out scores:
    the test does not hold for nested models scored on their own training data.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        Outcomes of independent subjects, in two classes.
    y_score_a, y_score_b : array-like of shape (n,)
        Two scores that are higher in cases.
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
        Rows ``auc_a``, ``auc_b`` and ``difference`` (a minus b), with columns ``estimate``,
        ``lower``, ``upper`` and ``p_value``. Only the difference has a p-value, which is
        two-sided, and is 1 for scores that rank the subjects alike.

    See Also
    --------
    auc_interval : One score's AUC.

    Examples
    --------
    >>> from sklearn_prenatal.metrics import delong_test
    >>> outcome = [0, 0, 0, 0, 1, 1, 1, 1]
    >>> report = delong_test(outcome, [1, 2, 3, 5, 3, 4, 6, 7], [1, 5, 3, 6, 2, 4, 8, 7])
    >>> report["estimate"].round(3).to_dict()
    {'auc_a': 0.844, 'auc_b': 0.688, 'difference': 0.156}
    """
    SHARE.check("level", level)
    sample = read_binary(pos_label, by, y_true=y_true, y_score_a=y_score_a, y_score_b=y_score_b)
    return sample.report(partial(_compare_aucs, level=level))
