"""Which columns are markers, and the checks of them that are particular to screening."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from ..._warnings import warn
from ...exceptions import ExtrapolationWarning, InvalidValueError, MissingDataWarning, UnitError
from ...tables import (
    CENSORED,
    MEASURES,
    SERUM_MARKERS,
    Fault,
    Table,
    column_name,
    fitted_columns,
    parse_name,
    read_yes_no,
    role_of,
)
from .._markers import analyte, is_mom
from .._notes import LIKE_A_MOM, Kind, Note, note_of, outside_range

AFFECTED_MOMS = (0.2, 2.5)  # the span of median MoMs, where no parameters say better
CATEGORIES = ("ethnicity", "smoker", "ivf", "nulliparous", "analyser")  # which shift medians
KNOWN_MOMS = tuple(f"{name}_mom" for name in ("nt", *SERUM_MARKERS))
A_BATCH = 5  # fewer pregnancies are judged one by one
LOWEST_LIKELY_MOM, HIGHEST_LIKELY_MOM = 0.01, 20
HIGHEST_POSSIBLE_MOM = 200
_ROWS_TO_JUDGE = 10_000  # a larger column's scale shows in an even sample of it
_OUT_OF_RANGE = "out of range"
_CONTEXT = re.compile(
    r"((maternal|egg)_)?(age|weight)(_.*)?|(ga|gest(ation(al)?)?|crl|prior)(_.*)?"
    r"|n_fetuses|previous_trisomy|analyser|sonographer"
)
_RISK_INPUTS = (
    *("maternal_age", "maternal_dob", "egg_age", "n_fetuses", "previous_trisomy", "prior"),
    *("crl", "crl_blood", "ga", "ga_blood", "scan_date", "blood_date", "edd", "lmp"),
    "maternal_weight",
    *CATEGORIES,
    *("nt", "fetal_heart_rate", "nasal_bone", "reversed_a_wave", "tricuspid_regurgitation"),
    *SERUM_MARKERS,
    *KNOWN_MOMS,
)


def plain_name(table: Table, position: int) -> str:
    """A column's name in the library's spelling, after the user's renaming and without its unit."""
    measure, _, visit = table.columns[position]
    return column_name(measure, visit)


def plain_names(table: Table, names: Iterable[str] | str) -> list[str]:
    """The plain names of the columns that a user has listed."""
    names = [names] if isinstance(names, str) else names
    listed = [plain_name(table, table.position(name)) for name in names]
    if twice := sorted({name for name in listed if listed.count(name) > 1}):
        raise ValueError(f"Markers {twice} are listed twice.")
    return listed


def holds(table: Table, name: str) -> bool:
    """Whether the table has column `name`, under any spelling or by way of its dates."""
    measure, _, visit = parse_name(name)
    if table.has(measure) and (visit is None or visit in table.visits(measure)):
        return True
    return table.find(name) is not None


def candidate_markers(table: Table) -> list[str]:
    """The MoMs and other columns of numbers, but for ids, dates, the birth and a test's context."""
    candidates = []
    for position in range(len(table.names)):
        name = plain_name(table, position)
        measure = analyte(name)[0]
        if table.role(position) or role_of(measure) or _CONTEXT.fullmatch(measure):
            continue
        if is_mom(name) or not _is_text(table.frame.iloc[:, position]):
            candidates.append(name)
    return candidates


def _is_text(column: pd.Series) -> bool:
    if column.dtype.kind not in "OUT":
        return column.dtype.kind not in "fiub"
    # A marker with a few typing slips is still a marker, and reading it names them.
    cells = pd.Series(column.dropna().unique()).astype(str)
    return not cells.str.match(r"\s*[-+<>]?\s*\.?\d|True$|False$").mean() >= 0.5


def is_finding(column: pd.Series) -> bool:
    """Whether a column holds only yes and no, in any spelling, and blanks."""
    if read_yes_no(column.iloc[:20])[1].any():  # which spares reading a long column of numbers
        return False
    values, strange = read_yes_no(column)
    return not strange.any() and not np.isnan(values).all()


def as_at_fit(transformer: BaseEstimator, table: Table, optional: Sequence[str] = ()) -> Table:
    """Arrange a table as at fit, but drop nothing that a risk model would use or question."""
    keep = list(_RISK_INPUTS)
    if table.names != tuple(getattr(transformer, "feature_names_in_", table.names)):
        keep += map(table.measure, table.near_misses(_RISK_INPUTS))
    return fitted_columns(transformer, table, optional=optional, keep=keep)


