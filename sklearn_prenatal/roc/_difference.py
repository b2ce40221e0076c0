"""The difference between two markers' AUCs in the same subjects.

Each resample of whole subjects, controls and cases apart, refits both stages of both models by the
one-step updates of `Regression.refit`. The differences between the refitted AUCs give the SD.
"""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
from scipy.stats import t as student
from sklearn.base import clone
from sklearn.utils import check_random_state

from .._validation import SHARE, instance_of, integer
from .._warnings import collect_warnings
from ._curves import curves_at, link_scores
from ._estimator import PlacementValueROC, Training
from ._queries import OwnTimes, read_at
from ._reference import scores
from ._regression import Parameters, Stage, batches, count_draws
from ._terms import times_across

_MODEL = instance_of(PlacementValueROC, "a PlacementValueROC")


def auc_difference(
    first: PlacementValueROC,
    second: PlacementValueROC,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    at: Any = None,
    level: float = 0.95,
    n_bootstrap: int = 1000,
    random_state: int | RandomState | None = None,
) -> pd.DataFrame:
    """Compare two markers' AUCs over time, allowing for their being measured in the same subjects.

    Two intervals that overlap do not show that the markers are alike: where the markers are
    correlated, their difference is known far better than either AUC.

    Parameters
    ----------
    first, second : PlacementValueROC
        A model for each marker, with the same `time`. Copies of them are fitted to `X`.
    X : DataFrame
        Both markers, laid out as for :meth:`PlacementValueROC.fit`. Each model uses all the
        samples that have its marker.
    y : array-like of shape (n,)
        The labels.
    groups : array-like of shape (n,), optional
        Each row's subject, where a subject has several rows.
    at : list or DataFrame, optional
        As for :meth:`PlacementValueROC.auc`. By default, times across the range of both models.
    level : float, default=0.95
        The confidence level of each row's interval.
    n_bootstrap : int, default=1000
        Resamples of the subjects, from 100 to 10,000.
    random_state : int, RandomState instance or None, default=None
        Seeds the resamples, and a model that has no seed of its own.

    Returns
    -------
    DataFrame
        The AUCs ``first`` and ``second``; the ``mean``, ``sd``, ``lower`` and ``upper`` of the
        first less the second; and the two-sided ``p_value``. It is indexed by `at`.

    See Also
    --------
    sklearn_prenatal.plots.AUCDifferenceDisplay : Draws the result.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_prenatal.datasets import make_roc_cohort
    >>> from sklearn_prenatal.roc import PlacementValueROC, auc_difference
    >>> scans = make_roc_cohort(random_state=0)
    >>> scans["noisy"] = scans["marker"] + np.random.default_rng(0).normal(size=len(scans))
    >>> models = PlacementValueROC("marker"), PlacementValueROC("noisy")
    >>> table = auc_difference(*models, scans, scans["case"], scans["pregnancy_id"], at=[25, 37])
    >>> (table["lower"] > 0).tolist()
    [True, True]
    """
    SHARE.check("level", level)
    integer(100, 10_000).check("n_bootstrap", n_bootstrap)
    _MODEL.check("first", first)
    _MODEL.check("second", second)
    if first.time != second.time:
        raise ValueError(f"The models need the same time, not {first.time!r} and {second.time!r}.")
    rng = check_random_state(random_state)
    models = [clone(first), clone(second)]
    for model in models:
        if model.random_state is None:
            model.set_params(random_state=rng.randint(2**31 - 1))
    trainings = [model._train(X, y, groups) for model in models]
    if models[0].pos_label_ != models[1].pos_label_:
        raise ValueError("The models need the same pos_label.")
    if at is None and first.time is not None:
        times = times_across(*(model._placements["terms"] for model in models))
        at = OwnTimes(pd.Index(times, name=models[0].time_name_))
    aucs = [model.auc(at) for model in models]
    resampled = _paired_aucs(models, trainings, at, n_bootstrap, rng)

    difference = aucs[0]["mean"] - aucs[1]["mean"]
    # Each posterior mean has a little noise, which would pass for a gap between equal markers.
    noise = sum(
        auc["sd"] ** 2 / min(model.n_bootstrap or model.n_draws, model.n_draws)
        for auc, model in zip(aucs, models, strict=True)
    )
    # A bootstrap's variance is too small by (n - 1) / n, and is itself an estimate.
    n = min(len(regression.group.starts) for own in trainings for regression in own[:2])
    sd = np.sqrt(np.var(resampled[0] - resampled[1], axis=1) * n / (n - 1) + noise)
    margin = student.isf((1 - level) / 2, n - 1) * sd
    table = pd.DataFrame({"first": aucs[0]["mean"], "second": aucs[1]["mean"]})
    table = table.assign(mean=difference, sd=sd, lower=difference - margin)
    ratio = abs(difference) / np.maximum(sd, np.finfo(float).eps)
    return table.assign(upper=difference + margin, p_value=2 * student.sf(ratio, n - 1))


def _paired_aucs(
    models: list[PlacementValueROC], trainings: list[Training], at: Any, n: int, rng: RandomState
) -> NDArray:
    """Return the AUCs in `n` shared resamples, as an array of (models, rows of `at`, n)."""
    with collect_warnings():  # `auc` has told of any extrapolation
        queries = [
            read_at(m, at, m._placements["terms"], m._encodings["roc"], m._time_is_ga)[1:]
            for m in models
        ]
    aucs = np.empty((2, len(queries[0][0]), n))
    n_samples = max(len(regression.design) for own in trainings for regression in own[:2])
    for part in batches(n, n_samples, "Resampling both models"):
        size = part.stop - part.start
        controls = _shared_counts([own.control_subjects for own in trainings], size, rng)
        cases = _shared_counts([own.case_subjects for own in trainings], size, rng)
        for k, counts in enumerate(zip(controls, cases, strict=True)):
            stage = _refit(models[k], trainings[k], *counts)
            aucs[k, :, part] = [c.area() for c in curves_at(stage, models[k].link, *queries[k])]
    return aucs


def _shared_counts(subjects: list[NDArray], size: int, rng: RandomState) -> Iterator[NDArray]:
    """Resample the subjects of either model, and yield how often each model's own were drawn."""
    everyone = np.union1d(*subjects)
    n = len(everyone)
    counts = count_draws(rng.randint(n, size=(size, n)))
    for own in subjects:
        drawn = counts[:, np.searchsorted(everyone, own)]
        drawn[~drawn.any(axis=1)] = 1  # a rarely measured marker may be missed altogether
        yield drawn


def _refit(
    model: PlacementValueROC, training: Training, controls: NDArray, cases: NDArray
) -> Stage:
    """Return Stage 2, with its estimates under these counts of the subjects as its draws."""
    reference, stage, markers = model._fitted_reference(), model._placements, training.markers
    stage_1 = training.controls.refit(reference["stage"]["point"], controls)
    moved = scores(reference, stage_1, markers.values, markers.time, markers.covariates)
    draws: Parameters = training.cases.refit(stage["point"], cases, link_scores(moved, model.link))
    return cast(Stage, stage | {"draws": draws})
