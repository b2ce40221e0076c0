"""The design of splines and their pairwise products, described but never built.

*Inputs* are the model's numeric columns. *Base columns* are a column of ones, the inputs and
then the nonlinear spline terms, all standardised. A *term* is a pair of base columns.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from .._numerics.gram import BLOCK_ROWS, stack_rows
from .._numerics.spearman import spearman_rho2
from .._numerics.splines import nonlinear_terms, quantile_knots


class Basis(NamedTuple):
    """What turns inputs into base columns."""

    knots: Mapping[int, NDArray]  # by position among the inputs
    center: NDArray
    scale: NDArray  # infinite for a constant column, which makes it zero
    precision: NDArray

    def standardized(self, inputs: NDArray) -> NDArray:
        """Return the base columns, with NaN where the input is missing."""
        curved = [nonlinear_terms(inputs[j], at) for j, at in self.knots.items()]
        base = np.vstack([np.ones((1, inputs.shape[1])), inputs, *curved])
        base -= self.center[:, None]
        base /= self.scale[:, None]
        return base

    def expand(self, inputs: NDArray) -> NDArray:
        """Return the base columns, a missing one as its regression on the row's others.

        With precision matrix P, the missing part m has conditional mean -inv(P[m, m]) P[m, o] x[o]
        given the observed part o, and conditional covariance inv(P[m, m]).
        """
        base = self.standardized(inputs)
        for rows, missing in _gaps(base):
            products = np.nan_to_num(base[:, rows]).T @ self.precision
            products = np.take_along_axis(products, missing, axis=1)
            base[missing, rows[:, None]] = -self._solve(missing, products)
        return base

    def expand_with_outcome(self, values: NDArray) -> NDArray:
        """Expand all but the last of `values`, which is the outcome and stays last."""
        return np.vstack([self.expand(values[:-1]), values[-1:]])

    def missing_variance(self, inputs: NDArray, slopes: NDArray) -> NDArray:
        """Return the variance that each row's missing inputs leave in ``slopes @ base``."""
        variance = np.zeros(inputs.shape[1])
        for rows, missing in _gaps(self.standardized(inputs)):
            variance[rows] = np.vecdot(slopes[missing], self._solve(missing, slopes[missing]))
        return variance

    def _solve(self, missing: NDArray, right: NDArray) -> NDArray:
        blocks = self.precision[missing[:, :, None], missing[:, None, :]]
        return np.linalg.solve(blocks, right[..., None])[..., 0]


def _gaps(base: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
    """Yield batches of rows that lack equally many base columns, and each row's missing ones."""
    missing = np.isnan(base)
    if not missing.any():
        return
    counts = missing.sum(axis=0)
    for count in np.unique(counts[counts > 0]):
        rows = np.flatnonzero(counts == count)
        for batch in gen_batches(len(rows), max(2**21 // int(count) ** 2, 1)):
            some = rows[batch]
            yield some, missing[:, some].T.nonzero()[1].reshape(len(some), count)


def row_blocks(columns: Sequence[NDArray], rows: NDArray | None = None) -> Iterator[NDArray]:
    """Yield the columns, or the given rows of them, a few thousand rows at a time."""
    for block in gen_batches(len(columns[0] if rows is None else rows), BLOCK_ROWS):
        yield stack_rows(columns, block if rows is None else rows[block])


def rank_inputs(columns: Sequence[NDArray], y: NDArray) -> NDArray:
    """Return generalised Spearman correlations, mutually adjusted where the rows allow it."""
    return spearman_rho2(columns, y, adjusted=len(y) > 4 * len(columns) + 2)


def place_knots(
    columns: Sequence[NDArray], candidates: Sequence[int], n_splines: int, n_knots: int
) -> dict[int, NDArray]:
    """Give knots to the first `n_splines` candidates that have enough distinct values."""
    knots: dict[int, NDArray] = {}
    for j in candidates:
        if len(knots) == n_splines:
            break
        x = columns[j][~np.isnan(columns[j])]
        if len(np.unique(x)) >= n_knots and len(at := quantile_knots(x, n_knots)) >= 3:
            knots[int(j)] = at
    return knots


def base_sources(n_inputs: int, knots: Mapping[int, NDArray]) -> NDArray:
    """Return the input behind each base column, -1 for the ones."""
    curved = [j for j, at in knots.items() for _ in at[2:]]
    return np.array([-1, *range(n_inputs), *curved])


def base_names(inputs: Sequence[str], knots: Mapping[int, NDArray]) -> list[str]:
    """Name the base columns. As in R's rms, primes mark a spline's nonlinear terms."""
    curved = [inputs[j] + "'" * k for j, at in knots.items() for k in range(1, len(at) - 1)]
    return ["", *inputs, *curved]


def _center_and_scale(x: NDArray) -> tuple[float, float]:
    x = x[~np.isnan(x)]
    if not x.size:
        return 0.0, np.inf
    return x.mean(), x.std() if x.max() > x.min() else np.inf


def learn_basis(columns: Sequence[NDArray], knots: Mapping[int, NDArray]) -> Basis:
    """Learn the base columns' means, spreads and dependence on each other."""
    statistics = [(0.0, 1.0), *map(_center_and_scale, columns)]
    for j, at in knots.items():
        statistics += map(_center_and_scale, nonlinear_terms(np.asarray(columns[j]), at))
    center, scale = np.transpose(statistics)
    size, n = len(center), len(columns[0])
    basis = Basis(knots, center, scale, np.eye(size))

    covariance = np.zeros((size, size))
    for inputs in row_blocks(columns):
        base = basis.standardized(inputs)
        base[np.isnan(base)] = 0.0
        covariance += base @ base.T
    # Shrinking towards independent inputs keeps this invertible with more columns than rows.
    sources = base_sources(len(columns), knots)
    covariance /= np.where(sources[:, None] == sources, n, n + size)
    return basis._replace(precision=np.linalg.inv(covariance + 1e-8 * np.eye(size)))


def count_terms(widths: NDArray, interactions: bool) -> int:
    """Count the terms but for the intercept, given each variable's number of base columns."""
    n = int(widths.sum())
    if not interactions:
        return n
    return n + (n * n - int(widths @ widths)) // 2


def list_terms(owners: NDArray, free: NDArray, interactions: bool) -> tuple[NDArray, int]:
    """Return the terms, intercept and unpenalised ones first, and the number of those.

    `owners` gives the variable behind each base column: none is multiplied with itself.
    A term is unpenalised when both of its columns are `free`.
    """
    first, second = np.triu_indices(len(owners) if interactions else 1, 1, len(owners))
    terms = np.column_stack([first, second])[owners[first] != owners[second]]
    terms = np.vstack([[0, 0], terms])
    unpenalized = free[terms].all(axis=1)
    return terms[np.argsort(~unpenalized, kind="stable")], int(unpenalized.sum())


def on_input_scale(weights: NDArray, terms: NDArray, basis: Basis) -> NDArray:
    """Return the terms' coefficients for base columns that are not standardised."""
    change = np.diag(1 / basis.scale)
    change[1:, 0] = -basis.center[1:] / basis.scale[1:]
    form = change[: len(weights)].T @ (weights @ change)
    first, second = terms.T
    return np.where(first == second, form[0, 0], form[first, second] + form[second, first])
