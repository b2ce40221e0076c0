"""A training cohort as arrays, with the curve that is to be fitted to it."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..exceptions import FallbackWarning, MissingDataWarning
from ._curves import CURVES, Curve
from ._mixed_model import Fit, Start, first_guess, fit_population
from ._records import Records

TERM = 39.5  # where births are placed if their dates are unknown in training
_ENOUGH_DATES = 50


def has_enough_dates(records: Records, births: NDArray) -> bool:
    """Decide whether to learn from delivery dates, and tell of the births that go unused."""
    weighed = ~np.isnan(births)
    n_weighed, n_dated = weighed.sum(), np.sum(weighed & ~np.isnan(records.delivery))
    if n_weighed < 2:
        raise ValueError(f"Two birth weights are needed, but y has {n_weighed} sample(s).")
    enough = bool(n_dated >= min(_ENOUGH_DATES, n_weighed / 2))
    if unused := len(births) - (n_dated if enough else n_weighed):
        message = (
            f"{unused} pregnancies lack a birth weight or its date; only their scans are used."
        )
        warnings.warn(message, MissingDataWarning, stacklevel=4)
    if n_dated and not enough:
        message = f"Only {n_dated} of {n_weighed} births have a date, so no date is used."
        warnings.warn(message, FallbackWarning, stacklevel=4)
    return enough


def _observations(records: Records, births: NDArray) -> tuple[NDArray, NDArray]:
    ages, grams = np.append(records.ages, records.delivery), np.append(records.grams, births)
    known = ~np.isnan(ages + grams)
    return ages[known], grams[known]


class Training(NamedTuple):
    """The pregnancies, the names of their covariates' terms, and the curve."""

    curve: Curve
    records: Records
    births: NDArray
    terms: list[str]

    @classmethod
    def prepare(
        cls, curve: str, records: Records, births: NDArray, terms: list[str], own_birth: bool
    ) -> Training:
        """Set the curve up; `own_birth` gives the birth weight its own shift and noise."""
        own_birth = bool(own_birth and records.usable.any())
        shaped = CURVES[curve].for_data(*_observations(records, births), own_birth)
        return cls(shaped, records, births, terms)

    @property
    def born(self) -> NDArray:
        return ~np.isnan(self.births + self.records.delivery)

    def observations(self) -> tuple[NDArray, NDArray]:
        """Return the ages and weights of all usable scans and births."""
        return _observations(self.records, self.births)

    def take(self, rows: NDArray) -> Training:
        return self._replace(records=self.records.take(rows), births=self.births[rows])

    def keep_terms_that_vary(self, rows: NDArray) -> Training:
        """Drop the terms that earlier ones determine among `rows`; return self if there is none."""
        covariates = self.records.covariates
        if not len(covariates):
            return self
        design = np.column_stack([np.ones(len(rows)), covariates[:, rows].T])
        novelty = np.zeros(design.shape[1])
        novelty[: len(rows)] = abs(np.diag(np.linalg.qr(design, mode="r")))
        kept = (novelty > 1e-8 * np.linalg.norm(design, axis=0))[1:]
        if kept.all():
            return self
        terms = [term for term, keep in zip(self.terms, kept, strict=True) if keep]
        return self._replace(
            records=self.records._replace(covariates=covariates[kept]), terms=terms
        )

    def fit(
        self, power: float | None, max_iter: int, tol: float, start: Start | None = None
    ) -> Fit:
        """Fit the curve, with the variance's `power` estimated if it is None."""
        curve = self.curve
        points = self.records.points(curve.is_log, self.observations()[0].mean(), self.births)
        if start is None:
            first_power = (1.0 if power is None else float(power)) - curve.is_log
            start = first_guess(curve, points, first_power)
        return fit_population(
            curve, points, start, estimate_power=power is None, max_iter=max_iter, tol=tol
        )
