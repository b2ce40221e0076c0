"""The posterior of each fetus's random effects, given the population's parameters.

Linearised at its own parameters, a fetus's residuals from the population's curve are

    r = Z b + e,    b ~ N(0, L L'),    e_j ~ N(0, sigma^2 size_j^(2 power)),

where Z holds the curve's derivatives in the three random effects b. Scale every point to unit
residual variance, and let S be the inverse Cholesky factor of I + L'Z'Z L, and P = S L'Z'. Then

    E[b | r] = L S'P r,    Var[b | r] = L S'S L',    Var[r]^-1 = I - P'P.

L is never inverted, so the covariance may be singular (Bates et al. 2015, Journal of Statistical
Software 67:1).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._curves import Curve, Points, Tangent

_BLOCK_POINTS = 12_000  # work on this many points at once stays in the processor's cache
_MAX_STEPS = 30


class Population(NamedTuple):
    """A mixed model's parameters."""

    fixed: NDArray
    cov_factor: NDArray  # L
    noise: NDArray  # residual variance at `log_sizes`: for all points, or for scans and births
    log_sizes: NDArray
    power: float  # of size, to which the residual SD on the curve's scale is proportional
    scales: NDArray = np.ones(1)  # of L, in the components that `_tails` describes
    shares: NDArray = np.ones(1)  # of the fetuses, in those components
    mistakes: float = 0.0  # the share of weights that are mistyped
    late: NDArray | None = None  # Z at an age by which the last component's fetuses are behind

    def kind(self, is_birth: NDArray) -> NDArray:
        """Return each point's position in `noise`."""
        return np.asarray(is_birth, dtype=np.intp) * (len(self.noise) - 1)

    def log_noise(self, log_size: NDArray, is_birth: NDArray) -> NDArray:
        """Return the logarithm of the residual variance."""
        at_unit_size = np.log(self.noise) - 2 * self.power * self.log_sizes
        return at_unit_size[self.kind(is_birth)] + 2 * self.power * log_size


class Linearised(NamedTuple):
    """The points of n fetuses, each scaled to unit residual variance."""

    tangent: Tangent
    typical: NDArray  # (3, n), the parameters before any scan
    scale: NDArray  # (points, n), 0 where nothing was observed
    residuals: NDArray  # (points, n), from the population's curve
    loadings: NDArray  # (3, points, n), L'Z'

    def weighted(self, weights: NDArray) -> Linearised:
        """Divide each point's residual variance by its weight."""
        root = np.sqrt(weights, dtype=float)
        return Linearised(self.tangent, self.typical, *(part * root for part in self[2:]))


class Update(NamedTuple):
    """One Gaussian update of n fetuses."""

    projector: NDArray  # (3, points, n), P
    shrinkage: NDArray  # (3, 3, n), S
    scores: NDArray  # (3, n), P r
    own: NDArray  # (3, n), the posterior mean


def blocks(n_rows: int, n_points: int) -> list[slice]:
    """Divide the pregnancies into blocks of a bounded number of points."""
    size = _BLOCK_POINTS // n_points + 1
    return [slice(first, first + size) for first in range(0, n_rows, size)]


def inverse_cholesky(gram: NDArray) -> NDArray:
    """Invert the Cholesky factors of I + gram, (3, 3, ...), faster than LAPACK one by one."""
    first = 1 / np.sqrt(1 + gram[0, 0])
    l10, l20 = gram[1, 0] * first, gram[2, 0] * first
    second = 1 / np.sqrt(1 + abs(gram[1, 1] - l10 * l10))
    l21 = (gram[2, 1] - l20 * l10) * second
    third = 1 / np.sqrt(1 + abs(gram[2, 2] - l20 * l20 - l21 * l21))
    inverse = np.zeros_like(gram)
    inverse[0, 0], inverse[1, 1], inverse[2, 2] = first, second, third
    inverse[1, 0] = -l10 * first * second
    inverse[2, 1] = -l21 * second * third
    inverse[2, 0] = -(l20 * first + l21 * inverse[1, 0]) * third
    return inverse


def rotate(matrix: NDArray, slopes: NDArray) -> NDArray:
    """Multiply an array's first axis by a matrix."""
    return (matrix @ slopes.reshape(len(slopes), -1)).reshape(slopes.shape)


def linearise(curve: Curve, population: Population, points: Points, own: Any = None) -> Linearised:
    """Linearise each fetus's curve at its parameters `own`, by default the typical ones."""
    typical = curve.typical(population.fixed, points.covariates)
    at = typical if own is None else own
    tangent = curve.tangent(population.fixed, at, points.ages, points.is_birth, points.covariates)
    log_noise = population.log_noise(tangent.log_size, points.is_birth)
    scale = points.observed * np.exp(-0.5 * log_noise)
    departure = np.einsum("apn,an->pn", tangent.slopes, at - typical)
    residuals = scale * (points.weights - tangent.values + departure)
    loadings = rotate(population.cov_factor.T, tangent.slopes) * scale
    return Linearised(tangent, typical, scale, residuals, loadings)


def update(population: Population, line: Linearised, spread: NDArray | float = 1.0) -> Update:
    """Condition on the points, with each fetus's L multiplied by its `spread`."""
    loadings = line.loadings * spread
    shrinkage = inverse_cholesky(np.einsum("apn,bpn->abn", loadings, loadings))
    projector = np.einsum("abn,bpn->apn", shrinkage, loadings)
    scores = np.einsum("apn,pn->an", projector, line.residuals)
    effects = population.cov_factor @ np.einsum("abn,an->bn", shrinkage, scores)
    return Update(projector, shrinkage, scores, line.typical + spread * effects)


def find_modes(curve: Curve, population: Population, points: Points) -> tuple[NDArray, NDArray]:
    """Return each fetus's parameters on a nonlinear curve, (3, n), and their `shrinkage`.

    Each fetus stops by its own progress, so that no row depends on another.
    """
    own = curve.typical(population.fixed, points.covariates)
    shrinkage, rows = np.empty((3, *own.shape)), np.arange(own.shape[1])
    at = own
    for count in range(_MAX_STEPS):
        line = linearise(curve, population, points, at)
        step = update(population, line)
        change = curve.confine(population.fixed, step.own) - at
        moved = abs(np.einsum("apn,an->pn", line.tangent.slopes, change) * line.scale).max(axis=0)
        at = at + (change if count < 6 else change / 2)  # half steps end an oscillation
        own[:, rows], shrinkage[..., rows] = at, step.shrinkage
        left = (moved > 0.01).nonzero()[0]
        if not len(left):
            break
        if len(left) < len(rows):
            rows, points, at = rows[left], points.take(left), at[:, left]
    return own, shrinkage
