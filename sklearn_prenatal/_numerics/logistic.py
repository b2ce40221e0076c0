"""A penalised logistic path by proximal Newton steps, each solved by the Gram kernel.

Each step minimises the penalty plus the quadratic model of the weighted log loss (Friedman, Hastie
and Tibshirani 2010, J Stat Softw 33:1, section 3). With ``p = expit(X b)``, that model has::

    grad = X' (w (p - y)),    hessian = X' diag(w p (1 - p)) X

MCP and SCAD are rescaled by each column's curvature (Breheny and Huang 2011), which moves with
the coefficients. No fixed objective is left to search along, and plain Newton steps can cycle.
So steps are relaxed by Aitken's rule, and a level that does not settle soon goes on with the
penalty's tangent (Zou and Li 2008), which has the same solutions and does not leap between them.
"""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from .coordinate_descent import descend, violation, working_set
from .jit import compiled
from .piecewise import LASSO, Shape, add_multiple, inner, piece

_SEPARATED = 1e-3  # share of the null deviance below which the classes count as separated
_MOST_FAILURES = 3  # levels that may fail to converge before the path is abandoned
_STEPS_BEFORE_TANGENT = 8
_SWEEPS_PER_STEP = cast(int, np.int64(30))  # a plain 30 would have numba compile `descend` twice
_LONGEST_STEP = 4.0  # in Newton steps, and in logits for a row near the boundary
_LEAST_VARIANCE = 1e-10


@compiled
def logistic_path(
    columns: NDArray,
    y: NDArray,
    weight: NDArray,
    l1_levels: NDArray,
    l2_levels: NDArray,
    positive: bool,
    shape: Shape,
    tol: float,
    max_iter: int,
) -> tuple[NDArray, NDArray, NDArray]:
    """Coefficients, Newton steps and convergence at each level, until the classes separate.

    `columns` is the transposed design, with a first row of ones; `weight` sums to 1.
    """
    p, levels = len(columns), len(l1_levels)
    path = np.zeros((levels, p))
    n_iter, converged = np.zeros(levels, np.int64), np.zeros(levels, np.bool_)
    coef, l1, l2, bounded = np.zeros(p), np.zeros(p), np.zeros(p), np.zeros(p, np.bool_)
    share = inner(weight, y, len(y))
    coef[0] = np.log(share / (1 - share))
    null_loss = _log_loss(_combine(columns, coef), y, weight)
    done = failures = 0
    while done < levels and failures < _MOST_FAILURES:
        for j in range(1, p):
            l1[j], l2[j], bounded[j] = l1_levels[done], l2_levels[done], positive
        n_iter[done], converged[done] = _newton(
            columns, y, weight, coef, l1, l2, bounded, shape, tol, max_iter
        )
        if _log_loss(_combine(columns, coef), y, weight) < _SEPARATED * null_loss:
            break
        add_multiple(path[done], 1.0, coef)
        failures += not converged[done]
        done += 1
    return path[:done], n_iter[:done], converged[:done]


