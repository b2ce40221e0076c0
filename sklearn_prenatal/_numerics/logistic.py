"""A penalised logistic path by proximal Newton steps, each solved by the Gram kernel.

Each step minimises the penalty plus the quadratic model of the weighted log loss (Friedman, Hastie
and Tibshirani 2010, J Stat Softw 33:1, section 3). With ``p = expit(X b)``, that model has::

    grad = X' (w (p - y)),    hessian = X' diag(w p (1 - p)) X

MCP and SCAD are rescaled by each column's curvature (Breheny and Huang 2011), which moves with
the coefficients. No fixed objective is left to search along, and plain Newton steps can cycle.
So steps are relaxed by Aitken's rule, and a level that does not settle soon goes on with the
penalty's tangent (Zou and Li 2008), which has the same solutions and does not leap between them.

The loops over levels and steps stay in Python. numba optimises a kernel again inside each of its
callers, so compiling them would double the wait for a first fit.
"""

import numpy as np
from numpy.typing import NDArray

from .coordinate_descent import lapack_from, solve_block, violation, working_set
from .jit import compiled
from .piecewise import LASSO, Shape, add_multiple, inner, piece

_SEPARATED = 1e-3  # share of the null deviance below which the classes count as separated
_MOST_FAILURES = 3  # levels that may fail to converge before the path is abandoned
_STEPS_BEFORE_TANGENT = 8
_SWEEPS_PER_STEP = 30
_LONGEST_STEP = 4.0  # in Newton steps, and in logits for a row near the boundary
_LEAST_VARIANCE = 1e-10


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
    fit, is_slope = _Fit(columns, y, weight), np.arange(len(columns)) > 0
    l1, l2, bounded = (
        l1_levels[:, None] * is_slope,
        l2_levels[:, None] * is_slope,
        is_slope & positive,
    )
    path, n_iter, converged = np.zeros(l1.shape), np.zeros(len(l1), int), np.zeros(len(l1), bool)
    least_loss, done, failures = _SEPARATED * fit.loss(), 0, 0
    while done < len(path) and failures < _MOST_FAILURES:
        n_iter[done], converged[done] = fit.solve(l1[done], l2[done], bounded, shape, tol, max_iter)
        # The mean absolute residual is a lower bound of the loss, and far cheaper.
        if abs(fit.residual).sum() < least_loss and fit.loss() < least_loss:
            break
        path[done] = fit.coef
        failures += not converged[done]
        done += 1
    return path[:done], n_iter[:done], converged[:done]


class _Fit:
    """Coefficients, with the logits and the derivatives of the loss that go with them."""

    def __init__(self, columns: NDArray, y: NDArray, weight: NDArray) -> None:
        self.columns, self.y, self.weight = columns, y, weight
        self.coef, self.grad, self.curvature, self.violations = np.zeros((4, len(columns)))
        self.eta, self.residual, self.variance = np.empty((3, len(y)))
        self.coef[0] = np.log(weight @ y / (weight @ (1 - y)))
        self._update()

    def loss(self) -> float:
        return self.weight @ (np.logaddexp(0, self.eta) - self.y * self.eta)

    def _update(self) -> None:
        _by_row(
            self.columns, self.y, self.weight, self.coef, self.eta, self.residual, self.variance
        )
        _by_column(self.columns, self.coef, self.residual, self.variance, self.grad, self.curvature)

    def solve(
        self, l1: NDArray, l2: NDArray, positive: NDArray, shape: Shape, tol: float, max_iter: int
    ) -> tuple[int, bool]:
        """Solve one level; return the number of steps and whether `tol` was met."""
        coef, n_iter, length, last_change = self.coef, 0, 1.0, self.eta
        while True:
            worst = _check(
                coef, self.grad, self.curvature, l1, l2, positive, shape, tol, self.violations
            )
            if worst <= tol or n_iter >= max_iter:
                return max(n_iter, 1), worst <= tol
            if n_iter in (0, _STEPS_BEFORE_TANGENT):
                length, last_change = 1.0, np.zeros(len(self.y))
            chosen = working_set(coef, self.violations, tol)
            columns, start = self.columns[chosen], coef[chosen]
            hessian = (columns * self.variance) @ columns.T
            level, ridge, bounded, form = l1[chosen], l2[chosen], positive[chosen], shape
            hessian.flat[:: len(chosen) + 1] += ridge
            if n_iter >= _STEPS_BEFORE_TANGENT:
                terms = zip(start, hessian.diagonal(), level, bounded, strict=True)
                level, form = (
                    np.abs([piece(*term, shape)[2] for term in terms]),
                    Shape(LASSO, np.inf),
                )
            target, grad = start.copy(), self.grad[chosen] + ridge * start
            limits = max(tol / 2, worst / 1000), _SWEEPS_PER_STEP, lapack_from(len(coef))
            solve_block(hessian, grad, target, level, bounded, form, *limits)
            change = (target - start) @ columns
            length = _relax(length, change, last_change, self.eta, self.variance)
            moved = start + length * (target - start)
            coef[chosen] = np.where(moved * target <= 0, target, moved) if length > 1 else moved
            self._update()
            n_iter, last_change = n_iter + 1, change


@compiled
def _by_row(
    columns: NDArray,
    y: NDArray,
    weight: NDArray,
    coef: NDArray,
    eta: NDArray,
    residual: NDArray,
    variance: NDArray,
) -> None:
    """Fill in each row's logit, and the first two derivatives of its loss."""
    for i in range(len(y)):
        eta[i] = 0.0
    for j in range(len(coef)):
        if coef[j] != 0:
            add_multiple(eta, coef[j], columns[j])
    for i in range(len(y)):
        mean = 1 / (1 + np.exp(-eta[i]))
        residual[i] = weight[i] * (mean - y[i])
        variance[i] = weight[i] * max(mean * (1 - mean), _LEAST_VARIANCE)


@compiled
def _by_column(
    columns: NDArray,
    coef: NDArray,
    residual: NDArray,
    variance: NDArray,
    grad: NDArray,
    curvature: NDArray,
) -> None:
    """Fill in the gradient, and the Hessian's diagonal where a coefficient is not zero."""
    for j in range(len(coef)):
        grad[j] = inner(columns[j], residual, len(residual))
        curvature[j] = _weighted(columns[j], columns[j], variance) if coef[j] else 0.0


@compiled
def _check(
    coef: NDArray,
    grad: NDArray,
    curvature: NDArray,
    l1: NDArray,
    l2: NDArray,
    positive: NDArray,
    shape: Shape,
    tol: float,
    violations: NDArray,
) -> float:
    """Fill in each coefficient's violation of optimality, and return the worst."""
    worst = 0.0
    for j in range(len(coef)):
        scaled, smooth_grad = (curvature[j] + l2[j]) * coef[j], grad[j] + l2[j] * coef[j]
        violations[j] = violation(smooth_grad, scaled, l1[j], positive[j], shape)
        if abs(scaled) <= tol and abs(scaled - smooth_grad) < l1[j]:
            coef[j] = 0.0  # what a shortened step left of a coefficient on its way out
        worst = max(worst, violations[j])
    return worst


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
def _weighted(a: NDArray, b: NDArray, weight: NDArray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += weight[i] * a[i] * b[i]
    return total
