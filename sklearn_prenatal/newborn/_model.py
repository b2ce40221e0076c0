"""Gestational age by elastic net on splines and their pairwise interactions."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from math import ceil
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._numerics.gram import evaluate
from .._validation import FLAG, NONE, POSITIVE, SHARE, Rule, integer, number, one_of
from .._warnings import warn
from ..exceptions import ExtrapolationWarning, UnitError
from ..tables import (
    MEASURES,
    AgeFormat,
    Table,
    check_aligned,
    number_groups,
    r2_where_known,
    read_target,
)
from ._assays import LIMIT_FOR_ESTIMATES, refuse_changed_assays
from ._calibration import FEWEST_DATED, TERM, Drift, fit_line, measure_drift, odds_offsets
from ._columns import read_later_table, read_training_table
from ._design import Basis, row_blocks
from ._folds import given_splits
from ._held_out import (
    age_step,
    completed_weeks,
    cross_table,
    error_quantiles,
    error_spread,
    limits_at_every_age,
    spread_at,
    widest_limits,
)
from ._maturity import LEAST_EXPLAINED, Maturity, learn_maturity, remove_growth
from ._predictors import (
    UNLIMITED,
    keep_rows,
    learn_predictors,
    read_ages,
    read_predictors,
    rows_with_target,
    spline_inputs,
    target_measure,
    unpenalized_inputs,
    warn_of_gaps,
)
from ._training import train

_FEWEST_FOR_PROBABILITIES = 19  # as for 90% intervals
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
    splines : list of str, optional
        The analytes that get a spline, in place of the `n_splines` most correlated with age.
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
    check_assays : bool, default=True
        Whether to refuse a later cohort, of 30 or more, in which an analyte has plainly changed
        its unit or assay. Turn it off for babies who were selected by their results.
    max_gigabytes : float, default=4.0
        Memory for the Gram matrices of the terms that enter. A fit that needs more is refused:
        at once if the design has over about 750 columns, or about 90 with no lasso penalty.
    tol : float, default=1e-4
        Tolerance of the optimality conditions, as a share of the SD of `y`.
    max_iter : int, default=10_000
        Sweeps allowed at each penalty.
    n_jobs : int, optional
        Workers for the passes over the rows, under any joblib backend.
    verbose : int, default=0
        Above 0, always show progress. By default a long fit shows it in a terminal or notebook.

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
    analyte_r2_ : float
        In a model of both birth weight and analytes, the held-out share of the variance of age
        that sex and the analytes explain without the weight; otherwise 0. From 0.4, lighter
        babies can be told from earlier ones. NaN in a model saved by release 0.1.0.
    calibration_ : dict
        The ``intercept`` and ``slope`` that :meth:`recalibrate` applies to the estimates, and
        ``spread``, its factor on the errors. After ``fit`` they are 0, 1 and 1.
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
    rescale_for_laboratory : Move a fitted model to other assays and lighter babies.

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
        "splines": NONE | Rule(np.iterable, "a list of column names"),
        "interactions": FLAG,
        "check_assays": FLAG,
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
        splines: Sequence[str] | None = None,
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
        check_assays: bool = True,
        max_gigabytes: float = 4.0,
        tol: float = 1e-4,
        max_iter: int = 10_000,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_splines = n_splines
        self.splines = splines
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
        self.check_assays = check_assays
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
        named = spline_inputs(table, self._inputs, self.splines)
        result = train(self, columns, y, self._inputs, free, named, splits)
        warn_of_gaps(columns, self._inputs["names"])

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
        self._age_step = age_step(y)
        self._n_held_out = len(np.unique(np.concatenate([test for _, test in result.splits])))
        maturity = learn_maturity(columns, y, self._inputs["roles"], result.basis, result.splits)
        self._maturity: Any = None if maturity is None else maturity._asdict()
        self.analyte_r2_ = 0.0 if maturity is None else maturity.explained
        self.calibration_ = {"intercept": 0.0, "slope": 1.0, "spread": 1.0}
        self._drifts: dict[str, dict[str, Any]] = {}
        self._odds_offsets: Any = None
        self._growth: dict[str, Any] | None = None
        if not fit.converged:
            message = "The elastic net did not converge at every penalty. Raise max_iter or tol."
            warn(message, ConvergenceWarning)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Return estimated ages, and with `return_std` their root mean squared errors too."""
        columns = self._correct_growth(self._read_inputs(self._read(X)))
        estimates = self._estimate(columns)
        predicted = self._within_limits(self._on_line(estimates))
        return (predicted, self._std(columns, estimates)) if return_std else predicted

    def predict_interval(
        self, X: ArrayLike, level: float = 0.9, given: str = "estimate"
    ) -> NDArray:
        """Return prediction intervals, from the held-out errors of the training births.

        Parameters
        ----------
        X : DataFrame or array-like
            The newborns.
        level : float, default=0.9
            The share of ages to be covered. It takes 19 training births at 0.9, and 39 at 0.95.
        given : {"estimate", "age"}, default="estimate"
            Among whom that share is covered. "estimate": babies with a like estimate, in a
            population like the training one; truly preterm or post-term babies are covered less
            often. "age": the babies of every true week, however common preterm birth is. These
            intervals are wider, and end on whole weeks.

        Returns
        -------
        ndarray of shape (n, 2)
            The earliest and latest age, in weeks.
        """
        SHARE.check("level", level)
        one_of("estimate", "age").check("given", given)
        self._require_births(ceil(round(2 / (1 - level), 6)) - 1, f"{100 * level:g}% intervals")
        if given == "age":
            return self._interval_at_every_age(X, level)
        predicted, std = self.predict(X, return_std=True)
        reach = np.quantile(self._errors, [(1 - level) / 2, (1 + level) / 2])
        return (predicted[:, None] + std[:, None] * reach).clip(*self._limits)

    def predict_cdf(self, X: ArrayLike, weeks: float) -> NDArray:
        """Return each baby's probability of having been born before `weeks`.

        It follows the same errors as the default intervals; see :func:`preterm_probability`.
        """
        self._require_weeks()
        number(MEASURES["ga"].lowest, MEASURES["ga_delivery"].highest).check("weeks", weeks)
        self._require_births(_FEWEST_FOR_PROBABILITIES, "Probabilities")
        return self._share_before(weeks, *self.predict(X, return_std=True))

    def recalibrate(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Return a copy that is recalibrated on another population's dated babies.

        The estimates pass through a straight line, and the intervals, probabilities and
        :func:`preterm_rate` follow. For a Pipeline, use ``pipeline.recalibrate``.

        Parameters
        ----------
        X : DataFrame or array-like
            An unselected sample of at least 10 newborns. Thirty are useful.
        y : array-like
            Their gestational ages, read as by `fit`.

        Returns
        -------
        SplineElasticNetGA
            The copy. Any earlier recalibration is replaced.
        """
        table = self._read(X)
        self._require_weeks()
        table.age_formats = {}  # another site may write its ages in another way
        weeks = read_target(y, table, target_measure(table))
        if (n := np.count_nonzero(~np.isnan(weeks))) < FEWEST_DATED:
            raise ValueError(f"Recalibration needs {FEWEST_DATED} dated babies, but y has {n}.")
        known = rows_with_target(weeks)
        columns = self._correct_growth([column[known] for column in self._read_inputs(table)])
        weeks, estimates = weeks[known], self._estimate(columns)
        if self._age_step == 1:
            weeks = completed_weeks(weeks)
        elif age_step(weeks) == 1:
            weeks = weeks + 3 / 7  # a completed week stands for the middle of its seven days

        model = deepcopy(self)
        std = np.sqrt(sum(self._variances(columns, estimates)))
        model.calibration_ = fit_line(weeks, estimates, std)
        model._drifts = {"model": measure_drift(self.held_out_counts_, weeks, estimates)._asdict()}
        chances = model._share_before(
            TERM, model._on_line(estimates), model._std(columns, estimates)
        )
        model._odds_offsets = odds_offsets(chances, completed_weeks(weeks) < TERM)
        if maturity := self._telling_maturity():
            drift = measure_drift(maturity.counts, weeks, maturity.estimate(columns)[0])
            model._drifts["analytes"] = drift._asdict()
        return model

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R squared over the rows that have an age, reading `y` as `fit` does."""
        table, predicted = self._read(X), self.predict(X)
        check_aligned(X=table, sample_weight=sample_weight)
        weeks = read_target(y, table, target_measure(table), check=self._limits != UNLIMITED)
        return r2_where_known(weeks, predicted, sample_weight)

    def _read(self, X: ArrayLike) -> Table:
        check_is_fitted(self, "coef_")
        return read_later_table(self, X, self._columns)

    def _read_inputs(self, table: Table, limit: float = LIMIT_FOR_ESTIMATES) -> list[NDArray]:
        columns = read_predictors(table, self._inputs)
        if self.check_assays and table.is_named:
            basis, slopes = Basis(**self._basis), self._weights[0]
            refuse_changed_assays(columns, self._inputs, basis, slopes, self._n_held_out, limit)
        warn_of_gaps(columns, self._inputs["names"])
        return columns

    def _estimate(self, columns: list[NDArray]) -> NDArray:
        """Return the estimates before any recalibration."""
        bases = map(Basis(**self._basis).expand, row_blocks(columns))
        return np.concatenate([evaluate(self._weights, base) for base in bases])

    def _variances(self, columns: list[NDArray], estimates: NDArray) -> tuple[NDArray, NDArray]:
        """Return the error variance of a complete row, and what each row's blanks add to it."""
        basis = Basis(**self._basis)
        added = [basis.missing_variance(inputs, self._weights[0]) for inputs in row_blocks(columns)]
        return spread_at(self.error_spread_, estimates) ** 2, np.concatenate(added)

    def _on_line(self, estimates: NDArray) -> NDArray:
        return self.calibration_["intercept"] + self.calibration_["slope"] * estimates

    def _std(self, columns: list[NDArray], estimates: NDArray) -> NDArray:
        return self.calibration_["spread"] * np.sqrt(sum(self._variances(columns, estimates)))

    def _share_before(self, weeks: float, predicted: NDArray, std: NDArray) -> NDArray:
        # Where ages were recorded in whole weeks, "before 37" parts the 36s from the 37s, and the
        # errors include the variance of that rounding (Sheppard's correction).
        unrounded = np.sqrt(np.maximum(std**2 - self._age_step**2 / 12, 1e-24))
        errors = (weeks - self._age_step / 2 - predicted) / unrounded
        least = 1 / (self._n_held_out + 1)  # the training births cannot show a smaller chance
        shares = np.linspace(0, 1, len(self._errors))
        return np.interp(errors, self._errors, shares).clip(least, 1 - least)

    def _telling_maturity(self) -> Maturity | None:
        """Return the estimate from analytes alone, if it can tell lighter from earlier."""
        if self._maturity is None or self._maturity["explained"] < LEAST_EXPLAINED:
            return None
        return Maturity(**self._maturity)

    def _correct_growth(self, columns: list[NDArray]) -> list[NDArray]:
        if self._growth is None:
            return columns
        maturity, j = Maturity(**self._maturity), self._inputs["roles"].index("birth_weight")
        weights = remove_growth(maturity, self._growth, maturity.estimate(columns)[0], columns[j])
        return [*columns[:j], weights, *columns[j + 1 :]]

    def _interval_at_every_age(self, X: ArrayLike, level: float) -> NDArray:
        self._require_weeks()
        columns = self._correct_growth(self._read_inputs(self._read(X)))
        estimates = self._estimate(columns)
        usual, added = self._variances(columns, estimates)
        is_mostly_blank = added > usual  # such a row looks average at any age
        if self._drifts:
            drift = Drift(**self._drifts["model"])
            estimates = estimates - drift.shift
            added += drift.noise**2 + drift.variance / drift.n
        limits = limits_at_every_age(self.held_out_counts_, estimates, np.sqrt(added), level)
        limits[is_mostly_blank] = widest_limits(self.held_out_counts_)
        if self._age_step == 1:
            limits[:, 1] -= 1  # the last completed week, not its end
        return np.sort(limits)

    def _require_births(self, needed: int, what: str) -> None:
        check_is_fitted(self, "coef_")
        if self._n_held_out < needed:
            raise ValueError(
                f"{what} need at least {needed} training births to learn the errors from, but "
                f"this model had {self._n_held_out}."
            )

    def _require_weeks(self) -> None:
        check_is_fitted(self, "coef_")
        typical = np.median(self.error_spread_.index)
        if not MEASURES["ga"].lowest <= typical <= MEASURES["ga_delivery"].highest:
            raise UnitError(f"The model must predict weeks, but a typical estimate is {typical:g}.")

    def _within_limits(self, estimates: NDArray) -> NDArray:
        lowest, highest = self._limits
        if count := np.count_nonzero((estimates < lowest) | (estimates > highest)):
            warn(
                f"{count} of {len(estimates)} estimates lay outside {lowest} to {highest} weeks "
                "and were held there. Those rows are unlike the training rows, or unscaled.",
                ExtrapolationWarning,
            )
        return estimates.clip(lowest, highest)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
