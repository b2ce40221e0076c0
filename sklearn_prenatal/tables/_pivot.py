"""From one row per scan to one row per pregnancy."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._validation import NONE, integer
from .._warnings import warn
from ..exceptions import AmbiguousDateError, MissingDataWarning
from ._ages import AgeFormat
from ._categories import spell_sex, tidy_labels
from ._dates import as_datetimes
from ._derived import dates_of
from ._names import apply_renames
from ._table import Table
from ._targets import identify
from ._vocabulary import AGES, MEASURES, Column, column_name

MAX_VISITS = 100
# Our own allowance for measuring one fetus twice: the larger of an amount and a share.
_REPEATS_AGREE_WITHIN = {
    "ac": (15, 0.07),
    "hc": (15, 0.06),
    "bpd": (5, 0.07),
    "fl": (5, 0.09),
    "crl": (7, 0.12),
    "efw": (40, 0.16),
}


def pivot_scans(
    scans: Any,
    id: str | Sequence[str],
    *,
    columns: Mapping[str, str | None] | None = None,
    per_scan: Sequence[str] = (),
    windows: Sequence[tuple[float, float]] | None = None,
    max_visits: int | None = None,
    ga_format: AgeFormat = "auto",
) -> pd.DataFrame:
    """Turn a table of scans into a table of pregnancies.

    Each pregnancy's scans are ordered by `ga` and numbered from 1, so that ``ac_mm`` becomes
    ``ac_mm_1``, ``ac_mm_2`` and so on. Ages such as ``38+5`` become numbers, and dates give
    the ages that the table lacks. One warning counts the rows left out: those without an id, exact
    repeats, and those cut by the options below.

    Parameters
    ----------
    scans : DataFrame
        One row per scan, with a gestational age, or with its date and a due date.
    id : str or list of str
        The column, or index level, that identifies the pregnancy. It becomes the index, sorted.
        Twins need one each, as from ``["mother", "fetus"]``.
    columns : dict, optional
        Your own column names, mapped to the library's. The result bears the new names, and lacks
        those mapped to None.
    per_scan : list of str, default=()
        Further columns that change from scan to scan. Any other must be constant
        within a pregnancy, though it may be blank in some rows.
    windows : list of (start, stop), optional
        Number the visits by these ranges of weeks, `stop` excluded, so that a column means the
        same for every pregnancy. Of several scans in a window, the one nearest its middle stays.
    max_visits : int, optional
        Give exactly this many visits, at most 100. Of more, the latest dated ones stay.
    ga_format : {"auto", "decimal", "weeks.days"} or dict, default="auto"
        How to read an age of 38.6; see :class:`~sklearn_prenatal.tables.Table`.

    Returns
    -------
    DataFrame
        One row per pregnancy. A missed visit is NaN.

    See Also
    --------
    sklearn_prenatal.tables.read_table : Read the scans from a file.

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
    (integer(1, MAX_VISITS) | NONE).check("max_visits", max_visits)
    id_names = [id] if isinstance(id, str) else list(id)
    if isinstance(scans, pd.DataFrame):
        for name in set(id_names) & set(scans.index.names):
            scans = scans.reset_index(name, drop=name in scans.columns)
    given = Table(scans, columns=columns, ga_format=ga_format)
    given.refuse_unused_renames()
    table = _with_numeric_ages(given)
    id_positions = [given.position(name) for name in id_names]
    listed = {given.position(n) for n in ([per_scan] if isinstance(per_scan, str) else per_scan)}
    names, dismissed = _new_names(table)
    kept = [p for p in range(len(names)) if p not in {*id_positions, *dismissed}]
    varying = [p for p in kept if table.columns[p].per_scan or p in listed]
    constant = [p for p in kept if p not in varying]
    _refuse_numbered(table, varying)
    frame, weeks = table.frame.set_axis(names, axis=1), table.read(values=["ga"], quiet=True)["ga"]

    pregnancy, ids = _number_pregnancies(frame.iloc[:, id_positions])
    dropped = {"without an id": int(frame[pregnancy < 0].notna().any(axis=1).sum())}
    measured = frame.iloc[:, varying]
    rows = np.flatnonzero((pregnancy >= 0) & measured.notna().any(axis=1).to_numpy())
    rows, dropped["that repeat another"] = _in_order(rows, pregnancy, weeks, measured)
    _refuse_twins(table, rows, pregnancy, weeks, ids)
    if windows is None:
        visit, n_visits = _number_visits(pregnancy[rows], weeks[rows], ids, max_visits)
        dropped["beyond max_visits"] = int((visit < 0).sum())
    else:
        visit, n_visits = _window_visits(pregnancy[rows], weeks[rows], windows, max_visits)
        dropped["outside the windows, or sharing one"] = int((visit < 0).sum())
    slots = np.full((n_visits, len(ids)), -1)
    slots[visit[visit >= 0], pregnancy[rows][visit >= 0]] = rows[visit >= 0]

    wide = {
        column_name(names[position], number): _take(frame.iloc[:, position], slot, float)
        for number, slot in enumerate(slots, start=1)
        for position in varying
    }
    if clashes := [names[p] for p in constant if names[p] in wide]:
        raise ValueError(f"Columns {clashes} are already numbered by visit. Rename or drop them.")
    wide |= _per_pregnancy(table, frame.iloc[:, constant], pregnancy, ids)
    if counts := [f"{count} {cause}" for cause, count in dropped.items() if count]:
        warn(f"Rows were left out: {'; '.join(counts)}.", MissingDataWarning)
    # Copying joins the columns into a few blocks, which makes every later step faster.
    result = pd.DataFrame(wide, index=ids, copy=True)
    return Table(result, ga_format=ga_format if ga_format == "decimal" else "auto").as_given(result)


