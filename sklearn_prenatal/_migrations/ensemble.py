"""Migrations of the estimators in ``ensemble``."""

from collections.abc import Callable
from typing import Any


def _ensemble(state: dict[str, Any]) -> None:
    if "named_estimators_" not in state:
        return
    case, is_hard = state.pop("_question")
    if case is not None:
        state["pos_label_"] = case
    loss = "logistic" if state.pop("_is_logistic", True) else "squared"
    state["_loss"] = "zero-one" if is_hard else loss
    # The members learnt from every column, so they still get them all.
    state["_features"], state["left_out_"] = dict.fromkeys(state["named_estimators_"]), []
    state["_copies"], state["_limits"] = [], {}
    state["_numeric_members"], state["_words"] = set(), {}
    state["_errors"] = None  # intervals need the training targets, which were not stored


FROM_UNVERSIONED: dict[str, Callable[[dict[str, Any]], None]] = {"BaseEnsemble": _ensemble}
