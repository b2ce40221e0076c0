"""Smooth calibration curves: the outcome regressed on a restricted cubic spline of the prediction.

Van Calster et al. (2016), J Clin Epidemiol 74:167, call agreement with the diagonal moderate
calibration.
"""

from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit

from .._numerics.splines import quantile_knots
from .._validation import SHARE, number
from .._warnings import warn
from ..exceptions import FallbackWarning
from ._calibration import read_probabilities
from ._inputs import read_grid, read_weights
from ._intervals import as_curve, normal_row, student_row
from ._regression import NO_KNOTS, least_squares, logistic
from ._subgroups import By

_POINTS = 100
_LIGHTEST = 100  # grams; less is taken for kilograms or pounds
_ROWS_FOR_KNOTS = {5: 1000, 4: 100, 3: 20}


def _knot_choices(x: NDArray) -> list[NDArray]:
    """List the sets of knots that so many values can support, from the most down to a line's."""
    counts = [n_knots for n_knots, fewest in _ROWS_FOR_KNOTS.items() if len(x) >= fewest]
    return [*(quantile_knots(x, n_knots) for n_knots in counts), NO_KNOTS]


def _grid(predicted: NDArray, at: NDArray | None) -> NDArray:
    """Return `at`, or the middles of equal steps across the predictions, or their few values."""
    if at is not None:
        return at
    if len(distinct := np.unique(predicted)) <= max(_ROWS_FOR_KNOTS):
        return distinct
    return np.linspace(distinct[0], distinct[-1], 2 * _POINTS + 1)[1::2]


def _within_range(curve: pd.DataFrame, predicted: NDArray) -> pd.DataFrame:
    curve[(curve.index < predicted.min()) | (curve.index > predicted.max())] = np.nan
    return curve.rename_axis("predicted")


def _log_odds(values: NDArray, risk: NDArray) -> NDArray:
    """Put 0 and 1 at half the odds and twice the odds of the most extreme other `risk`.

    A forest's votes hold many of them, and placed further out they would flatten the whole curve.
    """
    others = logit(risk[(risk > 0) & (risk < 1)])
    lowest, highest = others.min(initial=0) - np.log(2), others.max(initial=0) + np.log(2)
    return np.clip(logit(values), lowest, highest)


def risk_curve(is_case: NDArray, risk: NDArray, at: NDArray | None, level: float) -> pd.DataFrame:
    grid, log_odds = _grid(risk, at), _log_odds(risk, risk)
    # Knots where the rarer class has no member would leave a stretch of the curve undetermined.
    rarer = min(log_odds[is_case], log_odds[~is_case], key=len)
    fits = (logistic(log_odds, is_case, knots) for knots in _knot_choices(rarer))
    if (fit := next(filter(None, fits), None)) is None:
        warn(
            f"{len(risk)} subjects have no calibration curve, since the risks of their "
            f"{is_case.sum()} cases do not overlap with the others'.",
            FallbackWarning,
        )
        band = np.full((3, len(grid)), np.nan)
    else:
        band = expit(normal_row(*fit.at(_log_odds(grid, risk)), level))
    return _within_range(as_curve(pd.Index(grid), *band), risk)


def weight_curve(
    real: NDArray, predicted: NDArray, at: NDArray | None, level: float
) -> pd.DataFrame:
    grid = _grid(predicted, at)
    fit = least_squares(predicted, real, _knot_choices(predicted)[0])
    band = student_row(*fit.at(grid), len(real) - len(fit.coef), level)
    return _within_range(as_curve(pd.Index(grid), *band), predicted)


def calibration_curve(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    at: ArrayLike | None = None,
    *,
    by: By = None,
    level: float = 0.95,
    pos_label: Hashable = None,
) -> pd.DataFrame:
    """The observed risk at each predicted risk, as a smooth curve with a pointwise band.

    Rows with a missing value are left out, with a warning.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        Outcomes of independent subjects, in two classes.
    y_prob : array-like of shape (n,)
        Predicted probabilities of being a case.
    at : array-like, optional
        The predicted risks to report. By default 100 across their range.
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
        Indexed by ``predicted``, with the observed risk as ``estimate``, ``lower`` and ``upper``.
        It is NaN outside the range of the predictions.

    See Also
    --------
    calibration_report : The intercept and slope.
    weight_calibration_curve : The same for birth weights.
    sklearn_prenatal.plots.CalibrationCurveDisplay : Draws the curve.

    Notes
    -----
    The curve is a logistic regression on a restricted cubic spline of the predicted log odds, with
    Wald limits, as ``lrm`` fits it in R's rms. The knots are at Harrell's quantiles of the rarer
    class: 3 from 20 members, 4 from 100 and 5 from 1,000, and below that it is a line. Knots are
    dropped where the spline would separate the classes. If a line does too, the curve is NaN.
    Risks of exactly 0 or 1 are placed just beyond the most extreme of the others.

    Examples
    --------
    >>> from sklearn_prenatal.metrics import calibration_curve
    >>> curve = calibration_curve([0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4)
    >>> curve["estimate"].round(2).to_dict()
    {0.1: 0.25, 0.9: 0.75}
    """
    SHARE.check("level", level)
    grid = None if at is None else read_grid(at, "at", SHARE)
    sample = read_probabilities(y_true, y_prob, by, pos_label)
    return sample.report(partial(risk_curve, at=grid, level=level))


def weight_calibration_curve(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    at: ArrayLike | None = None,
    *,
    by: By = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """The mean birth weight at each predicted weight, as a smooth curve with a pointwise band.

    Rows with a missing or impossible birth weight, or without a prediction, are left out with a
    warning.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        Real and predicted birth weights, in grams.
    at : array-like, optional
        The predicted weights to report, in grams. By default 100 across their range.
    by : array-like of shape (n,) or DataFrame, optional
        Each row's subgroup, or a column for each way of grouping. The report is then indexed by
        group first, starting with ``"overall"``, and has the group's size as ``n``.
    level : float, default=0.95
        Confidence level.

    Returns
    -------
    DataFrame
        Indexed by ``predicted``, with the mean real weight as ``estimate``, ``lower`` and
        ``upper``. It is NaN outside the range of the predictions.

    See Also
    --------
    weight_calibration_report : The intercept and slope.
    sklearn_prenatal.plots.CalibrationCurveDisplay : Draws the curve.

    Notes
    -----
    The curve is a least-squares restricted cubic spline, with knots at Harrell's quantiles: 3 from
    20 births, 4 from 100 and 5 from 1,000, and below that it is a line. Its limits are robust
    (HC3), since errors grow with weight. They are those of the mean, not of one baby.

    Examples
    --------
    >>> from sklearn_prenatal.metrics import weight_calibration_curve
    >>> curve = weight_calibration_curve([2500, 2700, 3500, 3700], [2400, 2400, 3800, 3800])
    >>> curve["estimate"].round().to_dict()
    {2400.0: 2600.0, 3800.0: 3600.0}
    """
    SHARE.check("level", level)
    grid = None if at is None else read_grid(at, "at, in grams,", number(_LIGHTEST))
    sample = read_weights(by, y_true, y_pred=y_pred)
    return sample.report(partial(weight_curve, at=grid, level=level))
