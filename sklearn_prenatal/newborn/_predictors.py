"""The model's predictors and target as numbers."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, column_or_1d

from ..exceptions import InvalidValueError, MissingDataWarning, UnitError
from ..tables import (
    MEASURES,
    Table,
    covariate_names,
    encode_covariates,
    learn_covariates,
    parse_gestational_age,
    parse_sex,
)
from ._columns import RECOGNISED, read_numbers, roles

UNLIMITED = (-np.inf, np.inf)


def read_target(y: Any, table: Any, ga_format: str) -> tuple[NDArray, tuple[float, float]]:
    """Return `y` as floats, NaN where unusable, and the limits that it was held to."""
    y = column_or_1d(y.to_numpy() if hasattr(y, "to_numpy") else y, warn=True)
    if len(y) != len(table):
        raise ValueError(f"X has {len(table)} rows and y has {len(y)}: inconsistent lengths.")
    if not isinstance(table, Table):
        if y.dtype.kind in "OUS":
            y = parse_gestational_age(y, ga_format=ga_format)
        return check_array(y, dtype=float, ensure_2d=False, input_name="y"), UNLIMITED
    # Samples that are not a newborn's may be taken at any time in pregnancy.
    age = "ga_delivery" if any(map(table.has, RECOGNISED)) else "ga"
    lowest, highest = MEASURES[age].lowest, MEASURES[age].highest
    frame = pd.DataFrame({"y": y}, table.frame.index).infer_objects()
    target = Table(frame, columns={"y": age}, ga_format=ga_format, on_invalid=table.on_invalid)
    weeks = target.read(values=["y"], check=False)["y"]
    if np.sum(weeks < lowest) > np.sum(weeks >= lowest):  # a transformed target
        return np.where(np.isinf(weeks), np.nan, weeks), UNLIMITED
    try:
        return target.numbers("y"), (lowest, highest)
    except UnitError:
        raise UnitError("y must be in weeks, but looks like days. Divide it by 7.") from None


def rows_with_target(y: NDArray) -> NDArray:
    """Mark the rows to learn from, and warn of the others."""
    known = ~np.isnan(y)
    if known.sum() < 2:
        raise ValueError(f"Fitting needs two gestational ages, but y has {known.sum()} sample(s).")
    if not known.all():
        message = f"{(~known).sum()} of {len(y)} rows have no gestational age and were left out."
        warnings.warn(message, MissingDataWarning, stacklevel=3)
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


def learn_predictors(table: Any, covariates: Sequence[str]) -> dict[str, Any]:
    """Describe the inputs: the numbers in the table's order, then sex, then covariates' terms.

    Each has a name, a role, and an owner, which is the position of the column that it came from.
    """
    if not isinstance(table, Table):
        owners = list(range(table.shape[1]))
        return {"names": [f"x{j}" for j in owners], "roles": ["analyte"] * len(owners),
                "owners": owners}  # fmt: skip
    found = roles(table, covariates)
    numbers = [p for p, role in enumerate(found) if role not in ("sex", "covariate")]
    owners, names = numbers.copy(), [table.names[p] for p in numbers]
    learnt: dict[str, Any] = {"numbers": numbers}
    if "sex" in found:
        learnt["sex_codes"] = _sex_codes(table)
        owners.append(found.index("sex"))
        names.append(table.names[owners[-1]] + "[male]" * (learnt["sex_codes"] is None))
    others = [name for name, role in zip(table.names, found, strict=True) if role == "covariate"]
    learnt["encoding"] = learn_covariates(table, others)
    for covariate in learnt["encoding"]:
        terms = covariate_names([covariate])
        names += terms
        owners += [table.position(covariate["name"])] * len(terms)
    return learnt | {"names": names, "roles": [found[p] for p in owners], "owners": owners}


def read_predictors(table: Any, learnt: dict[str, Any]) -> list[NDArray]:
    """Return the inputs that `learn_predictors` described, without copying plain numbers."""
    if not isinstance(table, Table):
        return list(table.T)
    columns = read_numbers(table, learnt["numbers"], ranges=False)
    if "sex_codes" in learnt:
        columns.append(_sex(table, learnt["sex_codes"]))
    if learnt["encoding"]:
        columns.extend(encode_covariates(table, learnt["encoding"]).T)
    return columns
