"""The prior of each pregnancy, from an age curve, a column or a number."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..exceptions import InvalidValueError
from ..standards._dating import days_from_crl
from ..tables import Table, column_name
from ._measurements import Measurements
from ._names import trisomy_named
from ._pregnancies import Parameters
from ._priors import (
    AGE_CURVES,
    TERM_WEEKS,
    WEEKS_A_YEAR,
    maternal_age_prior,
    reference_population,
    relative_prevalence,
)

Prior = str | dict[str, float | str]  # an age curve, or a number or a column for each condition
AGE_FORMATS = ("exact", "completed", "at_term")
USUAL_WEEKS = 12.5


def resolve_prior(
    prior: Any, parameters: Parameters, has_age: bool, shares: dict[str, float] | None
) -> Prior:
    """Settle the `prior` parameter. `shares` are the training shares, where there are labels."""
    affected = parameters["conditions"][1:]
    if prior == "auto":
        prior = parameters.get("prior", "morris")
        if isinstance(prior, str) and prior in AGE_CURVES and not has_age and shares:
            prior = "training"
    if prior == "training":
        if not shares:
            raise ValueError("prior='training' needs labels to count.")
        return {condition: shares[condition] for condition in affected}
    if isinstance(prior, str) and prior in AGE_CURVES:
        trisomies(parameters)
        return prior
    given = prior if isinstance(prior, Mapping) else {affected[0]: prior}
    given = {find_condition(parameters, label): value for label, value in given.items()}
    for value in given.values():
        if not isinstance(value, str):
            check_risk(value, "prior")
    if affected[0] not in given:
        raise ValueError(f"prior has no entry for {affected[0]!r}.")
    if len(given) < len(affected):
        trisomies(parameters)
    return {c: value if isinstance(value, str) else float(value) for c, value in given.items()}


def check_risk(value: Any, name: str) -> None:
    """Refuse what is not a probability, such as the n of "1 in n"."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be a probability, such as 1 / 150, not {value!r}.")


def find_condition(parameters: Parameters, label: Any) -> str:
    """The affected condition with this name or class label; the first one for None."""
    affected = parameters["conditions"][1:]
    if label is None:
        return affected[0]
    for condition, own in zip(
        affected, parameters.get("labels", [None, *affected])[1:], strict=True
    ):
        if label in (condition, own) or (trisomy_named(label) or "") == trisomy_named(condition):
            return condition
    raise ValueError(f"{label!r} is not one of the model's affected conditions, {affected}.")


def trisomies(parameters: Parameters) -> dict[str, str]:
    """The trisomy whose age curve each condition takes; a lone unnamed one is trisomy 21."""
    affected = parameters["conditions"][1:]
    named = {condition: trisomy_named(condition) for condition in affected}
    if len(affected) > 1 and len(set(named.values()) - {None}) < len(affected):
        raise ValueError(
            f"Priors by maternal age are for 't21', 't18' and 't13', but the affected classes are "
            f"{affected}. Label them so, or give prior='training' or a dict of priors."
        )
    return {condition: trisomy or "t21" for condition, trisomy in named.items()}


def prior_columns(table: Table, prior: Prior, risk_at: str, is_dated: bool) -> list[str]:
    """The columns that the prior needs. `is_dated` says that the markers need `crl` anyway."""
    columns = [] if isinstance(prior, str) else [v for v in prior.values() if isinstance(v, str)]
    if isinstance(prior, str):
        if not table.has("maternal_age"):
            raise ValueError(
                f"The {prior!r} prior needs a 'maternal_age' column. Name yours with "
                "columns={'your name': 'maternal_age'}, or give another `prior`."
            )
        columns.append("maternal_age")
    elif risk_at != "testing":
        return columns
    for measure in ("crl", "ga") if is_dated else ("ga", "crl"):
        if table.has(measure):
            return columns + [column_name(measure, visit) for visit in table.locate(measure)]
    return columns


def _weeks(read: Measurements) -> NDArray | None:
    """Gestation at the latest visit, from the columns that `prior_columns` chose."""
    weeks = [
        days_from_crl(read.values[name]) / 7 if measure == "crl" else read.values[name]
        for name, measure in read.gestation.items()
    ]
    return np.fmax.reduce(weeks) if weeks else None


def row_priors(
    read: Measurements, parameters: Parameters, prior: Prior, risk_at: str, age_format: str
) -> dict[str, NDArray]:
    """Each affected condition's prior, for every row or as one number."""
    affected, weeks = parameters["conditions"][1:], _weeks(read)
    tested_at = None
    if risk_at == "testing" and (isinstance(prior, str) or len(prior) < len(affected)):
        tested_at = _weeks_at_testing(read, weeks)
    if isinstance(prior, str):
        at_term = _age_prior(read, prior, weeks, age_format)
        names = trisomies(parameters)
        return {c: at_term * relative_prevalence(names[c], tested_at) for c in affected}
    priors = {c: _given_prior(read, value) for c, value in prior.items()}
    for condition in (c for c in affected if c not in priors):
        own, first = (trisomies(parameters)[c] for c in (condition, affected[0]))
        ratio = relative_prevalence(own, tested_at) / relative_prevalence(first, tested_at)
        priors[condition] = priors[affected[0]] * ratio
    if len(priors) > 1 and np.any(sum(priors.values()) >= 1):
        raise InvalidValueError("The priors of the affected conditions add up to 1 or more.")
    return priors


def _weeks_at_testing(read: Measurements, weeks: NDArray | None) -> NDArray:
    if weeks is None:
        raise ValueError("risk_at='testing' needs a 'ga' or 'crl' column.")
    if (early := weeks < 10).any():
        raise InvalidValueError(
            f"A risk at testing needs a gestation of 10 weeks or more; row "
            f"{read.index[early.argmax()]} has {weeks[early.argmax()]:.1f}."
        )
    read.gaps["gestation"] = (unknown := np.isnan(weeks)).sum()
    return np.where(unknown, USUAL_WEEKS, np.minimum(weeks, TERM_WEEKS))


def _age_prior(read: Measurements, curve: str, weeks: NDArray | None, age_format: str) -> NDArray:
    if "maternal_age" not in read.values:
        raise ValueError(f"The {curve!r} prior needs a table with a 'maternal_age' column.")
    age = read.values["maternal_age"]
    if age_format != "at_term":
        weeks = np.nan_to_num(np.nan if weeks is None else weeks, nan=USUAL_WEEKS)
        age = age + ((TERM_WEEKS - weeks) / WEEKS_A_YEAR + 0.5 * (age_format == "completed"))
    priors = maternal_age_prior(age, curve=curve)
    if (unknown := np.isnan(age)).any():
        read.gaps["maternal_age"] = unknown.sum()
        ages, births = reference_population()
        priors[unknown] = births @ maternal_age_prior(ages, curve=curve)
    return priors


def _given_prior(read: Measurements, value: float | str) -> NDArray:
    if not isinstance(value, str):
        return np.array([value])
    if value not in read.values:
        raise ValueError(f"prior={value!r} is no age curve of {list(AGE_CURVES)}, and no column.")
    priors = read.values[value]
    if (bad := ~((priors > 0) & (priors < 1))).any():
        raise InvalidValueError(
            f"The prior column {value!r} must hold probabilities, but has {priors[bad.argmax()]:g} "
            f"in row {read.index[bad.argmax()]}. For '1 in n' give 1 / n, and for odds of 1:x "
            "give 1 / (1 + x)."
        )
    return priors
