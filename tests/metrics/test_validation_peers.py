"""The statistics of a validation against R, statsmodels, SciPy and closed forms."""

import json
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import confusion_matrix
from statsmodels.stats.proportion import confint_proportions_2indep

from sklearn_prenatal import metrics
from sklearn_prenatal.exceptions import (
    FallbackWarning,
    InvalidValueWarning,
    MissingDataWarning,
    UnitError,
)

R = json.loads((Path(__file__).parent / "r" / "validation.json").read_text())
Y, REAL, PREDICTED, RIVAL = (np.array(R[name]) for name in ("y", "real", "predicted", "rival"))
RISKS = {name: np.array(risk) for name, risk in R["risks"].items()}
LIMITS = ["estimate", "lower", "upper"]


@pytest.mark.parametrize("name", RISKS)
def test_risk_curve_matches_rms(name):
    curve = metrics.calibration_curve(Y, RISKS[name], R["at_risk"])
    assert_allclose(curve, R["risk_curves"][name], rtol=1e-6)


def test_three_strata_give_their_own_shares():
    risk = np.repeat([0.1, 0.3, 0.6], 1000)
    y = np.concatenate([np.arange(1000) < cases for cases in (150, 250, 700)])
    assert_allclose(metrics.calibration_curve(y, risk)["estimate"], [0.15, 0.25, 0.7], rtol=1e-6)


def test_a_constant_risk_gives_the_share_of_cases():
    curve = metrics.calibration_curve(Y, np.full(len(Y), 0.2))
    assert curve["estimate"].to_dict() == pytest.approx({0.2: Y.mean()})


def test_a_stratum_without_cases_falls_back_on_a_line():
    risk = np.repeat([0.1, 0.3, 0.6], 1000)
    y = np.concatenate([np.arange(1000) < cases for cases in (0, 250, 700)])
    line = sm.Logit(y, sm.add_constant(np.log(risk / (1 - risk)))).fit(disp=False)
    assert_allclose(metrics.calibration_curve(y, risk)["estimate"], line.predict()[::1000], 1e-6)


def test_separated_classes_have_no_curve():
    with pytest.warns(FallbackWarning, match="do not overlap"):
        curve = metrics.calibration_curve(RISKS["smooth"] > 0.5, RISKS["smooth"])
    assert curve.isna().all(axis=None)


def test_risks_of_exactly_0_and_1_do_not_flatten_the_curve():
    rng = np.random.default_rng(0)
    risk = rng.beta(0.5, 0.5, 20_000)
    curve = metrics.calibration_curve(rng.random(20_000) < risk, risk.round(1), [0.2, 0.5, 0.8])
    assert_allclose(curve["estimate"], curve.index, atol=0.03)


def test_curves_are_not_extrapolated():
    curve = metrics.calibration_curve(Y, RISKS["tied"], [0.01, 0.5, 0.95])
    assert curve["estimate"].isna().tolist() == [True, False, True]
    assert metrics.weight_calibration_curve(REAL, PREDICTED, 900).isna().all(axis=None)


def test_weight_calibration_matches_r():
    curve = metrics.weight_calibration_curve(REAL, PREDICTED, R["at_grams"])
    assert_allclose(curve, R["weight_curve"], rtol=1e-8)
    report = metrics.weight_calibration_report(REAL, PREDICTED)
    assert_allclose(report[:2], [R["weight_intercept"], R["weight_slope"]], rtol=1e-8)


def test_weight_slope_and_ratio_match_statsmodels():
    report = metrics.weight_calibration_report(REAL, PREDICTED)
    line = sm.OLS(REAL, sm.add_constant(PREDICTED)).fit(cov_type="HC3", use_t=True)
    assert_allclose(report.loc["slope"], [line.params[1], *line.conf_int()[1]])
    # A ratio of means is the regression through the origin with weights 1 / x.
    ratio = sm.WLS(REAL, PREDICTED, 1 / PREDICTED).fit(cov_type="HC1", use_t=True)
    assert_allclose(report.loc["observed_expected_ratio"], [*ratio.params, *ratio.conf_int()[0]])


def test_observed_over_expected_has_exact_limits():
    risk = RISKS["tied"]
    row = metrics.observed_expected(Y, risk, by=risk).loc["0.3"]
    n, cases = np.sum(risk == 0.3), Y[risk == 0.3].sum()
    limits = np.divide(stats.binomtest(cases, n).proportion_ci(), 0.3)
    assert_allclose(row, [n, cases, 0.3 * n, cases / (0.3 * n), *limits])


@pytest.mark.parametrize("name", RISKS)
def test_net_benefit_from_the_confusion_matrix(name):
    curve = metrics.decision_curve(Y, RISKS[name], [0.1, 0.1 + 0.2, 0.5])
    for threshold, (_, row) in zip([0.1, 0.3, 0.5], curve.iterrows(), strict=True):
        odds = threshold / (1 - threshold)
        _, false, _, true = confusion_matrix(Y, RISKS[name] >= threshold, normalize="all").ravel()
        assert row["estimate"] == pytest.approx(true - odds * false)
        assert row["treat_all"] == pytest.approx(Y.mean() - odds * (1 - Y.mean()))


