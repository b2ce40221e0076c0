"""Hospital exports are read rightly or refused by name, on simulated data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal import PlacementValueROC, pivot_scans
from sklearn_prenatal.exceptions import InvalidValueWarning
from sklearn_prenatal.roc import binormal_auc, compare_specifications

AT = [20, 35]


def fit(X, y, groups=None, **options):
    return PlacementValueROC(n_bootstrap=0, n_draws=1000, random_state=0, **options).fit(
        X, y, groups
    )


def fit_scans(scans, **options):
    return fit(scans, scans["case"], scans["pregnancy_id"], **options)


def assert_same_fit(model, expected):
    assert_allclose(model.auc(AT), expected.auc(AT), rtol=1e-6)
    assert_allclose(model.threshold(AT), expected.threshold(AT), rtol=1e-6)


@pytest.fixture(scope="module")
def daily(scans):
    """The scans, aged in whole days, at most one a day."""
    rounded = scans.assign(ga_weeks=(7 * scans["ga_weeks"]).round() / 7)
    return rounded.drop_duplicates(["pregnancy_id", "ga_weeks"], ignore_index=True)


@pytest.fixture(scope="module")
def clean(daily):
    return fit_scans(daily)


@pytest.mark.parametrize("time", ["ga", "Gestational age"])
def test_ordinary_headers(daily, clean, time):
    names = {"ga_weeks": "Gestational age", "efw_g": "Estimated fetal weight (g)"}
    model = fit_scans(daily.rename(columns=names), time=time)
    assert_same_fit(model, clean)
    assert_allclose(model.auc(["30+2"]), clean.auc([30 + 2 / 7]))
    assert_allclose(model.predict_proba(daily), clean.predict_proba(daily))


def test_a_covariate_is_found_by_its_synonym(daily):
    X = daily.assign(sex=np.where(daily["pregnancy_id"] % 2, "male", "female"))
    typed = X.rename(columns={"sex": "Gender"})
    typed["Gender"] = typed["Gender"].where(typed.index % 3 > 0, typed["Gender"].str.upper())
    assert_same_fit(fit_scans(typed, covariates=["sex"]), fit_scans(X, covariates=["sex"]))


def test_a_misspelt_visit_is_refused_until_it_is_mapped(cohort):
    X, y = cohort
    damaged = X.rename(columns={"efw_g_3": "EFW_calc_3"})
    with pytest.raises(ValueError, match=r"'EFW_calc_3'.*resembles 'efw'"):
        fit(damaged, y)
    with pytest.raises(ValueError, match="resembles"):
        fit(X, y).predict_proba(damaged)
    assert_same_fit(fit(damaged, y, columns={"EFW_calc": "efw"}), fit(X, y))


@pytest.mark.parametrize("written", [None, "%d/%m/%Y"])
@pytest.mark.parametrize(("anchor", "days"), [("lmp", 0), ("edd", 280)])
def test_dates_give_the_ages(daily, clean, anchor, days, written):
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(daily["pregnancy_id"], "D")
    dates = {
        "scan_date": start + pd.to_timedelta((7 * daily["ga_weeks"]).round(), "D"),
        anchor: start + pd.Timedelta(days=days),
    }
    if written:
        dates = {name: column.dt.strftime(written) for name, column in dates.items()}
    X = daily.drop(columns="ga_weeks").assign(**dates)
    assert_same_fit(fit_scans(X), clean)
    assert_allclose(clean.predict_proba(X), clean.predict_proba(daily))
    wide = pivot_scans(X.drop(columns=["marker", "planned_week"]), id="pregnancy_id")
    assert_same_fit(fit(wide, wide.pop("case")), clean)


@pytest.mark.parametrize("ga_format", ["auto", {"ga": "weeks.days"}])
def test_weeks_dot_days_are_remembered_for_a_single_row(daily, clean, ga_format):
    weeks, days = np.divmod((7 * daily["ga_weeks"]).round(), 7)
    X = daily.assign(ga_weeks=weeks + days / 10)
    model, row = fit_scans(X, ga_format=ga_format), [days.argmax()]
    assert_same_fit(model, clean)
    assert_allclose(model.placement_values(X.iloc[row]), clean.placement_values(daily.iloc[row]))


def test_a_later_table_may_have_more_visits(cohort):
    X, y = cohort
    X, y = X.dropna(), y[X.dropna().index]
    late = X.filter(regex="_4$").set_axis(X.filter(regex="_1$").columns, axis=1)
    model = fit(pd.concat([X.filter(regex="_[123]$"), late], ignore_index=True), [*y, *y])
    assert np.isfinite(model.placement_values(X)).sum() == 4 * len(X)
    samples = pd.wide_to_long(X.reset_index(), ["ga_weeks", "efw_g"], "pregnancy_id", "v", sep="_")
    ids = samples.index.get_level_values("pregnancy_id")
    by_sample = model.decision_function(samples[["ga_weeks", "efw_g"]], ids)
    assert_allclose(pd.Series(model.decision_function(X), X.index)[ids], by_sample)


@pytest.mark.parametrize("labels", [(1, 2), (2, 1), ("1", "2"), ("A", "B"), (0, 2)])
def test_codes_that_do_not_name_the_case_need_pos_label(daily, clean, labels):
    X = daily.assign(case=np.array(labels)[daily["case"]])
    for refused in (fit_scans, lambda X: binormal_auc(X, X["case"])):
        with pytest.raises(ValueError, match="pos_label"):
            refused(X)
    assert_same_fit(fit_scans(X, pos_label=labels[1]), clean)


@pytest.mark.parametrize("labels", [("euploid", "aneuploid"), ("AGA", "LGA"), (False, True)])
def test_words_and_booleans_in_an_object_column_name_the_case(daily, clean, labels):
    model = fit_scans(daily.assign(case=np.array(labels, dtype=object)[daily["case"]]))
    assert model.pos_label_ == labels[1]
    assert_same_fit(model, clean)


def test_an_array_without_names_takes_the_greater_label(cohort):
    X, y = cohort
    assert fit(X[["ga_weeks_1", "efw_g_1"]].to_numpy(), y + 1).pos_label_ == 2


def test_rows_in_another_order_are_refused(daily, clean):
    X, y, ids = daily.sort_values("efw_g"), daily["case"], daily["pregnancy_id"]
    calls = [
        lambda: fit(X, y, X["pregnancy_id"]),
        lambda: fit(X, X["case"], ids),
        lambda: clean.predict_proba(X, ids),
        lambda: clean.residuals(X, y),
        lambda: binormal_auc(X, y),
        lambda: compare_specifications(clean, X, y, X["pregnancy_id"]),
        lambda: PlacementValueROC().fit_placement_values(X, ids),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="different orders"):
            call()


@pytest.mark.parametrize("name", ["study_id", "Patient ID", "MRN", "Participant No"])
def test_any_repeated_id_needs_groups(daily, clean, name):
    X = daily.rename(columns={"pregnancy_id": name}).assign(sample_no=range(len(daily)))
    for table in (X, X.set_index(name)):
        with pytest.raises(ValueError, match=f"same '{name}'.*groups="):
            fit(table, table["case"])
    assert_same_fit(fit(X, X["case"], X[name]), clean)


def test_the_binormal_baseline_refuses_two_samples_at_one_visit(daily):
    X = pd.concat([daily, daily.assign(efw_g=daily["efw_g"] + 1)], ignore_index=True)
    with pytest.raises(ValueError, match="several samples at one planned time"):
        binormal_auc(X, X["case"])


@pytest.mark.parametrize("dtype", [object, "string[pyarrow]"])
def test_stray_spaces_do_not_split_a_subject(daily, clean, dtype):
    ids = [f"P{number}{' ' * (row % 2)}" for row, number in enumerate(daily["pregnancy_id"])]
    assert_same_fit(fit(daily, daily["case"], pd.Series(ids, dtype=dtype)), clean)


def test_a_code_for_unknown_is_no_covariate_value(daily):
    X = daily.assign(parity=daily["pregnancy_id"] % 4)
    model = fit_scans(X, covariates=["parity"])
    with pytest.warns(InvalidValueWarning, match="parity"), pytest.warns(match="as average"):
        coded = model.predict_proba(X[:1].assign(parity=99))
    with pytest.warns(match="as average"):
        assert_allclose(coded, model.predict_proba(X[:1].assign(parity=np.nan)))


def test_ordered_grades_are_a_marker():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    rank = np.digitize(rng.normal(y), [-0.5, 0.5, 1.5])
    expected = fit(pd.DataFrame({"grade": rank + 1}), y, marker="grade", time=None)
    numerals = np.array(["I", "II", "III", "IV"])[rank]
    words = pd.Categorical.from_codes(rank, ["none", "mild", "moderate", "severe"], ordered=True)
    for grades in (numerals, words):
        model = fit(pd.DataFrame({"grade": grades}), y, marker="grade", time=None)
        assert_allclose(model.auc()["mean"], expected.auc()["mean"], atol=0.01)
    for later in (words[rank > 0].remove_unused_categories(), numerals):
        with pytest.raises(ValueError, match="categories of the fit"):
            model.predict_proba(pd.DataFrame({"grade": later}))


def test_a_cross_among_numbers_is_not_grade_ten(cohort):
    X, y = cohort
    model, row = fit(X, y, marker="marker"), X.dropna()[:1]
    with pytest.raises(ValueError, match="marker_2"):
        model.set_params(on_invalid="raise").predict_proba(row.assign(marker_2="x"))
