"""Which published chart covers what."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _doppler as doppler
from . import _equations as eq
from ._distributions import Distribution

type Sexes = tuple[str | None, ...]  # None is the pooled curve
POOLED: Sexes = (None,)
BY_SEX: Sexes = ("female", "male")


class Curves(NamedTuple):
    """One measure of one chart. Release 0.1.0's pickles name this class and its equations."""

    equation: Callable[..., Distribution]
    days: tuple[float, float]
    sexes: Sexes = POOLED
    needs: tuple[str, ...] = ()
    accepts: tuple[str, ...] = ()
    source: str | None = None  # where it is not the chart's


class Standard(NamedTuple):
    """A publication's charts by measure, the default first."""

    measures: dict[str, Curves]
    efw_formula: str | None
    source: str


def _both_weights(curves: Curves) -> dict[str, Curves]:
    return {"efw": curves, "birth_weight": curves}


_AUTHORS = {
    "intergrowth": "INTERGROWTH-21st",
    "who": "WHO",
    "nichd": "NICHD",
    "fmf": "Fetal Medicine Foundation",
    "marsal": "Maršál",
    "gomez": "Gómez",
}
_DRUKKER = "Drukker et al. (2020), Am J Obstet Gynecol 222:602.e1"
_CHARTS = {
    "hadlock_1984": Standard(
        {m: Curves(partial(eq.hadlock_1984, m), (98, 280)) for m in ("ac", "bpd", "hc", "fl")},
        None,
        "Hadlock et al. (1984), Radiology 152:497",
    ),
    "hadlock_1991": Standard(
        {"efw": Curves(eq.hadlock_1991, (70, 280), accepts=("cv",))},
        "hadlock_1985_bpd_hc_ac_fl",
        "Hadlock et al. (1991), Radiology 181:129",
    ),
    "intergrowth_2014": Standard(
        {
            "ac": Curves(eq.intergrowth_ac, (98, 280)),
            "bpd": Curves(eq.intergrowth_bpd, (98, 280)),
            "ofd": Curves(eq.intergrowth_ofd, (98, 280)),
            "hc": Curves(eq.intergrowth_hc, (98, 280)),
            "fl": Curves(eq.intergrowth_fl, (98, 280)),
            "crl": Curves(eq.intergrowth_crl, (58, 105)),
        },
        None,
        "Papageorghiou et al. (2014), Lancet 384:869 and Ultrasound Obstet Gynecol 44:641",
    ),
    "intergrowth_2017": Standard(
        {"efw": Curves(eq.intergrowth_2017, (154, 280))},
        "intergrowth_2017_hc_ac",
        "Stirnemann et al. (2017), Ultrasound Obstet Gynecol 49:478",
    ),
    "intergrowth_2020": Standard(
        {"efw": Curves(eq.intergrowth_2020, (126, 287))}
        | {
            m: Curves(partial(doppler.intergrowth_umbilical, m), (168, 280), source=_DRUKKER)
            for m in ("ua_pi", "ua_ri", "ua_sd")
        },
        "hadlock_1985_hc_ac_fl",
        "Stirnemann et al. (2020), Ultrasound Obstet Gynecol 56:946",
    ),
    "intergrowth_newborn": Standard(
        {
            m: Curves(partial(eq.intergrowth_newborn, m), (168, 300), BY_SEX)
            for m in ("birth_weight", "birth_length", "birth_hc")
        },
        None,
        "Villar et al. (2014), Lancet 384:857, and (2016), Lancet 387:844",
    ),
    "who_2017": Standard(
        {
            m: Curves(partial(eq.who_2017, m), (98, 280), BY_SEX + POOLED if m == "efw" else POOLED)
            for m in ("efw", "ac", "bpd", "hc", "fl", "hl")
        },
        "hadlock_1985_hc_ac_fl",
        "Kiserud et al. (2017), PLoS Med 14:e1002220",
    ),
    "nichd_2015": Standard(
        {"efw": Curves(eq.nichd_2015, (105, 280), needs=("group",))},
        "hadlock_1985_hc_ac_fl",
        "Buck Louis et al. (2015), Am J Obstet Gynecol 213:449.e1",
    ),
    "fmf_2018": Standard(
        {m: Curves(partial(eq.fmf_2018, m), (140, 300)) for m in ("efw", "birth_weight")},
        "hadlock_1985_hc_ac_fl",
        "Nicolaides et al. (2018), Ultrasound Obstet Gynecol 52:44",
    ),
    "marsal_1996": Standard(
        _both_weights(Curves(eq.marsal_1996, (175, 294), BY_SEX + POOLED)),
        None,
        "Marsal et al. (1996), doi:10.1111/j.1651-2227.1996.tb14164.x",
    ),
    "gardosi_1995": Standard(
        _both_weights(Curves(eq.gardosi_1995, (168, 294), POOLED, ("term_weight",), ("cv",))),
        None,
        "Gardosi et al. (1995), Ultrasound Obstet Gynecol 6:168",
    ),
    "mikolajczyk_2011": Standard(
        _both_weights(Curves(eq.mikolajczyk_2011, (168, 294), POOLED, ("term_weight",), ("cv",))),
        None,
        "Mikolajczyk et al. (2011), Lancet 377:1855",
    ),
    "ciobanu_2019": Standard(
        {"ua_pi": Curves(doppler.ciobanu_umbilical, (140, 293))}
        | {m: Curves(partial(doppler.ciobanu_cerebral, m), (140, 293)) for m in ("mca_pi", "cpr")},
        None,
        "Ciobanu et al. (2019), Ultrasound Obstet Gynecol 53:465",
    ),
    "gomez_2008": Standard(
        {"uta_pi": Curves(doppler.gomez_uterine, (77, 287))},
        None,
        "Gomez et al. (2008), Ultrasound Obstet Gynecol 32:128",
    ),
}


