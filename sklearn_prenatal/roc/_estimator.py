"""ROC regression on placement values, as a classifier."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator, RandomState
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_random_state

from .._base import Estimator
from ..tables import learn_covariates, read_input
from ._distributions import link_scores
from ._options import SLOPE_SIGNS, check_options
from ._placements import fit_placements, fit_placements_nuts, pool_resamples, prepare_placements
from ._reference import fit_reference, scores
from ._samples import (
    Samples,
    comparable,
    interior,
    marker_unit,
    measure_of,
    read_classes,
    read_samples,
    read_subjects,
    refuse_unjoined_rows,
    usable_samples,
)
from ._subjects import SubjectMixin
from ._tables import describe_stages, tabulate_draws
from ._terms import Group, check_time_varies, choose_terms, term_names


class PlacementValueROC(SubjectMixin, ClassifierMixin, Estimator):
    """Estimate a marker's ROC curve at any time and covariates, from repeated samples.

    Stage 1 models the marker among the controls. A case's placement value is the share of
    comparable controls with a more suspect marker, and the CDF of those values is the ROC curve.
    Stage 2 regresses their probit or logit on time and covariates. Together the stages give each
    subject's probability of being a case.

    A table has one row per subject and a marker and a time for each visit, or one row per sample
    with `groups`. An array without names is read as pairs of a time and a marker, and an odd last
    column is not read; with ``time=None``, every column is a marker.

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
        The cases' label. By default the greater number, or the word that is not one like
        "control", "normal" or "no". Of other words the later is taken, with a warning.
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
        The user's own names, mapped to the vocabulary.
    unit : {"mm", "cm"}, default="mm"
        The unit of lengths whose name states none.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        See :func:`~sklearn_prenatal.tables.parse_gestational_age`.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible values are treated as missing with a warning, or are an error.
    verbose : bool, default=False
        Show PyMC's progress.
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
    prevalence_ : float
        The prior probability in use.
    classes_ : ndarray of shape (2,)
        The labels, sorted.
    pos_label_ : label
        The cases' label.
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        Their number.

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

    __metadata_request__fit: ClassVar = {"groups": True}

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
        columns: Mapping[str, str] | None = None,
        unit: str = "mm",
        ga_format: str = "auto",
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
        samples, subjects, rng = self._start(X, groups)
        self.classes_, positive, is_case = read_classes(y, subjects, self.pos_label)
        self.pos_label_ = self.classes_.tolist()[positive]
        case_time = self.case_time or np.isnan(samples.times[~is_case]).all()
        untimed = samples._replace(times=np.zeros(samples.times.shape)) if case_time else samples
        times = np.where(is_case[:, None], samples.times, untimed.times)
        usable = usable_samples(samples.markers, times)
        of_cases, of_controls = usable & is_case[:, None], usable & ~is_case[:, None]

        encoding = self._learn_covariates(samples, "reference", of_controls)
        covariates = samples.covariates(encoding, usable.any(axis=1))
        controls = untimed.group("controls", of_controls, subjects, covariates, encoding)
        categorical = self.categorical_time and not case_time
        if self.time is not None and not case_time:
            check_time_varies(controls)
            of_cases = comparable(times, of_cases, controls, categorical)
        markers = untimed.group("cases", of_cases, subjects, covariates, encoding)
        cases = self._cases(samples, of_cases, subjects)
        self._reference = reference = fit_reference(
            controls,
            markers,
            transform=self.marker_transform,
            sign=1 if self.direction == "higher" else -1,
            degree=self.reference_degree,
            variance=self.reference_variance,
            categorical=categorical,
            random_effects=self.random_effects,
            n_draws=self.n_draws,
            n_bootstrap=self.n_bootstrap,
            rng=rng,
        )
        point = reference["stage"]["point"]
        case_scores, control_scores = (
            scores(reference, point, *g[1:4]) for g in (markers, controls)
        )
        self._fit_cases(cases, case_scores, markers, rng)

        seen = np.append(case_scores, control_scores)
        self._score_range = float(seen.min()), float(seen.max())
        share = len(cases.starts) / (len(cases.starts) + len(controls.starts))
        self.prevalence_ = share if self.prevalence is None else float(self.prevalence)
        self._case_only = [str(self.time)] * bool(case_time)
        self._case_only += samples.blank(self._encodings["roc"], ~is_case)
        return self

    def fit_placement_values(self, X: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit Stage 2 alone, where `marker` holds cases' placement values from elsewhere.

        The arguments are those of :meth:`fit`. Small values are suspect, whatever `direction` is.
        The model gives ROC curves and their areas, but no threshold or probability.
        """
        samples, subjects, rng = self._start(X, groups)
        cases = self._cases(samples, usable_samples(samples.markers, samples.times), subjects)
        self._fit_cases(cases, -ndtri(interior(cases.values)), None, rng)
        return self

    def _start(self, X: ArrayLike, groups: ArrayLike | None) -> tuple[Samples, NDArray, Generator]:
        check_options(vars(self))
        self.__dict__.pop("posterior_", None)  # a failed fit must not leave half of an old one
        read = read_input(self, X, reset=True, min_features=1 if self.time is None else 2)
        samples = read_samples(read, self.marker, self.time)
        if groups is None:
            refuse_unjoined_rows(samples)
        table, time = samples.table, self.time
        self._marker_unit = 1.0 if table is None else marker_unit(table, self.marker)
        self._time_is_ga = (
            table is not None and time is not None and measure_of(table, time) == "ga"
        )
        self._reference, self._encodings, self._link = None, {}, self.link
        seed = check_random_state(self.random_state).randint(2**31 - 1, size=4)
        return samples, read_subjects(samples, groups), np.random.default_rng(seed)

    def _learn_covariates(self, samples: Samples, stage: str, usable: NDArray) -> list:
        own = getattr(self, f"{stage}_covariates")
        names, rows = self.covariates if own is None else own, usable.any(axis=1)
        wanted = len(names) and rows.any()
        self._encodings[stage] = learn_covariates(samples.part(rows), names) if wanted else []
        return self._encodings[stage]

    def _cases(self, samples: Samples, usable: NDArray, subjects: NDArray) -> Group:
        encoding = self._learn_covariates(samples, "roc", usable)
        covariates = samples.covariates(encoding, usable.any(axis=1))
        cases = samples.group("cases", usable, subjects, covariates, encoding)
        if self.time is not None:
            check_time_varies(cases)
        return cases

    def _fit_cases(
        self, cases: Group, case_scores: NDArray, markers: Group | None, rng: Generator
    ) -> None:
        linked = cases._replace(values=link_scores(case_scores, self.link))
        variance = "constant" if self.monotone else self.roc_variance
        sketch = choose_terms(linked, self.roc_degree, variance, self.categorical_time)
        regression = prepare_placements(linked, sketch, self.random_effects)
        names = term_names(sketch.terms, self.time, cases.covariate_names)
        common: dict[str, Any] = {
            "sign": SLOPE_SIGNS[self.monotone],
            "n_draws": self.n_draws,
            "rng": rng,
        }
        if self.sampler == "nuts":
            common |= {"t_errors": self.errors == "t", "priors": self.priors or {}}
            posterior = fit_placements_nuts(regression, names=names, verbose=self.verbose, **common)
        else:
            posterior = fit_placements(regression, **common)
            if self._reference and markers and self.n_bootstrap:
                posterior = pool_resamples(
                    posterior, regression, self._reference, markers, link=self.link, **common
                )
        self._placements, self.time_range_ = posterior.stage, sketch.terms["span"]
        self.posterior_, self.diagnostics_ = tabulate_draws(posterior, names)
        self.specification_, self.dic_ = describe_stages(self._reference, posterior.stage)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "posterior_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags
