import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.linear_model import ElasticNetCV
from sklearn.model_selection import KFold

from sklearn_prenatal._numerics import gram
from sklearn_prenatal._numerics.gram_path import BATCH, fit_elastic_net
from sklearn_prenatal._numerics.spearman import spearman_rho2
from sklearn_prenatal._numerics.splines import restricted_cubic_basis
from sklearn_prenatal._numerics.working_set import WorkingSet
from sklearn_prenatal.newborn._folds import row_sets


def test_spline_basis_matches_hmisc(oracle):
    for spline in oracle["splines"]:
        basis = restricted_cubic_basis(np.array(oracle["at"]), np.array(spline["knots"]))
        assert_allclose(basis, spline["basis"], atol=1e-10)


@pytest.mark.parametrize("kind", ["marginal", "partial"])
def test_generalised_spearman_matches_r(oracle, kind):
    columns, y = list(np.transpose(oracle["x"])), np.array(oracle["y"])
    assert_allclose(spearman_rho2(columns, y, kind == "partial"), oracle[kind], atol=1e-6)


def test_partial_spearman_sees_through_a_proxy_and_survives_degenerate_columns():
    rng = np.random.default_rng(0)
    cause, bowl, noise = rng.normal(size=(3, 2000))
    proxy = cause + 0.3 * noise
    columns = [cause, proxy, bowl, np.ones(2000), np.full(2000, np.nan), 1.0 * (noise > 2)]
    y = 2 * cause + bowl**2 + rng.normal(size=2000)
    assert spearman_rho2(columns, y, adjusted=False)[1] > 0.4
    partial = spearman_rho2(columns, y, adjusted=True)
    assert (partial[[0, 2]] > 0.1).all()
    assert_allclose(partial[[1, 3, 4, 5]], 0, atol=0.01)


def product_problem(n_rows, n_columns):
    """Base columns with the outcome last, all of their terms, and the explicit design."""
    rng = np.random.default_rng(n_columns)
    base = np.vstack([np.ones(n_rows), rng.normal(size=(n_columns, n_rows))])
    base[2:] += 0.7 * base[1]
    terms = np.vstack([[0, 0], np.transpose(np.triu_indices(n_columns + 1, 1))])
    design = (base[terms[:, 0]] * base[terms[:, 1]]).T
    y = design @ (rng.normal(size=len(terms)) * (rng.uniform(size=len(terms)) < 0.05))
    return np.vstack([base, y + 3 * rng.normal(size=n_rows)]), terms, design


@pytest.mark.parametrize("n_rows", [1, 300])
def test_sums_over_rows_match_the_explicit_design(n_rows):
    base, terms, design = product_problem(n_rows, 6)
    assert_allclose(gram.gram_rows(base, terms, first=5), design[:, 5:].T @ design, atol=1e-9)
    coef = np.arange(len(terms))
    weights = csr_array((coef, terms.T))
    assert_allclose(gram.evaluate(weights, base[:-1]), design @ coef)
    (gradient,) = gram.gradients(base[:-1], [weights])
    assert_allclose(gradient[tuple(terms.T)], design.T @ design @ coef)


@pytest.mark.parametrize(("dtype", "tol"), [(np.float64, 1e-9), (np.float32, 1e-5)])
def test_a_working_set_gives_every_fold_the_elastic_net_of_all_terms(dtype, tol):
    base, terms, design = product_problem(900, 50)
    splits = list(KFold(3).split(design))
    sets, training = row_sets([(None, test) for _, test in splits], len(design))
    blocks = [np.array_split(base[:, rows], 2, axis=1) for rows in sets]
    working_set = WorkingSet(blocks, training, terms, 1, dtype=dtype)
    alphas = np.geomspace(3, 0.4, 8)
    options = {"n_alphas": 0, "l1_ratios": [0.8], "tol": tol, "max_iter": 1000}
    fit = fit_elastic_net(working_set, alphas=alphas, **options)
    assert BATCH < len(working_set) < len(terms) / 2

    standardised = design[:, 1:] / design[:, 1:].std(axis=0)
    peer = ElasticNetCV(alphas=alphas, l1_ratio=0.8, cv=splits, tol=1e-12, precompute=False)
    peer.fit(standardised, base[-1])
    assert_allclose(np.array(fit.path)[:, 2], peer.mse_path_.mean(axis=1), rtol=100 * tol)
    assert_allclose(fit.alpha, peer.alpha_)
    predicted = gram.evaluate(fit.weights, base[:-1])
    assert_allclose(predicted, peer.predict(standardised), atol=1000 * tol)
    assert_allclose(np.mean((fit.held_out - base[-1]) ** 2), np.array(fit.path)[:, 2].min(), tol)
