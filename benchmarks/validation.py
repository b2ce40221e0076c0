"""CPU time of each report on 100,000 simulated rows, overall and in ten subgroups."""

import time
from functools import partial

import numpy as np
from scipy.stats import norm

from sklearn_prenatal import metrics, pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.fetal import compare_formulas

N = 100_000


def reports():
    rng = np.random.default_rng(0)
    X = pivot_scans(make_fetal_growth(N, random_state=0), id="pregnancy_id")
    y = X.pop("birth_weight_g")
    grams, rival = y.to_numpy() * rng.lognormal(0, [[0.07], [0.09]], (2, N))
    large, risk = y > 4000, norm.sf(4000, grams, 250)
    return [
        partial(metrics.auc_interval, large, risk),
        partial(metrics.delong_test, large, grams, rival),
        partial(metrics.diagnostic_report, large, risk > 0.2, risk),
        partial(metrics.detection_rate, large, risk),
        partial(metrics.calibration_report, large, risk),
        partial(metrics.calibration_curve, large, risk),
        partial(metrics.observed_expected, large, risk),
        partial(metrics.decision_curve, large, risk),
        partial(metrics.birth_weight_report, y, grams),
        partial(metrics.weight_calibration_report, y, grams),
        partial(metrics.weight_calibration_curve, y, grams),
        partial(metrics.bland_altman_report, y, grams),
        partial(metrics.paired_error_test, y, grams, rival),
        partial(metrics.describe_cohort, X),
        partial(compare_formulas, X, y),
    ]


def seconds(report, by):
    start = time.process_time()
    report(by=by)
    return time.process_time() - start


if __name__ == "__main__":
    sites = np.array([f"site {n % 10}" for n in range(N)], dtype=object)
    print(f"{'':28}overall  by site")
    for report in reports():
        print(
            f"{report.func.__name__:28}{seconds(report, None):6.2f}s {seconds(report, sites):7.2f}s"
        )
