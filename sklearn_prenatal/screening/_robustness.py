"""How a test fares when its parameters are slightly wrong (Morris and Wald 2008)."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._validation import number, one_of
from ..pipeline import final_step
from ..tables import as_labels, check_aligned
from ._conditions import find_condition
from ._distributions import Gaussian, Pregnancies, dependent_markers
from ._markers import find_marker
from ._parameters import RISK
from ._performance import ScreeningPerformance
from ._simulation import Simulator, risk_model

_MEANINGLESS_RISK = 1 / 10_000
_MAX_POPULATIONS = 1024
_USUAL_SHIFT = {"median": 0.2, "sd": 0.14, "correlation": 0.2}  # 2 standard errors of 100 cases


@dataclass(frozen=True)
class RobustnessStudy:
    """The result of :func:`robustness_study`.

    Attributes
    ----------
    table : DataFrame
        A row for each population, indexed by the sign of each shift: its
        ``false_negative_rate``, and the share of affected pregnancies with a ``meaningless``
        risk, under 1 in 10,000. Both are NaN where the shifted correlations are impossible.
    false_negative_rate : float
        The rate if the parameters are right: FN3, at a 3% false-positive rate.
    meaningless : float
        The share of meaningless risks if the parameters are right.
    cv : float
        The sample SD of the table's false-negative rates over their mean.
    vif_max : float
        The largest variance inflation factor of the model.
    cutoff : float
        The risk that gives the false-positive rate.
    risk_at : str
        The time to which the risks refer.

    See Also
    --------
    robustness_study : Make one.
    sklearn_prenatal.plots.RobustnessDisplay : Draw several.
    """

    table: pd.DataFrame
    false_negative_rate: float
    meaningless: float
    cv: float
    vif_max: float
    cutoff: float
    risk_at: str


def robustness_study(
    estimator: Any,
    markers: Sequence[str],
    *,
    vary: str = "median",
    shift: float | None = None,
    false_positive_rate: float = 0.03,
    ages: Mapping[int, float] | pd.Series | None = None,
    condition: Hashable = None,
    crl: ArrayLike | None = None,
    n_pregnancies: int = 100_000,
    random_state: int | np.random.RandomState | None = None,
) -> RobustnessStudy:
    """Apply a fixed model to populations whose affected pregnancies differ a little from it.

    There is a population for every pattern of signs of the shifts. All are made from the same
    random numbers, so that simulation noise does not inflate their variation.

    Parameters
    ----------
    estimator : LikelihoodRatioRiskModel or Pipeline
        Fitted.
    markers : list of str
        The markers whose parameters are shifted.
    vary : {"median", "sd", "correlation"}, default="median"
        Each marker's median, its SD, or the correlation of each pair of `markers`.
    shift : float, optional
        In SDs for a median (default 0.2), as a share of an SD (0.14), or on Fisher's z scale for
        a correlation (0.2). The defaults are two standard errors from 100 affected pregnancies.
    false_positive_rate : float, default=0.03
        The rate that sets the cut-off.
    ages, condition, crl, n_pregnancies, random_state : optional
        See :meth:`ScreeningPerformance.from_estimator`.

    Returns
    -------
    RobustnessStudy

    See Also
    --------
    audit : The effect of a marker that reads wrongly in every pregnancy.
    count_meaningless_risks : Very low risks among real affected pregnancies.

    Examples
    --------
    >>> from sklearn_prenatal import LikelihoodRatioRiskModel
    >>> from sklearn_prenatal.screening import robustness_study
    >>> model = LikelihoodRatioRiskModel.from_published("fmf_combined")
    >>> study = robustness_study(model, ["pappa", "free_bhcg"], random_state=0)
    >>> study.table.shape, round(study.cv, 1)
    ((4, 2), 0.2)
    """
    one_of(*_USUAL_SHIFT).check("vary", vary)
    shift = _USUAL_SHIFT[vary] if shift is None else shift
    number(0).check("shift", shift)
    if vary == "sd" and shift >= 1:
        raise ValueError(f"shift must be under 1 for an SD, not {shift!r}.")
    simulator = Simulator(estimator, condition, crl, n_pregnancies, random_state)
    markers = _shiftable(simulator, [markers] if isinstance(markers, str) else markers)
    shifted: list[Any] = list(combinations(markers, 2) if vary == "correlation" else markers)
    if not 2 <= 2 ** len(shifted) <= _MAX_POPULATIONS:
        raise ValueError(
            f"These markers give {len(shifted)} shifts, and a study takes 1 to "
            f"{int(np.log2(_MAX_POPULATIONS))}. A correlation needs two markers."
        )
    signs = list(product((-1, 1), repeat=len(shifted)))
    affected, groups = simulator.draw(True), simulator.population(ages)
    unaffected = simulator.log_ratio(simulator.draw(False))
    right = ScreeningPerformance(simulator.log_ratio(affected), unaffected, *groups)
    cutoff = right.cutoff_for(false_positive_rate=false_positive_rate)["cutoff"].item()

    def missed(performance: ScreeningPerformance) -> NDArray:
        return 1 - performance.rates([cutoff, _MEANINGLESS_RISK])["detection_rate"].to_numpy()

    if vary == "correlation":
        populations = _with_correlations(simulator, affected, markers, shift * np.array(signs))
    else:
        populations = _with_moments(simulator, affected, markers, shift * np.array(signs), vary)
    rows = [
        [np.nan, np.nan]
        if data is None
        else missed(ScreeningPerformance(simulator.log_ratio(data), unaffected[:1], *groups))
        for data in populations
    ]
    names = [" x ".join(pair) for pair in shifted] if vary == "correlation" else shifted
    index = pd.MultiIndex.from_tuples(signs, names=names)
    table = pd.DataFrame(rows, index, ["false_negative_rate", "meaningless"])
    rates, model = table["false_negative_rate"], simulator.model
    cv = float(rates.std() / rates.mean()) if rates.mean() > 0 else np.nan
    rate, meaningless = missed(right).tolist()
    return RobustnessStudy(table, rate, meaningless, cv, model.vif_max_, cutoff, model.risk_at_)


def _shiftable(simulator: Simulator, markers: Sequence[str]) -> list[str]:
    usable = [
        name
        for name, marker in simulator.likelihood.markers.items()
        if marker.scale != "binary" and name not in simulator.skipped
    ]
    return list(dict.fromkeys(find_marker(typed, usable) for typed in markers))


def _with_moments(
    simulator: Simulator, data: Pregnancies, markers: list[str], shifts: NDArray, vary: str
) -> Iterator[Pregnancies | None]:
    """Each score z becomes z + shift * sd for a median, or z + shift * (z - mean) for an SD."""
    steps = {}
    for name in markers:
        mean, sd = simulator.likelihood.moments(simulator.condition, data, name)
        steps[name] = sd if vary == "median" else data.scores[name] - mean
    for sizes in shifts:
        moved = {n: data.scores[n] + size * steps[n] for n, size in zip(steps, sizes, strict=True)}
        yield replace(data, scores=data.scores | moved)


def _with_correlations(
    simulator: Simulator, data: Pregnancies, markers: list[str], shifts: NDArray
) -> Iterator[Pregnancies | None]:
    """The scores are whitened, and correlated anew by the Cholesky factor of each wrong matrix."""
    block = simulator.likelihood.block_of[markers[0]]
    if not isinstance(block, Gaussian) or not set(markers) <= set(block.markers):
        raise ValueError(f"{markers} are not in one block of correlated markers.")
    names = [name for name in block.markers if name not in data.absent]
    places = [block.markers.index(name) for name in names]
    right = block.correlation(simulator.condition)[np.ix_(places, places)]
    mean, sd = (part[places] for part in block.moments(simulator.condition, data))
    scores = np.array([data.scores[name] for name in names])
    noise = np.linalg.inv(np.linalg.cholesky(right)) @ ((scores - mean) / sd)
    rows, columns = np.transpose(list(combinations(map(names.index, markers), 2)))
    for sizes in shifts:
        wrong = right.copy()
        wrong[rows, columns] = wrong[columns, rows] = np.tanh(
            np.arctanh(right[rows, columns]) + sizes
        )
        if dependent_markers(wrong, names):
            yield None
        else:
            moved = mean + (sd * np.linalg.cholesky(wrong)) @ noise
            yield replace(data, scores=data.scores | dict(zip(names, moved, strict=True)))


def count_meaningless_risks(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    below: float = _MEANINGLESS_RISK,
    condition: Hashable = None,
) -> int:
    """Count the affected pregnancies that a model gives a meaninglessly low risk.

    Parameters
    ----------
    estimator : LikelihoodRatioRiskModel or Pipeline
        Fitted, on other pregnancies than these.
    X : DataFrame or array-like
        The pregnancies.
    y : array-like, optional
        Their labels. Without them, every row is affected.
    below : float, default=0.0001
        The risk under which a result is meaningless.
    condition : label, optional
        The default is trisomy 21, or else the first affected class.

    Returns
    -------
    int

    See Also
    --------
    robustness_study : The same count in simulated populations.
    """
    RISK.check("below", below)
    check_aligned(X=X, y=y)
    parameters = risk_model(estimator).parameters_
    model, X = final_step(estimator, X)
    is_low = model.risk(X, condition)["risk"].to_numpy() < below
    if y is None:
        return int(is_low.sum())
    position = parameters["conditions"].index(find_condition(parameters, condition))
    label = parameters["labels"][position]
    if not (is_affected := as_labels(y) == label).any():
        raise ValueError(f"y has no pregnancy of class {label!r}.")
    return int(np.sum(is_low & is_affected))
