"""Stage 2: the regression of the cases' placement values."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ._distributions import link_scores
from ._reference import Reference, scores
from ._stage import Parameters, Regression, Stage, blocks
from ._terms import Group, Sketch

_USUAL_SIZE = 3.0  # of linked placement values, up to an AUC of about 0.98
_DIC_DRAWS = 400  # a deviance with t errors is an integral, too slow to take at every draw


class Posterior(NamedTuple):
    """Stage 2 with its chains, of shape (chains, draws, quantities)."""

    stage: Stage
    fixed: NDArray  # given the placement values
    pooled: NDArray | None  # one chain per resample of the controls


def _shapes(regression: Regression, residuals: NDArray, n: int, rng: Generator) -> NDArray:
    """Draw the spread's shape, which the samplers hold fixed, by resampling the cases."""
    if not len(regression.sketch.shape):
        return np.empty((n, 0))
    return regression.rescale(regression.resample(n, rng), residuals**2)[1]


def prepare_placements(linked: Group, sketch: Sketch, random_effects: bool) -> Regression:
    """Keep the paper's prior, but widen it for a marker so good that it would not be vague."""
    size = np.sqrt(np.mean(linked.values**2))
    return Regression.prepare(linked, sketch, random_effects, max(size / _USUAL_SIZE, 1.0))


def fit_placements(regression: Regression, sign: int, n_draws: int, rng: Generator) -> Posterior:
    """Sample Stage 2 given the linked placement values."""
    draws = regression.chains(regression.group.values, sign, n_draws, rng)
    stage = regression.stage(regression.parameters(draws), draws[..., -1].mean())
    return Posterior(_with_shapes(regression, stage, rng), draws[..., :-1], None)


def fit_placements_nuts(regression: Regression, rng: Generator, **options: Any) -> Posterior:
    """Sample Stage 2 given the linked placement values, in PyMC."""
    from ._nuts import sample

    draws = sample(regression, rng=rng, **options)
    flat = draws.reshape(-1, draws.shape[-1])
    step = max(len(flat) // _DIC_DRAWS, 1) if np.isfinite(flat[0, -1]) else 1
    deviance = np.mean([regression.deviance(draw[:-3], *draw[-3:]) for draw in flat[::step]])
    stage = regression.stage(regression.parameters(draws, df=draws[..., -1]), float(deviance))
    return Posterior(_with_shapes(regression, stage, rng), draws, None)


def _with_shapes(regression: Regression, stage: Stage, rng: Generator) -> Stage:
    residuals = regression.residuals(stage["point"]["coef"])[:, None]
    shapes = stage["draws"]["shape"]
    for part in blocks(len(shapes), len(residuals)):
        shapes[part] = _shapes(regression, residuals, part.stop - part.start, rng)
    return stage


def pool_resamples(
    posterior: Posterior,
    regression: Regression,
    reference: Reference,
    cases: Group,
    *,
    link: str,
    sign: int,
    n_draws: int,
    rng: Generator,
) -> Posterior:
    """Sample Stage 2 under each resample's placement values, and pool the draws.

    `cases` holds the markers, with Stage 1's times and covariates.
    """
    resamples = reference["stage"]["draws"]
    n_resamples, (n, p) = len(resamples["coef"]), regression.design.shape
    each = -(-n_draws // n_resamples)
    chains, shapes = [], []
    for part in blocks(n_resamples, max(n, (len(regression.size_classes()[0]) + 1) * (p + 1) ** 2)):
        parameters: Parameters = {name: draws[part] for name, draws in resamples.items()}  # type: ignore[assignment,index]
        linked = link_scores(scores(reference, parameters, *cases[1:4]), link)
        responses = (linked * regression.weights).T
        draws = regression.gibbs(regression.grams(responses), sign, each, rng)
        fitted = regression.design @ (draws[..., :-3].mean(axis=1) * regression.scales).T
        chains.append(draws)
        shapes.append(_shapes(regression, responses - fitted, len(draws), rng))
    pooled = np.concatenate(chains)
    stage = posterior.stage.copy()
    stage["draws"] = regression.parameters(pooled)
    stage["draws"]["shape"] = np.concatenate(shapes).repeat(each, axis=0)
    return Posterior(stage, posterior.fixed, pooled[..., :-1])
