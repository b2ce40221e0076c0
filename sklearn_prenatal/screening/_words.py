"""Inputs, conditions and risks in a clinician's words."""

import numpy as np

from ..tables import parse_name

LOWEST_REPORTED, HIGHEST_REPORTED = 1 / 10_000, 1 / 2

_WORDS = {
    "euploid": "unaffected",
    "t21": "trisomy 21",
    "t18": "trisomy 18",
    "t13": "trisomy 13",
    "nt": "NT",
    "crl": "CRL",
    "crl_blood": "CRL at the blood sample",
    "ga": "gestational age",
    "ga_blood": "gestational age at the blood sample",
    "scan_date": "scan date",
    "blood_date": "sample date",
    "edd": "due date",
    "lmp": "last menstrual period",
    "maternal_dob": "date of birth",
    "maternal_age": "maternal age",
    "maternal_weight": "maternal weight",
    "egg_age": "egg age",
    "n_fetuses": "number of fetuses",
    "previous_trisomy": "previous trisomy",
    "pappa": "PAPP-A",
    "free_bhcg": "free beta-hCG",
    "hcg": "hCG",
    "afp": "AFP",
    "ue3": "uE3",
    "inhibin_a": "inhibin A",
    "plgf": "PlGF",
    "fetal_heart_rate": "fetal heart rate",
    "nasal_bone": "nasal bone",
    "reversed_a_wave": "reversed a-wave",
    "tricuspid_regurgitation": "tricuspid regurgitation",
    "smoker": "smoking",
    "ivf": "IVF",
    "nulliparous": "nulliparity",
    "ethnicity": "ethnic origin",
}


def in_words(name: str) -> str:
    """What a clinician calls a column or a condition; an unknown name stays as it is."""
    if name in _WORDS:
        return _WORDS[name]
    measure, _, visit = parse_name(name)
    words = _WORDS.get(measure.removesuffix("_mom"))
    if words is None:
        return name
    return words if visit is None else f"{words} at visit {visit}"


def sentence(name: str, rest: str) -> str:
    """A sentence whose subject is the input `name`."""
    subject = in_words(name)
    if subject.split(" ")[0].isalpha() and subject.split(" ")[0].islower():  # not hCG or uE3
        subject = subject[0].upper() + subject[1:]
    return f"{subject} {rest}."


def weeks_and_days(days: float) -> str:
    """A gestation as in 11+3."""
    return "{}+{}".format(*divmod(round(days), 7))


def format_risk(risk: float, *, capped: bool = False) -> str:
    """Write a probability as "1 in n", or as a percentage where n would be under 2.

    Parameters
    ----------
    risk : float
        The probability.
    capped : bool, default=False
        Whether to write it as a laboratory reports it: with a whole n, from 2 to 10,000.

    Returns
    -------
    str

    See Also
    --------
    LikelihoodRatioRiskModel.report : Each woman's risks in these words.

    Examples
    --------
    >>> from sklearn_prenatal.screening import format_risk
    >>> [format_risk(risk) for risk in (0.0004, 0.3, 0.8, 1.0)]
    ['1 in 2,500', '1 in 3.3', '80%', 'over 99%']
    >>> [format_risk(risk, capped=True) for risk in (1e-6, 0.3, 0.8)]
    ['under 1 in 10,000', '1 in 3', 'over 1 in 2']
    """
    if np.isnan(risk):
        return "undefined"
    if capped:
        if risk < LOWEST_REPORTED:
            return f"under 1 in {1 / LOWEST_REPORTED:,.0f}"
        if risk > HIGHEST_REPORTED:
            return f"over 1 in {1 / HIGHEST_REPORTED:,.0f}"
        return f"1 in {1 / risk:,.0f}"
    if risk <= 1e-15:
        return "under 1 in 10^15"
    if risk > 0.5:
        return f"{risk:.0%}" if risk < 0.994 else "over 99%"
    return f"1 in {1 / risk:,.0f}" if risk < 0.1 else f"1 in {1 / risk:.2g}"
