"""Cross-trimester ratios in place of highly correlated repeat measures."""

import warnings
from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from ..exceptions import MissingDataWarning
from ..tables import Table, fitted_columns, input_names, read_input
from ._columns import AFFECTED_MOMS, check_multiples, discard, positive_array
from ._names import analyte, find_marker, is_mom, plain_name
from ._pregnancies import Block, Parameters
from ._schema import check_parameters

Pair = tuple[str, str, str]  # the earlier MoM, the later one, and the one that the ratio replaces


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
        The user's own names, mapped to the vocabulary.
    on_invalid : {"raise", "warn"}, default="raise"
        Whether a MoM that is not positive is an error, or gives NaN with a warning.

    Attributes
    ----------
    pairs_ : dict
        For each ratio, the earlier column, the later one, and the one that it replaces.
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        Their number.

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

    def __init__(
        self,
        keep: str | Mapping[str, str] = "first",
        *,
        columns: Mapping[str, str] | None = None,
        on_invalid: str = "raise",
    ) -> None:
        self.keep = keep
        self.columns = columns
        self.on_invalid = on_invalid

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the markers that have a MoM at two visits; `y` is ignored."""
        table = read_input(self, X, reset=True, min_features=2)
        if isinstance(table, Table):
            names = [plain_name(table, position) for position in range(len(table.names))]
        else:
            names = ["x_mom_1", "x_mom_2"]
            positive_array(table[:, :2])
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
            if which not in ("first", "second"):
                raise ValueError(f"keep must be 'first' or 'second', not {which!r}.")
            if len(found) != 2:
                raise ValueError(f"A ratio of {measure!r} needs MoMs at two visits, not {found}.")
            pairs[f"{measure}_ct_mom"] = found[0], found[1], found[which == "first"]
        return pairs

    def transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return the fitted columns of `X`, with each ratio where the dropped MoM was."""
        check_is_fitted(self)
        table = read_input(self, X, reset=False)
        if not isinstance(table, Table):
            result, pair = table.copy(), positive_array(table[:, :2])
            result[:, :2] = pair
            result[:, next(iter(self._replaced))] = pair[:, 1] / pair[:, 0]
            return result
        table = fitted_columns(table, self.feature_names_in_)
        moms = table.read(values=[name for pair in self.pairs_.values() for name in pair[:2]])
        index, problems, lost = table.frame.index, [], []
        for name, values in moms.items():
            problems += discard(values, values <= 0, name, "not positive", index)
            check_multiples(name, values, AFFECTED_MOMS, list(moms.values()))
        table.report(problems)
        frame = table.frame.set_axis(self.get_feature_names_out(), axis=1)
        for position, name in self._replaced.items():
            earlier, later, dropped = self.pairs_[name]
            frame.isetitem(position, ratio := moms[later] / moms[earlier])
            if count := np.count_nonzero(np.isnan(ratio) & ~np.isnan(moms[dropped])):
                lost.append(f"{dropped!r} in {count} rows")
        if lost:
            message = f"Measurements without their pair are lost: {', '.join(lost)}."
            warnings.warn(message, MissingDataWarning, stacklevel=3)
        return frame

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


def _replace_with_ratio(block: Block, ratio: str, pair: Pair) -> None:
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
