"""Covariates as centred numbers, whether numeric, categorical or partly missing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._warnings import warn
from ..exceptions import MissingDataWarning
from ._categories import spell_sex, tidy_labels
from ._cells import Form, read_cells
from ._reading import Fault
from ._table import Table
from ._vocabulary import MEASURES

MAX_CATEGORIES = 50
_ENOUGH_MISSING = 10  # fewer blanks than this cannot estimate an effect of being blank
_TAIL = 0.025  # this share at either end may be wild, and does not set the range
_REACH = 3  # how many times its own width a value may lie outside the range
_LEAST_COUNT_REACH = 6

type Encoding = list[dict[str, Any]]


def _labels(table: Table, name: str) -> tuple[NDArray, list[str | None]]:
    codes, labels = tidy_labels(table.column(name))
    is_sex = table.measure(name).endswith(("sex", "gender"))
    return codes, [spell_sex(label) for label in labels] if is_sex else labels


def _categories(table: Table, name: str) -> list[str] | None:
    """List a covariate's categories, the commonest first, or return None if it is numeric."""
    if table.measure(name) in MEASURES or (column := table.column(name)).dtype.kind in "fiub":
        return None
    if not isinstance(column.dtype, pd.CategoricalDtype):
        cells = read_cells(column, {})
        if np.sum(cells.forms >= Form.LIMIT) < np.isfinite(cells.bare).sum() / 10:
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


def _limits(values: NDArray) -> tuple[float, float]:
    """Return the range outside which a value is a code or a slip, such as a parity of 99."""
    known = values[~np.isnan(values)]
    if not len(known):
        return -np.inf, np.inf
    ordered = np.sort(known)
    trimmed = int(np.ceil(_TAIL * len(known))) if len(known) >= 20 else 0
    low, high = ordered[trimmed], ordered[-1 - trimmed]
    reach = _REACH * (high - low)
    if (known == np.rint(known)).all():
        reach = max(reach, _LEAST_COUNT_REACH)
    elif not reach:  # nearly constant, so the bulk says nothing of the scale
        low, high, reach = ordered[0], ordered[-1], _REACH * np.ptp(ordered)
    return float(low - reach), float(high + reach)


def _discard_wild(name: str, values: NDArray, limits: Sequence[float]) -> list[Fault]:
    wild = (values < limits[0]) | (values > limits[1])
    if not wild.any():
        return []
    example = f"{values[wild.argmax()]:g}"
    values[wild] = np.nan
    return [Fault(name, name, wild, "far outside the training range", example)]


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
    if names and not table.is_named:
        raise ValueError("covariates need a table with named columns.")
    categories = {name: _categories(table, name) for name in names}
    raw, _ = _raw_terms(table, categories, quiet=True)  # encoding reports the impossible values
    encoding: Encoding = []
    centred = []
    for (name, levels), terms in zip(categories.items(), raw, strict=True):
        limits = (-np.inf, np.inf)
        if levels is None and table.measure(name) not in MEASURES:  # those have their own limits
            limits = _limits(terms[0])
            _discard_wild(name, terms[0], limits)
        known = ~np.isnan(terms).any(axis=0)
        if not (terms[:, known] != terms[:, known][:, :1]).any():
            continue
        centre, n_blank = terms[:, known].mean(axis=1), len(table) - known.sum()
        blank_share = float(n_blank / len(table)) if n_blank >= _ENOUGH_MISSING else 0.0
        item = {"name": name, "levels": levels, "centre": centre, "blank": blank_share}
        encoding.append(item | {"limits": limits})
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

    A blank, a category that was not seen, or a number far outside the training range counts as the
    training average. That brings a warning, except for blanks that have their own term.
    """
    columns: list[NDArray] = [np.empty((0, len(table)))]
    guessed = []
    raw, n_new = _raw_terms(table, {item["name"]: item["levels"] for item in encoding})
    faults = []
    for item, terms in zip(encoding, raw, strict=True):
        faults += _discard_wild(item["name"], terms[0], item.get("limits", (-np.inf, np.inf)))
        unknown = np.isnan(terms[0])
        columns.append(np.where(unknown, 0.0, terms - item["centre"][:, None]))
        if item["blank"]:
            columns.append(unknown[None] - item["blank"])
        if count := n_new.get(item["name"], 0) if item["blank"] else unknown.sum():
            guessed.append(f"{item['name']!r} in {count} rows")
    table.report(fault.describe(table.frame.index) for fault in faults)
    if guessed:
        message = f"Covariates are blank or new, and count as average: {', '.join(guessed)}."
        warn(message, MissingDataWarning)
    return np.concatenate(columns).T
