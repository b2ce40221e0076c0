"""The quantiles of a mixture, against SciPy's."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import ndtr

from sklearn_prenatal.fetal._mixture import Mixture


def test_quantiles_of_lopsided_and_bimodal_mixtures():
    rng, levels = np.random.default_rng(0), [1e-6, 0.05, 0.5, 0.95, 1 - 1e-6]
    shares = rng.dirichlet([0.3] * 4, 200).T
    centres, sds = rng.normal(0, 3, shares.shape), rng.lognormal(0, 0.7, shares.shape)

    def excess(q, column, level):
        return shares[:, column] @ ndtr((q - centres[:, column]) / sds[:, column]) - level

    expected = [[brentq(excess, -99, 99, (j, level)) for j in range(200)] for level in levels]
    mixture = Mixture(shares[:, None], centres[:, None], sds[:, None], is_log=False)
    assert_allclose(mixture.quantiles(levels), expected, atol=1e-3)
