"""
Repeat measures make a screening test fragile
=============================================

Morris and Wald (2008) showed that measuring a marker in both trimesters improves a test on
paper, but leaves it at the mercy of small errors in its parameters. Their parameters are not
available, so this example shows the effect on **simulated** tests with made-up ones. It then
explains one simulated pregnancy's risk under the published combined test.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from sklearn_prenatal import CrossTrimesterRatio, LikelihoodRatioRiskModel
from sklearn_prenatal.exceptions import RobustnessWarning
from sklearn_prenatal.plots import (
    MarkerDistributionDisplay,
    RiskExplanationDisplay,
    RiskSensitivityDisplay,
    RobustnessDisplay,
)
from sklearn_prenatal.screening import ScreeningPerformance, gaussian_parameters, robustness_study

parser = argparse.ArgumentParser(description="Morris and Wald's study, on simulated tests.")
parser.add_argument("--pregnancies", type=int, default=100_000, help="in each population")
parser.add_argument("--output", type=Path, help="a folder for the table and the plots")
arguments = parser.parse_args()

# %%
# Made-up tests
# -------------
# PAPP-A and uE3 are each measured twice, and hCG once. The same data can enter the model as
# repeat measures, or as one measurement and a cross-trimester ratio.

MARKERS = ["pappa_mom_1", "pappa_mom_2", "ue3_mom_1", "ue3_mom_2", "hcg_mom_2"]


def made_up_parameters(between_trimesters):
    correlation = 0.1 + 0.9 * np.eye(5)
    correlation[[0, 1, 2, 3], [1, 0, 3, 2]] = between_trimesters
    sd = np.array([0.25, 0.25, 0.12, 0.12, 0.22])
    euploid = {"mean": np.zeros(5), "sd": sd, "correlation": correlation}
    t21 = euploid | {"mean": [-0.32, -0.2, -0.1, -0.14, 0.3], "sd": 1.05 * sd}
    return gaussian_parameters(MARKERS, {"euploid": euploid, "t21": t21}, source="made up")


build = LikelihoodRatioRiskModel.from_parameters
once = ["pappa_mom_1", "ue3_mom_2", "hcg_mom_2"]
ratios = CrossTrimesterRatio({"pappa": "first", "ue3": "second"})
tests = {"each marker once": build(made_up_parameters(0.97), markers=once)}
with warnings.catch_warnings(action="ignore", category=RobustnessWarning):  # the point here
    for r in (0.7, 0.85, 0.93, 0.97):
        tests[f"repeat measures, r = {r}"] = build(made_up_parameters(r))
tests["ratios, r = 0.97"] = build(ratios.transform_parameters(made_up_parameters(0.97)))

# %%
# Shift the medians
# -----------------
# Each PAPP-A and uE3 median of affected pregnancies moves by 0.2 SD, in every pattern of signs.
# FN3 is the false-negative rate at a 3% false-positive rate. The last two tests hold the same
# information, and differ only in which medians a laboratory would have to estimate.

studies = {
    name: robustness_study(
        model,
        [marker for marker in model.markers_ if not marker.startswith("hcg")],
        n_pregnancies=arguments.pregnancies,
        random_state=0,
    )
    for name, model in tests.items()
}
summary = pd.DataFrame(
    {
        "VIFmax": study.vif_max,
        "FN3 %": 100 * study.false_negative_rate,
        "best %": 100 * study.table["false_negative_rate"].min(),
        "worst %": 100 * study.table["false_negative_rate"].max(),
        "CV %": 100 * study.cv,
        "worst meaningless %": 100 * study.table["meaningless"].max(),
    }
    for study in studies.values()
).set_axis(list(studies))
print("Simulated tests with made-up parameters", summary.round(1).to_string(), sep="\n")
displays = {"robustness": RobustnessDisplay(studies).plot()}
displays["robustness"].ax_.set_title("Simulated tests with made-up parameters")

# %%
# The combined test
# -----------------
# Its rates in a simulated population, and how it arrives at one risk.

combined = LikelihoodRatioRiskModel.from_published("fmf_combined")
performance = ScreeningPerformance.from_estimator(
    combined, n_pregnancies=arguments.pregnancies, random_state=0
)
print("\nThe combined test for trisomy 21, in a simulated population")
print(
    performance.cutoff_for(false_positive_rate=[0.01, 0.03, 0.05]).round(4).to_string(index=False)
)

patient = pd.DataFrame(
    [{"maternal_age": 34, "crl": 62, "nt": 2.2, "pappa_mom": 0.6, "free_bhcg_mom": 1.5}]
)
displays["explanation"] = RiskExplanationDisplay.from_estimator(combined, patient)
displays["sensitivity"] = RiskSensitivityDisplay.from_estimator(combined, patient)
displays["distributions"] = MarkerDistributionDisplay.from_estimator(combined, patient)

if arguments.output:
    arguments.output.mkdir(parents=True, exist_ok=True)
    summary.to_csv(arguments.output / "screening_robustness.csv", index_label="simulated test")
    for name, display in displays.items():
        display.figure_.savefig(arguments.output / f"screening_{name}.png", dpi=120)
