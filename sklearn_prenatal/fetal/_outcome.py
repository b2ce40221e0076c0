"""Macrosomia, low birth weight, and large or small for gestational age, as labels."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._validation import FLAG, NONE, instance_of, number, one_of, require_target
from .._warnings import collect_warnings, warn
from ..exceptions import MissingDataWarning
from ..standards import GrowthChart
from ..tables import MEASURES, AgeFormat, Table, parse_sex, read_input, read_target

_CENTILES = {"lga": 90, "sga": 10}
_GRAMS = {"macrosomia": 4000, "low_birth_weight": 2500}
_BIRTH_WEIGHT, _DELIVERY = MEASURES["birth_weight"], MEASURES["ga_delivery"]

KIND = one_of(*_GRAMS, *_CENTILES)


class BirthWeightOutcome(Estimator):
    """The definition of an outcome. Fitted to one cohort, it can label another.

    A table needs `ga_delivery` for LGA and SGA. An array without names has that in its first
    column, and no sex. An option that the outcome has no use for is an error.

    Parameters
    ----------
    kind : {"macrosomia", "low_birth_weight", "lga", "sga"}, default="macrosomia"
        Over `grams`; under `grams`; above a centile for gestational age; or below one.
    chart : str or GrowthChart, default="cohort"
        The training cohort's own smoothed centiles, or a published chart of birth weight such as
        "intergrowth_newborn". Where sex is unknown, a chart without pooled curves gives the mean
        of the boys' and girls' cut-offs.
    centile : float, optional
        By default 90 for LGA and 10 for SGA.
    grams : float, optional
        By default 4000 for macrosomia and 2500 for low birth weight; 1500 gives very low.
    by_sex : bool, optional
        Whether centiles are by the `sex` column. By default a published chart's are, if there is
        such a column, and a cohort's are not.
    sex_codes : dict, optional
        The meaning of numeric codes, such as ``{1: "male", 2: "female"}``.
    columns : dict, optional
        Your column names, mapped to the package's, such as ``{"FL_Rt": "fl"}``. None dismisses a
        column that only resembles an input.
    ga_format : {"auto", "decimal", "weeks.days"} or dict, default="auto"
        Whether an age of 38.5 is 38 and a half weeks or 38+5, for all columns or for each.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible values are treated as missing with a warning, or are an error.

    Attributes
    ----------
    cutoffs_ : DataFrame or None
        The cohort's own cut-offs in grams, by day: `ga_delivery`, `female`, `male` and `pooled`.
    centile_ : float or None
        The centile in use, if any.
    uses_sex_ : bool
        Whether the cut-off depends on sex.

    See Also
    --------
    birth_weight_outcome : Labels one cohort in one call.
    BirthWeightClassifier : Predicts the outcome before birth.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal.fetal import BirthWeightOutcome
    >>> X = pd.DataFrame({"ga_delivery": ["36+0", "41+0"], "sex": ["F", "M"]})
    >>> y = [3500, 3500]
    >>> BirthWeightOutcome("lga", chart="intergrowth_newborn").fit(X, y).label(X, y).tolist()
    [1, 0]
    """

    _parameter_rules: ClassVar = {
        "kind": KIND,
        "chart": instance_of(str | GrowthChart, "a chart's name or a GrowthChart"),
        "grams": number(_BIRTH_WEIGHT.lowest, _BIRTH_WEIGHT.highest) | NONE,
        "by_sex": FLAG | NONE,
    }

    def __init__(
        self,
        kind: str = "macrosomia",
        *,
        chart: str | GrowthChart = "cohort",
        centile: float | None = None,
        grams: float | None = None,
        by_sex: bool | None = None,
        sex_codes: Mapping[Any, str] | None = None,
        columns: Mapping[str, str | None] | None = None,
        ga_format: AgeFormat = "auto",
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

    @property
    def uses_dates(self) -> bool:
        """Whether the cut-off depends on the age at delivery."""
        return self.kind in list(_CENTILES)

    @property
    def is_below(self) -> bool:
        """Whether the cases weigh less than the cut-off, and not more."""
        return self.kind in ("low_birth_weight", "sga")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the cohort's centiles, if they are needed, from the birth weights `y` in grams."""
        self._check_parameters()
        require_target(y)
        is_own = self.uses_dates and self.chart == "cohort"
        is_sexed = self.uses_dates and not is_own and self._chart().uses_sex
        table = read_outcome_input(self, X, reset=True)
        if self.by_sex is None and is_sexed:
            table.refuse_near_misses(["sex"])
        self.uses_sex_ = bool(is_sexed and table.has("sex") if self.by_sex is None else self.by_sex)
        if self.uses_sex_ and not (is_own or is_sexed):
            raise ValueError(f"by_sex=True needs a chart with curves by sex, not {self.chart!r}.")
        if self.sex_codes is not None and not self.uses_sex_:
            raise ValueError(
                "sex_codes has no effect, since these centiles are not by sex. Leave it out, or "
                "pass by_sex=True and a 'sex' column."
            )
        self.centile_: Any = _CENTILES.get(self.kind) if self.centile is None else self.centile
        weeks, male = read_deliveries(self, table), read_sexes(self, table)
        grams = read_target(y, table, "birth_weight", ga_delivery=weeks)
        self.cutoffs_: pd.DataFrame | None = None
        if is_own:
            self._require_dates(table)
            self.cutoffs_ = _cohort_cutoffs(weeks, male, grams, self.centile_)
        return self

    def label(self, X: ArrayLike, y: ArrayLike) -> pd.Series:
        """Return 1 for a case and 0 otherwise; NaN, with a warning, where that cannot be told."""
        check_is_fitted(self)
        table = read_outcome_input(self, X, reset=False)
        self._require_dates(table)
        weeks, male = read_deliveries(self, table), read_sexes(self, table)
        grams = read_target(y, table, "birth_weight", ga_delivery=weeks)
        labels = mark_cases(self, weeks, male, grams)
        if n_unknown := np.isnan(labels).sum():
            causes = "no birth weight"
            if self.uses_dates:
                causes += ", no delivery date, or one outside the chart"
            warn(f"{n_unknown} pregnancies have {causes}. Their label is NaN.", MissingDataWarning)
        return pd.Series(labels, table.frame.index, float if n_unknown else int, name=self.kind)

    def cutoff(self, weeks: ArrayLike, male: ArrayLike = np.nan) -> NDArray:
        """Return the weight in grams that divides cases from others, or NaN outside the chart.

        `weeks` are ages at delivery, as numbers. `male` is 1, 0, or NaN where the sex is unknown.
        """
        check_is_fitted(self)
        if not self.uses_dates:
            return np.full(np.shape(weeks), self.grams or _GRAMS[self.kind], float)
        weeks, male = np.asarray(weeks, float), np.asarray(male if self.uses_sex_ else np.nan)
        if self.cutoffs_ is None:
            return self._chart().cutoff(self.centile_, weeks, male)
        days, *by_sex = self.cutoffs_.to_numpy().T
        girls, boys, pooled = (np.interp(weeks, days, cutoffs) for cutoffs in by_sex)
        return np.where(male == 1, boys, np.where(male == 0, girls, pooled))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.uses_dates:
            ends = (50, 99.9) if self.kind == "lga" else (1, 50)
            (number(*ends) | NONE).check("centile", self.centile)
            unused = {"grams": self.grams is not None}
        else:
            unused = {
                "chart": self.chart != "cohort",
                "centile": self.centile is not None,
                "by_sex": bool(self.by_sex),
                "sex_codes": self.sex_codes is not None,
            }
        if name := next((name for name, is_given in unused.items() if is_given), None):
            raise ValueError(
                f"{name} has no effect on {self.kind!r}, so leave it out. {list(_GRAMS)} are "
                f"defined by grams, and {list(_CENTILES)} by a centile of a chart."
            )

    def _require_dates(self, table: Table) -> None:
        if self.uses_dates and not table.has("ga_delivery"):
            raise ValueError(
                f"{self.kind!r} needs the age at delivery, but X has no 'ga_delivery' column. "
                "Name yours with columns={'your name': 'ga_delivery'}."
            )

    def _chart(self) -> GrowthChart:
        if not isinstance(self.chart, GrowthChart):
            return GrowthChart(self.chart, "birth_weight", unknown_sex="average")
        if self.chart.measure not in ("birth_weight", "efw"):
            raise ValueError(f"chart must be a chart of weight, not of {self.chart.measure!r}.")
        return self.chart

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags


