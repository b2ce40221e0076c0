"""A simulated cohort of serial ultrasound scans and births.

Numbers credited to Ye 2020 or Hadlock 1985 are published. All others are our own choices.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.random import RandomState
from numpy.typing import NDArray
from scipy.interpolate import PchipInterpolator
from scipy.special import expit
from sklearn.utils import check_random_state

from .._validation import integer, number

_FIRST_VISIT, _LAST_VISIT = 11, 41

# Ye 2020, Table 1: counts among 1,115 women.
_YE_COHORT = 1115
_SMOKING = {"no": 436, "light": 180, "moderate": 397, "heavy": 102}
_HISTORY = {
    "hypertension": 20,
    "cardiac_disease": 10,
    "diabetes": 3,
    "renal_disease": 11,
    "other_disease": 172,
    "previous_sga": 235,
}

# Week, then typical BPD, HC, AC and FL in mm: round values that lie among the published charts.
_MEDIANS = np.array(
    [
        [9, 11, 40, 30, 2.5],
        [12, 20, 73, 57, 7.2],
        [14, 26.5, 98, 79, 13],
        [17, 37, 136, 113, 23],
        [20, 47, 174, 149, 32],
        [25, 62, 232, 205, 45.5],
        [30, 76, 281, 259, 57],
        [33, 83, 305, 290, 63],
        [37, 90.5, 328, 328, 70.5],
        [40, 94.5, 340, 353, 74.5],
        [45, 98, 352, 385, 79],
    ]
)
# Per measure, in the order BPD, HC, AC, FL.
_RESPONSE_TO_SIZE = np.array([0.2, 0.2, 0.45, 0.22])  # the abdomen varies most, the head is spared
_SHAPE_SD = np.array([0.02, 0.014, 0.012, 0.02])
_RELATIVE_ERROR = np.array([0.014, 0.014, 0.023, 0.016])
_ERROR_MM = np.array([0.5, 1.5, 1.8, 0.6])

# Share of pregnancies delivered by each week.
_DELIVERY_WEEKS = [26, 30, 33, 35, 36, 37, 38, 39, 40, 41, 42, 43]
_DELIVERED = [0, 0.002, 0.007, 0.017, 0.028, 0.05, 0.105, 0.255, 0.545, 0.825, 0.972, 1]


def _mothers(n: int, rng: RandomState) -> dict[str, NDArray]:
    """Covariates with the means, SDs and shares of Ye's Table 1."""
    stature = rng.standard_normal(n)
    build = 0.45 * stature + 0.893 * rng.standard_normal(n)
    height = np.round(165.96 + 5.99 * stature)
    weight = np.round(33 + 24.5 * np.exp(0.368 * build), 1)  # skewed, with mean 59.2 and SD 10
    smoking = rng.choice(len(_SMOKING), n, p=np.array(list(_SMOKING.values())) / _YE_COHORT)
    return {
        "maternal_age": np.clip(np.round(rng.normal(28.32, 4.12, n)), 16, 45),
        "maternal_weight": weight,
        "maternal_height": height,
        "maternal_bmi": np.round(weight / (height / 100) ** 2, 1),
        "parity": 1 + rng.binomial(1, 0.3, n),
        "smoking": np.array(list(_SMOKING), dtype=object)[smoking],
        **{name: rng.binomial(1, count / _YE_COHORT, n) for name, count in _HISTORY.items()},
        "gestational_diabetes": rng.binomial(1, 0.015, n),
    }


def _fetuses(mothers: dict[str, NDArray], rng: RandomState) -> dict[str, NDArray]:
    """Hidden traits. Those of size are, roughly, shifts of ln weight."""
    n = len(mothers["parity"])
    male = rng.random_sample(n) < 0.51
    cigarettes = sum(
        dose * (mothers["smoking"] == habit)
        for habit, dose in {"light": 5, "moderate": 12, "heavy": 20}.items()
    )
    restriction_risk = 0.04 + 0.05 * mothers["previous_sga"] + 0.2 * mothers["hypertension"]
    restricted = rng.random_sample(n) < restriction_risk
    shape = rng.standard_normal((n, 4))
    shape[:, 0] += 0.7 * shape[:, 1]  # BPD goes with HC
    return {
        "male": male,
        "dating_error": np.clip(0.28 * rng.standard_t(8, n), -1.2, 1.2),
        "size": 0.06 * rng.standard_normal(n)
        + 0.035 * (male - 0.5)
        + 0.17 * np.log(mothers["maternal_weight"] / 58)
        + 0.002 * (mothers["maternal_height"] - 166)
        + 0.001 * (mothers["maternal_age"] - 28)
        + 0.015 * (mothers["parity"] - 1)
        - 0.025 * mothers["previous_sga"],
        "late_gain": 0.012
        + 0.05 * rng.standard_normal(n)
        + 0.1 * (mothers["diabetes"] | mothers["gestational_diabetes"])
        - 0.003 * cigarettes,
        "late_gain_week": rng.uniform(27, 35, n),
        "weekly_loss": restricted * rng.uniform(0.004, 0.018, n),
        "loss_week": rng.uniform(24, 36, n),
        "shape": _SHAPE_SD * shape,
        "soft_tissue": 0.06 * rng.standard_normal(n),
    }


