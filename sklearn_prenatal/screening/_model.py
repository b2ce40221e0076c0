"""The risk model."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from .._validation import check_choice
from ..exceptions import RobustnessWarning
from ..tables import Table, read_input
from ._blocks import truncation_limits, usual_ratios, variance_inflation
from ._explain import Explaining
from ._fitting import Labels, given_parameters, learned_parameters, read_labels
from ._parameters import provenance
from ._pregnancies import Parameters
from ._row_priors import AGE_FORMATS, check_risk, find_condition, resolve_prior
from ._scoring import probabilities

UNSTABLE_VIF = 5.0
_USUAL_CUTOFF = 1 / 150


class LikelihoodRatioRiskModel(ClassifierMixin, Explaining):
    """Risk of trisomy as prior odds times the likelihood ratio of a pregnancy's markers.

    The marker distributions are learned from labelled pregnancies, or given as `parameters`.
    A missing marker is marginalised out, and an extreme one is truncated. This is a research
    tool, and reproduces no certified calculator.

    An array without names holds one marker per column, in the order of `markers_`.

    Parameters
    ----------
    markers : list of str, optional
        The columns to use. The default is every marker of `parameters`; without those, the
        ``*_mom`` columns, or if there are none, every column of numbers but age, gestation,
        weight and ids. MoMs are modelled as log10, yes/no columns as binary, others as given.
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
        "auto" holds each marker within 4 unaffected SDs, or 1 SD past the affected mean, and
        short of where its likelihood ratio turns round. A dict such as
        ``{"pappa_mom": (0.1, 2)}`` replaces some of those limits. None truncates nothing.
    cutoff : float, optional
        The risk from which `predict` gives an affected class. The default is 1 / 150 with an
        age curve, and otherwise the likeliest class.
    risk_at : {"auto", "term", "testing"}, default="auto"
        The time to which risks refer. "auto" is term for an age curve. Any other prior sets the
        time itself, which you may state here.
    age_format : {"exact", "completed", "at_term"}, default="exact"
        Whether `maternal_age` is the exact age at the test, completed years at the test, or the
        exact age at the due date.
    unaffected : label, optional
        The unaffected class. The default is a label such as 0, False, "euploid" or "control",
        or else the commonest that names no trisomy.
    columns : dict, optional
        The user's own names, mapped to the vocabulary.
    unit : {"mm", "cm"}, default="mm"
        The unit of lengths whose column name states none.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        See :func:`~sklearn_prenatal.tables.parse_gestational_age`.
    on_invalid : {"raise", "warn"}, default="raise"
        Whether an impossible value is an error, or counts as missing with a warning.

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
        The cut-off in use.
    risk_at_ : {"term", "testing", "time of the prior"}
        The time to which risks refer.
    vif_ : Series
        Each marker's variance inflation factor in affected pregnancies.
    vif_max_ : float
        The largest. From 5, `fit` warns that the test is unstable (Morris and Wald).
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        Their number.

    References
    ----------
    Höhle (2018), the R package trisomy21risk. Morris and Wald (2008), J Med Screen 15:55.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal import LikelihoodRatioRiskModel
    >>> model = LikelihoodRatioRiskModel.from_published("fmf_combined")
    >>> patient = {"maternal_age": 35, "crl": 60, "nt": 2.4, "pappa_mom": 0.5, "free_bhcg_mom": 2}
    >>> model.risk(pd.DataFrame([patient]))[["one_in", "risk_at", "screen_positive"]].round()
       one_in risk_at  screen_positive
    0    26.0    term             True
    """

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
        columns: Mapping[str, str] | None = None,
        unit: str = "mm",
        ga_format: str = "auto",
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
        return model._settle(model._given(None), None, has_age=True)

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn the marker distributions, or match given ones to the classes in `y`."""
        if y is None and self.parameters is None:
            raise ValueError(
                "Learning the markers requires y to be passed, but the target y is None."
            )
        table = read_input(self, X, reset=True)
        labels = None if y is None else read_labels(table, y, self.unaffected)
        if labels is not None and self.parameters is None:
            correlated = self._is_correlated()
            parameters = learned_parameters(table, labels, self.markers, correlated, self.prior)
        else:
            parameters = self._given(labels)
        return self._settle(
            parameters, labels, isinstance(table, Table) and table.has("maternal_age")
        )

    def _is_correlated(self) -> bool:
        check_choice("covariance", self.covariance, ("full", "diagonal"))
        return self.covariance == "full"

    def _given(self, labels: Labels | None) -> Parameters:
        parameters: Any = self.parameters
        return given_parameters(parameters, self.markers, self._is_correlated(), labels)

    def _settle(self, parameters: Parameters, labels: Labels | None, has_age: bool) -> Self:
        """Write the settings into the parameter set, so that a saved one predicts the same."""
        shares = None if labels is None else labels.shares(parameters)
        parameters["prior"] = self.prior_ = resolve_prior(self.prior, parameters, has_age, shares)
        for name, default in [("truncation", "auto"), ("cutoff", None), ("risk_at", "auto")]:
            if getattr(self, name) != default:
                parameters[name] = getattr(self, name)
        by_age, (_, *affected) = isinstance(self.prior_, str), parameters["conditions"]
        self.cutoff_ = parameters.get("cutoff", _USUAL_CUTOFF if by_age else None)
        if self.cutoff_ is not None:
            check_risk(self.cutoff_, "cutoff")
        check_choice("age_format", self.age_format, AGE_FORMATS)
        check_choice("on_invalid", self.on_invalid, ("raise", "warn"))
        check_choice("risk_at", parameters.get("risk_at", "term"), ("term", "testing"))
        at_term = by_age or len(self.prior_) < len(affected)
        self.risk_at_ = parameters.get("risk_at", "term" if at_term else "time of the prior")
        truncation = parameters.get("truncation", "auto")
        self._limits = {c: truncation_limits(parameters, c, truncation) for c in affected}
        if isinstance(truncation, Mapping):  # JSON has no infinity
            parameters["truncation"] = {
                name: [end if np.isfinite(end) else None for end in np.array(ends, float).tolist()]
                for name, ends in truncation.items()
            }
        self._usual = usual_ratios(parameters)
        self.parameters_, self.provenance_ = parameters, provenance(parameters)
        self.markers_ = list(parameters["markers"])
        self.classes_, self._order = np.unique(parameters["labels"], return_index=True)
        self.vif_ = variance_inflation(parameters)
        self.vif_max_ = float(self.vif_.max())
        if unstable := self.vif_.index[self.vif_ >= UNSTABLE_VIF].tolist():
            warnings.warn(
                f"VIFmax is {self.vif_max_:.1f}: {unstable} are so correlated with other markers "
                "that small errors in the parameters can give affected pregnancies very low "
                "risks. Leave one out, or replace a repeated marker with CrossTrimesterRatio.",
                RobustnessWarning,
                stacklevel=3,
            )
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray:
        """Return the probability of each class in `classes_`, at the time `risk_at_`."""
        return probabilities(self._score(X)[1][self._order]).T

    def predict_log_proba(self, X: ArrayLike) -> NDArray:
        """Return the natural logarithm of `predict_proba`, which does not underflow."""
        return log_softmax(self._score(X)[1], axis=0)[self._order].T

    def predict(self, X: ArrayLike) -> NDArray:
        """Return the likeliest condition whose risk reaches the cut-off, or else unaffected."""
        risks = probabilities(self._score(X)[1])
        chosen = np.where(self._is_positive(risks).any(axis=0), risks[1:].argmax(axis=0) + 1, 0)
        return self.classes_[np.argsort(self._order)[chosen]]

    def _is_positive(self, risks: NDArray) -> NDArray:
        # An undefined risk must not reassure.
        return ~(risks[1:] < (risks.max(axis=0) if self.cutoff_ is None else self.cutoff_))

    def risk(self, X: ArrayLike, condition: Hashable = None) -> pd.DataFrame:
        """Report the risk of one condition.

        Parameters
        ----------
        X : DataFrame or array-like
            The pregnancies.
        condition : label, optional
            The default is trisomy 21, or else the first affected class.

        Returns
        -------
        DataFrame
            For each row of `X`: ``condition``, ``risk`` (a probability), ``one_in`` (the n of
            "1 in n"), ``risk_at`` and ``screen_positive``.
        """
        read, log_odds = self._score(X)
        name = find_condition(self.parameters_, condition)
        row, risks = self.parameters_["conditions"].index(name), probabilities(log_odds)
        with np.errstate(divide="ignore", over="ignore"):
            report = {"condition": name, "risk": risks[row], "one_in": 1 / risks[row]}
        positive = self._is_positive(risks)[row - 1]
        return pd.DataFrame(
            report | {"risk_at": self.risk_at_, "screen_positive": positive}, read.index
        )

    def likelihood_ratio(self, X: ArrayLike, condition: Hashable = None) -> NDArray:
        """Return each row's likelihood ratio of `condition`, as in `risk`, against unaffected."""
        read = self._read(X, with_prior=False)
        data = read.pregnancies(self.parameters_)
        self._warn_of_gaps(read, data)
        with np.errstate(over="ignore"):
            return np.exp(self._log_ratio(find_condition(self.parameters_, condition), data))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = self.parameters is None
        return tags
