"""Gestational age from the size of the fetus."""

from collections.abc import Callable, Collection
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from .._validation import SHARE
from .._warnings import warn
from ..exceptions import ExtrapolationWarning, UnitError
from ._arguments import read_arguments, shaped_like, shared_index


def days_from_crl(crl: ArrayLike) -> NDArray:
    """Gestation in days from crown-rump length in mm (Robinson and Fleming 1975)."""
    return 8.052 * np.sqrt(1.037 * np.asarray(crl)) + 23.73


class _Dating(NamedTuple):
    weeks: Callable[..., NDArray]  # its arguments are named after measures, in millimetres
    source: str
    crl_range: tuple[float, float] | None = None

    @property
    def inputs(self) -> list[str]:
        return list(signature(self.weeks).parameters)


_HADLOCK_1984 = "Hadlock et al. (1984), Radiology 152:497"
_INTERGROWTH_2016 = "Papageorghiou et al. (2016), Ultrasound Obstet Gynecol 48:719"
_FORMULAS = {
    "robinson_1975_crl": _Dating(lambda crl: days_from_crl(crl) / 7, "Robinson (1975)", (10, 84)),
    "hadlock_1992_crl": _Dating(
        lambda crl: np.exp(
            polyval(crl / 10, [1.684969, 0.315646, -0.049306, 0.004057, -0.000120456])
        ),
        "Hadlock et al. (1992)",
        (2, 120),  # ours: the quartic turns down at 130 mm
    ),
    "intergrowth_2014_crl": _Dating(
        lambda crl: (40.9041 + 3.21585 * np.sqrt(crl) + 0.348956 * crl) / 7,
        "Papageorghiou et al. (2014), Ultrasound Obstet Gynecol 44:641",
        (15, 95),
    ),
    "intergrowth_2016_hc_fl": _Dating(
        lambda hc, fl: np.exp(0.03243 * np.log(hc) ** 2 + 0.001644 * fl * np.log(hc) + 3.813) / 7,
        _INTERGROWTH_2016,
    ),
    "intergrowth_2016_hc": _Dating(
        lambda hc: np.exp(0.05970 * np.log(hc) ** 2 + 6.409e-9 * hc**3 + 3.3258) / 7,
        _INTERGROWTH_2016,
    ),
    "hadlock_1984_bpd": _Dating(
        lambda bpd: polyval(bpd / 10, [9.54, 1.482, 0.1676]), _HADLOCK_1984
    ),
    "hadlock_1984_hc": _Dating(
        lambda hc: polyval(hc / 10, [8.96, 0.540, 0, 0.0003]), _HADLOCK_1984
    ),
    "hadlock_1984_ac": _Dating(lambda ac: polyval(ac / 10, [8.14, 0.753, 0.0036]), _HADLOCK_1984),
    "hadlock_1984_fl": _Dating(lambda fl: polyval(fl / 10, [10.35, 2.460, 0.170]), _HADLOCK_1984),
    "hadlock_1984_composite": _Dating(
        lambda bpd, hc, ac, fl: 10.85 + 0.060 * hc * fl / 100 + (0.670 * bpd + 0.168 * ac) / 10,
        _HADLOCK_1984,
    ),
}
_BIOMETRY_WEEKS = (12, 43)  # ours; beyond these the formulas are pure extrapolation
_BY_PREFERENCE = ("intergrowth_2014_crl", "intergrowth_2016_hc_fl", "intergrowth_2016_hc")
_SHORTEST_CRL = 10  # mm; any CRL of the dating scan is below this in centimetres
_TELLING_CRLS = 3  # a clinic's scans are not all from the few days in which the CRL is under 10 mm
_BIOMETRY = ("bpd", "hc", "ac", "fl")


def dating_formulas() -> pd.DataFrame:
    """List the formulas of :func:`estimate_gestational_age`, with their inputs and source.

    See Also
    --------
    estimate_gestational_age : Applies them.
    """
    rows = {name: (", ".join(f.inputs), f.source) for name, f in _FORMULAS.items()}
    frame = pd.DataFrame.from_dict(rows, orient="index", columns=["inputs", "source"])
    return frame.rename_axis("formula")


def estimate_gestational_age(
    formula: str = "auto",
    *,
    ga: ArrayLike | None = None,
    unit: str | None = None,
    on_invalid: str = "warn",
    **sizes: ArrayLike,
) -> Any:
    """Date a pregnancy by the size of the fetus, in decimal weeks.

    Scoring the same scan against the resulting age is circular: it lies near the median by
    construction.

    Parameters
    ----------
    formula : str, default="auto"
        A name from :func:`dating_formulas`. "auto" takes for each scan the first formula of
        INTERGROWTH-21st that applies: on CRL, on HC and FL, or on HC alone.
    ga : scalar or array-like, optional
        The age by the last period. It only exposes sizes that are impossible or in another unit.
    unit : {"mm", "cm"}, optional
        The unit of `sizes`. Left out, it is mm, and a warning asks if most CRLs are under 10.
        Three or more that are all under 10 then give NaN, unless `ga` bears them out.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible sizes give NaN with a warning, or an error.
    **sizes : scalar or array-like
        Any of `crl`, `bpd`, `hc`, `ac` and `fl`.

    Returns
    -------
    float, ndarray or Series
        Weeks. A size outside the formula's range gives NaN and a warning.

    See Also
    --------
    crl_dating_interval : The age by CRL, with its prediction interval.
    redate : Whether the scan should change the due date.

    Examples
    --------
    >>> from sklearn_prenatal.standards import estimate_gestational_age
    >>> round(7 * estimate_gestational_age(hc=250, fl=55), 1)
    200.5
    """
    given = sizes if ga is None else sizes | {"ga": ga}
    check_sizes(sizes)
    read = read_arguments(given, unit=unit or "mm", on_invalid=on_invalid)
    return shaped_like(date_scans(formula, read, unit), *given.values())


