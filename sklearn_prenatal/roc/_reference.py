"""Stage 1: the marker's distribution among the controls."""

from typing import Any, TypedDict

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ._stage import Parameters, Regression, Stage, blocks, locate, total_sd
from ._terms import PRIOR_SD, Group
from ._transforms import Transform, backward, choose_transform, forward, log_jacobian


class Reference(TypedDict):
    """Stage 1 on the transformed scale; `sign` is -1 if low is suspect."""

    stage: Stage
    transform: Transform
    sign: int


def scores(
    reference: Reference,
    parameters: Parameters,
    values: NDArray,
    time: NDArray,
    covariates: NDArray,
) -> NDArray:
    """Return markers in the controls' SDs, signed so that high is suspect."""
    mean, relative = locate(reference["stage"]["terms"], parameters, time, covariates)
    transformed = forward(reference["transform"], values)
    return reference["sign"] * (transformed - mean) / (relative * total_sd(parameters))


def marker_at(reference: Reference, score: float, time: NDArray, covariates: NDArray) -> NDArray:
    """Return draws of the marker that has a given score: the inverse of `scores`."""
    draws = reference["stage"]["draws"]
    mean, relative = locate(reference["stage"]["terms"], draws, time, covariates)
    values = mean + reference["sign"] * score * relative * total_sd(draws)
    return backward(reference["transform"], values)


def _refit_means(
    regression: Regression, point: Parameters, residuals: NDArray, counts: NDArray
) -> NDArray:
    """Solve each resample's generalised least squares, with the whole group's covariance."""
    group, design = regression.group, regression.design
    sizes, p = group.sizes, design.shape[1]
    ratio = (point["sigma_u"] / point["sigma"]) ** 2
    shrunk = group.totals(design) * (ratio / (1 + sizes * ratio))[:, None]
    weighted = design - shrunk.repeat(sizes, axis=0)
    columns = np.column_stack([design, residuals])
    equations = np.zeros((len(counts), p * (p + 1)))
    for part in blocks(len(sizes), max(len(counts), sizes.max() * p * (p + 1))):
        starts = group.starts[part]
        rows = slice(starts[0], starts[-1] + sizes[part][-1])
        products = (weighted[rows, :, None] * columns[rows, None, :]).reshape(-1, p * (p + 1))
        equations += counts[:, part] @ np.add.reduceat(products, starts - starts[0])
    equations = equations.reshape(-1, p, p + 1)
    # The prior keeps a term in place when a resample holds no sample of it.
    precision = equations[..., :p] + np.eye(p) * PRIOR_SD**-2 / (1 + ratio)
    return (
        point["coef"] + np.linalg.solve(precision, equations[..., p:])[..., 0] / regression.scales
    )


def _bootstrap(
    regression: Regression, point: Parameters, n_bootstrap: int, rng: Generator
) -> Parameters:
    """Re-estimate the mean and the spread in resamples of whole subjects."""
    counts = regression.resample(n_bootstrap, rng)
    residuals = regression.residuals(point["coef"])
    squares = residuals[:, None] ** 2 / np.mean(residuals**2)
    parts = blocks(n_bootstrap, counts.shape[1])
    levels, shapes = zip(*(regression.rescale(counts[p], squares) for p in parts), strict=True)
    stretch = np.sqrt(np.concatenate(levels))
    return Parameters(
        coef=_refit_means(regression, point, residuals, counts),
        shape=np.concatenate(shapes),
        sigma=point["sigma"] * stretch,
        sigma_u=point["sigma_u"] * stretch,
        df=np.full(n_bootstrap, np.inf),
    )


def fit_reference(
    controls: Group,
    cases: Group,
    *,
    transform: str,
    sign: int,
    degree: int | str,
    variance: Any,
    categorical: bool,
    random_effects: bool,
    n_draws: int,
    n_bootstrap: int,
    rng: Generator,
) -> Reference:
    """Fit Stage 1. Its draws are the bootstrap's estimates, or without one the posterior's."""
    chosen, group, sketch = choose_transform(
        transform, controls, cases, degree, variance, categorical
    )
    regression = Regression.prepare(group, sketch, random_effects)

    # In residual SDs around a first fit, the priors are vague whatever the marker's units.
    standardised = regression.residuals(sketch.coef) / regression.weights / sketch.sd
    draws = regression.chains(standardised, 0, n_draws, rng)
    draws[..., :-1] *= sketch.sd
    draws[..., :-3] += sketch.coef
    deviance = draws[..., -1].mean() + 2 * len(standardised) * np.log(sketch.sd)
    stage = regression.stage(regression.parameters(draws), deviance)
    stage["mean_deviance"] -= 2 * log_jacobian(chosen, controls.values)
    if n_bootstrap:
        stage["draws"] = _bootstrap(regression, stage["point"], n_bootstrap, rng)
    return Reference(stage=stage, transform=chosen, sign=sign)
