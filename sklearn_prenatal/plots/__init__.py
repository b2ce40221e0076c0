"""Displays in the style of scikit-learn."""

lazy from ._agreement import BlandAltmanDisplay
lazy from ._audit import AuditDisplay
lazy from ._calibration import CalibrationCurveDisplay
lazy from ._centile_chart import CentileChartDisplay
lazy from ._decision import DecisionCurveDisplay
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