def _new_names(table: Table) -> tuple[list[str], set[int]]:
    """Apply the user's renaming, and find the columns that it dismisses."""
    renamed = apply_renames(table.names, dict(table.renames))
    names = [renamed.get(p) or name.strip() for p, name in enumerate(table.names)]
    dismissed = {p for p in range(len(names)) if table.role(p) == "dismissed"}
    kept = pd.Index([name for p, name in enumerate(names) if p not in dismissed])
    if kept.has_duplicates:
        raise ValueError(f"Duplicate columns: {kept[kept.duplicated()].tolist()}. Keep one.")
    return names, dismissed


def _with_numeric_ages(table: Table) -> Table:
    """Rewrite the ages as numbers and the dates as dates, and add the ages that only dates give.

    What cannot be read stays as it is, for the step that needs it to report.
    """
    frame = table.frame.copy(deep=False)
    with suppress(AmbiguousDateError):  # raised again below, if an age depends on these dates
        for position, (days, unreadable) in dates_of(table).items():
            frame.isetitem(position, as_datetimes(frame.iloc[:, position], days, unreadable).array)
    for age in filter(table.has_column, AGES):
        position = table.position(age)
        weeks = table.in_unit(position, table.unit_of(position)[1])
        if not np.array_equal(weeks, frame.iloc[:, position]):
            frame.isetitem(position, weeks.array)
    table = Table(frame, columns=dict(table.renames), ga_format="decimal")
    lacking = [age for age in ("ga", "ga_delivery") if not table.has_column(age)]
    return table.like(table.with_ages(lacking)[0].frame)


def _refuse_numbered(table: Table, varying: list[int]) -> None:
    """Refuse ``ac_2`` in a table of scans, where it would pass through unread as ``ac_2_1``."""
    columns = table.columns
    numbered = [p for p in varying if columns[p].per_scan and columns[p].visit is not None]
    if numbered:
        raise ValueError(
            f"Columns {[table.names[p] for p in numbered]} are already numbered. pivot_scans takes "
            "one row per scan and one column per measure: average repeats, or keep one."
        )


def _number_pregnancies(id_columns: pd.DataFrame) -> tuple[NDArray, pd.Index]:
    """Number the pregnancies in the order of their ids; a row without one gets -1."""
    codes, levels = zip(*(identify(column) for _, column in id_columns.items()), strict=True)
    if not len(levels[0]):
        raise ValueError(f"The table has no rows with a value in {id_columns.columns[0]!r}.")
    if len(levels) == 1:
        return codes[0], levels[0].rename(id_columns.columns[0])
    # Only the first part is required, since a singleton often has no fetus number.
    known, pregnancy = codes[0] >= 0, np.full(len(id_columns), -1)
    parts = pd.DataFrame(np.transpose(codes)[known])
    pregnancy[known] = parts.groupby(list(parts)).ngroup()
    distinct = parts.iloc[np.unique(pregnancy[known], return_index=True)[1]]
    return pregnancy, pd.MultiIndex(levels, distinct.to_numpy().T, names=id_columns.columns)


def _refuse_twins(
    table: Table, rows: NDArray, pregnancy: NDArray, weeks: NDArray, ids: pd.Index
) -> None:
    """Refuse two scans of one id on one day that differ by more than a repeat measurement does."""
    same_day = np.flatnonzero((np.diff(pregnancy[rows]) == 0) & (np.diff(weeks[rows]) < 1e-6))
    measures = list(filter(table.has, _REPEATS_AGREE_WITHIN))
    if not (len(same_day) and measures):
        return
    pairs = table.like(table.frame.iloc[np.append(rows[same_day], rows[same_day + 1])])
    for measure, sizes in pairs.inspect(values=measures)[0].items():
        first, second = sizes.reshape(2, -1)
        least, share = _REPEATS_AGREE_WITHIN[measure]
        if (apart := abs(first - second) > np.maximum(least, share * (first + second) / 2)).any():
            at = apart.argmax()
            raise ValueError(
                f"Pregnancy {ids[pregnancy[rows[same_day[at]]]]} has two scans on one day, with "
                f"{measure} {first[at]:g} and {second[at]:g}, so they are likely twins. Give each "
                "fetus an id, as with id=['mother', 'fetus'], or drop the wrong scan."
            )


def _in_order(
    rows: NDArray, pregnancy: NDArray, weeks: NDArray, measured: pd.DataFrame
) -> tuple[NDArray, int]:
    """Sort rows by pregnancy and age, breaking ties by content, and drop exact repeats."""
    key = 64 * pregnancy[rows] + np.nan_to_num(weeks[rows], nan=63)  # no age reaches 63 weeks
    order = np.argsort(key, kind="stable")
    rows, ties_previous = rows[order], np.append(False, np.diff(key[order]) == 0)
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


def _per_pregnancy(
    table: Table, frame: pd.DataFrame, pregnancy: NDArray, ids: pd.Index
) -> dict[str, Any]:
    """Take each pregnancy's one value from columns that should be constant within it."""
    values, conflicts = {}, {}
    for name, column in frame.items():
        if column.dtype.kind in "OUT":
            codes, labels = tidy_labels(column)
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
        others = set(table.names) - {str(name) for name in conflicts}
        table.refuse_near_misses([m for m in MEASURES if Column(m).per_scan], known=others)
        raise ValueError(
            f"Columns {list(conflicts)} change within a pregnancy, such as "
            f"{next(iter(conflicts.values()))}. Correct them, drop them, or list them in per_scan. "
            "Twins, and a woman's several pregnancies, need an id each."
        )
    return values
