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
from _timing import peak_megabytes, print_table, run_r, seconds
from sklearn.linear_model import ElasticNetCV, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler
from sklearn_prenatal._numerics.splines import restricted_cubic_basis
from sklearn_prenatal.datasets import make_newborn_screening
from sklearn_prenatal.metrics import gestational_age_report
from sklearn_prenatal.newborn import preterm_rate
from sklearn_prenatal.pipeline import predict_interval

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


def at_scale(n):
    (X, y), model = cohort(n), new_model()
    jobs = {
        "fit": lambda: model.fit(X, y),
        "transform": lambda: model[0].transform(X),
        "predict": lambda: model.predict(X),
        "predict_interval": lambda: predict_interval(model, X),
        "preterm_rate": lambda: preterm_rate(model, X),
        "predict and report": lambda: gestational_age_report(
            y, model.predict(X), birth_weight=X["birth_weight"], sex=X["sex"]
        ),
    }
    for name, job in jobs.items():
        yield f"{n:,}", name, cpu_seconds(job, repeats=1), round(peak_megabytes(job))


def one_row(model, X, y):
    numeric = X.assign(sex=1.0 * (X["sex"] == "male"))
    ridge = make_pipeline(StandardScaler(), Ridge()).fit(numeric, y)
    ours = cpu_seconds(partial(model.predict, X[:1]), repeats=200)
    theirs = cpu_seconds(partial(ridge.predict, numeric[:1]), repeats=200)
    yield 1e3 * ours, 1e3 * theirs, ours / theirs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--full", action="store_true", help="add the peers at 79,000 rows (slow)")
    parser.add_argument("--no-peers", action="store_true", help="time only our own calls")
    parser.add_argument("--rows", type=int, nargs="*", default=[79_000, 800_000])
    parser.add_argument("--adelie-python", help="a Python with adelie, which needs NumPy 1")
    args = parser.parse_args()

    X, y = cohort(2000)
    warm = new_model().fit(X, y)  # loads the compiled kernel
    print_table(["One row, ms", "Scaler and ridge, ms", "Ratio (at most 3)"], one_row(warm, X, y))
    for n in [] if args.no_peers else [20_000, 79_000][: 1 + args.full]:
        header = ["Design", "Solver", "Seconds", "Times ours (at least 5)", "Held-out MAE"]
        print_table(header, against_peers(n, args.adelie_python))
    for n in args.rows:
        print_table(["Rows", "Call", "Seconds", "Peak MB (under 1,000)"], at_scale(n))
