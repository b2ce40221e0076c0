"""Estimates with confidence limits, and the table that holds them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtri, stdtr, stdtrit

type Row = tuple[float, float, float]
UNDEFINED: Row = (np.nan, np.nan, np.nan)


@lru_cache
def _labels(*names: str) -> pd.Index:
    """pandas takes longer to build an index of words than most statistics take."""
    return pd.Index(names)


def as_report(rows: dict[str, Row]) -> pd.DataFrame:
    values = np.array(list(rows.values()), dtype=float)
    return pd.DataFrame(values, _labels(*rows).view(), _labels("estimate", "lower", "upper").view())


def as_curve(index: pd.Index, estimate: NDArray, lower: NDArray, upper: NDArray) -> pd.DataFrame:
    return pd.DataFrame({"estimate": estimate, "lower": lower, "upper": upper}, index)


def normal_row[T: (float, NDArray)](estimate: T, variance: T, level: float) -> tuple[T, T, T]:
    margin = ndtri((1 + level) / 2) * np.sqrt(variance)
    return estimate, estimate - margin, estimate + margin


def log_normal_row(estimate: float, log_variance: float, level: float) -> Row:
    _, down, up = np.exp(normal_row(0, log_variance, level))
    return estimate, estimate * down, estimate * up


def student_row[T: (float, NDArray)](
    estimate: T, variance: T, freedom: int, level: float
) -> tuple[T, T, T]:
    margin = stdtrit(freedom, (1 + level) / 2) * np.sqrt(variance)
    return estimate, estimate - margin, estimate + margin


def variance_of_mean(values: NDArray) -> float:
    return values.var(ddof=1) / len(values) if len(values) > 1 else np.nan


def mean_row(values: NDArray, level: float, least: float = -np.inf) -> Row:
    """A mean with Student's limits, the lower one no less than `least`."""
    mean, lower, upper = student_row(
        values.mean(), variance_of_mean(values), len(values) - 1, level
    )
    return mean, np.maximum(lower, least), upper


def paired_p_value(differences: NDArray) -> float:
    """Student's two-sided test that the mean is 0. Without any spread, the mean alone decides."""
    mean, variance = differences.mean(), variance_of_mean(differences)
    if variance == 0:
        return float(mean == 0)
    return 2 * stdtr(len(differences) - 1, -abs(mean) / np.sqrt(variance))


def share_rows(samples: Sequence[NDArray], level: float) -> list[Row]:
    """Each sample's share of true values, with exact (Clopper-Pearson) limits."""
    counts, sizes = np.transpose([(np.count_nonzero(hits), len(hits)) for hits in samples])
    totals = np.maximum(sizes, 1)
    tail, others = (1 - level) / 2, totals - counts
    lower = np.where(counts > 0, betaincinv(counts, others + 1, tail), 0.0)
    upper = np.where(others > 0, betaincinv(counts + 1, others, 1 - tail), 1.0)
    rows = zip(counts / totals, lower, upper, strict=True)
    return [row if size else UNDEFINED for row, size in zip(rows, sizes, strict=True)]


def share_row(hits: NDArray, level: float) -> Row:
    return share_rows([hits], level)[0]
