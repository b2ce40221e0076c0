"""From a fitted population and a fetus's own scans to the distribution of its weight."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..tables import MEASURES
from ._curves import Curve
from ._mixture import Mixture
from ._posterior import Population, blocks, condition, rotate
from ._records import Records

# From the possible deliveries of some rows, and those rows' positions, to weights in grams.
type Threshold = Callable[[NDArray, NDArray], NDArray]

_MAX_DAYS = 210
_HALF_A_DAY = 0.5 / 7
_MAX_OFFSETS = 50
_BLUR = 0.4  # the least SD of a component, in SDs of the whole: it keeps the tails from ending


def tabulate_deliveries(weeks: NDArray) -> tuple[NDArray, NDArray]:
    """Return the days on which births took place, in weeks, and the number on each."""
    days = np.rint((weeks - weeks.min()) / max(1 / 7, np.ptp(weeks) / _MAX_DAYS)).astype(np.intp)
    counts = np.bincount(days)
    return np.bincount(days, weeks)[counts > 0] / counts[counts > 0], counts[counts > 0]


def tabulate_errors(errors: NDArray) -> NDArray:
    """Describe the shape of a sample by equally likely normal components: return their centres.

    They are in SDs from the mean, and leave part of the variance to the components' own width.
    """
    groups = np.array_split(np.sort(errors), min(len(errors), _MAX_OFFSETS))
    centres = np.array([group.mean() for group in groups])
    blur = max(len(errors) ** -0.2, _BLUR)
    return (centres - centres.mean()) / (centres.std() + 1e-12) * np.sqrt(1 - blur**2)


class Forecaster(NamedTuple):
    """A fitted model. It works on blocks of pregnancies, so its memory is that of its results."""

    curve: Curve
    population: Population
    days: NDArray  # of the training deliveries, in weeks
    counts: NDArray  # of births on those days
    offsets: NDArray  # the shape of the errors, from `tabulate_errors`; one zero if normal
    weight: float  # a factor on birth weights
    sd: float  # a factor on their SD

    def moments(self, records: Records) -> NDArray:
        """Return the means and SDs of the birth weights, as an array of shape (2, n)."""
        result = np.empty((2, len(records.delivery)))
        for rows, mixture in self._mixtures(records):
            result[:, rows] = mixture.moments()
        return result

    def quantiles(self, records: Records, levels: Sequence[float]) -> NDArray:
        """Return quantiles of the birth weights, as an array of shape (levels, n)."""
        result = np.empty((len(levels), len(records.delivery)))
        for rows, mixture in self._mixtures(records):
            result[:, rows] = [mixture.quantile(level) for level in levels]
        return result

    def cdf(self, records: Records, threshold: Threshold) -> NDArray:
        """Return the probabilities of weighing at most ``threshold(deliveries, rows)``."""
        result = np.empty(len(records.delivery))
        for rows, mixture in self._mixtures(records):
            ages = np.broadcast_to(mixture.ages, mixture.centres.shape).T
            result[rows] = mixture.cdf(np.broadcast_to(threshold(ages, rows), ages.shape).T)
        return result

    def curves(self, records: Records, ages: NDArray) -> NDArray:
        """Return the means and SDs of the fetuses' curves, as an array of shape (2, ages, n)."""
        result = np.empty((2, len(ages), len(records.delivery)))
        for rows in blocks(len(records.delivery), len(ages) + len(records.ages)):
            centres, sds = self._normals(records, rows, ages[:, None], is_birth=False)
            single = Mixture(ages, np.ones(1), centres[None], sds[None], self.curve.is_log)
            result[..., rows] = single.moments()
        return result

    def errors(self, records: Records, births: NDArray) -> NDArray:
        """Return the errors of dated births, in SDs on the curve's scale."""
        result = np.log(births) if self.curve.is_log else births.copy()
        for rows in blocks(len(births), len(records.ages)):
            centres, sds = self._normals(records, rows, records.delivery[None, rows], is_birth=True)
            result[rows] = (result[rows] - centres[0]) / sds[0]
        return result

    def centile(self, records: Records, centile: float) -> pd.Series:
        """Return a centile of the fetuses' predicted weights, were all born in the same week."""
        ages = np.arange(np.floor(self.days[0]) - 1, MEASURES["ga"].highest)
        parts = blocks(len(records.delivery), len(ages) + len(records.ages))
        centres = [self._normals(records, rows, ages[:, None], is_birth=True)[0] for rows in parts]
        cutoffs = np.percentile(np.hstack(centres), centile, axis=1)
        grams = np.exp(cutoffs) if self.curve.is_log else cutoffs
        return pd.Series(grams, pd.Index(ages, name="ga_delivery"))

    def _mixtures(self, records: Records) -> Iterator[tuple[NDArray, Mixture]]:
        last_scan = np.fmax.reduce(records.ages, initial=-np.inf)
        overdue = np.isnan(records.delivery) & (last_scan >= self.days[-1])
        delivery = np.where(overdue, last_scan, records.delivery)
        dated, undated = np.flatnonzero(~np.isnan(delivery)), np.flatnonzero(np.isnan(delivery))
        offsets = self.offsets[:, None]
        for block in blocks(len(dated), len(records.ages) + len(offsets) // 4):
            rows = dated[block]
            ages = delivery[None, rows]
            centres, sds = self._normals(records, rows, ages, is_birth=True)
            normals = centres + offsets * sds, sds * np.sqrt(1 - offsets.var())
            shares = np.full_like(offsets, 1 / len(offsets))
            yield rows, Mixture(ages, shares, *normals, self.curve.is_log)
        for block in blocks(len(undated), len(records.ages) + len(self.days) // 4):
            rows, ages = undated[block], self.days[:, None]
            counts = self.counts[:, None] * (ages > last_scan[rows] - _HALF_A_DAY)
            normals = self._normals(records, rows, ages, is_birth=True)
            yield rows, Mixture(ages, counts / counts.sum(axis=0), *normals, self.curve.is_log)

    def _normals(
        self, records: Records, rows: slice | NDArray, ages: NDArray, is_birth: bool
    ) -> tuple[NDArray, NDArray]:
        """Return the means and SDs, on the curve's scale, of some fetuses' weights at `ages`."""
        curve, population = self.curve, self.population
        points = records.take(rows).points(curve.is_log, blank_age=self.days[0])
        own, shrinkage = condition(curve, population, points)
        tangent = curve.tangent(population.fixed, own, ages, is_birth, points.covariates)
        errors = np.einsum(
            "abn,bkn->akn", shrinkage, rotate(population.cov_factor.T, tangent.slopes)
        )
        variances = np.einsum("akn,akn->kn", errors, errors)
        if not is_birth:
            return tangent.values, np.sqrt(variances)
        noise = np.exp(population.log_noise(tangent.log_size, is_birth=np.ones(1)))
        sds = self.sd * np.sqrt(variances + noise)
        if curve.is_log:
            return tangent.values + np.log(self.weight), sds
        return tangent.values * self.weight, sds * self.weight
