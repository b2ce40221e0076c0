"""The screening estimators among scikit-learn's tools."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import (
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sklearn_prenatal import CrossTrimesterRatio, LikelihoodRatioRiskModel, MoMTransformer
from sklearn_prenatal.datasets import make_screening_cohort

# The checks' classes are tiny and their arrays hold zeros, which rightly brings our warnings.
ignore_ours = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")


def own_model():
    return make_pipeline(MoMTransformer(), LikelihoodRatioRiskModel())


@ignore_ours
@pytest.mark.parametrize("kind", [LikelihoodRatioRiskModel, MoMTransformer, CrossTrimesterRatio])
def test_check_estimator(kind):
    results = estimator_checks.check_estimator(kind(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@ignore_ours
@pytest.mark.parametrize("kind", [MoMTransformer, CrossTrimesterRatio])
def test_feature_names_and_set_output(kind):
    estimator_checks.check_transformer_get_feature_names_out(kind.__name__, kind())
    estimator_checks.check_get_feature_names_out_error(kind.__name__, kind())
    estimator_checks.check_set_output_transform(kind.__name__, kind())


@pytest.mark.slow
def test_a_grid_search_is_the_same_in_parallel(cohort):
    grid = {"likelihoodratioriskmodel__covariance": ["full", "diagonal"]}
    serial, parallel = (
        GridSearchCV(own_model(), grid, scoring="roc_auc", cv=3, n_jobs=n_jobs).fit(*cohort)
        for n_jobs in (1, 2)
    )
    assert_allclose(parallel.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"])
    assert serial.best_score_ > 0.95


@pytest.mark.parametrize("name", ["prc3", "fmf_combined"])
def test_clones_of_a_published_model_cross_validate(cohort, name):
    X, y = cohort
    model = LikelihoodRatioRiskModel.from_published(name)
    assert cross_val_score(model, X, y, scoring="roc_auc", cv=3).min() > 0.95
    assert_allclose(clone(model).fit(X, y).likelihood_ratio(X), model.likelihood_ratio(X))
    assert_allclose(clone(model).fit(X).predict_proba(X), model.predict_proba(X))


def test_cross_val_predict_keeps_four_conditions_apart(fmf):
    X = make_screening_cohort(600, affected_share=0.6, random_state=0)
    risks = cross_val_predict(fmf, X, X.pop("karyotype"), cv=3, method="predict_proba")
    assert_allclose(risks, fmf.predict_proba(X))


def test_own_moms_feed_a_published_model(cohort, fmf):
    X, y = cohort
    other_assay = X.assign(pappa=X["pappa"] * 1000)
    pipeline = make_pipeline(MoMTransformer(), clone(fmf)).fit(other_assay, y)
    logs = np.log([pipeline.predict_proba(other_assay)[:, 1], fmf.risk(X)["risk"]])
    assert np.median(abs(logs[0] - logs[1])) < 0.25


def test_meta_estimators(cohort):
    X, y = cohort
    calibrated = CalibratedClassifierCV(own_model(), cv=3).fit(X, y)
    assert calibrated.score(X, y) > 0.85
    assert TunedThresholdClassifierCV(own_model(), cv=3).fit(X, y).score(X, y) > 0.85
    options = {"scoring": "roc_auc", "n_repeats": 2, "random_state": 0}
    importance = permutation_importance(own_model().fit(X, y), X, y, **options).importances_mean
    assert X.columns[importance.argmax()] == "nt"


def test_in_a_column_transformer(cohort):
    X, y = cohort
    columns = make_column_transformer(
        (MoMTransformer(), ["crl", "pappa"]), verbose_feature_names_out=False
    )
    result = columns.set_output(transform="pandas").fit_transform(X, y)
    assert list(result) == ["crl", "pappa", "pappa_mom"]
    assert result["pappa_mom"][~y].median() == pytest.approx(1)


def test_fitting_on_nullable_and_polars_tables(cohort):
    X, y = cohort
    expected = own_model().fit(X, y).predict_proba(X)
    nullable = own_model().fit(X.convert_dtypes(), y.astype("boolean"))
    assert_allclose(nullable.predict_proba(X), expected)
    polars = pytest.importorskip("polars")
    table = polars.DataFrame(X.to_dict("list"))
    assert_allclose(
        own_model().fit(table, polars.Series(y.tolist())).predict_proba(table), expected
    )


def test_pickles_open_in_a_new_process_without_heavy_imports(cohort, fmf, tmp_path):
    X, y = cohort
    models = [own_model().fit(X, y), fmf]
    path = tmp_path / "models.pickle"
    path.write_bytes(pickle.dumps((X, [(model, model.predict_proba(X)) for model in models])))
    script = """
import pathlib, pickle, sys
X, pairs = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())
assert all(abs(model.predict_proba(X) - risks).max() < 1e-12 for model, risks in pairs)
assert not {"numba", "matplotlib", "statsmodels", "pymc"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, path], check=True)
