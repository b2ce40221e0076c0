"""The table that describes a cohort: Ye's Table 1, Hawken's Table 3."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..tables import (
    MEASURES,
    AgeFormat,
    Table,
    read_yes_no,
    repeated_id,
    tidy_labels,
)
from ..tables._cells import Form, read_cells
from ._subgroups import MISSING, OVERALL, By, index_in_order, levels_of, subgroups

type Cell = Callable[[NDArray], str]  # from a group's row numbers to its text

_MOST_LEVELS = 50
_CODED = ("sex", "ethnicity", "sonographer", "analyser", "delivery_mode")


def _digits(values: NDArray) -> int:
    """Return the decimals that show a column's spread to three figures."""
    known = values[~np.isnan(values)]
    return max(2 - int(np.floor(np.log10(known.std()))), 0) if len(np.unique(known)) > 1 else 2


def _mean_and_sd(values: NDArray, digits: int, rows: NDArray) -> str:
    known = values[rows][~np.isnan(values[rows])]
    if len(known) < 2:
        return f"{known[0]:.{digits}f}" if len(known) else ""
    return f"{known.mean():.{digits}f} ({known.std(ddof=1):.{digits}f})"


def _quartiles(values: NDArray, digits: int, rows: NDArray) -> str:
    if not len(known := values[rows][~np.isnan(values[rows])]):
        return ""
    median, low, high = (f"{q:.{digits}f}" for q in np.quantile(known, [0.5, 0.25, 0.75]))
    return f"{median} ({low} to {high})"


def _count(marked: NDArray, among: NDArray, rows: NDArray) -> str:
    count, total = marked[rows].sum(), among[rows].sum()
    return f"{count} ({count / total:.1%})" if total else "0"


def _with_missing(cells: dict[str, Cell], known: NDArray) -> dict[str, Cell]:
    if known.all():
        return cells
    return cells | {f"{MISSING}, n (%)": partial(_count, ~known, np.ones_like(known))}


def _describe_numbers(values: NDArray, by_quartiles: bool) -> dict[str, Cell]:
    name, cell = ("median (IQR)", _quartiles) if by_quartiles else ("mean (SD)", _mean_and_sd)
    return _with_missing({name: partial(cell, values, _digits(values))}, ~np.isnan(values))


def _describe_levels(column: pd.Series) -> dict[str, Cell]:
    if column.nunique() > _MOST_LEVELS:
        raise ValueError(
            f"Column {column.name!r} is not all numbers, and has over {_MOST_LEVELS} different "
            f"values. Mend its text, or leave it out with columns={{{column.name!r}: None}}."
        )
    levels = levels_of(column, repr(column.name))
    marks = {level: np.isin(np.arange(len(column)), rows) for level, rows in levels.items()}
    known = ~marks.pop(MISSING, np.zeros(len(column), dtype=bool))
    cells: dict[str, Cell] = {
        f"{level}, n (%)": partial(_count, marked, known) for level, marked in marks.items()
    }
    return _with_missing(cells, known)


def _is_coded(numbers: NDArray) -> bool:
    """Tell whether numbers are at most two digits, as codes for yes and no are."""
    distinct = np.unique(numbers[~np.isnan(numbers)])
    return len(distinct) <= 2 and bool(np.isin(distinct, range(10)).all())


def _describe_other(column: pd.Series, measure: str, by_quartiles: bool) -> dict[str, Cell]:
    """Describe a column outside the vocabulary's measurements, by what its cells hold."""
    if measure in _CODED or isinstance(column.dtype, pd.CategoricalDtype):
        return _describe_levels(column)
    numbers, _, forms = read_cells(column, {})
    if (forms != Form.UNREADABLE).all() and (by_quartiles or not _is_coded(numbers)):
        # A result such as <0.1 counts at its limit.
        return _describe_numbers(np.where(np.isinf(numbers), np.nan, numbers), by_quartiles)
    answers, strange = read_yes_no(column)
    if strange.any() or "none" in tidy_labels(column)[1]:  # beside "yes", "none" is no blank
        return _describe_levels(column)
    known = ~np.isnan(answers)
    return _with_missing({"yes, n (%)": partial(_count, answers == 1, known)}, known)


