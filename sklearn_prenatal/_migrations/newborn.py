"""Migrations of the estimators in ``newborn``."""

from collections.abc import Callable
from typing import Any


def _name_columns(state: dict[str, Any]) -> None:
    """Release 0.1.0 used every column, and gave an array's columns no names."""
    if "n_features_in_" in state:
        positions = [f"x{position}" for position in range(state["n_features_in_"])]
        state["_columns"] = tuple(state.get("feature_names_in_", positions))


def _scaler(state: dict[str, Any]) -> None:
    _name_columns(state)
    if "statistics_" in state:
        state["statistics_"] = state["statistics_"].assign(heavier_sd=float("nan"))


def _model(state: dict[str, Any]) -> None:
    _name_columns(state)
    if inputs := state.get("_inputs"):
        state["_inputs"] = {"numbers": inputs["owners"], "encoding": []} | inputs
        state["calibration_"] = {"intercept": 0.0, "slope": 1.0, "spread": 1.0}
        # The analytes' own estimate of age cannot be had without the training cohort.
        state.update(analyte_r2_=float("nan"), _maturity=None, _growth=None, _drifts={})
        state.update(_age_step=0.0, _odds_offsets=None)
        state["_n_held_out"] = int(state["held_out_counts_"].to_numpy().sum())


FROM_UNVERSIONED: dict[str, Callable[[dict[str, Any]], None]] = {
    "SplineElasticNetGA": _model,
    "TukeyParetoScaler": _scaler,
}
