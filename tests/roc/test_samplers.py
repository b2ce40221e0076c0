"""The samplers against JAGS, lme4, closed forms and each other."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_validate

from sklearn_prenatal import PlacementValueROC
from sklearn_prenatal.datasets import make_roc_cohort
from sklearn_prenatal.roc import _regression
from sklearn_prenatal.roc._gibbs import _normal_above
from sklearn_prenatal.roc._placements import diagnose

PAPER = {"marker_transform": "log", "reference_degree": 2, "reference_variance": "constant"}


@pytest.mark.parametrize("sampler", ["gibbs", pytest.param("nuts", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("column", "monotone"), [("rising", False), ("falling", True)])
def test_stage_2_agrees_with_jags_within_monte_carlo_error(stored, sampler, column, monotone):
    scans, peers = stored
    cases, jags = scans[scans["case"] == 1], pd.DataFrame(peers["jags"][column])
    n_draws = 40_000 if sampler == "gibbs" else 4000
    model = PlacementValueROC(
        column, monotone=monotone, sampler=sampler, n_draws=n_draws, random_state=0
    ).fit_placement_values(cases, cases["pregnancy_id"])
    ours = model.summary()
    assert ours["r_hat"].max() < 1.01
    ours.loc["auc_37"] = model.auc([37]).iloc[0]
    ours["ess"] = ours["ess"].fillna(ours["ess"].min())
    error = jags["sd"] * np.sqrt(1 / jags["ess"] + 1 / ours["ess"])
    assert (abs(ours["mean"] - jags["mean"]) < 4 * error).all()
    # Against the constraint the slope is exponential, and its SD is 1.4 times as noisy as its mean.
    assert (abs(ours["sd"] - jags["sd"]) < 4 * 1.4 * error).all()
    assert not monotone or model.posterior_["ga"].max() < 0


def test_stage_1_agrees_with_lme4(stored):
    scans, peers = stored
    lme4 = peers["lme4"]
    model = PlacementValueROC(**PAPER, n_bootstrap=0, random_state=0)
    model.fit(scans, scans["case"], scans["pregnancy_id"])
    median, upper = (
        np.log(model.threshold(lme4["weeks"], stats.norm.cdf(z))["mean"]) for z in (0, 1)
    )
    np.testing.assert_allclose(median, lme4["mean"], atol=1e-3)
    np.testing.assert_allclose(upper - median, lme4["sd"], rtol=0.02)  # ML is a little low
    jacobian = 2 * np.log(scans.loc[scans["case"] == 0, "efw_g"]).sum()
    assert model.dic_.loc[1, "dic"] == pytest.approx(lme4["aic"] + jacobian, abs=0.5)
    np.testing.assert_allclose(model.dic_["p_d"], [5, 4], atol=0.25)


def test_without_repeats_the_posterior_is_the_t_of_least_squares(stored):
    cases = stored[0].query("case == 1").groupby("pregnancy_id").sample(1, random_state=0)
    model = PlacementValueROC("rising", n_draws=40_000, random_state=0).fit_placement_values(cases)
    line = stats.linregress(cases["ga_weeks"], stats.norm.ppf(cases["rising"]))
    expected = stats.t.interval(0.95, len(cases) - 2, line.slope, line.stderr)
    interval = model.summary().loc["ga", ["lower", "upper"]]
    np.testing.assert_allclose(interval, expected, atol=0.06 * line.stderr)
    assert "sigma_u" not in model.posterior_


@pytest.mark.parametrize("variance", ["constant", "varying"])
def test_bootstrap_has_the_spread_of_full_refits(stored, variance):
    scans = stored[0]
    options = PAPER | {"reference_variance": variance, "random_state": 0}
    model = PlacementValueROC(**options).fit(scans, scans["case"], scans["pregnancy_id"])
    rng = np.random.default_rng(0)
    rows = scans.groupby("pregnancy_id").indices
    controls, cases = (scans.loc[scans["case"] == k, "pregnancy_id"].unique() for k in (0, 1))
    refit = PlacementValueROC(**options, n_bootstrap=0, n_draws=400)
    thresholds = []
    for _ in range(120):
        chosen = [rows[i] for i in [*rng.choice(controls, len(controls)), *cases]]
        sample = scans.iloc[np.concatenate(chosen)]
        refit.fit(sample, sample["case"], np.repeat(range(len(chosen)), list(map(len, chosen))))
        thresholds.append(refit.threshold([18, 36], 0.95)["mean"])
    # An SD from 120 refits has a standard error of 6.5%.
    np.testing.assert_allclose(model.threshold([18, 36], 0.95)["sd"], np.std(thresholds, 0), 0.2)


def test_few_controls_widen_the_interval_by_their_standard_error():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((2060, 1)), np.arange(2060) >= 60
    fixed, pooled = (
        PlacementValueROC(time=None, n_bootstrap=n, random_state=0).fit(X, y).auc()["sd"].item()
        for n in (0, 1000)
    )
    slope = stats.norm.pdf(0) / np.sqrt(2)
    assert fixed == pytest.approx(slope / np.sqrt(2000), rel=0.15)
    assert pooled == pytest.approx(slope * np.sqrt(1 / 2000 + 1 / 60), rel=0.15)


def test_the_pool_has_a_chain_per_resample_and_enough_draws(model):
    assert model.posterior_.index.levshape == (1000, 4)
    assert model.diagnostics_["ess"].min() >= 1000
    assert model.diagnostics_["r_hat"].max() < 1.01


def test_block_size_does_not_change_the_result(scans, model, monkeypatch):
    monkeypatch.setattr(_regression, "_BATCH_NUMBERS", 30_000)
    again = PlacementValueROC(random_state=0).fit(scans, scans["case"], scans["pregnancy_id"])
    pd.testing.assert_frame_equal(again.posterior_, model.posterior_)


@pytest.mark.parametrize("bound", [-1.0, 0.3, 40.0])
def test_truncated_normal(bound):
    rng = np.random.default_rng(0)
    draws = [_normal_above(bound, rng) for _ in range(3000)]
    assert stats.kstest(draws, stats.truncnorm(bound, np.inf).cdf).pvalue > 0.001


def by_chain(chains):
    index = pd.MultiIndex.from_product(map(range, chains.shape), names=["chain", "draw"])
    return pd.DataFrame({"b": chains.ravel()}, index)


def test_diagnostics_of_known_chains():
    rng = np.random.default_rng(0)
    fixed = by_chain(signal.lfilter([1], [1, -0.6], rng.standard_normal((4, 20_000))))
    r_hat, ess = diagnose(fixed, fixed).loc["b"]
    assert ess == pytest.approx(80_000 * 0.4 / 1.6, rel=0.1)
    assert r_hat < 1.002
    fixed.iloc[:20_000] += 3
    stuck = by_chain(rng.standard_normal((500, 1)).repeat(4, axis=1))
    r_hat, ess = diagnose(fixed, stuck).loc["b"]
    assert r_hat > 1.3
    assert ess == pytest.approx(500)


@pytest.mark.slow
def test_a_default_fit_does_not_wait_for_arviz():
    code = (
        "import sys; from sklearn_prenatal import PlacementValueROC, datasets;"
        "X = datasets.make_roc_cohort(40, 40, random_state=0);"
        "PlacementValueROC().fit(X, X['case'], X['pregnancy_id']).auc([30]);"
        "assert not {'arviz_stats', 'pymc'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_diagnostics_follow_a_refit(cohort):
    model = PlacementValueROC(n_bootstrap=0, random_state=0).fit(*cohort)
    assert "sigma_u" in model.diagnostics_.index
    assert "sigma_u" not in model.set_params(random_effects=False).fit(*cohort).diagnostics_.index


def test_short_chains_that_disagree_warn(cohort, monkeypatch):
    chains = _regression.Regression.chains
    apart = np.arange(1, 5)[:, None, None]
    monkeypatch.setattr(_regression.Regression, "chains", lambda *given: chains(*given) * apart)
    with pytest.warns(ConvergenceWarning, match="Raise n_draws"):
        PlacementValueROC(n_bootstrap=0, n_draws=400, random_state=0).fit(*cohort)


@pytest.mark.slow
def test_t_errors_recover_their_curve_and_beat_normal_ones_by_dic():
    rng = np.random.default_rng(0)

    def linked(time):
        own = 0.4 * rng.standard_normal((len(time), 1))
        return -0.2 - 0.1 * time + own + 0.4 * rng.standard_t(3, time.shape)

    time = rng.uniform(0, 10, (200, 4))
    X = np.stack([time, 1 / (1 + np.exp(-linked(time)))], axis=2).reshape(200, 8)
    normal = PlacementValueROC(link="logit", random_state=0).fit_placement_values(X)
    heavy = PlacementValueROC(
        link="logit", sampler="nuts", errors="t", n_draws=2000, random_state=0
    )
    heavy.fit_placement_values(X)
    truth = np.mean(1 / (1 + np.exp(linked(np.full((400_000, 1), 8.0)))))
    auc, df = heavy.auc([8]).iloc[0], heavy.summary().loc["df"]
    assert abs(auc["mean"] - truth) < 3 * auc["sd"]
    assert abs(df["mean"] - 3) < 3 * df["sd"]
    assert heavy.dic_.loc[2, "dic"] < normal.dic_.loc[2, "dic"] - 20
    assert heavy.dic_.loc[2, "p_d"] == pytest.approx(5, abs=1)


@pytest.mark.slow
def test_nuts_takes_priors_in_workers_and_pickles(cohort):
    X, y = cohort
    priors = {
        "ga": ("Laplace", {"mu": -0.06, "b": 1e-4}),
        "sigma_u": ("HalfNormal", {"sigma": 1}),
    }
    model = PlacementValueROC(
        sampler="nuts", errors="t", priors=priors, monotone=True, n_draws=800, random_state=0
    )
    result = cross_validate(
        model, X, y, cv=2, n_jobs=2, scoring="roc_auc", return_estimator=True, error_score="raise"
    )
    assert result["test_score"].min() > 0.7
    fitted = result["estimator"][0]
    assert fitted.posterior_["ga"].mean() == pytest.approx(-0.06, abs=5e-4)
    stored = pickle.dumps(fitted)
    assert b"pymc" not in stored
    pd.testing.assert_frame_equal(pickle.loads(stored).auc([30]), fitted.auc([30]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("priors", "message"),
    [({"slope": ("Normal", {})}, "parameters are"), ({"ga": ("Nromal", {})}, "continuous PyMC")],
)
def test_wrong_priors_are_named(priors, message):
    scans = make_roc_cohort(30, 30, random_state=0)
    model = PlacementValueROC(sampler="nuts", priors=priors)
    with pytest.raises(ValueError, match=message):
        model.fit(scans, scans["case"], scans["pregnancy_id"])
