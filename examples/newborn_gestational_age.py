"""
Gestational age from newborn screening
======================================

Models 1 to 3 of Hawken et al. on simulated cohorts. They are trained and tested in a home
laboratory, then moved to an external one that lacks some analytes, reads the others differently
and serves a population with lighter babies and more preterm births.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler
from sklearn_prenatal.datasets import make_newborn_screening
from sklearn_prenatal.metrics import gestational_age_report
from sklearn_prenatal.newborn import preterm_rate, refit_for_laboratory, rescale_for_laboratory
from sklearn_prenatal.pipeline import recalibrate
from sklearn_prenatal.plots import GestationalAgeAgreementDisplay, GestationalAgeResidualDisplay

parser = argparse.ArgumentParser(description="Estimate gestational age in simulated newborns.")
parser.add_argument("--newborns", type=int, default=8000, help="size of each cohort")
parser.add_argument("--output", type=Path, help="a folder for results; otherwise plots are shown")
args = parser.parse_args()

X = make_newborn_screening(args.newborns, random_state=0)
y = X.pop("ga_delivery")
cohorts = {
    "internal": make_newborn_screening(args.newborns, random_state=1),
    "external": make_newborn_screening(
        args.newborns, laboratory="external", preterm_rate=0.09, weight_factor=0.92, random_state=2
    ),
}
ages = {site: cohort.pop("ga_delivery") for site, cohort in cohorts.items()}

# %%
# The columns decide the model. One with analytes moves without any gestational ages from the
# other laboratory. Model 1 cannot tell lighter from earlier, and needs some dated babies.

inputs = {
    "Model 1": X[["sex", "birth_weight"]],
    "Model 2": X.drop(columns="birth_weight"),
    "Model 3": X,
}
models = {site: {} for site in cohorts}
for name, columns in inputs.items():
    model = make_pipeline(TukeyParetoScaler(), SplineElasticNetGA())
    models["internal"][name] = model.fit(columns, y)
    restricted = refit_for_laboratory(model, columns, y, available=cohorts["external"])
    if name == "Model 1":
        moved = recalibrate(restricted, cohorts["external"][:100], ages["external"][:100])
    else:
        moved = rescale_for_laboratory(restricted, cohorts["external"])
    models["external"][name] = moved
print("Splines of Model 3:", ", ".join(models["internal"]["Model 3"][-1].knots_))

# %%
# Birth weight helps overall, but misleads for babies who are small for their age. Model 2 has no
# birth weight to find the term babies by, so rescaling hides part of the external prematurity.

reports, rates = {}, {}
residuals, panels = plt.subplots(
    2, 3, figsize=(11, 6.5), sharex=True, sharey=True, layout="constrained"
)
agreement, sides = plt.subplots(1, 2, figsize=(10, 4.5), sharey=True, layout="constrained")
for (site, cohort), row, side in zip(cohorts.items(), panels, sides, strict=True):
    truth, babies = ages[site], {"birth_weight": cohort["birth_weight"], "sex": cohort["sex"]}
    for (name, model), panel in zip(models[site].items(), row, strict=True):
        predicted = model.predict(cohort)
        reports[site, name] = gestational_age_report(truth, predicted, **babies, random_state=0)
        stated = {"weight_factor": 1} if site == "internal" and name == "Model 1" else {}
        rates[site, name] = {
            "true": (truth < 37).mean(),
            "count": preterm_rate(model, cohort, method="count")["estimate"].item(),
            **preterm_rate(model, cohort, random_state=0, **stated).iloc[0],
        }
        title = f"{name}, {site} (simulated)"
        GestationalAgeResidualDisplay.from_predictions(truth, predicted, name=title, ax=panel)
        panel.label_outer()
        GestationalAgeAgreementDisplay.from_predictions(truth, predicted, name=name, ax=side)
    side.set_title(f"Simulated {site} cohort")

report = pd.concat(reports, names=["cohort", "model"])
preterm = pd.DataFrame(rates).T.rename_axis(["cohort", "model"])
print("\nMean absolute error in weeks (simulated)")
print(report["estimate"].xs("mae", level="metric").unstack("group").round(2))
print("\nPreterm births in percent (simulated)")
print((100 * preterm).round(1))

if args.output:
    args.output.mkdir(parents=True, exist_ok=True)
    report.to_csv(args.output / "gestational_age_report.csv")
    preterm.to_csv(args.output / "preterm_rates.csv")
    residuals.savefig(args.output / "gestational_age_residuals.png")
    agreement.savefig(args.output / "gestational_age_agreement.png")
else:
    plt.show()
