"""A Gibbs sampler for a linear model with a random intercept, on cross-products alone.

The model is y = X b + u + e, with the priors of Ghosal and Chen (2022): b ~ N(0, 100), and
Gamma(0.01, 0.01) for both precisions. The intercepts u are integrated out, so a sweep costs the
same for any number of subjects, and the chains mix well even where their variance is near zero.
With ratio = var u / var e, a subject's m samples have the covariance (var e) V, where

    V = I + ratio 11',    V^-1 = I - ratio 11' / (1 + m ratio),    |V| = 1 + m ratio.

A sweep draws, in turn:

1. b, from the normal with precision X' V^-1 X / var e + I / 100;
2. the ratio given b, with var e integrated out, by slice sampling;
3. var e, from its inverse gamma given both.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from .._numerics.jit import compiled

PRIOR_SD = 10.0
PRIOR_GAMMA = 0.01
_SLICE_WIDTH = 8.0  # of the log variance ratio; wider than its posterior, so no stepping out


@compiled
def _normal_above(bound: float, rng: Generator) -> float:
    """Draw a standard normal above `bound`, however far out (Robert 1995, Stat Comput 5:121)."""
    if bound <= 0:
        while True:
            value = rng.standard_normal()
            if value > bound:
                return value
    rate = (bound + np.sqrt(bound * bound + 4)) / 2
    while True:
        value = bound + rng.standard_exponential() / rate
        if 2 * rng.standard_exponential() >= (value - rate) ** 2:
            return value


@compiled
def _factorise(
    grams: NDArray, sizes: NDArray, ratio: float, variance: float, factor: NDArray
) -> None:
    """Put the Cholesky factor L of b's precision in `factor`, and L' E[b] in its last row."""
    p = len(factor) - 1
    for i in range(p + 1):
        for j in range(min(i + 1, p)):
            total = grams[0, i, j]
            for k in range(len(sizes)):
                total -= ratio / (1 + sizes[k] * ratio) * grams[k + 1, i, j]
            total /= variance
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            if i == j:
                factor[i, j] = np.sqrt(max(total, 0.0) + PRIOR_SD**-2)
            else:
                factor[i, j] = total / factor[j, j]


@compiled
def _draw_coefficients(factor: NDArray, sign: int, coef: NDArray, rng: Generator) -> None:
    """Back-substitution gives the last coefficient from its marginal, so truncation is exact."""
    p = len(factor) - 1
    for i in range(p - 1, -1, -1):
        total = factor[p, i]
        if sign and i == p - 1:
            total += sign * _normal_above(-sign * total, rng)
        else:
            total += rng.standard_normal()
        for j in range(i + 1, p):
            total -= factor[j, i] * coef[j]
        coef[i] = total / factor[i, i]


@compiled
def _residual_squares(grams: NDArray, coef: NDArray, squares: NDArray) -> None:
    for k in range(len(grams)):
        total = 0.0
        for i in range(len(coef)):
            for j in range(len(coef)):
                total += coef[i] * grams[k, i, j] * coef[j]
        squares[k] = total


@compiled
def _marginal(
    ratio: float, squares: NDArray, sizes: NDArray, counts: NDArray
) -> tuple[float, float]:
    """Return the generalised residual sum of squares r' V^-1 r, and ln|V|."""
    rss, log_determinant = squares[0], 0.0
    for k in range(len(sizes)):
        rss -= ratio / (1 + sizes[k] * ratio) * squares[k + 1]
        log_determinant += counts[k] * np.log1p(sizes[k] * ratio)
    return max(rss, 0.0), log_determinant


@compiled
def _ratio_density(
    log_ratio: float, n: int, squares: NDArray, sizes: NDArray, counts: NDArray
) -> float:
    """Return the log density of ln(var u / var e), with var e integrated out."""
    ratio = np.exp(log_ratio)
    rss, log_determinant = _marginal(ratio, squares, sizes, counts)
    rate = rss / 2 + PRIOR_GAMMA * (1 + 1 / ratio)
    return -log_determinant / 2 - PRIOR_GAMMA * log_ratio - (n / 2 + 2 * PRIOR_GAMMA) * np.log(rate)


@compiled
def _draw_ratio(
    ratio: float, n: int, squares: NDArray, sizes: NDArray, counts: NDArray, rng: Generator
) -> float:
    """Take one step of a shrinking slice sampler (Neal 2003, Ann Stat 31:705)."""
    start = np.log(ratio)
    height = _ratio_density(start, n, squares, sizes, counts) - rng.standard_exponential()
    left = start - _SLICE_WIDTH * rng.random()
    right = left + _SLICE_WIDTH
    while right - left > 1e-12:
        trial = left + (right - left) * rng.random()
        if _ratio_density(trial, n, squares, sizes, counts) >= height:
            return np.exp(trial)
        left, right = (trial, right) if trial < start else (left, trial)
    return ratio


@compiled
def sample(
    grams: NDArray,
    n: int,
    sizes: NDArray,
    counts: NDArray,
    sign: int,
    n_warmup: int,
    n_draws: int,
    rng: Generator,
) -> NDArray:
    """Run one chain for each set of cross-products.

    Parameters
    ----------
    grams : ndarray of shape (chains, 1 + k, p + 1, p + 1)
        Cross-products of [X, y]: first of the samples, then of the sums of the subjects who have
        each of k numbers of samples. With k = 0 there is no random intercept.
    n : int
        The number of samples.
    sizes, counts : ndarray of shape (k,)
        Those numbers of samples, and how many subjects have each.
    sign : {-1, 0, 1}
        The sign to which the last coefficient is constrained, if any.
    n_warmup, n_draws : int
        The sweeps to discard and to keep.
    rng : Generator
        The source of randomness.

    Returns
    -------
    ndarray of shape (chains, n_draws, p + 3)
        The coefficients, the SDs of e and u, and the deviance.
    """
    p = grams.shape[2] - 1
    draws = np.empty((len(grams), n_draws, p + 3))
    factor, squares = np.empty((p + 1, p + 1)), np.empty(len(sizes) + 1)
    coef = np.full(p + 1, -1.0)  # the last entry takes y, which makes residuals
    for chain in range(len(grams)):
        own = grams[chain]
        variance = np.exp(rng.standard_normal())
        ratio = np.exp(rng.standard_normal()) if len(sizes) else 0.0
        for sweep in range(-n_warmup, n_draws):
            _factorise(own, sizes, ratio, variance, factor)
            _draw_coefficients(factor, sign, coef, rng)
            _residual_squares(own, coef, squares)
            shape, rate = n / 2 + PRIOR_GAMMA, PRIOR_GAMMA
            if len(sizes):
                ratio = _draw_ratio(ratio, n, squares, sizes, counts, rng)
                shape, rate = shape + PRIOR_GAMMA, rate + PRIOR_GAMMA / ratio
            rss, log_determinant = _marginal(ratio, squares, sizes, counts)
            variance = (rate + rss / 2) / rng.standard_gamma(shape)
            if sweep >= 0:
                draw = draws[chain, sweep]
                for i in range(p):
                    draw[i] = coef[i]
                draw[p], draw[p + 1] = np.sqrt(variance), np.sqrt(ratio * variance)
                draw[p + 2] = n * np.log(2 * np.pi * variance) + log_determinant + rss / variance
    return draws
