"""Findings and categories, in the words that request forms use."""

import re
from collections.abc import Container, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...tables import Fault, Table, normalise, parse_name, read_yes_no, tidy_labels
from .._notes import Kind, Note, note_if, note_of

# What "normal" means depends on the finding: a normal nasal bone is present.
_FINDINGS = {
    "nasal_bone": {"normal": 1.0, "abnormal": 0.0},
    "reversed_a_wave": {"normal": 0.0, "abnormal": 1.0, "reversed": 1.0},
    "tricuspid_regurgitation": {"normal": 0.0, "abnormal": 1.0, "negative": 0.0, "positive": 1.0},
}
_DENIALS = {"nil", "neg", "negative"}
_OTHER = "other"
_SYNONYMS = {
    "ethnicity": {
        "white": "caucasian white_british white_irish white_european white_other other_white",
        "afro_caribbean": "black african black_african black_caribbean black_british black_other "
        "african_american black_african_american black_or_african_american african_caribbean "
        "afrocaribbean black_or_black_british",
        "south_asian": "indian pakistani bangladeshi",
        "east_asian": "chinese japanese korean oriental",
        "mixed": "mixed_race mixed_other",
        _OTHER: "any_other_ethnic_group other_ethnic_group other_ethnic_groups "
        "asian asian_or_asian_british hispanic latina arab middle_eastern",
        "": "not_stated declined prefer_not_to_say",
    },
    "smoker": {
        "no": "non_smoker nonsmoker never never_smoked ex ex_smoker former former_smoker stopped",
        "yes": "smoker current current_smoker",
    },
    "ivf": {"no": "spontaneous natural", "yes": "ivf icsi"},
    "nulliparous": {"no": "parous multiparous", "yes": "nulliparous"},
    "analyser": {"kryptor": "brahms_kryptor"},
}
_DONOR_EGG = re.compile(r"don(or|ated)_(egg|oocyte|embryo|dob)s?|(egg|oocyte)_don(or|ation)")
_SINGLETON = {None, "1", "1.0", "one", "single", "singleton"}


def read_finding(cells: pd.Series, name: str) -> tuple[NDArray, list[Note]]:
    """Read a finding as 1 where it is present, 0 where it is absent and NaN otherwise."""
    (values, strange), measure = read_yes_no(cells), parse_name(name).measure
    if measure == "nasal_bone" and cells.dtype.kind not in "fiub":
        strange = strange | _says(cells, {"none"})  # no bone, or no assessment?
    if strange.any():
        codes, labels = tidy_labels(cells)
        words = _FINDINGS.get(measure, {})
        values = np.where(
            strange, np.array([words.get(w or "", np.nan) for w in labels])[codes], values
        )
        strange = strange & np.isnan(values)
    return values, _unreadable(cells, name, strange, "not present/absent, yes/no or 1/0")


def read_offsets(
    cells: pd.Series, name: str, levels: Mapping[str, float], is_measured: NDArray
) -> tuple[NDArray, list[Note]]:
    """What each row's category adds to a marker's median. A blank or "other" adds 0."""
    codes, labels = tidy_labels(cells)
    answers = read_yes_no(pd.Series(labels, dtype=object))[0]
    known = {normalise(level): offset for level, offset in levels.items()}
    synonyms = _SYNONYMS.get(parse_name(name).measure, {})
    usual = {word: level for level, words in synonyms.items() for word in words.split()}
    keys = []
    for label, answer in zip(labels, answers, strict=True):
        key = {1.0: "yes", 0.0: "no"}.get(answer) or normalise(label or "")
        keys.append(key if key in known else usual.get(key, _census_group(label, usual, key)))
    offsets = np.array([({"": 0.0, _OTHER: 0.0} | known).get(key, np.nan) for key in keys])[codes]
    strange = np.isnan(offsets)
    notes = _unreadable(cells, name, strange, f"not one of {list(levels)} or 'other'")
    for key, kind, state in [("", Kind.ASSUMED, "blank"), (_OTHER, Kind.DOUBTFUL, "'other'")]:
        if key not in known:
            rows = np.array([own == key for own in keys])[codes] & is_measured
            notes += note_if(name, rows, kind, f"is {state}, so the MoMs are not adjusted for it")
    return np.where(strange, 0.0, offsets), notes


def _census_group(label: str | None, usual: Mapping[str, str], key: str) -> str:
    """The group of a label such as "Asian or Asian British - Indian", if its parts agree."""
    parts = [normalise(part) for part in re.split(r" - |: ", label or "")]
    groups = {usual.get(part, part) for part in parts} & {*usual.values()}
    groups = groups - {_OTHER} or groups
    return groups.pop() if len(groups) == 1 else key


def _says(cells: pd.Series, words: Container[str | None]) -> NDArray:
    codes, labels = tidy_labels(cells)
    return np.array([label in words for label in labels])[codes]


def is_not_singleton(cells: pd.Series) -> NDArray:
    """Mark every number of fetuses but one, in figures or in words; a blank counts as one."""
    return ~_says(cells, _SINGLETON)


def is_not_denied(cells: pd.Series) -> NDArray:
    """Mark every answer but no and a blank, since a history such as "T21 in 2019" is a yes."""
    values, strange = read_yes_no(cells)
    return (values == 1) | (strange & ~_says(cells, _DENIALS))


def has_donor_egg(table: Table) -> NDArray | None:
    """Mark the rows that `ivf` or a column such as "Donor egg" marks; None without either."""
    marks = [
        is_not_denied(table.frame.iloc[:, position])
        for position, column in enumerate(table.columns)
        if _DONOR_EGG.fullmatch(column.measure) and table.role(position) != "dismissed"
    ]
    if table.has("ivf"):
        codes, labels = tidy_labels(table.column("ivf"))
        marks.append(np.array([bool(_DONOR_EGG.search(normalise(w or ""))) for w in labels])[codes])
    return np.any(marks, axis=0) if marks else None


def _unreadable(cells: pd.Series, name: str, rows: NDArray, cause: str) -> list[Note]:
    if not rows.any():
        return []
    return [note_of(Fault(name, name, rows, cause, repr(str(cells.iloc[rows.argmax()]))), name)]
