"""Heavy tails: fetuses that stray far from the population, and weights that are mistyped.

A fetus's random effects are a scale mixture, b ~ sum_k share_k N(0, scale_k^2 L L'). In the terms
of `_posterior`, with L scaled by scale_k, the posterior share of component k is proportional to

    share_k det(S_k) exp(|P_k r|^2 / 2).

Growth can fail far more than it can run ahead, so the widest component keeps only the half that
is behind late in pregnancy: its share is multiplied by twice the posterior probability of that.

A few weights say nothing of their fetus. The odds that point j is one of them are

    mistakes * wild density * sum_k posterior share_k / p_k(r_j | the other points),

and with u = V^-1 r that density is normal, with z^2 = u_j^2 / V^-1_jj and variance 1 / V^-1_jj
(Rasmussen and Williams 2006, Gaussian Processes for Machine Learning, section 5.4.2).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from ._posterior import Linearised, Population, inverse_cholesky

_WILD_DENSITY = 0.5  # of a mistyped ln weight
_PLAIN_MISFIT = 12  # a fetus whose squared z-scores sum to less has no point worth doubting


class Components(NamedTuple):
    """The posterior of n fetuses in each of k components."""

    shares: NDArray  # (k, n)
    shrinkage: NDArray  # (3, 3, k, n), scale_k S_k
    scores: NDArray  # (3, k, n), P_k r
    log_evidence: NDArray  # (n,), over that of a fetus without random effects

    def effects(self) -> NDArray:
        """Return L^-1 E[b | r], of shape (3, k, n)."""
        return np.einsum("abkn,akn->bkn", self.shrinkage, self.scores)


def components(population: Population, loadings: NDArray, residuals: NDArray) -> Components:
    """Condition each component on the `residuals`."""
    scales = population.scales[:, None]
    gram = np.einsum("apn,bpn->abn", loadings, loadings)
    inverse = inverse_cholesky(gram[:, :, None] * scales**2)
    shrinkage = inverse * scales
    scores = np.einsum("abkn,bn->akn", shrinkage, np.einsum("apn,pn->an", loadings, residuals))
    weights = population.shares[:, None] * inverse[0, 0] * inverse[1, 1] * inverse[2, 2]
    logs = np.log(weights) + np.einsum("akn,akn->kn", scores, scores) / 2
    if population.late is not None:
        reach = np.einsum("abn,b->an", shrinkage[:, :, -1], population.late @ population.cov_factor)
        lead = (reach * scores[:, -1]).sum(axis=0) / np.sqrt((reach * reach).sum(axis=0) + 1e-200)
        logs[-1] += np.log(2) + log_ndtr(-lead)
    highest = logs.max(axis=0)
    shares = np.exp(logs - highest)
    total = shares.sum(axis=0)
    return Components(shares / total, shrinkage, scores, highest + np.log(total))


def trust(population: Population, line: Linearised, posterior: Components) -> NDArray:
    """Weigh the points: 1, but the odds that it is true for a fetus's most doubtful one if less."""
    weights = np.ones_like(line.residuals)
    misfit = (line.residuals**2).sum(axis=0) - (posterior.scores[:, 0] ** 2).sum(axis=0)
    rows = np.flatnonzero(misfit > _PLAIN_MISFIT)
    if not (len(rows) and population.mistakes):
        return weights
    shares, shrinkage, scores = (part[..., rows] for part in posterior[:3])
    projector = np.einsum("abkn,bpn->akpn", shrinkage, line.loadings[..., rows])
    errors = line.residuals[:, rows] - np.einsum("akpn,akn->kpn", projector, scores)
    precisions = 1 - np.einsum("akpn,akpn->kpn", projector, projector)
    with np.errstate(divide="ignore", invalid="ignore"):  # of shares and scales that are zero
        logs = np.log(shares)[:, None] + (errors**2 / precisions - np.log(precisions)) / 2
        surprise = np.logaddexp.reduce(logs, axis=0) - np.log(line.scale[:, rows])
    surprise[line.scale[:, rows] == 0] = -np.inf
    log_odds = surprise.max(axis=0) + np.log(
        population.mistakes * _WILD_DENSITY * np.sqrt(2 * np.pi)
    )
    weights[surprise.argmax(axis=0), rows] = np.exp(-np.clip(log_odds, 0, 50))
    return weights


def reweigh(population: Population, line: Linearised, judged: NDArray) -> tuple[NDArray, NDArray]:
    """Return the points' weights and the fetuses' scales with which a Gaussian step is robust.

    They rest on the `judged` points alone. A fetus gets the scale of its expected precision.
    """
    line = line.weighted(judged)
    posterior = components(population, line.loadings, line.residuals)
    weights = trust(population, line, posterior)
    if len(rows := np.flatnonzero(weights.min(axis=0) < 1)):
        root = np.sqrt(weights[:, rows])
        doubted = line.loadings[..., rows] * root, line.residuals[:, rows] * root
        posterior.shares[:, rows] = components(population, *doubted).shares
    return weights, (population.scales**-2 @ posterior.shares) ** -0.5
