"""Maximum likelihood for a mixed growth model.

As in nlme (Lindstrom and Bates 1990), the curves are linearised at each fetus's own parameters,
and the fitted values that set the residual variance are held fixed within a step. Each pass over
the data gives one Gauss-Newton step for the fixed effects and one average-information step
(Gilmour et al. 1995) for the variances.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._curves import Curve, Points
from ._posterior import Population, Update, blocks, rotate, update

_ROW, _COLUMN = np.triu_indices(3)
_UNITS = np.zeros((6, 3, 3))  # a basis of the symmetric matrices
_UNITS[range(6), _ROW, _COLUMN] = _UNITS[range(6), _COLUMN, _ROW] = 1
_LEAST_NOISE = 1e-6  # of the variance around the starting curve
_RIDGE = 1e-10


class Fit(NamedTuple):
    """The estimates, and how the search for them went."""

    population: Population
    information: NDArray  # on the fixed effects
    log_likelihood: float
    n_iter: int
    converged: bool
    is_singular: bool


class _Sums(NamedTuple):
    """Sums over pregnancies. The variance parameters are six covariances, noise and power."""

    deviance: float
    fixed_score: NDArray
    fixed_information: NDArray
    covariance_gradient: NDArray  # of half the deviance, as a symmetric matrix
    noise_gradient: NDArray
    variance_information: NDArray


def _sums(
    curve: Curve, population: Population, points: Points, step: Update, axes: NDArray
) -> tuple[_Sums, NDArray]:
    """Differentiate one block's likelihood, with the covariance expressed along `axes`.

    Also return how much of a change in each fixed effect the fetuses' own parameters take back.
    """
    tangent, scale, residuals, projector, shrinkage, scores, _ = step
    errors = residuals - np.einsum("apn,an->pn", projector, scores)
    slopes = rotate(axes.T, tangent.slopes) * scale
    pulls = np.einsum("apn,pn->an", slopes, errors)
    kind = population.kind(points.is_birth)
    noise_slopes = np.empty((len(population.noise) + 1, *errors.shape))
    noise_slopes[:-1] = kind == np.arange(len(population.noise))[:, None, None]
    noise_slopes[-1] = 2 * (tangent.log_size - population.log_sizes[kind])

    p = len(population.fixed)
    columns = np.empty((p + 9 + len(noise_slopes), *errors.shape))
    np.multiply(curve.design(population.fixed, points, tangent), scale, out=columns[:p])
    columns[p : p + 3] = slopes
    for column, a, b in zip(columns[p + 3 :], _ROW, _COLUMN, strict=False):
        np.multiply(slopes[a], pulls[b], out=column)
        if a != b:
            column += slopes[b] * pulls[a]
    np.multiply(noise_slopes, errors, out=columns[p + 9 :])
    projected = np.einsum("cpn,apn->can", columns, projector)
    taken_back = population.spread @ np.einsum("abn,can->cbn", shrinkage, projected[: 0 if curve.is_linear else p])
    columns, projected = columns.reshape(len(columns), -1), projected.reshape(len(columns), -1)
    gram = columns @ columns.T - projected @ projected.T

    surplus = points.observed - np.einsum("apn,apn->pn", projector, projector) - errors * errors
    log_scales = np.log(scale[points.observed]).sum() + np.log(shrinkage.diagonal().prod(1)).sum()
    sums = _Sums(
        deviance=np.vdot(errors, residuals) - 2 * log_scales,
        fixed_score=columns[:p] @ errors.ravel(),
        fixed_information=gram[:p, :p],
        covariance_gradient=(gram[p : p + 3, p : p + 3] - pulls @ pulls.T) / 2,
        noise_gradient=noise_slopes.reshape(len(noise_slopes), -1) @ surplus.ravel() / 2,
        variance_information=gram[p + 3 :, p + 3 :] / 2,
    )
    return sums, taken_back


def solve(matrix: NDArray, target: NDArray) -> NDArray:
    """Solve a symmetric system, staying put in directions that the data do not determine."""
    ridge = _RIDGE * abs(matrix.diagonal()) + 1e-200
    return np.linalg.solve(matrix + np.diag(ridge), target)


def _variance_step(
    sums: _Sums, covariance: NDArray, power_offset: float | None
) -> tuple[NDArray, NDArray, float]:
    """Return a Newton step for the covariance and for the noise, and the gain that it promises.

    The maximum usually lies on the boundary, where the covariance is singular. Along its
    eigenvectors, a variance that wants to shrink is given just the curvature that keeps it
    positive, and a covariance pays for the variance that it forces on such a direction. The steps
    then reach the boundary, and slide along it, as fast as they would an interior maximum.
    """
    push = sums.covariance_gradient
    vectors = np.linalg.eigh(covariance - 1e-9 * push / (abs(push).max() + 1e-200))[1]
    sizes = np.maximum(np.einsum("ai,ab,bi->i", vectors, covariance, vectors), 1e-13)
    units = vectors @ _UNITS @ vectors.T
    gradient = np.append(np.einsum("kab,ab->k", units, push), sums.noise_gradient)
    change_of_basis = np.eye(len(gradient))
    change_of_basis[:6, :6] = units[:, _ROW, _COLUMN]
    information = change_of_basis @ sums.variance_information @ change_of_basis.T

    shrinking = np.maximum(gradient[:6][_ROW == _COLUMN], 0)  # eigh puts the smaller first
    barrier = (1 + (_ROW != _COLUMN)) * shrinking[_ROW] / sizes[_COLUMN]
    caution = 0.01 / ((1 + sizes[_ROW]) * (1 + sizes[_COLUMN]))
    noise_barrier = np.maximum(gradient[6:-1], 0) + 1e-3
    information += np.diag(np.concatenate([barrier + caution, noise_barrier, [1]]))
    if power_offset is None:
        information[-1, :-1] = information[:-1, -1] = gradient[-1] = 0
    else:  # a unit normal prior, which matters only where all points have much the same size
        gradient[-1] += power_offset
    step = -solve(information, gradient)
    return np.einsum("k,kab->ab", step[:6], units), step[6:], -(gradient @ step) / 2


def _start(
    curve: Curve, points: Points, power: float, own_birth_noise: bool
) -> tuple[Population, NDArray]:
    """Guess the parameters, and find axes along which a unit of variance matches the noise."""
    fixed = curve.start(points)
    own = curve.typical(fixed, points.covariates)
    tangent = curve.tangent(fixed, own, points.ages, points.is_birth, points.covariates)
    is_birth = points.is_birth > 0
    kinds = [~is_birth, is_birth] if own_birth_noise else [np.True_]
    log_sizes = np.array([tangent.log_size[points.observed & kind].mean() for kind in kinds])
    scale = points.observed * np.exp(-power * (tangent.log_size - log_sizes[0]))
    variance = np.sum((scale * (points.weights - tangent.values)) ** 2) / points.observed.sum()
    variance += 1e-10 * np.mean((scale * points.weights) ** 2) + 1e-100
    noise = 0.3 * variance * np.exp(2 * power * (log_sizes - log_sizes[0]))

    slopes = (tangent.slopes * scale).reshape(3, -1)
    gram = slopes @ slopes.T / (noise[0] * points.ages.shape[1])
    lengths = np.sqrt(gram.diagonal())
    lengths = np.where(lengths > 0, lengths, 1)
    strengths, vectors = np.linalg.eigh(gram / lengths / lengths[:, None])
    axes = vectors / lengths[:, None] / np.sqrt(np.maximum(strengths, 1e-6))
    return Population(fixed, axes * np.sqrt([0.5, 1.5, 6]), noise, log_sizes, power), axes


def fit_population(
    curve: Curve,
    points: Points,
    *,
    power: float,
    estimate_power: bool,
    own_birth_noise: bool,
    max_iter: int,
    tol: float,
) -> Fit:
    """Fit the model, starting from `power`, until a step promises less likelihood than `tol`."""
    population, axes = _start(curve, points, power, own_birth_noise)
    factor = np.linalg.solve(axes, population.spread)
    least_noise = _LEAST_NOISE * population.noise
    own = curve.typical(population.fixed, points.covariates)
    parts = [(rows, points.take(rows)) for rows in blocks(own.shape[1], len(points.ages))]
    pace, last = 1.0, None
    for n_iter in range(1, max_iter + 1):
        pieces, proposal, taken_back = [], np.empty_like(own), []
        for rows, part in parts:
            step = update(curve, population, part, own[:, rows])
            piece, back = _sums(curve, population, part, step, axes)
            pieces.append(piece); taken_back.append(back)
            proposal[:, rows] = step.own
        sums = _Sums(*map(sum, zip(*pieces, strict=True)))
        covariance = factor @ factor.T
        fixed_step = solve(sums.fixed_information, sums.fixed_score)
        if fixed_step[0] > (room := curve.ceiling - population.fixed[0]):
            score = sums.fixed_score[1:] - room * sums.fixed_information[0, 1:]
            fixed_step = np.append(room, solve(sums.fixed_information[1:, 1:], score))
        offset = population.power - power if estimate_power else None
        covariance_step, noise_step, gain = _variance_step(sums, covariance, offset)
        gain += fixed_step @ sums.fixed_score / 2
        if DEBUG: print(n_iter, f"{sums.deviance:.5f} {gain:.3g} {pace:.2f}", population.fixed[:3].round(3), population.noise, round(population.power,3), (factor**2).sum(0).round(4))
        if gain < tol or n_iter == max_iter:
            break
        direction = np.concatenate([fixed_step, covariance_step[_ROW, _COLUMN], noise_step])
        slope = np.concatenate([sums.fixed_score, -np.einsum("kab,ab->k", _UNITS, sums.covariance_gradient), -sums.noise_gradient])
        if last is not None:
            overshoot = -(last[0] @ slope) / (2 * last[1])
            pace = min(1.0, max(pace / max(1 + overshoot, 0.6), pace / 4))
        last = direction, gain
        pace = min(pace, 0.5 / max(abs(noise_step[-1]), 1e-9))
        sizes, vectors = np.linalg.eigh(covariance + pace * covariance_step)
        factor = vectors * np.sqrt(np.maximum(sizes, 0))
        if not curve.is_linear:
            proposal += curve.typical(fixed_step, points.covariates) - np.concatenate([np.tensordot(fixed_step, b, 1) for b in taken_back], axis=1)
            own += pace * (proposal - own)
        population = population._replace(
            fixed=population.fixed + pace * fixed_step,
            spread=axes @ factor,
            noise=np.maximum(population.noise * np.clip(1 + pace * noise_step[:-1], 0.2, 5), least_noise),
            power=population.power + pace * noise_step[-1],
        )
    log_likelihood = -(sums.deviance + points.observed.sum() * np.log(2 * np.pi)) / 2
    is_singular = np.linalg.eigvalsh(covariance)[0] < 1e-4
    return Fit(population, sums.fixed_information, float(log_likelihood), n_iter, bool(gain < tol), bool(is_singular))
DEBUG = False
