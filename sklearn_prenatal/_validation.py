"""Rules for parameters and arguments.

An estimator lists its rules in `_parameter_rules`. A function calls ``rule.check(name, value)``.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


class ParameterError(ValueError, TypeError):
    """A parameter has the wrong type or value. It is both errors, as in scikit-learn."""


@dataclass(frozen=True)
class Rule:
    """What a parameter may be, as a test and in words. ``a | b`` allows either."""

    allows: Callable[[Any], bool]
    description: str

    def __or__(self, other: Rule) -> Rule:
        return Rule(
            lambda value: self.allows(value) or other.allows(value),
            f"{self.description} or {other.description}",
        )

    def check(self, name: str, value: Any) -> None:
        """Refuse a value that the rule does not allow."""
        if not self.allows(value):
            raise ParameterError(f"{name} must be {self.description}, not {value!r}.")


def one_of(*choices: Hashable) -> Rule:
    """Allow only these values."""
    return Rule(
        lambda value: isinstance(value, Hashable) and value in choices, f"one of {list(choices)}"
    )


def instance_of(kinds: Any, description: str) -> Rule:
    """Allow any value of a type, or of a union of types."""
    return Rule(lambda value: isinstance(value, kinds), description)


def _within(kind: type, noun: str, lowest: float, highest: float) -> Rule:
    def allows(value: Any) -> bool:
        is_number = isinstance(value, kind) and not isinstance(value, bool)
        return is_number and math.isfinite(value) and lowest <= value <= highest

    if highest < math.inf:
        return Rule(allows, f"{noun} from {lowest:,} to {highest:,}")
    return Rule(allows, f"{noun} of at least {lowest:,}" if lowest > -math.inf else noun)


def integer(lowest: float = -math.inf, highest: float = math.inf) -> Rule:
    """Allow whole numbers within these bounds, both included."""
    return _within(Integral, "a whole number", lowest, highest)


def number(lowest: float = -math.inf, highest: float = math.inf) -> Rule:
    """Allow finite numbers within these bounds, both included."""
    return _within(Real, "a number", lowest, highest)


NONE = Rule(lambda value: value is None, "None")
FLAG = instance_of(bool | np.bool_, "True or False")
TEXT = instance_of(str, "text")
POSITIVE = Rule(lambda value: number(0).allows(value) and value > 0, "a number above 0")
SHARE = Rule(
    lambda value: isinstance(value, Real) and 0 < float(value) < 1, "between 0 and 1, such as 0.9"
)


def require_target(y: Any) -> None:
    """Refuse a fit without `y`, in scikit-learn's words."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
