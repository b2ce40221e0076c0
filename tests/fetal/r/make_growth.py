"""Write growth.csv, the simulated input of fit_growth.R: python tests/fetal/r/make_growth.py."""

import argparse
from pathlib import Path

import pandas as pd

from sklearn_prenatal.datasets import make_fetal_growth


def growth_points(n_pregnancies, random_state=0):
    """One row per point on a curve: Hadlock's HC-AC-FL weight at each scan, then the birth."""
    scans = make_fetal_growth(n_pregnancies, random_state=random_state)
    hc, ac, fl = (scans[f"{name}_mm"] / 10 for name in ("hc", "ac", "fl"))
    efw = 10 ** (1.326 - 0.00326 * ac * fl + 0.0107 * hc + 0.0438 * ac + 0.158 * fl)
    births = scans.drop_duplicates("pregnancy_id")
    points = pd.concat(
        [
            scans.assign(ga=scans["ga_weeks"], weight=efw, is_birth=0),
            births.assign(
                ga=births["ga_delivery_weeks"], weight=births["birth_weight_g"], is_birth=1
            ),
        ]
    )
    columns = ["pregnancy_id", "ga", "weight", "is_birth", "maternal_weight", "sex"]
    points = points.sort_values(["pregnancy_id", "is_birth", "ga"], ignore_index=True)
    return points[columns].round({"ga": 4, "weight": 1})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pregnancies", type=int, default=250)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("growth.csv"))
    arguments = parser.parse_args()
    growth_points(arguments.pregnancies).to_csv(arguments.output, index=False)
