"""Preterm birth, of a population and of each baby, where gestational ages are unknown."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from .._validation import NONE, SHARE, Rule, integer, number, one_of
from .._warnings import collect_warnings, warn
from ..exceptions import FallbackWarning, MissingDataWarning
from ..metrics._intervals import Row, as_report, normal_row, share_row
from ..pipeline import final_step, last_step
from ._assays import LIMIT_FOR_ESTIMATES, LIMIT_FOR_RATES
from ._calibration import TERM, with_offset
from ._label_shift import Evidence, adjusted_rate, refuse_small_population, refuse_small_training
from ._laboratory import no_weight, why_growth_is_unknown
from ._model import SplineElasticNetGA

_USUAL_WEIGHT_FACTORS = (0.75, 1.05)
_FACTORS = Rule(
    lambda given: (
        np.shape(given) in [(), (2,)]
        and all(map(number(0.5, 1.5).allows, np.ravel(given).tolist()))
    ),
    "a number from 0.5 to 1.5, or a pair of such",
)


def _is_usable(usual: NDArray | float, added: NDArray) -> NDArray:
    """Leave out rows whose blanks add so much variance that they would pass for average births."""
    return added <= usual / 4


def _from_model(estimator: SplineElasticNetGA, columns: list[NDArray]) -> Evidence:
    estimates = estimator._estimate(columns)
    usable = estimates[_is_usable(*estimator._variances(columns, estimates))]
    return Evidence(usable, estimator.held_out_counts_, estimator._drifts.get("model"))


def _gather(model: BaseEstimator, columns: list[NDArray], weight_factor: Any) -> list[Evidence]:
    """Return the evidence for the estimate, then any for other growth that is to be allowed for."""
    estimator = last_step(model)
    roles = estimator._inputs["roles"]
    if weight_factor is None:
        if maturity := estimator._telling_maturity():
            estimates, added = maturity.estimate(columns)
            usable = estimates[_is_usable(maturity.mean_squared_error, added)]
            return [Evidence(usable, maturity.counts, estimator._drifts.get("analytes"))]
        if "birth_weight" not in roles:
            return [_from_model(estimator, columns)]
        weight_factor = _suppose_weight_factor(estimator)

    lowest, highest = np.min(weight_factor), np.max(weight_factor)
    j, zero, found = roles.index("birth_weight"), no_weight(model), []
    for factor in dict.fromkeys([np.clip(1, lowest, highest), lowest, highest]):
        weights = zero + (columns[j] - zero) / factor
        found.append(_from_model(estimator, [*columns[:j], weights, *columns[j + 1 :]]))
    return found


def _suppose_weight_factor(estimator: SplineElasticNetGA) -> tuple[float, float]:
    cause = why_growth_is_unknown(estimator)
    if np.isnan(estimator.analyte_r2_):
        raise ValueError(
            f"{cause} Or state how their weights compare with the training cohort's at the same "
            "age: weight_factor=1 takes them to be alike, as that release did."
        )
    lowest, highest = _USUAL_WEIGHT_FACTORS
    warn(
        f"{cause} The estimate takes them to grow like the training cohort, and the interval "
        f"allows for weights {lowest} to {highest} times as high. State weight_factor, or use "
        "pipeline.recalibrate on a few dated babies.",
        FallbackWarning,
    )
    return lowest, highest


def _predictions(estimator: SplineElasticNetGA, columns: list[NDArray]) -> tuple[NDArray, NDArray]:
    """Return the usable rows' estimates and errors, as ``predict`` gives them."""
    columns = estimator._correct_growth(columns)
    estimates = estimator._estimate(columns)
    usable = _is_usable(*estimator._variances(columns, estimates))
    return estimator._on_line(estimates[usable]), estimator._std(columns, estimates)[usable]


