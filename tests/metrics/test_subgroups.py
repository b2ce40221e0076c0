"""Every report by subgroup, and the table that describes a cohort."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal import metrics
from sklearn_prenatal.exceptions import InvalidValueWarning, MissingDataWarning

rng = np.random.default_rng(0)
RISK = rng.uniform(0.05, 0.9, 300).round(2)
Y = rng.random(300) < RISK
GRAMS = rng.normal(3300, 400, 300).round(-1)
REAL = GRAMS + rng.normal(0, 200, 300)
SITE = rng.choice(["north", "south"], 300)
REPORTS = {
    "auc_interval": (Y, RISK),
    "delong_test": (Y, RISK, RISK.round(1)),
    "diagnostic_report": (Y, RISK > 0.5, RISK),
    "detection_rate": (Y, RISK),
    "calibration_report": (Y, RISK),
    "calibration_curve": (Y, RISK),
    "decision_curve": (Y, RISK),
    "birth_weight_report": (REAL, GRAMS, GRAMS[:, None] + [-300, 300]),
    "weight_calibration_report": (REAL, GRAMS),
    "weight_calibration_curve": (REAL, GRAMS),
    "bland_altman_report": (REAL, GRAMS),
    "paired_error_test": (REAL, GRAMS, GRAMS + 100),
}


@pytest.mark.parametrize("name", [name for name in REPORTS if name != "detection_rate"])
def test_a_group_has_the_report_of_its_own_rows(name):
    report, inputs = getattr(metrics, name), REPORTS[name]
    split = report(*inputs, by=SITE)
    assert split.index.unique("group").tolist() == ["overall", "north", "south"]
    for group, rows in [("overall", SITE != ""), ("south", SITE == "south")]:
        alone = report(*(values[rows] for values in inputs))
        pd.testing.assert_frame_equal(
            split.loc[group], alone.assign(n=rows.sum()), check_names=False
        )


def test_groups_share_the_threshold_of_a_detection_rate():
    report = metrics.detection_rate(Y, RISK, by=SITE)["estimate"]
    flagged, south = report["overall", "threshold"] < RISK, SITE == "south"
    assert report["south", "detection_rate"] == pytest.approx(flagged[south & Y].mean())
    assert report["south", "false_positive_rate"] == pytest.approx(flagged[south & ~Y].mean())


@pytest.mark.filterwarnings("ignore:.*no calibration curve")
@pytest.mark.parametrize("name", REPORTS)
def test_empty_tiny_and_one_class_groups(name):
    labels = np.where(Y, "cases", "controls")
    labels[:3] = "one", "two", "two"
    by = pd.Categorical(labels, ["nobody", "one", "two", "cases", "controls"])
    report = getattr(metrics, name)(*REPORTS[name], by=by)
    assert report["n"].groupby("group", sort=False).first().tolist()[:4] == [300, 0, 1, 2]
    assert report.loc["nobody"].drop(index="n", errors="ignore")["estimate"].isna().all()


def test_a_group_of_cases_has_a_sensitivity_and_nothing_of_controls():
    report = metrics.diagnostic_report(Y, RISK > 0.5, RISK, by=Y).loc["True", "estimate"]
    assert report["sensitivity"] == pytest.approx(np.mean(RISK[Y] > 0.5))
    assert report[["auc", "specificity", "positive_likelihood_ratio", "youden"]].isna().all()


def test_groups_as_typed():
    by = ["Male", "male ", "M", "female", None, "n/a"] * 50
    table = metrics.observed_expected(Y, RISK, by=by)
    assert table["n"].to_dict() == {"overall": 300, "M": 150, "female": 50, "missing": 100}


def test_groups_in_a_polars_frame():
    table = metrics.observed_expected(
        Y, RISK, by=pl.DataFrame({"smoker": ["Y", "yes", "no"] * 100})
    )
    assert table["n"].to_dict() == {"overall": 300, "smoker: Y": 200, "smoker: no": 100}


def test_several_groupings_and_an_empty_band():
    by = pd.DataFrame({"site": SITE, "risk": pd.cut(RISK, [0, 0.01, 1])})
    table = metrics.observed_expected(Y, RISK, by=by)
    assert table.index[1:4].tolist() == ["site: north", "site: south", "risk: (0.0, 0.01]"]
    assert_allclose(table.iloc[3], [0, 0, 0, np.nan, np.nan, np.nan])


def test_groups_follow_the_rows_that_are_kept():
    with pytest.warns(MissingDataWarning):
        found = metrics.auc_interval(Y, np.r_[np.nan, RISK[1:]], by=SITE)
    assert_allclose(found, metrics.auc_interval(Y[1:], RISK[1:], by=SITE[1:]))


@pytest.mark.parametrize(
    ("by", "message"),
    [
        (SITE[1:], "same length"),
        (pd.Series(SITE)[::-1], "different orders"),
        ("site", "not a column's name"),
        (["overall"] * 300, "Rename"),
    ],
)
def test_bad_groups_are_named(by, message):
    with pytest.raises(ValueError, match=message):
        metrics.auc_interval(pd.Series(Y), RISK, by=by)


def test_a_measurement_is_no_grouping():
    with pytest.raises(ValueError, match=r"pandas\.cut"):
        metrics.auc_interval(np.tile(Y, 2), np.tile(RISK, 2), by=np.arange(600) / 7)


COHORT = pd.DataFrame(
    {
        "Patient ID": ["a", "b", "c", "d"],
        "GA at delivery": ["38+0", "39+0", "40+0", "41+0"],
        "Birthweight (kg)": [3.0, 3.2, 3.4, 0],
        "Sex": ["male", "Male ", "female", None],
        "Smoker": ["Y", "no", "", "no"],
        "Diabetes": [1, 2, 2, 2],
        "BMI": ["20", "22,5", "25", "40"],
        "site": pd.Categorical(list("xxyy"), list("xyz")),
    }
)


def test_a_cohort_as_typed():
    with pytest.warns(InvalidValueWarning):
        table = metrics.describe_cohort(COHORT, by="site", medians=["BMI"])
    assert table["overall"].to_dict() == {
        ("Total", "n"): "4",
        ("GA at delivery", "mean (SD)"): "39.50 (1.29)",
        ("Birthweight (kg)", "mean (SD)"): "3.200 (0.200)",
        ("Birthweight (kg)", "missing, n (%)"): "1 (25.0%)",
        ("Sex", "Male, n (%)"): "2 (66.7%)",
        ("Sex", "female, n (%)"): "1 (33.3%)",
        ("Sex", "missing, n (%)"): "1 (25.0%)",
        ("Smoker", "yes, n (%)"): "1 (33.3%)",
        ("Smoker", "missing, n (%)"): "1 (25.0%)",
        ("Diabetes", "1, n (%)"): "1 (25.0%)",
        ("Diabetes", "2, n (%)"): "3 (75.0%)",
        ("BMI", "median (IQR)"): "23.75 (21.88 to 28.75)",
    }
    assert table.loc["Birthweight (kg)", "y"].tolist() == ["3.400", "1 (50.0%)"]
    assert set(table["z"]) == {"0", ""}


def test_a_cohort_against_pandas():
    X = pd.DataFrame({"birth_weight": REAL, "large": REAL > 3800})
    cells = metrics.describe_cohort(X, by=SITE)["north"].tolist()
    north = X[SITE == "north"]
    grams, large = north["birth_weight"], north["large"]
    expected = [f"{grams.mean():.0f} ({grams.std():.0f})", f"{large.sum()} ({large.mean():.1%})"]
    assert cells == [str(len(north)), *expected]


def test_a_cohorts_mistakes_are_named():
    describe = partial(metrics.describe_cohort, on_invalid="raise")
    with pytest.raises(ValueError, match="pivot_scans"):
        describe(pd.DataFrame({"pregnancy_id": [1, 1, 2], "ga": [20, 30, 20]}))
    with pytest.raises(ValueError, match="'remarks': None"):
        describe(pd.DataFrame({"remarks": [f"seen {n} times" for n in range(60)]}))
    with pytest.raises(ValueError, match="Impossible"):
        describe(COHORT)
