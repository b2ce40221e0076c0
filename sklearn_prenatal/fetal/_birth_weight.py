"""Birth weight as one more point on each fetus's growth curve."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._validation import FLAG, NONE, SHARE, instance_of, integer, number, one_of, require_target
from .._warnings import warn
from ..exceptions import (
    ExtrapolationWarning,
    FallbackWarning,
    InvalidValueWarning,
    MissingDataWarning,
    UnitError,
)
from ..standards import GrowthChart
from ..tables import (
    MEASURES,
    AgeFormat,
    Table,
    abridged,
    as_frame,
    check_aligned,
    column_name,
    covariate_names,
    learn_covariates,
    parse_gestational_age,
    read_target,
)
from ._chart_model import AGE_RANGE, chart_curve, chart_deliveries, chart_start
from ._curves import CURVES, Curve
from ._fetuses import SURELY_WRONG, Fetuses
from ._forecast import Forecaster, Threshold
from ._mixed_model import Search, log_likelihood, solve
from ._posterior import Population
from ._recalibration import is_wild, rescale
from ._records import Records, read_records, read_weights, refuse_rows_of_scans, score_births
from ._training import Fold, Training, has_enough_dates

_MOST_POUNDS = 20
_REACH = 1.0  # weeks beyond the training ages for which the population's curve is trusted
_TERM = 39.5  # where births are placed if their dates are unknown in training


class MixedEffectsBirthWeight(RegressorMixin, Estimator):
    """Predict birth weight from serial estimates of fetal weight, with a mixed model.

    The birth weight is one more point on the fetus's curve, at ``ga_delivery``. A prediction
    conditions on that fetus's own scans, however few. Where its delivery date is unknown, the
    prediction averages over the training deliveries from its last scan on.
    :meth:`from_chart` gives a model that needs no training.

    A table needs ``ga`` and ``efw`` columns for each visit. An array without names is read as
    pairs of an age and a weight, with the age at delivery last if the number of columns is odd.

    Parameters
    ----------
    curve : {"spline", "logistic", "quadratic"}, default="spline"
        "spline" models ln weight at age t as the median of `chart`, a smooth departure of the
        cohort from it, and each fetus's own parabola, with heavy tails. The others are Ye's curves
        in grams, ``A / (1 + exp(-(t - m) / k))`` and ``a + b t + c t^2``, with all three
        parameters random and normal.
    chart : str, GrowthChart or None, default="fmf_2018"
        The chart of fetal weight from which the spline moves as far as the data warrant. With
        None it learns from the cohort alone, with normal tails. Ye's curves use no chart.
    covariates : list of str, default=()
        Per-pregnancy columns: numeric or categorical, and possibly partly missing. They enter
        `A` or `a`, or the spline's level, slope and birth shift.
    birth_effect : bool, default=True
        Give the birth weight its own percentage shift and residual variance. False, as in the
        paper, lets the bias of the weight formula into the prediction.
    variance_power : float, optional
        The residual SD in grams is sigma times the fitted weight to this power, so 0 is constant
        variance and 1 a constant percentage. It is estimated by default. With a chart and a birth
        effect it applies to scans, and a birth's SD is a constant percentage.
    columns : dict, optional
        Your column names, mapped to the package's, such as ``{"FL_Rt": "fl"}``. None dismisses a
        column that only resembles an input.
    ga_format : {"auto", "decimal", "weeks.days"} or dict, default="auto"
        Whether an age of 38.5 is 38 and a half weeks or 38+5, for all columns or for each.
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
        The covariance of the fetuses' own parameters; with heavy tails, of the usual fetuses'.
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
        The first and last ages in training, in weeks; with a chart, at least 19 to 43.
    uses_dates_ : bool
        Whether enough training births had a date. If not, predictions use no delivery date.
    calibration_ : dict
        The factors on the predicted "weight" and "sd" that :meth:`recalibrate` sets.
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        The number of columns seen at fit.

    See Also
    --------
    EFWTransformer : Adds the ``efw`` columns that this model needs.
    BirthWeightClassifier : Turns its predictions into the probability of an outcome.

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

    _parameter_rules: ClassVar = {
        "curve": one_of(*CURVES),
        "chart": instance_of(str | GrowthChart, "a chart's name or a GrowthChart") | NONE,
        "covariates": instance_of(Collection, "a list of column names"),
        "birth_effect": FLAG,
        "variance_power": number(-1, 3) | NONE,
        "max_iter": integer(1),
        "tol": number(0),
    }

    def __init__(
        self,
        curve: str = "spline",
        *,
        chart: str | GrowthChart | None = "fmf_2018",
        covariates: Sequence[str] = (),
        birth_effect: bool = True,
        variance_power: float | None = None,
        columns: Mapping[str, str | None] | None = None,
        ga_format: AgeFormat = "auto",
        on_invalid: str = "warn",
        max_iter: int = 500,
        tol: float = 1e-7,
    ) -> None:
        self.curve = curve
        self.chart = chart
        self.covariates = covariates
        self.birth_effect = birth_effect
        self.variance_power = variance_power
        self.columns = columns
        self.ga_format = ga_format
        self.on_invalid = on_invalid
        self.max_iter = max_iter
        self.tol = tol

    @classmethod
    def from_chart(
        cls,
        chart: str | GrowthChart = "fmf_2018",
        *,
        columns: Mapping[str, str | None] | None = None,
        ga_format: AgeFormat = "auto",
        on_invalid: str = "warn",
    ) -> Self:
        """Return a model that predicts without a cohort.

        Its median is the chart's. Its spread and its dates of delivery are ours, estimated on a
        cohort from Chennai (Kumari et al. 2024). :meth:`recalibrate` adapts it to a hospital.
        A table without ``efw`` columns is weighed by the chart's own formula, which for most is
        Hadlock's on HC, AC and FL. Weights that are plainly by another formula are refused.

        Parameters
        ----------
        chart : str or GrowthChart, default="fmf_2018"
            A chart of fetal weight, from :func:`~sklearn_prenatal.standards.growth_charts` or
            your own.
        columns, ga_format, on_invalid
            As for the class.

        Returns
        -------
        MixedEffectsBirthWeight
            Ready to predict. ``clone`` and ``fit`` start afresh from the same chart.

        Examples
        --------
        >>> import pandas as pd
        >>> from sklearn_prenatal import MixedEffectsBirthWeight
        >>> scan = pd.DataFrame({"ga": ["34+0"], "efw": [2100], "ga_delivery": ["39+0"]})
        >>> MixedEffectsBirthWeight.from_chart("fmf_2018").predict(scan).round(-2)
        array([3100.])
        """
        instance_of(str | GrowthChart, "a chart's name or a GrowthChart").check("chart", chart)
        model = cls(chart=chart, columns=columns, ga_format=ga_format, on_invalid=on_invalid)
        curve = chart_curve(chart, birth_shift=True)
        population = chart_start(curve, n_terms=0, n_rows=0, power=0, is_dated=True).population
        deliveries = chart_deliveries(np.empty(0))
        model._adopt(Forecaster(curve, population, *deliveries, np.zeros(1), 1.0, 1.0), terms=[])
        model._encoding, model._information = [], None
        model.uses_dates_, model.age_range_ = True, AGE_RANGE
        return model

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the population's curve to the scans in `X` and the birth weights `y`, in grams."""
        table, training = self._read_training(X, y)
        fit = training.fit(self._search())
        curve = training.curve
        self._adopt(training.forecaster(fit), training.terms)
        self._information: NDArray | None = fit.information
        self.uses_dates_ = training.uses_dates
        ages, grams = training.records.observations(training.births)
        if curve.median is not None:
            ages = np.append(ages, AGE_RANGE)
        self.age_range_ = (float(ages.min()), float(ages.max()))
        self.log_likelihood_ = log_likelihood(curve, training.points(), fit.end)
        if curve.is_log:
            self.log_likelihood_ -= np.log(grams).sum()
        self.converged_, self.is_singular_ = fit.converged, fit.is_singular
        self.n_iter_ = fit.n_iter
        is_wrong = fit.trust < SURELY_WRONG
        _warn_mistyped(table, is_wrong[:-1].any(axis=0), "A scan's weight", "hardly counts")
        _warn_mistyped(table, is_wrong[-1], "The birth weight", "hardly counts")
        return self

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
        forecaster, fetuses = self._condition(self._table(X), population)
        mean, sd = forecaster.moments(fetuses)
        return (mean, sd) if return_std else mean

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> NDArray:
        """Return central prediction intervals in grams, as an array of shape (n, 2)."""
        SHARE.check("level", level)
        forecaster, fetuses = self._condition(self._table(X))
        return forecaster.quantiles(fetuses, [(1 - level) / 2, (1 + level) / 2]).T

    def predict_cdf(self, X: ArrayLike, grams: ArrayLike | Threshold) -> NDArray:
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
        table = self._table(X)
        forecaster, fetuses = self._condition(table)
        if callable(grams):
            return forecaster.cdf(fetuses, grams)
        if np.shape(grams) not in ((), (1,), (len(table),)):
            raise ValueError(f"grams must be one number, or one per row, not {np.shape(grams)}.")
        if np.size(grams) > 1:
            check_aligned(X=table, grams=grams)
        fixed = np.broadcast_to(np.asarray(grams, dtype=float), len(table))
        if table.is_named and np.any((fixed > 0) & (fixed < _MOST_POUNDS)):
            raise UnitError(f"The threshold must be in grams, but {np.nanmin(fixed):g} is given.")
        return forecaster.cdf(fetuses, lambda _, rows: fixed[rows, None])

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
        table = self._table(X)
        forecaster, fetuses = self._condition(table, population)
        ga_format = self.ga_format if isinstance(self.ga_format, str) else "auto"
        ages = np.ravel(parse_gestational_age(ga, ga_format=ga_format))
        if table.is_named:
            if not np.all((ages >= MEASURES["ga"].lowest) & (ages <= MEASURES["ga"].highest)):
                raise ValueError(f"ga must hold gestational ages in weeks, not {ga!r}.")
            self._warn_outside(ages, "ages", "the curve is extrapolated")
        mean, sd = forecaster.curves(fetuses, ages)
        return (mean.T, sd.T) if return_std else mean.T

    def conditional_centiles(self, X: ArrayLike) -> pd.DataFrame:
        """Return each scan's centile given the fetus's earlier scans, their noise included.

        A low one marks a fetus that has grown less than its own past promised, whatever its size.

        Parameters
        ----------
        X : DataFrame or array-like
            One row per pregnancy.

        Returns
        -------
        DataFrame
            Centiles from 0 to 100, in a column ``conditional_centile_<visit>`` for each visit.
            They are NaN for a fetus's first scan, and for one that is missing or not used.
        """
        table = self._table(X)
        centiles = self._forecaster().conditional_centiles(self._scans(table))
        names = [column_name("conditional_centile", v) for v in table.visits("ga", "efw")]
        return pd.DataFrame(centiles.T, table.frame.index, names)

    def cohort_centile(self, X: ArrayLike, centile: float) -> pd.Series:
        """Return a centile of the weights predicted for `X`, were all born at the same age.

        The result is in grams, indexed by the week of birth. It is Ye's cut-off for LGA.
        """
        number(0, 100).check("centile", centile)
        forecaster, fetuses = self._condition(self._table(X))
        return forecaster.centile(fetuses, centile)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R squared over the rows that have a birth weight, reading `y` as `fit` does."""
        return score_births(self._table(X), y, self.predict(X), sample_weight)

    def recalibrate(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Return a copy whose predictions and intervals are rescaled to another hospital's births.

        Twenty births are enough to be useful. The old level counts as two more, and the old width
        of the intervals as ten, so that a handful does little harm. Their dates join those over
        which an undated forecast averages. A birth weight that is plainly mistyped is left out.
        """
        table = self._table(X)
        forecaster, fetuses = self._condition(table)
        dates = fetuses.delivery if self.uses_dates_ else np.full(len(table), np.nan)
        births = read_target(y, table, "birth_weight", ga_delivery=dates)
        births = np.where(births > 0, births, np.nan)
        if np.isnan(births).all():
            raise ValueError("Recalibration needs at least one birth weight.")
        mean, sd = forecaster.moments(fetuses)
        is_wrong = is_wild((births - mean) / sd)
        _warn_mistyped(table, is_wrong, "The birth weight", "is not used")
        used = ~(np.isnan(births) | is_wrong)
        local = rescale(forecaster, births[used], mean[used], sd[used], dates)
        model = deepcopy(self)
        model.calibration_ = {"weight": local.weight, "sd": local.sd}
        model._deliveries = local.days, local.counts
        return model

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the parameters; fixed effects have standard errors and Wald intervals."""
        check_is_fitted(self)
        SHARE.check("level", level)
        names = [f"sd({name})" for name in CURVES[self._curve_name].parameters]
        sds = np.sqrt(self.random_covariance_.diagonal())
        estimates = pd.Series(
            self.fixed_effects_
            | dict(zip(names, sds, strict=True))
            | {"sigma": self.sigma_, "birth_sigma": self.birth_sigma_}
            | {"variance_power": self.variance_power_}
        )
        table = estimates.to_frame("estimate").assign(se=np.nan)
        if self._information is not None:
            variances = solve(self._information, np.eye(len(self._information))).diagonal()
            table["se"] = pd.Series(np.sqrt(abs(variances)), list(self.fixed_effects_))
        reach = ndtri((1 + level) / 2) * table["se"]
        return table.assign(lower=estimates - reach, upper=estimates + reach)

    def fit_folds(self, X: Any, y: NDArray, trains: Sequence[NDArray]) -> Iterator[Fold]:
        """Fit to each set of row numbers in `trains`, for an ensemble's cross-validation.

        The table is read once, and each fit starts from that of the whole cohort.
        """
        return clone(self)._read_training(X, y)[1].fit_folds(trains, self._search())

    def ignored_targets(self, X: Any, y: NDArray) -> NDArray:
        """Mark the impossible birth weights in `y`, such as 0, which `fit` takes for missing."""
        limits = MEASURES["birth_weight"]
        return ((y < limits.lowest) | (y > limits.highest)) & (as_frame(X) is not None)

    def _table(self, X: ArrayLike, reset: bool = False) -> Table:
        if not reset:
            check_is_fitted(self)
        uses = ["ga", "efw", "ga_delivery"] if reset or self.uses_dates_ else ["ga", "efw"]
        known = [self.covariates] if isinstance(self.covariates, str) else list(self.covariates)
        return read_weights(self, X, reset, uses, known)

    def _read_training(self, X: ArrayLike, y: ArrayLike) -> tuple[Table, Training]:
        self._check_parameters()
        require_target(y)
        table = self._table(X, reset=True)
        self._encoding = learn_covariates(table, self.covariates) if len(self.covariates) else []
        records = read_records(table, self._encoding)
        births = read_target(y, table, "birth_weight", ga_delivery=records.delivery)
        if any(table.measure(item["name"]) == "birth_weight" for item in self._encoding):
            raise ValueError("The birth weight cannot be a covariate: it is what is predicted.")
        refuse_rows_of_scans(table, records.ages, births)
        uses_dates = has_enough_dates(records, births)
        if not uses_dates:
            age = _TERM if table.is_named else np.nanmax(records.ages, initial=0)
            records = records._replace(delivery=np.full(len(births), age))
            if not self.birth_effect:
                message = "birth_effect=False needs delivery dates, so the birth has its effect."
                warn(message, FallbackWarning)
        birth_shift = bool((self.birth_effect or not uses_dates) and records.usable.any())
        curve = self._curve(*records.observations(births), birth_shift)
        terms = covariate_names(self._encoding)
        power = 1.0 if self.variance_power is None else float(self.variance_power)
        return table, Training(curve, records, births, terms, uses_dates, power)

    def _search(self) -> Search:
        return Search(self.variance_power is None, self.max_iter, self.tol)

    def _curve(self, ages: NDArray, grams: NDArray, birth_shift: bool) -> Curve:
        # An array without names may be in any units, of which a chart knows nothing.
        is_chartable = grams.min() > 0 and all(
            MEASURES[name].lowest <= np.median(values) <= MEASURES[name].highest
            for name, values in [("ga", ages), ("efw", grams)]
        )
        if self.curve == "spline" and self.chart is not None and is_chartable:
            return chart_curve(self.chart, birth_shift)
        return CURVES[self.curve].for_data(ages, grams, birth_shift)

    def _adopt(self, forecaster: Forecaster, terms: list[str]) -> None:
        curve, population = forecaster.curve, forecaster.population
        self._curve_name, self._curve_state = self.curve, vars(curve)
        self._population = population._asdict()
        self._deliveries, self._offsets = (forecaster.days, forecaster.counts), forecaster.offsets
        self.calibration_ = {"weight": forecaster.weight, "sd": forecaster.sd}
        self.fixed_effects_ = dict(zip(curve.names(terms), population.fixed.tolist(), strict=True))
        self.random_covariance_ = population.cov_factor @ population.cov_factor.T
        sigmas = np.exp(population.log_noise(np.zeros(2), np.arange(2)) / 2)
        self.sigma_, self.birth_sigma_ = sigmas.tolist()
        self.variance_power_ = float(population.power + curve.is_log)

    def _forecaster(self) -> Forecaster:
        curve = CURVES[self._curve_name](**self._curve_state)
        population = Population(**self._population)
        weight, sd = self.calibration_["weight"], self.calibration_["sd"]
        return Forecaster(curve, population, *self._deliveries, self._offsets, weight, sd)

    def _warn_outside(self, ages: NDArray, what: str, consequence: str) -> NDArray:
        first, last = self.age_range_
        outside = (ages < first - _REACH) | (ages > last + _REACH)
        if outside.any():
            warn(
                f"{outside.sum()} {what} lie over a week outside the model's ages of {first:.1f} "
                f"to {last:.1f} weeks, so {consequence}.",
                ExtrapolationWarning,
            )
        return outside

    def _scans(self, table: Table) -> Records:
        """Read the pregnancies, without the weights at ages that the model does not know."""
        records = read_records(table, self._encoding)
        if table.is_named or self._curve_state.get("median") is not None:
            weighed = np.where(records.usable, records.ages, np.nan)
            records.grams[self._warn_outside(weighed, "scans", "they are not used")] = np.nan
        return records

    def _condition(self, table: Table, population: bool = False) -> tuple[Forecaster, Fetuses]:
        """Read the pregnancies to predict for; `population` hides their scans' weights."""
        forecaster = self._forecaster()
        scans = read_records(table, self._encoding) if population else self._scans(table)
        if not self.uses_dates_:
            scans = scans._replace(delivery=np.full(len(table), forecaster.days[0]))
        if population:
            hidden = scans._replace(grams=np.full_like(scans.grams, np.nan))
            return forecaster, forecaster.condition(hidden)
        if table.is_named:
            self._warn_outside(scans.delivery, "deliveries", "the curve is extrapolated")
        fetuses = forecaster.condition(scans)
        _warn_mistyped(table, fetuses.is_wrong.any(axis=0), "A scan's weight", "is not used")
        if n_blank := len(table) - np.count_nonzero(scans.usable.any(axis=0)):
            message = f"{n_blank} pregnancies have no usable scan, and get the population's curve."
            warn(message, MissingDataWarning)
        return forecaster, fetuses

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.regressor_tags.poor_score = True  # arbitrary columns are no ages and weights
        return tags


def _warn_mistyped(table: Table, rows: NDArray, what: str, consequence: str) -> None:
    if rows.any():
        warn(
            f"{what} is far from what the pregnancy's other weights allow, and {consequence}, in "
            f"{rows.sum()} row(s): {abridged(table.frame.index[rows].tolist())}. Is it mistyped?",
            InvalidValueWarning,
        )
