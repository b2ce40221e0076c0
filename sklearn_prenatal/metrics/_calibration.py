"""How far predicted risks can be taken at face value."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from .._validation import check_share
from ._inputs import read_binary
from ._intervals import UNDEFINED, Row, as_report, mean_row, normal_row, share_row


def _last_coefficient(
    is_case: NDArray, design: NDArray, offset: NDArray | float
) -> tuple[float, float]:
    """A logistic regression's last coefficient and its variance.

    A trust region, because plain Newton steps diverge on badly calibrated risks.
    """
    sign = np.where(is_case, 1.0, -1.0)

    def loss(coefficients: NDArray) -> tuple[float, NDArray]:
        margin = sign * (design @ coefficients + offset)
        return -log_expit(margin).sum(), -(sign * expit(-margin)) @ design

    def information(coefficients: NDArray) -> NDArray:
        log_odds = design @ coefficients + offset
        return (design.T * expit(log_odds) * expit(-log_odds)) @ design

    start = np.zeros(design.shape[1])
    fit = minimize(loss, start, jac=True, hess=information, method="trust-exact", tol=1e-8)
    return fit.x[-1], np.linalg.inv(information(fit.x))[-1, -1]


def _slope_row(is_case: NDArray, log_odds: NDArray, level: float) -> Row:
    cases, controls = log_odds[is_case], log_odds[~is_case]
    if np.ptp(log_odds) < 1e-12:
        return UNDEFINED
    if cases.min() >= controls.max() or cases.max() <= controls.min():
        return np.copysign(np.inf, cases.mean() - controls.mean()), np.nan, np.nan
    spread = log_odds.std()
    design = np.column_stack([np.ones(len(log_odds)), (log_odds - log_odds.mean()) / spread])
    slope, variance = _last_coefficient(is_case, design, 0.0)
    return normal_row(slope / spread, variance / spread**2, level)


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
        The class of the cases. Needed unless the classes are 0/1, -1/1 or booleans.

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

    Examples
    --------
    Risks of 10% and 90% for groups in which 25% and 75% are cases have twice the true log odds.

    >>> from sklearn_prenatal.metrics import calibration_report
    >>> report = calibration_report([0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4)
    >>> float(report.loc["slope", "estimate"].round(3))
    0.5
    """
    check_share(level, "level")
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
    intercept = _last_coefficient(is_case, np.ones((len(risk), 1)), log_odds)
    return as_report(
        {
            "intercept": normal_row(*intercept, level),
            "slope": _slope_row(is_case, log_odds, level),
            "observed_expected_ratio": tuple(np.divide(share_row(is_case, level), risk.mean())),
            "brier_score": mean_row((risk - is_case) ** 2, level, least=0),
        }
    )
