"""The growth curves. Arrays put pregnancies last, so that NumPy's inner loops are the long ones.

A curve has fixed effects, shared by all, and three parameters that are each fetus's own.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._numerics.splines import quantile_knots, restricted_cubic_basis

_WELL_PRETERM, TERM = 33, 37  # the weeks between which the shift of a preterm birth fades


class Points(NamedTuple):
    """Weights on the curves of n pregnancies, padded to the same number of points."""

    ages: NDArray  # (points, n), finite also where nothing was observed
    weights: NDArray  # (points, n), on the curve's scale, and 0 where nothing was observed
    observed: NDArray  # (points, n)
    is_birth: NDArray  # (points, 1), as 0 or 1
    covariates: NDArray  # (terms, n)

    def take(self, rows: slice | NDArray) -> Points:
        ages, weights, observed, is_birth, covariates = self
        return Points(
            ages[:, rows], weights[:, rows], observed[:, rows], is_birth, covariates[:, rows]
        )


class Tangent(NamedTuple):
    """A curve's values, their derivatives in a fetus's parameters, and what sets their noise."""

    values: NDArray  # (points, n)
    slopes: NDArray  # (3, points, n)
    log_size: NDArray  # (points, n)


class Curve(ABC):
    """A family of curves. Its constructor's arguments are its whole state."""

    parameters: tuple[str, str, str]  # the names of each fetus's own
    birth_shift: bool
    median: Any = None  # a chart's ages and ln weights, of shape (2, days), if it is built on one
    is_log = False
    is_linear = False  # if so, one step finds a fetus's parameters
    largest_variation: NDArray | None = None  # SD over mean, of each of the fetuses' parameters

    def ceiling(self) -> float:
        """Return the most that the first fixed effect may be."""
        return np.inf

    @classmethod
    @abstractmethod
    def for_data(cls, ages: NDArray, grams: NDArray, birth_shift: bool) -> Self:
        """Set the curve up for these observations."""

    @abstractmethod
    def log_shift_at(self) -> int | None:
        """Return which fixed effect is the logarithm of the birth's shift, if any."""

    def step_norm(self, fixed: NDArray, step: NDArray) -> float:
        """Measure a step in the fixed effects against the longest that is safe."""
        return 0.0

    def confine(self, fixed: NDArray, own: NDArray) -> NDArray:
        """Keep the fetuses' parameters where the curve has a meaning."""
        return own

    @abstractmethod
    def names(self, covariates: list[str]) -> list[str]:
        """Name the fixed effects."""

    @abstractmethod
    def start(self, points: Points) -> NDArray:
        """Guess the fixed effects."""

    @abstractmethod
    def typical(self, fixed: NDArray, covariates: NDArray) -> NDArray:
        """Return the parameters, of shape (3, n), that fetuses with these covariates average."""

    @abstractmethod
    def tangent(
        self, fixed: NDArray, own: NDArray, ages: NDArray, is_birth: Any, covariates: NDArray
    ) -> Tangent:
        """Evaluate the curves with parameters `own` at `ages`, of shape (points, n or 1)."""

    @abstractmethod
    def design(self, fixed: NDArray, points: Points, tangent: Tangent) -> NDArray:
        """Return the derivatives in the fixed effects, of shape (effects, points, n)."""


def _least_squares(design: NDArray, target: NDArray) -> NDArray:
    gram = design @ design.T
    scale = 1 / np.sqrt(np.diag(gram) + 1e-300)
    inverse = np.linalg.pinv(gram * scale * scale[:, None], 1e-11, hermitian=True)
    return scale * (inverse @ (scale * (design @ target)))


