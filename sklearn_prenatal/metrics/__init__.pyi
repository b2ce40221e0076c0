from ._auc import auc_interval as auc_interval
from ._auc import delong_test as delong_test
from ._birth_weight import birth_weight_report as birth_weight_report
from ._calibration import calibration_report as calibration_report
from ._diagnostic import detection_rate as detection_rate
from ._diagnostic import diagnostic_report as diagnostic_report
from ._gestational_age import gestational_age_report as gestational_age_report
from ._scorers import diagnostic_scorer as diagnostic_scorer
