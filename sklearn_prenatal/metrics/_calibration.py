"""How far predicted risks and weights can be taken at face value.

Cox (1958), Biometrika 45:562, regresses the outcome on the predicted log odds l:
logit P(case) = intercept + slope l.
"""

from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.special import expit, logit
lazy from statsmodels.discrete.discrete_model import Logit

from .._validation import SHARE
from ._inputs import read_risks, read_weights
from ._intervals import (
    UNDEFINED,
    Row,
    as_report,
    mean_row,
    normal_row,
    share_row,
    student_row,
    variance_of_mean,
)
from ._regression import slope_row
from ._subgroups import OVERALL, By, Sample


def read_probabilities(y_true: ArrayLike, y_prob: ArrayLike, by: By, pos_label: Hashable) -> Sample:
    """The complete rows of outcomes and of risks, which must be more than predicted classes."""
    sample = read_risks(pos_label, by, y_true, y_prob=y_prob)
    if np.isin(sample.columns[1], [0, 1]).all():
        raise ValueError("y_prob holds only 0 and 1. Pass probabilities, not predicted classes.")
    return sample


def _intercept_row(is_case: NDArray, log_odds: NDArray, level: float) -> Row:
    """Solve mean(expit(intercept + l)) = the share of cases, the score equation at slope 1.

    The root is bracketed, since a regression's Newton steps diverge on badly calibrated risks.
    """
    share = is_case.mean()
    if share in (0, 1):
        return logit(share), np.nan, np.nan
    bracket = logit(share) - log_odds.max() - 1, logit(share) - log_odds.min() + 1
    intercept = brentq(lambda shift: expit(shift + log_odds).mean() - share, *bracket)
    information = expit(intercept + log_odds) @ expit(-intercept - log_odds)
    return normal_row(intercept, 1 / information, level)


def _slope_row(is_case: NDArray, log_odds: NDArray, level: float) -> Row:
    cases, controls = log_odds[is_case], log_odds[~is_case]
    if np.ptp(log_odds) < 1e-12 or not len(cases) or not len(controls):
        return UNDEFINED
    if cases.min() >= controls.max() or cases.max() <= controls.min():
        return np.copysign(np.inf, cases.mean() - controls.mean()), np.nan, np.nan
    spread = log_odds.std()
    design = np.column_stack([np.ones(len(log_odds)), (log_odds - log_odds.mean()) / spread])
    with np.errstate(over="ignore"):  # in exp, where a fitted risk is all but 0
        fit = Logit(is_case.astype(float), design, check_rank=False).fit(maxiter=100, disp=False)
    return normal_row(fit.params[1] / spread, (fit.bse[1] / spread) ** 2, level)


def _ratio_row(is_case: NDArray, risk: NDArray, level: float) -> Row:
    """The exact limits of the share of cases, over the mean risk."""
    with np.errstate(divide="ignore", invalid="ignore"):  # in a subgroup whose risks are all 0
        return tuple(np.divide(share_row(is_case, level), risk.mean()))


def _risk_calibration(is_case: NDArray, risk: NDArray, level: float) -> pd.DataFrame:
    eps = np.finfo(float).eps
    log_odds = logit(np.clip(risk, eps, 1 - eps))
    return as_report(
        {
            "intercept": _intercept_row(is_case, log_odds, level),
            "slope": _slope_row(is_case, log_odds, level),
            "observed_expected_ratio": _ratio_row(is_case, risk, level),
            "brier_score": mean_row((risk - is_case) ** 2, level, least=0),
        }
    )


def calibration_report(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    by: By = None,
    level: float = 0.95,
    pos_label: Hashable = None,
) -> pd.DataFrame:
    """Calibration intercept and slope, observed over expected cases, and the Brier score.

    Rows with a missing value are left out, with a warning.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        Outcomes of independent subjects, in two classes.
    y_prob : array-like of shape (n,)
        Predicted probabilities of being a case. Those within 2.2e-16 of 0 or 1 are moved to that
        distance before their log odds are taken.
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
        Columns ``estimate``, ``lower`` and ``upper`` for these rows:

        - ``intercept``: the shift of log odds that fits best with the slope held at 1. Ideally 0;
          negative where risks are too high.
        - ``slope``: of a logistic regression on the log odds. Ideally 1; lower where risks are too
          extreme. NaN for a constant risk, and infinite where the risks separate the classes.
        - ``observed_expected_ratio``: the number of cases over the sum of the risks.
        - ``brier_score``: the mean squared error of the risks.

    See Also
    --------
    calibration_curve : The observed risk at each predicted one.
    observed_expected : The counts behind the ratio.
    auc_interval : How well the risks rank the subjects.

    Examples
    --------
    Risks of 10% and 90% for groups in which 25% and 75% are cases have twice the true log odds.

    >>> from sklearn_prenatal.metrics import calibration_report
    >>> report = calibration_report([0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4)
    >>> float(report.loc["slope", "estimate"].round(3))
    0.5
    """
    SHARE.check("level", level)
    sample = read_probabilities(y_true, y_prob, by, pos_label)
    return sample.report(partial(_risk_calibration, level=level))


