"""A block of jointly Gaussian marker scores."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._names import is_nt
from ._pregnancies import Block, Limits, Pregnancies

_ROWS_AT_ONCE = 8192  # the work arrays then stay in the processor's cache
_OUTER_SDS = 4.0
_HIGHLY_CORRELATED_VIF = 2.0  # a multiple correlation of 0.7


def variance_inflation(correlation: NDArray | list) -> NDArray:
    """The diagonal of the inverse correlation matrix."""
    return np.diag(np.linalg.inv(correlation)).copy()


def missing_patterns(scores: list[NDArray]) -> Iterator[tuple[NDArray, NDArray | None]]:
    """Yield the markers observed together and the rows that have them (None for every row)."""
    gaps = {j: gap for j, score in enumerate(scores) if (gap := np.isnan(score)).any()}
    if not gaps:
        yield np.arange(len(scores)), None
        return
    # Eight markers to a byte, because NumPy sorts bytes in linear time.
    keys = np.zeros((-(-len(gaps) // 8), len(scores[0])), dtype=np.uint8)
    for bit, gap in enumerate(gaps.values()):
        keys[bit // 8] += gap.view(np.uint8) * np.uint8(1 << bit % 8)
    order = np.lexsort(keys)
    keys = keys.take(order, axis=1)
    for rows in np.split(order, np.flatnonzero((keys[:, 1:] != keys[:, :-1]).any(axis=0)) + 1):
        observed = [j for j in range(len(scores)) if j not in gaps or not gaps[j][rows[0]]]
        yield np.array(observed, dtype=int), rows


class _Marginal:
    """One class's distribution of the observed markers, ready to standardise scores."""

    def __init__(self, distribution: dict[str, Any], observed: NDArray) -> None:
        sd = np.asarray(distribution["sd"])[observed]
        correlation = np.asarray(distribution["correlation"])[observed][:, observed]
        values, vectors = np.linalg.eigh(correlation)
        # The symmetric root ties each whitened score to its own marker, whatever their order.
        self.whiten = (vectors / np.sqrt(values)) @ vectors.T / sd
        self.log_scale = np.log(sd) + vectors**2 @ np.log(values) / 2
        self.mean = np.asarray(distribution["mean"])[observed, None]
        slope = distribution.get("slope")
        self.slope = None if slope is None else np.asarray(slope)[observed, None]

    def standardise(self, z: NDArray, days: NDArray | None) -> NDArray:
        mean = self.mean if self.slope is None or days is None else self.mean + self.slope * days
        return self.whiten @ (z - mean)


def log_ratio(
    block: Block, pair: tuple[str, str], data: Pregnancies, limits: Limits, detail: bool
) -> tuple[NDArray, NDArray | None]:
    """Log likelihood ratios; with `detail`, one row per marker and the scores as truncated."""
    names = block["markers"]
    scores = [data.scores[name] for name in names]
    bounds = np.array([limits[name][:2] for name in names])
    days = _days(block, data)
    result = np.zeros((len(names), data.size) if detail else data.size)
    used = np.array(scores) if detail else None
    for observed, rows in missing_patterns(scores):
        if not len(observed):
            continue
        base, affected = (_Marginal(block["distributions"][c], observed) for c in pair)
        constant = base.log_scale - affected.log_scale
        rising = [i for i, j in enumerate(observed) if limits[names[j]][2]]
        for part in _parts(rows, data.size):
            z = np.array([scores[j][part] for j in observed])
            day = None if days is None else np.array([days[j][part] for j in observed])
            z.clip(bounds[observed, :1], bounds[observed, 1:], out=z)
            u0, u1 = base.standardise(z, day), affected.standardise(z, day)
            for i in rising:
                _hold_at_turn(
                    z[i], bounds[observed[i]], u0, u1, base.whiten[:, i], affected.whiten[:, i]
                )
            u0 *= u0
            u1 *= u1
            u0 -= u1
            if used is None:
                result[part] = np.full(len(observed), 0.5) @ u0 + constant.sum()
            else:
                cells = np.ix_(observed, np.arange(data.size)[part] if rows is None else part)
                result[cells], used[cells] = u0 / 2 + constant[:, None], z
    return result, used


