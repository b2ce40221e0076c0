"""Grouping pregnancies by the markers that they lack."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Patterns(NamedTuple):
    """Each combination of observed markers, and the rows that have it."""

    observed: NDArray  # a row of flags for each combination
    order: NDArray | None  # which sorts the rows by combination; None if there is only one
    ends: list[int]  # of each combination's rows, in that order

    @property
    def groups(self) -> list[NDArray | slice]:
        """Each combination's rows."""
        return [slice(None)] if self.order is None else [*np.split(self.order, self.ends[:-1])]


def missing_patterns(missing: list[NDArray]) -> Patterns:
    """Group the rows, given each marker's mask of those that lack it."""
    size = len(missing[0])
    varying = [flags for flags in missing if 0 < np.count_nonzero(flags) < size]
    if not varying:
        return Patterns(~np.array([[flags[0] for flags in missing]]), None, [size])
    # Sixteen markers to a key, because NumPy sorts such short integers in linear time.
    keys = np.zeros((-(-len(varying) // 16), size), dtype=np.uint16)
    for bit, flags in enumerate(varying):
        keys[bit // 16] += flags * np.uint16(1 << bit % 16)
    order = np.argsort(keys[0], kind="stable") if len(keys) == 1 else np.lexsort(keys)
    keys = keys.take(order, axis=1)
    ends = np.flatnonzero(np.append((keys[:, 1:] != keys[:, :-1]).any(axis=0), True))
    observed = ~np.array([flags[order[ends]] for flags in missing]).T
    return Patterns(observed, order, (ends + 1).tolist())
