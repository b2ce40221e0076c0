"""Each pregnancy's prior, and the pregnancies that have none."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..exceptions import InvalidValueError
from ..standards._dating import days_from_crl
from ..tables import Fault, Table, column_name
from ._age_curves import (
    AGE_CURVES,
    FIRST_WEEK,
    OLDEST,
    TERM_WEEKS,
    USUAL_WEEKS,
    WEEKS_A_YEAR,
    population_prior,
    prior_at_term,
    relative_prevalence,
)
from ._conditions import find_condition, trisomies
from ._markers import Parameters
from ._notes import NO_RESULT, Kind, Note, note_if, note_of, rows_with
from ._parameters import RISK
from ._reading._categories import has_donor_egg, is_not_denied, is_not_singleton
from ._reading._columns import discard
from ._reading._measurements import Measurements, blank_cells

type PriorSource = str | dict[str, float | str]  # an age curve, or numbers or columns by condition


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
        if (donated := has_donor_egg(self.table)) is not None:
            donated &= np.isnan(read.values.get("egg_age", np.nan))
            why = "is not known, though the egg was a donor's"
            read.notes += note_if("egg_age", donated, Kind.UNSUITED, why)
        if self.table.has("prior"):
            text = "The prior is from the age. To use the column 'prior', pass prior='prior'."
            given = self.table.column("prior").notna().to_numpy()
            read.notes.append(Note("prior", given, Kind.DOUBTFUL, text))
        if np.isfinite(oldest := OLDEST[curve]):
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
        if len(self._affected) == 1:
            return
        if (too_high := np.asarray(sum(self.of(read).values())) >= 1).any():
            cause = "the priors of the affected conditions add up to 1 or more"
            if not columns:
                raise InvalidValueError(f"{cause.capitalize()}.")
            for column in columns:
                _refuse_priors(read, column, too_high, cause)

    def _check_weeks(self, read: Measurements) -> None:
        if (weeks := self._weeks(read)) is None:
            raise ValueError("risk_at='testing' needs a 'ga' or 'crl' column.")
        name = self._dating or "crl_blood"
        if (early := weeks < FIRST_WEEK).any():
            cause = f"a risk at testing needs a gestation of {FIRST_WEEK} weeks or more"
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
            tested_at = np.clip(self._known_weeks(read), FIRST_WEEK, TERM_WEEKS)
        trisomy = trisomies(self.parameters) if self._is_scaled else {}
        prevalence = {c: relative_prevalence(trisomy[c], tested_at) for c in trisomy}
        if isinstance(self.source, str):
            at_term = _or_population(
                prior_at_term(self._age_at_term(read), self.source), self.source
            )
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
    return np.where(unknown, population_prior(curve), priors) if unknown.any() else priors


def _refuse_priors(read: Measurements, column: str, rows: NDArray, cause: str) -> None:
    faults = discard(read.values[column], rows, column, cause)
    read.notes += [note_of(fault, column)._replace(allowed=(0, 1)) for fault in faults]
