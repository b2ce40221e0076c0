"""Call our estimators' extra methods through a Pipeline or a search.

scikit-learn's containers forward only ``predict`` and its relatives. These functions take a
fitted estimator, Pipeline, search or FrozenEstimator alike.
"""

from copy import deepcopy
from typing import Any

from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

__all__ = ["final_step", "predict_cdf", "predict_curve", "predict_interval", "recalibrate"]


def final_step(model: BaseEstimator, X: Any) -> tuple[Any, Any]:
    """Return the estimator at the end of `model`, and `X` as it reaches that estimator."""
    if isinstance(model, FrozenEstimator):
        return final_step(model.estimator, X)
    if hasattr(model, "best_estimator_"):
        return final_step(model.best_estimator_, X)
    if not isinstance(model, Pipeline):
        return model, X
    for _, step in model.steps[:-1]:
        if step is not None and step != "passthrough":
            X = step.transform(X)
    return final_step(model.steps[-1][1], X)


def predict_interval(model: BaseEstimator, X: Any, level: float = 0.9) -> NDArray:
    """Return each row's prediction interval, as an array of shape (n, 2)."""
    estimator, X = final_step(model, X)
    return estimator.predict_interval(X, level=level)


def predict_cdf(model: BaseEstimator, X: Any, grams: ArrayLike) -> NDArray:
    """Return each pregnancy's probability of a birth weight of at most `grams`."""
    estimator, X = final_step(model, X)
    return estimator.predict_cdf(X, grams)


def predict_curve(model: BaseEstimator, X: Any, ga: ArrayLike, **options: Any) -> Any:
    """Return each fetus's weight at the gestational ages `ga`."""
    estimator, X = final_step(model, X)
    return estimator.predict_curve(X, ga, **options)


def recalibrate(model: BaseEstimator, X: Any, y: ArrayLike) -> BaseEstimator:
    """Return a copy of `model`, recalibrated on another hospital's births."""
    model = deepcopy(model)
    estimator, X = final_step(model, X)
    vars(estimator).update(vars(estimator.recalibrate(X, y)))
    return model
