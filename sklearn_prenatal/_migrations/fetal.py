"""Migrations of the estimators in ``fetal``."""

from collections.abc import Callable
from typing import Any


def _mixed_model(state: dict[str, Any]) -> None:
    if "_population" in state:
        population = state["_population"] = dict(state["_population"])
        population["cov_factor"] = population.pop("spread")


FROM_UNVERSIONED: dict[str, Callable[[dict[str, Any]], None]] = {
    "MixedEffectsBirthWeight": _mixed_model,
}
