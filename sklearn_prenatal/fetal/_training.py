"""A training cohort as arrays, with the curve that is to be fitted to it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from .._warnings import warn
from ..exceptions import FallbackWarning, MissingDataWarning
from ._chart_model import PRIOR_BIRTHS, chart_deliveries, chart_start
from ._curves import Curve, Points
from ._forecast import Forecaster, tabulate_deliveries, tabulate_errors
from ._mixed_model import Fit, Start, first_guess, fit_population
from ._records import Records

_ENOUGH_DATES = 50


def has_enough_dates(records: Records, births: NDArray) -> bool:
    """Decide whether to learn from delivery dates, and tell of the births that go unused."""
    weighed = ~np.isnan(births)
    n_weighed, n_dated = weighed.sum(), np.sum(weighed & ~np.isnan(records.delivery))
    if n_weighed < 2:
        raise ValueError(f"Two birth weights are needed, but y has {n_weighed} sample(s).")
    enough = bool(n_dated >= min(_ENOUGH_DATES, n_weighed / 2))
    if unused := len(births) - (n_dated if enough else n_weighed):
        message = "pregnancies lack a birth weight or its date; only their scans are used."
        warn(f"{unused} {message}", MissingDataWarning)
    if n_dated and not enough:
        message = f"Only {n_dated} of {n_weighed} births have a date, so no date is used."
        warn(message, FallbackWarning)
    return enough


class Training(NamedTuple):
    """The pregnancies, the names of their covariates' terms, and the curve."""

    curve: Curve
    records: Records
    births: NDArray
    terms: list[str]
    uses_dates: bool  # if not, all deliveries are placed on one day

    def take(self, rows: NDArray) -> Training:
        return self._replace(records=self.records.take(rows), births=self.births[rows])

    def keep_terms_that_vary(self, rows: NDArray) -> Training:
        """Drop the terms that earlier ones determine among `rows`; return self if there is none."""
        covariates = self.records.covariates
        if not len(covariates):
            return self
        design = np.column_stack([np.ones(len(rows)), covariates[:, rows].T])
        pivots = np.zeros(design.shape[1])
        pivots[: len(rows)] = abs(np.diag(np.linalg.qr(design, mode="r")))
        kept = (pivots > 1e-8 * np.linalg.norm(design, axis=0))[1:]
        if kept.all():
            return self
        terms = [term for term, keep in zip(self.terms, kept, strict=True) if keep]
        return self._replace(
            records=self.records._replace(covariates=covariates[kept]), terms=terms
        )

    def points(self) -> Points:
        """Lay out the scans and the births."""
        ages = self.records.observations(self.births)[0]
        return self.records.points(self.curve.is_log, ages.mean(), self.births)

    def fit(
        self, power: float | None, max_iter: int, tol: float, start: Start | None = None
    ) -> Fit:
        """Fit the curve, with the variance's `power` estimated if it is None."""
        curve, points = self.curve, self.points()
        first_power = (1.0 if power is None else float(power)) - curve.is_log
        if start is None and curve.median is None:
            start = first_guess(curve, points, first_power)
        elif start is None:
            sizes = len(self.terms), len(self.births)
            start = chart_start(curve, *sizes, first_power, self.uses_dates)
        return fit_population(
            curve, points, start, estimate_power=power is None, max_iter=max_iter, tol=tol
        )

    def forecaster(self, fit: Fit) -> Forecaster:
        """Return the model that predicts from `fit`."""
        if not fit.converged:
            warn(
                f"The {type(self.curve).__name__.lower()} curve did not converge in {fit.n_iter} "
                "passes. Raise max_iter, or try another curve: this one may not suit the data.",
                ConvergenceWarning,
            )
        born = ~np.isnan(self.births + self.records.delivery)
        has_chart = self.curve.median is not None
        tabulate = chart_deliveries if has_chart and self.uses_dates else tabulate_deliveries
        days, counts = tabulate(self.records.delivery[born])
        # Allow for the error of the estimates, as a regression on this many terms would.
        n, n_terms = born.sum(), 3 + len(self.terms)
        if has_chart:
            n += PRIOR_BIRTHS
        sd = float(np.sqrt((n + n_terms) / max(n - n_terms, 1)))
        normal = Forecaster(self.curve, fit.end.population, days, counts, np.zeros(1), 1.0, sd)
        if self.uses_dates:
            return normal
        # Without dates the errors are skewed, since preterm births lie far below the rest.
        errors = normal.errors(self.records.take(born), self.births[born])
        return normal._replace(offsets=tabulate_errors(errors))
