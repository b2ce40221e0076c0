"""Migrations of the estimators in ``screening``."""

from collections.abc import Callable
from typing import Any


def _mom_transformer(state: dict[str, Any]) -> None:
    """A fit to an array did not record its lack of covariates."""
    if "markers_" in state:
        state.setdefault("_encoding", [])


FROM_UNVERSIONED: dict[str, Callable[[dict[str, Any]], None]] = {"MoMTransformer": _mom_transformer}
