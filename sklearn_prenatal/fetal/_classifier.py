"""The probability of an outcome, from a regressor of birth weight."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, _safe_indexing, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from .._base import Estimator
from .._folds import Fold, fit_folds
from .._validation import binary_classes
from ..exceptions import MissingDataWarning
from ..pipeline import final_step, last_step
from ..tables import AsOf, Table, read_input
from ._birth_weight import MixedEffectsBirthWeight
from ._efw import EFWTransformer
from ._outcome import BirthWeightOutcome
from ._records import read_births

_FOLDS = 5


class _Rows(NamedTuple):
    """Pregnancies, as the regressor takes them and as the outcome does."""

    X: Any
    weeks: NDArray
    male: NDArray


class _Cohort(NamedTuple):
    """All that is known of the training pregnancies, apart from the regressor's input."""

    weeks: NDArray
    male: NDArray
    grams: NDArray
    is_case: NDArray
    groups: NDArray | None

    def rows(self, take: Callable[[NDArray], Any], rows: NDArray) -> _Rows:
        return _Rows(take(rows), self.weeks[rows], self.male[rows])


class BirthWeightClassifier(ClassifierMixin, Estimator):
    """Predict macrosomia, LGA or SGA with a regressor that learns from the grams.

    It is fitted as ``fit(X, y, birth_weight=...)``, where `y` is the label. The probability is
    the share of the predicted weight's distribution beyond the outcome's cut-off. A mixed model
    has its own distribution; another regressor gets a normal one from its cross-validated errors.

    Where the regressor is trained without delivery dates, as after
    :class:`~sklearn_prenatal.tables.AsOf`, the cut-off of LGA or SGA is unknown. The probability
    is then a logistic regression of the label on the predicted weight.

    Parameters
    ----------
    regressor : estimator, optional
        Predicts grams. The default is an :class:`EFWTransformer` and a
        :class:`MixedEffectsBirthWeight`.
    outcome : {"macrosomia", "lga", "sga"} or BirthWeightOutcome, default="macrosomia"
        What `y` marks. LGA and SGA are by the training cohort's own centiles, unless a
        :class:`~sklearn_prenatal.fetal.BirthWeightOutcome` names a chart.
    rule : {"outcome", "predicted"}, default="outcome"
        "predicted" is Ye's rule for LGA and SGA, and needs a mixed model: the cut-off is the
        centile of all training fetuses' predicted weights, were they born on the same day.
        It calls more cases, and overstates their probability.

    Attributes
    ----------
    regressor_ : estimator
        The fitted regressor.
    outcome_ : BirthWeightOutcome
        The fitted outcome, which can label another cohort.
    classes_ : ndarray of shape (2,)
        The labels.
    prevalence_ : float
        The training share of cases, which a birth outside the chart gets as its probability.

    Examples
    --------
    >>> from sklearn_prenatal import BirthWeightClassifier, pivot_scans
    >>> from sklearn_prenatal.datasets import make_fetal_growth
    >>> X = pivot_scans(make_fetal_growth(300, random_state=0), id="pregnancy_id")
    >>> grams = X.pop("birth_weight_g")
    >>> model = BirthWeightClassifier().fit(X, grams > 4000, birth_weight=grams)
    >>> model.predict_proba(X[:3]).shape
    (3, 2)
    """

    __metadata_request__fit: ClassVar = {"birth_weight": True, "groups": True}

    def __init__(
        self,
        regressor: BaseEstimator | None = None,
        outcome: str | BirthWeightOutcome = "macrosomia",
        *,
        rule: str = "outcome",
    ) -> None:
        self.regressor = regressor
        self.outcome = outcome
        self.rule = rule

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        birth_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the regressor to `birth_weight`, in grams, after checking the labels `y` against it.

        `groups` keeps related pregnancies together where errors are cross-validated.
        """
        cohort = self._read_training(X, y, birth_weight, groups)
        rows = np.flatnonzero(~np.isnan(cohort.grams))
        regressor = self._regressor().fit(_safe_indexing(X, rows), cohort.grams[rows])
        self._adopt(regressor, partial(_safe_indexing, X), cohort, rows)
        return self

    def _fit_folds(
        self, X: Any, y: NDArray, trains: Sequence[NDArray], **params: Any
    ) -> Iterator[Fold]:
        template = clone(self)
        cohort = template._read_training(X, y, **params)
        trains = [train[~np.isnan(cohort.grams[train])] for train in trains]
        folds = fit_folds(self._regressor(), X, cohort.grams, trains)
        for train, (regressor, take) in zip(trains, folds, strict=True):
            model = copy(template)
            model._adopt(regressor, take, cohort, train)
            yield model, partial(cohort.rows, take)

    def predict_proba(self, X: ArrayLike) -> NDArray:
        """Return the probabilities of the two classes."""
        check_is_fitted(self, "regressor_")
        risk = self._risk(X if isinstance(X, _Rows) else self._read(X))
        if n_unknown := np.isnan(risk).sum():
            message = f"{n_unknown} births lie outside the chart, and get the training prevalence."
            warnings.warn(message, MissingDataWarning, stacklevel=2)
        risk = np.where(np.isnan(risk), self.prevalence_, risk)
        return np.column_stack([1 - risk, risk] if self._case else [risk, 1 - risk])

    def predict(self, X: ArrayLike) -> NDArray:
        """Return the likelier class: whether the median predicted weight passes the cut-off."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def _regressor(self) -> Any:
        if self.regressor is None:
            return make_pipeline(EFWTransformer(), MixedEffectsBirthWeight())
        return clone(self.regressor)

    def _read_training(
        self, X: Any, y: Any, birth_weight: Any = None, groups: Any = None
    ) -> _Cohort:
        if self.rule not in ("outcome", "predicted"):
            raise ValueError(f"rule must be 'outcome' or 'predicted', not {self.rule!r}.")
        if birth_weight is None:
            raise ValueError(
                "fit needs birth_weight=, the grams. Without metadata routing a Pipeline takes "
                "it as <step name>__birth_weight."
            )
        check_consistent_length(X, y, birth_weight, groups)
        y = column_or_1d(y, warn=True)
        self.classes_ = binary_classes(y)
        given = self.outcome
        self.outcome_ = (
            clone(given) if isinstance(given, BaseEstimator) else BirthWeightOutcome(given)
        )
        table = self.outcome_._settle(X)
        validate_data(self, X, skip_check_array=True)
        weeks, male = self.outcome_._births(table, need_dates=False)
        grams = read_births(table, birth_weight, weeks)
        if n_blank := np.isnan(grams).sum():
            message = f"{n_blank} pregnancies lack a birth weight, and are left out."
            warnings.warn(message, MissingDataWarning, stacklevel=3)
        self._shows_answer = isinstance(table, Table) and table.has("birth_weight")
        self._has_cutoff = not self.outcome_._dated or np.isnan(weeks).mean() < 0.5
        self._case = 1
        if self._has_cutoff:
            self.outcome_._learn(weeks, male, grams)
            self._case = _case_class(self.outcome_, self.outcome_._labels(weeks, male, grams), y)
        groups = None if groups is None else column_or_1d(groups)
        return _Cohort(weeks, male, grams, y == self.classes_[self._case], groups)

    def _adopt(self, regressor: Any, take: Callable, cohort: _Cohort, rows: NDArray) -> None:
        """Learn, for a fitted regressor, how its predictions become probabilities."""
        self.regressor_, self.prevalence_ = regressor, float(cohort.is_case[rows].mean())
        self._link: Any = None
        self._errors: tuple[float, float, float] | None = None
        self._cutoffs: tuple[NDArray, NDArray] | None = None
        last, dated = last_step(regressor), self.outcome_._dated
        is_mixed = isinstance(last, MixedEffectsBirthWeight)
        if self._shows_answer and not is_mixed:
            raise ValueError("X holds the birth weight, which gives the answer away. Drop it.")
        sees_dates = last._uses_dates if is_mixed else not _hides_dates(regressor)
        has_cutoff = self._has_cutoff and (sees_dates or not dated)
        if dated and self.rule == "predicted":
            if not (is_mixed and has_cutoff):
                raise ValueError("rule='predicted' needs a mixed model and delivery dates.")
            with warnings.catch_warnings(action="ignore"):  # the fit has told of these rows
                X = final_step(regressor, take(rows))[1]
                self._cutoffs = last._predicted_centile(X, self.outcome_._centile)
        if is_mixed and has_cutoff:
            return
        X, grams = take(rows), cohort.grams[rows]
        groups = None if cohort.groups is None else cohort.groups[rows]
        folds = KFold(_FOLDS) if groups is None else GroupKFold(_FOLDS)
        with warnings.catch_warnings(action="ignore"):
            if is_mixed:  # it has too few parameters to fit its own rows any better than others
                predicted = regressor.predict(X)
            else:
                splits = list(folds.split(grams, groups=groups))
                predicted = np.ravel(cross_val_predict(regressor, X, grams, cv=splits))
        if has_cutoff:
            usual = np.nanmedian(cohort.weeks[rows]) if dated else np.nan
            self._errors = (np.mean(grams - predicted), np.std(grams - predicted) + 1e-9, usual)
        else:
            link = make_pipeline(StandardScaler(), LogisticRegression())
            self._link = link.fit(predicted[:, None], cohort.is_case[rows])

    def _read(self, X: Any) -> _Rows:
        outcome = self.outcome_
        if outcome._dated and self._link is None and (outcome.uses_sex_ or self._errors):
            return _Rows(X, *outcome._births(read_input(outcome, X, reset=False), need_dates=False))
        return _Rows(X, *np.full((2, len(X)), np.nan))

    def _risk(self, rows: _Rows) -> NDArray:
        if self._link is not None:
            return self._link.predict_proba(self.regressor_.predict(rows.X).reshape(-1, 1))[:, 1]
        if self._errors is None:
            last, X = final_step(self.regressor_, rows.X)
            below = last.predict_cdf(X, lambda weeks, at: self._cutoff(weeks, rows.male[at, None]))
        else:
            bias, sd, usual = self._errors
            if self.outcome_._dated and (n_undated := np.isnan(rows.weeks).sum()):
                message = (
                    f"{n_undated} pregnancies have no delivery date; {usual:.1f} weeks is used."
                )
                warnings.warn(message, MissingDataWarning, stacklevel=3)
            cutoff = self._cutoff(np.where(np.isnan(rows.weeks), usual, rows.weeks), rows.male)
            below = ndtr((cutoff - np.ravel(self.regressor_.predict(rows.X)) - bias) / sd)
        return below if self.outcome_.kind == "sga" else 1 - below

    def _cutoff(self, weeks: NDArray, male: NDArray) -> NDArray:
        if self._cutoffs is None:
            return self.outcome_._cutoff(weeks, male)
        return np.interp(weeks, *self._cutoffs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags


def _hides_dates(regressor: BaseEstimator) -> bool:
    return any(isinstance(part, AsOf) for part in regressor.get_params().values())


def _case_class(outcome: BirthWeightOutcome, derived: NDArray, y: NDArray) -> int:
    """Return which of the two classes marks a case, and refuse labels of another outcome."""
    known = ~np.isnan(derived)
    is_case, is_second = derived[known] == 1, (y == np.unique(y)[1])[known]
    # Of numbers or booleans the greater is the case; words can come in either order.
    case = int(not isinstance(y[0], str) or np.mean(is_case == is_second) >= 0.5)
    marked = is_second == case
    # A cohort's own centiles shift a little with the rows that they are fitted to.
    allowed = 5 + 0.4 * max(is_case.sum(), marked.sum()) if outcome._is_own else 0
    if (n_contrary := np.sum(is_case != marked)) > allowed:
        raise ValueError(
            f"{n_contrary} labels contradict birth_weight under {outcome!r}: y marks "
            f"{marked.sum()} cases, and that outcome {is_case.sum()}. Pass as `outcome` the "
            "definition that made the labels."
        )
    return case
