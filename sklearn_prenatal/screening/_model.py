"""The risk model.

A risk takes five steps, which `LikelihoodRatioRiskModel._screen` puts together:

1. `_reading._measurements` reads the table, and keeps what is wrong with a row as notes;
2. `_markers` turns the measurements into scores;
3. `_priors` gives the prior odds;
4. `_distributions._likelihood` multiplies them by the likelihood ratio;
5. `_report` decides from the notes whether the row has a result.
"""

from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._validation import NONE, TEXT, Rule, instance_of, one_of
from .._warnings import warn
from ..exceptions import RobustnessWarning
from ..tables import MEASURES, AgeFormat, Fault, Table, TableClassifierMixin, read_input
from ._conditions import find_condition, match_conditions, read_outcomes, trisomy_named
from ._distributions import Likelihood, Limits, Pregnancies
from ._explain import density_curves, risk_ranges, risk_steps
from ._markers import Parameters
from ._medians._conversion import add_moms
from ._notes import tell, warn_of_blanks, warn_of_no_result
from ._parameters import RISK, check_parameters, given_parameters, learn_parameters, provenance
from ._priors import Prior, is_age_curve, named_columns, resolve_prior
from ._reading._columns import A_BATCH, refuse_bad_columns, warn_of_other_visits
from ._reading._measurements import Measurements, note_blanks, read_measurements
from ._reading._scales import check_scales
from ._report import Screening, notes_table, report_table

_DICT = instance_of(Mapping, "a dict")
UNSTABLE_VIF = 5.0
_USUAL_CUTOFF = 1 / 150


