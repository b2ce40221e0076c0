"""Which member gets which fit argument, where metadata routing is off."""

import warnings
from inspect import Parameter, signature
from typing import Any

from sklearn.pipeline import Pipeline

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
    return [name] * any(_keywords(member, name) for _, member in members)


def route_by_signature(members: dict[str, Any], params: dict[str, Any]) -> dict[str, dict]:
    """Give each argument to every member whose ``fit`` takes it."""
    routed: dict[str, dict] = {label: {} for label in members}
    for name, value in params.items():
        keywords = {label: _keywords(member, name) for label, member in members.items()}
        without = [label for label, keys in keywords.items() if not keys]
        if name == "sample_weight" and without:
            message = (
                f"{len(without)} members, such as {without[0]!r}, take no sample_weight. They are "
                "fitted without it, but judged and combined with it."
            )
            warnings.warn(message, FallbackWarning, stacklevel=4)
        elif name != "groups" and len(without) == len(members):
            raise TypeError(f"No member takes the fit argument {name!r}.")
        for label, keys in keywords.items():
            routed[label] |= dict.fromkeys(keys, value)
    return routed
