"""scikit-learn's ``score``, reading `y` as ``fit`` does."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score, r2_score

from ._targets import as_labels, check_aligned


class TableClassifierMixin(ClassifierMixin):
    """A classifier whose accuracy refuses labels in another order than the rows."""

    predict: Any

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of rows whose label is predicted rightly."""
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        return accuracy_score(as_labels(y), self.predict(X), sample_weight=sample_weight)


def r2_where_known(real: NDArray, predicted: NDArray, sample_weight: ArrayLike | None) -> float:
    """Return R squared over the rows whose real value is not missing."""
    known = ~np.isnan(real)
    weights = None if sample_weight is None else np.asarray(sample_weight)[known]
    return r2_score(real[known], predicted[known], sample_weight=weights)
