"""Reading a table of newborns, whose columns are analytes and not numbered visits."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from ..tables import MEASURES, Table, column_name, fitted_columns, read_input

RECOGNISED = ("sex", "birth_weight", "hb_ratio")


def header(names: Sequence[str], columns: Any = None) -> Table:
    """Return a table with these names and no rows."""
    return Table(pd.DataFrame(columns=list(names)), columns=columns)


def keys(table: Table) -> list[str]:
    """Spell each name without case, unit or punctuation: ``C18:1`` is ``c18_1`` is ``C18.1``."""
    return [re.sub(r"[\W_]", "", column_name(c.measure, c.visit)) for c in table.layout.columns]


def find(wanted: Table, table: Table) -> list[int | None]:
    """Return where each column of `wanted` lies in `table`."""
    exact = {name: position for position, name in enumerate(table.names)}
    others: dict[str, list[int]] = {}
    for position, key in enumerate(keys(table)):
        if table.names[position] not in wanted.names:
            others.setdefault(key, []).append(position)
    found: list[int | None] = []
    for name, key in zip(wanted.names, keys(wanted), strict=True):
        claims = [exact[name]] if name in exact else others.get(key, [])
        if len(claims) > 1:
            twins = [table.names[position] for position in claims]
            raise ValueError(f"Duplicate columns: {twins} could all be {name!r}. Keep one.")
        found.append(claims[0] if claims else None)
    return found


def as_fitted(estimator: BaseEstimator, table: Table) -> Table:
    """Arrange a table as at fit. An absent ``C18_1`` must not pass for a missed visit of C18."""
    names = tuple(estimator.feature_names_in_)
    if table.names == names:
        return table
    fitted = header(names, estimator.columns)
    sources = find(fitted, table)
    if absent := [name for name, source in zip(names, sources, strict=True) if source is None]:
        raise ValueError(
            f"The table lacks {absent[:12]}{'...' * (len(absent) > 12)}, which it had at fit. "
            "For a laboratory that does not measure them, see newborn.refit_for_laboratory."
        )
    # A measure keeps its present name for now, since that states its unit.
    present = [
        table.names[source] if column.measure in MEASURES and source is not None else name
        for name, column, source in zip(names, fitted.layout.columns, sources, strict=True)
    ]
    frame = table.frame.take(sources, axis=1).set_axis(present, axis=1)
    table = Table(frame, columns=estimator.columns, on_invalid=estimator.on_invalid)
    return fitted_columns(table, names)


def read_newborns(estimator: BaseEstimator, X: Any, *, reset: bool) -> Table | NDArray:
    """Read an estimator's input, as a table with the fitted columns or as an array."""
    table = read_input(estimator, X, reset=reset)
    if not isinstance(table, Table):
        if reset and len(estimator.covariates):
            raise ValueError("covariates are names, so X must be a table with named columns.")
        return table
    if reset:
        _refuse_the_target(table, covariate_positions(table, estimator.covariates))
        return table
    if table.names == tuple(estimator.feature_names_in_):
        return table
    if not any(map(header(estimator.feature_names_in_, estimator.columns).has, RECOGNISED)):
        # Nothing marked the training table as one of newborns, so scikit-learn's rule holds.
        validate_data(estimator, table.frame, reset=False, skip_check_array=True)
    return as_fitted(estimator, table)


def _refuse_the_target(table: Table, covariates: list[int]) -> None:
    for position, key in enumerate(keys(table)):
        spelt_out = re.match("gest.*(age|week|day)", key) and position not in covariates
        if spelt_out or table.layout.columns[position].measure in ("ga", "ga_delivery"):
            raise ValueError(
                f"Column {table.names[position]!r} is a gestational age, which is the target. "
                "Take it out of X and pass it as y."
            )


def covariate_positions(table: Table, covariates: Sequence[str] | str) -> list[int]:
    """Locate the columns named as covariates."""
    names = [covariates] if isinstance(covariates, str) else covariates
    return [table.position(name) for name in names]


def roles(table: Table, covariates: Sequence[str] | str) -> list[str]:
    """Call each column one of `RECOGNISED`, a "covariate" or an "analyte"."""
    found = ["analyte"] * len(table.names)
    for position in covariate_positions(table, covariates):
        found[position] = "covariate"
    for role in filter(table.has, RECOGNISED):
        found[table.position(role)] = role
    return found


def read_numbers(table: Table, positions: Sequence[int], *, ranges: bool) -> list[NDArray]:
    """Return columns as floats in their own units, which may be views of the caller's data.

    A column of finite floats is not copied, so a national cohort is held in memory only once.
    """
    series = [column for _, column in table.frame.items()]
    numbers, doubtful = {}, {}
    for position in positions:
        dtype = series[position].dtype
        has_range = table.layout.columns[position].measure in MEASURES
        if isinstance(dtype, np.dtype) and dtype.kind in "fiub" and not (ranges and has_range):
            numbers[position] = np.asarray(series[position].to_numpy(), dtype=float)
            if not np.isinf(numbers[position]).any():
                continue
        doubtful[position] = ranges or not has_range
    for check in set(doubtful.values()):
        names = {p: table.names[p] for p in doubtful if doubtful[p] == check}
        read = table.read(values=list(names.values()), check=check)
        for position, name in names.items():
            numbers[position] = read.pop(name) / table.unit_of(position)[1]
            numbers[position][np.isinf(numbers[position])] = np.nan
    return [numbers[position] for position in positions]
