"""The tables that a fitted model shows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from ._draws import effective_size, pooled_effective_size, r_hat
from ._placements import Posterior
from ._reference import Reference
from ._stage import Stage

_WORST_R_HAT = 1.1


def tabulate_draws(posterior: Posterior, terms: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the draws of the parameters that the model has, and their diagnostics."""
    point = posterior.stage["point"]
    optional = [point["sigma_u"] > 0, np.isfinite(point["df"])]
    present = np.flatnonzero([True] * (len(terms) + 1) + optional)
    names = pd.Index([*terms, "sigma", "sigma_u", "df"])[present]
    fixed = posterior.fixed[..., present]
    if posterior.pooled is None:
        chains, ess = fixed, effective_size(fixed)
    else:
        chains = posterior.pooled[..., present]
        ess = pooled_effective_size(chains)
    diagnostics = pd.DataFrame({"r_hat": r_hat(fixed), "ess": ess}, index=names)
    if (worst := diagnostics["r_hat"].max()) > _WORST_R_HAT:
        message = f"The chains disagree, with an R-hat of {worst:.2f}. Raise n_draws."
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    index = pd.MultiIndex.from_product(map(range, chains.shape[:2]), names=["chain", "draw"])
    return pd.DataFrame(chains.reshape(len(index), -1), index, names), diagnostics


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