def observed_expected(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    by: By = None,
    level: float = 0.95,
    pos_label: Hashable = None,
) -> pd.DataFrame:
    """Count the cases that occurred and those that the risks expected, group by group.

    Rows with a missing value are left out, with a warning.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        Outcomes of independent subjects, in two classes.
    y_prob : array-like of shape (n,)
        Predicted probabilities of being a case.
    by : array-like of shape (n,) or DataFrame, optional
        Each row's subgroup, or a column for each way of grouping. ``pandas.cut(y_prob, edges)``
        gives bands of risk.
    level : float, default=0.95
        Confidence level.
    pos_label : label, default=None
        The class of the cases. Needed unless that is True, 1 beside 0 or -1, or stands beside
        a word for unaffected, such as "control".

    Returns
    -------
    DataFrame
        One row for ``"overall"`` and one for each group. The columns are ``n``, the ``observed``
        and ``expected`` cases, and their ratio as ``estimate``, ``lower`` and ``upper``. The limits
        are the exact binomial ones, which are conservative where a group's risks differ widely.

    See Also
    --------
    calibration_curve : The same comparison without bands of risk.

    Examples
    --------
    >>> from sklearn_prenatal.metrics import observed_expected
    >>> table = observed_expected([0, 0, 1, 1], [0.25, 0.25, 0.75, 0.25], by=["a", "b", "a", "b"])
    >>> table.loc["b", ["observed", "expected", "estimate"]].tolist()
    [1.0, 0.5, 2.0]
    """
    SHARE.check("level", level)
    (is_case, risk), groups = read_probabilities(y_true, y_prob, by, pos_label)
    groups = {OVERALL: np.arange(len(risk)), **groups}
    counts = [(len(rows), is_case[rows].sum(), risk[rows].sum()) for rows in groups.values()]
    ratios = {
        name: _ratio_row(is_case[rows], risk[rows], level) if len(rows) else UNDEFINED
        for name, rows in groups.items()
    }
    table = pd.DataFrame(counts, list(groups), ["n", "observed", "expected"])
    return table.join(as_report(ratios)).rename_axis("group")


def _weight_calibration(real: NDArray, predicted: NDArray, level: float) -> pd.DataFrame:
    ratio = real.mean() / predicted.mean()
    variance = variance_of_mean(real - ratio * predicted) / predicted.mean() ** 2  # delta method
    return as_report(
        {
            "intercept_g": mean_row(real - predicted, level),
            "slope": slope_row(predicted, real, level),
            "observed_expected_ratio": student_row(ratio, variance, len(real) - 1, level),
        }
    )


def weight_calibration_report(
    y_true: ArrayLike, y_pred: ArrayLike, *, by: By = None, level: float = 0.95
) -> pd.DataFrame:
    """Calibration intercept and slope of predicted birth weights, and observed over expected.

    Rows with a missing or impossible birth weight, or without a prediction, are left out with a
    warning.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        Real and predicted birth weights, in grams.
    by : array-like of shape (n,) or DataFrame, optional
        Each row's subgroup, or a column for each way of grouping. The report is then indexed by
        group first, starting with ``"overall"``, and has the group's size as ``n``.
    level : float, default=0.95
        Confidence level.

    Returns
    -------
    report : DataFrame
        Columns ``estimate``, ``lower`` and ``upper`` for these rows:

        - ``intercept_g``: the mean of real minus predicted. Ideally 0; negative where predictions
          are too heavy.
        - ``slope``: of the real weights on the predicted ones, with robust (HC3) limits. Ideally 1;
          lower where predictions are too extreme, and NaN where they are constant.
        - ``observed_expected_ratio``: the mean real weight over the mean predicted one.

    See Also
    --------
    weight_calibration_curve : The mean real weight at each predicted one.
    birth_weight_report : The size of the errors.

    Examples
    --------
    >>> from sklearn_prenatal.metrics import weight_calibration_report
    >>> report = weight_calibration_report([2600, 3000, 3200, 3600], [2000, 3000, 3000, 4000])
    >>> report["estimate"].round(2).to_dict()
    {'intercept_g': 100.0, 'slope': 0.5, 'observed_expected_ratio': 1.03}
    """
    SHARE.check("level", level)
    sample = read_weights(by, y_true, y_pred=y_pred)
    return sample.report(partial(_weight_calibration, level=level))
