"""Estimates with confidence limits, and the table that holds them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit
lazy from statsmodels.stats.proportion import proportion_confint

type Row = tuple[float, float, float]
UNDEFINED: Row = (np.nan, np.nan, np.nan)


def as_report(rows: dict[str, Row]) -> pd.DataFrame:
    values = np.array(list(rows.values()), dtype=float)
    return pd.DataFrame(values, index=list(rows), columns=["estimate", "lower", "upper"])


def normal_row(estimate: float, variance: float, level: float) -> Row:
    margin = ndtri((1 + level) / 2) * np.sqrt(variance)
    return estimate, estimate - margin, estimate + margin


def log_normal_row(estimate: float, log_variance: float, level: float) -> Row:
    _, down, up = np.exp(normal_row(0, log_variance, level))
    return estimate, estimate * down, estimate * up


def variance_of_mean(values: NDArray) -> float:
    return values.var(ddof=1) / len(values) if len(values) > 1 else np.nan


def mean_row(values: NDArray, level: float, least: float = -np.inf) -> Row:
    """A mean with Student's limits, the lower one no less than `least`."""
    mean = values.mean()
    margin = stdtrit(len(values) - 1, (1 + level) / 2) * np.sqrt(variance_of_mean(values))
    return mean, np.maximum(mean - margin, least), mean + margin


def share_rows(samples: Sequence[NDArray], level: float) -> list[Row]:
    """Each sample's share of true values, with exact (Clopper-Pearson) limits."""
    counts, sizes = np.transpose([(np.count_nonzero(hits), len(hits)) for hits in samples])
    totals = np.maximum(sizes, 1)
    limits = proportion_confint(counts, totals, alpha=1 - level, method="beta")
    rows = zip(counts / totals, *limits, strict=True)
    return [row if size else UNDEFINED for row, size in zip(rows, sizes, strict=True)]


def share_row(hits: NDArray, level: float) -> Row:
    return share_rows([hits], level)[0]
