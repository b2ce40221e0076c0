"""The model's predictors and target as numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._warnings import warn
from ..exceptions import InvalidValueError, MissingDataWarning
from ..tables import (
    MEASURES,
    Table,
    abridged,
    covariate_names,
    encode_covariates,
    learn_covariates,
    parse_sex,
    read_target,
)
from ._columns import RECOGNISED, roles
from ._design import row_blocks

UNLIMITED = (-np.inf, np.inf)


def target_measure(table: Table) -> str:
    """Name the age in `y`. Samples that are not a newborn's may be from any time in pregnancy."""
    return "ga_delivery" if any(map(table.has, RECOGNISED)) else "ga"


def read_ages(y: Any, table: Table) -> tuple[NDArray, tuple[float, float]]:
    """Return `y` as floats, NaN where unusable, and the limits that it was held to."""
    age = target_measure(table)
    lowest, highest = MEASURES[age].lowest, MEASURES[age].highest
    weeks = read_target(y, table, age, check=False)
    is_transformed = np.sum(weeks < lowest) > np.sum(weeks >= lowest)
    if is_transformed or not table.is_named:
        return np.where(np.isinf(weeks), np.nan, weeks), UNLIMITED
    return read_target(y, table, age), (lowest, highest)


def rows_with_target(y: NDArray) -> NDArray:
    """Mark the rows to learn from, and warn of the others."""
    known = ~np.isnan(y)
    if known.sum() < 2:
        raise ValueError(f"Fitting needs two gestational ages, but y has {known.sum()} sample(s).")
    if not known.all():
        message = f"{(~known).sum()} of {len(y)} rows have no gestational age and were left out."
        warn(message, MissingDataWarning)
    return known


class _Subset:
    """Some rows of a column, copied only while they are being read."""

    def __init__(self, column: NDArray, rows: NDArray) -> None:
        self.column, self.rows = column, rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: NDArray | slice) -> NDArray:
        return self.column[self.rows[index]]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return self[:]


def keep_rows(columns: list[NDArray], known: NDArray) -> list[Any]:
    """Drop rows without holding a second copy of the cohort."""
    rows = np.flatnonzero(known)
    return columns if known.all() else [_Subset(column, rows) for column in columns]


def _sex_codes(table: Table) -> list[float] | None:
    """Return the two commonest numeric codes, or None for words. Their meaning is not needed."""
    try:
        parse_sex(table.column("sex").unique())
    except InvalidValueError:
        if pd.to_numeric(table.column("sex"), errors="coerce").isna().all():
            raise
        return sorted(pd.Series(table.numbers("sex")).value_counts().index[:2])
    return None


def _sex(table: Table, codes: list[float] | None) -> NDArray:
    if codes is None:
        return parse_sex(table.column("sex"))
    values = table.numbers("sex")
    strange = ~np.isin(values, codes) & ~np.isnan(values)
    if strange.any():
        table.report([f"{strange.sum()} in 'sex' (not {codes}, such as {values[strange][0]:g})"])
    return np.where(strange, np.nan, values)


def learn_predictors(table: Table, covariates: Sequence[str]) -> dict[str, Any]:
    """Describe the inputs: the numbers in the table's order, then sex, then covariates' terms.

    Each has a name, a role, and an owner, which is the position of the column that it came from.
    """
    found = roles(table, covariates)
    numbers = [p for p, role in enumerate(found) if role not in ("sex", "covariate")]
    owners, names = numbers.copy(), [table.names[p] for p in numbers]
    learnt: dict[str, Any] = {"numbers": numbers}
    if "sex" in found:
        learnt["sex_codes"] = _sex_codes(table)
        owners.append(found.index("sex"))
        name = table.names[owners[-1]]
        names.append(f"{name}[male]" if learnt["sex_codes"] is None else name)
    others = [name for name, role in zip(table.names, found, strict=True) if role == "covariate"]
    learnt["encoding"] = learn_covariates(table, others)
    for covariate in learnt["encoding"]:
        terms = covariate_names([covariate])
        names += terms
        owners += [table.position(covariate["name"])] * len(terms)
    return learnt | {"names": names, "roles": [found[p] for p in owners], "owners": owners}


def unpenalized_inputs(table: Table, learnt: dict[str, Any], names: Sequence[str]) -> NDArray:
    """Mark the inputs that come from the named columns. Sex and birth weight may be absent."""
    names = [names] if isinstance(names, str) else names
    present = [name for name in names if table.has(name) or name not in ("sex", "birth_weight")]
    return np.isin(learnt["owners"], [table.position(name) for name in present])


def spline_inputs(
    table: Table, learnt: dict[str, Any], names: Sequence[str] | None
) -> list[int] | None:
    """Return the inputs that the named columns give, and refuse any that can have no spline."""
    if names is None:
        return None
    found = []
    for name in [names] if isinstance(names, str) else names:
        if (position := table.find(name)) not in learnt["numbers"]:
            raise ValueError(
                f"splines names {name!r}, which is none of the analytes: {abridged(table.names)}."
            )
        found.append(learnt["numbers"].index(position))
    return found


def read_predictors(table: Table, learnt: dict[str, Any]) -> list[NDArray]:
    """Return the inputs that `learn_predictors` described, without copying plain numbers."""
    columns = table.own_numbers(learnt["numbers"], ranges=False)
    if "sex_codes" in learnt:
        columns.append(_sex(table, learnt["sex_codes"]))
    if learnt["encoding"]:
        columns.extend(encode_covariates(table, learnt["encoding"]).T)
    return columns


def warn_of_gaps(columns: list[NDArray], names: Sequence[str]) -> None:
    """Say how many rows lack inputs, and which inputs most often."""
    n_rows, counts = 0, np.zeros(len(columns), dtype=int)
    for inputs in row_blocks(columns):
        missing = np.isnan(inputs)
        n_rows += int(missing.any(axis=0).sum())
        counts += missing.sum(axis=1)
    if n_rows:
        most = [j for j in np.argsort(-counts, kind="stable")[:3] if counts[j]]
        where = ", ".join(f"{counts[j]} in {names[j]!r}" for j in most)
        warn(
            f"{n_rows} of {len(columns[0])} rows lack some inputs (most often: {where}). "
            "These were estimated from each row's other inputs.",
            MissingDataWarning,
        )
