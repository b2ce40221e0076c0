"""Tables as people type them give the clean result, or a message that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError

from sklearn_prenatal import PlacementValueROC
from sklearn_prenatal.exceptions import (
    ExtrapolationWarning,
    InvalidValueError,
    InvalidValueWarning,
    MissingDataWarning,
    UnitError,
)

AT = [20, 35]


def fit(X, y, groups=None, **options):
    options = {"n_bootstrap": 50, "n_draws": 400, "random_state": 0} | options
    return PlacementValueROC(**options).fit(X, y, groups)


def fit_scans(scans, **options):
    return fit(scans, scans["case"], scans["pregnancy_id"], **options)


def renamed(X, old, new, factor=1):
    names = {name: name.replace(old, new) for name in X if name.startswith(old)}
    return X.assign(**{name: X[name] * factor for name in names}).rename(columns=names)


VARIANTS = {
    "columns shuffled": lambda X: X.sample(frac=1, axis=1, random_state=0),
    "kilograms": lambda X: renamed(X, "efw_g", "EFW (kg)", 1e-3),
    "days": lambda X: renamed(X, "ga_weeks", "ga_days", 7),
    "an empty visit": lambda X: X.assign(ga_weeks_5=np.nan, efw_g_5=np.nan),
    "visits renumbered": lambda X: X.rename(columns=lambda name: name.replace("_1", "_9")),
    "nullable": lambda X: X.convert_dtypes(),
    "text": lambda X: X.astype(object).map(lambda value: f" {value!r} " if value == value else ""),
    "polars": lambda X: pl.DataFrame({name: X[name].to_numpy() for name in X}).fill_nan(None),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_same_data_in_another_form(cohort, variant):
    X, y = cohort
    changed, before = VARIANTS[variant](X), X.copy()
    clean, other = fit(X, y), fit(changed, y.astype("Int64"))
    np.testing.assert_allclose(other.auc(AT), clean.auc(AT), rtol=1e-6)
    np.testing.assert_allclose(clean.predict_proba(changed), clean.predict_proba(X))
    unit = 1000 if variant == "kilograms" else 1
    np.testing.assert_allclose(other.threshold(AT) * unit, clean.threshold(AT), rtol=1e-6)
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize("seed", range(3))
def test_row_order_and_undeclared_units_change_nothing(scans, seed):
    rng = np.random.default_rng(seed)
    X = scans.assign(day=scans["ga_weeks"], size=scans["efw_g"], age=rng.normal(size=len(scans)))
    options = {"time": "day", "covariates": ["age"], "roc_variance": "varying"}
    a, b, c = 10 ** rng.uniform(-6, 6, 3)
    moved = X.sample(frac=1, random_state=seed)
    moved = moved.assign(day=a * (moved["day"] + 2000), age=c * moved["age"])
    moved = moved.assign(size=b * moved["size"], marker=b * (moved["marker"] - 1e4))
    for marker in ("size", "marker"):
        clean, other = (fit_scans(table, marker=marker, **options) for table in (X, moved))
        np.testing.assert_allclose(other.auc(a * (np.array(AT) + 2000)), clean.auc(AT), rtol=1e-5)


def test_a_users_own_names(scans, cohort):
    expected = fit_scans(scans).auc(AT).to_numpy()
    own = scans.rename(columns={"efw_g": "Gewicht", "ga_weeks": "SSW"})
    mapped = {"columns": {"Gewicht": "efw", "SSW": "ga"}}
    named = {"marker": "Gewicht", "time": "SSW"}
    for options in (mapped, named, mapped | named):
        np.testing.assert_allclose(fit_scans(own, **options).auc(AT), expected)
    numbered = fit_scans(scans.rename(columns={"efw_g": "CA-125"}), marker="CA-125")
    np.testing.assert_allclose(numbered.auc(AT), expected)
    X, y = cohort
    np.testing.assert_allclose(
        fit(renamed(X, "efw_g", "ca_125"), y, marker="ca_125").auc(AT), expected
    )
    np.testing.assert_allclose(fit(X, y, marker="efw_g", time="ga_weeks").auc(AT), expected)
    one_visit = fit(X, y, marker="efw_g_1", time="ga_weeks_1")
    assert one_visit.placement_values(X).shape == (len(X), 1)


@pytest.mark.parametrize("value", [0, -99, np.inf, "see notes"])
def test_an_impossible_value_counts_as_missing(cohort, value):
    X, y = cohort
    X = X.astype({"efw_g_2": object})
    X.loc[X["efw_g_2"].first_valid_index(), "efw_g_2"] = value
    with pytest.warns(InvalidValueWarning, match="1 in 'efw_g_2'"):
        model = fit(X, y)
    np.testing.assert_allclose(model.auc(AT), fit(X.mask(value == X), y).auc(AT))
    with pytest.raises(InvalidValueError):
        fit(X, y, on_invalid="raise")


def test_rows_without_a_sample_are_left_out(scans):
    X = scans.copy()
    X.loc[0, "efw_g"] = X.loc[1, "ga_weeks"] = np.nan
    with pytest.warns(MissingDataWarning, match="1 markers without a time, 2 of"):
        model = fit_scans(X)
    np.testing.assert_allclose(model.auc(AT), fit_scans(scans[2:]).auc(AT))


def test_cases_are_not_placed_where_there_are_no_controls(scans):
    X = scans[(scans["case"] == 1) | (scans["ga_weeks"] < 34)]
    with pytest.warns(ExtrapolationWarning, match="no controls near their time.*left out"):
        assert fit_scans(X).time_range_[1] < 36.5


@pytest.mark.parametrize("background", [0, 0.3])
def test_zeros_and_negatives_do_not_cost_a_skewed_marker_its_logarithm(background):
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 2
    level = np.exp(1.5 * (rng.standard_normal(3000) + y))
    model = fit(np.where(level < 0.05, 0, level)[:, None] - background, y, time=None)
    assert model.specification_["marker_transform"] == "log"
    assert model.auc()["mean"].item() == pytest.approx(0.760, abs=0.025)
    cutoff = np.exp(1.5 * 1.2816) - background
    assert model.threshold()["mean"].item() == pytest.approx(cutoff, rel=0.15)


def test_a_category_that_one_group_lacks(scans):
    rare = (scans["case"] == 0) & (scans["pregnancy_id"] <= 2)
    X = scans.assign(site=np.where(rare, "b", "a"))
    np.testing.assert_allclose(
        fit_scans(X, covariates=["site"]).auc(AT)["mean"], fit_scans(X).auc(AT)["mean"], atol=0.01
    )


def two_cases(X):
    return X[
        (X["case"] == 0) | X["pregnancy_id"].isin(X.query("case == 1")["pregnancy_id"].unique()[:2])
    ]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda X: X[:0], {}, "no rows"),
        (lambda X: X.assign(case=0), {}, "1 class"),
        (lambda X: X.assign(case=X["case"].where(X.index > 0)), {}, "missing"),
        (lambda X: X.assign(case=X.index % 2), {}, "both cases and controls"),
        (lambda X: X.assign(pregnancy_id=X["pregnancy_id"].where(X.index > 0)), {}, "is missing"),
        (two_cases, {}, "Too few cases: 2"),
        (lambda X: X.assign(marker=3.0), {"marker": "marker"}, "marker is constant"),
        (lambda X: X.assign(marker=X["ga_weeks"]), {"marker": "marker"}, "no variation left"),
        (lambda X: X.assign(marker=np.nan), {"marker": "marker"}, "0 have a usable sample"),
        (lambda X: X.assign(day=1.0), {"time": "day"}, "Time is constant"),
        (lambda X: X.assign(efw_g="large"), {}, "should hold numbers"),
        (lambda X: pd.concat([X, X[["efw_g"]]], axis=1), {}, "Duplicate columns"),
        (lambda X: X.drop(columns="efw_g"), {}, "no 'efw' column"),
        (lambda X: X, {"covariates": ["ga_weeks"]}, "'ga_weeks', 'time'. are collinear"),
        (lambda X: X, {"time": "planned_week", "roc_degree": 4}, "lower the degree"),
        (lambda X: X, {"marker": "marker", "marker_transform": "log"}, "cannot take"),
        (lambda X: X, {"time": "marker", "reference_variance": 2}, "positive times"),
        (lambda X: X, {"categorical_time": True}, "may have 50 values"),
        (lambda X: X, {"link": "cloglog"}, "link must be one of"),
        (lambda X: X, {"roc_variance": "wide"}, "roc_variance must be"),
        (lambda X: X, {"errors": "t"}, "need sampler='nuts'"),
        (lambda X: X, {"monotone": True, "roc_degree": 2}, "one slope"),
        (lambda X: X, {"monotone": True, "time": None}, "needs a time"),
        (lambda X: X, {"prevalence": 10}, "between 0 and 1"),
        (lambda X: X, {"n_bootstrap": 10**6}, "n_bootstrap"),
        (lambda X: X, {"pos_label": "yes"}, "not one of y's classes"),
    ],
)
def test_errors_name_their_cause(scans, change, options, message):
    with pytest.raises(ValueError, match=message):
        fit_scans(change(scans), **options)


def test_a_wrong_unit_is_named(scans):
    with pytest.raises(UnitError, match="kg"):
        fit_scans(scans.assign(efw_g=scans["efw_g"] / 1000))


def test_forgotten_groups_are_refused_and_leave_no_old_fit(scans):
    model = fit_scans(scans)
    with pytest.raises(ValueError, match=r"groups=X\['pregnancy_id'\]"):
        model.fit(scans, scans["case"])
    with pytest.raises(NotFittedError):
        model.auc(AT)
