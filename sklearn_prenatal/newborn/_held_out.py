"""What a model keeps of its held-out predictions: summaries, never a baby's own values."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri


def completed_weeks(y: NDArray) -> NDArray:
    """Round down, sparing a whole week that arithmetic has left a hair short."""
    return np.floor(y + 1e-9)


def age_step(y: NDArray) -> float:
    """Return the step in which ages were recorded: a week, a day, or 0 if finer."""
    return next((1 / k for k in (1, 7) if np.allclose(k * y, np.round(k * y), 0, 0.05)), 0.0)


def cut_points(predicted: NDArray, smallest: int, widest: float) -> NDArray:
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
    cuts = cut_points(predicted, smallest=60, widest=0.1)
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
    cuts = cut_points(predicted, smallest=int(np.clip(len(y) // 10, 5, 40)), widest=0.05)
    weeks, row = np.unique(completed_weeks(y), return_inverse=True)
    counts = np.zeros((len(weeks), len(cuts) + 1), dtype=int)
    np.add.at(counts, (row, np.searchsorted(cuts, predicted)), 1)
    return pd.DataFrame(
        counts,
        index=pd.Index(weeks, name="completed_weeks"),
        columns=pd.Index([-np.inf, *cuts], name="predicted_above"),
    )


def range_cuts(counts: pd.DataFrame) -> NDArray:
    """Return the predictions that part the ranges of a `cross_table`."""
    return counts.columns.to_numpy()[1:]


def range_centers(counts: pd.DataFrame) -> NDArray:
    """Return each range's midpoint. The open ones count as twice as wide as their neighbours."""
    cuts = range_cuts(counts)
    if len(cuts) < 2:
        raise ValueError("The model's estimates hardly vary, or it was trained on too few babies.")
    edges = np.pad(cuts, 1, mode="reflect", reflect_type="odd")
    return np.r_[edges[0], (cuts[:-1] + cuts[1:]) / 2, edges[-1]]


def _weeks_ruled_out(table: NDArray, tail: float) -> NDArray:
    """Count, for each range, the first weeks of `table` whose predictions seldom reach so high.

    This inverts one-sided rank tests (Neyman's construction). Predictions rise with age, so a
    sparse week may borrow births from the next ones, and is ruled out if a later week is.
    """
    reaching = np.pad(table[:, ::-1].cumsum(axis=1)[:, ::-1].cumsum(axis=0), [(1, 0), (0, 0)])
    births = reaching[:, 0]
    ends = np.searchsorted(births, births[:-1] + 2 / tail).clip(max=len(table))
    pooled = reaching[ends] - reaching[:-1]
    is_ruled_out = (pooled + 1) / (pooled[:, :1] + 1) <= tail
    return np.max(is_ruled_out * np.arange(1, len(table) + 1)[:, None], axis=0)


def widest_limits(counts: pd.DataFrame) -> tuple[float, float]:
    """Return the ages of live births, 22 to 43 weeks, or more where the training births went."""
    return min(counts.index[0], 22), max(counts.index[-1] + 1, 43)


def limits_at_every_age(
    counts: pd.DataFrame, predicted: NDArray, noise: NDArray, level: float
) -> NDArray:
    """Return each row's earliest and latest age, which hold `level` in every true week.

    `noise` is the SD of whatever error a prediction has that the held-out ones had not.
    """
    table, weeks, tail = counts.to_numpy(), counts.index.to_numpy(), (1 - level) / 2
    early = _weeks_ruled_out(table, tail)
    late = _weeks_ruled_out(table[::-1, ::-1], tail)[::-1]
    first, last = widest_limits(counts)
    earliest, latest = np.r_[first, weeks + 1][early], np.r_[last, weeks[::-1]][late]
    cuts, reach = range_cuts(counts), ndtri(1 - tail) * noise
    lowest, highest = np.searchsorted(cuts, [predicted - reach, predicted + reach])
    return np.column_stack([earliest[lowest], latest[highest]])