def _cohort_cutoffs(weeks: NDArray, male: NDArray, grams: NDArray, centile: Any) -> pd.DataFrame:
    ends = (_DELIVERY.lowest, _DELIVERY.highest)
    chart = GrowthChart.from_cohort(weeks, grams, male=male, ga_range=ends, ga_format="decimal")
    days = np.arange(7 * ends[0], 7 * ends[1] + 1) / 7
    cutoffs = chart.cutoff(centile, days[:, None], [0, 1, np.nan])
    names = ["ga_delivery", "female", "male", "pooled"]
    return pd.DataFrame(np.column_stack([days, cutoffs]), columns=names)


def read_outcome_input(outcome: BirthWeightOutcome, X: Any, *, reset: bool) -> Table:
    """Read `X` with the outcome's options."""
    uses = ["ga_delivery"] if outcome.uses_dates else []
    return read_input(outcome, X, reset=reset, positional=lambda _: ["ga_delivery"], uses=uses)


def read_deliveries(outcome: BirthWeightOutcome, table: Table) -> NDArray:
    """Return the ages at delivery: NaN where unknown, or if the outcome needs none."""
    if outcome.uses_dates and table.has("ga_delivery"):
        return table.numbers("ga_delivery")
    return np.full(len(table), np.nan)


def read_sexes(outcome: BirthWeightOutcome, table: Table) -> NDArray:
    """Return 1 for a boy and 0 for a girl: NaN where unknown, or if the outcome needs no sex."""
    if not outcome.uses_sex_:
        return np.full(len(table), np.nan)
    codes = outcome.sex_codes
    if codes is None and isinstance(outcome.chart, GrowthChart):
        codes = outcome.chart.sex_codes
    return parse_sex(table.column("sex"), codes)


