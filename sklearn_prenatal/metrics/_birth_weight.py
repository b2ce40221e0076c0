"""How well birth weights were predicted."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._validation import SHARE
from ..exceptions import UnitError
from ..tables import Table, as_column, check_aligned, read_scores
from ._inputs import complete_rows
from ._intervals import as_report, mean_row, share_row

_WIDEST_RATIO = 3  # of typical predicted to real weights, before a unit is suspected


def birth_weight_report(
    y_true: ArrayLike, y_pred: ArrayLike, interval: ArrayLike | None = None, *, level: float = 0.95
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
    diagnostic_report : The accuracy of calling a baby small or large.

    Examples
    --------
    >>> from sklearn_prenatal.metrics import birth_weight_report
    >>> report = birth_weight_report([3000, 4000], [3150, 3400])
    >>> report.loc[["mean_absolute_percent_error", "bias_g"], "estimate"].tolist()
    [10.0, -225.0]
    """
    SHARE.check("level", level)
    births = Table(pd.DataFrame({"birth_weight": as_column(y_true, "y_true")}))
    columns = {"y_true": births.numbers("birth_weight"), "y_pred": read_scores(y_pred, "y_pred")}
    if interval is not None:
        if np.shape(interval)[1:] != (2,):
            raise ValueError(f"interval must have shape (n, 2), not {np.shape(interval)}.")
        for name, ends in zip(("lower end", "upper end"), np.asarray(interval).T, strict=True):
            columns[name] = read_scores(ends, "interval")
    check_aligned(y_true=y_true, y_pred=y_pred, interval=interval)
    real, predicted, *ends = complete_rows(columns)
    if not np.isfinite(predicted).all():
        raise ValueError("y_pred holds infinite values.")
    for name, grams in zip(("y_pred", "interval"), (predicted, *ends[1:]), strict=False):
        if np.median(grams) < np.median(real) / _WIDEST_RATIO:
            raise UnitError(f"{name} must be in grams, but its median is {np.median(grams):g}.")
    if ends and (ends[0] > ends[1]).any():
        raise ValueError("interval must give the lower end first.")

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
    return as_report(rows)
