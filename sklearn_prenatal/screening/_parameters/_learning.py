"""A parameter set from labelled pregnancies, some of whose markers may be missing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from ..._warnings import warn
from ...exceptions import FallbackWarning
from ...tables import SERUM_MARKERS, Table
from .._conditions import Outcomes
from .._distributions import Pregnancies, dependent_markers, missing_patterns
from .._markers import Parameters, analyte, is_mom, markers_of, mom_name
from .._notes import Kind, tell
from .._reading._columns import (
    KNOWN_MOMS,
    candidate_markers,
    check_multiples,
    holds,
    is_finding,
    plain_names,
    refuse_bad_columns,
)
from .._reading._measurements import read_measurements
from ._schema import FORMAT_VERSION
from ._sets import default_marker

_MAX_MARKERS = 50
_MAX_PATTERN_CELLS = 5_000_000
_MAX_EM_STEPS = 2000


def learn_parameters(
    table: Table,
    outcomes: Outcomes,
    markers: Sequence[str] | None,
    correlated: bool,
    prior_columns: Sequence[str],
) -> Parameters:
    """Choose the markers, unless they are listed, and estimate their distributions by class."""
    if markers is not None and not table.is_named:
        raise ValueError("markers names columns, so X must be a table with named columns.")
    names = (
        _default_markers(table, prior_columns) if markers is None else plain_names(table, markers)
    )
    if not 0 < len(names) <= _MAX_MARKERS:
        raise ValueError(
            f"A model takes 1 to {_MAX_MARKERS} markers, and X has {len(names)} columns of numbers "
            "beside age, gestation and weight. List the ones to use in `markers`."
        )
    conditions = [str(label) for label in outcomes.labels]
    parameters: Parameters = {
        "format_version": FORMAT_VERSION,
        "conditions": conditions,
        "labels": outcomes.labels,
        "markers": {name: _describe_marker(table, name) for name in names},
    }
    read = read_measurements(table, markers_of(parameters))
    refuse_bad_columns(table, read.notes, read.measured_columns)
    tell(table, [note for note in read.notes if note.kind is Kind.UNUSABLE])
    is_affected = outcomes.codes > 0
    for name, values in read.values.items():
        if is_mom(name):
            check_multiples(name, values[~is_affected], (1, 1), [values[~is_affected]])
        is_outcome = (values == is_affected).all() or (values == ~is_affected).all()
        if is_outcome and markers is None and len(table) >= 20:
            raise ValueError(f"Column {name!r} is the outcome itself. Take it out of X.")
    rows = {condition: outcomes.codes == k for k, condition in enumerate(conditions)}
    blocks = _learn_blocks(parameters["markers"], read.pregnancies(), rows, correlated)
    return parameters | {"blocks": blocks}


def _default_markers(table: Table, prior_columns: Sequence[str]) -> list[str]:
    taken = plain_names(table, {name for name in prior_columns if holds(table, name)})
    names = [name for name in candidate_markers(table) if name not in taken]
    moms = [name for name in names if is_mom(name)]
    converted = [name for name in names if mom_name(name) in moms]
    table.refuse_near_misses(KNOWN_MOMS, known=[*(converted or names), *taken])
    return moms or names


def _describe_marker(table: Table, name: str) -> dict[str, Any]:
    if is_mom(name) or not table.is_named:
        return default_marker(name)
    if is_finding(table.column(name)):
        return {"scale": "binary"}
    # A concentration is positive, unless so many are not that the user has taken logs.
    is_concentration = analyte(name)[0] in SERUM_MARKERS
    if is_concentration and np.mean(table.read(values=[name], check=False)[name] < 0) < 0.02:
        return default_marker(name) | {"positive": True}
    return default_marker(name)


def _learn_blocks(
    markers: dict[str, Any], data: Pregnancies, rows: dict[str, NDArray], correlated: bool
) -> list[dict[str, Any]]:
    """One Gaussian block, and a block for each finding. `rows` marks each condition's rows."""
    for condition, own in rows.items():
        if unseen := [name for name in markers if np.isnan(data.scores[name][own]).all()]:
            raise ValueError(f"Markers {unseen} have no values in class {condition!r}.")
    source = "fitted to " + ", ".join(f"{own.sum()} of class {c}" for c, own in rows.items())
    blocks = []
    if names := [name for name, marker in markers.items() if marker["scale"] != "binary"]:
        scores = {
            c: np.array([data.scores[name][own] for name in names]) for c, own in rows.items()
        }
        distributions = _learn_gaussians(names, scores, correlated)
        blocks.append({"kind": "gaussian", "markers": names, "distributions": distributions})
    for name in (name for name in markers if name not in names):
        shares = {c: {"present": _share(data.scores[name][own])} for c, own in rows.items()}
        blocks.append({"kind": "binary", "markers": [name], "distributions": shares})
    return [block | {"source": source} for block in blocks]


def _share(findings: NDArray) -> float:
    # Half a count on each side keeps a finding unseen in one class from ruling that class out.
    return float((np.sum(findings == 1) + 0.5) / (np.sum(~np.isnan(findings)) + 1))


