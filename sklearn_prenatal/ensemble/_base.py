"""What voting and stacking share: members, held-out predictions and the refit."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import logit
from sklearn import config_context, get_config
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Bunch, Tags, check_array, column_or_1d, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, check_memory, validate_data
from tqdm import tqdm

from .._base import Estimator
from .._folds import ignored_targets
from .._validation import binary_classes, check_choice, require_target
from ..exceptions import FallbackWarning, PrenatalWarning
from ._library import default_library
from ._members import Outcome, attempt, blame, held_out, recorded, refit, response, warn_once
from ._routing import route_by_signature
from ._splits import Splits, make_splits, stacked_splits

PENALTIES = (None, "lasso", "scad", "mcp")
LEAST_PROBABILITY = 1e-4


def clipped_logit(probabilities: NDArray) -> NDArray:
    """A member that is certain, and wrong, must not decide the whole fit."""
    return logit(np.clip(probabilities, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))


def _read_weights(sample_weight: ArrayLike, n_rows: int) -> NDArray:
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), not {weights.shape}.")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, or all zero.")
    return weights


class BaseEnsemble(Estimator, ABC):
    """An ensemble that weighs its members by their held-out predictions."""

    __metadata_request__fit: ClassVar = {"groups": True}

    estimators: Any
    penalty: str | None
    cv: Any
    on_error: str
    memory: Any
    n_jobs: int | None
    verbose: int

    @abstractmethod
    def _loss(self) -> str:
        """Check the parameters, and return "squared", "logistic" or, for votes, "zero-one"."""

    @abstractmethod
    def _weigh(
        self, responses: NDArray, target: NDArray, weight: NDArray, splits: Splits
    ) -> NDArray:
        """Return the members' weights, given their held-out responses."""

    @abstractmethod
    def _weigh_alone(self, name: str) -> float:
        """Warn that nothing was selected, and return the weight of the best member, `name`."""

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
            Handed to the members as it is.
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
        check_choice("penalty", self.penalty, PENALTIES)
        check_choice("on_error", self.on_error, ("raise", "drop"))
        members, loss = self._checked_members(), self._loss()
        X, y = self._read_training(X, y)
        weight = np.ones(len(y)) if sample_weight is None else _read_weights(sample_weight, len(y))
        splits = make_splits(self.cv, X, y, groups, stratify=is_classifier(self))
        given = {"sample_weight": None if sample_weight is None else weight, "groups": groups}
        given = {name: value for name, value in (given | fit_params).items() if value is not None}
        positive = self.classes_[1] if is_classifier(self) else None
        self._question = (positive, loss == "zero-one")
        rows = np.concatenate([test for _, test in splits])
        target = (y == positive).astype(float) if is_classifier(self) else y
        if not is_classifier(self):  # what a member takes for missing must not set the weights
            ignored = np.any([ignored_targets(member, X, y) for member in members.values()], axis=0)
            target, weight = np.where(ignored, 0, y), weight * ~ignored
        target, weight = target[rows], weight[rows]

        # Nobody could set the requests of the default members.
        is_routed = get_config()["enable_metadata_routing"] and self.estimators is not None
        with config_context(enable_metadata_routing=is_routed):
            if is_routed:
                routed = process_routing(self, "fit", **given)
                params = {name: dict(routed[name].fit) for name in members}
            else:
                params = route_by_signature(members, given)
            jobs = {name: (member, X, y, params[name]) for name, member in members.items()}
            self.failures_: dict[str, str] = {}
            tried = self._run(held_out, jobs, splits, *self._question)
            responses = pd.DataFrame({name: done.result for name, done in tried.items()}, rows)
            risks = _risks(loss, responses.to_numpy(), target, weight)
            self.cv_risks_ = pd.Series(risks, responses.columns).reindex(list(members))
            fitted = self._select(jobs, responses, target, weight, stacked_splits(splits))
        self.held_out_ = responses.sort_index(kind="stable")
        self.named_estimators_ = Bunch(**{name: done.result for name, done in fitted.items()})
        # The refit tells of bad values itself, with counts for the whole table.
        from_folds = [notice for done in tried.values() for notice in done.notices]
        warn_once(
            [notice for notice in from_folds if not issubclass(notice[0], PrenatalWarning)]
            + [notice for done in fitted.values() for notice in done.notices]
        )
        if self.failures_:
            message = f"Members {list(self.failures_)} failed and were dropped; see failures_."
            warnings.warn(message, FallbackWarning, stacklevel=2)
        return self

    def summary(self) -> pd.DataFrame:
        """Tabulate each member's `weight`, cross-validated `risk` and `status`."""
        check_is_fitted(self)
        table = pd.DataFrame({"weight": self.weights_, "risk": self.cv_risks_})
        table["status"] = np.where(table["weight"] != 0, "kept", "not selected")
        table.loc[list(self.failures_), "status"] = "failed"
        return table.rename_axis("member")

    def _read_training(self, X: Any, y: Any) -> tuple[Any, NDArray]:
        require_target(y)
        X, y = indexable(X, column_or_1d(y, warn=True))
        if not len(y):
            raise ValueError("The table has no rows (0 samples).")
        validate_data(self, X, skip_check_array=True)
        if not is_classifier(self):
            options = {"dtype": float, "input_name": "y", "ensure_all_finite": "allow-nan"}
            return X, check_array(y, ensure_2d=False, **options)
        if self.estimators is None and y.dtype.kind == "f" and (y[np.isfinite(y)] % 1).any():
            raise ValueError(
                "Unknown label type: y is continuous, but the default members are classifiers. "
                "To stack regressors, pass default_library('regression') or your own."
            )
        self.classes_ = binary_classes(y)
        return X, y

    def _run(self, job: Callable, jobs: dict[str, tuple], *shared: Any) -> dict[str, Outcome]:
        """Run a job on each member, and return the outcomes of those that do not fail."""
        task, drop = check_memory(self.memory).cache(attempt), self.on_error == "drop"
        results = Parallel(self.n_jobs, return_as="generator")(
            delayed(task)(job, name, drop, *arguments, *shared) for name, arguments in jobs.items()
        )
        title = job.__name__.replace("_", " ")
        bar = tqdm(results, title, len(jobs), disable=not self.verbose, unit="member")
        outcomes = dict(zip(jobs, bar, strict=True))
        self.failures_ |= {name: done.failure for name, done in outcomes.items() if done.failure}
        if len(self.failures_) == len(self._members()):
            raise ValueError(f"Every member failed. {next(iter(self.failures_.values()))}")
        return {name: done for name, done in outcomes.items() if not done.failure}

    def _select(self, jobs: dict[str, tuple], responses: pd.DataFrame, *data: Any) -> dict:
        """Weigh the members and refit those kept; weigh anew if one of them then fails."""
        weights = pd.Series(self._weigh(responses.to_numpy(), *data), responses.columns)
        kept = weights.index[weights != 0].tolist()
        if not kept:
            kept = [self.cv_risks_[responses.columns].idxmin()]
            weights[kept] = self._weigh_alone(kept[0])
        self.weights_ = weights.reindex(list(jobs), fill_value=0.0)
        fitted = self._run(refit, {name: jobs[name] for name in kept})
        if len(fitted) < len(kept):
            return self._select(jobs, responses.drop(columns=set(kept) - set(fitted)), *data)
        return fitted

    def _regress(self, X: NDArray, y: NDArray, splits: Splits, **options: Any) -> Any:
        from .._numerics.paths import fit_penalized

        fit = fit_penalized(X, y, splits, penalty=self.penalty, **options)
        self.alpha_ = float(fit.alpha)
        if fit.separated:
            message = "The members separate the classes, so a ridge penalty limits the weights."
            warnings.warn(message, FallbackWarning, stacklevel=5)
        if not fit.converged:
            warnings.warn("The meta-learner did not converge.", ConvergenceWarning, stacklevel=5)
        return fit

    def _responses(self, X: ArrayLike) -> NDArray:
        """Return the kept members' responses, as an array of shape (n, kept)."""
        check_is_fitted(self, "named_estimators_")
        columns = []
        with recorded() as notices:
            for name, member in self.named_estimators_.items():
                with blame(name):
                    columns.append(response(member, X, *self._question))
        warn_once(notices)
        return np.column_stack(columns)

    def _members(self) -> dict[str, Any]:
        """Return the members by name, or none if `estimators` is malformed."""
        try:
            return dict(default_library() if self.estimators is None else self.estimators)
        except TypeError, ValueError:
            return {}

    def _checked_members(self) -> dict[str, Any]:
        members = self._members()
        if not members or not all(hasattr(member, "fit") for member in members.values()):
            raise ValueError("estimators must be a list of (name, estimator) pairs.")
        reserved = {*self.get_params(deep=False)}
        is_clashing = any(not isinstance(n, str) or "__" in n or n in reserved for n in members)
        if is_clashing or len(members) < len(self.estimators or members):
            raise ValueError(
                "Members need distinct names, without '__', unlike the ensemble's parameters."
            )
        if odd := [n for n, m in members.items() if is_classifier(m) != is_classifier(self)]:
            kind = "classifiers" if is_classifier(self) else "regressors"
            raise ValueError(f"All members must be {kind} here, but {odd[:5]} are not.")
        return members

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if `deep`, also the members by name, and theirs."""
        params = super().get_params(deep=False)
        if deep and self.estimators is not None:
            for name, member in self._members().items():
                params[name] = member
                params |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, members by name, or members' parameters as ``name__parameter``."""
        self.estimators = params.pop("estimators", self.estimators)
        if self.estimators is not None and self._members().keys() & params.keys():
            self.estimators = [(n, params.pop(n, member)) for n, member in self._members().items()]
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


def _risks(loss: str, responses: NDArray, target: NDArray, weight: NDArray) -> NDArray:
    if loss == "logistic":
        losses = np.logaddexp(0, clipped_logit(responses) * (1 - 2 * target[:, None]))
    else:
        losses = (responses - target[:, None]) ** 2
    return np.average(losses, axis=0, weights=weight)
