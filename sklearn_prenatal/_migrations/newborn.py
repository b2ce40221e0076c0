"""Migrations of the estimators in ``newborn``."""

from collections.abc import Callable
from typing import Any


def _name_columns(state: dict[str, Any]) -> None:
    """Release 0.1.0 used every column, and gave an array's columns no names."""
    if "n_features_in_" in state:
        positions = [f"x{position}" for position in range(state["n_features_in_"])]
        state["_columns"] = tuple(state.get("feature_names_in_", positions))


def _model(state: dict[str, Any]) -> None:
    _name_columns(state)
    if inputs := state.get("_inputs"):
        state["_inputs"] = {"numbers": inputs["owners"], "encoding": []} | inputs


FROM_UNVERSIONED: dict[str, Callable[[dict[str, Any]], None]] = {
    "SplineElasticNetGA": _model,
    "TukeyParetoScaler": _name_columns,
}
