"""How soon the audit finds a drift, and how often it raises a false alarm, on simulated years."""

import argparse

import numpy as np
import pandas as pd

from sklearn_prenatal import LikelihoodRatioRiskModel
from sklearn_prenatal.datasets import make_screening_cohort
from sklearn_prenatal.screening import audit

WOMEN, START = 5000, 2000

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--years", type=int, default=100)
years = parser.parse_args().years
model = LikelihoodRatioRiskModel.from_published("fmf_combined")


def delay(alarms, key, is_affected):
    """Count the affected samples up to the first alarm after the change; infinite with none."""
    rows = alarms.loc[alarms.index.isin([key]), "row"]
    rows = rows[rows >= START]
    return is_affected.loc[: rows.min()].sum() if len(rows) else np.inf


false_alarms, false_flags, delays = 0, 0, {}
for seed in range(years):
    X = make_screening_cohort(WOMEN, year=2025, n_sonographers=8, random_state=seed)
    clean = audit(model, X, bias=())
    false_alarms += len(clean.alarms)
    false_flags += len(clean.findings) - len(clean.alarms)
    late = pd.Series(X.index >= START)
    own = late & (X["sonographer"] == "C")
    for factor in (0.9, 1.1):
        pappa, nt = (
            X["pappa_mom"].mask(late, factor * X["pappa_mom"]),
            X["nt"].mask(own, factor * X["nt"]),
        )
        alarms = audit(model, X.assign(pappa_mom=pappa, nt=nt), bias=()).alarms
        for name, key, rows in [
            ("PAPP-A", ("pappa_mom", "all", "all"), late),
            ("sonographer", ("nt_mom", "sonographer", "C"), own),
        ]:
            delays.setdefault((name, factor), []).append(delay(alarms, key, rows))

print(f"{years} clean years of {WOMEN}: {false_alarms} alarms, {false_flags} flagged rows")
for (name, factor), counts in delays.items():
    target = 500 if name == "PAPP-A" else 100
    half, most = np.quantile(counts, [0.5, 0.9], method="inverted_cdf")
    share = np.mean(np.array(counts) <= target)
    print(f"{name} x {factor}: median {half:g}, 90% by {most:g}, {share:.0%} within {target}")
