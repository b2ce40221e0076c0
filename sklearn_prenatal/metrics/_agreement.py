"""Limits of agreement (Bland and Altman 1986, Lancet 1:307)."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtri, nctdtrit, ndtri

from .._validation import FLAG, SHARE, TEXT
from ._inputs import read_numbers, read_weights
from ._intervals import UNDEFINED, as_report, mean_row
from ._regression import slope_row
from ._subgroups import By, Sample

_Z = ndtri(0.975)  # the limits of agreement hold 95% of the differences


def read_differences(
    y_true: ArrayLike, y_pred: ArrayLike, percent: bool, unit: str, by: By = None
) -> Sample:
    """Return each complete pair's mean and difference."""
    FLAG.check("percent", percent)
    TEXT.check("unit", unit)
    if unit == "g":
        try:
            sample = read_weights(by, y_true, y_pred=y_pred)
        except ValueError as error:
            error.add_note("For measurements other than birth weights, pass their unit=.")
            raise
    else:
        sample = read_numbers(by, y_true=y_true, y_pred=y_pred)
    reference, estimate = sample.columns
    mean, difference = (reference + estimate) / 2, estimate - reference
    if percent and (mean <= 0).any():
        raise ValueError("percent=True needs measurements above 0.")
    return sample._replace(columns=[mean, 100 * difference / mean if percent else difference])


def agreement(mean: NDArray, difference: NDArray, level: float) -> pd.DataFrame:
    """Tabulate the limits of agreement, bias +- z s, with exact intervals.

    For normal differences, sqrt(n) (upper limit - bias) / s has a noncentral t distribution with
    n - 1 degrees of freedom and noncentrality z sqrt(n) (Carkeet 2015, Optom Vis Sci 92:e71).
    """
    n, bias = len(difference), difference.mean()
    rows = {"bias": mean_row(difference, level)}
    if n < 2:
        undefined = dict.fromkeys(["sd", "lower_limit", "upper_limit", "trend"], UNDEFINED)
        return as_report(rows | undefined)
    sd, tails = difference.std(ddof=1), np.array([1 - level, 1 + level]) / 2
    near, far = sd * nctdtrit(n - 1, _Z * n**0.5, tails) / n**0.5
    least, most = sd * np.sqrt((n - 1) / chdtri(n - 1, tails))
    rows |= {
        "sd": (sd, least, most),
        "lower_limit": (bias - _Z * sd, bias - far, bias - near),
        "upper_limit": (bias + _Z * sd, bias + near, bias + far),
        "trend": slope_row(mean, difference, level),
    }
    return as_report(rows)


def bland_altman_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    percent: bool = False,
    unit: str = "g",
    by: By = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """The bias between two measurements, and the limits that hold 95% of their differences.

    Differences are `y_pred` minus `y_true`. Incomplete pairs are left out, with a warning.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        The reference and the other measurement, one pair per subject.
    percent : bool, default=False
        Give differences as percentages of the pair's mean, which suits errors that grow with size.
    unit : str, default="g"
        With "g", `y_true` holds birth weights, and impossible ones are left out. With any other
        unit, such as "mm", the numbers are taken as they are.
    by : array-like of shape (n,) or DataFrame, optional
        Each row's subgroup, or a column for each way of grouping. The report is then indexed by
        group first, starting with ``"overall"``, and has the group's size as ``n``.
    level : float, default=0.95
        Confidence level.

    Returns
    -------
    report : DataFrame
        Columns ``estimate``, ``lower`` and ``upper`` for the differences' mean (``bias``) and
        ``sd``, for ``lower_limit`` and ``upper_limit``, which lie 1.96 SD from the bias, and for
        ``trend``, the slope of the difference on the pair's mean. The intervals of all but the bias
        and the trend assume normal differences.

    See Also
    --------
    sklearn_prenatal.plots.BlandAltmanDisplay : Draws the differences and their limits.
    weight_calibration_report : Whether predictions are too extreme. The trend cannot tell: a
        calibrated prediction varies less than its outcome, which makes the trend negative.

    Examples
    --------
    >>> from sklearn_prenatal.metrics import bland_altman_report
    >>> report = bland_altman_report([2500, 3000, 3500], [2600, 2900, 3800])
    >>> report.loc[["bias", "lower_limit", "upper_limit"], "estimate"].round().tolist()
    [100.0, -292.0, 492.0]
    """
    SHARE.check("level", level)
    sample = read_differences(y_true, y_pred, percent, unit, by)
    return sample.report(partial(agreement, level=level))
