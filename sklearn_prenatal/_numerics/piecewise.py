"""Active-set Newton steps on a penalised quadratic.

The lasso, MCP and SCAD are piecewise quadratic. While each non-zero coefficient stays in its piece,
the minimum of ``b'Gb / 2 - c'b + sum(P(b))`` lies one Newton step away::

    (G + diag(P''(b))) step = -(grad + P'(b)),    grad = Gb - c

We go as far as the first end of a piece, hold that coefficient there, take it out of the Cholesky
factor and go on (Nocedal and Wright 2006, Numerical Optimization, section 16.5).
"""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from .jit import compiled, inlined

LASSO, MCP, SCAD = range(3)
_SINGULAR = 1e-11  # a Cholesky pivot below this share of the diagonal is rounding error
_ZERO = cast(int, np.int64(0))  # a plain 0 would have numba compile each callee twice


class Shape(NamedTuple):
    """The form of a penalty, as compiled code takes it."""

    kind: int
    gamma: float


@compiled
def add_multiple(target: NDArray, multiple: float, source: NDArray) -> None:
    for i in range(len(target)):
        target[i] += multiple * source[i]


@compiled
def inner(a: NDArray, b: NDArray, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += a[i] * b[i]
    return total


@compiled
def submatrix(gram: NDArray, chosen: NDArray) -> NDArray:
    block = np.empty((len(chosen), len(chosen)))
    for a in range(len(chosen)):
        row = gram[chosen[a]]
        for b in range(len(chosen)):
            block[a, b] = row[chosen[b]]
    return block


@compiled
def piece(
    coef: float, diagonal: float, l1: float, positive: bool, shape: Shape
) -> tuple[float, float, float, float]:
    """The ends of the interval where the penalty is one quadratic; its slope and curvature."""
    if l1 == 0:
        return (0.0 if positive else -np.inf), np.inf, 0.0, 0.0
    kind, gamma = shape
    size, knot = abs(coef), l1 / diagonal
    if kind == LASSO:
        low, high, slope, curvature = 0.0, np.inf, l1, 0.0
    elif size >= gamma * knot:
        low, high, slope, curvature = gamma * knot, np.inf, 0.0, 0.0
    elif kind == SCAD and size <= knot:
        low, high, slope, curvature = 0.0, knot, l1, 0.0
    else:
        low, high = (knot if kind == SCAD else 0.0), gamma * knot
        curvature = -l1 / (high - low)
        slope = curvature * (size - high)
    return (low, high, slope, curvature) if coef > 0 else (-high, -low, -slope, curvature)


@inlined
def active_set_step(
    gram: NDArray,
    grad: NDArray,
    coef: NDArray,
    l1: NDArray,
    positive: NDArray,
    shape: Shape,
    tol: float,
    large: int | None,
) -> None:
    """Minimise over the non-zero coefficients, holding each that reaches the end of its piece.

    From `large` variables on, LAPACK factorises. With None numba leaves that branch uncompiled.
    """
    p = len(coef)
    ends, slope, curvature = np.empty((p, 2)), np.empty(p), np.empty(p)
    free, k = np.empty(p, np.int64), _ZERO
    for j in range(p):
        if coef[j] != 0:
            ends[j, 0], ends[j, 1], slope[j], curvature[j] = piece(
                coef[j], gram[j, j], l1[j], positive[j], shape
            )
            free[k] = j
            k += 1
    free = free[:k]
    factor, free_grad, step = submatrix(gram, free), np.empty(k), np.empty(k)
    for a in range(k):  # the Hessian and the whole objective's gradient, in the order of `free`
        factor[a, a] += curvature[free[a]]
        free_grad[a] = grad[free[a]] + slope[free[a]]
    start = coef.copy()
    definite = False
    if large is not None and k >= large:
        factor, definite = _try_cholesky(factor)
    if not definite:
        k = _factorize_downhill(factor, free_grad, free, coef, ends, tol)
    while k > 0:
        for a in range(k):
            step[a] = -free_grad[a]
        _solve_lower(factor, step, k)
        _solve_upper(factor, step, k)
        length, held = _advance(coef, step, free, k, ends, 1.0)
        if held < 0:
            break
        add_multiple(free_grad, -length, free_grad)
        k = _remove(factor, free, free_grad, k, held)
    for j in range(p):
        if coef[j] != start[j]:
            add_multiple(grad, coef[j] - start[j], gram[j])


@compiled
def _try_cholesky(hessian: NDArray) -> tuple[NDArray, bool]:
    try:
        factor = np.linalg.cholesky(hessian)
    except Exception:  # compiled code cannot name LinAlgError
        return hessian, False
    for a in range(len(factor)):
        if factor[a, a] ** 2 <= _SINGULAR * hessian[a, a]:
            return hessian, False
    return factor, True


@compiled
def _factorize_downhill(
    factor: NDArray, free_grad: NDArray, free: NDArray, coef: NDArray, ends: NDArray, tol: float
) -> int:
    """Turn a Hessian into the Cholesky factor of a definite part of it; return that part's size.

    The factor grows a row at a time. A pivot that is not positive reveals a flat or concave
    direction, which we follow downhill until a coefficient reaches an end and is held there.
    """
    size, k = len(free), _ZERO
    hessian, waiting_grad, order = factor.copy(), free_grad.copy(), free.copy()
    place, step = np.empty(len(coef), np.int64), np.empty(size)
    for new in range(size):
        place[order[new]] = new
        while True:
            free[k], free_grad[k], row = order[new], waiting_grad[new], factor[k]
            for a in range(k):
                row[a] = hessian[new, place[free[a]]]
            _solve_lower(factor, row, k)
            pivot = hessian[new, new] - inner(row, row, k)
            if pivot > _SINGULAR * hessian[new, new]:
                row[k] = np.sqrt(pivot)
                k += 1
                break
            for a in range(k):
                step[a] = -row[a]
            _solve_upper(factor, step, k)
            step[k] = 1.0
            descent = -inner(free_grad, step, k + 1)
            if abs(descent) <= tol / 4:
                break
            length, held = _advance(coef, step, free, k + 1, ends, np.copysign(np.inf, descent))
            if held < 0:
                break
            # The direction is conjugate to the factorised variables: their gradients stay.
            for a in range(k + 1):
                add_multiple(waiting_grad, length * step[a], hessian[place[free[a]]])
            if held == k:
                break
            k = _remove(factor, free, free_grad, k, held)
    return k


@compiled
def _advance(
    coef: NDArray, step: NDArray, free: NDArray, k: int, ends: NDArray, length: float
) -> tuple[float, int]:
    """Move by `length` steps or to the first end; return the length and who stopped us, or -1."""
    held, stop, forward = -1, 0.0, length > 0
    for a in range(k):
        if step[a] != 0:
            end = ends[free[a], int((step[a] > 0) == forward)]
            room = abs((end - coef[free[a]]) / step[a])
            if room < abs(length):
                length, held, stop = np.copysign(room, length), a, end
    if np.isfinite(length):
        for a in range(k):
            j = free[a]
            moved = min(max(coef[j] + length * step[a], ends[j, 0]), ends[j, 1])
            coef[j] = stop if a == held else moved
    return length, held


@compiled
def _solve_lower(factor: NDArray, x: NDArray, k: int) -> None:
    for a in range(k):
        x[a] = (x[a] - inner(factor[a], x, a)) / factor[a, a]


@compiled
def _solve_upper(factor: NDArray, x: NDArray, k: int) -> None:
    for a in range(k - 1, -1, -1):
        x[a] /= factor[a, a]
        add_multiple(x[:a], -x[a], factor[a])


@compiled
def _remove(factor: NDArray, free: NDArray, free_grad: NDArray, k: int, gone: int) -> int:
    """Take a variable out of a Cholesky factor with Givens rotations; return the new size."""
    cos, sin = np.empty(k), np.empty(k)
    for a in range(gone, k - 1):
        free[a], free_grad[a] = free[a + 1], free_grad[a + 1]
        old, new = factor[a + 1], factor[a]
        for b in range(gone):
            new[b] = old[b]
        carried = old[gone]
        for b in range(gone, a):
            new[b] = cos[b] * carried + sin[b] * old[b + 1]
            carried = cos[b] * old[b + 1] - sin[b] * carried
        new[a] = np.hypot(carried, old[a + 1])
        cos[a], sin[a] = carried / new[a], old[a + 1] / new[a]
    return k - 1
