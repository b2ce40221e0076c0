"""What each fetus's scans say of its curve, once the population is known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._curves import Curve, Points
from ._posterior import Population, blocks, find_modes, linearise
from ._records import Records
from ._tails import components, trust

SURELY_WRONG = 0.02  # the odds of being true, below which a weight is called mistyped


class Fetuses(NamedTuple):
    """The posteriors of n fetuses in each of k components, in the terms of `_posterior`."""

    delivery: NDArray  # (n,)
    last_scan: NDArray  # (n,), its age
    covariates: NDArray  # (terms, n)
    is_wrong: NDArray  # (visits, n), the weights that were left out as mistyped
    own: NDArray  # (3, n), the parameters at which the curve is linearised
    shares: NDArray  # (k, n)
    effects: NDArray  # (3, k, n), the mean's distance from `own`, over L
    shrinkage: NDArray  # (3, 3, k, n)

    def take(self, rows: slice | NDArray) -> Fetuses:
        return Fetuses(*[part[..., rows] for part in self])


def condition(curve: Curve, population: Population, records: Records, blank_age: float) -> Fetuses:
    """Condition each fetus on its scans."""
    points = records.points(curve.is_log, blank_age)
    solve = _linear if curve.is_linear else _nonlinear
    rows = blocks(len(records.delivery), len(records.ages))
    if len(rows) > 1:
        pieces = [solve(curve, population, points.take(block)) for block in rows]
        posterior = tuple(np.concatenate(parts, axis=-1) for parts in zip(*pieces, strict=True))
    else:
        posterior = solve(curve, population, points)
    last_scan = np.fmax.reduce(records.ages, initial=-np.inf)
    return Fetuses(records.delivery, last_scan, records.covariates, *posterior)


def _nonlinear(curve: Curve, population: Population, points: Points) -> tuple[NDArray, ...]:
    own, shrinkage = find_modes(curve, population, points)
    n_rows = own.shape[1]
    shares, effects = np.ones((1, n_rows)), np.zeros((3, 1, n_rows))
    return np.zeros_like(points.observed), own, shares, effects, shrinkage[:, :, None]


def _linear(curve: Curve, population: Population, points: Points) -> tuple[NDArray, ...]:
    """Leave out a weight that the fetus's others contradict.

    The latest may be the first sign that growth has failed or run ahead. It stays, unless it is
    too heavy for two earlier ones.
    """
    line = linearise(curve, population, points)
    posterior = components(population, line.loadings, line.residuals)
    is_wrong = trust(population, line, posterior) < SURELY_WRONG
    if is_wrong.any():
        ages = points.ages * points.observed
        is_leap = (line.residuals > 0) & (points.observed.sum(axis=0) > 2)
        is_wrong &= (ages < ages.max(axis=0)) | is_leap
        rows = np.flatnonzero(is_wrong.any(axis=0))
        kept = ~is_wrong[:, rows]
        mended = components(
            population, line.loadings[..., rows] * kept, line.residuals[:, rows] * kept
        )
        for part, new in zip(posterior, mended, strict=True):
            part[..., rows] = new
    return is_wrong, line.typical, posterior.shares, posterior.effects(), posterior.shrinkage
