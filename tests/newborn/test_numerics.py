import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal._numerics import gram
from sklearn_prenatal._numerics.spearman import spearman_rho2
from sklearn_prenatal._numerics.splines import restricted_cubic_basis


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


@pytest.mark.parametrize("products", [True, False])
@pytest.mark.parametrize(("n_columns", "n_rows"), [(2, 1), (4, 30), (9, 700), (14, 9000)])
def test_moments_hold_the_gram_matrix_of_the_explicit_design(n_columns, n_rows, products):
    rng = np.random.default_rng(n_columns)
    base = np.vstack([np.ones(n_rows), rng.normal(size=(n_columns - 1, n_rows))])
    terms = rng.permutation(
        np.transpose(np.triu_indices(n_columns if products else 1, 0, n_columns))
    )
    design = base[terms[:, 0]] * base[terms[:, 1]]
    index = gram.gram_index(terms, n_columns, products)
    row_sets = [np.arange(n_rows), np.arange(0, n_rows, 3)]
    all_sums = gram.accumulate(list(base), row_sets, np.asarray, products)
    for rows, sums in zip(row_sets, all_sums, strict=True):
        assert_allclose(sums[index], design[:, rows] @ design[:, rows].T, atol=1e-8)
