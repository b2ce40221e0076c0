"""From a fitted population and a fetus's own scans to the distribution of its weight."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..tables import MEASURES
from ._curves import Curve
from ._mixture import Mixture
from ._posterior import Population, blocks, find_modes, linearise, rotate
from ._records import Records
from ._tails import components, trust

# From the possible deliveries of some rows, and those rows' positions, to weights in grams.
type Threshold = Callable[[NDArray, NDArray], NDArray]

SURELY_WRONG = 0.02  # the odds of being true, below which a weight is called mistyped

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
        for rows, _, mixture in self._mixtures(records):
            result[:, rows] = mixture.moments()
        return result

    def quantiles(self, records: Records, levels: Sequence[float]) -> NDArray:
        """Return quantiles of the birth weights, as an array of shape (levels, n)."""
        result = np.empty((len(levels), len(records.delivery)))
        for rows, _, mixture in self._mixtures(records):
            result[:, rows] = [mixture.quantile(level) for level in levels]
        return result

    def cdf(self, records: Records, threshold: Threshold) -> NDArray:
        """Return the probabilities of weighing at most ``threshold(deliveries, rows)``."""
        result = np.empty(len(records.delivery))
        for rows, days, mixture in self._mixtures(records):
            ages = np.broadcast_to(days, (len(days), len(rows))).T
            result[rows] = mixture.cdf(np.broadcast_to(threshold(ages, rows), ages.shape).T)
        return result

    def curves(self, records: Records, ages: NDArray) -> NDArray:
        """Return the means and SDs of the fetuses' curves, as an array of shape (2, ages, n)."""
        result = np.empty((2, len(ages), len(records.delivery)))
        for rows in blocks(len(records.delivery), len(ages) + len(records.ages)):
            mixture = self._at(records.take(rows), ages[:, None], "curve")
            result[..., rows] = mixture.by_day().moments()
        return result

    def errors(self, records: Records, births: NDArray) -> NDArray:
        """Return the errors of dated births, in SDs on the curve's scale."""
        result = np.log(births) if self.curve.is_log else births.copy()
        for rows in blocks(len(births), len(records.ages)):
            centres, sds = self._at(records.take(rows), records.delivery[None, rows]).merged()
            result[rows] = (result[rows] - centres) / sds
        return result

    def centile(self, records: Records, centile: float) -> pd.Series:
        """Return a centile of the fetuses' predicted weights, were all born in the same week."""
        ages = np.arange(np.floor(self.days[0]) - 1, MEASURES["ga"].highest)
        parts = blocks(len(records.delivery), len(ages) + len(records.ages))
        mixtures = (self._at(records.take(rows), ages[:, None]) for rows in parts)
        medians = [mixture.by_day().quantile(0.5) for mixture in mixtures]
        grams = np.percentile(np.hstack(medians), centile, axis=1)
        return pd.Series(grams, pd.Index(ages, name="ga_delivery"))

    def conditional_centiles(self, records: Records) -> NDArray:
        """Return each scan's centile given the scans of earlier days, of shape (visits, n)."""
        result = np.full(records.ages.shape, np.nan)
        for visit, (ages, grams) in enumerate(zip(records.ages, records.grams, strict=True)):
            earlier = records._replace(grams=np.where(records.ages < ages, records.grams, np.nan))
            known = np.flatnonzero(records.usable[visit] & earlier.usable.any(axis=0))
            for block in blocks(len(known), len(records.ages)):
                rows = known[block]
                past = self.without_mistakes(earlier.take(rows))
                result[visit, rows] = 100 * self._at(past, ages[None, rows], "scan").cdf(
                    grams[rows]
                )
        return result

    def without_mistakes(self, records: Records) -> Records:
        """Blank the weights that a fetus's other scans contradict.

        The latest may be the first sign that growth has failed or run ahead. It stays, unless it
        is too heavy for two earlier ones.
        """
        if not self.population.mistakes:
            return records
        grams = records.grams.copy()
        for rows in blocks(len(records.delivery), len(records.ages)):
            points = records.take(rows).points(self.curve.is_log, blank_age=0)
            line = linearise(self.curve, self.population, points)
            posterior = components(self.population, line.loadings, line.residuals)
            is_wrong = trust(self.population, line, posterior) < SURELY_WRONG
            is_leap = (line.residuals > 0) & (points.observed.sum(axis=0) > 2)
            grams[:, rows][is_wrong & ((points.ages < points.ages.max(axis=0)) | is_leap)] = np.nan
        return records._replace(grams=grams)

    def _mixtures(self, records: Records) -> Iterator[tuple[NDArray, NDArray, Mixture]]:
        """Yield some rows, their possible ages at delivery, and their birth weights."""
        last_scan = np.fmax.reduce(records.ages, initial=-np.inf)
        overdue = np.isnan(records.delivery) & (last_scan >= self.days[-1])
        delivery = np.where(overdue, last_scan, records.delivery)
        dated, undated = np.flatnonzero(~np.isnan(delivery)), np.flatnonzero(np.isnan(delivery))
        for block in blocks(len(dated), len(records.ages) + len(self.offsets) // 4):
            rows = dated[block]
            ages = delivery[None, rows]
            yield rows, ages, self._shaped(self._at(records.take(rows), ages))
        undated = undated[np.argsort(last_scan[undated])]  # so that a block can skip past days
        for block in blocks(len(undated), len(records.ages) + len(self.days) // 2):
            rows = undated[block]
            is_ahead = self.days[:, None] > last_scan[rows] - _HALF_A_DAY
            days = is_ahead[:, 0]
            ages, counts = self.days[days, None], self.counts[days, None] * is_ahead[days]
            mixture = self._at(records.take(rows), ages)
            yield (
                rows,
                ages,
                mixture._replace(shares=mixture.shares * (counts / counts.sum(axis=0))),
            )

    def _shaped(self, mixture: Mixture) -> Mixture:
        """Give one day's weights the shape of the training errors, if that was recorded."""
        if len(self.offsets) == 1:
            return mixture
        centres, sds = mixture.merged()
        offsets = self.offsets[:, None, None]
        shares = np.full_like(offsets, 1 / len(offsets))
        widths = sds * np.sqrt(1 - offsets.var())
        return Mixture(shares, centres + offsets * sds, widths, mixture.is_log)

    def _at(self, records: Records, ages: NDArray, what: str = "birth") -> Mixture:
        """Return the weight of a "birth", a "scan" or the noiseless "curve" at each of `ages`.

        The shares sum to one at each age.
        """
        curve, population = self.curve, self.population
        points = records.points(curve.is_log, blank_age=self.days[0])
        if curve.is_linear:
            line = linearise(curve, population, points)
            posterior = components(population, line.loadings, line.residuals)
            own, shares, shrinkage = line.typical, posterior.shares, posterior.shrinkage
            effects = posterior.effects()
        else:
            own, shrinkage = find_modes(curve, population, points)
            shares, shrinkage = np.ones((1, 1)), shrinkage[:, :, None]
            effects = np.zeros((3, 1, 1))
        is_birth = what == "birth"
        tangent = curve.tangent(population.fixed, own, ages, is_birth, points.covariates)
        loadings = rotate(population.cov_factor.T, tangent.slopes)
        centres = tangent.values + np.einsum("akn,adn->kdn", effects, loadings)
        errors = np.einsum("abkn,bdn->akdn", shrinkage, loadings)
        variances = np.einsum("akdn,akdn->kdn", errors, errors)
        noise = np.exp(population.log_noise(tangent.log_size, np.array([is_birth])))
        if is_birth:  # a fetus that strays keeps less closely to a parabola
            variances += noise * population.scales[:, None, None]
        elif what == "scan":
            variances += noise
        sds = np.sqrt(variances)
        if is_birth and curve.is_log:
            centres, sds = centres + np.log(self.weight), sds * self.sd
        elif is_birth:
            centres, sds = centres * self.weight, sds * self.sd * self.weight
        return Mixture(shares[:, None], centres, sds, curve.is_log)
