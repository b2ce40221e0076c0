"""
An external validation
======================

A birth-weight model is trained in one simulated hospital and judged in another, whose scans are
noisier, beside clinical practice. This prints a validation paper's tables and saves its figures
in the folder ``output``.
"""

from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import EFWTransformer, MixedEffectsBirthWeight, metrics, pivot_scans, plots
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.fetal import LastWeightCarriedForward
from sklearn_prenatal.pipeline import predict_cdf, predict_interval

train = pivot_scans(make_fetal_growth(800, random_state=0), id="pregnancy_id")
test = pivot_scans(make_fetal_growth(1500, error_scale=1.5, random_state=1), id="pregnancy_id")
described = ["maternal_age", "maternal_bmi", "smoking", "ga_delivery_weeks", "birth_weight_g"]
print(metrics.describe_cohort(test[described], by=test["sex"]).to_string(), "\n")

y_train, y = train.pop("birth_weight_g"), test.pop("birth_weight_g")
model = make_pipeline(EFWTransformer(), MixedEffectsBirthWeight()).fit(train, y_train)
clinic = make_pipeline(EFWTransformer(), LastWeightCarriedForward()).fit(train)
grams, usual = model.predict(test), clinic.predict(test)
large, risk = y > 4000, 1 - predict_cdf(model, test, 4000)
groups = {"sex": test["sex"], "preterm": test["ga_delivery_weeks"] < 37}

tables = {
    "Errors": metrics.birth_weight_report(y, grams, predict_interval(model, test), by=groups),
    "The model (a) against clinical practice (b)": metrics.paired_error_test(y, grams, usual),
    "Calibration of the weights": metrics.weight_calibration_report(y, grams),
    "Over 4000 g: accuracy at a risk of 20%": metrics.diagnostic_report(large, risk >= 0.2, risk),
    "Over 4000 g: calibration": metrics.calibration_report(large, risk),
    "Over 4000 g: observed over expected": metrics.observed_expected(large, risk, by=test["sex"]),
}
for title, table in tables.items():
    print(title, table.round(3).to_string(), "", sep="\n")

figure, ax = plt.subplots(2, 2, figsize=(11, 10), layout="constrained")
weights = {"Model": grams, "Clinical practice": usual}
plots.CalibrationCurveDisplay.from_predictions(y, weights, ax=ax[0, 0])
plots.BlandAltmanDisplay.from_predictions(y, grams, percent=True, ax=ax[0, 1])
plots.CalibrationCurveDisplay.from_predictions(large, {"Risk of over 4000 g": risk}, ax=ax[1, 0])
policies = {"Model": risk, "Clinical estimate over 4000 g": usual > 4000}
plots.DecisionCurveDisplay.from_predictions(large, policies, ax=ax[1, 1])
Path("output").mkdir(exist_ok=True)
figure.savefig("output/external_validation.png", dpi=120)
