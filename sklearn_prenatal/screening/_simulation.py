"""Simulated pregnancies of a fitted model."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._validation import integer
from ..pipeline import last_step
from ..standards._dating import days_from_crl
from ._age_curves import USUAL_WEEKS, maternal_age_prior, reference_population
from ._conditions import find_condition, trisomies
from ._distributions import Likelihood, Pregnancies
from ._markers import NT_CRL_RANGE
from ._model import LikelihoodRatioRiskModel

MAX_PREGNANCIES = 10_000_000
_CRL_MEAN, _CRL_SD = 64.0, 8.0


def generator(random_state: Any) -> np.random.Generator:
    """NumPy's faster generator, seeded as scikit-learn would."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))


def draw_crl(size: int, rng: np.random.Generator) -> NDArray:
    """Crown-rump lengths of first-trimester scans, within the range of NT screening."""
    low, high = ndtr((np.array(NT_CRL_RANGE) - _CRL_MEAN) / _CRL_SD)
    return _CRL_MEAN + _CRL_SD * ndtri(rng.uniform(low, high, size))


def draw_measurements(
    likelihood: Likelihood,
    context: pd.DataFrame,
    condition: str,
    raw: bool,
    rng: np.random.Generator,
) -> dict[str, NDArray]:
    """Markers as they would be measured, given the `crl` and `maternal_weight` of `context`."""
    crl, weight = context["crl"].to_numpy(), context["maternal_weight"].to_numpy()
    dates = Pregnancies(len(context), crl=dict.fromkeys(likelihood.markers, crl))
    scores, measured = likelihood.draw(condition, dates, rng).scores, {}
    for name, marker in likelihood.markers.items():
        column = marker.columns[-1] if raw else name
        median = marker.expected(crl, weight) if marker.is_raw(column) else None
        measured[column] = marker.unadjust(marker.from_score(scores[name]), median)
    return measured


class Simulator:
    """Draws the marker scores of one condition and of the unaffected class, and scores them."""

    def __init__(
        self,
        estimator: Any,
        condition: Hashable,
        crl: ArrayLike | None,
        n_pregnancies: int,
        random_state: Any,
    ) -> None:
        integer(100, MAX_PREGNANCIES).check("n_pregnancies", n_pregnancies)
        self.model = risk_model(estimator)
        self.likelihood = Likelihood(self.model.parameters_)
        self.condition = find_condition(self.model.parameters_, condition)
        self.rng = generator(random_state)
        # A simulated woman has the markers that every woman must have, and those asked for.
        optional = [name for name, marker in self.likelihood.markers.items() if marker.optional]
        self.skipped = frozenset(optional if self.model.markers is None else ())
        self.dates, self.weeks = Pregnancies(n_pregnancies), USUAL_WEEKS
        if dated := [marker for marker in self.likelihood.markers.values() if marker.crl_range]:
            if crl is None:
                lengths = choices = draw_crl(n_pregnancies, self.rng)
            else:
                choices = np.ravel(crl).astype(float)
                lengths = self.rng.choice(choices, n_pregnancies)
            for marker in dated:
                low, high = marker.crl_range
                if not ((choices >= low) & (choices <= high)).all():
                    raise ValueError(f"crl must be from {low} to {high} mm for {marker.name!r}.")
                self.dates.crl[marker.name] = lengths
            self.weeks = float(days_from_crl(lengths.mean())) / 7

    def draw(self, affected: bool) -> Pregnancies:
        condition = self.condition if affected else self.likelihood.unaffected
        data = self.likelihood.draw(condition, self.dates, self.rng)
        data.scores |= dict.fromkeys(self.skipped, np.broadcast_to(np.nan, data.size))
        data.absent = self.skipped
        return data

    def log_ratio(self, data: Pregnancies) -> NDArray:
        return self.likelihood.log_ratio(self.condition, data)

    def population(self, ages: Any) -> tuple[NDArray, NDArray]:
        """The prior in each age group, and the group's share of pregnancies."""
        prior = self.model.prior_
        own = prior.get(self.condition) if isinstance(prior, dict) else None
        if ages is None and isinstance(own, float):
            return np.array([own]), np.ones(1)
        ages, births = _age_groups(ages)
        weeks = self.weeks if self.model.risk_at_ == "testing" else None
        curve = prior if isinstance(prior, str) else "morris"
        trisomy = trisomies(self.model.parameters_)[self.condition]
        return maternal_age_prior(ages, weeks, curve=curve, condition=trisomy), births


def _age_groups(ages: Any) -> tuple[NDArray, NDArray]:
    """Exact ages at term and their shares, from births by completed years of age."""
    if ages is None:
        return reference_population()
    if not hasattr(ages, "items"):
        raise TypeError("ages must be a dict or Series of births by age, as from value_counts().")
    years, births = np.array(list(ages.items()), dtype=float).reshape(-1, 2).T
    if not ((births >= 0).all() and births.sum() > 0 and ((years >= 9) & (years <= 70)).all()):
        raise ValueError("ages must give the number of births at each maternal age in years.")
    return years + 0.5, births / births.sum()


def risk_model(estimator: Any) -> LikelihoodRatioRiskModel:
    """The risk model at the end of a Pipeline or a search."""
    model = last_step(estimator)
    check_is_fitted(model)
    if not isinstance(model, LikelihoodRatioRiskModel):
        raise TypeError(f"Expected a LikelihoodRatioRiskModel, not {type(model).__name__}.")
    return model
