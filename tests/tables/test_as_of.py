"""AsOf, and through it how a later table is matched to the one seen at fit."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_prenatal.exceptions import InvalidValueWarning, MissingDataWarning
from sklearn_prenatal.tables import AsOf, Table

NAN = np.nan


@pytest.fixture
def X():
    return pd.DataFrame(
        {
            "ga_1": [20.0, 21.0, NAN],
            "ac_1": [150.0, 160.0, 155.0],
            "ga_2": [32.0, 32.2, 31.0],
            "ac_2": [280.0, 282.0, 270.0],
            "notes_2": ["x", "y", "z"],
            "ga_delivery": [39.0, 40.0, 38.0],
            "birth_weight": [3300.0, 3500.0, 3000.0],
            "parity": [0, 1, 2],
        },
        index=list("abc"),
    )


@parametrize_with_checks([AsOf()])
def test_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("retype", [pd.DataFrame.copy, pd.DataFrame.convert_dtypes])
def test_later_and_undated_visits_and_the_birth_are_hidden(X, retype):
    X = retype(X.assign(birth_weight_centile=50, birth_length=500, birth_hc_cm=34))
    before = X.copy()
    shown = pickle.loads(pickle.dumps(AsOf("32+0").fit(X))).transform(X).notna()
    assert shown.columns[shown.loc["a"]].tolist() == [*X.columns[:5], "parity"]
    assert shown.columns[shown.loc["b"]].tolist() == ["ga_1", "ac_1", "parity"]
    assert shown.columns[shown.loc["c"]].tolist() == ["ga_2", "ac_2", "notes_2", "parity"]
    assert_frame_equal(X, before)


def test_a_lone_scan_takes_its_derived_columns_with_it():
    X = pl.DataFrame({"ga": [30, 37], "efw": [1500, 3000], "efw_z": [0.1, 0.2], "parity": [1, 1]})
    assert_array_equal(AsOf().fit_transform(X), [[30, 1500, 0.1, 1], [NAN, NAN, NAN, 1]])


def test_arrays():
    hidden = AsOf(32).fit_transform([[20, 330, 36, 2800, 39]])
    assert_array_equal(hidden, [[20, 330, NAN, NAN, NAN]])


def test_days_are_refused(X):
    with pytest.raises(ValueError, match="in weeks"):
        AsOf(224).fit(X)


def test_columns_come_back_in_the_fitted_order_and_units(X):
    model = AsOf(40).fit(X)
    other = X.assign(ac_1=X["ac_1"] / 10, ga_2=X["ga_2"] * 7, extra=1)
    other = other.rename(columns={"ac_1": "AC (cm) 1", "ga_2": "ga_days_2"}).iloc[:, ::-1]
    assert_frame_equal(model.transform(other), model.transform(X))


def test_text_survives_a_change_of_unit_to_be_reported(X):
    other = X.drop(columns="ac_2").assign(ac_cm_2=[28, "poor view", 27])
    with pytest.warns(InvalidValueWarning, match="poor view"):
        assert_allclose(Table(AsOf(40).fit(X).transform(other)).numbers("ac_2"), [280, NAN, 270])


def test_a_new_pregnancy_with_one_unnumbered_scan(X):
    model = AsOf().fit(X.drop(columns="notes_2"))
    new = pd.DataFrame({"ga": [22], "ac": [170], "parity": [1]})
    assert_array_equal(model.transform(new), [[22, 170, NAN, NAN, NAN, NAN, 1]])
    with pytest.warns(MissingDataWarning, match="parity"):
        model.transform(new[["ga", "ac"]])


def test_a_further_visit_is_an_error_only_where_the_columns_are_fixed(X):
    later = X.assign(ga_3=[35, 36, 37], ac_3=320.0)
    assert_array_equal(AsOf().fit(X).transform(later)["ac_3"], [320, 320, NAN])
    with pytest.raises(ValueError, match="max_visits"):
        AsOf().set_output(transform="pandas").fit(X).transform(later)


def test_an_empty_further_visit_is_no_error(X):
    model = AsOf().fit(X)
    assert_frame_equal(model.transform(X.assign(ga_3=NAN, ac_3=NAN)), model.transform(X))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns=["ac_1", "ac_2"]), r"no column for \['ac'\]"),
        (lambda X: X[:0], "no rows"),
        (lambda X: pd.concat([X, X["parity"]], axis=1), "Duplicate"),
    ],
)
def test_refusals(X, change, message):
    with pytest.raises(ValueError, match=message):
        AsOf().fit(X).transform(change(X))
