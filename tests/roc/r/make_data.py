"""Write the simulated cohort that fit_peers.R reads. Run that from this folder."""

from pathlib import Path

from scipy.special import ndtr

from sklearn_prenatal.datasets import make_roc_cohort

scans = make_roc_cohort(100, 60, correlation=0.5, missed_visit_rate=0.2, random_state=0)
score = scans["marker"] - (scans["ga_weeks"] - 25)
scans["rising"] = ndtr(-score)
scans["falling"] = ndtr(-score + 0.08 * (scans["ga_weeks"] - 25))  # against the constraint
scans.drop(columns=["planned_week", "marker"]).to_csv(
    Path(__file__).with_name("cohort.csv"), index=False, float_format="%.6g"
)
