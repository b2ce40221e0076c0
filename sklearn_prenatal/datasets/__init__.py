"""Seeded simulators with known truth. Nothing here is real data."""

lazy from ._fetal_growth import make_fetal_growth
lazy from ._newborn_screening import make_newborn_screening
lazy from ._roc_cohort import make_placement_values, make_roc_cohort
lazy from ._screening_cohort import make_screening_cohort

__all__ = [
    "make_fetal_growth",
    "make_newborn_screening",
    "make_placement_values",
    "make_roc_cohort",
    "make_screening_cohort",
]