def check_sizes(sizes: Collection[str]) -> None:
    """Refuse keyword arguments that name no size of the dating formulas."""
    if strange := sorted(set(sizes) - {"crl", *_BIOMETRY}):
        raise TypeError(f"No dating formula takes {strange}; give crl, bpd, hc, ac or fl.")
    if not sizes:
        raise ValueError("Dating needs a size of the fetus: crl, bpd, hc, ac or fl.")


def _usable_formulas(formula: str, sizes: Collection[str]) -> list[_Dating]:
    """List the formulas to try on these sizes, the preferred first."""
    if formula != "auto" and formula not in _FORMULAS:
        raise ValueError(f"Unknown formula {formula!r}; choose 'auto' or one of {list(_FORMULAS)}.")
    candidates = [_FORMULAS[name] for name in (_BY_PREFERENCE if formula == "auto" else [formula])]
    usable = [dating for dating in candidates if set(dating.inputs) <= set(sizes)]
    if not usable:
        needs = ", or ".join(" and ".join(dating.inputs) for dating in candidates)
        raise ValueError(f"Formula {formula!r} needs {needs}, but got {list(sizes)}.")
    return usable


def date_scans(formula: str, read: dict[str, NDArray], unit: str | None) -> NDArray:
    """Give the weeks from checked sizes, and perhaps a `ga` to judge their unit by."""
    messages = []
    if unit is None and (doubted := _doubted_crls(read)).any():
        outcome = "were read as millimetres"
        if doubted.sum() >= _TELLING_CRLS and np.nanmax(read["crl"]) < _SHORTEST_CRL:
            read, outcome = read | {"crl": np.where(doubted, np.nan, read["crl"])}, "give NaN"
        messages.append(
            f"Most CRLs are under {_SHORTEST_CRL}, and {outcome}. If they are centimetres, pass "
            "unit='cm'; if not, unit='mm'."
        )
    result = np.array(np.nan)
    ranges: dict[str, NDArray] = {}
    for dating in _usable_formulas(formula, [name for name in read if name != "ga"]):
        weeks = dating.weeks(*(read[name] for name in dating.inputs))
        judged, what = (
            (read["crl"], "CRL {} to {} mm") if dating.crl_range else (weeks, "{} to {} weeks")
        )
        lowest, highest = dating.crl_range or _BIOMETRY_WEEKS
        outside = (judged < lowest) | (judged > highest)
        text = what.format(lowest, highest)
        ranges[text] = outside | ranges.get(text, False)
        result = np.where(np.isnan(result) & ~outside, weeks, result)
    counts = {text: np.sum(outside & np.isnan(result)) for text, outside in ranges.items()}
    if causes := [f"{count} outside {text}" for text, count in counts.items() if count]:
        messages.insert(0, f"Formula {formula!r} gives NaN for {'; '.join(causes)}.")
    if messages:
        warn(" ".join(messages), ExtrapolationWarning)
    return result


def _doubted_crls(read: dict[str, NDArray]) -> NDArray:
    """Mark the CRLs that may be centimetres, and refuse those that other facts show to be."""
    crl = read.get("crl", np.array(np.nan))
    is_short, half = crl < _SHORTEST_CRL, np.isfinite(crl).sum() / 2
    for name in _BIOMETRY:
        if name in read and np.sum(is_short & ~np.isnan(read[name])) > half:
            raise UnitError(
                f"Most values of 'crl' are under {_SHORTEST_CRL} mm, too early for {name!r} to be "
                "measured, but would fit in cm. Give all sizes in one unit."
            )
    days = 7 * read.get("ga", np.nan)
    as_mm, as_cm = abs(days_from_crl(crl) - days), abs(days_from_crl(10 * crl) - days)
    if np.sum(is_short & (as_cm < as_mm)) > half:
        raise UnitError(
            f"Most values of 'crl' are under {_SHORTEST_CRL}, and fit their ages better in cm than "
            "in mm. Pass unit='cm', or else unit='mm'."
        )
    doubted = is_short & np.isnan(days)
    return doubted & (doubted.sum() > half)


def crl_dating_interval(
    crl: ArrayLike, *, level: float = 0.9, unit: str | None = None
) -> pd.DataFrame:
    """Date by crown-rump length, with INTERGROWTH-21st's prediction interval.

    Parameters
    ----------
    crl : array-like of shape (n,)
        Crown-rump lengths, of 15 to 95 mm.
    level : float, default=0.9
        The share of pregnancies whose true age lies in the interval.
    unit : {"mm", "cm"}, optional
        The unit of `crl`, as for :func:`estimate_gestational_age`.

    Returns
    -------
    DataFrame
        `estimate`, `lower` and `upper`, in weeks.

    See Also
    --------
    estimate_gestational_age : The estimate itself.

    Examples
    --------
    >>> from sklearn_prenatal.standards import crl_dating_interval
    >>> crl_dating_interval([60]).round(1)
       estimate  lower  upper
    0      12.4   11.6   13.2
    """
    SHARE.check("level", level)
    millimetres = np.atleast_1d(read_arguments({"crl": crl}, unit=unit or "mm")["crl"])
    stated = None if unit is None else "mm"
    weeks = estimate_gestational_age("intergrowth_2014_crl", crl=millimetres, unit=stated)
    reach = ndtri((1 + level) / 2) * (2.39102 + 0.0193474 * millimetres) / 7
    bounds = {"estimate": weeks, "lower": weeks - reach, "upper": weeks + reach}
    return pd.DataFrame(bounds, index=shared_index(crl))
