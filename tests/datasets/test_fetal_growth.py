"""The simulated cohort against Ye's Table 1 and published charts."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from sklearn_prenatal.datasets import make_fetal_growth

PER_SCAN = ["ga_weeks", "bpd_mm", "hc_mm", "ac_mm", "fl_mm", "mad_mm", "true_weight_g"]


def hadlock_efw(scans):
    """Hadlock 1985, BPD-HC-AC-FL: not the formula that the simulator uses."""
    bpd, hc, ac, fl = (scans[f"{name}_mm"] / 10 for name in ("bpd", "hc", "ac", "fl"))
    return 10 ** (
        1.3596 + 0.0064 * hc + 0.0424 * ac + 0.174 * fl + 0.00061 * bpd * ac - 0.00386 * ac * fl
    )


def hadlock_median(weeks):
    return np.exp(0.578 + 0.332 * weeks - 0.00354 * weeks**2)


@pytest.fixture(scope="module")
def scans():
    return make_fetal_growth(30_000, include_truth=True, random_state=0)


@pytest.fixture(scope="module")
def followed_up(scans):
    """The last scan of the women that Ye would have kept: those seen at all four visits."""
    pregnancies = scans.groupby("pregnancy_id")
    return pregnancies.last()[pregnancies.size() == 4]


@pytest.mark.parametrize(
    ("column", "mean", "sd"),
    [
        ("maternal_age", 28.32, 4.12),
        ("maternal_height", 165.96, 5.99),
        ("maternal_weight", 59.2, 10),
        ("birth_weight_g", 3562, 478),
        ("ga_delivery_weeks", 279.99 / 7, 8.34 / 7),
    ],
)
def test_means_and_sds_of_table_1(followed_up, column, mean, sd):
    assert followed_up[column].mean() == pytest.approx(mean, abs=0.1 * sd)
    assert followed_up[column].std() == pytest.approx(sd, rel=0.05)


def test_shares_of_table_1(followed_up):
    assert (followed_up["birth_weight_g"] > 4000).mean() == pytest.approx(0.175, abs=0.015)
    assert followed_up["previous_sga"].mean() == pytest.approx(0.211, abs=0.01)
    assert followed_up["hypertension"].mean() == pytest.approx(0.018, abs=0.004)
    assert (followed_up["smoking"] == "moderate").mean() == pytest.approx(0.356, abs=0.01)


def test_macrosomia_is_about_as_hard_to_predict_as_ye_found(followed_up):
    growth = hadlock_median(followed_up["ga_delivery_weeks"]) / hadlock_median(followed_up.ga_weeks)
    auc = roc_auc_score(followed_up["birth_weight_g"] > 4000, hadlock_efw(followed_up) * growth)
    assert 0.87 < auc < 0.94


def test_late_scans_have_the_error_that_hadlock_published(followed_up):
    error = hadlock_efw(followed_up) / followed_up["true_weight_g"] - 1
    assert error.std() == pytest.approx(0.074, abs=0.007)
    assert abs(error.mean()) < 0.02


def test_biometry_follows_published_charts_at_every_week():
    scans = make_fetal_growth(1500, visits=range(11, 42), random_state=1)
    weeks = scans["ga_weeks"]
    intergrowth = {
        "hc_mm": -28.2849 + 1.69267 * weeks**2 - 0.397485 * weeks**2 * np.log(weeks),
        "ac_mm": -81.3243 + 11.6772 * weeks - 0.000561865 * weeks**3,
        "fl_mm": -39.9616 + 4.32298 * weeks - 0.0380156 * weeks**2,
    }
    ratios = scans[list(intergrowth)] / pd.DataFrame(intergrowth)
    assert (
        ratios[weeks.between(14, 40)].groupby(weeks.round()).median().sub(1).abs().max(axis=None)
        < 0.05
    )
    weight_ratio = (hadlock_efw(scans) / hadlock_median(weeks))[weeks >= 12]
    assert weight_ratio.groupby(weeks.round()).median().between(0.95, 1.05).all()


def test_early_biometry_is_like_a_real_cohorts(shared):
    real = pd.read_csv(shared("data/chennai_fetal_growth.csv"))
    real = real[real["ga_weeks"].between(11.5, 21)]
    simulated = make_fetal_growth(3000, visits=range(11, 23), random_state=2)
    by_day = simulated.groupby("ga_weeks").median(numeric_only=True)
    for name in ("bpd_mm", "hc_mm", "ac_mm", "fl_mm"):
        ratio = real[name] / np.interp(real["ga_weeks"], by_day.index, by_day[name])
        assert ratio.groupby(real["ga_weeks"] < 15).median().between(0.93, 1.07).all()


def test_growth_is_not_normal_on_the_log_scale():
    scans = make_fetal_growth(20_000, missed_visit_rate=0, include_truth=True, random_state=3)
    deviation = np.log(scans["true_weight_g"] / hadlock_median(scans["ga_weeks"]))
    late_change = deviation.groupby(scans["pregnancy_id"]).diff()[scans["ga_weeks"] > 35]
    assert stats.skew(late_change) < -0.3


def test_births_and_covariates(scans):
    pregnancies = scans.groupby("pregnancy_id").first()
    assert (pregnancies["ga_delivery_weeks"] < 37).mean() == pytest.approx(0.05, abs=0.01)
    assert pregnancies["maternal_height"].isna().mean() == pytest.approx(0.05, abs=0.01)
    by_sex = pregnancies.groupby("sex")["birth_weight_g"].mean()
    by_smoking = pregnancies.groupby("smoking")["birth_weight_g"].mean()
    assert 80 < by_sex["male"] - by_sex["female"] < 170
    assert by_smoking["no"] > by_smoking["moderate"] > by_smoking["heavy"]


@pytest.mark.parametrize("seed", range(12))
def test_any_schedule_gives_a_consistent_table(seed):
    rng = np.random.default_rng(seed)
    visits = rng.choice(np.arange(11, 42), rng.integers(1, 12), replace=False)
    scans = make_fetal_growth(
        300, visits=visits, missed_visit_rate=rng.random(), include_truth=True, random_state=seed
    )
    pregnancies = scans.groupby("pregnancy_id")
    assert pregnancies.ngroups == 300
    assert scans["ga_weeks"].between(11, scans["ga_delivery_weeks"]).all()
    assert (scans[PER_SCAN] > 0).all(axis=None)
    assert (pregnancies[["ga_weeks", "true_weight_g"]].diff().dropna() > 0).all(axis=None)
    assert (scans["true_weight_g"] <= scans["birth_weight_g"] + 2.5).all()
    assert (pregnancies.nunique(dropna=False).drop(columns=PER_SCAN) == 1).all(axis=None)


@pytest.mark.parametrize("week", [11, 41])
def test_a_single_visit_at_either_limit(week):
    scans = make_fetal_growth(500, visits=[week], random_state=0)
    assert len(scans) == 500
    assert scans["ga_weeks"].between(11, scans["ga_delivery_weeks"]).all()


def test_missed_visits():
    scans = make_fetal_growth(5000, visits=(12, 16, 20, 24), missed_visit_rate=0.2, random_state=0)
    assert len(scans) / 20_000 == pytest.approx(0.8, abs=0.01)


def test_options_leave_the_rest_of_a_seeded_cohort_alone():
    plain = make_fetal_growth(50, random_state=7)
    with_truth = make_fetal_growth(50, include_truth=True, random_state=7)
    exact = make_fetal_growth(50, error_scale=0, random_state=7)
    pd.testing.assert_frame_equal(with_truth.drop(columns="true_weight_g"), plain)
    pd.testing.assert_frame_equal(exact.iloc[:, 7:], plain.iloc[:, 7:])
    np.testing.assert_allclose(exact["ac_mm"], np.pi * exact["mad_mm"], atol=0.21)
    assert not plain.equals(make_fetal_growth(50, random_state=8))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_pregnancies": 0}, "n_pregnancies"),
        ({"visits": (119, 175)}, "weeks from 11 to 41"),
        ({"visits": ()}, "weeks from 11 to 41"),
        ({"visits": (20, np.nan)}, "weeks from 11 to 41"),
        ({"visits": (20, 20)}, "different days"),
        ({"missed_visit_rate": 5}, "missed_visit_rate"),
        ({"error_scale": -1}, "error_scale"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_fetal_growth(**arguments)


def test_restricted_fetuses_are_small_and_delivered_soon_after_a_scan():
    scans = make_fetal_growth(5000, restriction_rate=0.3, include_truth=True, random_state=0)
    assert (scans["ga_weeks"] <= scans["ga_delivery_weeks"]).all()
    assert (scans.groupby("pregnancy_id")["ga_weeks"].diff().dropna() > 0).all()
    last = scans.groupby("pregnancy_id").last()
    last["size"] = last["birth_weight_g"] / hadlock_median(last["ga_delivery_weeks"])
    last["wait"] = last["ga_delivery_weeks"] - last["ga_weeks"]
    kinds = last.groupby("true_restriction")
    assert (kinds.size() / 5000).tolist() == pytest.approx([0.1, 0.2, 0.7], abs=0.02)
    early, late, none = (kind for _, kind in kinds)
    assert early["size"].median() < late["size"].median() < 0.85 * none["size"].median()
    assert early["ga_delivery_weeks"].median() < 35
    assert early["wait"].median() < 0.5


def test_a_sites_bias_and_mistyping_change_only_what_is_recorded():
    clean = make_fetal_growth(3000, random_state=0)
    large = make_fetal_growth(3000, site_bias=0.015, random_state=0)
    assert (hadlock_efw(large) / hadlock_efw(clean)).mean() == pytest.approx(1.04, abs=0.01)
    assert large["birth_weight_g"].equals(clean["birth_weight_g"])
    typed = make_fetal_growth(3000, mistype_rate=0.05, include_truth=True, random_state=0)
    assert typed["true_birth_weight_g"].equals(clean["birth_weight_g"])
    for column in ("ac_mm", "birth_weight_g"):
        assert np.mean(abs(typed[column] - clean[column]) > 1) == pytest.approx(0.05, abs=0.012)
