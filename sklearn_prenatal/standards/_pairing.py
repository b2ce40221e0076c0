"""Whether a table's estimated weights are by the formula that a chart was made for.

Formulas differ by up to a fifth, which moves a centile from 6 to 16. A column does not say which
one made it, but the measurements beside it do.
"""

from collections.abc import Iterable

import numpy as np

from .._warnings import warn
from ..exceptions import FallbackWarning
from ..tables import Table
from ._formulas import FORMULAS

# These differ by 1% on real scans, and the charts' papers do not always say which they used.
_INTERCHANGEABLE = ("hadlock_1985_hc_ac_fl", "hadlock_1985_bpd_hc_ac_fl")
# Within 2.5% of those, and the nearest that there is without a head circumference.
_SUBSTITUTES = ("hadlock_1985_bpd_ac_fl", "hadlock_1985_ac_fl")
_COMPUTED = 1e-6  # the gap of weights that were computed from these very measurements
_ROUNDED = 0.03  # more than a machine's own weights differ by, once the measurements are rounded
_MOST_ROWS = 500


def formulas_like(formula: str) -> list[str]:
    """List the formulas whose weights a chart made for `formula` can score, that one first."""
    others = _INTERCHANGEABLE if formula in _INTERCHANGEABLE else ()
    return list(dict.fromkeys([formula, *others]))


def check_formula(table: Table, formula: str, chart_name: str) -> None:
    """Refuse a table whose measurements show that its `efw` is not by `formula`."""
    own = min(_gaps(table, formulas_like(formula)).values(), default=None)
    if own is not None and own < _COMPUTED:
        return
    source = next((name for name, gap in _gaps(table, FORMULAS).items() if gap < _COMPUTED), None)
    made_for = f"The chart {chart_name!r} was made for weights by {formula!r}"
    if own is None and formula in _INTERCHANGEABLE and source in _SUBSTITUTES:
        warn(f"{made_for}. Without HC, {source!r} stands in, about 2% heavier.", FallbackWarning)
        return
    if source is not None:
        found = f"are by {source!r}"
    elif own is not None and own > _ROUNDED:
        found = f"differ from that formula's by {own:.0%}"
    else:
        return
    raise ValueError(
        f"{made_for}, but the table's {found}, so their centiles would be wrong. Estimate them "
        f"with EFWTransformer({formula!r}), or choose a chart by the efw_formula column of "
        f"growth_charts(). GrowthChart({chart_name!r}, efw_formula='any') scores them as they are."
    )


def _gaps(table: Table, names: Iterable[str]) -> dict[str, float]:
    """Give the median relative gap between `efw` and each formula that the table's scans allow."""
    formulas = {
        name: FORMULAS[name] for name in names if all(map(table.has, FORMULAS[name].inputs))
    }
    if not formulas or not table.has("efw"):
        return {}
    inputs = sorted({name for formula in formulas.values() for name in formula.inputs})
    if len(table) > _MOST_ROWS:
        table = table.like(table.frame.iloc[:: len(table) // _MOST_ROWS + 1])
    scans, _ = table.inspect(["efw", *inputs])
    gaps = {}
    for name, formula in formulas.items():
        gap = abs(formula.grams(scans) / scans["efw"] - 1)
        if len(gap := gap[~np.isnan(gap)]):
            gaps[name] = float(np.median(gap))
    return gaps
