"""Each fold's least squares on a growing set of a product design's terms.

Most terms never enter an elastic net. So Gram matrices are summed only for a working set, and the
others are watched through their gradients, which are cheap (see `gram`). A term that is left out
rightly has a coefficient of zero as long as ``|gradient| <= alpha * l1_ratio`` (Tibshirani et al.
2012, J R Stat Soc B 74:245, section 7).

Every Gram matrix here orders its terms as: the outcome, the unpenalised terms, and then the
penalised terms of the working set, in the order of their admission.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array
from sklearn.utils import gen_batches

from .gram import evaluate, gradients, gram_rows, sum_by_set

_MOST_AT_ONCE = 1024  # terms per pass, which bounds the memory that a pass takes


class TooManyTermsError(Exception):
    """The working set would outgrow its limit. The argument is the size that it needs."""


def _bordered(gram: NDArray, rows: NDArray) -> NDArray:
    """Return a symmetric matrix with `rows` added below, and their transpose on the right."""
    size = len(gram)
    grown = np.empty((size + len(rows), size + len(rows)))
    grown[:size, :size], grown[size:], grown[:size, size:] = gram, rows, rows[:, :size].T
    return grown


class Problem:
    """Least squares on standardised penalised terms Z, with the unpenalised F partialled out.

    With Q an orthonormal basis of F and the loadings L = Z'Q, all in means over the rows::

        gram = Z'Z - L L',    xy = Z'y - L Q'y
    """

    def __init__(self, sums: NDArray) -> None:
        """Start with no penalised term, from the Gram matrix of the outcome and F."""
        self.n = sums[1, 1]
        values, vectors = np.linalg.eigh(sums[1:, 1:] / self.n)
        kept = values > 1e-12 * values[-1]
        self.whiten = vectors[:, kept] / np.sqrt(values[kept])  # Q = F @ whiten
        self.outcome = sums[0, 1:] / self.n @ self.whiten
        self.gram, self.xy, self.loadings = np.empty((0, 0)), np.empty(0), np.empty((0, kept.sum()))

    def extend(self, sums: NDArray) -> None:
        """Add terms, given their rows of the Gram matrix, which are overwritten."""
        sums /= self.n
        with_outcome, with_free, with_terms = np.hsplit(sums, [1, 1 + len(self.whiten)])
        loadings = with_free @ self.whiten
        self.loadings = np.vstack([self.loadings, loadings])
        self.xy = np.append(self.xy, with_outcome[:, 0] - loadings @ self.outcome)
        with_terms -= loadings @ self.loadings.T
        self.gram = _bordered(self.gram, with_terms)

    def residual(self, coef: NDArray) -> NDArray:
        """Return the weights on (y, F, Z) that give prediction minus outcome, from those on Z."""
        free = self.whiten @ (self.outcome - coef @ self.loadings[: len(coef)])
        return np.concatenate([[-1.0], free, coef])


class WorkingSet:
    """The terms admitted so far, with their problems in each fold and in all rows.

    Parameters
    ----------
    row_sets : iterable of iterables of arrays
        Each set of rows, as blocks of base columns with the outcome last. Fold f holds out set f.
    training : ndarray of shape (n_folds + 1, n_sets)
        The multiples of the sets that add up to each fold's training rows, and last to all rows.
    terms : ndarray of shape (n_terms, 2)
        The design. The first `n_free` terms are unpenalised, starting with the intercept.
    n_free : int
        Number of unpenalised terms.
    dtype : dtype
        Of the products of penalised terms within a block. All else is in double precision.
    most_terms : float
        The working set raises `TooManyTermsError` rather than grow beyond this size.
    n_jobs : int, optional
        Workers for the passes over the rows.
    """

    def __init__(
        self,
        row_sets: Iterable[Iterable[NDArray]],
        training: NDArray,
        terms: NDArray,
        n_free: int,
        *,
        dtype: DTypeLike = float,
        most_terms: float = np.inf,
        n_jobs: int | None = None,
    ) -> None:
        self.training, self.dtype = training, dtype
        self.most_terms, self.n_jobs = most_terms, n_jobs
        self.shape = (terms[:, 0].max() + 1, terms[:, 1].max() + 2)  # of W
        self.terms = np.vstack([[0, self.shape[1] - 1], terms[:n_free]])
        self.blocks: list[list[NDArray]] = []
        grams, moments = [], np.zeros((2, *self.shape))
        for blocks, share in zip(row_sets, training[-1], strict=True):
            self.blocks.append([])
            grams.append(np.zeros((n_free + 1, n_free + 1)))
            for base in blocks:
                self.blocks[-1].append(base.astype(dtype, copy=False))
                grams[-1] += gram_rows(base, self.terms)
                for total, power in zip(moments, (base, base * base), strict=True):
                    total += share * (power[: self.shape[0]] @ power.T)
        self.problems = [Problem(sums) for sums in np.tensordot(training, grams, 1)]
        self.held_out = grams[: len(training) - 1]

        mean, square = moments / self.problems[-1].n
        variance = square - mean**2
        self.scales = np.sqrt(np.where(variance > 1e-12 * square + 1e-24, variance, np.inf))
        self.outcome_sd = float(np.nan_to_num(self.scales[0, -1], posinf=1.0))
        self.inverse_scales = np.ones(n_free + 1)
        penalised = terms[n_free:]
        self.waiting = penalised[np.isfinite(self.scales[tuple(penalised.T)])]  # not constant

    def __len__(self) -> int:
        return len(self.problems[-1].xy)

    def admit(self, chosen: NDArray) -> None:
        """Add the `waiting` terms at these positions."""
        if len(self) + len(chosen) > self.most_terms:
            raise TooManyTermsError(len(self) + len(chosen))
        new, self.waiting = self.waiting[chosen], np.delete(self.waiting, chosen, axis=0)
        for batch in gen_batches(len(new), _MOST_AT_ONCE):
            self._extend(new[batch])

    def _extend(self, new: NDArray) -> None:
        first, self.terms = len(self.terms), np.vstack([self.terms, new])
        self.inverse_scales = np.append(self.inverse_scales, 1 / self.scales[tuple(new.T)])
        arguments = [(self.terms, first)] * len(self.blocks)
        sums = np.array(sum_by_set(gram_rows, self.blocks, arguments, self.n_jobs))
        sums *= np.outer(self.inverse_scales[first:], self.inverse_scales)
        for problem, shares in zip(self.problems, self.training, strict=True):
            problem.extend(np.tensordot(shares, sums, 1))
        for fold, gram in enumerate(self.held_out):
            self.held_out[fold] = _bordered(gram, sums[fold])

    def weights(self, problem: int, coef: NDArray) -> NDArray:
        """Return a problem's solution as the matrix W, with -1 for the outcome in a last column."""
        residual = self.problems[problem].residual(coef)
        used, weights = slice(len(residual)), np.zeros(self.shape)
        weights[tuple(self.terms[used].T)] = residual * self.inverse_scales[used]
        return weights

    def steepest(self, solutions: Mapping[int, NDArray]) -> NDArray:
        """Return each waiting term's largest |gradient| at these solutions, given by problem."""
        if not len(self.waiting):
            return np.empty(0)
        weights = [csr_array(self.weights(*pair).astype(self.dtype)) for pair in solutions.items()]
        sizes = np.array([self.problems[problem].n for problem in solutions])
        shares = self.training[list(solutions)].T / sizes
        sets = np.flatnonzero(shares.any(axis=1))
        arguments = [(list(compress(weights, shares[s])),) for s in sets]
        sums = sum_by_set(gradients, [self.blocks[s] for s in sets], arguments, self.n_jobs)
        gradient = np.zeros((len(weights), *self.shape))
        for share, part in zip(shares[sets], sums, strict=True):
            gradient[share != 0] += share[share != 0, None, None] * part
        return (np.abs(gradient).max(axis=0) / self.scales)[tuple(self.waiting.T)]

    def held_out_predictions(self, coefs: Sequence[NDArray]) -> NDArray:
        """Return each fold's predictions of its held-out rows, fold after fold."""
        weights = [csr_array(self.weights(fold, coef)[:, :-1]) for fold, coef in enumerate(coefs)]
        parts = [evaluate(w, base[:-1]) for k, w in enumerate(weights) for base in self.blocks[k]]
        return np.concatenate(parts)

    def held_out_error(self, coefs: Sequence[NDArray]) -> float:
        """Return the pooled mean squared error of the folds' solutions."""
        total = 0.0
        for problem, gram, coef in zip(self.problems[:-1], self.held_out, coefs, strict=True):
            weights = problem.residual(coef)
            used = np.flatnonzero(weights)
            total += weights[used] @ gram.take(used[:, None] * len(gram) + used) @ weights[used]
        return max(total, 0.0) / self.n_held_out

    @property
    def n_held_out(self) -> float:
        """The number of rows that the folds hold out, repeats included."""
        return sum(gram[1, 1] for gram in self.held_out)
