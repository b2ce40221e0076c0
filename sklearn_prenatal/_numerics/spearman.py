"""Generalised Spearman correlation (Harrell, Regression Modeling Strategies, section 4.1).

The rank of the outcome is regressed on a predictor's rank and squared rank, so that a U shape
counts as much as a trend.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from .gram import BLOCK_ROWS, stack_rows

_RIDGE = 1e-9  # a two-valued column's squared rank repeats its rank


def _centred_ranks(x: NDArray) -> NDArray:
    """Mid-ranks on a scale from -1 to 1. A missing value gets the middle one."""
    known = ~np.isnan(x)
    _, position, counts = np.unique(x[known], return_inverse=True, return_counts=True)
    ranks = np.zeros(len(x), dtype=np.float32)
    ranks[known] = ((2 * np.cumsum(counts) - counts) / max(len(position), 1) - 1)[position]
    return ranks


def _rank_correlations(ranks: Sequence[NDArray]) -> NDArray:
    """Correlate the columns' ranks, then their squares, then the outcome's, which come last."""
    size, n = 2 * len(ranks) - 1, len(ranks[0])
    products, sums = np.zeros((size, size)), np.zeros(size)
    for rows in gen_batches(n, BLOCK_ROWS):
        block = stack_rows(ranks, rows).astype(float)
        block = np.vstack([block[:-1], block[:-1] ** 2, block[-1:]])
        products += block @ block.T
        sums += block.sum(axis=1)
    covariance = (products - np.outer(sums, sums) / n) / n
    variance = covariance.diagonal()
    scale = np.sqrt(np.where(variance > 1e-12, variance, np.inf))
    correlation = covariance / np.outer(scale, scale)
    np.fill_diagonal(correlation, 1 + _RIDGE)
    return correlation


def spearman_rho2(columns: Sequence[NDArray], y: NDArray, adjusted: bool) -> NDArray:
    """Return each column's squared generalised Spearman correlation with `y`.

    With `adjusted` it is the partial one: the share that the column explains of what all the
    other columns leave unexplained. That needs over twice as many rows as columns.
    """
    outcome = _centred_ranks(y)
    if adjusted:
        return _partial_rho2([*map(_centred_ranks, columns), outcome])
    return np.concatenate([_partial_rho2([_centred_ranks(x), outcome]) for x in columns])


def _partial_rho2(ranks: Sequence[NDArray]) -> NDArray:
    correlation = _rank_correlations(ranks)
    with_y = correlation[-1, :-1]
    inverse = np.linalg.inv(correlation[:-1, :-1])
    slopes = inverse @ with_y
    own = np.arange(len(slopes)).reshape(2, -1).T
    part = slopes[own][:, :, None]
    gain = (part * np.linalg.solve(inverse[own[:, :, None], own[:, None, :]], part)).sum((1, 2))
    return gain / (gain + max(1 - with_y @ slopes, _RIDGE))
