"""What a fitted model says of the marker's accuracy, at any time and covariates."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri
from sklearn.utils.validation import check_is_fitted

from .._validation import check_share
from ..exceptions import ExtrapolationWarning
from ..tables import (
    MEASURES,
    Table,
    as_frame,
    covariate_names,
    encode_covariates,
    parse_gestational_age,
)
from ._distributions import Placements, mixture
from ._draws import summarise
from ._reference import Reference, marker_at
from ._samples import measure_of
from ._stage import Stage, locate
from ._terms import Terms


class AccuracyMixin:
    """The methods of :class:`PlacementValueROC` that summarise its posterior."""

    time: str | None
    columns: Mapping[str, str] | None
    unit: str
    ga_format: str
    posterior_: pd.DataFrame
    diagnostics_: pd.DataFrame
    time_range_: tuple[float, float]
    _reference: Reference | None
    _placements: Stage
    _encodings: dict[str, list]
    _link: str
    _marker_unit: float
    _time_is_ga: bool

    def auc(self, at: Any = None, *, level: float = 0.95) -> pd.DataFrame:
        """Return the area under the ROC curve.

        Parameters
        ----------
        at : list or DataFrame
            Times, at which covariates take the cases' average, or a frame of times and
            covariates. Gestational ages are in weeks, or written as ``"38+5"``. A model without
            a time needs none.
        level : float, default=0.95
            The probability within the central credible interval.

        Returns
        -------
        DataFrame
            The posterior ``mean``, ``sd``, ``lower`` and ``upper``, indexed by `at`.
        """
        return self._tabulate(Placements.area, at, level)

    def auc_by_time(
        self, covariates: Mapping[str, Any] | None = None, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Return :meth:`auc` at 60 times across the cases' range, or at each categorical time.

        `covariates` gives a value for each of Stage 2's; by default they take the cases' average.
        """
        check_is_fitted(self)
        if self.time is None:
            raise ValueError("The model has no time, so it has one AUC: call auc().")
        terms = self._placements["terms"]
        time = terms["levels"] if len(terms["levels"]) else np.linspace(*terms["span"], 60)
        profile = pd.DataFrame([covariates]) if covariates else None
        row = self._read_covariates(profile, "roc", 1)
        areas = map(Placements.area, self._distributions(time, row.repeat(len(time), axis=0)))
        return summarise(areas, pd.Index(time, name="ga" if self._time_is_ga else self.time), level)

    def partial_auc(
        self, at: Any = None, max_fpr: float = 0.2, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Return the area up to the false-positive rate `max_fpr`, laid out as by :meth:`auc`.

        The area is not rescaled: chance gives ``max_fpr ** 2 / 2``, and perfection `max_fpr`.
        """
        if max_fpr != 1:
            check_share(max_fpr, "max_fpr")
        return self._tabulate(lambda placements: placements.area(max_fpr), at, level)

    def sensitivity(
        self, at: Any = None, specificity: float = 0.9, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Return the sensitivity at a given specificity, laid out as by :meth:`auc`."""
        check_share(specificity, "specificity")
        return self._tabulate(lambda placements: placements.sensitivity(1 - specificity), at, level)

    def roc_curve(
        self, at: Any = None, fpr: ArrayLike | None = None, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Return ROC curves with pointwise credible bands.

        Parameters
        ----------
        at : list or DataFrame
            As for :meth:`auc`.
        fpr : array-like, optional
            False-positive rates; by default 0 to 1 in steps of 0.01.
        level : float, default=0.95
            The probability within the band.

        Returns
        -------
        DataFrame
            The sensitivity's ``mean``, ``sd``, ``lower`` and ``upper``, indexed by `at` and `fpr`.
        """
        rates = np.arange(101) / 100 if fpr is None else np.ravel(np.asarray(fpr, dtype=float))
        if not np.all((rates >= 0) & (rates <= 1)):
            raise ValueError(f"fpr must hold rates from 0 to 1, not {fpr!r}.")
        check_is_fitted(self)
        index, time, covariates = self._read_at(at, "roc", self._placements["terms"])
        rows = index.repeat(len(rates))
        levels = [*map(rows.get_level_values, range(rows.nlevels)), np.tile(rates, len(index))]
        curves = (
            p.sensitivity(rate) for p in self._distributions(time, covariates) for rate in rates
        )
        return summarise(
            curves, pd.MultiIndex.from_arrays(levels, names=[*rows.names, "fpr"]), level
        )

    def threshold(
        self, at: Any = None, specificity: float = 0.9, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Return the marker's cut-off for a given specificity, laid out as by :meth:`auc`.

        It is in the units of the marker's column at fit. Where `at` lists times alone, covariates
        take the controls' average.
        """
        check_share(specificity, "specificity")
        reference = self._fitted_reference()
        index, time, covariates = self._read_at(at, "reference", reference["stage"]["terms"])
        draws = (
            marker_at(reference, ndtri(specificity), time[[k]], covariates[[k]]) / self._marker_unit
            for k in range(len(index))
        )
        return summarise(draws, index, level)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate Stage 2's parameters, with their R-hat and effective sample size."""
        check_is_fitted(self)
        draws = self.posterior_
        return summarise(draws.to_numpy().T, draws.columns, level).join(self.diagnostics_)

    def _fitted_reference(self) -> Reference:
        check_is_fitted(self)
        if self._reference is None:
            raise ValueError("The model was fitted on placement values, so it knows no marker.")
        return self._reference

    def _tabulate(self, quantity: Callable, at: Any, level: float) -> pd.DataFrame:
        check_is_fitted(self)
        index, time, covariates = self._read_at(at, "roc", self._placements["terms"])
        return summarise(map(quantity, self._distributions(time, covariates)), index, level)

    def _distributions(self, time: NDArray, covariates: NDArray) -> Iterator[Placements]:
        terms, draws = self._placements["terms"], self._placements["draws"]
        sds, weights = mixture(draws["sigma"], draws["sigma_u"], draws["df"])
        for k in range(len(time)):
            mean, relative = locate(terms, draws, time[[k]], covariates[[k]])
            yield Placements(self._link, mean, relative * sds, weights)

    def _read_at(self, at: Any, stage: str, terms: Terms) -> tuple[pd.Index, NDArray, NDArray]:
        """Return the index of a result, and its rows' times and covariates for one stage."""
        timed = terms["span"][0] < terms["span"][1]
        frame = as_frame(at)
        if frame is None:
            index, time = self._read_times(at, timed)
        else:
            index, time = pd.MultiIndex.from_frame(frame), np.zeros(len(frame))
            index = index if index.nlevels > 1 else index.get_level_values(0)
            if timed:
                table = self._table(frame)
                time = table.numbers(measure_of(table, str(self.time)))
        if timed:
            self._check_times(time, terms)
        return index, time, self._read_covariates(frame, stage, len(time))

    def _table(self, frame: pd.DataFrame) -> Table:
        return Table(
            frame,
            columns=self.columns,
            unit=self.unit,
            ga_format=self.ga_format,
            on_invalid="raise",
        )

    def _read_covariates(self, frame: pd.DataFrame | None, stage: str, n: int) -> NDArray:
        encoding = self._encodings[stage]
        if frame is None:
            return np.zeros((n, len(covariate_names(encoding))))
        return encode_covariates(self._table(frame), encoding)

    def _read_times(self, at: Any, timed: bool) -> tuple[pd.Index, NDArray]:
        if at is None:
            if timed:
                raise ValueError("at must list the times, such as at=[25, 33].")
            return pd.Index(["all"]), np.zeros(1)
        if self.time is None:
            raise ValueError("The model has no time, so at must be None or a frame of covariates.")
        if np.ndim(at) > 1 or isinstance(at, Mapping):
            raise ValueError("at must be a list of times, or a DataFrame of times and covariates.")
        index = pd.Index(at if np.ndim(at) else [at], name=self.time)
        if self._time_is_ga:
            return index, parse_gestational_age(index.to_numpy(), ga_format=self.ga_format)
        return index, index.to_numpy(dtype=float)

    def _check_times(self, time: NDArray, terms: Terms) -> None:
        possible = np.isfinite(time)
        if self._time_is_ga:
            possible &= (time >= MEASURES["ga"].lowest) & (time <= MEASURES["ga"].highest)
        if not possible.all():
            kind = "gestational ages in weeks" if self._time_is_ga else "finite times"
            raise ValueError(f"at must hold {kind}, not {time[~possible][0]:g}.")
        if len(terms["levels"]) and len(unseen := np.setdiff1d(time, terms["levels"])):
            raise ValueError(
                f"Time is categorical, with the values {terms['levels'].tolist()}, so nothing can "
                f"be said at {unseen[0]:g}."
            )
        first, last = terms["span"]
        if len(outside := time[(time < first) | (time > last)]):
            message = (
                f"{len(outside)} of the times, such as {outside[0]:g}, lie outside the observed "
                f"{first:g} to {last:g}, so the result is extrapolated."
            )
            warnings.warn(message, ExtrapolationWarning, stacklevel=5)
