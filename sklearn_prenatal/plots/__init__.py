"""Displays in the style of scikit-learn."""

lazy from ._audit import AuditDisplay
lazy from ._centile_chart import CentileChartDisplay
lazy from ._forest import ForestDisplay
lazy from ._gestational_age import GestationalAgeAgreementDisplay, GestationalAgeResidualDisplay
lazy from ._growth_curves import GrowthCurveDisplay
lazy from ._risk import MarkerDistributionDisplay, RiskExplanationDisplay, RiskSensitivityDisplay
lazy from ._robustness import RobustnessDisplay
lazy from ._roc import AUCByTimeDisplay, ROCByTimeDisplay, StageResidualDisplay
lazy from ._validation import BlandAltmanDisplay, CalibrationCurveDisplay, DecisionCurveDisplay

__all__ = [
    "AUCByTimeDisplay",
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
    "ROCByTimeDisplay",
    "RiskExplanationDisplay",
    "RiskSensitivityDisplay",
    "RobustnessDisplay",
    "StageResidualDisplay",
]
