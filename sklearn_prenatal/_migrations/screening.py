"""Migrations of the estimators in ``screening``."""

import re
from collections.abc import Callable
from typing import Any


def _mom_transformer(state: dict[str, Any]) -> None:
    """A fit to an array did not record its lack of covariates."""
    if "markers_" in state:
        state.setdefault("_encoding", [])


def _risk_model(state: dict[str, Any]) -> None:
    """Each condition had its own limits, and only an age curve brought a cut-off."""
    if "parameters_" not in state:
        return
    del state["_limits"]  # the model derives them anew
    affected = " ".join(state["parameters_"]["conditions"][1:]).casefold()
    is_trisomy = re.search("21|18|13|down|edward|patau", affected)
    if state["cutoff_"] is None and (is_trisomy or state["prior"] not in ("auto", "training")):
        state["cutoff_"] = state["parameters_"]["cutoff"] = 1 / 150


FROM_UNVERSIONED: dict[str, Callable[[dict[str, Any]], None]] = {
    "LikelihoodRatioRiskModel": _risk_model,
    "MoMTransformer": _mom_transformer,
}
