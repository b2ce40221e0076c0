"""Arguments of any shape, read by the same rules as the columns of a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from ..exceptions import InvalidValueError, UnitError
from ..tables import MEASURES, Table, dated_by, parse_labels, parse_name
from ._equations import NICHD_GROUPS

_OPTION_LIMITS = {"cv": (0.01, 0.5, "a fraction"), "term_weight": (1500, 6000, "grams")}


def read_arguments(measures: Mapping[str, ArrayLike], **options: Any) -> dict[str, NDArray]:
    """Broadcast arguments, named by their measure, and return them as checked numbers."""
    arrays = np.broadcast_arrays(*map(_cells, measures.values()))
    shape, index = arrays[0].shape, shared_index(*measures.values())
    frame = pd.DataFrame(
        {name: array.ravel() for name, array in zip(measures, arrays, strict=True)},
        index=index if index is not None and shape == index.shape else None,
    )
    try:
        read = Table(frame, **options).read(values=list(measures))
    except UnitError:
        # A Series keeps its name when it is converted, so `ac_cm` counts only where mm cannot be.
        frame.columns = [_with_unit(*item) for item in measures.items()]
        read = Table(frame, **options).read(values=list(measures))
    return {name: numbers.reshape(shape) for name, numbers in read.items()}


def named_measure(argument: object) -> str | None:
    """Return the size that a Series is named after, if it is one of the vocabulary."""
    name = getattr(argument, "name", None)
    measure = parse_name(name).measure if isinstance(name, str) else ""
    return measure if dated_by(measure) else None


def _with_unit(measure: str, argument: object) -> str:
    name = getattr(argument, "name", None)
    unit = parse_name(name).unit if isinstance(name, str) else None
    return (
        f"{measure}_{unit}" if measure in MEASURES and unit in MEASURES[measure].units else measure
    )


def refuse_other_measure(argument: object, measure: str) -> None:
    """Refuse a Series that is named after a length where a weight is charted, and the like."""
    named = named_measure(argument)
    if named and measure in MEASURES and MEASURES[named].units != MEASURES[measure].units:
        raise ValueError(
            f"The values are named after {named!r}, but the chart is of {measure!r}. Pass "
            f"measure={named!r}, or rename them."
        )


def _cells(argument: ArrayLike) -> NDArray:
    array = np.asarray(argument)
    return array if array.dtype.kind in "fium" else np.asarray(argument, dtype=object)


def shared_index(*arguments: object) -> pd.Index | None:
    """Return the index of the Series among `arguments`, which are paired by position."""
    indexes = [argument.index for argument in arguments if isinstance(argument, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise ValueError("The Series have different indexes. Align them, or pass arrays.")
    return indexes[0] if indexes else None


def shaped_like(result: NDArray, *arguments: object) -> Any:
    """Return a float for scalars, a Series for Series, and otherwise the array."""
    index = shared_index(*arguments)
    if index is not None and result.shape == index.shape:
        return pd.Series(result, index=index)
    return result if result.ndim else float(result)


def chartable(measure: str | None) -> str:
    """Return the usual name of a size, or of a measure of the user's own."""
    name = parse_name(measure).measure if isinstance(measure, str) else ""
    if not name or (name in MEASURES and not dated_by(name)):
        sizes = [size for size in MEASURES if dated_by(size)]
        raise ValueError(f"measure must be one of {sizes} or a name of your own, not {measure!r}.")
    return name


def age_of(measure: str) -> str:
    """Return the age that a measure is charted against; a user's own is taken at a scan."""
    return dated_by(measure) or "ga"


def centile_to_z(centile: ArrayLike) -> NDArray:
    """Turn centiles in percent into z-scores."""
    percent = np.asarray(centile, dtype=float)
    if ((percent <= 0) | (percent >= 100)).any():
        raise ValueError("A centile lies strictly between 0 and 100.")
    return ndtri(percent / 100)


def as_male(male: ArrayLike | None) -> NDArray:
    """Check sexes that are already coded as 1, 0 and NaN."""
    codes = np.asarray(np.nan if male is None else male, dtype=float)
    if (codes * (1 - codes) != 0).sum() > np.isnan(codes).sum():
        raise InvalidValueError("male must hold 1, 0 or NaN, as parse_sex gives.")
    return codes


def read_option(name: str, value: ArrayLike) -> NDArray:
    """Return a chart's option as checked numbers."""
    if name == "group":
        return parse_labels(value, NICHD_GROUPS, name="group")
    lowest, highest, unit = _OPTION_LIMITS[name]
    numbers = pd.Series(np.ravel(value)).to_numpy(float, na_value=np.nan).reshape(np.shape(value))
    if ((numbers < lowest) | (numbers > highest)).any():
        raise InvalidValueError(f"{name} must be in {unit}, from {lowest} to {highest}.")
    return numbers
