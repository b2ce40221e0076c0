"""The search for a mixed growth model's most likely parameters.

Each pass over the data gives the sums of `_derivatives`, and from them a Gauss-Newton step for the
fixed effects and a Newton step for the variance parameters. Around a chart, the chart's model is
the prior, and each pass first reweighs the fetuses and their points for heavy tails, as in
iteratively reweighted least squares.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._progress import progress
from ._curves import Curve, Points
from ._derivatives import BASIS, COLUMN, ROW, Sums, Terms, differentiate, total
from ._posterior import Population, blocks, linearise, rotate, update
from ._priors import Prior, add_chart_prior, add_weak_priors, penalise_variances
from ._tails import components, reweigh

_FIRST_VARIANCES = np.array([0.5, 1.5, 6])  # along the axes, from the least to the best measured
_UNDAMPED_PASSES = 12  # passes, by which most fits are settled
_RIDGE = 1e-10
_SHORT_STEP = 0.002  # of log-likelihood per pregnancy. The next would gain about a twentieth of it.


class Search(NamedTuple):
    """What a search estimates, and when it ends."""

    estimate_power: bool
    max_iter: int
    tol: float


class Start(NamedTuple):
    """A point from which a search can begin."""

    population: Population
    own: NDArray  # (3, n), the fetuses' parameters
    axes: NDArray  # along which a unit of variance matches the noise
    covariance: NDArray  # along those axes
    guess: Population  # on which the priors are centred
    prior: Prior | None = None

    def take(self, rows: slice | NDArray) -> Start:
        return self._replace(own=self.own[:, rows])


class Fit(NamedTuple):
    """The estimates, and how the search for them went."""

    end: Start
    information: NDArray  # on the fixed effects
    n_iter: int
    converged: bool
    trust: NDArray  # (points, n), the weight that each point had

    @property
    def is_singular(self) -> bool:
        return bool(np.linalg.eigvalsh(self.end.covariance)[0] < 1e-4)


class _Step(NamedTuple):
    """A change in the parameters, and the score that called for it."""

    fixed: NDArray
    variance: NDArray
    scores: NDArray

    @property
    def both(self) -> NDArray:
        return np.concatenate([self.fixed, self.variance])

    @property
    def gain(self) -> float:
        """The change in log-likelihood that it promises."""
        return float(abs(self.both @ self.scores) / 2)


def solve(matrix: NDArray, target: NDArray) -> NDArray:
    """Solve a symmetric system, staying put in directions that the data do not determine."""
    ridge = _RIDGE * abs(matrix.diagonal()) + 1e-200
    return np.linalg.solve(matrix + np.diag(ridge), target)


def _fixed_step(sums: Sums, max_rise: float) -> NDArray:
    """Return a Gauss-Newton step that raises the first fixed effect by at most `max_rise`."""
    step = solve(sums.fixed_information, sums.fixed_score)
    if step[0] <= max_rise:
        return step
    score = sums.fixed_score[1:] - max_rise * sums.fixed_information[0, 1:]
    return np.append(max_rise, solve(sums.fixed_information[1:, 1:], score))


def _variance_step(
    sums: Sums, covariance: NDArray, estimate_power: bool
) -> tuple[NDArray, NDArray]:
    """Return a Newton step for the variance parameters, and their score.

    The maximum usually lies on the boundary, where the covariance is singular. Along its
    eigenvectors, a variance with a positive gradient gets the barrier curvature that keeps it
    positive, and a covariance is charged for the variance that it forces on such a direction. The
    steps then reach the boundary, and slide along it, as fast as they would an interior maximum.
    """
    cov_gradient = sums.covariance_gradient
    tie_break = 1e-9 * cov_gradient / (abs(cov_gradient).max() + 1e-200)
    vectors = np.linalg.eigh(covariance - tie_break)[1]
    variances = np.maximum(np.einsum("ai,ab,bi->i", vectors, covariance, vectors), 1e-13)
    basis = vectors @ BASIS @ vectors.T
    score = -np.append(BASIS.reshape(6, 9) @ cov_gradient.ravel(), sums.noise_gradient)
    change_of_basis = np.eye(len(score))
    change_of_basis[:6, :6] = basis[:, ROW, COLUMN]
    change_of_basis[-1, -1] = estimate_power
    gradient = -change_of_basis @ score
    information = change_of_basis @ sums.variance_information @ change_of_basis.T

    shrinking = np.maximum(gradient[:6][ROW == COLUMN], 0)  # eigh puts the smaller first
    barrier = (1 + (ROW != COLUMN)) * shrinking[ROW] / variances[COLUMN]
    ridge = 1 / ((1 + variances[ROW]) * (1 + variances[COLUMN]))  # one more fetus's information
    noise_barrier = np.maximum(gradient[6:-1], 0)
    information += np.diag(np.concatenate([barrier + ridge, noise_barrier, [not estimate_power]]))
    return -solve(information, gradient) @ change_of_basis, score


def first_guess(curve: Curve, points: Points, power: float) -> Start:
    """Guess the parameters from the data alone."""
    fixed = curve.start(points)
    own = curve.typical(fixed, points.covariates)
    tangent = curve.tangent(fixed, own, points.ages, points.is_birth, points.covariates)
    is_birth = points.is_birth > 0
    kinds = [~is_birth, is_birth] if curve.birth_shift else [np.True_]
    position = is_birth * (len(kinds) - 1)
    log_sizes = np.array([tangent.log_size[points.observed & kind].mean() for kind in kinds])
    scale = points.observed * np.exp(-power * (tangent.log_size - log_sizes[position]))
    squares = (scale * (points.weights - tangent.values)) ** 2
    squares += 1e-8 * (scale * (abs(points.weights) + 1e-9)) ** 2  # in case the fit is perfect
    noise = np.array([0.3 * squares[points.observed & kind].mean() for kind in kinds])

    slopes = (tangent.slopes * scale / np.sqrt(noise[position])).reshape(3, -1)
    gram = slopes @ slopes.T / points.ages.shape[1]
    lengths = np.sqrt(gram.diagonal())
    lengths = np.where(lengths > 0, lengths, 1)
    eigenvalues, vectors = np.linalg.eigh(gram / lengths / lengths[:, None])
    axes = vectors / lengths[:, None] / np.sqrt(np.maximum(eigenvalues, 1e-6))
    guess = Population(fixed, axes * np.sqrt(_FIRST_VARIANCES), noise, log_sizes, power)
    return Start(guess, own, axes, np.diag(_FIRST_VARIANCES), guess)


def _damp(step_sizes: NDArray, moves: NDArray) -> NDArray:
    """Shorten the steps of fetuses whose last two `moves` oppose, as where a curve fits badly."""
    autocorrelation = (moves[0] * moves[1]).sum(axis=0) / ((moves[1] ** 2).sum(axis=0) + 1e-200)
    return np.clip(step_sizes / np.clip(1 - autocorrelation, 0.9, 3), 0.05, 1)


def _evaluate(
    curve: Curve, at: Start, points: Points, trust: NDArray, spread: NDArray, reweighs: bool
) -> tuple[Terms, NDArray]:
    """Return one block's derivatives, and its fetuses' next parameters.

    Around a chart, the points' `trust` and the fetuses' `spread` are renewed if it `reweighs`.
    """
    line = linearise(curve, at.population, points, at.own)
    if at.prior is not None:
        if reweighs:
            judged = (points.is_birth == 0) | at.prior.is_dated
            trust[:], spread[:] = reweigh(at.population, line, judged)
        line = line.weighted(trust)
    step = update(at.population, line, spread)
    slopes = rotate(at.axes.T, line.tangent.slopes) * (line.scale * spread)
    return differentiate(curve, at.population, points, line, step, slopes), step.own


def _newton_step(curve: Curve, at: Start, sums: Sums, estimate_power: bool) -> _Step:
    population = at.population
    if at.prior is None:
        add_weak_priors(sums, curve, population, at.guess)
    else:
        add_chart_prior(sums, population, at.covariance, at.guess, at.prior)
    if curve.largest_variation is not None:
        limits = at.axes / (curve.largest_variation * population.fixed[:3])[:, None]
        penalise_variances(sums, at.covariance, limits, weight=at.own.shape[1] / 100)
    fixed_step = _fixed_step(sums, max_rise=curve.ceiling() - population.fixed[0])
    variance_step, variance_score = _variance_step(sums, at.covariance, estimate_power)
    return _Step(fixed_step, variance_step, np.concatenate([sums.fixed_score, variance_score]))


def _safe_length(curve: Curve, at: Start, step: _Step) -> float:
    """Return the share of a step that stays within a trust region."""
    return 1 / max(2 * abs(step.variance[-1]), curve.step_norm(at.population.fixed, step.fixed), 1)


def _advance(at: Start, step: _Step, length: float) -> Start:
    """Move the population's parameters by a share of a step."""
    population, change = at.population, length * step.variance
    variances, vectors = np.linalg.eigh(at.covariance + BASIS.T @ change[:6])
    factor = vectors * np.sqrt(np.maximum(variances, 0))
    population = population._replace(
        fixed=population.fixed + length * step.fixed,
        cov_factor=at.axes @ factor,
        noise=population.noise * (1 + change[6:-1]).clip(0.2, 5),
        power=float(population.power + change[-1]),
    )
    return at._replace(population=population, covariance=factor @ factor.T)


