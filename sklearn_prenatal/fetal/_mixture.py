"""A birth weight's predictive distribution: a mixture over kinds of fetus and days of delivery."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

_MAX_STEPS = 60
_SHORT_STEP = 0.03  # in SDs. The error that it leaves is of the order of its cube.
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
        mean = (self.shares * means).sum(_COMPONENTS)
        return mean, np.sqrt((self.shares * (variances + (means - mean) ** 2)).sum(_COMPONENTS))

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
        total = (shares * np.fmax(below, 0)).sum(_COMPONENTS)
        with np.errstate(invalid="ignore"):
            return np.minimum(total / shares.sum(_COMPONENTS), 1)

    def quantiles(self, levels: Sequence[float]) -> NDArray:
        """Return the quantiles, with the `levels` along a new first axis."""
        parts = np.empty((3, *np.broadcast(*self[:3]).shape))
        parts[0], parts[1], parts[2] = self[:3]
        n_components, shape = parts.shape[1] * parts.shape[2], parts.shape[3:]
        shares, centres, sds = parts.reshape(3, n_components, -1)
        roots = _solve(shares, centres, sds, ndtri(levels)[:, None])
        return (np.exp(roots) if self.is_log else roots).reshape(len(levels), *shape)


def _solve(shares: NDArray, centres: NDArray, sds: NDArray, targets: NDArray) -> NDArray:
    """Solve g(q) = Phi^-1(sum share * Phi((q - centre) / sd)) = target, for each column.

    g is nearly straight, so Halley's method, kept within a bracket, needs about two steps. SciPy's
    ``find_root`` cannot use derivatives, and takes several times as long.
    """
    each = centres + targets[:, None] * sds
    if len(shares) == 1:
        return each[:, 0]
    low, high, roots = each.min(axis=1), each.max(axis=1), (shares * each).sum(axis=1)
    result, columns = np.empty_like(roots), np.arange(roots.shape[1])
    for _ in range(_MAX_STEPS):
        z = (roots[:, None] - centres) / sds
        probits = ndtri((shares * ndtr(z)).sum(axis=1).clip(1e-50, 1 - 1e-16))
        terms = shares / sds * np.exp(-0.5 * z * z)
        densities = terms.sum(axis=1) + 1e-100
        slopes = densities * np.exp(probits**2 / 2)
        bends = probits * slopes - (terms * z / sds).sum(axis=1) / densities  # g'' / g'
        newton = (targets - probits) / slopes
        steps = newton / np.maximum(1 + newton * bends / 2, 0.5)
        low, high = np.where(steps > 0, roots, low), np.where(steps < 0, roots, high)
        roots += steps
        is_settled = abs(steps) < _SHORT_STEP * sds.min(axis=0)
        roots = np.where(is_settled | ((low < roots) & (roots < high)), roots, (low + high) / 2)
        result[:, columns] = roots
        if is_settled.all():
            break
        if len(left := (~is_settled.all(axis=0)).nonzero()[0]) < len(columns):
            columns, roots, low, high, shares, centres, sds = (
                part[..., left] for part in (columns, roots, low, high, shares, centres, sds)
            )
    return result
