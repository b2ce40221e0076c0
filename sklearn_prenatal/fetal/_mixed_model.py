"""Maximum likelihood for a mixed growth model.

Fetus i has weights y_ij = f(t_ij; beta, b_i) + e_ij, with b_i ~ N(0, D) and
Var e_ij = sigma^2 size_ij^(2 power). As in nlme (Lindstrom and Bates 1990, Biometrics 46:673), f is
linearised at each fetus's own parameters, with derivatives X in beta and Z in b, and the fitted
sizes are held fixed within a step. With residuals r and V = Z D Z' + Var e, the deviance is

    sum_i  r_i' V_i^-1 r_i + ln |V_i|.

Each pass over the data gives a Gauss-Newton step for the fixed effects,

    (sum X'V^-1 X)^-1  sum X'V^-1 r,

and a Newton step for the variance parameters theta (Gilmour et al. 1995, Biometrics 51:1440). With
V_k = dV / d theta_k and u = V^-1 r, half the deviance has

    gradient_k = sum (tr(V^-1 V_k) - u'V_k u) / 2,
    average information_kl = sum (V_k u)' V^-1 (V_l u) / 2.

Around a chart, the chart's model is the prior, and each pass first reweighs the fetuses and their
points for heavy tails, as in iteratively reweighted least squares.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._curves import Curve, Points
from ._posterior import Linearised, Population, Update, blocks, linearise, rotate, update
from ._tails import components, reweigh

_ROW, _COLUMN = np.triu_indices(3)
_BASIS = np.zeros((6, 3, 3))  # a basis of the symmetric matrices
_BASIS[range(6), _ROW, _COLUMN] = _BASIS[range(6), _COLUMN, _ROW] = 1
_FIRST_VARIANCES = np.array([0.5, 1.5, 6])  # along the axes, from the least to the best measured
_UNDAMPED_PASSES = 12  # passes, by which most fits are settled
_RIDGE = 1e-10
_SHIFT_SD = 0.3  # of the prior on the birth's log shift
_PRIOR_DEGREES = 3  # of freedom of the Student t priors on a cohort's departures from a chart
_PRIOR_POWER_SD = 0.05


class Prior(NamedTuple):
    """How firmly a fit holds to a chart's model."""

    whitened: list[NDArray]  # each takes the fixed effects to a group of unit-scale departures
    n_births: float  # as many as its variances count for
    is_dated: bool  # if not, a light baby may be an early one, and is no outlier


class Start(NamedTuple):
    """A point from which a search can begin."""

    population: Population
    own: NDArray  # (3, n), the fetuses' parameters
    axes: NDArray  # along which a unit of variance matches the noise
    covariance: NDArray  # along those axes
    guess: Population  # on which the priors are centred
    prior: Prior | None = None

    def take(self, rows: NDArray) -> Start:
        return self._replace(own=self.own[:, rows])


class Fit(NamedTuple):
    """The estimates, and how the search for them went."""

    end: Start
    information: NDArray  # on the fixed effects
    n_iter: int
    converged: bool
    is_singular: bool
    trust: NDArray  # (points, n), the weight that each point had


class _Sums(NamedTuple):
    """Sums over pregnancies. The variance parameters are six covariances, noise and power."""

    fixed_score: NDArray
    fixed_information: NDArray
    covariance_gradient: NDArray  # of half the deviance, as a symmetric matrix
    noise_gradient: NDArray
    variance_information: NDArray


def _sums(
    curve: Curve,
    population: Population,
    points: Points,
    line: Linearised,
    step: Update,
    slopes: NDArray,
) -> _Sums:
    """Differentiate one block's likelihood. `slopes` is Z, along the axes of the covariance."""
    tangent, _, scale, residuals, _ = line
    projector, _, scores, _ = step
    errors = residuals - np.einsum("apn,an->pn", projector, scores)  # u
    random_scores = np.einsum("apn,pn->an", slopes, errors)  # Z'u
    kind = population.kind(points.is_birth)
    noise_slopes = np.empty((len(population.noise) + 1, *errors.shape))
    noise_slopes[:-1] = kind == np.arange(len(population.noise))[:, None, None]
    noise_slopes[-1] = 2 * (tangent.log_size - population.log_sizes[kind])

    # One product gives every form in V^-1. The columns are X, Z, and V_k u for each theta_k.
    p = len(population.fixed)
    columns = np.empty((p + 9 + len(noise_slopes), *errors.shape))
    np.multiply(curve.design(population.fixed, points, tangent), scale, out=columns[:p])
    columns[p : p + 3] = slopes
    for column, a, b in zip(columns[p + 3 :], _ROW, _COLUMN, strict=False):
        np.multiply(slopes[a], random_scores[b], out=column)
        if a != b:
            column += slopes[b] * random_scores[a]
    np.multiply(noise_slopes, errors, out=columns[p + 9 :])
    projected = np.einsum("cpn,apn->can", columns, projector)
    columns, projected = columns.reshape(len(columns), -1), projected.reshape(len(columns), -1)
    gram = columns @ columns.T - projected @ projected.T

    noise_terms = points.observed - np.einsum("apn,apn->pn", projector, projector) - errors * errors
    return _Sums(
        fixed_score=columns[:p] @ errors.ravel(),
        fixed_information=gram[:p, :p],
        covariance_gradient=(gram[p : p + 3, p : p + 3] - random_scores @ random_scores.T) / 2,
        noise_gradient=noise_slopes.reshape(len(noise_slopes), -1) @ noise_terms.ravel() / 2,
        variance_information=gram[p + 3 :, p + 3 :] / 2,
    )


