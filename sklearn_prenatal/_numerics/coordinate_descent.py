"""Penalised least squares on a Gram matrix, at one level of the penalty.

For ``b'Gb / 2 - c'b + sum(P(b))``, with ``grad = Gb - c``, each coordinate in turn takes the step::

    b[j] = prox(G[j, j] * b[j] - grad[j]) / G[j, j]

(Friedman, Hastie and Tibshirani 2010, J Stat Softw 33:1, "covariance updates"). That finds which
coefficients are non-zero, but crawls when columns are strongly correlated, so every few sweeps
`piecewise.active_set_step` solves for them exactly. Importing this module loads numba and skglm.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skglm.utils.prox_funcs import ST, prox_MCP

from .jit import compiled
from .piecewise import LASSO, MCP, SCAD, Shape, active_set_step, add_multiple, submatrix

_KINDS = {"lasso": (LASSO, np.inf, 0), "mcp": (MCP, 3.0, 1), "scad": (SCAD, 3.7, 2)}
_LARGE = 128  # variables from which LAPACK beats a factorisation by rows


class Solution(NamedTuple):
    """The coefficients, the number of sweeps made (at least 1), and whether `tol` was met."""

    coef: NDArray
    n_iter: int
    converged: bool


def penalty_shape(penalty: str, gamma: float | None = None) -> Shape:
    """Check a penalty's name and concavity, and fill in the customary concavity."""
    if penalty not in _KINDS:
        raise ValueError(f"penalty must be 'lasso', 'mcp' or 'scad', got {penalty!r}.")
    kind, customary, least = _KINDS[penalty]
    if gamma is not None and not gamma > least:
        raise ValueError(f"gamma must exceed {least} for {penalty}, got {gamma!r}.")
    return Shape(kind, customary if gamma is None else float(gamma))


def lapack_from(n_columns: int) -> int | None:
    """Return the kernels' argument `large`. A small problem saves compiling the call to LAPACK."""
    return _LARGE if n_columns >= 2 * _LARGE else None


def solve_gram(
    gram: NDArray,
    xy: ArrayLike,
    alpha: float,
    *,
    start: ArrayLike | None = None,
    penalty: str = "lasso",
    l1_ratio: float = 1.0,
    gamma: float | None = None,
    penalty_factor: ArrayLike = 1.0,
    positive: ArrayLike = False,
    tol: float = 1e-7,
    max_iter: int = 10_000,
) -> Solution:
    """Minimise a penalised quadratic from the warm `start`, with ``f = penalty_factor``::

        b @ gram @ b / 2 - xy @ b
        + sum(P(|b|; alpha * l1_ratio * f) + alpha * (1 - l1_ratio) * f * b**2 / 2)

    For the lasso ``P(t; a) = a * t``, and with ``gram = X.T @ X / n`` and ``xy = X.T @ y / n`` of
    centred data this is scikit-learn's ``ElasticNet(alpha, l1_ratio)``. MCP (Zhang 2010) and SCAD
    (Fan and Li 2001) are ``P(d * |b|) / d`` for a diagonal entry ``d``, ridge term included: the
    rescaling of Breheny and Huang (2011), which keeps each coordinate's problem convex.

    `gram` may be singular, and is not copied if it is contiguous. A zero on its diagonal gives a
    zero coefficient. `tol` bounds the violation of each optimality condition, in the units of
    `xy`, and `max_iter` the sweeps. Warning about non-convergence is left to the caller.

    Examples
    --------
    >>> solve_gram(np.eye(3), [2.0, -1.0, 0.25], alpha=0.5).coef
    array([ 1.5, -0.5,  0. ])
    """
    xy = np.array(xy, dtype=float)
    if gram.shape != (xy.size, xy.size):
        raise ValueError(f"gram has shape {gram.shape}, but xy has {xy.size} entries.")
    gram = np.ascontiguousarray(gram.T if gram.flags.f_contiguous else gram, dtype=float)
    level = alpha * np.full(xy.size, penalty_factor, dtype=float)
    coef = np.full(xy.size, 0.0 if start is None else start, dtype=float)
    if not np.isfinite(xy + level + coef + gram.diagonal()).all():
        raise ValueError("The penalised problem holds NaN or infinity.")
    l1, l2, bounded = level * l1_ratio, level * (1 - l1_ratio), np.full(xy.size, positive, bool)
    shape = penalty_shape(penalty, gamma)
    limits = float(tol), int(max_iter), _LARGE
    return Solution(coef, *descend(gram, xy, coef, l1, l2, bounded, shape, *limits))


def gram_levels(
    gram: NDArray,
    xy: NDArray,
    l1: NDArray,
    l2: NDArray,
    positive: bool,
    shape: Shape,
    tol: float,
    max_iter: int,
) -> tuple[NDArray, NDArray, NDArray]:
    """Coefficients, sweeps and convergence at each pair of levels, from the solution before."""
    p, path = len(xy), np.zeros((len(l1), len(xy)))
    n_iter, converged = np.zeros(len(l1), np.int64), np.zeros(len(l1), np.bool_)
    coef, bounded, large = np.zeros(p), np.full(p, positive), lapack_from(p)
    for level, (sparse, ridge) in enumerate(np.column_stack([l1, l2])[..., None] * np.ones(p)):
        n_iter[level], converged[level] = descend(
            gram, xy, coef, sparse, ridge, bounded, shape, tol, max_iter, large
        )
        path[level] = coef
    return path, n_iter, converged


