"""Telling a change of unit or assay from a cohort that is merely younger or lighter."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..exceptions import UnitError
from ..tables import abridged
from ._design import Basis, base_sources

# In standard deviations. A rate is thrown off by a shift that one baby's estimate hardly feels.
LIMIT_FOR_ESTIMATES = 2.0
LIMIT_FOR_RATES = 0.75
_FEWEST_ROWS = 30
_MOST_ROWS = 1000


def refuse_changed_assays(
    columns: Sequence[NDArray], inputs: dict[str, Any], basis: Basis, n_trained: int, limit: float
) -> None:
    """Refuse a cohort in which an analyte has moved by more than its other inputs explain.

    Prematurity moves weight and many analytes together, a new unit only one. With precision P
    and mean m of the base columns, the mean residual of an analyte's own columns b on all others
    is inv(P[b, b]) (P m)[b], and one baby's has the covariance inv(P[b, b]).
    """
    n_rows = len(columns[0])
    if min(n_rows, n_trained) < _FEWEST_ROWS:
        return
    rows = np.linspace(0, n_rows - 1, min(n_rows, _MOST_ROWS)).astype(int)
    base = basis.standardized(np.array([column[rows] for column in columns]))
    counts = np.count_nonzero(~np.isnan(base), axis=1)
    means = np.nansum(base, axis=1) / np.maximum(counts, 1)
    # A constant column is no assay's result, but a question such as partial dependence asks.
    varies = np.fmax.reduce(base, axis=1) > np.fmin.reduce(base, axis=1)
    has_moved = varies & (counts >= _FEWEST_ROWS) & (np.abs(means) > limit / 2)
    sources, found = base_sources(len(columns), basis.knots), {}
    for j in np.flatnonzero(has_moved[1 : len(columns) + 1]):
        if inputs["roles"][j] not in ("analyte", "hb_ratio"):
            continue
        own = np.flatnonzero(sources == j)
        covariance = np.linalg.inv(basis.precision[np.ix_(own, own)])
        shift = covariance[0] @ (basis.precision[own] @ means) / np.sqrt(covariance[0, 0])
        chance = 2 * np.sqrt(1 / counts[j + 1] + 1 / n_trained)
        if shift * np.sign(means[j + 1]) > limit + chance:
            found[inputs["names"][j]] = shift
    if found:
        names = sorted(found, key=lambda name: -abs(found[name]))
        side = "higher" if found[names[0]] > 0 else "lower"
        raise UnitError(
            f"The unit or assay of {abridged(names)} differs from the training cohort's: "
            f"{names[0]!r} is {abs(found[names[0]]):.1f} SD {side} than these babies' other "
            "results explain. Convert it, or use newborn.rescale_for_laboratory. For babies who "
            "were selected by their results, set check_assays=False."
        )
