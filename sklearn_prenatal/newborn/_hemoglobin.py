"""The share of haemoglobin that is fetal."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from ..tables import Table, input_names, read_input
from ._columns import as_fitted

FRACTIONS = ("hbf", "hba", "hbf1")


class HemoglobinRatio(TransformerMixin, Estimator):
    """Replace ``hbf``, ``hbf1`` and ``hba`` by ``hb_ratio``, (HbF + HbF1) / (HbF + HbF1 + HbA).

    The fractions need only share a unit. ``hbf1`` may be absent, for a laboratory that counts
    acetylated fetal haemoglobin as HbF. A row that lacks a fraction gives NaN. An array without
    names holds HbF, HbA and optionally HbF1, and gives the ratio alone.

    Parameters
    ----------
    columns : dict, optional
        The user's own names, mapped to the vocabulary.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether negative fractions, or fractions that are all zero, give NaN with a warning, or
        an error.

    Attributes
    ----------
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        Their number.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal.newborn import HemoglobinRatio
    >>> X = pd.DataFrame({"TSH": [4.1], "HbF": [66.0], "HbF1": [10.0], "HbA": [19.0]})
    >>> HemoglobinRatio().fit_transform(X)
       TSH  hb_ratio
    0  4.1       0.8
    """

    def __init__(
        self, *, columns: Mapping[str, str] | None = None, on_invalid: str = "warn"
    ) -> None:
        self.columns = columns
        self.on_invalid = on_invalid

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the fractions among the columns of `X`; `y` is ignored."""
        table = read_input(self, X, reset=True, min_features=2)
        self._kept: list[int] = []
        if isinstance(table, Table):
            if table.has("hb_ratio"):
                raise ValueError("The table already has 'hb_ratio'. Drop it, or this step.")
            used = {table.position(name) for name in self._fractions(table)}
            self._kept = [p for p in range(self.n_features_in_) if p not in used]
        return self

    def transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return the other fitted columns of `X`, followed by the ratio."""
        check_is_fitted(self)
        table = read_input(self, X, reset=False)
        if not isinstance(table, Table):
            frame = pd.DataFrame(dict(zip(FRACTIONS, table.T, strict=False)))
            return self._ratio(Table(frame, on_invalid=self.on_invalid))[:, None]
        table = as_fitted(self, table)
        return table.frame.take(self._kept, axis=1).assign(hb_ratio=self._ratio(table))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """Return the names of the columns that `transform` gives."""
        return np.array([*input_names(self, input_features)[self._kept], "hb_ratio"], dtype=object)

    @staticmethod
    def _fractions(table: Table) -> tuple[str, ...]:
        return FRACTIONS if table.has("hbf1") else FRACTIONS[:2]

    def _ratio(self, table: Table) -> NDArray:
        fractions = np.array(list(table.read(values=self._fractions(table)).values()))
        total = fractions.sum(axis=0)
        impossible = (fractions < 0).any(axis=0) | (total == 0)
        if impossible.any():
            row = table.frame.index[impossible.argmax()]
            cause = f"negative or all zero, such as in row {row}"
            table.report([f"{impossible.sum()} in the haemoglobin fractions ({cause})"])
        return 1 - fractions[1] / np.where(impossible, np.nan, total)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