def _mean_probability(
    estimator: SplineElasticNetGA, predicted: NDArray, std: NDArray, level: float
) -> Row:
    """Average the probabilities, at the odds that the dated babies allow."""
    refuse_small_population(len(predicted))
    chances = estimator._share_before(TERM, predicted, std)
    offsets = np.quantile(estimator._odds_offsets, [0.5, (1 - level) / 2, (1 + level) / 2])
    estimate, lower, upper = (with_offset(chances, offset).mean() for offset in offsets)
    _, _, chance = normal_row(0, chances.var() / len(chances), level)  # of who was sampled
    down, up = np.hypot([estimate - lower, upper - estimate], chance)
    return estimate, max(estimate - down, 0), min(estimate + up, 1)


def _tell_of_rows_left_out(held: list[Warning], n_usable: int, n_rows: int) -> None:
    if not n_usable:
        causes = " ".join(map(str, held))
        raise ValueError(f"{causes} Every row lacks too much: see refit_for_laboratory.")
    for warning in held:
        message = str(warning)
        if isinstance(warning, MissingDataWarning) and n_usable < n_rows:
            message += f" {n_rows - n_usable} that lack too much were left out of the rate."
        warn(message, type(warning))


def _final_model(model: BaseEstimator, X: Any) -> tuple[SplineElasticNetGA, Any]:
    estimator, X = final_step(model, X)
    if not isinstance(estimator, SplineElasticNetGA):
        raise TypeError(f"model must end in a SplineElasticNetGA, not {type(estimator).__name__}.")
    return estimator, X


def preterm_probability(model: BaseEstimator, X: Any) -> NDArray:
    """Return each baby's probability of having been born before 37 weeks.

    The probabilities hold in a population like the training one, or like the babies that the
    model was recalibrated on. Elsewhere their mean leans towards that population's rate.

    Parameters
    ----------
    model : SplineElasticNetGA, or a Pipeline or search that ends in one
        A fitted model.
    X : DataFrame or array-like
        The newborns, as `model` takes them.

    Returns
    -------
    ndarray of shape (n,)
        Probabilities from 0 to 1.

    See Also
    --------
    preterm_rate : The rate of a whole population.
    sklearn_prenatal.pipeline.predict_cdf : The same for any other age.

    Examples
    --------
    >>> from sklearn_prenatal.datasets import make_newborn_screening
    >>> from sklearn_prenatal.newborn import SplineElasticNetGA, preterm_probability
    >>> cohort = make_newborn_screening(5000, random_state=0)
    >>> X = cohort[["sex", "birth_weight"]]
    >>> model = SplineElasticNetGA().fit(X, cohort["ga_delivery"])
    >>> preterm_probability(model, X[:2].assign(birth_weight=[1500, 3800])).round(1).tolist()
    [1.0, 0.0]
    """
    estimator, X = _final_model(model, X)
    return estimator.predict_cdf(X, TERM)


