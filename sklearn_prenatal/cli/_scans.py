"""From a file of scans to each pregnancy's weights and ages."""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._warnings import collect_warnings
from ..datasets import make_fetal_growth
from ..fetal import EFWTransformer
from ..tables import DATES, Table, abridged, column_name, pivot_scans, subject_ids
from ._files import how_columns_are_read, read_file, with_flags

_BIOMETRY = ("bpd", "ofd", "hc", "ac", "mad", "apad", "tad", "fl")
_OF_THE_BIRTH = ("ga_delivery", "birth_weight")
_DATES = set(DATES) - {"blood_date", "maternal_dob"}


class Cohort(NamedTuple):
    """Checked weights and ages, and in words how they were reached."""

    X: pd.DataFrame
    births: pd.Series
    columns: pd.DataFrame
    notes: list[str]


def read_cohort(options: argparse.Namespace) -> Cohort:
    """Read the command's file, or simulate a cohort if it has none."""
    if options.file is None:
        scans = with_flags(make_fetal_growth(random_state=0), options)
    else:
        scans = read_file(options)
    sizes = ("efw",) if scans.has("efw") else _BIOMETRY
    needed = ("efw",) if scans.has("efw") else ("ac", "fl", "hc", "bpd")
    scans.refuse_near_misses(["ga", *needed, *_OF_THE_BIRTH], known=options.id or ())
    ids = [scans.names[scans.position(name)] for name in options.id or _find_ids(scans)]
    measures = {"ga", *sizes, *_OF_THE_BIRTH, *_DATES}
    read = {
        name: column_name("_".join(filter(None, column[:2])), column.visit)
        for position, (name, column) in enumerate(zip(scans.names, scans.columns, strict=True))
        if column.measure in measures and scans.role(position) != "dismissed"
    }
    with collect_warnings() as problems:
        table = _one_row_each(scans, ids, read)
        notes = [f"{len(scans):,} rows hold {len(table):,} pregnancies."]
        if sizes == _BIOMETRY:
            weights = EFWTransformer(unit=options.unit, ga_format="decimal")
            table = weights.fit_transform(table)
            notes.append(f"Fetal weights are estimated by the formula {weights.formula_}.")
        X, births = _weights_and_ages(Table(table, ga_format="decimal"))
    notes += dict.fromkeys(map(str, problems))
    if n_halves := np.sum(
        X.filter(regex=r"^ga(_\d+)?$").isna().to_numpy() != X.filter(like="efw").isna().to_numpy()
    ):
        notes.append(f"{n_halves:,} scans lack an age or a weight, and are not used.")
    return Cohort(X, births, how_columns_are_read(scans, [*ids, *read]), notes)


def _find_ids(scans: Table) -> list[str]:
    """Name the id column, or the columns that only together tell the pregnancies apart."""
    names = subject_ids(scans)
    if not names:
        names = [name for p, name in enumerate(scans.names) if scans.role(p) == "id"]
        names = [name for name in names if scans.column(name).dropna().duplicated().any()]
        if len(names) != 1 or scans.measure(names[0]) == "visit":
            raise ValueError(
                "No column is plainly the pregnancy's id. Name it with --id. The columns are "
                f"{abridged(scans.names)}."
            )
    ids = scans.frame[names]
    n_pregnancies = len(ids.drop_duplicates())
    return next(([name] for name in names if ids[name].nunique(False) == n_pregnancies), names)


def _one_row_each(scans: Table, ids: list[str], read: dict[str, str]) -> pd.DataFrame:
    """Give the columns that are read the library's names, and each pregnancy one row."""
    frame = scans.frame[[*ids, *read]]
    for measure in {scans.measure(name) for name in read}:
        scans.locate(measure)  # refuses two columns for one measure, by their own names
    if scans.visits("ga") == [None]:
        return pivot_scans(frame, ids, columns=read, ga_format=scans.ga_format)
    if frame.duplicated(ids).any():
        raise ValueError(f"The scans are numbered columns, but {ids} repeats. Keep one row each.")
    table = scans.like(frame)
    ages = [name for name in read if table.measure(name).startswith("ga")]
    numbers = {n: table.in_unit(p := table.position(n), table.unit_of(p)[1]) for n in ages}
    return frame.assign(**numbers).rename(columns=read).set_index(ids)


def _weights_and_ages(table: Table) -> tuple[pd.DataFrame, pd.Series]:
    """Check every value once, so that each problem is told once."""
    read = table.read(["ga", "efw"], list(filter(table.has, _OF_THE_BIRTH)))
    columns = {"ga_delivery": read.get("ga_delivery", np.nan)}
    for at, visit in enumerate(table.visits("ga", "efw")):
        columns |= {column_name(name, visit): read[name][:, at] for name in ("ga", "efw")}
    index = table.frame.index
    births = pd.Series(read.get("birth_weight", np.nan), index, name="birth_weight_g")
    return pd.DataFrame(columns, index), births
