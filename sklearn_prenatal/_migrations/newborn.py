"""Migrations of the estimators in ``newborn``."""

from collections.abc import Callable
from typing import Any

FROM_UNVERSIONED: dict[str, Callable[[dict[str, Any]], None]] = {}
