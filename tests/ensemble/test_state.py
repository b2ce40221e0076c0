"""Threads, subclasses, dropped members and metadata routing, on simulated data."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import (
    EFWTransformer,
    MixedEffectsBirthWeight,
    PenalizedVotingClassifier,
    SuperLearnerStacker,
    pivot_scans,
)
from sklearn_prenatal._folds import RefittedFold, fit_folds
from sklearn_prenatal._warnings import warn
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.exceptions import MissingDataWarning

X, Y = make_classification(150, 4, flip_y=0.1, random_state=0)
MEMBERS = [("lr", LogisticRegression()), ("nb", GaussianNB())]
SCANS = pivot_scans(make_fetal_growth(200, random_state=0), id="pregnancy_id")
GRAMS = SCANS.pop("birth_weight_g")
both = pytest.mark.parametrize("Ensemble", [PenalizedVotingClassifier, SuperLearnerStacker])
quiet = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")


class Echo(RegressorMixin, BaseEstimator):
    """Predicts its first column. A test may set `while_predicting` on a fitted one."""

    def fit(self, X, y):
        self.filters_ = warnings.filters
        return self

    def while_predicting(self):
        pass

    def predict(self, X):
        self.while_predicting()
        return X[:, 0]


class Empty(MixedEffectsBirthWeight):
    pass


class HeavierFit(MixedEffectsBirthWeight):
    def fit(self, X, y):
        return super().fit(X, 1.1 * np.asarray(y))


class HeavierPrediction(MixedEffectsBirthWeight):
    def predict(self, X):
        assert isinstance(X, pd.DataFrame)
        return super().predict(X) + 300


class Learning(EFWTransformer):
    def fit(self, X, y=None):
        assert len(X) < len(SCANS)
        return super().fit(X, y)


def stack_of(regressor, grams=GRAMS):
    member = make_pipeline(EFWTransformer(), regressor)
    # Without a penalty, whose level is a discrete choice, the stack is continuous in its member.
    return SuperLearnerStacker([("only", member)], penalty=None, cv=3).fit(SCANS, grams)


def test_threads_keep_their_own_warnings_and_leave_the_filters_alone():
    model, barrier = SuperLearnerStacker([("echo", Echo())]).fit(X, X[:, 0]), Barrier(4)

    def meet_and_warn():
        barrier.wait(timeout=60)
        assert warnings.filters is filters
        warn("A scan is blank.", MissingDataWarning)

    model.named_estimators_.echo.while_predicting = meet_and_warn
    with pytest.warns(MissingDataWarning) as told, ThreadPoolExecutor(4) as pool:
        filters = warnings.filters
        list(pool.map(model.predict, [X] * 4))
    assert [str(item.message) for item in told] == ["A scan is blank."] * 4


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_fitting_in_this_process_leaves_the_filters_alone(n_jobs):
    with joblib.parallel_config(backend="threading"):
        model = SuperLearnerStacker([("echo", Echo())], n_jobs=n_jobs).fit(X, X[:, 0])
    assert model.named_estimators_.echo.filters_ is warnings.filters


@quiet
def test_a_subclass_or_a_search_ignores_the_weights_that_the_class_does():
    coded = GRAMS.mask(np.arange(len(GRAMS)) % 20 == 0, 0)
    expected = stack_of(MixedEffectsBirthWeight(), coded).predict(SCANS)
    assert np.mean(expected - GRAMS) == pytest.approx(0, abs=30)
    assert_allclose(stack_of(Empty(), coded).predict(SCANS), expected)
    search = GridSearchCV(MixedEffectsBirthWeight(), {}, cv=2)
    assert_allclose(stack_of(search, coded).predict(SCANS), expected, rtol=0.003)


@quiet
@pytest.mark.parametrize("regressor", [HeavierFit(), HeavierPrediction()])
def test_an_override_is_honoured(regressor):
    expected = cross_val_predict(make_pipeline(EFWTransformer(), regressor), SCANS, GRAMS, cv=3)
    assert_allclose(stack_of(regressor).held_out_["only"], expected)


@quiet
@pytest.mark.parametrize(
    ("transformer", "is_refitted"), [(EFWTransformer, False), (Learning, True)]
)
def test_work_is_shared_unless_a_step_overrides_fit(transformer, is_refitted):
    member = make_pipeline(transformer(), Empty())
    (fold,) = fit_folds(member, SCANS, GRAMS.to_numpy(), [np.arange(150)])
    assert isinstance(fold, RefittedFold) == is_refitted


@both
def test_a_dropped_member_is_as_if_absent(Ensemble):
    model = clone(Ensemble(MEMBERS, cv=3).set_params(lr="drop"))
    assert model.get_params()["lr"] == "drop"
    expected = Ensemble(MEMBERS[1:], cv=3).fit(X, Y)
    for is_routed in (False, True):
        with config_context(enable_metadata_routing=is_routed):
            pd.testing.assert_frame_equal(model.fit(X, Y).summary(), expected.summary())
    with pytest.raises(ValueError, match="All estimators are dropped"):
        model.set_params(nb="drop").fit(X, Y)


def test_a_stack_of_regressors_stays_one_without_its_first_member():
    model = SuperLearnerStacker([("gone", "drop"), ("echo", Echo())], penalty=None)
    assert_allclose(model.fit(X, X[:, 0]).predict(X), X[:, 0], atol=1e-5)


@both
@pytest.mark.parametrize("members", [None, MEMBERS])
def test_sample_weight_is_requested_by_default(Ensemble, members):
    weights, model = 1 + 2 * Y, Ensemble(members, cv=3)
    expected = clone(model).fit(X, Y, sample_weight=weights).held_out_
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(model).fit(X, Y, sample_weight=weights)
        scores = cross_val_score(routed, X, Y, cv=2, params={"sample_weight": weights})
    assert_allclose(routed[-1].held_out_, expected)
    assert scores.min() > 0.6


@both
@pytest.mark.parametrize("bad", [{"penalty": "ridge"}, {"on_error": 1}, {"cv": 1}, {"n_jobs": "2"}])
def test_a_bad_parameter_is_named(Ensemble, bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        Ensemble(**bad).fit(X, Y)
