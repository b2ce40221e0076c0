"""The penalised paths against ncvreg, glmnet, skglm, scikit-learn and SciPy."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from sklearn.linear_model import ElasticNetCV, enet_path
from sklearn.model_selection import KFold

from sklearn_prenatal._numerics.coordinate_descent import solve_gram
from sklearn_prenatal._numerics.paths import _held_out_risks, fit_penalized, penalized_path

GLMNET = json.loads((Path(__file__).parent / "r" / "glmnet.json").read_text())
DATA = {name: np.array(values) for name, values in GLMNET["data"].items()}
LOSSES = {"gaussian": "squared", "binomial": "logistic"}
X, Y, WEIGHT = DATA["x"], DATA["gaussian"], DATA["weight"]
Z = (X - X.mean(axis=0)) / X.std(axis=0)
SPLITS = [
    (np.flatnonzero(DATA["fold"] != k), np.flatnonzero(DATA["fold"] == k)) for k in (1, 2, 3, 4)
]


@pytest.mark.parametrize("penalty", ["lasso", "MCP", "SCAD"])
@pytest.mark.parametrize("family", LOSSES)
def test_ncvreg_paths(shared, family, penalty):
    data = pd.read_csv(shared("reference/penalized/ncvreg_oracle_data.csv"))
    paths = pd.read_csv(shared("reference/penalized/ncvreg_oracle_paths.csv"))
    theirs = paths[(paths["family"] == family) & (paths["penalty"] == penalty)]
    options = {"loss": LOSSES[family], "penalty": penalty.lower(), "tol": 1e-10}
    path = penalized_path(data.filter(regex="^x"), data[f"y_{family}"], theirs["lambda"], **options)
    assert path.converged.all()
    assert_allclose(path.coef, theirs.filter(regex="^x"), rtol=0, atol=1e-6)
    assert_allclose(path.intercept, theirs["intercept"], rtol=0, atol=1e-6)


@pytest.mark.parametrize("case", GLMNET["fits"], ids="{0[family]}-{0[alpha]}-{0[positive]}".format)
def test_glmnet_paths_with_weights_and_bounds(case):
    path = penalized_path(
        X,
        DATA[case["family"]],
        GLMNET["lambda"],
        loss=LOSSES[case["family"]],
        l1_ratio=case["alpha"],
        positive=case["positive"],
        weight=WEIGHT,
        tol=1e-11,
    )
    assert_allclose(np.column_stack([path.intercept, path.coef]), case["path"], rtol=0, atol=1e-6)


@pytest.mark.parametrize("case", GLMNET["fits"], ids="{0[family]}-{0[alpha]}-{0[positive]}".format)
def test_held_out_risks_equal_cv_glmnet(case):
    loss = LOSSES[case["family"]]
    options = {"loss": loss, "l1_ratio": case["alpha"], "positive": case["positive"]}
    levels = np.array(GLMNET["lambda"])
    risks = _held_out_risks(X, DATA[case["family"]], WEIGHT, SPLITS, levels, options).sum(axis=0)
    assert_allclose(risks * (2 if loss == "logistic" else 1), case["cvm"], rtol=1e-5)


def test_no_penalty_equals_glm():
    fit = fit_penalized(X, DATA["binomial"], SPLITS, loss="logistic", penalty=None, weight=WEIGHT)
    assert (fit.alpha, fit.separated, fit.converged) == (0, False, True)
    assert_allclose(np.append(fit.intercept, fit.coef), GLMNET["glm"], rtol=1e-4)


def test_no_penalty_equals_least_squares():
    free = fit_penalized(Z, Y, SPLITS, penalty=None)
    assert_allclose(free.coef, np.linalg.lstsq(Z, Y - Y.mean())[0], atol=1e-5)
    bounded = fit_penalized(Z, Y, SPLITS, penalty=None, positive=True)
    assert_allclose(bounded.coef, nnls(Z, Y - Y.mean())[0], atol=1e-5)


@pytest.mark.parametrize("positive", [False, True])
def test_elastic_net_equals_scikit_learn(positive):
    options = {"l1_ratio": 0.3, "positive": positive, "tol": 1e-12}
    alphas, theirs, _ = enet_path(Z, Y - Y.mean(), alphas=GLMNET["lambda"], **options)
    assert_allclose(penalized_path(Z, Y, alphas, **options).coef, theirs.T, atol=1e-8)


def test_the_chosen_level_equals_scikit_learn():
    # Each half of the rows is standardised already, so our scaling within folds changes nothing.
    halves = [(half - half.mean(axis=0)) / half.std(axis=0) for half in np.split(X, 2)]
    columns, splits = np.vstack(halves), list(KFold(2).split(X))
    fit = fit_penalized(columns, Y, splits, l1_ratio=0.8)
    theirs = ElasticNetCV(l1_ratio=0.8, cv=splits, tol=1e-12).fit(columns, Y)
    assert_allclose(fit.alphas, theirs.alphas_)
    assert_allclose(fit.risks, theirs.mse_path_.mean(axis=1), rtol=1e-5)
    assert fit.alpha == pytest.approx(theirs.alpha_)
    assert_allclose(fit.coef, theirs.coef_, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("penalty", ["scad", "mcp", "lasso"])
def test_squared_loss_equals_skglm(penalty):
    """skglm compiles its solver anew for each penalty, in every process."""
    from skglm import datafits, penalties, solvers

    levels, outcome = GLMNET["lambda"], Y - Y.mean()
    theirs = {
        "lasso": penalties.L1(1.0),
        "mcp": penalties.MCPenalty(1.0, 3.0),
        "scad": penalties.SCAD(1.0, 3.7),
    }[penalty]
    solver = solvers.AndersonCD(tol=1e-12, fit_intercept=False)
    coefs = solver.path(np.asfortranarray(Z), outcome, datafits.Quadratic(), theirs, levels)[1]
    assert_allclose(
        penalized_path(Z, Y, levels, penalty=penalty, tol=1e-10).coef, coefs.T, atol=1e-8
    )


def test_orthogonal_columns_give_the_textbook_thresholds():
    pulls = [0.5, -1.5, 2.5, -5.0]
    expected = {
        "lasso": [0, -0.5, 1.5, -4],
        "mcp": [0, -0.75, 2.25, -5],
        "scad": [0, -0.5, (2.7 * 2.5 - 3.7) / 1.7, -5],
    }
    for penalty, coef in expected.items():
        assert_allclose(solve_gram(np.eye(4), pulls, 1.0, penalty=penalty).coef, coef)
        bounded = solve_gram(np.eye(4), pulls, 1.0, penalty=penalty, positive=True)
        assert_allclose(bounded.coef, np.maximum(coef, 0))
