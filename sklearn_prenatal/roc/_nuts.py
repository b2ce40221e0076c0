"""Stage 2 in PyMC, for what conjugacy rules out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from .._warnings import warn
from ._gibbs import PRIOR_GAMMA, PRIOR_SD
from ._regression import N_CHAINS, Regression

type Priors = Mapping[str, tuple[str, Mapping[str, float]]]
_DF_PRIOR = ("Gamma", {"alpha": 2, "beta": 0.1})


def _variable(label: str, prior: Any, lower: float | None, upper: float | None) -> Any:
    """Make a variable from a distribution's name and arguments, cut to the given bounds."""
    family, arguments = prior
    if lower is None and upper is None:
        return getattr(pm, family)(label, **arguments)
    if family == "Normal":
        return pm.TruncatedNormal(label, **arguments, lower=lower, upper=upper)
    return pm.Truncated(label, getattr(pm, family).dist(**arguments), lower=lower, upper=upper)


def _sd(name: str, priors: Priors) -> Any:
    if name in priors:
        return _variable(name, priors[name], 0, None)
    return pm.Gamma(f"{name}_precision", PRIOR_GAMMA, PRIOR_GAMMA, initval=1.0) ** -0.5


def _check_priors(priors: Priors, allowed: list[str]) -> None:
    for name, prior in priors.items():
        if name not in allowed:
            raise ValueError(f"priors names {name!r}, but Stage 2's parameters are {allowed}.")
        is_pair = isinstance(prior, tuple | list) and len(prior) == 2
        family = getattr(pm, str(prior[0]), None) if is_pair else None
        if not (isinstance(family, type) and issubclass(family, pm.Continuous)):
            raise ValueError(
                f"The prior of {name!r} must be a continuous PyMC distribution's name and its "
                f"arguments, such as ('Normal', {{'mu': 0, 'sigma': 1}}); got {prior!r}."
            )


def _model(regression: Regression, names: list[str], sign: int, t: bool, priors: Priors) -> Any:
    group = regression.group
    with pm.Model() as model:
        coef = []
        for k, (name, scale) in enumerate(zip(names, regression.scales, strict=True)):
            side = sign if k == len(names) - 1 else 0
            bounds = (0 if side > 0 else None), (0 if side < 0 else None)
            prior = priors.get(name, ("Normal", {"mu": 0, "sigma": PRIOR_SD}))
            # A user's prior is for the term in its own units, the default for one of unit size.
            coef.append(_variable(f"b{k}", prior, *bounds) / (1 if name in priors else scale))
        mean = pm.math.dot(regression.design * regression.scales, pm.math.stack(coef))
        sigma, sigma_u, df = _sd("sigma", priors), 0.0, np.inf
        if regression.has_intercepts:
            sigma_u = _sd("sigma_u", priors)
            mean += sigma_u * pm.Normal("u", shape=len(group.starts))[group.subjects]
        observed = group.values * regression.weights
        if t:
            df = _variable("df", priors.get("df", _DF_PRIOR), 1, None)
            pm.StudentT("y", nu=df, mu=mean, sigma=sigma, observed=observed)
        else:
            pm.Normal("y", mean, sigma, observed=observed)
        pm.Deterministic("draws", pm.math.stack([*coef, sigma, sigma_u, df]))
    return model


def sample(
    regression: Regression,
    sign: int,
    n_draws: int,
    rng: Generator,
    *,
    names: list[str],
    t_errors: bool,
    priors: Priors,
    verbose: bool,
) -> NDArray:
    """Return rows of the coefficients, sigma, sigma_u and df, one chain after another."""
    parameters = [*names, "sigma"]
    if regression.has_intercepts:
        parameters.append("sigma_u")
    if t_errors:
        parameters.append("df")
    _check_priors(priors, parameters)
    # Tuning overflows harmlessly; the divergences and R-hat report real trouble.
    with np.errstate(all="ignore"):
        trace = pm.sample(
            -(-n_draws // N_CHAINS),
            model=_model(regression, names, sign, t_errors, priors),
            chains=N_CHAINS,
            cores=1,  # more cannot be started from a joblib worker
            target_accept=0.9,
            var_names=["draws"],
            random_seed=int(rng.integers(2**31)),
            progressbar=verbose,
            quiet=not verbose,
            compute_convergence_checks=False,
        )
    if n_divergent := int(trace.sample_stats["diverging"].sum()):
        message = f"{n_divergent} NUTS draws diverged. Give sigma and sigma_u firmer priors."
        warn(message, ConvergenceWarning)
    return np.concatenate(trace.posterior["draws"].to_numpy())
