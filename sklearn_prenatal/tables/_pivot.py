"""From one row per scan to one row per pregnancy."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_scalar

from ..exceptions import MissingDataWarning
from ._cells import is_blank, read_labels, spell_sex, tidy_text
from ._table import Table
from ._vocabulary import AGES, column_name, normalise, translate

MAX_VISITS = 100


def pivot_scans(
    scans: Any,
    id: str,
    *,
    columns: Mapping[str, str] | None = None,
    per_scan: Sequence[str] = (),
    windows: Sequence[tuple[float, float]] | None = None,
    max_visits: int | None = None,
    ga_format: str = "auto",
) -> pd.DataFrame:
    """Turn a table of scans into a table of pregnancies.

    Each pregnancy's scans are ordered by `ga` and numbered from 1, so that ``ac_mm`` becomes
    ``ac_mm_1``, ``ac_mm_2`` and so on. Ages such as ``38+5`` become numbers. One warning counts
    the rows left out: those without an id, exact repeats, and those cut by the options below.

    Parameters
    ----------
    scans : DataFrame
        One row per scan, with a `ga` column.
    id : str
        The column, or index level, that identifies the pregnancy. It becomes the index, sorted.
    columns : dict, optional
        The user's own names, mapped to the vocabulary. The result bears the new names.
    per_scan : list of str, default=()
        Columns outside the vocabulary that change from scan to scan. Any other must be constant
        within a pregnancy, though it may be blank in some rows.
    windows : list of (start, stop), optional
        Number the visits by these ranges of weeks, `stop` excluded, so that a column means the
        same for every pregnancy. Of several scans in a window, the one nearest its middle stays.
    max_visits : int, optional
        Give exactly this many visits, at most 100. Of more, the latest dated ones stay.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        See :func:`~sklearn_prenatal.tables.parse_gestational_age`.

    Returns
    -------
    DataFrame
        One row per pregnancy. A missed visit is NaN.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal import pivot_scans
    >>> scans = pd.DataFrame({"id": [7, 7, 8], "ga": [32, 20, 21], "ac": [280, 150, 161]})
    >>> pivot_scans(scans, id="id").reset_index()
       id  ga_1   ac_1  ga_2   ac_2
    0   7  20.0  150.0  32.0  280.0
    1   8  21.0  161.0   NaN    NaN
    """
    if max_visits is not None:
        check_scalar(max_visits, "max_visits", Integral, min_val=1, max_val=MAX_VISITS)
    if isinstance(scans, pd.DataFrame) and id in scans.index.names:
        scans = scans.reset_index(id, drop=id in scans.columns)
    given = Table(scans, columns=columns, ga_format=ga_format)
    table = _renamed(given, columns or {})
    id_position = given.position(id)
    listed = {
        given.position(name) for name in ([per_scan] if isinstance(per_scan, str) else per_scan)
    }
    varying = [p for p, c in enumerate(table.layout.columns) if c.per_scan or p in listed]
    constant = [p for p in range(len(table.names)) if p not in {*varying, id_position}]
    _refuse_numbered(table, varying)
    frame, weeks = _with_numeric_ages(table)

    pregnancy, ids = _identify(frame.iloc[:, id_position])
    if not len(ids):
        raise ValueError(f"The table has no rows with a value in {id!r}.")
    dropped = {"without an id": int(frame[pregnancy < 0].notna().any(axis=1).sum())}
    measured = frame.iloc[:, varying]
    rows = np.flatnonzero((pregnancy >= 0) & measured.notna().any(axis=1).to_numpy())
    rows, dropped["that repeat another"] = _in_order(rows, pregnancy, weeks, measured)
    if windows is None:
        visit, n_visits = _number_visits(pregnancy[rows], weeks[rows], ids, max_visits)
        dropped["beyond max_visits"] = int((visit < 0).sum())
    else:
        visit, n_visits = _window_visits(pregnancy[rows], weeks[rows], windows, max_visits)
        dropped["outside the windows, or sharing one"] = int((visit < 0).sum())
    slots = np.full((n_visits, len(ids)), -1)
    slots[visit[visit >= 0], pregnancy[rows][visit >= 0]] = rows[visit >= 0]

    wide = {
        column_name(table.names[position], number): _take(frame.iloc[:, position], slot, float)
        for number, slot in enumerate(slots, start=1)
        for position in varying
    }
    if clashes := [table.names[p] for p in constant if table.names[p] in wide]:
        raise ValueError(f"Columns {clashes} are already numbered by visit. Rename or drop them.")
    wide |= _per_pregnancy(frame.iloc[:, constant], pregnancy, ids)
    if counts := [f"{count} {cause}" for cause, count in dropped.items() if count]:
        warnings.warn(f"Rows were left out: {'; '.join(counts)}.", MissingDataWarning, stacklevel=2)
    # Copying joins the columns into a few blocks, which makes every later step faster.
    return pd.DataFrame(wide, index=ids.rename(table.names[id_position]), copy=True)


def _renamed(table: Table, columns: Mapping[str, str]) -> Table:
    present = {normalise(name) for name in table.names}
    if unknown := [name for name in columns if normalise(str(name)) not in present]:
        raise ValueError(f"`columns` names {unknown}, which the table does not have.")
    names = pd.Index([translate(name, columns) or name.strip() for name in table.names])
    if names.has_duplicates:
        raise ValueError(f"Duplicate columns: {names[names.duplicated()].tolist()}. Keep one.")
    return Table(table.frame.set_axis(names, axis=1), ga_format=table.ga_format)


def _with_numeric_ages(table: Table) -> tuple[pd.DataFrame, NDArray]:
    """Rewrite the ages as numbers in their column's unit, and also return the scans' weeks."""
    frame = table.frame.copy(deep=False)
    for age in filter(table.has, AGES):
        position = table.position(age)
        if frame.dtypes.iloc[position].kind not in "fiu" or table.ga_format == "weeks.days":
            frame.isetitem(position, table.in_unit(position, table.unit_of(position)[1]).array)
    return frame, table.read(values=["ga"], quiet=True)["ga"]


def _refuse_numbered(table: Table, varying: list[int]) -> None:
    """Refuse ``ac_2`` in a table of scans, where it would pass through unread as ``ac_2_1``."""
    columns = table.layout.columns
    numbered = [p for p in varying if columns[p].per_scan and columns[p].visit is not None]
    if numbered:
        raise ValueError(
            f"Columns {[table.names[p] for p in numbered]} are already numbered. pivot_scans takes "
            "one row per scan and one column per measure: average repeats, or keep one."
        )


def _identify(column: pd.Series) -> tuple[NDArray, pd.Index]:
    """Number the pregnancies in the order of their ids; a blank id gets -1."""
    codes, ids = pd.factorize(column, sort=column.dtype.kind != "O")
    if column.dtype.kind != "O":
        return codes, ids
    typed = [None if is_blank(value) else value for value in ids.tolist()]
    if any(isinstance(value, str) for value in typed):  # 7 beside "7 " is one pregnancy
        typed = [
            v.strip() if isinstance(v, str) else v if v is None else tidy_text(v) for v in typed
        ]
    merged, ids = pd.factorize(pd.Index(typed), sort=True)
    return np.append(merged, -1)[codes], ids


def _in_order(
    rows: NDArray, pregnancy: NDArray, weeks: NDArray, measured: pd.DataFrame
) -> tuple[NDArray, int]:
    """Sort rows by pregnancy and age, breaking ties by content, and drop exact repeats."""
    rows = rows[np.lexsort((weeks[rows], pregnancy[rows]))]
    age = np.nan_to_num(weeks[rows], nan=np.inf)
    ties_previous = np.append(False, (np.diff(pregnancy[rows]) == 0) & (age[1:] == age[:-1]))
    if not ties_previous.any():
        return rows, 0
    tied = np.flatnonzero(ties_previous | np.roll(ties_previous, -1))
    content = pd.util.hash_pandas_object(measured.iloc[rows[tied]], index=False).to_numpy()
    order = np.lexsort((content, np.cumsum(~ties_previous)[tied]))
    rows[tied], content = rows[tied][order], content[order]
    repeats = tied[ties_previous[tied] & (content == np.roll(content, 1))]
    return np.delete(rows, repeats), len(repeats)


def _number_visits(
    pregnancy: NDArray, weeks: NDArray, ids: pd.Index, max_visits: int | None
) -> tuple[NDArray, int]:
    counts = np.bincount(pregnancy, minlength=len(ids))
    n_visits = max_visits or max(int(counts.max()), 1)
    if n_visits > MAX_VISITS:
        raise ValueError(
            f"Pregnancy {ids[counts.argmax()]} has {n_visits} scans; the limit is {MAX_VISITS}. "
            "Check the id column, or pass max_visits."
        )
    # Undated scans sort last, but are the first to go.
    kept = np.empty(len(pregnancy), dtype=bool)
    by_worth = np.lexsort((~np.isnan(weeks), pregnancy))
    kept[by_worth] = np.arange(len(pregnancy)) >= (np.cumsum(counts) - n_visits)[pregnancy]
    n_kept = np.minimum(counts, n_visits)
    visit = np.cumsum(kept) - 1 - (np.cumsum(n_kept) - n_kept)[pregnancy]
    return np.where(kept, visit, -1), n_visits


def _window_visits(
    pregnancy: NDArray,
    weeks: NDArray,
    windows: Sequence[tuple[float, float]],
    max_visits: int | None,
) -> tuple[NDArray, int]:
    edges = np.asarray(windows, dtype=float)
    if edges.shape[1:] != (2,) or (np.diff(edges.ravel()) < 0).any() or max_visits is not None:
        raise ValueError(
            "windows must be (start, stop) pairs of weeks, in order and not overlapping, "
            "and cannot be combined with max_visits."
        )
    window = np.searchsorted(edges[:, 0], weeks, side="right") - 1
    inside = np.flatnonzero((window >= 0) & (weeks < edges[window, 1]))
    nearest_first = inside[
        np.argsort(abs(weeks - edges.mean(axis=1)[window])[inside], kind="stable")
    ]
    slot = (pregnancy * len(edges) + window)[nearest_first]
    kept = nearest_first[np.unique(slot, return_index=True)[1]]
    visit = np.full(len(weeks), -1)
    visit[kept] = window[kept]
    return visit, len(edges)


def _take(column: pd.Series, rows: NDArray, integers_as: type | None = None) -> Any:
    """Pick rows, -1 giving a blank."""
    if integers_as is not None and column.dtype.kind in "iu":
        column = column.astype(integers_as)
    values = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    return pd.api.extensions.take(values, rows, allow_fill=True)


def _per_pregnancy(frame: pd.DataFrame, pregnancy: NDArray, ids: pd.Index) -> dict[str, Any]:
    """Take each pregnancy's one value from columns that should be constant within it."""
    values, conflicts = {}, {}
    for name, column in frame.items():
        if column.dtype.kind == "O":
            codes, labels = read_labels(column)
            content = pd.factorize(np.array([spell_sex(label) for label in labels]))[0][codes]
        else:
            content = pd.factorize(column)[0]
        rows = np.flatnonzero((content >= 0) & (pregnancy >= 0))
        first = np.full(len(ids), -1)
        first[pregnancy[rows[::-1]]] = rows[::-1]
        differs = content[rows] != content[first[pregnancy[rows]]]
        if differs.any():
            conflicts[name] = ids[pregnancy[rows[differs.argmax()]]]
        values[name] = _take(column, first)
    if conflicts:
        raise ValueError(
            f"Columns {list(conflicts)} change within a pregnancy, such as "
            f"{next(iter(conflicts.values()))}. Correct them, drop them, or list them in per_scan."
        )
    return values
