"""Migrations of the estimators in ``fetal``."""

from collections.abc import Callable
from typing import Any


def _mixed_model(state: dict[str, Any]) -> None:
    if "_population" in state:
        population = state["_population"] = dict(state["_population"])
        population["cov_factor"] = population.pop("spread")
        state["uses_dates_"] = state.pop("_uses_dates")


def _outcome(state: dict[str, Any]) -> None:
    usual_centile = {"lga": 90, "sga": 10}.get(state["kind"])
    if state["grams"] == 4000:  # the default, which now stands as None
        state["grams"] = None
    if "uses_sex_" not in state:
        return
    state["centile_"] = state["centile"] or usual_centile
    if usual_centile and state["chart"] == "cohort" and state["cutoffs_"] is None:
        # A classifier without delivery dates left its outcome half fitted.
        for name in [name for name in state if name.endswith("_")]:
            del state[name]


def _classifier(state: dict[str, Any]) -> None:
    state.pop("_shows_answer", None)
    state.pop("_has_cutoff", None)


FROM_UNVERSIONED: dict[str, Callable[[dict[str, Any]], None]] = {
    "BirthWeightClassifier": _classifier,
    "BirthWeightOutcome": _outcome,
    "MixedEffectsBirthWeight": _mixed_model,
}
