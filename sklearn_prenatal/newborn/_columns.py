"""Which columns of a table of newborns are predictors, and where a later table holds them."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd
from sklearn.utils.validation import validate_data

from .._warnings import warn
from ..exceptions import PrenatalWarning
from ..tables import Table, abridged, normalise, read_input

RECOGNISED = ("sex", "birth_weight", "hb_ratio")
# Likeness to "ga" would also catch the enzymes GAA and GALT.
_LIKE_AN_AGE = re.compile(r"ga_.*|gest.*(age|week|day).*")


def roles(table: Table, covariates: Sequence[str] | str) -> list[str]:
    """Call each column one of `RECOGNISED`, "covariate" or "analyte", or as `Table.role` does."""
    found = [table.role(position) or "analyte" for position in range(len(table.names))]
    for name in [covariates] if isinstance(covariates, str) else covariates:
        found[table.position(name)] = "covariate"
    for role in filter(table.has, RECOGNISED):
        found[table.position(role)] = role
    return found


def _holds_words(column: pd.Series) -> bool:
    if column.dtype.kind in "fiub" or column.isna().all():
        return False
    return not any(re.search(r"\d", str(cell)) for cell in column.unique())


def read_training_table(estimator: Any, X: Any) -> Table:
    """Read the input of ``fit``, without ids, dates, facts of the birth and columns of words."""
    covariates = estimator.covariates
    table = read_input(estimator, X, reset=True, uses=("sex", "birth_weight"), known=covariates)
    found = roles(table, covariates)
    for name, (measure, _, _), role in zip(table.names, table.columns, found, strict=True):
        is_suspect = role in ("analyte", "birth") and _LIKE_AN_AGE.fullmatch(normalise(measure))
        if is_suspect or (measure in ("ga", "ga_delivery") and role != "dismissed"):
            raise ValueError(
                f"Column {name!r} is a gestational age, which is the target. "
                "Take it out of X and pass it as y."
            )
    for position, (_, column) in enumerate(table.frame.items()):
        if found[position] == "analyte" and _holds_words(column):
            found[position] = "words"
    if others := [table.names[p] for p, role in enumerate(found) if role in ("birth", "words")]:
        warn(
            f"{others} describe the birth or hold no numbers, and were left out. To use one, list "
            "it in covariates.",
            PrenatalWarning,
        )
    is_used = [role in (*RECOGNISED, "analyte", "covariate") for role in found]
    if not any(is_used):
        raise ValueError(f"None of {abridged(table.names)} is an analyte, sex or birth weight.")
    return table if all(is_used) else table.like(table.frame.loc[:, is_used])


def read_later_table(estimator: Any, X: Any, names: tuple[str, ...]) -> Table:
    """Read a fitted estimator's input, as the columns `names` that it chose at fit."""
    table = read_input(estimator, X, reset=False)
    if table.names == names:
        return table
    fitted = table.like(pd.DataFrame(columns=list(names)))
    if len(names) == estimator.n_features_in_ and not any(map(fitted.has, RECOGNISED)):
        # Nothing marked the training table as one of newborns, so scikit-learn's rule holds.
        validate_data(estimator, table.frame, reset=False, skip_check_array=True)
    return arrange_like(fitted, table)


def match_columns(wanted: Table, table: Table) -> list[int | None]:
    """Return where each column of `wanted` lies in `table`. ``C18_1`` is no visit of ``C18``."""
    sources = [table.find(name) for name in wanted.names]
    for position, (column, source) in enumerate(zip(wanted.columns, sources, strict=True)):
        if source is not None:
            found = table.columns[source]
            if found.measure == column.measure and found.visit != column.visit:
                sources[position] = None
    return sources


def arrange_like(fitted: Table, table: Table, optional: Collection[str] = ()) -> Table:
    """Give `table` the names, order and units of `fitted`. Absent `optional` columns are blank."""
    sources = dict(zip(fitted.names, match_columns(fitted, table), strict=True))
    if absent := [name for name in sources if sources[name] is None and name not in optional]:
        table.refuse_near_misses(filter(fitted.has, RECOGNISED), known=fitted.names)
        raise ValueError(
            f"The table lacks [{abridged(absent)}], which it had at fit. "
            "For a laboratory that does not measure them, see newborn.refit_for_laboratory."
        )
    frame = table.frame.set_axis(range(len(table.names)), axis=1)
    frame = frame.reindex(columns=[-1 if source is None else source for source in sources.values()])
    for position, source in enumerate(sources.values()):
        unit, factor = fitted.unit_of(position)
        if source is not None and unit != table.unit_of(source)[0]:
            frame.isetitem(position, table.in_unit(source, factor).array)
    return table.like(frame.set_axis(fitted.frame.columns, axis=1))
