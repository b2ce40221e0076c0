"""A whole parameter set at work."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._warnings import warn
from ...exceptions import ExtrapolationWarning
from .._markers import Parameters, find_marker, markers_of
from ._base import Distribution, Limits, Pregnancies
from ._binary import Binary
from ._gaussian import Gaussian
from ._nt_mixture import NTMixture

_KINDS: dict[str, Callable[[dict[str, Any], str], Distribution]] = {
    "gaussian": Gaussian,
    "nt_mixture": NTMixture,
    "binary": Binary,
}


class Likelihood:
    """The markers of a parameter set, in independent blocks whose log ratios add up.

    `limits` holds the truncation, one set for all conditions; the default is what the set asks for.
    """

    def __init__(self, parameters: Parameters, limits: Limits | None = None) -> None:
        self.conditions: list[str] = parameters["conditions"]
        self.unaffected, *self.affected = self.conditions
        self.markers = markers_of(parameters)
        self.blocks = [_KINDS[b["kind"]](b, self.unaffected) for b in parameters["blocks"]]
        self.block_of = {name: block for block in self.blocks for name in block.markers}
        self._truncation = parameters.get("truncation", "auto")
        if limits is not None:
            self.limits = limits

    def log_ratio(self, condition: str, data: Pregnancies) -> NDArray:
        """Each pregnancy's log likelihood ratio of `condition` against the unaffected class."""
        measured = [block for block in self.blocks if not data.absent.issuperset(block.markers)]
        with np.errstate(invalid="ignore"):
            parts = (block.log_ratio(condition, data, self.limits) for block in measured)
            total = next(parts) if measured else np.zeros(data.size)
            for part in parts:
                total += part
        if undefined := np.count_nonzero(np.isnan(total)):
            message = f"Without truncation, {undefined} likelihood ratios are undefined (NaN)."
            warn(message, ExtrapolationWarning)
        return total

    def log_odds(self, priors: dict[str, NDArray], data: Pregnancies) -> NDArray:
        """Log posterior odds against the unaffected class, with a row for each of `conditions`.

        By Bayes' theorem they are the log prior odds plus the log likelihood ratio.
        """
        log_odds = np.zeros((len(self.conditions), data.size))
        unaffected = 1 - sum(priors.values())
        for row, condition in zip(log_odds[1:], self.affected, strict=True):
            odds = priors[condition] / unaffected
            np.add(np.log(odds, out=odds), self.log_ratio(condition, data), out=row)
        return log_odds

    def risks(self, priors: dict[str, NDArray], data: Pregnancies) -> NDArray:
        """Posterior probabilities, with a row for each of `conditions`."""
        risks = self.log_odds(priors, data)
        risks -= risks.max(axis=0)  # a softmax in place, which saves three copies of a cohort
        np.exp(risks, out=risks)
        risks /= risks.sum(axis=0)
        return risks

    def shares(self, condition: str, data: Pregnancies) -> dict[str, NDArray]:
        """Each marker's share of the log likelihood ratio."""
        shares: dict[str, NDArray] = {}
        for block in self.blocks:
            with np.errstate(invalid="ignore"):
                shares |= zip(
                    block.markers, block.shares(condition, data, self.limits), strict=True
                )
        return shares

    def truncated(self, marker: str, data: Pregnancies) -> NDArray:
        """One marker's scores, within its limits."""
        return self.block_of[marker].truncated(marker, data, self.limits)

    def moments(self, condition: str, data: Pregnancies, marker: str) -> tuple[NDArray, NDArray]:
        """The mean and SD of one marker's score."""
        block = self.block_of[marker]
        means, sds = block.moments(condition, data)
        return means[block.markers.index(marker)], sds[block.markers.index(marker)]

    def draw(self, condition: str, data: Pregnancies, rng: np.random.Generator) -> Pregnancies:
        """Pregnancies dated as `data`, with simulated scores."""
        scores: dict[str, NDArray] = {}
        for block in self.blocks:
            scores |= zip(block.markers, block.draw(condition, data, rng), strict=True)
        return Pregnancies(data.size, scores, data.crl)

    @cached_property
    def _span(self) -> Pregnancies:
        """Two pregnancies, at the ends of each marker's range of crown-rump lengths."""
        ends = {name: np.array(m.crl_range, dtype=float) for name, m in self.markers.items()}
        return Pregnancies(2, crl=ends)

    @cached_property
    def limits(self) -> Limits:
        """No limits, or those derived from the distributions, replaced by any of the user's."""
        if self._truncation is None:
            return {name: (-np.inf, np.inf, {}) for name in self.markers}
        limits: Limits = {}
        for block in self.blocks:
            # A set keeps its limits when `fit` sees only some of its conditions.
            affected = [condition for condition in block.conditions if condition != self.unaffected]
            limits |= block.default_limits(affected, self._span)
        if isinstance(self._truncation, Mapping):
            # Limits from a paper go with that paper's calculation, which has the one NT floor.
            for name, block in self.block_of.items():
                if isinstance(block, NTMixture):
                    limits[name] = (*limits[name][:2], {})
            for name, ends in self._truncation.items():
                limits |= self._given_limits(name, ends)
        return limits

    def _given_limits(self, name: str, ends: list[float | None]) -> Limits:
        marker = self.markers[find_marker(name, self.markers)]
        floor = 0 if marker.has_log_score else -np.inf
        bounds = np.array(ends, dtype=float)
        bounds = np.where(np.isnan(bounds), [floor, np.inf], bounds)  # None is no limit
        if not floor <= bounds[0] < bounds[1]:
            raise ValueError(
                f"The truncation of {name!r} must be (lowest, highest) before any logarithm, "
                f"such as (0.2, 5) for a MoM; got {ends!r}."
            )
        lowest, highest = marker.to_score(bounds).tolist()
        return {marker.name: (lowest, highest, {})}

    def usual_moms(self) -> dict[str, tuple[float, float]]:
        """For each concentration, the lowest and highest median MoM of any class."""
        usual = {}
        for name, marker in self.markers.items():
            if marker.is_ratio:
                classes = self.block_of[name].conditions
                means = np.hstack([self.moments(c, self._span, name)[0] for c in classes])
                moms = marker.unadjust(marker.from_score(means), np.ones(1))
                usual[name] = float(moms.min()), float(moms.max())
        return usual

    def variance_inflation(self) -> pd.Series:
        """Each marker's VIF in affected pregnancies; with several conditions, its largest."""
        vif = dict.fromkeys(self.markers, 1.0)
        for block in self.blocks:
            largest = np.max([block.variance_inflation(c) for c in self.affected], axis=0)
            vif |= zip(block.markers, largest, strict=True)
        return pd.Series(vif, name="vif").rename_axis("marker")
