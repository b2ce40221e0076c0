"""The formula audit, against the formulas' own reports, SciPy and real births."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ttest_rel
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import EFWTransformer, pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.exceptions import InvalidValueWarning, MissingDataWarning, RobustnessWarning
from sklearn_prenatal.fetal import LastWeightCarriedForward, compare_formulas, efw_formulas
from sklearn_prenatal.metrics import birth_weight_report
from sklearn_prenatal.plots import ForestDisplay

ERROR, HADLOCK = "mean_absolute_percent_error", "hadlock_1985_hc_ac_fl"
SCANS = make_fetal_growth(200, visits=(25, 37), missed_visit_rate=0, random_state=0)
WIDE = pivot_scans(SCANS, id="pregnancy_id")
Y = WIDE.pop("birth_weight_g")
LAST = SCANS.groupby("pregnancy_id").last()
SIZES = LAST[["bpd_mm", "hc_mm", "ac_mm", "fl_mm"]]
DAYS = (7 * (LAST["ga_delivery_weeks"] - LAST["ga_weeks"])).round()


def efw(formula):
    return EFWTransformer(formula).fit_transform(SIZES)["efw"].fillna(0)


@pytest.fixture(scope="module")
def audit():
    return compare_formulas(SIZES, Y, reference=HADLOCK)


def test_each_allowed_formula_has_its_report_without_any_age(audit):
    inputs = efw_formulas()["inputs"]
    allowed = inputs.index[inputs.map({"bpd", "hc", "ac", "mad", "fl"}.issuperset)]
    assert sorted(audit.index) == sorted(allowed)
    assert audit[ERROR].is_monotonic_increasing
    for formula in (HADLOCK, "shepard_1982_bpd_ac", "persson_1986_bpd_mad"):
        report = birth_weight_report(Y, efw(formula))
        assert_allclose(audit.loc[formula, report.index], report["estimate"])
        assert_allclose(audit.loc[formula, [ERROR, "lower", "upper"]], report.loc[ERROR])


def test_differences_are_paired(audit):
    peer = ttest_rel(*(100 * abs(efw(name) / Y - 1) for name in ("ott_1986_hc_ac_fl", HADLOCK)))
    found = audit.loc["ott_1986_hc_ac_fl", ["difference_lower", "difference_upper", "p_value"]]
    assert_allclose(found, [*peer.confidence_interval(), peer.pvalue])
    assert compare_formulas(SIZES, Y)["difference"].iloc[0] == 0


def test_the_adjustment_is_clinical_practice_whatever_the_visits_numbers():
    clinic = make_pipeline(EFWTransformer(HADLOCK), LastWeightCarriedForward()).fit(WIDE)
    expected = birth_weight_report(Y, clinic.predict(WIDE))["estimate"]
    for X in (WIDE, WIDE.rename(columns=lambda name: name.replace("_1", "_3"))):
        found = compare_formulas(X, Y, formulas=[HADLOCK]).iloc[0]
        assert_allclose(found[expected.index], expected)
        assert found["days_carried"] == pytest.approx(DAYS.mean(), abs=0.1)


def test_unadjusted_old_scans_are_warned_of(audit):
    with pytest.warns(RobustnessWarning, match="days before birth"):
        found = compare_formulas(WIDE, Y, formulas=[HADLOCK], adjust=False)
    assert found.loc[HADLOCK, ERROR] == pytest.approx(audit.loc[HADLOCK, ERROR])


def test_dates_give_the_days_without_any_age():
    scanned = pd.Timestamp("2026-03-20")
    X = SIZES.assign(scan_date=scanned, delivery_date=scanned + pd.to_timedelta(DAYS, "D"))
    found = compare_formulas(X, Y, formulas=[HADLOCK], max_days=14).iloc[0]
    weeks = 39.5 - DAYS / 7
    carried = efw(HADLOCK) * np.exp(0.332 * (39.5 - weeks) - 0.00354 * (39.5**2 - weeks**2))
    assert found["n"] == np.sum(DAYS <= 14)
    assert found["bias_g"] == pytest.approx((carried - Y)[DAYS <= 14].mean())
    for name, columns in [("Days to birth", None), ("Interval", {"Interval": "days_to_birth"})]:
        X = SIZES.assign(**{name: DAYS})
        same = compare_formulas(X, Y, formulas=[HADLOCK], max_days=14, columns=columns)
        assert_allclose(same.iloc[0], found)


def test_all_formulas_are_judged_on_the_same_births():
    X, y = SIZES.copy(), Y.copy()
    X.iloc[0, 1], y.iloc[1] = np.nan, 0
    with pytest.warns(InvalidValueWarning), pytest.warns(MissingDataWarning, match="1 lack 'hc'"):
        found = compare_formulas(X, y)
    pd.testing.assert_frame_equal(found, compare_formulas(SIZES[2:], Y[2:]))


def test_a_patchy_column_costs_its_formula_and_not_the_births():
    X = SIZES.assign(maternal_weight=np.where(np.arange(200) < 140, 60, np.nan))
    with pytest.warns(MissingDataWarning, match="maternal_weight"):
        assert set(compare_formulas(X, Y)["n"]) == {200}


def test_a_negative_weight_counts_against_its_formula():
    X = pd.DataFrame({"bpd": [48, 49], "ac": [150, 155]})
    found = compare_formulas(X, [340, 360])
    assert found.loc["merz_1988_bpd_ac", ERROR] == pytest.approx(100)


def test_subgroups_share_the_reference():
    by = pd.Categorical(LAST["sex"], ["male", "female", "unborn"])
    found, boys = compare_formulas(SIZES, Y, by=by), LAST["sex"] == "male"
    alone = compare_formulas(SIZES[boys], Y[boys], reference=found.loc["overall"].index[0])
    pd.testing.assert_frame_equal(found.loc["male"], alone)
    assert set(found.loc["unborn", "n"]) == {0}


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (SIZES.rename(columns={"fl_mm": "FL_Rt"}), {}, "resembles 'fl'"),
        (SIZES[["fl_mm"]], {}, "at least 'ac'"),
        (LAST[["sex"]], {}, "no 'ac' column"),
        (SIZES[::-1], {}, "different orders"),
        (SIZES, {"adjust": True}, "days from scan to birth"),
        (SIZES, {"formulas": ["hadlock"]}, "Unknown formula"),
        (SIZES, {"formulas": ["osaka_bpd_fta_fl"]}, "needs fta"),
        (SIZES, {"reference": "osaka_bpd_fta_fl"}, "reference must be"),
    ],
)
def test_mistakes_are_named(X, options, message):
    with pytest.raises(ValueError, match=message):
        compare_formulas(X, Y, **options)


def test_one_row_per_scan_is_refused():
    with pytest.raises(ValueError, match="pivot_scans"):
        compare_formulas(SCANS, SCANS["birth_weight_g"])


@pytest.mark.parametrize(("paired", "column"), [(False, ERROR), (True, "difference")])
def test_the_forest_plot_has_the_best_first_and_a_line_at_the_reference(audit, paired, column):
    display = ForestDisplay.from_formulas(audit, paired=paired)
    ticks = [tick.get_text() for tick in display.ax_.get_yticklabels()]
    assert ticks == list(display.table.index)
    assert ticks[audit.index.get_loc(HADLOCK)] == "Hadlock 1985 (HC, AC, FL)"
    assert_allclose(display.table["estimate"], audit[column])
    assert_allclose(display.ax_.lines[-1].get_xdata(), audit.loc[HADLOCK, column])
    assert "95%" in display.ax_.get_xlabel()


def test_secher(shared):
    X = pd.read_csv(shared("data/secher_birth_weight.csv"))
    y = X.pop("birth_weight_g")
    found = compare_formulas(X, y)
    persson = 10**-2.830 * X["bpd_mm"] ** 1.321 * X["abdominal_diameter_mm"] ** 1.833
    assert found.loc["persson_1986_bpd_mad", "bias_g"] == pytest.approx((persson - y).mean())
    assert found["n"].tolist() == [107] * 14
