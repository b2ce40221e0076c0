"""The equations of the published charts.

Each takes decimal weeks `w` and a sex, which is None for a pooled curve, and returns the
distribution of the size in grams or millimetres. Keyword arguments are the chart's options.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval, polyvander
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from ._distributions import Centiles, LogLMS, LogNormal, Normal, SkewT, Spliced

NICHD_GROUPS = ("asian", "black", "hispanic", "white")

# Coefficients of 1, w, w^2 and w^3, and the constant SD, in centimetres.
_HADLOCK_BIOMETRY = {
    "bpd": ([-3.08, 0.41, 0, -0.000061], 0.30),
    "hc": ([-11.48, 1.56, 0, -0.0002548], 1.00),
    "ac": ([-13.3, 1.61, -0.00998], 1.34),
    "fl": ([-3.91, 0.427, -0.0034], 0.30),
}
# Coefficients of the powers 0 to 4 of the age in days.
_MARSAL = {
    "male": [241.0053, 1.976961, -1.336265e-1, 1.140644e-3, -1.907345e-6],
    "female": [-413.5122, 18.91197, -2.893626e-1, 1.744841e-3, -2.761948e-6],
    None: [-41.25956, 9.284121, -2.008726e-1, 1.402168e-3, -2.278843e-6],
}
# Intercept, slope, the boys' excess and the variance: ln kg on sqrt(w), or centimetres on w.
_VERY_PRETERM = {
    "birth_weight": (-7.00303, 1.325911, 0.0571937, 0.0373218),
    "birth_length": (1.307633, 1.270022, 0.4263885, 6.757543),
    "birth_hc": (0.7866522, 0.887638, 0.2513385, 2.433481),
}


@cache
def _parameters() -> dict[str, Any]:
    return json.loads(files(__package__).joinpath("_parameters.json").read_text("utf-8"))


@cache
def _array(*path: str) -> NDArray:
    found: Any = _parameters()
    for key in path:
        found = found[key]
    return np.array(found, dtype=float)


def _hadlock_median(w: NDArray | float) -> NDArray:
    return np.exp(0.578 + 0.332 * w - 0.00354 * w * w)


def hadlock_1991(w: NDArray, sex: None, *, cv: ArrayLike = 0.133) -> Normal:
    """The paper's table implies a coefficient of variation of 0.133; its abstract says 0.127."""
    median = _hadlock_median(w)
    return Normal(median, median * cv)


def hadlock_1984(measure: str, w: NDArray, sex: None) -> Normal:
    mean, sd = _HADLOCK_BIOMETRY[measure]
    return Normal(10 * polyval(w, mean), 10 * sd)


def intergrowth_hc(w: NDArray, sex: None) -> Normal:
    ln = np.log(w)
    sd = 1.98735 + w**3 * (0.0136772 - 0.00726264 * ln + 0.000976253 * ln**2)
    return Normal(-28.2849 + w**2 * (1.69267 - 0.397485 * ln), sd)


def intergrowth_bpd(w: NDArray, sex: None) -> Normal:
    ln = np.log(w)
    sd = np.exp(0.101242 + w**3 * (0.00150557 - 0.000771535 * ln + 0.0000999638 * ln**2))
    return Normal(5.60878 + 0.158369 * w**2 - 0.00256379 * w**3, sd)


def intergrowth_ofd(w: NDArray, sex: None) -> Normal:
    ln = np.log(w)
    sd = np.exp(-0.880034 + w**2 * (0.0631165 - 0.0317136 * ln + 0.00408302 * ln**2))
    return Normal(-12.4097 + w**2 * (0.626342 - 0.148075 * ln), sd)


def intergrowth_ac(w: NDArray, sex: None) -> Normal:
    sd = -4.36302 + 0.121445 * w**2 + w**3 * (0.00282143 * np.log(w) - 0.0130256)
    return Normal(-81.3243 + 11.6772 * w - 0.000561865 * w**3, sd)


def intergrowth_fl(w: NDArray, sex: None) -> Normal:
    sd = np.exp(0.605843 - 42.0014 / w**2 + 0.00000917972 * w**3)
    return Normal(-39.9616 + 4.32298 * w - 0.0380156 * w**2, sd)


def intergrowth_crl(w: NDArray, sex: None) -> Normal:
    d = 7 * w
    return Normal(-50.6562 + 0.815118 * d + 0.00535302 * d**2, -2.21626 + 0.0984894 * d)


