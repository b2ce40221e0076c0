"""Extra methods reach the last step of a Pipeline, a search or a FrozenEstimator."""

import pytest
from numpy.testing import assert_allclose
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import EFWTransformer, MixedEffectsBirthWeight, pipeline, pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth

CONTAINERS = {
    "pipeline": lambda model, X, y: model.fit(X, y),
    "nested": lambda model, X, y: make_pipeline("passthrough", model).fit(X, y),
    "frozen": lambda model, X, y: FrozenEstimator(model.fit(X, y)),
    "search": lambda model, X, y: GridSearchCV(model, {}, cv=2).fit(X, y),
}


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.ExtrapolationWarning")
@pytest.mark.parametrize("container", CONTAINERS)
def test_recalibration_rebuilds_the_container(container):
    X = pivot_scans(make_fetal_growth(120, random_state=0), id="pregnancy_id")
    y = X.pop("birth_weight_g")
    model = CONTAINERS[container](make_pipeline(EFWTransformer(), MixedEffectsBirthWeight()), X, y)
    before = model.predict(X)
    moved = pipeline.recalibrate(model, X, 0.9 * y)
    last, weighed = pipeline.final_step(model, X)
    assert type(moved) is type(model)
    assert_allclose(moved.predict(X), last.recalibrate(weighed, 0.9 * y).predict(weighed))
    assert moved.predict(X).mean() < 0.95 * before.mean()
    assert_allclose(model.predict(X), before)
