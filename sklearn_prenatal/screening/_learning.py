"""Marker distributions from labelled pregnancies, some of whose markers may be missing."""

import warnings

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from ..exceptions import FallbackWarning
from ._gaussian import missing_patterns
from ._pregnancies import Block, Marker, Pregnancies
from ._schema import dependent_markers

MAX_MARKERS = 50
_MAX_PATTERN_CELLS = 5_000_000
_MAX_EM_STEPS = 2000


def learn_blocks(
    markers: dict[str, Marker], data: Pregnancies, rows: dict[str, NDArray], correlated: bool
) -> list[Block]:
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
            warnings.warn(
                f"Class {condition!r} has too few or too uniform values of {weak} for its own SDs "
                "and correlations, so those of all classes together were used.",
                FallbackWarning,
                stacklevel=5,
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
    """Fit a Gaussian to standardised scores, from each missing pattern's sums of products."""
    size = len(z)
    is_seen, groups = missing_patterns(list(np.isnan(z)))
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
        unexplained = np.tensordot(counts, covariance - slopes @ covariance, axes=1)
        second = np.tensordot(filled, filling, axes=([0, 2], [0, 2])) + unexplained
        mean, previous = filled[:, :, -1].sum(axis=0) / counts.sum(), covariance
        covariance = (second + second.T) / (2 * counts.sum()) - np.outer(mean, mean)
        if abs(covariance - previous).max() < 1e-7 or np.linalg.eigvalsh(covariance)[0] < 1e-9:
            return mean, covariance
    message = "The correlations did not settle, because few pregnancies have the markers together."
    warnings.warn(message, ConvergenceWarning, stacklevel=7)
    return mean, covariance
