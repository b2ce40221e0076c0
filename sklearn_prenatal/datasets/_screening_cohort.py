"""Simulated prenatal screening cohorts."""

from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import NONE, integer, number
from ..screening import maternal_age_prior
from ..screening._age_curves import TERM_WEEKS, WEEKS_A_YEAR, reference_population
from ..screening._conditions import trisomies
from ..screening._distributions import Likelihood
from ..screening._parameters import given_parameters
from ..screening._priors import is_age_curve
from ..screening._simulation import MAX_PREGNANCIES, draw_crl, draw_measurements, generator
from ..standards._dating import days_from_crl


def make_screening_cohort(
    n_pregnancies: int = 10_000,
    *,
    parameters: str | dict[str, Any] = "fmf_combined",
    markers: list[str] | None = None,
    affected_share: float | None = None,
    raw: bool = False,
    missing_rate: float = 0.0,
    year: int | None = None,
    n_sonographers: int = 0,
    random_state: int | np.random.RandomState | None = None,
) -> pd.DataFrame:
    """Simulate screened pregnancies whose karyotype is known.

    Ages at term are normal with mean 30 and SD 6, from 15 to 45 years. The karyotype follows
    the age curve of `parameters` at term (Morris's if it has none), and the markers follow its
    distributions. A model with these parameters is therefore right by construction.

    Parameters
    ----------
    n_pregnancies : int, default=10000
        Number of rows, up to ten million.
    parameters : {"fmf_combined", "prc3"} or dict, default="fmf_combined"
        The parameter set; see :class:`~sklearn_prenatal.screening.LikelihoodRatioRiskModel`.
    markers : list of str, optional
        The markers to simulate. The default is all but the optional ones.
    affected_share : float, optional
        The expected share of affected pregnancies, for a case-control study. The default is
        the population's, about 1 in 400.
    raw : bool, default=False
        Give concentrations in place of MoMs, where the set has medians.
    missing_rate : float, default=0.0
        The chance that each marker value is blank.
    year : int, optional
        Add a ``scan_date``, which runs evenly through this year in the order of the rows.
    n_sonographers : int, default=0
        Add a ``sonographer``, one of this many from "A" to "Z". All of them measure alike.
    random_state : int, RandomState or None, default=None
        Seed.

    Returns
    -------
    pandas.DataFrame
        One row per pregnancy: ``maternal_age`` (exact, at the test), ``maternal_weight`` (kg),
        ``crl`` (mm), the markers and ``karyotype``.

    See Also
    --------
    sklearn_prenatal.LikelihoodRatioRiskModel : The risks of these pregnancies.
    sklearn_prenatal.screening.audit : A laboratory's audit of them.

    Examples
    --------
    >>> from sklearn_prenatal.datasets import make_screening_cohort
    >>> list(make_screening_cohort(100, random_state=0))
    ['maternal_age', 'maternal_weight', 'crl', 'nt', 'free_bhcg_mom', 'pappa_mom', 'karyotype']
    """
    integer(1, MAX_PREGNANCIES).check("n_pregnancies", n_pregnancies)
    (number(0, 1) | NONE).check("affected_share", affected_share)
    number(0, 1).check("missing_rate", missing_rate)
    (integer(1900, 2200) | NONE).check("year", year)
    integer(0, len(ascii_uppercase)).check("n_sonographers", n_sonographers)
    if markers is None:
        every = given_parameters(parameters)["markers"]
        markers = [name for name, marker in every.items() if not marker.get("optional")]
    truth = given_parameters(parameters, markers)
    likelihood, rng = Likelihood(truth), generator(random_state)
    age_at_term, classes = _ages_and_classes(truth, n_pregnancies, affected_share, rng)
    crl = draw_crl(n_pregnancies, rng)
    cohort = pd.DataFrame(
        {
            "maternal_age": age_at_term - (TERM_WEEKS - days_from_crl(crl) / 7) / WEEKS_A_YEAR,
            "maternal_weight": (38 + 29 * rng.lognormal(0, 0.42, n_pregnancies)).clip(max=180),
            "crl": crl,
        }
    )
    measured: dict[str, NDArray] = {}
    for k, condition in enumerate(truth["conditions"]):
        rows = classes == k
        drawn = draw_measurements(likelihood, cohort[rows], condition, raw, rng)
        for name, values in drawn.items():
            measured.setdefault(name, np.empty(n_pregnancies))[rows] = values
    for name, values in measured.items():
        cohort[name] = np.where(rng.random(n_pregnancies) < missing_rate, np.nan, values)
    if year is not None:
        days = np.arange(n_pregnancies) * 365 // n_pregnancies
        cohort["scan_date"] = np.datetime64(f"{year}-01-01") + days
    if n_sonographers:
        cohort["sonographer"] = rng.choice(list(ascii_uppercase[:n_sonographers]), n_pregnancies)
    cohort["karyotype"] = np.array(truth["conditions"], dtype=object)[classes]
    return cohort


def _ages_and_classes(
    truth: dict[str, Any], size: int, affected_share: float | None, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    years, births = reference_population()
    ages = (years[:, None] + np.linspace(-0.495, 0.495, 100)).ravel()
    curve = truth["prior"] if is_age_curve(truth.get("prior")) else "morris"
    priors = [maternal_age_prior(ages, curve=curve, condition=t) for t in trisomies(truth).values()]
    chances = np.array([1 - sum(priors), *priors]) * np.repeat(births, 100)
    if affected_share is not None:
        chances[0] *= (1 - affected_share) / chances[0].sum()
        chances[1:] *= affected_share / chances[1:].sum()
    cells = rng.choice(chances.size, size, p=chances.ravel() / chances.sum())
    return ages[cells % len(ages)], cells // len(ages)
