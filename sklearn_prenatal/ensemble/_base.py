"""What voting and stacking share: members, held-out predictions and the refit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import logit
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Bunch, Tags, check_array, column_or_1d, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted, check_memory, validate_data

from .._base import Estimator
from .._folds import ignored_targets, is_per_row
from .._progress import progress
from .._validation import FLAG, NONE, instance_of, integer, one_of
from .._warnings import collect_warnings, warn
from ..exceptions import FallbackWarning, PrenatalWarning
from ..tables import Table, as_frame, as_table, check_aligned, read_classes, read_input
from ._features import feature_names, needs_numbers, show
from ._leaks import find_copies
from ._library import default_library
from ._members import (
    Job,
    Outcome,
    attempt,
    blame,
    held_out,
    in_parallel,
    refit,
    response,
    warn_once,
)
from ._routing import route
from ._splits import Splits, make_splits, stacked_splits, tidy_groups
from ._values import learn_limits, learn_words
lazy from .._numerics.paths import PenalizedFit

LEAST_PROBABILITY = 1e-4


def clipped_logit(probabilities: NDArray) -> NDArray:
    """A member that is certain, and wrong, must not decide the whole fit."""
    return logit(np.clip(probabilities, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))


class BaseEnsemble(Estimator, ABC):
    """An ensemble that weighs its members by their held-out predictions."""

    __metadata_request__fit: ClassVar = {"groups": True, "sample_weight": True}
    _parameter_rules: ClassVar = {
        "penalty": one_of("lasso", "scad", "mcp", None),
        "columns": instance_of(Mapping, "a dict") | NONE,
        "on_error": one_of("raise", "drop"),
        "n_jobs": integer() | NONE,
        "verbose": integer(0) | FLAG,
    }

    estimators: Any
    penalty: str | None
    pos_label: Any
    columns: Mapping[str, str | None] | None
    cv: Any
    on_error: str
    memory: Any
    n_jobs: int | None
    verbose: int

    @abstractmethod
    def _choose_loss(self) -> str:
        """Return "squared", "logistic" or, for votes, "zero-one"."""

    @abstractmethod
    def _weigh(
        self, responses: pd.DataFrame, target: NDArray, weight: NDArray, splits: Splits
    ) -> NDArray:
        """Return the members' weights, given their held-out responses."""

    @abstractmethod
    def _weigh_alone(self, name: str) -> float:
        """Warn that nothing was selected, and return the weight of the best member, `name`."""

    def _learn_errors(
        self, X: Any, responses: pd.DataFrame, target: NDArray, weight: NDArray
    ) -> None:
        """Learn what intervals need from the held-out responses, if the ensemble gives any."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Cross-validate the members, weigh them, and refit those that are kept.

        Parameters
        ----------
        X : DataFrame or array-like
            The members' input. General-purpose members are not shown the columns in `left_out_`.
        y : array-like of shape (n,)
            Labels of two classes, or numbers for regressors.
        sample_weight : array-like of shape (n,), optional
            For the risks, the meta-learner, and the members that take weights.
        groups : array-like of shape (n,), optional
            Rows of one group stay on one side of every split.
        **fit_params
            Such as `birth_weight`. Each goes to the members that request it or, where metadata
            routing is off, to those whose ``fit`` takes it.

        Returns
        -------
        self
            The fitted ensemble.
        """
        self._check_parameters()
        self._loss = self._choose_loss()
        X, table, y = self._read_training(X, y, groups=groups, **fit_params)
        weight = _read_weights(sample_weight, X, len(y))
        groups = None if groups is None else tidy_groups(groups)
        splits = make_splits(self.cv, X, table, y, groups, stratify=is_classifier(self))
        given = {"sample_weight": None if sample_weight is None else weight, "groups": groups}
        jobs = self._plan(X, table, y, given | fit_params)
        if is_classifier(self):
            target = (y == self.pos_label_).astype(float)
        else:  # what a member takes for missing must not set the weights
            ignored = np.any([ignored_targets(job.member, job.X, y) for job in jobs.values()], 0)
            target, weight = np.where(ignored, 0, y), weight * ~ignored
        rows = np.concatenate([test for _, test in splits])
        target, weight = target[rows], weight[rows]

        self.failures_: dict[str, str] = {}
        tried = self._run(held_out, jobs, splits, *self._question())
        responses = pd.DataFrame({name: done.result for name, done in tried.items()}, rows)
        risks = _risks(self._loss, responses.to_numpy(), target, weight)
        self.cv_risks_ = pd.Series(risks, responses.columns).reindex(list(jobs))
        self.held_out_ = responses.sort_index(kind="stable")
        fitted = self._select(jobs, responses, target, weight, stacked_splits(splits))
        self.named_estimators_ = Bunch(**{name: done.result for name, done in fitted.items()})
        self._learn_errors(X, responses, target, weight)
        # The refit tells of bad values itself, with counts for the whole table.
        from_folds = [warning for done in tried.values() for warning in done.warnings]
        warn_once(
            [warning for warning in from_folds if not isinstance(warning, PrenatalWarning)]
            + [warning for done in fitted.values() for warning in done.warnings]
        )
        if self.failures_:
            failed = list(self.failures_)
            warn(f"Members {failed} failed and were dropped; see failures_.", FallbackWarning)
        return self

    def summary(self) -> pd.DataFrame:
        """Tabulate each member's `weight`, cross-validated `risk` and `status`."""
        check_is_fitted(self, "named_estimators_")
        table = pd.DataFrame({"weight": self.weights_, "risk": self.cv_risks_})
        table["status"] = np.where(table["weight"] != 0, "kept", "not selected")
        table.loc[list(self.failures_), "status"] = "failed"
        return table.rename_axis("member")

    def _read_training(self, X: Any, y: Any, **others: Any) -> tuple[Any, Table, NDArray]:
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        (X, y), values = indexable(X, y), column_or_1d(y, warn=True)
        per_row = {name: value for name, value in others.items() if is_per_row(value, len(values))}
        check_aligned(X=X, y=y, **per_row | {"groups": others["groups"]})
        if as_frame(X) is None:  # members may take anything, such as texts, so only rows are known
            validate_data(self, X, skip_check_array=True)
            table = as_table(np.zeros((len(values), 1)))
        else:
            table = read_input(self, X, reset=True)
        if not is_classifier(self):
            options = {"dtype": float, "input_name": "y", "ensure_all_finite": "allow-nan"}
            return X, table, check_array(values, ensure_2d=False, **options)
        is_continuous = values.dtype.kind == "f" and (values[np.isfinite(values)] % 1).any()
        if is_continuous and self.estimators is None:
            raise ValueError(
                "Unknown label type: y is continuous, but the default members are classifiers. "
                "To stack regressors, pass default_library('regression') or your own."
            )
        labels = y if np.asarray(y).ndim == 1 else values
        self.classes_, case, is_case = read_classes(labels, table, self.pos_label)
        self.pos_label_ = self.classes_[case]
        return X, table, self.classes_[np.where(is_case, case, 1 - case)]

    def _plan(self, X: Any, table: Table, y: NDArray, params: dict[str, Any]) -> dict[str, Job]:
        """Settle each member's columns and fit arguments."""
        members = {name: _with_case(m, self.pos_label) for name, m in self._members().items()}
        self._copies = copies = find_copies(table, y, is_classifier(self), params)
        self._features = {name: feature_names(m, table, copies) for name, m in members.items()}
        selections = {names for names in self._features.values() if names}
        self._limits = learn_limits(table, {name for names in selections for name in names})
        numeric = {n: own for n, own in self._features.items() if own and needs_numbers(members[n])}
        self._numeric_members = set(numeric)
        self._words = learn_words(table, {name for names in numeric.values() for name in names})
        self.left_out_ = [
            n for n in table.names if n in copies or any(n not in names for names in selections)
        ]
        if copies := [name for name in copies if not table.role(table.names.index(name))]:
            message = f"Columns {copies} repeat y or birth_weight, so no member is shown them."
            warn(message, FallbackWarning)
        with collect_warnings() as collected:
            shown = show(self, X, members)
        warn_once(collected)
        routed = route(self if self._is_routed() else None, members, params)
        return {name: Job(member, shown[name], y, routed[name]) for name, member in members.items()}

    def _is_routed(self) -> bool:
        # Nobody could set the requests of the default members.
        return get_config()["enable_metadata_routing"] and self.estimators is not None

    def _question(self) -> tuple[Any, bool]:
        """Return the class that the members are asked about, if any, and whether for a vote."""
        return self.pos_label_ if is_classifier(self) else None, self._loss == "zero-one"

    def _run(self, task: Callable, jobs: dict[str, Job], *shared: Any) -> dict[str, Outcome]:
        """Run a task on each member, and return the outcomes of those that do not fail."""
        config = get_config() | {"enable_metadata_routing": self._is_routed()}
        drop = self.on_error == "drop"
        calls = ((task, name, drop, config, job, *shared) for name, job in jobs.items())
        results = in_parallel(check_memory(self.memory).cache(attempt), calls, self.n_jobs)
        title = "Cross-validating" if task is held_out else "Refitting"
        bar = progress(results, title, len(jobs), unit="member", verbose=self.verbose)
        outcomes = dict(zip(jobs, bar, strict=True))
        self.failures_ |= {name: done.failure for name, done in outcomes.items() if done.failure}
        if len(self.failures_) == len(self._members()):
            raise ValueError(f"Every member failed. {next(iter(self.failures_.values()))}")
        return {name: done for name, done in outcomes.items() if not done.failure}

    def _select(self, jobs: dict[str, Job], responses: pd.DataFrame, *data: Any) -> dict:
        """Weigh the members and refit those kept; weigh anew if one of them then fails."""
        weights = pd.Series(self._weigh(responses, *data), responses.columns)
        kept = weights.index[weights != 0].tolist()
        if not kept:
            kept = [self.cv_risks_[responses.columns].idxmin()]
            weights[kept] = self._weigh_alone(kept[0])
        self.weights_ = weights.reindex(list(jobs), fill_value=0.0)
        fitted = self._run(refit, {name: jobs[name] for name in kept})
        if len(fitted) < len(kept):
            return self._select(jobs, responses.drop(columns=set(kept) - set(fitted)), *data)
        return fitted

    def _adopt(self, fit: PenalizedFit) -> NDArray:
        """Note a meta-learner's level and troubles, and return its coefficients."""
        self.alpha_ = float(fit.alpha)
        if fit.separated:
            message = "The members separate the classes, so a ridge penalty limits the weights."
            warn(message, FallbackWarning)
        if not fit.converged:
            warn("The meta-learner did not converge.", ConvergenceWarning)
        return fit.coef

    def _responses(self, X: ArrayLike) -> NDArray:
        """Return the kept members' responses, as an array of shape (n, kept)."""
        check_is_fitted(self, "named_estimators_")
        columns, question = [], self._question()
        with collect_warnings() as collected:
            for name, shown in show(self, X, self.named_estimators_).items():
                with blame(name):
                    columns.append(response(self.named_estimators_[name], shown, *question))
        warn_once(collected)
        return np.column_stack(columns)

    def _by_class(self, of_other: NDArray, of_case: NDArray) -> NDArray:
        """Stack two probabilities in the order of `classes_`."""
        is_second = self.classes_[1] == self.pos_label_
        return np.column_stack([of_other, of_case] if is_second else [of_case, of_other])

    def _likelier_class(self, probabilities: NDArray) -> NDArray:
        """A tie is no case."""
        case = int(self.classes_[1] == self.pos_label_)
        is_case = probabilities[:, case] > probabilities[:, 1 - case]
        return self.classes_[np.where(is_case, case, 1 - case)]

    def _listed(self) -> dict[str, Any]:
        """Return `estimators` by name, or none if it is malformed."""
        try:
            return dict(self.estimators)
        except TypeError, ValueError:
            return {}

    def _members(self) -> dict[str, Any]:
        listed = dict(default_library()) if self.estimators is None else self._listed()
        return {name: member for name, member in listed.items() if member != "drop"}

    def _check_parameters(self) -> None:
        super()._check_parameters()
        listed, members = self._listed(), self._members()
        if listed and not members:
            raise ValueError("All estimators are dropped. At least one is required.")
        if not members or not all(hasattr(member, "fit") for member in members.values()):
            raise ValueError("estimators must be a list of (name, estimator) pairs.")
        reserved = self.get_params(deep=False)
        is_clashing = any(not isinstance(n, str) or "__" in n or n in reserved for n in listed)
        if is_clashing or len(listed) < len(self.estimators or ()):
            raise ValueError(
                "Members need distinct names, without '__', unlike the ensemble's parameters."
            )
        if odd := [n for n, m in members.items() if is_classifier(m) != is_classifier(self)]:
            kind = "classifiers" if is_classifier(self) else "regressors"
            raise ValueError(f"All members must be {kind} here, but {odd[:5]} are not.")
        if self.pos_label is not None and not is_classifier(self):
            raise ValueError("pos_label is for classifiers, but these members are regressors.")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if `deep`, also the members by name, and theirs."""
        params = super().get_params(deep=False)
        for name, member in self._listed().items() if deep else ():
            params[name] = member
            if hasattr(member, "get_params"):
                params |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, members by name (to ``"drop"`` one), or theirs as ``name__parameter``."""
        self.estimators = params.pop("estimators", self.estimators)
        if self._listed().keys() & params.keys():
            self.estimators = [(n, params.pop(n, member)) for n, member in self._listed().items()]
        return super().set_params(**params)

    def get_metadata_routing(self) -> MetadataRouter:
        """Tell scikit-learn which fit arguments the ensemble and its members request."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        members = {} if self.estimators is None else self._members()
        return router.add(method_mapping=MethodMapping().add(caller="fit", callee="fit"), **members)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True  # the members decide
        return tags


def _with_case(member: Any, pos_label: Any) -> Any:
    """Tell a member which label marks a case, if it asks and has not been told."""
    if pos_label is None:
        return member
    unset = [key for key, value in member.get_params().items() if value is None]
    asking = [key for key in unset if key.rpartition("__")[2] == "pos_label"]
    return clone(member).set_params(**dict.fromkeys(asking, pos_label)) if asking else member


def _read_weights(sample_weight: ArrayLike | None, X: Any, n_rows: int) -> NDArray:
    if sample_weight is None:
        return np.ones(n_rows)
    check_aligned(X=X, sample_weight=indexable(sample_weight)[0])
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.ndim > 1 or weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must be one number per row, not negative nor all zero.")
    return weights


def _risks(loss: str, responses: NDArray, target: NDArray, weight: NDArray) -> NDArray:
    if loss == "logistic":
        losses = np.logaddexp(0, clipped_logit(responses) * (1 - 2 * target[:, None]))
    else:
        losses = (responses - target[:, None]) ** 2
    return np.average(losses, axis=0, weights=weight)
