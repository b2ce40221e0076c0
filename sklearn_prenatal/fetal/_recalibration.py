"""Rescaling a forecaster to a few births from another hospital."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ._forecast import Forecaster

_WILD_ERROR = 5  # SDs, beyond which a birth is left out
_LEVEL_BIRTHS, _WIDTH_BIRTHS = 2, 10  # as many as the old level and the old width count for


def is_wild(errors: NDArray) -> NDArray:
    """Mark the errors, in SDs, that lie far from the others. NaN is not wild."""
    distances = abs(errors - np.median(errors[~np.isnan(errors)]))
    spread = np.median(distances[~np.isnan(errors)]) / ndtri(0.75)
    return distances > _WILD_ERROR * max(spread, 1)


def rescale(
    forecaster: Forecaster, births: NDArray, mean: NDArray, sd: NDArray, dates: NDArray
) -> Forecaster:
    """Fit the level and the width to `births` that were forecast with this `mean` and `sd`.

    The known `dates` join the forecaster's days of delivery.
    """
    n = len(births)
    ratio = (births.sum() / mean.sum()) ** (n / (n + _LEVEL_BIRTHS))
    chi_square = np.sum(((births / ratio - mean) / sd) ** 2)
    variance = (chi_square + _WIDTH_BIRTHS) / (n - 1 + _WIDTH_BIRTHS)
    widening = np.sqrt(variance * (1 + 1 / (n + _LEVEL_BIRTHS)))
    days = forecaster.days
    nearest = np.searchsorted((days[1:] + days[:-1]) / 2, dates[~np.isnan(dates)])
    return forecaster._replace(
        counts=forecaster.counts + np.bincount(nearest, minlength=len(days)),
        weight=float(forecaster.weight * ratio),
        sd=float(forecaster.sd * widening),
    )
