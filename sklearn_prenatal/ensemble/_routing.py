"""Which member gets which fit argument."""

from inspect import Parameter, signature
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from .._warnings import warn
from ..exceptions import FallbackWarning


def _keywords(estimator: Any, name: str) -> list[str]:
    """List the keywords by which an argument reaches the parts of `estimator` that take it."""
    if isinstance(estimator, Pipeline):
        if name.partition("__")[0] in estimator.named_steps and "__" in name:
            return [name]
        steps = [(label, step) for label, step in estimator.steps if hasattr(step, "fit")]
        return [f"{label}__{key}" for label, step in steps for key in _keywords(step, name)]
    parameters = signature(estimator.fit).parameters
    is_search = hasattr(estimator, "refit") and hasattr(estimator, "cv")
    if name in parameters or (name == "groups" and is_search):
        return [name]
    if not any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters.values()):
        return []
    if (inner := getattr(estimator, "estimator", None)) is not None:
        return _keywords(inner, name)
    members = getattr(estimator, "estimators", None) or []
    return [name] if any(_keywords(m, name) for _, m in members if m != "drop") else []


def route(router: Any, members: dict[str, Any], params: dict[str, Any]) -> dict[str, dict]:
    """Give each argument to the members that request it of `router`; without one, that take it."""
    params = {name: value for name, value in params.items() if value is not None}
    takers = {name: {label: _keywords(m, name) for label, m in members.items()} for name in params}
    if without := [label for label, keys in takers.get("sample_weight", {}).items() if not keys]:
        message = (
            f"{len(without)} members, such as {without[0]!r}, take no sample_weight. They are "
            "fitted without it, but judged and combined with it."
        )
        warn(message, FallbackWarning)
    if router is not None:
        routed = process_routing(router, "fit", **params)
        return {label: dict(routed[label].fit) for label in members}
    for name in params.keys() - {"sample_weight", "groups"}:
        if not any(takers[name].values()):
            raise TypeError(f"No member takes the fit argument {name!r}.")
    return {
        label: {key: value for name, value in params.items() for key in takers[name][label]}
        for label in members
    }
