"""What a few locally dated babies say about a model that was trained elsewhere."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, log_expit, logit, softmax

from ._held_out import completed_weeks, range_centers

FEWEST_DATED = 10
TERM = 37
_SLOPE_SD = 0.3  # of the prior around 1, which steadies the line where all babies are at term
_PRIOR_BIRTHS = 5  # what the training cohort's width of the intervals counts for


def fit_line(y: NDArray, estimates: NDArray, std: NDArray) -> dict[str, float]:
    """Regress the ages on the estimates, and find by how much the errors have grown.

    The line passes through the means, and its slope is the posterior mean under a normal prior.
    ``spread`` multiplies `std`, and includes the uncertainty of the line itself.
    """
    n, x, errors = len(y), estimates - estimates.mean(), y - estimates
    tilt = x @ errors / (x @ x + max(errors.var(ddof=1), 1e-12) / _SLOPE_SD**2)
    residuals = errors - errors.mean() - tilt * x
    chi_square = np.sum((residuals / np.maximum(std, 1e-12)) ** 2)
    freedom = n - 2 + _PRIOR_BIRTHS
    # The last factor is the variance of Student's t, since the spread is an estimate too.
    variance = (chi_square + _PRIOR_BIRTHS) / freedom * (1 + 2 / n) * freedom / (freedom - 2)
    slope = float(1 + tilt)
    intercept = float(y.mean() - slope * estimates.mean())
    return {"intercept": intercept, "slope": slope, "spread": float(np.sqrt(variance))}


def odds_offsets(probabilities: NDArray, is_preterm: NDArray) -> NDArray:
    """Return quantiles of the posterior of d, in ``logit P(preterm) = logit p + d``.

    The prior is standard normal, so that a sample without any preterm birth still has its say.
    """
    grid = np.linspace(-5, 5, 501)
    signs, log_odds = np.where(is_preterm, 1, -1), logit(probabilities)
    log_posterior = [log_expit(signs * (log_odds + d)).sum() - d * d / 2 for d in grid]
    mass = softmax(log_posterior)
    return np.interp(np.linspace(0.0005, 0.9995, 1001), mass.cumsum() - mass / 2, grid)


def with_offset(probabilities: NDArray, offset: float) -> NDArray:
    """Multiply the odds by exp(offset)."""
    return expit(logit(probabilities) + offset)


class Drift(NamedTuple):
    """How local estimates differ from those of training babies born in the same week.

    Unlike the line, this does not depend on how common preterm birth is among the dated babies.
    """

    shift: float
    variance: float  # of the local estimates about their week's mean
    trained_variance: float
    n: int

    @property
    def noise(self) -> float:
        """The SD that the local estimates have gained."""
        return np.sqrt(max(self.variance - self.trained_variance, 0))

    def draw(self, size: int, rng: np.random.RandomState) -> tuple[NDArray, NDArray]:
        """Draw shifts and noises from their posterior, under a normal model and a flat prior."""
        variances = self.variance * (self.n - 1) / rng.chisquare(self.n - 1, size)
        shifts = rng.normal(self.shift, np.sqrt(variances / self.n))
        return shifts, np.sqrt(np.maximum(variances - self.trained_variance, 0))


def measure_drift(counts: pd.DataFrame, y: NDArray, estimates: NDArray) -> Drift:
    """Compare dated babies' estimates with the held-out `counts` of the nearest week."""
    table, centers = counts.to_numpy(), range_centers(counts)
    means = table @ centers / table.sum(axis=1)
    variances = np.vecdot(table, (centers - means[:, None]) ** 2) / table.sum(axis=1)
    weeks = counts.index.get_indexer(completed_weeks(y), method="nearest")
    shift = 0.0
    for _ in range(20):  # the counts do not tell how far their outer ranges reach
        residuals = (estimates - shift).clip(centers[0], centers[-1]) - means[weeks]
        shift += float(residuals.mean())
    return Drift(shift, float(residuals.var(ddof=1)), float(variances[weeks].mean()), len(y))