@compiled
def _newton(
    columns: NDArray,
    y: NDArray,
    weight: NDArray,
    coef: NDArray,
    l1: NDArray,
    l2: NDArray,
    positive: NDArray,
    shape: Shape,
    tol: float,
    max_iter: int,
) -> tuple[int, bool]:
    """Solve one level in place; return the number of steps and whether `tol` was met."""
    p, n = columns.shape
    residual, variance, violations = np.empty(n), np.empty(n), np.empty(p)
    n_iter, length, last_change = 0, 1.0, np.zeros(n)
    while True:
        eta = _combine(columns, coef)
        for i in range(n):
            mean = 1 / (1 + np.exp(-eta[i]))
            residual[i] = weight[i] * (mean - y[i])
            variance[i] = weight[i] * max(mean * (1 - mean), _LEAST_VARIANCE)
        grad, worst = np.dot(columns, residual), 0.0
        for j in range(p):
            curvature = _weighted(columns[j], columns[j], variance) + l2[j] if coef[j] else 0.0
            scaled, smooth_grad = curvature * coef[j], grad[j] + l2[j] * coef[j]
            violations[j] = violation(smooth_grad, scaled, l1[j], positive[j], shape)
            if abs(scaled) <= tol and abs(scaled - smooth_grad) < l1[j]:
                coef[j] = 0.0  # what a shortened step left of a coefficient on its way out
            worst = max(worst, violations[j])
        if worst <= tol or n_iter >= max_iter:
            return max(n_iter, 1), worst <= tol

        tangent = n_iter >= _STEPS_BEFORE_TANGENT
        if n_iter == _STEPS_BEFORE_TANGENT:
            length, last_change = 1.0, np.zeros(n)
        chosen, accuracy = working_set(coef, violations, tol), max(tol / 2, worst / 1000)
        step = _step(
            columns, variance, chosen, coef, grad, l1, l2, positive, shape, tangent, accuracy
        )
        change = _combine(columns, step)
        length = _relax(length, change, last_change, eta, variance)
        for j in chosen:
            target, moved = coef[j] + step[j], coef[j] + length * step[j]
            coef[j] = target if length > 1 and moved * target <= 0 else moved
        n_iter, last_change = n_iter + 1, change


@compiled
def _step(
    columns: NDArray,
    variance: NDArray,
    chosen: NDArray,
    coef: NDArray,
    grad: NDArray,
    l1: NDArray,
    l2: NDArray,
    positive: NDArray,
    shape: Shape,
    tangent: bool,
    tol: float,
) -> NDArray:
    """The move to the penalised minimum of the loss's quadratic model, over the chosen columns."""
    k, n = len(chosen), len(variance)
    root, rooted = np.sqrt(variance), np.empty((k, n))
    for a in range(k):
        column = columns[chosen[a]]
        for i in range(n):
            rooted[a, i] = root[i] * column[i]
    gram = np.dot(rooted, rooted.T)
    target, xy, level, ridge = coef[chosen], -grad[chosen], l1[chosen], l2[chosen]
    for a in range(k):
        xy[a] += inner(gram[a], target, k)
        if tangent:
            diagonal = gram[a, a] + ridge[a]
            level[a] = abs(piece(target[a], diagonal, level[a], positive[chosen[a]], shape)[2])
    if tangent:
        shape = Shape(LASSO, np.inf)
    descend(gram, xy, target, level, ridge, positive[chosen], shape, tol, _SWEEPS_PER_STEP)
    step = np.zeros(len(coef))
    for a in range(k):
        step[chosen[a]] = target[a] - coef[chosen[a]]
    return step


@compiled
def _relax(
    length: float, change: NDArray, last_change: NDArray, eta: NDArray, variance: NDArray
) -> float:
    """The length of a step: shorter if it undoes the last one, longer if it repeats it."""
    size = _weighted(last_change, last_change, variance)
    if size > 0:
        repeated = _weighted(change, last_change, variance) / size
        length = min(length / (1 - repeated) if repeated < 1 else 2 * length, _LONGEST_STEP)
    for i in range(len(eta)):
        length = min(length, (_LONGEST_STEP + abs(eta[i]) / 2) / abs(change[i]))
    return length


@compiled
def _combine(columns: NDArray, coef: NDArray) -> NDArray:
    total = np.zeros(columns.shape[1])
    for j in range(len(coef)):
        if coef[j] != 0:
            add_multiple(total, coef[j], columns[j])
    return total


@compiled
def _weighted(a: NDArray, b: NDArray, weight: NDArray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += weight[i] * a[i] * b[i]
    return total


@compiled
def _log_loss(eta: NDArray, y: NDArray, weight: NDArray) -> float:
    total = 0.0
    for i in range(len(y)):
        total += weight[i] * (np.logaddexp(0.0, eta[i]) - y[i] * eta[i])
    return total