def warn_of_other_visits(table: Table, markers: Iterable[str]) -> None:
    """A marker's parameters are for one visit, so its values at any other cannot be used."""
    known = {parse_name(name) for name in markers}
    numbered = {column.measure for column in known if column.visit is not None}
    if not numbered:
        return
    if others := [
        table.names[position]
        for position, column in enumerate(table.columns)
        if column.measure in numbered
        and column._replace(unit=None) not in known
        and table.role(position) != "dismissed"
        and table.frame.iloc[:, position].notna().any()
    ]:
        warn(f"{others} were left out: there are no parameters for them.", MissingDataWarning)


def allow_zeros_in_arrays(table: Table) -> None:
    """In an array without names a zero is missing, and a negative value scikit-learn's error."""
    if not table.is_named:
        if (table.frame.to_numpy() < 0).any():
            raise InvalidValueError("Negative values in data: markers and gestations are positive.")
        table.on_invalid = "warn"


def inspect_numbers(
    table: Table, names: Iterable[str], markers: Collection[str]
) -> tuple[dict[str, NDArray], list[Fault]]:
    """Read columns without raising for a cell. Each fault's `measure` is the name asked for.

    Only `markers` may be given as a limit, such as ``<0.1``. A very thin NT is kept.
    """
    names = list(dict.fromkeys(names))
    if not names:
        return {}, []
    values, found = table.inspect(values=names, censored=True)
    faults = []
    asked = {_typed_name(table, name): name for name in names} if found else {}
    for fault in found:
        name, rows = asked.get(fault.column, fault.measure), fault.rows
        if fault.cause == CENSORED and name not in markers and name in values:
            values[name][rows] = np.nan
            fault = fault._replace(cause="a limit, not a number")
        elif fault.measure == "nt" and fault.cause.startswith(_OUT_OF_RANGE):
            typed = _as_typed(table, name)
            thin = rows & (typed > 0) & (typed < MEASURES["nt"].lowest)
            np.copyto(values[name], typed, where=thin)
            rows = rows & ~thin
        if rows.any():
            faults.append(fault._replace(measure=name, rows=rows))
    return values, faults


def _typed_name(table: Table, name: str) -> str:
    position = table.find(name)
    return name if position is None else table.names[position]


def notes_of_cells(
    table: Table, values: Mapping[str, NDArray], faults: Iterable[Fault]
) -> Iterator[Note]:
    """The faults of `inspect_numbers` as notes, with the range and any unit that would fit."""
    for fault in faults:
        name = fault.measure
        measure = MEASURES.get(parse_name(name).measure)
        if fault.cause == _OUT_OF_RANGE and measure and name in values:
            typed = _as_typed(table, name)
            yield from outside_range(note_of(fault, name), typed, (measure.lowest, measure.highest))
        else:
            yield note_of(fault, name)


def _as_typed(table: Table, name: str) -> NDArray:
    """A column's numbers, whether possible or not, and NaN for its text."""
    unchecked = table.like(table.frame)
    unchecked.checks_ranges = False
    return unchecked.inspect(values=[name], censored=True)[0][name]


def refuse_bad_columns(table: Table, notes: Iterable[Note], numbers: Iterable[str]) -> None:
    """Raise where the input layer would: for a column that is mostly text, or in another unit."""
    faulty = {note.input for note in notes if note.kind in (Kind.UNUSABLE, Kind.IMPLAUSIBLE)}
    if names := [name for name in faulty & {*numbers} if table.find(name) is not None]:
        table.read(values=sorted(names), quiet=True)


def discard(
    values: NDArray, rows: NDArray, name: str, cause: str, at: NDArray | None = None
) -> list[Fault]:
    """Turn `rows` of a marker into NaN, and say why; `at` holds their gestations, if to blame."""
    if not rows.any():
        return []
    first = rows.argmax()
    example = f"{values[first]:g}" if at is None else f"the one at {at[first]:g}"
    values[rows] = np.nan
    return [Fault(name, parse_name(name).measure, rows, cause, example)]


def discard_undated(
    values: NDArray, name: str, crl: NDArray, dated_by: str, crl_range: Sequence[float]
) -> list[Fault]:
    """Discard the values whose crown-rump length is blank or outside `crl_range`."""
    low, high = crl_range
    undated = ~((crl >= low) & (crl <= high) | np.isnan(values))
    return discard(values, undated, name, f"needs a {dated_by!r} of {low:g} to {high:g} mm", crl)


