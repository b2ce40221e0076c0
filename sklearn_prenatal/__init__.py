"""Fetal growth, prenatal screening and newborn gestational age as scikit-learn estimators."""

lazy from .ensemble import PenalizedVotingClassifier, SuperLearnerStacker
lazy from .fetal import BirthWeightClassifier, EFWTransformer, MixedEffectsBirthWeight
lazy from .newborn import SplineElasticNetGA, TukeyParetoScaler
lazy from .roc import PlacementValueROC
lazy from .screening import CrossTrimesterRatio, LikelihoodRatioRiskModel, MoMTransformer
lazy from .standards import CentileTransformer
lazy from .tables import pivot_scans, read_table

__version__ = "0.2.0"

__all__ = [
    "BirthWeightClassifier",
    "CentileTransformer",
    "CrossTrimesterRatio",
    "EFWTransformer",
    "LikelihoodRatioRiskModel",
    "MixedEffectsBirthWeight",
    "MoMTransformer",
    "PenalizedVotingClassifier",
    "PlacementValueROC",
    "SplineElasticNetGA",
    "SuperLearnerStacker",
    "TukeyParetoScaler",
    "pivot_scans",
    "read_table",
]
