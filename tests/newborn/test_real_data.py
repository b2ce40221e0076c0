"""Placental metabolites (Piekos et al. 2025) and plasma proteins (Ghaemi et al. 2019)."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler
from sklearn_prenatal.exceptions import PrenatalWarning
from sklearn_prenatal.newborn import rescale_for_laboratory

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


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"unpenalized": ()}, id="all penalised"),
        pytest.param(
            {},
            id="default",
            marks=pytest.mark.xfail(
                raises=AssertionError,
                strict=True,
                reason="45% of biobank B is growth-restricted against 11% of A, and the default "
                "model goes by birth weight alone there: the bias is -1.15 weeks.",
            ),
        ),
    ],
)
def test_bias_from_biobank_a_to_b(placenta, options):
    X, y, in_a = placenta
    model = pipeline(**options).fit(X[in_a], y[in_a])
    bias = (model.predict(X[~in_a]) - y[~in_a]).mean()
    print(f"Biobank A to B, {options}: bias {bias:+.2f}")
    assert abs(bias) < 0.5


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
