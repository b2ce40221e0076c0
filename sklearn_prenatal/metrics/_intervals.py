"""Estimates with confidence limits, and the table that holds them."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtri, stdtrit

Row = tuple[float, float, float]
UNDEFINED: Row = (np.nan, np.nan, np.nan)


def as_report(rows: dict[str, Row]) -> pd.DataFrame:
    values = np.array(list(rows.values()), dtype=float)
    return pd.DataFrame(values, index=list(rows), columns=["estimate", "lower", "upper"])


def normal_row(estimate: float, variance: float, level: float) -> Row:
    reach = ndtri((1 + level) / 2) * np.sqrt(variance)
    return estimate, estimate - reach, estimate + reach


def log_normal_row(estimate: float, log_variance: float, level: float) -> Row:
    _, down, up = np.exp(normal_row(0, log_variance, level))
    return estimate, estimate * down, estimate * up


def variance_of_mean(values: NDArray) -> float:
    return values.var(ddof=1) / len(values) if len(values) > 1 else np.nan


def mean_row(values: NDArray, level: float, least: float = -np.inf) -> Row:
    """A mean with Student's limits, the lower one no less than `least`."""
    mean = values.mean()
    reach = stdtrit(len(values) - 1, (1 + level) / 2) * np.sqrt(variance_of_mean(values))
    return mean, np.maximum(mean - reach, least), mean + reach


def share_row(hits: NDArray, level: float) -> Row:
    """The share of true values, with exact (Clopper-Pearson) limits."""
    count, n, tail = np.count_nonzero(hits), len(hits), (1 - level) / 2
    if n == 0:
        return UNDEFINED
    lower = betaincinv(count, n - count + 1, tail) if count > 0 else 0.0
    upper = betaincinv(count + 1, n - count, 1 - tail) if count < n else 1.0
    return count / n, lower, upper
