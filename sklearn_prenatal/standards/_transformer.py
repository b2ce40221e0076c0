"""Centiles and z-scores as a pipeline step."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from ..tables import (
    MEASURES,
    Table,
    column_name,
    dated_by,
    fitted_columns,
    input_names,
    parse_sex,
    read_input,
)
from ._arguments import chartable, read_arguments
from ._catalogue import standard
from ._chart import GrowthChart, warn_of_gaps
from ._cohort import fit_centiles
from ._tabulated import read_centiles

_COHORT_MARGIN = 1.0  # weeks, so that the last delivery of a held-out fold still has a centile


class CentileTransformer(TransformerMixin, Estimator):
    """Add each size's z-score or centile, as columns ``<measure>_z_<visit>``.

    Scans are dated by ``ga`` and newborn sizes by ``ga_delivery``. A ``sex`` column is read where
    the chart has curves by sex. A size outside the chart's weeks gives NaN, and one warning counts
    such cases by cause.

    An array without names is read as pairs of an age in weeks and a size of one measure. Each
    size is replaced by its score, and an odd last column passes through.

    Parameters
    ----------
    chart : str or GrowthChart, default="intergrowth_2020"
        A name from :func:`growth_charts`; ``"cohort"``, to fit charts to the training rows, which
        reach one week beyond their ages; or a :class:`GrowthChart`, with its own settings.
    measures : str or list of str, optional
        What to score. By default, every size in the table that the chart covers.
    output : {"z", "centile"}, default="z"
        The score, which also names the columns. Centiles run from 0 to 100.
    chart_params : dict, optional
        Arguments of :class:`GrowthChart`, such as ``{"unknown_sex": "average"}``.
    chart_columns : dict, optional
        Options that differ between pregnancies, mapped to the column that holds them, such as
        ``{"group": "ethnicity"}``.
    sex_codes : dict, optional
        The meaning of numeric codes, such as ``{1: "male", 2: "female"}``.
    unit : {"mm", "cm"}, default="mm"
        The unit of lengths whose column name states none.
    columns : dict, optional
        The user's own names, mapped to the vocabulary.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        See :func:`~sklearn_prenatal.tables.parse_gestational_age`.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible values become NaN with a warning, or an error.

    Attributes
    ----------
    measures_ : list of str
        The measures that are scored.
    score_columns_ : list of str
        The names of the columns that are added.
    tables_ : dict of DataFrame
        With ``chart="cohort"``, each measure's centiles by day. Otherwise empty.
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        Their number.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal import CentileTransformer
    >>> scans = pd.DataFrame({"ga": ["32+0", "40+0"], "efw": [1556, 2888]})
    >>> CentileTransformer(output="centile").fit_transform(scans).round()
         ga   efw  efw_centile
    0  32+0  1556         10.0
    1  40+0  2888         10.0
    """

    def __init__(
        self,
        chart: str | GrowthChart = "intergrowth_2020",
        *,
        measures: str | Sequence[str] | None = None,
        output: str = "z",
        chart_params: Mapping[str, Any] | None = None,
        chart_columns: Mapping[str, str] | None = None,
        sex_codes: Mapping[Any, str] | None = None,
        unit: str = "mm",
        columns: Mapping[str, str] | None = None,
        ga_format: str = "auto",
        on_invalid: str = "warn",
    ) -> None:
        self.chart = chart
        self.measures = measures
        self.output = output
        self.chart_params = chart_params
        self.chart_columns = chart_columns
        self.sex_codes = sex_codes
        self.unit = unit
        self.columns = columns
        self.ga_format = ga_format
        self.on_invalid = on_invalid

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Settle the measures, and fit the cohort's charts if asked to; `y` is ignored."""
        if self.output not in ("z", "centile"):
            raise ValueError(f"output must be 'z' or 'centile', not {self.output!r}.")
        if not isinstance(self.chart, str | GrowthChart):
            raise TypeError(f"chart must be a name or a GrowthChart, not {type(self.chart)}.")
        table = read_input(self, X, reset=True, min_features=2)
        self.measures_ = self._choose_measures(table)
        self.tables_: dict[str, pd.DataFrame] = {}
        if self.chart == "cohort":
            male = self._male(table, is_used=True)
            for measure, (weeks, sizes) in self._read(table).items():
                self.tables_[measure] = fit_centiles(weeks, sizes, male, margin=_COHORT_MARGIN)
        self._centiles = {m: read_centiles(frame, m) for m, frame in self.tables_.items()}
        charts = [self._chart(measure, table) for measure in self.measures_]
        if charts[0].needs_sex and not (isinstance(table, Table) and table.has("sex")):
            raise ValueError(
                f"The chart {charts[0].name!r} needs a 'sex' column. Add one, or pass "
                "chart_params={'unknown_sex': 'average'}."
            )
        stems = [f"{measure}_{self.output}" for measure in self.measures_]
        if not isinstance(table, Table):
            self.score_columns_ = [f"{stems[0]}_{pair + 1}" for pair in range(table.shape[1] // 2)]
            return self
        if taken := [stem for stem in stems if table.has(stem)]:
            raise ValueError(f"The table already has {taken[0]!r} columns. Drop or rename them.")
        self.score_columns_ = [
            column_name(stem, visit)
            for measure, stem in zip(self.measures_, stems, strict=True)
            for visit in table.visits(measure)
        ]
        return self

    def transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return the fitted columns of `X`, followed by the scores."""
        check_is_fitted(self)
        table = read_input(self, X, reset=False)
        if isinstance(table, Table):
            table = fitted_columns(table, self.feature_names_in_)
        scores = np.vstack(self._look_up(table, GrowthChart.to_z, self._read(table)))
        scores = scores if self.output == "z" else 100 * ndtr(scores)
        if not isinstance(table, Table):
            return _with_sizes(table, scores)
        return table.beside(scores.T, self.score_columns_)

    def inverse_transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return the fitted columns, with the sizes that the scores in `X` stand for.

        Where a score is NaN, the size in `X`, if there is one, stays.
        """
        check_is_fitted(self)
        table = read_input(self, X, reset=False)
        if not isinstance(table, Table):
            given = {self.measures_[0]: (table.T[:-1:2], self._as_z(table.T[1::2]))}
            sizes = self._look_up(table, GrowthChart.from_z, given)[0]
            return _with_sizes(table, sizes / MEASURES[self.measures_[0]].units.get(self.unit, 1))
        names = [*self.feature_names_in_, *self.score_columns_]
        table = fitted_columns(table, names, optional=self.measures_)
        given = {}
        for measure in self.measures_:
            stem, age = f"{measure}_{self.output}", dated_by(measure)
            read = table.read([age, stem])
            at = [visit in table.visits(stem) for visit in table.visits(age, stem)]
            given[measure] = read[age].T[at], self._as_z(read[stem].T[at])
        frame = table.frame.iloc[:, : self.n_features_in_].copy()
        results = self._look_up(table, GrowthChart.from_z, given)
        for measure, sizes in zip(self.measures_, results, strict=True):
            for visit, values in zip(table.visits(measure), sizes, strict=True):
                position = table.locate(measure)[visit]
                name = table.names[position]
                kept = table.read(values=[name], check=False)[name]
                values = np.where(np.isnan(values), kept, values)
                frame.isetitem(position, values / table.unit_of(position)[1])
        return frame

    def get_chart(self, measure: str | None = None, X: ArrayLike | None = None) -> GrowthChart:
        """Return the chart of `measure`, by default the first; `X` gives the `chart_columns`."""
        check_is_fitted(self)
        if measure is not None and measure not in self.measures_:
            raise ValueError(f"measure must be one of {self.measures_}, not {measure!r}.")
        table = None if X is None else read_input(self, X, reset=False)
        return self._chart(measure or self.measures_[0], table)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """Return the names of the columns that `transform` gives."""
        names = input_names(self, input_features)
        if hasattr(self, "feature_names_in_"):
            return np.array([*names, *self.score_columns_], dtype=object)
        names = names.copy()
        names[1::2] = self.score_columns_
        return names

    def _choose_measures(self, table: Table | NDArray) -> list[str]:
        if isinstance(self.chart, GrowthChart):
            covered = [self.chart.measure]
        elif self.chart == "cohort":
            covered = [name for name in MEASURES if dated_by(name)]
        else:
            covered = list(standard(self.chart).measures)
        if self.measures is not None:
            asked = [self.measures] if isinstance(self.measures, str) else self.measures
            chosen = list(dict.fromkeys(map(chartable, asked)))
        elif isinstance(table, Table):
            chosen = [name for name in covered if table.has(name)]
        else:
            weights: list[str] = [name for name in ("efw", "birth_weight") if name in covered]
            chosen = weights[:1] or covered
        if not chosen or (isinstance(self.chart, GrowthChart) and chosen != covered):
            advice = " Put an EFWTransformer before this step." * ("efw" in covered)
            raise ValueError(f"The chart scores {covered}, but is given none of these.{advice}")
        if not isinstance(table, Table):
            if len(chosen) > 1:
                raise ValueError(f"An array without names holds one measure: name one of {chosen}.")
            return chosen
        for measure in chosen:
            table.locate(measure)
            table.locate(dated_by(measure))
        return chosen

    def _chart(self, measure: str, table: Table | NDArray | None) -> GrowthChart:
        if isinstance(self.chart, GrowthChart):
            return self.chart
        options: dict[str, Any] = {"sex_codes": self.sex_codes, "ga_format": self.ga_format}
        options |= self.chart_params or {}
        if self.chart_columns:
            if not isinstance(table, Table):
                raise ValueError("chart_columns needs a table with named columns.")
            options |= {key: table.column(name) for key, name in self.chart_columns.items()}
        chart = self._centiles[measure] if self._centiles else self.chart
        return GrowthChart(chart, measure, **options)

    def _male(self, table: Table | NDArray, is_used: bool) -> NDArray:
        if not (is_used and isinstance(table, Table) and table.has("sex")):
            return np.array(np.nan)
        codes = self.sex_codes or getattr(self.chart, "sex_codes", None)
        return parse_sex(table.column("sex"), codes)

    def _read(self, table: Table | NDArray) -> dict[str, tuple[NDArray, NDArray]]:
        """Give each measure's ages and sizes, as arrays of shape (visits, n)."""
        if not isinstance(table, Table):
            return {self.measures_[0]: self._read_array(table, self.measures_[0])}
        scans = [measure for measure in self.measures_ if dated_by(measure) == "ga"]
        births = [measure for measure in self.measures_ if measure not in scans]
        scans += ["ga"] * bool(scans)
        read = table.read(scans, births + ["ga_delivery"] * table.has("ga_delivery"))
        visits = table.visits(*scans)
        pairs = {}
        for measure in self.measures_:
            at = (
                [visits.index(visit) for visit in table.visits(measure)]
                if measure in scans
                else None
            )
            pairs[measure] = read[dated_by(measure)].T[at], read[measure].T[at]
        return pairs

    def _read_array(self, X: NDArray, measure: str) -> tuple[NDArray, NDArray]:
        age = dated_by(measure)
        options = {"unit": self.unit, "ga_format": self.ga_format, "on_invalid": self.on_invalid}
        read = read_arguments({age: X.T[:-1:2], measure: X.T[1::2]}, guess_unit=False, **options)
        return read[age], read[measure]

    def _as_z(self, scores: NDArray) -> NDArray:
        return scores if self.output == "z" else ndtri(scores / 100)

    def _look_up(
        self, table: Table | NDArray, direction: Any, given: dict[str, tuple[NDArray, NDArray]]
    ) -> list[NDArray]:
        charts = [self._chart(measure, table) for measure in self.measures_]
        male = self._male(table, any(chart.uses_sex for chart in charts))
        lookups = [
            (chart, direction(chart, values, weeks, male), values, weeks, male)
            for chart, (weeks, values) in zip(charts, given.values(), strict=True)
        ]
        warn_of_gaps(lookups)
        return [result for _, result, *_ in lookups]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _with_sizes(X: NDArray, replacements: NDArray) -> NDArray:
    result = X.copy()
    result[:, 1::2] = replacements.T
    return result