class _YeCurve(Curve):
    """A curve in grams, all of whose parameters are random. Covariates enter the first."""

    def __init__(self, birth_shift: bool, smallest: float, heavy: float) -> None:
        self.birth_shift = birth_shift
        self.smallest = smallest  # a fitted weight near zero must not get all the influence
        self.heavy = heavy  # the 95th centile of the weights

    @classmethod
    def for_data(cls, ages: NDArray, grams: NDArray, birth_shift: bool) -> Self:
        sizes = abs(grams)
        smallest = float(max(sizes.min() / 2, sizes.mean() / 1000) or 1)
        return cls(birth_shift, smallest, max(float(np.quantile(sizes, 0.95)), smallest))

    @abstractmethod
    def _shape(self, own: NDArray, ages: NDArray) -> tuple[NDArray, NDArray]:
        """Return values and slopes."""

    @abstractmethod
    def _guess(self, ages: NDArray, grams: NDArray) -> NDArray:
        """Return rough parameters for all fetuses together."""

    def log_shift_at(self) -> int | None:
        return -1 if self.birth_shift else None

    def step_norm(self, fixed: NDArray, step: NDArray) -> float:
        return abs(step[-1]) / 0.2 if self.birth_shift else 0.0

    def names(self, covariates: list[str]) -> list[str]:
        names = [*self.parameters, *(f"{name}:{self.parameters[0]}" for name in covariates)]
        return [*names, "birth"] if self.birth_shift else names

    def start(self, points: Points) -> NDArray:
        guess = self._guess(points.ages[points.observed], points.weights[points.observed])
        return np.append(guess, np.zeros(len(points.covariates) + self.birth_shift))

    def typical(self, fixed: NDArray, covariates: NDArray) -> NDArray:
        own = np.repeat(fixed[:3, None], covariates.shape[1], axis=1)
        own[0] += fixed[3 : 3 + len(covariates)] @ covariates
        return own

    def tangent(
        self, fixed: NDArray, own: NDArray, ages: NDArray, is_birth: Any, covariates: NDArray
    ) -> Tangent:
        values, slopes = self._shape(own, ages)
        if self.birth_shift:  # a formula's bias is a percentage
            factor = np.exp(fixed[-1] * is_birth)
            values, slopes = values * factor, slopes * factor
        return Tangent(values, slopes, np.log(np.maximum(abs(values), self.smallest)))

    def design(self, fixed: NDArray, points: Points, tangent: Tangent) -> NDArray:
        parts = [tangent.slopes, points.covariates[:, None] * tangent.slopes[0]]
        if self.birth_shift:
            parts.append((points.is_birth * tangent.values)[None])
        return np.concatenate(parts)


class Quadratic(_YeCurve):
    """a + b t + c t^2."""

    parameters = ("a", "b", "c")

    def _shape(self, own: NDArray, ages: NDArray) -> tuple[NDArray, NDArray]:
        return own[0] + ages * (own[1] + ages * own[2]), _powers(ages)

    def _guess(self, ages: NDArray, grams: NDArray) -> NDArray:
        weights = 1 / np.maximum(abs(grams), self.smallest)
        return _least_squares(_powers(ages) * weights, grams * weights)


class Logistic(_YeCurve):
    """A / (1 + exp(-(t - m) / k))."""

    parameters = ("A", "m", "k")
    # A curve that never bends has its best fit at an infinite A, and then no two parameters can be
    # told apart. The spread is limited so that every fetus's A and k are positive.
    largest_variation = np.array([0.25, np.inf, 0.25])

    def ceiling(self) -> float:
        return 2 * self.heavy

    def step_norm(self, fixed: NDArray, step: NDArray) -> float:
        relative = abs(step[:3] / fixed[[0, 2, 2]]) / [0.3, 1, 0.3]
        return max(super().step_norm(fixed, step), *relative)

    def confine(self, fixed: NDArray, own: NDArray) -> NDArray:
        asymptote, midpoint, scale = fixed[:3]
        lowest = np.array([[asymptote / 10], [midpoint - 10 * scale], [scale / 4]])
        return np.clip(own, lowest, [[asymptote * 10], [midpoint + 10 * scale], [scale * 4]])

    def _shape(self, own: NDArray, ages: NDArray) -> tuple[NDArray, NDArray]:
        asymptote, midpoint, scale = own
        position = (ages - midpoint) / scale
        share = 1 / (1 + np.exp(np.minimum(-position, 200)))
        values = asymptote * share
        rate = values * (share - 1) / scale
        return values, np.array([share, rate, rate * position])

    def _guess(self, ages: NDArray, grams: NDArray) -> NDArray:
        every = len(ages) // 300 + 1
        ages, grams = ages[::every], np.maximum(grams[::every], self.smallest)
        asymptotes = self.ceiling() * np.array([0.5, 0.6, 0.7, 0.85, 1])[:, None]
        rest = np.maximum(
            1 - grams / asymptotes, 0.1
        )  # given the asymptote, the logit is a straight line
        logits, weights = (
            np.log(grams / asymptotes / rest),
            rest**2 / (rest**2).sum(1, keepdims=True),
        )
        centres = weights @ ages
        offsets = ages - centres[:, None]
        rates = (weights * offsets * logits).sum(1) / ((weights * offsets**2).sum(1) + 1e-9)
        scales = 1 / np.maximum(rates, 1e-3)
        guesses = np.array([asymptotes[:, 0], centres - scales * (weights * logits).sum(1), scales])
        misfit = np.log(self._shape(guesses, ages[:, None])[0] / grams[:, None]) ** 2
        return guesses[:, misfit.sum(axis=0).argmin()]


