"""How fast a fetus grows, and whether it falls through the centiles."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from .._validation import number
from ..standards import GrowthChart
from ..tables import parse_name
from ._surveillance import Scans, at_visit, find_chart, last_marked, read_pregnancies, read_scans

_HALF_A_DAY = 0.5 / 7  # ages in decimal weeks are rounded


def growth_velocity(
    X: Any,
    chart: str | GrowthChart | None = None,
    *,
    measure: str | None = None,
    min_days: float = 14,
    **options: Any,
) -> pd.DataFrame:
    """Measure each fetus's growth up to its last scan.

    It is counted from the latest scan that is at least `min_days` earlier.

    Parameters
    ----------
    X : DataFrame
        One row per pregnancy, as from :func:`~sklearn_prenatal.pivot_scans`. A missing `efw` is
        estimated from the biometry, by the formula that the chart was made for.
    chart : str or GrowthChart, optional
        By default INTERGROWTH-21st's chart of the measure, where there is one.
    measure : str, optional
        Such as ``"ac"``. By default the measure of a GrowthChart, or else ``"efw"``.
    min_days : float, default=14
        The shortest interval. Over a shorter one, measurement error hides the growth.
    **options
        `columns`, `unit`, `ga_format` and `on_invalid`, as for
        :class:`~sklearn_prenatal.tables.Table`.

    Returns
    -------
    DataFrame
        One row per pregnancy: the scans' ages `ga_from` and `ga_to`; `per_week`, in grams or
        millimetres; `percent_per_week`, compounded; and `z_per_week`, which is 0 for a fetus that
        keeps to its centile. Without two such scans the velocities are NaN.

    See Also
    --------
    centile_crossing : The fall in centile.
    sklearn_prenatal.pipeline.conditional_centiles : A centile that allows for earlier scans.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal.fetal import growth_velocity
    >>> X = pd.DataFrame({"ga_1": [28], "efw_1": [1190], "ga_2": [34], "efw_2": [1790]})
    >>> growth_velocity(X).round(2)
       ga_from  ga_to  per_week  percent_per_week  z_per_week
    0     28.0   34.0     100.0              7.04       -0.39
    """
    number(1).check("min_days", min_days)
    index, weeks, sizes, z = _read(X, chart, measure, options)
    last = last_marked(~np.isnan(weeks + sizes))
    ga_to = at_visit(weeks, last)
    first = last_marked(~np.isnan(sizes) & (ga_to - weeks >= min_days / 7 - _HALF_A_DAY))
    ga_from = at_visit(weeks, first)

    def slope(values: NDArray) -> NDArray:
        return (at_visit(values, last) - at_visit(values, first)) / (ga_to - ga_from)

    columns = {
        "ga_from": ga_from,
        "ga_to": ga_to,
        "per_week": slope(sizes),
        "percent_per_week": 100 * np.expm1(slope(np.log(sizes))),
        "z_per_week": slope(z),
    }
    return pd.DataFrame(columns, index)


def centile_crossing(
    X: Any,
    chart: str | GrowthChart | None = None,
    *,
    measure: str | None = None,
    points: float = 50,
    from_ga: float = 18,
    **options: Any,
) -> pd.DataFrame:
    """Measure each fetus's fall from its highest earlier centile to that of its last scan.

    Parameters
    ----------
    X, chart, measure, **options
        As for :func:`growth_velocity`.
    points : float, default=50
        The fall that must be exceeded. Two quartiles, as in the Delphi definition, are 50.
    from_ga : float, default=18
        The first week that counts. Earlier centiles say more about dating than about growth.

    Returns
    -------
    DataFrame
        One row per pregnancy: `ga_from`, `ga_to`, `centile_from`, `centile_to`, their difference
        `fall`, which is negative for a rise, and `crossed`. The last two are missing without an
        earlier scan, or if the last one is outside the chart.

    See Also
    --------
    growth_velocity : The growth per week.
    growth_restriction : The Delphi definition, of which this is one criterion.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal.fetal import centile_crossing
    >>> X = pd.DataFrame({"ga_1": [28], "efw_1": [1190], "ga_2": [34], "efw_2": [1790]})
    >>> centile_crossing(X).round()
       ga_from  ga_to  centile_from  centile_to  fall  crossed
    0     28.0   34.0          72.0         4.0  68.0     True
    """
    number(0, 100).check("points", points)
    number(0, 42).check("from_ga", from_ga)
    index, weeks, sizes, z = _read(X, chart, measure, options, from_ga)
    centiles, last = 100 * ndtr(z), last_marked(~np.isnan(weeks + sizes))
    ga_to = at_visit(weeks, last)
    earlier = np.where(weeks < ga_to, centiles, np.nan)
    first = last_marked(earlier >= np.fmax.reduce(earlier))
    before, after = at_visit(centiles, first), at_visit(centiles, last)
    fall = before - after
    columns = {
        "ga_from": at_visit(weeks, first),
        "ga_to": ga_to,
        "centile_from": before,
        "centile_to": after,
        "fall": fall,
        "crossed": pd.arrays.BooleanArray(fall > points, np.isnan(fall)),
    }
    return pd.DataFrame(columns, index)


def _read(
    X: Any,
    chart: str | GrowthChart | None,
    measure: str | None,
    options: dict[str, Any],
    from_ga: float = 0,
) -> tuple[pd.Index, NDArray, NDArray, NDArray]:
    """Return the pregnancies' index, and the ages, sizes and z-scores of their scans."""
    if measure is None:
        measure = chart.measure if isinstance(chart, GrowthChart) else "efw"
    measure = parse_name(measure).measure
    table, charts = read_pregnancies(X, **options), {measure: find_chart(chart, measure)}
    scans = read_scans(table, charts)
    if not table.has(measure) and np.isnan(scans.values[measure]).all():
        if measure == "efw" and table.has("ac"):
            raise ValueError(
                "The table has no 'efw', nor all the measurements of the chart's formula. Add "
                "weights with EFWTransformer, or pass measure='ac'."
            )
        table.locate(measure)  # raises, with the way out
    sizes = np.where(scans.weeks < from_ga, np.nan, scans.values[measure])
    z = Scans(scans.weeks, {measure: sizes}).score(table, charts)[measure]
    return table.frame.index, scans.weeks, sizes, z
