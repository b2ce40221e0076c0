"""What a fitted risk model does with a table: read it, and turn priors into risks."""

import warnings
from copy import copy
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from ..exceptions import ExtrapolationWarning, MissingDataWarning
from ..tables import Table, read_input
from ._blocks import log_ratio
from ._measurements import Measurements, name_columns, read_measurements
from ._pregnancies import Limits, Parameters, Pregnancies
from ._row_priors import Prior, prior_columns, row_priors


class Scoring(Estimator):
    """The steps that predictions and explanations share."""

    parameters_: Parameters
    prior_: Prior
    risk_at_: str
    age_format: str
    on_invalid: str
    _limits: dict[str, Limits]
    _usual: dict[str, tuple[float, float]]

    def _read(self, X: ArrayLike, *, with_prior: bool = True) -> Measurements:
        check_is_fitted(self)
        # A model made from parameters has seen no table, so each one is read as its first.
        is_first = not hasattr(self, "n_features_in_")
        source: Any = read_input(copy(self) if is_first else self, X, reset=is_first)
        if not isinstance(source, Table):
            source = name_columns(source, self.parameters_, self.on_invalid)
        if not isinstance(source, Table):
            return source
        is_dated = any("dated_by" in marker for marker in self.parameters_["markers"].values())
        others = prior_columns(source, self.prior_, self.risk_at_, is_dated) if with_prior else []
        return read_measurements(source, self.parameters_, self._usual, others)

    def _priors(self, read: Measurements) -> dict[str, NDArray]:
        return row_priors(read, self.parameters_, self.prior_, self.risk_at_, self.age_format)

    def _log_ratio(self, condition: str, data: Pregnancies) -> NDArray:
        with np.errstate(invalid="ignore"):
            result = log_ratio(self.parameters_, condition, data, self._limits[condition])
        if undefined := np.count_nonzero(np.isnan(result)):
            message = f"Without truncation, {undefined} likelihood ratios are undefined (NaN)."
            warnings.warn(message, ExtrapolationWarning, stacklevel=5)
        return result

    def _log_odds(self, priors: dict[str, NDArray], data: Pregnancies) -> NDArray:
        """Log odds against the unaffected class, with a row for each condition, that one first."""
        conditions = self.parameters_["conditions"]
        log_odds = np.zeros((len(conditions), data.size))
        unaffected = 1 - reduce(np.add, priors.values())
        for row, condition in zip(log_odds[1:], conditions[1:], strict=True):
            odds = priors[condition] / unaffected
            np.add(np.log(odds, out=odds), self._log_ratio(condition, data), out=row)
        return log_odds

    def _score(self, X: ArrayLike) -> tuple[Measurements, NDArray]:
        read = self._read(X)
        priors, data = self._priors(read), read.pregnancies(self.parameters_)
        self._warn_of_gaps(read, data)
        return read, self._log_odds(priors, data)

    def _warn_of_gaps(self, read: Measurements, data: Pregnancies) -> None:
        gaps = {
            name: data.blanks(name)
            for name, marker in self.parameters_["markers"].items()
            if not marker.get("optional")
        }
        parts = [
            f"{', '.join(blank)}: {outcome}"
            for counts, outcome in [(gaps, "left out"), (read.gaps, "taken as typical")]
            if (blank := [f"{name!r} in {count}" for name, count in counts.items() if count])
        ]
        if parts:
            message = f"Of {data.size} rows, some have blanks. {'; '.join(parts)}."
            warnings.warn(message, MissingDataWarning, stacklevel=4)


def probabilities(log_odds: NDArray) -> NDArray:
    """Normalise log odds over the conditions, in place."""
    log_odds -= log_odds.max(axis=0)
    np.exp(log_odds, out=log_odds)
    log_odds /= log_odds.sum(axis=0)
    return log_odds