def fit_population(curve: Curve, points: Points, at: Start, search: Search) -> Fit:
    """Iterate from `at` until a step promises less likelihood than the search's `tol`."""
    n_points, n_rows = points.ages.shape
    trust, spread = np.ones((n_points, n_rows)), np.ones(n_rows)
    parts = [(rows, points.take(rows)) for rows in blocks(n_rows, n_points)]
    step_size, last_step, proposal = 1.0, None, np.empty_like(at.own)
    own_step_sizes, last_moves = np.ones(n_rows), np.zeros_like(at.own)
    for n_iter in progress(range(1, search.max_iter + 1), "Growth curves", 0, unit="pass"):
        is_early = n_iter <= _UNDAMPED_PASSES  # later, two doubtful points could take turns
        pieces = []
        for rows, part in parts:
            weights = trust[:, rows], spread[rows]
            terms, proposal[:, rows] = _evaluate(curve, at.take(rows), part, *weights, is_early)
            pieces.append(terms.sums())
        sums = total(pieces)
        step = _newton_step(curve, at, sums, search.estimate_power)
        if step.gain < search.tol or n_iter == search.max_iter:
            break
        if last_step is not None:
            # The linearisation moves with the parameters, so there is no objective to search
            # along. Slow down instead where the gradient shows that the last step went too far.
            overshoot = -(last_step.both @ step.scores) / (2 * last_step.gain)
            step_size = min(max(step_size / min(max(1 + overshoot, 0.6), 4), 0.1), 1)
        length = min(step_size, _safe_length(curve, at, step))
        moves = curve.confine(at.population.fixed, proposal) - at.own
        if not is_early:
            own_step_sizes = _damp(own_step_sizes, np.linalg.inv(at.axes) @ [moves, last_moves])
        own = curve.confine(at.population.fixed, at.own + length * own_step_sizes * moves)
        at, last_step, last_moves = _advance(at, step, length)._replace(own=own), step, moves
    return Fit(at, sums.fixed_information, n_iter, step.gain < search.tol, trust)


