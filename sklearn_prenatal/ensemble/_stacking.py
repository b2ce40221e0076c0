"""The super learner: a regression on the members' out-of-fold predictions."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, stdtrit
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.metrics import accuracy_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, column_or_1d
from sklearn.utils.metaestimators import available_if

from .._base import Estimator
from .._folds import ignored_targets
from .._validation import FLAG, NONE, SHARE, one_of
from .._warnings import collect_warnings, warn
from ..exceptions import FallbackWarning
from ..pipeline import last_step, predict_interval
from ..tables import as_labels, check_aligned, r2_where_known
from ._base import LEAST_PROBABILITY, BaseEnsemble, clipped_logit
from ._features import show
from ._intervals import intervals, learn_errors
from ._splits import Splits
lazy from .._numerics.paths import PenalizedFit, fit_penalized

_DEFAULT_MEMBER = "default"
_CONFIDENCE = 0.95


class SuperLearnerStacker(BaseEnsemble):
    """Combine members by a penalised regression on their out-of-fold predictions.

    It is a binary classifier or a regressor, as its members are. If the penalty selects no
    member, every prediction is the training mean or prevalence, with a warning.

    Parameters
    ----------
    estimators : list of (str, estimator), optional
        The members. The default is the classifiers of
        :func:`~sklearn_prenatal.ensemble.default_library`, which also has regressors.
    penalty : {"lasso", "scad", "mcp", None}, default="lasso"
        None fits without selection; if the classes are then separable, a ridge penalty is used.
    positive : bool, default=True
        Allow no negative weight.
    meta_learner : {"auto", "logistic", "linear"}, default="auto"
        "auto" is logistic for classifiers, on logits of probabilities clipped to 0.0001 and
        0.9999. "linear" regresses the label on the probabilities, and clips its result so.
    prefer : str or None, default="auto"
        A trusted member. The stack is that member alone, recalibrated, unless the blend has a
        clearly lower loss in cross-validation: by a one-sided paired t test over the folds, at 5%.
        "auto" is the member called "default", if there is one and `penalty` is not None.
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
        Each member's coefficient.
    intercept_ : float
        Of the meta-learner.
    cv_risks_ : Series
        Each member's cross-validated log loss, or its squared error for a linear meta-learner.
    held_out_ : DataFrame
        The members' out-of-fold predictions, indexed by the position of the training row.
    named_estimators_ : Bunch
        The kept members, refitted on all rows.
    failures_ : dict
        The error of each dropped member.
    alpha_ : float
        The level of the penalty, chosen by cross-validation.
    classes_ : ndarray of shape (2,)
        The labels, for a classifier.
    pos_label_ : label
        The class that `held_out_` is about.
    left_out_ : list of str
        The columns that general-purpose members were not shown: identifiers, dates, facts of the
        birth, copies of the answer, and those dismissed by `columns`.

    See Also
    --------
    PenalizedVotingClassifier : A vote among the selected members.
    sklearn_prenatal.fetal.birth_weight_learners : Ye's 104 members.

    References
    ----------
    van der Laan, Polley and Hubbard (2007). Super learner.

    Ye et al. (2020). Ensemble learning to improve the prediction of fetal macrosomia and
    large-for-gestational age.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn_prenatal.ensemble import SuperLearnerStacker, default_library
    >>> X, y = make_friedman1(300, random_state=0)
    >>> SuperLearnerStacker(default_library("regression")).fit(X, y).weights_.idxmax()
    'additive'
    """

    __metadata_request__score: ClassVar = {"sample_weight": True}
    _parameter_rules: ClassVar = BaseEnsemble._parameter_rules | {
        "positive": FLAG,
        "meta_learner": one_of("auto", "logistic", "linear"),
    }

    def __init__(
        self,
        estimators: Sequence[tuple[str, BaseEstimator]] | None = None,
        *,
        penalty: str | None = "lasso",
        positive: bool = True,
        meta_learner: str = "auto",
        prefer: str | None = "auto",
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
        self.positive = positive
        self.meta_learner = meta_learner
        self.prefer = prefer
        self.pos_label = pos_label
        self.columns = columns
        self.cv = cv
        self.on_error = on_error
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    @available_if(is_classifier)
    def predict_proba(self, X: ArrayLike) -> NDArray:
        """Return the probabilities of the two classes."""
        combined = self._combine(X)
        if self._loss == "logistic":
            return self._by_class(expit(-combined), expit(combined))
        probability = np.clip(combined, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return self._by_class(1 - probability, probability)

    def predict(self, X: ArrayLike) -> NDArray:
        """Return the likelier class, or for regressors the combined prediction."""
        if not is_classifier(self):
            return self._combine(X)
        return self._likelier_class(self.predict_proba(X))

    @available_if(is_regressor)
    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> NDArray:
        """Return central prediction intervals, from the stack's out-of-fold errors.

        Where kept members have intervals of their own, each row's width follows theirs. Otherwise
        it is constant or in proportion to the prediction, whichever suited the training errors.

        Parameters
        ----------
        X : DataFrame or array-like
            The members' input.
        level : float, default=0.9
            The share of rows like the training ones whose target lies within the interval.

        Returns
        -------
        ndarray of shape (n, 2)
            The lower and upper limits.
        """
        SHARE.check("level", level)
        predictions = self._combine(X)
        if self._errors is None:
            raise ValueError("This stack was fitted by release 0.1.0. Refit it to get intervals.")
        return intervals(self._errors, predictions, self._member_reaches(X), level)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy, or for regressors R squared over the rows whose `y` is known."""
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        if is_classifier(self):
            return accuracy_score(as_labels(y), predicted, sample_weight=sample_weight)
        real = column_or_1d(y, dtype=float)
        with collect_warnings():  # predicting has told of these rows
            shown = show(self, X, self.named_estimators_)
        ignored = [ignored_targets(m, shown[n], real) for n, m in self.named_estimators_.items()]
        return r2_where_known(np.where(np.any(ignored, 0), np.nan, real), predicted, sample_weight)

    def _combine(self, X: ArrayLike) -> NDArray:
        return self._regression(self._responses(X))

    def _learn_errors(
        self, X: Any, responses: pd.DataFrame, target: NDArray, weight: NDArray
    ) -> None:
        self._errors = None
        if is_regressor(self):
            predictions = self._regression(responses[list(self.named_estimators_)].to_numpy())
            if (reaches := self._member_reaches(X)) is not None:
                reaches = reaches[responses.index]
            self._errors = learn_errors(target, predictions, reaches, weight)

    def _member_reaches(self, X: Any) -> NDArray | None:
        """Return how far the members' own intervals reach below and above, if any has them."""
        members = {
            name: member
            for name, member in self.named_estimators_.items()
            if self.weights_[name] and _has_intervals(last_step(member))
        }
        if not members:
            return None
        with collect_warnings():  # fitting or predicting has told of these rows
            shown = show(self, X, members)
            reaches = [
                abs(predict_interval(member, shown[name]) - member.predict(shown[name])[:, None])
                for name, member in members.items()
            ]
        return np.average(reaches, axis=0, weights=abs(self.weights_[list(members)]))

    def _regression(self, responses: NDArray) -> NDArray:
        weights = [self.weights_[name] for name in self.named_estimators_]
        return self._on_meta_scale(responses) @ weights + self.intercept_

    def _on_meta_scale(self, responses: NDArray) -> NDArray:
        return clipped_logit(responses) if self._loss == "logistic" else responses

    def _check_parameters(self) -> None:
        super()._check_parameters()
        (one_of("auto", *self._listed() or self._members()) | NONE).check("prefer", self.prefer)
        if not is_classifier(self):
            one_of("auto", "linear").check("meta_learner, for regressors,", self.meta_learner)

    def _choose_loss(self) -> str:
        return "logistic" if is_classifier(self) and self.meta_learner != "linear" else "squared"

    def _weigh(
        self, responses: pd.DataFrame, target: NDArray, weight: NDArray, splits: Splits
    ) -> NDArray:
        X = self._on_meta_scale(responses.to_numpy())
        options: dict[str, Any] = {"loss": self._loss, "positive": self.positive, "weight": weight}
        fit = fit_penalized(X, target, splits, penalty=self.penalty, **options)
        preferred = self.prefer
        if preferred == "auto":
            preferred = _DEFAULT_MEMBER if self.penalty else None
        if (is_preferred := responses.columns == preferred).any():
            alone = fit_penalized(X * is_preferred, target, splits, penalty=None, **options)
            fit = fit if _is_clearly_better(fit, alone) else alone
        self.intercept_ = float(fit.intercept)
        return self._adopt(fit)

    def _weigh_alone(self, name: str) -> float:
        message = "No member beats the training mean, so every prediction is that mean."
        warn(message, FallbackWarning)
        return 0.0  # the member stays, to check later input

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        first = None if self.estimators is None else next(iter(self._members().values()), None)
        if hasattr(first, "__sklearn_tags__") and is_regressor(first):
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def _is_clearly_better(first: PenalizedFit, second: PenalizedFit) -> bool:
    """Compare the held-out losses of two fits, fold by fold."""
    if len(first.fold_risks) < 2 or len(second.fold_risks) < 2:
        return False
    gains = second.fold_risks - first.fold_risks
    margin = stdtrit(len(gains) - 1, _CONFIDENCE) * gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(gains.mean() > margin)


def _has_intervals(estimator: Any) -> bool:
    """Other libraries' ``predict_interval`` methods take other arguments."""
    return isinstance(estimator, Estimator) and hasattr(estimator, "predict_interval")