def _grow(fetuses: dict[str, NDArray], weeks: NDArray) -> tuple[NDArray, NDArray]:
    """True biometry in mm, (n, ages, 4), and true weight in grams, at `weeks` of (n, ages)."""
    trait = {name: values[:, None] for name, values in fetuses.items()}
    age = weeks + trait["dating_error"]
    size = (
        trait["size"] * expit((age - 16) / 5)
        + trait["late_gain"] * expit((age - trait["late_gain_week"]) / 3)
        - trait["weekly_loss"] * np.logaddexp(0, age - trait["loss_week"])
    )
    median = PchipInterpolator(_MEDIANS[:, 0], _MEDIANS[:, 1:])(age)
    biometry = median * np.exp(size[..., None] * _RESPONSE_TO_SIZE + trait["shape"])
    _, hc, ac, fl = np.moveaxis(biometry, -1, 0) / 10
    hadlock_1985 = 10 ** (1.326 - 0.00326 * ac * fl + 0.0107 * hc + 0.0438 * ac + 0.158 * fl)
    return biometry, hadlock_1985 * np.exp(trait["soft_tissue"] * expit((age - 20) / 5))


def _scan_weeks(visits: NDArray, n: int, rng: RandomState) -> NDArray:
    """Scan ages on whole days around each planned visit, never reaching a neighbouring one."""
    days = np.round(7 * visits)
    room = (np.diff(days) - 1) // 2
    earliest = np.maximum(days - np.minimum(np.r_[14, room], 14), 7 * _FIRST_VISIT)
    latest = np.minimum(days + np.minimum(np.r_[room, 14], 14), 7 * _LAST_VISIT + 6)
    return np.clip(np.round(rng.normal(days, 4.5, (n, len(days)))), earliest, latest) / 7


def _delivery_weeks(enrolment: NDArray, restricted: NDArray, rng: RandomState) -> NDArray:
    """Delivery ages on whole days, given that the pregnancy lasted until enrolment."""
    already = np.interp(enrolment, _DELIVERY_WEEKS, _DELIVERED)
    rank = rng.random_sample(len(enrolment)) ** np.where(restricted, 1.7, 1)
    weeks = np.interp(already + (1 - already) * rank, _DELIVERED, _DELIVERY_WEEKS)
    return np.maximum(np.round(7 * weeks) / 7, enrolment)


def _restrict(
    fetuses: dict[str, NDArray], weeks: NDArray, delivery: NDArray, rate: float, rng: RandomState
) -> NDArray:
    """Make some fetuses fail, and return each one's kind of restriction. Edits its arguments.

    Such a fetus is delivered once it has lost enough, and its next scan is brought forward.
    """
    n = len(delivery)
    kinds = rng.choice(["none", "early", "late"], n, p=[1 - rate, rate / 3, 2 * rate / 3])
    fails = kinds != "none"
    onset = np.where(kinds == "early", rng.uniform(18, 26, n), rng.uniform(29, 34, n))
    weekly_loss = rng.uniform(0.02, 0.05, n)
    fetuses["loss_week"][fails], fetuses["weekly_loss"][fails] = onset[fails], weekly_loss[fails]
    decision = np.round(7 * (onset + rng.uniform(0.2, 0.6, n) / weekly_loss)) / 7
    decision = np.maximum(decision, np.maximum(weeks[:, 0], _DELIVERY_WEEKS[0]))
    is_indicated = fails & (decision < delivery)
    delivery[is_indicated] = decision[is_indicated]
    last_look = (np.round(7 * delivery) - rng.randint(0, 4, n))[:, None] / 7
    is_next = (weeks[:, 1:] > delivery[:, None]) & (weeks[:, :-1] < last_look)
    np.copyto(weeks[:, 1:], last_look, where=is_next & is_indicated[:, None])
    return kinds.astype(object)


