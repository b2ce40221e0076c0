"""Voting and stacking with penalised selection, for any scikit-learn members."""

lazy from ._library import default_library
lazy from ._stacking import SuperLearnerStacker
lazy from ._voting import PenalizedVotingClassifier

__all__ = ["PenalizedVotingClassifier", "SuperLearnerStacker", "default_library"]
