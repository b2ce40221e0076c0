"""Clinical practice: the last estimated weight, carried to delivery along a growth curve."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._warnings import warn
from ..exceptions import MissingDataWarning
from ..standards._equations import hadlock_1991
from ..tables import MEASURES, AgeFormat, Table, read_input, read_target, scan_pairs
from ._records import read_records, score_births

USUAL_DELIVERY = 39.5  # weeks


def median_weight(weeks: NDArray) -> NDArray:
    """Return Hadlock's 1991 median in grams, continued past its chart's end at 40 weeks."""
    ages = MEASURES["ga"]
    return hadlock_1991(np.clip(weeks, ages.lowest, ages.highest), None).mean


class LastWeightCarriedForward(RegressorMixin, Estimator):
    """Predict birth weight as clinics do, from the last scan alone: the baseline for any model.

    The fetus keeps its last estimated weight's ratio to Hadlock's 1991 median until
    ``ga_delivery``. Where that is unknown, the birth is put at 39.5 weeks, or at the last scan if
    that is later. Scans of one day are averaged, and a pregnancy without a usable scan gets the
    median itself, with a warning. Nothing is learned from the training cohort.

    A table needs ``ga`` and ``efw`` columns for each visit. An array without names is read as
    pairs of an age and a weight, with the age at delivery last if the number of columns is odd.

    Parameters
    ----------
    columns : dict, optional
        Your column names, mapped to the package's, such as ``{"Weight": "efw"}``. None dismisses a
        column that only resembles an input.
    ga_format : {"auto", "decimal", "weeks.days"} or dict, default="auto"
        Whether an age of 38.5 is 38 and a half weeks or 38+5, for all columns or for each.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible values are treated as missing with a warning, or are an error.

    Attributes
    ----------
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        The number of columns seen at fit.

    See Also
    --------
    MixedEffectsBirthWeight : Uses every scan, and gives intervals.
    sklearn_prenatal.metrics.paired_error_test : Tells whether a model beats this baseline.

    References
    ----------
    Hadlock, Harrist and Martinez-Poyer (1991). Radiology 181:129.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal.fetal import LastWeightCarriedForward
    >>> X = pd.DataFrame({"ga": ["36+0", "36+0"], "efw": [2500, 2500], "ga_delivery": [36, 40]})
    >>> LastWeightCarriedForward().fit(X).predict(X).round().tolist()
    [2500.0, 3216.0]
    """

    def __init__(
        self,
        *,
        columns: Mapping[str, str | None] | None = None,
        ga_format: AgeFormat = "auto",
        on_invalid: str = "warn",
    ) -> None:
        self.columns = columns
        self.ga_format = ga_format
        self.on_invalid = on_invalid

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Check that `X` can be read, and that the birth weights `y`, if given, match its rows."""
        table = self._table(X, reset=True)
        read_records(table, [])
        if y is not None:
            read_target(y, table, "birth_weight", check=False)
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        """Return each pregnancy's birth weight, in grams."""
        check_is_fitted(self)
        records = read_records(self._table(X, reset=False), [])
        ages, usable = records.ages, records.usable
        is_last = usable & (ages == np.max(ages, axis=0, where=usable, initial=-np.inf))
        n_last = is_last.sum(axis=0)
        if n_blank := np.sum(n_last == 0):
            message = f"{n_blank} pregnancies have no usable scan, and get the median weight."
            warn(message, MissingDataWarning)
        total = np.sum(records.grams / median_weight(ages), axis=0, where=is_last)
        ratio = np.divide(total, n_last, out=np.ones(len(total)), where=n_last > 0)
        due = np.fmax.reduce(ages, axis=0, initial=USUAL_DELIVERY)
        return ratio * median_weight(np.where(np.isnan(records.delivery), due, records.delivery))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R squared over the rows that have a birth weight."""
        predicted = self.predict(X)
        return score_births(self._table(X, reset=False), y, predicted, sample_weight)

    def _table(self, X: ArrayLike, reset: bool) -> Table:
        uses, pairs = ["ga", "efw", "ga_delivery"], scan_pairs("efw")
        return read_input(self, X, reset=reset, min_features=2, positional=pairs, uses=uses)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = False
        tags.regressor_tags.poor_score = True  # arbitrary columns are no ages and weights
        return tags