def _mistype(values: NDArray, rate: float, rng: RandomState) -> NDArray:
    """Swap the first two digits of some values, or strike the key beside the first."""
    place = 10 ** np.floor(np.log10(values))
    first, second = values // place, values // (place / 10) % 10
    swapped = values + 0.9 * place * (second - first)
    beside = values + place * np.where(first == 1, 1, rng.choice([-1, 1], len(values)))
    is_swap = (rng.random_sample(len(values)) < 0.5) & (second != first)
    wrong = np.round(np.where(is_swap, swapped, beside), 1)
    return np.where(rng.random_sample(len(values)) < rate, wrong, values)


def _measure(biometry: NDArray, error_scale: float, rng: RandomState) -> dict[str, NDArray]:
    """What a sonographer records, with heavy-tailed errors that grow with size."""
    sd = error_scale * np.hypot(_RELATIVE_ERROR * biometry, _ERROR_MM)
    own = np.clip(rng.standard_t(10, biometry.shape), -4, 4)
    shared = rng.standard_normal((len(biometry), 1))
    measured = biometry * np.exp(sd / biometry * (0.85 * own + 0.3 * shared))
    bpd, hc, ac, fl = measured.T
    mad = ac / np.pi * np.exp(0.008 * error_scale * rng.standard_normal(len(ac)))
    lengths = {"bpd_mm": bpd, "hc_mm": hc, "ac_mm": ac, "fl_mm": fl, "mad_mm": mad}
    return {name: np.round(values, 1) for name, values in lengths.items()}


def _check_visits(visits: Sequence[float]) -> NDArray:
    weeks = np.sort(np.asarray(visits, dtype=float).ravel())
    if not weeks.size or not np.all((weeks >= _FIRST_VISIT) & (weeks <= _LAST_VISIT)):
        raise ValueError(
            f"visits must list weeks from {_FIRST_VISIT} to {_LAST_VISIT}, got {visits!r}."
        )
    if np.any(np.diff(np.round(7 * weeks)) == 0):
        raise ValueError(f"visits must fall on different days, got {visits!r}.")
    return weeks


