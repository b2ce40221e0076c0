"""The two-component mixture for log10 nuchal translucency (Wright et al. 2008).

In one component NT grows with crown-rump length. The other does not, and holds most
affected pregnancies.
"""

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray
from scipy.special import expit, logit

from ._pregnancies import Block, Limits, Pregnancies

_OUTER_SDS = 4.0


def _components(block: Block, condition: str, crl: NDArray) -> tuple[tuple, tuple, NDArray]:
    """Mean and SD of the growing and the fixed component, and the share of the fixed one."""
    own, operator_sd = block["distributions"][condition], block["operator_sd"]
    growing = polyval(crl, block["mean_by_crl"]), np.hypot(block["sd"], operator_sd)
    fixed = own["mean"], np.hypot(own["sd"], operator_sd)
    return growing, fixed, expit(polyval(crl, own.get("share_logit") or [logit(own["share"])]))


def _density(block: Block, condition: str, crl: NDArray, z: NDArray) -> NDArray:
    growing, fixed, share = _components(block, condition, crl)
    first, second = (np.exp(-0.5 * ((z - m) / sd) ** 2) / sd for m, sd in (growing, fixed))
    return ((1 - share) * first + share * second) / np.sqrt(2 * np.pi)


def _log_ratio(block: Block, pair: tuple[str, str], crl: NDArray, z: NDArray) -> NDArray:
    return np.log(_density(block, pair[1], crl, z) / _density(block, pair[0], crl, z))


def log_ratio(
    block: Block, pair: tuple[str, str], data: Pregnancies, limits: Limits, detail: bool
) -> tuple[NDArray, NDArray | None]:
    """Log likelihood ratios; with `detail`, as one row, with the scores as truncated."""
    (name,) = block["markers"]
    crl, (lower, upper, _) = data.crl[name], limits[name]
    if np.ndim(lower):
        lower = np.interp(crl, *lower)
    z = np.clip(data.scores[name], lower, upper)
    result = np.where(np.isnan(z), 0.0, _log_ratio(block, pair, crl, z))
    return (result[None], z[None]) if detail else (result, None)


def default_limits(block: Block, pair: tuple[str, str], span: Pregnancies) -> Limits:
    """A floor by crown-rump length, where the ratio for `floor_by` is least, and a ceiling."""
    (name,) = block["markers"]
    pair = pair[0], block.get("floor_by", pair[1])
    crl = np.linspace(span.crl[name][0], span.crl[name][1], 391)
    (mean, _), (fixed_mean, fixed_sd), _ = _components(block, pair[0], crl)
    low, high = mean - 0.25, mean + 0.1  # the minimum is a local one
    for _ in range(32):
        middle = (low + high) / 2
        before, after = _log_ratio(block, pair, crl, middle + np.array([[-1e-5], [1e-5]]))
        low, high = np.where(after < before, (middle, high), (low, middle))
    return {name: (np.array([crl, high]), fixed_mean + _OUTER_SDS * fixed_sd, False)}


def draw(block: Block, condition: str, data: Pregnancies, rng: np.random.Generator) -> NDArray:
    """Simulated scores, as one row."""
    growing, fixed, share = _components(block, condition, data.crl[block["markers"][0]])
    is_fixed, z = rng.random(data.size) < share, rng.standard_normal(data.size)
    return np.where(is_fixed, fixed[0] + fixed[1] * z, growing[0] + growing[1] * z)[None]


def centres(block: Block, data: Pregnancies, condition: str) -> tuple[NDArray, NDArray]:
    """The mean and SD of the mixture, as one row."""
    (m0, s0), (m1, s1), share = _components(block, condition, data.crl[block["markers"][0]])
    variance = (1 - share) * s0**2 + share * s1**2 + share * (1 - share) * (m1 - m0) ** 2
    return (m0 + share * (m1 - m0))[None], np.sqrt(variance)[None]


def density(block: Block, condition: str, data: Pregnancies, name: str, z: NDArray) -> NDArray:
    """The density of the score, for a single pregnancy."""
    return _density(block, condition, data.crl[name], z)
