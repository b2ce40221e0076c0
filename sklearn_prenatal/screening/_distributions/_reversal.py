"""Keeping a Gaussian likelihood ratio from turning round.

With unequal covariances, log LR = z'Qz / 2 + b'z + c falls in one tail as a marker grows more
suspect, and where it does so depends on the other markers.
There the ratio is held level: at its least over all more suspect values within the limits
(a running minimum), or, where it curves down, at the greatest that it had reached.

Each score moves in turn to the vertex of its parabola, until none has a falling gradient. A score
that moved then has no effect on the ratio, and any other a rising one. This is coordinate descent,
which finds the running minimum itself wherever Q is positive definite.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_MAX_SWEEPS = 200
_NO_SLOPE = 1e-9  # the rounding of a gradient at a limit that is itself the vertex
_NO_GAIN = 1e-13  # in log LR


class Falling(NamedTuple):
    """The pregnancies of one batch in which a ratio falls with some marker, one in each column."""

    rows: NDArray
    scores: NDArray
    gradient: NDArray
    curvature: NDArray  # Q


def falling_rows(
    inputs: NDArray, gradient: NDArray, quadratic: NDArray, directions: NDArray
) -> Falling | None:
    """Find them, if there are any. `directions` is 1 where high is suspect, -1 where low, or 0."""
    size = len(directions)
    rows = ((directions[:, None] * gradient[:size]).min(axis=0) < -_NO_SLOPE).nonzero()[0]
    if not len(rows):
        return None
    scores, slopes = inputs[:size].take(rows, axis=1), gradient[:size].take(rows, axis=1)
    return Falling(rows, scores, slopes, quadratic[:size, :size])


def hold(
    batches: Sequence[Falling], bounds: NDArray, directions: NDArray
) -> tuple[NDArray, NDArray]:
    """The scores at which each ratio is held, and what that adds to its logarithm."""
    start = np.hstack([batch.scores for batch in batches])
    gradient = np.hstack([batch.gradient for batch in batches])
    curvatures = np.array([batch.curvature for batch in batches]).transpose(1, 2, 0).copy()
    batch_of = np.repeat(np.arange(len(batches)), [len(batch.rows) for batch in batches])
    held, change = start.copy(), np.zeros(len(batch_of))
    scores, unsettled = start.copy(), np.arange(len(batch_of))
    for _ in range(_MAX_SWEEPS):
        gains = np.zeros(len(unsettled))
        has_moved = np.zeros(len(unsettled), bool)
        for j in np.flatnonzero(directions):
            is_falling = directions[j] * gradient[j] < -_NO_SLOPE
            if not len(rows := (is_falling | (scores[j] != start[j])).nonzero()[0]):
                continue
            z, slope, first = scores[j][rows], gradient[j][rows], start[j][rows]
            step, gain = _to_vertex(
                z, slope, curvatures[j, j][batch_of[rows]], first, bounds[j], directions[j]
            )
            matters = abs(gain) > _NO_GAIN
            rows, step = rows[matters], step[matters]
            scores[j][rows] += step
            gradient[:, rows] += curvatures[j].take(batch_of[rows], axis=1) * step
            gains[rows] += gain[matters]
            has_moved[rows] = True
        if not len(moved := has_moved.nonzero()[0]):
            break
        unsettled, batch_of = unsettled[moved], batch_of[moved]
        scores, start, gradient = (part.take(moved, axis=1) for part in (scores, start, gradient))
        held[:, unsettled] = scores
        change[unsettled] += gains[moved]
    return held, change


def _to_vertex(
    z: NDArray, slope: NDArray, curvature: NDArray, first: NDArray, ends: NDArray, direction: float
) -> tuple[NDArray, NDArray]:
    """One score's step to its parabola's vertex, between where it was `first` and a limit."""
    curvature = np.where(abs(curvature) < _NO_SLOPE, _NO_SLOPE, curvature)
    goes_up = direction * curvature > 0
    low, high = np.where(goes_up, first, ends[0]), np.where(goes_up, ends[1], first)
    step = np.minimum(np.maximum(z - slope / curvature, low), high) - z
    return step, step * (slope + curvature * step / 2)
