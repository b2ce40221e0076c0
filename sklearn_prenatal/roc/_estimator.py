"""ROC regression on placement values, as a classifier.

A fit reads its samples (`_samples`, `_cohort`), models the controls (`_reference`), and then the
cases' placement values (`_placements`). Both stages choose their terms in `_terms` and are fitted
by `_regression`. `_curves` turns the posterior into ROC curves, `_thresholds` into cut-offs, and
`_residuals` checks the fit.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.random import Generator, RandomState
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit, ndtr
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._progress import is_watched
from .._validation import FLAG, NONE, SHARE, TEXT, instance_of, integer, number, one_of
from .._warnings import warn
from ..exceptions import MissingDataWarning
from ..tables import AgeFormat, TableClassifierMixin, read_classes
from ._cohort import gather_cohort, gather_placements
from ._curves import Curves, curves_at, link_scores, summarise, summarise_curves
from ._placements import (
    describe_stages,
    diagnose,
    fit_placements,
    log_likelihood_ratios,
    pool_resamples,
    prepare_placements,
    tabulate_draws,
)
from ._queries import OwnTimes, covariates_at, read_at
from ._reference import TRANSFORMS, Reference, fit_reference, marker_at, on_scale, scores
from ._regression import N_CHAINS, Parameters, Regression
from ._residuals import sample_residuals, stage_ranges
from ._samples import Samples, read_samples
from ._terms import MAX_DEGREE, Group, choose_terms, term_names, times_across
from ._thresholds import cutoffs_at, youden_cutoffs

# The sign of the placement values' slope, which falls where the AUC rises.
_SLOPE_SIGNS = {False: 0, True: -1, "increasing": -1, "decreasing": 1}
_WORST_R_HAT = 1.1
# Gibbs draws are nearly independent, so longer runs skip that check, and a second of loading ArviZ.
_AMPLE_GIBBS_DRAWS = 1000
_DEGREE = one_of("auto", *range(MAX_DEGREE + 1))
_VARIANCE = one_of("auto", "constant", "varying") | number()


class Training(NamedTuple):
    """What a fit learnt from. The model does not keep it."""

    controls: Regression
    cases: Regression
    markers: Group  # the cases, as Stage 1 sees them
    control_subjects: NDArray
    case_subjects: NDArray


class PlacementValueROC(TableClassifierMixin, Estimator):
    """Estimate a marker's ROC curve at any time and covariates, from repeated samples.

    Stage 1 models the marker among the controls. A case's placement value is the share of
    comparable controls with a more suspect marker, and the CDF of those values is the ROC curve.
    Stage 2 regresses their probit or logit on time and covariates. Together the stages give each
    subject's probability of being a case.

    A table has one row per subject and a marker and a time for each visit, or one row per sample
    with `groups`. An array without names is read as pairs of a time and a marker, and an odd last
    column is not read; with ``time=None``, every column is a marker.

    A marker or time far from all comparable ones, as after a slip of the keyboard, is left out of
    the fit with a warning that names its row. A case that far out on the suspect side is truncated.

    Parameters
    ----------
    marker : str, default="efw"
        The marker's measure, or one column.
    time : str or None, default="ga"
        The time of each sample. None gives one ROC curve for all times.
    covariates : list of str, default=()
        Numeric or categorical columns, one value per row, that enter both stages.
    reference_covariates, roc_covariates : list of str, optional
        Take the place of `covariates` in Stage 1 and in Stage 2.
    direction : {"higher", "lower"}, default="higher"
        Which markers are suspect. It is never taken from the data, so an AUC can be below 0.5.
    pos_label : label, optional
        The cases' label. By default True, 1 of 0 and 1, or the word that does not mean unaffected,
        as "control", "normal" and "no" do. A table with other labels, such as 1 and 2, needs it.
    prevalence : float, optional
        The prior probability of being a case; by default the training subjects' share.
    marker_transform : {"auto", "identity", "sqrt", "log", "asinh"}, default="auto"
        The scale on which the controls are normal. Each "auto" takes the lowest BIC. Before a root
        or logarithm, a marker that reaches zero is shifted above it; only "auto" does so for a
        negative one. "asinh", whose centre and width are chosen too, draws in long tails.
    reference_degree : {"auto", 0, 1, 2, 3, 4}, default="auto"
        The degree of Stage 1's polynomial in time.
    reference_variance : {"auto", "constant", "varying"} or float, default="auto"
        Stage 1's variance. "varying" makes its logarithm linear in time, or gives each categorical
        time its own. A number makes it proportional to that power of time.
    roc_degree : {"auto", 0, 1, 2, 3, 4}, default=1
        The degree of Stage 2's polynomial in time.
    roc_variance : {"auto", "constant", "varying"} or float, default="auto"
        Stage 2's variance. With `monotone` it is constant.
    categorical_time : bool, default=False
        Give each distinct time, of at most 50, its own mean in place of the polynomials.
    case_time : bool, default=False
        Time belongs to the cases alone, as years before diagnosis do, and enters Stage 2 only.
        That also holds where no control has a time. Such a model cannot classify.
    link : {"probit", "logit"}, default="probit"
        The scale on which the placement values are normal.
    random_effects : bool, default=True
        Give each subject an intercept, in each stage that has repeated samples.
    monotone : bool or {"increasing", "decreasing"}, default=False
        Constrain the ROC curve to rise (True) or fall with time.
    n_bootstrap : int, default=1000
        Resamples of the controls, at most 10,000, that carry Stage 1's uncertainty into Stage 2.
        0 takes the placement values as known.
    n_draws : int, default=4000
        Posterior draws, shared among four chains or among the resamples.
    sampler : {"gibbs", "nuts"}, default="gibbs"
        "nuts" samples Stage 2 in PyMC. It takes the placement values as known, so only
        :meth:`threshold` then reflects Stage 1's uncertainty.
    errors : {"normal", "t"}, default="normal"
        Stage 2's errors. Student's t needs "nuts", which estimates its degrees of freedom.
    priors : dict, optional
        For "nuts": names in `posterior_` mapped to a PyMC distribution's name and arguments, as
        in ``{"ga": ("Normal", {"mu": -0.03, "sigma": 0.01})}``.
    columns : dict, optional
        Your own column names and what they hold, as in ``{"Weight": "efw"}``. None dismisses one.
    unit : {"mm", "cm"}, default="mm"
        The unit of lengths whose name states none.
    ga_format : {"auto", "decimal", "weeks.days"} or dict, default="auto"
        Whether 38.6 is decimal weeks or 38+6, for all ages or by column; see
        :func:`~sklearn_prenatal.tables.parse_gestational_age`.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible values are treated as missing with a warning, or are an error.
    verbose : bool, default=False
        Show PyMC's progress even in a log. A terminal or notebook sees that of any long fit.
    random_state : int, RandomState instance or None, default=None
        Seed.

    Attributes
    ----------
    posterior_ : DataFrame
        Stage 2's draws by chain, or by resample. Terms are in their own units, centred on the
        cases' average. A negative coefficient means a better ROC curve.
    diagnostics_ : DataFrame
        Each parameter's split ``r_hat``, for fixed placement values, and the effective sample
        size ``ess`` of `posterior_`.
    dic_ : DataFrame
        Each stage's ``mean_deviance``, ``p_d`` and ``dic``, with the intercepts integrated out.
        Stage 1's are on the marker's own scale, so transformations can be compared.
    specification_ : dict
        The transformation, degrees and variances in use, keyed as the parameters are.
    time_range_ : tuple of float
        The cases' first and last time.
    time_name_ : str or None
        `time`, or "ga" if that is a gestational age in any unit. Results give those in weeks.
    prevalence_ : float
        The prior probability in use.
    classes_ : ndarray of shape (2,)
        The labels, sorted.
    pos_label_ : label
        The cases' label.
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        The number of columns seen at fit.

    See Also
    --------
    sklearn_prenatal.roc.auc_difference : Compare two markers in the same subjects.
    sklearn_prenatal.roc.binormal_auc : The AUC at each planned visit, ignoring the real times.
    sklearn_prenatal.metrics.auc_interval : The empirical AUC of one score per subject.

    References
    ----------
    Ghosal and Chen (2022). Discriminatory capacity of prenatal ultrasound measures for
    large-for-gestational-age birth. Statistics in Biosciences 14:1-22.

    Examples
    --------
    >>> from sklearn_prenatal import PlacementValueROC
    >>> from sklearn_prenatal.datasets import make_roc_cohort
    >>> scans = make_roc_cohort(random_state=0)
    >>> model = PlacementValueROC(random_state=0)
    >>> model = model.fit(scans, scans["case"], groups=scans["pregnancy_id"])
    >>> model.auc([25, 37])["mean"].round(1).tolist()
    [0.7, 0.8]
    """

    _reference: Reference | None  # None after fit_placement_values
    _encodings: dict[str, list]

    __metadata_request__fit: ClassVar = {"groups": True}
    _parameter_rules: ClassVar = {
        "marker": TEXT,
        "time": TEXT | NONE,
        "direction": one_of("higher", "lower"),
        "prevalence": SHARE | NONE,
        "marker_transform": one_of("auto", *TRANSFORMS),
        "reference_degree": _DEGREE,
        "reference_variance": _VARIANCE,
        "roc_degree": _DEGREE,
        "roc_variance": _VARIANCE,
        "categorical_time": FLAG,
        "case_time": FLAG,
        "link": one_of("probit", "logit"),
        "random_effects": FLAG,
        "monotone": one_of(*_SLOPE_SIGNS),
        "n_bootstrap": integer(2, 10_000) | one_of(0),
        "n_draws": integer(100, 1_000_000),
        "sampler": one_of("gibbs", "nuts"),
        "errors": one_of("normal", "t"),
        "priors": instance_of(Mapping, "a dict") | NONE,
    }

    def __init__(
        self,
        marker: str = "efw",
        time: str | None = "ga",
        *,
        covariates: Sequence[str] = (),
        reference_covariates: Sequence[str] | None = None,
        roc_covariates: Sequence[str] | None = None,
        direction: str = "higher",
        pos_label: Hashable = None,
        prevalence: float | None = None,
        marker_transform: str = "auto",
        reference_degree: int | str = "auto",
        reference_variance: float | str = "auto",
        roc_degree: int | str = 1,
        roc_variance: float | str = "auto",
        categorical_time: bool = False,
        case_time: bool = False,
        link: str = "probit",
        random_effects: bool = True,
        monotone: bool | str = False,
        n_bootstrap: int = 1000,
        n_draws: int = 4000,
        sampler: str = "gibbs",
        errors: str = "normal",
        priors: Mapping[str, tuple[str, Mapping[str, float]]] | None = None,
        columns: Mapping[str, str | None] | None = None,
        unit: str = "mm",
        ga_format: AgeFormat = "auto",
        on_invalid: str = "warn",
        verbose: bool = False,
        random_state: int | RandomState | None = None,
    ) -> None:
        self.marker = marker
        self.time = time
        self.covariates = covariates
        self.reference_covariates = reference_covariates
        self.roc_covariates = roc_covariates
        self.direction = direction
        self.pos_label = pos_label
        self.prevalence = prevalence
        self.marker_transform = marker_transform
        self.reference_degree = reference_degree
        self.reference_variance = reference_variance
        self.roc_degree = roc_degree
        self.roc_variance = roc_variance
        self.categorical_time = categorical_time
        self.case_time = case_time
        self.link = link
        self.random_effects = random_effects
        self.monotone = monotone
        self.n_bootstrap = n_bootstrap
        self.n_draws = n_draws
        self.sampler = sampler
        self.errors = errors
        self.priors = priors
        self.columns = columns
        self.unit = unit
        self.ga_format = ga_format
        self.on_invalid = on_invalid
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit both stages.

        Parameters
        ----------
        X : DataFrame or array-like
            The markers, their times and any covariates.
        y : array-like of shape (n,)
            Two labels, for cases and controls.
        groups : array-like of shape (n,), optional
            Each row's subject, where a subject has several rows.

        Returns
        -------
        PlacementValueROC
            The fitted model.
        """
        self._train(X, y, groups)
        return self

    def _train(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None) -> Training:
        samples, rng = self._start_fit(X, groups)
        self.classes_, case, is_case = read_classes(y, samples.table, self.pos_label)
        self.pos_label_ = self.classes_.tolist()[case]
        samples.refuse_mixed_subjects(is_case)
        case_time = bool(self.case_time or np.isnan(samples.times[~is_case]).all())
        cohort = gather_cohort(self, samples, is_case, case_time)
        controls, markers, cases, self._encodings, scale = cohort
        stage_1 = Regression.prepare(on_scale(scale, controls), scale.fit, self.random_effects)
        self._reference = reference = fit_reference(
            stage_1,
            scale.transform,
            controls.values,
            sign=1 if self.direction == "higher" else -1,
            n_draws=self.n_draws,
            n_bootstrap=self.n_bootstrap,
            rng=rng,
        )
        point = reference["stage"]["point"]
        case_scores, control_scores = (
            scores(reference, point, group.values, group.time, group.covariates)
            for group in (markers, controls)
        )
        stage_2 = self._fit_cases(cases, case_scores, markers, rng)

        seen = np.append(case_scores, control_scores)
        self._score_range = float(seen.min()), float(seen.max())
        share = len(cases.starts) / (len(cases.starts) + len(controls.starts))
        self.prevalence_ = share if self.prevalence is None else float(self.prevalence)
        self._case_only = [str(self.time)] if case_time else []
        self._case_only += samples.blank(self._encodings["roc"], ~is_case)
        return Training(stage_1, stage_2, markers, *map(samples.subjects_of, (controls, cases)))

    def fit_placement_values(self, X: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit Stage 2 alone, where `marker` holds cases' placement values from elsewhere.

        The arguments are those of :meth:`fit`. Small values are suspect, whatever `direction` is.
        The model gives ROC curves and their areas, but no threshold or probability.
        """
        samples, rng = self._start_fit(X, groups)
        scored, self._encodings["roc"] = gather_placements(self, samples)
        self._fit_cases(scored, scored.values, None, rng)
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.sampler != "nuts" and (self.errors != "normal" or self.priors):
            raise ValueError("errors='t' and priors need sampler='nuts'.")
        if self.time is None:
            for name in ("monotone", "categorical_time", "case_time"):
                if getattr(self, name):
                    raise ValueError(f"{name} needs a time, but time=None.")
        is_line = self.roc_degree == 1 and self.roc_variance in ("auto", "constant", 0)
        if self.monotone and (self.categorical_time or not is_line):
            raise ValueError(
                "monotone orders the ROC curves through one slope, so it needs continuous time, "
                "roc_degree=1 and a constant roc_variance."
            )

    def _start_fit(self, X: ArrayLike, groups: ArrayLike | None) -> tuple[Samples, Generator]:
        self._check_parameters()
        for name in ("posterior_", "diagnostics_"):  # a failed fit must not leave half an old one
            self.__dict__.pop(name, None)
        samples = read_samples(self, X, groups, reset=True)
        if groups is None:
            samples.refuse_unjoined_rows()
        self._marker_unit, self._time_is_ga = samples.marker_unit, samples.time_is_ga
        self._reference = None
        self._encodings = {}
        self._link = self.link
        seed = check_random_state(self.random_state).randint(2**31 - 1, size=4)
        return samples, np.random.default_rng(seed)

    def _fit_cases(
        self, cases: Group, case_scores: NDArray, markers: Group | None, rng: Generator
    ) -> Regression:
        linked = cases._replace(values=link_scores(case_scores, self.link))
        variance = "constant" if self.monotone else self.roc_variance
        initial = choose_terms(linked, self.roc_degree, variance, self.categorical_time)
        regression = prepare_placements(linked, initial, self.random_effects)
        names = term_names(initial.terms, self.time, cases.covariate_names)
        sign, reference, nuts = _SLOPE_SIGNS[self.monotone], self._reference, None
        if self.sampler == "nuts":
            nuts = {"names": names, "t_errors": self.errors == "t"}
            nuts |= {"priors": self.priors or {}, "verbose": self.verbose or is_watched()}
        self._placements = stage = fit_placements(regression, sign, self.n_draws, rng, nuts)
        self._fixed_draws = posterior = tabulate_draws(stage["draws"], names, N_CHAINS)
        if reference and markers and self.n_bootstrap and self.sampler == "gibbs":
            stage["draws"] = pool_resamples(
                regression, reference, markers, self.link, sign, self.n_draws, rng
            )
            posterior = tabulate_draws(stage["draws"], names, self.n_bootstrap)
        self.posterior_, self.time_range_ = posterior, initial.terms["span"]
        self.specification_, self.dic_ = describe_stages(reference, stage)
        is_doubtful = self.sampler == "nuts" or self.n_draws < _AMPLE_GIBBS_DRAWS
        if is_doubtful and (r_hat := self.diagnostics_["r_hat"].max()) > _WORST_R_HAT:
            message = f"The chains disagree, with an R-hat of {r_hat:.2f}. Raise n_draws."
            warn(message, ConvergenceWarning)
        return regression

    @cached_property
    def diagnostics_(self) -> pd.DataFrame:
        """R-hat and effective sample size, computed when first read."""
        check_is_fitted(self)
        return diagnose(self._fixed_draws, self.posterior_)

    @property
    def time_name_(self) -> str | None:
        """The name of the results' time: "ga" for any gestational age, which is then in weeks."""
        check_is_fitted(self)
        return "ga" if self._time_is_ga else self.time

    def auc(self, at: Any = None, *, level: float = 0.95) -> pd.DataFrame:
        """Return the area under the ROC curve.

        Parameters
        ----------
        at : list or DataFrame
            Times, at which covariates take the cases' average, or a frame of times and
            covariates. Gestational ages are in weeks, or written as ``"38+5"``. A model without
            a time needs none.
        level : float, default=0.95
            The probability within the central credible interval.

        Returns
        -------
        DataFrame
            The posterior ``mean``, ``sd``, ``lower`` and ``upper``, indexed by `at`.
        """
        return self.partial_auc(at, 1, level=level)

    def auc_by_time(
        self, covariates: Mapping[str, Any] | None = None, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Return :meth:`auc` at 60 times across the cases' range, or at each categorical time.

        `covariates` gives a value for each of Stage 2's; by default they take the cases' average.
        """
        check_is_fitted(self)
        if self.time is None:
            raise ValueError("The model has no time, so it has one AUC: call auc().")
        time = times_across(self._placements["terms"])
        profile = pd.DataFrame([covariates]) if covariates else None
        rows = covariates_at(self, profile, self._encodings["roc"], len(time))
        areas = map(Curves.area, curves_at(self._placements, self._link, time, rows))
        return summarise(areas, pd.Index(time, name=self.time_name_), level)

    def partial_auc(
        self, at: Any = None, max_fpr: float = 0.2, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Return the area up to the false-positive rate `max_fpr`, laid out as by :meth:`auc`.

        The area is not rescaled: chance gives ``max_fpr ** 2 / 2``, and perfection `max_fpr`.
        """
        (SHARE | one_of(1)).check("max_fpr", max_fpr)
        index, curves = self._curves(at)
        return summarise((curve.area(max_fpr) for curve in curves), index, level)

    def sensitivity(
        self, at: Any = None, specificity: float = 0.9, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Return the sensitivity at a given specificity, laid out as by :meth:`auc`."""
        SHARE.check("specificity", specificity)
        index, curves = self._curves(at)
        return summarise((curve.sensitivity(1 - specificity) for curve in curves), index, level)

    def roc_curve(
        self, at: Any = None, fpr: ArrayLike | None = None, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Return ROC curves with pointwise credible bands.

        Parameters
        ----------
        at : list or DataFrame
            As for :meth:`auc`.
        fpr : array-like, optional
            False-positive rates; by default 0 to 1 in steps of 0.01.
        level : float, default=0.95
            The probability within the band.

        Returns
        -------
        DataFrame
            The sensitivity's ``mean``, ``sd``, ``lower`` and ``upper``, indexed by `at` and `fpr`.
        """
        return summarise_curves(*self._curves(at), fpr, level)

    def threshold(
        self, at: Any = None, specificity: float = 0.9, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Return the marker's cut-off for a given specificity, laid out as by :meth:`auc`.

        It is in the units of the marker's column at fit. Where `at` lists times alone, covariates
        take the controls' average.
        """
        SHARE.check("specificity", specificity)
        return cutoffs_at(self, at, specificity, level)

    def youden_threshold(self, at: Any = None, *, level: float = 0.95) -> pd.DataFrame:
        """Return the cut-off with the greatest sum of sensitivity and specificity.

        That weighs a missed share of the cases like the same share of false alarms among the
        controls. To fix the false-positive rate instead, use :meth:`threshold`.

        Parameters
        ----------
        at : list or DataFrame
            As for :meth:`auc`. Where it lists times alone, each stage's covariates are average.
        level : float, default=0.95
            The probability within the central credible interval.

        Returns
        -------
        DataFrame
            The cut-off's ``mean``, ``sd``, ``lower`` and ``upper``, in the units of the marker's
            column at fit. Beside them are the posterior means of its ``sensitivity`` and
            ``specificity``, and of their sum less one, the ``youden`` index.
        """
        return youden_cutoffs(self, at, level)

    def threshold_by_time(
        self, specificity: float | None = None, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Return :meth:`threshold` across the observed times, or by default Youden's cut-off."""
        reference = self._fitted_reference()
        if self.time is None:
            raise ValueError("The model has no time: call threshold() or youden_threshold().")
        times = times_across(reference["stage"]["terms"], self._placements["terms"])
        at = OwnTimes(pd.Index(times, name=self.time_name_))
        if specificity is None:
            return self.youden_threshold(at, level=level)
        return self.threshold(at, specificity, level=level)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate Stage 2's parameters, with their R-hat and effective sample size."""
        check_is_fitted(self)
        draws = self.posterior_
        return summarise(draws.to_numpy().T, draws.columns, level).join(self.diagnostics_)

    def placement_values(self, X: ArrayLike) -> NDArray:
        """Return the share of comparable controls whose marker is more suspect than each sample's.

        The result has a row for each row of `X` and a column for each visit. A missed visit is NaN.
        """
        reference, samples = self._fitted_reference(), read_samples(self, X)
        usable = samples.usable_for(reference["stage"]["terms"])
        values = np.full(usable.shape, np.nan)
        values[usable] = ndtr(-self._scores(reference, samples, usable))
        return values

    def decision_function(self, X: ArrayLike, groups: ArrayLike | None = None) -> NDArray:
        """Return the log odds of ``classes_[1]``, from all the samples of each row's subject."""
        reference = self._fitted_reference()
        if self._case_only:
            raise ValueError(
                f"Only the cases have {self._case_only}, which would give the label away. To "
                "classify, fit a model without that."
            )
        samples, stage = read_samples(self, X, groups), self._placements
        usable = samples.usable_for(reference["stage"]["terms"], stage["terms"])
        rows = np.nonzero(usable)[0]
        subjects, n = samples.subjects[rows], samples.subjects.max() + 1
        if n_empty := np.sum(np.bincount(subjects, minlength=n) == 0):
            message = f"{n_empty} of {n} subjects have no usable sample, and get the prevalence."
            warn(message, MissingDataWarning)

        # Beyond the training scores, the ratio of two fitted tails is no evidence.
        score = self._scores(reference, samples, usable).clip(*self._score_range)
        time, covariates = samples.times[usable], samples.covariates(self._encodings["roc"])[rows]
        evidence = log_likelihood_ratios(
            reference, stage, self._link, score, time, covariates, subjects, n
        )
        log_odds = logit(self.prevalence_) + evidence[samples.subjects]
        return log_odds if self.pos_label_ == self.classes_[1] else -log_odds

    def predict_proba(self, X: ArrayLike, groups: ArrayLike | None = None) -> NDArray:
        """Return each class's probability, allowing for the correlation of a subject's samples.

        Parameters
        ----------
        X : DataFrame or array-like
            The samples, laid out as for :meth:`fit`.
        groups : array-like of shape (n,), optional
            Joins rows of one subject, which then all get its probability.

        Returns
        -------
        ndarray of shape (n, 2)
            Probabilities, in the order of `classes_`.
        """
        return expit(self.decision_function(X, groups)[:, None] * [-1, 1])

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None) -> NDArray:
        """Return the likelier class; the arguments are those of :meth:`predict_proba`."""
        is_second = self.decision_function(X, groups) > 0
        return self.classes_[is_second.astype(int)]

    def residuals(self, X: ArrayLike, y: ArrayLike) -> pd.DataFrame:
        """Return Stage 1's residuals for the controls, and Stage 2's for the cases.

        Parameters
        ----------
        X : DataFrame or array-like
            The samples, laid out as for :meth:`fit`.
        y : array-like of shape (n,)
            Their labels.

        Returns
        -------
        DataFrame
            One row per sample: its ``row`` in `X`, its ``stage`` (1 or 2), ``time``,
            ``observed`` value and ``residual``. Stage 1 observes the marker, and Stage 2 the
            probit or logit of the placement value. Residuals are in SDs from the population's
            mean, and standard normal under the model with normal errors.
        """
        return sample_residuals(self, X, y)

    def fitted_ranges(self, level: float = 0.95) -> pd.DataFrame:
        """Return where each stage expects its samples, across its times and at average covariates.

        Parameters
        ----------
        level : float, default=0.95
            The share of samples within the range, if the errors are normal.

        Returns
        -------
        DataFrame
            The ``median``, ``lower`` and ``upper`` of the ``observed`` values of
            :meth:`residuals`, indexed by ``stage`` and ``time``.
        """
        SHARE.check("level", level)
        return stage_ranges(self, level)

    def _fitted_reference(self) -> Reference:
        check_is_fitted(self)
        if self._reference is None:
            raise ValueError("The model was fitted on placement values, so it knows no marker.")
        return self._reference

    def _scores(self, reference: Reference, samples: Samples, usable: NDArray) -> NDArray:
        covariates = samples.covariates(self._encodings["reference"])[np.nonzero(usable)[0]]
        point = reference["stage"]["point"]
        return scores(reference, point, samples.markers[usable], samples.times[usable], covariates)

    def _marker_at(self, draws: Parameters, score: NDArray, *rows: NDArray) -> NDArray:
        return marker_at(self._fitted_reference(), draws, score, *rows) / self._marker_unit

    def _curves(self, at: Any) -> tuple[pd.Index, Iterator[Curves]]:
        check_is_fitted(self)
        terms, encoding = self._placements["terms"], self._encodings["roc"]
        index, time, covariates = read_at(self, at, terms, encoding, self._time_is_ga)
        return index, curves_at(self._placements, self._link, time, covariates)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "posterior_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags
