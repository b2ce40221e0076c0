"""A training cohort as arrays, with the curve that is to be fitted to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from .._warnings import warn
from ..exceptions import FallbackWarning, MissingDataWarning
from ._chart_model import PRIOR_BIRTHS, chart_deliveries, chart_start
from ._curves import Curve, Points
from ._fetuses import Fetuses
from ._forecast import Forecaster, Threshold, tabulate_deliveries, tabulate_errors
from ._mixed_model import Fit, Search, Start, first_guess, fit_population, fit_subsets
from ._records import Records

_ENOUGH_DATES = 50
_FOLD_TOL = 1e-5  # of log-likelihood per pregnancy: a hundredth of a prediction's SD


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


@dataclass(frozen=True)
class Fold:
    """The model of one fold. Its methods are the estimator's, with row numbers in place of X."""

    forecaster: Forecaster
    records: Records
    uses_dates_: bool

    def predict(self, rows: NDArray) -> NDArray:
        return self.forecaster.moments(self._fetuses(rows))[0]

    def predict_cdf(self, rows: NDArray, grams: Threshold) -> NDArray:
        return self.forecaster.cdf(self._fetuses(rows), grams)

    def cohort_centile(self, rows: NDArray, centile: float) -> pd.Series:
        return self.forecaster.centile(self._fetuses(rows), centile)

    def _fetuses(self, rows: NDArray) -> Fetuses:
        return self.forecaster.condition(self.records.take(rows))


class Training(NamedTuple):
    """The pregnancies, the names of their covariates' terms, and the curve."""

    curve: Curve
    records: Records
    births: NDArray
    terms: list[str]
    uses_dates: bool  # if not, all deliveries are placed on one day
    power: float  # of the residual SD in grams, or where its search starts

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

    def fit(self, search: Search) -> Fit:
        """Fit the curve."""
        points = self.points()
        return fit_population(self.curve, points, self._start(points), search)

    def fit_folds(self, trains: Sequence[NDArray], search: Search) -> Iterator[Fold]:
        """Fit the curve to each set of row numbers in `trains`."""
        search = search._replace(tol=max(search.tol, _FOLD_TOL * len(self.births)))
        # A term that only the held-out rows determine would bring their weights along.
        trainings = [self.keep_terms_that_vary(train) for train in trains]
        alike = [train for train, own in zip(trains, trainings, strict=True) if own is self]
        whole = self.fit(search).end
        fits = fit_subsets(self.curve, self.points(), whole, alike, search)
        for train, own in zip(trains, trainings, strict=True):
            part = own.take(train)
            fit = next(fits) if own is self else part._refit(whole.take(train), self.terms, search)
            yield Fold(part.forecaster(fit), own.records, own.uses_dates)

    def _start(self, points: Points) -> Start:
        curve, power = self.curve, self.power - self.curve.is_log
        if curve.median is None:
            return first_guess(curve, points, power)
        return chart_start(curve, len(self.terms), len(self.births), power, self.uses_dates)

    def _refit(self, fuller: Start, terms: list[str], search: Search) -> Fit:
        """Fit the curve, from the estimates of a `fuller` model that has these `terms`."""
        points, population = self.points(), fuller.population
        start = self._start(points)
        is_kept = np.isin(self.curve.names(terms), self.curve.names(self.terms))
        population = population._replace(fixed=population.fixed[is_kept])
        guess = fuller.guess._replace(fixed=start.guess.fixed)
        start = fuller._replace(population=population, guess=guess, prior=start.prior)
        return fit_population(self.curve, points, start, search)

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
        errors = normal.errors(normal.condition(self.records.take(born)), self.births[born])
        return normal._replace(offsets=tabulate_errors(errors))