def intergrowth_2017(w: NDArray, sex: None) -> LogLMS:
    cube, ln = w**3, np.log(w)
    return LogLMS(
        -4.257629 - 2162.234 / w**2 + 0.0002301829 * cube,
        4.956737 + cube * (0.0005019687 - 0.0001227065 * ln),
        1e-4 * (-6.997171 + cube * (0.057559 - 0.01493946 * ln)),
    )


def intergrowth_2020(w: NDArray, sex: None) -> LogLMS:
    square, ln = (w / 10) ** 2, np.log(w / 10)
    return LogLMS(
        9.43643 + (9.41579 - 83.54220 * ln) / square,
        -2.42272 + 1.86478 * np.sqrt(w) - 1.93299e-5 * w**3,
        0.0193557 + (0.0310716 - 0.0657587 * ln) / square,
    )


def intergrowth_newborn(measure: str, w: NDArray, sex: str) -> Spliced | SkewT:
    """Villar 2016 before 33 weeks and Villar 2014 from then on. The two do not join."""
    is_weight = measure == "birth_weight"
    unit = 1000 if is_weight else 10
    path = ("intergrowth_newborn", measure, sex)
    days = np.arange(231, 301)
    mode, scale = (unit * np.interp(7 * w, days, _array(*path, p)) for p in ("mode", "scale"))
    later = SkewT(mode, scale, float(_array(*path, "skew")), float(_array(*path, "df")))
    is_early = 7 * w < days[0] - 0.5  # by the nearest day: a clock change takes an hour off 33+0
    if not is_early.any():
        return later
    intercept, slope, excess, variance = _VERY_PRETERM[measure]
    mean = intercept + excess * (sex == "male") + slope * (np.sqrt(w) if is_weight else w)
    if is_weight:
        return Spliced(is_early, LogNormal(mean + np.log(unit), variance**0.5), later)
    return Spliced(is_early, Normal(unit * mean, unit * variance**0.5), later)


def who_2017(measure: str, w: NDArray, sex: str | None) -> Centiles:
    """Each centile's log size is a quartic in the age."""
    coefficients = _array("who_2017", measure, sex or "pooled").copy()
    # Two of the boys' curves meet, and only increasing centiles can be inverted.
    coefficients[:, 0] += 1e-10 * np.arange(len(coefficients))
    logs = coefficients @ polyvander(w.ravel(), 4).T
    knots = ndtri(_array("who_2017", "centiles") / 100)
    return Centiles(knots, logs.reshape(len(knots), *w.shape), by_centile=True)


def nichd_2015(w: NDArray, sex: None, *, group: NDArray) -> LogNormal:
    """`group` holds positions in NICHD_GROUPS, or NaN."""
    mean = sd = np.array(np.nan)
    for code, name in enumerate(NICHD_GROUPS):
        if (is_member := group == code).any():
            p5, p50, p95 = np.log(_array("nichd_2015", name))
            weeks = np.arange(15, 41)
            mean = np.where(is_member, np.interp(w, weeks, p50), mean)
            sd = np.where(is_member, np.interp(w, weeks, p95 - p5) / (2 * ndtri(0.95)), sd)
    return LogNormal(mean, sd)


def fmf_2018(measure: str, w: NDArray, sex: None) -> LogNormal:
    mean = polyval(7 * w - 199, [3.0893, 0.00835, -0.00002965, -0.00000006062])
    sd = np.hypot(0.02464 + 0.0000564 * 7 * w, 0.03363 if measure == "birth_weight" else 0)
    return LogNormal(np.log(10) * mean, np.log(10) * sd)


def marsal_1996(w: NDArray, sex: str | None) -> Normal:
    mean = polyval(7 * w, _MARSAL[sex])
    return Normal(mean, 0.12 * mean)


def gardosi_1995(w: NDArray, sex: None, *, term_weight: ArrayLike, cv: ArrayLike = 0.11) -> Normal:
    """Hadlock's curve through `term_weight` at 40+0, which Gardosi's cubic approximates."""
    mean = _hadlock_median(w) / _hadlock_median(40) * term_weight
    return Normal(mean, mean * cv)


def mikolajczyk_2011(
    w: NDArray, sex: None, *, term_weight: ArrayLike, cv: ArrayLike = 0.132
) -> Normal:
    """Hadlock's curve through the mean weight of births at 40 completed weeks, that is 40.5."""
    mean = _hadlock_median(w) / _hadlock_median(40.5) * term_weight
    return Normal(mean, mean * cv)
