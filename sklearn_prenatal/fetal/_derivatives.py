"""The derivatives of a mixed growth model's likelihood.

Fetus i has weights y_ij = f(t_ij; beta, b_i) + e_ij, with b_i ~ N(0, D) and
Var e_ij = sigma^2 size_ij^(2 power). As in nlme (Lindstrom and Bates 1990, Biometrics 46:673), f is
linearised at each fetus's own parameters, with derivatives X in beta and Z in b, and the fitted
sizes are held fixed within a step. With residuals r and V = Z D Z' + Var e, the deviance is

    sum_i  r_i' V_i^-1 r_i + ln |V_i|.

With u = V^-1 r, the fixed effects have score sum X'u and information sum X'V^-1 X. For the variance
parameters theta, with V_k = dV / d theta_k, half the deviance has

    gradient_k = sum (tr(V^-1 V_k) - u'V_k u) / 2,
    average information_kl = sum (V_k u)' V^-1 (V_l u) / 2

(Gilmour et al. 1995, Biometrics 51:1440). They are six covariances, the noise and the power.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._curves import Curve, Points
from ._posterior import Linearised, Population, Update

ROW, COLUMN = np.triu_indices(3)
BASIS = np.zeros((6, 3, 3))  # a basis of the symmetric matrices
BASIS[range(6), ROW, COLUMN] = BASIS[range(6), COLUMN, ROW] = 1


class Sums(NamedTuple):
    """The derivatives, summed over pregnancies."""

    fixed_score: NDArray
    fixed_information: NDArray
    covariance_gradient: NDArray  # of half the deviance, as a symmetric matrix
    noise_gradient: NDArray
    variance_information: NDArray


class Terms(NamedTuple):
    """Each pregnancy's part in the derivatives."""

    columns: NDArray  # (c, points, n): X, Z, and V_k u for each theta_k
    projected: NDArray  # (c, 3, n), P times the columns
    errors: NDArray  # (points, n), u
    random_scores: NDArray  # (3, n), Z'u
    noise_gradients: NDArray  # (kinds of noise + 1, n)

    def change(self, counts: NDArray) -> list[Sums]:
        """Return what is added to the sums by taking each pregnancy `counts` times, not once."""
        rows = np.arange(len(counts))
        added, removed = rows.repeat(np.maximum(counts - 1, 0)), rows[counts == 0]
        less = Sums._make(-part for part in self._take(removed).sums())
        return [less, self._take(added).sums()] if len(added) else [less]

    def _take(self, rows: NDArray) -> Terms:
        return Terms(*[part.take(rows, axis=-1) for part in self])

    def sums(self) -> Sums:
        """Sum over the pregnancies. As V^-1 = I - P'P, two products give every form in V^-1."""
        n_columns, random_scores = len(self.columns), self.random_scores
        columns, projected = (part.reshape(n_columns, part[0].size) for part in self[:2])
        gram = columns @ columns.T - projected @ projected.T
        p = n_columns - 9 - len(self.noise_gradients)
        return Sums(
            fixed_score=columns[:p] @ self.errors.ravel(),
            fixed_information=gram[:p, :p],
            covariance_gradient=(gram[p : p + 3, p : p + 3] - random_scores @ random_scores.T) / 2,
            noise_gradient=self.noise_gradients.sum(axis=1),
            variance_information=gram[p + 3 :, p + 3 :] / 2,
        )


def total(pieces: Iterable[Sums]) -> Sums:
    """Add up the sums of several blocks of pregnancies."""
    return Sums._make(map(sum, zip(*pieces, strict=True)))


def differentiate(
    curve: Curve,
    population: Population,
    points: Points,
    line: Linearised,
    step: Update,
    slopes: NDArray,
) -> Terms:
    """Differentiate one block's likelihood. `slopes` is Z, along the axes of the covariance."""
    tangent, _, scale, residuals, _ = line
    projector, _, scores, _ = step
    errors = residuals - np.einsum("apn,an->pn", projector, scores)
    random_scores = np.einsum("apn,pn->an", slopes, errors)
    kind = population.kind(points.is_birth)
    noise_slopes = np.empty((len(population.noise) + 1, *errors.shape))
    noise_slopes[:-1] = kind == np.arange(len(population.noise))[:, None, None]
    noise_slopes[-1] = 2 * (tangent.log_size - population.log_sizes[kind])

    p = len(population.fixed)
    columns = np.empty((p + 9 + len(noise_slopes), *errors.shape))
    np.multiply(curve.design(population.fixed, points, tangent), scale, out=columns[:p])
    columns[p : p + 3] = slopes
    for column, a, b in zip(columns[p + 3 :], ROW, COLUMN, strict=False):
        np.multiply(slopes[a], random_scores[b], out=column)
        if a != b:
            column += slopes[b] * random_scores[a]
    np.multiply(noise_slopes, errors, out=columns[p + 9 :])
    projected = np.einsum("cpn,apn->can", columns, projector)
    misfit = points.observed - np.einsum("apn,apn->pn", projector, projector) - errors * errors
    noise_gradients = np.einsum("kpn,pn->kn", noise_slopes, misfit / 2)
    return Terms(columns, projected, errors, random_scores, noise_gradients)