def describe_cohort(
    X: pd.DataFrame,
    *,
    by: By | str = None,
    medians: Sequence[str] = (),
    columns: Mapping[str, str | None] | None = None,
    unit: str = "mm",
    ga_format: AgeFormat = "auto",
    on_invalid: str = "warn",
) -> pd.DataFrame:
    """Describe a cohort as a paper's first table does.

    Numbers get their mean and SD, in the column's own unit. A column of yes and no, or of 0 and 1,
    gets the count of yes. Words and pandas categories get a count for each value. Percentages are
    of the known values, and blanks have their own row. Ids and dates are not described, but the
    ages that the dates give are.

    Parameters
    ----------
    X : DataFrame
        One row per pregnancy or baby. Make numeric codes categories, with ``astype("category")``.
    by : str, array-like of shape (n,) or DataFrame, optional
        A column's name, each row's subgroup, or a column for each way of grouping.
    medians : list of str, default=()
        Skewed columns, which get their median and quartiles instead.
    columns : dict, optional
        Your column names, mapped to the package's, or to None to leave them out.
    unit : {"mm", "cm"}, default="mm"
        The unit of lengths whose column name states none.
    ga_format : {"auto", "decimal", "weeks.days"} or dict, default="auto"
        Whether an age of 38.5 is 38 and a half weeks or 38+5. The table has decimal weeks.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible values are counted as missing with a warning, or are an error.

    Returns
    -------
    DataFrame of str
        Indexed by ``characteristic`` and ``statistic``, with a column for ``"overall"`` and one
        for each group.

    See Also
    --------
    sklearn_prenatal.tables.describe_columns : How each column is read.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal.metrics import describe_cohort
    >>> X = pd.DataFrame({"Birthweight": [3000, 3400, 3800], "Smoker": ["no", "Yes", "no"]})
    >>> describe_cohort(X)["overall"].tolist()
    ['3', '3400 (400)', '1 (33.3%)']
    """
    table = Table(X, columns=columns, unit=unit, ga_format=ga_format, on_invalid=on_invalid)
    _check_table(table)
    table, faults = table.with_ages()
    table.report(fault.describe(table.frame.index) for fault in faults)
    skewed = {table.position(name) for name in ([medians] if isinstance(medians, str) else medians)}
    grouping = table.position(by) if isinstance(by, str) else None
    everyone = np.arange(len(table))
    by = by if grouping is None else table.frame.iloc[:, grouping]
    groups = {OVERALL: everyone, **subgroups(by, everyone, X=X)}

    shown = [p for p in range(len(table.names)) if p != grouping and table.role(p) in ("", "birth")]
    measured = [p for p in shown if table.columns[p].measure in MEASURES]
    numbers = dict(zip(measured, table.own_numbers(measured), strict=True))
    rows = {("Total", "n"): [str(len(group)) for group in groups.values()]}
    for p in shown:
        if p in numbers:
            cells = _describe_numbers(numbers[p], p in skewed)
        else:
            cells = _describe_other(table.frame.iloc[:, p], table.columns[p].measure, p in skewed)
        for statistic, cell in cells.items():
            rows[table.names[p], statistic] = [cell(group) for group in groups.values()]
    index = index_in_order(*zip(*rows, strict=True), names=["characteristic", "statistic"])
    return pd.DataFrame(list(rows.values()), index, list(groups))


def _check_table(table: Table) -> None:
    if not len(table):
        raise ValueError("The table has no rows (0 samples).")
    if name := repeated_id(table, np.arange(len(table))):
        raise ValueError(
            f"Several rows have the same {name!r}, and would be counted as different pregnancies. "
            f"Make one row of them with pivot_scans(scans, id={name!r}), or pass "
            f"columns={{{name!r}: None}} if they are different."
        )
