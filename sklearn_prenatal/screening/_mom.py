"""Multiples of a laboratory's own medians."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from contextlib import nullcontext
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from ..exceptions import ExtrapolationWarning, MissingDataWarning, RobustnessWarning
from ..standards._dating import days_from_crl
from ..tables import (
    Table,
    column_name,
    encode_covariates,
    fitted_columns,
    input_names,
    learn_covariates,
    read_input,
)
from ._columns import (
    AFFECTED_MOMS,
    check_multiples,
    discard,
    is_finding,
    positive_array,
    read_numbers,
)
from ._fitting import read_labels
from ._medians import fit_median, log_median
from ._names import (
    analyte,
    candidate_markers,
    has_column,
    has_measure,
    is_mom,
    is_nt,
    listed_columns,
)
from ._pregnancies import NT_CRL_RANGE

_WEIGHT_MODELS = ("log-linear", "reciprocal", None)
_ROWS_PER_TERM = 5
_NEAR_WEEKS, _FURTHEST_WEEKS = 1, 4  # how far outside the training range brings a warning; an error


class MoMTransformer(TransformerMixin, Estimator):
    """Add each marker as a multiple of the unaffected median, in a column ``<marker>_mom``.

    The log10 median is a spline in gestation, plus terms for maternal weight and covariates,
    fitted by Huber's loss. A marker is dated by `crl_blood`, `ga` or `crl` (NT by `crl` or `ga`),
    whichever the table has first, at the marker's own visit: ``pappa_2`` goes with ``ga_2`` and
    gives ``pappa_mom_2``. A blank weight or covariate counts as typical.

    An array without names holds gestation and then the markers, and gives their MoMs alone; in
    it a zero counts as missing.

    Parameters
    ----------
    markers : list of str, optional
        The columns to convert. The default is every column of numbers but age, gestation,
        weight, ids, covariates, yes/no columns and those that are MoMs already.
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
        The user's own names, mapped to the vocabulary.
    unit : {"mm", "cm"}, default="mm"
        The unit of lengths whose column name states none.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        See :func:`~sklearn_prenatal.tables.parse_gestational_age`.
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
        Their number.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal import MoMTransformer
    >>> own = pd.DataFrame({"ga": [15, 16, 17] * 5, "afp": [30, 36, 43.2] * 5})
    >>> MoMTransformer().fit(own).transform(pd.DataFrame({"ga": ["16+0"], "afp": [18]})).round(2)
         ga  afp  afp_mom
    0  16+0   18      0.5
    """

    def __init__(
        self,
        markers: Sequence[str] | None = None,
        *,
        covariates: Sequence[str] = (),
        weight_model: str | None = "log-linear",
        n_knots: int = 4,
        unaffected: Hashable = None,
        columns: Mapping[str, str] | None = None,
        unit: str = "mm",
        ga_format: str = "auto",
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
        check_scalar(self.n_knots, "n_knots", Integral, min_val=0)
        if self.weight_model not in _WEIGHT_MODELS:
            raise ValueError(
                f"weight_model must be in {_WEIGHT_MODELS}, not {self.weight_model!r}."
            )
        table = read_input(self, X, reset=True, min_features=2)
        own = (
            np.ones(len(table), bool)
            if y is None
            else read_labels(table, y, self.unaffected).codes == 0
        )
        self._choose_columns(table)
        values, weeks, weights, covariates = self._read(table)
        self.medians_ = {}
        for name in self.markers_:
            rows = own & ~np.isnan(values[name] + weeks[name])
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
                warnings.warn(message, RobustnessWarning, stacklevel=2)
        return self

    def _choose_columns(self, table: Table | NDArray) -> None:
        self._weighed: list[str] = []
        if not isinstance(table, Table):
            if self.markers is not None or len(self.covariates):
                raise ValueError("markers and covariates need a table with named columns.")
            self.markers_ = [f"x{j}" for j in range(1, table.shape[1])]
            return
        self._encoding = learn_covariates(table, self.covariates)
        if self.markers is None:
            self.markers_ = [
                name
                for name in candidate_markers(table)
                if name not in listed_columns(table, self.covariates)
                and not (is_mom(name) or has_column(table, _mom_name(name)))
                and not is_finding(table.column(name))
            ]
        else:
            self.markers_ = listed_columns(table, self.markers)
        if not self.markers_:
            raise ValueError(f"There is no raw marker to convert among {list(table.names[:12])}.")
        if done := [m for m in self.markers_ if is_mom(m) or has_column(table, _mom_name(m))]:
            raise ValueError(f"The table already holds {done} as MoMs.")
        self._dated_by = {name: _dating_column(table, name) for name in self.markers_}
        if self.weight_model and table.has("maternal_weight"):
            self._weighed = [name for name in self.markers_ if not is_nt(name)]

    def _read(self, table: Table | NDArray) -> tuple[dict, dict, dict, NDArray]:
        """By marker, its values, gestations and weights; then the covariates."""
        if not isinstance(table, Table):
            values = dict(zip(self.markers_, positive_array(table, 1)[:, 1:].T, strict=True))
            return values, dict.fromkeys(values, table[:, 0]), {}, np.empty((len(table), 0))
        needed = [
            *self.markers_,
            *self._dated_by.values(),
            *["maternal_weight"] * bool(self._weighed),
        ]
        read = read_numbers(table, list(dict.fromkeys(needed)))
        values, weeks, problems = {name: read[name] for name in self.markers_}, {}, []
        for name, column in self._dated_by.items():
            dates, own, index = read[column], values[name], table.frame.index
            weeks[name] = days_from_crl(dates) / 7 if column.startswith("crl") else dates
            problems += discard(own, own <= 0, name, "not positive", index)
            unusable, cause = np.isnan(dates), f"needs a {column!r}"
            if is_nt(name) and column.startswith("crl"):
                unusable |= (dates < NT_CRL_RANGE[0]) | (dates > NT_CRL_RANGE[1])
                cause += " of {:g} to {:g} mm".format(*NT_CRL_RANGE)
            problems += discard(own, unusable & ~np.isnan(own), name, cause, index, shown=dates)
        table.report(problems)
        weights = dict.fromkeys(self._weighed, read.get("maternal_weight"))
        return values, weeks, weights, encode_covariates(table, self._encoding)

    def _medians(self, X: ArrayLike, *, measured: bool) -> tuple[Any, dict, dict, dict]:
        check_is_fitted(self)
        table = read_input(self, X, reset=False)
        if isinstance(table, Table):
            absent = [name for name in self.markers_ if not has_measure(table, name)]
            if absent and measured:
                raise ValueError(f"The table has no column for {absent}, which it had at fit.")
            with warnings.catch_warnings(action="ignore") if absent else nullcontext():
                table = fitted_columns(table, self.feature_names_in_)
        values, weeks, weights, covariates = self._read(table)
        if weights and (blank := np.count_nonzero(np.isnan(weights[self._weighed[0]]))):
            message = f"'maternal_weight' is blank in {blank} rows, and was taken as typical."
            warnings.warn(message, MissingDataWarning, stacklevel=4)
        medians = {
            name: 10 ** log_median(median, weeks[name], weights.get(name), covariates)
            for name, median in self.medians_.items()
        }
        return table, values, weeks, medians

    def expected(self, X: ArrayLike) -> pd.DataFrame:
        """Return each row's unaffected median of each marker, in the marker's own unit.

        The markers' own columns may be absent.
        """
        table, _, _, medians = self._medians(X, measured=False)
        return pd.DataFrame(medians, table.frame.index if isinstance(table, Table) else None)

    def transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return the fitted columns of `X`, followed by the MoMs."""
        table, values, weeks, medians = self._medians(X, measured=True)
        moms = {name: values[name] / medians[name] for name in self.markers_}
        if not isinstance(table, Table):
            return np.column_stack(list(moms.values()))
        self._check_gestations(table, moms, weeks)
        for name, ratios in moms.items():
            check_multiples(name, ratios, AFFECTED_MOMS, list(values.values()), is_raw=True)
        return table.beside(np.column_stack(list(moms.values())), list(map(_mom_name, moms)))

    def _check_gestations(self, table: Table, moms: dict, weeks: dict) -> None:
        problems, extrapolated = [], []
        for name, ratios in moms.items():
            first, last = self.medians_[name]["weeks"]
            beyond = np.maximum(first - weeks[name], weeks[name] - last) * ~np.isnan(ratios)
            known = f"its medians are for {first:.1f} to {last:.1f} weeks"
            cause, index = f"{known}, not this gestation", table.frame.index
            problems += discard(ratios, beyond > _FURTHEST_WEEKS, name, cause, index, weeks[name])
            if count := np.count_nonzero((beyond > _NEAR_WEEKS) & (beyond <= _FURTHEST_WEEKS)):
                extrapolated.append(f"{name!r} in {count} rows ({known})")
        table.report(problems)
        if extrapolated:
            message = f"Medians were extrapolated for {', '.join(extrapolated)}."
            warnings.warn(message, ExtrapolationWarning, stacklevel=4)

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


def _mom_name(name: str) -> str:
    measure, visit = analyte(name)
    return column_name(f"{measure}_mom", visit)


def _dating_column(table: Table, name: str) -> str:
    visit = analyte(name)[1]
    choices = ["crl", "ga"] if is_nt(name) else ["crl_blood", "ga", "crl"]
    for column in [column_name(measure, visit) for measure in choices] + choices:
        if has_column(table, column):
            return column
    raise ValueError(
        f"Marker {name!r} needs its gestation in one of the columns {choices}. Name yours with "
        "columns={'your name': 'ga'}."
    )
