"""A table's measurements, checked, and their conversion to scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..standards._dating import days_from_crl
from ..tables import Table
from ._columns import check_multiples, discard, read_finding, read_numbers, read_offsets
from ._names import has_column, has_measure
from ._pregnancies import Marker, Parameters, Pregnancies
from ._scales import adjust, expected_median, is_positive, to_score

_USUAL_WEIGHT = 69.0


@dataclass
class Measurements:
    """Numbers by column, with the column that each marker and its crown-rump length come from."""

    index: pd.Index
    values: dict[str, NDArray] = field(default_factory=dict)
    source: dict[str, str] = field(default_factory=dict)
    dated_by: dict[str, str] = field(default_factory=dict)
    offsets: dict[str, NDArray] = field(default_factory=dict)
    gestation: dict[str, str] = field(default_factory=dict)  # the prior's columns: "ga" or "crl"
    gaps: dict[str, int] = field(default_factory=dict)  # blanks worth a warning, by column

    def median(self, name: str, marker: Marker) -> NDArray | None:
        """The unaffected median of a raw measurement; None where the column needs none."""
        if not _is_raw(name, marker, self.source.get(name)):
            return None
        crl = self.values[self.dated_by[name]]
        variables = {"crl": crl, "days": days_from_crl(crl)}
        if term := marker["median"]["terms"].get("maternal_weight"):
            weight = self.values["maternal_weight"]
            usual = term.get("centre", _USUAL_WEIGHT)
            variables["maternal_weight"] = np.where(np.isnan(weight), usual, weight)
        return expected_median(marker, variables, self.offsets.get(name, 0.0))

    def pregnancies(self, parameters: Parameters) -> Pregnancies:
        """The scores of every marker, which are NaN for one without a column."""
        size, markers = len(self.index), parameters["markers"]
        blank = np.broadcast_to(np.nan, size)
        data = Pregnancies(size, absent=frozenset(markers) - frozenset(self.source))
        for name, marker in markers.items():
            data.scores[name] = blank
            if name in self.source:
                adjusted = adjust(marker, self.values[self.source[name]], self.median(name, marker))
                data.scores[name] = to_score(marker, adjusted)
            if "dated_by" in marker:
                data.crl[name] = self.values[self.dated_by[name]] if name in self.source else blank
        return data


def _is_raw(name: str, marker: Marker, source: str | None) -> bool:
    return "median" in marker and source == marker.get("raw", name)


def name_columns(X: NDArray, parameters: Parameters, on_invalid: str) -> Measurements | Table:
    """Unnamed columns, in the order of the markers; a table if their scales need checks."""
    names = list(parameters["markers"])
    if X.shape[1] != len(names):
        raise ValueError(f"X has {X.shape[1]} features, but the markers are {names}.")
    if any(marker != {"scale": "as_given"} for marker in parameters["markers"].values()):
        return Table(pd.DataFrame(X, columns=names), on_invalid=on_invalid)
    columns = np.empty(X.shape[::-1])
    for start in range(0, len(X), 4096):  # in blocks, a transpose stays in the cache
        columns[:, start : start + 4096] = X[start : start + 4096].T
    values = dict(zip(names, columns, strict=True))
    return Measurements(pd.RangeIndex(len(X)), values, {name: name for name in names})


def _find_sources(table: Table, parameters: Parameters) -> dict[str, str]:
    sources = {}
    for name, marker in parameters["markers"].items():
        choices = [name, marker["raw"]] if "raw" in marker else [name]
        if found := [choice for choice in choices if has_column(table, choice)]:
            sources[name] = found[0]
        elif not marker.get("optional") and not has_measure(table, name):
            raise ValueError(
                f"The table has no column {' or '.join(map(repr, choices))}. Name yours with "
                f"columns={{'your name': {choices[-1]!r}}}, or list the markers that you have in "
                f"`markers`. Its columns begin {list(table.names[:12])}."
            )
    return sources


def read_context(table: Table, parameters: Parameters, sources: dict[str, str]) -> Measurements:
    """Plan where each marker's dates come from, and read the categories that shift medians."""
    read = Measurements(table.frame.index, source=sources)
    categories: dict[str, dict[str, Mapping[str, float]]] = {}
    for name, source in sources.items():
        marker = parameters["markers"][name]
        if "dated_by" in marker:
            read.dated_by[name] = marker["dated_by"] if table.has(marker["dated_by"]) else "crl"
        if _is_raw(name, marker, source):
            for column, levels in marker["median"].get("offsets", {}).items():
                if table.has(column):
                    categories.setdefault(column, {})[name] = levels
    for column, levels_by_marker in categories.items():
        offsets, read.gaps[column] = read_offsets(table, column, levels_by_marker)
        for name, offset in offsets.items():
            read.offsets[name] = read.offsets.get(name, 0.0) + offset
    return read


def context_columns(read: Measurements, parameters: Parameters) -> list[str]:
    """The columns of numbers that the markers' medians and distributions depend on."""
    weighed = any(
        _is_raw(name, marker, read.source.get(name))
        and "maternal_weight" in marker["median"]["terms"]
        for name, marker in parameters["markers"].items()
    )
    return [*dict.fromkeys(read.dated_by.values())] + ["maternal_weight"] * weighed


def read_measurements(
    table: Table,
    parameters: Parameters,
    usual: Mapping[str, tuple[float, float]],
    others: list[str],
) -> Measurements:
    """Read the markers, what they depend on, and the `others` columns.

    `usual` holds the median MoMs that concentrations are checked against.
    """
    markers = parameters["markers"]
    read = read_context(table, parameters, _find_sources(table, parameters))
    findings = [read.source[name] for name in read.source if markers[name]["scale"] == "binary"]
    measured = [source for source in read.source.values() if source not in findings]
    context = context_columns(read, parameters)
    read.values = read_numbers(table, list(dict.fromkeys([*measured, *context, *others])))
    measures = {name: table.measure(name) for name in others}
    read.gestation = {name: m for name, m in measures.items() if m in ("ga", "crl")}
    problems: list[str] = []
    read.values |= {source: read_finding(table, source, problems) for source in findings}
    for name in read.source:
        problems += _discard_unusable(read, name, markers[name])
    table.report(problems)
    if "maternal_weight" in context:
        read.gaps["maternal_weight"] = np.isnan(read.values["maternal_weight"]).sum()
    for name, bounds in usual.items():
        if source := read.source.get(name):
            median = read.median(name, markers[name])
            ratios = read.values[source] if median is None else read.values[source] / median
            cohort = [read.values[column] for column in measured]
            check_multiples(source, ratios, bounds, cohort, is_raw=median is not None)
    return read


def _discard_unusable(read: Measurements, name: str, marker: Marker) -> list[str]:
    source = read.source[name]
    values, problems = read.values[source], []
    if is_positive(marker):
        problems += discard(values, values <= 0, source, "not positive", read.index)
    if "range" in marker:
        low, high = marker["range"]
        outside = (values < low) | (values > high)
        problems += discard(values, outside, source, f"outside {low} to {high}", read.index)
    if name in read.dated_by:
        low, high = marker["crl_range"]
        crl = read.values[read.dated_by[name]]
        undated = ~((crl >= low) & (crl <= high) | np.isnan(values))
        cause = f"needs a {read.dated_by[name]!r} of {low} to {high} mm"
        problems += discard(values, undated, source, cause, read.index, shown=crl)
    return problems
