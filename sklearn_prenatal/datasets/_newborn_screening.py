"""Simulated newborn screening cohorts."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, gammaincc, ndtr
from sklearn.utils import check_random_state

from .._validation import integer, number, one_of

# Median at term, SD of the log, and change of the log per week of maturity, by families that
# rise and fall together. Only the names come from the paper: it prints no analyte statistics.
_FAMILIES = (
    {
        "ALA": (250, 0.22, 0.050), "ARG": (9, 0.45, -0.020), "ASA": (0.3, 0.40, 0),
        "CIT": (14, 0.26, 0), "GLY": (480, 0.22, 0.010), "LEU": (120, 0.21, -0.012),
        "MET": (22, 0.23, -0.012), "ORN": (85, 0.30, 0.012), "PHE": (56, 0.18, -0.010),
        "TYR": (85, 0.30, -0.075), "VAL": (105, 0.22, 0),
    },
    {
        "C0": (22, 0.33, -0.020), "C2": (25, 0.30, 0), "C3": (2, 0.35, -0.015),
        "C4": (0.24, 0.38, 0), "C5": (0.11, 0.30, -0.060), "C5:1": (0.012, 0.55, 0),
        "C3DC": (0.09, 0.35, 0.010), "C4DC": (0.25, 0.26, 0.080), "C4OH": (0.18, 0.38, 0.010),
        "C5DC": (0.10, 0.28, -0.050), "C5OH": (0.14, 0.28, 0), "C6DC": (0.09, 0.35, 0.010),
    },
    {
        "C6": (0.05, 0.36, 0), "C8": (0.07, 0.36, 0), "C8:1": (0.11, 0.38, -0.015),
        "C10": (0.10, 0.38, 0.010), "C10:1": (0.06, 0.32, 0), "C12": (0.13, 0.42, 0.015),
        "C12:1": (0.08, 0.48, 0.015), "C14": (0.23, 0.30, 0), "C14:1": (0.13, 0.40, 0),
        "C14:2": (0.025, 0.42, -0.010), "C14OH": (0.015, 0.50, 0),
    },
    {
        "C16": (3.1, 0.29, 0.020), "C16OH": (0.022, 0.45, 0), "C16:1OH": (0.04, 0.35, 0.010),
        "C18": (0.85, 0.29, 0), "C18:1": (1.3, 0.27, 0), "C18:2": (0.18, 0.42, -0.030),
        "C18OH": (0.012, 0.55, 0), "C18:1OH": (0.02, 0.45, 0),
    },
    {"17OHP": (12, 0.36, -0.150)}, {"TSH": (4, 0.60, 0.025)}, {"IRT": (21, 0.45, 0)},
    {"GALT": (8.5, 0.22, 0), "BIO": (120, 0.24, 0.012)},
)  # fmt: skip
_NOT_MEASURED_EXTERNALLY = ("ASA", "C16:1OH", "C18:1OH", "GALT", "BIO", "IRT")
# What growth restriction does: a factor on weight, and made-up changes of the log of analytes
# (of the odds, for adult haemoglobin). On balance they make a baby look younger.
_RESTRICTED_WEIGHT = 0.75
_RESTRICTED_ANALYTES = {"17OHP": 0.15, "TSH": 0.2, "ALA": 0.1, "TYR": 0.1, "C0": 0.15, "C2": 0.1}
_RESTRICTED_ADULT_HEMOGLOBIN = -0.1

# Gestational age mixes a normal law for term births with a gamma law counted back from 38.5.
_TERM_MEAN, _TERM_SD = 39.6, 1.1
_EARLY_END, _EARLY_SHAPE, _EARLY_SCALE = 38.5, 1.1, 2.1


def _gestational_ages(n: int, preterm_rate: float, rng: np.random.RandomState) -> NDArray:
    from_term = ndtr((37 - _TERM_MEAN) / _TERM_SD)
    from_early = gammaincc(_EARLY_SHAPE, (_EARLY_END - 37) / _EARLY_SCALE)
    early = rng.uniform(size=n) < (preterm_rate - from_term) / (from_early - from_term)
    weeks = np.where(
        early,
        _EARLY_END - rng.gamma(_EARLY_SHAPE, _EARLY_SCALE, n) % (_EARLY_END - 24),
        rng.normal(_TERM_MEAN, _TERM_SD, n),
    )
    return np.floor(np.minimum(weeks, 42.9) * 7) / 7


def _birth_weights(ga: NDArray, male: NDArray, growth: NDArray) -> NDArray:
    t = ga - 40
    median = 3520 * np.exp(0.0440 * t - 0.0037 * t * t + 0.04 * (male - 0.5))
    return median * np.exp(growth * (0.120 - 0.004 * np.minimum(t, 0)))


def _analytes(
    maturity: NDArray,
    growth: NDArray,
    stress: NDArray,
    male: NDArray,
    external: bool,
    rng: np.random.RandomState,
) -> dict[str, NDArray]:
    n = len(maturity)
    feeding = rng.normal(size=n)  # unobserved, and changes how strongly maturity shows
    responses = (maturity, 7 * np.tanh(maturity / 7), maturity - 0.015 * maturity**2)
    values: dict[str, NDArray] = {}
    for family in _FAMILIES:
        shared = 0.8 * rng.normal(size=n) + 0.6 * feeding
        for name, (median, spread, slope) in family.items():
            k = len(values)  # sines of k give each analyte its own fixed quirks
            level = slope * responses[k % 3] * (1 + 0.15 * feeding)
            level += spread * (0.55 * shared + 0.83 * rng.normal(size=n))
            level += spread * (0.10 * np.sin(2 * k) * growth + 0.2 * np.cos(3 * k) * (male - 0.5))
            level += _RESTRICTED_ANALYTES.get(name, 0.0) * stress
            outliers = np.flatnonzero(rng.uniform(size=n) < 0.002)
            level[outliers] += rng.uniform(1, 3, len(outliers))
            if external:
                level += 0.35 * np.sin(5 * k + 1) + 0.35 * spread * rng.normal(size=n)
            measured = median * np.exp(level)
            values[name] = np.where(measured < 0.006, 0.0, measured.round(3))
    return values


def make_newborn_screening(
    n_newborns: int = 5000,
    *,
    preterm_rate: float = 0.056,
    laboratory: str = "home",
    weight_factor: float = 1.0,
    growth_restriction: float = 0.0,
    analyte_effect: float = 1.0,
    hemoglobins: bool = False,
    random_state: int | np.random.RandomState | None = None,
) -> pd.DataFrame:
    """Simulate blood-spot screening results of newborns whose gestational age is known.

    Gestational age, birth weight and sex are close to the Ontario cohort in Table 3 of Hawken
    et al. The 47 analytes are skewed and correlated, with outliers, and with zeros below a
    detection limit. Their levels are made up, and are no reference ranges.

    Parameters
    ----------
    n_newborns : int, default=5000
        Number of rows.
    preterm_rate : float, default=0.056
        Expected share born before 37 weeks, from 0.01 to 0.5. Births at 37 and 38 weeks
        become more common along with it.
    laboratory : {"home", "external"}, default="home"
        The external laboratory reads each analyte up to 40% high or 30% low, and with more
        noise. Like Shanghai's in the paper, it lacks the haemoglobins and six analytes.
    weight_factor : float, default=1.0
        Multiplies every birth weight, for a population of lighter or heavier babies.
    growth_restriction : float, default=0.0
        The share of babies, at any age, who are growth-restricted and so a quarter lighter.
    analyte_effect : float, default=1.0
        How far restriction moves the analytes. At 1 it raises 17OHP, TSH, ALA, TYR, C0 and C2 by
        10 to 22%, and fetal haemoglobin a little. At 0 it changes the weight alone.
    hemoglobins : bool, default=False
        Give the percentages ``hbf``, ``hbf1`` and ``hba`` in place of ``hb_ratio``.
    random_state : int, RandomState or None, default=None
        Seed.

    Returns
    -------
    pandas.DataFrame
        One row per newborn: ``ga_delivery`` (weeks, to the day), ``sex``, ``birth_weight``
        (g), ``hb_ratio`` and the analytes.

    See Also
    --------
    sklearn_prenatal.SplineElasticNetGA : The model that learns from such a cohort.

    Examples
    --------
    >>> from sklearn_prenatal.datasets import make_newborn_screening
    >>> cohort = make_newborn_screening(100, random_state=0)
    >>> cohort.shape
    (100, 51)
    >>> list(cohort.columns[:6])
    ['ga_delivery', 'sex', 'birth_weight', 'hb_ratio', 'ALA', 'ARG']
    """
    integer(1).check("n_newborns", n_newborns)
    number(0.01, 0.5).check("preterm_rate", preterm_rate)
    number(0.5, 1.5).check("weight_factor", weight_factor)
    number(0, 1).check("growth_restriction", growth_restriction)
    number(0, 5).check("analyte_effect", analyte_effect)
    one_of("home", "external").check("laboratory", laboratory)
    external = laboratory == "external"
    rng = check_random_state(random_state)

    ga = _gestational_ages(n_newborns, preterm_rate, rng)
    male = rng.uniform(size=n_newborns) < 0.493
    growth = rng.normal(size=n_newborns)
    maturity = ga - 39.3 + 0.62 * rng.normal(size=n_newborns) + 0.1 * growth
    is_restricted = np.zeros(n_newborns, dtype=bool)
    if growth_restriction:
        is_restricted = rng.uniform(size=n_newborns) < growth_restriction
    factors = weight_factor * np.where(is_restricted, _RESTRICTED_WEIGHT, 1.0)
    stress = analyte_effect * is_restricted
    table = {
        "ga_delivery": ga,
        "sex": np.where(male, "male", "female"),
        "birth_weight": (factors * _birth_weights(ga, male, growth)).round(),
    }
    log_odds = -1.6 + 2 * np.tanh(maturity / 10) + 0.26 * rng.normal(size=n_newborns)
    adult = expit(log_odds + _RESTRICTED_ADULT_HEMOGLOBIN * stress)
    acetylated = rng.uniform(0.10, 0.16, n_newborns)
    if not external and hemoglobins:
        fetal = 95 * (1 - adult)
        table |= {"hbf": fetal * (1 - acetylated), "hbf1": fetal * acetylated, "hba": 95 * adult}
    elif not external:
        table["hb_ratio"] = 1 - adult
    table |= _analytes(maturity, growth, stress, male, external, rng)
    absent = _NOT_MEASURED_EXTERNALLY if external else ()
    return pd.DataFrame({name: values for name, values in table.items() if name not in absent})
