"""A finding that is present (score 1) or absent (score 0)."""

import numpy as np
from numpy.typing import NDArray

from ._pregnancies import Block, Limits, Pregnancies


def _share_present(block: Block, condition: str) -> float:
    distribution = block["distributions"][condition]
    return distribution["present"] if "present" in distribution else 1 - distribution["absent"]


def log_ratio(
    block: Block, pair: tuple[str, str], data: Pregnancies, limits: Limits, detail: bool
) -> tuple[NDArray, NDArray | None]:
    """Log likelihood ratios; with `detail`, as one row, with the scores."""
    z = data.scores[block["markers"][0]]
    base, affected = (_share_present(block, condition) for condition in pair)
    result = (z == 1) * np.log(affected / base) + (z == 0) * np.log((1 - affected) / (1 - base))
    return (result[None], z[None]) if detail else (result, None)


def default_limits(block: Block, pair: tuple[str, str], span: Pregnancies) -> Limits:
    """A finding has no extremes."""
    return {block["markers"][0]: (-np.inf, np.inf, False)}


def draw(block: Block, condition: str, data: Pregnancies, rng: np.random.Generator) -> NDArray:
    """Simulated scores, as one row."""
    return (rng.random((1, data.size)) < _share_present(block, condition)).astype(float)


def density(block: Block, condition: str, data: Pregnancies, name: str, z: NDArray) -> NDArray:
    """The probability of each score."""
    share = _share_present(block, condition)
    return np.where(z == 1, share, 1 - share)
