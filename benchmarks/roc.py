"""Time PlacementValueROC beside JAGS, on simulated cohorts. Needs R with rjags and jsonlite.

Times are CPU seconds; run with OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

from _timing import peak_megabytes, print_table, run_r, seconds

from sklearn_prenatal import PlacementValueROC, pivot_scans
from sklearn_prenatal.datasets import make_roc_cohort
from sklearn_prenatal.roc import paper_models

cpu_seconds = partial(seconds, clock=time.process_time)


def cohort(n_controls, n_cases):
    scans = make_roc_cohort(n_controls, n_cases, correlation=0.5, random_state=0)
    X = pivot_scans(scans.drop(columns=["marker", "planned_week"]), id="pregnancy_id")
    return scans, X, X.pop("case")


def against_jags(scans, X, y):
    with tempfile.TemporaryDirectory() as folder:
        scans.to_csv(path := Path(folder) / "scans.csv", index=False)
        jags = run_r(Path(__file__).with_name("roc_jags.R"), path)
    yield "JAGS, one replicate of model D", jags["seconds"], 1.0, "", jags["auc"]
    model_d = paper_models(random_state=0)["D"]
    for name, model, repeats in [
        ("Model D, 1,000 replicates, first fit of the process", model_d, 1),
        ("Model D, 1,000 replicates", model_d, 5),
        ("Defaults, 1,000 replicates", PlacementValueROC(random_state=0), 5),
    ]:
        used = cpu_seconds(partial(model.fit, X, y), repeats)
        ess, auc = round(model.diagnostics_["ess"].min()), model.auc([37])["mean"].item()
        yield name, used, used / jags["seconds"], ess, auc


def by_size():
    for n_controls, n_cases in [(1686, 186), (16_860, 1860), (90_000, 10_000)]:
        _, X, y = cohort(n_controls, n_cases)
        model = PlacementValueROC(random_state=0)
        fit = partial(model.fit, X, y)
        predict = partial(model.predict_proba, X)
        yield len(X), cpu_seconds(fit, 1), round(peak_megabytes(fit)), cpu_seconds(predict, 3)


if __name__ == "__main__":
    scans, X, y = cohort(1686, 186)
    header = ["1,872 pregnancies", "Seconds", "Ratio (at most 0.25)", "Least ESS", "AUC at 37"]
    print_table(header, against_jags(scans, X, y))
    print_table(["Pregnancies", "fit, s", "Peak MB (at most 2,000)", "predict_proba, s"], by_size())
