"""Gestational age by elastic net on splines and their pairwise interactions."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._validation import FLAG, NONE, POSITIVE, SHARE, Rule, integer, number
from .._warnings import warn
from ..exceptions import ExtrapolationWarning, MissingDataWarning
from ..tables import AgeFormat, Table, check_aligned, number_groups, read_target
from ._columns import read_later_table, read_training_table
from ._design import Basis, evaluate, row_blocks
from ._folds import given_splits
from ._held_out import cross_table, error_quantiles, error_spread, spread_at
from ._predictors import (
    UNLIMITED,
    keep_rows,
    learn_predictors,
    read_ages,
    read_predictors,
    rows_with_target,
    target_measure,
    unpenalized_inputs,
)
from ._training import train

_SPLITS = Rule(
    lambda cv: hasattr(cv, "split") or np.iterable(cv) or cv is None, "a splitter or its splits"
)


def _one_or_more(rule: Rule) -> Rule:
    return Rule(
        lambda given: np.size(given) > 0 and all(map(rule.allows, np.ravel(given).tolist())),
        f"{rule.description}, or a list of such",
    )


class SplineElasticNetGA(RegressorMixin, Estimator):
    """Estimate gestational age at birth, in weeks, from newborn screening results.

    Birth weight and the analytes most correlated with age get restricted cubic splines, and the
    terms of different columns are multiplied in pairs. That design is standardised and fitted by
    elastic net, but never held in memory. ``sex`` and ``birth_weight`` alone give the paper's
    Model 1, ``sex`` and analytes Model 2, and all of them Model 3.

    Columns are chosen and matched as by :class:`TukeyParetoScaler`, which should come
    first. A missing value is replaced by its regression on the baby's other values, which
    widens that baby's interval. In an array without names every column is an analyte.

    Parameters
    ----------
    n_splines : int, default=7
        How many analytes get a spline. Birth weight has one besides.
    n_knots : int, default=5
        Knots of each spline, at Harrell's quantiles. Tied knots are merged.
    interactions : bool, default=True
        Whether to add the pairwise products.
    l1_ratio : float or list of float, default=0.5
        The lasso's share of the penalty. A list is cross-validated.
    alpha : float or list of float, optional
        The penalty, on the scale of scikit-learn's ``ElasticNet``. By default a path is followed
        until the held-out error has turned up.
    n_alphas : int, default=60
        Steps of that path, which spans four powers of ten.
    cv : int, splitter or list of splits, default=5
        The folds that choose the penalty and calibrate the intervals. A count deals the births
        into folds by age, without randomness, or keeps `groups` whole if they are given.
    unpenalized : list of str, default=("sex", "birth_weight")
        Columns whose terms, and products with each other, are fitted by plain least squares.
    covariates : list of str, default=()
        Columns that are no analytes. They may be categorical, and get no spline.
    columns : dict, optional
        Your column names, mapped to the library's, as in ``{"Wt": "birth_weight"}``. A name
        mapped to None is left out.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        How to read `y`; see :func:`~sklearn_prenatal.tables.parse_gestational_age`.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible ages, infinities and text become NaN with a warning, or an error.
    max_gigabytes : float, default=4.0
        A design whose Gram matrices would need more memory is refused at once.
    tol : float, default=1e-4
        Tolerance of the optimality conditions, as a share of the SD of `y`.
    max_iter : int, default=10_000
        Sweeps allowed at each penalty.
    n_jobs : int, optional
        Workers for the pass over the rows, under any joblib backend.
    verbose : int, default=0
        Verbosity of that pass.

    Attributes
    ----------
    coef_ : pandas.Series
        By term, on the scale of the input. Primes mark a spline's nonlinear terms, as in
        ``birth_weight''``, and ``*`` a product.
    intercept_ : float
        The constant term.
    alpha_, l1_ratio_ : float
        The chosen penalty; `alpha_` is 0 where no term is penalised.
    cv_results_ : pandas.DataFrame
        ``l1_ratio``, ``alpha`` and the held-out ``mean_squared_error`` of each penalty tried.
    ranking_ : pandas.Series
        Squared generalised Spearman correlations with age, strongest first. They are mutually
        adjusted if there are over four times as many rows as columns.
    knots_ : dict of ndarray
        The knots of each column that has a spline.
    error_spread_ : pandas.Series
        The held-out root mean squared error, by estimated age.
    held_out_counts_ : pandas.DataFrame
        Births by completed week and by held-out estimate, for :func:`preterm_rate`.
    n_iter_ : int
        The most sweeps that any penalty took.
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        Number of columns seen at fit.

    See Also
    --------
    TukeyParetoScaler : The step before this one.
    preterm_rate : A population's preterm birth rate, from a fitted model.

    References
    ----------
    Hawken et al. (2021). External validation of machine learning models including newborn
    metabolomic markers for postnatal gestational age estimation in East and South-East Asian
    infants. Gates Open Research.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler
    >>> from sklearn_prenatal.datasets import make_newborn_screening
    >>> cohort = make_newborn_screening(3000, random_state=0)
    >>> X, y = cohort[["sex", "birth_weight", "17OHP", "TYR", "TSH"]], cohort["ga_delivery"]
    >>> model = make_pipeline(TukeyParetoScaler(), SplineElasticNetGA(n_splines=1)).fit(X, y)
    >>> list(model[-1].knots_)
    ['birth_weight', '17OHP']
    """

    __metadata_request__fit: ClassVar = {"groups": True}
    _parameter_rules: ClassVar = {
        "n_splines": integer(0),
        "n_knots": integer(3),
        "interactions": FLAG,
        "l1_ratio": _one_or_more(number(0, 1)),
        "alpha": NONE | _one_or_more(number(0)),
        "n_alphas": integer(1),
        "cv": integer(2) | _SPLITS,
        "max_gigabytes": POSITIVE | Rule(lambda limit: limit == np.inf, "infinity"),
        "tol": POSITIVE,
        "max_iter": integer(1),
    }

    def __init__(
        self,
        *,
        n_splines: int = 7,
        n_knots: int = 5,
        interactions: bool = True,
        l1_ratio: float | Sequence[float] = 0.5,
        alpha: float | Sequence[float] | None = None,
        n_alphas: int = 60,
        cv: Any = 5,
        unpenalized: Sequence[str] = ("sex", "birth_weight"),
        covariates: Sequence[str] = (),
        columns: Mapping[str, str | None] | None = None,
        ga_format: AgeFormat = "auto",
        on_invalid: str = "warn",
        max_gigabytes: float = 4.0,
        tol: float = 1e-4,
        max_iter: int = 10_000,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_splines = n_splines
        self.n_knots = n_knots
        self.interactions = interactions
        self.l1_ratio = l1_ratio
        self.alpha = alpha
        self.n_alphas = n_alphas
        self.cv = cv
        self.unpenalized = unpenalized
        self.covariates = covariates
        self.columns = columns
        self.ga_format = ga_format
        self.on_invalid = on_invalid
        self.max_gigabytes = max_gigabytes
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit to the gestational ages `y`. Rows of one of the `groups` (twins) share a fold."""
        self._check_parameters()
        table = read_training_table(self, X)
        y, self._limits = read_ages(y, table)
        self._columns, self._age_formats = table.names, table.age_formats
        known = rows_with_target(y)
        splits = given_splits(self.cv, y, None if groups is None else number_groups(groups, table))
        self._inputs = learn_predictors(table, self.covariates)
        columns, y = keep_rows(read_predictors(table, self._inputs), known), y[known]
        free = unpenalized_inputs(table, self._inputs, self.unpenalized)
        result = train(self, columns, y, self._inputs, free, splits)
        self._warn_of_gaps(columns)

        self._basis, self._weights, fit = result.basis._asdict(), result.weights, result.fit
        self.intercept_, self.coef_ = float(result.coef.iloc[0]), result.coef.iloc[1:]
        self.ranking_ = result.ranking
        self.knots_ = {self._inputs["names"][j]: at for j, at in result.basis.knots.items()}
        self.alpha_, self.l1_ratio_, self.n_iter_ = fit.alpha, fit.l1_ratio, fit.n_iter
        self.cv_results_ = pd.DataFrame(fit.path, None, ["l1_ratio", "alpha", "mean_squared_error"])
        truth, held_out = result.held_out_y, result.held_out_predictions.clip(*self._limits)
        self.error_spread_ = error_spread(truth, held_out)
        self._errors = error_quantiles(truth, held_out, self.error_spread_)
        self.held_out_counts_ = cross_table(truth, held_out)
        if not fit.converged:
            message = "The elastic net did not converge at every penalty. Raise max_iter or tol."
            warn(message, ConvergenceWarning)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Return estimated ages, and with `return_std` their root mean squared errors too."""
        columns = read_predictors(self._read(X), self._inputs)
        self._warn_of_gaps(columns)
        basis = Basis(**self._basis)
        parts = [evaluate(self._weights, basis.expand(inputs)) for inputs in row_blocks(columns)]
        predicted = self._within_limits(np.concatenate(parts))
        if not return_std:
            return predicted
        added = [basis.missing_variance(inputs, self._weights[0]) for inputs in row_blocks(columns)]
        variance = spread_at(self.error_spread_, predicted) ** 2 + np.concatenate(added)
        return predicted, np.sqrt(variance)

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> NDArray:
        """Return central prediction intervals, as an array of shape (n, 2).

        They follow the held-out errors of training births with a like estimate.
        """
        SHARE.check("level", level)
        predicted, std = self.predict(X, return_std=True)
        reach = np.quantile(self._errors, [(1 - level) / 2, (1 + level) / 2])
        return (predicted[:, None] + std[:, None] * reach).clip(*self._limits)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R squared over the rows that have an age, reading `y` as `fit` does."""
        table, predicted = self._read(X), self.predict(X)
        check_aligned(X=table, sample_weight=sample_weight)
        weeks = read_target(y, table, target_measure(table), check=self._limits != UNLIMITED)
        known = ~np.isnan(weeks)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return r2_score(weeks[known], predicted[known], sample_weight=weights)

    def _read(self, X: ArrayLike) -> Table:
        check_is_fitted(self, "coef_")
        return read_later_table(self, X, self._columns)

    def _within_limits(self, estimates: NDArray) -> NDArray:
        lowest, highest = self._limits
        if count := np.count_nonzero((estimates < lowest) | (estimates > highest)):
            warn(
                f"{count} of {len(estimates)} estimates lay outside {lowest} to {highest} weeks "
                "and were held there. Those rows are unlike the training rows, or unscaled.",
                ExtrapolationWarning,
            )
        return estimates.clip(lowest, highest)

    def _warn_of_gaps(self, columns: list[NDArray]) -> None:
        n_rows, counts = 0, np.zeros(len(columns), dtype=int)
        for inputs in row_blocks(columns):
            missing = np.isnan(inputs)
            n_rows += int(missing.any(axis=0).sum())
            counts += missing.sum(axis=1)
        if n_rows:
            most = [j for j in np.argsort(-counts, kind="stable")[:3] if counts[j]]
            where = ", ".join(f"{counts[j]} in {self._inputs['names'][j]!r}" for j in most)
            warn(
                f"{n_rows} of {len(columns[0])} rows lack some inputs (most often: {where}). "
                "These were estimated from each row's other inputs.",
                MissingDataWarning,
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
