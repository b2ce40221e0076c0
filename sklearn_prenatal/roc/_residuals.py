"""How each stage of a fitted `PlacementValueROC` fits its samples."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ..tables import read_classes
from ._curves import link_scores
from ._queries import covariates_at
from ._regression import mean_and_sd, total_sd
from ._samples import read_samples
from ._terms import covered, times_across


def sample_residuals(model: Any, X: ArrayLike, y: ArrayLike) -> pd.DataFrame:
    """Tabulate each sample's value and residual in its own stage."""
    reference, stage = model._fitted_reference(), model._placements
    samples = read_samples(model, X)
    is_case = read_classes(y, samples.table, model.pos_label_)[2]
    usable = samples.usable_for(reference["stage"]["terms"])
    usable[is_case] &= covered(stage["terms"], samples.times[is_case])
    rows, time = np.nonzero(usable)[0], samples.times[usable]
    score, cases = model._scores(reference, samples, usable), is_case[rows]
    covariates = samples.covariates(model._encodings["roc"], is_case)[rows[cases]]
    mean, relative = mean_and_sd(stage["terms"], stage["point"], time[cases], covariates)
    residual = reference["sign"] * score
    linked = link_scores(score[cases], model._link)
    residual[cases] = (linked - mean) / (relative * total_sd(stage["point"]))
    observed = samples.markers[usable] / model._marker_unit
    observed[cases] = linked
    table = pd.DataFrame({"row": rows, "stage": 1 + cases, "time": time})
    return table.assign(observed=observed, residual=residual)


def stage_ranges(model: Any, level: float) -> pd.DataFrame:
    """Tabulate each stage's median and central range across its times."""
    reference, ranges = model._fitted_reference(), {}
    score = ndtri([[0.5], [(1 - level) / 2], [(1 + level) / 2]])
    for stage, name in [(reference["stage"], "reference"), (model._placements, "roc")]:
        point, time = stage["point"], times_across(stage["terms"])
        average = covariates_at(model, None, model._encodings[name], len(time))
        if name == "reference":
            values = model._marker_at(point, reference["sign"] * score, time, average)
        else:
            mean, relative = mean_and_sd(stage["terms"], point, time, average)
            values = mean + score * relative * total_sd(point)
        ranges[name] = pd.DataFrame(values.T, time, ["median", "lower", "upper"])
    return pd.concat(ranges.values(), keys=[1, 2], names=["stage", "time"])
