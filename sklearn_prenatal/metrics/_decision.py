"""Decision curves (Vickers and Elkin 2006, Med Decis Making 26:565).

Acting from a risk t on values a false positive at t / (1 - t) of a true one, so with the shares
TP and FP of all subjects, net benefit = TP - FP t / (1 - t).
"""

from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
lazy from statsmodels.stats.proportion import proportion_confint

from .._validation import NONE, SHARE
from ._inputs import read_grid, read_risks
from ._intervals import as_curve
from ._subgroups import By

_THRESHOLDS = np.arange(1, 100) / 100


def _flagged(risk: NDArray, thresholds: NDArray) -> NDArray:
    """Count the risks at or above each threshold, though that be 0.1 + 0.2 for 0.3."""
    return len(risk) - np.searchsorted(np.sort(risk), thresholds * (1 - 1e-12))


def _wilson(counts: NDArray, n: int, level: float) -> NDArray:
    """Return shares, and the distances down and up to their Wilson limits."""
    if not n:
        return np.full((3, len(counts)), np.nan)
    lower, upper = proportion_confint(counts, n, alpha=1 - level, method="wilson")
    return np.array([counts / n, counts / n - lower, upper - counts / n])


def _net_benefit(
    is_case: NDArray, risk: NDArray, thresholds: NDArray, prevalence: float | None, level: float
) -> pd.DataFrame:
    """Combine the Wilson limits of the two shares by MOVER (Zou and Donner 2008, Stat Med 27:1693).

    Distances a and b to the shares' limits give the difference a distance of
    sqrt(a^2 + b^2 - 2 r a b), where r is their correlation.
    """
    true, false = _flagged(risk[is_case], thresholds), _flagged(risk[~is_case], thresholds)
    n, n_cases, odds = len(risk), int(is_case.sum()), thresholds / (1 - thresholds)
    if prevalence is None:
        prevalence = n_cases / n
        gain, harm = _wilson(true, n, level), _wilson(false, n, level) * odds
        correlation = -np.sqrt(true / np.maximum(n - true, 1) * false / np.maximum(n - false, 1))
    else:
        gain = _wilson(true, n_cases, level) * prevalence
        harm = _wilson(false, n - n_cases, level) * (1 - prevalence) * odds
        correlation = np.zeros(len(thresholds))

    def distance(a: NDArray, b: NDArray) -> NDArray:
        return np.sqrt(a**2 + b**2 - 2 * correlation * a * b)

    benefit = gain[0] - harm[0]
    lower, upper = benefit - distance(gain[1], harm[2]), benefit + distance(gain[2], harm[1])
    curve = as_curve(pd.Index(thresholds, name="threshold"), benefit, lower, upper)
    return curve.assign(treat_all=prevalence - (1 - prevalence) * odds)


def decision_curve(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    thresholds: ArrayLike | None = None,
    *,
    prevalence: float | None = None,
    by: By = None,
    level: float = 0.95,
    pos_label: Hashable = None,
) -> pd.DataFrame:
    """The net benefit of acting on every risk at or above a threshold, with its interval.

    Net benefit counts true positives per subject, less false positives weighted by the threshold's
    odds. A model helps where it beats both treating everyone and treating no one, whose net benefit
    is 0. Rows with a missing value are left out, with a warning.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        Outcomes of independent subjects, in two classes.
    y_prob : array-like of shape (n,)
        Predicted probabilities of being a case, or booleans for a test that is positive or not.
    thresholds : array-like, optional
        Risks between 0 and 1. By default 0.01, 0.02 and so on to 0.99.
    prevalence : float, optional
        The population's share of cases, for a case-control study. It is taken as exact, and as
        the same in every subgroup.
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
    DataFrame
        Indexed by ``threshold``, with the net benefit as ``estimate``, ``lower`` and ``upper``, and
        that of treating everyone as ``treat_all``. The limits are pointwise. They combine Wilson's
        limits for the true and the false positives, so they hold where few are flagged.

    See Also
    --------
    sklearn_prenatal.plots.DecisionCurveDisplay : Draws several models' curves.
    diagnostic_report : The accuracy at one threshold.

    Examples
    --------
    >>> from sklearn_prenatal.metrics import decision_curve
    >>> curve = decision_curve([0, 0, 0, 1, 1], [0.1, 0.1, 0.3, 0.4, 0.8], [0.2, 0.5])
    >>> curve["estimate"].round(2).to_dict()
    {0.2: 0.35, 0.5: 0.2}
    """
    SHARE.check("level", level)
    (SHARE | NONE).check("prevalence", prevalence)
    grid = _THRESHOLDS if thresholds is None else read_grid(thresholds, "thresholds", SHARE)
    sample = read_risks(pos_label, by, y_true, y_prob=y_prob)
    return sample.report(partial(_net_benefit, thresholds=grid, prevalence=prevalence, level=level))