def standard(name: str) -> Standard:
    """Look a chart up, suggesting names where there is none such."""
    if name not in _CHARTS:
        close = get_close_matches(name.lower(), _CHARTS, cutoff=0.4) or list(_CHARTS)
        raise ValueError(f"Unknown chart {name!r}; growth_charts() lists them. Try {close}.")
    return _CHARTS[name]


def title_of(name: str) -> str:
    """Return a published chart's name as a figure would print it."""
    author, _, year = name.partition("_")
    return f"{_AUTHORS.get(author, author.capitalize())} ({year})"


def main_measure(name: str) -> str:
    """Return the weight that a chart is named for, or its only measure."""
    measures = list(standard(name).measures)
    if len(measures) > 1 and measures[0] not in ("efw", "birth_weight"):
        raise ValueError(f"Name the measure of {name!r}: one of {measures}.")
    return measures[0]


def published_curves(name: str, measure: str) -> Curves:
    """Look up one measure of a chart, naming the charts that have it where this one does not."""
    measures = standard(name).measures
    if measure not in measures:
        others = [other for other, chart in _CHARTS.items() if measure in chart.measures]
        advice = f" Charts of {measure!r}: {others}." if others else ""
        raise ValueError(f"{name!r} is a chart of {list(measures)}, not of {measure!r}.{advice}")
    return measures[measure]


def widest_cover(measure: str, weeks: NDArray) -> tuple[str, Curves] | None:
    """Find the chart without options that covers most of these ages, and then reaches furthest."""
    days = np.rint(7 * weeks)
    ranked = [
        (np.sum((days >= curves.days[0]) & (days <= curves.days[1])), curves.days[1], name)
        for name, chart in _CHARTS.items()
        if (curves := chart.measures.get(measure)) and not curves.needs
    ]
    count, _, name = max(ranked, default=(0, 0, ""))
    return (name, _CHARTS[name].measures[measure]) if count else None


def growth_charts() -> pd.DataFrame:
    """List the published charts.

    Returns
    -------
    DataFrame
        One row per chart and measure: the first and last day of gestation, whether sex is
        ``"required"``, ``"optional"`` or ``"unused"``, the options it needs, the EFW formula that
        it was built on where that is known, and the source.

    See Also
    --------
    GrowthChart : Looks up sizes on any of them.

    Examples
    --------
    >>> from sklearn_prenatal.standards import growth_charts
    >>> growth_charts().loc["fmf_2018", ["first_day", "last_day", "sex"]].reset_index()
            measure  first_day  last_day     sex
    0           efw        140       300  unused
    1  birth_weight        140       300  unused
    """
    rows = [
        {
            "chart": name,
            "measure": measure,
            "first_day": curves.days[0],
            "last_day": curves.days[1],
            "sex": {POOLED: "unused", BY_SEX: "required"}.get(curves.sexes, "optional"),
            "needs": ", ".join(curves.needs),
            "efw_formula": chart.efw_formula if measure == "efw" else None,
            "source": curves.source or chart.source,
        }
        for name, chart in _CHARTS.items()
        for measure, curves in chart.measures.items()
    ]
    return pd.DataFrame(rows).set_index(["chart", "measure"])
