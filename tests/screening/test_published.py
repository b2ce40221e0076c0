"""The published sets and the age curves, against their sources."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal import LikelihoodRatioRiskModel
from sklearn_prenatal.exceptions import ExtrapolationWarning, InvalidValueError
from sklearn_prenatal.screening import (
    ScreeningPerformance,
    maternal_age_prior,
    published_parameters,
)

from_published = LikelihoodRatioRiskModel.from_published
CRLS = [45, 52, 60, 71, 84]


@pytest.fixture
def doe(shared):
    oracle = pd.read_csv(shared("reference/screening/doe_oracle.csv"), index_col="case")
    names = {"weight_kg": "maternal_weight", "crl_nt_mm": "crl"}
    model = from_published("prc3", truncation=None, prior="prior", columns=names)
    return model, oracle.assign(prior=1 / (1 + oracle["prior_odds_x"]))


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.ExtrapolationWarning")
def test_prc3_matches_hoehles_package(doe):
    model, oracle = doe
    assert_allclose(model.likelihood_ratio(oracle), oracle["lr_joint"], rtol=1e-9)
    assert_allclose(model.predict_proba(oracle)[:, 1], oracle["posterior"], rtol=1e-9)
    oracle = oracle.drop("edge3")
    steps = model.explain(oracle)
    for ours, theirs in [("nt", "nt"), ("pappa", "pappa"), ("free_bhcg", "bhcg")]:
        step = steps.xs(ours, level="step")
        assert_allclose(step["adjusted"], oracle[f"doe_{theirs}"], rtol=1e-9, atol=1e-10)
        assert_allclose(step["likelihood_ratio"], oracle[f"lr_{theirs}"], rtol=1e-9)


def test_prc3_gives_the_12_published_patients(doe, shared):
    model, oracle = doe
    table = pd.read_csv(shared("reference/screening/merz2016_table5.csv"))
    odds = model.risk(oracle[:12])["one_in"].to_numpy() - 1
    assert odds.round().tolist() == table["posterior_y_hoehle"].tolist()
    assert_allclose(odds, table["posterior_y_published"], rtol=0.2)


def test_prc3_gives_hoehles_worked_example(patient):
    crl_blood, crl = ((np.array([58, 86]) - 23.73) / 8.052) ** 2 / 1.037
    X = patient(
        maternal_weight=74.5, crl_blood=crl_blood, crl=crl, nt=2.3, pappa=0.33, free_bhcg=52.5
    )
    steps = from_published("prc3", prior=1 / 146).explain(X).loc[0]
    assert steps.loc["nt", "likelihood_ratio"] == pytest.approx(2.713, abs=5e-4)
    assert round(steps.loc["posterior", "one_in"] - 1) == 494


@pytest.mark.parametrize("condition", ["t21", "t18", "t13"])
def test_fmf_combined_matches_its_oracle(shared, condition):
    oracle = pd.read_csv(shared("reference/screening/fmf_oracle.csv"))
    oracle["age_at_term"] += 0.5  # the oracle put exact ages into a curve of completed years
    options = {"columns": {"age_at_term": "maternal_age", "fhr": "fetal_heart_rate"}}
    options |= {"risk_at": "testing", "age_format": "at_term"}
    limits = {"free_bhcg": (0.1, 10), "pappa": (0.1, 2), "fetal_heart_rate": (-6, 18)}
    steps = from_published("fmf_combined", truncation=limits, **options).explain(oracle, condition)
    risk, ratio = (steps[column].unstack() for column in ("risk", "likelihood_ratio"))
    gaussian = ratio["free_bhcg_mom"] * ratio["pappa_mom"] * ratio["fetal_heart_rate"]
    assert_allclose(risk["prior"], oracle[f"prior_{condition}"], rtol=1e-6)
    assert_allclose(ratio["nt"], oracle[f"lr_nt_{condition}"], rtol=1e-6)
    assert_allclose(gaussian, oracle[f"lr_serum_fhr_{condition}"], rtol=1e-6)
    assert_allclose(risk["posterior"], oracle[f"posterior_{condition}"], rtol=1e-6)
    bare = published_parameters("fmf_combined")
    bare["blocks"][0]["operator_sd"] = 0
    for name, markers in [("nt", ["nt"]), ("serum", ["pappa", "free_bhcg"])]:
        model = LikelihoodRatioRiskModel.from_parameters(bare, markers=markers, truncation=None)
        expected = oracle[f"lr_{name}_raw_{condition}"]
        assert_allclose(model.likelihood_ratio(oracle, condition), expected, rtol=1e-6)


def test_fmf_medians_follow_kagans_regression(fmf, patient):
    X = patient(ethnicity=["White", "Afro-Caribbean", "white"], smoker=["no", "N", True])
    moms = fmf.explain(X)["adjusted"].xs("pappa_mom", level="step")
    g = 8.052 * np.sqrt(1.037 * 60) + 23.73 - 77
    median = 10 ** (0.18992 + 0.026102 * g + 0.0074642 * 4 + 0.000030669 * 16)
    assert moms[0] == pytest.approx(2.8 / median)
    assert_allclose(moms[0] / moms[1:], [1.57, 0.83], atol=0.005)  # the paper's +57% and -17%


def test_published_performance_is_near_the_papers(fmf, scottish_births):
    ages = scottish_births["births_2011"]
    performance = ScreeningPerformance.from_estimator(fmf, ages=ages, crl=60, random_state=0)
    detected = performance.cutoff_for(false_positive_rate=0.05)["detection_rate"].item()
    assert detected == pytest.approx(0.901, abs=0.005)


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.ExtrapolationWarning")
@pytest.mark.parametrize("name", ["prc3", "fmf_combined"])
@pytest.mark.parametrize("crl", CRLS)
def test_a_thinner_nt_never_raises_the_ratio(name, crl, patient):
    X = patient(nt=np.geomspace(0.05, 29, 1500), crl=crl)
    ratios = from_published(name).likelihood_ratio(X)
    assert (np.diff(np.log(ratios)) > -1e-7).all()
    assert 1e3 < ratios[-1] / ratios[0] < 1e6


@pytest.mark.parametrize("crl", CRLS)
@pytest.mark.parametrize(
    ("condition", "marker", "sign"),
    [("t21", "free_bhcg_mom", 1), ("t21", "pappa_mom", -1)]
    + [(c, m, -1) for c in ("t18", "t13") for m in ("free_bhcg_mom", "pappa_mom")],
)
def test_no_serum_marker_reverses(fmf, patient, crl, condition, marker, sign):
    moms = {"free_bhcg_mom": 1.0, "pappa_mom": 1.0, marker: np.geomspace(0.01, 19, 400)}
    ratios = fmf.likelihood_ratio(patient(crl=crl, **moms), condition)
    assert (sign * np.diff(np.log(ratios)) > -1e-9).all()


def test_prc3_has_no_reversal_in_pappa_and_no_certainty(prc3, patient):
    ratios = prc3.likelihood_ratio(patient(pappa=np.geomspace(0.04, 50, 300)))
    assert (np.diff(ratios) < 1e-12).all()
    assert prc3.likelihood_ratio(patient(nt=8))[0] < 1e4  # 4e8 without truncation


def test_the_nt_floor_is_where_the_ratio_is_least(fmf, patient):
    steps = fmf.explain(patient(nt=0.6, crl=[50, 60, 70, 80])).xs("nt", level="step")
    assert_allclose(steps["used"], [1.10, 1.43, 1.68, 1.79], atol=0.006)
    assert (steps["status"] == "truncated").all()


def test_a_nasal_bone_of_0_is_absent_and_age_counts(prc3, patient):
    ratios = prc3.likelihood_ratio(patient(nasal_bone=[None, 0, "Absent ", "no", 1, "present"]))
    assert_allclose(ratios[1:] / ratios[0], [32.5] * 3 + [0.35 / 0.98] * 2)
    assert prc3.risk(patient(maternal_age=[20, 30, 40]))["risk"].diff()[1:].gt(0).all()


def test_each_block_names_its_source(fmf, prc3):
    for model in (fmf, prc3):
        assert model.provenance_["source"].str.contains(r"20\d\d").all()
        assert model.provenance_["evidence"].notna().all()


def test_age_curves_give_their_published_risks():
    morris = 1 / maternal_age_prior([20.5, 30.5, 35.5, 40.5, 45.5])
    assert_allclose(morris, [1477.7, 940.1, 353.7, 85.9, 35.6], atol=0.05)
    assert_allclose(
        1 / maternal_age_prior([20.5, 35.5, 40.5], curve="cuckle"), [1529, 385, 113], atol=0.6
    )
    assert maternal_age_prior(30, 12) / maternal_age_prior(30) == pytest.approx(1.4290, abs=5e-5)


def test_the_age_prior_is_the_published_table_by_exact_age(shared):
    table = pd.read_csv(shared("reference/screening/age_risk_at_term.csv"))
    assert_allclose(1 / maternal_age_prior(table["exact_age_at_due_date"]), table["one_in"], atol=2)


def test_snijders_curve_rebuilds_his_table(shared):
    table = pd.read_csv(shared("reference/screening/snijders1999_t21.csv"), index_col="age")
    assert_allclose(1 / maternal_age_prior(table.index, curve="snijders"), table["w40"])
    for week in (10, 12, 14, 16, 20):
        ours = 1 / maternal_age_prior(table.index, week, curve="snijders")
        assert_allclose(ours, table[f"w{week}"], rtol=0.036)


@pytest.mark.parametrize("curve", ["morris", "cuckle", "snijders"])
@pytest.mark.parametrize("condition", ["t21", "t18", "t13"])
def test_priors_are_continuous_in_age_and_gestation(curve, condition):
    options = {"curve": curve, "condition": condition}
    by_age = np.diff(np.log(maternal_age_prior(np.arange(15, 45, 0.01), 12, **options)))
    by_week = np.diff(np.log(maternal_age_prior(30, np.arange(10, 40, 0.01), **options)))
    assert 0 <= by_age.min() <= by_age.max() < 0.004
    assert abs(by_week).max() < 0.002


def test_priors_refuse_days_for_weeks_and_warn_past_their_end():
    with pytest.raises(InvalidValueError, match="10 to 40 weeks"):
        maternal_age_prior(30, 86)
    with pytest.warns(ExtrapolationWarning, match="ends at 45"):
        assert 1 / maternal_age_prior(48, curve="snijders") == pytest.approx(23)
