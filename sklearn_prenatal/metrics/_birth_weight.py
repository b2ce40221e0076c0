"""How well birth weights were predicted."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._validation import SHARE
from ._inputs import read_weights
from ._intervals import Row, as_report, mean_row, share_row
from ._subgroups import By


def weight_errors(
    real: NDArray, predicted: NDArray, *ends: NDArray, level: float
) -> dict[str, Row]:
    """Return the rows of :func:`birth_weight_report` for complete, checked arrays."""
    error = predicted - real
    percent = 100 * error / real
    rows = {
        "n": (len(real), np.nan, np.nan),
        "mean_absolute_percent_error": mean_row(abs(percent), level, least=0),
        "mean_percent_error": mean_row(percent, level),
        "sd_percent_error": (pd.Series(percent).std(), np.nan, np.nan),
        "bias_g": mean_row(error, level),
        "mean_absolute_error_g": mean_row(abs(error), level, least=0),
        "within_10_percent": share_row(abs(percent) <= 10 + 1e-9, level),
    }
    if ends:
        rows["coverage"] = share_row((ends[0] <= real) & (real <= ends[1]), level)
        rows["mean_width_g"] = mean_row(ends[1] - ends[0], level, least=0)
    return rows


def birth_weight_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    interval: ArrayLike | None = None,
    *,
    by: By = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Tabulate the errors of predicted birth weights.

    Errors are predicted minus real, and percentages are of the real weight. Rows with a missing
    or impossible birth weight, or without a prediction, are left out with a warning.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n,)
        Real and predicted birth weights, in grams.
    interval : array-like of shape (n, 2), optional
        Prediction intervals, in grams.
    by : array-like of shape (n,) or DataFrame, optional
        Each row's subgroup, or a column for each way of grouping. The report is then indexed by
        group first, starting with ``"overall"``, and has the group's size as ``n``.
    level : float, default=0.95
        Of the confidence intervals in the table: Student's for means, exact for shares.

    Returns
    -------
    DataFrame
        Columns `estimate`, `lower` and `upper`. The rows are `n`,
        `mean_absolute_percent_error`, `mean_percent_error`, `sd_percent_error`, `bias_g`,
        `mean_absolute_error_g` and `within_10_percent` (a share), and with `interval` also
        `coverage` (a share) and `mean_width_g`.

    See Also
    --------
    paired_error_test : Compare two models' errors on the same births.
    diagnostic_report : The accuracy of calling a baby small or large.

    Examples
    --------
    >>> from sklearn_prenatal.metrics import birth_weight_report
    >>> report = birth_weight_report([3000, 4000], [3150, 3400])
    >>> report.loc[["mean_absolute_percent_error", "bias_g"], "estimate"].tolist()
    [10.0, -225.0]
    """
    SHARE.check("level", level)
    sample = read_weights(by, y_true, interval, y_pred=y_pred)
    return sample.report(lambda *columns: as_report(weight_errors(*columns, level=level)))
