"""What all our estimators share: checked parameters, and state with a version."""

from collections.abc import Mapping
from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from ._migrations import STATE_VERSION, migrate
from ._validation import Rule


class Estimator(BaseEstimator):
    """A scikit-learn estimator whose pickles open in every later release.

    A subclass declares the rules for its parameters in `_parameter_rules`, and extends
    `_check_parameters` where two of them constrain each other.
    """

    _parameter_rules: ClassVar[Mapping[str, Rule]] = {}

    def _check_parameters(self) -> None:
        for name, rule in self._parameter_rules.items():
            rule.check(name, getattr(self, name))

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_state_version": STATE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrate(type(self), state))
