"""Sums over the rows of a design of pairwise products, without building the design.

Base columns are stored as the rows of an array B of shape (n_columns, n_samples), and B[0] holds
ones. A *term* (i, j) stands for the product B[i] * B[j], so (0, 0) is the intercept and (0, j) a
main effect. With the terms' coefficients in a matrix W, the prediction and each term's sum of
products with a vector r are::

    sum_i B[i] * (W @ B)[i]        and        ((B * r) @ B.T)[i, j]

Both cost n_columns**2 per sample, where a Gram matrix of all terms costs n_columns**4 / 4.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .._progress import progress

BLOCK_ROWS = 4096  # fixed, so that sums are taken in one order for any number of workers


def stack_rows(columns: Sequence[NDArray], rows: NDArray | slice) -> NDArray:
    """Copy some rows of the columns into an array of shape (n_columns, n_rows)."""
    return np.array([column[rows] for column in columns])


def evaluate(weights: NDArray | csr_array, base: NDArray) -> NDArray:
    """Return the sum of all terms times their coefficients."""
    return np.einsum("ij,ij->j", base[: weights.shape[0]], weights @ base)


def gradients(base: NDArray, weights: Sequence[csr_array]) -> NDArray:
    """Return the gradient of ``sum(evaluate(W, base)**2) / 2`` for each W in `weights`."""
    return np.array([(base[: w.shape[0]] * evaluate(w, base)) @ base.T for w in weights])


def gram_rows(base: NDArray, terms: NDArray, first: int = 0) -> NDArray:
    """Return the rows of the terms' Gram matrix from `first` on."""
    design = np.empty((len(terms), base.shape[1]), base.dtype)
    for column, (i, j) in zip(design, terms.tolist(), strict=True):
        np.multiply(base[i], base[j], out=column)
    old, new = design[:first], design[first:]
    return np.hstack([new @ old.T, new @ new.T])  # BLAS computes half of a symmetric product


def sum_by_set(
    function: Callable[..., NDArray],
    row_sets: Sequence[Sequence[NDArray]],
    arguments: Iterable[tuple],
    n_jobs: int | None = None,
) -> list[NDArray]:
    """Sum ``function(block, *own arguments)`` over each set's blocks, in double precision."""
    tasks = [
        (number, delayed(function)(block, *own))
        for number, (blocks, own) in enumerate(zip(row_sets, arguments, strict=True))
        for block in blocks
    ]
    results = Parallel(n_jobs, return_as="generator", batch_size=1)(task for _, task in tasks)
    sums: dict[int, NDArray] = {}
    shown = progress(results, "Summing rows", len(tasks), unit="block")
    for result, (number, _) in zip(shown, tasks, strict=True):
        if number in sums:
            sums[number] += result
        else:
            sums[number] = result.astype(float)
    return list(sums.values())
