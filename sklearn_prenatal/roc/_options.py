"""Checks of PlacementValueROC's parameters."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from .._validation import check_choice, check_share
from ._terms import MAX_DEGREE
from ._transforms import TRANSFORMS

MAX_RESAMPLES = 10_000
# The sign of the placement values' slope, which falls where the AUC rises.
SLOPE_SIGNS = {False: 0, True: -1, "increasing": -1, "decreasing": 1}
_CHOICES = {
    "direction": ("higher", "lower"),
    "link": ("probit", "logit"),
    "marker_transform": ("auto", *TRANSFORMS),
    "reference_degree": ("auto", *range(MAX_DEGREE + 1)),
    "roc_degree": ("auto", *range(MAX_DEGREE + 1)),
    "monotone": tuple(SLOPE_SIGNS),
    "sampler": ("gibbs", "nuts"),
    "errors": ("normal", "t"),
    **dict.fromkeys(["random_effects", "categorical_time", "case_time"], (False, True)),
}


def check_options(options: Mapping[str, Any]) -> None:
    """Refuse unknown values, and combinations that have no meaning."""
    for name, choices in _CHOICES.items():
        check_choice(name, options[name], choices)
    for name in ("reference_variance", "roc_variance"):
        form = options[name]
        is_power = isinstance(form, Real) and np.isfinite(float(form))
        if not is_power and form not in ("auto", "constant", "varying"):
            raise ValueError(
                f"{name} must be 'auto', 'constant', 'varying' or a power of time, not {form!r}."
            )
    if not isinstance(options["marker"], str) or not isinstance(options["time"], str | None):
        raise ValueError("marker and time must each name one measure; time may also be None.")
    check_scalar(options["n_draws"], "n_draws", Integral, min_val=100, max_val=1_000_000)
    check_scalar(options["n_bootstrap"], "n_bootstrap", Integral, min_val=0, max_val=MAX_RESAMPLES)
    if options["n_bootstrap"] == 1:
        raise ValueError("n_bootstrap must be 0, for fixed placement values, or at least 2.")
    if options["prevalence"] is not None:
        check_share(options["prevalence"], "prevalence")
    _check_combinations(options)


def _check_combinations(options: Mapping[str, Any]) -> None:
    if options["sampler"] != "nuts" and (options["errors"] != "normal" or options["priors"]):
        raise ValueError("errors='t' and priors need sampler='nuts'.")
    if options["time"] is None:
        for name in ("monotone", "categorical_time", "case_time"):
            if options[name]:
                raise ValueError(f"{name} needs a time, but time=None.")
    is_line = options["roc_degree"] == 1 and options["roc_variance"] in ("auto", "constant", 0)
    if options["monotone"] and (options["categorical_time"] or not is_line):
        raise ValueError(
            "monotone orders the ROC curves through one slope, so it needs continuous time, "
            "roc_degree=1 and a constant roc_variance."
        )
