import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from sklearn_prenatal import TukeyParetoScaler
from sklearn_prenatal.datasets import make_newborn_screening
from sklearn_prenatal.exceptions import (
    ExtrapolationWarning,
    InvalidValueError,
    InvalidValueWarning,
    UnitError,
)
from sklearn_prenatal.newborn import HemoglobinRatio


def pareto(x):
    return (x - np.mean(x)) / np.sqrt(np.std(x, ddof=1))


def test_each_kind_of_column_follows_its_rule():
    # The quartiles are 100 and 104, so the fences are 88 and 116.
    raw = np.array([20.0, 99, 100, 101, 102, 103, 104, 105, 230])
    fenced = np.array([88.0, 99, 100, 101, 102, 103, 104, 105, 116])
    X = pd.DataFrame(
        {"TSH": raw, "Sex": list("MFMFMFMFM"), "hb_ratio": raw / 250, "Birth weight": raw * 30},
        index=list("abcdefghi"),
    )
    expected = X.assign(TSH=pareto(np.log(fenced)), hb_ratio=pareto(fenced / 250))
    expected["Birth weight"] = pareto(raw * 30)
    assert_frame_equal(TukeyParetoScaler().fit_transform(X), expected)


@pytest.mark.parametrize("seed", range(10))
def test_awkward_columns_stay_finite_ordered_and_invertible(seed):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(rng.normal(0, 5, 8), rng.uniform(0.05, 2, 8), (60, 8))
    X[rng.uniform(size=X.shape) < [0, 0.1, 0.5, 0.9, 0.98, 1, 0, 0]] = 0
    X[:, 6], X[:, 7], X[0] = 0.1, np.nan, np.nan
    scaler = TukeyParetoScaler().fit(X)
    scaled = scaler.transform(X)
    assert (np.isfinite(scaled) == ~np.isnan(X)).all()
    lower, upper = scaler.statistics_[["lower", "upper"]].to_numpy().T
    assert_allclose(scaler.inverse_transform(scaled), np.where(X == 0, 0, X.clip(lower, upper)))
    sweep = scaler.transform(np.tile([[0], [1e-300], [1e-3], [1], [1e300]], 8))
    assert np.isfinite(sweep).all()
    assert (np.diff(sweep, axis=0) >= 0).all()


def test_zeros_do_not_set_the_fences():
    scaler = TukeyParetoScaler().fit(np.array([[0] * 20 + [1, 2, 3, 4, 5]]).T)
    assert scaler.statistics_.loc["x0", ["upper", "zero"]].tolist() == [10, 0.5]


@pytest.mark.parametrize(("meaning", "value"), [("zero", 0), ("missing", np.nan)])
def test_negative_values_need_a_meaning(meaning, value):
    X = pd.DataFrame({"TSH": [-9.0, 1, 2, 4]})
    with pytest.raises(InvalidValueError, match="Negative values in data: 1 in 'TSH'"):
        TukeyParetoScaler().fit(X)
    expected = TukeyParetoScaler().fit_transform(X.replace(-9.0, value))
    assert_frame_equal(TukeyParetoScaler(negative=meaning).fit_transform(X), expected)
    assert X.iloc[0, 0] == -9


@pytest.mark.parametrize("name", ["ga", "GA_delivery_weeks", "ga_days", "gestage", "Gest. age"])
def test_the_target_is_refused(simulate, name):
    X, y = simulate(30)
    with pytest.raises(ValueError, match="is the target"):
        TukeyParetoScaler().fit(X.assign(**{name: y}))


@pytest.mark.parametrize("name", ["bweight", "BW", "birthweight", "Birth wt (g)"])
def test_a_birth_weight_is_never_fenced_under_another_name(simulate, name):
    X, _ = simulate(200)
    renamed = X.rename(columns={"birth_weight": name})
    assert_frame_equal(
        TukeyParetoScaler().fit_transform(renamed).set_axis(X.columns, axis=1),
        TukeyParetoScaler().fit_transform(X),
    )


def test_the_users_own_names_are_replaced_and_restored(simulate):
    X, _ = simulate(200)
    name = "Poids"
    renamed = X.rename(columns={"birth_weight": name})
    scaler = TukeyParetoScaler(columns={name: "birth_weight"})
    scaled = scaler.fit_transform(renamed)
    assert_frame_equal(scaled, TukeyParetoScaler().fit_transform(X))
    assert list(scaler.get_feature_names_out()) == list(X)
    assert_allclose(scaler.inverse_transform(scaled)[name], X["birth_weight"])


def test_units_are_checked(simulate):
    X, _ = simulate(200)
    with pytest.raises(UnitError, match="kg"):
        TukeyParetoScaler().fit(X.assign(birth_weight=X["birth_weight"] / 1000))
    scaler = TukeyParetoScaler().fit(X)
    for factor in (1000, 0.001):
        with pytest.warns(ExtrapolationWarning, match="'TYR'.*rescale_for_laboratory"):
            scaler.transform(X.assign(TYR=X["TYR"] * factor))


@pytest.mark.parametrize(("name", "value"), [("birth_weight", 0), ("TYR", np.inf), ("TYR", "QNS")])
def test_an_impossible_value_is_missing_with_one_warning(simulate, name, value):
    X, _ = simulate(50)
    spoilt = X.assign(**{name: [value, *X[name][1:]]})
    with pytest.warns(InvalidValueWarning, match=f"1 in '{name}'") as caught:
        scaled = TukeyParetoScaler().fit_transform(spoilt)
    assert len(caught) == 1
    blank = X.assign(**{name: [np.nan, *X[name][1:]]})
    assert_frame_equal(scaled, TukeyParetoScaler().fit_transform(blank))
    with pytest.raises(InvalidValueError, match=name):
        TukeyParetoScaler(on_invalid="raise").fit(spoilt)


def test_hemoglobin_ratio_matches_the_simulated_one():
    fractions = make_newborn_screening(50, hemoglobins=True, random_state=0)
    ratio = HemoglobinRatio().fit_transform(fractions)
    assert_frame_equal(ratio, make_newborn_screening(50, random_state=0), check_like=True)


def test_hemoglobin_ratio_of_impossible_fractions():
    with pytest.warns(InvalidValueWarning, match="2 in the haemoglobin fractions"):
        ratio = HemoglobinRatio().fit_transform([[80, 20], [0, 0], [-1, 20], [np.nan, 20]])
    assert_allclose(ratio.ravel(), [0.8, np.nan, np.nan, np.nan])
    with pytest.raises(ValueError, match="no 'hba' column"):
        HemoglobinRatio().fit(pd.DataFrame({"hbf": [80.0]}))