def make_fetal_growth(
    n_pregnancies: int = 781,
    *,
    visits: Sequence[float] = (17, 25, 33, 37),
    missed_visit_rate: float = 0.04,
    error_scale: float = 1.0,
    restriction_rate: float = 0.0,
    mistype_rate: float = 0.0,
    site_bias: float = 0.0,
    include_truth: bool = False,
    random_state: int | RandomState | None = None,
) -> pd.DataFrame:
    """Simulate serial ultrasound scans, maternal covariates and births.

    The mothers, the visit schedule and the births are close to the Scandinavian cohort of
    Ye et al. [1]_. That cohort kept only women scanned at 37 weeks; this one also has about 5%
    preterm births, whose later scans do not take place.

    By default the cohort is kinder than a hospital's. For a harder one, with which to test a
    model, pass ``restriction_rate=0.1, mistype_rate=0.003, site_bias=0.015``.

    Parameters
    ----------
    n_pregnancies : int, default=781
        Number of pregnancies. Each has at least one scan.
    visits : sequence of float, default=(17, 25, 33, 37)
        Planned visits, in weeks from 11 to 41. Scans fall around them with an SD of 4.5 days.
        Every pregnancy lasts at least until the first.
    missed_visit_rate : float, default=0.04
        Chance of missing each visit.
    error_scale : float, default=1.0
        Multiplies the measurement error of the scans; 0 removes it.
    restriction_rate : float, default=0.0
        Share of fetuses with severe growth restriction: a third of them early, from 18 to 26
        weeks, and the rest late, from 29 to 34. They fall behind by 2 to 5% a week. Unless born
        sooner they are delivered, often preterm, when 20 to 45% behind, and a visit that was still
        to come takes place in the last three days.
    mistype_rate : float, default=0.0
        Chance that a length or a birth weight has a wrong or swapped leading digit.
    site_bias : float, default=0.0
        The share by which this site overstates every length. 0.015 adds about 4% to the estimated
        weights.
    include_truth : bool, default=False
        Add ``true_weight_g``, the fetus's weight on the day of each scan. It varies within a
        pregnancy, so name it in the ``per_scan`` argument of ``pivot_scans``. With a
        `restriction_rate`, also add ``true_restriction``: ``"none"``, ``"early"`` or ``"late"``.
        With a `mistype_rate`, also add ``true_birth_weight_g``.
    random_state : int, RandomState instance or None, default=None
        Seed.

    Returns
    -------
    scans : DataFrame
        One row per scan, in order of pregnancy and age.

        - Per scan: ``ga_weeks``, ``bpd_mm``, ``hc_mm``, ``ac_mm``, ``fl_mm``, ``mad_mm``.
        - Per pregnancy: ``pregnancy_id``, ``ga_delivery_weeks``, ``birth_weight_g``, ``sex``,
          ``maternal_age`` (years), ``maternal_weight`` (kg), ``maternal_height`` (cm) and
          ``maternal_bmi`` (both missing for 5%), ``parity`` and ``smoking`` (``"no"``,
          ``"light"``, ``"moderate"`` or ``"heavy"``: 0, 1-9, 10-19 or more cigarettes a day).
        - Per pregnancy, as 0 or 1: ``hypertension``, ``cardiac_disease``, ``diabetes``,
          ``renal_disease``, ``other_disease``, ``previous_sga``, ``gestational_diabetes``.

    See Also
    --------
    sklearn_prenatal.pivot_scans : Turns these scans into one row per pregnancy.

    Notes
    -----
    The truth is none of the curves that this package fits. Each fetus has a dating error, its own
    proportions, and a late gain or loss that begins at its own age. One in twenty falls steadily
    behind from some week on, and tends to be born earlier. The true weight is Hadlock's HC-AC-FL
    formula [2]_ of the true biometry, times a soft-tissue factor that no scan sees; the birth
    weight is that weight at delivery, to the nearest 5 g. The sizes of these effects, and of the
    covariates' effects, are our own choices and are not estimates.

    References
    ----------
    .. [1] Ye et al. (2020). Ensemble learning to improve the prediction of fetal macrosomia and
       large-for-gestational age. Table 1.
    .. [2] Hadlock et al. (1985). American Journal of Obstetrics and Gynecology 151:333.

    Examples
    --------
    >>> from sklearn_prenatal.datasets import make_fetal_growth
    >>> scans = make_fetal_growth(100, visits=(20, 32), random_state=0)
    >>> scans["pregnancy_id"].nunique()
    100
    >>> list(scans.columns[:7])
    ['pregnancy_id', 'ga_weeks', 'bpd_mm', 'hc_mm', 'ac_mm', 'fl_mm', 'mad_mm']
    """
    integer(1).check("n_pregnancies", n_pregnancies)
    number(0, 1).check("missed_visit_rate", missed_visit_rate)
    number(0).check("error_scale", error_scale)
    number(0, 1).check("restriction_rate", restriction_rate)
    number(0, 1).check("mistype_rate", mistype_rate)
    number(-0.2, 0.2).check("site_bias", site_bias)
    rng = check_random_state(random_state)

    weeks = _scan_weeks(_check_visits(visits), n_pregnancies, rng)
    mothers = _mothers(n_pregnancies, rng)
    fetuses = _fetuses(mothers, rng)
    delivery = _delivery_weeks(weeks[:, 0], fetuses["weekly_loss"] > 0, rng)
    truths = {}
    if restriction_rate:
        truths["true_restriction"] = _restrict(fetuses, weeks, delivery, restriction_rate, rng)
    biometry, grams = _grow(fetuses, np.column_stack([weeks, delivery]))

    unrecorded = rng.random_sample(n_pregnancies) < 0.05
    mothers["maternal_height"][unrecorded] = mothers["maternal_bmi"][unrecorded] = np.nan
    attended = (rng.random_sample(weeks.shape) >= missed_visit_rate) & (weeks <= delivery[:, None])
    attended[:, 0] |= ~attended.any(axis=1)
    pregnancy, visit = np.nonzero(attended)

    per_pregnancy = {
        "ga_delivery_weeks": delivery,
        "birth_weight_g": 5 * np.round(grams[:, -1] / 5),
        "sex": np.array(["female", "male"], dtype=object)[fetuses["male"].astype(int)],
        **mothers,
    }
    lengths = _measure(biometry[pregnancy, visit] * (1 + site_bias), error_scale, rng)
    if mistype_rate:
        truths["true_birth_weight_g"] = births = per_pregnancy["birth_weight_g"]
        per_pregnancy["birth_weight_g"] = _mistype(births, mistype_rate, rng)
        lengths = {name: _mistype(values, mistype_rate, rng) for name, values in lengths.items()}
    columns = {
        "pregnancy_id": pregnancy + 1,
        "ga_weeks": weeks[pregnancy, visit],
        **lengths,
        **{name: values[pregnancy] for name, values in per_pregnancy.items()},
    }
    if include_truth:
        columns["true_weight_g"] = grams[pregnancy, visit]
        columns |= {name: values[pregnancy] for name, values in truths.items()}
    return pd.DataFrame(columns)