def solve(matrix: NDArray, target: NDArray) -> NDArray:
    """Solve a symmetric system, staying put in directions that the data do not determine."""
    ridge = _RIDGE * abs(matrix.diagonal()) + 1e-200
    return np.linalg.solve(matrix + np.diag(ridge), target)


def _fixed_step(sums: _Sums, max_rise: float) -> NDArray:
    """Return a Gauss-Newton step that raises the first fixed effect by at most `max_rise`."""
    step = solve(sums.fixed_information, sums.fixed_score)
    if step[0] <= max_rise:
        return step
    score = sums.fixed_score[1:] - max_rise * sums.fixed_information[0, 1:]
    return np.append(max_rise, solve(sums.fixed_information[1:, 1:], score))


def _add_priors(sums: _Sums, curve: Curve, population: Population, first: Population) -> None:
    """Add weak priors, which settle what a small or one-sided cohort leaves open.

    They keep the noise from vanishing, the power near its start where all points have much the
    same size, and the birth's shift near zero where no scan is close to a birth.
    """
    n_kinds = len(population.noise)
    prior_weight = (
        1.0 if n_kinds == 2 else 0.001
    )  # half the number of points; Ye's model is plain ML
    ratio = first.noise / population.noise
    sums.noise_gradient[:] += np.append(prior_weight * (1 - ratio), population.power - first.power)
    sums.variance_information[6:, 6:] += np.diag(np.append(prior_weight * (1 + 2 * ratio), 1))
    if (at := curve.log_shift_at()) is not None:
        sums.fixed_score[at] -= population.fixed[at] / _SHIFT_SD**2
        sums.fixed_information[at, at] += 1 / _SHIFT_SD**2


def _add_chart_prior(
    sums: _Sums, population: Population, covariance: NDArray, start: Start
) -> None:
    """Draw the estimates towards the chart's model, in which the `covariance` is the identity."""
    assert start.prior is not None
    for whitened in start.prior.whitened:
        departures = whitened @ (population.fixed - start.guess.fixed)
        weight = (_PRIOR_DEGREES + len(departures)) / (_PRIOR_DEGREES + departures @ departures)
        sums.fixed_score[:] -= weight * departures @ whitened
        sums.fixed_information[:] += weight * whitened.T @ whitened
    # As if so many more fetuses had been seen, each with errors as large as its effects.
    half = start.prior.n_births / 2
    inverse = np.linalg.inv(covariance + np.eye(3))
    sums.covariance_gradient[:] += 4 * half * (inverse - 2 * inverse @ inverse)
    products = inverse @ _BASIS
    sums.variance_information[:6, :6] += 4 * half * np.einsum("kab,lba->kl", products, products)
    ratio = start.guess.noise / population.noise
    power_score = (population.power - start.guess.power) / _PRIOR_POWER_SD**2
    sums.noise_gradient[:] += np.append(half * (1 - ratio), power_score)
    sums.variance_information[6:, 6:] += np.diag(np.append(half * ratio, _PRIOR_POWER_SD**-2))


def _penalise_variances(sums: _Sums, covariance: NDArray, limits: NDArray, weight: float) -> None:
    """Add a quadratic penalty on each variance, limit' covariance limit, that exceeds one."""
    for limit in limits:
        if (excess := limit @ covariance @ limit - 1) > 0:
            slope = limit @ _BASIS @ limit
            sums.covariance_gradient[:] += weight * excess * np.outer(limit, limit)
            sums.variance_information[:6, :6] += weight * np.outer(slope, slope)


