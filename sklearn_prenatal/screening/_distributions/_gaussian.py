"""Jointly Gaussian marker scores.

With means m, SDs on the diagonal of S, and correlations R, the scores z are whitened as
u = R^(-1/2) S^(-1) (z - m). Then, for the unaffected class 0 and a condition 1,

    log LR = (u0'u0 - u1'u1) / 2 + log(|S0| |R0|^(1/2)) - log(|S1| |R1|^(1/2)).

A missing marker is marginalised out by dropping its row and column. The symmetric root ties each
u_j to marker j, whatever their order, so the j-th terms are that marker's share of log LR.

Within the truncation limits log LR is a quadratic form, which `_reversal` keeps from turning round.
"""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...standards._dating import days_from_crl
from .._markers import is_nt
from ._base import OUTER_SDS, Distribution, Limits, Pregnancies, normal_density
from ._patterns import missing_patterns
from ._reversal import Falling, falling_rows, hold

_ROWS_AT_ONCE = 8192  # the work arrays then stay in the processor's cache
_PATTERNS_AT_ONCE = 256
_BATCHES_TO_HOLD = 64  # few rows of a batch reverse, so those of many are held together
_HIGHLY_CORRELATED_VIF = 2.0  # a multiple correlation of 0.7


class _Marginal(NamedTuple):
    """Both classes' distributions of the markers that some pregnancies have."""

    observed: list[int]
    whitening: NDArray  # times the inputs (z - m0, a one, and any days), u0 above u1
    quadratic: NDArray  # u0'u0 - u1'u1, as a form in the inputs
    log_scale: NDArray  # each marker's share of the determinants' term
    log_determinant: float  # their sum


