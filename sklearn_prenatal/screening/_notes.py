"""What there is to say about some rows of a table: told for the batch, or woman by woman."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._warnings import warn
from ..exceptions import ExtrapolationWarning, InvalidValueWarning, MissingDataWarning
from ..tables import CENSORED, MEASURES, Fault, Table, parse_name
from ._words import sentence


class Kind(Enum):
    """What a note means for the row's result."""

    UNUSABLE = auto()  # a cell that was given cannot be used: no result
    LACKING = auto()  # no age or no marker: no result
    UNSUITED = auto()  # a pregnancy that the parameters are not for: no result
    IMPLAUSIBLE = auto()  # more likely a slip than real: it may alarm, but not reassure
    AMBIGUOUS = auto()  # the same, but real in too many affected pregnancies for a warning
    DOUBTFUL = auto()
    TRUNCATED = auto()
    LEFT_OUT = auto()
    ASSUMED = auto()  # a blank that was taken as typical
    STATED = auto()  # which gestation or age was used, where the table gives two


NO_RESULT = (Kind.UNUSABLE, Kind.LACKING, Kind.UNSUITED)
LIKE_A_MOM = "under a tenth of its median"
_OF_BLANKS = {
    Kind.LEFT_OUT: "left out",
    Kind.ASSUMED: "taken as typical",
    Kind.LACKING: "no result in a report",
}
_UNITS = {"cm": "centimetres", "lb": "pounds", "g": "grams"}


class Note(NamedTuple):
    """A sentence about one input, and the mask of the rows for which it holds."""

    input: str
    rows: NDArray
    kind: Kind
    text: str
    allowed: Sequence[float] = (np.nan, np.nan)
    hint: str = ""
    fault: Fault | None = None  # the same in the input layer's terms, for an error message


def note_if(name: str, rows: NDArray, kind: Kind, predicate: str) -> list[Note]:
    """A note whose subject is the input `name`, if it holds for any row."""
    return [Note(name, rows, kind, sentence(name, predicate))] if rows.any() else []


def rows_with(notes: Iterable[Note], kinds: Sequence[Kind], size: int) -> NDArray:
    """Mark the rows that have a note of any of these kinds."""
    rows = np.zeros(size, bool)
    for note in notes:
        if note.kind in kinds:
            rows |= note.rows
    return rows


def note_of(fault: Fault, name: str) -> Note:
    """A fault of the cells of the input `name`, in a clinician's words."""
    if fault.cause == CENSORED:
        text = sentence(name, "was given as a limit, and counts as a result at that limit")
        return Note(name, fault.rows, Kind.TRUNCATED, text)
    if fault.cause == LIKE_A_MOM:
        return Note(
            name, fault.rows, Kind.AMBIGUOUS, sentence(name, f"is {LIKE_A_MOM}"), hint="MoM?"
        )
    text = sentence(name, f"cannot be used ({fault.cause})")
    return Note(name, fault.rows, Kind.UNUSABLE, text, fault=fault)


def outside_range(
    note: Note, values: NDArray, allowed: Sequence[float], why: str = ""
) -> Iterator[Note]:
    """Restate a note of `values` outside `allowed`, with a hint where another unit would fit."""
    measure = MEASURES.get(parse_name(note.input).measure)
    units = {"": 1.0} if measure is None else measure.units
    (low, high), rest = allowed, note.rows
    span = f"{low:g} to {high:g} {next(iter(units))}".strip()
    note = note._replace(text=sentence(note.input, f"is outside {span}{why}"), allowed=allowed)
    for unit, factor in list(units.items())[1:]:
        fits = rest & (values * factor >= low) & (values * factor <= high)
        if fits.any():
            yield note._replace(rows=fits, hint=f"{_UNITS.get(unit, unit)}?")
            rest = rest & ~fits
    if rest.any():
        yield note._replace(rows=rest)


def tell(table: Table, notes: Sequence[Note]) -> None:
    """Raise or warn of unusable cells, as `on_invalid` says, and warn of doubts and blanks."""
    if notes:
        table.report(_described_faults(notes, table.frame.index))
        _warn_of_doubts(notes)
        warn_of_blanks(notes, len(table))


def warn_of_no_result(notes: Sequence[Note], index: pd.Index) -> None:
    """Say why rows have no result, for an output that has no room for notes."""
    if faults := _described_faults(notes, index):
        warn(
            f"Rows with impossible values have no result: {'; '.join(faults)}.", InvalidValueWarning
        )
    _warn_of_doubts(notes)


def warn_of_blanks(notes: Sequence[Note], size: int) -> None:
    """Count each input's blanks, in one warning."""
    parts = []
    for kind, outcome in _OF_BLANKS.items():
        counts = {n.input: int(np.count_nonzero(n.rows)) for n in notes if n.kind is kind}
        if counts:
            parts.append(f"{_listed(counts)}: {outcome}")
    if parts:
        warn(f"Of {size} rows, some have blanks. {'; '.join(parts)}.", MissingDataWarning)


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(
        f"{name!r} in {count}" if name else f"every marker in {count}"
        for name, count in counts.items()
    )


def _described_faults(notes: Sequence[Note], index: pd.Index) -> list[str]:
    faults = {id(n.fault): n.fault for n in notes if n.fault and n.kind is Kind.UNUSABLE}
    return list(dict.fromkeys(fault.describe(index) for fault in faults.values()))


def _warn_of_doubts(notes: Sequence[Note]) -> None:
    doubts = [note for note in notes if note.kind in (Kind.UNSUITED, Kind.IMPLAUSIBLE)]
    if doubts:
        told = [f"In {np.count_nonzero(note.rows)} rows: {with_hint(note)}" for note in doubts]
        warn(f"{' '.join(told)} `report` tells which have no result.", ExtrapolationWarning)


def with_hint(note: Note) -> str:
    """A note's text, and its hint as a question."""
    return f"{note.text} Is it in {note.hint}" if note.hint else note.text
