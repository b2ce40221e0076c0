"""Age as the analytes alone tell it, which separates a lighter baby from an earlier one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._design import Basis, base_sources, row_blocks
from ._folds import Split, row_sets
from ._held_out import cross_table, cut_points

# Below this share of the variance of age, a slight drift of the assays outweighs the signal.
LEAST_EXPLAINED = 0.4
FEWEST_MATURE = 10
_QUANTILES = np.linspace(0.025, 0.975, 20)


class Maturity(NamedTuple):
    """A ridge regression of age on sex and the analytes' splines, and weight along its estimate.

    Weights are kept as quantiles, in the model's own scale, so that logs can be taken later.
    """

    inputs: list[int]  # positions among the model's inputs
    basis: dict[str, Any]
    coef: NDArray
    mean_squared_error: float  # held out, as are the next two
    explained: float
    counts: pd.DataFrame
    median_weights: pd.Series  # by estimate
    mature_from: float
    mature_mean: float
    mature_weights: NDArray

    def estimate(self, columns: Sequence[NDArray]) -> tuple[NDArray, NDArray]:
        """Return each baby's estimate, and the variance that its blanks leave in it."""
        basis = Basis(**self.basis)
        parts = [
            (self.coef @ basis.expand(block), basis.missing_variance(block, self.coef))
            for block in row_blocks([columns[j] for j in self.inputs])
        ]
        estimates, added = np.hstack(parts)
        return estimates, added

    def log_median_weight(self, estimates: NDArray | float, zero: float) -> NDArray:
        """Return the training cohort's ln weight at these estimates; `zero` stands for 0 g."""
        medians = self.median_weights
        return np.interp(estimates, medians.index, np.log(medians.to_numpy() - zero))


def _marginal_basis(basis: Basis, n_inputs: int, kept: list[int]) -> Basis:
    """Keep some inputs, so that no blank is estimated from the others (a Schur complement)."""
    stays = np.isin(base_sources(n_inputs, basis.knots), [-1, *kept])
    own, across = basis.precision[stays][:, stays], basis.precision[~stays][:, stays]
    precision = own - across.T @ np.linalg.solve(basis.precision[~stays][:, ~stays], across)
    knots = {kept.index(j): at for j, at in basis.knots.items() if j in kept}
    return Basis(knots, basis.center[stays], basis.scale[stays], precision)


def _ridge(moments: NDArray) -> NDArray:
    """Solve from the moments of (1, inputs, y), under a prior that the inputs explain half of y."""
    n_terms = len(moments) - 1
    penalty = np.diag(np.where(np.arange(n_terms) > 0, n_terms, 0))
    return np.linalg.solve(moments[:-1, :-1] + penalty, moments[:-1, -1])


def learn_maturity(
    columns: Sequence[NDArray], y: NDArray, roles: list[str], basis: Basis, splits: list[Split]
) -> Maturity | None:
    """Fit on the model's own folds. Without birth weight and analytes there is nothing to part."""
    if "birth_weight" not in roles or {"analyte", "hb_ratio"}.isdisjoint(roles):
        return None
    inputs = [j for j, role in enumerate(roles) if role in ("analyte", "hb_ratio", "sex")]
    basis, own = _marginal_basis(basis, len(roles), inputs), [columns[j] for j in inputs]

    sets, training = row_sets(splits, len(y))
    blocks = [list(map(basis.expand_with_outcome, row_blocks([*own, y], rows))) for rows in sets]
    moments = [sum(block @ block.T for block in of_set) for of_set in blocks]
    *by_fold, coef = map(_ridge, np.tensordot(training, moments, 1))
    estimates, held_out = np.hstack(
        [[coef, of_fold] @ block[:-1] for k, of_fold in enumerate(by_fold) for block in blocks[k]]
    )
    rows = np.concatenate([test for _, test in splits])
    truth, weights = y[rows], columns[roles.index("birth_weight")][rows]
    estimates, weights = estimates[~np.isnan(weights)], weights[~np.isnan(weights)]
    if not weights.size or np.ptp(truth) == 0:
        return None

    bands = np.searchsorted(cut_points(estimates, smallest=30, widest=0.1), estimates)
    medians = pd.Series(weights).groupby(bands).median()
    medians.index = pd.Series(estimates).groupby(bands).median()
    error, mature_from = np.mean((held_out - truth) ** 2), np.median(estimates)
    is_mature = estimates >= mature_from
    return Maturity(
        inputs=inputs,
        basis=basis._asdict(),
        coef=coef,
        mean_squared_error=float(error),
        explained=float(1 - error / truth.var()),
        counts=cross_table(truth, held_out),
        median_weights=medians,
        mature_from=float(mature_from),
        mature_mean=float(estimates[is_mature].mean()),
        mature_weights=np.quantile(weights[is_mature], _QUANTILES),
    )


def measure_growth(
    maturity: Maturity, estimates: NDArray, weights: NDArray, zero: float
) -> dict[str, Any] | None:
    """Compare the quantiles of ln weight among mature babies with the training cohort's.

    ``shift[p] = ln Q_new(p) - ln Q_train(p)``, less what the two groups' mean maturity explains.
    It is stored against ``size[p]``, the new quantile relative to the median for that maturity.
    """
    is_mature = (estimates >= maturity.mature_from) & ~np.isnan(weights)
    if (n := is_mature.sum()) < FEWEST_MATURE:
        return None
    theirs, ours = (
        np.log(quantiles - zero) - maturity.log_median_weight(mean, zero)
        for quantiles, mean in [
            (np.quantile(weights[is_mature], _QUANTILES), estimates[is_mature].mean()),
            (maturity.mature_weights, maturity.mature_mean),
        ]
    )
    shift = theirs - ours
    # A small cohort's tails are mostly chance, so there the shift tends to a common one.
    shift = shift.mean() + (shift - shift.mean()) * n / (n + 100)
    return {"zero": zero, "size": theirs, "shift": shift}


def remove_growth(
    maturity: Maturity, growth: dict[str, Any], estimates: NDArray, weights: NDArray
) -> NDArray:
    """Return what each baby would weigh at the same centile of the training population."""
    zero = growth["zero"]
    size = np.log(weights - zero) - maturity.log_median_weight(estimates, zero)
    return zero + (weights - zero) * np.exp(-np.interp(size, growth["size"], growth["shift"]))
