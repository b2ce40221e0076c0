"""SplineElasticNetGA beside ElasticNetCV, glmnet and adelie, on simulated newborns.

    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/newborn.py [--full]

Times are CPU seconds. Ours start from the raw table. The peers are handed the standardised design
for free, and follow their default paths with 5 folds and an even mix of the penalties.
"""

import argparse
import json
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from _timing import print_table, run_r, seconds
from sklearn.linear_model import ElasticNetCV
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler
from sklearn_prenatal._numerics.splines import restricted_cubic_basis
from sklearn_prenatal.datasets import make_newborn_screening

HERE = Path(__file__).parent
cpu_seconds = partial(seconds, clock=time.process_time)


def cohort(n, seed=0):
    """Sex, birth weight and 47 analytes: the 49 inputs of the paper's design."""
    X = make_newborn_screening(n, random_state=seed).drop(columns="ASA")
    return X, X.pop("ga_delivery").to_numpy()


def new_model():
    return make_pipeline(TukeyParetoScaler(), SplineElasticNetGA())


def explicit_designs(model, X, X_test):
    """Build the standardised design that the model never holds, for both tables."""
    bases = []
    for table in (X, X_test):
        scaled = model[0].transform(table)
        base = {"sex[male]": (scaled.pop("sex") == "male").to_numpy(float)}
        for name, column in scaled.items():
            terms = restricted_cubic_basis(column, model[1].knots_.get(name, [])).T
            base |= {name + "'" * k: term for k, term in enumerate(terms)}
        bases.append(base)
    means = {name: column.mean() for name, column in bases[0].items()}
    designs = [np.empty((len(t), len(model[1].coef_)), order="F") for t in (X, X_test)]
    for j, term in enumerate(model[1].coef_.index):
        pair = [np.prod([b[f] - means[f] for f in term.split(" * ")], axis=0) for b in bases]
        for design, column in zip(designs, pair, strict=True):
            design[:, j] = (column - pair[0].mean()) / pair[0].std()
    return designs


def peer_fits(design, y, adelie_python):
    """Yield each peer's name, seconds and coefficients, the intercept first."""
    peer = ElasticNetCV(l1_ratio=0.5, cv=5, precompute=True)
    taken = cpu_seconds(partial(peer.fit, design, y), repeats=1)
    yield "ElasticNetCV(precompute=True)", taken, [peer.intercept_, *peer.coef_]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "design.bin"
        with path.open("wb") as file:
            y.tofile(file)
            design.T.tofile(file)
        result = run_r(HERE / "newborn_glmnet.R", path, *design.shape)
        yield "cv.glmnet", result["seconds"], result["coef"]
        if adelie_python:
            command = [adelie_python, HERE / "newborn_adelie.py", path, str(len(y))]
            result = json.loads(subprocess.check_output(command).splitlines()[-1])
            yield "adelie", result["seconds"], result["coef"]


def against_peers(n, adelie_python):
    (X, y), (X_test, y_test), model = cohort(n), cohort(20_000, seed=1), new_model()
    ours = cpu_seconds(partial(model.fit, X, y), repeats=2)
    size = f"{n:,} x {len(model[1].coef_):,}"
    yield size, "ours", ours, 1.0, f"{np.abs(model.predict(X_test) - y_test).mean():.4f}"
    design, test_design = explicit_designs(model, X, X_test)
    for name, taken, coef in peer_fits(design, y, adelie_python):
        error = np.abs(coef[0] + test_design @ coef[1:] - y_test).mean()
        yield size, name, taken, taken / ours, f"{error:.4f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--full", action="store_true", help="add 79,000 rows (slow)")
    parser.add_argument("--adelie-python", help="a Python with adelie, which needs NumPy 1")
    args = parser.parse_args()

    new_model().fit(*cohort(2000))  # loads the compiled kernel
    for n in [20_000, 79_000][: 1 + args.full]:
        header = ["Design", "Solver", "Seconds", "Times ours", "Held-out MAE"]
        print_table(header, against_peers(n, args.adelie_python))
