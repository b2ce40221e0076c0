"""The probability of an outcome, from a regressor of birth weight."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._base import Estimator
from .._folds import RefittedFold, fit_folds, take_rows
from .._validation import instance_of, one_of
from .._warnings import collect_warnings, warn
from ..exceptions import MissingDataWarning
from ..pipeline import final_step, last_step, recalibrate
from ..standards import GrowthChart
from ..tables import (
    AsOf,
    TableClassifierMixin,
    as_labels,
    check_aligned,
    number_groups,
    read_classes,
    read_target,
)
from ._birth_weight import MixedEffectsBirthWeight
from ._efw import EFWTransformer
from ._forecast import Threshold
from ._outcome import (
    KIND,
    BirthWeightOutcome,
    mark_cases,
    read_deliveries,
    read_outcome_input,
    read_sexes,
)

_FOLDS = 5

type _Take = Callable[[NDArray], Any]  # from row numbers to a regressor's input


@runtime_checkable
class WeightDistribution(Protocol):
    """A fitted regressor that predicts a birth weight's distribution, as the mixed model does."""

    @property
    def uses_dates_(self) -> bool:
        """Whether the distribution depends on the age at delivery."""

    def predict_cdf(self, X: Any, grams: Threshold, /) -> NDArray:
        """Return the probabilities of weighing at most ``grams(ga_delivery, rows)``."""

    def cohort_centile(self, X: Any, centile: float, /) -> pd.Series:
        """Return a centile of the predicted weights, by week of birth."""


class _Cohort(NamedTuple):
    """The training pregnancies."""

    X: Any
    weeks: NDArray
    male: NDArray
    grams: NDArray
    is_case: NDArray
    groups: NDArray | None
    has_cutoff: bool  # whether the outcome's cut-off is known for most of them
    shows_answer: bool  # whether X holds the birth weight


@dataclass(frozen=True)
class _Fold:
    """The classifier of one fold, which predicts for row numbers."""

    classes: NDArray
    predict_proba: Callable[[NDArray], NDArray]

    def predict(self, rows: NDArray) -> NDArray:
        return self.classes[self.predict_proba(rows).argmax(axis=1)]

    def probability(self, rows: NDArray, label: Any) -> NDArray:
        return self.predict_proba(rows) @ (self.classes == label)


