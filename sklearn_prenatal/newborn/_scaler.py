"""Fencing, logging and Pareto scaling of screening analytes."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._validation import FLAG, number, one_of
from .._warnings import warn
from ..exceptions import ExtrapolationWarning, InvalidValueError
from ..tables import Table, as_frame, as_table, column_name, input_names, parse_name
from ._columns import read_later_table, read_training_table, roles

_STATISTICS = ["lower", "upper", "zero", "center", "scale", "heavier_mean", "heavier_sd"]
_ENOUGH_ROWS = 20  # to tell another unit from a few extreme babies
_FEWEST_TO_RESCALE = 30  # below this a mean is off by a fifth of an SD, and quartiles by more


def _statistics(x: NDArray, role: str, k: float, heavier: NDArray) -> tuple[float, ...]:
    """Return a column's row of `statistics_`."""
    known = ~np.isnan(x)
    x, heavier = x[known], heavier[known]
    positive = x[x > 0]
    lower, upper, zero = 0.0, np.inf, np.nan
    if role != "birth_weight" and positive.size:
        q1, q3 = np.quantile(positive, [0.25, 0.75])
        if q3 > q1:  # tied quartiles would fence off all variation
            lower, upper = max(q1 - k * (q3 - q1), 0.0), q3 + k * (q3 - q1)
    if role == "analyte":
        zero = max(positive.min(), lower) / 2 if positive.size else 1.0
        lower = max(lower, zero)
        x = np.log(np.where(x > 0, x.clip(lower, upper), zero))
    else:
        x = x.clip(lower, upper)
    center = x.mean() if x.size else 0.0
    scale = np.sqrt(x.std(ddof=1)) if x.size and x.max() > x.min() else 1.0
    of_heavier = x.compress(heavier)
    heavier_mean = (of_heavier.mean() - center) / scale if of_heavier.size else np.nan
    heavier_sd = of_heavier.std(ddof=1) if of_heavier.size and np.ptp(of_heavier) else np.nan
    return lower, upper, zero, center, scale, heavier_mean, heavier_sd