def _parts(rows: NDArray | None, size: int) -> Iterator[slice | NDArray]:
    for start in range(0, size if rows is None else len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        yield part if rows is None else rows[part]


def _hold_at_turn(
    z: NDArray, bounds: NDArray, u0: NDArray, u1: NDArray, w0: NDArray, w1: NDArray
) -> None:
    """Move one score, in place, to where the ratio stops falling with it, given the others."""
    slope = w0 @ u0 - w1 @ u1
    falling = np.flatnonzero(slope < 0)
    curvature = w0 @ w0 - w1 @ w1 or np.finfo(float).eps
    step = np.clip(z[falling] - slope[falling] / curvature, *bounds) - z[falling]
    z[falling] += step
    u0[:, falling] += np.outer(w0, step)
    u1[:, falling] += np.outer(w1, step)


def _days(block: Block, data: Pregnancies) -> list[NDArray] | None:
    """For each marker, the days since the one on which the block's means apply."""
    if "reference_day" not in block:
        return None
    return [data.days(name) - block["reference_day"] for name in block["markers"]]


def _means(block: Block, condition: str, data: Pregnancies) -> NDArray:
    distribution = block["distributions"][condition]
    mean = np.array(distribution["mean"], dtype=float)[:, None]
    if "slope" not in distribution:
        return mean
    return mean + np.array(distribution["slope"])[:, None] * np.array(_days(block, data))


def centres(block: Block, data: Pregnancies, condition: str) -> tuple[NDArray, NDArray]:
    """Each marker's mean, a column per pregnancy or one for all, and its SD."""
    return _means(block, condition, data), np.array(block["distributions"][condition]["sd"])[
        :, None
    ]


def default_limits(block: Block, pair: tuple[str, str], span: Pregnancies) -> Limits:
    """Limits that stop short of extremes and of reversal, at every gestation in `span`."""
    (m0, s0), (m1, s1) = (centres(block, span, condition) for condition in pair)
    m0, m1 = np.broadcast_arrays(m0, m1)
    r0, r1 = (np.array(block["distributions"][condition]["correlation"]) for condition in pair)
    lower = np.minimum(m0 - _OUTER_SDS * s0, m1 - s1).min(axis=1)
    upper = np.maximum(m0 + _OUTER_SDS * s0, m1 + s1).max(axis=1)
    # Clipping one of two highly correlated markers would invent a disagreement between them.
    separate = np.maximum(variance_inflation(r0), variance_inflation(r1)) < _HIGHLY_CORRELATED_VIF
    every = range(len(s0))
    for together in map(list, [*combinations(every, 1), *combinations(every, 2), every]):
        # Where each marker's ratio turns round, with these others at their unaffected means.
        p0, p1 = (
            np.linalg.inv((s * r * s.T)[together][:, together]) for s, r in [(s0, r0), (s1, r1)]
        )
        start, end = m0[together], m1[together]
        slope, curvature = p1 @ (end - start), np.diag(p0 - p1)[:, None]
        turn = start - slope / np.where(curvature == 0, np.nan, curvature)
        side = np.sign(slope * curvature) * (slope * (end - start) > 0) * separate[together, None]
        lower[together] = np.maximum(lower[together], np.where(side > 0, turn, -np.inf).max(axis=1))
        upper[together] = np.minimum(upper[together], np.where(side < 0, turn, np.inf).min(axis=1))
    lower = np.minimum(lower, np.minimum(m0, m1).min(axis=1))
    upper = np.maximum(upper, np.maximum(m0, m1).max(axis=1))
    # One marker can be kept from reversing whatever the others are, and NT is the strongest.
    rising = [j for j, name in enumerate(block["markers"]) if is_nt(name) and (m1 > m0)[j].all()]
    return {
        name: (float(lower[j]), float(upper[j]), j in rising[:1])
        for j, name in enumerate(block["markers"])
    }


def draw(block: Block, condition: str, data: Pregnancies, rng: np.random.Generator) -> NDArray:
    """Simulated scores, one row per marker."""
    mean, sd = centres(block, data, condition)
    root = sd * np.linalg.cholesky(block["distributions"][condition]["correlation"])
    scores = root @ rng.standard_normal((len(sd), data.size))
    scores += mean
    return scores


def density(block: Block, condition: str, data: Pregnancies, name: str, z: NDArray) -> NDArray:
    """The density of one marker's score, for a single pregnancy."""
    mean, sd = centres(block, data, condition)
    j = block["markers"].index(name)
    return np.exp(-0.5 * ((z - mean[j, 0]) / sd[j, 0]) ** 2) / (sd[j, 0] * np.sqrt(2 * np.pi))
