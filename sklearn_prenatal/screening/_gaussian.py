"""A block of jointly Gaussian marker scores."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._names import is_nt
from ._pregnancies import Block, Limits, Pregnancies

_ROWS_AT_ONCE = 4096  # the work arrays then stay in the processor's cache
_PATTERNS_AT_ONCE = 256
_MOMENTS = ("mean", "sd", "correlation")
_OUTER_SDS = 4.0
_HIGHLY_CORRELATED_VIF = 2.0  # a multiple correlation of 0.7


def variance_inflation(correlation: NDArray | list) -> NDArray:
    """The diagonal of the inverse correlation matrix."""
    return np.diag(np.linalg.inv(correlation)).copy()


def missing_patterns(gaps: list[NDArray]) -> tuple[NDArray, list[NDArray]]:
    """Each combination of observed markers, as a row of flags, and the rows that have it."""
    # Sixteen markers to a key, because NumPy sorts such short integers in linear time.
    keys = np.zeros((-(-len(gaps) // 16), len(gaps[0])), dtype=np.uint16)
    for bit, gap in enumerate(gaps):
        keys[bit // 16] += gap * np.uint16(1 << bit % 16)
    order = np.argsort(keys[0], kind="stable") if len(keys) == 1 else np.lexsort(keys)
    keys = keys.take(order, axis=1)
    starts = np.flatnonzero(np.append(True, (keys[:, 1:] != keys[:, :-1]).any(axis=0)))
    return ~np.array([gap[order[starts]] for gap in gaps]).T, np.split(order, starts[1:])


class _Marginals:
    """Two classes' distributions of the markers in each pattern; a missing one has no effect."""

    def __init__(self, distributions: list[dict[str, Any]], observed: NDArray) -> None:
        size = observed.shape[1]
        mean, sd, correlation = (np.array([own[key] for own in distributions]) for key in _MOMENTS)
        both = (observed[:, :, None] & observed[:, None, :])[:, None]
        values, vectors = np.linalg.eigh(np.where(both, correlation, np.eye(size)))
        # The symmetric root ties each whitened score to its own marker, whatever their order.
        root = (vectors / np.sqrt(values)[..., None, :]) @ vectors.swapaxes(-1, -2)
        whiten = root * both / sd[:, None, :]
        log_scale = np.log(sd) + (vectors**2 @ np.log(values)[..., None])[..., 0] / 2
        self.constant = (log_scale[:, 0] - log_scale[:, 1]) * observed
        # One product standardises for both classes: its input is scores, a one, and any days.
        columns = [whiten, -whiten @ mean[:, :, None]]
        if any("slope" in own for own in distributions):
            slope = np.array([own.get("slope", [0] * size) for own in distributions])
            columns.append(-whiten * slope[:, None, :])
        self.standardise = np.concatenate(columns, axis=-1).reshape(len(observed), 2 * size, -1)


def log_ratio(
    block: Block, pair: tuple[str, str], data: Pregnancies, limits: Limits, detail: bool
) -> tuple[NDArray, NDArray | None]:
    """Log likelihood ratios; with `detail`, one row per marker and the scores as truncated."""
    names, size = block["markers"], len(block["markers"])
    distributions = [block["distributions"][condition] for condition in pair]
    bounds = np.array([limits[name][:2] for name in names])
    days = _days(block, data) if any("slope" in own for own in distributions) else []
    result = np.empty((size, data.size) if detail else data.size)
    used = np.empty_like(result) if detail else None
    halves = np.repeat([0.5, -0.5], size)
    rising = [j for j, name in enumerate(names) if limits[name][2]]
    parts = _parts(names, data, days, bounds, distributions)
    for rows, inputs, observed, standardise, constant in parts:
        z, u = inputs[:size], standardise @ inputs
        for j in rising:
            if observed[j]:
                _hold_at_turn(z[j], bounds[j], u, standardise[:, j], 2 * halves)
        u *= u
        if used is None:
            result[rows] = halves @ u + constant.sum()
        else:
            result[:, rows] = (u[:size] - u[size:]) / 2 + constant[:, None]
            used[:, rows] = np.where(observed[:, None], z, np.nan)
    return result, used


def _parts(
    names: list[str], data: Pregnancies, days: list, bounds: NDArray, distributions: list
) -> Iterator[tuple]:
    """Yield rows that lack the same markers, their truncated inputs, and their marginals."""
    columns = [*(data.scores[name] for name in names), np.broadcast_to(1.0, data.size), *days]
    highest = np.minimum(np.append(bounds[:, 1], [np.inf] * (1 + len(days))), 1e100)[:, None]

    def truncated(rows: slice) -> NDArray:
        inputs = np.array([column[rows] for column in columns])
        np.fmin(inputs, highest, out=inputs)  # NaN becomes finite, and is then multiplied by 0
        np.maximum(inputs[: len(names)], bounds[:, :1], out=inputs[: len(names)])
        return inputs

    blanks = np.array([data.blanks(name) for name in names])
    if ((blanks == 0) | (blanks == data.size)).all():
        marginals = _Marginals(distributions, blanks[None] == 0)
        for rows in _slices(data.size):
            yield (
                rows,
                truncated(rows),
                blanks == 0,
                marginals.standardise[0],
                marginals.constant[0],
            )
        return
    # With a pregnancy's inputs side by side, gathering it touches memory in one place.
    table = np.empty((data.size, len(columns)))
    for rows in _slices(data.size):
        table[rows] = truncated(rows).T
    patterns, groups = missing_patterns([data.gaps(name) for name in names])
    for some in _slices(len(patterns), _PATTERNS_AT_ONCE):
        marginals = _Marginals(distributions, patterns[some])
        for group, *own in zip(
            groups[some], patterns[some], marginals.standardise, marginals.constant, strict=True
        ):
            for part in _slices(len(group)):
                yield group[part], table.take(group[part], axis=0).T, *own


def _slices(size: int, step: int = _ROWS_AT_ONCE) -> Iterator[slice]:
    return (slice(start, start + step) for start in range(0, size, step))


def _hold_at_turn(z: NDArray, bounds: NDArray, u: NDArray, rate: NDArray, signs: NDArray) -> None:
    """Move one score, in place, to where the ratio stops falling with it, given the others.

    `u` holds both classes' standardised scores, and `rate` their change with this one.
    """
    slope = (signs * rate) @ u
    falling = np.flatnonzero(slope < 0)
    curvature = signs @ rate**2 or np.finfo(float).eps
    step = np.clip(z[falling] - slope[falling] / curvature, *bounds) - z[falling]
    z[falling] += step
    u[:, falling] += np.outer(rate, step)


def _days(block: Block, data: Pregnancies) -> list[NDArray]:
    """For each marker, the days since the one on which the block's means apply."""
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
