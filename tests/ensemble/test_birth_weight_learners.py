"""The ensembles with Ye's learners as members, on simulated cohorts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_prenatal import PenalizedVotingClassifier, SuperLearnerStacker, pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.exceptions import InvalidValueWarning
from sklearn_prenatal.fetal import birth_weight_learners, birth_weight_outcome

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.ExtrapolationWarning")
FORMULAS = ["hadlock_1985_hc_ac_fl", "shepard_1982_bpd_ac"]
COVARIATES = ["maternal_age", "maternal_bmi", "parity", "smoking", "diabetes", "sex"]


def simulate(n, random_state=0):
    X = pivot_scans(make_fetal_growth(n, random_state=random_state), id="pregnancy_id")
    return X, X.pop("birth_weight_g").copy()


def few(outcome=None, covariates=(), **options):
    return birth_weight_learners(outcome, covariates, formulas=FORMULAS, **options)


def test_shared_work_gives_what_separate_fits_give():
    X, grams = simulate(500)
    members = few(covariates=["parity", "smoking"])
    shared = SuperLearnerStacker(members, cv=4).fit(X, grams).held_out_
    for name, member in members:
        assert_allclose(shared[name], cross_val_predict(member, X, grams, cv=4), rtol=0.003)


def test_a_warm_start_does_not_carry_a_held_out_weight():
    X, grams = simulate(300)
    X["rare"] = np.arange(len(X)) == 0  # a term that this pregnancy alone determines
    model = SuperLearnerStacker(few(covariates=["rare"]), cv=5)
    before = model.fit(X, grams).held_out_.loc[0]
    grams.iloc[0] += 1000
    assert_allclose(model.fit(X, grams).held_out_.loc[0], before, atol=5)


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
@pytest.mark.parametrize("Ensemble", [PenalizedVotingClassifier, SuperLearnerStacker])
def test_permuted_weights_cannot_be_predicted(Ensemble):
    X, grams = simulate(3000)
    grams[:] = np.random.default_rng(0).permutation(grams)
    y = birth_weight_outcome(grams)
    model = Ensemble(few("macrosomia", ["parity"]), cv=5)
    model.fit(X[:700], y[:700], birth_weight=grams[:700])
    assert roc_auc_score(y[700:], model.predict_proba(X[700:])[:, 1]) == pytest.approx(
        0.5, abs=0.05
    )
    for _, held_out in model.held_out_.items():
        assert roc_auc_score(y[:700], held_out) == pytest.approx(0.5, abs=0.09)


@pytest.mark.parametrize("Ensemble", [PenalizedVotingClassifier, SuperLearnerStacker])
def test_birth_weight_reaches_the_members_with_and_without_routing(Ensemble):
    X, grams = simulate(300)
    y = birth_weight_outcome(grams, X, "lga")
    members = few("lga", curves=["quadratic"], rule="predicted")
    model = Pipeline([("same", FunctionTransformer()), ("all", Ensemble(members, cv=3))])
    grid = {"all__penalty": ["lasso", "mcp"]}
    search = GridSearchCV(model, grid, scoring="roc_auc", cv=2, error_score="raise")
    plain = clone(search).fit(X, y, all__birth_weight=grams)
    with config_context(enable_metadata_routing=True):
        routed = search.fit(X, y, birth_weight=grams)
    assert plain.best_score_ > 0.65
    assert_allclose(routed.predict_proba(X), plain.predict_proba(X))


@pytest.mark.parametrize("n_jobs", [None, pytest.param(2, marks=pytest.mark.slow)])
def test_a_bad_value_is_told_once(n_jobs):
    X, grams = simulate(200)
    X.loc[1, "ac_mm_2"] = 0
    with pytest.warns(InvalidValueWarning, match="1 in 'ac_mm_2'") as told:
        PenalizedVotingClassifier(few("macrosomia"), penalty=None, cv=3, n_jobs=n_jobs).fit(
            X, grams > 4000, birth_weight=grams
        )
    assert len(told) == 1


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
@pytest.mark.parametrize("blank", [np.nan, 0, 9999])
def test_a_missing_birth_weight_does_not_move_the_stack(blank):
    X, grams = simulate(400)
    stack, is_blank = SuperLearnerStacker(few(), cv=4), np.arange(len(X)) % 20 == 0
    expected = clone(stack).fit(X[~is_blank], grams[~is_blank]).predict(X)
    assert_allclose(stack.fit(X, grams.mask(is_blank, blank)).predict(X), expected, rtol=0.02)
    known = r2_score(grams[~is_blank], stack.predict(X[~is_blank]))
    assert stack.score(X, grams.mask(is_blank, blank)) == pytest.approx(known)


@pytest.mark.slow
def test_processes_and_a_cluster_give_the_serial_result(dask_backend):
    X, grams = simulate(200)
    model = SuperLearnerStacker(few(), cv=KFold(3))
    serial = clone(model).fit(X, grams).summary()
    pd.testing.assert_frame_equal(model.set_params(n_jobs=2).fit(X, grams).summary(), serial)
    with dask_backend():
        pd.testing.assert_frame_equal(model.fit(X, grams).summary(), serial)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
def test_the_stack_is_as_good_as_the_member_that_cross_validation_picks():
    members, losses = birth_weight_learners("macrosomia", COVARIATES), []
    new, new_grams = simulate(5000, 100)
    for seed in range(20):
        X, grams = simulate(781, seed)
        stack = SuperLearnerStacker(members, n_jobs=2).fit(X, grams > 4000, birth_weight=grams)
        best = clone(dict(members)[stack.cv_risks_.idxmin()]).fit(X, grams > 4000, grams)
        losses.append([log_loss(new_grams > 4000, m.predict_proba(new)) for m in (stack, best)])
    of_stack, of_best = np.mean(losses, axis=0)
    print(f"Log loss: stack {of_stack:.4f}, chosen member {of_best:.4f}")
    assert of_stack <= of_best + 0.005
