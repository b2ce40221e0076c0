"""Samples that lie so far from all others of their group that one of them would decide the fit.

Both stages are normal models, in which a slip of the keyboard has unbounded influence. The search
is Hadi and Simonoff's (1993, JASA 88:1264): set the worst few samples aside, and take each back
unless its t statistic against the fit to the others,

    t = (y - x' b) / (s sqrt(1 + x' (X'X)^-1 x)),

passes a limit. A long tail or a subgroup is more than a few samples, so it stays in the fit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from ._terms import Group, InitialFit, column_scales, mean_terms, relative_sd

_FEWEST_SAMPLES = 10
_SUSPECT_SHARE = 0.02
_FALSE_ALARMS = 0.002  # the most, among groups that are truly normal
_WIDEST_LIMIT = 8.0
MOST_GRADES = 12  # a marker with so few values is no normal one, and a rare grade is no slip


class Outliers(NamedTuple):
    """A verdict on each sample of a group."""

    marks: NDArray
    gross: NDArray  # the outliers that pass even the widest limit
    truncated: NDArray  # the values, with each outlier brought back to the limit


def _limits(group: Group, aside: NDArray, df: int, eager: bool) -> NDArray:
    """Return Bonferroni's limit. Unless `eager`, it widens where a subject matters little."""
    n = len(aside)
    n_slips = np.maximum(group.totals(aside.astype(int)), 1).repeat(group.sizes)
    widened = np.minimum(np.sqrt(n / n_slips / 10), 0 if eager else _WIDEST_LIMIT)
    return np.maximum(-stdtrit(df, _FALSE_ALARMS / (2 * n)), widened)


def _fit_to(kept: NDArray, design: NDArray, response: NDArray) -> tuple[NDArray, NDArray]:
    """Return all samples' residuals and leverages, under least squares on those `kept`."""
    solved = design @ np.linalg.pinv(design[kept].T @ design[kept], hermitian=True)
    residuals = response - solved @ (design[kept].T @ response[kept])
    return residuals, np.einsum("ij,ij->i", solved, design)


def no_outliers(group: Group) -> Outliers:
    """Return the verdict that keeps every sample as it is."""
    none = np.zeros(len(group.values), dtype=bool)
    return Outliers(none, none, group.values)


def find_outliers(group: Group, fit: InitialFit, *, eager: bool = False) -> Outliers:
    """Find the samples that the others cannot explain, under the terms and weights of `fit`."""
    weights = 1 / relative_sd(fit.terms, group.time, fit.sd_coef)
    design = mean_terms(fit.terms, group.time, group.covariates)
    design *= weights[:, None] / column_scales(design)
    response = (group.values - np.median(group.values)) * weights
    (n, p), aside = design.shape, np.zeros(len(design), dtype=bool)
    if n < _FEWEST_SAMPLES + p:
        return no_outliers(group)
    residuals, leverages = _fit_to(~aside, design, response)
    # All the samples of one subject may share a slip.
    n_suspects = min(max(int(_SUSPECT_SHARE * n), group.sizes.max()), n // _FEWEST_SAMPLES)
    aside[np.argsort(residuals**2 / np.maximum(1 - leverages, 1e-9))[-n_suspects:]] = True
    while aside.any():
        residuals, leverages = _fit_to(~aside, design, response)
        df = n - aside.sum() - p
        variance = np.sum(residuals[~aside] ** 2) / df
        if variance <= 1e-18 * np.mean(response[~aside] ** 2):  # the others give no scale
            break
        sd, limit = np.sqrt(variance * (1 + leverages)), _limits(group, aside, df, eager)
        explained = aside & (abs(residuals) <= limit * sd)
        if not explained.any():
            excess = np.where(aside, residuals - residuals.clip(-limit * sd, limit * sd), 0)
            gross = aside & (abs(residuals) > _WIDEST_LIMIT * sd)
            return Outliers(aside, gross, group.values - excess / weights)
        aside &= ~explained
    return no_outliers(group)


def isolated(values: NDArray, subjects: NDArray) -> NDArray:
    """Mark one subject's values that lie beyond all others' by more than their whole range."""
    marks = np.zeros(len(values), dtype=bool)
    for end in (np.argmin, np.argmax) if len(values) else ():
        others = values[subjects != subjects[end(values)]]
        if len(others) >= _FEWEST_SAMPLES and (width := np.ptp(others)):
            marks |= (values < others.min() - width) | (values > others.max() + width)
    return marks
