from ._birth_weight import MixedEffectsBirthWeight as MixedEffectsBirthWeight
from ._classifier import BirthWeightClassifier as BirthWeightClassifier
from ._efw import EFWTransformer as EFWTransformer
from ._formulas import efw_formulas as efw_formulas
from ._learners import birth_weight_learners as birth_weight_learners
from ._outcome import BirthWeightOutcome as BirthWeightOutcome
from ._outcome import birth_weight_outcome as birth_weight_outcome
