"""ROC curves that change with time, from placement values (Ghosal and Chen 2022)."""

lazy from ._comparisons import binormal_auc, compare_specifications, paper_models
lazy from ._estimator import PlacementValueROC

__all__ = ["PlacementValueROC", "binormal_auc", "compare_specifications", "paper_models"]
