"""Showing how each column of a table is read."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ._ages import AgeFormat
from ._derived import DATES_FOR
from ._names import is_known
from ._synonyms import SYNONYMS
from ._table import Table
from ._vocabulary import AGES, DATES, MEASURES

_ROLES = {"id": "an identifier", "date": "a date", "birth": "a fact of the birth"}


def describe_columns(
    X: Any,
    *,
    columns: Mapping[str, str | None] | None = None,
    unit: str = "mm",
    ga_format: AgeFormat = "auto",
) -> pd.DataFrame:
    """Show how each column of a table is read, or that it is not.

    Parameters
    ----------
    X : DataFrame
        One row per scan or per pregnancy.
    columns, unit, ga_format
        As in :class:`Table`.

    Returns
    -------
    DataFrame
        One row per column. `read_as` is the library's name for it, or missing where a step reads
        it only if asked to by name. `unit` and `visit` complete that name. `given` counts the
        cells that are not blank, and `note` says which of them cannot be used, which ages a date
        gives, or which input an unread column resembles.

    See Also
    --------
    read_table : Read a table from a file.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal.tables import describe_columns
    >>> X = pd.DataFrame({"Gestational age": ["32+1"], "AC (cm)": [28.1], "FL_Rt": [61]})
    >>> described = describe_columns(X)
    >>> described["read_as"].tolist(), described.loc["FL_Rt", "note"]
    (['ga', 'ac', nan], 'not read; resembles fl')
    """
    table = Table(X, columns=columns, unit=unit, ga_format=ga_format)
    resembles = table.near_misses(SYNONYMS)
    rows = []
    for position, (name, column) in enumerate(zip(table.names, table.columns, strict=True)):
        role = table.role(position)
        is_read = is_known(column.measure) and role != "dismissed"
        if is_read:
            note = _note_of_read(table, position)
        elif name in resembles:
            note = f"not read; resembles {resembles[name]}"
        else:
            note = "dismissed" if role == "dismissed" else _ROLES.get(role, "not read")
        rows.append(
            {
                "read_as": column.measure if is_read else None,
                "unit": (is_read and table.unit_of(position)[0]) or None,
                "visit": column.visit if is_read else None,
                "given": table.frame.iloc[:, position].count(),
                "note": note,
            }
        )
    return pd.DataFrame(rows, pd.Index(table.names, name="column")).astype({"visit": "Int64"})


def _note_of_read(table: Table, position: int) -> str:
    name, measure = table.names[position], table.columns[position].measure
    if measure not in MEASURES and measure not in DATES:
        return ""
    try:
        table.read(values=[name], quiet=True)
    except ValueError as error:
        return str(error)
    notes = [f"plus {rest!r}" for rest, whole in table.added_to.items() if whole == name]
    if measure in AGES and measure in table.age_formats:
        notes.append(f"read as {table.age_formats[measure]}")
    derived = [age for age in DATES_FOR if table.has(age) and not table.has_column(age)]
    if ages := [age for age in derived if DATES_FOR[age][0] == measure]:
        notes.append(f"gives {ages[0]}")
    faults = table.inspect(values=[name])[1]
    notes += [
        f"{np.sum(f.rows)} {f.cause}, such as {f.example}" for f in faults if f.column == name
    ]
    return "; ".join(notes)
