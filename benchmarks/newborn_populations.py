"""The preterm rate and the estimates in simulated populations unlike the training one.

    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/newborn_populations.py

Each of 20 rounds trains Model 3 anew on 20,000 babies and applies it to 10,000 of each population,
so the coverage includes the chance in both cohorts. Rates are percentages, and biases weeks.
"""

import argparse
import time

import pandas as pd
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler
from sklearn_prenatal.datasets import make_newborn_screening
from sklearn_prenatal.newborn import preterm_rate, rescale_for_laboratory
from sklearn_prenatal.pipeline import recalibrate

INPUTS = ["sex", "birth_weight", "hb_ratio", "17OHP", "C4DC", "TYR", "ALA", "C5", "TSH"]
POPULATIONS = {
    "unchanged": {},
    "all 12% lighter": {"weight_factor": 0.88},
    "a quarter 25% lighter": {"growth_restriction": 0.25, "analyte_effect": 0},
    "lighter, 12% preterm": {"weight_factor": 0.88, "preterm_rate": 0.12},
    "restriction moves analytes": {"growth_restriction": 0.25},
    "and twice as far": {"growth_restriction": 0.25, "analyte_effect": 2},
}


def fit(n, seed, inputs=INPUTS):
    cohort = make_newborn_screening(n, random_state=seed)
    model = make_pipeline(TukeyParetoScaler(), SplineElasticNetGA())
    return model.fit(cohort[inputs], cohort["ga_delivery"])


def one_round(seed):
    model, model_1 = fit(20_000, seed), fit(20_000, seed, INPUTS[:2])
    for k, (population, options) in enumerate(POPULATIONS.items(), start=1):
        X = make_newborn_screening(10_000, random_state=1000 * k + seed, **options)
        y, truth = X["ga_delivery"], options.get("preterm_rate", 0.056)
        methods = {
            "default": (model, {}),
            "weights taken as alike": (model, {"weight_factor": 1}),
            "rescaled": (rescale_for_laboratory(model, X), {}),
            "30 dated": (recalibrate(model, X[:30], y[:30]), {}),
            "Model 1, stated range": (model_1, {"weight_factor": (0.75, 1.05)}),
            "Model 1, 30 dated": (recalibrate(model_1, X[:30], y[:30]), {}),
        }
        for method, (moved, stated) in methods.items():
            rate = preterm_rate(moved, X, n_bootstrap=400, random_state=seed, **stated).iloc[0]
            yield {
                "method": method,
                "population": population,
                "truth": 100 * truth,
                **100 * rate,
                "within 1 point": abs(rate["estimate"] - truth) <= 0.01,
                "covers": rate["lower"] <= truth <= rate["upper"],
                "bias of estimates": (moved.predict(X) - y).mean(),
            }


def print_cost():
    X = make_newborn_screening(100_000, random_state=1)
    y, model = X.pop("ga_delivery"), make_pipeline(TukeyParetoScaler(), SplineElasticNetGA())
    start = time.process_time()
    model.fit(X[:10_000], y[:10_000])
    fitted = time.process_time()
    preterm_rate(model, X)
    print(f"All analytes, CPU seconds: fit on 10,000 {fitted - start:.1f}, ", end="")
    print(f"rate of 100,000 {time.process_time() - fitted:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Judge the preterm rate on simulated cohorts.")
    parser.add_argument("--rounds", type=int, default=20)
    rounds = range(parser.parse_args().rounds)
    results = pd.DataFrame(row for seed in rounds for row in one_round(seed))
    means = results.groupby(["method", "population"], sort=False).mean()
    print(means.sort_index(level=0, sort_remaining=False).round(2).to_string())
    print_cost()
