"""One slip of the keyboard hardly moves an AUC. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from sklearn_prenatal import PlacementValueROC
from sklearn_prenatal.datasets import make_placement_values, make_roc_cohort
from sklearn_prenatal.exceptions import InvalidValueWarning
from sklearn_prenatal.roc import binormal_auc

# Under these names the library knows no limits for them.
SCANS = make_roc_cohort(200, 50, correlation=0.5, random_state=0).rename(
    columns={"efw_g": "size", "ga_weeks": "day"}
)
RNG = np.random.default_rng(0)
Y = np.arange(200) < 50
LEVELS = 10 + RNG.normal(size=200) + 1.2 * Y


def auc(scans, marker, **options):
    model = PlacementValueROC(marker, "day", n_bootstrap=100, random_state=0, **options)
    return model.fit(scans, scans["case"], scans["pregnancy_id"]).auc([17, 25, 37])["mean"]


def timeless(values, y=Y, **options):
    model = PlacementValueROC("level", None, n_bootstrap=100, random_state=0, **options)
    return model.fit(pd.DataFrame({"level": values}), y).auc()["mean"].item()


@pytest.mark.parametrize("case", [0, 1])
@pytest.mark.parametrize("marker", ["size", "marker"])
@pytest.mark.parametrize("factor", [1000, 10, 0.1, 0, -1])
def test_a_mistyped_marker(case, marker, factor):
    row, typed = SCANS.index[SCANS["case"] == case][3], SCANS.copy()
    typed.loc[row, marker] *= factor
    with pytest.warns(InvalidValueWarning, match=f"1 in '{marker}'.*row {row}"):
        assert_allclose(auc(typed, marker), auc(SCANS, marker), atol=0.025)


@pytest.mark.parametrize("case", [0, 1])
def test_a_subject_measured_in_another_unit(case):
    subject = SCANS.loc[SCANS["case"] == case, "pregnancy_id"].iloc[0]
    typed = SCANS.assign(size=SCANS["size"] / np.where(SCANS["pregnancy_id"] == subject, 1000, 1))
    with pytest.warns(InvalidValueWarning, match="4 in 'size'"):
        assert_allclose(auc(typed, "size"), auc(SCANS, "size"), atol=0.025)


@pytest.mark.parametrize("case_time", [False, True])
def test_a_mistyped_time(case_time):
    scans = SCANS.assign(level=SCANS["marker"] - SCANS["day"])
    typed = scans.copy()
    typed.loc[scans.index[scans["case"] == case_time][3], "day"] *= 10
    with pytest.warns(InvalidValueWarning, match="1 in 'day'"):
        moved = auc(typed, "level", case_time=case_time)
    assert_allclose(moved, auc(scans, "level", case_time=case_time), atol=0.025)


@pytest.mark.parametrize(("direction", "sign"), [("higher", 1), ("lower", -1)])
def test_only_a_case_on_the_suspect_side_stays_in_the_fit(direction, sign):
    expected = timeless(LEVELS)
    for row, value, fate in [(0, 999, "truncated"), (0, -999, "left out"), (60, 999, "left out")]:
        typed = sign * np.where(np.arange(200) == row, value, LEVELS)
        with pytest.warns(InvalidValueWarning, match=fate):
            assert timeless(typed, direction=direction) == pytest.approx(expected, abs=0.025)


def test_a_subgroup_of_severe_cases_is_no_slip():
    values = LEVELS + 8 * (np.arange(200) < 8)
    controls, cases = values[~Y], values[Y]
    expected = binormal_auc(
        pd.DataFrame({"level": values, "planned_week": 1}), Y, "level", random_state=0
    )
    assert cases.std() > 2.5 * controls.std()
    ours = timeless(values, marker_transform="identity")
    assert ours == pytest.approx(expected["mean"].item(), abs=0.01)


def test_a_rare_grade_stays_and_a_code_for_missing_goes():
    sign = np.isin(np.arange(200), [*range(20), 60, 61, 62, 63]).astype(float)
    assert timeless(sign) > 0.6
    grades = np.clip(np.round(LEVELS - 8), 0, 5)
    with pytest.warns(InvalidValueWarning, match="such as 99"):
        ours = timeless(np.where(np.arange(200) == 60, 99, grades))
    assert ours == pytest.approx(roc_auc_score(Y, grades), abs=0.025)


def test_a_mistyped_placement_value():
    cases = make_placement_values(random_state=0)
    model = PlacementValueROC("placement_value", "time", random_state=0)
    expected = model.fit_placement_values(cases).auc([37])["mean"]
    cases.loc[0, "placement_value"] = 1e-200
    with pytest.warns(InvalidValueWarning, match="truncated"):
        assert_allclose(model.fit_placement_values(cases).auc([37])["mean"], expected, atol=0.025)


@pytest.mark.parametrize("case", [0, 1])
def test_the_binormal_baseline(case):
    typed = SCANS.copy()
    typed.loc[SCANS.index[SCANS["case"] == case][3], "size"] *= 10
    expected = binormal_auc(SCANS, SCANS["case"], "size", random_state=0)
    with pytest.warns(InvalidValueWarning, match="1 in 'size'"):
        ours = binormal_auc(typed, typed["case"], "size", random_state=0)
    assert_allclose(ours["mean"], expected["mean"], atol=0.025)
