"""Reports of accuracy, each figure with its interval."""

lazy from ._auc import auc_interval, delong_test
lazy from ._birth_weight import birth_weight_report
lazy from ._calibration import calibration_report
lazy from ._diagnostic import detection_rate, diagnostic_report
lazy from ._gestational_age import gestational_age_report
lazy from ._scorers import diagnostic_scorer

__all__ = [
    "auc_interval",
    "birth_weight_report",
    "calibration_report",
    "delong_test",
    "detection_rate",
    "diagnostic_report",
    "diagnostic_scorer",
    "gestational_age_report",
]
