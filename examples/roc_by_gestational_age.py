"""
Diagnostic accuracy at any week of gestation
============================================

Estimate how well fetal weight tells cases from controls at each week, in a simulated cohort whose
true AUC is known. Scans fall around their planned weeks. The model that reads the real ages can
recover the truth; taking the planned weeks for real, as a visit-by-visit analysis does, cannot.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score

from sklearn_prenatal import PlacementValueROC, pivot_scans
from sklearn_prenatal.datasets import make_roc_cohort
from sklearn_prenatal.plots import (
    AUCByTimeDisplay,
    AUCDifferenceDisplay,
    PlannedVisitDisplay,
    ROCByTimeDisplay,
    StageFitDisplay,
    StageResidualDisplay,
    ThresholdByTimeDisplay,
)
from sklearn_prenatal.roc import (
    auc_difference,
    binormal_auc,
    binormal_roc_curve,
    compare_specifications,
    paper_models,
)

WEEKS = [17, 25, 33, 37]

parser = argparse.ArgumentParser(description="ROC curves by gestational age, on simulated scans.")
parser.add_argument("--controls", type=int, default=1686)
parser.add_argument("--cases", type=int, default=186)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--output", type=Path, help="a folder for the plots; otherwise they are shown")
args = parser.parse_args()

scans = make_roc_cohort(
    args.controls, args.cases, correlation=0.5, include_truth=True, random_state=args.seed
)
truth = scans.set_index("ga_weeks")["true_auc"].sort_index()
scans["noisy"] = scans["marker"] + np.random.default_rng(args.seed).normal(size=len(scans))
X = pivot_scans(
    scans.drop(columns=["marker", "true_auc"]),
    id="pregnancy_id",
    per_scan=["planned_week", "noisy"],
)
y = X.pop("case")

# %%
# Visit by visit: the paper's Figures 1 to 3
# ------------------------------------------

visits, panels = plt.subplots(1, 3, figsize=(14, 4.5), layout="constrained")
PlannedVisitDisplay.from_samples(X, y, ax=panels[:2])
ROCByTimeDisplay(binormal_roc_curve(X, y, random_state=args.seed)).plot(panels[2])

# %%
# Accuracy by week
# ----------------

model = PlacementValueROC(random_state=args.seed).fit(X, y)
print("Simulated cohort. Chosen by BIC:", model.specification_)
results = {
    "AUC": model.auc(WEEKS),
    "Sensitivity at 90% specificity": model.sensitivity(WEEKS, 0.9),
    "Threshold at 90% specificity (g)": model.threshold(WEEKS, 0.9),
    "Youden's cut-off (g)": model.youden_threshold(WEEKS),
    "Stage 2": model.summary(),
}
for title, table in results.items():
    print(f"\n{title}\n{table.round(3).to_string()}")
scores = cross_val_score(model, X, y, scoring="roc_auc")
print(f"\nCross-validated AUC of all of a pregnancy's scans together: {scores.mean():.3f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
ROCByTimeDisplay.from_estimator(model, [17, 25, 37], ax=left)
right.plot(truth, "k--", label="Truth")
AUCByTimeDisplay.from_estimator(model, name="Real ages", ax=right)
naive = binormal_auc(X, y, random_state=args.seed)
AUCByTimeDisplay(naive.rename_axis("ga"), name="Planned weeks", categorical=True).plot(right)

# %%
# Cut-offs, and a second marker
# -----------------------------

choices, (left, right) = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
ThresholdByTimeDisplay.from_estimator(model, ax=left)
ThresholdByTimeDisplay.from_estimator(model, specificity=0.9, ax=left)
difference = auc_difference(model, PlacementValueROC("noisy"), X, y, random_state=args.seed)
AUCDifferenceDisplay(difference, names=("weight", "a noisier marker")).plot(right)

# %%
# Checking the model: the paper's Figures 4 and 5
# -----------------------------------------------

stages = StageFitDisplay.from_estimator(model, X, y)
residuals = StageResidualDisplay.from_estimator(model, X, y)
print("\nDIC, as in the paper's Table 6")
print(compare_specifications(model, X, y).round(1).to_string())

# %%
# The paper's models A to F
# -------------------------

models = paper_models(random_state=args.seed)
table = pd.DataFrame({name: m.fit(X, y).auc(WEEKS)["mean"] for name, m in models.items()})
print(f"\nAUC, as in the paper's Table 7\n{table.T.round(3).to_string()}")

figures = {
    "planned_visits": visits,
    "by_gestational_age": figure,
    "cut_offs": choices,
    "stages": stages.figure_,
    "residuals": residuals.figure_,
}
for drawn in figures.values():
    drawn.suptitle("Simulated cohort")
if args.output:
    args.output.mkdir(parents=True, exist_ok=True)
    for name, drawn in figures.items():
        drawn.savefig(args.output / f"roc_{name}.png")
else:
    plt.show()
