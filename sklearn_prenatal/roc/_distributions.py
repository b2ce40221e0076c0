"""The distribution of placement values, whose CDF is the ROC curve.

A score is a marker in the reference population's SDs, signed so that high is suspect, and its
placement value is Phi(-score). Links act on scores, since that probability underflows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_ndtr, ndtr, ndtri, softmax
from scipy.stats import t as student

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)
_TAIL = 7.0
_PRECISION_NODES = np.arange(-14, 5.1, 0.6)
_LOG_2PI = np.log(2 * np.pi)


def link_scores(scores: NDArray, link: str) -> NDArray:
    """Return the link of the placement values of `scores`."""
    return -scores if link == "probit" else log_ndtr(-scores) - log_ndtr(scores)


def link_log_slope(scores: NDArray, link: str) -> NDArray:
    """Return the log of the absolute derivative of `link_scores`."""
    if link == "probit":
        return np.zeros_like(scores)
    return -(scores**2 + _LOG_2PI) / 2 - log_ndtr(-scores) - log_ndtr(scores)


class Placements(NamedTuple):
    """Draws of the linked placement values' distribution at one time, as a normal mixture."""

    link: str
    mean: NDArray  # (draws, 1)
    sd: NDArray  # (draws, components)
    weights: NDArray

    def sensitivity(self, false_positive_rate: float) -> NDArray:
        """Return each draw's ROC curve at one point."""
        cut = link_scores(-ndtri(false_positive_rate), self.link)
        return np.sum(self.weights * ndtr((cut - self.mean) / self.sd), axis=1)

    def area(self, max_fpr: float = 1.0) -> NDArray:
        """Return each draw's area under the curve, up to a false-positive rate."""
        if self.link == "probit" and max_fpr == 1:
            return np.sum(self.weights * ndtr(-self.mean / np.hypot(1, self.sd)), axis=1)
        areas = np.empty(self.sd.shape)
        mean, wide = np.broadcast_to(self.mean, areas.shape), self.sd > 1
        # Each integrand is nearly a step where the other is smooth.
        areas[wide] = self._over_controls(mean[wide], self.sd[wide], max_fpr)
        areas[~wide] = self._over_cases(mean[~wide], self.sd[~wide], max_fpr)
        return np.sum(self.weights * areas, axis=1)

    def _over_controls(self, mean: NDArray, sd: NDArray, max_fpr: float) -> NDArray:
        points, weights = _normal_rule(np.array(ndtri(max_fpr)))
        return ndtr((link_scores(-points, self.link) - mean[:, None]) / sd[:, None]) @ weights

    def _over_cases(self, mean: NDArray, sd: NDArray, max_fpr: float) -> NDArray:
        points, weights = _normal_rule((link_scores(-ndtri(max_fpr), self.link) - mean) / sd)
        values = (ndtr if self.link == "probit" else expit)(mean[:, None] + sd[:, None] * points)
        return np.sum(weights * np.maximum(max_fpr - values, 0), axis=1)


def _normal_rule(upper: NDArray) -> tuple[NDArray, NDArray]:
    """Return points and weights that integrate against the normal density up to `upper`."""
    half = (upper.clip(-_TAIL, _TAIL)[..., None] + _TAIL) / 2
    points = half * (_NODES + 1) - _TAIL
    return points, half * _WEIGHTS * np.exp(-(points**2 + _LOG_2PI) / 2)


def mixture(sigma: NDArray, sigma_u: NDArray, df: NDArray) -> tuple[NDArray, NDArray]:
    """Return the SDs and weights of the normals that make up intercept plus error.

    A t error is a normal one with a gamma precision, which is summed on a logarithmic grid.
    """
    if np.isinf(df).all():
        return np.hypot(sigma, sigma_u)[:, None], np.ones((1, 1))
    half = df[:, None] / 2
    log_precision = _PRECISION_NODES / np.sqrt(half)
    weights = softmax(half * (log_precision - np.exp(log_precision)), axis=1)
    return np.hypot(sigma[:, None] * np.exp(-log_precision / 2), sigma_u[:, None]), weights


def log_density(
    residuals: NDArray, subject: NDArray, n: int, sigma: float, sigma_u: float, df: float
) -> NDArray:
    """Return the joint log density of each of n subjects' residuals, which share an intercept."""
    if np.isinf(df):
        sizes, sums, squares = (np.bincount(subject, w, n) for w in (None, residuals, residuals**2))
        ratio = (sigma_u / sigma) ** 2
        form = (squares - sums**2 * ratio / (1 + sizes * ratio)) / sigma**2
        return -(form + np.log1p(sizes * ratio) + sizes * (_LOG_2PI + 2 * np.log(sigma))) / 2
    # Steps of a third of the narrower SD make the trapezoid rule accurate.
    half = int(min(24 * max(sigma_u / sigma, 1), 1000)) if sigma_u else 0
    grid = np.arange(-half, half + 1) * 8 / max(half, 1)
    peak = student.logpdf(0, df, scale=sigma)
    total = np.full(n, -np.inf)
    for u, weight in zip(sigma_u * grid, softmax(-(grid**2) / 2), strict=True):
        each = peak - (df + 1) / 2 * np.log1p(((residuals - u) / sigma) ** 2 / df)
        total = np.logaddexp(total, np.log(weight) + np.bincount(subject, each, n))
    return total
