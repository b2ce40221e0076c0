"""Scans, deliveries and birth weights, read from a table or from an array without names."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from ..exceptions import UnitError
from ..metrics._inputs import check_same_rows
from ..tables import Table, encode_covariates, repeated_id
from ._curves import Points


class Records(NamedTuple):
    """What is known of n pregnancies before birth, with NaN for the unknown."""

    ages: NDArray  # (visits, n)
    grams: NDArray  # (visits, n)
    delivery: NDArray  # (n,)
    covariates: NDArray  # (terms, n)

    @property
    def usable(self) -> NDArray:
        return ~np.isnan(self.ages + self.grams)

    def take(self, rows: slice | NDArray) -> Records:
        return Records(*(values[..., rows] for values in self))

    def points(self, is_log: bool, blank_age: float, births: NDArray | None = None) -> Points:
        """Lay out the scans, and then the `births` if given, as points on the curves."""
        ages, grams, is_birth = self.ages, self.grams, np.zeros((len(self.ages), 1))
        if births is not None:
            ages, grams = np.vstack([ages, self.delivery]), np.vstack([grams, births])
            is_birth = np.vstack([is_birth, 1])
        observed = ~np.isnan(ages + grams) & ((grams > 0) | (not is_log))
        weights = np.log(np.where(observed, grams, 1)) if is_log else np.where(observed, grams, 0)
        return Points(
            np.where(observed, ages, blank_age), weights, observed, is_birth, self.covariates
        )


def read_records(X: Table | NDArray, encoding: list) -> Records:
    """Read a table by its names, or an array as pairs of age and weight, then delivery."""
    if not isinstance(X, Table):
        paired = X.shape[1] // 2 * 2
        columns = np.ascontiguousarray(X.T)
        delivery = columns[-1] if paired < X.shape[1] else np.full(len(X), np.nan)
        return Records(columns[:paired:2], columns[1:paired:2], delivery, np.empty((0, len(X))))
    if not X.has("efw"):
        raise ValueError(
            "The table has no 'efw' columns. Put an EFWTransformer with one formula before this "
            "step, or name your own weights with columns={'your name': 'efw'}."
        )
    read = X.read(["ga", "efw"], ["ga_delivery"] * X.has("ga_delivery"))
    delivery = read.get("ga_delivery", np.full(len(X), np.nan))
    covariates = encode_covariates(X, encoding).T if encoding else np.empty((0, len(X)))
    return Records(read["ga"].T, read["efw"].T, delivery, covariates)


def read_births(X: Table | NDArray, y: ArrayLike, delivery: NDArray) -> NDArray:
    """Return birth weights. Beside named columns they are grams, and may be missing."""
    check_consistent_length(delivery, y)
    if not isinstance(X, Table):
        return check_array(column_or_1d(y, warn=True), ensure_2d=False, input_name="y", dtype=float)
    if isinstance(y, pd.Series) and y.index.name and y.index.name == X.frame.index.name:
        check_same_rows({"X": X.frame, "the birth weights": y})
    typed = np.asarray(y) if np.ndim(y) == 1 else column_or_1d(np.asarray(y), warn=True)
    frame = pd.DataFrame({"y": typed, "ga_delivery": delivery}, X.frame.index)
    options = {"columns": {"y": "birth_weight"}, "ga_format": "decimal", "on_invalid": X.on_invalid}
    try:
        return Table(frame, **options).numbers("y")  # type: ignore[arg-type]
    except UnitError as error:
        raise UnitError(
            f"y must hold birth weights in grams. {str(error).split('. ')[0]}."
        ) from None


def refuse_leaks(X: Table, records: Records, births: NDArray, encoding: list) -> None:
    """Refuse training tables that would let a model see the weights that it is to predict."""
    if any(X.measure(item["name"]) == "birth_weight" for item in encoding):
        raise ValueError("The birth weight cannot be a covariate: it is what is predicted.")
    if len(records.ages) == 1 and (name := repeated_id(X, records.ages[0], births)):
        raise ValueError(
            f"Several rows are scans of one pregnancy, so a split would put it on both sides. "
            f"Make one row of them with pivot_scans(scans, id={name!r})."
        )
