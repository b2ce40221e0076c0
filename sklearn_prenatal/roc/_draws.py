"""Summaries and convergence measures of posterior draws."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import check_share


def summarise(quantities: Iterable[NDArray], index: pd.Index, level: float) -> pd.DataFrame:
    """Tabulate the mean, SD and central interval of each quantity's draws."""
    check_share(level, "level")
    tails = (1 - level) / 2, (1 + level) / 2
    rows = [(draws.mean(), draws.std(ddof=1), *np.quantile(draws, tails)) for draws in quantities]
    return pd.DataFrame(rows, index=index, columns=["mean", "sd", "lower", "upper"])


def _split(chains: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Return the chains' halves, the variance within them and the overall variance."""
    n = chains.shape[1] // 2
    halves = np.concatenate([chains[:, :n], chains[:, -n:]])
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    return halves, within, within * (n - 1) / n + halves.mean(axis=1).var(axis=0, ddof=1)


def r_hat(chains: NDArray) -> NDArray:
    """Return the split R-hat of draws of shape (chains, draws, quantities)."""
    _, within, overall = _split(chains)
    return np.sqrt(overall / within)


def effective_size(chains: NDArray) -> NDArray:
    """Return the effective sample size of a few long chains, by Geyer's monotone sequence."""
    halves, within, overall = _split(chains)
    m, n, _ = halves.shape
    spectrum = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * n, axis=1)
    covariance = np.fft.irfft(abs(spectrum) ** 2, axis=1)[:, : n - n % 2].mean(axis=0) / (n - 1)
    correlation = 1 - (within - covariance) / overall
    pairs = np.minimum.accumulate(correlation[::2] + correlation[1::2]).clip(0)
    return m * n / np.maximum(2 * pairs.sum(axis=0) - 1, 1 / np.log10(m * n))


def pooled_effective_size(chains: NDArray) -> NDArray:
    """Return the effective sample size of many short, independent chains, from their means."""
    return len(chains) * chains.var(axis=(0, 1)) / chains.mean(axis=1).var(axis=0)
