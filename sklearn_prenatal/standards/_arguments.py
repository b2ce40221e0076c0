"""Arguments of any shape, read by the same rules as the columns of a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..tables import Table


def read_arguments(measures: Mapping[str, ArrayLike], **options: Any) -> dict[str, NDArray]:
    """Broadcast arguments, named by their measure, and return them as checked numbers."""
    arrays = np.broadcast_arrays(*map(_cells, measures.values()))
    shape, index = arrays[0].shape, shared_index(*measures.values())
    frame = pd.DataFrame(
        {name: array.ravel() for name, array in zip(measures, arrays, strict=True)},
        index=index if index is not None and shape == index.shape else None,
    )
    read = Table(frame, **options).read(values=list(measures))
    return {name: numbers.reshape(shape) for name, numbers in read.items()}


def _cells(argument: ArrayLike) -> NDArray:
    array = np.asarray(argument)
    return array if array.dtype.kind in "fiu" else np.asarray(argument, dtype=object)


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
