"""The cross-validated elastic net on a `WorkingSet`.

We minimise ``mean((y - X b)**2) / 2 + alpha * sum(l1_ratio * |b| + (1 - l1_ratio) * b**2 / 2)``
over standardised terms (Zou and Hastie 2005, J R Stat Soc B 67:301). All folds descend the path of
penalties together, so that it can end once their pooled error has turned up: the small penalties
beyond are the costly ones. Each round

1. descends as far as the working set is likely to suffice,
2. takes the gradients of all other terms there, and
3. admits those that will enter next, when their ``|gradient|`` exceeds ``alpha * l1_ratio``.

The search ends when no fold lacks a term at the last penalty or at the best one. So each fold's
solution is the one that all terms would give it, and owes nothing to the rows that it holds out.
"""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._progress import progress
from .working_set import WorkingSet
lazy from .coordinate_descent import solve_gram

SHORTEST = 1e-4  # the last penalty of a path, as a share of the first
PATIENCE = 5  # a path ends this many penalties after the best one,
RISE = 10  # if the error has risen as by this many useless terms,
OVERFIT = 50  # or once this many more terms have entered to no avail
BATCH = 128  # terms that are worth a pass over the rows
FEW = 640  # a design of so few terms is not worth several rounds
AHEAD = 0.8  # a round prepares for this share of the best penalty so far


class Fit(NamedTuple):
    """The chosen penalty, the coefficients under it, and the search that led there."""

    alpha: float
    l1_ratio: float
    weights: NDArray  # the matrix W of `gram`
    held_out: NDArray  # the folds' predictions of their held-out rows, fold after fold
    path: list[tuple[float, float, float]]  # l1_ratio, alpha, held-out mean squared error
    n_iter: int
    converged: bool


class _Step(NamedTuple):
    """The folds' solutions at one penalty."""

    error: float
    alpha: float
    l1_ratio: float
    coefs: list[NDArray]

    @property
    def l1(self) -> float:
        return self.alpha * self.l1_ratio

    @property
    def n_entered(self) -> float:
        return sum(map(np.count_nonzero, self.coefs)) / len(self.coefs)


def _best(steps: Sequence[_Step]) -> _Step:
    return min(steps, key=lambda step: step.error)


