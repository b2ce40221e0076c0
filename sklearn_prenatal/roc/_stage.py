"""What both stages share: a weighted random-intercept regression, and its posterior."""

from collections.abc import Iterator
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ._distributions import log_density
from ._terms import Group, Sketch, Terms, column_scales, mean_terms, spread, spread_terms

N_CHAINS = 4
N_WARMUP = 50
BLOCK = 2_000_000  # the most numbers in a working array


class Parameters(TypedDict):
    """A stage's parameters, either one value each or draws along a first axis.

    The SD of a sample is ``hypot(sigma, sigma_u)`` times the spread that `shape` gives its time.
    """

    coef: NDArray
    shape: NDArray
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


def locate(
    terms: Terms, parameters: Parameters, time: NDArray, covariates: NDArray
) -> tuple[NDArray, NDArray]:
    """Return the mean and the relative spread of samples, with any draws along the first axis."""
    mean = parameters["coef"] @ mean_terms(terms, time, covariates).T
    return mean, spread(terms, time, parameters["shape"])


def total_sd(parameters: Parameters) -> NDArray:
    """Return the SD of intercept plus normal error, ready to multiply a relative spread."""
    return np.hypot(parameters["sigma"], parameters["sigma_u"])[..., None]


class Regression(NamedTuple):
    """A stage's samples, weighted to equal variance, with terms scaled to suit their prior."""

    group: Group
    sketch: Sketch
    design: NDArray
    scales: NDArray
    weights: NDArray
    has_intercepts: bool

    @classmethod
    def prepare(
        cls, group: Group, sketch: Sketch, random_effects: bool, vagueness: float = 1.0
    ) -> Regression:
        """Weight the samples; `vagueness` widens the coefficients' prior."""
        design = mean_terms(sketch.terms, group.time, group.covariates)
        scales = column_scales(design) / vagueness
        weights = 1 / spread(sketch.terms, group.time, sketch.shape)
        # Without a repeated sample, intercepts cannot be told from errors.
        repeated = random_effects and len(group.starts) < len(weights)
        return cls(group, sketch, design / scales * weights[:, None], scales, weights, repeated)

    def size_classes(self) -> tuple[NDArray, NDArray]:
        """Return the distinct numbers of samples per subject, and how many subjects have each."""
        return np.unique(self.group.sizes[: None if self.has_intercepts else 0], return_counts=True)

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
        from ._gibbs import sample

        draws = sample(grams, len(self.design), *self.size_classes(), sign, N_WARMUP, n_draws, rng)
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
            shape=np.tile(self.sketch.shape, (len(flat), 1)),
            sigma=flat[:, -3],
            sigma_u=flat[:, -2],
            df=np.full(len(flat), np.inf) if df is None else df.ravel(),
        )

    def residuals(self, coef: NDArray) -> NDArray:
        """Return the weighted residuals."""
        return self.group.values * self.weights - self.design @ (coef * self.scales)

    def deviance(self, coef: NDArray, sigma: float, sigma_u: float, df: float) -> float:
        """Return the deviance of the weighted samples, with the intercepts integrated out."""
        n = len(self.group.starts)
        subject = np.repeat(np.arange(n), self.group.sizes)
        return -2 * log_density(self.residuals(coef), subject, n, sigma, sigma_u, df).sum()

    def stage(self, draws: Parameters, mean_deviance: float) -> Stage:
        """Complete a posterior with its point estimate and the parts of its DIC."""
        # Geometric means, because an SD from a few subjects has a very long tail.
        sigma, df = (np.exp(np.log(values).mean()) for values in (draws["sigma"], draws["df"]))
        sigma_u = np.exp(np.log(draws["sigma_u"]).mean()) if self.has_intercepts else 0.0
        coef, shape = draws["coef"].mean(axis=0), self.sketch.shape
        point = Parameters(
            coef=coef,
            shape=shape,
            sigma=np.array(sigma),
            sigma_u=np.array(sigma_u),
            df=np.array(df),
        )
        # The sampler holds the shape at its maximum; set free, each term would add 1 to both.
        p_d = mean_deviance - self.deviance(coef, sigma, sigma_u, df) + len(shape)
        mean_deviance += len(shape) - 2 * np.log(self.weights).sum()
        return Stage(
            terms=self.sketch.terms,
            point=point,
            draws=draws,
            mean_deviance=float(mean_deviance),
            p_d=float(p_d),
        )

    def rescale(self, counts: NDArray, squares: NDArray) -> tuple[NDArray, NDArray]:
        """Re-estimate the spread in resamples, by one scoring step from the whole group's.

        `counts` is (resamples, subjects), and `squares` holds the squared residuals: one column
        for all resamples, or one each. The results are the mean squares and the shapes.
        """
        group = self.group
        shaping = spread_terms(self.sketch.terms, group.time)
        terms = np.column_stack([np.ones(len(shaping)), shaping])
        if squares.shape[1] == 1:
            observed = counts @ group.totals(terms * squares)
        else:
            observed = (counts.repeat(group.sizes, axis=1) * squares.T) @ terms
        expected = counts @ group.totals(terms)
        level = observed[:, :1] / expected[:, :1]
        excess = (observed / level - expected)[:, 1:]
        return level[:, 0], self.sketch.shape + np.linalg.solve(shaping.T @ shaping, excess.T).T / 2

    def resample(self, n_resamples: int, rng: Generator) -> NDArray:
        """Count how often each subject is drawn, as an array of (resamples, subjects)."""
        # Subjects are taken in order of their data, so that the order of the rows does not matter.
        order = np.argsort(self.group.totals(self.residuals(self.sketch.coef)))
        n = len(order)
        counts = np.empty((n_resamples, n), dtype=np.uint8)
        for row in counts:
            row[order] = np.bincount(rng.integers(n, size=n), minlength=n)
        return counts


def blocks(n: int, width: int) -> Iterator[slice]:
    """Cut n items, each needing `width` numbers, into blocks of bounded memory."""
    step = max(BLOCK // width, 1)
    return (slice(start, min(start + step, n)) for start in range(0, n, step))
