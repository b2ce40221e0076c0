"""Splitting any report by subgroup."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..tables import as_column, as_frame, check_aligned, tidy_labels

type By = ArrayLike | pd.DataFrame | Mapping[str, ArrayLike] | None

OVERALL = "overall"
MISSING = "missing"
_MOST_GROUPS = 500
_INITIALS: dict[str | None, str] = {"f": "female", "m": "male", "n": "no", "y": "yes"}


def named_columns(values: Any) -> Mapping[Any, Any] | pd.DataFrame | None:
    """Return a mapping or any library's frame as something with ``items``, and all else as None."""
    return values if isinstance(values, Mapping | pd.DataFrame) else as_frame(values)


def levels_of(column: pd.Series, name: str) -> dict[str, NDArray]:
    """Return the positions of each of a column's values, in their order, and then of its blanks.

    Case, spacing and "Y" for "yes" make no difference. A category that nobody has is kept.
    """
    if not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype("category")
    values = column.cat.categories
    if len(values) > _MOST_GROUPS:
        raise ValueError(
            f"{name} has {len(values):,} different values, but at most {_MOST_GROUPS} groups are "
            "reported. Cut a measurement into bands with pandas.cut."
        )
    codes, tidied = tidy_labels(pd.Series(values, dtype=object))
    labels = [_INITIALS.get(tidied[code], tidied[code]) for code in codes]
    spellings: dict[str, str] = {}
    for value, label in zip(values, labels, strict=True):
        if label is not None:
            spellings.setdefault(label, label if isinstance(value, float) else str(value).strip())
    merged = pd.Index(list(spellings)).get_indexer(labels)
    level = np.append(merged, -1)[column.cat.codes.to_numpy()]
    found = {text: np.flatnonzero(level == n) for n, text in enumerate(spellings.values())}
    if (level < 0).any():
        found[MISSING] = np.flatnonzero(level < 0)
    return found


def subgroups(by: By, rows: NDArray, **aligned: Any) -> dict[str, NDArray]:
    """Return each subgroup's positions among `rows`, the row numbers that a report has kept.

    `by` is checked against the `aligned` inputs. Without it there are no subgroups.
    """
    if by is None:
        return {}
    if isinstance(by, str):
        raise ValueError(f"by must hold each row's group, as in by=X[{by!r}], not a column's name.")
    if (groupings := named_columns(by)) is not None:
        return {
            f"{name}: {level}": positions
            for name, values in groupings.items()
            for level, positions in _one_grouping(values, rows, aligned).items()
        }
    groups = _one_grouping(by, rows, aligned)
    if OVERALL in groups:
        raise ValueError(f"by has a group called {OVERALL!r}, the name of all rows. Rename it.")
    return groups


def _one_grouping(by: Any, rows: NDArray, aligned: dict[str, Any]) -> dict[str, NDArray]:
    column = as_column(by, "by")
    check_aligned(**aligned, by=by)
    return levels_of(column.iloc[rows], "by")


def index_in_order(*labels: ArrayLike, names: list[str]) -> pd.MultiIndex:
    """Index rows by levels in the rows' own order, so that pandas does not warn about sorting."""
    codes, levels = zip(*(pd.Index(level).factorize() for level in labels), strict=True)
    return pd.MultiIndex(levels, codes, names=names)


def stack_reports(reports: Mapping[str, pd.DataFrame], sizes: list[int]) -> pd.DataFrame:
    """Put the groups' reports below each other, indexed by group first, with their sizes as `n`."""
    stacked = pd.concat(reports.values())
    lengths = [len(report) for report in reports.values()]
    groups = np.repeat(list(reports), lengths)
    names = ["group", stacked.index.name or "metric"]
    stacked.index = index_in_order(groups, stacked.index, names=names)
    return stacked.assign(n=np.repeat(sizes, lengths))


class Sample(NamedTuple):
    """The complete rows of a report's inputs, and the positions of each subgroup among them."""

    columns: list[NDArray]
    groups: dict[str, NDArray]

    def report(self, tabulate: Callable[..., pd.DataFrame]) -> pd.DataFrame:
        """Return ``tabulate(*columns)``, followed by that of each subgroup. An empty one is NaN."""
        overall = tabulate(*self.columns)
        if not self.groups:
            return overall
        reports = {OVERALL: overall}
        for name, rows in self.groups.items():
            if len(rows):
                reports[name] = tabulate(*(column[rows] for column in self.columns))
            else:
                reports[name] = overall * np.nan
                if "n" in overall.index:
                    reports[name].loc["n", "estimate"] = 0
        return stack_reports(reports, [len(self.columns[0]), *map(len, self.groups.values())])
