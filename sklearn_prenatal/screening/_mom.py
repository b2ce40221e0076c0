"""Multiples of a laboratory's own medians."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._validation import Rule, integer, one_of
from .._warnings import warn
from ..exceptions import ExtrapolationWarning, MissingDataWarning, RobustnessWarning
from ..standards._dating import days_from_crl
from ..tables import (
    AgeFormat,
    Table,
    abridged,
    column_name,
    encode_covariates,
    input_names,
    learn_covariates,
    parse_name,
    read_input,
)
from ._columns import (
    AFFECTED_MOMS,
    allow_zeros_in_arrays,
    as_at_fit,
    candidate_markers,
    check_multiples,
    discard,
    discard_undated,
    holds,
    is_finding,
    plain_names,
    read_numbers,
    report_faults,
    warn_of_other_visits,
)
from ._conditions import read_outcomes
from ._markers import NT_CRL_RANGE, analyte, is_mom, is_nt
from ._medians import fit_median, log_median

_SERUM_DATED_BY = ["crl_blood", "ga_blood", "ga", "crl"]
_ROWS_PER_TERM = 5
_NEAR_WEEKS, _FURTHEST_WEEKS = 1, 4  # how far outside the training range brings a warning; an error


class _Samples(NamedTuple):
    """By marker, its values, gestations and any maternal weights; then the encoded covariates."""

    values: dict[str, NDArray]
    weeks: dict[str, NDArray]
    weights: dict[str, NDArray]
    covariates: NDArray


class MoMTransformer(TransformerMixin, Estimator):
    """Add each marker as a multiple of the unaffected median, in a column ``<marker>_mom``.

    The log10 median is a spline in gestation, plus terms for maternal weight and covariates,
    fitted by Huber's loss. A marker is dated by `crl_blood`, `ga_blood`, `ga` or `crl` (NT by `crl`
    or `ga`), whichever the table has first, at the marker's own visit: ``pappa_2`` goes with
    ``ga_2`` and gives ``pappa_mom_2``. A blank weight or covariate counts as typical.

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
        The most knots of the spline. Each takes 50 pregnancies, and under 3 give a line.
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

    Attributes
    ----------
    markers_ : list of str
        The columns that are converted.
    medians_ : dict
        Each marker's fitted curve; :meth:`expected` evaluates them.
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        The number of columns seen at fit.

    See Also
    --------
    LikelihoodRatioRiskModel : Risks from the MoMs.
    CrossTrimesterRatio : The ratio of a marker's MoMs at two visits.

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
        values, weeks, weights, covariates = self._read(table)
        self.medians_ = {}
        for name in self.markers_:
            rows = is_unaffected & ~np.isnan(values[name] + weeks[name])
            if rows.sum() < 2:
                raise ValueError(f"{name!r} has {rows.sum()} samples to learn its median from.")
            weight = weights[name][rows] if name in weights else None
            if weight is not None and np.isnan(weight).all():
                self._weighed.remove(name)
                weight = None
            data = np.log10(values[name][rows]), weeks[name][rows], weight, covariates[rows]
            self.medians_[name] = fit_median(*data, self.n_knots, self.weight_model)
            if rows.sum() < _ROWS_PER_TERM * len(self.medians_[name]["coefficients"]):
                message = f"The medians of {name!r} rest on only {rows.sum()} pregnancies."
                warn(message, RobustnessWarning)
        return self

    def _choose_columns(self, table: Table) -> None:
        if self.markers is not None and not table.is_named:
            raise ValueError("markers and covariates need a table with named columns.")
        self._encoding = learn_covariates(table, self.covariates)
        covariates = plain_names(table, self.covariates)
        listed = [] if self.markers is None else plain_names(table, self.markers)
        uses = [*_SERUM_DATED_BY, "maternal_weight"] if self.weight_model else _SERUM_DATED_BY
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
        self._dated_by = {name: _dating_column(table, name) for name in listed}
        is_weighed = self.weight_model and table.has("maternal_weight")
        self._weighed = [name for name in listed if is_weighed and not is_nt(name)]

    def _read(self, table: Table) -> _Samples:
        allow_zeros_in_arrays(table)
        needed = [*self.markers_, *self._dated_by.values()]
        if self._weighed:
            needed.append("maternal_weight")
        read = read_numbers(table, [name for name in needed if holds(table, name)])
        read |= {name: np.full(len(table), np.nan) for name in needed if name not in read}
        weeks, faults = {}, []
        for name, dated_by in self._dated_by.items():
            values, dates, by_crl = read[name], read[dated_by], dated_by.startswith("crl")
            weeks[name] = days_from_crl(dates) / 7 if by_crl else dates
            faults += discard(values, values <= 0, name, "not positive")
            if by_crl and is_nt(name):
                faults += discard_undated(values, name, dates, dated_by, NT_CRL_RANGE)
            undated = np.isnan(dates) & ~np.isnan(values)
            faults += discard(values, undated, name, f"needs a {dated_by!r}")
        report_faults(table, faults)
        return _Samples(
            {name: read[name] for name in self.markers_},
            weeks,
            dict.fromkeys(self._weighed, read["maternal_weight"]) if self._weighed else {},
            encode_covariates(table, self._encoding),
        )

    def _table(self, X: ArrayLike) -> Table:
        check_is_fitted(self)
        return read_input(self, X, reset=False, positional=_gestation_first)

    def _medians(self, samples: _Samples) -> dict[str, NDArray]:
        _, weeks, weights, covariates = samples
        if weights and (blank := np.count_nonzero(np.isnan(weights[self._weighed[0]]))):
            message = f"'maternal_weight' is blank in {blank} rows, and was taken as typical."
            warn(message, MissingDataWarning)
        return {
            name: 10 ** log_median(median, weeks[name], weights.get(name), covariates)
            for name, median in self.medians_.items()
        }

    def expected(self, X: ArrayLike) -> pd.DataFrame:
        """Return each row's unaffected median of each marker, in the marker's own unit.

        The markers' own columns may be absent.
        """
        measures = [parse_name(name).measure for name in self.markers_]
        table = as_at_fit(self, self._table(X), optional=measures)
        return pd.DataFrame(self._medians(self._read(table)), table.frame.index)

    def transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return the fitted columns of `X`, followed by the MoMs.

        A table with further inputs of a risk, such as `nasal_bone`, keeps all its columns.
        """
        table = self._table(X)
        if absent := [name for name in self.markers_ if not table.has(parse_name(name).measure)]:
            table.refuse_near_misses(absent)
            raise ValueError(f"The table has no column for {absent}, which it had at fit.")
        table = as_at_fit(self, table)
        _refuse_converted(table, self.markers_)
        if self.markers is None:
            warn_of_other_visits(table, self.markers_)
        samples = self._read(table)
        moms = {name: samples.values[name] / m for name, m in self._medians(samples).items()}
        if table.checks_ranges:
            self._check_gestations(table, moms, samples.weeks)
            cohort = list(samples.values.values())
            for name, ratios in moms.items():
                check_multiples(name, ratios, AFFECTED_MOMS, cohort, is_raw=True)
        return table.beside(np.column_stack(list(moms.values())), list(map(_mom_name, moms)))

    def _check_gestations(self, table: Table, moms: dict, weeks: dict) -> None:
        faults, extrapolated = [], []
        for name, ratios in moms.items():
            first, last = self.medians_[name]["weeks"]
            beyond = np.maximum(first - weeks[name], weeks[name] - last)
            beyond[np.isnan(ratios)] = 0
            known = f"its medians are for {first:.1f} to {last:.1f} weeks"
            cause = f"{known}, not this gestation"
            faults += discard(ratios, beyond > _FURTHEST_WEEKS, name, cause, at=weeks[name])
            if count := np.count_nonzero((beyond > _NEAR_WEEKS) & (beyond <= _FURTHEST_WEEKS)):
                extrapolated.append(f"{name!r} in {count} rows ({known})")
        report_faults(table, faults)
        if extrapolated:
            warn(f"Medians were extrapolated for {', '.join(extrapolated)}.", ExtrapolationWarning)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """Return the names of the columns that `transform` gives."""
        names = input_names(self, input_features)
        if hasattr(self, "feature_names_in_"):
            return np.array([*names, *map(_mom_name, self.markers_)], dtype=object)
        return np.array([_mom_name(name) for name in names[1:]], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.positive_only = True
        return tags


def _gestation_first(n_columns: int) -> list[str]:
    return ["ga"]


def _mom_name(name: str) -> str:
    return re.sub(r"(_\d+)?$", r"_mom\1", name, count=1)


def _is_converted(table: Table, name: str) -> bool:
    return is_mom(name) or holds(table, _mom_name(name))


def _refuse_converted(table: Table, markers: list[str]) -> None:
    if converted := [name for name in markers if _is_converted(table, name)]:
        raise ValueError(f"The table already holds {converted} as MoMs. Keep one or the other.")


def _dating_column(table: Table, name: str) -> str:
    visit = analyte(name)[1]
    choices = ["crl", "ga"] if is_nt(name) else _SERUM_DATED_BY
    for column in [column_name(measure, visit) for measure in choices] + choices:
        if holds(table, column):
            return column
    raise ValueError(
        f"Marker {name!r} needs its gestation in one of the columns {choices}. Name yours with "
        "columns={'your name': 'ga'}."
    )
