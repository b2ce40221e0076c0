"""A growth chart: from a size to its centile, and back."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from .._migrations import STATE_VERSION, migrate
from .._validation import one_of
from .._warnings import warn
from ..exceptions import ExtrapolationWarning, MissingDataWarning
from ..tables import AgeFormat, Table, parse_sex
from ._arguments import (
    age_of,
    as_male,
    centile_to_z,
    chartable,
    named_measure,
    read_arguments,
    read_option,
    refuse_other_measure,
    shaped_like,
)
from ._catalogue import POOLED, Curves, main_measure, published_curves, standard, widest_cover
from ._cohort import find_outliers, fit_centiles
from ._distributions import Average, Distribution
from ._formulas import FORMULAS
from ._pairing import check_formula
from ._tabulated import Tabulated, read_centiles, table_curves

_HALF_A_DAY = 0.5 / 7  # 42+6 is often stored as 42.9
_NO_BIRTH_WEIGHTS = (10, 400)  # medians too large for kilograms or pounds, and too small for grams


class GrowthChart:
    """The distribution of a size or a Doppler index at each gestational age.

    Sizes are in grams or millimetres. Arguments broadcast, and a Series gives a Series. An age over
    half a day outside the chart, or a missing input, gives NaN; one warning counts them by cause.

    Parameters
    ----------
    chart : str or DataFrame
        A name from :func:`growth_charts`, or a table of centiles with the columns ``ga``,
        optionally ``sex``, and two or more such as ``p10``, ``p50`` and ``p90``.
    measure : str, optional
        Such as ``"ac"``, ``"ua_pi"`` or ``"birth_weight"``. It may be left out for a published
        chart's weight. A table may chart any positive measure, under the name of its columns.
    efw_formula : str, optional
        The formula that a chart of `efw` was made for, by default the published one. A table whose
        measurements show that its weights are by another is refused; ``"any"`` allows it.
    unknown_sex : {"nan", "average"}, default="nan"
        What a blank sex gives on a chart with no pooled curves: NaN, or the mean of the boys'
        and girls' centiles.
    sex_codes : dict, optional
        The meaning of numeric codes, such as ``{1: "male", 2: "female"}``.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        See :func:`~sklearn_prenatal.tables.parse_gestational_age`.
    **options : scalar or array-like
        `group` for ``"nichd_2015"``; `term_weight` and `cv` for ``"gardosi_1995"`` and
        ``"mikolajczyk_2011"``; `cv` for ``"hadlock_1991"``. An array has one value per pregnancy.

    Attributes
    ----------
    name : str
        The published chart's name, or ``"table"``.
    measure : str
        What is charted.
    ga_range : tuple of float
        The first and last age, in weeks.
    uses_sex, needs_sex : bool
        Whether boys and girls have their own curves, and whether a blank sex gives NaN.
    table : DataFrame or None
        The centiles, for a chart that is not a published one.
    outliers : array or Series of bool, or None
        The pairs that :meth:`from_cohort` left out.

    See Also
    --------
    growth_charts : The published charts.
    CentileTransformer : A chart as a pipeline step.

    Examples
    --------
    >>> from sklearn_prenatal.standards import GrowthChart
    >>> chart = GrowthChart("intergrowth_newborn")
    >>> chart.value("40+0", centile=[10, 50, 90], sex="F").round()
    array([2780., 3260., 3801.])
    >>> round(chart.centile(3935, "40+0", sex="M"))
    90
    """

    outliers: Any = None

    def __init__(
        self,
        chart: str | pd.DataFrame | Tabulated,
        measure: str | None = None,
        *,
        efw_formula: str | None = None,
        unknown_sex: str = "nan",
        sex_codes: Mapping[Any, str] | None = None,
        ga_format: AgeFormat = "auto",
        **options: ArrayLike,
    ) -> None:
        one_of("nan", "average").check("unknown_sex", unknown_sex)
        self.table = chart if isinstance(chart, pd.DataFrame) else None
        self._centiles: Tabulated | None = None
        if isinstance(chart, str):
            self.name, self.measure = (
                chart,
                main_measure(chart) if measure is None else chartable(measure),
            )
        else:
            self.name, self.measure = "table", chartable(measure)
            is_read = isinstance(chart, tuple)  # by CentileTransformer, once, at fit
            self._centiles = chart if is_read else read_centiles(chart, self.measure)
        self._curves = self._find_curves()
        self.efw_formula = self._find_formula(efw_formula)
        self.unknown_sex = unknown_sex
        self.sex_codes = sex_codes
        self.ga_format = ga_format
        self.ga_range = (self._curves.days[0] / 7, self._curves.days[1] / 7)
        self.uses_sex = self._curves.sexes != POOLED
        self.needs_sex = None not in self._curves.sexes and unknown_sex == "nan"
        if absent := [name for name in self._curves.needs if name not in options]:
            raise ValueError(f"The chart {self.name!r} needs the option {absent[0]!r}.")
        if strange := sorted(set(options) - {*self._curves.needs, *self._curves.accepts}):
            raise ValueError(f"The chart {self.name!r} has no option {strange[0]!r}.")
        self._typed_options = list(options.values())  # for the indexes of Series
        self.options = {name: read_option(name, value) for name, value in options.items()}

    @classmethod
    def from_cohort(
        cls,
        ga: ArrayLike,
        values: ArrayLike,
        *,
        male: ArrayLike | None = None,
        measure: str | None = None,
        ga_range: tuple[float, float] | None = None,
        ga_format: AgeFormat = "auto",
    ) -> Self:
        """Fit a chart to a cohort's own sizes.

        The median and the spread of the log size are smooth in age, and the centiles around them
        are the cohort's own, so a tenth of it lies above the 90th. Pairs over 3.5 SDs from the
        rest, as misdated ones are, do not count, unless they are light babies at birth.

        Parameters
        ----------
        ga, values : array-like
            Gestational ages and sizes. Incomplete pairs are left out, and 20 must remain.
        male : array-like, optional
            True or 1 for a boy, 0 for a girl and NaN where unknown, as from
            :func:`~sklearn_prenatal.tables.parse_sex`. Ten of each give curves by sex.
        measure : str, optional
            What `values` holds: by default what the Series is named after, or else birth weight.
        ga_range : (float, float), optional
            The weeks to cover, by default the cohort's. Beyond those, curves are extrapolated.
        ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
            See :func:`~sklearn_prenatal.tables.parse_gestational_age`.

        Returns
        -------
        GrowthChart
            Its `table` holds the centiles by day, and ``GrowthChart(table, measure)`` restores it.
        """
        measure = chartable(measure or named_measure(values) or _birth_weight(values))
        refuse_other_measure(values, measure)
        age = age_of(measure)
        read = read_arguments({age: ga, measure: values}, ga_format=ga_format)
        weeks, sizes = read[age], read[measure]
        is_far = find_outliers(measure, weeks, sizes)
        table = fit_centiles(
            measure, weeks, np.where(is_far, np.nan, sizes), as_male(male), ga_range
        )
        chart = cls(table, measure, ga_format=ga_format)
        chart.outliers = shaped_like(is_far, ga, values, male)
        return chart

    def value(
        self,
        ga: ArrayLike,
        *,
        centile: ArrayLike | None = None,
        z: ArrayLike | None = None,
        sex: ArrayLike | None = None,
    ) -> Any:
        """Return the size at a `centile` (0 to 100) or a z-score `z`; by default, the median."""
        if centile is not None and z is not None:
            raise ValueError("Pass either centile or z, not both.")
        scores = centile_to_z(50 if centile is None else centile) if z is None else z
        age = age_of(self.measure)
        weeks = read_arguments({age: ga}, ga_format=self.ga_format)[age]
        male = self._read_sex(sex)
        sizes = self.from_z(scores, weeks, male)
        warn_of_gaps([(self, sizes, np.asarray(scores, dtype=float), weeks, male)])
        return shaped_like(sizes, ga, centile, z, sex, *self._typed_options)

    def zscore(self, values: ArrayLike, ga: ArrayLike, *, sex: ArrayLike | None = None) -> Any:
        """Return the z-scores of the sizes `values` at the ages `ga`."""
        refuse_other_measure(values, self.measure)
        age = age_of(self.measure)
        read = read_arguments({age: ga, self.measure: values}, ga_format=self.ga_format)
        male = self._read_sex(sex)
        scores = self.to_z(read[self.measure], read[age], male)
        warn_of_gaps([(self, scores, read[self.measure], read[age], male)])
        return shaped_like(scores, values, ga, sex, *self._typed_options)

    def centile(self, values: ArrayLike, ga: ArrayLike, *, sex: ArrayLike | None = None) -> Any:
        """Return the centiles, from 0 to 100, of the sizes `values` at the ages `ga`."""
        return 100 * ndtr(self.zscore(values, ga, sex=sex))

    def cutoff(
        self, centile: ArrayLike, weeks: ArrayLike, male: ArrayLike | None = None
    ) -> NDArray:
        """Do as :meth:`value` for numbers, with no parsing and no warning.

        `male` is 1, 0 or NaN, as from :func:`~sklearn_prenatal.tables.parse_sex`.
        """
        return self.from_z(centile_to_z(centile), weeks, male)

    def from_z(self, z: ArrayLike, weeks: ArrayLike, male: ArrayLike | None = None) -> NDArray:
        """Do as :meth:`cutoff` for z-scores."""
        sizes = self._evaluate("from_z", np.asarray(z, dtype=float), weeks, male)
        return np.where((sizes > 0) & (sizes < np.inf), sizes, np.nan)

    def to_z(self, values: ArrayLike, weeks: ArrayLike, male: ArrayLike | None = None) -> NDArray:
        """Do as :meth:`zscore` for numbers, with no parsing and no warning."""
        sizes = np.asarray(values, dtype=float)
        return self._evaluate("to_z", np.where(sizes > 0, sizes, np.nan), weeks, male)

    def is_outside(self, weeks: NDArray) -> NDArray:
        """Mark the ages, in weeks, that the chart does not cover."""
        return (weeks < self.ga_range[0] - _HALF_A_DAY) | (weeks > self.ga_range[1] + _HALF_A_DAY)

    def check_formula(self, table: Table) -> None:
        """Refuse a table whose measurements show that its `efw` is not by this chart's formula."""
        if self.efw_formula not in (None, "any"):
            check_formula(table, self.efw_formula, self.name)

    def __repr__(self) -> str:
        return f"GrowthChart({self.name!r}, {self.measure!r})"

    def __getstate__(self) -> dict[str, Any]:
        data = {name: value for name, value in vars(self).items() if name != "_curves"}
        return data | {"_state_version": STATE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(migrate(GrowthChart, state))
        self._curves = self._find_curves()
        self.efw_formula = self._find_formula(self.efw_formula)

    def _find_formula(self, given: str | None) -> str | None:
        if given is None:
            is_published = self._centiles is None and self.measure == "efw"
            return standard(self.name).efw_formula if is_published else None
        if given != "any" and (self.measure != "efw" or given not in FORMULAS):
            raise ValueError(
                "efw_formula is for a chart of 'efw', and must be 'any' or a name from "
                f"efw_formulas(), not {given!r}."
            )
        return given

    def _find_curves(self) -> Curves:
        if self._centiles is None:
            return published_curves(self.name, self.measure)
        return table_curves(*self._centiles)

    def _evaluate(
        self, direction: str, given: NDArray, weeks: ArrayLike, male: ArrayLike | None
    ) -> NDArray:
        ages = np.asarray(weeks, dtype=float)
        ages = np.where(self.is_outside(ages), np.nan, ages.clip(*self.ga_range))
        male = as_male(male)
        members: dict[str | None, Any] = {None: np.True_}
        if self.uses_sex:
            members = {"female": male == 0, "male": male == 1, None: np.isnan(male)}
        result = np.full(np.broadcast(given, ages, male, *self.options.values()).shape, np.nan)
        for sex, is_member in members.items():
            if not is_member.any():
                continue
            if is_member.ndim == 1 and not is_member.all():  # spare the other sex's pregnancies
                rows = np.flatnonzero(is_member)
                own, at = (
                    a.take(rows, -1) if a.shape[-1:] == male.shape else a for a in (given, ages)
                )
                result[..., rows] = self._evaluate_sex(direction, own, at, sex)
            else:
                np.copyto(result, self._evaluate_sex(direction, given, ages, sex), where=is_member)
        return result

    def _evaluate_sex(self, direction: str, given: NDArray, weeks: NDArray, sex: str | None) -> Any:
        with np.errstate(all="ignore"):
            curves = self._distribution(weeks, sex)
            return np.nan if curves is None else getattr(curves, direction)(given)

    def _distribution(self, weeks: NDArray, sex: str | None) -> Distribution | None:
        equation = self._curves.equation
        if sex in self._curves.sexes:
            return equation(weeks, sex, **self.options)
        if self.unknown_sex == "average":
            return Average(equation(weeks, "female"), equation(weeks, "male"))
        return None

    def _read_sex(self, sex: ArrayLike | None) -> NDArray:
        if sex is None and self.needs_sex:
            raise ValueError(
                f"The chart {self.name!r} needs the sex. Give it, or pass unknown_sex='average'."
            )
        if sex is None or not self.uses_sex:
            return np.full(np.shape(sex), np.nan)  # type: ignore[arg-type]
        return parse_sex(sex, self.sex_codes)


def _birth_weight(values: ArrayLike) -> str:
    """Take values that have no telling name for birth weights, unless they cannot be."""
    numbers = pd.to_numeric(pd.Series(np.ravel(values)), errors="coerce")
    if _NO_BIRTH_WEIGHTS[0] < numbers.median() < _NO_BIRTH_WEIGHTS[1]:
        raise ValueError(
            f"Values around {numbers.median():g} are no birth weights in grams. Say what they are, "
            "as in measure='ac'."
        )
    return "birth_weight"


def _span(days: tuple[float, float]) -> str:
    return "{}+{} to {}+{} weeks".format(*divmod(round(days[0]), 7), *divmod(round(days[1]), 7))


def _out_of_range(chart: GrowthChart, weeks: NDArray) -> str:
    """Give a chart's range, and a published chart that covers the ages `weeks` beyond it."""
    text = f"outside {_span(chart._curves.days)}"
    if other := widest_cover(chart.measure, weeks):
        text += f" ({other[0]!r} covers {_span(other[1].days)})"
    return text


def warn_of_gaps(lookups: Iterable[tuple[GrowthChart, NDArray, NDArray, NDArray, NDArray]]) -> None:
    """Warn once of the NaN results of charts, from given sizes or scores, weeks and sexes."""
    causes: dict[str, list[str]] = {}
    category: type[Warning] = MissingDataWarning
    for chart, result, given, weeks, male in lookups:
        lost = np.isnan(result) & ~np.isnan(given)
        if not lost.any():
            continue
        outside = lost & chart.is_outside(weeks)
        category = ExtrapolationWarning if outside.any() else category
        suspects: dict[str, Any] = {
            _out_of_range(chart, np.broadcast_to(weeks, outside.shape)[outside]): outside,
            "without a gestational age": np.isnan(weeks),
            "without a sex": np.isnan(male) & chart.needs_sex,
            **{f"without a {name}": np.isnan(value) for name, value in chart.options.items()},
            "too far into the chart's tail": np.True_,
        }
        for cause, applies in suspects.items():
            if count := np.sum(lost & applies):
                causes.setdefault(chart.name, []).append(f"{count} of {chart.measure!r} {cause}")
            lost = lost & ~applies
    if causes:
        told = (f"The chart {name!r} gives NaN for {'; '.join(c)}." for name, c in causes.items())
        warn(" ".join(told), category)
