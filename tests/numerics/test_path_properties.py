"""The penalised paths on the designs that ensembles produce: collinear, repeated, separable."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn.model_selection import KFold, ShuffleSplit

from sklearn_prenatal._numerics.coordinate_descent import solve_gram
from sklearn_prenatal._numerics.paths import fit_penalized, penalized_path

each_loss = pytest.mark.parametrize("loss", ["squared", "logistic"])
each_penalty = pytest.mark.parametrize("penalty", ["lasso", "mcp", "scad"])
each_penalty_and_none = pytest.mark.parametrize("penalty", [None, "lasso", "mcp", "scad"])


def members(seed, n=300, p=30, noise=0.03):
    """Simulated columns that correlate at 0.999 by default, and a 0/1 outcome."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=n)
    X = signal[:, None] + noise * rng.normal(size=(n, p))
    return X, (signal + 0.7 * rng.normal(size=n) > 0.8).astype(float)


def folds(n):
    return list(KFold(4).split(np.zeros(n)))


def penalty_slope(size, level, penalty):
    if penalty == "mcp":
        return np.maximum(level - size / 3, 0)
    if penalty == "scad":
        return np.clip((3.7 * level - size) / 2.7, 0, level)
    return np.full_like(size, level)


@each_loss
@each_penalty
@pytest.mark.parametrize(("positive", "l1_ratio"), [(False, 1), (True, 1), (False, 0.6)])
@pytest.mark.parametrize("votes", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_optimality_conditions(loss, penalty, positive, l1_ratio, votes, seed):
    X, y = members(seed, noise=0.2 if votes else 0.03)
    X = (X > 0.8).astype(float) if votes else X
    weight = np.random.default_rng(seed).dirichlet(np.full(len(y), 5.0))
    scale = np.sqrt(weight @ (X - weight @ X) ** 2)
    Z = (X - weight @ X) / scale
    options = {"loss": loss, "penalty": penalty, "positive": positive, "l1_ratio": l1_ratio}
    path = penalized_path(X, y, np.geomspace(0.3, 0.003, 30), weight=weight, **options)
    assert len(path.alphas) == 30
    assert path.converged.all()
    for alpha, coef, intercept in zip(path.alphas, path.coef, path.intercept, strict=True):
        eta, b, ridge = X @ coef + intercept, coef * scale, alpha * (1 - l1_ratio)
        mean = expit(eta) if loss == "logistic" else eta
        curvature = (weight * mean * (1 - mean)) @ Z**2 if loss == "logistic" else 1
        pull = (weight * (y - mean)) @ Z - ridge * b
        slope = penalty_slope((curvature + ridge) * np.abs(b), alpha * l1_ratio, penalty)
        assert abs(weight @ (y - mean)) < 2e-6
        assert_allclose(pull[b != 0], (np.sign(b) * slope)[b != 0], atol=2e-6)
        assert np.all((pull if positive else np.abs(pull))[b == 0] < alpha * l1_ratio + 2e-6)
        assert not positive or b.min() >= 0


@each_loss
@each_penalty_and_none
def test_repeated_and_constant_columns_change_nothing(loss, penalty):
    X, y = members(0, p=4, noise=1)
    padded = np.column_stack([np.full(len(y), 0.1), X, X, 3 * X + 7, np.zeros(len(y))])
    plain, fit = (
        fit_penalized(x, y, folds(len(y)), loss=loss, penalty=penalty) for x in (X, padded)
    )
    assert_allclose(fit.coef[1:5], plain.coef, atol=1e-9)
    assert not np.delete(fit.coef, range(1, 5)).any()


@each_loss
@each_penalty_and_none
def test_weights_equal_repeated_rows(loss, penalty):
    X, y = members(1, n=120, p=5, noise=1)
    weight, fold = np.random.default_rng(1).integers(0, 4, len(y)), np.arange(len(y)) % 3

    def fit(rows, weight):
        splits = [
            (np.flatnonzero(fold[rows] != k), np.flatnonzero(fold[rows] == k)) for k in range(3)
        ]
        return fit_penalized(X[rows], y[rows], splits, loss=loss, penalty=penalty, weight=weight)

    weighted, repeated = fit(np.arange(len(y)), weight), fit(np.repeat(range(len(y)), weight), None)
    assert_allclose(weighted.coef, repeated.coef, atol=1e-9)
    assert_allclose(weighted.risks, repeated.risks)


@each_loss
@each_penalty_and_none
def test_units_change_nothing_and_inputs_are_left_alone(loss, penalty):
    X, y = members(2, p=4, noise=1)
    unit, y_unit = np.array([1e-6, 1, 1e3, 1e8]), 1 if loss == "logistic" else 1e-9
    X.flags.writeable = y.flags.writeable = False
    options = {"splits": folds(len(y)), "loss": loss, "penalty": penalty}
    plain, fit = (
        fit_penalized(X, y, **options),
        fit_penalized((X + 50) * unit, y * y_unit, **options),
    )
    assert_allclose(fit.coef * unit / y_unit, plain.coef, atol=1e-8)


@each_penalty_and_none
@pytest.mark.parametrize("votes", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_separable_classes_give_a_finite_fit_that_separates_them(penalty, votes, seed):
    X, _ = members(seed, n=100, p=6, noise=1)
    X[:, 2] += 0.3 * np.sign(X[:, 2])
    y = X[:, 2] > 0
    X = X > 0 if votes else X
    fit = fit_penalized(X, y, folds(len(y)), loss="logistic", penalty=penalty)
    assert fit.converged
    assert fit.alpha > 0
    assert fit.separated == (penalty is None)
    assert_array_equal(X @ fit.coef + fit.intercept > 0, y)


def test_partly_separable_classes_have_no_unpenalised_fit():
    X, y = members(0, p=2, noise=1)
    never_wrong = y * (X[:, 0] > 1.5)
    options = {"splits": folds(len(y)), "loss": "logistic", "penalty": None}
    assert fit_penalized(np.column_stack([X, never_wrong]), y, **options).separated
    assert not fit_penalized(
        np.column_stack([X, -never_wrong]), y, positive=True, **options
    ).separated


@each_loss
@each_penalty_and_none
def test_an_empty_selection_predicts_the_mean(loss, penalty):
    X, y = members(0, p=3)
    for useless in (-X, np.ones_like(X), X[:, :0]):
        fit = fit_penalized(useless, y, folds(len(y)), loss=loss, penalty=penalty, positive=True)
        assert not fit.coef.any()
        assert fit.intercept == pytest.approx(logit(y.mean()) if loss == "logistic" else y.mean())


def test_a_constant_outcome_selects_nothing():
    fit = fit_penalized(members(0)[0], np.full(300, 0.1), folds(300))
    assert (fit.coef.any(), fit.intercept, fit.converged) == (False, 0.1, True)


def test_a_training_fold_with_one_class_is_passed_over():
    X, y = members(0, p=3, noise=1)
    splits = list(ShuffleSplit(3, random_state=0).split(X))
    lopsided = (np.flatnonzero(y == 0), np.flatnonzero(y == 1))
    plain, fit = (fit_penalized(X, y, s, loss="logistic") for s in (splits, [*splits, lopsided]))
    assert_allclose(fit.risks, plain.risks)
    assert not fit_penalized(X, y, [lopsided], loss="logistic").coef.any()


@pytest.mark.parametrize("positive", [False, True])
def test_more_columns_than_rows_converge_without_a_penalty(positive):
    rng = np.random.default_rng(0)
    for _ in range(300):  # about one in fifty of the bounded problems needs hundreds of sweeps
        X, y = rng.normal(size=(15, 30)), rng.permutation(15) < 3
        assert penalized_path(X, y, [0], positive=positive).converged.all()


def test_a_warm_start_is_used_and_left_alone():
    X, y = members(0, n=400, p=200, noise=0.5)
    gram, xy = X.T @ X / len(y), X.T @ y / len(y)
    cold = solve_gram(gram, xy, 1e-3)
    assert np.count_nonzero(cold.coef) > 128  # large enough for LAPACK's factorisation
    start = cold.coef.copy()
    warm = solve_gram(gram, xy, 9e-4, start=start)
    assert_array_equal(start, cold.coef)
    assert warm.n_iter < cold.n_iter
    assert_allclose(warm.coef, solve_gram(gram, xy, 9e-4).coef, atol=1e-5)
    assert not solve_gram(gram, xy, 1e-3, max_iter=1).converged


def test_a_zero_penalty_factor_leaves_a_column_unpenalised():
    assert_allclose(solve_gram(np.eye(2), [0.5, 0.5], 1.0, penalty_factor=[0, 1]).coef, [0.5, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.full((8, 2), np.nan)}, "NaN or infinity"),
        ({"y": np.full(8, np.inf)}, "NaN or infinity"),
        ({"y": np.zeros(7)}, "same rows"),
        ({"y": np.arange(8), "loss": "logistic"}, "0 and 1"),
        ({"weight": np.arange(8) % 2, "loss": "logistic"}, "1 class"),
        ({"weight": np.arange(8) - 1}, "negative"),
        ({"weight": np.zeros(8)}, "all zero"),
        ({"loss": "hinge"}, "loss must be"),
        ({"penalty": "ridge"}, "penalty must be"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = {"X": members(0, n=8, p=2)[0], "y": np.arange(8) % 2, "splits": folds(8)}
    with pytest.raises(ValueError, match=message):
        fit_penalized(**arguments | change)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache with XDG_CACHE_HOME")
def test_compiled_code_is_cached_where_the_package_cannot_be_written(project_root, tmp_path):
    package = tmp_path / "sklearn_prenatal"
    shutil.copytree(
        project_root / package.name, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "_numerics" / "__pycache__").touch()  # a file in its place stops even root
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    script = """
from sklearn_prenatal._numerics import coordinate_descent, logistic, paths
for loss in ("squared", "logistic"):
    paths.penalized_path([[0], [1], [2], [3]], [0, 1, 0, 1], [0.01], loss=loss)
print(sum(len(f.stats.cache_hits) for f in (coordinate_descent.descend, logistic._by_row)))
"""
    command = [sys.executable, "-c", script]
    hits = [subprocess.check_output(command, cwd=tmp_path, env=environment) for _ in range(2)]
    assert list(map(int, hits)) == [0, 2]
    assert any((tmp_path / "cache").rglob("*.nbc"))
