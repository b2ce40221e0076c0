"""Displays in the style of scikit-learn."""

lazy from ._audit import AuditDisplay
lazy from ._centile_chart import CentileChartDisplay
lazy from ._forest import ForestDisplay
lazy from ._gestational_age import GestationalAgeAgreementDisplay, GestationalAgeResidualDisplay
lazy from ._growth_curves import GrowthCurveDisplay
lazy from ._risk import MarkerDistributionDisplay, RiskExplanationDisplay, RiskSensitivityDisplay
lazy from ._robustness import RobustnessDisplay
lazy from ._roc import (
    AUCByTimeDisplay,
    AUCDifferenceDisplay,
    ROCByTimeDisplay,
    StageResidualDisplay,
    ThresholdByTimeDisplay,
)
lazy from ._roc_samples import PlannedVisitDisplay, StageFitDisplay
lazy from ._validation import BlandAltmanDisplay, CalibrationCurveDisplay, DecisionCurveDisplay

__all__ = [
    "AUCByTimeDisplay",
    "AUCDifferenceDisplay",
    "AuditDisplay",
    "BlandAltmanDisplay",
    "CalibrationCurveDisplay",
    "CentileChartDisplay",
    "DecisionCurveDisplay",
    "ForestDisplay",
    "GestationalAgeAgreementDisplay",
    "GestationalAgeResidualDisplay",
    "GrowthCurveDisplay",
    "MarkerDistributionDisplay",
    "PlannedVisitDisplay",
    "ROCByTimeDisplay",
    "RiskExplanationDisplay",
    "RiskSensitivityDisplay",
    "RobustnessDisplay",
    "StageFitDisplay",
    "StageResidualDisplay",
    "ThresholdByTimeDisplay",
]
