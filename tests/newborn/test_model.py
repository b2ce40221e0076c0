import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, LinearRegression
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler, _progress
from sklearn_prenatal._numerics.splines import restricted_cubic_basis
from sklearn_prenatal.exceptions import ExtrapolationWarning, MissingDataWarning
from sklearn_prenatal.pipeline import predict_interval


@pytest.fixture(scope="module")
def scaled(simulate):
    X, y = simulate(600)
    return TukeyParetoScaler().fit_transform(X), y


def explicit_design(model, X, centred):
    """Build every term from its name."""
    base = X.drop(columns="sex").assign(**{"sex[male]": 1.0 * (X["sex"] == "male")})
    for name, knots in model.knots_.items():
        for k, values in enumerate(restricted_cubic_basis(X[name], knots).T):
            base[name + "'" * k] = values
    base = base - base.mean() if centred else base
    return np.transpose([base[term.split(" * ")].to_numpy().prod(1) for term in model.coef_.index])


@pytest.mark.parametrize("interactions", [True, False])
@pytest.mark.parametrize(("alpha", "l1_ratio"), [(0.05, 0.5), (0.02, 1.0), (0.5, 0.05)])
def test_coefficients_match_scikit_learn(scaled, alpha, l1_ratio, interactions):
    X, y = scaled
    penalty = {"alpha": alpha, "l1_ratio": l1_ratio, "tol": 1e-11, "max_iter": 100_000}
    model = SplineElasticNetGA(n_splines=2, interactions=interactions, unpenalized=(), **penalty)
    model.fit(X, y)
    design = explicit_design(model, X, centred=True)
    peer = ElasticNet(precompute=True, **penalty).fit(design / design.std(axis=0), y)
    fitted = peer.predict(design / design.std(axis=0))
    assert_allclose(model.predict(X), fitted, atol=1e-6)
    # Centring the factors of a product moves only the main effects.
    same = model.coef_.index.str.contains(r"\*") | (not interactions)
    assert_allclose((model.coef_ * design.std(axis=0))[same], peer.coef_[same], atol=1e-6)
    raw = explicit_design(model, X, centred=False)
    assert_allclose(raw @ model.coef_.to_numpy() + model.intercept_, fitted, atol=1e-6)


def test_an_unpenalised_column_matches_glmnet(oracle):
    X = pd.DataFrame(oracle["x"], columns=list("abcd"))
    model = SplineElasticNetGA(n_splines=0, alpha=0.1, l1_ratio=1, unpenalized=["a"], tol=1e-10)
    assert_allclose(model.fit(X, oracle["y"]).predict(X), oracle["lasso_fitted"], atol=1e-6)


def test_model_1_matches_least_squares_in_r(oracle):
    r = oracle["model_1"]
    X = pd.DataFrame({"sex": np.where(r["male"], "M", "F"), "birth_weight": r["weight"]})
    model = SplineElasticNetGA().fit(X, r["ga"])
    spline = ["birth_weight" + "'" * k for k in range(4)]
    products = ["birth_weight * sex[male]", *(f"sex[male] * {term}" for term in spline[1:])]
    assert model.alpha_ == 0
    assert_allclose(model.knots_["birth_weight"], r["knots"])
    coef = model.coef_[["sex[male]", *spline, *products]]
    assert_allclose([model.intercept_, *coef], r["coef"], rtol=1e-6)


@pytest.mark.parametrize("cv", [KFold(3), ShuffleSplit(2, random_state=0), TimeSeriesSplit(2)])
def test_held_out_error_matches_explicit_fits(scaled, cv):
    X, y = scaled[0][["sex", "birth_weight"]], scaled[1].to_numpy()
    model = SplineElasticNetGA(cv=cv).fit(X, y)
    design = explicit_design(model, X, centred=True)
    errors = [
        LinearRegression().fit(design[train], y[train]).predict(design[test]) - y[test]
        for train, test in cv.split(X)
    ]
    expected = np.mean(np.concatenate(errors) ** 2)
    assert_allclose(model.cv_results_["mean_squared_error"], expected, rtol=1e-7)
    assert model.held_out_counts_.to_numpy().sum() == sum(map(len, errors))


