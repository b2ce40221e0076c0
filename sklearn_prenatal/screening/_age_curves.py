"""The published curves of a trisomy's prevalence, by maternal age and gestation."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import PchipInterpolator

from .._validation import one_of
from .._warnings import warn
from ..exceptions import ExtrapolationWarning, InvalidValueError
from ._conditions import TRISOMIES

USUAL_WEEKS = 12.5
FIRST_WEEK, TERM_WEEKS = 10, 40.0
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
OLDEST = {"morris": np.inf, "cuckle": 50, "snijders": 45}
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

    See Also
    --------
    LikelihoodRatioRiskModel : This prior times the likelihood ratio of the markers.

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
    if beyond := np.count_nonzero(age > OLDEST[curve]):
        warn(
            f"The {curve!r} curve ends at {OLDEST[curve]} years; {beyond} older mother(s) were "
            "given its last value. The 'morris' curve covers every age.",
            ExtrapolationWarning,
        )
    weeks = None if ga is None else np.asarray(ga, dtype=float)
    if weeks is not None and ((weeks < FIRST_WEEK) | (weeks > TERM_WEEKS)).any():
        raise InvalidValueError("A risk at testing needs a gestation of 10 to 40 weeks.")
    return prior_at_term(age, curve) * relative_prevalence(condition, weeks)


def prior_at_term(exact_age: NDArray, curve: str) -> NDArray:
    """The probability of trisomy 21 at term, from the mother's exact age on that day."""
    return AGE_CURVES[curve](np.minimum(exact_age, OLDEST[curve]) - _PAST_THE_BIRTHDAY[curve])


def population_prior(curve: str) -> float:
    """The prevalence at term among all the births of `reference_population`."""
    ages, births = reference_population()
    return float(births @ prior_at_term(ages, curve))


def relative_prevalence(condition: str, weeks: NDArray | None) -> NDArray | float:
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
