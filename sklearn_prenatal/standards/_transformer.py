"""Centiles and z-scores as a pipeline step."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._validation import NONE, instance_of, one_of
from ..tables import (
    DOPPLER,
    MEASURES,
    AgeFormat,
    Table,
    column_name,
    dated_by,
    fitted_columns,
    input_names,
    parse_sex,
    read_input,
    scan_pairs,
)
from ._arguments import age_of, chartable
from ._catalogue import standard
from ._chart import GrowthChart, warn_of_gaps
from ._cohort import find_outliers, fit_centiles
from ._tabulated import read_centiles

_COHORT_MARGIN = 1.0  # weeks, so that the last delivery of a held-out fold still has a centile
_OPTIONS = NONE | instance_of(Mapping, "a dict")

type Pairs = dict[str, tuple[NDArray, NDArray]]  # by measure: ages and values, as (visits, n)


class CentileTransformer(TransformerMixin, Estimator):
    """Add each size's z-score or centile, as columns ``<measure>_z_<visit>``.

    Scans are dated by ``ga`` and newborn sizes by ``ga_delivery``, or by the dates that give them.
    A ``sex`` column is read where the chart has curves by sex. A size outside the chart's weeks
    gives NaN, and one warning counts such cases by cause. `fit` refuses estimated weights that the
    table's measurements show to be by another formula than the chart's.

    An array without names is read as pairs of an age in weeks and a size of one measure. Each
    size is replaced by its score, and an odd last column passes through.

    Parameters
    ----------
    chart : str or GrowthChart, default="intergrowth_2020"
        A name from :func:`growth_charts`; ``"cohort"``, to fit charts to the training rows, which
        reach one week beyond their ages; or a :class:`GrowthChart`, with its own settings.
    measures : str or list of str, optional
        What to score. By default, every size and Doppler index in the table that the chart covers.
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
        Your column names, mapped to the library's, as in ``{"FL_Rt": "fl"}``. A name
        mapped to None is not read.
    ga_format : {"auto", "decimal", "weeks.days"} or dict, default="auto"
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
        Number of columns seen at fit.

    See Also
    --------
    GrowthChart : Look up single sizes, or fit a chart to keep.
    growth_charts : The published charts.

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

    _parameter_rules: ClassVar = {
        "chart": instance_of(str | GrowthChart, "a name or a GrowthChart"),
        "output": one_of("z", "centile"),
        "chart_params": _OPTIONS,
        "chart_columns": _OPTIONS,
        "sex_codes": _OPTIONS,
    }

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
        columns: Mapping[str, str | None] | None = None,
        ga_format: AgeFormat = "auto",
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
        self._check_parameters()
        table = self._table(X, reset=True)
        self.measures_ = self._choose_measures(table)
        self.tables_: dict[str, pd.DataFrame] = {}
        if self.chart == "cohort":
            male = self._male(table)
            for measure, (weeks, sizes) in self._read(table).items():
                kept = np.where(find_outliers(measure, weeks, sizes), np.nan, sizes)
                self.tables_[measure] = fit_centiles(
                    measure, weeks, kept, male, margin=_COHORT_MARGIN
                )
        self._centiles = {m: read_centiles(frame, m) for m, frame in self.tables_.items()}
        charts = [self._chart(measure, table) for measure in self.measures_]
        for chart in charts:
            chart.check_formula(table)
        if any(chart.uses_sex for chart in charts):
            self._refuse_near_misses(table, ["sex"])
        if charts[0].needs_sex and not table.has("sex"):
            raise ValueError(
                f"The chart {charts[0].name!r} needs a 'sex' column. Add one, or pass "
                "chart_params={'unknown_sex': 'average'}."
            )
        if taken := [stem for stem in map(self._stem, self.measures_) if table.has(stem)]:
            raise ValueError(f"The table already has {taken[0]!r} columns. Drop or rename them.")
        self.score_columns_ = self._score_names(table)
        return self

    def transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return the fitted columns of `X`, and any further visits, followed by the scores."""
        check_is_fitted(self)
        table = fitted_columns(self, self._table(X))
        scores = np.vstack(self._look_up(table, GrowthChart.to_z, self._read(table)))
        scores = scores if self.output == "z" else 100 * ndtr(scores)
        sizes = [position for m in self.measures_ for position in table.locate(m).values()]
        return table.beside(scores.T, self._score_names(table), in_place_of=sizes)

    def inverse_transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return the fitted columns, with the sizes that the scores in `X` stand for.

        Where a score is NaN, the size in `X`, if there is one, stays.
        """
        check_is_fitted(self)
        names = [*input_names(self), *self.score_columns_]
        table = self._table(X, scored=True)
        table = fitted_columns(self, table, names=names, optional=self.measures_)
        given: Pairs = {}
        for measure in self.measures_:
            stem, age = self._stem(measure), age_of(measure)
            read = table.read([age, stem])
            at = [visit in table.visits(stem) for visit in table.visits(age, stem)]
            scores = read[stem].T[at]
            given[measure] = read[age].T[at], scores if self.output == "z" else ndtri(scores / 100)
        results = self._look_up(table, GrowthChart.from_z, given)
        unscored = self._without_scores(table)
        frame = unscored.frame.copy()
        for measure, sizes in zip(self.measures_, results, strict=True):
            for visit, values in zip(table.visits(self._stem(measure)), sizes, strict=True):
                position = unscored.locate(measure)[visit]
                name = unscored.names[position]
                kept = unscored.read(values=[name], check=False)[name]
                values = np.where(np.isnan(values), kept, values)
                frame.isetitem(position, values / unscored.unit_of(position)[1])
        return table.as_given(frame)

    def get_chart(self, measure: str | None = None, X: ArrayLike | None = None) -> GrowthChart:
        """Return the chart of `measure`, by default the first; `X` gives the `chart_columns`."""
        check_is_fitted(self)
        (NONE | one_of(*self.measures_)).check("measure", measure)
        return self._chart(measure or self.measures_[0], None if X is None else self._table(X))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """Return the names of the columns that `transform` gives."""
        names = input_names(self, input_features)
        if hasattr(self, "feature_names_in_"):
            return np.array([*names, *self.score_columns_], dtype=object)
        names = names.copy()
        names[1::2] = self.score_columns_
        return names

    def _check_parameters(self) -> None:
        """Also refuse the chart's options that would have no effect."""
        super()._check_parameters()
        given = [*(self.chart_params or ()), *(self.chart_columns or ())]
        if given and isinstance(self.chart, GrowthChart):
            raise ValueError(f"A GrowthChart brings its own options, so give it {given} itself.")
        if twice := sorted({name for name in given if given.count(name) > 1}):
            raise ValueError(f"{twice} are in both chart_params and chart_columns. Keep one.")
        if self._chart_setting("ga_format") not in (None, "auto", self.ga_format):
            raise ValueError("The table's ages are read by CentileTransformer's own ga_format.")
        if self.sex_codes and self._chart_setting("sex_codes") not in (None, self.sex_codes):
            raise ValueError("sex_codes differs from the chart's own. Give it once.")

    def _chart_setting(self, name: str) -> Any:
        if isinstance(self.chart, GrowthChart):
            return getattr(self.chart, name)
        return (self.chart_params or {}).get(name)

    def _stem(self, measure: str) -> str:
        return f"{measure}_{self.output}"

    def _score_names(self, table: Table) -> list[str]:
        return [column_name(self._stem(m), at) for m in self.measures_ for at in table.visits(m)]

    def _candidates(self) -> list[str]:
        """List the measures that were asked for, or else those that the chart covers."""
        if self.measures is not None:
            asked = [self.measures] if isinstance(self.measures, str) else self.measures
            return list(dict.fromkeys(map(chartable, asked)))
        if isinstance(self.chart, GrowthChart):
            return [self.chart.measure]
        if self.chart == "cohort":
            return [name for name in MEASURES if dated_by(name)]
        return list(standard(self.chart).measures)

    def _table(self, X: ArrayLike, *, reset: bool = False, scored: bool = False) -> Table:
        def name_pairs(n_columns: int) -> Sequence[str]:
            measures = self._candidates()
            weights = [name for name in ("efw", "birth_weight") if name in measures]
            if weights and self.measures is None:
                measures = [weights[0]]
            if len(measures) != 1:
                raise ValueError(f"An array holds one measure: name one of {measures}.")
            second = self._stem(measures[0]) if scored else measures[0]
            return scan_pairs(second, age_of(measures[0]))(n_columns // 2 * 2)

        return read_input(
            self, X, reset=reset, min_features=2, positional=name_pairs, check_unnamed=True
        )

    def _refuse_near_misses(self, table: Table, uses: Sequence[str]) -> None:
        table.refuse_near_misses(uses, known=(self.chart_columns or {}).values())

    def _choose_measures(self, table: Table) -> list[str]:
        candidates = self._candidates()
        # Doppler indices are extras on a chart of sizes, and their short names resemble too much.
        self._refuse_near_misses(table, [m for m in candidates if m not in DOPPLER] or candidates)
        chosen = [name for name in candidates if self.measures is not None or table.has(name)]
        if not chosen:
            advice = " Put an EFWTransformer before this step." if "efw" in candidates else ""
            raise ValueError(f"The chart scores {candidates}, but is given none of these.{advice}")
        if isinstance(self.chart, GrowthChart) and chosen != [self.chart.measure]:
            raise ValueError(f"The chart scores {self.chart.measure!r}, not {chosen}.")
        needed = [*chosen, *map(age_of, chosen)]
        self._refuse_near_misses(table, needed)
        for name in needed:
            if not table.has(name):
                table.locate(name)  # raises, with the way out
        return chosen

    def _chart(self, measure: str, table: Table | None) -> GrowthChart:
        if isinstance(self.chart, GrowthChart):
            chart = copy(self.chart)
            chart.sex_codes = self.sex_codes or chart.sex_codes
            return chart
        options: dict[str, Any] = {"sex_codes": self.sex_codes, "ga_format": self.ga_format}
        options |= self.chart_params or {}
        for option, name in (self.chart_columns or {}).items():
            if table is None:
                raise ValueError("chart_columns needs a table with named columns.")
            options[option] = table.column(name)
        return GrowthChart(self._centiles.get(measure, self.chart), measure, **options)

    def _male(self, table: Table) -> NDArray:
        if not table.has("sex"):
            self._refuse_near_misses(table, ["sex"])
            return np.array(np.nan)
        return parse_sex(table.column("sex"), self.sex_codes or self._chart_setting("sex_codes"))

    def _read(self, table: Table) -> Pairs:
        """Read every size in one call, so that impossible ones bring one warning."""
        repeated = [m for m in self.measures_ if age_of(m) == "ga" or table.visits(m) != [None]]
        scans = list(dict.fromkeys([*repeated, *map(age_of, repeated)]))
        once = filter(table.has, [*self.measures_, "ga_delivery"])
        read = table.read(scans, [name for name in once if name not in scans])
        visits, pairs = table.visits(*scans), {}
        for measure in self.measures_:
            ages, sizes = read[age_of(measure)], read[measure]
            if measure in scans:
                at = [visits.index(visit) for visit in table.visits(measure)]
                pairs[measure] = ages.T[at], sizes.T[at]
            else:
                pairs[measure] = ages[None], sizes[None]
        return pairs

    def _without_scores(self, table: Table) -> Table:
        """Drop the scores. One whose size has no column becomes that column, blank."""
        frame = table.frame
        for measure in self.measures_:
            held = table.locate(measure) if table.has(measure) else {}
            for visit, position in table.locate(self._stem(measure)).items():
                name = table.names[position]
                if visit in held:
                    frame = frame.drop(columns=name)
                else:
                    frame = frame.assign(**{name: np.nan})
                    frame = frame.rename(columns={name: column_name(measure, visit)})
        return table.like(frame)

    def _look_up(self, table: Table, direction: Any, given: Pairs) -> list[NDArray]:
        charts = [self._chart(measure, table) for measure in self.measures_]
        male = self._male(table) if any(chart.uses_sex for chart in charts) else np.array(np.nan)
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
