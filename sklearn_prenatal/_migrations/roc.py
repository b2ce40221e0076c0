"""Migrations of the estimators in ``roc``."""

from collections.abc import Callable
from typing import Any


def _rename_sd_coefficients(stage: dict[str, Any]) -> dict[str, Any]:
    renamed = {key: dict(stage[key]) for key in ("point", "draws")}
    for parameters in renamed.values():
        parameters["sd_coef"] = parameters.pop("shape")
    return stage | renamed


def _placement_value_roc(state: dict[str, Any]) -> None:
    if stage := state.get("_placements"):
        state["_placements"] = _rename_sd_coefficients(stage)
        state["_marker_grades"] = None
    if reference := state.get("_reference"):
        state["_reference"] = reference | {"stage": _rename_sd_coefficients(reference["stage"])}


FROM_UNVERSIONED: dict[str, Callable[[dict[str, Any]], None]] = {
    "PlacementValueROC": _placement_value_roc
}
