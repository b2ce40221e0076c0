"""A laboratory's export, with its own headers, its ids and its outcomes."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler
from sklearn_prenatal.datasets import make_newborn_screening
from sklearn_prenatal.exceptions import PrenatalWarning
from sklearn_prenatal.newborn import HemoglobinRatio, refit_for_laboratory


@pytest.fixture(scope="module", params=["pipeline", "alone"])
def clean(request, simulate):
    X, y = simulate(300)
    model = SplineElasticNetGA(n_splines=1, interactions=False, tol=1e-9)
    if request.param == "pipeline":
        model = make_pipeline(TukeyParetoScaler(), model)
    return X, y, model.fit(X, y), model.predict(X)


def with_option(model, name, value, steps=slice(None)):
    keys = [key for key in model.get_params() if key.rpartition("__")[2] == name]
    return clone(model).set_params(**dict.fromkeys(keys[steps], value))


@pytest.mark.parametrize(
    "names",
    [
        {"sex": "Gender", "birth_weight": "Birthweight"},
        {"sex": "Baby's sex", "birth_weight": "BW (g)", "hb_ratio": "Haemoglobin ratio"},
    ],
)
def test_ordinary_headers_are_read(clean, names):
    X, y, model, expected = clean
    typed = X.rename(columns=names)
    assert_allclose(model.predict(typed), expected)
    assert_allclose(clone(model).fit(typed, y).predict(X), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "typed"),
    [("birth_weight", "birth_wieght"), ("birth_weight", "weight_g"), ("sex", "sex_cd")],
)
def test_a_near_miss_is_refused_until_it_is_mapped_or_dismissed(clean, name, typed):
    X, y, model, expected = clean
    renamed = X.rename(columns={name: typed})
    with pytest.raises(ValueError, match=f"'{typed}'.*resembles '{name}'"):
        clone(model).fit(renamed, y)
    with pytest.raises(ValueError, match=f"'{typed}'.*resembles '{name}'"):
        model.predict(renamed)
    first = slice(1)
    mapped = with_option(model, "columns", {typed: name}, first).fit(renamed, y)
    assert_allclose(mapped.predict(renamed), expected, atol=1e-6)
    dismissed = with_option(model, "columns", {typed: None}, first).fit(renamed, y)
    assert_allclose(
        dismissed.predict(renamed), clone(model).fit(X.drop(columns=name), y).predict(X)
    )


def test_ids_and_dates_are_no_analytes(clean):
    X, y, model, expected = clean
    born = pd.Timestamp("2025-01-01") + pd.to_timedelta((7 * y).round(), unit="D")
    leaks = {"sample_no": y.rank(), "Lab no": "A1", "month": y // 1, "Date of birth": born}
    export = pd.concat([pd.DataFrame(leaks | {"received": born}), X], axis=1)
    refit = clone(model).fit(export, y)
    assert_allclose(refit.predict(export), expected, atol=1e-6)
    assert_allclose(refit.predict(X), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["preterm", "Preterm birth", "NICU admission", "apgar_5"])
def test_a_fact_of_the_birth_is_used_only_when_asked_for(clean, name):
    X, y, model, expected = clean
    export = X.assign(**{name: 1 * (y < 37)})
    with pytest.warns(PrenatalWarning, match=f"{name}.*left out") as caught:
        refit = clone(model).fit(export, y)
    assert len(caught) == 1
    assert_allclose(refit.predict(export), expected, atol=1e-6)
    asked = with_option(model, "covariates", [name]).fit(export, y)
    assert asked.score(export, y) > model.score(X, y)


def test_a_column_of_words_is_left_out_and_named(clean):
    X, y, model, expected = clean
    with pytest.warns(PrenatalWarning, match="'ward'.*left out"):
        refit = clone(model).fit(X.assign(ward=np.resize(["east", "west", None], len(X))), y)
    assert_allclose(refit.predict(X), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["GA at delivery", "Gestation (weeks)", "ga_by_lmp"])
def test_the_target_is_refused_under_ordinary_headers(clean, name):
    X, y, model, _ = clean
    with pytest.raises(ValueError, match="is the target"):
        clone(model).fit(X.assign(**{name: y}), y)


def test_enzymes_are_not_taken_for_an_age(clean):
    X, y, model, expected = clean
    typed = X.rename(columns={"TYR": "GAA", "C4DC": "GAL"})
    assert_allclose(clone(model).fit(typed, y).predict(typed), expected, atol=1e-6)


def test_one_analyte_does_not_stand_in_for_another(clean):
    X, y, model, _ = clean
    X = X.rename(columns={"C18:1": "C18_1"})
    with pytest.raises(ValueError, match=r"lacks \['C18'\]"):
        clone(model).fit(X, y).predict(X.drop(columns="C18"))


def test_ages_in_another_order_are_refused(clean):
    X, y, model, _ = clean
    ordered = X.sort_values("birth_weight")
    with pytest.raises(ValueError, match="different orders"):
        clone(model).fit(ordered, y)
    with pytest.raises(ValueError, match="different orders"):
        model.score(ordered, y)
    with pytest.raises(ValueError, match="different orders"):
        SplineElasticNetGA().fit(X, y, groups=pd.Series(X.index // 2)[::-1])


def test_weeks_dot_days_are_remembered_for_a_few_later_rows(clean):
    X, y, model, expected = clean
    weeks, days = np.divmod((7 * y).round(), 7)
    typed = weeks + days / 10
    refit = clone(model).fit(X, typed)
    assert_allclose(refit.predict(X), expected, atol=1e-6)
    assert_allclose(refit.score(X[:8], typed[:8]), model.score(X[:8], y[:8]), atol=1e-5)


def test_groups_are_requested_by_default_and_never_ignored(simulate):
    X, y = simulate(120)
    twins = np.arange(120) // 2
    alone = SplineElasticNetGA(interactions=False)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(clone(alone)).fit(X, y, groups=twins)[-1]
    assert_allclose(routed.cv_results_, alone.fit(X, y, groups=twins).cv_results_)
    splits = list(KFold(3, shuffle=True, random_state=0).split(X))
    with pytest.raises(ValueError, match="both sides"):
        alone.set_params(cv=splits).fit(X, y, groups=twins)


def test_the_scaler_names_and_inverts_the_columns_that_it_keeps(simulate):
    X, _ = simulate(50)
    export = X.assign(barcode="x").iloc[:, ::-1]
    scaler = TukeyParetoScaler().set_output(transform="pandas")
    scaled = scaler.fit_transform(export)
    assert list(scaled) == list(scaler.get_feature_names_out()) == list(X)[::-1]
    assert_allclose(scaler.inverse_transform(scaled)["birth_weight"], X["birth_weight"])


def test_haemoglobins_under_their_printed_names():
    X = make_newborn_screening(20, hemoglobins=True, random_state=0)[["hbf", "hbf1", "hba"]]
    expected = HemoglobinRatio().fit_transform(X)["hb_ratio"]
    typed = X.set_axis(["HbF (%)", "HbF-1 (%)", "HbA (%)"], axis=1)
    step = HemoglobinRatio().fit(typed.assign(sample_no=1))
    assert_allclose(step.transform(typed)["hb_ratio"], expected)
    with pytest.raises(ValueError, match="resembles 'hbf1'"):
        HemoglobinRatio().fit(X.rename(columns={"hbf1": "hbf1_acetylated"}))


def test_a_laboratorys_misspelt_weight_is_not_taken_for_absent(clean):
    X, y, model, _ = clean
    with pytest.raises(ValueError, match="resembles 'birth_weight'"):
        refit_for_laboratory(model, X, y, X.rename(columns={"birth_weight": "birth_wieght"}))
