"""Migrations of the estimators in ``standards``."""

from collections.abc import Callable
from typing import Any


def _growth_chart(state: dict[str, Any]) -> None:
    """Keep a table's arrays in place of its curves. A published chart is found by its name."""
    equation = state.pop("_curves").equation
    state["_centiles"] = equation.args if state["name"] == "table" else None


FROM_UNVERSIONED: dict[str, Callable[[dict[str, Any]], None]] = {"GrowthChart": _growth_chart}
