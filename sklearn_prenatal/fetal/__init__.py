"""Estimated fetal weight, growth curves and birth weight (Ye et al. 2020)."""

lazy from ..standards._formulas import efw_formulas
lazy from ._birth_weight import MixedEffectsBirthWeight
lazy from ._classifier import BirthWeightClassifier
lazy from ._clinical import LastWeightCarriedForward
lazy from ._compare import compare_formulas
lazy from ._efw import EFWTransformer
lazy from ._learners import birth_weight_learners
lazy from ._outcome import BirthWeightOutcome, birth_weight_outcome
lazy from ._restriction import growth_restriction
lazy from ._velocity import centile_crossing, growth_velocity

__all__ = [
    "BirthWeightClassifier",
    "BirthWeightOutcome",
    "EFWTransformer",
    "LastWeightCarriedForward",
    "MixedEffectsBirthWeight",
    "birth_weight_learners",
    "birth_weight_outcome",
    "centile_crossing",
    "compare_formulas",
    "efw_formulas",
    "growth_restriction",
    "growth_velocity",
]
