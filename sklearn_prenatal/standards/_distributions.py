"""The distributions of a size at given ages, each with a z-score and its inverse.

Parameters are arrays that broadcast against the sizes. NaN in gives NaN out.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import boxcox, inv_boxcox, ndtr, ndtri, stdtr, stdtrit
lazy from scipy.optimize.elementwise import find_root


class Distribution(Protocol):
    """What a chart needs of a distribution."""

    def to_z(self, values: NDArray) -> NDArray: ...

    def from_z(self, z: NDArray) -> NDArray: ...


class Normal(NamedTuple):
    mean: NDArray
    sd: ArrayLike

    def to_z(self, values: NDArray) -> NDArray:
        return (values - self.mean) / self.sd

    def from_z(self, z: NDArray) -> NDArray:
        return self.mean + z * self.sd


class LogNormal(NamedTuple):
    """The mean and SD are those of the natural logarithm."""

    mean: NDArray
    sd: ArrayLike

    def to_z(self, values: NDArray) -> NDArray:
        return (np.log(values) - self.mean) / self.sd

    def from_z(self, z: NDArray) -> NDArray:
        return np.exp(self.mean + z * self.sd)


class ExponentialNormal(NamedTuple):
    """Manly's exponential transformation: z = (exp(skew (y - mean) / sd) - 1) / skew."""

    mean: NDArray
    sd: NDArray
    skew: float

    def to_z(self, values: NDArray) -> NDArray:
        return np.expm1(self.skew * (values - self.mean) / self.sd) / self.skew

    def from_z(self, z: NDArray) -> NDArray:
        return self.mean + self.sd * np.log1p(self.skew * z) / self.skew


class LogLMS(NamedTuple):
    """Cole's LMS method, applied to the logarithm of the size."""

    power: NDArray
    median: NDArray
    cv: NDArray

    def to_z(self, values: NDArray) -> NDArray:
        return boxcox(np.log(values) / self.median, self.power) / self.cv

    def from_z(self, z: NDArray) -> NDArray:
        return np.exp(self.median * inv_boxcox(z * self.cv, self.power))


class SkewT(NamedTuple):
    """Skew t of type 3: two halves of Student's t, stretched differently, joined at the mode."""

    mode: NDArray
    scale: NDArray
    skew: float
    df: float

    # Each half works from its own tail, where 1 - p would lose the digits.
    def to_z(self, values: NDArray) -> NDArray:
        u = (values - self.mode) / self.scale
        side = np.where(u < 0, -1.0, 1.0)
        stretch = self.skew**side
        tail = 2 * stdtr(self.df, -abs(u) / stretch) / (1 + stretch**-2)
        return -side * ndtri(tail)

    def from_z(self, z: NDArray) -> NDArray:
        side = np.where(z < ndtri(1 / (1 + self.skew**2)), -1.0, 1.0)
        stretch = self.skew**side
        t = stdtrit(self.df, ndtr(-side * z) * (1 + stretch**-2) / 2)
        return self.mode - self.scale * (side * stretch * t)


class Spliced(NamedTuple):
    """One distribution where `is_first` holds, and another elsewhere."""

    is_first: NDArray
    first: Distribution
    second: Distribution

    def to_z(self, values: NDArray) -> NDArray:
        return np.where(self.is_first, self.first.to_z(values), self.second.to_z(values))

    def from_z(self, z: NDArray) -> NDArray:
        return np.where(self.is_first, self.first.from_z(z), self.second.from_z(z))


class Average(NamedTuple):
    """The mean, centile by centile, of two distributions."""

    first: Distribution
    second: Distribution

    def to_z(self, values: NDArray) -> NDArray:
        # The score lies between those that the two distributions give.
        low, high = np.sort([self.first.to_z(values), self.second.to_z(values)], axis=0)

        def excess(z: NDArray, unsolved: NDArray) -> NDArray:
            scores = np.zeros(np.shape(low))
            scores.put(unsolved, z)
            return np.take(self.from_z(scores) - values, unsolved)

        cells = np.arange(np.size(low)).reshape(np.shape(low))
        bracket = low - 1e-6, high + 1e-6
        return find_root(excess, bracket, args=(cells,), tolerances={"fatol": 1e-8}).x

    def from_z(self, z: NDArray) -> NDArray:
        return (self.first.from_z(z) + self.second.from_z(z)) / 2


class Centiles(NamedTuple):
    """A few centiles and no distribution.

    Between them the logarithm of the size is linear in z, or in the centile if `by_centile`.
    Beyond the outer ones it is linear in z, at the mean slope of that half of the chart.
    """

    knots: NDArray  # increasing z-scores, of shape (k,)
    logs: NDArray  # of shape (k, ...), increasing along the first axis
    by_centile: bool = False

    def to_z(self, values: NDArray) -> NDArray:
        y = np.log(values)
        inner = np.minimum(np.maximum(y, self.logs[0]), self.logs[-1])
        passed = np.zeros(inner.shape, dtype=np.uint8)  # bytes add up several times faster
        for curve in self.logs[1:-1]:
            passed += curve < inner
        below = passed.astype(np.intp)
        low, high = self._around(below)
        steps = ndtr(self.knots) if self.by_centile else self.knots
        at = steps[below] + (inner - low) / (high - low) * np.diff(steps)[below]
        return (ndtri(at) if self.by_centile else at) + (y - inner) / self._tail_slope(y < inner)

    def from_z(self, z: NDArray) -> NDArray:
        inner = np.clip(z, self.knots[0], self.knots[-1])
        below = np.searchsorted(self.knots[1:-1], inner)
        low, high = self._around(below)
        steps, at = (ndtr(self.knots), ndtr(inner)) if self.by_centile else (self.knots, inner)
        y = low + (at - steps[below]) / np.diff(steps)[below] * (high - low)
        return np.exp(y + (z - inner) * self._tail_slope(z < inner))

    def _around(self, below: NDArray) -> tuple[NDArray, NDArray]:
        """Give the logs at the knots `below`, and at the next ones."""
        if not np.ndim(below):
            return self.logs[below], self.logs[below + 1]
        n_ages = self.logs[0].size
        cells = below * n_ages + np.arange(n_ages).reshape(self.logs.shape[1:])
        return self.logs.take(cells), self.logs[1:].take(cells)

    def _tail_slope(self, is_low: NDArray) -> NDArray:
        z, logs, last = self.knots, self.logs, len(self.knots) - 1
        upper, lower = (last + 1) // 2, last // 2
        low = (logs[upper] - logs[0]) / (z[upper] - z[0])
        high = (logs[last] - logs[lower]) / (z[last] - z[lower])
        return np.where(is_low, low, high)
