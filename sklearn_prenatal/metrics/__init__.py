"""Reports of accuracy, each figure with its interval."""

lazy from ._agreement import bland_altman_report
lazy from ._auc import auc_interval, delong_test
lazy from ._birth_weight import birth_weight_report
lazy from ._calibration import calibration_report, observed_expected, weight_calibration_report
lazy from ._calibration_curves import calibration_curve, weight_calibration_curve
lazy from ._cohort import describe_cohort
lazy from ._decision import decision_curve
lazy from ._diagnostic import detection_rate, diagnostic_report
lazy from ._gestational_age import gestational_age_report
lazy from ._paired import paired_error_test
lazy from ._scorers import diagnostic_scorer

__all__ = [
    "auc_interval",
    "birth_weight_report",
    "bland_altman_report",
    "calibration_curve",
    "calibration_report",
    "decision_curve",
    "delong_test",
    "describe_cohort",
    "detection_rate",
    "diagnostic_report",
    "diagnostic_scorer",
    "gestational_age_report",
    "observed_expected",
    "paired_error_test",
    "weight_calibration_curve",
    "weight_calibration_report",
]
