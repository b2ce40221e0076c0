"""The distributions of marker scores in each condition, and their likelihood ratios."""

from ._base import Distribution, Limits, Pregnancies
from ._gaussian import Gaussian, dependent_markers, missing_patterns
from ._likelihood import Likelihood

__all__ = [
    "Distribution",
    "Gaussian",
    "Likelihood",
    "Limits",
    "Pregnancies",
    "dependent_markers",
    "missing_patterns",
]