def fit_subsets(
    curve: Curve, points: Points, whole: Start, subsets: Sequence[NDArray], search: Search
) -> Iterator[Fit]:
    """Fit to each subset of the pregnancies, from the fit to the `whole` cohort.

    One pass gives every subset its first Newton step, which takes the other rows' influence out.
    Only after a long one does the search go on.
    """
    n_points, n_rows = points.ages.shape
    trust, spread = np.ones((n_points, n_rows)), np.ones(n_rows)
    counts = [np.bincount(subset, minlength=n_rows) for subset in subsets]
    pieces: list[list[Sums]] = [[] for _ in subsets]
    for rows in blocks(n_rows, n_points):
        weights = trust[:, rows], spread[rows]
        terms, _ = _evaluate(curve, whole.take(rows), points.take(rows), *weights, reweighs=True)
        sums = terms.sums()
        for times, piece in zip(counts, pieces, strict=True):
            piece += [sums, *terms.change(times[rows])]
    for subset, sums in zip(subsets, map(total, pieces), strict=True):
        at = whole.take(subset)
        step = _newton_step(curve, at, sums, search.estimate_power)
        length = _safe_length(curve, at, step)
        at = _advance(at, step, length)
        if length == 1 and step.gain < _SHORT_STEP * len(subset):
            yield Fit(at, sums.fixed_information, 1, True, trust[:, subset])
        else:
            yield fit_population(curve, points.take(subset), at, search)


def log_likelihood(curve: Curve, points: Points, end: Start) -> float:
    """Return the log-likelihood of all points on the curve's scale, linearised at `end`."""
    result = -points.observed.sum() * np.log(2 * np.pi) / 2
    for rows in blocks(points.ages.shape[1], len(points.ages)):
        line = linearise(curve, end.population, points.take(rows), end.own[:, rows])
        result += components(end.population, line.loadings, line.residuals).log_evidence.sum()
        result += np.log(line.scale[line.scale > 0]).sum() - np.sum(line.residuals**2) / 2
    return float(result)
