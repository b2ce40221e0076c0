"""Birth weight as one more point on each fetus's growth curve."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy, deepcopy
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri
from sklearn.base import RegressorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._folds import Fold
from .._validation import check_share, require_target
from ..exceptions import ExtrapolationWarning, MissingDataWarning, UnitError
from ..tables import (
    MEASURES,
    Table,
    as_frame,
    covariate_names,
    learn_covariates,
    parse_gestational_age,
    read_input,
)
from ._curves import CURVES
from ._forecast import Forecaster, tabulate_deliveries, tabulate_errors
from ._mixed_model import Fit, solve
from ._posterior import Population
from ._records import Records, read_births, read_records, refuse_leaks
from ._training import TERM, Training, has_enough_dates

_FOLD_TOL = 0.005  # within a tenth of a standard error, which held-out predictions cannot tell
_MOST_POUNDS = 20
_REACH = 1.0  # weeks beyond the training ages for which the population's curve is trusted


class MixedEffectsBirthWeight(RegressorMixin, Estimator):
    """Predict birth weight from serial estimates of fetal weight, with a mixed model.

    The birth weight is one more point on the fetus's curve, at ``ga_delivery``. A prediction
    conditions on that fetus's own scans, however few. Where its delivery date is unknown, the
    prediction averages over the training deliveries from its last scan on.

    A table needs ``ga`` and ``efw`` columns for each visit. An array without names is read as
    pairs of an age and a weight, with the age at delivery last if the number of columns is odd.

    Parameters
    ----------
    curve : {"spline", "logistic", "quadratic"}, default="spline"
        "spline" models ln weight as a restricted cubic spline of age t plus each fetus's own
        parabola. The others are Ye's curves in grams, ``A / (1 + exp(-(t - m) / k))`` and
        ``a + b t + c t^2``, with all three parameters random.
    covariates : list of str, default=()
        Per-pregnancy columns: numeric or categorical, and possibly partly missing. They enter
        `A` or `a`, or the spline's level, slope and birth shift.
    birth_effect : bool, default=True
        Give the birth weight its own percentage shift and residual variance. False, as in the
        paper, lets the bias of the weight formula into the prediction.
    variance_power : float, optional
        The residual SD in grams is sigma times the fitted weight to this power, so 0 is constant
        variance and 1 a constant percentage. It is estimated by default.
    columns : dict, optional
        The user's own names, mapped to the vocabulary.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        See :func:`~sklearn_prenatal.tables.parse_gestational_age`.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible values are treated as missing with a warning, or are an error.
    max_iter : int, default=500
        The most passes over the data.
    tol : float, default=1e-7
        The fit ends when a step promises to gain less log-likelihood than this.

    Attributes
    ----------
    fixed_effects_ : dict
        The population's curve, for average covariates. "birth" is the logarithm of the shift.
    random_covariance_ : ndarray of shape (3, 3)
        The covariance of the fetuses' own parameters.
    sigma_, birth_sigma_ : float
        The scale of the residuals of scans and of births.
    variance_power_ : float
        The power in use.
    log_likelihood_ : float
        Of the training scans and births, in grams for every curve, so they can be compared.
    converged_ : bool
        Whether `tol` was met.
    is_singular_ : bool
        Whether `random_covariance_` lacks full rank. That is usual, and harmless.
    n_iter_ : int
        The number of passes.
    age_range_ : tuple of float
        The first and last ages in training, in weeks.
    calibration_ : dict
        The factors on the predicted "weight" and "sd" that :meth:`recalibrate` sets.
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        Their number.

    References
    ----------
    Ye et al. (2020). Ensemble learning to improve the prediction of fetal macrosomia and
    large-for-gestational age.

    Examples
    --------
    >>> from sklearn_prenatal import EFWTransformer, MixedEffectsBirthWeight, pivot_scans
    >>> from sklearn_prenatal.datasets import make_fetal_growth
    >>> table = pivot_scans(make_fetal_growth(300, random_state=0), id="pregnancy_id")
    >>> y = table.pop("birth_weight_g")
    >>> X = EFWTransformer().fit_transform(table)
    >>> model = MixedEffectsBirthWeight().fit(X, y)
    >>> model.predict_interval(X[:5]).shape
    (5, 2)
    """

    def __init__(
        self,
        curve: str = "spline",
        *,
        covariates: Sequence[str] = (),
        birth_effect: bool = True,
        variance_power: float | None = None,
        columns: Mapping[str, str] | None = None,
        ga_format: str = "auto",
        on_invalid: str = "warn",
        max_iter: int = 500,
        tol: float = 1e-7,
    ) -> None:
        self.curve = curve
        self.covariates = covariates
        self.birth_effect = birth_effect
        self.variance_power = variance_power
        self.columns = columns
        self.ga_format = ga_format
        self.on_invalid = on_invalid
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the population's curve to the scans in `X` and the birth weights `y`, in grams."""
        training = self._read_training(X, y)
        self._store(training, training.fit(self.variance_power, self.max_iter, self.tol))
        return self

    def _fit_folds(self, X: Any, y: NDArray, trains: Sequence[NDArray]) -> Iterator[Fold]:
        template = clone(self)
        whole = template._read_training(X, y)
        settings = self.variance_power, self.max_iter, max(self.tol, _FOLD_TOL)
        start = whole.fit(*settings).end
        for train in trains:
            training = whole.keep_terms_that_vary(train)
            part, model = training.take(train), copy(template)
            # A term that only the held-out rows determine would bring their weights along.
            model._store(
                part, part.fit(*settings, start.take(train) if training is whole else None)
            )
            yield model, training.records.take

    def predict(self, X: ArrayLike, return_std: bool = False, *, population: bool = False) -> Any:
        """Predict birth weights.

        Parameters
        ----------
        X : DataFrame or array-like
            One row per pregnancy.
        return_std : bool, default=False
            Also return the standard deviation of the predictive distribution.
        population : bool, default=False
            Ignore the estimated weights, and predict from covariates and dates alone.

        Returns
        -------
        ndarray of shape (n,), or a pair of them
            The mean of the predictive distribution, in grams, and its standard deviation.
        """
        records = self._read(X, population)
        mean, sd = self._forecaster().moments(records)
        return (mean, sd) if return_std else mean

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> NDArray:
        """Return central prediction intervals in grams, as an array of shape (n, 2)."""
        check_share(level, "level")
        tails = (1 - level) / 2, (1 + level) / 2
        records = self._read(X)
        return self._forecaster().quantiles(records, tails).T

    def predict_cdf(self, X: ArrayLike, grams: ArrayLike | Callable) -> NDArray:
        """Return each pregnancy's probability of a birth weight of at most `grams`.

        Parameters
        ----------
        X : DataFrame or array-like
            One row per pregnancy.
        grams : float, array-like of shape (n,), or callable
            For a threshold that depends on the day of birth, ``grams(ga_delivery, rows)`` is
            given the positions of m rows and their possible deliveries, of shape (m, k), in
            weeks. It returns thresholds of that shape; days with NaN are left out.

        Returns
        -------
        ndarray of shape (n,)
            Probabilities.
        """
        records = self._read(X)
        if callable(grams):
            return self._forecaster().cdf(records, grams)
        if np.shape(grams) not in ((), (1,), records.delivery.shape):
            raise ValueError(f"grams must be one number, or one per row, not {np.shape(grams)}.")
        fixed = np.broadcast_to(np.asarray(grams, dtype=float), records.delivery.shape)
        if hasattr(self, "feature_names_in_") and np.any((fixed > 0) & (fixed < _MOST_POUNDS)):
            raise UnitError(f"The threshold must be in grams, but {np.nanmin(fixed):g} is given.")
        return self._forecaster().cdf(records, lambda _, rows: fixed[rows, None])

    def predict_curve(
        self, X: ArrayLike, ga: ArrayLike, return_std: bool = False, *, population: bool = False
    ) -> Any:
        """Return each fetus's curve, on the scale of its scans: without the birth's shift or noise.

        Parameters
        ----------
        X : DataFrame or array-like
            One row per pregnancy.
        ga : array-like of shape (k,)
            Gestational ages, in weeks or as ``"38+5"``.
        return_std : bool, default=False
            Also return the curve's standard deviation.
        population : bool, default=False
            Ignore the estimated weights, and predict from covariates alone.

        Returns
        -------
        ndarray of shape (n, k), or a pair of them
            Weights in grams, and their standard deviations.
        """
        records = self._read(X, population)
        ages = np.ravel(parse_gestational_age(ga, ga_format=self.ga_format))
        if hasattr(self, "feature_names_in_"):
            if not np.all((ages >= MEASURES["ga"].lowest) & (ages <= MEASURES["ga"].highest)):
                raise ValueError(f"ga must hold gestational ages in weeks, not {ga!r}.")
            self._warn_outside(ages, "ages", "the curve is extrapolated")
        mean, sd = self._forecaster().curves(records, ages)
        return (mean.T, sd.T) if return_std else mean.T

    def recalibrate(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Return a copy whose predictions and intervals are rescaled to another hospital's births.

        Twenty births are enough to be useful. The old level counts as two more, and the old width
        of the intervals as ten, so that a handful does little harm.
        """
        records = self._read(X)
        births = read_births(read_input(self, X, reset=False), y, records.delivery)
        known = births > 0
        if not (n := known.sum()):
            raise ValueError("Recalibration needs at least one birth weight.")
        mean, sd = self._forecaster().moments(records)[:, known]
        ratio = (births[known].sum() / mean.sum()) ** (n / (n + 2))
        surprise = np.sum(((births[known] / ratio - mean) / sd) ** 2)
        widening = np.sqrt((surprise + 10) / (n + 9) * (1 + 1 / (n + 2)))
        model = deepcopy(self)
        model.calibration_["weight"] *= float(ratio)
        model.calibration_["sd"] *= float(widening)
        return model

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the parameters; fixed effects have standard errors and Wald intervals."""
        check_is_fitted(self)
        check_share(level, "level")
        names = [f"sd({name})" for name in CURVES[self._curve_name].parameters]
        sds = np.sqrt(self.random_covariance_.diagonal())
        estimates = pd.Series(
            self.fixed_effects_
            | dict(zip(names, sds, strict=True))
            | {"sigma": self.sigma_, "birth_sigma": self.birth_sigma_}
            | {"variance_power": self.variance_power_}
        )
        variances = solve(self._information, np.eye(len(self._information))).diagonal()
        table = estimates.to_frame("estimate")
        table["se"] = pd.Series(np.sqrt(abs(variances)), list(self.fixed_effects_))
        reach = ndtri((1 + level) / 2) * table["se"]
        return table.assign(lower=estimates - reach, upper=estimates + reach)

    def _ignores_targets(self, X: Any, y: NDArray) -> NDArray:
        limits = MEASURES["birth_weight"]
        return ((y < limits.lowest) | (y > limits.highest)) & (as_frame(X) is not None)

    def _predicted_centile(self, X: ArrayLike, centile: float) -> tuple[NDArray, NDArray]:
        """Return weeks of birth, and at each a centile of the weights predicted for `X`."""
        weeks = np.arange(np.floor(self._deliveries[0][0]) - _REACH, MEASURES["ga"].highest)
        return weeks, self._forecaster().centile(self._read(X), weeks, centile)

    def _check_parameters(self) -> None:
        if self.curve not in list(CURVES):
            raise ValueError(f"curve must be one of {list(CURVES)}, not {self.curve!r}.")
        check_scalar(self.birth_effect, "birth_effect", (bool, np.bool_))
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.tol, "tol", Real, min_val=0)
        if self.variance_power is not None:
            check_scalar(self.variance_power, "variance_power", Real, min_val=-1, max_val=3)

    def _read_training(self, X: ArrayLike, y: ArrayLike) -> Training:
        self._check_parameters()
        require_target(y)
        table = read_input(self, X, reset=True, min_features=2)
        self._encoding = []
        if len(self.covariates):
            if not isinstance(table, Table):
                raise ValueError("covariates need a table with named columns.")
            self._encoding = learn_covariates(table, self.covariates)
        records = read_records(table, self._encoding)
        births = read_births(table, y, records.delivery)
        if isinstance(table, Table):
            refuse_leaks(table, records, births, self._encoding)
        self._uses_dates = has_enough_dates(records, births)
        if not self._uses_dates:
            age = TERM if isinstance(table, Table) else np.nanmax(records.ages, initial=0)
            records = records._replace(delivery=np.full(len(births), age))
        own_birth = self.birth_effect or not self._uses_dates
        terms = covariate_names(self._encoding)
        return Training.prepare(self.curve, records, births, terms, own_birth)

    def _store(self, training: Training, fit: Fit) -> None:
        curve, population, born = training.curve, fit.end.population, training.born
        self._curve_name, self._curve_state = self.curve, vars(curve)
        self._population, self._information = population._asdict(), fit.information
        self._deliveries = tabulate_deliveries(training.records.delivery[born])
        names = curve.names(training.terms)
        self.fixed_effects_ = dict(zip(names, population.fixed.tolist(), strict=True))
        self.random_covariance_ = population.cov_factor @ population.cov_factor.T
        sigmas = np.exp(population.log_noise(np.zeros(2), np.arange(2)) / 2)
        self.sigma_, self.birth_sigma_ = sigmas.tolist()
        self.variance_power_ = float(population.power + curve.is_log)
        ages, grams = training.observations()
        self.age_range_ = (float(ages.min()), float(ages.max()))
        self.log_likelihood_ = fit.log_likelihood - (np.log(grams).sum() if curve.is_log else 0)
        self.converged_, self.is_singular_ = fit.converged, fit.is_singular
        self.n_iter_ = fit.n_iter
        # Allow for the error of the estimates, as a regression on this many terms would.
        n, terms = born.sum(), 3 + len(training.terms)
        self.calibration_ = {"weight": 1.0, "sd": float(np.sqrt((n + terms) / max(n - terms, 1)))}
        self._offsets = np.zeros(1)
        if not self._uses_dates:  # preterm births then lie far below the rest
            errors = self._forecaster().errors(training.records.take(born), training.births[born])
            self._offsets = tabulate_errors(errors)
        if not fit.converged:
            message = (
                f"The {self.curve} curve did not converge in {fit.n_iter} passes. Raise max_iter, "
                "or try another curve: this one may not suit the data."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _forecaster(self) -> Forecaster:
        curve = CURVES[self._curve_name](**self._curve_state)
        population = Population(**self._population)
        weight, sd = self.calibration_["weight"], self.calibration_["sd"]
        return Forecaster(curve, population, *self._deliveries, self._offsets, weight, sd)

    def _warn_outside(self, ages: NDArray, what: str, consequence: str) -> NDArray:
        first, last = self.age_range_
        outside = (ages < first - _REACH) | (ages > last + _REACH)
        if outside.any():
            message = (
                f"{outside.sum()} {what} lie over a week outside the training ages of {first:.1f} "
                f"to {last:.1f} weeks, so {consequence}."
            )
            warnings.warn(message, ExtrapolationWarning, stacklevel=4)
        return outside

    def _read(self, X: ArrayLike, population: bool = False) -> Records:
        if isinstance(X, Records):  # read already, by _fit_folds
            return X
        check_is_fitted(self)
        table = read_input(self, X, reset=False)
        records = read_records(table, self._encoding)
        if not self._uses_dates:
            records = records._replace(delivery=np.full(len(table), self._deliveries[0][0]))
        if population:
            return records._replace(grams=np.full_like(records.grams, np.nan))
        if isinstance(table, Table):
            weighed = np.where(records.usable, records.ages, np.nan)
            records.grams[self._warn_outside(weighed, "scans", "they are not used")] = np.nan
            self._warn_outside(records.delivery, "deliveries", "the curve is extrapolated")
        if n_blank := np.sum(~records.usable.any(axis=0)):
            message = f"{n_blank} pregnancies have no usable scan, and get the population's curve."
            warnings.warn(message, MissingDataWarning, stacklevel=3)
        return records

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.regressor_tags.poor_score = True  # arbitrary columns are no ages and weights
        return tags
