"""Covariates as centred numbers, whether numeric, categorical or partly missing."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..exceptions import MissingDataWarning
from ._cells import read_cells, read_labels, spell_sex
from ._table import Table
from ._vocabulary import MEASURES

MAX_CATEGORIES = 50
_ENOUGH_MISSING = 10  # fewer blanks than this cannot estimate an effect of being blank

Encoding = list[dict[str, Any]]


def _labels(table: Table, name: str) -> tuple[NDArray, list[str | None]]:
    codes, labels = read_labels(table.column(name))
    is_sex = table.measure(name).endswith(("sex", "gender"))
    return codes, [spell_sex(label) for label in labels] if is_sex else labels


def _categories(table: Table, name: str) -> list[str] | None:
    """List a covariate's categories, the commonest first, or return None if it is numeric."""
    column = table.column(name)
    if column.dtype.kind in "fiub" or table.measure(name) in MEASURES:
        return None
    if not isinstance(column.dtype, pd.CategoricalDtype):
        cells = read_cells(column, {})
        if cells.unreadable.sum() < np.isfinite(cells.bare).sum() / 10:
            return None
    codes, labels = _labels(table, name)
    counts = pd.Series(np.bincount(codes % len(labels), minlength=len(labels)))
    counts = counts.groupby(np.array(labels)).sum()
    if len(counts) > MAX_CATEGORIES:
        raise ValueError(
            f"Covariate {name!r} has {len(counts)} categories, such as {counts.index[0]!r}; "
            f"the limit is {MAX_CATEGORIES}. Group them, or convert the column to numbers."
        )
    return counts.sort_values(ascending=False, kind="stable").index.tolist()


def _raw_terms(
    table: Table, categories: dict[str, list[str] | None], *, quiet: bool = False
) -> tuple[list[NDArray], dict[str, int]]:
    """Give each covariate's terms, of shape (terms, n) and NaN where unknown; count new levels."""
    numeric = [name for name, levels in categories.items() if levels is None]
    numbers = table.read(values=numeric, quiet=quiet) if numeric else {}
    terms, n_new = [], {}
    for name, levels in categories.items():
        if levels is None:
            terms.append(numbers[name][None])
            continue
        codes, labels = _labels(table, name)
        dummies = np.array([[label == level for label in labels] for level in levels[1:]], float)
        dummies = dummies.reshape(-1, len(labels))
        dummies[:, [label not in levels for label in labels]] = np.nan
        terms.append(dummies[:, codes])
        n_new[name] = int(np.array([label not in (None, *levels) for label in labels])[codes].sum())
    return terms, n_new


def learn_covariates(table: Table, covariates: Sequence[str] | str) -> Encoding:
    """Learn how to encode the named columns, for :func:`encode_covariates`.

    Text and pandas categories are contrasted with their commonest level. A covariate that is
    constant gets no term, and one that others determine is an error. Ten or more blanks get a
    term of their own. The result holds only builtins and arrays.
    """
    names = [covariates] if isinstance(covariates, str) else list(covariates)
    categories = {name: _categories(table, name) for name in names}
    raw, _ = _raw_terms(table, categories, quiet=True)  # encoding reports the impossible values
    encoding: Encoding = []
    centred = []
    for (name, levels), terms in zip(categories.items(), raw, strict=True):
        known = ~np.isnan(terms).any(axis=0)
        if not (terms[:, known] != terms[:, known][:, :1]).any():
            continue
        centre, n_blank = terms[:, known].mean(axis=1), len(table) - known.sum()
        blank_share = float(n_blank / len(table)) if n_blank >= _ENOUGH_MISSING else 0.0
        encoding.append({"name": name, "levels": levels, "centre": centre, "blank": blank_share})
        centred.append(np.where(known, terms - centre[:, None], 0.0))
    if len(centred) > 1:
        owners = [item["name"] for item in encoding for _ in item["centre"]]
        _refuse_collinear(np.concatenate(centred), owners)
    return encoding


def _refuse_collinear(terms: NDArray, owners: list[str]) -> None:
    terms = terms / np.linalg.norm(terms, axis=1, keepdims=True)
    strengths, directions = np.linalg.eigh(terms @ terms.T)
    if strengths[0] < 1e-10:
        tied = sorted({owners[term] for term in np.flatnonzero(abs(directions[:, 0]) > 1e-4)})
        raise ValueError(f"Covariates {tied} are collinear in these rows. Leave one out.")


def covariate_names(encoding: Encoding) -> list[str]:
    """Name the columns that :func:`encode_covariates` returns."""
    names = []
    for item in encoding:
        name, levels = item["name"], item["levels"]
        names += [name] if levels is None else [f"{name}[{level}]" for level in levels[1:]]
        names += [f"{name}[missing]"] if item["blank"] else []
    return names


def encode_covariates(table: Table, encoding: Encoding) -> NDArray:
    """Return covariates as an (n, terms) array, centred on the training rows but not scaled.

    A blank, or a category that was not seen, counts as the training average. That brings a
    warning, except for blanks that have their own term.
    """
    columns: list[NDArray] = [np.empty((0, len(table)))]
    guessed = []
    raw, n_new = _raw_terms(table, {item["name"]: item["levels"] for item in encoding})
    for item, terms in zip(encoding, raw, strict=True):
        unknown = np.isnan(terms[0])
        columns.append(np.where(unknown, 0.0, terms - item["centre"][:, None]))
        if item["blank"]:
            columns.append(unknown[None] - item["blank"])
        if count := n_new.get(item["name"], 0) if item["blank"] else unknown.sum():
            guessed.append(f"{item['name']!r} in {count} rows")
    if guessed:
        message = f"Covariates are blank or new, and count as average: {', '.join(guessed)}."
        warnings.warn(message, MissingDataWarning, stacklevel=3)
    return np.concatenate(columns).T
