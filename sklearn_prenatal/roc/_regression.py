"""What both stages share: a weighted random-intercept regression, and its posterior.

Dividing each sample by its relative SD s(t) leaves the model of `_terms` with constant variances.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import softmax
from scipy.stats import t as student
from sklearn.utils import gen_batches

from .._progress import progress
from ._terms import Group, InitialFit, Terms, column_scales, mean_terms, relative_sd, sd_terms
lazy from . import _gibbs

N_CHAINS = 4
_N_WARMUP = 50
_BATCH_NUMBERS = 2_000_000  # the most numbers in a working array
_CACHE_SHARE = 50  # batches this many times smaller suit scattered writes


class Parameters(TypedDict):
    """A stage's parameters, either one value each or draws along a first axis.

    The SD of a sample is ``hypot(sigma, sigma_u)`` times the relative SD at its time.
    """

    coef: NDArray
    sd_coef: NDArray
    sigma: NDArray
    sigma_u: NDArray
    df: NDArray  # infinite for normal errors


class Stage(TypedDict):
    """A fitted stage."""

    terms: Terms
    point: Parameters
    draws: Parameters
    mean_deviance: float
    p_d: float


def mean_and_sd(
    terms: Terms, parameters: Parameters, time: NDArray, covariates: NDArray
) -> tuple[NDArray, NDArray]:
    """Return the mean and the relative SD of samples, with any draws along the first axis."""
    mean = parameters["coef"] @ mean_terms(terms, time, covariates).T
    return mean, relative_sd(terms, time, parameters["sd_coef"])


def total_sd(parameters: Parameters) -> NDArray:
    """Return the SD of intercept plus normal error, ready to multiply a relative SD."""
    return np.hypot(parameters["sigma"], parameters["sigma_u"])[..., None]


class Regression(NamedTuple):
    """A stage's samples, weighted to equal variance, with terms scaled to suit their prior."""

    group: Group
    initial: InitialFit
    design: NDArray
    scales: NDArray
    weights: NDArray
    has_intercepts: bool

    @classmethod
    def prepare(
        cls, group: Group, initial: InitialFit, random_effects: bool, prior_scale: float = 1.0
    ) -> Regression:
        """Weight the samples; `prior_scale` widens the coefficients' prior."""
        design = mean_terms(initial.terms, group.time, group.covariates)
        scales = column_scales(design) / prior_scale
        weights = 1 / relative_sd(initial.terms, group.time, initial.sd_coef)
        # Without a repeated sample, intercepts cannot be told from errors.
        repeated = random_effects and len(group.starts) < len(weights)
        return cls(group, initial, design / scales * weights[:, None], scales, weights, repeated)

    def size_classes(self) -> tuple[NDArray, NDArray]:
        """Return the distinct numbers of samples per subject, and how many subjects have each."""
        sizes = self.group.sizes if self.has_intercepts else np.empty(0, dtype=int)
        return np.unique(sizes, return_counts=True)

    def grams(self, responses: NDArray) -> NDArray:
        """Return the sampler's cross-products, for each column of weighted responses."""
        p = self.design.shape[1]
        parts = [(self.design, responses)]
        if self.has_intercepts:
            x, y = self.group.totals(self.design), self.group.totals(responses)
            classes = (self.group.sizes == size for size in self.size_classes()[0])
            parts += [(x[members], y[members]) for members in classes]
        grams = np.empty((responses.shape[1], len(parts), p + 1, p + 1))
        for k, (x, y) in enumerate(parts):
            grams[:, k, :p, :p] = x.T @ x
            grams[:, k, p, :p] = grams[:, k, :p, p] = y.T @ x
            grams[:, k, p, p] = np.einsum("ij,ij->j", y, y)
        return grams

    def gibbs(self, grams: NDArray, sign: int, n_draws: int, rng: Generator) -> NDArray:
        """Draw coefficients in their own units, sigma, sigma_u and the weighted deviance."""
        n = len(self.design)
        draws = _gibbs.sample(grams, n, *self.size_classes(), sign, _N_WARMUP, n_draws, rng)
        draws[..., :-3] /= self.scales
        return draws

    def chains(self, response: NDArray, sign: int, n_draws: int, rng: Generator) -> NDArray:
        """Run the usual few chains on one response."""
        grams = self.grams((response * self.weights)[:, None]).repeat(N_CHAINS, axis=0)
        return self.gibbs(grams, sign, -(-n_draws // N_CHAINS), rng)

    def parameters(self, draws: NDArray, df: NDArray | None = None) -> Parameters:
        """Arrange the sampler's draws by name."""
        flat = draws.reshape(-1, draws.shape[-1])
        return Parameters(
            coef=flat[:, :-3],
            sd_coef=np.tile(self.initial.sd_coef, (len(flat), 1)),
            sigma=flat[:, -3],
            sigma_u=flat[:, -2],
            df=np.full(len(flat), np.inf) if df is None else df,
        )

    def residuals(self, coef: NDArray) -> NDArray:
        """Return the weighted residuals."""
        return self.group.values * self.weights - self.design @ (coef * self.scales)

    def deviance(self, coef: NDArray, sigma: float, sigma_u: float, df: float) -> float:
        """Return the deviance of the weighted samples, with the intercepts integrated out."""
        subjects, n = self.group.subjects, len(self.group.starts)
        return -2 * log_density(self.residuals(coef), subjects, n, sigma, sigma_u, df).sum()

    def stage(self, draws: Parameters, mean_deviance: float) -> Stage:
        """Complete a posterior with its point estimate and the parts of its DIC.

        p_D is the mean deviance less the deviance at the point estimate (Spiegelhalter et al.
        2002, J R Stat Soc B 64:583).
        """
        # Geometric means, because an SD from a few subjects has a very long tail.
        sigma, df = (np.exp(np.log(values).mean()) for values in (draws["sigma"], draws["df"]))
        sigma_u = np.exp(np.log(draws["sigma_u"]).mean()) if self.has_intercepts else 0.0
        coef, sd_coef = draws["coef"].mean(axis=0), self.initial.sd_coef
        point = Parameters(
            coef=coef,
            sd_coef=sd_coef,
            sigma=np.array(sigma),
            sigma_u=np.array(sigma_u),
            df=np.array(df),
        )
        # The sampler holds sd_coef at its maximum; set free, each term would add 1 to both.
        p_d = mean_deviance - self.deviance(coef, sigma, sigma_u, df) + len(sd_coef)
        mean_deviance += len(sd_coef) - 2 * np.log(self.weights).sum()
        return Stage(
            terms=self.initial.terms,
            point=point,
            draws=draws,
            mean_deviance=float(mean_deviance),
            p_d=float(p_d),
        )

    def refit(
        self, point: Parameters, counts: NDArray, responses: NDArray | None = None
    ) -> Parameters:
        """Re-estimate the mean and the SD in resamples of whole subjects, by one step each.

        `counts` is (resamples, subjects). `responses` is (resamples, samples), where each resample
        has also moved the values a little.
        """
        residuals = self.residuals(point["coef"])
        coef, variance = self._refit_mean(point, residuals, counts), np.mean(residuals**2)
        if responses is None:
            squares, parts = (
                residuals[:, None] ** 2 / variance,
                batches(len(counts), counts.shape[1], "Refitting SDs"),
            )
            refits = [self.refit_sd(counts[part], squares) for part in parts]
            level, sd_coef = map(np.concatenate, zip(*refits, strict=True))
        else:
            moves = ((responses - self.group.values) * self.weights).T
            shifts = np.linalg.lstsq(self.design, moves)[0]
            coef += shifts.T / self.scales
            squares = (residuals[:, None] + moves - self.design @ shifts) ** 2 / variance
            level, sd_coef = self.refit_sd(counts, squares)
        return Parameters(
            coef=coef,
            sd_coef=sd_coef,
            sigma=point["sigma"] * np.sqrt(level),
            sigma_u=point["sigma_u"] * np.sqrt(level),
            df=np.full(len(counts), point["df"]),
        )

    def _refit_mean(self, point: Parameters, residuals: NDArray, counts: NDArray) -> NDArray:
        """Solve each resample's generalised least squares, with the whole group's covariance.

        With subject i drawn c_i times, b moves by (sum c_i X_i' V_i^-1 X_i)^-1 times
        sum c_i X_i' V_i^-1 r_i.
        """
        group, design = self.group, self.design
        sizes, p = group.sizes, design.shape[1]
        ratio = (point["sigma_u"] / point["sigma"]) ** 2
        shrunk = group.totals(design) * (ratio / (1 + sizes * ratio))[:, None]
        weighted = design - shrunk.repeat(sizes, axis=0)
        columns = np.column_stack([design, residuals])
        equations = np.zeros((len(counts), p * (p + 1)))
        for part in batches(
            len(sizes), max(len(counts), sizes.max() * p * (p + 1)), "Refitting means"
        ):
            starts = group.starts[part]
            rows = slice(starts[0], starts[-1] + sizes[part][-1])
            products = (weighted[rows, :, None] * columns[rows, None, :]).reshape(-1, p * (p + 1))
            equations += counts[:, part] @ np.add.reduceat(products, starts - starts[0])
        equations = equations.reshape(-1, p, p + 1)
        # The prior keeps a term in place when a resample holds no sample of it.
        precision = equations[..., :p] + np.eye(p) * _gibbs.PRIOR_SD**-2 / (1 + ratio)
        return point["coef"] + np.linalg.solve(precision, equations[..., p:])[..., 0] / self.scales

    def refit_sd(self, counts: NDArray, squares: NDArray) -> tuple[NDArray, NDArray]:
        """Re-estimate the SD in resamples, by one Fisher scoring step from the whole group's.

        `counts` is (resamples, subjects), and `squares` holds the squared residuals: one column
        for all resamples, or one each. The results are the mean squares and `sd_coef`.
        """
        group = self.group
        sd_design = sd_terms(self.initial.terms, group.time)
        terms = np.column_stack([np.ones(len(sd_design)), sd_design])
        if squares.shape[1] == 1:
            observed = counts @ group.totals(terms * squares)
        else:
            observed = (counts.repeat(group.sizes, axis=1) * squares.T) @ terms
        expected = counts @ group.totals(terms)
        level = observed[:, :1] / expected[:, :1]
        excess = (observed / level - expected)[:, 1:]
        steps = np.linalg.solve(sd_design.T @ sd_design, excess.T).T / 2
        return level[:, 0], self.initial.sd_coef + steps

    def resample(self, n_resamples: int, rng: Generator) -> NDArray:
        """Count how often each subject is drawn, as an array of (resamples, subjects)."""
        # Subjects are taken in order of their data, so that the order of the rows does not matter.
        order = np.argsort(self.group.totals(self.residuals(self.initial.coef)))
        n = len(order)
        counts = np.empty((n_resamples, n), dtype=np.uint8)
        for part in batches(n_resamples, _CACHE_SHARE * n, "Resampling"):
            counts[part][:, order] = count_draws(rng.integers(n, size=counts[part].shape))
        return counts


def count_draws(drawn: NDArray) -> NDArray:
    """Count each of 0 to n - 1 in each row of an array of n columns."""
    offsets = np.arange(0, drawn.size, drawn.shape[1])[:, None]
    return np.bincount((drawn + offsets).ravel(), minlength=drawn.size).reshape(drawn.shape)


def batches(n: int, width: int, title: str) -> Iterable[slice]:
    """Cut n items, each needing `width` numbers, into batches of bounded memory, with progress."""
    parts = list(gen_batches(n, max(_BATCH_NUMBERS // width, 1)))
    return progress(parts, title, len(parts), unit="batch") if len(parts) > 1 else parts


def log_density(
    residuals: NDArray, subject: NDArray, n: int, sigma: float, sigma_u: float, df: float
) -> NDArray:
    """Return the joint log density of each of n subjects' residuals, which share an intercept.

    Normal errors have a closed form, with V^-1 = (I - ratio 11' / (1 + m ratio)) / sigma^2 for m
    samples. With Student's t errors the intercept is integrated numerically.
    """
    if np.isinf(df):
        sizes, sums, squares = (np.bincount(subject, w, n) for w in (None, residuals, residuals**2))
        ratio = (sigma_u / sigma) ** 2
        rss = (squares - sums**2 * ratio / (1 + sizes * ratio)) / sigma**2
        log_determinant = np.log1p(sizes * ratio) + sizes * np.log(2 * np.pi * sigma**2)
        return -(rss + log_determinant) / 2
    # Steps of a third of the narrower SD make the trapezoid rule accurate.
    half = int(min(24 * max(sigma_u / sigma, 1), 1000)) if sigma_u else 0
    grid = np.arange(-half, half + 1) * 8 / max(half, 1)
    peak = student.logpdf(0, df, scale=sigma)
    total = np.full(n, -np.inf)
    for u, weight in zip(sigma_u * grid, softmax(-(grid**2) / 2), strict=True):
        each = peak - (df + 1) / 2 * np.log1p(((residuals - u) / sigma) ** 2 / df)
        total = np.logaddexp(total, np.log(weight) + np.bincount(subject, each, n))
    return total
