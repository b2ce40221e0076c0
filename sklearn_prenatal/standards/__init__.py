"""Growth charts, Doppler references, centiles and dating."""

from ._catalogue import growth_charts
from ._chart import GrowthChart
from ._customised import customised_term_weight
from ._dating import crl_dating_interval, dating_formulas, estimate_gestational_age
from ._due_date import due_date, redate
from ._transformer import CentileTransformer

__all__ = [
    "CentileTransformer",
    "GrowthChart",
    "crl_dating_interval",
    "customised_term_weight",
    "dating_formulas",
    "due_date",
    "estimate_gestational_age",
    "growth_charts",
    "redate",
]
