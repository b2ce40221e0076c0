"""Cross-trimester ratios in place of highly correlated repeat measures."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._validation import Rule, instance_of, one_of
from .._warnings import warn
from ..exceptions import MissingDataWarning
from ..tables import CENSORED, Fault, Table, input_names, read_input
from ._markers import Parameters, analyte, find_marker, is_mom
from ._parameters import check_parameters
from ._reading._columns import (
    A_BATCH,
    AFFECTED_MOMS,
    HIGHEST_LIKELY_MOM,
    allow_zeros_in_arrays,
    as_at_fit,
    check_multiples,
    discard,
    holds,
    inspect_numbers,
    plain_name,
    refuse_wrong_scale,
    report_faults,
)

_WHICH = one_of("first", "second")

type Pair = tuple[str, str, str]  # the earlier MoM, the later, and the one that the ratio replaces


class CrossTrimesterRatio(TransformerMixin, Estimator):
    """Replace one of a marker's two MoMs with their ratio, later over earlier.

    ``pappa_mom_1`` and ``pappa_mom_2`` become ``pappa_mom_1`` and ``pappa_ct_mom``. The ratio is
    much less correlated with either measurement than they are with each other. It is NaN where
    either is missing.

    In an array without names, the first two columns are the pair, and a zero counts as missing.

    Parameters
    ----------
    keep : {"first", "second"} or dict, default="first"
        Which measurement stays. A dict such as ``{"pappa": "first", "ue3": "second"}`` converts
        only the markers that it names.
    columns : dict, optional
        Your own column names, mapped to the library's, as in ``{"P1": "pappa_mom_1"}``. A name
        mapped to None is not read.
    on_invalid : {"raise", "warn"}, default="raise"
        Whether a MoM that is not positive is an error, or gives NaN with a warning.

    Attributes
    ----------
    pairs_ : dict
        For each ratio, the earlier column, the later one, and the one that it replaces.
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        The number of columns seen at fit.

    See Also
    --------
    MoMTransformer : MoMs from raw concentrations.
    sklearn_prenatal.screening.robustness_study : What a ratio gains in stability.

    References
    ----------
    Morris and Wald (2008), J Med Screen 15:55.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal import CrossTrimesterRatio
    >>> moms = pd.DataFrame({"pappa_mom_1": [0.4], "pappa_mom_2": [1.0]})
    >>> CrossTrimesterRatio().fit_transform(moms)
       pappa_mom_1  pappa_ct_mom
    0          0.4           2.5
    """

    _parameter_rules: ClassVar[Mapping[str, Rule]] = {
        "keep": _WHICH | instance_of(Mapping, "a dict of those"),
        "on_invalid": one_of("raise", "warn"),
    }

    def __init__(
        self,
        keep: str | Mapping[str, str] = "first",
        *,
        columns: Mapping[str, str | None] | None = None,
        on_invalid: str = "raise",
    ) -> None:
        self.keep = keep
        self.columns = columns
        self.on_invalid = on_invalid

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the markers that have a MoM at two visits; `y` is ignored."""
        self._check_parameters()
        table = read_input(self, X, reset=True, min_features=2, positional=_pair_first)
        allow_zeros_in_arrays(table)
        names = [
            "" if table.role(position) == "dismissed" else plain_name(table, position)
            for position in range(len(table.names))
        ]
        self.pairs_ = self._pairs(names)
        self._replaced = {names.index(pair[2]): ratio for ratio, pair in self.pairs_.items()}
        return self

    def _pairs(self, names: list[str]) -> dict[str, Pair]:
        visits: dict[str, dict[int, str]] = {}
        for name in filter(is_mom, names):
            measure, visit = analyte(name)
            if visit is not None:
                visits.setdefault(measure, {})[visit] = name
        if isinstance(self.keep, Mapping):
            keep = {analyte(marker)[0]: which for marker, which in self.keep.items()}
        else:
            keep = {measure: self.keep for measure, found in visits.items() if len(found) > 1}
        if not keep:
            raise ValueError("No marker has two MoMs, such as 'pappa_mom_1' and 'pappa_mom_2'.")
        pairs = {}
        for measure, which in keep.items():
            found = [name for _, name in sorted(visits.get(measure, {}).items())]
            _WHICH.check("keep", which)
            if len(found) != 2:
                raise ValueError(f"A ratio of {measure!r} needs MoMs at two visits, not {found}.")
            pairs[f"{measure}_ct_mom"] = found[0], found[1], found[which == "first"]
        return pairs

    def transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return the fitted columns of `X`, with each ratio where the dropped MoM was."""
        table = self._table(X)
        moms, faults = self._read(table)
        unusable = [fault for fault in faults if fault.cause != CENSORED]
        if unusable:
            table.read(values=[fault.measure for fault in unusable], quiet=True)  # a column of text
        for name, values in moms.items() if table.checks_ranges else ():
            check_multiples(name, values, AFFECTED_MOMS, list(moms.values()))
        report_faults(table, unusable)
        if lost := [f"{f.column!r} in {f.rows.sum()} rows" for f in self._unpaired(moms)]:
            warn(
                f"Measurements without their pair are lost: {', '.join(lost)}.", MissingDataWarning
            )
        return self._with_ratios(table, moms)

    def inspect(self, X: ArrayLike) -> tuple[pd.DataFrame | NDArray, list[Fault]]:
        """Do as `transform`, but return the faults of cells instead of raising or warning.

        :func:`sklearn_prenatal.pipeline.report` hands them to the risk model. A measurement
        that is lost for want of its pair is such a fault.
        """
        table = self._table(X)
        moms, faults = self._read(table)
        for name, values in moms.items() if table.checks_ranges else ():
            refuse_wrong_scale(name, values, AFFECTED_MOMS, list(moms.values()), fewest=A_BATCH)
            cause = f"over {HIGHEST_LIKELY_MOM} MoM"  # which the model could not see in a ratio
            found = discard(values, values > HIGHEST_LIKELY_MOM, name, cause)
            faults += [fault._replace(measure=name) for fault in found]
        ratio_of = {name: ratio for ratio, pair in self.pairs_.items() for name in pair}
        faults = [fault._replace(measure=ratio_of[fault.measure]) for fault in faults]
        return self._with_ratios(table, moms), faults + self._unpaired(moms)

    def _table(self, X: ArrayLike) -> Table:
        check_is_fitted(self)
        table = as_at_fit(self, read_input(self, X, reset=False, positional=_pair_first))
        allow_zeros_in_arrays(table)
        return table

    def _read(self, table: Table) -> tuple[dict[str, NDArray], list[Fault]]:
        names = [name for pair in self.pairs_.values() for name in pair[:2]]
        moms, faults = inspect_numbers(table, [name for name in names if holds(table, name)], names)
        for name, values in moms.items():
            found = discard(values, values <= 0, name, "not positive")
            faults += [fault._replace(measure=name) for fault in found]
        return {name: moms.get(name, np.full(len(table), np.nan)) for name in names}, faults

    def _unpaired(self, moms: dict[str, NDArray]) -> list[Fault]:
        faults = []
        for ratio, (earlier, later, dropped) in self.pairs_.items():
            if (rows := np.isnan(moms[earlier] + moms[later]) & ~np.isnan(moms[dropped])).any():
                example = f"{moms[dropped][rows.argmax()]:g}"
                faults.append(Fault(dropped, ratio, rows, "its ratio needs both visits", example))
        return faults

    def _with_ratios(self, table: Table, moms: dict[str, NDArray]) -> pd.DataFrame | NDArray:
        frame = table.frame.copy(deep=False)
        names = list(frame.columns)
        for name, (earlier, later, dropped) in self.pairs_.items():
            ratio, position = moms[later] / moms[earlier], table.find(dropped)
            if position is None:
                frame[name] = ratio
                names.append(name)
            else:
                frame.isetitem(position, ratio)
                names[position] = name
            kept = earlier if dropped == later else later
            if not table.is_named:  # a later step could not tell its zeros from values
                frame[kept] = moms[kept]
        return table.as_given(frame.set_axis(names, axis=1))

    def transform_parameters(self, parameters: Parameters) -> Parameters:
        """Return a parameter set for the transformed columns; this needs no `fit`.

        The change is linear in log MoM. Without truncation, complete rows therefore keep their
        likelihood ratios, and only the variance inflation factors change.
        """
        parameters = check_parameters(parameters)
        for ratio, pair in self._pairs(list(parameters["markers"])).items():
            block = next(block for block in parameters["blocks"] if pair[0] in block["markers"])
            if pair[1] not in block["markers"] or "reference_day" in block:
                raise ValueError(f"{pair[:2]} must share a block whose means are constant.")
            if isinstance(limits := parameters.get("truncation"), dict):
                markers = parameters["markers"]
                kept = [name for name in limits if find_marker(name, markers) != pair[2]]
                parameters["truncation"] = {name: limits[name] for name in kept}
            _replace_with_ratio(block, ratio, pair)
            parameters["markers"] = {
                ratio if name == pair[2] else name: {"scale": "mom"} if name == pair[2] else marker
                for name, marker in parameters["markers"].items()
            }
        return check_parameters(parameters)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """Return the names of the columns that `transform` gives."""
        names = enumerate(input_names(self, input_features))
        return np.array([self._replaced.get(j, name) for j, name in names], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.positive_only = True
        return tags


def _pair_first(n_columns: int) -> list[str]:
    return ["x_mom_1", "x_mom_2"]


def _replace_with_ratio(block: dict[str, Any], ratio: str, pair: Pair) -> None:
    """The scores become A z, so the mean becomes A m and the covariance A C A'."""
    earlier, later, dropped = map(block["markers"].index, pair)
    change = np.eye(len(block["markers"]))
    change[dropped] = change[later] - change[earlier]
    block["markers"][dropped] = ratio
    for own in block["distributions"].values():
        covariance = change @ (np.outer(own["sd"], own["sd"]) * own["correlation"]) @ change.T
        sd = np.sqrt(np.diag(covariance))
        own |= {
            "mean": change @ own["mean"],
            "sd": sd,
            "correlation": covariance / np.outer(sd, sd),
        }
