"""ROC curves that change with time, from placement values (Ghosal and Chen 2022)."""

lazy from ._comparisons import (
    binormal_auc,
    binormal_roc_curve,
    compare_specifications,
    paper_models,
    samples_by_visit,
)
lazy from ._difference import auc_difference
lazy from ._estimator import PlacementValueROC

__all__ = [
    "PlacementValueROC",
    "auc_difference",
    "binormal_auc",
    "binormal_roc_curve",
    "compare_specifications",
    "paper_models",
    "samples_by_visit",
]
