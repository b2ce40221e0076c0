"""A vote among the members that a penalised regression selects."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from .._validation import one_of
from .._warnings import warn
from ..exceptions import FallbackWarning
from ..tables import TableClassifierMixin
from ._base import BaseEnsemble, clipped_logit
from ._splits import Splits
lazy from .._numerics.paths import fit_penalized


class PenalizedVotingClassifier(TableClassifierMixin, BaseEnsemble):
    """Select voters by penalised logistic regression, and average their probabilities.

    The regression is of the label on the members' out-of-fold logits or hard votes, with no
    negative coefficient. Every selected member then has one vote. A tie is not a case. If the
    penalty selects no member, the one with the least risk votes alone, with a warning.

    Parameters
    ----------
    estimators : list of (str, classifier), optional
        The members. The default is :func:`~sklearn_prenatal.ensemble.default_library`.
    penalty : {"scad", "mcp", "lasso", None}, default="scad"
        None lets all members vote. SCAD and MCP often keep one of many similar members.
    voting : {"soft", "hard"}, default="soft"
        Average the members' probabilities, or count their labels as Ye do. A hard vote has few
        distinct values, so it ranks poorly and offers no choice of cut-off.
    pos_label : label, optional
        The class that marks a case. Beside a named table it is needed unless the labels say so
        themselves, as 0 and 1 or "control" and "case" do.
    columns : dict, optional
        Your own column names and what they hold, for all members, as in ``{"FL_Rt": "fl"}`` or
        ``{"Wt": "birth_weight"}``. A name mapped to None is left out.
    cv : int, splitter or list of splits, default=10
        The folds, for the members and for the penalty. A count gives unshuffled folds that are
        stratified by class and respect `groups`, and is capped at the size of the rarer class.
    on_error : {"raise", "drop"}, default="raise"
        Whether a failing member is an error that names it, or is dropped with a warning.
    memory : str or joblib.Memory, optional
        A folder that caches the members' fits, so that trying another penalty costs little.
    n_jobs : int, optional
        The number of members fitted at once, on joblib's backend.
    verbose : int, default=0
        Show a progress bar from the start, even in a log. A terminal or notebook gets one anyway
        once the fit has taken two seconds.

    Attributes
    ----------
    weights_ : Series
        Each member's share of the vote.
    cv_risks_ : Series
        Each member's cross-validated log loss, or its error rate for hard voting.
    held_out_ : DataFrame
        The members' out-of-fold predictions, indexed by the position of the training row.
    named_estimators_ : Bunch
        The kept members, refitted on all rows.
    failures_ : dict
        The error of each dropped member.
    alpha_ : float
        The level of the penalty, chosen by cross-validation.
    classes_ : ndarray of shape (2,)
        The labels.
    pos_label_ : label
        The class that `held_out_` is about.
    left_out_ : list of str
        The columns that general-purpose members were not shown: identifiers, dates, facts of the
        birth, copies of the answer, and those dismissed by `columns`.

    See Also
    --------
    SuperLearnerStacker : A weighted combination, for classifiers or regressors.
    sklearn_prenatal.fetal.birth_weight_learners : Ye's 104 members.

    References
    ----------
    Ye et al. (2020). Ensemble learning to improve the prediction of fetal macrosomia and
    large-for-gestational age.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn_prenatal import PenalizedVotingClassifier
    >>> X, y = make_classification(200, random_state=0)
    >>> PenalizedVotingClassifier(cv=3).fit(X, y).summary().columns.tolist()
    ['weight', 'risk', 'status']
    """

    __metadata_request__score: ClassVar = {"sample_weight": True}
    _parameter_rules: ClassVar = BaseEnsemble._parameter_rules | {"voting": one_of("hard", "soft")}

    def __init__(
        self,
        estimators: Sequence[tuple[str, BaseEstimator]] | None = None,
        *,
        penalty: str | None = "scad",
        voting: str = "soft",
        pos_label: Any = None,
        columns: Mapping[str, str | None] | None = None,
        cv: Any = 10,
        on_error: str = "raise",
        memory: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimators = estimators
        self.penalty = penalty
        self.voting = voting
        self.pos_label = pos_label
        self.columns = columns
        self.cv = cv
        self.on_error = on_error
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    def predict_proba(self, X: ArrayLike) -> NDArray:
        """Return each class's mean probability, or its share of the hard votes."""
        share = self._responses(X).mean(axis=1)
        return self._by_class(1 - share, share)

    def predict(self, X: ArrayLike) -> NDArray:
        """Return the class with more than half of the vote."""
        return self._likelier_class(self.predict_proba(X))

    def _choose_loss(self) -> str:
        return "zero-one" if self.voting == "hard" else "logistic"

    def _weigh(
        self, responses: pd.DataFrame, target: NDArray, weight: NDArray, splits: Splits
    ) -> NDArray:
        self.alpha_, chosen = 0.0, np.ones(responses.shape[1], dtype=bool)
        if self.penalty is not None:
            votes = responses if self.voting == "hard" else clipped_logit(responses.to_numpy())
            options: dict[str, Any] = {"loss": "logistic", "positive": True, "weight": weight}
            fit = fit_penalized(votes, target, splits, penalty=self.penalty, **options)
            chosen = self._adopt(fit) > 0
        return chosen / max(chosen.sum(), 1)

    def _weigh_alone(self, name: str) -> float:
        message = f"The penalty selected no voter, so {name!r}, with the least risk, votes alone."
        warn(message, FallbackWarning)
        return 1.0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
