"""Marker scores of many pregnancies, as the blocks of a model take them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..standards._dating import days_from_crl

Parameters = dict[str, Any]
Marker = dict[str, Any]
Block = dict[str, Any]
# By marker: the lowest score, the highest, and whether the ratio is kept from falling with it.
Limits = dict[str, tuple[Any, Any, bool]]

NT_CRL_RANGE = (45.0, 84.0)


@dataclass
class Pregnancies:
    """Scores by marker (NaN where missing), and the crown-rump length when each was measured."""

    size: int
    scores: dict[str, NDArray] = field(default_factory=dict)
    crl: dict[str, NDArray] = field(default_factory=dict)
    absent: frozenset[str] = frozenset()  # markers without a column, which cost nothing to skip
    _gaps: dict[str, NDArray] = field(default_factory=dict, init=False, repr=False)

    def gaps(self, marker: str) -> NDArray:
        if marker not in self._gaps:
            self._gaps[marker] = np.isnan(self.scores[marker])
        return self._gaps[marker]

    def blanks(self, marker: str) -> int:
        return int(np.count_nonzero(self.gaps(marker)))

    def days(self, marker: str) -> NDArray:
        return days_from_crl(self.crl[marker])
