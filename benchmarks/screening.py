"""Time the risk model against scikit-learn's QDA, and the FN3 study against its random numbers.

All data are simulated. Run with one thread: ``OMP_NUM_THREADS=1 python benchmarks/screening.py``.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
from _timing import peak_megabytes, print_table, seconds
from sklearn.base import clone
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_prenatal import LikelihoodRatioRiskModel
from sklearn_prenatal.datasets import make_screening_cohort
from sklearn_prenatal.exceptions import PrenatalWarning
from sklearn_prenatal.screening import gaussian_parameters, robustness_study

cpu_seconds = partial(seconds, clock=time.process_time)


def made_up_parameters(n_markers):
    names = [f"m{chr(97 + j)}_mom" for j in range(n_markers)]
    correlation = 0.15 + 0.85 * np.eye(n_markers)
    classes = {
        "euploid": (np.zeros(n_markers), 0.2),
        "t21": (np.resize([0.2, -0.2], n_markers), 0.24),
    }
    return gaussian_parameters(
        names,
        {
            name: {"mean": mean, "sd": np.full(n_markers, sd), "correlation": correlation}
            for name, (mean, sd) in classes.items()
        },
        source="made up",
    )


def scoring(size):
    """QDA always gets the complete markers, and has one prior for all."""
    for n_markers in (3, 6, 10):
        options = {"parameters": made_up_parameters(n_markers), "random_state": 0}
        train = make_screening_cohort(5000, affected_share=0.2, **options)
        y, names = train.pop("karyotype"), list(options["parameters"]["markers"])
        complete = make_screening_cohort(size, **options)[["maternal_age", *names]].copy()
        moms = complete[names].copy()
        gappy = make_screening_cohort(size, missing_rate=0.1, **options)[names].copy()
        train_logs, logs, gappy_logs = (np.log10(t[names].to_numpy()) for t in (train, moms, gappy))
        qda = QuadraticDiscriminantAnalysis().fit(train_logs, y)
        logged = make_pipeline(FunctionTransformer(np.log10), clone(qda)).fit(train[names], y)
        on_array = cpu_seconds(partial(qda.predict_proba, logs))
        on_table = cpu_seconds(partial(logged.predict_proba, moms))
        for case, seen, X, peer, target in [
            ("array of log MoMs", train_logs, logs, on_array, ">= 2"),
            ("array, 10% missing", train_logs, gappy_logs, on_array, ">= 1"),
            ("table of MoMs", train[names], moms, on_table, ">= 2"),
            ("table, 10% missing", train[names], gappy, on_table, ">= 1.2"),
            ("table, with a prior from each age", train, complete, on_table, ""),
        ]:
            job = partial(LikelihoodRatioRiskModel().fit(seen, y).predict_proba, X)
            ours = cpu_seconds(job)
            yield n_markers, case, ours, peer, peer / ours, target, peak_megabytes(job)


def study():
    """The study reuses one population's numbers, so both counts of draws are shown."""
    model = LikelihoodRatioRiskModel.from_parameters(made_up_parameters(10))
    ours = cpu_seconds(lambda: robustness_study(model, model.markers_[:4], random_state=0))
    rng = np.random.default_rng(0)
    one = cpu_seconds(lambda: rng.standard_normal((100_000, 10)))
    yield "16 affected populations and 1 unaffected", ours, 17 * one, ours / (17 * one), "<= 3"
    yield "the 2 populations that it really draws", ours, 2 * one, ours / (2 * one), ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pregnancies", type=int, default=1_000_000)
    size = parser.parse_args().pregnancies
    warnings.simplefilter("ignore", PrenatalWarning)
    header = ["Markers", f"predict_proba, {size:,} rows", "Ours, s", "QDA, s", "Speed-up", "Target"]
    print_table([*header, "Peak MB"], scoring(size))
    print_table(["FN3 study, against drawing", "Ours, s", "Drawing, s", "Ratio", "Target"], study())


if __name__ == "__main__":
    main()
