"""The gestation at the scan and at the blood sample, from whichever columns each row has."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...standards._dating import days_from_crl
from ...tables import Table

# Robinson and Fleming's formula is days = a + b sqrt(CRL).
_INTERCEPT, _SLOPE = days_from_crl(0.0), days_from_crl(1.0) - days_from_crl(0.0)


def crl_from_days(days: NDArray) -> NDArray:
    """The inverse of `days_from_crl`."""
    return (np.maximum(days - _INTERCEPT, 0) / _SLOPE) ** 2


class Dating(NamedTuple):
    """Each row's gestation as a crown-rump length, and by column the rows that it dated."""

    crl: NDArray
    rows: dict[str, NDArray]


class Gestations:
    """The columns that date a table's scans and blood samples, each in order of preference.

    A scan is dated by its CRL, or else by `ga`. Blood is dated by its own gestation, or else by
    the CRL and the days between the two dates, or by a stated `ga`, or by the scan. The CRL
    outranks the last menstrual period, but not an agreed due date.
    """

    def __init__(self, table: Table, *, has_blood: bool = True) -> None:
        def present(*names: str) -> list[str]:
            return [name for name in names if table.has(name) and len(table.visits(name)) == 1]

        self.scan = present("crl", "ga")
        self.blood: list[str] = []
        dates: list[str] = []
        if has_blood:
            blood = present("crl_blood")
            if table.has_column("ga_blood") or table.has("edd"):
                blood += present("ga_blood")
            if len(present("crl", "scan_date", "blood_date")) == 3:
                dates = ["scan_date", "blood_date"]
                blood.append("blood_date")
            blood += present("ga_blood")
            if table.has_column("ga"):
                blood += present("ga")
            self.blood = list(dict.fromkeys([*blood, *self.scan]))
        self.columns = list(dict.fromkeys([*self.scan, *self.blood, *dates]))

    def of_scan(self, values: Mapping[str, NDArray]) -> Dating:
        """Date the scans, from the `values` of `columns`."""
        return self._first_known(self.scan, values)

    def of_blood(self, values: Mapping[str, NDArray]) -> Dating:
        """Date the blood samples, from the `values` of `columns`."""
        return self._first_known(self.blood, values)

    def _first_known(self, columns: list[str], values: Mapping[str, NDArray]) -> Dating:
        crl, rows = np.full(len(values[self.columns[0]]), np.nan), {}
        for column in columns:
            if not (undated := np.isnan(crl)).any():
                break
            np.copyto(crl, _as_crl(column, values), where=undated)
            rows[column] = undated & ~np.isnan(crl)
        return Dating(crl, rows)


def _as_crl(column: str, values: Mapping[str, NDArray]) -> NDArray:
    if column.startswith("crl"):
        return values[column]
    if column == "blood_date":
        later = values["blood_date"] - values["scan_date"]
        moved = crl_from_days(days_from_crl(values["crl"]) + later)
        return np.where(later == 0, values["crl"], moved)
    return crl_from_days(7 * values[column])
