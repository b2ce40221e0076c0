"""Trisomy risk from likelihood ratios, and its robustness (Höhle 2018; Morris and Wald 2008)."""

lazy from ._age_curves import maternal_age_prior
lazy from ._audit import Audit, audit
lazy from ._model import LikelihoodRatioRiskModel
lazy from ._mom import MoMTransformer
lazy from ._parameters import (
    gaussian_parameters,
    load_parameters,
    published_parameters,
    save_parameters,
)
lazy from ._performance import ScreeningPerformance, follow_up_predictive_value
lazy from ._ratio import CrossTrimesterRatio
lazy from ._robustness import RobustnessStudy, count_meaningless_risks, robustness_study
lazy from ._words import format_risk

__all__ = [
    "Audit",
    "CrossTrimesterRatio",
    "LikelihoodRatioRiskModel",
    "MoMTransformer",
    "RobustnessStudy",
    "ScreeningPerformance",
    "audit",
    "count_meaningless_risks",
    "follow_up_predictive_value",
    "format_risk",
    "gaussian_parameters",
    "load_parameters",
    "maternal_age_prior",
    "published_parameters",
    "robustness_study",
    "save_parameters",
]
