"""Migrations of the estimators in ``screening``."""

from collections.abc import Callable
from typing import Any

FROM_UNVERSIONED: dict[str, Callable[[dict[str, Any]], None]] = {}
