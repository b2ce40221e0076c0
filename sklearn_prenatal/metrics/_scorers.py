"""Diagnostic statistics as scorers for scikit-learn's model selection."""

from collections.abc import Callable, Hashable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import make_scorer, roc_auc_score, roc_curve

from .._validation import one_of
from ..tables import as_column
from ._diagnostic import RATE
from ._inputs import case_label, read_binary

_OF_CLASSES = (
    "sensitivity",
    "specificity",
    "positive_predictive_value",
    "negative_predictive_value",
    "youden",
)
_OF_SCORES = ("auc", "detection_rate")


def _score_classes(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    metric: str,
    pos_label: Hashable,
    sample_weight: ArrayLike | None = None,
) -> float:
    is_case, flagged, *weight = read_binary(
        pos_label, y_true=y_true, y_pred=y_pred, sample_weight=sample_weight
    ).columns
    weights = weight[0] if weight else np.ones(len(is_case))

    def share_right(among: NDArray) -> float:
        right = weights[among & (is_case == flagged)].sum()
        return float(right / weights[among].sum()) if right else 0.0

    if metric == "youden":
        return share_right(is_case) + share_right(~is_case) - 1
    groups = dict(zip(_OF_CLASSES, [is_case, ~is_case, flagged, ~flagged], strict=False))
    return share_right(groups[metric])


def _score_ranking(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    metric: str,
    false_positive_rate: float,
    pos_label: Hashable,
    sample_weight: ArrayLike | None = None,
) -> float:
    is_case, score, *weight = read_binary(
        pos_label, y_true=y_true, y_score=y_score, sample_weight=sample_weight
    ).columns
    classes, case = case_label(as_column(y_true, "y_true").dropna().to_numpy(), pos_label)
    if pos_label is None and case == classes[0]:
        score = -score  # scikit-learn then scores the later class, as "control" is after "case"
    weights = weight[0] if weight else None
    if metric == "auc":
        return float(roc_auc_score(is_case, score, sample_weight=weights))
    false, true, _ = roc_curve(is_case, score, sample_weight=weights, drop_intermediate=False)
    return float(true[false <= false_positive_rate + 1e-12].max())


def diagnostic_scorer(
    metric: str = "youden", *, false_positive_rate: float = 0.05, pos_label: Hashable = None
) -> Callable[..., float]:
    """Make a scorer for ``GridSearchCV``, ``cross_val_score`` or ``TunedThresholdClassifierCV``.

    Parameters
    ----------
    metric : str, default="youden"
        ``"sensitivity"``, ``"specificity"``, ``"positive_predictive_value"``,
        ``"negative_predictive_value"`` or ``"youden"``, which score ``predict``; or ``"auc"`` or
        ``"detection_rate"``, which score ``decision_function`` or else ``predict_proba``.
    false_positive_rate : float, default=0.05
        The rate at which ``"detection_rate"`` is taken.
    pos_label : label, default=None
        The class of the cases. Needed unless that is True, 1 beside 0 or -1, or stands beside
        a word for unaffected, such as "control".

    Returns
    -------
    scorer : callable
        Higher is better. It accepts ``sample_weight``. A predictive value that is undefined, since
        nobody has that result, scores 0. Every fold needs both classes.

    See Also
    --------
    diagnostic_report : The same statistics, with their intervals.

    Notes
    -----
    Likelihood ratios are not offered: one fold without a false positive makes the mean infinite.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_prenatal.metrics import diagnostic_scorer
    >>> X, y = [[0], [1], [2], [3], [4], [5], [6], [7]], [0, 0, 1, 0, 1, 0, 1, 1]
    >>> diagnostic_scorer("youden")(LogisticRegression().fit(X, y), X, y)
    0.5
    """
    one_of(*_OF_CLASSES, *_OF_SCORES).check("metric", metric)
    RATE.check("false_positive_rate", false_positive_rate)
    if metric in _OF_CLASSES:
        return make_scorer(_score_classes, metric=metric, pos_label=pos_label)
    return make_scorer(
        _score_ranking,
        response_method=("decision_function", "predict_proba"),
        metric=metric,
        false_positive_rate=false_positive_rate,
        pos_label=pos_label,
    )
