"""What a column's name means: ``<measure>[_<unit>][_<visit>]``, in ordinary English."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ._synonyms import FILLERS, SYNONYMS, WORDS
from ._vocabulary import (
    AGES,
    DATES,
    MEASURES,
    UNKNOWN_BEFORE_BIRTH,
    Column,
    column_name,
    unit_name,
    units_of,
)

type Renames = tuple[tuple[str, str | None], ...]

WEEKS_DOT_DAYS = "weeks.days"
_USUAL_WORD = {other: word for word, others in WORDS.items() for other in others.split()}
_WEEKS_AND_DAYS = re.compile(r"\b(w|wks?|weeks?) (and )?(d|days?)\b")
# How to fill the column in, or a concentration's unit, which the medians check for themselves.
_HINT = re.compile(
    r"\b(y n|yes no|m f|dd mm yy(yy)?|mm dd yy(yy)?|yyyy mm dd|[mnpuk\u03bc]?(iu|u|g|mol) [md]?l)\b"
)
_SCAN_WORDS = {"scan", "visit", "fetal"}

_NUMBER = "(id|number|code|key)"
_PERSON = "(pregnancy|preg|patient|pat|pt|subject|subj|study|participant|maternal|woman|person"
_PERSON += "|fetus|baby|twin)"
_SUBJECT_ID = re.compile(
    rf"{_PERSON} ?{_NUMBER}|id {_PERSON}|case ?id|(hospital|nhs|case|medical record) number"
    r"|id|pid|mrn|uhid|subject|patient|participant|pregnancy|maternal|fetus"
)
_ID = re.compile(
    rf"(.* )?({_NUMBER}|identifier|barcode|accession|uid|uuid|index|row|serial|name|unnamed)"
    r"|id .*|(sample|lab|record|row)(id|no)|blood|batch|plate|well|run|seq|sequence"
)
_NO_ID = re.compile(r"\w.* (index|code)")  # a body mass index, or a coded category
_DATE = re.compile(
    r"(.* )?(date|datetime|timestamp|dob)( .*)?"
    r"|((blood|scan|birth|delivery|calendar|test) )?(month|year|quarter|weekday)"
    r"( (blood|scan|birth|delivery|test))?"
)
_BIRTH = re.compile(
    r"(.* )?(birth|birthweight|bw|delivery|born|preterm|pre term|s?ptb\d*|premature|prematurity"
    r"|sga\d*|lga\d*|lbw|vlbw|macrosomia|apgar\d*|nicu|stillbirth|stillborn|livebirth|outcome"
    r"|caesarean|cesarean|karyotype)( .*)?|(is |full )?term"
)
_EARLIER = re.compile(r"\b(previous|prior|history|maternal|paternal)\b")


@lru_cache(maxsize=4096)
def normalise(name: str) -> str:
    """Drop case and punctuation, so that ``AC (mm)`` is ``ac_mm``."""
    return re.sub(r"[\s_()\[\].,\-\ufeff]+", "_", name.casefold()).strip("_")


def words_of(name: str) -> list[str]:
    """Split a name at punctuation and at the capitals of ``BirthWeight``."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    text = " ".join(re.findall(r"[^\W_]+", spaced.casefold().replace("\u03b2", " beta ")))
    return _WEEKS_AND_DAYS.sub(WEEKS_DOT_DAYS, _HINT.sub("", text)).split()


def usual_words(words: Sequence[str]) -> list[str]:
    """Spell each word in one way, and drop those that say nothing."""
    usual = [_USUAL_WORD.get(word, word) for word in words if word not in FILLERS]
    return " ".join(usual).replace("ga age", "ga").split()


def _keys(words: Sequence[str]) -> tuple[str, ...]:
    usual = usual_words(words)
    return "".join(words), "".join(usual), " ".join(sorted(set(usual)))


_MEASURE_OF = {
    key: measure
    for measure, (own, *others) in SYNONYMS.items()
    for spelling in (own, *others, *(f"{other} {own}" for other in others))  # Femur length (FL)
    for key in _keys(spelling.split())
}


def _look_up(words: Sequence[str]) -> str | None:
    for key in _keys(words):
        if key in _MEASURE_OF:
            return _MEASURE_OF[key]
    if _SCAN_WORDS & set(usual := usual_words(words)):  # GA at scan, fetal AC
        measure = _look_up([word for word in usual if word not in _SCAN_WORDS])
        return measure if measure and Column(measure).per_scan else None
    if "mom" in words and (measure := _look_up([word for word in words if word != "mom"])):
        return f"{measure}_mom"
    return None


