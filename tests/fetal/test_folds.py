"""Fitting many folds at once gives what fitting each one gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import BirthWeightClassifier, EFWTransformer, MixedEffectsBirthWeight
from sklearn_prenatal._folds import fit_folds, ignored_targets
from sklearn_prenatal.fetal import BirthWeightOutcome
from sklearn_prenatal.tables import AsOf

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
TRAIN, TEST = np.arange(300), np.arange(300, 400)


class Heir(MixedEffectsBirthWeight):
    pass


class Doubled(MixedEffectsBirthWeight):
    def predict(self, X):
        return 2 * super().predict(X)


def ridge(*first):
    columns = make_column_transformer((SimpleImputer(), ["ac_mm_2", "ga_weeks_2"]))
    return make_pipeline(*first, columns, Ridge())


def held_out(model, X, y):
    return next(fit_folds(model, X, y, [TRAIN])).predict(TEST)


def test_subclasses_give_their_own_answers(weighed):
    X, y = weighed[0], np.where(np.arange(400) % 20, weighed[1], 0)
    expected = held_out(MixedEffectsBirthWeight(), X, y)
    alone = MixedEffectsBirthWeight().fit(X.iloc[TRAIN], y[TRAIN]).predict(X.iloc[TEST])
    assert_allclose(expected, alone, rtol=0.005)
    assert_allclose(held_out(Heir(), X, y), expected)
    assert_allclose(held_out(Doubled(), X, y), 2 * alone)
    assert ignored_targets(Heir(), X, y).tolist() == (y == 0).tolist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rule": "predicted"},
        {"regressor": make_pipeline(AsOf(34), EFWTransformer(), Heir())},
        {"regressor": make_pipeline(EFWTransformer(), Doubled())},
        {"regressor": ridge()},
        {"regressor": ridge(AsOf(34))},
    ],
)
def test_a_classifiers_fold_is_its_fit(options, cohort):
    X, grams = cohort[0], cohort[1].to_numpy()
    outcome = BirthWeightOutcome("lga", chart="intergrowth_newborn")
    y = clone(outcome).fit(X, grams).label(X, grams).fillna(0).to_numpy()
    model = BirthWeightClassifier(outcome=outcome, **options)
    fold = next(model.fit_folds(X, y, [TRAIN], birth_weight=grams))
    assert not hasattr(model, "classes_")
    model.fit(X.iloc[TRAIN], y[TRAIN], birth_weight=grams[TRAIN])
    assert_allclose(fold.probability(TEST, 1), model.predict_proba(X.iloc[TEST])[:, 1], atol=0.02)


@pytest.mark.parametrize("curve", ["spline", "logistic", "quadratic"])
def test_held_out_weights_do_not_reach_their_predictions(curve, weighed):
    X, y = weighed[0], weighed[1].to_numpy()
    test, train = np.split(np.arange(400), [40])
    # One covariate is seen only in a held-out row, and another also in two training rows.
    X = X.assign(unseen=np.arange(400) == 0, rare=np.isin(np.arange(400), [1, 50, 51]))
    heavier = np.where(np.arange(400) < 2, 1.3 * y, y)
    for covariates, rows in [(["rare"], train), (["rare", "unseen"], train), ([], train // 2 * 2)]:
        model = MixedEffectsBirthWeight(curve, covariates=covariates)
        alone = clone(model).set_params(covariates=covariates[:1]).fit(X.iloc[rows], y[rows])
        fold = next(fit_folds(model, X, heavier, [rows]))
        assert_allclose(fold.predict(test), alone.predict(X.iloc[test]), rtol=0.005)
