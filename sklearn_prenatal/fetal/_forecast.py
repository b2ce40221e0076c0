"""From a fitted population and a fetus's own scans to the distribution of its weight."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..tables import MEASURES
from ._curves import Curve
from ._fetuses import Fetuses, condition
from ._mixture import Mixture
from ._posterior import Population, blocks, rotate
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

    def condition(self, records: Records) -> Fetuses:
        """Return what the scans say of each fetus, which the other methods start from."""
        return condition(self.curve, self.population, records, blank_age=self.days[0])

    def moments(self, fetuses: Fetuses) -> NDArray:
        """Return the means and SDs of the birth weights, as an array of shape (2, n)."""
        result = np.empty((2, len(fetuses.delivery)))
        for rows, _, mixture in self._mixtures(fetuses):
            result[:, rows] = mixture.moments()
        return result

    def quantiles(self, fetuses: Fetuses, levels: Sequence[float]) -> NDArray:
        """Return quantiles of the birth weights, as an array of shape (levels, n)."""
        result = np.empty((len(levels), len(fetuses.delivery)))
        for rows, _, mixture in self._mixtures(fetuses):
            result[:, rows] = mixture.quantiles(levels)
        return result

    def cdf(self, fetuses: Fetuses, threshold: Threshold) -> NDArray:
        """Return the probabilities of weighing at most ``threshold(deliveries, rows)``."""
        result, positions = np.empty(len(fetuses.delivery)), np.arange(len(fetuses.delivery))
        for rows, days, mixture in self._mixtures(fetuses):
            ages = (days + np.zeros(len(positions[rows]))).T
            result[rows] = mixture.cdf((threshold(ages, positions[rows]) + np.zeros_like(ages)).T)
        return result

    def curves(self, fetuses: Fetuses, ages: NDArray) -> NDArray:
        """Return the means and SDs of the fetuses' curves, as an array of shape (2, ages, n)."""
        result = np.empty((2, len(ages), len(fetuses.delivery)))
        for rows in blocks(len(fetuses.delivery), len(ages) + 1):
            mixture = self._at(fetuses.take(rows), ages[:, None], "curve")
            result[..., rows] = mixture.by_day().moments()
        return result

    def errors(self, fetuses: Fetuses, births: NDArray) -> NDArray:
        """Return the errors of dated births, in SDs on the curve's scale."""
        centres, sds = self._at(fetuses, fetuses.delivery[None]).merged()
        return ((np.log(births) if self.curve.is_log else births) - centres) / sds

    def centile(self, fetuses: Fetuses, centile: float) -> pd.Series:
        """Return a centile of the fetuses' predicted weights, were all born in the same week."""
        ages = np.arange(np.floor(self.days[0]) - 1, MEASURES["ga"].highest)
        parts = blocks(len(fetuses.delivery), len(ages))
        mixtures = (self._at(fetuses.take(rows), ages[:, None]) for rows in parts)
        medians = [mixture.by_day().quantiles([0.5])[0] for mixture in mixtures]
        grams = np.percentile(np.hstack(medians), centile, axis=1)
        return pd.Series(grams, pd.Index(ages, name="ga_delivery"))

    def conditional_centiles(self, records: Records) -> NDArray:
        """Return each scan's centile given the scans of earlier days, of shape (visits, n)."""
        result = np.full(records.ages.shape, np.nan)
        first_scan = np.min(records.ages, axis=0, where=records.usable, initial=np.inf)
        visits, rows = np.nonzero(records.usable & (records.ages > first_scan))
        for block in blocks(len(rows), len(records.ages)):
            scans, past = (visits[block], rows[block]), records.take(rows[block])
            ages = records.ages[scans]
            past.grams[past.ages >= ages] = np.nan
            mixture = self._at(self.condition(past), ages[None], "scan")
            result[scans] = 100 * mixture.cdf(records.grams[scans])
        return result

    def _mixtures(self, fetuses: Fetuses) -> Iterator[tuple[slice | NDArray, NDArray, Mixture]]:
        """Yield some rows, their possible ages at delivery, and their birth weights."""
        delivery, last_scan = fetuses.delivery, fetuses.last_scan
        delivery = np.where(np.isnan(delivery) & (last_scan >= self.days[-1]), last_scan, delivery)
        is_undated = np.isnan(delivery)
        dated, undated = (~is_undated).nonzero()[0], is_undated.nonzero()[0]
        for block in blocks(len(dated), 3 + len(self.offsets) // 4):
            rows = dated[block] if len(undated) else block
            ages = delivery[None, rows]
            yield rows, ages, self._shaped(self._at(fetuses.take(rows), ages))
        undated = undated[last_scan[undated].argsort()]  # so that a block can skip past days
        for block in blocks(len(undated), 3 + len(self.days)):
            rows = undated[block]
            is_ahead = self.days[:, None] > last_scan[rows] - _HALF_A_DAY
            days = is_ahead[:, 0]
            ages, counts = self.days[days, None], self.counts[days, None] * is_ahead[days]
            mixture = self._at(fetuses.take(rows), ages)
            shares = mixture.shares * (counts / counts.sum(axis=0))
            yield rows, ages, mixture._replace(shares=shares)

    def _shaped(self, mixture: Mixture) -> Mixture:
        """Give one day's weights the shape of the training errors, if that was recorded."""
        if len(self.offsets) == 1:
            return mixture
        centres, sds = mixture.merged()
        offsets = self.offsets[:, None, None]
        shares = np.full_like(offsets, 1 / len(offsets))
        widths = sds * np.sqrt(1 - offsets.var())
        return Mixture(shares, centres + offsets * sds, widths, mixture.is_log)

    def _at(self, fetuses: Fetuses, ages: NDArray, what: str = "birth") -> Mixture:
        """Return the weight of a "birth", a "scan" or the noiseless "curve" at each of `ages`.

        The shares sum to one at each age.
        """
        curve, population, is_birth = self.curve, self.population, what == "birth"
        tangent = curve.tangent(population.fixed, fetuses.own, ages, is_birth, fetuses.covariates)
        loadings = rotate(population.cov_factor.T, tangent.slopes)
        centres = tangent.values + np.einsum("akn,adn->kdn", fetuses.effects, loadings)
        errors = np.einsum("abkn,bdn->akdn", fetuses.shrinkage, loadings)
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
        return Mixture(fetuses.shares[:, None], centres, sds, curve.is_log)