@compiled
def descend(
    gram: NDArray,
    xy: NDArray,
    coef: NDArray,
    l1: NDArray,
    l2: NDArray,
    positive: NDArray,
    shape: Shape,
    tol: float,
    max_iter: int,
    large: int | None,
) -> tuple[int, bool]:
    """`solve_gram` without its checks: update `coef` in place, return sweeps and success."""
    p = len(xy)
    diagonal, grad, violations = np.empty(p), np.empty(p), np.empty(p)
    for j in range(p):
        diagonal[j] = gram[j, j] + l2[j]
        if gram[j, j] <= 0 or (positive[j] and coef[j] < 0):
            coef[j] = 0.0
    n_iter = 0
    while True:
        for j in range(p):
            grad[j] = l2[j] * coef[j] - xy[j]
        for j in range(p):
            if coef[j] != 0:
                add_multiple(grad, coef[j], gram[j])
        worst = 0.0
        for j in range(p):
            violations[j] = violation(grad[j], diagonal[j] * coef[j], l1[j], positive[j], shape)
            if gram[j, j] <= 0:
                violations[j] = 0.0
            worst = max(worst, violations[j])
        if worst <= tol or n_iter >= max_iter:
            return max(n_iter, 1), worst <= tol

        chosen = working_set(coef, violations, tol)
        k, block = len(chosen), submatrix(gram, chosen)
        part, slope, level, bounded = np.empty(k), np.empty(k), np.empty(k), np.empty(k, np.bool_)
        for a in range(k):
            j = chosen[a]
            block[a, a], part[a], slope[a] = diagonal[j], coef[j], grad[j]
            level[a], bounded[a] = l1[j], positive[j]
        n_iter += solve_block(
            block, slope, part, level, bounded, shape, tol, max_iter - n_iter, large
        )
        for a in range(k):
            coef[chosen[a]] = part[a]


@compiled
def working_set(coef: NDArray, violations: NDArray, tol: float) -> NDArray:
    """The working set: the non-zero columns, and a bounded number of the worst violators."""
    room, bar = 32, tol
    for j in range(len(coef)):
        room += coef[j] != 0
    chosen = np.empty(len(coef), np.int64)
    while True:
        k, worst = 0, 0.0
        for j in range(len(coef)):
            if coef[j] != 0 or violations[j] > bar:
                chosen[k] = j
                k += 1
            if coef[j] == 0:
                worst = max(worst, violations[j])
        if k <= 2 * room or bar > 0.8 * worst:
            return chosen[:k]
        bar += 0.2 * (worst - bar)


@compiled
def violation(grad: float, scaled: float, l1: float, positive: bool, shape: Shape) -> float:
    """A coordinate's distance from its update; `scaled` is its coefficient times its diagonal."""
    return abs(_prox(scaled - grad, l1, positive, shape) - scaled)


@compiled
def _prox(z: float, l1: float, positive: bool, shape: Shape) -> float:
    """The penalty's proximal operator with a unit step."""
    kind, gamma = shape
    if kind == MCP:
        return prox_MCP(z, 1.0, l1, gamma, positive, 1.0)
    if kind == LASSO or abs(z) <= 2 * l1:
        return ST(z, l1, positive)
    # skglm's prox_SCAD allocates on each call and has no `positive`; at a unit step it is this.
    if abs(z) <= gamma * l1:
        return ST(z, gamma * l1 / (gamma - 1), positive) * (gamma - 1) / (gamma - 2)
    return ST(z, 0.0, positive)


@compiled
def solve_block(
    gram: NDArray,
    grad: NDArray,
    coef: NDArray,
    l1: NDArray,
    positive: NDArray,
    shape: Shape,
    tol: float,
    max_iter: int,
    large: int | None,
) -> int:
    """Sweep over all of a small problem until it settles, and return the number of sweeps.

    `gram` and `grad` include any ridge term. `grad` and `coef` are updated in place.
    """
    patience = 3 + len(coef) // 64  # an exact step costs more sweeps as the problem grows
    for sweep in range(1, max_iter + 1):
        largest = 0.0
        for j in range(len(coef)):
            scaled = gram[j, j] * coef[j]
            target = _prox(scaled - grad[j], l1[j], positive[j], shape)
            if target != scaled:
                largest = max(largest, abs(target - scaled))
                add_multiple(grad, target / gram[j, j] - coef[j], gram[j])
                coef[j] = target / gram[j, j]
        if largest <= tol / 2:
            return sweep
        if sweep % patience == 0:
            active_set_step(gram, grad, coef, l1, positive, shape, tol, large)
    return max_iter
