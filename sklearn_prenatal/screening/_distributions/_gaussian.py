"""Jointly Gaussian marker scores.

With means m, SDs on the diagonal of S, and correlations R, the scores z are whitened as
u = R^(-1/2) S^(-1) (z - m). Then, for the unaffected class 0 and a condition 1,

    log LR = (u0'u0 - u1'u1) / 2 + log(|S0| |R0|^(1/2)) - log(|S1| |R1|^(1/2)).

A missing marker is marginalised out by dropping its row and column. The symmetric root ties each
u_j to marker j, whatever their order, so the j-th terms are that marker's share of log LR.

Within the truncation limits log LR is a quadratic form, which `_reversal` keeps from turning round.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...standards._dating import days_from_crl
from .._markers import is_nt
from ._base import OUTER_SDS, Distribution, Limits, Pregnancies, normal_density
from ._reversal import Falling, falling_rows, hold

_ROWS_AT_ONCE = 4096  # the work arrays then stay in the processor's cache
_PATTERNS_AT_ONCE = 256
_BATCHES_TO_HOLD = 64  # few rows of a batch reverse, so those of many are held together
_HIGHLY_CORRELATED_VIF = 2.0  # a multiple correlation of 0.7


class _Marginal(NamedTuple):
    """Both classes' distributions of the markers that some pregnancies have."""

    observed: NDArray
    whitening: NDArray  # times the inputs (z - m0, a one, and any days), u0 above u1
    quadratic: NDArray  # u0'u0 - u1'u1, as a form in the inputs
    log_scale: NDArray  # each marker's share of the determinants' term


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
        for rows, inputs, marginal in self._batches(condition, data, bounds):
            gradient = marginal.quadratic @ inputs
            result[rows] = np.einsum("ij,ij->j", inputs, gradient) / 2 + marginal.log_scale.sum()
            if falling := falling_rows(inputs, gradient, marginal.quadratic, directions):
                places.append(
                    falling.rows + rows.start if isinstance(rows, slice) else rows[falling.rows]
                )
                pending.append(falling)
            if len(pending) == _BATCHES_TO_HOLD:
                result[np.concatenate(places)] += hold(pending, bounds, directions)[1]
                places, pending = [], []
        if pending:
            result[np.concatenate(places)] += hold(pending, bounds, directions)[1]
        return result

    def shares(self, condition: str, data: Pregnancies, limits: Limits) -> NDArray:
        bounds, directions = self._box(condition, limits)
        shares = np.empty((len(self.markers), data.size))
        for rows, inputs, marginal in self._batches(condition, data, bounds):
            gradient = marginal.quadratic @ inputs
            if falling := falling_rows(inputs, gradient, marginal.quadratic, directions):
                inputs[: len(bounds), falling.rows] = hold([falling], bounds, directions)[0]
            u0, u1 = np.split(marginal.whitening @ inputs, 2)
            shares[:, rows] = (u0**2 - u1**2) / 2 + marginal.log_scale[:, None]
        return shares

    def _box(self, condition: str, limits: Limits) -> tuple[NDArray, NDArray]:
        """Each marker's limits less its unaffected mean, and the way in which it is suspect."""
        bounds = np.array([limits[name][:2] for name in self.markers])
        bounds -= np.array(self.conditions[self.unaffected]["mean"])[:, None]
        return bounds, np.array([limits[name][2].get(condition, 0.0) for name in self.markers])

    def _batches(
        self, condition: str, data: Pregnancies, bounds: NDArray
    ) -> Iterator[tuple[Any, NDArray, _Marginal]]:
        """Yield rows that lack the same markers, with their truncated inputs and marginal."""
        pair = [self.conditions[self.unaffected], self.conditions[condition]]
        days = self._days(data) if any("slope" in own for own in pair) else []
        scores = [data.scores[name] for name in self.markers]
        columns = [*scores, np.broadcast_to(1.0, data.size), *days]
        centres = np.array(pair[0]["mean"])[:, None]  # which keep the quadratic form accurate
        highest = np.minimum(np.append(bounds[:, 1], [np.inf] * (1 + len(days))), 1e100)[:, None]

        def truncated(rows: slice) -> NDArray:
            inputs = np.array([column[rows] for column in columns])
            inputs[: len(scores)] -= centres
            np.fmin(inputs, highest, out=inputs)  # NaN becomes finite, and is then multiplied by 0
            np.maximum(inputs[: len(scores)], bounds[:, :1], out=inputs[: len(scores)])
            return inputs

        missing = [data.is_missing(name) for name in self.markers]
        n_missing = np.array([np.count_nonzero(flags) for flags in missing])
        if ((n_missing == 0) | (n_missing == data.size)).all():
            (marginal,) = _marginals(pair, n_missing[None] == 0)
            for rows in _slices(data.size, _ROWS_AT_ONCE):
                yield rows, truncated(rows), marginal
            return
        # With a pregnancy's inputs side by side, gathering it touches memory in one place.
        by_row = np.empty((data.size, len(columns)))
        for rows in _slices(data.size, _ROWS_AT_ONCE):
            by_row[rows] = truncated(rows).T
        patterns, groups = missing_patterns(missing)
        for some in _slices(len(patterns), _PATTERNS_AT_ONCE):
            for group, marginal in zip(groups[some], _marginals(pair, patterns[some]), strict=True):
                for part in _slices(len(group), _ROWS_AT_ONCE):
                    yield group[part], by_row.take(group[part], axis=0).T, marginal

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


def _slices(size: int, step: int) -> Iterator[slice]:
    """As scikit-learn's gen_batches, whose checks would take a sixth of one pregnancy's time."""
    return (slice(start, start + step) for start in range(0, size, step))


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
    return list(map(_Marginal, observed, whitening, quadratic, difference, strict=True))


def missing_patterns(missing: list[NDArray]) -> tuple[NDArray, list[NDArray]]:
    """Each combination of observed markers, as a row of flags, and the rows that have it."""
    # Sixteen markers to a key, because NumPy sorts such short integers in linear time.
    keys = np.zeros((-(-len(missing) // 16), len(missing[0])), dtype=np.uint16)
    for bit, flags in enumerate(missing):
        keys[bit // 16] += flags * np.uint16(1 << bit % 16)
    order = np.argsort(keys[0], kind="stable") if len(keys) == 1 else np.lexsort(keys)
    keys = keys.take(order, axis=1)
    starts = np.flatnonzero(np.append(True, (keys[:, 1:] != keys[:, :-1]).any(axis=0)))
    return ~np.array([flags[order[starts]] for flags in missing]).T, np.split(order, starts[1:])


def dependent_markers(correlation: NDArray, names: list[str]) -> list[str]:
    """The markers that make a correlation matrix singular or impossible; empty if none do."""
    values, vectors = np.linalg.eigh(correlation)
    involved = np.abs(vectors[:, values < 1e-8]).max(axis=1, initial=0) > 1e-3
    return [name for name, flag in zip(names, involved, strict=True) if flag]
