"""The distributions of marker scores in each condition, and their likelihood ratios."""

from ._base import Distribution, Limits, Pregnancies
from ._gaussian import Gaussian, dependent_markers
from ._likelihood import Likelihood
from ._patterns import missing_patterns

__all__ = [
    "Distribution",
    "Gaussian",
    "Likelihood",
    "Limits",
    "Pregnancies",
    "dependent_markers",
    "missing_patterns",
]
