"""PlacementValueROC as a scikit-learn classifier."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import integrate, stats
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.inspection import permutation_importance
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    TunedThresholdClassifierCV,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_prenatal import EFWTransformer, PlacementValueROC, pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth, make_roc_cohort
from sklearn_prenatal.exceptions import ExtrapolationWarning, MissingDataWarning
from sklearn_prenatal.roc._curves import link_log_slope, link_scores
from sklearn_prenatal.roc._regression import log_density

QUICK = PlacementValueROC(n_bootstrap=0, n_draws=400, random_state=0)


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
@parametrize_with_checks([PlacementValueROC()])
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("link", ["probit", "logit"])
def test_probabilities_approach_those_of_the_true_model(link):
    scans = make_roc_cohort(6000, 3000, correlation=0.6, missed_visit_rate=0.2, random_state=0)
    model = clone(QUICK).set_params(link=link).fit(scans, scans["case"], scans["pregnancy_id"])
    new, truth = scans[scans["pregnancy_id"] <= 200], []
    for _, own in new.groupby("pregnancy_id"):
        score, weeks = own["marker"] - own["ga_weeks"] + 25, own["ga_weeks"]
        density = stats.multivariate_normal(cov=0.6 + 0.4 * np.eye(len(own))).logpdf
        truth += [expit(logit(1 / 3) + density(score - 0.03 * weeks) - density(score))] * len(own)
    error = np.mean(abs(model.predict_proba(new, new["pregnancy_id"])[:, 1] - truth))
    assert error < {"probit": 0.015, "logit": 0.06}[link]  # the truth is a probit model


@pytest.mark.parametrize("link", ["probit", "logit"])
def test_the_links_slope(link):
    scores = np.linspace(-40, 40, 33)
    slope = (link_scores(scores - 1e-5, link) - link_scores(scores + 1e-5, link)) / 2e-5
    np.testing.assert_allclose(np.exp(link_log_slope(scores, link)), slope, rtol=1e-6)


@pytest.mark.parametrize("df", [np.inf, 3.0])
@pytest.mark.parametrize("sigma_u", [0.05, 0.6, 4.0])
def test_joint_density_is_the_integral_over_the_intercept(df, sigma_u):
    residuals, u = np.array([0.3, -0.2, 1.9]), sigma_u * np.linspace(-9, 9, 4001)
    joint = stats.t.pdf(residuals[:, None], df, u, 0.5).prod(axis=0) * stats.norm.pdf(u, 0, sigma_u)
    ours = log_density(residuals, np.ones(3, dtype=int), 2, 0.5, sigma_u, df)
    np.testing.assert_allclose(ours, [0, np.log(integrate.simpson(joint, x=u))], atol=1e-6)


def test_one_row_per_scan_equals_one_row_per_pregnancy(scans, cohort, model):
    X, y = cohort
    wide = PlacementValueROC(random_state=0).fit(X, y)
    np.testing.assert_allclose(wide.auc([20, 35]), model.auc([20, 35]))
    expected = pd.Series(wide.predict_proba(X)[:, 1], X.index)[scans["pregnancy_id"]]
    np.testing.assert_allclose(model.predict_proba(scans, scans["pregnancy_id"])[:, 1], expected)
    pairs = X[[f"{name}_{v}" for v in range(1, 5) for name in ("ga_weeks", "efw_g")]].to_numpy()
    by_position = PlacementValueROC(random_state=0).fit(pairs, y)
    np.testing.assert_allclose(by_position.predict_proba(pairs), wide.predict_proba(X))


def test_prevalence_shifts_the_odds_and_answers_for_a_row_without_scans(cohort):
    X, y = cohort
    usual, rare = (clone(QUICK).set_params(prevalence=p).fit(X, y) for p in (None, 0.01))
    shift = rare.decision_function(X) - usual.decision_function(X)
    np.testing.assert_allclose(shift, logit(0.01) - logit(y.mean()))
    blank = X[:3].copy()
    blank.iloc[0] = np.nan
    with pytest.warns(MissingDataWarning, match="1 of 3 subjects"):
        risk = rare.predict_proba(blank)[:, 1]
    np.testing.assert_allclose(risk, [0.01, *rare.predict_proba(X[1:3])[:, 1]])
    with pytest.warns(MissingDataWarning, match="1 of 1 subjects"):
        assert rare.predict_proba(blank[:1])[0, 1] == pytest.approx(0.01)


def test_a_scan_far_from_the_training_times_is_left_out(model):
    near = pd.DataFrame({"ga_1": [30.0], "efw_1": [1700.0]})
    with pytest.warns(ExtrapolationWarning, match="such as 9"):
        risk = model.predict_proba(near.assign(ga_2=9, efw_2=30))
    np.testing.assert_allclose(risk, model.predict_proba(near))


@pytest.mark.parametrize(
    "labels", [("control", "case"), ("normal", "LGA"), ("No", "Yes"), ("non-LGA", "LGA"), (-1, 1)]
)
def test_the_cases_label_is_understood(cohort, labels):
    X, y = cohort
    model, plain = clone(QUICK).fit(X, np.array(labels)[y]), clone(QUICK).fit(X, y)
    assert model.pos_label_ == labels[1]
    column = model.classes_.tolist().index(labels[1])
    np.testing.assert_allclose(model.predict_proba(X)[:, column], plain.predict_proba(X)[:, 1])
    np.testing.assert_array_equal(model.predict(X), np.array(labels)[plain.predict(X)])


def test_other_labels_ask_for_pos_label(cohort):
    X, y = cohort
    labels = np.where(y, "big", "small")
    with pytest.raises(ValueError, match="pos_label"):
        clone(QUICK).fit(X, labels)
    assert clone(QUICK).set_params(pos_label="big").fit(X, labels).auc([30])["lower"].item() > 0.5


def test_what_only_cases_have_cannot_classify(scans):
    is_case = scans["case"] == 1
    X = scans.assign(years=(scans["ga_weeks"] - 45).where(is_case))
    X["grade"] = (X["pregnancy_id"] % 3).where(is_case)
    for options in ({"time": "years"}, {"case_time": True}, {"roc_covariates": ["grade"]}):
        model = clone(QUICK).set_params(**options).fit(X, is_case, X["pregnancy_id"])
        with pytest.raises(ValueError, match="give the label away"):
            model.predict_proba(X)


@pytest.mark.parametrize("n_jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_search_over_a_pipeline_is_the_same_for_any_n_jobs(n_jobs):
    X = pivot_scans(make_fetal_growth(300, random_state=0), id="pregnancy_id")
    y = X.pop("birth_weight_g") > 4000
    pipeline = make_pipeline(EFWTransformer(), PlacementValueROC(n_bootstrap=50, random_state=0))
    grid = {"placementvalueroc__link": ["probit", "logit"]}
    serial, parallel = (
        GridSearchCV(pipeline, grid, scoring="roc_auc", cv=3, n_jobs=n).fit(X, y)
        for n in (1, n_jobs)
    )
    assert serial.best_score_ > 0.8
    scores = (search.cv_results_["mean_test_score"] for search in (serial, parallel))
    np.testing.assert_allclose(*scores)


def test_meta_estimators(cohort):
    X, y = cohort
    calibrated = CalibratedClassifierCV(QUICK, cv=3).fit(X, y)
    assert calibrated.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)
    assert 0.1 < TunedThresholdClassifierCV(QUICK, cv=3).fit(X, y).best_threshold_ < 0.4
    full = X.dropna()
    result = permutation_importance(
        clone(QUICK).fit(X, y), full, y[full.index], scoring="roc_auc", n_repeats=2, random_state=0
    )
    importance = pd.Series(result.importances_mean, X.columns)
    assert importance["efw_g_4"] > 0.03 and importance["marker_4"] == 0


def test_groups_are_routed_to_fit(scans):
    with sklearn.config_context(enable_metadata_routing=True):
        routed = {"groups": scans["pregnancy_id"]}
        scores = cross_val_score(
            QUICK, scans, scans["case"], cv=GroupKFold(3), scoring="roc_auc", params=routed
        )
    assert scores.min() > 0.65


def test_a_pickle_predicts_in_a_new_process_without_the_samplers(model, cohort):
    X = cohort[0][:5]
    code = (
        "import pickle, sys; model, X = pickle.load(sys.stdin.buffer);"
        "result = model.predict_proba(X), model.auc([30]), {'numba', 'pymc'} & set(sys.modules);"
        "pickle.dump(result, sys.stdout.buffer)"
    )
    stored = pickle.dumps((model, X))
    assert stored.count(b"sklearn_prenatal") == 1  # the estimator's class and no other
    done = subprocess.run(
        [sys.executable, "-c", code], input=stored, stdout=subprocess.PIPE, check=True
    )
    risk, auc, loaded = pickle.loads(done.stdout)
    np.testing.assert_allclose(risk, model.predict_proba(X))
    pd.testing.assert_frame_equal(auc, model.auc([30]))
    assert not loaded
