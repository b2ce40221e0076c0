"""A whole parameter set at work. Its blocks are independent, and each kind has a module."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _binary, _gaussian, _nt_mixture
from ._names import find_marker
from ._pregnancies import Limits, Parameters, Pregnancies
from ._scales import from_score, is_ratio, to_score, unadjust

KINDS: dict[str, Any] = {"gaussian": _gaussian, "nt_mixture": _nt_mixture, "binary": _binary}


def log_ratio(parameters: Parameters, condition: str, data: Pregnancies, limits: Limits) -> NDArray:
    """Each pregnancy's log likelihood ratio of `condition` against the unaffected class."""
    pair = parameters["conditions"][0], condition
    total = None
    for block in parameters["blocks"]:
        if not data.absent.issuperset(block["markers"]):
            part = KINDS[block["kind"]].log_ratio(block, pair, data, limits, False)[0]
            total = part if total is None else np.add(total, part, out=total)
    return np.zeros(data.size) if total is None else total


def marker_shares(
    parameters: Parameters, condition: str, data: Pregnancies, limits: Limits
) -> dict[str, tuple[NDArray, NDArray]]:
    """Each marker's share of the log likelihood ratio, and its score after truncation."""
    pair = parameters["conditions"][0], condition
    shares: dict[str, tuple[NDArray, NDArray]] = {}
    for block in parameters["blocks"]:
        parts, used = KINDS[block["kind"]].log_ratio(block, pair, data, limits, True)
        shares |= dict(zip(block["markers"], zip(parts, used, strict=True), strict=True))
    return shares


def draw(
    parameters: Parameters, condition: str, data: Pregnancies, rng: np.random.Generator
) -> Pregnancies:
    """Pregnancies dated as `data`, with simulated scores."""
    scores: dict[str, NDArray] = {}
    for block in parameters["blocks"]:
        drawn = KINDS[block["kind"]].draw(block, condition, data, rng)
        scores |= dict(zip(block["markers"], drawn, strict=True))
    return Pregnancies(data.size, scores, data.crl)


def _span(parameters: Parameters) -> Pregnancies:
    """Two pregnancies, at the ends of each marker's range of crown-rump lengths."""
    markers = parameters["markers"].items()
    ends = {name: np.array(m["crl_range"], dtype=float) for name, m in markers if "crl_range" in m}
    return Pregnancies(2, crl=ends)


def truncation_limits(parameters: Parameters, condition: str, truncation: Any) -> Limits:
    """The limits of each score: none, derived from the distributions, or the user's."""
    if truncation is None:
        return dict.fromkeys(parameters["markers"], (-np.inf, np.inf, False))
    if truncation != "auto" and not isinstance(truncation, Mapping):
        raise ValueError(
            f"truncation must be 'auto', None or a dict of limits, not {truncation!r}."
        )
    pair, span = (parameters["conditions"][0], condition), _span(parameters)
    limits: Limits = {}
    for block in parameters["blocks"]:
        limits |= KINDS[block["kind"]].default_limits(block, pair, span)
    for typed, ends in ({} if truncation == "auto" else truncation).items():
        name = find_marker(typed, parameters["markers"])
        marker, bounds = parameters["markers"][name], np.array(ends, dtype=float)
        floor = 0 if marker["scale"] in ("mom", "log10") else -np.inf
        if bounds.shape == (2,):
            bounds = np.where(np.isnan(bounds), [floor, np.inf], bounds)  # None is no limit
        if bounds.shape != (2,) or not floor <= bounds[0] < bounds[1]:
            raise ValueError(
                f"The truncation of {typed!r} must be (lowest, highest) before any logarithm, "
                f"such as (0.2, 5) for a MoM; got {ends!r}."
            )
        lowest, highest = to_score(marker, bounds).tolist()
        limits[name] = lowest, highest, False
    return limits


def usual_ratios(parameters: Parameters) -> dict[str, tuple[float, float]]:
    """For each concentration, the lowest and highest median MoM of any class."""
    span, usual = _span(parameters), {}
    for block in parameters["blocks"]:
        for j, name in enumerate(block["markers"]):
            if is_ratio(marker := parameters["markers"][name]):
                centres = KINDS[block["kind"]].centres
                means = np.hstack([centres(block, span, c)[0][j] for c in block["distributions"]])
                ratios = unadjust(marker, from_score(marker, means), np.ones(1))
                usual[name] = float(ratios.min()), float(ratios.max())
    return usual


def variance_inflation(parameters: Parameters) -> pd.Series:
    """Each marker's VIF in affected pregnancies; with several conditions, its largest."""
    vif = dict.fromkeys(parameters["markers"], 1.0)
    for block in parameters["blocks"]:
        if block["kind"] == "gaussian":
            affected = [block["distributions"][c] for c in parameters["conditions"][1:]]
            each = [_gaussian.variance_inflation(own["correlation"]) for own in affected]
            vif |= dict(zip(block["markers"], np.max(each, axis=0), strict=True))
    return pd.Series(vif, name="vif").rename_axis("marker")
