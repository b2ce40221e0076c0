"""A population's preterm rate from its estimates, where only the distribution of age differs."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr
from sklearn.exceptions import ConvergenceWarning

from .._warnings import warn
from ..metrics._intervals import Row
from ._calibration import TERM, Drift
from ._held_out import range_centers, range_cuts

_MIN_BIRTHS = 10
_MIN_POPULATION = 30  # with fewer, the bootstrap and the answer would be mostly the prior's
_STEP_WEEKS = np.arange(31, 43)
_STEP_SD = 0.3  # of the log of the ratio of the two populations' births, from a week to the next


def _label_shift_rates(weeks: NDArray, tables: NDArray, counts: NDArray) -> NDArray:
    """Return each replicate's preterm rate, supposing that only the ages' distribution differs.

    `tables` (replicate, week w, range r) holds the training births T[w, r] by true week and
    held-out prediction, and `counts` (replicate, range) the new population's predictions n[r].
    The new ages are an exponential tilting of the training ones, by exp(b'f[w]), so that::

        p[r] = sum_w exp(b'f[w]) T[w, r] / sum_wr exp(b'f[w]) T[w, r]

    The features f make b'f a random walk over the weeks, with a drift. Fisher scoring finds the
    b that maximises the log posterior, sum_r n[r] ln p[r] - |b|^2 / 2. The likelihood is that of
    Saerens, Latinne and Decaestecker (2002), Neural Computation 14:21.
    """
    steps = weeks >= _STEP_WEEKS[:, None]
    features = _STEP_SD * np.vstack([steps, steps.sum(axis=0)])
    coef, last_step = np.zeros((2, len(tables), len(features)))
    step_size = np.ones((len(tables), 1))
    for _ in range(500):
        weights = np.exp(coef @ features)[:, None, :]
        totals = weights @ tables
        feature_sums = (features * weights) @ tables
        feature_means = feature_sums.sum(axis=2, keepdims=True) / totals.sum(axis=2, keepdims=True)
        scores = feature_sums / totals - feature_means  # the gradient of each ln p[r]
        weighted = scores * counts[:, None, :]
        gradient = weighted.sum(axis=2) - coef
        information = weighted @ scores.transpose(0, 2, 1) + np.eye(len(features))
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        # The information is approximate, so a replicate that overshoots halves its steps.
        overshot = np.vecdot(step, last_step)[:, None] < 0
        step_size = np.where(overshot, step_size / 2, np.minimum(1.2 * step_size, 1))
        coef += step_size * step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
        last_step = step
        if np.abs(step).max() < 1e-3:
            break
    else:
        message = "The preterm rate did not settle: the predictions are unlike the training ones."
        warn(message, ConvergenceWarning)
    by_week = weights[:, 0] * tables.sum(axis=2)
    return by_week[:, weeks < TERM].sum(axis=1) / by_week.sum(axis=1)


class Evidence(NamedTuple):
    """A population's estimates, and how such estimates fell in each true week of training."""

    estimates: NDArray
    held_out: pd.DataFrame
    drift: dict[str, Any] | None = None


def refuse_small_training(held_out: pd.DataFrame) -> None:
    births = held_out.sum(axis=1)
    preterm, term = births[births.index < TERM].sum(), births[births.index >= TERM].sum()
    if min(preterm, term) < _MIN_BIRTHS or held_out.shape[1] < 2:
        raise ValueError(
            f"The adjusted rate needs a model whose predictions vary, trained on ages in weeks "
            f"with at least {_MIN_BIRTHS} births on each side of {TERM}. This one saw {preterm} "
            f"before and {term} after. method='count' needs none."
        )


def refuse_small_population(n: int) -> None:
    if n < _MIN_POPULATION:
        raise ValueError(f"The adjusted rate needs at least {_MIN_POPULATION} newborns, not {n}.")


def _blurred(tables: NDArray, held_out: pd.DataFrame, noises: NDArray) -> NDArray:
    """Add normal noise of each replicate's SD to the held-out estimates that it counts."""
    gaps = np.r_[-np.inf, range_cuts(held_out), np.inf] - range_centers(held_out)[:, None]
    return tables @ np.diff(ndtr(gaps / np.maximum(noises, 1e-9)[:, None, None]))


def adjusted_rate(
    evidence: Evidence, level: float, n_bootstrap: int, rng: np.random.RandomState
) -> Row:
    """Return the rate and its limits. Replicate 0 is the data as they are."""
    refuse_small_population(len(evidence.estimates))
    held_out, table = evidence.held_out, evidence.held_out.to_numpy()
    # The Bayesian bootstrap, since it leaves no range of predictions empty.
    tables = np.vstack([table[None], rng.standard_gamma(table, (n_bootstrap, *table.shape))])
    shifts = np.zeros(n_bootstrap + 1)
    if evidence.drift:
        drift = Drift(**evidence.drift)
        drawn_shifts, drawn_noises = drift.draw(n_bootstrap, rng)
        shifts = np.r_[drift.shift, drawn_shifts]
        tables = _blurred(tables, held_out, np.r_[drift.noise, drawn_noises])
    cuts = range_cuts(held_out) + shifts[:, None]
    below = np.searchsorted(np.sort(evidence.estimates), cuts, side="right")
    counts = np.diff(below, prepend=0, append=len(evidence.estimates))
    counts = np.vstack([counts[0], rng.standard_gamma(counts[1:])])
    weeks = held_out.index.to_numpy()
    # Alone, so that the estimate does not depend on when the replicates settle.
    (estimate,) = _label_shift_rates(weeks, tables[:1], counts[:1])
    rates = _label_shift_rates(weeks, tables[1:], counts[1:])
    lower, upper = np.quantile(rates, [(1 - level) / 2, (1 + level) / 2], method="weibull")
    return estimate, lower, upper
