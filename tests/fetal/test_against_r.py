"""Ye's models against nlme and lme4, on the simulated cohort in r/."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from sklearn_prenatal import MixedEffectsBirthWeight, pivot_scans

R = Path(__file__).with_name("r")
FITS = json.loads((R / "growth.json").read_text())
POINTS = pd.read_csv(R / "growth.csv")


def fit(curve, **options):
    births = POINTS.query("is_birth == 1").set_index("pregnancy_id")
    scans = POINTS.query("is_birth == 0").drop(columns="is_birth")
    X = pivot_scans(scans, id="pregnancy_id", columns={"weight": "efw"})
    X = X.assign(ga_delivery=births["ga"], sex=(X["sex"] == "male").astype(int))
    model = MixedEffectsBirthWeight(curve, birth_effect=False, **options)
    return model.fit(X, births["weight"]), X


@pytest.mark.parametrize("covariates", [(), ("maternal_weight", "sex")])
@pytest.mark.parametrize("curve", ["logistic", "quadratic"])
def test_yes_curves_agree_with_nlme(curve, covariates):
    nlme = FITS[curve + "_covariates" * bool(covariates)]
    model, X = fit(curve, covariates=covariates)
    effects = np.array(list(model.fixed_effects_.values()))
    effects[0] -= effects[3:] @ X[list(covariates)].mean()  # ours is for average covariates
    errors = np.array(list(nlme["standard_errors"].values()))
    assert model.converged_
    assert np.all(abs(effects - list(nlme["fixed_effects"].values())) < errors / 2)
    assert model.variance_power_ == pytest.approx(nlme["power"], abs=0.05)
    assert_allclose(model.summary()["se"].iloc[1 : len(errors)], errors[1:], rtol=0.05)

    # nlme's fitted values know the birth weight too, so it is entered as one more scan.
    known = pivot_scans(POINTS, id="pregnancy_id", columns={"weight": "efw"}, per_scan=["is_birth"])
    known["sex"] = X["sex"]
    ages = np.unique(POINTS["ga"])
    curves = model.predict_curve(known, ages)
    fitted = curves[
        known.index.get_indexer(POINTS["pregnancy_id"]), ages.searchsorted(POINTS["ga"])
    ]
    assert_allclose(fitted, nlme["fitted"], rtol=0.005)


def test_constant_variance_quadratic_reaches_lme4s_likelihood():
    model, _ = fit("quadratic", variance_power=0)
    lme4 = FITS["lme4"]
    assert 0 <= round(model.log_likelihood_, 6) - lme4["log_likelihood"] < 0.01
    assert model.sigma_ == pytest.approx(lme4["sigma"], rel=1e-3)
    assert model.is_singular_


@pytest.mark.parametrize("curve", ["logistic", "quadratic"])
def test_the_likelihood_and_the_variances_agree_with_nlme(curve):
    nlme, (model, _) = FITS[curve], fit(curve)
    assert model.log_likelihood_ == pytest.approx(nlme["log_likelihood"], abs=0.5)
    at_3_kg = model.sigma_ * 3000**model.variance_power_
    assert at_3_kg == pytest.approx(nlme["sigma"] * 3000 ** nlme["power"], rel=0.02)
    sds = np.sqrt(np.diag(model.random_covariance_))
    assert_allclose(sds, np.sqrt(np.diag(nlme["random_covariance"])), rtol=0.05)


def test_the_reported_parameters_give_the_likelihood_and_the_curves_by_dense_algebra():
    model, X = fit("quadratic", variance_power=0)
    effects = list(model.fixed_effects_.values())
    at_35, log_likelihood, expected = np.array([1, 35, 35**2]), 0, []
    for _, points in POINTS.groupby("pregnancy_id"):
        basis = np.vander(points["ga"], 3, increasing=True)
        residuals = points["weight"].to_numpy() - basis @ effects
        total = basis @ model.random_covariance_ @ basis.T + model.sigma_**2 * np.eye(len(points))
        log_likelihood += multivariate_normal.logpdf(residuals, cov=total)
        scans = points["is_birth"].to_numpy() == 0
        solved = np.linalg.solve(total[scans][:, scans], residuals[scans])
        expected.append(at_35 @ (effects + model.random_covariance_ @ basis[scans].T @ solved))
    assert model.log_likelihood_ == pytest.approx(log_likelihood, abs=1e-6)
    assert_allclose(model.predict_curve(X, [35])[:, 0], expected, rtol=1e-8)
