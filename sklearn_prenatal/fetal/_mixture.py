"""A birth weight's predictive distribution: a mixture over kinds of fetus and days of delivery."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

_MAX_STEPS = 60
_COMPONENTS = (0, 1)


class Mixture(NamedTuple):
    """Normal or log-normal components, as arrays that broadcast to (kinds, days, pregnancies)."""

    shares: NDArray
    centres: NDArray
    sds: NDArray
    is_log: bool

    def moments(self) -> tuple[NDArray, NDArray]:
        """Return the mean and the standard deviation."""
        means, variances = self.centres, self.sds**2
        if self.is_log:
            means = np.exp(means + variances / 2)
            variances = means**2 * np.expm1(variances)
        mean = np.sum(self.shares * means, _COMPONENTS)
        return mean, np.sqrt(np.sum(self.shares * (variances + (means - mean) ** 2), _COMPONENTS))

    def by_day(self) -> Mixture:
        """Keep the days apart, so that results are of shape (days, pregnancies)."""
        return Mixture(self.shares[:, None], self.centres[:, None], self.sds[:, None], self.is_log)

    def merged(self) -> tuple[NDArray, NDArray]:
        """Return the mean and the standard deviation on the components' own scale."""
        return self._replace(is_log=False).moments()

    def cdf(self, grams: NDArray) -> NDArray:
        """Return the probability of at most `grams`; days whose threshold is NaN are left out."""
        if self.is_log:
            grams = np.log(np.maximum(grams, 1e-300))
        below = ndtr((grams - self.centres) / self.sds)
        shares = self.shares * ~np.isnan(below)
        with np.errstate(invalid="ignore"):
            return np.minimum(np.nansum(shares * below, _COMPONENTS) / shares.sum(_COMPONENTS), 1)

    def quantile(self, level: float) -> NDArray:
        """Solve sum(share * Phi((q - centre) / sd)) = level, by Newton's method within a bracket.

        SciPy's ``find_root`` cannot use the density, and takes over twice as long.
        """
        each = self.centres + ndtri(level) * self.sds
        low, high = each.min(_COMPONENTS), each.max(_COMPONENTS)
        value = np.sum(self.shares * each, _COMPONENTS)
        unsettled, heights = high > low, self.shares / self.sds
        for _ in range(_MAX_STEPS):
            if not unsettled.any():
                break
            z = (value - self.centres) / self.sds
            excess = np.sum(self.shares * ndtr(z), _COMPONENTS) - level
            density = np.sum(heights * np.exp(-0.5 * z * z), _COMPONENTS)
            low, high = np.where(excess < 0, value, low), np.where(excess > 0, value, high)
            newton = value - excess * np.sqrt(2 * np.pi) / (density + 1e-200)
            better = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
            value = np.where(unsettled, better, value)
            unsettled &= abs(excess) > 1e-5 * min(level, 1 - level)
        return np.exp(value) if self.is_log else value
