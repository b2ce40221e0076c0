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
from ._columns import arrange_like

FRACTIONS = ("hbf", "hba", "hbf1")


class HemoglobinRatio(TransformerMixin, Estimator):
    """Replace ``hbf``, ``hbf1`` and ``hba`` by ``hb_ratio``, (HbF + HbF1) / (HbF + HbF1 + HbA).

    The fractions need only share a unit. ``hbf1`` may be absent, for a laboratory that counts
    acetylated fetal haemoglobin as HbF. A row that lacks a fraction gives NaN. An array without
    names holds HbF, HbA and optionally HbF1, and gives the ratio alone.

    Parameters
    ----------
    columns : dict, optional
        Your column names, mapped to the library's, as in ``{"Fetal Hb": "hbf"}``. A name
        mapped to None is left out.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether negative fractions, or fractions that are all zero, give NaN with a warning, or
        an error.

    Attributes
    ----------
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        Number of columns seen at fit.

    See Also
    --------
    TukeyParetoScaler : The step after this one.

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
        self, *, columns: Mapping[str, str | None] | None = None, on_invalid: str = "warn"
    ) -> None:
        self.columns = columns
        self.on_invalid = on_invalid

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the fractions among the columns of `X`; `y` is ignored."""
        table = self._read(X, reset=True)
        if table.has("hb_ratio"):
            raise ValueError("The table already has 'hb_ratio'. Drop it, or this step.")
        used = {table.position(name) for name in self._fractions(table)}
        others = [p for p in range(len(table.names)) if p not in used] if table.is_named else []
        self._kept = [position for position in others if table.role(position) != "dismissed"]
        return self

    def transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return the other fitted columns of `X`, followed by the ratio."""
        check_is_fitted(self)
        table = self._read(X, reset=False)
        names = tuple(getattr(self, "feature_names_in_", table.names))
        if table.names != names:
            fitted = table.like(pd.DataFrame(columns=list(names)))
            # Ids, dates and outcomes need not come again.
            weight = fitted.find("birth_weight")
            optional = [name for p, name in enumerate(names) if fitted.role(p) and p != weight]
            table = arrange_like(fitted, table, optional)
        kept = table.frame.take(self._kept, axis=1)
        return table.as_given(kept.assign(hb_ratio=self._ratio(table)))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """Return the names of the columns that `transform` gives."""
        return np.array([*input_names(self, input_features)[self._kept], "hb_ratio"], dtype=object)

    def _read(self, X: ArrayLike, *, reset: bool) -> Table:
        return read_input(self, X, reset=reset, min_features=2, positional=lambda _: FRACTIONS)

    @staticmethod
    def _fractions(table: Table) -> tuple[str, ...]:
        held = tuple(name for name in FRACTIONS if table.find(name) is not None)
        table.refuse_near_misses(set(FRACTIONS) - set(held), known=held)
        if absent := [name for name in ("hbf", "hba") if name not in held]:
            raise ValueError(
                f"The table has no {absent[0]!r} column. Rename yours, or pass "
                f"columns={{'your name': {absent[0]!r}}}."
            )
        return held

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