class Gaussian(Distribution):
    """Multivariate normal scores, whose means may be linear in the day of gestation."""

    def __init__(self, block: dict[str, Any], unaffected: str) -> None:
        super().__init__(block, unaffected)
        self.reference_day: float = block.get("reference_day", 0.0)

    def correlation(self, condition: str) -> NDArray:
        return np.array(self.conditions[condition]["correlation"])

    def variance_inflation(self, condition: str) -> NDArray:
        return np.diag(np.linalg.inv(self.correlation(condition)))

    def _days(self, data: Pregnancies) -> list[NDArray]:
        return [days_from_crl(data.crl[name]) - self.reference_day for name in self.markers]

    def moments(self, condition: str, data: Pregnancies) -> tuple[NDArray, NDArray]:
        own = self.conditions[condition]
        mean, sd = np.array([own["mean"], own["sd"]])[..., None]
        if "slope" in own:
            mean = mean + np.array(own["slope"])[:, None] * self._days(data)
        return mean, sd

    def density(self, condition: str, data: Pregnancies, marker: str, z: NDArray) -> NDArray:
        mean, sd = self.moments(condition, data)
        j = self.markers.index(marker)
        return normal_density(z, mean[j, 0], sd[j, 0])

    def draw(self, condition: str, data: Pregnancies, rng: np.random.Generator) -> NDArray:
        mean, sd = self.moments(condition, data)
        cholesky = sd * np.linalg.cholesky(self.correlation(condition))
        scores = cholesky @ rng.standard_normal((len(sd), data.size))
        scores += mean
        return scores

    def log_ratio(self, condition: str, data: Pregnancies, limits: Limits) -> NDArray:
        bounds, directions = self._box(condition, limits)
        result = np.empty(data.size)
        places: list[NDArray] = []
        pending: list[Falling] = []
        ranks, batches = self._batches(condition, data, bounds)
        for rows, inputs, marginal in batches:
            gradient = marginal.quadratic @ inputs
            result[rows] = np.einsum("ij,ij->j", inputs, gradient) / 2 + marginal.log_determinant
            if falling := falling_rows(inputs, gradient, marginal.quadratic, directions):
                places.append(falling.rows + rows.start)
                pending.append(falling)
            if pending and (len(pending) == _BATCHES_TO_HOLD or rows.stop == data.size):
                result[np.concatenate(places)] += hold(pending, bounds, directions)[1]
                places, pending = [], []
        return result if ranks is None else result.take(ranks)

    def shares(self, condition: str, data: Pregnancies, limits: Limits) -> NDArray:
        bounds, directions = self._box(condition, limits)
        shares = np.empty((len(self.markers), data.size))
        ranks, batches = self._batches(condition, data, bounds)
        for rows, inputs, marginal in batches:
            gradient = marginal.quadratic @ inputs
            if falling := falling_rows(inputs, gradient, marginal.quadratic, directions):
                inputs[: len(bounds), falling.rows] = hold([falling], bounds, directions)[0]
            u0, u1 = (marginal.whitening @ inputs).reshape(2, len(bounds), -1)
            shares[:, rows] = (u0**2 - u1**2) / 2 + marginal.log_scale[:, None]
        return shares if ranks is None else shares.take(ranks, axis=1)

    def _box(self, condition: str, limits: Limits) -> tuple[NDArray, NDArray]:
        """Each marker's limits less its unaffected mean, and the way in which it is suspect."""
        bounds = np.array([limits[name][:2] for name in self.markers])
        bounds -= np.array(self.conditions[self.unaffected]["mean"])[:, None]
        return bounds, np.array([limits[name][2].get(condition, 0.0) for name in self.markers])

    def _batches(
        self, condition: str, data: Pregnancies, bounds: NDArray
    ) -> tuple[NDArray | None, Iterator[tuple[slice, NDArray, _Marginal]]]:
        """Sort the rows by the markers that they lack, and cut them into batches of one kind.

        Gives the rows' ranks, or None if none moves, and each batch's rows, inputs and marginal.
        """
        pair = [self.conditions[self.unaffected], self.conditions[condition]]
        scores = [data.scores[name] for name in self.markers]
        days = self._days(data) if any("slope" in own for own in pair) else []
        patterns, order, ends = missing_patterns([data.is_missing(name) for name in self.markers])
        ranks = None
        if order is not None:  # moving each row to its rank is twice as fast as `take(order)`
            ranks = _moved(np.arange(data.size), order)
            scores, days = ([_moved(column, ranks) for column in part] for part in (scores, days))
        # Centring keeps the quadratic form accurate, and finite bounds keep it from overflowing.
        centres, (lowest, highest) = pair[0]["mean"], np.minimum(bounds, 1e100).T[..., None]

        def batches() -> Iterator[tuple[slice, NDArray, _Marginal]]:
            chunks = _slices(0, len(patterns), _PATTERNS_AT_ONCE)
            marginals = (each for some in chunks for each in _marginals(pair, patterns[some]))
            for (start, end), marginal in zip(pairwise([0, *ends]), marginals, strict=True):
                for rows in _slices(start, end, _ROWS_AT_ONCE):
                    inputs = np.zeros((len(scores) + 1 + len(days), rows.stop - rows.start))
                    inputs[len(scores)] = 1
                    for j in marginal.observed:
                        np.subtract(scores[j][rows], centres[j], out=inputs[j])
                        if days:
                            inputs[len(scores) + 1 + j] = days[j][rows]
                    inputs[: len(scores)].clip(lowest, highest, out=inputs[: len(scores)])
                    yield rows, inputs, marginal

        return ranks, batches()

    def default_limits(self, affected: list[str], span: Pregnancies) -> Limits:
        """One set of limits, short of what is extreme in every condition and of a common reversal.

        They reach each class's mean, whatever else they leave out.
        """
        m0, s0 = self.moments(self.unaffected, span)
        outer, turning, means, directions = [], [], [m0], {}
        for condition in affected:
            m1, s1 = self.moments(condition, span)
            lowest = np.minimum(m0 - OUTER_SDS * s0, m1 - s1).min(axis=1)
            outer.append([lowest, np.maximum(m0 + OUTER_SDS * s0, m1 + s1).max(axis=1)])
            *vertices, directions[condition] = self._turning_points(condition, span)
            turning.append(vertices)
            means.append(m1)
        lower = np.maximum(np.max(outer, axis=0)[0], np.min(turning, axis=0)[0])
        upper = np.minimum(np.min(outer, axis=0)[1], np.max(turning, axis=0)[1])
        lower = np.minimum(lower, np.hstack(means).min(axis=1))
        upper = np.maximum(upper, np.hstack(means).max(axis=1))
        return {
            name: (float(lower[j]), float(upper[j]), {c: float(directions[c][j]) for c in affected})
            for j, name in enumerate(self.markers)
        }

    def _turning_points(self, condition: str, span: Pregnancies) -> tuple[NDArray, ...]:
        """Below and above which scores a ratio turns round, and the way each marker is suspect.

        With precision matrices P, and the other markers at their unaffected means, log LR is a
        parabola in z_j. Its vertex is at m0_j - (P1 (m1 - m0))_j / (P0 - P1)_jj. A marker is
        suspect towards the affected mean, if that is so beside all the other markers too.
        """
        pair = self.unaffected, condition
        (m0, s0), (m1, s1) = (self.moments(c, span) for c in pair)
        m0, m1 = np.broadcast_arrays(m0, m1)
        covariances = [
            sd * self.correlation(c) * sd.T for sd, c in zip((s0, s1), pair, strict=True)
        ]
        lower, upper = np.full((2, len(self.markers)), [[-np.inf], [np.inf]])
        # Clipping one of two highly correlated markers would invent a disagreement between them.
        may_clip = np.maximum(*map(self.variance_inflation, pair)) < _HIGHLY_CORRELATED_VIF
        every = range(len(self.markers))
        for seen in map(list, [*combinations(every, 1), *combinations(every, 2), every]):
            p0, p1 = (np.linalg.inv(covariance[seen][:, seen]) for covariance in covariances)
            difference = m1[seen] - m0[seen]
            slope, curvature = p1 @ difference, np.diag(p0 - p1)[:, None]
            vertex = m0[seen] - slope / np.where(curvature == 0, np.nan, curvature)
            side = np.sign(slope * curvature) * (slope * difference > 0) * may_clip[seen, None]
            lower[seen] = np.maximum(lower[seen], np.where(side > 0, vertex, -np.inf).max(axis=1))
            upper[seen] = np.minimum(upper[seen], np.where(side < 0, vertex, np.inf).min(axis=1))
        shift, slope = m1 - m0, np.linalg.solve(covariances[1], m1 - m0)
        directions = np.sign(shift[:, 0]) * (shift[:, :1] * shift > 0).all(axis=1)
        agrees = (slope * shift > 0).any(axis=1) & may_clip
        for j in [j for j, name in enumerate(self.markers) if is_nt(name)][:1]:
            agrees[j] |= directions[j] > 0  # a thicker NT is suspect beside any other marker
        return lower, upper, directions * agrees


