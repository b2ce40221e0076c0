"""The ensembles with scikit-learn's own estimators as members."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_friedman1
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import StackingRegressor, VotingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from statsmodels.discrete.discrete_model import Logit

from sklearn_prenatal import PenalizedVotingClassifier, SuperLearnerStacker
from sklearn_prenatal.ensemble import default_library
from sklearn_prenatal.exceptions import FallbackWarning

X, Y = make_classification(300, 6, n_informative=4, flip_y=0.1, random_state=0)
MEMBERS = [("lr", LogisticRegression()), ("nb", GaussianNB()), ("knn", KNeighborsClassifier(15))]
both = pytest.mark.parametrize("Ensemble", [PenalizedVotingClassifier, SuperLearnerStacker])


class Recaller(ClassifierMixin, BaseEstimator):
    """Fails if it is asked about a value of the first column that it was trained on."""

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), X[:, 0]
        return self

    def predict(self, X):
        assert not np.isin(X[:, 0], self.seen_).any()
        return (X[:, 1] > 0).astype(int)


def test_unpenalised_regression_is_scikit_learns_stacking():
    X, y = make_friedman1(200, random_state=0)
    members = default_library("regression")
    ours = SuperLearnerStacker(members, penalty=None, cv=5).fit(X, y)
    theirs = StackingRegressor(members, LinearRegression(positive=True), cv=5).fit(X, y)
    assert is_regressor(ours)
    assert not hasattr(ours, "predict_proba")
    assert_allclose(ours.weights_, theirs.final_estimator_.coef_, atol=1e-5)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)


def test_the_logistic_meta_learner_takes_held_out_logits():
    ours = SuperLearnerStacker(MEMBERS, penalty=None, positive=False, cv=5).fit(X, Y)
    held_out = [cross_val_predict(m, X, Y, cv=5, method="predict_proba")[:, 1] for _, m in MEMBERS]
    clipped = np.clip(np.column_stack(held_out), 1e-4, 1 - 1e-4)
    meta = Logit(Y, np.column_stack([np.ones(len(Y)), logit(clipped)])).fit(disp=False)
    assert is_classifier(ours)
    assert_allclose(ours.held_out_.T, held_out)
    assert_allclose([ours.intercept_, *ours.weights_], meta.params, atol=1e-4)
    assert_allclose(ours.summary()["risk"], [log_loss(Y, column) for column in clipped.T])


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_voting_without_selection_is_scikit_learns(voting):
    words = np.array(["no", "yes"])[Y]
    ours = PenalizedVotingClassifier(MEMBERS, penalty=None, voting=voting, cv=3).fit(X, words)
    theirs = VotingClassifier(MEMBERS, voting=voting).fit(X, words)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@both
@pytest.mark.parametrize("penalty", ["lasso", "scad", "mcp"])
def test_duplicate_and_constant_members_are_not_kept(Ensemble, penalty):
    extra = [
        ("twin", KNeighborsClassifier(15)),
        ("zero", DummyClassifier(strategy="constant", constant=0)),
    ]
    model = Ensemble([*MEMBERS, *extra, ("svm", LinearSVC())], penalty=penalty, cv=5).fit(X, Y)
    table = model.summary()
    assert table.loc[["twin", "zero"], "status"].eq("not selected").all()
    assert list(model.named_estimators_) == table.index[table["weight"] > 0].tolist()
    assert model.score(X, Y) > 0.7


def test_an_empty_selection_falls_back():
    members = [("a", DummyClassifier(strategy="constant", constant=0))]
    with pytest.warns(FallbackWarning, match="training mean"):
        stack = SuperLearnerStacker(members).fit(X, Y)
    assert_allclose(stack.predict_proba(X)[:, 1], Y.mean())
    with pytest.warns(FallbackWarning, match="'a', with the least risk, votes alone"):
        assert not PenalizedVotingClassifier(members).fit(X, Y).predict(X).any()


def test_separable_classes_give_finite_weights():
    y = (X[:, 0] > 0).astype(int)
    apart = np.column_stack([X[:, 0] + 3 * y, X[:, 1]])
    with pytest.warns(FallbackWarning, match="separate"):
        plain = SuperLearnerStacker(MEMBERS, penalty=None).fit(apart, y)
    for model in (plain, SuperLearnerStacker(MEMBERS, penalty="scad").fit(apart, y)):
        assert np.isfinite(model.weights_).all()
        assert model.score(apart, y) == 1


@both
def test_a_failing_member_is_named_or_dropped(Ensemble):
    members = [*MEMBERS, ("greedy", KNeighborsClassifier(10_000))]
    with pytest.raises(ValueError, match="Member 'greedy' failed"):
        Ensemble(members, cv=3).fit(X, Y)
    with pytest.warns(FallbackWarning, match="greedy"):
        model = Ensemble(members, cv=3, on_error="drop").fit(X, Y)
    assert model.summary().loc["greedy", "status"] == "failed"
    assert_allclose(model.predict_proba(X), Ensemble(MEMBERS, cv=3).fit(X, Y).predict_proba(X))


@both
def test_no_group_is_on_both_sides(Ensemble):
    groups = np.arange(len(X)) % 40
    data = np.column_stack([groups, Y + X[:, 0] / 3 - 0.5])
    model = Ensemble([("recaller", Recaller())], cv=4)
    model.fit(data, Y, groups=groups)
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(model, {"cv": [3]}, cv=GroupKFold(2), error_score="raise")
        search.fit(data, Y, groups=groups)
    with pytest.raises(AssertionError):
        model.fit(data, Y)
    with pytest.raises(ValueError, match="group on both sides"):
        model.set_params(cv=list(KFold(3).split(X))).fit(data, Y, groups=groups)


def test_weights_reach_the_members_that_take_them():
    weights = 1 + 4 * Y
    with pytest.warns(FallbackWarning, match="'knn', take no sample_weight"):
        model = PenalizedVotingClassifier(MEMBERS, penalty=None).fit(X, Y, sample_weight=weights)
    assert_allclose(model.named_estimators_.lr.coef_, LogisticRegression().fit(X, Y, weights).coef_)
    with pytest.raises(TypeError, match="No member takes the fit argument 'weights'"):
        model.fit(X, Y, weights=weights)


def test_splits_need_not_partition_the_rows():
    model = SuperLearnerStacker(MEMBERS, cv=ShuffleSplit(4, test_size=0.3, random_state=0))
    assert model.fit(X, Y).held_out_.shape == (360, 3)


def test_members_are_parameters():
    model = SuperLearnerStacker(MEMBERS, cv=3)
    changed = clone(model).set_params(knn__n_neighbors=3, nb=LinearSVC())
    assert changed.get_params()["knn__n_neighbors"] == 3
    assert isinstance(changed.get_params()["nb"], LinearSVC)
    assert MEMBERS[2][1].n_neighbors == 15
    for members, cause in [(MEMBERS * 2, "distinct"), ([GaussianNB()], "pairs")]:
        with pytest.raises(ValueError, match=cause):
            SuperLearnerStacker(members).fit(X, Y)
    with pytest.raises(ValueError, match="must be classifiers"):
        SuperLearnerStacker([*MEMBERS, ("line", LinearRegression())]).fit(X, Y)
    with pytest.raises(ValueError, match="default_library"):
        SuperLearnerStacker().fit(X, X[:, 0])


def test_memory_never_returns_another_tables_fits(tmp_path, capsys):
    cached = SuperLearnerStacker(MEMBERS, cv=3, memory=str(tmp_path), verbose=1)
    for data in (X, X, X[:, :4]):
        expected = SuperLearnerStacker(MEMBERS, cv=3).fit(data, Y).summary()
        pd.testing.assert_frame_equal(cached.fit(data, Y).summary(), expected)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(("other_effect", "is_blended"), [(0.0, False), (0.5, True)])
def test_a_preferred_member_stays_alone_unless_a_blend_is_clearly_better(other_effect, is_blended):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 6))
    y = X[:, 0] + other_effect * X[:, 1] + rng.normal(size=len(X))
    names = ["default", *"abcde"]
    members = [
        (name, make_pipeline(make_column_transformer(("passthrough", [k])), LinearRegression()))
        for k, name in enumerate(names)
    ]
    stack = SuperLearnerStacker(members, cv=5).fit(X, y)
    if is_blended:
        blend = SuperLearnerStacker(members, prefer=None, cv=5).fit(X, y)
        assert stack.weights_["a"] > 0.5
        assert_allclose(stack.weights_, blend.weights_)
    else:
        slope, intercept = np.polyfit(stack.held_out_["default"], y, 1)
        assert_allclose([*stack.weights_, stack.intercept_], [slope, *[0] * 5, intercept], 1e-4)
    with pytest.raises(ValueError, match="prefer"):
        stack.set_params(prefer="defualt").fit(X, y)
