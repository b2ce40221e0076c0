"""Cut-offs on the marker's own scale, from a fitted `PlacementValueROC`."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from .._warnings import warn
from ..exceptions import FallbackWarning
from ._curves import summarise
from ._queries import read_at
from ._regression import Parameters


def cutoffs_at(model: Any, at: Any, specificity: float, level: float) -> pd.DataFrame:
    """Tabulate the controls' quantile `specificity`, which needs Stage 1 alone."""
    index, rows = _reference_rows(model, at)
    draws, score = model._fitted_reference()["stage"]["draws"], ndtri(specificity)
    return summarise((model._marker_at(draws, score, *row) for row in rows), index, level)


def youden_cutoffs(model: Any, at: Any, level: float) -> pd.DataFrame:
    """Tabulate the cut-off with the greatest Youden index, and its two rates."""
    reference, (index, rows) = model._fitted_reference(), _reference_rows(model, at)
    # Each draw of Stage 2 goes with the resample of Stage 1 that it was drawn under.
    own, n = cast(dict[str, NDArray], reference["stage"]["draws"]), len(model.posterior_)
    paired = np.arange(n) * len(own["coef"]) // n
    draws = cast(Parameters, {name: values[paired] for name, values in own.items()})
    cutoffs, rates, n_useless = [], [], 0
    for curve, row in zip(model._curves(at)[1], rows, strict=True):
        score, sensitivity = curve.youden()
        cutoffs.append(model._marker_at(draws, score[:, None], *row))
        rates.append((sensitivity.mean(), ndtr(score).mean()))
        n_useless += curve.mean.mean() >= 0
    if n_useless:
        message = f"At {n_useless} of {len(index)} points the AUC is not above 0.5"
        warn(f"{message}, so no cut-off is of use there. Check direction.", FallbackWarning)
    table = summarise(cutoffs, index, level)
    table[["sensitivity", "specificity"]] = np.reshape(rates, (-1, 2))
    return table.assign(youden=table["sensitivity"] + table["specificity"] - 1)


def _reference_rows(model: Any, at: Any) -> tuple[pd.Index, Iterator[tuple[NDArray, NDArray]]]:
    """Return the index of a result, and Stage 1's time and covariates for each of its rows."""
    terms, encoding = model._fitted_reference()["stage"]["terms"], model._encodings["reference"]
    index, time, covariates = read_at(model, at, terms, encoding, model._time_is_ga)
    return index, zip(time[:, None], covariates[:, None], strict=True)
