"""Multiples of a laboratory's own medians."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._validation import Rule, integer, one_of
from .._warnings import collect_warnings, warn
from ..exceptions import ExtrapolationWarning, MissingDataWarning, RobustnessWarning
from ..tables import (
    AgeFormat,
    Fault,
    Table,
    abridged,
    encode_covariates,
    input_names,
    learn_covariates,
    parse_name,
    read_input,
)
from ._conditions import read_outcomes
from ._markers import is_mom, is_nt, mom_name
from ._medians._conversion import Conversion, beside_moms, convert, read_conversions
from ._medians._curves import Curve, as_curve, equation
from ._medians._regression import Samples, fit_median
from ._medians._samples import DATING_COLUMNS, RawMarker, read_visits
from ._reading._columns import (
    allow_zeros_in_arrays,
    as_at_fit,
    candidate_markers,
    holds,
    is_finding,
    plain_names,
    warn_of_other_visits,
)

_ROWS_PER_TERM = 5


class MoMTransformer(TransformerMixin, Estimator):
    """Add each marker as a multiple of the unaffected median, in a column ``<marker>_mom``.

    The log10 median is a straight line in gestation, plus terms for maternal weight and
    covariates, fitted by Huber's loss. The line becomes a spline only on strong evidence of a bend,
    and one that turns round only on stronger evidence still. :meth:`equations` writes it out.

    Blood is dated by `crl_blood` or `ga_blood`, or else by `crl` and the days from `scan_date` to
    `blood_date`, or else by `ga` or `crl`. NT is dated by `crl`, or else `ga`. Each visit has its
    own: ``pappa_2`` goes with ``ga_2`` and gives ``pappa_mom_2``. A blank weight or covariate
    counts as typical, and a result such as ``<0.1`` is taken at its limit.

    An array without names holds gestation and then the markers, and gives their MoMs alone; in
    it a zero counts as missing.

    Parameters
    ----------
    markers : list of str, optional
        The columns to convert. The default is every column of numbers but age, gestation,
        weight, ids, dates, facts of the birth, covariates, yes/no columns and MoMs.
    covariates : list of str, default=()
        Further columns that shift the medians, such as smoking or ethnic origin.
    weight_model : {"log-linear", "reciprocal"} or None, default="log-linear"
        How `maternal_weight`, if the table has it, enters the medians of markers other than NT:
        linearly in the log, or as an expected MoM of a + b / weight.
    n_knots : int, default=4
        The most knots that the spline may have. Each takes 50 pregnancies, and under 3 always
        give a line.
    unaffected : label, optional
        The class of `y` to learn from; see :class:`LikelihoodRatioRiskModel`.
    columns : dict, optional
        Your own column names, mapped to the library's, as in ``{"SSL": "crl"}``. A name mapped
        to None is not read.
    unit : {"mm", "cm"}, default="mm"
        The unit of lengths whose column name states none.
    ga_format : {"auto", "decimal", "weeks.days"} or dict, default="auto"
        How to read a gestation of 12.3; see
        :func:`~sklearn_prenatal.tables.parse_gestational_age`.
    on_invalid : {"raise", "warn"}, default="raise"
        Whether an impossible value is an error, or gives NaN with a warning. That includes a
        marker without its gestation, or over 4 weeks outside the gestations seen at fit.
        :meth:`inspect`, and so a Pipeline's report, marks such rows instead.

    Attributes
    ----------
    markers_ : list of str
        The columns that are converted.
    medians_ : dict
        Each marker's regression. :meth:`expected` evaluates them, and :meth:`curves` gives them
        as a parameter file holds them.
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        The number of columns seen at fit.

    See Also
    --------
    LikelihoodRatioRiskModel : Risks from the MoMs.
    CrossTrimesterRatio : The ratio of a marker's MoMs at two visits.
    sklearn_prenatal.screening.save_parameters : Keep the medians in a file, with the risk model.
    sklearn_prenatal.screening.audit : Check that the medians still fit.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal import MoMTransformer
    >>> own = pd.DataFrame({"ga": [15, 16, 17] * 5, "afp": [30, 36, 43.2] * 5})
    >>> MoMTransformer().fit(own).transform(pd.DataFrame({"ga": ["16+0"], "afp": [18]})).round(2)
         ga  afp  afp_mom
    0  16+0   18      0.5
    """

    _parameter_rules: ClassVar[Mapping[str, Rule]] = {
        "weight_model": one_of("log-linear", "reciprocal", None),
        "n_knots": integer(0),
        "on_invalid": one_of("raise", "warn"),
    }

    def __init__(
        self,
        markers: Sequence[str] | None = None,
        *,
        covariates: Sequence[str] = (),
        weight_model: str | None = "log-linear",
        n_knots: int = 4,
        unaffected: Hashable = None,
        columns: Mapping[str, str | None] | None = None,
        unit: str = "mm",
        ga_format: AgeFormat = "auto",
        on_invalid: str = "raise",
    ) -> None:
        self.markers = markers
        self.covariates = covariates
        self.weight_model = weight_model
        self.n_knots = n_knots
        self.unaffected = unaffected
        self.columns = columns
        self.unit = unit
        self.ga_format = ga_format
        self.on_invalid = on_invalid

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn the medians from the unaffected rows of `X`, or from all if `y` is None."""
        self._check_parameters()
        table = read_input(self, X, reset=True, min_features=2, positional=_gestation_first)
        is_unaffected = np.ones(len(table), bool)
        if y is not None:
            is_unaffected = read_outcomes(y, table, self.unaffected).codes == 0
        self._choose_columns(table)
        allow_zeros_in_arrays(table)
        is_weighed = self.weight_model and table.has("maternal_weight")
        visits = read_visits(table, self.markers_, ["maternal_weight"] if is_weighed else [])
        for visit in dict.fromkeys(visits.values()):
            visit.refuse_bad_columns()
        markers = [RawMarker(visits[name], name) for name in self.markers_]
        weighed = [marker for marker in markers if is_weighed and not is_nt(marker.name)]
        weights = {marker.name: marker.depend_on("maternal_weight") for marker in weighed}
        _report(table, markers)
        covariates = encode_covariates(table, self._encoding)
        self.medians_ = {}
        for marker in markers:
            name, rows = marker.name, is_unaffected & ~np.isnan(marker.values)
            if rows.sum() < 2:
                raise ValueError(f"{name!r} has {rows.sum()} samples to learn its median from.")
            weight = weights[name][rows] if name in weights else None
            if weight is not None and np.isnan(weight).all():
                weight = None
            samples = Samples(
                np.log10(marker.values[rows]), marker.weeks[rows], weight, covariates[rows]
            )
            self.medians_[name] = fit_median(samples, self.n_knots, self.weight_model)
            if rows.sum() < _ROWS_PER_TERM * len(self.medians_[name]["coefficients"]):
                message = f"The medians of {name!r} rest on only {rows.sum()} pregnancies."
                warn(message, RobustnessWarning)
        self._curves = self.curves()
        return self

    def _choose_columns(self, table: Table) -> None:
        if self.markers is not None and not table.is_named:
            raise ValueError("markers and covariates need a table with named columns.")
        self._encoding = learn_covariates(table, self.covariates)
        covariates = plain_names(table, self.covariates)
        listed = [] if self.markers is None else plain_names(table, self.markers)
        uses = list(DATING_COLUMNS)
        if self.weight_model:
            uses.append("maternal_weight")
        table.refuse_near_misses(uses, known=[*listed, *covariates, "age"])
        if self.markers is None:
            listed = [
                name
                for name in candidate_markers(table)
                if name not in covariates
                and not _is_converted(table, name)
                and not (table.is_named and is_finding(table.column(name)))
            ]
        if not listed:
            raise ValueError(f"There is no raw marker to convert among {abridged(table.names)}.")
        _refuse_converted(table, listed)
        self.markers_ = listed

    def curves(self) -> dict[str, Curve]:
        """Return the medians as the ``"medians"`` of a parameter set, in lists and dictionaries."""
        check_is_fitted(self)
        return {name: as_curve(fit, self._encoding) for name, fit in self.medians_.items()}

    @cached_property
    def _curves(self) -> dict[str, Curve]:
        """`fit` stores the curves, but a model from an earlier release has to derive them."""
        return self.curves()

    def equations(self) -> pd.DataFrame:
        """Write each median as an equation, with the range in which it is valid.

        Returns
        -------
        DataFrame
            For each marker, its ``median`` as a Python expression in the marker's own unit, and
            the range of the data behind it: ``first_week``, ``last_week``, ``lightest_kg`` and
            ``heaviest_kg``. A weight outside its range counts as the nearer end.
        """
        rows = {}
        for name, curve in self.curves().items():
            weights = curve.get("maternal_weight", {}).get("within", [np.nan, np.nan])
            rows[name] = equation(curve), *curve["weeks"], *weights
        columns = ["median", "first_week", "last_week", "lightest_kg", "heaviest_kg"]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("marker")

    def _table(self, X: ArrayLike) -> Table:
        check_is_fitted(self)
        table = read_input(self, X, reset=False, positional=_gestation_first)
        allow_zeros_in_arrays(table)
        return table

    def expected(self, X: ArrayLike) -> pd.DataFrame:
        """Return each row's unaffected median of each marker, in the marker's own unit.

        The markers' own columns may be absent.
        """
        measures = [parse_name(name).measure for name in self.markers_]
        table = as_at_fit(self, self._table(X), optional=measures)
        conversions = read_conversions(table, self._curves)
        _report(table, conversions)
        _warn_of_guesses(conversions)
        return pd.DataFrame({c.name: c.medians for c in conversions}, table.frame.index)

    def _to_convert(self, table: Table) -> Table:
        """Arrange a table as at fit. It may lack the whole scan, or all the blood."""
        measures = [parse_name(name).measure for name in self.markers_]
        optional = absent = [measure for measure in measures if not table.has(measure)]
        if absent:
            table.refuse_near_misses(absent)
            given = [measure for measure in measures if measure not in absent]
            if not given or set(map(is_nt, given)) & set(map(is_nt, absent)):
                raise ValueError(f"The table has no column for {absent}, which it had at fit.")
            optional = [*absent, "maternal_weight" if is_nt(given[0]) else "crl"]
        table = as_at_fit(self, table, optional)
        _refuse_converted(table, self.markers_)
        if self.markers is None:
            warn_of_other_visits(table, self.markers_)
        return table

    def transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return the fitted columns of `X`, followed by the MoMs.

        A table with further inputs of a risk, such as `nasal_bone`, keeps all its columns.
        """
        table = self._to_convert(self._table(X))
        conversions = convert(table, self._curves, row_by_row=False)
        _report(table, conversions)
        _warn_of_guesses(conversions)
        moms = np.column_stack([conversion.moms for conversion in conversions])
        return table.beside(moms, list(map(mom_name, self.markers_)))

    def inspect(self, X: ArrayLike) -> tuple[pd.DataFrame | NDArray, list[Fault]]:
        """Transform `X`, but return the faults of its rows instead of raising or warning.

        :func:`sklearn_prenatal.pipeline.report` calls this, so that no row stops a batch.

        Returns
        -------
        moms : DataFrame or ndarray
            As from :meth:`transform`. A MoM is NaN if anything that was given for it is unusable.
        faults : list
            Each has the ``measure`` (a column of MoMs), the ``column`` at fault, a mask of
            ``rows`` and a ``cause``. Where the MoM is a number, the fault is only a remark.
        """
        table = self._table(X)
        table.on_invalid = "warn"
        with collect_warnings():
            return beside_moms(self._to_convert(table), self._curves)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """Return the names of the columns that `transform` gives."""
        names = input_names(self, input_features)
        if hasattr(self, "feature_names_in_"):
            return np.array([*names, *map(mom_name, self.markers_)], dtype=object)
        return np.array([mom_name(name) for name in names[1:]], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.positive_only = True
        return tags


def _gestation_first(n_columns: int) -> list[str]:
    return ["ga"]


def _report(table: Table, markers: Sequence[RawMarker]) -> None:
    """Raise or warn as `on_invalid` says, once for a cell that several markers depend on."""
    faults = (fault for marker in markers for fault in marker.faults)
    table.report(dict.fromkeys(fault.describe(table.frame.index) for fault in faults))


def _warn_of_guesses(conversions: list[Conversion]) -> None:
    blank = {column: rows.sum() for c in conversions for column, rows in c.blank.items()}
    if parts := [f"{column!r} is blank in {count} rows" for column, count in blank.items()]:
        message = f"{', '.join(parts)}, or holds a new category there, and was taken as typical."
        warn(message, MissingDataWarning)
    extrapolated = [fault for conversion in conversions for fault in conversion.extrapolated]
    if parts := [f"{f.column!r} in {f.rows.sum()} rows ({f.cause})" for f in extrapolated]:
        warn(f"Medians were extrapolated for {', '.join(parts)}.", ExtrapolationWarning)


def _is_converted(table: Table, name: str) -> bool:
    return is_mom(name) or holds(table, mom_name(name))


def _refuse_converted(table: Table, markers: list[str]) -> None:
    if converted := [name for name in markers if _is_converted(table, name)]:
        raise ValueError(f"The table already holds {converted} as MoMs. Keep one or the other.")