class BirthWeightClassifier(TableClassifierMixin, Estimator):
    """Predict macrosomia, low birth weight, LGA or SGA with a regressor of the grams.

    It is fitted as ``fit(X, y, birth_weight=...)``, where `y` is the label. The probability is
    the share of the predicted weight's distribution beyond the outcome's cut-off. A mixed model
    has its own distribution; another regressor gets a normal one from its cross-validated errors.
    :meth:`from_chart` gives a classifier that needs no training.

    Where the regressor is trained without delivery dates, as after
    :class:`~sklearn_prenatal.tables.AsOf`, the cut-off of LGA or SGA is unknown. The probability
    is then a logistic regression of the label on the predicted weight.

    Parameters
    ----------
    regressor : estimator, optional
        Predicts grams. The default is an :class:`EFWTransformer` and a
        :class:`MixedEffectsBirthWeight`, which read the table with the outcome's options.
    outcome : str or BirthWeightOutcome, default="macrosomia"
        What `y` marks: "macrosomia", "low_birth_weight", "lga" or "sga". LGA and SGA are by the
        training cohort's own centiles, unless a :class:`~sklearn_prenatal.fetal.BirthWeightOutcome`
        names a chart. An outcome given by name reads the table with the regressor's `columns`,
        `ga_format` and `on_invalid`.
    rule : {"outcome", "predicted"}, default="outcome"
        "predicted" is Ye's rule for LGA and SGA, and needs a mixed model: the cut-off is the
        centile of all training fetuses' predicted weights, were they born on the same day.
        It calls more cases, and overstates their probability. For other outcomes the rules agree.

    Attributes
    ----------
    regressor_ : estimator
        The fitted regressor.
    outcome_ : BirthWeightOutcome
        The outcome, which can label another cohort. It is left unfitted if it takes the cohort's
        own centiles and most delivery dates are missing.
    classes_ : ndarray of shape (2,)
        The labels.
    prevalence_ : float
        The training share of cases, which a birth outside the chart gets as its probability.

    See Also
    --------
    MixedEffectsBirthWeight : The default regressor.
    sklearn_prenatal.fetal.birth_weight_outcome : Makes the labels `y`.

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
    _parameter_rules: ClassVar = {
        "outcome": KIND | instance_of(BirthWeightOutcome, "a BirthWeightOutcome"),
        "rule": one_of("outcome", "predicted"),
    }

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

    @classmethod
    def from_chart(
        cls,
        chart: str | GrowthChart = "fmf_2018",
        outcome: str | BirthWeightOutcome = "macrosomia",
        **options: Any,
    ) -> Self:
        """Return a classifier that predicts without a cohort. Its classes are 0 and 1.

        Parameters
        ----------
        chart : str or GrowthChart, default="fmf_2018"
            The chart of fetal weight for :meth:`MixedEffectsBirthWeight.from_chart`.
        outcome : str or BirthWeightOutcome, default="macrosomia"
            "lga" and "sga" are by the centiles of birth weight of `chart`. A
            :class:`~sklearn_prenatal.fetal.BirthWeightOutcome` can name another chart.
        **options
            `columns`, `ga_format` and `on_invalid`, with which tables are read.

        Returns
        -------
        BirthWeightClassifier
            Ready to predict.

        Examples
        --------
        >>> import pandas as pd
        >>> from sklearn_prenatal import BirthWeightClassifier
        >>> scans = pd.DataFrame({"ga": ["34+0", "34+0"], "efw": [1750, 2350]})
        >>> BirthWeightClassifier.from_chart("fmf_2018", "sga").predict(scans)
        array([1, 0])
        """
        cls._parameter_rules["outcome"].check("outcome", outcome)
        options = _reading_options(outcome) | options
        if isinstance(outcome, str):
            outcome = BirthWeightOutcome(outcome, **options)
            if outcome.uses_dates:
                outcome.set_params(chart=chart)
        if outcome.uses_dates and outcome.chart == "cohort":
            raise ValueError(
                "Without a cohort, LGA and SGA need a chart, as in "
                f"BirthWeightOutcome({outcome.kind!r}, chart='intergrowth_newborn')."
            )
        regressor = MixedEffectsBirthWeight.from_chart(chart, **options)
        model = cls(make_pipeline(EFWTransformer(**options), clone(regressor)), outcome)
        model.regressor_, model.classes_, model._case = regressor, np.arange(2), 1
        model._link = model._errors = model._cutoffs = None
        model.outcome_ = _define(outcome, pd.DataFrame({"sex": [np.nan]}))
        centile = model.outcome_.centile_
        model.prevalence_ = min(centile, 100 - centile) / 100 if outcome.uses_dates else np.nan
        return model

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
        regressor = self._regressor().fit(take_rows(X, rows), cohort.grams[rows])
        self._adopt(regressor, partial(take_rows, X), cohort, rows)
        return self

    def predict_proba(self, X: Any) -> NDArray:
        """Return the probabilities of the two classes."""
        check_is_fitted(self, "regressor_")
        if not hasattr(self, "n_features_in_") and self.outcome_.uses_sex_:
            # A chart's classifier has seen no table, so this one tells whether sex is known.
            model = copy(self)
            model.outcome_ = _define(self.outcome_, X)
            return model._predict_proba(X)
        return self._predict_proba(X)

    def _predict_proba(self, X: Any) -> NDArray:
        outcome = self.outcome_
        weeks = male = np.full(len(X), np.nan)
        if outcome.uses_dates and self._link is None and (outcome.uses_sex_ or self._errors):
            table = read_outcome_input(outcome, X, reset=False)
            male = read_sexes(outcome, table)
            if self._errors:  # a mixed model reads the dates itself
                weeks = read_deliveries(outcome, table)
        return self._probabilities(X, weeks, male)

    def predict(self, X: ArrayLike) -> NDArray:
        """Return the likelier class: whether the median predicted weight passes the cut-off."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def recalibrate(self, X: ArrayLike, birth_weight: ArrayLike) -> Self:
        """Return a copy whose mixed model is recalibrated on another hospital's births, in grams.

        The outcome's cut-offs stay as they are. See :meth:`MixedEffectsBirthWeight.recalibrate`.
        """
        check_is_fitted(self, "regressor_")
        if not hasattr(last_step(self.regressor_), "recalibrate"):
            raise TypeError(f"Only a mixed model can be recalibrated, not {self.regressor_!r}.")
        model = copy(self)
        model.regressor_ = recalibrate(self.regressor_, X, birth_weight)
        return model

    def fit_folds(
        self, X: Any, y: NDArray, trains: Sequence[NDArray], **params: Any
    ) -> Iterator[_Fold]:
        """Fit to each set of row numbers in `trains`, for an ensemble's cross-validation.

        The outcome is defined once, on all rows, as the labels were.
        """
        template = clone(self)
        cohort = template._read_training(X, y, **params)
        trains = [train[~np.isnan(cohort.grams[train])] for train in trains]
        folds = fit_folds(self._regressor(), X, cohort.grams, trains)
        for train, fold in zip(trains, folds, strict=True):
            regressor: Any = fold
            take: _Take = np.asarray
            if isinstance(fold, RefittedFold):
                regressor, take = fold.estimator, partial(take_rows, fold.X)
            model = copy(template)
            model._adopt(regressor, take, cohort, train)
            yield _Fold(model.classes_, partial(model._probabilities_of_rows, take, cohort))

    def _regressor(self) -> Any:
        if self.regressor is not None:
            return clone(self.regressor)
        options = _reading_options(self.outcome)
        return make_pipeline(EFWTransformer(**options), MixedEffectsBirthWeight(**options))

    def _read_training(
        self, X: Any, y: Any, birth_weight: Any = None, groups: Any = None
    ) -> _Cohort:
        self._check_parameters()
        if birth_weight is None:
            raise ValueError(
                "fit needs birth_weight=, the grams. Without metadata routing a Pipeline takes "
                "it as <step name>__birth_weight."
            )
        if isinstance(self.outcome, str):
            outcome = BirthWeightOutcome(self.outcome, **_reading_options(self.regressor))
        else:
            outcome = clone(self.outcome)
        table = read_outcome_input(clone(outcome), X, reset=True)
        validate_data(self, X, skip_check_array=True)
        check_aligned(X=table, y=y, birth_weight=birth_weight, groups=groups)
        labels = as_labels(y, table)
        # The birth weights tell which class is the case, so any may stand for it here.
        self.classes_ = read_classes(labels, table, pos_label=labels[0])[0]
        weeks, male = read_deliveries(outcome, table), np.full(len(table), np.nan)
        grams = read_target(birth_weight, table, "birth_weight", ga_delivery=weeks)
        if n_blank := np.isnan(grams).sum():
            warn(
                f"{n_blank} pregnancies lack a birth weight, and are left out.", MissingDataWarning
            )

        has_cutoff = not outcome.uses_dates or bool(np.isnan(weeks).mean() < 0.5)
        if has_cutoff or outcome.chart != "cohort":
            with collect_warnings():  # they would repeat those above
                outcome.fit(X, birth_weight)
        self.outcome_, self._case = outcome, 1
        if has_cutoff:
            male = read_sexes(outcome, table)
            derived = mark_cases(outcome, weeks, male, grams)
            self._case = _case_class(outcome, derived, labels, self.classes_)
        is_case = labels == self.classes_[self._case]
        codes = None if groups is None else number_groups(groups, table)
        return _Cohort(X, weeks, male, grams, is_case, codes, has_cutoff, table.has("birth_weight"))

    def _adopt(self, regressor: Any, take: _Take, cohort: _Cohort, rows: NDArray) -> None:
        """Learn how the predictions of a regressor that was fitted to `rows` become risks."""
        self.regressor_, self.prevalence_ = regressor, float(cohort.is_case[rows].mean())
        self._link: Any = None
        self._errors: tuple[float, float, float] | None = None
        self._cutoffs: tuple[NDArray, NDArray] | None = None
        last, is_dated = last_step(regressor), self.outcome_.uses_dates
        is_mixed = isinstance(last, WeightDistribution)
        if cohort.shows_answer and not is_mixed:
            raise ValueError("X holds the birth weight, which gives the answer away. Drop it.")
        sees_dates = last.uses_dates_ if is_mixed else not _hides_dates(self.regressor)
        has_cutoff = cohort.has_cutoff and (sees_dates or not is_dated)
        if is_dated and self.rule == "predicted":
            if not (is_mixed and has_cutoff):
                raise ValueError("rule='predicted' needs a mixed model and delivery dates.")
            with collect_warnings():  # the fit has told of these rows
                X = final_step(regressor, take(rows))[1]
                cutoffs = last.cohort_centile(X, self.outcome_.centile_)
            self._cutoffs = cutoffs.index.to_numpy(), cutoffs.to_numpy()
        if is_mixed and has_cutoff:
            return
        with collect_warnings():
            # A mixed model has too few parameters to fit its own rows any better than others.
            predicted = regressor.predict(take(rows)) if is_mixed else self._held_out(cohort, rows)
        if has_cutoff:
            errors = cohort.grams[rows] - predicted
            usual_weeks = np.nanmedian(cohort.weeks[rows]) if is_dated else np.nan
            self._errors = (errors.mean(), errors.std() + 1e-9, usual_weeks)
        else:
            link = make_pipeline(StandardScaler(), LogisticRegression())
            self._link = link.fit(predicted[:, None], cohort.is_case[rows])

    def _held_out(self, cohort: _Cohort, rows: NDArray) -> NDArray:
        """Predict the weights of `rows` by cross-validation among them."""
        if cohort.groups is None:
            splits = list(KFold(_FOLDS).split(rows))
        else:
            splits = list(GroupKFold(_FOLDS).split(rows, groups=cohort.groups[rows]))
        X, grams = take_rows(cohort.X, rows), cohort.grams[rows]
        return np.ravel(cross_val_predict(self._regressor(), X, grams, cv=splits))

    def _probabilities_of_rows(self, take: _Take, cohort: _Cohort, rows: NDArray) -> NDArray:
        return self._probabilities(take(rows), cohort.weeks[rows], cohort.male[rows])

    def _probabilities(self, X: Any, weeks: NDArray, male: NDArray) -> NDArray:
        risk = self._risk(X, weeks, male)
        if n_unknown := np.isnan(risk).sum():
            message = f"{n_unknown} births lie outside the chart, and get the training prevalence."
            warn(message, MissingDataWarning)
        risk = np.where(np.isnan(risk), self.prevalence_, risk)
        return np.column_stack([1 - risk, risk] if self._case else [risk, 1 - risk])

    def _risk(self, X: Any, weeks: NDArray, male: NDArray) -> NDArray:
        if self._link is not None:
            return self._link.predict_proba(self.regressor_.predict(X).reshape(-1, 1))[:, 1]
        if self._errors is None:
            last, X = final_step(self.regressor_, X)
            below = last.predict_cdf(X, lambda days, rows: self._cutoff(days, male[rows, None]))
        else:
            bias, sd, usual = self._errors
            if self.outcome_.uses_dates and (n_undated := np.isnan(weeks).sum()):
                message = f"pregnancies have no delivery date; {usual:.1f} weeks is used."
                warn(f"{n_undated} {message}", MissingDataWarning)
            cutoff = self._cutoff(np.where(np.isnan(weeks), usual, weeks), male)
            below = ndtr((cutoff - np.ravel(self.regressor_.predict(X)) - bias) / sd)
        return below if self.outcome_.is_below else 1 - below

    def _cutoff(self, weeks: NDArray, male: NDArray) -> NDArray:
        if self._cutoffs is None:
            return self.outcome_.cutoff(weeks, male)
        return np.interp(weeks, *self._cutoffs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags


def _define(outcome: BirthWeightOutcome, X: Any) -> BirthWeightOutcome:
    """Fit an outcome that learns nothing from birth weights to the columns of `X`."""
    return clone(outcome).fit(X, np.full(len(X), np.nan))


def _parts(estimator: Any) -> list[Any]:
    """List an estimator and everything nested in it."""
    if not isinstance(estimator, BaseEstimator):
        return []
    return [estimator, *estimator.get_params().values()]


def _hides_dates(regressor: BaseEstimator | None) -> bool:
    return any(isinstance(part, AsOf) for part in _parts(regressor))


def _reading_options(estimator: Any) -> dict[str, Any]:
    """Collect the options with which the parts of `estimator` read a table."""
    options: dict[str, Any] = {}
    for part in _parts(estimator):
        given = part.get_params(deep=False) if isinstance(part, Estimator) else {}
        if given.get("columns"):
            options["columns"] = {**options.get("columns", {}), **given["columns"]}
        for name, default in [("ga_format", "auto"), ("on_invalid", "warn")]:
            if given.get(name, default) != default:
                options[name] = given[name]
    return options


def _case_class(
    outcome: BirthWeightOutcome, derived: NDArray, labels: NDArray, classes: NDArray
) -> int:
    """Return which of the two classes marks a case, and refuse labels of another outcome."""
    known = ~np.isnan(derived)
    is_case, is_second = derived[known] == 1, (labels == classes[1])[known]
    # 1 and True mean a case. Words and other codes can come in either order.
    case = int(classes.tolist() == [0, 1] or np.mean(is_case == is_second) >= 0.5)
    marked = is_second == case
    # A cohort's own centiles shift a little with the rows that they are fitted to.
    allowed = 5 + 0.4 * max(is_case.sum(), marked.sum()) if outcome.cutoffs_ is not None else 0
    if (n_contrary := np.sum(is_case != marked)) > allowed:
        raise ValueError(
            f"{n_contrary} labels contradict birth_weight under {outcome!r}: y marks "
            f"{marked.sum()} cases, and that outcome {is_case.sum()}. Pass as `outcome` the "
            "definition that made the labels."
        )
    return case