def _moved(values: NDArray, places: NDArray) -> NDArray:
    result = np.empty_like(values)
    result[places] = values
    return result


def _slices(start: int, end: int, step: int) -> Iterator[slice]:
    """As scikit-learn's gen_batches, whose checks would take a sixth of one pregnancy's time."""
    return (slice(at, min(at + step, end)) for at in range(start, end, step))


def _marginals(pair: list[dict[str, Any]], observed: NDArray) -> list[_Marginal]:
    """A marginal for each row of flags. Arrays here run over patterns, then the two classes."""
    size = observed.shape[1]
    mean, sd, correlation = (
        np.array([own[key] for own in pair]) for key in ("mean", "sd", "correlation")
    )
    both = (observed[:, :, None] & observed[:, None, :])[:, None]
    values, vectors = np.linalg.eigh(np.where(both, correlation, np.eye(size)))
    inverse_root = (vectors / np.sqrt(values)[..., None, :]) @ vectors.swapaxes(-1, -2)
    whiten = inverse_root * both / sd[:, None, :]
    columns = [whiten, -whiten @ (mean - mean[0])[:, :, None]]
    if any("slope" in own for own in pair):
        slope = np.array([own.get("slope", [0] * size) for own in pair])
        columns.append(-whiten * slope[:, None, :])
    whitening = np.concatenate(columns, axis=-1).reshape(len(observed), 2 * size, -1)
    quadratic = (whitening.mT * np.repeat([1.0, -1.0], size)) @ whitening
    log_scale = np.log(sd) + (vectors**2 @ np.log(values)[..., None])[..., 0] / 2
    difference = (log_scale[:, 0] - log_scale[:, 1]) * observed
    places = [[j for j, flag in enumerate(flags) if flag] for flags in observed.tolist()]
    parts = places, whitening, quadratic, difference, difference.sum(axis=1).tolist()
    return list(map(_Marginal, *parts, strict=True))


def dependent_markers(correlation: NDArray, names: list[str]) -> list[str]:
    """The markers that make a correlation matrix singular or impossible; empty if none do."""
    values, vectors = np.linalg.eigh(correlation)
    involved = np.abs(vectors[:, values < 1e-8]).max(axis=1, initial=0) > 1e-3
    return [name for name, flag in zip(names, involved, strict=True) if flag]
