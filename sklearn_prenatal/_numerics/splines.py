"""Restricted cubic splines (Harrell, Regression Modeling Strategies, section 2.4.5).

With knots t[1] < ... < t[k] and ``c(t) = max(x - t, 0)**3``, the terms are x and, for j <= k - 2::

    (c(t[j]) - s * c(t[k-1]) + (s - 1) * c(t[k])) / (t[k] - t[1])**2,
    s = (t[k] - t[j]) / (t[k] - t[k-1])
"""

import numpy as np
from numpy.typing import NDArray


def quantile_knots(x: NDArray, n_knots: int) -> NDArray:
    """Return Harrell's default knots for the values `x`, which hold no NaN.

    Tied knots are merged, so there may be fewer than `n_knots`.
    """
    outer = 0.1 if n_knots <= 3 else 0.05 if n_knots <= 6 else 0.025
    # SAS's percentiles. NumPy's "averaged_inverted_cdf" misses a whole rank by rounding.
    ranks = (len(x) * np.linspace(outer, 1 - outer, n_knots)).round(6)
    ordered = np.sort(x, axis=None)
    return np.unique((ordered[np.ceil(ranks).astype(int) - 1] + ordered[ranks.astype(int)]) / 2)


def restricted_cubic_basis(x: NDArray, knots: NDArray) -> NDArray:
    """Return `x` and its nonlinear terms along a new last axis.

    k distinct, increasing knots give k - 1 terms, scaled as by Hmisc's ``rcspline.eval``.
    Fewer than three knots give `x` alone. The spline is linear beyond the outer knots.
    """
    x = np.asarray(x, dtype=float)
    if len(knots) < 3:
        return x[..., None]
    curved = nonlinear_terms(x.ravel(), knots).T.reshape(*x.shape, len(knots) - 2)
    return np.concatenate([x[..., None], curved], axis=-1)


def nonlinear_terms(x: NDArray, knots: NDArray) -> NDArray:
    """Return the k - 2 nonlinear terms of k knots, as the rows of an array."""
    beyond = np.maximum(x - knots[:, None], 0.0)
    cubes = beyond * beyond * beyond
    share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    mix = np.column_stack([np.eye(len(share)), -share, share - 1])
    return mix @ cubes / (knots[-1] - knots[0]) ** 2