def test_net_benefit_limits_approach_students_in_a_large_sample():
    y, risk = np.tile(Y, 200), np.tile(RISKS["tied"], 200)
    benefit = (risk >= 0.4) * np.where(y, 1, -0.4 / 0.6)
    limits = stats.ttest_1samp(benefit, 0).confidence_interval()
    assert_allclose(metrics.decision_curve(y, risk, 0.4).iloc[0, 1:3], limits, atol=2e-5)


def test_case_control_net_benefit_is_newcombes_difference():
    flagged = RISKS["smooth"] > 0.3
    counts = flagged[Y == 1].sum(), Y.sum(), flagged[Y == 0].sum(), np.sum(Y == 0)
    # Acting at the prevalence gives a net benefit of that times Youden's index.
    limits = 0.2 * np.array(confint_proportions_2indep(*counts, method="newcomb"))
    assert_allclose(metrics.decision_curve(Y, flagged, 0.2, prevalence=0.2).iloc[0, 1:3], limits)


def test_flagging_nobody_has_no_benefit_but_an_interval():
    estimate, lower, upper = metrics.decision_curve(Y, RISKS["tied"], 0.95).iloc[0, :3]
    assert lower < estimate == 0 < upper


def test_bland_altman_matches_r():
    report = metrics.bland_altman_report(REAL[:40], PREDICTED[:40])
    assert list(report.index) == list(R["agreement"])
    assert_allclose(report, list(R["agreement"].values()), rtol=1e-7)


def test_bland_altman_in_percent_and_in_other_units():
    report = metrics.bland_altman_report([9, 38], [11, 42], unit="mm", percent=True)
    assert report.loc["bias", "estimate"] == pytest.approx((20 + 10) / 2)
    assert not metrics.bland_altman_report(REAL, REAL).any(axis=None)


@pytest.mark.parametrize("metric", R["paired"])
def test_paired_errors_match_r(metric):
    inputs = (Y, *RISKS.values()) if metric == "brier_score" else (REAL, PREDICTED, RIVAL)
    report = metrics.paired_error_test(*inputs, metric=metric)
    assert_allclose(report[LIMITS], R["paired"][metric]["rows"], rtol=1e-8)
    assert report.loc["difference", "p_value"] == pytest.approx(R["paired"][metric]["p_value"])


def test_paired_ages_leave_out_a_row_that_either_model_lacks():
    with pytest.warns(MissingDataWarning):
        report = metrics.paired_error_test(
            ["38+0", "39+0", "40+0", "36+3", "37+3"],
            [38.5, np.nan, 39.75, 37.0, 37.0],
            [37.0, 39.0, 39.0, 38.5, np.nan],
            metric="mae",
        )
    peer = stats.ttest_rel([0.5, 0.25, 1 - 3 / 7], [1, 1, 2.5 - 3 / 7])
    assert_allclose(report.loc["difference"], [-2.75 / 3, *peer.confidence_interval(), peer.pvalue])


def test_completed_weeks_are_judged_alike_for_both_models():
    with pytest.warns(MissingDataWarning):
        report = metrics.paired_error_test(
            [38, 39, 37.43], [38.9, 40.5, 37], [38.9, 40.5, np.nan], metric="mae"
        )
    assert report["estimate"].tolist() == [0.5, 0.5, 0]


def test_equal_errors_do_not_differ():
    report = metrics.paired_error_test(REAL, PREDICTED, PREDICTED)
    assert report.loc["difference"].tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    "report",
    [
        metrics.weight_calibration_curve,
        metrics.weight_calibration_report,
        metrics.bland_altman_report,
        lambda real, predicted: metrics.paired_error_test(real, predicted, predicted + 50),
    ],
)
def test_weights_are_checked(report):
    with pytest.warns(MissingDataWarning), pytest.warns(InvalidValueWarning):
        found = report(np.append(REAL, 0), np.append(PREDICTED, 3000))
    assert_allclose(found, report(REAL, PREDICTED))
    with pytest.raises(UnitError):
        report(REAL, PREDICTED / 1000)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.calibration_curve(Y, 100 * RISKS["tied"]), "not percentages"),
        (lambda: metrics.calibration_curve(Y, Y), "not predicted classes"),
        (lambda: metrics.calibration_curve(Y + 1, RISKS["tied"]), "pos_label"),
        (lambda: metrics.decision_curve(Y, RISKS["tied"], [10, 20]), "between 0 and 1"),
        (lambda: metrics.decision_curve(Y, RISKS["tied"], [0.1, np.nan]), "between 0 and 1"),
        (lambda: metrics.decision_curve(Y, RISKS["tied"], []), "empty"),
        (lambda: metrics.weight_calibration_curve(REAL, PREDICTED, 3.5), "grams"),
        (lambda: metrics.bland_altman_report([-1, 1], [-1, 2], unit="z", percent=True), "above 0"),
        (lambda: metrics.bland_altman_report([3.1, 2.2], [3.0, 2.5]), "unit="),
        (lambda: metrics.paired_error_test(REAL, PREDICTED, RIVAL, pos_label=1), "only"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
