"""Cross-validated penalised paths beside cv.glmnet, and the wait for the kernel in a new process.

    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/penalized_paths.py

Each fit is 100 levels on 781 simulated pregnancies and 104 members, in ten folds and on all rows.
Times are CPU seconds. The targets: the lasso at most 1x glmnet's time, SCAD and MCP at most 2x,
and under 5 s of compiling. Needs R with glmnet and jsonlite.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from _timing import print_table, run_r, seconds
from sklearn.model_selection import PredefinedSplit

from sklearn_prenatal._numerics.paths import fit_penalized

LAST_LEVEL = 1e-3  # as a share of the first
FIRST_FIT = """
import time
import numba, numpy as np
from sklearn_prenatal import PlacementValueROC, SuperLearnerStacker
from sklearn_prenatal.datasets import make_roc_cohort
from sklearn_prenatal.ensemble import default_library
X = np.random.default_rng(0).normal(size=(200, 4))
y, X, scans = X[:, 0] + X[:, 1], X[:, 1:], make_roc_cohort(random_state=0)
start = time.process_time()
{fit}
print(time.process_time() - start)
"""
FIRST_FITS = {
    "stack of classifiers": "SuperLearnerStacker().fit(X, y > 0)",
    "stack of regressors": "SuperLearnerStacker(default_library('regression')).fit(X, y)",
    "ROC": "PlacementValueROC().fit(scans, scans['case'], scans['pregnancy_id'])",
}


def simulated_members(seed, n=781, n_formulas=26):
    """Birth weights, and the predictions of formulas x 2 curves x 2 sets of covariates."""
    rng = np.random.default_rng(seed)
    seen = rng.normal(3500, 420, n)
    by_formula = rng.normal(0, 14, (n, 4)) @ rng.normal(size=(4, n_formulas))
    by_formula += rng.normal(0, 60, n_formulas)
    by_model = rng.normal(0, 15, (n, 4))
    members = seen[:, None] + (by_formula[:, :, None] + by_model[:, None, :]).reshape(n, -1)
    return members + rng.normal(0, 5, members.shape), seen + rng.normal(0, 230, n)


def compare(name, X, y, loss, repeats):
    fold = np.empty(len(y), int)
    fold[np.argsort(y, kind="stable")] = np.arange(len(y)) % 10 + 1
    splits = list(PredefinedSplit(fold).split())
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "members.csv")
        pd.DataFrame(X).assign(y=y, fold=fold).to_csv(file, index=False)
        family = {"squared": "gaussian", "logistic": "binomial"}[loss]
        peer = run_r(Path(__file__).with_suffix(".R"), file, family, LAST_LEVEL, repeats)
    problem = name, loss
    risk = peer["risk"] / (2 if loss == "logistic" else 1)  # glmnet reports the deviance
    yield *problem, "cv.glmnet", float(peer["cpu_seconds"]), 1.0, f"{risk:.5g}", ""
    for penalty in ("lasso", "scad", "mcp"):
        job = partial(fit_penalized, X, y, splits, loss=loss, penalty=penalty)
        fit, ours = job(), seconds(job, repeats, time.process_time)
        ratio = ours / peer["cpu_seconds"]
        yield *problem, penalty, ours, ratio, f"{fit.risks.min():.5g}", len(fit.alphas)


def waits():
    for name, fit in FIRST_FITS.items():
        command = [sys.executable, "-c", FIRST_FIT.format(fit=fit)]
        with tempfile.TemporaryDirectory() as cache:
            run = partial(subprocess.check_output, env=os.environ | {"NUMBA_CACHE_DIR": cache})
            cold, warm = float(run(command)), float(run(command))
        yield name, cold, warm, cold - warm


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    members, grams = simulated_members(options.seed)
    large = (grams > 4000).astype(float)
    problems = [
        ("weights", members, large, "logistic"),
        ("votes", (members > 4000).astype(float), large, "logistic"),
        ("weights", members, grams, "squared"),
    ]
    print_table(
        ["columns", "loss", "fit", "CPU s", "x glmnet", "held-out risk", "levels"],
        (row for problem in problems for row in compare(*problem, options.repeats)),
    )
    print_table(["first fit of a process", "after installing", "later", "compiling"], waits())


if __name__ == "__main__":
    main()
