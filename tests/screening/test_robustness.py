"""Population rates and Morris's study, against closed forms and the paper."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.pipeline import make_pipeline
from statsmodels.stats.outliers_influence import variance_inflation_factor

from sklearn_prenatal import CrossTrimesterRatio, LikelihoodRatioRiskModel
from sklearn_prenatal.datasets import make_screening_cohort
from sklearn_prenatal.exceptions import RobustnessWarning
from sklearn_prenatal.screening import (
    ScreeningPerformance,
    count_meaningless_risks,
    follow_up_predictive_value,
    gaussian_parameters,
    maternal_age_prior,
    robustness_study,
)

MEAN = np.array([2.0, 1.0])


def linear_model(correlation=0.3, **options):
    """Equal covariances make the log ratio linear, and so normal: every rate has a closed form."""
    common = {"sd": [1, 1], "correlation": [[1, correlation], [correlation, 1]]}
    classes = {"euploid": {"mean": [0, 0], **common}, "t21": {"mean": MEAN, **common}}
    parameters = gaussian_parameters(["a", "b"], classes)
    weights = np.linalg.solve(common["correlation"], MEAN)
    return LikelihoodRatioRiskModel.from_parameters(parameters, truncation=None, **options), weights


def test_an_approximate_integrated_test_is_near_morris_and_wald(
    approximate_integrated_test, scottish_births
):
    ages = scottish_births["births_1997"]
    study = robustness_study(
        approximate_integrated_test, ["pappa_t1", "ue3"], ages=ages, random_state=0
    )
    rates = study.table["false_negative_rate"]
    assert study.vif_max == pytest.approx(1.40, abs=0.005)
    assert study.false_negative_rate == pytest.approx(0.074, abs=0.003)
    assert_allclose([rates.min(), rates.max()], [0.063, 0.086], atol=0.003)
    assert study.cv == pytest.approx(0.13, abs=0.01)


@pytest.mark.parametrize("vary", ["median", "sd", "correlation"])
def test_shifted_populations_match_the_closed_form(vary):
    model, weights = linear_model(prior=0.002)
    study = robustness_study(model, ["a", "b"], vary=vary, shift=0.2, random_state=0)
    distance = np.sqrt(weights @ MEAN)
    threshold = norm.ppf(0.97) * distance
    assert study.false_negative_rate == pytest.approx(
        norm.cdf(norm.ppf(0.97) - distance), abs=0.008
    )
    assert len(study.table) == (2 if vary == "correlation" else 4)
    for signs, row in study.table.iterrows():
        step = 0.2 * np.array(signs)
        mean = weights @ (MEAN + step * (vary == "median"))
        scaled = weights * (1 + step * (vary == "sd"))
        r = np.tanh(np.arctanh(0.3) + step[0] * (vary == "correlation"))
        sd = np.sqrt(scaled @ [[1, r], [r, 1]] @ scaled)
        assert row["false_negative_rate"] == pytest.approx(norm.cdf(threshold, mean, sd), abs=0.008)
        low = np.log(1 / 9999 * 499) + distance**2 / 2
        assert row["meaningless"] == pytest.approx(norm.cdf(low, mean, sd), abs=0.002)


def test_repeat_measures_are_less_robust_than_their_ratio(repeated):
    with pytest.warns(RobustnessWarning, match="VIFmax is 10.3"):
        plain = LikelihoodRatioRiskModel.from_parameters(repeated)
    ratio = LikelihoodRatioRiskModel.from_parameters(
        CrossTrimesterRatio().transform_parameters(repeated)
    )
    unstable = robustness_study(plain, ["pappa_1", "pappa_2"], random_state=0)
    stable = robustness_study(ratio, ["pappa_1", "pappa_ct"], random_state=0)
    assert unstable.cv > 0.5 > 0.3 > stable.cv
    assert unstable.table["meaningless"].max() > 3 * stable.table["meaningless"].max()


def test_impossible_correlations_give_no_rate():
    correlation = [[1, 0.7, 0.7], [0.7, 1, 0.3], [0.7, 0.3, 1]]
    classes = {
        c: {"mean": [m] * 3, "sd": [1] * 3, "correlation": correlation} for m, c in enumerate("uv")
    }
    model = LikelihoodRatioRiskModel.from_parameters(gaussian_parameters(list("abc"), classes))
    options = {"vary": "correlation", "shift": 0.3, "n_pregnancies": 1000, "random_state": 0}
    rates = robustness_study(model, list("abc"), **options).table["false_negative_rate"]
    assert np.isnan(rates[1, 1, -1])
    assert rates[-1, -1, 1] > 0


def test_vifs_match_statsmodels(three_markers):
    X = make_screening_cohort(500, parameters=three_markers, affected_share=0.4, random_state=0)
    y = X.pop("karyotype")
    design = np.log10(X.filter(like="_mom")[y == "t21"]).assign(constant=1).to_numpy()
    expected = [variance_inflation_factor(design, j) for j in range(3)]
    assert_allclose(LikelihoodRatioRiskModel().fit(X, y).vif_, expected)


def test_a_study_is_seeded_and_takes_pipelines_and_the_nt_mixture(fmf):
    first, second = (
        robustness_study(model, ["nt", "PAPPA"], n_pregnancies=5000, random_state=3).table
        for model in (fmf, make_pipeline(fmf))
    )
    pd.testing.assert_frame_equal(first, second)
    assert first["false_negative_rate"].idxmin() == (1, -1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"markers": ["nasal_bone"]}, "not one of"),
        ({"markers": ["nt", "pappa"], "vary": "correlation"}, "one block"),
        ({"markers": ["pappa"], "vary": "correlation"}, "needs two markers"),
        ({"markers": ["pappa"], "false_positive_rate": 3}, "probability"),
        ({"markers": ["pappa"], "crl": 30}, "45 to 84"),
        ({"markers": ["pappa"], "n_pregnancies": 10**9}, "n_pregnancies"),
        ({"markers": ["pappa"], "ages": {1990: 5}}, "maternal age"),
    ],
)
def test_bad_studies_are_refused(fmf, options, cause):
    with pytest.raises(ValueError, match=cause):
        robustness_study(fmf, **({"n_pregnancies": 100} | options))


def test_meaningless_risks_are_counted_among_the_affected(fmf, patient):
    X = patient(maternal_age=22, nt=[1.2, 1.2, 4], pappa=5)
    assert (fmf.risk(X)["one_in"] > 10_000).tolist() == [True, True, False]
    assert count_meaningless_risks(fmf, X) == 2
    assert count_meaningless_risks(make_pipeline(fmf), X, ["euploid", "t21", "t21"]) == 1


def test_age_standardised_rates_match_the_closed_form():
    (model, weights), births = linear_model(), {22: 500, 30: 900, 41: 80}
    performance = ScreeningPerformance.from_estimator(model, ages=births, random_state=0)
    priors, sizes = maternal_age_prior([22.5, 30.5, 41.5]), np.array([500, 900, 80])
    variance = weights @ MEAN
    thresholds = np.log(1 / 249 * (1 - priors) / priors)
    detected = np.average(norm.sf(thresholds, variance / 2, variance**0.5), weights=sizes * priors)
    false = np.average(
        norm.sf(thresholds, -variance / 2, variance**0.5), weights=sizes * (1 - priors)
    )
    rates = performance.rates(1 / 250).iloc[0]
    assert rates["detection_rate"] == pytest.approx(detected, abs=0.004)
    assert rates["false_positive_rate"] == pytest.approx(false, abs=0.002)
    assert rates["risk_at"] == "term"


@pytest.mark.filterwarnings("ignore:.*over 20 MoM")
def test_rates_agree_with_screening_a_cohort(prc3):
    X = make_screening_cohort(60_000, parameters="prc3", affected_share=0.3, random_state=0)
    X = X[X["nt"] >= 0.3]
    observed = prc3.risk(X)["screen_positive"].groupby(X["karyotype"]).mean()
    rates = ScreeningPerformance.from_estimator(prc3, random_state=0).rates().iloc[0]
    assert rates["detection_rate"] == pytest.approx(observed["t21"], abs=0.01)
    assert rates["false_positive_rate"] == pytest.approx(observed["euploid"], abs=0.003)


def test_a_cutoff_meets_its_target(fmf):
    performance = ScreeningPerformance.from_estimator(fmf, n_pregnancies=20_000, random_state=0)
    for kind, targets, sign in [
        ("false_positive_rate", [0.01, 0.05], -1),
        ("detection_rate", [0.9], 1),
    ]:
        found = performance.cutoff_for(**{kind: targets})
        assert (sign * (found[kind] - targets)).between(0, 1e-4).all()
        assert_allclose(performance.rates(found["cutoff"])[kind], targets, atol=1e-4)


def test_contingent_screening_by_counting():
    affected, unaffected = np.log([100, 100, 5, 0.01]), np.log([100] + [5] * 9 + [0.01] * 90)
    performance = ScreeningPerformance(affected, unaffected, [0.001])
    result = performance.contingent(1 / 50, 1 / 1000, detection_rate=0.8, false_positive_rate=0.1)
    assert_allclose(
        result[["detection_rate", "false_positive_rate", "retested"]].iloc[0],
        [0.5 + 0.25 * 0.8, 0.01 + 0.09 * 0.1, 0.001 * 0.25 + 0.999 * 0.09],
    )
    with pytest.raises(ValueError, match="greater risk"):
        performance.contingent(1 / 1000, 1 / 50, detection_rate=0.8, false_positive_rate=0.1)


def test_predictive_values_of_cell_free_dna():
    risks = pd.Series([1 / 1068, 1 / 68], ["young", "old"])
    result = follow_up_predictive_value(risks, detection_rate=0.99, false_positive_rate=0.0008)
    assert_allclose(result["ppv"], [0.537, 0.949], atol=5e-4)
    assert result.loc["old", "risk_if_negative"] == pytest.approx(0.01 / (0.01 + 67 * 0.9992))