class _Search:
    """A working set, the solver's settings, and a record of how the solver fared."""

    def __init__(self, terms: WorkingSet, tol: float, max_iter: int, verbose: int) -> None:
        self.terms, self.max_iter, self.verbose = terms, max_iter, verbose
        self.tol = tol * terms.outcome_sd
        self.n_iter, self.converged = 1, True
        self.steepest_left_out = 0.0

    def solve(self, number: int, alpha: float, l1_ratio: float, start: NDArray) -> NDArray:
        """Solve one of the problems, from coefficients that may lack the latest terms."""
        problem, coef = self.terms.problems[number], np.zeros(len(self.terms))
        if not coef.size:
            return coef
        coef[: len(start)] = start
        coef, n_iter, converged = solve_gram(
            problem.gram,
            problem.xy,
            alpha,
            start=coef,
            l1_ratio=l1_ratio,
            tol=self.tol,
            max_iter=self.max_iter,
        )
        self.n_iter, self.converged = max(self.n_iter, n_iter), self.converged and converged
        return coef

    def grow(self, slopes: NDArray, l1: float, at_least: int) -> None:
        """Admit the terms whose |gradient| exceeds `l1`, but at most double the working set."""
        size = int(np.clip(np.sum(slopes > l1 + self.tol), at_least, max(len(self.terms), BATCH)))
        if l1 == 0 or len(slopes) <= max(size + BATCH, FEW - len(self.terms)):
            size = len(slopes)
        order = np.argsort(-slopes, kind="stable")
        self.steepest_left_out = slopes[order[size:]].max(initial=0.0)
        if size:
            self.terms.admit(order[:size])

    def descend(
        self, alphas: NDArray, l1_ratio: float, earlier: list[_Step], stop_early: bool
    ) -> tuple[list[_Step], bool]:
        """Follow the path, starting from an `earlier` round's steps; tell whether it has ended."""
        steps: list[_Step] = []
        coefs = [np.empty(0)] * len(self.terms.held_out)
        for k, alpha in enumerate(progress(alphas, "Penalties", len(alphas), unit="penalty")):
            is_crowded = k > 1 and steps[-1].n_entered > len(self.terms) / 4
            if is_crowded and alpha * l1_ratio < self.steepest_left_out:
                return steps, False
            starts = earlier[k].coefs if k < len(earlier) else coefs
            coefs = [self.solve(fold, alpha, l1_ratio, start) for fold, start in enumerate(starts)]
            steps.append(_Step(self.terms.held_out_error(coefs), alpha, l1_ratio, coefs))
            if stop_early and self.has_turned_up(steps):
                break
        return steps, True

    def has_turned_up(self, steps: list[_Step]) -> bool:
        """Whether smaller penalties can be expected only to overfit."""
        best, last = _best(steps), steps[-1]
        n_later = sum(step.alpha < best.alpha for step in steps)
        has_risen = last.error > best.error * (1 + RISE / self.terms.n_held_out)
        return (has_risen and n_later >= PATIENCE) or last.n_entered >= best.n_entered + OVERFIT

    def path(self, alphas: NDArray, l1_ratio: float, stop_early: bool) -> list[_Step]:
        """Return the steps of the path, growing the working set until it holds what they need."""
        steps: list[_Step] = []
        for _ in progress(count(), "Elastic net", 0, unit="round", verbose=self.verbose):
            steps, has_ended = self.descend(alphas, l1_ratio, steps, stop_early)
            best, last = _best(steps), steps[-1]
            if not has_ended:
                self.prepare(steps, min(AHEAD * best.alpha, alphas[len(steps)]))
            elif not (self.mend(last) or (best is not last and self.mend(best))):
                break
        return steps

    def prepare(self, steps: list[_Step], alpha: float) -> None:
        """Admit the terms that will have entered at `alpha`, if the path goes straight on."""
        before, last = steps[-2:]
        reach = (alpha - last.alpha) / (last.alpha - before.alpha)
        ahead = [b + reach * (b - a) for a, b in zip(before.coefs, last.coefs, strict=True)]
        slopes = self.terms.steepest(dict(enumerate(ahead)))
        self.grow(slopes, alpha * last.l1_ratio, at_least=BATCH)

    def mend(self, step: _Step, first: int = 0) -> bool:
        """Admit what the solutions of the problems from `first` on lack; tell if they did."""
        slopes = self.terms.steepest(dict(enumerate(step.coefs, first)))
        lacks_terms = bool((slopes > step.l1 + self.tol).any())
        if lacks_terms:
            self.grow(slopes, step.l1, at_least=BATCH // 4)
        return lacks_terms


def fit_elastic_net(
    terms: WorkingSet,
    *,
    alphas: NDArray | None,
    n_alphas: int,
    l1_ratios: Sequence[float],
    tol: float,
    max_iter: int,
    verbose: int = 0,
) -> Fit:
    """Choose the penalty by the folds, then fit to all rows. Given `alphas` are all tried."""
    search, whole = _Search(terms, tol, max_iter, verbose), len(terms.problems) - 1
    search.grow(terms.steepest({whole: np.empty(0)}), np.inf, at_least=BATCH)
    xy, steps = terms.problems[whole].xy, []
    for l1_ratio in l1_ratios:
        grid = _penalties(xy, l1_ratio, n_alphas) if alphas is None else alphas
        steps += search.path(grid, l1_ratio, stop_early=alphas is None)

    best = _best(steps)
    coef = search.solve(whole, best.alpha, best.l1_ratio, best.coefs[0])
    while search.mend(best._replace(coefs=[coef]), whole):
        coef = search.solve(whole, best.alpha, best.l1_ratio, coef)
    weights = terms.weights(whole, coef)[:, :-1]
    held_out = terms.held_out_predictions(best.coefs)
    path = [(step.l1_ratio, step.alpha, step.error) for step in steps]
    penalty = float(best.alpha), float(best.l1_ratio)
    return Fit(*penalty, weights, held_out, path, search.n_iter, search.converged)


def _penalties(xy: NDArray, l1_ratio: float, n_alphas: int) -> NDArray:
    """Descend from the least penalty that keeps every term out (nearly out, for ridge)."""
    if not xy.size:
        return np.zeros(1)
    first = max(np.abs(xy).max(), 1e-12) / max(l1_ratio, 1e-3)
    return first * np.geomspace(1, SHORTEST, n_alphas)
