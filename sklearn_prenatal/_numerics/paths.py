"""Paths of penalised linear and logistic regressions, and the level that cross-validates best.

At each level alpha we minimise, with weights w that sum to 1 and a free intercept a::

    sum(w * loss(y, a + X b)) + sum(P(|b|; alpha * l1_ratio) + alpha * (1 - l1_ratio) * b**2 / 2)

Columns are standardised before they are penalised, as in glmnet and ncvreg; coefficients come
back on the input's scale. Importing this module loads numba and skglm.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .coordinate_descent import gram_levels, penalty_shape
from .logistic import logistic_path

_CONSTANT = 1e-10  # a standard deviation below this share of the mean is rounding error
_DUPLICATE = 1 - 1e-12  # a correlation
_LEAST_L1_RATIO = 1e-3  # no ridge penalty keeps every column out, so start where this would
_TIE = 1e-7  # risks this close differ by the solver's error, as on the flat parts of MCP's path
_SWEEPS, _NEWTON_STEPS = 10_000, 250  # each level's budget, for the squared and the logistic loss
_N_LEVELS, _LAST_LEVEL = 100, 1e-3  # the last as a share of the first

type Splits = Sequence[tuple[NDArray, NDArray]]


class Path(NamedTuple):
    """Solutions at decreasing levels of a penalty, one row for each."""

    alphas: NDArray
    coef: NDArray
    intercept: NDArray
    n_iter: NDArray
    converged: NDArray


class PenalizedFit(NamedTuple):
    """The solution at the level that cross-validates best, and the search that found it."""

    coef: NDArray
    intercept: float
    alpha: float
    alphas: NDArray
    risks: NDArray
    fold_risks: NDArray  # at `alpha`; they add up to its risk
    n_iter: int
    converged: bool
    separated: bool


class _Design(NamedTuple):
    """The distinct, varying columns of a design, standardised with weights that sum to 1."""

    columns: NDArray  # transposed
    gram: NDArray
    mean: NDArray
    scale: NDArray
    used: NDArray  # positions in the input


def _checked(
    X: ArrayLike, y: ArrayLike, weight: ArrayLike | None, loss: str
) -> tuple[NDArray, NDArray, NDArray]:
    X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    weight = np.ones(y.shape) if weight is None else np.asarray(weight, dtype=float)
    if loss not in ("squared", "logistic"):
        raise ValueError(f"loss must be 'squared' or 'logistic', got {loss!r}.")
    if X.ndim != 2 or not X.shape[:1] == y.shape == weight.shape:
        raise ValueError(
            f"X, y and weight must have the same rows, got {X.shape}, {y.shape}, {weight.shape}."
        )
    if not all(np.isfinite(values).all() for values in (X, y, weight)):
        raise ValueError("X, y or weight holds NaN or infinity.")
    if (weight < 0).any() or not weight.any():
        raise ValueError("Weights must not be negative, nor all zero.")
    if loss == "logistic" and not np.isin(y, [0, 1]).all():
        raise ValueError("The logistic loss needs a y of 0 and 1.")
    if loss == "logistic" and np.ptp(y[weight > 0]) == 0:
        raise ValueError("The logistic loss needs both classes, but the rows hold 1 class.")
    return X, y, weight


def _standardize(X: NDArray, weight: NDArray) -> _Design:
    """Centre and scale columns, leaving out constant ones and repeats of an earlier one."""
    mean = weight @ X
    centred = X - mean
    scale = np.sqrt(weight @ centred**2)
    varying = np.flatnonzero(scale > _CONSTANT * np.abs(mean))
    columns = centred.T[varying] / scale[varying, None]
    rooted = columns * np.sqrt(weight)
    gram = rooted @ rooted.T
    first = ~np.tril(gram > _DUPLICATE, -1).any(axis=1)
    used = varying[first]
    return _Design(columns[first], gram[np.ix_(first, first)], mean[used], scale[used], used)


def _entry_level(X: NDArray, y: NDArray, weight: NDArray, positive: bool) -> float:
    """The least level at which the sparse penalties select nothing, for either loss."""
    if np.ptp(y[weight > 0]) == 0:
        return 0.0
    weight = weight / weight.sum()
    grad = _standardize(X, weight).columns @ (weight * (weight @ y - y))
    return np.max(-grad if positive else np.abs(grad), initial=0.0)


def penalized_path(
    X: ArrayLike,
    y: ArrayLike,
    alphas: ArrayLike,
    *,
    loss: str = "squared",
    penalty: str = "lasso",
    l1_ratio: float = 1.0,
    gamma: float | None = None,
    positive: bool = False,
    weight: ArrayLike | None = None,
    tol: float = 1e-6,
) -> Path:
    """Fit each of the decreasing `alphas`, starting from the solution before it.

    `loss` is "squared" (half the weighted mean squared error) or "logistic" (the weighted mean
    log loss of a 0/1 `y`). The intercept is free. `tol` is relative to the standard deviation
    of `y`, and the rest is as in `solve_gram`. Constant columns, and repeats of an earlier one,
    get zero.

    A logistic path ends early, before the first level that separates the classes or after
    the third that fails to converge.
    """
    X, y, weight = _checked(X, y, weight, loss)
    shape, alphas = penalty_shape(penalty, gamma), np.array(alphas, dtype=float)
    counted = weight > 0
    X, y, weight = X[counted], y[counted], np.asarray(weight[counted] / weight.sum())
    design = _standardize(X, weight)
    centre = weight @ y if np.ptp(y) else y[0]
    tol *= np.sqrt(weight @ (y - centre) ** 2)
    l1, l2 = alphas * l1_ratio, alphas * (1 - l1_ratio)
    if loss == "logistic":
        columns = np.ascontiguousarray(np.vstack([np.ones(len(y)), design.columns]))
        solved, n_iter, converged = logistic_path(
            columns, y, weight, l1, l2, bool(positive), shape, tol, _NEWTON_STEPS
        )
        offset, slopes = solved[:, 0], solved[:, 1:]
    else:
        offset, xy = centre, design.columns @ (weight * (y - centre))
        slopes, n_iter, converged = gram_levels(
            design.gram, xy, l1, l2, bool(positive), shape, tol, _SWEEPS
        )
    slopes = slopes / design.scale
    coef = np.zeros((len(slopes), X.shape[1]))
    coef[:, design.used] = slopes
    return Path(alphas[: len(coef)], coef, offset - slopes @ design.mean, n_iter, converged)


def _separable(X: NDArray, y: NDArray, weight: NDArray, positive: bool) -> bool:
    """Whether some or all rows can be classified perfectly, so that no finite fit exists.

    The logits of those rows keep growing as the tolerance shrinks, while a finite fit stays put.
    """
    logits = []
    for tol in (1e-6, 1e-9):
        path = penalized_path(X, y, [0], loss="logistic", positive=positive, weight=weight, tol=tol)
        if not len(path.alphas):
            return True
        logits.append(X[weight > 0] @ path.coef[0] + path.intercept[0])
    return bool(np.ptp(logits, axis=0).max() > 1)


def _held_out_risks(
    X: NDArray, y: NDArray, weight: NDArray, splits: Splits, alphas: NDArray, options: dict
) -> NDArray:
    """Each fold's part of each level's risk. A fold whose path ends early keeps its last fit."""
    logistic = options["loss"] == "logistic"
    totals, mass, undefined = [], 0.0, np.full((1, len(alphas)), np.inf)
    for train, test in splits:
        # A fold that lacks a class predicts the other at every level, so it cannot rank them.
        if len(np.unique(y[train][weight[train] > 0])) < 1 + logistic:
            continue
        path = penalized_path(X[train], y[train], alphas, weight=weight[train], **options)
        if not len(path.alphas):
            return undefined
        eta, truth = X[test] @ path.coef.T + path.intercept, y[test, None]
        losses = np.logaddexp(0, eta) - truth * eta if logistic else (truth - eta) ** 2
        totals.append(np.pad(weight[test] @ losses, (0, len(alphas) - len(path.alphas)), "edge"))
        mass += weight[test].sum()
    return np.array(totals) / mass if mass else undefined


def fit_penalized(
    X: ArrayLike,
    y: ArrayLike,
    splits: Splits,
    *,
    loss: str = "squared",
    penalty: str | None = "lasso",
    positive: bool = False,
    weight: ArrayLike | None = None,
    l1_ratio: float = 1.0,
) -> PenalizedFit:
    """Fit a linear or logistic regression at the level of penalty with the least held-out risk.

    The levels run from the least that selects nothing downwards. A tie goes to the larger, and a
    level that did not converge is passed over. `splits` holds (train, test) indices; the rest
    is as in `penalized_path`.

    ``penalty=None`` fits level 0 alone. Wholly or partly separable classes have no such fit, so
    they get a cross-validated ridge penalty instead, and `separated` says so. Warnings are left
    to the caller.

    Examples
    --------
    >>> from sklearn.model_selection import KFold
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> fit = fit_penalized(X, 1 + 2 * X[:, 1], list(KFold(5).split(X)), penalty="mcp")
    >>> fit.coef.round(6), round(fit.intercept, 6)
    (array([0., 2., 0.]), 1.0)
    """
    X, y, weight = _checked(X, y, weight, loss)
    options: dict[str, Any] = {"loss": loss, "positive": positive}
    separated = penalty is None and loss == "logistic" and _separable(X, y, weight, positive)
    alphas, last = np.zeros(1), _LAST_LEVEL
    if separated:
        penalty, l1_ratio, last = "lasso", 0.0, last * _LEAST_L1_RATIO
    if penalty is not None:
        options |= {"penalty": penalty, "l1_ratio": l1_ratio}
        first = _entry_level(X, y, weight, positive) / max(l1_ratio, _LEAST_L1_RATIO)
        alphas = first * np.geomspace(1, last, _N_LEVELS if first else 1)
    path = penalized_path(X, y, alphas, weight=weight, **options)
    fold_risks = _held_out_risks(X, y, weight, splits, path.alphas, options)
    risks = fold_risks.sum(axis=0)
    eligible = np.where(path.converged, risks, np.inf)
    best = np.argmax(eligible <= eligible.min() * (1 + _TIE))
    return PenalizedFit(
        path.coef[best],
        float(path.intercept[best]),
        float(path.alphas[best]),
        path.alphas,
        risks,
        fold_risks[:, best],
        int(path.n_iter[best]),
        bool(path.converged[best]),
        separated,
    )
