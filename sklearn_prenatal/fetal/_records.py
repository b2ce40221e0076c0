"""What is known of each pregnancy before birth, as arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..tables import Encoding, Table, encode_covariates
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
