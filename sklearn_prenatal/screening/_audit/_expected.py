"""What a parameter set expects of women like those in a batch."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._distributions import Pregnancies
from .._markers import NT_CRL_RANGE
from .._report import Screening

_N_SIMULATED = 50_000
_LEAST_MOM = 1e-3


class Expectation:
    """Simulated pregnancies of each class, with the priors, scans and markers of real women.

    Only the women with a result are followed.
    """

    def __init__(self, screening: Screening, rng: np.random.Generator) -> None:
        self.screening, self.likelihood, real = screening, screening.likelihood, screening.data
        women = np.resize(rng.permutation(np.flatnonzero(screening.has_result)), _N_SIMULATED)
        self.priors = {c: np.broadcast_to(p, real.size)[women] for c, p in screening.priors.items()}
        self.shares = self.priors | {self.likelihood.unaffected: 1 - sum(self.priors.values())}
        dates = Pregnancies(_N_SIMULATED)
        for name, crl in real.crl.items():  # which is blank only where the marker is
            dates.crl[name] = np.nan_to_num(crl[women], nan=NT_CRL_RANGE[1])
        self.drawn = {}
        for condition in self.likelihood.conditions:
            data = self.likelihood.draw(condition, dates, rng)
            for name, scores in data.scores.items():
                data.scores[name] = np.where(real.is_missing(name)[women], np.nan, scores)
            self.drawn[condition] = replace(data, absent=real.absent)

    def _measured(self, data: Pregnancies, name: str) -> tuple[NDArray, NDArray | None]:
        """A marker's values, and the median that its score is adjusted for, if any."""
        marker, median = self.likelihood.markers[name], None
        if not marker.has_log_score and marker.median:
            median = marker.expected(data.crl[name], np.nan)
        return marker.unadjust(marker.from_score(data.scores[name]), median), median

    def log_moms(self, name: str) -> NDArray:
        """A marker's log10 MoMs in the unaffected pregnancies that have it."""
        data = self.drawn[self.likelihood.unaffected]
        marker, (moms, median) = self.likelihood.markers[name], self._measured(data, name)
        if marker.log10_median_by_crl:
            median = marker.mixture_median(data.crl[name])
        if median is not None:
            moms = moms / median
        return np.log10(np.maximum(moms[~np.isnan(moms)], _LEAST_MOM))

    def _biased(self, condition: str, name: str, bias: float) -> Pregnancies:
        data, marker = self.drawn[condition], self.likelihood.markers[name]
        values, median = self._measured(data, name)
        scores = marker.to_score(marker.adjust(values * (1 + bias), median))
        return replace(data, scores=data.scores | {name: scores})

    def _is_positive(self, data: Pregnancies) -> NDArray:
        simulated = replace(self.screening, data=data)
        simulated.priors = self.priors
        return simulated.is_positive

    def positive_rate(self) -> float:
        """The share of all these women who would be screen positive."""
        chances = (self.shares[c] * self._is_positive(data) for c, data in self.drawn.items())
        return float(np.mean(sum(chances)))

    def effect_of_bias(
        self, names: dict[str, str], biases: NDArray, condition: str
    ) -> pd.DataFrame:
        """The rates when one marker at a time reads too high or low, in every pregnancy.

        `names` maps each marker to its label.
        """
        classes = [condition, self.likelihood.unaffected]

        def rate(own: str, data: Pregnancies) -> float:
            return float(np.average(self._is_positive(data), weights=self.shares[own]))

        right = [rate(own, self.drawn[own]) for own in classes]
        rows = {
            (label, bias): [rate(c, self._biased(c, name, bias)) for c in classes]
            if bias
            else right
            for name, label in names.items()
            for bias in np.union1d(biases, [0]).tolist()
        }
        index = pd.MultiIndex.from_tuples(rows, names=["marker", "bias"])
        return pd.DataFrame(list(rows.values()), index, ["detection_rate", "false_positive_rate"])
