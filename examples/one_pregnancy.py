"""
One pregnancy
=============

From two scans to a chart and a forecast, with no cohort to train on. The scans are made up: this
fetus is of average size at 20 weeks, and has fallen behind by 32.
"""

import pandas as pd

from sklearn_prenatal import BirthWeightClassifier, MixedEffectsBirthWeight, pivot_scans
from sklearn_prenatal.plots import GrowthCurveDisplay

scans = {"ga": ["20+1", "32+3"], "hc_mm": [177, 290], "ac_mm": [152, 262], "fl_mm": [33, 60]}
X = pivot_scans(pd.DataFrame(scans).assign(id="Pregnancy A"), id="id")

model = MixedEffectsBirthWeight.from_chart("fmf_2018")
small = BirthWeightClassifier.from_chart("fmf_2018", "sga")
print("Birth weight, g:", model.predict(X).round(-1), model.predict_interval(X).round(-1))
print("Risk of SGA:", small.predict_proba(X)[:, 1].round(2))
print(model.conditional_centiles(X).round(1))
GrowthCurveDisplay.from_estimator(model, X)
