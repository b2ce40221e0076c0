"""Each pregnancy's scans in order of age, scored on charts."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..standards import GrowthChart
from ..standards._chart import warn_of_gaps
from ..standards._formulas import FORMULAS
from ..standards._pairing import formulas_like
from ..tables import Table, parse_sex, repeated_id

DEFAULT_CHARTS = {
    "efw": "intergrowth_2020",
    **dict.fromkeys(["ac", "bpd", "ofd", "hc", "fl", "crl"], "intergrowth_2014"),
    "hl": "who_2017",
    **dict.fromkeys(["ua_pi", "mca_pi", "cpr"], "ciobanu_2019"),
    **dict.fromkeys(["ua_ri", "ua_sd"], "intergrowth_2020"),
    "uta_pi": "gomez_2008",
}
_USUAL_FORMULA = "hadlock_1985_hc_ac_fl"


class Scans(NamedTuple):
    """Arrays of shape (visits, n), each pregnancy's visits in order of age, the undated last."""

    weeks: NDArray
    values: dict[str, NDArray]

    def score(self, table: Table, charts: Mapping[str, GrowthChart]) -> dict[str, NDArray]:
        """Return each measure's z-scores, with one warning for those that a chart cannot give."""
        lookups = {}
        for measure, chart in charts.items():
            values, male = self.values[measure], _male(table, chart)
            z = chart.to_z(values, self.weeks, male)
            lookups[measure] = chart, z, values, self.weeks, male
        warn_of_gaps(lookups.values())
        return {measure: z for measure, (_, z, *_) in lookups.items()}


def find_chart(chart: str | GrowthChart | None, measure: str) -> GrowthChart:
    """Return a measure's chart, given by name, as itself, or left to the default."""
    if isinstance(chart, GrowthChart):
        if chart.measure != measure:
            raise ValueError(f"A chart of {measure!r} is needed, not {chart!r}.")
        return chart
    if chart is None and measure not in DEFAULT_CHARTS:
        raise ValueError(f"No published chart has {measure!r}. Pass a GrowthChart of your own.")
    if not isinstance(chart, str | None):
        raise TypeError(f"chart must be a name or a GrowthChart, not {type(chart).__name__}.")
    return GrowthChart(chart or DEFAULT_CHARTS[measure], measure)


def read_pregnancies(X: Any, **options: Any) -> Table:
    """Return a table with one row per pregnancy, and refuse one with a row per scan."""
    table = Table(X, **options)
    if name := repeated_id(table, np.arange(len(table))):
        raise ValueError(
            f"{name!r} repeats, so the table has a row per scan. Give it one row per pregnancy "
            f"with pivot_scans(X, id={name!r})."
        )
    return table


def read_scans(
    table: Table,
    charts: Mapping[str, GrowthChart],
    others: Collection[str] = (),
    words: Mapping[str, Mapping[int | None, NDArray]] | None = None,
) -> Scans:
    """Read the charted measures and `others`, with NaN for those that the table lacks.

    A missing `efw` is estimated by its chart's own formula, and a missing `cpr` from its indices.
    `words` holds columns that the caller has read already, by measure and visit.
    """
    words, wanted, formulas = words or {}, [*charts, *others], []
    if "efw" in charts:
        charts["efw"].check_formula(table)
        own = charts["efw"].efw_formula
        formulas = [
            FORMULAS[name] for name in formulas_like(own if own in FORMULAS else _USUAL_FORMULA)
        ]
    biometry = [name for formula in formulas for name in formula.inputs]
    indices = ["mca_pi", "ua_pi"] if "cpr" in charts else []
    sources = [*biometry, *indices]
    table.refuse_near_misses(["ga", *wanted, *words, *(indices if table.has("efw") else sources)])
    present = list(dict.fromkeys(["ga", *filter(table.has, [*wanted, *sources])]))
    read = table.read(present, ["ga_delivery"] if table.has("ga_delivery") else [])
    blank = np.full(read["ga"].T.shape, np.nan)
    values = {name: read[name].T if name in read else blank for name in [*wanted, *sources]}
    values["ga"] = read["ga"].T
    for formula in formulas:
        values["efw"] = _filled(values["efw"], formula.grams(values))
    if "cpr" in charts:
        values["cpr"] = _filled(values["cpr"], values["mca_pi"] / values["ua_pi"])
    visits = table.visits(*present)
    for measure, columns in words.items():
        if strays := columns.keys() - set(visits):
            raise ValueError(
                f"{measure!r} needs the visit number of a scan, {visits}, not {strays}."
            )
        values[measure] = np.array([columns.get(visit, blank[0]) for visit in visits])
    order = np.argsort(values["ga"], axis=0, kind="stable")
    ordered = {name: np.take_along_axis(values[name], order, 0) for name in ["ga", *wanted, *words]}
    return Scans(ordered.pop("ga"), ordered)


def last_marked(is_marked: NDArray) -> NDArray:
    """Give each pregnancy's last marked visit, or -1."""
    return np.where(is_marked, np.arange(len(is_marked))[:, None], -1).max(axis=0)


def at_visit(values: NDArray, visit: NDArray) -> NDArray:
    """Pick each pregnancy's value at its own visit, or NaN for -1."""
    return np.where(visit < 0, np.nan, values[visit, np.arange(len(visit))])


def _filled(values: NDArray, estimates: NDArray) -> NDArray:
    return np.where(np.isnan(values), estimates, values)


def _male(table: Table, chart: GrowthChart) -> NDArray:
    if chart.uses_sex:
        table.refuse_near_misses(["sex"])
    if chart.needs_sex or (chart.uses_sex and table.has("sex")):
        return parse_sex(table.column("sex"), chart.sex_codes)
    return np.array(np.nan)
