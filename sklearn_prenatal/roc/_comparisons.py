"""The comparisons of Ghosal and Chen 2022: their Tables 1, 6 and 7, and Figures 1 to 3."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_random_state

from .._progress import progress
from .._warnings import collect_warnings
from ..tables import read_classes, repeated_id
from ._cohort import without_outliers_by_time
from ._curves import Curves, summarise, summarise_curves
from ._estimator import PlacementValueROC
from ._samples import measure_of, read_samples
from ._terms import MAX_LEVELS, check_levels

_TABLE_6 = ((1, "constant"), (2, "constant"), (2, 2), (2, 4))
_READING_OPTIONS = {"pos_label", "columns", "unit", "ga_format", "on_invalid"}
_BINORMAL_OPTIONS = {"direction", "n_draws", "random_state", *_READING_OPTIONS}


def paper_models(
    planned_time: str = "planned_week", **options: Any
) -> dict[str, PlacementValueROC]:
    """Return models A to F of Table 7 of Ghosal and Chen (2022), unfitted.

    A takes the samples as independent and the placement values as known. B adds random
    intercepts, C the constraint, and D the bootstrap. E is D with the planned weeks as its time.
    F makes those categorical, each with its own variance, and drops the constraint.

    Parameters
    ----------
    planned_time : str, default="planned_week"
        The measure that holds each scan's planned week.
    **options
        Further parameters of :class:`PlacementValueROC`, for all six. They replace the paper's
        choices: constant variances, and a logarithm that is quadratic in time.

    Returns
    -------
    dict
        The estimators, keyed "A" to "F".

    See Also
    --------
    compare_specifications : Choose degrees and variances by DIC.

    Examples
    --------
    >>> from sklearn_prenatal.roc import paper_models
    >>> paper_models()["C"].monotone
    True
    """
    paper: dict[str, Any] = {
        "marker_transform": "log",
        "reference_degree": 2,
        "reference_variance": "constant",
        "roc_variance": "constant",
    }
    by_visit = {"reference_variance": "varying", "roc_variance": "varying"}
    models: dict[str, dict[str, Any]] = {
        "A": {"n_bootstrap": 0, "random_effects": False},
        "B": {"n_bootstrap": 0},
        "C": {"n_bootstrap": 0, "monotone": True},
        "D": {"monotone": True},
        "E": {"time": planned_time, "monotone": True},
        "F": {"time": planned_time, "categorical_time": True, **by_visit},
    }
    return {name: PlacementValueROC(**paper | options | own) for name, own in models.items()}


def compare_specifications(
    model: PlacementValueROC,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    specifications: Sequence[tuple[int, float | str]] = _TABLE_6,
) -> pd.DataFrame:
    """Compare means and variances by DIC in both stages, as in Table 6 of Ghosal and Chen (2022).

    Stage 2's candidates all take their placement values from the best Stage 1.

    Parameters
    ----------
    model : PlacementValueROC
        Gives every other parameter, but for its constraint. It is not changed.
    X : DataFrame or array-like
        As for :meth:`PlacementValueROC.fit`.
    y : array-like of shape (n,)
        The labels.
    groups : array-like of shape (n,), optional
        Each row's subject.
    specifications : list of (degree, variance), optional
        By default the paper's: linear and quadratic with constant variance, and quadratic with
        a variance proportional to the second and to the fourth power of time.

    Returns
    -------
    DataFrame
        The ``scale`` (transformation or link), ``mean_deviance``, ``p_d`` and ``dic``, indexed
        by stage, degree and variance. Within a stage, the lowest ``dic`` is best.

    See Also
    --------
    paper_models : The models of the paper's Table 7.
    """
    if model.time is None or model.categorical_time:
        raise ValueError("Degrees and variances can be compared only for a continuous time.")
    # One seed, so that Stage 2's candidates meet exactly the same placement values.
    seed = check_random_state(model.random_state).randint(2**31 - 1)
    model = clone(model).set_params(n_bootstrap=0, monotone=False, random_state=seed)
    model.set_params(roc_variance="constant")  # the quickest Stage 2, until its own turn
    rows = {}
    for stage, name in enumerate(["reference", "roc"], start=1):
        title = f"Comparing Stage {stage}"
        for degree, variance in progress(specifications, title, len(specifications), unit="fit"):
            model.set_params(**{f"{name}_degree": degree, f"{name}_variance": variance})
            dic = model.fit(X, y, groups).dic_.loc[stage].to_dict()
            scale = model.specification_["marker_transform"] if stage == 1 else model.link
            rows[stage, degree, variance] = {"scale": scale, **dic}
        if stage == 1:
            _, degree, variance = min(rows, key=lambda key: rows[key]["dic"])
            model.set_params(reference_degree=degree, reference_variance=variance)
    index = pd.MultiIndex.from_tuples(rows, names=["stage", "degree", "variance"])
    return pd.DataFrame(list(rows.values()), index=index)


def samples_by_visit(
    X: ArrayLike,
    y: ArrayLike,
    marker: str = "efw",
    time: str = "ga",
    planned_time: str = "planned_week",
    **options: Any,
) -> pd.DataFrame:
    """List every sample with its planned and its real time, whatever the layout of `X`.

    Parameters
    ----------
    X : DataFrame
        As for :meth:`PlacementValueROC.fit`.
    y : array-like of shape (n,)
        The labels.
    marker, time, planned_time : str, default="efw", "ga", "planned_week"
        The measures that hold each sample's marker, real time and planned time.
    **options
        Any of `pos_label`, `columns`, `unit`, `ga_format` and `on_invalid`, as for
        :class:`PlacementValueROC`.

    Returns
    -------
    DataFrame
        One row per sample: the planned time, the real time, the marker and ``is_case``. The first
        three are named by their measures, and are in the library's units: weeks, mm and grams.

    See Also
    --------
    sklearn_prenatal.plots.PlannedVisitDisplay : Draws the result.

    Examples
    --------
    >>> from sklearn_prenatal.datasets import make_roc_cohort
    >>> from sklearn_prenatal.roc import samples_by_visit
    >>> scans = make_roc_cohort(random_state=0)
    >>> samples_by_visit(scans, scans["case"]).columns.tolist()
    ['planned_week', 'ga', 'efw', 'is_case']
    """
    if strangers := sorted(options.keys() - _READING_OPTIONS):
        raise TypeError(f"samples_by_visit does not take {strangers}.")
    real = read_samples(PlacementValueROC(marker, time, **options), X, reset=True)
    if not real.table.is_named or time == planned_time:
        raise ValueError("The planned and the real times must be two named columns of X.")
    with collect_warnings():  # of the markers again
        planned = read_samples(PlacementValueROC(marker, planned_time, **options), X, reset=True)
    is_case = read_classes(y, real.table, options.get("pos_label"))[2]
    usable = real.usable_in_fit(planned.times)
    inputs = {planned_time: planned.times, time: real.times, marker: real.markers}
    table = pd.DataFrame({measure_of(real.table, name): v[usable] for name, v in inputs.items()})
    return table.assign(is_case=is_case[np.nonzero(usable)[0]])


def binormal_auc(
    X: ArrayLike,
    y: ArrayLike,
    marker: str = "efw",
    time: str = "planned_week",
    *,
    level: float = 0.95,
    **options: Any,
) -> pd.DataFrame:
    """Estimate the binormal AUC at each planned visit, as in Table 1 of Ghosal and Chen (2022).

    This is their naive baseline. It takes the marker as normal in each group and ignores when
    the samples were really taken, which biases the AUC of a growing marker towards 0.5. The
    posterior is exact, under the prior that is flat in each mean and log SD.

    Parameters
    ----------
    X : DataFrame or array-like
        As for :meth:`PlacementValueROC.fit`, with one sample per subject and visit.
    y : array-like of shape (n,)
        The labels.
    marker : str, default="efw"
        The marker's measure.
    time : str, default="planned_week"
        The measure that holds each sample's planned time.
    level : float, default=0.95
        The probability within the central credible interval.
    **options
        Any of `direction`, `pos_label`, `n_draws`, `columns`, `unit`, `ga_format`, `on_invalid`
        and `random_state`, as for :class:`PlacementValueROC`.

    Returns
    -------
    DataFrame
        The posterior ``mean``, ``sd``, ``lower`` and ``upper``, indexed by the planned times.

    See Also
    --------
    sklearn_prenatal.PlacementValueROC : The AUC at the real times.

    Examples
    --------
    >>> from sklearn_prenatal.datasets import make_roc_cohort
    >>> from sklearn_prenatal.roc import binormal_auc
    >>> scans = make_roc_cohort(random_state=0)
    >>> binormal_auc(scans, scans["case"]).index.tolist()
    [17.0, 25.0, 33.0, 37.0]
    """
    index, curves = _binormal_curves(X, y, marker, time, options)
    return summarise(map(Curves.area, curves), index, level)


def binormal_roc_curve(
    X: ArrayLike,
    y: ArrayLike,
    marker: str = "efw",
    time: str = "planned_week",
    *,
    fpr: ArrayLike | None = None,
    level: float = 0.95,
    **options: Any,
) -> pd.DataFrame:
    """Estimate the binormal ROC curve at each planned visit: Figure 3 of Ghosal and Chen (2022).

    Parameters
    ----------
    X, y, marker, time, level, **options
        As for :func:`binormal_auc`, which gives the areas under these curves.
    fpr : array-like, optional
        False-positive rates; by default 0 to 1 in steps of 0.01.

    Returns
    -------
    DataFrame
        The sensitivity's ``mean``, ``sd``, ``lower`` and ``upper``, indexed by the planned times
        and `fpr`.

    See Also
    --------
    sklearn_prenatal.plots.ROCByTimeDisplay : Draws the result.

    Examples
    --------
    >>> from sklearn_prenatal.datasets import make_roc_cohort
    >>> from sklearn_prenatal.roc import binormal_roc_curve
    >>> scans = make_roc_cohort(random_state=0)
    >>> binormal_roc_curve(scans, scans["case"], fpr=[0.1, 0.2]).shape
    (8, 4)
    """
    return summarise_curves(*_binormal_curves(X, y, marker, time, options), fpr, level)


def _binormal_curves(
    X: ArrayLike, y: ArrayLike, marker: str, time: str, options: dict[str, Any]
) -> tuple[pd.Index, list[Curves]]:
    """Return the planned times, and draws of Phi(a + b Phi^-1(fpr)) at each."""
    if strangers := sorted(options.keys() - _BINORMAL_OPTIONS):
        raise TypeError(f"The binormal model does not take {strangers}.")
    model = PlacementValueROC(marker, time, **options)
    model._check_parameters()
    samples = read_samples(model, X, reset=True)
    is_case = read_classes(y, samples.table, model.pos_label)[2][:, None]
    if name := repeated_id(samples.table, samples.markers[:, 0], samples.times[:, 0]):
        raise ValueError(f"The same {name!r} has several samples at one planned time. Keep one.")
    usable = samples.usable_in_fit(samples.times)
    visits, rng = np.unique(samples.times[usable]), check_random_state(model.random_state)
    means, variances = np.empty((2, 2, len(visits[:MAX_LEVELS]), model.n_draws))
    for k, (name, members) in enumerate({"controls": ~is_case, "cases": is_case}.items()):
        group = samples.group(name, usable & members, samples.covariates([]), [])
        check_levels(group, visits)
        group = without_outliers_by_time(model, samples, group)
        for j, visit in enumerate(visits):
            values = group.values[group.time == visit]
            n = len(values)
            variances[k, j] = n * values.var() / rng.chisquare(n - 1, model.n_draws)
            means[k, j] = rng.normal(values.mean(), np.sqrt(variances[k, j] / n))
    gap = (means[1] - means[0]) * (1 if model.direction == "higher" else -1)
    centres, sds = -gap / np.sqrt(variances[0]), np.sqrt(variances[1] / variances[0])
    pairs = zip(centres[..., None], sds[..., None], strict=True)
    return pd.Index(visits, name=time), [Curves("probit", *p, np.ones((1, 1))) for p in pairs]
