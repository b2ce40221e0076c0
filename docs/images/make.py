"""Make the simulated export and the picture that the README shows."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_prenatal.datasets import make_fetal_growth

ROOT = Path(__file__).parents[2]


def write_export(path, n_pregnancies=120):
    scans = make_fetal_growth(n_pregnancies, restriction_rate=0.08, random_state=0)
    number = pd.factorize(scans["pregnancy_id"])[0]
    due = np.random.default_rng(0).integers(0, 365, n_pregnancies)[number]

    def date(weeks):
        days = pd.to_timedelta(due + np.rint(7 * (weeks - 40)), "D")
        return (pd.Timestamp("2026-01-01") + pd.Series(days)).dt.strftime("%d/%m/%Y")

    export = pd.DataFrame(
        {
            "Patient ID": [f"{n + 1:04}" for n in number],
            "Scan date": date(scans["ga_weeks"]),
            "EDD": date(40),
            "Head circ. (cm)": (scans["hc_mm"] / 10).round(1),
            "Abdo circ. (cm)": (scans["ac_mm"] / 10).round(1),
            "Femur (cm)": (scans["fl_mm"] / 10).round(1),
            "Date of delivery": date(scans["ga_delivery_weeks"]),
            "Birthweight (kg)": (scans["birth_weight_g"] / 1000).round(2),
        }
    )
    rows = export.to_csv(sep=";", decimal=",", index=False, lineterminator="\n")
    path.write_text(f"Growth scans (simulated)\n{rows}", encoding="utf-8")


write_export(ROOT / "examples" / "scans.csv")
runpy.run_path(str(ROOT / "examples" / "one_pregnancy.py"))
plt.gcf().set_size_inches(7, 3.6)
plt.savefig(ROOT / "docs" / "images" / "one_pregnancy.png", dpi=90)
