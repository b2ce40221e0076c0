"""A pregnancy's own expected weight at term, for the proportional charts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._warnings import warn
from ..exceptions import ExtrapolationWarning
from ..tables import parse_sex
from ._arguments import read_arguments, shaped_like

_BY_PARITY = (0.0, 136.0, 174.4, 183.4)
# Ours: beyond these the fitted polynomials turn, and a larger mother would get a smaller baby.
_HEIGHTS_CM = (144, 188)
_HEAVIEST_KG = 133


def customised_term_weight(
    height_cm: ArrayLike,
    weight_kg: ArrayLike,
    parity: ArrayLike,
    sex: ArrayLike | None = None,
    *,
    sex_codes: Mapping[Any, str] | None = None,
) -> Any:
    """Return the expected birth weight at 40+0 weeks, the `term_weight` of ``"gardosi_1995"``.

    The coefficients describe one population. Prefer a regression on your own births.

    Parameters
    ----------
    height_cm, weight_kg : scalar or array-like
        The mother's height, from 144 to 188 cm, and weight in early pregnancy, up to 133 kg.
    parity : scalar or array-like
        Her earlier births, from 0 to 3.
    sex : scalar or array-like, optional
        The baby's sex. Where it is unknown, the result lies midway.
    sex_codes : dict, optional
        The meaning of numeric codes, such as ``{1: "male", 2: "female"}``.

    Returns
    -------
    float, ndarray or Series
        Grams. An input outside its range gives NaN and a warning.

    See Also
    --------
    GrowthChart : Takes the result as the ``term_weight`` of ``"gardosi_1995"``.

    References
    ----------
    BJOG (2009), doi:10.1111/j.1471-0528.2009.02245.x, as transcribed in
    PerinatalLab/SGA-LGA_definitions_in_MoBa.

    Examples
    --------
    >>> from sklearn_prenatal.standards import customised_term_weight
    >>> round(customised_term_weight(166, 65, parity=1, sex="F"), 1)
    3647.1
    """
    read = read_arguments({"height": height_cm, "maternal_weight": weight_kg, "parity": parity})
    height, weight, births = read.values()
    outside = {
        "height outside {} to {} cm".format(*_HEIGHTS_CM): (height < _HEIGHTS_CM[0])
        | (height > _HEIGHTS_CM[1]),
        f"weight over {_HEAVIEST_KG} kg": weight > _HEAVIEST_KG,
        "parity other than 0 to 3": ~np.isin(births, range(4)) & ~np.isnan(births),
    }
    if causes := [
        f"{marked.sum()} with {text}" for text, marked in outside.items() if marked.any()
    ]:
        warn(f"The term weight is NaN for {'; '.join(causes)}.", ExtrapolationWarning)
    k, h = weight - 65, height - 166
    grams = 3575.2 + 9.066 * k - 0.067 * k**2 + 8.316 * h - 0.006 * h**3
    grams = grams + np.interp(births, range(4), _BY_PARITY)
    grams = grams + 64.1 * np.nan_to_num(2 * parse_sex(sex, sex_codes) - 1)  # type: ignore[arg-type]
    grams = np.where(np.any(list(outside.values()), axis=0), np.nan, grams)
    return shaped_like(grams, height_cm, weight_kg, parity, sex)