def report_faults(table: Table, faults: Iterable[Fault]) -> None:
    """Raise or warn, as the table's `on_invalid` says."""
    table.report(fault.describe(table.frame.index) for fault in faults)


def _warn_extreme(what: str) -> None:
    advice = "They were kept as extreme values; check their unit, and whether they are MoMs"
    warn(f"{what}. {advice}.", ExtrapolationWarning)


def check_multiples(
    name: str,
    ratios: NDArray,
    usual: tuple[float, float],
    cohort: list[NDArray],
    *,
    is_raw: bool = False,
) -> None:
    """Refuse a column of MoMs that is on the wrong scale, or that holds an impossible one."""
    refuse_wrong_scale(name, ratios, usual, cohort, is_raw=is_raw)
    if (highest := np.fmax.reduce(ratios, initial=0)) > HIGHEST_POSSIBLE_MOM:
        raise InvalidValueError(
            f"{name!r} holds a value of {highest:.3g} times the median, which is impossible. "
            "Does the column mix units, or raw values with MoMs?"
        )
    if highest > HIGHEST_LIKELY_MOM:
        count = np.count_nonzero(ratios > HIGHEST_LIKELY_MOM)
        _warn_extreme(f"{count} values of {name!r} are over {HIGHEST_LIKELY_MOM} MoM")


def refuse_wrong_scale(
    name: str,
    ratios: NDArray,
    usual: tuple[float, float],
    cohort: list[NDArray],
    *,
    is_raw: bool = False,
    fewest: int = 1,
) -> None:
    """Refuse a column whose multiples of the median are, on the whole, nothing like `usual`.

    The fewer the pregnancies, the further their median may stray; under `fewest` it is not judged.
    """
    if len(ratios) < fewest:
        return
    if step := len(ratios) // _ROWS_TO_JUDGE:
        sample = ratios[::step].copy()
        if np.mean(np.isnan(sample)) < 0.9:
            ratios, cohort = sample, [column[::step] for column in cohort]
    low, high = usual[0] / 1.4, usual[1] * 1.4
    most = max(np.count_nonzero(ratios > high), np.count_nonzero(ratios < low))
    if most == 0 or most <= np.count_nonzero(known := ~np.isnan(ratios)) / 2:
        return
    if (size := count_pregnancies(cohort, known)) < fewest:
        return
    slack, median = 14 ** (1 / np.sqrt(size)), np.median(ratios[known])
    too_low = median < low / slack and (is_raw or size >= 10)
    if too_low or median > min(high * slack, np.inf if is_raw else HIGHEST_LIKELY_MOM):
        raise UnitError(_wrong_scale(name, median, is_raw))
    if fewest == 1 and (median > 10 or (is_raw and median < 0.1)):  # rare, but real, in one woman
        _warn_extreme(f"Most values of {name!r} are about {median:.2g} times the median")


def like_a_mom(name: str, values: NDArray, moms: NDArray) -> list[Fault]:
    """Mark concentrations that are very low, but would be usual as MoMs, as an hCG of 2.5 is."""
    if not (rows := moms < 0.1).any():
        return []
    rows &= (
        (values > 15 * moms) & (values > 0.3) & (values < HIGHEST_LIKELY_MOM)
    )  # a median over 15
    return [Fault(name, name, rows, LIKE_A_MOM, "")] if rows.any() else []


def count_pregnancies(cohort: list[NDArray], rows: NDArray) -> int:
    """Rows count only if every column varies, so one woman's sweep of a marker is no cohort."""
    if len(rows) == 1:
        return 1
    return min(filter(None, (_n_distinct(column[rows]) for column in cohort)), default=0)


def _n_distinct(values: NDArray) -> int:
    return len(pd.unique(values[~np.isnan(values)]))


def _wrong_scale(name: str, median: float, is_raw: bool) -> str:
    if is_raw:
        return (
            f"{name!r} is typically {median:.3g} times its expected median, so it is in another "
            "unit, from another assay, or already a MoM (name such a column with '_mom')."
        )
    return (
        f"{name!r} should hold multiples of the median, near 1, but its median is {median:.3g}. "
        "Convert raw values with MoMTransformer. For one pregnancy whose MoM really is over "
        f"{HIGHEST_LIKELY_MOM}, enter {HIGHEST_LIKELY_MOM}."
    )
