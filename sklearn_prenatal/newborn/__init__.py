"""Gestational age from newborn screening analytes (Hawken et al. 2021)."""

lazy from ._hemoglobin import HemoglobinRatio
lazy from ._laboratory import refit_for_laboratory, rescale_for_laboratory
lazy from ._model import SplineElasticNetGA
lazy from ._preterm import preterm_probability, preterm_rate
lazy from ._scaler import TukeyParetoScaler

__all__ = [
    "HemoglobinRatio",
    "SplineElasticNetGA",
    "TukeyParetoScaler",
    "preterm_probability",
    "preterm_rate",
    "refit_for_laboratory",
    "rescale_for_laboratory",
]
