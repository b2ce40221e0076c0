"""What a model keeps of its held-out predictions: summaries, never a baby's own values."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def _cut_points(predicted: NDArray, smallest: int, widest: float) -> NDArray:
    """Cut predictions into groups that are finest among the lowest, where births are few.

    Each group holds at least about `smallest` rows, and at most about the share `widest`.
    """
    ordered, n = np.sort(predicted), len(predicted)
    cuts, below = [], smallest
    while below <= n - smallest:
        cuts.append(ordered[below])
        below += max(smallest, min(below // 2, int(widest * n)))
    # Halfway to the next lower prediction, so that rounding moves no tied rows across a cut.
    distinct = np.unique(ordered)
    above = np.unique(np.searchsorted(distinct, cuts))
    above = above[above > 0]
    return (distinct[above] + distinct[above - 1]) / 2


def error_spread(y: NDArray, predicted: NDArray) -> pd.Series:
    """Return the root mean squared error by the level of the prediction."""
    cuts = _cut_points(predicted, smallest=60, widest=0.1)
    table = pd.DataFrame({"predicted": predicted, "square": (y - predicted) ** 2})
    means = table.groupby(np.searchsorted(cuts, predicted)).mean().set_index("predicted")
    return np.sqrt(means["square"]).rename("rmse")


def spread_at(spread: pd.Series, predicted: NDArray) -> NDArray:
    """Interpolate `error_spread`, holding it level beyond its ends."""
    return np.interp(predicted, spread.index.to_numpy(), spread.to_numpy())


def error_quantiles(y: NDArray, predicted: NDArray, spread: pd.Series) -> NDArray:
    """Return evenly spaced quantiles of the errors, each divided by its spread."""
    errors = (y - predicted) / np.maximum(spread_at(spread, predicted), 1e-12)
    # Weibull's positions are the ones that a new error falls below at the nominal rate.
    return np.quantile(errors, np.linspace(0, 1, 2001), method="weibull")


def cross_table(y: NDArray, predicted: NDArray) -> pd.DataFrame:
    """Count births by completed week (rows) and by the lower end of a range of predictions."""
    cuts = _cut_points(predicted, smallest=int(np.clip(len(y) // 10, 5, 40)), widest=0.05)
    weeks, row = np.unique(np.floor(y + 1e-9), return_inverse=True)
    counts = np.zeros((len(weeks), len(cuts) + 1), dtype=int)
    np.add.at(counts, (row, np.searchsorted(cuts, predicted)), 1)
    return pd.DataFrame(
        counts,
        index=pd.Index(weeks, name="completed_weeks"),
        columns=pd.Index([-np.inf, *cuts], name="predicted_above"),
    )
