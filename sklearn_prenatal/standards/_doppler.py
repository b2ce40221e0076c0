"""The published references for Doppler indices, laid out as the charts of `_equations`."""

from functools import cache

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray
lazy from scipy.interpolate import CubicSpline

from ._distributions import ExponentialNormal, LogNormal

# Drukker et al. (2020): the skewness, the three coefficients of the mean, and those of the SD.
_INTERGROWTH = {
    "ua_pi": (-0.0768617, (1.02944, 77.7456, -4.455e-6), (-0.00645693, 254.885, -715.949)),
    "ua_ri": (0.0172944, (0.674914, 25.3909, -2.2523e-6), (0.0375921, 60.7614, -183.336)),
    "ua_sd": (-0.2752483, (2.60358, 445.991, -1.08754e-5), (-0.503202, 1268.37, -3417.37)),
}

# Ciobanu et al. (2019), for each week from 20+3 to 41+3. The SDs follow from the printed centiles.
_CIOBANU_DAYS = np.arange(143, 291, 7)
# fmt: off
_CIOBANU_MEDIANS = {
    "mca_pi": [
        1.486, 1.540, 1.595, 1.651, 1.705, 1.757, 1.805, 1.848, 1.883, 1.909, 1.924, 1.926, 1.915,
        1.889, 1.848, 1.791, 1.718, 1.632, 1.532, 1.421, 1.302, 1.177,
    ],
    "cpr": [
        1.212, 1.289, 1.367, 1.447, 1.526, 1.605, 1.680, 1.751, 1.817, 1.875, 1.924, 1.962, 1.988,
        2.000, 1.997, 1.979, 1.944, 1.894, 1.827, 1.747, 1.653, 1.547,
    ],
}
_CIOBANU_LOG10_SDS = {
    "mca_pi": [
        0.064983, 0.063078, 0.061669, 0.060417, 0.059661, 0.059019, 0.058753, 0.058896, 0.059310,
        0.059937, 0.061007, 0.062395, 0.064021, 0.065958, 0.068249, 0.070883, 0.073704, 0.076982,
        0.080540, 0.084412, 0.088567, 0.093093,
    ],
    "cpr": [
        0.087042, 0.085136, 0.083656, 0.082412, 0.081542, 0.080921, 0.080784, 0.080743, 0.081182,
        0.081900, 0.082874, 0.084276, 0.085920, 0.087866, 0.090245, 0.092875, 0.095779, 0.099098,
        0.102638, 0.106514, 0.110811, 0.115246,
    ],
}
# fmt: on


def intergrowth_umbilical(measure: str, w: NDArray, sex: None) -> ExponentialNormal:
    """Drukker et al. (2020), doi:10.1016/j.ajog.2020.01.012."""
    skew, (a0, a1, a2), (b0, b1, b2) = _INTERGROWTH[measure]
    return ExponentialNormal(a0 + a1 / w**2 + a2 * w**3, b0 + (b1 * np.log(w) + b2) / w**2, skew)


def ciobanu_umbilical(w: NDArray, sex: None) -> LogNormal:
    """Ciobanu et al. (2019), doi:10.1002/uog.20157."""
    sd = polyval(7 * w, [0.08713, -0.0002936, 9.355e-7])
    return LogNormal(np.log(1.6473 - 0.003005 * 7 * w), np.log(10) * sd)


def ciobanu_cerebral(measure: str, w: NDArray, sex: None) -> LogNormal:
    """The same paper's table, interpolated, since its equations were not available."""
    median, sd = _ciobanu_spline(measure)(7 * w)
    return LogNormal(np.log(median), np.log(10) * sd)


@cache
def _ciobanu_spline(measure: str) -> CubicSpline:
    rows = [_CIOBANU_MEDIANS[measure], _CIOBANU_LOG10_SDS[measure]]
    return CubicSpline(_CIOBANU_DAYS, rows, axis=1)


def gomez_uterine(w: NDArray, sex: None) -> LogNormal:
    """Gomez et al. (2008), doi:10.1002/uog.5315: the mean of the left and right arteries."""
    return LogNormal(polyval(7 * w, [1.39, -0.012, 0.0000198]), 0.272 - 0.000259 * 7 * w)
