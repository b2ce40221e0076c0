"""The diagnostic statistics against pROC, epiR, glm, statsmodels, Ye's table and closed forms."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit, ndtr, ndtri
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss

from sklearn_prenatal.exceptions import RobustnessWarning
from sklearn_prenatal.metrics import (
    auc_interval,
    calibration_report,
    delong_test,
    detection_rate,
    diagnostic_report,
)

R = json.loads((Path(__file__).parent / "r" / "diagnostics.json").read_text())
Y, SCORES = np.array(R["y"]), R["scores"]


def from_counts(counts, **options):
    """The report for true positives, false positives, false negatives and true negatives."""
    return diagnostic_report(
        np.repeat([1, 0, 1, 0], counts), np.repeat([1, 1, 0, 0], counts), **options
    )


def test_ye_stacking_lasso_row():
    report = from_counts([43, 35, 13, 243]).round(3)
    assert report.iloc[:6].to_numpy().tolist() == [  # Ye et al. 2020, Table 2
        [0.768, 0.636, 0.870],
        [0.874, 0.829, 0.911],
        [6.099, 4.334, 8.582],
        [0.266, 0.165, 0.429],
        [0.551, 0.434, 0.664],
        [0.949, 0.915, 0.973],
    ]
    assert report.loc["youden", "estimate"] == 0.642


@pytest.mark.parametrize("table", R["tables"], ids="{0[counts]}-{0[level]}".format)
def test_epir(table):
    theirs = np.array([[np.nan if v == "NA" else float(v) for v in row] for row in table["rows"]])
    ours = from_counts(table["counts"], level=table["level"]).to_numpy()
    # A ratio of 0 or infinity has a finite limit here, and none in epiR.
    added = np.isnan(theirs) & np.isin(theirs[:, :1], [0, np.inf])
    assert_allclose(ours[~added], theirs[~added], rtol=1e-8, atol=1e-10)
    assert np.all((ours[added] > 0) & np.isfinite(ours[added]))


def test_statsmodels():
    from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

    limits = from_counts([17, 9, 4, 70])[["lower", "upper"]]
    assert_allclose(limits.loc["sensitivity"], proportion_confint(17, 21, method="beta"))
    ratio = confint_proportions_2indep(17, 21, 9, 79, compare="ratio", method="log")
    assert_allclose(limits.loc["positive_likelihood_ratio"], ratio)


def test_an_infinite_ratio_approaches_the_limit_of_its_empty_cell():
    # With a sensitivity known exactly, only the exact limit of 0 in 40 is left.
    lower = from_counts([100_000, 0, 100_000, 40]).loc["positive_likelihood_ratio", "lower"]
    assert lower == pytest.approx(0.5 / (1 - 0.025 ** (1 / 40)), rel=1e-4)


@pytest.mark.parametrize("name", SCORES)
def test_proc_auc_and_detection_rate(name):
    assert_allclose(auc_interval(Y, SCORES[name], level=0.9).loc["auc"], R["auc"][name])
    assert_allclose(diagnostic_report(Y, Y, SCORES[name], level=0.9).loc["auc"], R["auc"][name])
    rate = detection_rate(Y, SCORES[name], 0.1).loc["detection_rate", "estimate"]
    assert rate == pytest.approx(R["detection"][name])


@pytest.mark.parametrize("name", R["paired"])
def test_proc_paired_test(name):
    row = delong_test(Y, SCORES["smooth"], SCORES[name]).loc["difference"]
    assert_allclose(row["p_value"], R["paired"][name]["p_value"])
    assert_allclose(row[["lower", "upper"]], R["paired"][name]["limits"])


def test_scores_that_rank_alike_do_not_differ():
    row = delong_test(Y, SCORES["tied"], np.exp(SCORES["tied"])).loc["difference"]
    assert row.tolist() == [0, 0, 0, 1]


def test_equal_and_perfect_scores():
    assert auc_interval(Y, np.zeros(len(Y))).loc["auc"].tolist() == [0.5, 0.5, 0.5]
    with pytest.warns(RobustnessWarning, match="no width"):
        assert auc_interval(Y, -Y).loc["auc"].tolist() == [0, 0, 0]


def test_the_auc_interval_keeps_its_width_at_200_000_rows():
    n = 100_000
    y = np.repeat([0, 1], n)
    auc, lower, upper = auc_interval(y, np.random.default_rng(0).normal(size=2 * n)).loc["auc"]
    null_error = np.sqrt((2 * n + 1) / (12 * n * n))  # of the Mann-Whitney statistic
    assert (upper - lower) / 2 == pytest.approx(ndtri(0.975) * null_error, rel=0.01)
    assert abs(auc - 0.5) < 4 * null_error


def test_glm_calibration():
    risk = np.array(R["calibration"]["risk"])
    report = calibration_report(Y, risk)
    for row in ("intercept", "slope"):
        assert_allclose(report.loc[row], R["calibration"][row], rtol=1e-6)
    assert report.loc["brier_score", "estimate"] == pytest.approx(brier_score_loss(Y, risk))
    assert report.loc["observed_expected_ratio", "estimate"] == pytest.approx(Y.sum() / risk.sum())


@pytest.mark.parametrize("risk", [0.2, 1e-9, 1 - 1e-9])
def test_a_constant_risk_has_an_intercept_and_no_slope(risk):
    report = calibration_report(Y, np.full(len(Y), risk))["estimate"]
    assert report["intercept"] == pytest.approx(logit(Y.mean()) - logit(risk))
    assert np.isnan(report["slope"])


@pytest.mark.parametrize("seed", range(5))
def test_wildly_miscalibrated_risks_solve_the_score_equations(seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(-2, 2, 300)
    y, log_odds = rng.binomial(1, expit(truth)), np.clip(8 * truth + rng.uniform(-15, 15), -30, 15)
    report = calibration_report(y, expit(log_odds))["estimate"]
    assert expit(report["intercept"] + log_odds).sum() == pytest.approx(y.sum())
    peer = LogisticRegression(alpha=0, tol=1e-10).fit(log_odds[:, None], y)
    assert report["slope"] == pytest.approx(peer.coef_.item(), rel=1e-5)


def test_separating_risks_have_an_infinite_slope():
    assert calibration_report(Y, 0.1 + 0.8 * Y).loc["slope", "estimate"] == np.inf


def test_the_detection_rate_interval_covers_the_binormal_truth():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [400, 100])
    truth = np.array([ndtr(1.5 - ndtri(0.95)), ndtri(0.95)])
    covered = []
    for _ in range(400):
        _, lower, upper = detection_rate(y, rng.normal(1.5 * y)).to_numpy()[[0, 2]].T
        covered.append((lower <= truth) & (truth <= upper))
    coverage = np.mean(covered, axis=0)
    assert np.all((coverage > 0.93) & (coverage < 0.995))
