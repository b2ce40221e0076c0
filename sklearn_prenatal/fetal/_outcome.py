"""Macrosomia, and large or small for gestational age, as labels."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._validation import require_target
from ..exceptions import MissingDataWarning
from ..standards import GrowthChart
from ..tables import MEASURES, Table, parse_sex, read_input
from ._records import read_births

_CENTILES = {"macrosomia": None, "lga": 90, "sga": 10}
_BIRTH_WEIGHT, _DELIVERY = MEASURES["birth_weight"], MEASURES["ga_delivery"]


class BirthWeightOutcome(Estimator):
    """The definition of an outcome. Fitted to one cohort, it can label another.

    A table needs `ga_delivery` for LGA and SGA. An array without names has that in its first
    column, and no sex.

    Parameters
    ----------
    kind : {"macrosomia", "lga", "sga"}, default="macrosomia"
        Over `grams`; above a centile for gestational age; or below one.
    chart : str or GrowthChart, default="cohort"
        The training cohort's own smoothed centiles, or a published chart of birth weight such as
        "intergrowth_newborn". Where sex is unknown, a chart without pooled curves gives the mean
        of the boys' and girls' cut-offs.
    centile : float, optional
        By default 90 for LGA and 10 for SGA.
    grams : float, default=4000
        The threshold of macrosomia.
    by_sex : bool, optional
        Whether centiles are by the `sex` column. By default a published chart's are, if there is
        such a column, and a cohort's are not.
    sex_codes : dict, optional
        The meaning of numeric codes, such as ``{1: "male", 2: "female"}``.
    columns : dict, optional
        The user's own names, mapped to the vocabulary.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        See :func:`~sklearn_prenatal.tables.parse_gestational_age`.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible values are treated as missing with a warning, or are an error.

    Attributes
    ----------
    cutoffs_ : DataFrame or None
        The cohort's own cut-offs in grams, by day: `ga_delivery`, `female`, `male` and `pooled`.
    uses_sex_ : bool
        Whether the cut-off depends on sex.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal.fetal import BirthWeightOutcome
    >>> X = pd.DataFrame({"ga_delivery": ["36+0", "41+0"], "sex": ["F", "M"]})
    >>> y = [3500, 3500]
    >>> BirthWeightOutcome("lga", chart="intergrowth_newborn").fit(X, y).label(X, y).tolist()
    [1, 0]
    """

    def __init__(
        self,
        kind: str = "macrosomia",
        *,
        chart: str | GrowthChart = "cohort",
        centile: float | None = None,
        grams: float = 4000,
        by_sex: bool | None = None,
        sex_codes: Mapping[Any, str] | None = None,
        columns: Mapping[str, str] | None = None,
        ga_format: str = "auto",
        on_invalid: str = "warn",
    ) -> None:
        self.kind = kind
        self.chart = chart
        self.centile = centile
        self.grams = grams
        self.by_sex = by_sex
        self.sex_codes = sex_codes
        self.columns = columns
        self.ga_format = ga_format
        self.on_invalid = on_invalid

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the cohort's centiles, if they are needed, from the birth weights `y` in grams."""
        table = self._settle(X)
        require_target(y)
        weeks, male = self._births(table)
        self._learn(weeks, male, read_births(table, y, weeks))
        return self

    def label(self, X: ArrayLike, y: ArrayLike) -> pd.Series:
        """Return 1 for a case and 0 otherwise; NaN, with a warning, where that cannot be told."""
        check_is_fitted(self)
        table = read_input(self, X, reset=False)
        weeks, male = self._births(table)
        labels = self._labels(weeks, male, read_births(table, y, weeks))
        index = table.frame.index if isinstance(table, Table) else None
        if n_unknown := np.isnan(labels).sum():
            causes = (
                "no birth weight" + ", no delivery date, or one outside the chart" * self._dated
            )
            message = f"{n_unknown} pregnancies have {causes}. Their label is NaN."
            warnings.warn(message, MissingDataWarning, stacklevel=2)
        return pd.Series(labels, index, float if n_unknown else int, name=self.kind)

    @property
    def _dated(self) -> bool:
        return self.kind != "macrosomia"

    @property
    def _is_own(self) -> bool:
        return self._dated and self.chart == "cohort"

    @property
    def _centile(self) -> Any:
        return _CENTILES[self.kind] if self.centile is None else self.centile

    def _settle(self, X: ArrayLike) -> Table | NDArray:
        """Check the parameters, and decide from the columns whether sex is used."""
        if self.kind not in list(_CENTILES):
            raise ValueError(f"The outcome must be one of {list(_CENTILES)}, not {self.kind!r}.")
        check_scalar(self.grams, "grams", Real, min_val=_BIRTH_WEIGHT.lowest)
        if self._dated:
            ends = (50, 99.9) if self.kind == "lga" else (1, 50)
            check_scalar(self._centile, "centile", Real, min_val=ends[0], max_val=ends[1])
        table = read_input(self, X, reset=True)
        self.cutoffs_: pd.DataFrame | None = None
        is_sexed = self._dated and not self._is_own and self._chart().uses_sex
        by_default = is_sexed and isinstance(table, Table) and table.has("sex")
        self.uses_sex_ = bool(by_default if self.by_sex is None else self.by_sex and self._dated)
        return table

    def _births(self, table: Table | NDArray, need_dates: bool = True) -> tuple[NDArray, NDArray]:
        """Read the weeks at delivery and who is a boy, as far as the outcome needs them."""
        weeks = male = np.full(len(table), np.nan)
        if not isinstance(table, Table):
            return table[:, 0] if self._dated else weeks, male
        if self._dated and (need_dates or table.has("ga_delivery")):
            weeks = table.numbers("ga_delivery")
        if self.uses_sex_:
            male = parse_sex(table.column("sex"), self.sex_codes)
        return weeks, male

    def _learn(self, weeks: NDArray, male: NDArray, grams: NDArray) -> None:
        if self._is_own:
            ends = (_DELIVERY.lowest, _DELIVERY.highest)
            chart = GrowthChart.from_cohort(
                weeks, grams, male=male, ga_range=ends, ga_format="decimal"
            )
            days = np.arange(7 * ends[0], 7 * ends[1] + 1) / 7
            cutoffs = chart.cutoff(self._centile, days[:, None], [0, 1, np.nan])
            names = ["ga_delivery", "female", "male", "pooled"]
            self.cutoffs_ = pd.DataFrame(np.column_stack([days, cutoffs]), columns=names)

    def _chart(self) -> GrowthChart:
        if not isinstance(self.chart, GrowthChart):
            return GrowthChart(self.chart, "birth_weight", unknown_sex="average")
        if self.chart.measure not in ("birth_weight", "efw"):
            raise ValueError(f"chart must be a chart of weight, not of {self.chart.measure!r}.")
        return self.chart

    def _cutoff(self, weeks: NDArray, male: NDArray) -> NDArray:
        if not self._dated:
            return np.full(weeks.shape, float(self.grams))
        if not self._is_own:
            return self._chart().cutoff(self._centile, weeks, male)
        if self.cutoffs_ is None:
            raise ValueError("The cohort's centiles are unknown: it had too few delivery dates.")
        days, *by_sex = self.cutoffs_.to_numpy().T
        girls, boys, pooled = (np.interp(weeks, days, cutoffs) for cutoffs in by_sex)
        return np.where(male == 1, boys, np.where(male == 0, girls, pooled))

    def _labels(self, weeks: NDArray, male: NDArray, grams: NDArray) -> NDArray:
        excess = grams - self._cutoff(weeks, male)
        return np.where(np.isnan(excess), np.nan, excess < 0 if self.kind == "sga" else excess > 0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags


def birth_weight_outcome(
    birth_weight: ArrayLike, X: Any = None, outcome: str = "macrosomia", **options: Any
) -> pd.Series:
    """Label births as macrosomic, or as large or small for gestational age.

    Parameters
    ----------
    birth_weight : array-like of shape (n,)
        In grams.
    X : DataFrame, optional
        The same pregnancies, with `ga_delivery` and perhaps `sex`. Macrosomia needs none.
    outcome : {"macrosomia", "lga", "sga"}, default="macrosomia"
        Over 4000 g, above the 90th centile, or below the 10th.
    **options
        For :class:`BirthWeightOutcome`, such as ``chart="intergrowth_newborn"``. The default
        chart is the cohort's own.

    Returns
    -------
    Series
        1 for a case and 0 otherwise; NaN, with a warning, where that cannot be told.

    Examples
    --------
    >>> from sklearn_prenatal.fetal import birth_weight_outcome
    >>> birth_weight_outcome([3200, 4000, 4350]).tolist()
    [0, 0, 1]
    """
    if isinstance(X, str):
        raise TypeError(f"X is the table of pregnancies; write outcome={X!r}.")
    if X is None:
        X = pd.DataFrame({"birth_weight": birth_weight})
    definition = BirthWeightOutcome(outcome, **options)
    with warnings.catch_warnings(action="ignore"):  # labelling tells of the same values
        definition.fit(X, birth_weight)
    return definition.label(X, birth_weight)