class Spline(Curve):
    """A restricted cubic spline s for the population, and a parabola around it for each fetus.

        ln weight = ln chart(t) + s(t) + birth shift + b0 + b1 (t - centre) + b2 (t - centre)^2

    A covariate moves the curve's level and slope, and the birth weight beyond that, since scans
    see only part of its effect. Around a chart, a preterm birth has a further shift, since babies
    who are born early are lighter than those who stay.
    """

    parameters = ("level", "slope", "curvature")
    is_linear = True

    def __init__(
        self,
        birth_shift: bool,
        knots: NDArray,
        centre: float,
        is_log: bool,
        median: Any = None,
        bends: Any = None,
    ) -> None:
        self.birth_shift = birth_shift
        self.knots = knots
        self.centre = centre
        self.is_log = is_log
        self.median = median
        self.bends = bends  # the spline's basis at the median's ages

    @classmethod
    def for_data(cls, ages: NDArray, grams: NDArray, birth_shift: bool) -> Self:
        knots = quantile_knots(ages, int(np.clip(np.log2(len(ages)) - 2, 3, 6)))
        return cls(birth_shift, knots, float(ages.mean()), bool(grams.min() > 0))

    def log_shift_at(self) -> int | None:
        return 2 if self.birth_shift and self.is_log else None

    def names(self, covariates: list[str]) -> list[str]:
        parts = ["level", "slope", "birth"] if self.birth_shift else ["level", "slope"]
        bends = [f"bend_{number}" for number in range(1, len(self.knots) - 1)]
        if self._has_preterm_shift():
            bends.append("preterm")
        return [*parts, *bends, *(f"{name}:{part}" for name in covariates for part in parts)]

    def start(self, points: Points) -> NDArray:
        sample = points.take(slice(None, None, points.ages.shape[1] // 5000 + 1))
        design = self.design(np.empty(0), sample)
        return _least_squares(design[:, sample.observed], sample.weights[sample.observed])

    def typical(self, fixed: NDArray, covariates: NDArray) -> NDArray:
        return np.zeros((3, covariates.shape[1]))

    def tangent(
        self, fixed: NDArray, own: NDArray, ages: NDArray, is_birth: Any, covariates: NDArray
    ) -> Tangent:
        slopes = _powers(ages - self.centre)
        n_linear = 2 + self.birth_shift
        n_shared = n_linear + max(len(self.knots) - 2, 0) + self._has_preterm_shift()
        shifts = fixed[n_shared:].reshape(-1, n_linear).T @ covariates
        size = fixed[0] + fixed[1] * slopes[1] + self._bend(fixed[n_linear:n_shared], ages)
        values = size + shifts[0] + own[0] + slopes[1] * (shifts[1] + own[1]) + slopes[2] * own[2]
        has_births = self.birth_shift and np.count_nonzero(is_birth)
        if has_births:
            values += is_birth * (fixed[2] + shifts[2])
            size += is_birth * fixed[2]
        if has_births and self._has_preterm_shift():
            values += is_birth * fixed[n_shared - 1] * _earliness(ages)
            # A scan's noise may follow its size, but an early birth is no surer for being small.
            size = np.where(is_birth, np.interp(TERM, *self.median), size)
        return Tangent(values, slopes, size if self.is_log else np.zeros_like(size))

    def design(self, fixed: NDArray, points: Points, tangent: Any = None) -> NDArray:
        parts = _powers(points.ages - self.centre)[: 2 + self.birth_shift]
        parts[2:] = points.is_birth
        shared = [parts, np.moveaxis(self._basis(points.ages), -1, 0)]
        if self._has_preterm_shift():
            shared.append((points.is_birth * _earliness(points.ages))[None])
        interactions = (points.covariates[:, None, None] * parts).reshape(-1, *points.ages.shape)
        return np.concatenate([*shared, interactions])

    def _has_preterm_shift(self) -> bool:
        return self.birth_shift and self.median is not None

    def _basis(self, ages: NDArray) -> NDArray:
        return restricted_cubic_basis(ages, self.knots)[..., 1:]

    def _bend(self, effects: NDArray, ages: NDArray) -> NDArray:
        """Return the population's curve, less its straight part."""
        if self.median is None:
            return self._basis(ages) @ effects
        days, median = self.median  # the chart is read between its days, and the spline with it
        return _between_days(ages, days[0], median + self.bends @ effects[: self.bends.shape[1]])


def _between_days(ages: NDArray, first: float, daily: NDArray) -> NDArray:
    """Interpolate between daily values, without the search that takes most of ``interp``'s time."""
    days = np.fmin(np.fmax(7 * (ages - first), 0), len(daily) - 1.001)
    before = days.astype(np.intp)
    return daily.take(before) + (days - before) * (daily[1:] - daily[:-1]).take(before)


def _earliness(ages: NDArray) -> NDArray:
    return ((TERM - ages) / (TERM - _WELL_PRETERM)).clip(0, 1)


def _powers(ages: NDArray) -> NDArray:
    return np.array([np.ones_like(ages), ages, ages * ages])


CURVES: dict[str, type[Curve]] = {"spline": Spline, "logistic": Logistic, "quadratic": Quadratic}