def preterm_rate(
    model: BaseEstimator,
    X: Any,
    *,
    method: str = "adjusted",
    weight_factor: float | tuple[float, float] | None = None,
    level: float = 0.95,
    n_bootstrap: int = 1000,
    random_state: int | np.random.RandomState | None = None,
) -> pd.DataFrame:
    """Estimate the share of a population born before 37 weeks.

    Estimates of gestational age shrink towards the training population, so both counting those
    under 37 weeks and averaging probabilities are biased. The default instead finds the
    distribution of ages that best explains the predictions, given how the model's held-out
    predictions were spread for each true week.

    Birth weight cannot tell a lighter population from an earlier one, so those predictions are
    made from sex and the analytes alone. Their levels at each age must be alike in both
    populations, unless the model was recalibrated on local babies. Where the analytes tell too
    little (``analyte_r2_`` under 0.4), weight is used after all, with a warning, and the interval
    allows for a `weight_factor` from 0.75 to 1.05. Once such a model is recalibrated, the rate is
    the mean probability, and `X` must be the population that the dated babies came from.

    Parameters
    ----------
    model : SplineElasticNetGA, or a Pipeline or search that ends in one
        A fitted model.
    X : DataFrame or array-like
        The population's newborns, as `model` takes them. Rows that lack the model's main
        predictors are left out, with a warning.
    method : {"adjusted", "count"}, default="adjusted"
        ``"count"`` is the paper's share of estimates under 37 weeks, with an exact binomial
        interval that knows nothing of its bias.
    weight_factor : float or pair of float, optional
        Use birth weight, taking these babies to weigh this many times what training babies of
        their age did. For a range the interval covers all of it, and the estimate is that of the
        factor nearest to 1.
    level : float, default=0.95
        Confidence level. The adjusted interval reflects the sizes of both cohorts, and the number
        of babies in any recalibration.
    n_bootstrap : int, default=1000
        Replicates behind the adjusted interval.
    random_state : int, RandomState or None, default=None
        Seed of the replicates. The estimate does not depend on it.

    Returns
    -------
    pandas.DataFrame
        The row ``preterm_rate`` with ``estimate``, ``lower`` and ``upper``, as fractions.

    Raises
    ------
    UnitError
        If an analyte's unit or assay differs from the training cohort's.

    See Also
    --------
    rescale_for_laboratory : Use it first if the population's assays differ.
    preterm_probability : Each baby's own probability.

    Examples
    --------
    >>> from sklearn_prenatal.datasets import make_newborn_screening
    >>> from sklearn_prenatal.newborn import SplineElasticNetGA, preterm_rate
    >>> train = make_newborn_screening(20000, random_state=0)
    >>> new = make_newborn_screening(20000, preterm_rate=0.12, weight_factor=0.9, random_state=1)
    >>> inputs = ["sex", "birth_weight", "hb_ratio", "17OHP", "C4DC"]
    >>> model = SplineElasticNetGA().fit(train[inputs], train["ga_delivery"])
    >>> preterm_rate(model, new[inputs], random_state=0).round(2)
                  estimate  lower  upper
    preterm_rate      0.11    0.1   0.13
    """
    one_of("adjusted", "count").check("method", method)
    SHARE.check("level", level)
    integer(1).check("n_bootstrap", n_bootstrap)
    (NONE | _FACTORS).check("weight_factor", weight_factor)
    estimator, X = _final_model(model, X)
    estimator._require_weeks()
    has_weight, is_recalibrated = (
        "birth_weight" in estimator._inputs["roles"],
        bool(estimator._drifts),
    )
    if weight_factor is not None and (method == "count" or is_recalibrated or not has_weight):
        raise ValueError(
            "weight_factor is for the adjusted rate of a model that has birth weight and is not "
            "recalibrated."
        )
    if method == "adjusted":
        refuse_small_training(estimator.held_out_counts_)
    # Dated babies have already measured a slight change of assay.
    limit = LIMIT_FOR_ESTIMATES if is_recalibrated else LIMIT_FOR_RATES
    with collect_warnings() as held:
        columns = estimator._read_inputs(estimator._read(X), limit)
    goes_by_weight = has_weight and not estimator._telling_maturity()
    if method == "count" or (is_recalibrated and goes_by_weight):
        predicted, std = _predictions(estimator, columns)
        _tell_of_rows_left_out(held, len(predicted), len(columns[0]))
        if method == "count":
            return as_report({"preterm_rate": share_row(predicted < TERM, level)})
        return as_report({"preterm_rate": _mean_probability(estimator, predicted, std, level)})
    evidence, rng = _gather(model, columns, weight_factor), check_random_state(random_state)
    _tell_of_rows_left_out(held, len(evidence[0].estimates), len(columns[0]))
    rates, lowers, uppers = np.transpose(
        [adjusted_rate(e, level, n_bootstrap, rng) for e in evidence]
    )
    return as_report({"preterm_rate": (rates[0], lowers.min(), uppers.max())})
