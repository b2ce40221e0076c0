"""A finding, such as the nasal bone."""

import numpy as np
from numpy.typing import NDArray

from ._base import Distribution, Limits, Pregnancies


class Binary(Distribution):
    """Present (score 1) with probability p, or absent (0): LR = p1 / p0 or (1 - p1) / (1 - p0)."""

    def _present(self, condition: str) -> float:
        own = self.conditions[condition]
        return own["present"] if "present" in own else 1 - own["absent"]

    def shares(self, condition: str, data: Pregnancies, limits: Limits) -> NDArray:
        z = data.scores[self.markers[0]][None]
        p0, p1 = self._present(self.unaffected), self._present(condition)
        return (z == 1) * np.log(p1 / p0) + (z == 0) * np.log((1 - p1) / (1 - p0))

    def default_limits(self, affected: list[str], span: Pregnancies) -> Limits:
        return {self.markers[0]: (-np.inf, np.inf, {})}

    def moments(self, condition: str, data: Pregnancies) -> tuple[NDArray, NDArray]:
        p = np.array([[self._present(condition)]])
        return p, np.sqrt(p * (1 - p))

    def density(self, condition: str, data: Pregnancies, marker: str, z: NDArray) -> NDArray:
        return np.where(z == 1, self._present(condition), 1 - self._present(condition))

    def draw(self, condition: str, data: Pregnancies, rng: np.random.Generator) -> NDArray:
        return (rng.random((1, data.size)) < self._present(condition)).astype(float)