def _learn_gaussians(names: list[str], scores: dict[str, NDArray], correlated: bool) -> dict:
    means = {c: np.nanmean(z, axis=1) for c, z in scores.items()}
    residuals = {c: z - means[c][:, None] for c, z in scores.items()}
    # Rounding leaves a constant marker with residuals that are not quite zero.
    varies = {c: np.nanmax(z, axis=1) > np.nanmin(z, axis=1) for c, z in scores.items()}
    if not (anywhere := np.any(list(varies.values()), axis=0)).all():
        flat = [name for name, flag in zip(names, anywhere, strict=True) if not flag]
        raise ValueError(f"Markers {flat} are constant within every class. Leave them out.")
    fewest = 2 * len(names) + 2 if correlated else 4
    distributions, pooled = {}, None
    for condition, own in residuals.items():
        counts = np.sum(~np.isnan(own), axis=1)
        weak = [names[j] for j in np.flatnonzero((counts < fewest) | ~varies[condition])]
        if not weak:
            shift, sd, correlation = _moments(own, 1, correlated)
            weak = dependent_markers(correlation, names)
        if weak:
            pooled = pooled or _pooled(names, list(residuals.values()), correlated)
            shift, (sd, correlation) = np.zeros(len(names)), pooled
            warn(
                f"Class {condition!r} has too few or too uniform values of {weak} for its own SDs "
                "and correlations, so those of all classes together were used.",
                FallbackWarning,
            )
        mean = means[condition] + shift
        distributions[condition] = {"mean": mean, "sd": sd, "correlation": correlation}
    return distributions


def _pooled(
    names: list[str], residuals: list[NDArray], correlated: bool
) -> tuple[NDArray, NDArray]:
    together = np.hstack(residuals)
    size = np.sum(~np.isnan(together), axis=1).min()
    if correlated and size - len(residuals) < len(names):
        raise ValueError(
            f"{size} samples are too few for the correlations of {names}. Use fewer markers, or "
            "covariance='diagonal'."
        )
    _, sd, correlation = _moments(together, len(residuals), correlated)
    if dependent := dependent_markers(correlation, names):
        raise ValueError(
            f"The covariance is singular: one of the markers {dependent} follows from the others. "
            "Leave one out."
        )
    return sd, correlation


def _moments(residuals: NDArray, n_means: int, correlated: bool) -> tuple[NDArray, ...]:
    """The mean, SD and correlation, by maximum likelihood but for the usual n - 1."""
    counts = np.sum(~np.isnan(residuals), axis=1)
    scale = np.sqrt(np.nanmean(residuals**2, axis=1))
    mean, covariance = np.zeros(len(scale)), np.eye(len(scale))
    if correlated:
        mean, covariance = _expectation_maximisation(residuals / scale[:, None])
    sd = np.sqrt(np.diag(covariance))
    unbiased = np.sqrt(counts / np.maximum(counts - n_means, 1))
    return mean * scale, sd * scale * unbiased, covariance / np.outer(sd, sd)


def _expectation_maximisation(z: NDArray) -> tuple[NDArray, NDArray]:
    """Fit a Gaussian to standardised scores, from each missing pattern's sums of products.

    The E step fills in E[z | seen] = m + C C_seen^-1 (z_seen - m_seen), and adds the conditional
    covariance to E[z z']. The M step takes the moments (Dempster, Laird and Rubin 1977, J R Stat
    Soc B 39:1).
    """
    size = len(z)
    patterns = missing_patterns(list(np.isnan(z)))
    is_seen, groups = patterns.observed, patterns.groups
    if len(groups) * size**2 > _MAX_PATTERN_CELLS:
        raise ValueError(
            f"The markers are missing in {len(groups)} different combinations, and the limit for "
            f"{size} markers is {_MAX_PATTERN_CELLS // size**2}. Use fewer markers, or "
            "covariance='diagonal'."
        )
    padded = np.vstack([np.nan_to_num(z), ~np.isnan(z).all(axis=0)])  # an empty row counts for 0
    sums = np.array([padded[:, rows] @ padded[:, rows].T for rows in groups])
    both, counts = is_seen[:, :, None] & is_seen[:, None, :], sums[:, -1, -1]
    mean, covariance = np.zeros(size), np.eye(size)
    for _ in range(_MAX_EM_STEPS):
        # Each pattern's regression of all markers on those that it has.
        slopes = covariance @ (np.linalg.inv(np.where(both, covariance, np.eye(size))) * both)
        filling = np.concatenate([slopes, (mean - slopes @ mean)[:, :, None]], axis=2)
        filled = filling @ sums
        conditional = np.tensordot(counts, covariance - slopes @ covariance, axes=1)
        second = np.tensordot(filled, filling, axes=([0, 2], [0, 2])) + conditional
        mean, previous = filled[:, :, -1].sum(axis=0) / counts.sum(), covariance
        covariance = (second + second.T) / (2 * counts.sum()) - np.outer(mean, mean)
        if abs(covariance - previous).max() < 1e-7 or np.linalg.eigvalsh(covariance)[0] < 1e-9:
            return mean, covariance
    message = "The correlations did not settle, because few pregnancies have the markers together."
    warn(message, ConvergenceWarning)
    return mean, covariance
