"""Tables as people type them give the clean table's result, or a message with the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler
from sklearn_prenatal.exceptions import InvalidValueWarning, MissingDataWarning, UnitError

VARIANTS = {
    "reversed columns": lambda X: X.iloc[:, ::-1],
    "nullable": lambda X: X.convert_dtypes(),
    "polars": lambda X: pl.DataFrame(X.to_dict("list")),
    "text": lambda X: X.astype(str),
    "SAS names": lambda X: X.rename(columns=lambda name: name.replace(":", "_").lower()),
    "R names": lambda X: X.rename(columns=lambda name: f" {name.replace(':', '.').upper()}"),
    "letters": lambda X: X.assign(sex=X["sex"].str[0].str.upper().astype("category")),
    "repeated index": lambda X: X.set_axis([7] * len(X)),
    "kilograms": lambda X: X.assign(birth_weight_kg=X["birth_weight"] / 1000).drop(
        columns="birth_weight"
    ),
}


@pytest.fixture(scope="module", params=["pipeline", "alone"])
def clean(request, simulate):
    X, y = simulate(300)
    model = SplineElasticNetGA(n_splines=2, tol=1e-9)
    if request.param == "pipeline":
        model = make_pipeline(TukeyParetoScaler(), model)
    return X, y, model.fit(X, y), model.predict(X)


@pytest.mark.parametrize("variant", VARIANTS)
def test_spelling_changes_nothing(clean, variant):
    X, y, model, expected = clean
    before, typed = X.copy(), VARIANTS[variant](X)
    assert_allclose(model.predict(typed), expected, atol=1e-8)
    assert_allclose(clone(model).fit(typed, y).predict(X), expected, atol=1e-6)
    assert_frame_equal(X, before)


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_changes_nothing(clean, seed):
    X, y, model, expected = clean
    order = np.random.default_rng(seed).permutation(len(y))
    assert_allclose(clone(model).fit(X.iloc[order], y.iloc[order]).predict(X), expected, atol=1e-6)


def test_ages_may_be_typed_as_weeks_and_days(clean):
    X, y, model, expected = clean
    typed = ["{}+{}".format(*divmod(round(age * 7), 7)) for age in y]
    assert_allclose(clone(model).fit(X, typed).predict(X), expected, atol=1e-6)
    assert_allclose(model.score(X, typed), model.score(X, y))
    with pytest.raises(UnitError, match=r"must be in weeks.*days"):
        clone(model).fit(X, y * 7)


def test_rows_without_a_possible_age_are_left_out(simulate):
    X, y = simulate(200)
    model = SplineElasticNetGA(n_splines=1)
    with (
        pytest.warns(MissingDataWarning, match="3 of 200"),
        pytest.warns(InvalidValueWarning, match="2 in 'y'"),
    ):
        model.fit(X, [0, 99, None, *y[3:]])
    assert_allclose(model.coef_, clone(model).fit(X[3:], y[3:]).coef_)


def test_numeric_sex_is_held_to_its_training_codes(clean):
    X, y, model, expected = clean
    coded = X.assign(sex=X["sex"].map({"female": 1, "male": 2}))
    refit = clone(model).fit(coded, y)
    assert_allclose(refit.predict(coded), expected, atol=1e-6)
    with pytest.warns(MissingDataWarning), pytest.warns(InvalidValueWarning, match="such as 0"):
        refit.predict(coded.assign(sex=coded["sex"] - 1))
    with pytest.raises(ValueError, match="Cannot read sex"):
        model.predict(coded)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda X: X[:0], "no rows"),
        (lambda X: pd.concat([X, X["TYR"]], axis=1), "Duplicate columns.*TYR"),
        (lambda X: X.assign(TYR="2 or more"), "'TYR' should hold numbers"),
        (lambda X: X.assign(sex="twin"), "Cannot read sex"),
    ],
)
def test_bad_tables_are_refused_by_cause(clean, spoil, cause):
    X, y, model, _ = clean
    with pytest.raises(ValueError, match=cause):
        clone(model).fit(spoil(X), y)
    with pytest.raises(ValueError, match=cause):
        model.predict(spoil(X))


def test_an_absent_analyte_is_not_mistaken_for_a_visit(clean):
    X, y, model, _ = clean
    X = VARIANTS["SAS names"](X)
    with pytest.raises(ValueError, match=r"lacks \['c18_1'\].*refit_for_laboratory"):
        clone(model).fit(X, y).predict(X.drop(columns="c18_1"))


def test_the_target_is_refused_under_any_name(simulate):
    X, y = simulate(500)
    with pytest.raises(ValueError, match=r"'duration'.*target"):
        make_pipeline(TukeyParetoScaler(), SplineElasticNetGA()).fit(X.assign(duration=7 * y), y)


def test_a_constant_age_is_predicted(simulate):
    X, _ = simulate(40)
    model = SplineElasticNetGA(n_splines=1).fit(X, np.full(40, 39.0))
    assert_allclose(model.predict_interval(X), 39)


@pytest.mark.parametrize(
    "setting",
    [{"n_knots": 2}, {"l1_ratio": [0.5, 2]}, {"alpha": -1}, {"alpha": []}, {"cv": 1}, {"tol": 0}],
)
def test_bad_settings_are_named(simulate, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        SplineElasticNetGA(**setting).fit(*simulate(30))
