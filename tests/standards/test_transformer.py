"""CentileTransformer."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sklearn_prenatal import CentileTransformer
from sklearn_prenatal.exceptions import ExtrapolationWarning, InvalidValueError, InvalidValueWarning
from sklearn_prenatal.standards import GrowthChart

N = 120
Z = np.random.default_rng(0).normal(size=(N, 1)).clip(-2.5, 2.5)
SCORES = ["efw_z_1", "efw_z_2", "ac_z_1", "ac_z_2"]
quiet = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")


@pytest.fixture
def X():
    """Simulated fetuses that each keep to one z-score of the WHO charts."""
    rng = np.random.default_rng(1)
    weeks = rng.uniform([20, 32], [24, 36], (N, 2))
    sex = rng.choice(["M", "F"], N)
    efw = GrowthChart("who_2017").value(weeks, z=Z, sex=sex[:, None])
    ac = GrowthChart("who_2017", "ac").value(weeks, z=Z)
    names = ["ga_1", "ga_2", "efw_1", "efw_2", "ac_1", "ac_2"]
    frame = pd.DataFrame(np.hstack([weeks, efw, ac]), [f"p{i}" for i in range(N)], names)
    return frame.assign(sex=sex, note="text")


@quiet
@estimator_checks.parametrize_with_checks([CentileTransformer()])
def test_scikit_learn(estimator, check):
    check(estimator)


def test_scores_follow_the_table(X):
    before = X.copy()
    model = CentileTransformer("who_2017")
    out = model.fit_transform(X)
    assert out.columns.tolist() == [*X, *SCORES] == model.get_feature_names_out().tolist()
    assert_allclose(out[SCORES], np.tile(Z, 4), 0, 1e-9)
    assert_frame_equal(out[X.columns], before)
    out.iloc[0, 0] = 0
    assert_frame_equal(X, before)


@pytest.mark.parametrize("chart", ["who_2017", "cohort"])
def test_forms_of_one_table_agree(X, chart):
    model = pickle.loads(pickle.dumps(CentileTransformer(chart, measures=["efw", "ac"]).fit(X)))
    expected = model.transform(X)[SCORES]
    in_other_units = X.assign(ac_1=X["ac_1"] / 10, ga_2=X["ga_2"] * 7).rename(
        columns={"ac_1": "AC (cm) 1", "ga_2": "ga_days_2"}
    )
    as_polars = pl.DataFrame({name: column.tolist() for name, column in X.items()})
    for form in (X[X.columns[::-1]], X.convert_dtypes(), in_other_units, as_polars):
        assert_allclose(model.transform(form)[SCORES], expected, 0, 1e-9)
    shuffled = X.sample(frac=1, random_state=0)
    assert_frame_equal(clone(model).fit_transform(shuffled)[SCORES].loc[X.index], expected)
    assert_frame_equal(model.transform(X[5:6])[SCORES], expected[5:6])
    early = model.transform(X.drop(columns=["ga_2", "efw_2", "ac_2"]))
    assert_allclose(early["ac_z_1"], expected["ac_z_1"])
    assert early["ac_z_2"].isna().all()


@pytest.mark.parametrize("output", ["z", "centile"])
def test_inverse(X, output):
    X = X.assign(ac_1=X["ac_1"] / 10).rename(columns={"ac_1": "ac_cm_1"})
    model = CentileTransformer("who_2017", output=output)
    out = model.fit_transform(X)
    assert_frame_equal(model.inverse_transform(out), X)
    assert_frame_equal(model.inverse_transform(out.drop(columns=["efw_1", "efw_2"])), X)
    out[f"efw_{output}_2"] = {"z": 0, "centile": 50}[output]
    medians = GrowthChart("who_2017").value(X["ga_2"], sex=X["sex"])
    assert_allclose(model.inverse_transform(out)["efw_2"], medians)


def test_outside_the_chart(X):
    model = CentileTransformer("intergrowth_2017")
    count = ((7 * X["ga_1"]).round() < 7 * 22).sum()
    with pytest.warns(ExtrapolationWarning, match=rf"{count} of 'efw' outside 22\+0") as caught:
        out = model.fit_transform(X)
    assert len(caught) == 1
    assert out["efw_z_1"].isna().sum() == count
    assert_frame_equal(model.inverse_transform(out), X)


@pytest.mark.parametrize("bad", [0, np.inf, "see notes"])
def test_one_bad_value(X, bad):
    model = CentileTransformer("who_2017").fit(X)
    dirty = X.assign(efw_1=[bad, *X["efw_1"][1:]])
    with pytest.warns(InvalidValueWarning, match="1 in 'efw_1'"):
        scores = model.transform(dirty)["efw_z_1"]
    assert_allclose(scores, [np.nan, *Z[1:, 0]])
    with pytest.raises(InvalidValueError):
        model.set_params(on_invalid="raise").transform(dirty)


def test_blank_row(X):
    model = CentileTransformer("who_2017").fit(X)
    assert model.transform(X.reindex(["none"]))[SCORES].isna().all(axis=None)


def test_newborn_sizes_with_a_registrys_names_and_codes():
    X = pd.DataFrame({"GA": ["40+0"] * 2, "BW": [3935, 2780], "birth_length_cm": 50, "sex": [1, 2]})
    model = CentileTransformer(
        "intergrowth_newborn", output="centile", columns={"GA": "ga_delivery", "BW": "birth_weight"}
    )
    with pytest.raises(InvalidValueError, match="registries"):
        model.fit_transform(X)
    out = model.set_params(sex_codes={1: "male", 2: "female"}).fit_transform(X)
    assert_allclose(out["birth_weight_centile"], [90, 10], 0, 0.05)
    assert out["birth_length_centile"].is_monotonic_increasing
    with pytest.raises(ValueError, match="needs a 'sex' column"):
        model.fit(X.drop(columns="sex"))
    model.set_params(chart_params={"unknown_sex": "average"})
    assert model.fit_transform(X.drop(columns="sex")).notna().all(axis=None)


def test_scans_and_birth_together(X):
    X = X.assign(ga_delivery=40, birth_weight=3500)
    out = CentileTransformer("fmf_2018").fit_transform(X)
    assert out.columns[-3:].tolist() == ["efw_z_1", "efw_z_2", "birth_weight_z"]
    assert_allclose(out["birth_weight_z"], GrowthChart("fmf_2018", "birth_weight").zscore(3500, 40))


def test_options_by_pregnancy(X):
    X["ethnicity"] = np.resize(["White", "asian", "Black"], N)
    out = CentileTransformer("nichd_2015", chart_columns={"group": "ethnicity"}).fit_transform(X)
    asian = CentileTransformer(GrowthChart("nichd_2015", group="asian"))
    assert_frame_equal(out[1::3], clone(asian).fit_transform(X[1::3]))


def test_cohort_chart_comes_from_the_training_rows(X):
    model = CentileTransformer("cohort", measures="efw").fit(X)
    assert np.corrcoef(model.transform(X)["efw_z_2"], Z[:, 0])[0, 1] > 0.97
    assert model.transform(X.assign(efw_2=X["efw_2"] * 1.15))["efw_z_2"].mean() > 0.8


def test_arrays():
    X = np.array([[32, 1556, 40, 2888, 7.0]])
    model = CentileTransformer(output="centile")
    assert_allclose(model.fit_transform(X), [[32, 10, 40, 10, 7]], 0, 0.05)
    assert_allclose(model.inverse_transform(model.transform(X)), X)
    assert model.get_feature_names_out()[:2].tolist() == ["x0", "efw_centile_1"]
    with pytest.warns(InvalidValueWarning, match="1 in 'efw_1'.*1 in 'efw_2'"):
        assert np.isnan(model.transform(X / [1, 1000, 1, 1000, 1])[:, 1::2]).all()
    in_cm = CentileTransformer("who_2017", measures="ac", unit="cm")
    assert_allclose(in_cm.inverse_transform(in_cm.fit_transform([[32, 28.0]])), [[32, 28]])


@quiet
def test_in_a_search(X):
    scores = make_column_transformer((SimpleImputer(), make_column_selector("_z_")))
    model = make_pipeline(CentileTransformer(), scores, Ridge(1e-3))
    grid = {"centiletransformer__chart": ["hadlock_1991", "cohort", "who_2017"]}
    search = GridSearchCV(model, grid, cv=3, error_score="raise").fit(X, Z[:, 0])
    assert search.best_params_ == {"centiletransformer__chart": "who_2017"}


def test_in_a_column_transformer_and_with_set_output(X):
    step = make_column_transformer((CentileTransformer(), ["ga_2", "efw_2"]))
    out = step.set_output(transform="pandas").fit_transform(X)
    assert out.columns[-1] == "centiletransformer__efw_z_2"
    assert out.index.equals(X.index)


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({}, lambda X: X[:0], "no rows"),
        ({}, lambda X: X[["ga_1", "ac_1"]], "EFWTransformer"),
        ({}, lambda X: X[["efw_1"]], "no 'ga' column"),
        ({}, lambda X: X[["ga_1", "efw_1", "efw_1"]], "Duplicate"),
        ({}, lambda X: X.assign(efw_z_1=0), "already has"),
        ({"output": "percent"}, lambda X: X, "output"),
        ({"measures": "ac"}, lambda X: X, "not of 'ac'"),
        ({"chart": "intergrowth_2014"}, lambda X: np.ones((3, 2)), "name one of"),
    ],
)
def test_refusals(X, options, change, message):
    with pytest.raises(ValueError, match=message):
        CentileTransformer(**options).fit(change(X))
