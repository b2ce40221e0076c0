"""The two simulations of Ghosal and Chen 2022, whose true AUCs are known."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.random import RandomState
from scipy.special import expit, ndtr
from sklearn.utils import check_random_state

from .._validation import integer, number

_PROBIT_PER_WEEK = 0.02122  # reproduces the true AUCs of the paper's Table 2
_TIMING_SD = 1.25  # the paper's SD of the real age at the 17-week visit
_EARLIEST, _LATEST = 8, 44


def make_roc_cohort(
    n_controls: int = 1686,
    n_cases: int = 186,
    *,
    visits: Sequence[float] = (17, 25, 33, 37),
    variability: float = 1.0,
    correlation: float = 0.0,
    missed_visit_rate: float = 0.0,
    include_truth: bool = False,
    random_state: int | RandomState | None = None,
) -> pd.DataFrame:
    """Simulate a marker whose AUC at `ga` weeks is ``Phi(0.02122 ga)``.

    This is the design of Tables 2 to 4 of Ghosal and Chen (2022), and the defaults are their
    primary scenario.

    Parameters
    ----------
    n_controls : int, default=1686
        Number of unaffected pregnancies.
    n_cases : int, default=186
        Number of affected pregnancies.
    visits : sequence of float, default=(17, 25, 33, 37)
        Planned visits, in weeks from 11 to 41.
    variability : float, default=1.0
        Multiplies the variance of the real ages around the planned ones, whose SD is otherwise
        1.25 weeks. The paper uses 0.5, 1 and 2.
    correlation : float, default=0.0
        Correlation between two scans of one pregnancy, given their ages.
    missed_visit_rate : float, default=0.0
        Chance of missing each visit. Every pregnancy keeps at least one scan.
    include_truth : bool, default=False
        Add ``true_auc``, the AUC at each scan's real age.
    random_state : int, RandomState instance or None, default=None
        Seed.

    Returns
    -------
    scans : DataFrame
        One row per scan: ``pregnancy_id``, ``case`` (0 or 1), ``ga_weeks``, ``planned_week``,
        ``marker`` and ``efw_g``. The last two rank the scans of one age alike, so they have the
        same ROC curves. ``marker`` is linear in age with normal errors, as in the paper, and is
        negative early on. ``efw_g`` is log-normal around the weights of Hadlock et al. (1991).

    See Also
    --------
    make_placement_values : The cases' placement values alone.

    Notes
    -----
    The paper gives the true AUCs but not its coefficients, and the spread of the ages at one
    visit only. The marker's slope of one residual SD a week is our own choice, as is the
    weight's spread of 11%.

    Examples
    --------
    >>> from sklearn_prenatal.datasets import make_roc_cohort
    >>> make_roc_cohort(90, 10, random_state=0).shape
    (400, 6)
    """
    integer(0).check("n_controls", n_controls)
    integer(0).check("n_cases", n_cases)
    number(0).check("variability", variability)
    number(0, 1).check("correlation", correlation)
    number(0, 1).check("missed_visit_rate", missed_visit_rate)
    planned = np.sort(np.asarray(visits, dtype=float).ravel())
    if not planned.size or not np.all((planned >= 11) & (planned <= 41)):
        raise ValueError(f"visits must list weeks from 11 to 41, got {visits!r}.")
    rng = check_random_state(random_state)

    case = rng.permutation(np.repeat([0, 1], [n_controls, n_cases]))
    shape = len(case), len(planned)
    weeks = rng.normal(planned, _TIMING_SD * np.sqrt(variability), shape).clip(_EARLIEST, _LATEST)
    score = (
        np.sqrt(2) * _PROBIT_PER_WEEK * weeks * case[:, None]
        + np.sqrt(correlation) * rng.standard_normal((len(case), 1))
        + np.sqrt(1 - correlation) * rng.standard_normal(shape)
    )
    luck = rng.random_sample(shape)
    pregnancy, visit = np.nonzero(luck >= np.minimum(luck.max(axis=1)[:, None], missed_visit_rate))
    weeks, score = weeks[pregnancy, visit], score[pregnancy, visit]
    columns = {
        "pregnancy_id": pregnancy + 1,
        "case": case[pregnancy],
        "ga_weeks": weeks,
        "planned_week": planned[visit],
        "marker": weeks - 25 + score,
        "efw_g": np.exp(0.578 + 0.332 * weeks - 0.00354 * weeks**2 + 0.11 * score),
    }
    if include_truth:
        columns["true_auc"] = ndtr(_PROBIT_PER_WEEK * weeks)
    return pd.DataFrame(columns)


def make_placement_values(
    n_cases: int = 150, *, random_state: int | RandomState | None = None
) -> pd.DataFrame:
    """Simulate cases' placement values, as for Table 5 of Ghosal and Chen (2022).

    Their logits are ``-0.5 - 0.01 time`` plus standard normal noise, so the AUC at time 37 is
    0.673. The times are normal with mean 27.64 and SD 8.

    Parameters
    ----------
    n_cases : int, default=150
        Number of cases, each with one sample.
    random_state : int, RandomState instance or None, default=None
        Seed.

    Returns
    -------
    DataFrame
        The columns ``time`` and ``placement_value``.

    See Also
    --------
    make_roc_cohort : Markers of cases and controls.

    Examples
    --------
    >>> from sklearn_prenatal.datasets import make_placement_values
    >>> make_placement_values(random_state=0).shape
    (150, 2)
    """
    integer(1).check("n_cases", n_cases)
    rng = check_random_state(random_state)
    time = rng.normal(27.64, 8, n_cases)
    return pd.DataFrame({"time": time, "placement_value": expit(rng.normal(-0.5 - 0.01 * time))})
