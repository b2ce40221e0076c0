"""Bringing the pickled state of earlier releases up to date.

State without a version number is release 0.1.0's. A migration changes one estimator's attributes
in place, whether it is fitted or not, and imports nothing from the topics.
"""

import inspect
from collections.abc import Callable
from typing import Any

from . import ensemble, fetal, newborn, roc, screening, standards

STATE_VERSION = 1

_FROM_UNVERSIONED: dict[str, Callable[[dict[str, Any]], None]] = {
    name: migration
    for topic in (ensemble, fetal, newborn, roc, screening, standards)
    for name, migration in topic.FROM_UNVERSIONED.items()
}


def migrate(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes that today's `cls` needs, from those that a release stored."""
    state = dict(state)
    version = state.pop("_state_version", 0)
    if version > STATE_VERSION:
        raise ValueError(
            f"This {cls.__name__} was saved by a later release of sklearn_prenatal. Upgrade it."
        )
    if version == 0:
        for base in reversed(cls.__mro__):
            if base.__module__.startswith("sklearn_prenatal."):
                _upgrade_unversioned(base, state)
    return state


def _upgrade_unversioned(cls: type, state: dict[str, Any]) -> None:
    if migration := _FROM_UNVERSIONED.get(cls.__name__):
        migration(state)
    if "__init__" in vars(cls):  # a parameter that is new since then takes its default
        for name, parameter in inspect.signature(cls).parameters.items():
            if parameter.default is not parameter.empty:
                state.setdefault(name, parameter.default)
