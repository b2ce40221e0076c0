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
_MOST_WEEKS = 0.5  # by which changes beyond the rates' limit may move the mean estimate
_ORDINARY = 2.0  # SDs from the mean
_ROUGHNESS = 0.5  # the share of an explained shift by which the explanation may fall short
_ANOTHER_ASSAY, _SAME_ASSAYS = 0.3, 0.05  # changes of an analyte's mean, in SDs
_LEAST_WEEKS = 0.05  # a smaller difference of age is lost in sampling error
_FEWEST_ROWS = 30
_MOST_ROWS = 1000


def refuse_changed_assays(
    columns: Sequence[NDArray],
    inputs: dict[str, Any],
    basis: Basis,
    slopes: NDArray,
    n_trained: int,
    limit: float,
) -> None:
    """Refuse a cohort in which an analyte has moved by more than its other inputs explain.

    Prematurity moves weight and many analytes together, a new unit only one. With precision P
    and mean m of the base columns, the mean residual of an analyte's own columns b on all others
    is inv(P[b, b]) (P m)[b], and one baby's has the covariance inv(P[b, b]).
    `slopes` are the model's main effects, which say what such a residual does to the estimates.
    """
    n_rows = len(columns[0])
    if min(n_rows, n_trained) < _FEWEST_ROWS:
        return
    rows = np.linspace(0, n_rows - 1, min(n_rows, _MOST_ROWS)).astype(int)
    base = basis.standardized(np.array([column[rows] for column in columns]))
    counts = np.count_nonzero(~np.isnan(base), axis=1)
    means = np.nansum(base, axis=1) / np.maximum(counts, 1)
    # One ordinary value in every row is a question, such as partial dependence puts to a model.
    # An extreme one may be a unit so far off that the fences have caught every value.
    is_constant = np.fmax.reduce(base, axis=1) == np.fmin.reduce(base, axis=1)
    may_be_question = is_constant & (limit > LIMIT_FOR_RATES)
    least = np.where(may_be_question, _ORDINARY, LIMIT_FOR_RATES / 2)
    has_moved = (counts >= _FEWEST_ROWS) & (np.abs(means) > least)
    sources, found, weeks, is_too_far = base_sources(len(columns), basis.knots), {}, 0.0, False
    for j in np.flatnonzero(has_moved[1 : len(columns) + 1]):
        if inputs["roles"][j] not in ("analyte", "hb_ratio"):
            continue
        own, mean = np.flatnonzero(sources == j), means[j + 1]
        covariance = np.linalg.inv(basis.precision[np.ix_(own, own)])
        residual, sd = covariance @ basis.precision[own] @ means, np.sqrt(covariance[0, 0])
        chance = 2 * np.sqrt(1 / counts[j + 1] + 1 / n_trained)
        # The regression is rough far out, as among very preterm babies.
        explained = max((mean - residual[0]) * np.sign(mean), 0)
        excess = (residual[0] * np.sign(mean) - _ROUGHNESS * explained) / sd - chance
        if excess > LIMIT_FOR_RATES:
            found[inputs["names"][j]] = residual[0] / sd
            weeks += slopes[own] @ residual
            is_too_far |= excess > limit
    if is_too_far or abs(weeks) > _MOST_WEEKS:
        names = sorted(found, key=lambda name: -abs(found[name]))
        side = "higher" if found[names[0]] > 0 else "lower"
        raise UnitError(
            f"The unit or assay of {abridged(names)} differs from the training cohort's: "
            f"{names[0]!r} is {abs(found[names[0]]):.1f} SD {side} than these babies' other "
            "results explain. Convert it, or use newborn.rescale_for_laboratory. For babies who "
            "were selected by their results, set check_assays=False."
        )


def age_in_changes(changes: NDArray, basis: Basis, slopes: NDArray) -> NDArray:
    """Return the part of changes in the inputs' means that is a difference of age.

    Assays err each in its own way, whereas age moves all analytes in fixed proportions: those of
    their covariances with the estimate ``slopes @ base``. So that part is nil unless most analytes
    follow those proportions closely.
    """
    covariances = np.linalg.solve(basis.precision, np.r_[0, slopes[1:]])
    own = slice(1, len(changes) + 1)
    per_week, scale = covariances[own] / (covariances[1:] @ slopes[1:]), basis.scale[own]
    in_sd = changes / scale
    tells = np.isfinite(in_sd) & (per_week != 0)
    if not tells.any():
        return np.zeros(len(changes))
    # The fit of least absolute deviations, which a few changed assays do not sway.
    ratios, weights = in_sd[tells] / per_week[tells], np.abs(per_week[tells])
    roughly = np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf")
    alike = np.abs(in_sd - roughly * per_week) < _ANOTHER_ASSAY
    if alike.sum() < max(3, np.isfinite(in_sd).sum() / 2):
        return np.zeros(len(changes))
    (weeks,), *_ = np.linalg.lstsq(per_week[alike, None], in_sd[alike])
    scatter = np.linalg.norm((in_sd - weeks * per_week)[alike]) / np.sqrt(alike.sum() - 1)
    if scatter > _SAME_ASSAYS or abs(weeks) < _LEAST_WEEKS:
        return np.zeros(len(changes))
    return weeks * per_week * np.nan_to_num(scale, posinf=0)
