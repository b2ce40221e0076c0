from ._library import default_library as default_library
from ._stacking import SuperLearnerStacker as SuperLearnerStacker
from ._voting import PenalizedVotingClassifier as PenalizedVotingClassifier
