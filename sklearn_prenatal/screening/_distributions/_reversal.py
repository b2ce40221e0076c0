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
    if not directions.any():
        return None
    size = len(directions)
    rows = np.flatnonzero((directions[:, None] * gradient[:size]).min(axis=0) < -_NO_SLOPE)
    if not len(rows):
        return None
    return Falling(rows, inputs[:size, rows], gradient[:size, rows], quadratic[:size, :size])


def hold(
    batches: Sequence[Falling], bounds: NDArray, directions: NDArray
) -> tuple[NDArray, NDArray]:
    """The scores at which each ratio is held, and what that adds to its logarithm."""
    start = np.ascontiguousarray(np.hstack([batch.scores for batch in batches]))
    gradient = np.ascontiguousarray(np.hstack([batch.gradient for batch in batches]))
    curvatures = np.array([batch.curvature for batch in batches])
    batch_of = np.repeat(np.arange(len(batches)), [len(batch.rows) for batch in batches])
    diagonals = np.diagonal(curvatures, axis1=1, axis2=2).T
    diagonals = np.where(abs(diagonals) < _NO_SLOPE, _NO_SLOPE, diagonals)
    scores, change = start.copy(), np.zeros(len(batch_of))
    unsettled = np.arange(len(batch_of))
    for _ in range(_MAX_SWEEPS):
        has_moved = np.zeros(len(batch_of), bool)
        for j in np.flatnonzero(directions):
            is_falling = directions[j] * gradient[j, unsettled] < -_NO_SLOPE
            rows = unsettled[is_falling | (scores[j, unsettled] != start[j, unsettled])]
            if not len(rows):
                continue
            z, slope, curvature = scores[j, rows], gradient[j, rows], diagonals[j, batch_of[rows]]
            goes_up = directions[j] * curvature > 0
            low = np.where(goes_up, start[j, rows], bounds[j, 0])
            high = np.where(goes_up, bounds[j, 1], start[j, rows])
            step = np.clip(z - slope / curvature, low, high) - z
            gain = step * (slope + curvature * step / 2)
            matters = abs(gain) > _NO_GAIN
            rows, step = rows[matters], step[matters]
            scores[j, rows] += step
            gradient[:, rows] += curvatures[batch_of[rows], j].T * step
            change[rows] += gain[matters]
            has_moved[rows] = True
        unsettled = np.flatnonzero(has_moved)
        if not len(unsettled):
            break
    return scores, change
