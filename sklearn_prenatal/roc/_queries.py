"""Reading `at`: the times and covariates at which a result is asked for."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._warnings import warn
from ..exceptions import ExtrapolationWarning
from ..tables import (
    Table,
    as_frame,
    covariate_names,
    encode_covariates,
    parse_name,
)
from ._samples import measure_of
from ._terms import Terms


class OwnTimes(NamedTuple):
    """Times that the library chose. They are plain numbers, whatever `ga_format` says."""

    times: pd.Index


def read_at(
    model: Any, at: Any, terms: Terms, encoding: list, is_ga: bool
) -> tuple[pd.Index, NDArray, NDArray]:
    """Return the index of a result, and its rows' times and covariates for one stage."""
    is_timed = terms["span"][0] < terms["span"][1]
    frame = as_frame(at)
    if frame is not None:
        index = pd.MultiIndex.from_frame(frame)
        index = index if index.nlevels > 1 else index.get_level_values(0)
        time = np.zeros(len(frame))
        if is_timed:
            table = _strict_table(model, frame)
            time = table.numbers(measure_of(table, model.time))
    elif isinstance(at, OwnTimes):
        index, time = at.times, at.times.to_numpy()
    elif at is None and not is_timed:
        index, time = pd.Index(["all"]), np.zeros(1)
    else:
        index, time = _listed_times(model, at, is_ga)
    if is_timed:
        _check_times(time, terms)
    return index, time, covariates_at(model, frame, encoding, len(time))


def covariates_at(model: Any, frame: pd.DataFrame | None, encoding: list, n_rows: int) -> NDArray:
    """Encode a frame of `n_rows` rows, or of one for all. Without it covariates are average."""
    shape = n_rows, len(covariate_names(encoding))
    if frame is None:
        return np.zeros(shape)
    return np.broadcast_to(encode_covariates(_strict_table(model, frame), encoding), shape)


def _strict_table(model: Any, frame: pd.DataFrame, **renames: str) -> Table:
    options = {"unit": model.unit, "ga_format": model.ga_format, "on_invalid": "raise"}
    return Table(frame, columns={**(model.columns or {}), **renames}, guess_unit=False, **options)


def _listed_times(model: Any, at: Any, is_ga: bool) -> tuple[pd.Index, NDArray]:
    """Return a list of times as the index of a result, and as numbers."""
    if model.time is None:
        raise ValueError("The model has no time, so at must be None or a frame of covariates.")
    if at is None or np.ndim(at) > 1 or isinstance(at, Mapping):
        raise ValueError(
            "at must be a list of times, such as [25, 33], or a DataFrame of times and covariates."
        )
    index = pd.Index(at if np.ndim(at) else [at], name=model.time)
    if is_ga:
        if parse_name(model.time)[:2] not in (("ga", None), ("ga", "weeks")):
            index = index.rename("ga")  # the list is in weeks, whatever the column was in
        return index, _strict_table(model, pd.DataFrame({"at": index}), at="ga").numbers("at")
    return index, index.to_numpy(dtype=float)


def _check_times(time: NDArray, terms: Terms) -> None:
    """Refuse times of which a stage can say nothing, and warn where it extrapolates."""
    if not np.isfinite(time).all():
        raise ValueError(f"at must hold finite times, not {time[~np.isfinite(time)][0]:g}.")
    if len(terms["levels"]) and len(unseen := np.setdiff1d(time, terms["levels"])):
        raise ValueError(
            f"Time is categorical, with the values {terms['levels'].tolist()}, so nothing can be "
            f"said at {unseen[0]:g}."
        )
    first, last = terms["span"]
    if len(outside := time[(time < first) | (time > last)]):
        message = (
            f"{len(outside)} of the times, such as {outside[0]:g}, lie outside the observed "
            f"{first:g} to {last:g}, so the result is extrapolated."
        )
        warn(message, ExtrapolationWarning)
