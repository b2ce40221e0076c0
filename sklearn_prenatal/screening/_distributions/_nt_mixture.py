"""The mixture model of nuchal translucency."""

from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray
from scipy.optimize.elementwise import find_root
from scipy.special import expit, logit

from ._base import OUTER_SDS, Distribution, Limits, Pregnancies, normal_density

# The ratio's minimum is a local one, sought this far from the CRL-dependent mean of log10 NT.
_NEAR_THE_MEAN = np.linspace(-0.25, 0.35, 31)
_FLOOR_POINTS = 391  # every 0.1 mm from 45 to 84


class NTMixture(Distribution):
    """z = log10 NT has the density (1 - p) N(z; m0(CRL), s0) + p N(z; m1, s1).

    The CRL-dependent component is common to all conditions. Each has its own CRL-independent one,
    which holds most affected pregnancies, and logit p is a polynomial in CRL. The variance between
    operators adds to both (Wright et al. 2008, Ultrasound Obstet Gynecol 31:376).
    """

    def __init__(self, block: dict[str, Any], unaffected: str) -> None:
        super().__init__(block, unaffected)
        (self.marker,) = self.markers
        self.mean_by_crl: list[float] = block["mean_by_crl"]
        self.sd: float = block["sd"]
        self.operator_sd: float = block["operator_sd"]
        self.floor_by: str | None = block.get("floor_by")

    def _components(self, condition: str, crl: NDArray) -> tuple[Any, float, float, float, Any]:
        """m0, s0, m1, s1 and p."""
        own = self.conditions[condition]
        s0, s1 = np.hypot([self.sd, own["sd"]], self.operator_sd)
        p = expit(polyval(crl, own.get("share_logit") or [logit(own["share"])]))
        return polyval(crl, self.mean_by_crl), s0, own["mean"], s1, p

    def _density(self, condition: str, crl: NDArray, z: NDArray) -> NDArray:
        m0, s0, m1, s1, p = self._components(condition, crl)
        return (1 - p) * normal_density(z, m0, s0) + p * normal_density(z, m1, s1)

    def _log_ratio(self, condition: str, crl: NDArray, z: NDArray) -> NDArray:
        return np.log(self._density(condition, crl, z) / self._density(self.unaffected, crl, z))

    def shares(self, condition: str, data: Pregnancies, limits: Limits) -> NDArray:
        lowest, highest, floors = limits[self.marker]
        z = self._clipped(data, floors.get(condition, lowest), highest)
        ratio = self._log_ratio(condition, data.crl[self.marker], z)
        return np.where(np.isnan(z), 0.0, ratio)[None]

    def truncated(self, marker: str, data: Pregnancies, limits: Limits) -> NDArray:
        return self._clipped(data, *limits[marker][:2])

    def _clipped(self, data: Pregnancies, lowest: Any, highest: float) -> NDArray:
        if np.ndim(lowest):
            lowest = np.interp(data.crl[self.marker], *lowest)
        return np.clip(data.scores[self.marker], lowest, highest)

    def default_limits(self, affected: list[str], span: Pregnancies) -> Limits:
        """The floor is a table by crown-rump length, of where the ratio for `floor_by` is least.

        Another condition's ratio may go on falling above it, and is held at its own least.
        """
        crl = np.linspace(span.crl[self.marker][0], span.crl[self.marker][1], _FLOOR_POINTS)
        setting = [self.floor_by] if self.floor_by else affected
        least = {c: self._least_ratio(c, crl) for c in dict.fromkeys([*setting, *affected])}
        floor = np.min([least[c] for c in setting], axis=0)
        floors = {c: np.array([crl, np.maximum(least[c], floor)]) for c in affected}
        _, _, m1, s1, _ = self._components(self.unaffected, crl)
        return {self.marker: (np.array([crl, floor]), m1 + OUTER_SDS * s1, floors)}

    def _least_ratio(self, condition: str, crl: NDArray) -> NDArray:
        def slope(z: NDArray, crl: NDArray) -> NDArray:
            before, after = self._log_ratio(condition, crl, np.add.outer([-1e-5, 1e-5], z))
            return after - before

        grid = polyval(crl, self.mean_by_crl) + _NEAR_THE_MEAN[:, None]
        last_falling = np.where(slope(grid, crl) < 0, grid, grid[0]).max(axis=0)
        bracket = last_falling, np.minimum(last_falling + np.ptp(_NEAR_THE_MEAN[:2]), grid[-1])
        root = find_root(slope, bracket, args=(crl,), tolerances={"xatol": 1e-10})
        return np.where(root.success, root.x, last_falling)  # without a minimum, the grid's end

    def moments(self, condition: str, data: Pregnancies) -> tuple[NDArray, NDArray]:
        m0, s0, m1, s1, p = self._components(condition, data.crl[self.marker])
        variance = (1 - p) * s0**2 + p * s1**2 + p * (1 - p) * (m1 - m0) ** 2
        return (m0 + p * (m1 - m0))[None], np.sqrt(variance)[None]

    def density(self, condition: str, data: Pregnancies, marker: str, z: NDArray) -> NDArray:
        return self._density(condition, data.crl[marker], z)

    def draw(self, condition: str, data: Pregnancies, rng: np.random.Generator) -> NDArray:
        m0, s0, m1, s1, p = self._components(condition, data.crl[self.marker])
        is_independent, noise = rng.random(data.size) < p, rng.standard_normal(data.size)
        return np.where(is_independent, m1 + s1 * noise, m0 + s0 * noise)[None]
