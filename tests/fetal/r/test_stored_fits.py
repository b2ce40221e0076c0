"""R's stored results, converted to weeks and grams, must describe the stored data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

HERE = Path(__file__).parent
MODELS = ["logistic", "logistic_covariates", "quadratic", "quadratic_covariates", "lme4"]


def linearised(effects, points):
    """Population curve and its derivatives in the three random parameters."""
    ga = points["ga"].to_numpy()
    shift = effects.get("maternal_weight", 0) * points["maternal_weight"].to_numpy()
    shift = shift + effects.get("sex_male", 0) * (points["sex"] == "male").to_numpy()
    if "a" in effects:
        basis = np.vander(ga, 3, increasing=True)
        return basis @ [effects["a"], effects["b"], effects["c"]] + shift, basis
    share = 1 / (1 + np.exp(-(ga - effects["m"]) / effects["k"]))
    mean = (effects["A"] + shift) * share
    slope = -mean * (1 - share) / effects["k"]
    return mean, np.column_stack([share, slope, slope * (ga - effects["m"]) / effects["k"]])


@pytest.mark.parametrize("model", MODELS)
def test_parameters_give_back_the_likelihood_and_the_fitted_values(model):
    fit = json.loads((HERE / "growth.json").read_text())[model]
    points = pd.read_csv(HERE / "growth.csv")
    weight, fitted = points["weight"].to_numpy(), np.array(fit["fitted"])
    mean, basis = linearised(fit["fixed_effects"], points)
    noise = (fit["sigma"] * fitted ** fit["power"]) ** 2

    log_likelihood, conditional = 0, np.empty(len(points))
    for rows in points.groupby("pregnancy_id").indices.values():
        between = basis[rows] @ fit["random_covariance"] @ basis[rows].T
        total = between + np.diag(noise[rows])
        log_likelihood += multivariate_normal.logpdf(weight[rows], mean[rows], total)
        conditional[rows] = mean[rows] + between @ np.linalg.solve(total, (weight - mean)[rows])

    # nlme linearises the logistic at each fetus's own curve, and we at the population's.
    exact = not model.startswith("logistic")
    assert fit["converged"]
    assert log_likelihood == pytest.approx(fit["log_likelihood"], abs=0.01 if exact else 10)
    np.testing.assert_allclose(conditional, fitted, rtol=2e-4 if exact else 0.02)