class TukeyParetoScaler(TransformerMixin, Estimator):
    """Hold analytes within Tukey's fences, take logs, and divide by the root of the SD.

    The fences are Q1 - k IQR and Q3 + k IQR of a column's positive values, and are left out where
    the quartiles tie. A zero lies below the detection limit, and counts as half the least fenced
    value of the training cohort. NaN stays NaN.

    Three columns are no analytes. ``birth_weight`` is checked and scaled, but not fenced or
    logged; ``hb_ratio`` is not logged; ``sex`` passes through. If the training table has any of
    them, later tables are matched by name, whatever their order, case and punctuation. Otherwise
    they must have the same columns in the same order, as elsewhere in scikit-learn. In an array
    without names every column is an analyte. Ids, dates, columns of words and facts of the birth,
    such as a ``preterm`` flag, are left out of the output unless they are in `covariates`.

    Parameters
    ----------
    k : float, default=3.0
        Distance from quartile to fence, in interquartile ranges.
    negative : {"raise", "zero", "missing"}, default="raise"
        What a negative analyte means: a mistake, a level below the detection limit (the paper's
        reading), or a code for no result.
    covariates : list of str, default=()
        Further columns that pass through.
    columns : dict, optional
        Your column names, mapped to the library's, as in ``{"Wt": "birth_weight"}``. A name
        mapped to None is left out. The output has the new names.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible weights, infinities and text become NaN with a warning, or an error.

    Attributes
    ----------
    statistics_ : pandas.DataFrame
        For each scaled column: the ``lower`` and ``upper`` bounds, the value that stands in for
        ``zero`` (NaN where no log is taken), and the ``center`` and ``scale`` applied last.
        ``heavier_mean`` (scaled) and ``heavier_sd`` (not) describe the heavier half of the babies,
        for :func:`rescale_for_laboratory`.
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        Number of columns seen at fit.

    See Also
    --------
    SplineElasticNetGA : The step after this one.
    rescale_for_laboratory : Adapt a whole pipeline to another laboratory's assays.

    References
    ----------
    Hawken et al. (2021). External validation of machine learning models including newborn
    metabolomic markers for postnatal gestational age estimation in East and South-East Asian
    infants. Gates Open Research.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal import TukeyParetoScaler
    >>> X = pd.DataFrame({"TSH": [0, 2, 3, 4, 5, 900, None], "C5": 0.1, "sex": list("MFMFMFM")})
    >>> scaler = TukeyParetoScaler().fit(X)
    >>> scaler.transform(X).round(2).tail(3)
        TSH   C5 sex
    4  0.46  0.0   M
    5  1.33  0.0   F
    6   NaN  0.0   M
    >>> scaler.inverse_transform(scaler.transform(X))["TSH"].round(2).tolist()
    [0.0, 2.0, 3.0, 4.0, 5.0, 11.0, nan]
    """

    _parameter_rules: ClassVar = {"k": number(0), "negative": one_of("raise", "zero", "missing")}

    def __init__(
        self,
        *,
        k: float = 3.0,
        negative: str = "raise",
        covariates: Sequence[str] = (),
        columns: Mapping[str, str | None] | None = None,
        on_invalid: str = "warn",
    ) -> None:
        self.k = k
        self.negative = negative
        self.covariates = covariates
        self.columns = columns
        self.on_invalid = on_invalid

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn each column's fences, centre and scale; `y` is ignored."""
        self._fit(X)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> pd.DataFrame | NDArray:
        """Fit and transform, reading `X` and reporting its faults only once."""
        return self._scale(*self._fit(X))

    def transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return the fitted columns of `X`, scaled by the training cohort's statistics."""
        check_is_fitted(self)
        table = read_later_table(self, X, self._columns)
        values = self._values(table)
        self._warn_of_another_unit(values)
        return self._scale(table, values)

    def inverse_transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return scaled values to their units. A value that was fenced comes back as the fence."""
        check_is_fitted(self)
        names = self.get_feature_names_out()
        frame = as_frame(X)
        table = as_table(pd.DataFrame(X, columns=names) if frame is None else frame[names])
        table.is_named = hasattr(self, "feature_names_in_")
        values = np.array(table.own_numbers(self._scaled, ranges=False))
        _, _, zero, center, scale = self.statistics_.to_numpy().T[:5, :, None]
        values = values.reshape(len(zero), len(table)) * scale + center
        np.exp(values, out=values, where=~np.isnan(zero))
        values[values <= zero * (1 + 1e-9)] = 0.0
        return self._assemble(table, values, np.array(self._columns, dtype=object))

    def rescale(self, X: ArrayLike, *, align: str = "heavier", birth_weight: bool = False) -> Self:
        """Take the statistics of another laboratory's newborns `X`, in place.

        The options are those of :func:`rescale_for_laboratory`, which changes a copy.
        """
        check_is_fitted(self)
        one_of("heavier", "all").check("align", align)
        FLAG.check("birth_weight", birth_weight)
        values = self._values(read_later_table(self, X, self._columns))
        changed = np.array([birth_weight or role != "birth_weight" for role in self._roles], bool)
        counts = pd.Series((~np.isnan(values)).sum(axis=1), self.statistics_.index)[changed]
        if (counts < _FEWEST_TO_RESCALE).any():
            raise ValueError(
                f"Rescaling needs {_FEWEST_TO_RESCALE} values of each analyte, but "
                f"{counts.idxmin()!r} has {counts.min()}. For one that is not measured, call "
                "refit_for_laboratory first."
            )
        own, trained = self._learn(values), self.statistics_
        mean = own["center"] + own["heavier_mean"] * own["scale"]
        if align == "heavier":
            # The SD of everyone would also grow with the share of preterm births.
            scale = trained["scale"] * np.sqrt(own["heavier_sd"] / trained["heavier_sd"])
            own["scale"] = scale.fillna(own["scale"])
        else:
            own["heavier_sd"] = trained["heavier_sd"] * (own["scale"] / trained["scale"]) ** 2
        # Without a log the root of the SD undoes only half of a change from fractions to percent.
        left = (trained["scale"] / trained["center"] * own["center"] / own["scale"]).abs()
        is_ratio = np.isin(self._roles, "hb_ratio") & left.between(1e-3, 1e3)
        own["scale"] *= 10 ** np.log10(left.where(is_ratio, 1)).round()
        if align == "heavier":
            own["center"] = (mean - trained["heavier_mean"] * own["scale"]).fillna(own["center"])
        own["heavier_mean"] = trained["heavier_mean"]
        self.statistics_.loc[changed] = own.loc[changed]
        return self

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """Return the names of the columns that `transform` gives."""
        names = dict(zip(input_names(self), input_names(self, input_features), strict=True))
        return np.array([self._renamed.get(name, names[name]) for name in self._columns], object)

    def _fit(self, X: ArrayLike) -> tuple[Table, NDArray]:
        self._check_parameters()
        table = read_training_table(self, X)
        self._columns, found = table.names, roles(table, self.covariates)
        self._renamed = {
            name: column_name("_".join(filter(None, [column.measure, column.unit])), column.visit)
            for name, column in zip(table.names, table.columns, strict=True)
            if column != parse_name(name)
        }
        self._scaled = [p for p, role in enumerate(found) if role not in ("sex", "covariate")]
        self._roles = [found[position] for position in self._scaled]
        values = self._values(table)
        self.statistics_ = self._learn(values)
        return table, values

    def _names(self) -> list[str]:
        return [self._columns[position] for position in self._scaled]

    def _learn(self, values: NDArray) -> pd.DataFrame:
        by_role = list(zip(values, self._roles, strict=True))
        grams = next((x for x, role in by_role if role == "birth_weight"), None)
        heavier = np.zeros(values.shape[1], dtype=bool)
        if grams is not None and not np.isnan(grams).all():
            heavier = grams >= np.nanmedian(grams)
        rows = [_statistics(x, role, self.k, heavier) for x, role in by_role]
        return pd.DataFrame(rows, index=self._names(), columns=_STATISTICS, dtype=float)

    def _values(self, table: Table) -> NDArray:
        """Copy the columns to scale into the rows of an array, settling negative values."""
        values = np.array(table.own_numbers(self._scaled)).reshape(len(self._scaled), len(table))
        negative = values < 0
        if self.negative == "raise" and negative.any():
            counts = zip(self._names(), negative.sum(axis=1), strict=True)
            where = [f"{count} in {name!r}" for name, count in counts if count]
            raise InvalidValueError(
                f"Negative values in data: {', '.join(where[:8])}. Say what they mean, with "
                "negative='zero' (below the detection limit) or negative='missing'."
            )
        values[negative] = 0.0 if self.negative == "zero" else np.nan
        return values

    def _warn_of_another_unit(self, values: NDArray) -> None:
        if values.shape[1] < _ENOUGH_ROWS:
            return
        lower, upper = self.statistics_.to_numpy().T[:2, :, None]
        measured = values > 0
        beyond = (measured & ((values < lower) | (values > upper))).sum(axis=1)
        most = beyond > np.maximum(measured.sum(axis=1), _ENOUGH_ROWS) / 2
        if most.any():
            warn(
                f"Most values of {self.statistics_.index[most].tolist()} lie beyond the training "
                "cohort's fences. If the unit or the assay differs, convert them or see "
                "newborn.rescale_for_laboratory.",
                ExtrapolationWarning,
            )

    def _scale(self, table: Table, values: NDArray) -> pd.DataFrame | NDArray:
        lower, upper, zero, center, scale = self.statistics_.to_numpy().T[:5, :, None]
        logged = ~np.isnan(zero)
        undetected = (values == 0) & logged
        values.clip(lower, upper, out=values)
        np.copyto(values, zero, where=undetected)
        np.log(values, out=values, where=logged)
        values -= center
        values /= scale
        return self._assemble(table, values, self.get_feature_names_out())

    def _assemble(self, table: Table, values: NDArray, names: NDArray) -> pd.DataFrame | NDArray:
        frame = pd.DataFrame(values.T, table.frame.index, names[self._scaled], copy=False)
        for position in sorted(set(range(len(names))) - set(self._scaled)):
            frame.insert(position, names[position], table.frame.iloc[:, position].array)
        return table.as_given(frame)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.positive_only = self.negative == "raise"
        return tags
