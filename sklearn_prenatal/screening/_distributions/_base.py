"""The interface of a distribution, and the scores that it takes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

# By marker: the lowest score and the highest, which serve all conditions; then, by condition, what
# the marker's distribution needs to keep that ratio from reversing between them.
type Limits = dict[str, tuple[Any, float, dict[str, Any]]]

OUTER_SDS = 4.0  # default truncation never reaches further from the unaffected mean


@dataclass
class Pregnancies:
    """Scores by marker (NaN where missing), and the crown-rump length when each was measured."""

    size: int
    scores: dict[str, NDArray] = field(default_factory=dict)
    crl: dict[str, NDArray] = field(default_factory=dict)
    absent: frozenset[str] = frozenset()  # markers without a column, which cost nothing to skip
    _missing: dict[str, NDArray] = field(default_factory=dict, init=False, repr=False)

    def is_missing(self, marker: str) -> NDArray:
        if marker not in self._missing:
            self._missing[marker] = np.isnan(self.scores[marker])
        return self._missing[marker]


class Distribution(ABC):
    """The scores of some markers in each condition: one of a parameter set's "blocks".

    Arrays have a row for each of `markers` and a column for each pregnancy. Likelihood ratios are
    of `condition` against `unaffected`, and a missing score contributes a ratio of 1.
    """

    def __init__(self, block: dict[str, Any], unaffected: str) -> None:
        self.markers: list[str] = block["markers"]
        self.conditions: dict[str, dict[str, Any]] = block["distributions"]
        self.unaffected = unaffected

    def log_ratio(self, condition: str, data: Pregnancies, limits: Limits) -> NDArray:
        """Each pregnancy's log likelihood ratio, as a new array."""
        return self.shares(condition, data, limits).sum(axis=0)

    @abstractmethod
    def shares(self, condition: str, data: Pregnancies, limits: Limits) -> NDArray:
        """Each marker's share of the log likelihood ratio."""

    @abstractmethod
    def default_limits(self, affected: list[str], span: Pregnancies) -> Limits:
        """Truncation limits that hold between the two crown-rump lengths of `span`."""

    def truncated(self, marker: str, data: Pregnancies, limits: Limits) -> NDArray:
        """One marker's scores, within its limits."""
        return np.clip(data.scores[marker], *limits[marker][:2])

    @abstractmethod
    def moments(self, condition: str, data: Pregnancies) -> tuple[NDArray, NDArray]:
        """The means and SDs of the scores, in one column if they are the same for all."""

    @abstractmethod
    def density(self, condition: str, data: Pregnancies, marker: str, z: NDArray) -> NDArray:
        """The density of one marker at the scores `z`, for a single pregnancy."""

    @abstractmethod
    def draw(self, condition: str, data: Pregnancies, rng: np.random.Generator) -> NDArray:
        """Simulated scores."""

    def variance_inflation(self, condition: str) -> NDArray:
        """Each marker's 1 / (1 - R^2) on the others (Morris and Wald 2008)."""
        return np.ones(len(self.markers))


def normal_density(z: NDArray, mean: Any, sd: Any) -> NDArray:
    """As ``scipy.stats.norm.pdf``, whose checks would take most of one pregnancy's time."""
    return np.exp(-0.5 * ((z - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))
