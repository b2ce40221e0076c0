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
from ..tables import Fault, Table, column_name
from ._categories import is_not_denied, is_not_singleton
from ._columns import discard
from ._conditions import TRISOMIES, find_condition, trisomies
from ._markers import Parameters
from ._measurements import Measurements, blank_cells
from ._notes import NO_RESULT, Kind, note_if, note_of, rows_with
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
# A mother of 35 completed years is on average 35.5, and two of the curves are for completed years.
_PAST_THE_BIRTHDAY = {"morris": 0.5, "cuckle": 0.5, "snijders": 0.0}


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
        The mother's exact age in years at the due date. Add 0.5 to completed years. (Morris
        and Cuckle fitted completed years, so their curves are read half a year earlier.)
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
    array([1484.,  403.,   98.])
    >>> (1 / maternal_age_prior([20, 35, 40], ga=12)).round()
    array([1038.,  282.,   68.])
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
    return _at_term(age, curve) * _relative_prevalence(condition, weeks)


def _at_term(exact_age: NDArray, curve: str) -> NDArray:
    return AGE_CURVES[curve](np.minimum(exact_age, _OLDEST[curve]) - _PAST_THE_BIRTHDAY[curve])


def _population_prior(curve: str) -> float:
    ages, births = reference_population()
    return float(births @ _at_term(ages, curve))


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
    """How the rows of one table get their priors, and which pregnancies they are not for."""

    source: PriorSource
    parameters: Parameters
    risk_at: str
    age_format: str
    table: Table
    is_users_own: bool  # then it is taken to allow for a previous trisomy

    def __post_init__(self) -> None:
        """Find the `columns` to read: the ages or the priors themselves, and the gestations."""
        table, markers = self.table, self.parameters["markers"]
        self._affected = self.parameters["conditions"][1:]
        by_age = isinstance(self.source, str)
        self._is_scaled = by_age or len(self.source) < len(self._affected)
        own = ["maternal_age"] if by_age else named_columns(self.source)
        uses, self._dating, self._gestations = [*own, "n_fetuses"], "", []
        if not self.is_users_own:
            uses.append("previous_trisomy")
        if by_age:
            uses.append("egg_age")
            own += ["egg_age"] if table.has("egg_age") else []
        if by_age or self.risk_at == "testing":
            markers_need_crl = any("dated_by" in marker for marker in markers.values())
            for measure in (*(("crl", "ga") if markers_need_crl else ("ga", "crl")), "ga_blood"):
                uses.append(measure)
                if table.has(measure):
                    self._dating = measure
                    self._gestations = [column_name(measure, v) for v in table.visits(measure)]
                    break
        table.refuse_near_misses(uses, known=[*markers, *own])
        if by_age and not table.has("maternal_age"):
            raise ValueError(
                f"The {self.source!r} prior needs a table with a 'maternal_age' column. Name yours "
                "with columns={'your name': 'maternal_age'}, or give another `prior`."
            )
        self.columns = (*own, *self._gestations)

    def check(self, read: Measurements) -> None:
        """Note the rows that have no prior, and blank the priors that are no probabilities."""
        if self.table.has("n_fetuses"):
            rows = is_not_singleton(self.table.column("n_fetuses"))
            why = "is not 1, and the parameters are for singletons"
            read.notes += [
                note._replace(allowed=(1, 1))
                for note in note_if("n_fetuses", rows, Kind.UNSUITED, why)
            ]
        if self.table.has("previous_trisomy") and not self.is_users_own:
            rows = is_not_denied(self.table.column("previous_trisomy"))
            why = "raises the prior by an amount that is not known here, so give her own prior"
            read.notes += note_if("previous_trisomy", rows, Kind.UNSUITED, why)
        if isinstance(self.source, str):
            self._check_ages(read, self.source)
        else:
            self._check_own_priors(read)
        if self.risk_at == "testing" and self._is_scaled:
            self._check_weeks(read)

    def _check_ages(self, read: Measurements, curve: str) -> None:
        blank = blank_cells(read, "maternal_age")
        if "egg_age" in read.values:
            is_eggs = ~np.isnan(read.values["egg_age"])
            blank &= ~is_eggs
            read.notes += note_if(
                "egg_age", is_eggs, Kind.STATED, "replaces the mother's in the prior"
            )
        read.notes += note_if("maternal_age", blank, Kind.LACKING, "is not known")
        if np.isfinite(oldest := _OLDEST[curve]):
            why = f"is past the end of the age curve, so the prior is that of {oldest} years"
            read.notes += note_if(
                "maternal_age", self._age_at_term(read) > oldest, Kind.DOUBTFUL, why
            )

    def _check_own_priors(self, read: Measurements) -> None:
        columns = list(dict.fromkeys(named_columns(self.source)))
        for column in columns:
            priors = read.values[column]
            cause = "no probability: for '1 in n' give 1 / n, and for odds of 1:x give 1 / (1 + x)"
            rows = (priors <= 0) | (priors >= 1) | blank_cells(read, column)
            _refuse_priors(read, column, rows, cause)
        if len(self._affected) > 1 and (too_high := sum(self.of(read).values()) >= 1).any():
            cause = "the priors of the affected conditions add up to 1 or more"
            if not columns:
                raise InvalidValueError(f"{cause.capitalize()}.")
            for column in columns:
                _refuse_priors(read, column, too_high, cause)

    def _check_weeks(self, read: Measurements) -> None:
        if (weeks := self._weeks(read)) is None:
            raise ValueError("risk_at='testing' needs a 'ga' or 'crl' column.")
        name = self._dating or "crl_blood"
        if (early := weeks < _WEEKS[0]).any():
            cause = f"a risk at testing needs a gestation of {_WEEKS[0]} weeks or more"
            example = f"{weeks[early.argmax()]:.1f} weeks"
            read.notes.append(note_of(Fault(name, name, early, cause, example), name))
        blank = np.isnan(weeks) & ~rows_with(read.notes, NO_RESULT, len(weeks))
        why = f"is blank, so the risk at testing is for {USUAL_WEEKS} weeks"
        read.notes += note_if(name, blank, Kind.ASSUMED, why)

    def of(self, read: Measurements) -> dict[str, NDArray]:
        """Each affected condition's prior, for every row or as one number.

        A row that has none gets the population's, which only `predict` and its relatives show.
        """
        affected, tested_at = self._affected, None
        if self.risk_at == "testing" and self._is_scaled:
            tested_at = np.clip(self._known_weeks(read), _WEEKS[0], TERM_WEEKS)
        trisomy = trisomies(self.parameters) if self._is_scaled else {}
        prevalence = {c: _relative_prevalence(trisomy[c], tested_at) for c in trisomy}
        if isinstance(self.source, str):
            at_term = _or_population(_at_term(self._age_at_term(read), self.source), self.source)
            return {c: at_term * prevalence[c] for c in affected}
        priors = {
            c: _or_population(read.values[own], "morris")
            if isinstance(own, str)
            else np.array([own])
            for c, own in self.source.items()
        }
        for condition in (c for c in affected if c not in priors):
            ratio = prevalence[condition] / prevalence[affected[0]]
            priors[condition] = priors[affected[0]] * ratio
        return priors

    def _weeks(self, read: Measurements) -> NDArray | None:
        """Gestation at the latest visit, or for a woman without a scan at her blood sample."""
        if read.datings:
            scan, blood = read.datings["crl"].crl, read.datings["crl_blood"].crl
            return days_from_crl(np.where(np.isnan(scan), blood, scan)) / 7
        if not self._gestations:
            return None
        latest = np.fmax.reduce([read.values[name] for name in self._gestations])
        return days_from_crl(latest) / 7 if self._dating == "crl" else latest

    def _known_weeks(self, read: Measurements) -> NDArray | float:
        weeks = self._weeks(read)
        return USUAL_WEEKS if weeks is None else np.where(np.isnan(weeks), USUAL_WEEKS, weeks)

    def ages(self, read: Measurements) -> NDArray:
        """The age that gives each prior: the egg's where there is one, or else the mother's."""
        mothers, eggs = read.values["maternal_age"], read.values.get("egg_age")
        return mothers if eggs is None else np.where(np.isnan(eggs), mothers, eggs)

    def _age_at_term(self, read: Measurements) -> NDArray:
        to_term = (TERM_WEEKS - self._known_weeks(read)) / WEEKS_A_YEAR
        stated = {"exact": to_term, "completed": to_term + 0.5, "at_term": 0.0}[self.age_format]
        # An age from a date of birth is exact and at the test, whatever the format of stated ones.
        mothers = stated if self.table.has_column("maternal_age") else to_term
        if "egg_age" in read.values:
            mothers = np.where(np.isnan(read.values["egg_age"]), mothers, stated)
        return self.ages(read) + mothers


def _or_population(priors: NDArray, curve: str) -> NDArray:
    unknown = np.isnan(priors)
    return np.where(unknown, _population_prior(curve), priors) if unknown.any() else priors


def _refuse_priors(read: Measurements, column: str, rows: NDArray, cause: str) -> None:
    faults = discard(read.values[column], rows, column, cause)
    read.notes += [note_of(fault, column)._replace(allowed=(0, 1)) for fault in faults]
