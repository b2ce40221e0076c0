"""Hiding what was not yet known at a given week."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from ._ages import AgeFormat, parse_gestational_age
from ._input import fitted_columns, read_input, scan_pairs
from ._table import Table
from ._vocabulary import MEASURES, UNKNOWN_BEFORE_BIRTH, dated_by


class AsOf(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """Hide later scans, the delivery date and every other fact of the birth.

    As a pipeline's first step, this asks what could have been said at `ga`. Every column of a
    later or undated visit becomes NaN, in training and in prediction alike. Other per-pregnancy
    columns pass through: drop those that were not yet known.

    An array without names is read as pairs of an age and a measurement, with the age at delivery
    last if the number of columns is odd.

    Parameters
    ----------
    ga : float or str, default=36
        The last gestational age that is known, in weeks or as ``"35+6"``.
    columns : dict, optional
        Your own column names, mapped to the library's, or to None if they are not to be read.
    ga_format : {"auto", "decimal", "weeks.days"} or dict, default="auto"
        How to read an age of 38.6; see :class:`Table`.

    See Also
    --------
    pivot_scans : Make one row per pregnancy, the table that this step takes.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal.tables import AsOf
    >>> X = pd.DataFrame({"ga_1": [20], "ac_1": [150], "ga_2": [36], "ac_2": [320]})
    >>> AsOf(32).fit_transform(X)
       ga_1  ac_1  ga_2  ac_2
    0    20   150   NaN   NaN
    """

    def __init__(
        self,
        ga: float | str = 36,
        *,
        columns: Mapping[str, str | None] | None = None,
        ga_format: AgeFormat = "auto",
    ) -> None:
        self.ga = ga
        self.columns = columns
        self.ga_format = ga_format

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Record the columns of `X`; `y` is ignored."""
        ga_format = self.ga_format if isinstance(self.ga_format, str) else "auto"
        self.ga_ = parse_gestational_age(self.ga, ga_format=ga_format)
        if not MEASURES["ga"].lowest <= self.ga_ <= MEASURES["ga"].highest:
            raise ValueError(f"ga must be a gestational age in weeks, not {self.ga!r}.")
        self._read(X, reset=True)
        return self

    def transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return a copy of `X` with NaN for whatever came after `ga`."""
        check_is_fitted(self)
        table = fitted_columns(self, self._read(X, reset=False))
        if not table.has("ga") and not table.is_named:  # its one column is the age at delivery
            return np.full(table.frame.shape, np.nan)
        known = table.read(["ga"])["ga"] <= self.ga_ + 1e-9
        known_at = dict(zip(table.visits("ga"), known.T, strict=True))
        shown = np.ones(table.frame.shape, dtype=bool)
        for position, column in enumerate(table.columns):
            measure, _, visit = column
            # Columns derived from a measure, such as efw_z, go where it goes.
            is_derived = measure not in MEASURES and dated_by(measure.partition("_")[0]) == "ga"
            if measure in UNKNOWN_BEFORE_BIRTH or table.role(position) == "birth":
                shown[:, position] = False
            elif column.per_scan or (visit in known_at and (is_derived or visit is not None)):
                shown[:, position] = known_at.get(visit, False)
        return table.as_given(table.frame.where(shown))

    def is_row_wise(self) -> bool:
        """Tell the ensembles that a row's result does not depend on the training rows."""
        return True

    def _read(self, X: ArrayLike, *, reset: bool) -> Table:
        uses = ("ga", "ga_delivery")
        return read_input(self, X, reset=reset, positional=scan_pairs("efw"), uses=uses)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
