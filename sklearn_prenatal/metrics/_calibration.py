"""How far predicted risks can be taken at face value.

Cox (1958), Biometrika 45:562, regresses the outcome on the predicted log odds l:
logit P(case) = intercept + slope l.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.special import expit, logit
lazy from statsmodels.discrete.discrete_model import Logit

from .._validation import SHARE
from ._inputs import read_binary
from ._intervals import UNDEFINED, Row, as_report, mean_row, normal_row, share_row


def _intercept_row(is_case: NDArray, log_odds: NDArray, level: float) -> Row:
    """Solve mean(expit(intercept + l)) = the share of cases, the score equation at slope 1.

    The root is bracketed, since a regression's Newton steps diverge on badly calibrated risks.
    """
    share = is_case.mean()
    bracket = logit(share) - log_odds.max() - 1, logit(share) - log_odds.min() + 1
    intercept = brentq(lambda shift: expit(shift + log_odds).mean() - share, *bracket)
    information = expit(intercept + log_odds) @ expit(-intercept - log_odds)
    return normal_row(intercept, 1 / information, level)


def _slope_row(is_case: NDArray, log_odds: NDArray, level: float) -> Row:
    cases, controls = log_odds[is_case], log_odds[~is_case]
    if np.ptp(log_odds) < 1e-12:
        return UNDEFINED
    if cases.min() >= controls.max() or cases.max() <= controls.min():
        return np.copysign(np.inf, cases.mean() - controls.mean()), np.nan, np.nan
    spread = log_odds.std()
    design = np.column_stack([np.ones(len(log_odds)), (log_odds - log_odds.mean()) / spread])
    with np.errstate(over="ignore"):  # in exp, where a fitted risk is all but 0
        fit = Logit(is_case.astype(float), design, check_rank=False).fit(maxiter=100, disp=False)
    return normal_row(fit.params[1] / spread, (fit.bse[1] / spread) ** 2, level)


def calibration_report(
    y_true: ArrayLike, y_prob: ArrayLike, *, level: float = 0.95, pos_label: Hashable = None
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
    is_case, risk = read_binary(pos_label, y_true=y_true, y_prob=y_prob)
    if risk.min() < 0 or risk.max() > 1:
        raise ValueError(
            f"y_prob must hold probabilities from 0 to 1, not percentages, scores or the N of "
            f"'1 in N'; got {risk.min():g} to {risk.max():g}."
        )
    if np.all((risk == 0) | (risk == 1)):
        raise ValueError("y_prob holds only 0 and 1. Pass probabilities, not predicted classes.")
    eps = np.finfo(float).eps
    log_odds = logit(np.clip(risk, eps, 1 - eps))
    return as_report(
        {
            "intercept": _intercept_row(is_case, log_odds, level),
            "slope": _slope_row(is_case, log_odds, level),
            "observed_expected_ratio": tuple(np.divide(share_row(is_case, level), risk.mean())),
            "brier_score": mean_row((risk - is_case) ** 2, level, least=0),
        }
    )
