"""Due dates, and when a scan changes them (ACOG Committee Opinion 700)."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._warnings import warn
from ..exceptions import InvalidValueError, InvalidValueWarning
from ..tables import MEASURES, AgeFormat, read_scores
from ..tables._dates import read_dates
from ._arguments import read_arguments, shared_index
from ._dating import check_sizes, date_scans

_TERM_DAYS = 280
_FROM_CONCEPTION = 266
_EMBRYO_DAYS = range(1, 8)
# From each day of gestation on, the days by which a scan may differ and leave the due date.
_TOLERANCES = {0: 5, 9 * 7: 7, 16 * 7: 10, 22 * 7: 14, 28 * 7: 21}


def due_date(
    lmp: ArrayLike | None = None,
    *,
    transfer: ArrayLike | None = None,
    embryo_age: ArrayLike | None = None,
) -> Any:
    """Return the due date by the last menstrual period, or by the embryo transfer after IVF.

    It is 280 days after the period, or 266 days after the transfer less the embryo's age.

    Parameters
    ----------
    lmp : date, str or array-like, optional
        The first day of the last menstrual period.
    transfer : date, str or array-like, optional
        The day of the embryo transfer. Where there is one, `lmp` does not count.
    embryo_age : int or array-like, optional
        The embryo's age at transfer in days, usually 3 or 5. Every transfer needs it.

    Returns
    -------
    Timestamp or Series
        A Series for anything but single dates. A blank gives NaT, as does, with a warning, text
        that is no date.

    See Also
    --------
    redate : Weigh this date against a scan.

    Examples
    --------
    >>> from sklearn_prenatal.standards import due_date
    >>> print(due_date("2025-01-01").date(), due_date(transfer="2025-01-20", embryo_age=5).date())
    2025-10-08 2025-10-08
    """
    if transfer is None and (lmp is None or embryo_age is not None):
        raise ValueError("A due date needs lmp, or transfer and embryo_age.")
    given: dict[str, Any] = {"lmp": lmp, "transfer": transfer, "embryo_age": embryo_age}
    rows = _as_rows(given)
    due = _due_days(_read_days(rows, ["lmp", "transfer"]), rows["embryo_age"])
    dates = pd.Series(_as_dates(due), rows.index, name="edd")
    return dates if any(map(np.ndim, given.values())) else dates.iloc[0]


def redate(
    lmp: ArrayLike | None,
    scan_date: ArrayLike,
    *,
    scan_ga: ArrayLike | None = None,
    transfer: ArrayLike | None = None,
    embryo_age: ArrayLike | None = None,
    formula: str = "auto",
    unit: str | None = None,
    ga_format: AgeFormat = "auto",
    **sizes: ArrayLike,
) -> pd.DataFrame:
    """Choose between the menstrual due date and a scan's, by ACOG's rule.

    The scan's date is taken if it differs by more than 5 days up to 8+6 weeks, 7 days to 15+6,
    10 days to 21+6, 14 days to 27+6 and 21 days later. The menstrual age picks the limit. An IVF
    pregnancy is never redated. Give each pregnancy's earliest scan.

    Parameters
    ----------
    lmp, scan_date : date, str or array-like
        The first day of the last menstrual period, blank where unknown, and the day of the scan.
    scan_ga : float, str or array-like, optional
        The age that the scan gave, in weeks or as ``"12+3"``. Give this or `sizes`.
    transfer, embryo_age : optional
        As for :func:`due_date`.
    formula, unit, **sizes : optional
        As for :func:`estimate_gestational_age`, such as ``crl=60``.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        How to read a `scan_ga` of 12.3.

    Returns
    -------
    DataFrame
        One row per pregnancy: `edd`; `dated_by`, which is "lmp", "scan" or "ivf"; `redated`, which
        is missing where there were not two dates to compare; `difference_days`, by which the scan
        makes the fetus older; and `tolerance_days`. A scan before the period or over 46 weeks after
        it gives no due date and a warning, since either date may be the mistyped one.

    See Also
    --------
    due_date : The date without a scan.
    estimate_gestational_age : The age by the scan alone.

    References
    ----------
    ACOG Committee Opinion 700 (2017). Obstetrics and Gynecology 129:e150.

    Examples
    --------
    >>> from sklearn_prenatal.standards import redate
    >>> redate("2025-01-01", "2025-03-26", crl=[60, 40])
             edd dated_by  redated  difference_days  tolerance_days
    0 2025-10-08      lmp    False                3               7
    1 2025-10-17     scan     True               -9               7
    """
    if scan_ga is None:
        check_sizes(sizes)
    elif sizes or formula != "auto" or unit is not None:
        raise ValueError("Give either scan_ga, or sizes with their formula and unit.")
    dates = {"lmp": lmp, "transfer": transfer, "scan_date": scan_date}
    rows = _as_rows(dates | {"embryo_age": embryo_age, "scan_ga": scan_ga} | sizes)
    days = _read_days(rows, list(dates))
    due, is_ivf = _due_days(days, rows["embryo_age"]), ~np.isnan(days["transfer"])
    expected = days["scan_date"] - due + _TERM_DAYS
    if scan_ga is None:
        read = read_arguments({name: rows[name] for name in sizes}, unit=unit or "mm")
        weeks = date_scans(formula, read | {"ga": expected / 7}, unit)
    else:
        weeks = read_arguments({"ga": rows["scan_ga"]}, ga_format=ga_format)["ga"]
    scan_due = days["scan_date"] - np.rint(7 * weeks) + _TERM_DAYS

    is_impossible = (expected < 0) | (expected > 7 * MEASURES["ga"].highest)
    if is_impossible.any():
        warn(
            f"{is_impossible.sum()} scans are dated outside their pregnancy, and give no due date. "
            f"The first rows: {rows.index[is_impossible][:5].tolist()}.",
            InvalidValueWarning,
        )
        due, scan_due = np.where(is_impossible, np.nan, [due, scan_due])
    return _choose(due, scan_due, expected, is_ivf).set_axis(rows.index)


def _choose(due: NDArray, scan_due: NDArray, expected: NDArray, is_ivf: NDArray) -> pd.DataFrame:
    difference = due - scan_due
    limits = np.take(list(_TOLERANCES.values()), np.digitize(expected, list(_TOLERANCES)) - 1)
    tolerance = np.where(np.isnan(difference) | is_ivf, np.nan, limits)
    is_redated = abs(difference) > tolerance
    by_scan = is_redated | np.isnan(due)
    chosen = np.where(by_scan, scan_due, due)
    dated_by = pd.Series(np.select([by_scan, is_ivf], ["scan", "ivf"], "lmp"))
    return pd.DataFrame(
        {
            "edd": _as_dates(chosen),
            "dated_by": dated_by.mask(np.isnan(chosen)),
            "redated": pd.Series(is_redated, dtype="boolean").mask(np.isnan(difference)),
            "difference_days": pd.Series(difference).astype("Int64"),
            "tolerance_days": pd.Series(tolerance).astype("Int64"),
        }
    )


def _as_rows(arguments: dict[str, Any]) -> pd.DataFrame:
    """Put arguments side by side as they were typed, repeating single values."""
    columns = {name: pd.Series(v).array if np.ndim(v) else v for name, v in arguments.items()}
    lengths = {name: len(column) for name, column in columns.items() if np.ndim(column)}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The arguments have different lengths: {lengths}.")
    index = shared_index(*arguments.values())
    return pd.DataFrame(
        columns, range(max(lengths.values(), default=1)) if index is None else index
    )


def _read_days(rows: pd.DataFrame, names: list[str]) -> dict[str, NDArray]:
    read = read_dates({name: rows[name] for name in names})
    if faults := [
        f"{is_text.sum()} in {name!r}, such as {rows[name][is_text].iloc[0]!r}"
        for name, (_, is_text) in read.items()
        if is_text.any()
    ]:
        warn(
            f"Cells that are no date were treated as missing: {'; '.join(faults)}.",
            InvalidValueWarning,
        )
    return {name: days for name, (days, _) in read.items()}


def _due_days(days: dict[str, NDArray], embryo_age: pd.Series) -> NDArray:
    age, is_ivf = read_scores(embryo_age, "embryo_age"), ~np.isnan(days["transfer"])
    if not np.isin(age[is_ivf], _EMBRYO_DAYS).all():
        raise InvalidValueError(
            "Every transfer needs embryo_age, in whole days from 1 to 7: 5 for most blastocysts."
        )
    return np.where(is_ivf, days["transfer"] + _FROM_CONCEPTION - age, days["lmp"] + _TERM_DAYS)


def _as_dates(days: NDArray) -> pd.DatetimeIndex:
    return pd.to_datetime(days, unit="D").as_unit("s")
