"""Gram matrices of designs made of pairwise products, without building the design.

A term is a pair (i, j) of base columns with i <= j, and stands for their product. Column 0
holds ones, so (0, 0) is the intercept and (0, j) a main effect. An entry of the Gram matrix is
then a sum over rows of a product of four base columns, whose order does not matter. Only the
sorted quadruples are summed: under half the arithmetic of ``design.T @ design``, in a fifth of
the memory. These sums are the *moments*; `gram_index` says where each entry lies among them.

Base columns are stored as the rows of an array of shape (n_columns, n_samples).
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.utils import gen_batches

BLOCK_ROWS = 512  # samples whose products are held at once
TASK_ROWS = 8192  # fixed, so that sums are taken in one order for any number of workers
BAND = 4  # wider bands repeat more moments; narrower ones make inefficient matrix products


def _bands(n_columns: int) -> Iterator[tuple[int, int, int]]:
    """Split the quadruples i <= j <= k <= l by j into bands, each one matrix product.

    Yields the band's range of j, and the number of pairs (k, l) that it is multiplied with.
    """
    for low in range(0, n_columns, BAND):
        remaining = n_columns - low
        yield low, min(low + BAND, n_columns), remaining * (remaining + 1) // 2


def moments(base: NDArray, products: bool) -> NDArray:
    """Sum the moments over samples: of the fourth order with `products`, else of the second."""
    if not products:
        return (base @ base.T).ravel()
    n_columns, n_samples = base.shape
    bands = list(_bands(n_columns))
    sums = [np.zeros((high * (high - low), n_pairs)) for low, high, n_pairs in bands]
    pairs = np.empty((bands[0][2], min(BLOCK_ROWS, n_samples)))
    for rows in gen_batches(n_samples, BLOCK_ROWS):
        block = np.ascontiguousarray(base[:, rows])
        right, filled = pairs[:, : block.shape[1]], 0
        for k in range(n_columns):
            np.multiply(block[k], block[k:], out=right[filled : filled + n_columns - k])
            filled += n_columns - k
        for total, (low, high, n_pairs) in zip(sums, bands, strict=True):
            left = (block[low:high, None] * block[:high]).reshape(len(total), -1)
            total += left @ right[-n_pairs:].T
    return np.concatenate([total.ravel() for total in sums])


def gram_index(terms: NDArray, n_columns: int, products: bool) -> NDArray:
    """Return `index` such that ``moments(base, products)[index]`` is the terms' Gram matrix."""
    first, second = terms.T.astype(np.int32)
    if not products:
        return second[:, None] * np.int32(n_columns) + second

    # A sorted quadruple lies at row_end[i, j] + from_end[k, l].
    row_end = np.zeros((n_columns, n_columns), dtype=np.int64)
    filled = 0
    for low, high, n_pairs in _bands(n_columns):
        ends = filled + n_pairs * np.arange(1, high * (high - low) + 1)
        row_end[:high, low:high] = ends.reshape(high - low, high).T
        filled = ends[-1]
    from_end = np.zeros_like(row_end)
    from_end[np.triu_indices(n_columns)] = np.arange(-n_columns * (n_columns + 1) // 2, 0)

    index = np.empty((len(terms), len(terms)), dtype=np.min_scalar_type(filled))
    for row, (a, b) in enumerate(zip(first, second, strict=True)):
        one, other = np.maximum(a, first), np.minimum(b, second)
        i, j = np.minimum(a, first), np.minimum(one, other)
        k, last = np.maximum(one, other), np.maximum(b, second)
        index[row] = row_end.take(i * n_columns + j) + from_end.take(k * n_columns + last)
    return index


def _task(expand: Callable[[NDArray], NDArray], values: NDArray, products: bool) -> NDArray:
    return moments(expand(values), products)


def accumulate(
    columns: Sequence[NDArray],
    row_sets: Sequence[NDArray],
    expand: Callable[[NDArray], NDArray],
    products: bool,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> list[NDArray]:
    """Return the moments of each set of rows.

    `expand` turns some rows of `columns`, stacked, into base columns. It runs in the workers,
    which are sent only the rows that they need.
    """
    tasks = [
        (number, rows[batch])
        for number, rows in enumerate(row_sets)
        for batch in gen_batches(len(rows), TASK_ROWS)
    ]
    results = Parallel(n_jobs, verbose=verbose, return_as="generator", batch_size=1)(
        delayed(_task)(expand, stack_rows(columns, rows), products) for _, rows in tasks
    )
    sums: dict[int, NDArray] = {}
    for result, (number, _) in zip(results, tasks, strict=True):
        sums[number] = sums.get(number, 0.0) + result
    return list(sums.values())


def stack_rows(columns: Sequence[NDArray], rows: NDArray | slice) -> NDArray:
    """Copy some rows of the columns into an array of shape (n_columns, n_rows)."""
    return np.array([column[rows] for column in columns])
