"""What is known of each pregnancy before birth, as arrays."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..standards._formulas import FORMULAS
from ..standards._pairing import formulas_like
from ..tables import (
    Encoding,
    Table,
    check_aligned,
    encode_covariates,
    r2_where_known,
    read_input,
    read_target,
    repeated_id,
    scan_pairs,
)
from ._chart_model import as_chart
from ._curves import Points
from ._efw import EFWTransformer

_FORMULA = "hadlock_1985_hc_ac_fl"  # with which the model of a chart was made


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

    def observations(self, births: NDArray) -> tuple[NDArray, NDArray]:
        """Return the ages and weights of all usable scans and `births`."""
        ages, grams = np.append(self.ages, self.delivery), np.append(self.grams, births)
        known = ~np.isnan(ages + grams)
        return ages[known], grams[known]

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


def read_weights(
    model: Any, X: Any, reset: bool = False, uses: Sequence[str] = (), known: Sequence[str] = ()
) -> Table:
    """Read a mixed model's input, as `read_input` does.

    A chart's model has seen no table, so it reads each as its first, and weighs one that needs it.
    """
    read = partial(read_input, min_features=2, positional=scan_pairs("efw"), known=known)
    if reset or hasattr(model, "n_features_in_"):
        return read(model, X, reset=reset, uses=uses)
    table, chart = read(copy(model), X, reset=True), as_chart(model.chart)
    if not table.has("efw") and table.has("ac"):
        own = chart.efw_formula if chart.efw_formula in FORMULAS else _FORMULA
        options = {name: getattr(model, name) for name in ("columns", "ga_format", "on_invalid")}
        weigher = EFWTransformer(_FORMULA if _FORMULA in formulas_like(own) else own, **options)
        table = read(copy(model), weigher.fit_transform(X), reset=True)
    else:
        chart.check_formula(table)
    table.refuse_near_misses(uses)
    refuse_rows_of_scans(table, table.inspect(["ga"])[0]["ga"].T)
    return table


def refuse_rows_of_scans(table: Table, ages: NDArray, *alike: NDArray) -> None:
    """Refuse a table in which a pregnancy has several rows, with the same values of `alike`."""
    if len(ages) == 1 and (name := repeated_id(table, ages[0], *alike)):
        raise ValueError(
            "Several rows are scans of one pregnancy, but each row is taken for a pregnancy. "
            f"Make one row of them with pivot_scans(scans, id={name!r})."
        )


def read_records(table: Table, encoding: Encoding) -> Records:
    """Read the scans, the deliveries, and the covariates that `encoding` describes."""
    if not table.has("efw"):
        raise ValueError(
            "The table has no 'efw' columns. Put an EFWTransformer with one formula before this "
            "step, or name your own weights with columns={'your name': 'efw'}."
        )
    read = table.read(["ga", "efw"], ["ga_delivery"] if table.has("ga_delivery") else [])
    delivery = read.get("ga_delivery", np.full(len(table), np.nan))
    covariates = encode_covariates(table, encoding).T if encoding else np.empty((0, len(table)))
    return Records(read["ga"].T, read["efw"].T, delivery, covariates)


def score_births(table: Table, y: Any, predicted: NDArray, sample_weight: Any) -> float:
    """Return R squared over the pregnancies of `table` whose birth weight `y` is usable."""
    check_aligned(X=table, sample_weight=sample_weight)
    weeks = (
        table.inspect([], ["ga_delivery"])[0]["ga_delivery"] if table.has("ga_delivery") else None
    )
    births = read_target(y, table, "birth_weight", ga_delivery=weeks)
    return r2_where_known(births, predicted, sample_weight)
