"""Call our estimators' extra methods through a Pipeline or a search.

scikit-learn's containers forward only ``predict`` and its relatives. These functions take a
fitted estimator, Pipeline, search or FrozenEstimator alike.
"""

from collections.abc import Hashable
from copy import deepcopy
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

__all__ = [
    "check_inputs",
    "conditional_centiles",
    "explain",
    "final_step",
    "last_step",
    "predict_cdf",
    "predict_curve",
    "predict_interval",
    "recalibrate",
    "report",
    "risk",
]


def steps_of(model: BaseEstimator) -> list[Any]:
    """List the estimators that data pass through in a fitted `model`, in order."""
    if isinstance(model, FrozenEstimator):
        return steps_of(model.estimator)
    if hasattr(model, "best_estimator_"):
        return steps_of(model.best_estimator_)
    if not isinstance(model, Pipeline):
        return [model]
    *transformers, last = (step for _, step in model.steps)
    active = [step for step in transformers if step not in (None, "passthrough")]
    return [part for step in (*active, last) for part in steps_of(step)]


def last_step(model: BaseEstimator) -> Any:
    """Return the estimator at the end of `model`.

    See Also
    --------
    final_step : Also transforms a table.
    """
    return steps_of(model)[-1]


def final_step(model: BaseEstimator, X: Any) -> tuple[Any, Any]:
    """Return the estimator at the end of `model`, and `X` as it reaches that estimator.

    See Also
    --------
    last_step : The estimator alone.
    """
    *transformers, last = steps_of(model)
    for step in transformers:
        X = step.transform(X)
    return last, X


def inspect_steps(model: BaseEstimator, X: Any) -> tuple[Any, Any, list[Any]]:
    """Do as `final_step`, but return the faults of cells from each step that has ``inspect``."""
    *transformers, last = steps_of(model)
    faults = []
    for step in transformers:
        if hasattr(step, "inspect"):
            X, found = step.inspect(X)
            faults += found
        else:
            X = step.transform(X)
    return last, X, faults


def predict_interval(model: BaseEstimator, X: Any, level: float = 0.9, **options: Any) -> NDArray:
    """Return each row's prediction interval, as an array of shape (n, 2).

    See Also
    --------
    sklearn_prenatal.MixedEffectsBirthWeight.predict_interval : Of birth weights.
    sklearn_prenatal.SplineElasticNetGA.predict_interval : Of gestational ages, with its options.
    """
    estimator, X = final_step(model, X)
    return estimator.predict_interval(X, level=level, **options)


def predict_cdf(model: BaseEstimator, X: Any, grams: ArrayLike) -> NDArray:
    """Return each pregnancy's probability of a birth weight of at most `grams`.

    See Also
    --------
    sklearn_prenatal.MixedEffectsBirthWeight.predict_cdf : The method that is called.
    sklearn_prenatal.SplineElasticNetGA.predict_cdf : The same for newborns, in weeks.
    """
    estimator, X = final_step(model, X)
    return estimator.predict_cdf(X, grams)


def predict_curve(model: BaseEstimator, X: Any, ga: ArrayLike, **options: Any) -> Any:
    """Return each fetus's weight at the gestational ages `ga`.

    See Also
    --------
    sklearn_prenatal.MixedEffectsBirthWeight.predict_curve : The method, with its options.
    """
    estimator, X = final_step(model, X)
    return estimator.predict_curve(X, ga, **options)


def conditional_centiles(model: BaseEstimator, X: Any) -> pd.DataFrame:
    """Return each scan's centile given the fetus's earlier scans, one column per visit.

    See Also
    --------
    sklearn_prenatal.MixedEffectsBirthWeight.conditional_centiles : The method that is called.
    """
    estimator, X = final_step(model, X)
    return estimator.conditional_centiles(X)


def report(model: BaseEstimator, X: Any) -> pd.DataFrame:
    """Return the screening report that a laboratory sends on, one row per woman.

    See Also
    --------
    sklearn_prenatal.LikelihoodRatioRiskModel.report : Describes the columns.
    """
    estimator, X, faults = inspect_steps(model, X)
    return estimator.report(X, faults=faults)


def check_inputs(model: BaseEstimator, X: Any) -> pd.DataFrame:
    """Return the notes of :func:`report` one by one, with the input that each is about.

    See Also
    --------
    sklearn_prenatal.LikelihoodRatioRiskModel.check_inputs : Describes the columns.
    """
    estimator, X, faults = inspect_steps(model, X)
    return estimator.check_inputs(X, faults=faults)


def risk(model: BaseEstimator, X: Any, condition: Hashable = None) -> pd.DataFrame:
    """Return each pregnancy's screening risk, in agreement with :func:`report`.

    See Also
    --------
    sklearn_prenatal.LikelihoodRatioRiskModel.risk : Describes the columns.
    """
    estimator, X, faults = inspect_steps(model, X)
    return estimator.risk(X, condition, faults=faults)


def explain(model: BaseEstimator, X: Any, condition: Hashable = None) -> pd.DataFrame:
    """Return each screening risk step by step, in agreement with :func:`report`.

    See Also
    --------
    sklearn_prenatal.LikelihoodRatioRiskModel.explain : Describes the columns.
    """
    estimator, X, faults = inspect_steps(model, X)
    return estimator.explain(X, condition, faults=faults)


def recalibrate(model: BaseEstimator, X: Any, y: ArrayLike) -> BaseEstimator:
    """Return a copy of `model`, recalibrated on another hospital's births.

    See Also
    --------
    sklearn_prenatal.MixedEffectsBirthWeight.recalibrate : On birth weights.
    sklearn_prenatal.SplineElasticNetGA.recalibrate : On dated babies.
    """
    estimator, X = final_step(model, X)
    return _ending_in(deepcopy(model), estimator.recalibrate(X, y))


def _ending_in(model: Any, step: BaseEstimator) -> BaseEstimator:
    """Put `step` in the place of the last one, within whatever containers surround it."""
    if isinstance(model, FrozenEstimator):
        return FrozenEstimator(_ending_in(model.estimator, step))
    if hasattr(model, "best_estimator_"):
        model.best_estimator_ = _ending_in(model.best_estimator_, step)
        return model
    if isinstance(model, Pipeline):
        *earlier, (name, last) = model.steps
        return model.set_params(steps=[*earlier, (name, _ending_in(last, step))])
    return step
