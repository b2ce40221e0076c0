"""The cross-validated elastic net, from the moments of `gram` alone.

We minimise ``mean((y - X b)**2) / 2 + alpha * sum(l1_ratio * |b| + (1 - l1_ratio) * b**2 / 2)``
over standardised terms (Zou and Hastie 2005, J R Stat Soc B 67:301), having partialled out those
that are not penalised.

Every `index` here orders its terms as: the intercept, the other unpenalised terms, the
penalised terms, and last the outcome.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

lazy from .coordinate_descent import solve_gram

PATIENCE = 5  # penalties to try beyond the best one
RISE = 10  # and the error must have risen by as much as this many useless terms would add
SHORTEST = 1e-4  # the last penalty of a path, as a share of the first


class Problem(NamedTuple):
    """Least squares on the standardised penalised terms, with the others partialled out."""

    gram: NDArray
    xy: NDArray
    free_slopes: NDArray  # of each penalised term and the outcome on the unpenalised terms
    inverse_scale: NDArray

    def unscaled(self, coef: NDArray) -> NDArray:
        """Return the coefficients of all terms as they are, given the standardised `coef`."""
        coef = coef * self.inverse_scale
        return np.concatenate([self.free_slopes @ np.append(-coef, 1.0), coef])


class Fit(NamedTuple):
    """The chosen penalty, the coefficients under it, and the search that led there."""

    alpha: float
    l1_ratio: float
    coef: NDArray
    fold_coefs: list[NDArray]
    path: list[tuple[float, float, float]]  # l1_ratio, alpha, held-out mean squared error
    n_iter: int
    converged: bool


def term_scales(sums: NDArray, index: NDArray) -> NDArray:
    """Return the standard deviation of each term and of the outcome, 0 for a constant."""
    n = sums[index[0, 0]]
    square = sums[index.diagonal()] / n
    variance = square - (sums[index[0]] / n) ** 2
    return np.sqrt(np.where(variance > 1e-12 * square + 1e-24, variance, 0.0))


def _problem(sums: NDArray, index: NDArray, n_free: int, scales: NDArray) -> Problem:
    means = sums / sums[index[0, 0]]
    values, vectors = np.linalg.eigh(means[index[:n_free, :n_free]])
    kept = values > 1e-12 * values[-1]
    whiten = vectors[:, kept] / np.sqrt(values[kept])
    loadings = means[index[n_free:, :n_free]] @ whiten
    inverse_scale = 1 / np.where(scales > 0, scales, np.inf)[n_free:-1]

    of_terms, penalised = loadings[:-1], index[n_free:-1, n_free:-1]
    gram = np.empty(penalised.shape)
    for start in range(0, len(gram), 32):  # a strip stays in the cache through all four steps
        rows = slice(start, start + 32)
        strip = means.take(penalised[rows])
        strip -= of_terms[rows] @ of_terms.T
        strip *= inverse_scale
        np.multiply(strip, inverse_scale[rows, None], out=gram[rows])
    xy = (means[index[-1, n_free:-1]] - of_terms @ loadings[-1]) * inverse_scale
    return Problem(gram, xy, whiten @ loadings.T, inverse_scale)


def _squared_error(sums: NDArray, index: NDArray, coef: NDArray) -> float:
    weights = np.append(coef, -1.0)
    used = np.flatnonzero(weights)
    return weights[used] @ sums.take(index[used].take(used, axis=1)) @ weights[used]


def fit_elastic_net(
    total: NDArray,
    folds: Sequence[tuple[NDArray, NDArray]],
    index: NDArray,
    n_free: int,
    *,
    alphas: NDArray | None,
    n_alphas: int,
    l1_ratios: Sequence[float],
    tol: float,
    max_iter: int,
) -> Fit:
    """Choose the penalty by the folds' (training, held-out) moments, then fit to `total`.

    All folds descend the path together, so that it can end once their pooled error has turned
    up: the small penalties beyond are the costly ones. Given `alphas` are all tried.
    """
    scales = term_scales(total, index)
    whole = _problem(total, index, n_free, scales)
    problems = [_problem(train, index, n_free, scales) for train, _ in folds]
    n_held_out = sum(test[index[0, 0]] for _, test in folds)
    sweeps, settled = [1], [True]

    def solve(problem: Problem, alpha: float, l1_ratio: float, start: NDArray) -> NDArray:
        if not start.size:
            return start
        coef, n_iter, converged = solve_gram(
            problem.gram,
            problem.xy,
            alpha,
            start=start,
            l1_ratio=l1_ratio,
            tol=tol * (scales[-1] or 1.0),
            max_iter=max_iter,
        )
        sweeps.append(n_iter)
        settled.append(converged)
        return coef

    path, bests = [], []
    for l1_ratio in l1_ratios:
        grid = _penalties(whole.xy, l1_ratio, n_alphas) if alphas is None else alphas
        coefs = [np.zeros_like(whole.xy)] * len(folds)
        least = np.inf
        for step, alpha in enumerate(grid):
            coefs = [solve(p, alpha, l1_ratio, c) for p, c in zip(problems, coefs, strict=True)]
            error = sum(
                _squared_error(test, index, problem.unscaled(coef))
                for (_, test), problem, coef in zip(folds, problems, coefs, strict=True)
            )
            error = max(error, 0.0) / n_held_out
            path.append((l1_ratio, alpha, error))
            if error < least:
                least, best_step, best = error, step, (error, alpha, l1_ratio, coefs)
            turned_up = step >= best_step + PATIENCE and error > least * (1 + RISE / n_held_out)
            if turned_up and alphas is None:
                break
        bests.append(best)

    _, alpha, l1_ratio, coefs = min(bests, key=lambda best: best[0])
    coef = whole.unscaled(solve(whole, alpha, l1_ratio, coefs[0]))
    fold_coefs = [problem.unscaled(c) for problem, c in zip(problems, coefs, strict=True)]
    return Fit(float(alpha), float(l1_ratio), coef, fold_coefs, path, max(sweeps), all(settled))


def _penalties(xy: NDArray, l1_ratio: float, n_alphas: int) -> NDArray:
    """Descend from the least penalty that keeps every term out (nearly out, for ridge)."""
    if not xy.size:
        return np.zeros(1)
    first = max(np.abs(xy).max(), 1e-12) / max(l1_ratio, 1e-3)
    return first * np.geomspace(1, SHORTEST, n_alphas)
