"""Simulated pregnancies of a fitted model."""

from collections.abc import Hashable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from ..pipeline import last_step
from ..standards._dating import days_from_crl
from ..tables import Table
from ._blocks import draw
from ._measurements import read_context
from ._pregnancies import NT_CRL_RANGE, Parameters, Pregnancies
from ._priors import maternal_age_prior, reference_population
from ._row_priors import USUAL_WEEKS, find_condition, trisomies
from ._scales import from_score, unadjust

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
    parameters: Parameters,
    context: pd.DataFrame,
    condition: str,
    raw: bool,
    rng: np.random.Generator,
) -> dict[str, NDArray]:
    """Markers as they would be measured, given the `crl` and `maternal_weight` of `context`."""
    markers = parameters["markers"]
    sources = {name: marker.get("raw", name) if raw else name for name, marker in markers.items()}
    read = read_context(Table(context), parameters, sources)
    read.values = {name: context[name].to_numpy() for name in ("crl", "maternal_weight")}
    crl = dict.fromkeys(markers, read.values["crl"])
    scores = draw(parameters, condition, Pregnancies(len(context), crl=crl), rng).scores
    return {
        sources[name]: unadjust(marker, from_score(marker, scores[name]), read.median(name, marker))
        for name, marker in markers.items()
    }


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
        check_scalar(n_pregnancies, "n_pregnancies", Integral, min_val=100, max_val=MAX_PREGNANCIES)
        self.model = risk_model(estimator)
        self.condition = find_condition(self.model.parameters_, condition)
        # A simulated woman has the markers that every woman must have, and those asked for.
        self.parameters = self.model.parameters_
        markers = self.parameters["markers"]
        optional = [name for name, marker in markers.items() if marker.get("optional")]
        self.skipped = frozenset(optional if self.model.markers is None else ())
        self.rng, self.dates, self.weeks = (
            generator(random_state),
            Pregnancies(n_pregnancies),
            USUAL_WEEKS,
        )
        if dated := [name for name, marker in markers.items() if "crl_range" in marker]:
            lengths = (
                draw_crl(n_pregnancies, self.rng) if crl is None else np.ravel(crl).astype(float)
            )
            for name in dated:
                low, high = markers[name]["crl_range"]
                if not ((lengths >= low) & (lengths <= high)).all():
                    raise ValueError(f"crl must be from {low} to {high} mm for {name!r}.")
            lengths = lengths if crl is None else self.rng.choice(lengths, n_pregnancies)
            self.dates.crl = dict.fromkeys(dated, lengths)
            self.weeks = float(days_from_crl(lengths.mean())) / 7

    def draw(self, affected: bool) -> Pregnancies:
        condition = self.condition if affected else self.parameters["conditions"][0]
        data = draw(self.parameters, condition, self.dates, self.rng)
        data.scores |= dict.fromkeys(self.skipped, np.broadcast_to(np.nan, data.size))
        data.absent = self.skipped
        return data

    def log_ratio(self, data: Pregnancies) -> NDArray:
        return self.model._log_ratio(self.condition, data)

    def population(self, ages: Any) -> tuple[NDArray, NDArray]:
        """The prior in each age group, and the group's share of pregnancies."""
        prior = self.model.prior_
        if (
            ages is None
            and isinstance(prior, dict)
            and isinstance(prior.get(self.condition), float)
        ):
            return np.array([prior[self.condition]]), np.ones(1)
        ages, births = age_groups(ages)
        weeks = self.weeks if self.model.risk_at_ == "testing" else None
        curve = prior if isinstance(prior, str) else "morris"
        trisomy = trisomies(self.parameters)[self.condition]
        return maternal_age_prior(ages, weeks, curve=curve, condition=trisomy), births


def age_groups(ages: Any) -> tuple[NDArray, NDArray]:
    """Exact ages at term and their shares, from births by completed years of age."""
    if ages is None:
        return reference_population()
    if not hasattr(ages, "items"):
        raise TypeError("ages must be a dict or Series of births by age, as from value_counts().")
    years, births = np.array(list(ages.items()), dtype=float).reshape(-1, 2).T
    if not ((births >= 0).all() and births.sum() > 0 and ((years >= 9) & (years <= 70)).all()):
        raise ValueError("ages must give the number of births at each maternal age in years.")
    return years + 0.5, births / births.sum()


def risk_model(estimator: Any) -> Any:
    """The risk model at the end of a Pipeline or a search."""
    model = last_step(estimator)
    check_is_fitted(model)
    if not hasattr(model, "vif_max_"):
        raise TypeError(f"Expected a LikelihoodRatioRiskModel, not {type(model).__name__}.")
    return model
