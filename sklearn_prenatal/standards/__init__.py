"""Growth charts, centiles and dating."""

from ._catalogue import growth_charts
from ._chart import GrowthChart

__all__ = ["GrowthChart", "growth_charts"]