def _variance_step(
    sums: _Sums, covariance: NDArray, estimate_power: bool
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
    basis = vectors @ _BASIS @ vectors.T
    score = -np.append(_BASIS.reshape(6, 9) @ cov_gradient.ravel(), sums.noise_gradient)
    change_of_basis = np.eye(len(score))
    change_of_basis[:6, :6] = basis[:, _ROW, _COLUMN]
    change_of_basis[-1, -1] = estimate_power
    gradient = -change_of_basis @ score
    information = change_of_basis @ sums.variance_information @ change_of_basis.T

    shrinking = np.maximum(gradient[:6][_ROW == _COLUMN], 0)  # eigh puts the smaller first
    barrier = (1 + (_ROW != _COLUMN)) * shrinking[_ROW] / variances[_COLUMN]
    ridge = 1 / (
        (1 + variances[_ROW]) * (1 + variances[_COLUMN])
    )  # about one more fetus's information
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


def fit_population(
    curve: Curve, points: Points, start: Start, *, estimate_power: bool, max_iter: int, tol: float
) -> Fit:
    """Iterate from `start` until a step promises less likelihood than `tol`."""
    population, own, axes, covariance, first, prior = start
    trust, spread = np.ones(points.ages.shape), np.ones(own.shape[1])
    parts = [(rows, points.take(rows)) for rows in blocks(own.shape[1], len(points.ages))]
    step_size, last_steps, last_gain, proposal = 1.0, None, 1.0, np.empty_like(own)
    own_step_sizes, last_moves = np.ones(own.shape[1]), np.zeros_like(own)
    for n_iter in range(1, max_iter + 1):
        pieces = []
        for rows, part in parts:
            line = linearise(curve, population, part, own[:, rows])
            if prior is not None:
                if n_iter <= _UNDAMPED_PASSES:  # two doubtful points could take turns for ever
                    judged = (part.is_birth == 0) | prior.is_dated
                    trust[:, rows], spread[rows] = reweigh(population, line, judged)
                line = line.weighted(trust[:, rows])
            step = update(population, line, spread[rows])
            slopes = rotate(axes.T, line.tangent.slopes) * (line.scale * spread[rows])
            pieces.append(_sums(curve, population, part, line, step, slopes))
            proposal[:, rows] = step.own
        sums = _Sums._make(map(sum, zip(*pieces, strict=True)))
        if prior is None:
            _add_priors(sums, curve, population, first)
        else:
            _add_chart_prior(sums, population, covariance, start)
        if curve.largest_variation is not None:
            limits = axes / (curve.largest_variation * population.fixed[:3])[:, None]
            _penalise_variances(sums, covariance, limits, weight=own.shape[1] / 100)
        fixed_step = _fixed_step(sums, max_rise=curve.ceiling() - population.fixed[0])
        variance_step, variance_score = _variance_step(sums, covariance, estimate_power)
        steps = np.append(fixed_step, variance_step)
        scores = np.append(sums.fixed_score, variance_score)
        gain = steps @ scores / 2
        if abs(gain) < tol or n_iter == max_iter:
            break
        if last_steps is not None:
            # The linearisation moves with the parameters, so there is no objective to search
            # along. Slow down instead where the gradient shows that the last step went too far.
            overshoot = -(last_steps @ scores) / (2 * last_gain)
            step_size = min(max(step_size / min(max(1 + overshoot, 0.6), 4), 0.1), 1)
        last_steps, last_gain = steps, abs(gain)
        fixed_norm = curve.step_norm(population.fixed, fixed_step)
        length = min(
            step_size, 1 / max(2 * abs(variance_step[-1]), fixed_norm, 1)
        )  # a trust region
        variance_step *= length
        variances, vectors = np.linalg.eigh(covariance + _BASIS.T @ variance_step[:6])
        factor = vectors * np.sqrt(np.maximum(variances, 0))
        covariance = factor @ factor.T
        moves = curve.confine(population.fixed, proposal) - own
        if n_iter > _UNDAMPED_PASSES:
            own_step_sizes = _damp(own_step_sizes, np.linalg.solve(axes, [moves, last_moves]))
        own, last_moves = (
            curve.confine(population.fixed, own + length * own_step_sizes * moves),
            moves,
        )
        population = population._replace(
            fixed=population.fixed + length * fixed_step,
            cov_factor=axes @ factor,
            noise=population.noise * np.clip(1 + variance_step[6:-1], 0.2, 5),
            power=float(population.power + variance_step[-1]),
        )
    return Fit(
        Start(population, own, axes, covariance, first, prior),
        sums.fixed_information,
        n_iter=n_iter,
        converged=bool(abs(gain) < tol),
        is_singular=bool(np.linalg.eigvalsh(covariance)[0] < 1e-4),
        trust=trust,
    )


def log_likelihood(curve: Curve, points: Points, end: Start) -> float:
    """Return the log-likelihood of all points on the curve's scale, linearised at `end`."""
    total = -points.observed.sum() * np.log(2 * np.pi) / 2
    for rows in blocks(points.ages.shape[1], len(points.ages)):
        line = linearise(curve, end.population, points.take(rows), end.own[:, rows])
        total += components(end.population, line.loadings, line.residuals).log_evidence.sum()
        total += np.log(line.scale[line.scale > 0]).sum() - np.sum(line.residuals**2) / 2
    return float(total)