class LikelihoodRatioRiskModel(TableClassifierMixin, Estimator):
    """Risk of trisomy as prior odds times the likelihood ratio of a pregnancy's markers.

    The marker distributions are learned from labelled pregnancies, or given as `parameters`.
    A missing marker is marginalised out, and an extreme one is truncated. :meth:`report` gives
    one row per woman. This is a research tool, and reproduces no certified calculator.

    An array without names holds one marker per column, in the order of `markers_`.

    Parameters
    ----------
    markers : list of str, optional
        The columns to use. The default is every marker of `parameters`; without those, the
        ``*_mom`` columns, or if there are none, every column of numbers but age, gestation,
        weight, ids, dates and facts of the birth. MoMs are modelled as log10, yes/no columns as
        binary, others as given.
    parameters : {"prc3", "fmf_combined"} or dict, optional
        A published set, or one from :func:`gaussian_parameters` or :func:`load_parameters`.
        `fit` then learns no distributions, and keeps the conditions that `y` holds. Of two
        labels, the affected one is the first condition unless it names another; more than two
        integer codes count along the sorted conditions.
    prior : str, float or dict, default="auto"
        An age curve ("morris", "cuckle", "snijders"), "training" for the shares in `y`, a
        probability, a column of them, or a dict of those two by condition. Trisomies without an
        entry are scaled from the first. "auto" is the prior of `parameters`, or else Morris's
        curve; if `fit` sees no `maternal_age`, the training shares replace a curve.
    covariance : {"full", "diagonal"}, default="full"
        Whether Gaussian markers are correlated or independent.
    truncation : "auto", dict or None, default="auto"
        "auto" holds each marker within 4 unaffected SDs, or as far as the affected need, with one
        set of limits for all conditions, and keeps each ratio from turning round within them. A
        dict such as ``{"pappa_mom": (0.1, 2)}`` replaces some of those limits, and the ratio is
        used as it is between them. None is the published calculation, with no truncation.
    cutoff : float, optional
        The risk of any one condition from which a result is positive. The default is 1 / 150.
        Only where the prior is the training shares and no label names a trisomy does the
        likeliest class decide.
    risk_at : {"auto", "term", "testing"}, default="auto"
        The time to which risks refer. "auto" is term for an age curve. Any other prior sets the
        time itself, which you may state here.
    age_format : {"exact", "completed", "at_term"}, default="exact"
        Whether `maternal_age` is the exact age at the test, completed years at the test, or the
        exact age at the due date.
    unaffected : label, optional
        The unaffected class. The default is a label such as 0, False, "euploid" or "control".
        Other labels, such as 1 and 2, need it, except beside an array, where it is the first.
    columns : dict, optional
        Your own column names, mapped to the library's, as in ``{"SSL": "crl"}``. A name mapped
        to None is not read.
    unit : {"mm", "cm"}, default="mm"
        The unit of lengths whose column name states none.
    ga_format : {"auto", "decimal", "weeks.days"} or dict, default="auto"
        How to read a gestation of 12.3; see
        :func:`~sklearn_prenatal.tables.parse_gestational_age`.
    on_invalid : {"raise", "warn"}, default="raise"
        Whether an impossible value is an error in `fit`, `predict` and their relatives, or counts
        as missing with a warning. In `report`, `risk` and `explain` its row has no result.

    Attributes
    ----------
    parameters_ : dict
        The distributions and settings in use, for :func:`save_parameters`.
    provenance_ : DataFrame
        Each marker's model and source.
    markers_ : list of str
        The markers.
    classes_ : ndarray
        The sorted labels, which order the columns of `predict_proba`.
    prior_ : str or dict
        The age curve, or each condition's probability or column.
    cutoff_ : float or None
        The cut-off in use; None where the likeliest class decides.
    risk_at_ : {"term", "testing", "time of the prior"}
        The time to which risks refer.
    vif_ : Series
        Each marker's variance inflation factor in affected pregnancies.
    vif_max_ : float
        The largest. From 5, `fit` warns that the test is unstable (Morris and Wald).
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        The number of columns seen at fit.

    See Also
    --------
    MoMTransformer : A laboratory's own medians, as the step before this one.
    sklearn_prenatal.screening.ScreeningPerformance : Detection rates in a population.
    sklearn_prenatal.screening.robustness_study : The effect of slightly wrong parameters.

    References
    ----------
    Höhle (2018), the R package trisomy21risk. Morris and Wald (2008), J Med Screen 15:55.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal import LikelihoodRatioRiskModel
    >>> model = LikelihoodRatioRiskModel.from_published("fmf_combined")
    >>> patient = {"maternal_age": 35, "crl": 60, "nt": 2.4, "pappa_mom": 0.5, "free_bhcg_mom": 2}
    >>> report = model.report(pd.DataFrame([patient]))
    >>> report.loc[0, "status"], report.loc[0, "result"].split("; ")[0]
    ('positive', 'trisomy 21: 1 in 30')
    """

    _parameter_rules: ClassVar[Mapping[str, Rule]] = {
        "parameters": TEXT | _DICT | NONE,
        "prior": RISK | TEXT | _DICT,
        "covariance": one_of("full", "diagonal"),
        "truncation": one_of("auto", None) | _DICT,
        "cutoff": RISK | NONE,
        "risk_at": one_of("auto", "term", "testing"),
        "age_format": one_of("exact", "completed", "at_term"),
        "on_invalid": one_of("raise", "warn"),
    }

    def __init__(
        self,
        *,
        markers: Sequence[str] | None = None,
        parameters: str | Parameters | None = None,
        prior: str | float | Mapping[Any, float | str] = "auto",
        covariance: str = "full",
        truncation: str | Mapping[str, Any] | None = "auto",
        cutoff: float | None = None,
        risk_at: str = "auto",
        age_format: str = "exact",
        unaffected: Hashable = None,
        columns: Mapping[str, str | None] | None = None,
        unit: str = "mm",
        ga_format: AgeFormat = "auto",
        on_invalid: str = "raise",
    ) -> None:
        self.markers = markers
        self.parameters = parameters
        self.prior = prior
        self.covariance = covariance
        self.truncation = truncation
        self.cutoff = cutoff
        self.risk_at = risk_at
        self.age_format = age_format
        self.unaffected = unaffected
        self.columns = columns
        self.unit = unit
        self.ga_format = ga_format
        self.on_invalid = on_invalid

    @classmethod
    def from_published(cls, name: str, **options: Any) -> Self:
        """Return the model "prc3" or "fmf_combined", ready to predict, with any `options`."""
        return cls.from_parameters(name, **options)

    @classmethod
    def from_parameters(cls, parameters: str | Parameters, **options: Any) -> Self:
        """Return a model of a parameter set, ready to predict, with any `options`."""
        model = cls(parameters=parameters, **options)
        model._check_parameters()
        given = given_parameters(parameters, model.markers, model.covariance == "full")
        return model._settle(given)

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn the marker distributions, or match given ones to the classes in `y`."""
        self._check_parameters()
        table, correlated = read_input(self, X, reset=True), self.covariance == "full"
        if y is None and self.parameters is not None:
            return self._settle(given_parameters(self.parameters, self.markers, correlated))
        outcomes = read_outcomes(y, table, self.unaffected)
        if len(outcomes.labels) < 2:
            raise ValueError(
                f"y has only 1 class, {outcomes.labels}; affected and unaffected are needed."
            )
        if self.parameters is None:
            priors = named_columns(self.prior)
            parameters = learn_parameters(table, outcomes, self.markers, correlated, priors)
        else:
            given = given_parameters(self.parameters, self.markers, correlated)
            parameters = match_conditions(given, outcomes.labels)
        if is_age_curve(parameters.get("prior", "morris") if self.prior == "auto" else self.prior):
            table.refuse_near_misses(["maternal_age"], known=self.markers or ())
        shares = np.bincount(outcomes.codes) / len(table)
        return self._settle(parameters, shares, table.has("maternal_age"))

    def _settle(
        self, parameters: Parameters, shares: NDArray | None = None, has_age: bool = True
    ) -> Self:
        """Write the settings into the parameter set, so that a saved one predicts the same."""
        parameters.setdefault("labels", parameters["conditions"])
        parameters["prior"] = self.prior_ = resolve_prior(self.prior, parameters, has_age, shares)
        for name, default in [("truncation", "auto"), ("cutoff", None), ("risk_at", "auto")]:
            if getattr(self, name) != default:
                parameters[name] = getattr(self, name)
        if isinstance(self.truncation, Mapping):  # JSON has no infinity
            parameters["truncation"] = {
                name: [end if np.isfinite(end) else None for end in np.ravel(ends).astype(float)]
                for name, ends in self.truncation.items()
            }
        if parameters.get("cutoff") is None and self.prior not in ("auto", "training"):
            parameters["cutoff"] = _USUAL_CUTOFF
        self.parameters_ = parameters = check_parameters(parameters)
        likelihood, by_age = Likelihood(parameters), isinstance(self.prior_, str)
        at_term = by_age or len(self.prior_) < len(likelihood.affected)
        is_trisomy = (
            at_term or named_columns(self.prior_) or any(map(trisomy_named, likelihood.affected))
        )
        self.cutoff_ = parameters.get("cutoff") or (_USUAL_CUTOFF if is_trisomy else None)
        self.risk_at_ = parameters.get("risk_at", "term" if at_term else "time of the prior")
        self._limits, self._usual = likelihood.limits, likelihood.usual_moms()
        self.markers_, self.provenance_ = list(likelihood.markers), provenance(parameters)
        self.classes_, self._order = np.unique(parameters["labels"], return_index=True)
        self.vif_ = likelihood.variance_inflation()
        self.vif_max_ = float(self.vif_.max())
        if unstable := self.vif_.index[self.vif_ >= UNSTABLE_VIF].tolist():
            warn(
                f"VIFmax is {self.vif_max_:.1f}: {unstable} are so correlated with other markers "
                "that small errors in the parameters can give affected pregnancies very low "
                "risks. Leave one out, or replace a repeated marker with CrossTrimesterRatio.",
                RobustnessWarning,
            )
        return self

    @cached_property
    def _limits(self) -> Limits:
        """`fit` stores the limits, but a model from an earlier release has to derive them."""
        return Likelihood(self.parameters_).limits

    def _table(self, X: ArrayLike) -> Table:
        check_is_fitted(self)
        # A model made from parameters has seen no table, so each one is read as its first.
        is_first = not hasattr(self, "n_features_in_")
        return read_input(
            copy(self) if is_first else self,
            X,
            reset=is_first,
            positional=self._name_array,
            check_unnamed=self.parameters is not None,
        )

    def _name_array(self, n_columns: int) -> list[str]:
        if n_columns != len(self.markers_):
            raise ValueError(f"X has {n_columns} features, but the markers are {self.markers_}.")
        return self.markers_

    def _measure(
        self,
        table: Table,
        others: tuple[str, ...] = (),
        faults: Sequence[Fault] = (),
        *,
        row_by_row: bool,
    ) -> tuple[Likelihood, Measurements, Pregnancies]:
        """Read the markers and score them. With `row_by_row`, only a batch can be refused."""
        likelihood = Likelihood(self.parameters_, self._limits)
        table, of_medians = add_moms(table, self.parameters_.get("medians", {}))
        read = read_measurements(table, likelihood.markers, others, [*faults, *of_medians])
        check_scales(likelihood, read, self._usual, A_BATCH if row_by_row else 1)
        if not row_by_row:
            refuse_bad_columns(table, read.notes, [*read.measured_columns, *MEASURES])
        if self.markers is None:
            warn_of_other_visits(table, self.markers_)
        data = read.pregnancies()
        note_blanks(read, data)
        return likelihood, read, data

    def _screen(
        self, X: ArrayLike, faults: Sequence[Fault] = (), *, row_by_row: bool = True
    ) -> Screening:
        """Read the table. Unless `row_by_row`, its faults are told as `on_invalid` says."""
        table = self._table(X)
        is_learned = self.prior == "training" or (self.prior == "auto" and self.parameters is None)
        is_users_own = not is_learned and not is_age_curve(self.prior_)
        prior = Prior(
            self.prior_, self.parameters_, self.risk_at_, self.age_format, table, is_users_own
        )
        likelihood, read, data = self._measure(table, prior.columns, faults, row_by_row=row_by_row)
        prior.check(read)
        if not row_by_row:
            tell(table, read.notes)
        return Screening(likelihood, prior, read, data, self.cutoff_)

    def predict_proba(self, X: ArrayLike) -> NDArray:
        """Return the probability of each class in `classes_`, at the time `risk_at_`.

        A row that has no result in `report` gets a warning, and the probabilities from what is
        usable in it, so that they stay finite. Show `report` or `risk` to a person.
        """
        return self._screen(X, row_by_row=False).probabilities[self._order].T

    def predict_log_proba(self, X: ArrayLike) -> NDArray:
        """Return the natural logarithm of `predict_proba`, which does not underflow."""
        screening = self._screen(X, row_by_row=False)
        log_odds = screening.likelihood.log_odds(screening.priors, screening.data)
        return log_softmax(log_odds, axis=0)[self._order].T

    def predict(self, X: ArrayLike) -> NDArray:
        """Return the likeliest condition whose risk reaches the cut-off, or else unaffected."""
        predicted = self._screen(X, row_by_row=False).predicted
        return self.classes_[np.argsort(self._order)[predicted]]

    def report(self, X: ArrayLike, *, faults: Sequence[Fault] = ()) -> pd.DataFrame:
        """Give each woman's result, as a laboratory sends it on. No row's fault stops the batch.

        A blank marker is left out. There is no result with a value that was given but cannot be
        used, with no marker or no age, with more than one fetus, or after a previous trisomy
        unless you give the prior.

        Parameters
        ----------
        X : DataFrame or array-like
            The pregnancies.
        faults : list, optional
            What earlier steps found wrong; :func:`sklearn_prenatal.pipeline.report` passes it.

        Returns
        -------
        DataFrame
            For each row of `X`:

            - ``status``: "positive" if any condition reaches the cut-off, "negative", or
              "no result";
            - ``result``: the risks in words, from "under 1 in 10,000" to "over 1 in 2";
            - ``risk_t21``, ``prior_t21`` and so on: probabilities, NaN with no result;
            - ``nt_mom``, ``pappa_mom`` and so on: each MoM, before truncation;
            - ``cutoff`` and ``risk_at``: the cut-off, and the time to which all of these refer;
            - ``notes``: why there is no result, or what was left out, truncated or doubtful.

        See Also
        --------
        check_inputs : The notes one by one, with the input that each is about.
        """
        screening = self._screen(X, faults)
        affected = screening.likelihood.affected
        names = [trisomy_named(condition) or condition for condition in affected]
        if len(set(names)) < len(names):
            names = affected
        elif len(names) == 1 and self.cutoff_ is not None:
            names = [trisomy_named(affected[0]) or "t21"]
        return report_table(screening, names)

    def check_inputs(self, X: ArrayLike, *, faults: Sequence[Fault] = ()) -> pd.DataFrame:
        """List the notes of `report` one by one, with the input that each is about.

        Parameters
        ----------
        X : DataFrame or array-like
            The pregnancies.
        faults : list, optional
            As in :meth:`report`.

        Returns
        -------
        DataFrame
            A line for each note, under the label of its row of `X`:

            - ``input``: the library's name for the column, or "" if it is about no one column;
            - ``kind``: "fault", which leaves no result, "doubtful", "truncated", "left out" or
              "assumed";
            - ``note``: the sentence;
            - ``lowest`` and ``highest``: the values that are allowed, where that is the matter;
            - ``hint``: a likely slip, such as "centimetres?", or "".
        """
        return notes_table(self._screen(X, faults))

    def risk(
        self, X: ArrayLike, condition: Hashable = None, *, faults: Sequence[Fault] = ()
    ) -> pd.DataFrame:
        """Give the risk of one condition, as `report` has it.

        Parameters
        ----------
        X : DataFrame or array-like
            The pregnancies.
        condition : label, optional
            The default is trisomy 21, or else the first affected class.
        faults : list, optional
            As in :meth:`report`.

        Returns
        -------
        DataFrame
            For each row of `X`: ``condition``, ``risk`` (a probability), ``one_in`` (the n of
            "1 in n"), ``risk_at``, ``screen_positive`` and ``cutoff``. Unless `condition` is
            given, ``screen_positive`` covers every condition. With no result, it and the risk
            are missing.
        """
        screening, name = self._screen(X, faults), find_condition(self.parameters_, condition)
        read = screening.read
        warn_of_no_result(read.notes, read.index)
        warn_of_blanks(read.notes, len(read.index))
        risk = screening.shown(screening.probabilities[self.parameters_["conditions"].index(name)])
        with np.errstate(divide="ignore", over="ignore"):
            columns = {
                "condition": name,
                "risk": risk,
                "one_in": 1 / risk,
                "risk_at": self.risk_at_,
            }
        columns["screen_positive"] = screening.screen_positive(None if condition is None else name)
        return pd.DataFrame(columns | {"cutoff": screening.stated_cutoff}, read.index)

    def likelihood_ratio(self, X: ArrayLike, condition: Hashable = None) -> NDArray:
        """Return each row's likelihood ratio of `condition`, as in `risk`, against unaffected."""
        table = self._table(X)
        likelihood, read, data = self._measure(table, row_by_row=False)
        tell(table, read.notes)
        with np.errstate(over="ignore"):
            return np.exp(likelihood.log_ratio(find_condition(self.parameters_, condition), data))

    def explain(
        self, X: ArrayLike, condition: Hashable = None, *, faults: Sequence[Fault] = ()
    ) -> pd.DataFrame:
        """Follow each risk from the prior, marker by marker, to the posterior.

        Correlated markers share their joint log likelihood ratio by symmetric whitening, so the
        shares add up exactly and do not depend on the order of the markers.

        Parameters
        ----------
        X : DataFrame or array-like
            The pregnancies.
        condition : label, optional
            The default is trisomy 21, or else the first affected class.
        faults : list, optional
            As in :meth:`report`.

        Returns
        -------
        DataFrame
            Indexed by the row of `X` and the step: "prior", each marker, "other conditions" if
            any compete for the risk, and "posterior". Its columns are

            - ``value``: the measurement, or the age that gave the prior;
            - ``adjusted``: its MoM, degree of extremeness or difference from the median;
            - ``used``: that, after truncation;
            - ``status``: "used", "truncated", "missing" or "unusable", or the source of the
              prior, or for the posterior "no result" where `report` has none;
            - ``log_lr`` and ``likelihood_ratio``: the step's share, and at the end the total;
            - ``risk`` and ``one_in``: the risk after this step, NaN with no result;
            - ``condition``, ``risk_at``, ``cutoff`` and ``screen_positive``: as in `risk`.
        """
        screening, name = self._screen(X, faults), find_condition(self.parameters_, condition)
        warn_of_no_result(screening.read.notes, screening.read.index)
        return risk_steps(screening, name, None if condition is None else name)

    def sensitivity(
        self,
        X: ArrayLike,
        error: float | Mapping[str, float] = 0.05,
        condition: Hashable = None,
        *,
        faults: Sequence[Fault] = (),
    ) -> pd.DataFrame:
        """Find the range of each risk when one measurement at a time is wrong.

        Parameters
        ----------
        X : DataFrame or array-like
            The pregnancies.
        error : float or dict, default=0.05
            The largest relative error of every continuous marker, and of the crown-rump length
            and weight that they are adjusted for; or a dict such as ``{"nt": 0.1, "crl": 0.03}``.
        condition : label, optional
            The default is trisomy 21, or else the first affected class.
        faults : list, optional
            As in :meth:`report`.

        Returns
        -------
        DataFrame
            Indexed by the row of `X` and the measurement, with its ``value`` and ``error``, the
            risk as measured (``estimate``), its ``lower`` and ``upper`` ends over nine values
            across the error, ``condition``, ``risk_at`` and ``cutoff``. With no result, the risks
            are NaN.
        """
        screening = self._screen(X, faults)
        warn_of_no_result(screening.read.notes, screening.read.index)
        warn_of_blanks(screening.read.notes, screening.data.size)
        return risk_ranges(screening, find_condition(self.parameters_, condition), error)

    def marker_distributions(self, X: ArrayLike) -> pd.DataFrame:
        """Give each marker's distribution in each class, for a pregnancy like this one.

        Parameters
        ----------
        X : DataFrame or array-like
            One pregnancy.

        Returns
        -------
        DataFrame
            For each ``marker`` that was measured and each ``condition``, the ``density`` at each
            ``value``, in the unit of the measurement, and the ``patient``'s own value. ``axis``
            says whether that is a density on a "linear" or a "log" (base 10) axis, or the
            probability of a "binary" finding.
        """
        table = self._table(X)
        likelihood, read, _ = self._measure(table, row_by_row=True)
        tell(table, [note for note in read.notes if note.fault])
        return density_curves(likelihood, read)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = self.parameters is None
        return tags
