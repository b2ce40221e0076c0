"""Prior risks: the published curves by age and gestation, and each pregnancy's own prior."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import PchipInterpolator

from .._validation import one_of
from .._warnings import warn
from ..exceptions import ExtrapolationWarning, InvalidValueError
from ..standards._dating import days_from_crl
from ..tables import Table, column_name
from ._conditions import TRISOMIES, find_condition, trisomies
from ._markers import Parameters
from ._measurements import Measurements
from ._parameters import RISK

type PriorSource = str | dict[str, float | str]  # an age curve, or numbers or columns by condition

USUAL_WEEKS = 12.5
TERM_WEEKS = 40.0
WEEKS_A_YEAR = 365.25 / 7

# Snijders et al. 1999, Table 4: n of "1 in n" for trisomy 21 at term, by maternal age.
_SNIJDERS_AGES = [20, 25, *range(30, 46)]
_SNIJDERS_N = [1527, 1352, 895, 776, 659, 547, 446, 356, 280, 218, 167, 128, 97, 73, 55, 41, 30, 23]
_snijders_log_n = PchipInterpolator(_SNIJDERS_AGES, np.log(_SNIJDERS_N))

# Snijders et al. 1995, Table 1: prevalence by week, relative to trisomy 21 at term.
_WEEKS = [10, 12, 14, 16, 18, 20, 25, 30, 35, 40]
_RELATIVE_PREVALENCE = {
    "t21": [1.9, 1.7, 1.56, 1.45, 1.37, 1.3, 1.18, 1.1, 1.04, 1.0],
    "t18": [0.77, 0.62, 0.51, 0.43, 0.36, 0.31, 0.22, 0.16, 0.12, 0.09],
    "t13": [0.24, 0.2, 0.16, 0.14, 0.12, 0.1, 0.08, 0.06, 0.05, 0.04],
}

AGE_CURVES = {
    "morris": lambda age: 1 / (1 + np.exp(7.330 - 4.211 / (1 + np.exp(-0.282 * (age - 37.23))))),
    "cuckle": lambda age: 0.000627 + np.exp(0.286 * age - 16.2395),
    "snijders": lambda age: np.exp(-_snijders_log_n(np.maximum(age, 20))),
}
_OLDEST = {"morris": np.inf, "cuckle": 50, "snijders": 45}


def maternal_age_prior(
    age_at_term: ArrayLike,
    ga: ArrayLike | None = None,
    *,
    curve: str = "morris",
    condition: str = "t21",
) -> NDArray:
    """Probability of a trisomy from maternal age alone.

    Parameters
    ----------
    age_at_term : array-like
        The mother's exact age in years at the due date. Add 0.5 to completed years.
    ga : array-like, optional
        Gestation in weeks, from 10 to 40, for the risk at that time. The default is the risk
        at term, which is lower because affected pregnancies miscarry more often.
    curve : {"morris", "cuckle", "snijders"}, default="morris"
        The curve for trisomy 21 at term. Snijders' table ends at 45 years and Cuckle's curve
        at 50; older mothers get the last value, with a warning.
    condition : {"t21", "t18", "t13"}, default="t21"
        Trisomies 18 and 13 are scaled from trisomy 21 by their relative prevalence.

    Returns
    -------
    ndarray
        Probabilities, NaN where an input is NaN.

    References
    ----------
    Morris, Mutton and Alberman (2002), J Med Screen 9:2. Cuckle, Wald and Thompson (1987),
    Br J Obstet Gynaecol 94:387. Snijders et al. (1999), Ultrasound Obstet Gynecol 13:167.
    Snijders et al. (1995), Fetal Diagn Ther 10:356.

    Examples
    --------
    >>> (1 / maternal_age_prior([20, 35, 40])).round()
    array([1478.,  354.,   86.])
    >>> (1 / maternal_age_prior([20, 35, 40], ga=12)).round()
    array([1034.,  247.,   60.])
    """
    one_of(*AGE_CURVES).check("curve", curve)
    one_of(*TRISOMIES).check("condition", condition)
    age = np.asarray(age_at_term, dtype=float)
    if ((age < 8) | (age > 76)).any():
        raise InvalidValueError("age_at_term must be the mother's age in years.")
    if beyond := np.count_nonzero(age > _OLDEST[curve]):
        warn(
            f"The {curve!r} curve ends at {_OLDEST[curve]} years; {beyond} older mother(s) were "
            "given its last value. The 'morris' curve covers every age.",
            ExtrapolationWarning,
        )
    weeks = None if ga is None else np.asarray(ga, dtype=float)
    if weeks is not None and ((weeks < _WEEKS[0]) | (weeks > _WEEKS[-1])).any():
        raise InvalidValueError("A risk at testing needs a gestation of 10 to 40 weeks.")
    at_term = AGE_CURVES[curve](np.minimum(age, _OLDEST[curve]))
    return at_term * _relative_prevalence(condition, weeks)


def _relative_prevalence(condition: str, weeks: NDArray | None) -> NDArray | float:
    """Prevalence of a trisomy at `weeks` (None for term), over that of trisomy 21 at term."""
    if weeks is None:
        return _RELATIVE_PREVALENCE[condition][-1]
    log_weeks = np.log10(weeks)
    t21 = 10 ** (0.9425 - 1.023 * log_weeks + 0.2718 * log_weeks**2)  # Snijders et al. 1999
    if condition == "t21":
        return t21
    own, reference = (np.interp(weeks, _WEEKS, _RELATIVE_PREVALENCE[c]) for c in (condition, "t21"))
    return t21 * own / reference


def reference_population() -> tuple[NDArray, NDArray]:
    """Exact ages at term and their shares of births, in a model population of mean 30, SD 6."""
    ages = np.arange(15, 45) + 0.5
    births = np.exp(-0.5 * ((ages - 30) / 6) ** 2)
    return ages, births / births.sum()


def resolve_prior(
    prior: Any, parameters: Parameters, has_age: bool, shares: NDArray | None
) -> PriorSource:
    """Settle the `prior` parameter. `shares` are the conditions' training shares, if any."""
    affected = parameters["conditions"][1:]
    if prior == "auto":
        prior = parameters.get("prior", "morris")
        if is_age_curve(prior) and not has_age and shares is not None:
            prior = "training"
    if prior == "training":
        if shares is None:
            raise ValueError("prior='training' needs labels to count.")
        return dict(zip(affected, shares[1:].tolist(), strict=True))
    if is_age_curve(prior):
        trisomies(parameters)
        return prior
    given: dict[str, float | str] = {}
    for label, value in (prior if isinstance(prior, Mapping) else {None: prior}).items():
        if not isinstance(value, str):
            RISK.check("prior", value)
        given[find_condition(parameters, label)] = value if isinstance(value, str) else float(value)
    if affected[0] not in given:
        raise ValueError(f"prior has no entry for {affected[0]!r}.")
    if len(given) < len(affected):
        trisomies(parameters)
    return given


def is_age_curve(prior: Any) -> bool:
    return isinstance(prior, str) and prior in AGE_CURVES


def named_columns(prior: Any) -> list[str]:
    """The texts in a `prior`, which are columns unless they name a curve or a mode."""
    values = prior.values() if isinstance(prior, Mapping) else [prior]
    return [value for value in values if isinstance(value, str)]


@dataclass
class Prior:
    """How the rows of one table get their priors."""

    source: PriorSource
    parameters: Parameters
    risk_at: str
    age_format: str
    table: Table

    def __post_init__(self) -> None:
        """Find the `columns` to read: the age or the priors themselves, and the gestations."""
        by_age, markers = isinstance(self.source, str), self.parameters["markers"]
        own = ["maternal_age"] if by_age else named_columns(self.source)
        uses, self._dating, self._gestations = own.copy(), "", []
        if by_age or self.risk_at == "testing":
            markers_need_crl = any("dated_by" in marker for marker in markers.values())
            for measure in ("crl", "ga") if markers_need_crl else ("ga", "crl"):
                uses.append(measure)
                if self.table.has(measure):
                    self._dating = measure
                    self._gestations = [column_name(measure, v) for v in self.table.visits(measure)]
                    break
        self.table.refuse_near_misses(uses, known=[*markers, *own])
        if by_age and not self.table.has("maternal_age"):
            raise ValueError(
                f"The {self.source!r} prior needs a table with a 'maternal_age' column. Name yours "
                "with columns={'your name': 'maternal_age'}, or give another `prior`."
            )
        self.columns = (*own, *self._gestations)

    def of(self, read: Measurements) -> dict[str, NDArray]:
        """Each affected condition's prior, for every row or as one number."""
        affected, weeks = self.parameters["conditions"][1:], self._weeks(read)
        is_scaled = isinstance(self.source, str) or len(self.source) < len(affected)
        tested_at = None
        if self.risk_at == "testing" and is_scaled:
            tested_at = _weeks_at_testing(read, weeks)
        trisomy = trisomies(self.parameters) if is_scaled else {}
        prevalence = {c: _relative_prevalence(trisomy[c], tested_at) for c in trisomy}
        if isinstance(self.source, str):
            at_term = self._by_age(read, self.source, weeks)
            return {c: at_term * prevalence[c] for c in affected}
        priors = {c: _given_prior(read, value) for c, value in self.source.items()}
        for condition in (c for c in affected if c not in priors):
            ratio = prevalence[condition] / prevalence[affected[0]]
            priors[condition] = priors[affected[0]] * ratio
        if len(priors) > 1 and np.any(sum(priors.values()) >= 1):
            raise InvalidValueError("The priors of the affected conditions add up to 1 or more.")
        return priors

    def _weeks(self, read: Measurements) -> NDArray | None:
        """Gestation at the latest visit."""
        if not self._gestations:
            return None
        latest = np.fmax.reduce([read.values[name] for name in self._gestations])
        return days_from_crl(latest) / 7 if self._dating == "crl" else latest

    def _by_age(self, read: Measurements, curve: str, weeks: NDArray | None) -> NDArray:
        age = read.values["maternal_age"]
        # An age from a date of birth is exact and at the test, whatever the format of stated ones.
        age_format = self.age_format if self.table.has_column("maternal_age") else "exact"
        if age_format != "at_term":
            known = np.nan_to_num(np.nan if weeks is None else weeks, nan=USUAL_WEEKS)
            age = age + (TERM_WEEKS - known) / WEEKS_A_YEAR
        if age_format == "completed":
            age = age + 0.5
        priors = maternal_age_prior(age, curve=curve)
        if (unknown := np.isnan(age)).any():
            read.assumed["maternal_age"] = unknown
            ages, births = reference_population()
            priors[unknown] = births @ maternal_age_prior(ages, curve=curve)
        return priors


def _weeks_at_testing(read: Measurements, weeks: NDArray | None) -> NDArray:
    if weeks is None:
        raise ValueError("risk_at='testing' needs a 'ga' or 'crl' column.")
    if (early := weeks < 10).any():
        raise InvalidValueError(
            f"A risk at testing needs a gestation of 10 weeks or more; row "
            f"{read.index[early.argmax()]} has {weeks[early.argmax()]:.1f}."
        )
    read.assumed["gestation"] = np.isnan(weeks)
    return np.where(np.isnan(weeks), USUAL_WEEKS, np.minimum(weeks, TERM_WEEKS))


def _given_prior(read: Measurements, value: float | str) -> NDArray:
    if not isinstance(value, str):
        return np.array([value])
    priors = read.values[value]
    if (bad := ~((priors > 0) & (priors < 1))).any():
        raise InvalidValueError(
            f"The prior column {value!r} must hold probabilities, but has {priors[bad.argmax()]:g} "
            f"in row {read.index[bad.argmax()]}. For '1 in n' give 1 / n, and for odds of 1:x "
            "give 1 / (1 + x)."
        )
    return priors
