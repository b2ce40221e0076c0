"""Estimated fetal weight, growth curves and birth weight (Ye et al. 2020)."""

lazy from ._birth_weight import MixedEffectsBirthWeight
lazy from ._classifier import BirthWeightClassifier
lazy from ._efw import EFWTransformer
lazy from ._formulas import efw_formulas
lazy from ._learners import birth_weight_learners
lazy from ._outcome import BirthWeightOutcome, birth_weight_outcome

__all__ = [
    "BirthWeightClassifier",
    "BirthWeightOutcome",
    "EFWTransformer",
    "MixedEffectsBirthWeight",
    "birth_weight_learners",
    "birth_weight_outcome",
    "efw_formulas",
]