def mark_cases(
    outcome: BirthWeightOutcome, weeks: NDArray, male: NDArray, grams: NDArray
) -> NDArray:
    """Return 1 for a case, 0 for another birth, and NaN where that cannot be told."""
    excess = grams - outcome.cutoff(weeks, male)
    return np.where(np.isnan(excess), np.nan, excess < 0 if outcome.is_below else excess > 0)


def birth_weight_outcome(
    birth_weight: ArrayLike, X: Any = None, outcome: str = "macrosomia", **options: Any
) -> pd.Series:
    """Label births as macrosomic, of low weight, or large or small for gestational age.

    Parameters
    ----------
    birth_weight : array-like of shape (n,)
        In grams.
    X : DataFrame, optional
        The same pregnancies, with `ga_delivery` and perhaps `sex`, for LGA and SGA.
    outcome : {"macrosomia", "low_birth_weight", "lga", "sga"}, default="macrosomia"
        Over 4000 g, under 2500 g, above the 90th centile, or below the 10th.
    **options
        For :class:`BirthWeightOutcome`, such as ``chart="intergrowth_newborn"``. The default
        chart is the cohort's own.

    Returns
    -------
    Series
        1 for a case and 0 otherwise; NaN, with a warning, where that cannot be told.

    See Also
    --------
    BirthWeightOutcome : The same definition as an estimator, to label another cohort.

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
    with collect_warnings():  # labelling tells of the same values
        definition.fit(X, birth_weight)
    return definition.label(X, birth_weight)
