from ._comparisons import binormal_auc as binormal_auc
from ._comparisons import compare_specifications as compare_specifications
from ._comparisons import paper_models as paper_models
from ._estimator import PlacementValueROC as PlacementValueROC
