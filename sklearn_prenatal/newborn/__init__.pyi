from ._hemoglobin import HemoglobinRatio as HemoglobinRatio
from ._laboratory import refit_for_laboratory as refit_for_laboratory
from ._laboratory import rescale_for_laboratory as rescale_for_laboratory
from ._model import SplineElasticNetGA as SplineElasticNetGA
from ._preterm import preterm_rate as preterm_rate
from ._scaler import TukeyParetoScaler as TukeyParetoScaler
