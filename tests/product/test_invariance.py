"""scikit-learn's invariance, pickle and idempotence checks, on simulated cohorts.

The data of ``check_estimator`` are too unlike ours to exercise much.
"""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")


def test_the_result_is_informative(job, model):
    result = job.run(model, job.X)
    assert np.isfinite(result).mean() > 0.5
    assert len(np.unique(result[np.isfinite(result)].round(6))) > 20


def test_a_row_alone_gives_what_it_gives_among_others(job, model):
    alone = np.concatenate([job.run(model, job.X[row : row + 1]) for row in range(8)])
    assert_allclose(alone, job.run(model, job.X)[:8], rtol=1e-7)


def test_a_second_fit_forgets_the_first(job, model):
    half = len(job.X) // 2
    params = {name: values[:half] for name, values in job.params.items()}
    again = clone(job.estimator).fit(job.X[:half], job.y[:half], **params)
    again.fit(job.X, job.y, **job.params)
    assert_allclose(job.run(again, job.X), job.run(model, job.X), rtol=1e-9)


def test_predicting_changes_no_state(job, model):
    copy = pickle.loads(pickle.dumps(model))
    job.run(copy, job.X[:5])
    assert vars(copy).keys() == vars(model).keys()
    assert_allclose(job.run(copy, job.X), job.run(model, job.X), rtol=1e-12)


def test_an_empty_subclass_gives_the_same(job, model):
    subclass = type("Subclass", (type(model),), {})(**model.get_params(deep=False))
    subclass.fit(job.X, job.y, **job.params)
    assert_allclose(job.run(subclass, job.X), job.run(model, job.X), rtol=1e-9)


def test_a_score_refuses_targets_in_another_order(job, model):
    if job.method == "transform":
        pytest.skip("it has no score")
    assert model.score(job.X, job.y) > 0.3
    with pytest.raises(ValueError, match="different orders"):
        model.score(job.X, job.y.sample(frac=1, random_state=0))


def test_a_score_leaves_out_blank_targets(job, model):
    if job.method != "predict":
        pytest.skip("it is no regressor")
    blanks = job.y.mask(np.arange(len(job.y)) < 20)
    assert_allclose(model.score(job.X, blanks), model.score(job.X[20:], job.y[20:]))