def test_groups_keep_twins_in_one_fold(scaled):
    X, y = (part.iloc[np.arange(300) // 2] for part in scaled)
    grouped = SplineElasticNetGA(n_splines=2).fit(X, y, groups=X.index)
    splits = list(GroupKFold(5).split(X, y, X.index))
    assert_allclose(grouped.cv_results_, clone(grouped).set_params(cv=splits).fit(X, y).cv_results_)
    assert grouped.alpha_ > 2 * clone(grouped).fit(X, y).alpha_  # copies reward overfitting


def test_stopping_early_finds_the_best_of_the_whole_path(scaled):
    early = SplineElasticNetGA(n_splines=2, n_alphas=30).fit(*scaled)
    path = early.cv_results_["alpha"][0] * np.geomspace(1, 1e-4, 30)
    whole = clone(early).set_params(alpha=path).fit(*scaled)
    assert len(early.cv_results_) < len(whole.cv_results_) == 30
    assert_allclose(early.alpha_, whole.alpha_)


def test_the_mix_is_cross_validated(scaled):
    model = SplineElasticNetGA(n_splines=1, l1_ratio=[0, 0.5, 1]).fit(*scaled)
    results = model.cv_results_
    assert set(results["l1_ratio"]) == {0, 0.5, 1}
    best = results.loc[results["mean_squared_error"].idxmin()]
    assert (model.l1_ratio_, model.alpha_) == (best["l1_ratio"], best["alpha"])


def test_splines_go_to_the_analytes_that_track_maturity(model):
    assert set(model[-1].knots_) == {"birth_weight", "hb_ratio", "17OHP", "C4DC"}
    assert model[-1].ranking_.is_monotonic_decreasing


def test_tied_knots_constants_and_more_columns_than_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(340, 50))
    X[:, 1], X[:, 2], X[:, 3] = np.maximum(X[:, 1], -0.2), X[:, 2] > 0, 7
    y = 39 + X[:, 0] + 3 * X[:, 1] + rng.normal(0, 0.1, 340)
    model = SplineElasticNetGA(n_splines=2, l1_ratio=1).fit(X[:40], y[:40])
    assert len(model.knots_["x1"]) < 5
    assert not model.coef_.filter(regex=r"x3\b").any()
    assert model.score(X[40:], y[40:]) > 0.9


@pytest.mark.parametrize("rate", [0.04, 0.08, 0.12])
def test_intervals_cover_and_widen_for_preterm_babies(model, simulate, rate):
    X, y = simulate(20_000, seed=1, preterm_rate=rate)
    lower, upper = predict_interval(model, X).T
    covered, early = (lower <= y) & (y <= upper), model.predict(X) < 37
    print(f"Coverage at {rate:.1%} preterm: {covered.mean():.1%}")
    assert 0.88 <= covered.mean() <= 0.92
    assert covered[early].mean() > 0.85
    assert (upper - lower)[early].mean() > 1.2 * (upper - lower)[~early].mean()


def test_missing_inputs_fall_back_on_the_rest(model, simulate):
    X, y = simulate(4000, seed=2)
    gone = ["17OHP", "hb_ratio", "C4DC"]
    blank = X.assign(**dict.fromkeys(gone, np.nan))
    with pytest.warns(MissingDataWarning, match="4000 of 4000 rows"):
        predicted, (lower, upper) = model.predict(blank), predict_interval(model, blank).T
    refit = clone(model).fit(X.drop(columns=gone), y)
    assert abs(predicted - y).mean() < 1.03 * abs(refit.predict(X) - y).mean()
    assert 0.87 < ((lower <= y) & (y <= upper)).mean() < 0.93

    with pytest.warns(MissingDataWarning, match="1 of 1 rows"):
        mean, std = model.predict(X[:1].map(lambda _: None), return_std=True)
    assert_allclose([mean[0], std[0]], [y.mean(), y.std()], atol=0.2)


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.MissingDataWarning")
def test_one_row_never_changes_another(model, simulate):
    X, _ = simulate(25, seed=3)
    X = X.mask(np.random.default_rng(0).uniform(size=X.shape) < 0.3)
    alone = [predict_interval(model, X[i : i + 1])[0] for i in range(len(X))]
    assert_allclose(predict_interval(model, X), alone, rtol=1e-10)


def test_unscaled_input_is_noticed(model, simulate):
    with pytest.warns(ExtrapolationWarning, match="unscaled"):
        predicted = model[-1].predict(simulate(10)[0])
    assert set(predicted) <= {16, 46}


def test_a_categorical_covariate_is_learnt(scaled):
    X, y = scaled
    site = np.resize(["north", "north", "south", "east"], len(y))
    X = X.assign(site=site)
    model = SplineElasticNetGA(interactions=False, covariates=["site"], unpenalized=["site"])
    model.fit(X, y - 2 * (site == "south"))
    assert_allclose(model.coef_[["site[south]", "site[east]"]], [-2, 0], atol=0.3)


def test_a_design_past_the_limit_is_refused_before_any_work():
    X = np.random.default_rng(0).normal(size=(50, 1300))
    with pytest.raises(ValueError, match=r"873,139 terms.*GB.*interactions=False"):
        SplineElasticNetGA().fit(X, X[:, 0])


def test_a_wide_design_is_fitted_unless_too_many_of_its_terms_enter():
    X = np.random.default_rng(0).normal(size=(1200, 200))
    y = 39 + X[:, 0] + X[:, 150] * X[:, 199] + np.random.default_rng(1).normal(0, 0.5, 1200)
    model = SplineElasticNetGA(n_splines=0, l1_ratio=1).fit(X[:600], y[:600])
    assert set(model.coef_.abs().nlargest(2).index) == {"x0", "x150 * x199"}
    assert model.score(X[600:], y[600:]) > 0.85
    with pytest.raises(ValueError, match=r"design of 20,100 terms, whose.*GB"):
        clone(model).set_params(l1_ratio=0).fit(X, y)
    with pytest.raises(ValueError, match=r"takes in [\d,]+ of its 20,100 terms.*max_gigabytes"):
        clone(model).set_params(alpha=1e-3, max_gigabytes=0.03).fit(X, y)


def test_single_precision_stays_within_the_tolerance(simulate):
    X, y = simulate(10_000)
    X = TukeyParetoScaler().fit_transform(X)
    quick, exact = (SplineElasticNetGA(tol=tol).fit(X, y) for tol in (1e-5, 1e-10))
    assert_allclose(quick.cv_results_, exact.cv_results_, rtol=1e-5)
    assert_allclose(quick.predict(X), exact.predict(X), atol=1e-3)


@pytest.mark.parametrize("verbose", [0, 1])
def test_a_long_fit_shows_progress_to_a_person(scaled, verbose, monkeypatch, capsys):
    monkeypatch.setattr(_progress, "is_watched", lambda: not verbose)
    monkeypatch.setattr(_progress, "_PATIENCE", 0)
    SplineElasticNetGA(n_splines=1, verbose=verbose).fit(*scaled)
    assert "Elastic net" in capsys.readouterr().err


def test_memory_does_not_follow_the_design():
    X = np.random.default_rng(0).normal(size=(100_000, 20))
    model = SplineElasticNetGA(n_splines=2).fit(X[:100], X[:100, 0])  # loads the kernel
    tracemalloc.start()
    model.fit(X, X[:, 0] * X[:, 1] + X[:, 2]).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(X) * len(model.coef_) / 8


def test_non_convergence_is_reported(scaled):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        SplineElasticNetGA(alpha=1e-3, max_iter=1).fit(*scaled)


def test_workers_give_the_serial_result(model, simulate, dask_backend):
    X, y = simulate(45_000)  # several tasks to a fold
    X = X.iloc[:, :4]
    serial = clone(model).fit(X, y).predict(X)
    parallel = clone(model).set_params(splineelasticnetga__n_jobs=2)
    # BLAS rounds by its number of threads, so the fits agree only to the solver's tolerance.
    weeks = model[-1].tol * y.std()
    assert_allclose(parallel.fit(X, y).predict(X), serial, atol=weeks)
    with dask_backend():
        assert_allclose(parallel.fit(X, y).predict(X), serial, atol=weeks)
