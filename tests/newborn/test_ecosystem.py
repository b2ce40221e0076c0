import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks

from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler
from sklearn_prenatal.newborn import HemoglobinRatio, preterm_rate, rescale_for_laboratory


# The checks feed NaN and negative numbers, which rightly bring our warnings.
@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
@checks.parametrize_with_checks([TukeyParetoScaler(), SplineElasticNetGA(), HemoglobinRatio()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


# The set_output checks mix named and unnamed input on purpose.
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        checks.check_dataframe_column_names_consistency,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_get_feature_names_out_error,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_set_output_transform_polars,
    ],
)
def test_scaler_names_and_output(check):
    check("TukeyParetoScaler", TukeyParetoScaler())


def test_model_feature_names():
    checks.check_dataframe_column_names_consistency("SplineElasticNetGA", SplineElasticNetGA())


def test_search_in_two_processes(model, simulate):
    X, y = simulate(1000)
    grid = {"splineelasticnetga__n_splines": [0, 2], "tukeyparetoscaler__k": [1.5, 3]}
    serial, search = (GridSearchCV(model, grid, cv=2, n_jobs=n).fit(X, y) for n in (1, 2))
    assert_allclose(search.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"])
    assert search.best_score_ > 0.5
    rates = [preterm_rate(m, X, method="count") for m in (search, search.best_estimator_)]
    assert_allclose(*rates)
    moved = X.assign(TYR=X["TYR"] * 10)
    assert_allclose(rescale_for_laboratory(search, moved).predict(moved), search.predict(X))


def test_column_transformer_and_importance(model, simulate):
    X, y = simulate(1000)
    options = {"remainder": "passthrough", "verbose_feature_names_out": False}
    columns = make_column_transformer((TukeyParetoScaler(), list(X)[2:]), **options)
    pipeline = make_pipeline(columns.set_output(transform="pandas"), clone(model[-1])).fit(X, y)
    assert_allclose(pipeline.predict(X), clone(model).fit(X, y).predict(X), atol=1e-3)
    importance = permutation_importance(model, X, y, n_repeats=1, random_state=0).importances_mean
    assert importance[X.columns.isin(model[-1].knots_)].min() > importance[-3:].max()


def test_a_pickle_predicts_in_a_new_process_without_the_solver(model, simulate, project_root):
    X, _ = simulate(5)
    script = (
        "import pickle, sys; model, X = pickle.load(sys.stdin.buffer); print(*model.predict(X));"
        "assert not {'numba', 'skglm', 'matplotlib'} & set(sys.modules)"
    )
    options = {"input": pickle.dumps((model, X)), "stdout": subprocess.PIPE, "cwd": project_root}
    output = subprocess.run([sys.executable, "-c", script], check=True, **options).stdout
    assert_allclose(np.array(output.split(), dtype=float), model.predict(X))
