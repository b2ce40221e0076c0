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
import pandas as pd
from sklearn.model_selection import cross_val_score

from sklearn_prenatal import PlacementValueROC, pivot_scans
from sklearn_prenatal.datasets import make_roc_cohort
from sklearn_prenatal.plots import AUCByTimeDisplay, ROCByTimeDisplay, StageResidualDisplay
from sklearn_prenatal.roc import binormal_auc, compare_specifications, paper_models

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
X = pivot_scans(
    scans.drop(columns=["marker", "true_auc"]), id="pregnancy_id", per_scan=["planned_week"]
)
y = X.pop("case")

# %%
# Accuracy by week
# ----------------

model = PlacementValueROC(random_state=args.seed).fit(X, y)
print("Simulated cohort. Chosen by BIC:", model.specification_)
results = {
    "AUC": model.auc(WEEKS),
    "Sensitivity at 90% specificity": model.sensitivity(WEEKS, 0.9),
    "Threshold at 90% specificity (g)": model.threshold(WEEKS, 0.9),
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
figure.suptitle("Simulated cohort")

# %%
# Checking the model
# ------------------

residuals = StageResidualDisplay.from_estimator(model, X, y)
print("\nDIC, as in the paper's Table 6")
print(compare_specifications(model, X, y).round(1).to_string())

# %%
# The paper's models A to F
# -------------------------

models = paper_models(random_state=args.seed)
table = pd.DataFrame({name: m.fit(X, y).auc(WEEKS)["mean"] for name, m in models.items()})
print(f"\nAUC, as in the paper's Table 7\n{table.T.round(3).to_string()}")

if args.output:
    args.output.mkdir(parents=True, exist_ok=True)
    figure.savefig(args.output / "roc_by_gestational_age.png")
    residuals.figure_.savefig(args.output / "roc_residuals.png")
else:
    plt.show()