def _recognise(words: list[str]) -> Column | None:
    if words and (glued := re.fullmatch(r"([a-z]+)(\d+)", words[0])) and glued[1] in MEASURES:
        words = [*glued.groups(), *words[1:]]  # AC2
    numbers = [word for word in words[1:] if word.isdecimal()]
    visit = int(numbers[0]) if len(numbers) == 1 else None
    words = [word for word in words if [word] != numbers]
    if measure := _look_up(words):
        return Column(measure, None, visit)
    for at, unit in enumerate(map(unit_name, words)):
        before = words[: at - 1] if words[at - 1 : at] == ["in"] else words[:at]
        measure = _look_up([*before, *words[at + 1 :]])
        if measure and (unit in units_of(measure) or (unit == WEEKS_DOT_DAYS and measure in AGES)):
            return Column(measure, unit, visit)
    return None


@lru_cache(maxsize=8192)
def parse_name(name: str) -> Column:
    """Split a column name into measure, unit and visit."""
    if column := _recognise(words_of(name)):
        return column
    stem, _, last = normalise(name).rpartition("_")
    return Column(stem, None, int(last)) if stem and last.isdecimal() else Column(normalise(name))


def is_known(measure: str) -> bool:
    """Tell whether the vocabulary has a measure."""
    return measure.removesuffix("_mom") in SYNONYMS


def _phrase(measure: str) -> str:
    return " ".join(usual_words(words_of(measure)))


@lru_cache(maxsize=8192)
def is_subject_id(measure: str) -> bool:
    """Tell whether a name identifies a pregnancy or a person, and not a site or a sample."""
    return bool(_SUBJECT_ID.fullmatch(_phrase(measure)))


@lru_cache(maxsize=8192)
def role_of(measure: str) -> str:
    """Call a measure an "id", a "date" or a fact of the "birth", or else return ""."""
    if measure in DATES:
        return "date"
    if measure in (*UNKNOWN_BEFORE_BIRTH, "delivery_mode"):
        return "birth"
    if is_known(measure):
        return "id" if measure == "visit" else ""
    phrase = _phrase(measure)
    if is_subject_id(measure) or (_ID.fullmatch(phrase) and not _NO_ID.fullmatch(phrase)):
        return "id"
    if _DATE.fullmatch(phrase):
        return "date"
    return "birth" if _BIRTH.fullmatch(phrase) and not _EARLIER.search(phrase) else ""


def apply_renames(names: Sequence[str], renames: Mapping[str, str | None]) -> dict[int, str | None]:
    """Give the new name of each column that `renames` names, whole or without its visit."""
    targets = {normalise(str(source)): target for source, target in renames.items()}
    present = set(map(normalise, names))
    renamed: dict[int, str | None] = {}
    for position, whole in enumerate(map(normalise, names)):
        stem, _, visit = whole.rpartition("_")
        if whole in targets:
            renamed[position] = targets[whole]
        # Beside `wt`, pandas writes a second `wt` as `wt.1`, which is then no visit.
        elif visit.isdecimal() and stem in targets and stem not in present:
            target = targets[stem]
            renamed[position] = None if target is None else column_name(target, int(visit))
    return renamed


class Header(NamedTuple):
    """The columns of a table, and for each measure and visit the positions that claim it."""

    columns: tuple[Column, ...]
    positions: dict[str, dict[int | None, list[int]]]
    dismissed: frozenset[int]
    plans: dict[Any, Any]  # the requests already planned for this header


@lru_cache(maxsize=256)
def parse_header(names: tuple[str, ...], renames: Renames) -> Header:
    """Parse a header. A renamed column displaces one that happens to bear its new name."""
    renamed = apply_renames(names, dict(renames)) if renames else {}
    columns = tuple(parse_name(renamed.get(p) or name) for p, name in enumerate(names))
    claimed = {(columns[p].measure, columns[p].visit) for p, name in renamed.items() if name}
    positions: dict[str, dict[int | None, list[int]]] = {}
    dismissed = set()
    for position, (measure, _, visit) in enumerate(columns):
        if renamed.get(position) or (position not in renamed and (measure, visit) not in claimed):
            positions.setdefault(measure, {}).setdefault(visit, []).append(position)
        else:
            dismissed.add(position)
    return Header(columns, positions, frozenset(dismissed), {})
