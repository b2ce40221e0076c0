"""Stage 2: the regression of the cases' linked placement values (Ghosal and Chen 2022).

It is sampled once with Stage 1 at its point estimate, which gives R-hat and DIC, and then briefly
under each of Stage 1's resamples. Pooling those draws carries both stages' uncertainty.
"""

from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
lazy from arviz_stats.base import array_stats

from ._curves import link_log_slope, link_scores
from ._reference import Reference, scores
from ._regression import Parameters, Regression, Stage, batches, log_density, mean_and_sd, total_sd
from ._terms import Group, InitialFit
lazy from . import _nuts

_USUAL_SIZE = 3.0  # of linked placement values, up to an AUC of about 0.98
_DIC_DRAWS = 400  # a deviance with t errors is an integral, too slow to take at every draw


def _draw_sd_coef(regression: Regression, residuals: NDArray, n: int, rng: Generator) -> NDArray:
    """Draw `sd_coef`, which the samplers hold fixed, by resampling the cases."""
    if not len(regression.initial.sd_coef):
        return np.empty((n, 0))
    return regression.refit_sd(regression.resample(n, rng), residuals**2)[1]


def prepare_placements(linked: Group, initial: InitialFit, random_effects: bool) -> Regression:
    """Keep the paper's prior, but widen it for a marker so good that it would not be vague."""
    size = np.sqrt(np.mean(linked.values**2))
    return Regression.prepare(linked, initial, random_effects, max(size / _USUAL_SIZE, 1.0))


def fit_placements(
    regression: Regression, sign: int, n_draws: int, rng: Generator, nuts: dict[str, Any] | None
) -> Stage:
    """Sample Stage 2 given the placement values: in PyMC, if `nuts` holds its options."""
    if nuts is None:
        chains = regression.chains(regression.group.values, sign, n_draws, rng)
        stage = regression.stage(regression.parameters(chains), chains[..., -1].mean())
    else:
        flat = _nuts.sample(regression, sign, n_draws, rng, **nuts)
        step = max(len(flat) // _DIC_DRAWS, 1) if nuts["t_errors"] else 1
        deviance = np.mean([regression.deviance(draw[:-3], *draw[-3:]) for draw in flat[::step]])
        stage = regression.stage(regression.parameters(flat, df=flat[:, -1]), float(deviance))
    residuals = regression.residuals(stage["point"]["coef"])[:, None]
    sd_coefs = stage["draws"]["sd_coef"]
    for part in batches(len(sd_coefs), len(residuals), "Resampling cases"):
        sd_coefs[part] = _draw_sd_coef(regression, residuals, part.stop - part.start, rng)
    return stage


def pool_resamples(
    regression: Regression,
    reference: Reference,
    cases: Group,
    link: str,
    sign: int,
    n_draws: int,
    rng: Generator,
) -> Parameters:
    """Sample Stage 2 under each resample's placement values, and pool the draws.

    `cases` holds the markers, with Stage 1's times and covariates.
    """
    resamples = cast(dict[str, NDArray], reference["stage"]["draws"])
    n_resamples, (n, p) = len(resamples["coef"]), regression.design.shape
    each = -(-n_draws // n_resamples)
    chains, sd_coefs = [], []
    gram_size = (len(regression.size_classes()[0]) + 1) * (p + 1) ** 2
    for part in batches(n_resamples, max(n, gram_size), "Sampling Stage 2"):
        parameters = cast(Parameters, {name: draws[part] for name, draws in resamples.items()})
        case_scores = scores(reference, parameters, cases.values, cases.time, cases.covariates)
        linked = link_scores(case_scores, link)
        responses = (linked * regression.weights).T
        draws = regression.gibbs(regression.grams(responses), sign, each, rng)
        fitted = regression.design @ (draws[..., :-3].mean(axis=1) * regression.scales).T
        chains.append(draws)
        sd_coefs.append(_draw_sd_coef(regression, responses - fitted, len(draws), rng))
    pooled = regression.parameters(np.concatenate(chains))
    pooled["sd_coef"] = np.concatenate(sd_coefs).repeat(each, axis=0)
    return pooled


def tabulate_draws(draws: Parameters, terms: list[str], n_chains: int) -> pd.DataFrame:
    """Return the draws of the parameters that the model has, by chain."""
    names, columns = [*terms, "sigma"], [draws["coef"], draws["sigma"]]
    if draws["sigma_u"].any():
        names, columns = [*names, "sigma_u"], [*columns, draws["sigma_u"]]
    if np.isfinite(draws["df"]).any():
        names, columns = [*names, "df"], [*columns, draws["df"]]
    levels = [range(n_chains), range(len(draws["sigma"]) // n_chains)]
    index = pd.MultiIndex.from_product(levels, names=["chain", "draw"])
    return pd.DataFrame(np.column_stack(columns), index, names)


def diagnose(fixed: pd.DataFrame, pooled: pd.DataFrame) -> pd.DataFrame:
    """Return the split R-hat of the draws for `fixed` placement values, and the pool's ESS."""
    chains, pool = (
        draws.to_numpy().reshape(len(draws.index.unique("chain")), -1, draws.shape[1])
        for draws in (fixed, pooled)
    )
    r_hat = array_stats.rhat(chains, chain_axis=0, draw_axis=1, method="split")
    if pooled.equals(fixed):
        ess = array_stats.ess(chains, chain_axis=0, draw_axis=1, method="mean")
    else:  # a few draws per resample give no autocorrelations, but their means are independent
        ess = len(pool) * pool.var(axis=(0, 1)) / pool.mean(axis=1).var(axis=0)
    return pd.DataFrame({"r_hat": r_hat, "ess": ess}, index=fixed.columns)


def describe_stages(
    reference: Reference | None, placements: Stage
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Return the specification in use, and the DIC of each stage."""
    specification: dict[str, Any] = {}
    stages = {"roc": placements}
    if reference:
        specification["marker_transform"] = reference["transform"]["name"]
        stages = {"reference": reference["stage"], **stages}
    for name, stage in stages.items():
        specification[f"{name}_degree"] = stage["terms"]["degree"]
        specification[f"{name}_variance"] = stage["terms"]["variance"]
    rows = [(s["mean_deviance"], s["p_d"], s["mean_deviance"] + s["p_d"]) for s in stages.values()]
    index = pd.Index([1, 2][-len(rows) :], name="stage")
    return specification, pd.DataFrame(rows, index, ["mean_deviance", "p_d", "dic"])


def log_likelihood_ratios(
    reference: Reference,
    stage: Stage,
    link: str,
    score: NDArray,
    time: NDArray,
    covariates: NDArray,
    subjects: NDArray,
    n_subjects: int,
) -> NDArray:
    """Return ln f(scores | case) - ln f(scores | control) of each subject, at the point estimates.

    A control's scores have Stage 1's correlation and unit variance. A case's linked scores follow
    Stage 2, and a Jacobian takes that density back to the scores.
    """

    def joint(residuals: NDArray, point: Parameters, unit: float = 1.0) -> NDArray:
        sigma, sigma_u = float(point["sigma"]) / unit, float(point["sigma_u"]) / unit
        return log_density(residuals, subjects, n_subjects, sigma, sigma_u, float(point["df"]))

    mean, relative = mean_and_sd(stage["terms"], stage["point"], time, covariates)
    as_case = joint((link_scores(score, link) - mean) / relative, stage["point"])
    jacobian = np.bincount(subjects, link_log_slope(score, link) - np.log(relative), n_subjects)
    controls = reference["stage"]["point"]
    return as_case + jacobian - joint(score, controls, unit=total_sd(controls).item())
