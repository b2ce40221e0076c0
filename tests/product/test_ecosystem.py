"""Every estimator works with scikit-learn's tools, as its kind allows."""

import pickle
import subprocess
import sys

import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import estimator_checks

import sklearn_prenatal as prenatal
from sklearn_prenatal.ensemble import default_library
from sklearn_prenatal.fetal import BirthWeightOutcome

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator",
    [  # the others are checked beside their topic
        prenatal.EFWTransformer(),
        prenatal.MixedEffectsBirthWeight(),
        BirthWeightOutcome(),
        prenatal.PenalizedVotingClassifier(),
        prenatal.SuperLearnerStacker(),
        prenatal.SuperLearnerStacker(default_library("regression"), cv=3),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_check_estimator(estimator):
    results = estimator_checks.check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


def test_a_search_gives_the_same_for_any_n_jobs(job):
    model = make_pipeline(job.estimator)
    if job.method == "transform":
        numbers = make_column_transformer(
            ("passthrough", make_column_selector(dtype_include="number"))
        )
        model = make_pipeline(job.estimator, numbers, DecisionTreeRegressor(random_state=0))
    params = {f"{model.steps[0][0]}__{name}": value for name, value in job.params.items()}
    scores = [
        GridSearchCV(model, {}, cv=2, n_jobs=n_jobs, refit=False, error_score="raise")
        .fit(job.X, job.y.astype(int) if job.y.dtype == bool else job.y, **params)
        .best_score_
        for n_jobs in (None, 2)
    ]
    assert scores[0] == pytest.approx(scores[1], rel=1e-9)


def test_inside_scikit_learns_wrappers(job, model):
    if job.method == "transform":
        wrapper = make_column_transformer((clone(job.estimator), list(job.X)))
        wrapper.set_output(transform="pandas").set_params(verbose_feature_names_out=False)
        pd.testing.assert_frame_equal(wrapper.fit_transform(job.X, job.y), model.transform(job.X))
        return
    scoring = "roc_auc" if is_classifier(model) else "r2"
    X, y = job.X[:120], job.y[:120]
    importance = permutation_importance(model, X, y, scoring=scoring, n_repeats=1, random_state=0)
    assert importance.importances_mean.max() > 0
    if is_classifier(model):
        with config_context(enable_metadata_routing=True):
            calibrated = CalibratedClassifierCV(job.estimator, cv=2).fit(job.X, job.y, **job.params)
            tuned = TunedThresholdClassifierCV(job.estimator, cv=2).fit(job.X, job.y, **job.params)
        assert calibrated.predict_proba(job.X)[:, 1].mean() == pytest.approx(job.y.mean(), abs=0.05)
        assert tuned.score(job.X, job.y) > 0.6


def test_pickles_work_in_a_new_process(jobs, fitted, tmp_path):
    tasks = {name: (fitted[name], job.method, job.X) for name, job in jobs.items()}
    code = (
        "import pickle, sys; tasks = pickle.load(sys.stdin.buffer); "
        "pickle.dump({n: getattr(m, f)(X) for n, (m, f, X) in tasks.items()}, sys.stdout.buffer)"
    )
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, input=pickle.dumps(tasks), stdout=subprocess.PIPE, check=True)
    for name, result in pickle.loads(done.stdout).items():
        model, method, X = tasks[name]
        pd.testing.assert_frame_equal(pd.DataFrame(result), pd.DataFrame(getattr(model, method)(X)))


def _own_classes(value):
    if isinstance(value, BaseEstimator):
        return _own_classes(vars(value))
    if type(value).__module__.startswith("sklearn_prenatal"):
        return {type(value)}
    parts = value.values() if isinstance(value, dict) else value
    is_container = isinstance(value, dict | list | tuple)
    return set().union(*map(_own_classes, parts)) if is_container else set()


def test_fitted_state_holds_no_class_of_ours_but_estimators(model):
    assert not _own_classes(model)
