"""Penalised least squares on a Gram matrix, at one level of the penalty.

Coordinate descent finds which coefficients are non-zero, but crawls when columns are
strongly correlated. The objective is piecewise quadratic, so every few sweeps we jump to
the minimum of the current piece instead (`piecewise.jump`).

Importing this module loads numba and skglm: import it inside the function that needs it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skglm.utils.prox_funcs import ST, prox_MCP

from .jit import compiled
from .piecewise import LASSO, MCP, SCAD, Shape, add_multiple, jump, submatrix

_KINDS = {"lasso": (LASSO, np.inf, 0), "mcp": (MCP, 3.0, 1), "scad": (SCAD, 3.7, 2)}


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
    """Minimise a penalised quadratic from a warm start.

    With ``f = penalty_factor``, the objective is::

        b @ gram @ b / 2 - xy @ b
        + sum(P(|b|; alpha * l1_ratio * f) + alpha * (1 - l1_ratio) * f * b**2 / 2)

    where ``P(t; a) = a * t`` for the lasso. For centred data, ``gram = X.T @ X / n`` and
    ``xy = X.T @ y / n`` make this scikit-learn's ``ElasticNet(alpha, l1_ratio)``.

    MCP and SCAD are the textbook penalties when the diagonal (ridge term included) is 1.
    Otherwise they are ``P(d * |b|) / d`` for a diagonal entry ``d``, the adaptive rescaling
    of Breheny and Huang (2011), which keeps each coordinate's problem convex.

    Parameters
    ----------
    gram : ndarray of shape (p, p)
        Symmetric, positive semi-definite, and possibly singular. A contiguous float64 array
        is not copied, and only its diagonal and the rows of candidate columns are read.
        A column with a zero diagonal gets a zero coefficient.
    xy : array-like of shape (p,)
        The linear term.
    alpha : float
        Level of the penalty; 0 is none.
    start : array-like of shape (p,), optional
        Warm start, usually the solution at the previous level. It is not changed.
    penalty : {"lasso", "mcp", "scad"}, default="lasso"
        The sparse part of the penalty.
    l1_ratio : float, default=1.0
        Share of the sparse part; the lasso with ``l1_ratio < 1`` is the elastic net.
    gamma : float, optional
        Concavity: 3 for MCP and 3.7 for SCAD unless given.
    penalty_factor : float or array-like of shape (p,), default=1.0
        Finite multiplier of each column's penalty, used as given; 0 leaves it unpenalised.
    positive : bool or array-like of shape (p,), default=False
        Which coefficients may not be negative.
    tol : float, default=1e-7
        Stop when no coordinate misses its optimality condition by more than this. It is
        absolute, in the units of `xy` and `alpha`, so scale it with them.
    max_iter : int, default=10_000
        Budget of sweeps over the candidate columns.

    Returns
    -------
    Solution
        ``(coef, n_iter, converged)``. Warning about non-convergence is left to the caller.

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
    n_iter, converged = descend(
        gram,
        xy,
        coef,
        level * l1_ratio,
        level * (1 - l1_ratio),
        np.full(xy.size, positive, dtype=bool),
        penalty_shape(penalty, gamma),
        float(tol),
        int(max_iter),
    )
    return Solution(coef, n_iter, converged)


@compiled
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
    coef, bounded = np.zeros(p), np.full(p, positive)
    for level in range(len(l1)):
        n_iter[level], converged[level] = descend(
            gram,
            xy,
            coef,
            np.full(p, l1[level]),
            np.full(p, l2[level]),
            bounded,
            shape,
            tol,
            max_iter,
        )
        add_multiple(path[level], 1.0, coef)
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
) -> tuple[int, bool]:
    """`solve_gram` for compiled callers: update `coef` in place, return sweeps and success."""
    p = len(xy)
    diagonal, pull, miss = np.empty(p), np.empty(p), np.empty(p)
    for j in range(p):
        diagonal[j] = gram[j, j] + l2[j]
        if gram[j, j] <= 0 or (positive[j] and coef[j] < 0):
            coef[j] = 0.0
    n_iter = 0
    while True:
        for j in range(p):
            pull[j] = xy[j] - l2[j] * coef[j]  # the negative gradient of the smooth part
        for j in range(p):
            if coef[j] != 0:
                add_multiple(pull, -coef[j], gram[j])
        worst = 0.0
        for j in range(p):
            miss[j] = violation(pull[j], diagonal[j] * coef[j], l1[j], positive[j], shape)
            if gram[j, j] <= 0:
                miss[j] = 0.0
            worst = max(worst, miss[j])
        if worst <= tol or n_iter >= max_iter:
            return max(n_iter, 1), worst <= tol

        chosen = candidates(coef, miss, tol)
        k, block = len(chosen), submatrix(gram, chosen)
        for a in range(k):
            block[a, a] = diagonal[chosen[a]]
        part = coef[chosen]
        n_iter += _solve_block(
            block, pull[chosen], part, l1[chosen], positive[chosen], shape, tol, max_iter - n_iter
        )
        for a in range(k):
            coef[chosen[a]] = part[a]


@compiled
def candidates(coef: NDArray, miss: NDArray, tol: float) -> NDArray:
    """The non-zero columns, and a bounded number of those that most want to join them."""
    room, bar = 32, tol
    for j in range(len(coef)):
        room += coef[j] != 0
    chosen = np.empty(len(coef), np.int64)
    while True:
        k, worst = 0, 0.0
        for j in range(len(coef)):
            if coef[j] != 0 or miss[j] > bar:
                chosen[k] = j
                k += 1
            if coef[j] == 0:
                worst = max(worst, miss[j])
        if k <= 2 * room or bar > 0.8 * worst:
            return chosen[:k]
        bar += 0.2 * (worst - bar)


@compiled
def violation(pull: float, scaled: float, l1: float, positive: bool, shape: Shape) -> float:
    """How far a coordinate is from optimal; `scaled` is its coefficient times its diagonal."""
    return abs(_threshold(pull + scaled, l1, positive, shape) - scaled)


@compiled
def _threshold(z: float, l1: float, positive: bool, shape: Shape) -> float:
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
def _solve_block(
    gram: NDArray,
    pull: NDArray,
    coef: NDArray,
    l1: NDArray,
    positive: NDArray,
    shape: Shape,
    tol: float,
    max_iter: int,
) -> int:
    """Sweep over all of a small problem until it settles, and return the number of sweeps."""
    patience = 3 + len(coef) // 64  # a jump costs more sweeps as the problem grows
    for sweep in range(1, max_iter + 1):
        largest = 0.0
        for j in range(len(coef)):
            scaled = gram[j, j] * coef[j]
            target = _threshold(pull[j] + scaled, l1[j], positive[j], shape)
            if target != scaled:
                largest = max(largest, abs(target - scaled))
                add_multiple(pull, coef[j] - target / gram[j, j], gram[j])
                coef[j] = target / gram[j, j]
        if largest <= tol / 2:
            return sweep
        if sweep % patience == 0:
            jump(gram, pull, coef, l1, positive, shape, tol)
    return max_iter
