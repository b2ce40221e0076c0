"""Placental metabolites (Piekos et al. 2025) and plasma proteins (Ghaemi et al. 2019)."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler
from sklearn_prenatal.exceptions import FallbackWarning, PrenatalWarning
from sklearn_prenatal.newborn import preterm_rate, rescale_for_laboratory
from sklearn_prenatal.pipeline import predict_interval, recalibrate

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.MissingDataWarning")


def pipeline(**options):
    return make_pipeline(TukeyParetoScaler(), SplineElasticNetGA(**options))


@pytest.fixture(scope="module")
def placenta(shared):
    table = pd.read_csv(shared("data/placenta_metabolites.csv"))
    return table.iloc[:, 3:], table["ga_delivery_weeks"], table["biobank"] == "A"


@pytest.mark.parametrize(
    ("n_columns", "most"), [(2, 1.40), pytest.param(None, 1.50, marks=pytest.mark.slow)]
)
def test_cross_validated_error_of_models_1_and_3(placenta, n_columns, most):
    X, y, _ = placenta
    folds = [KFold(10, shuffle=True, random_state=seed) for seed in range(5)]
    predicted = [cross_val_predict(pipeline(), X.iloc[:, :n_columns], y, cv=cv) for cv in folds]
    error = np.abs(predicted - y.to_numpy()).mean()
    print(f"Placenta, {n_columns or 'all'} columns: MAE {error:.3f}")
    assert error <= most


def test_bias_from_biobank_a_to_b_with_every_term_penalised(placenta):
    X, y, in_a = placenta
    model = pipeline(unpenalized=()).fit(X[in_a], y[in_a])
    assert abs((model.predict(X[~in_a]) - y[~in_a]).mean()) < 0.5


@pytest.mark.parametrize("from_a", [True, False], ids=["A to B", "B to A"])
def test_thirty_dated_babies_move_a_model_between_biobanks(placenta, from_a):
    """45% of biobank B is growth-restricted against 11% of A, and the analytes say little."""
    X, y, in_a = placenta
    model = pipeline().fit(X[in_a == from_a], y[in_a == from_a])
    X, y = X[in_a != from_a], y[in_a != from_a]
    with pytest.warns(FallbackWarning, match="analytes explain"):
        rate = preterm_rate(model, X, n_bootstrap=200, random_state=0).iloc[0]
    assert rate["lower"] < (y < 37).mean() < rate["upper"]
    biases = []
    for dated, rest in ShuffleSplit(30, train_size=30, random_state=0).split(X):
        local = recalibrate(model, X.iloc[dated], y.iloc[dated])
        biases.append((local.predict(X.iloc[rest]) - y.iloc[rest]).mean())
    before = (model.predict(X) - y).mean()
    print(f"Placenta: bias {before:+.2f}, with 30 dated {np.mean(np.abs(biases)):.2f} either way")
    print(f"Placenta: {(y < 37).mean():.2f} preterm; undated {rate.round(2).tolist()}")
    assert np.mean(np.abs(biases)) < 0.5


def test_intervals_given_age_cover_preterm_births_in_north_carolina(shared):
    table = pd.read_csv(shared("data/north_carolina_births.csv")).dropna(subset="ga_delivery_weeks")
    X, y = table[["sex", "birth_weight_g"]], table["ga_delivery_weeks"].to_numpy()
    limits = np.empty((len(y), 2))
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        model = pipeline().fit(X.iloc[train], y[train])
        limits[test] = predict_interval(model, X.iloc[test], given="age")
    covered = (limits[:, 0] <= y) & (y <= limits[:, 1])
    early, late = covered[y < 37].mean(), covered[y >= 41].mean()
    width = np.diff(limits).mean()
    print(f"North Carolina: {early:.2f} preterm, {late:.2f} from 41, {width:.1f} weeks wide")
    assert min(early, late) >= 0.9


def test_rescaling_birth_weight_erases_prematurity(placenta):
    X, y, in_a = placenta
    model = pipeline().fit(X[in_a], y[in_a])
    paper = rescale_for_laboratory(model, X[~in_a], align="all", birth_weight=True)
    assert (paper.predict(X[~in_a]) - y[~in_a]).mean() > 1.4


# Fences from two dozen rows are narrow for some of 1,300 proteins.
@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.ExtrapolationWarning")
def test_the_proteome_is_refused_with_a_way_out_that_works(shared):
    table = pd.read_csv(shared("data/pregnancy_proteome_clock.csv"))
    X, y = table.iloc[:, 3:], table["ga_weeks"]
    with pytest.raises(ValueError, match=r"terms.*GB.*interactions=False"):
        pipeline().fit(X, y)
    folds = {"cv": GroupKFold(2), "groups": table["pregnancy_id"]}
    predicted = cross_val_predict(pipeline(interactions=False), X, y, **folds)
    assert abs(predicted - y).mean() < abs(y.median() - y).mean()


def test_the_files_are_accepted_with_their_other_columns(shared):
    table = pd.read_csv(shared("data/pregnancy_proteome_clock.csv")).drop(columns="ga_weeks")
    assert list(TukeyParetoScaler().fit_transform(table)) == list(table)[2:]
    table = pd.read_csv(shared("data/placenta_metabolites.csv")).drop(columns="ga_delivery_weeks")
    with pytest.warns(PrenatalWarning, match=r"\['biobank', 'condition'\].*left out"):
        assert list(TukeyParetoScaler().fit_transform(table)) == list(table)[2:]
