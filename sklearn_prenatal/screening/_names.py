"""What column names and class labels mean to a screening model."""

import re
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..tables import Table, column_name, normalise, parse_name

_NOT_MARKERS = re.compile(
    r"(maternal_)?(age|weight)(_.*)?|(ga|gestation|gestational_age|crl|prior)(_.*)?"
    r"|birth_weight|(.*_)?id|index|unnamed:?"
)
_UNAFFECTED = re.compile(
    r"0(_0)?|false|no|none|neg(ative)?|euploid|normal|healthy|controls?|unaffected|(not?|non)_.*"
)
_SERUM = re.compile(r"papp_?a|(free_|total_)?(b|beta_?)?hcg|afp|ue3|inhibin(_?a)?|plgf")
_TRISOMIES = {"t21": "21|down", "t18": "18|edward", "t13": "13|patau"}
TRISOMIES = tuple(_TRISOMIES)


def is_mom(name: str) -> bool:
    """Whether a column such as ``pappa_mom`` or ``pappa_mom_2`` holds multiples of the median."""
    return parse_name(name).measure.endswith("_mom")


def analyte(name: str) -> tuple[str, int | None]:
    """What a column measures, whether raw or as a MoM, and at which visit."""
    measure, _, visit = parse_name(name)
    return measure.removesuffix("_mom"), visit


def is_nt(name: str) -> bool:
    """Whether a column holds nuchal translucency, raw or as a MoM."""
    return analyte(name)[0] == "nt"


def is_concentration(name: str) -> bool:
    """Whether a column is named after a serum marker of screening."""
    return _SERUM.fullmatch(analyte(name)[0]) is not None


def find_marker(name: str, markers: Iterable[str]) -> str:
    """The marker that `name` refers to, in any case and with or without ``_mom``."""
    markers = list(markers)
    for marker in [name] * (name in markers) + markers:
        if analyte(marker) == analyte(name):
            return marker
    raise ValueError(f"{name!r} is not one of the model's markers, {markers}.")


def plain_name(table: Table, position: int) -> str:
    """A column's name after the user's renaming, in lower case and without its unit."""
    measure, _, visit = table.layout.columns[position]
    return column_name(measure, visit)


def listed_columns(table: Table, names: Iterable[str] | str) -> list[str]:
    """The plain names of the columns that a user has listed."""
    names = [names] if isinstance(names, str) else names
    listed = [plain_name(table, table.position(name)) for name in names]
    if twice := sorted({name for name in listed if listed.count(name) > 1}):
        raise ValueError(f"Markers {twice} are listed twice.")
    return listed


def has_measure(table: Table, name: str) -> bool:
    """Whether the table holds the measure of column `name`, at any visit."""
    return name in table.names or table.has(parse_name(name).measure)


def has_column(table: Table, name: str) -> bool:
    """Whether the table holds column `name`, under any spelling."""
    measure, _, visit = parse_name(name)
    return name in table.names or (
        table.has(measure) and (visit is None or visit in table.locate(measure))
    )


def candidate_markers(table: Table) -> list[str]:
    """The MoM columns and the columns of numbers, but for age, gestation, weight and ids."""
    return [
        name
        for position, column in enumerate(table.layout.columns)
        if is_mom(name := plain_name(table, position))
        or not (_NOT_MARKERS.fullmatch(column.measure) or _is_text(table.frame.iloc[:, position]))
    ]


def _is_text(column: pd.Series) -> bool:
    if column.dtype.kind != "O":
        return column.dtype.kind not in "fiub"
    # A marker with a few typing slips is still a marker, and reading it names them.
    cells = pd.Series(column.dropna().unique()).astype(str)
    return not cells.str.match(r"\s*[-+<>]?\s*\.?\d|True$|False$").mean() >= 0.5


def trisomy_named(label: Hashable) -> str | None:
    """The trisomy that a class label such as ``"T18"`` or ``"Down syndrome"`` names, if any."""
    text = normalise(str(label))
    if _UNAFFECTED.fullmatch(text):
        return None
    return next((name for name, words in _TRISOMIES.items() if re.search(words, text)), None)


def find_unaffected(classes: NDArray, counts: NDArray, unaffected: Hashable) -> int:
    """The position of the unaffected class: as told, as its label says, or the commonest."""
    labels = classes.tolist()
    if unaffected is not None:
        if unaffected not in labels:
            raise ValueError(f"unaffected={unaffected!r} is not one of the labels, {labels}.")
        return labels.index(unaffected)
    texts = [normalise(str(label)) for label in labels]
    if len(set(texts)) < len(texts) and classes.dtype.kind in "OU":
        raise ValueError(f"Some labels differ only in case or spacing: {labels}. Spell them alike.")
    if named := [k for k, text in enumerate(texts) if _UNAFFECTED.fullmatch(text)]:
        return named[0]
    return int(np.argmax(counts * [trisomy_named(label) is None for label in labels]))
