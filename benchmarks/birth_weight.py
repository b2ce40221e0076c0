"""The mixed model and the full stack beside nlme and lme4, on simulated cohorts. Needs R."""

import tempfile
import time
from pathlib import Path

import pandas as pd
from _timing import peak_megabytes, print_table, run_r, seconds

from sklearn_prenatal import (
    EFWTransformer,
    MixedEffectsBirthWeight,
    SuperLearnerStacker,
    pivot_scans,
)
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.fetal import birth_weight_learners

COVARIATES = [
    *("maternal_age", "maternal_bmi", "parity", "smoking", "previous_sga"),
    *("hypertension", "cardiac_disease", "diabetes", "renal_disease", "gestational_diabetes"),
]
PEERS = {
    "logistic": ("nlme, logistic", MixedEffectsBirthWeight("logistic", birth_effect=False)),
    "quadratic": ("nlme, quadratic", MixedEffectsBirthWeight("quadratic", birth_effect=False)),
    "lme4": (
        "lme4, constant-variance quadratic",
        MixedEffectsBirthWeight("quadratic", birth_effect=False, variance_power=0),
    ),
}


def cohort(n):
    X = pivot_scans(make_fetal_growth(n, random_state=0), id="pregnancy_id")
    return X, X.pop("birth_weight_g")


def fit_in_r(model, X, y):
    scans = pd.wide_to_long(X.reset_index(), ["ga_weeks", "efw"], "pregnancy_id", "visit", sep="_")
    scans = scans.droplevel("visit").rename(columns={"ga_weeks": "ga", "efw": "weight"})
    births = pd.DataFrame({"ga": X["ga_delivery_weeks"], "weight": y})
    points = pd.concat([scans[["ga", "weight"]].dropna(), births]).sort_index(kind="stable")
    with tempfile.TemporaryDirectory() as folder:
        points.to_csv(path := Path(folder, "points.csv"))
        return run_r(Path(__file__).with_name("birth_weight_peers.R"), path, model)


def single_fits(peers, X, y):
    for key, (name, model) in PEERS.items():
        ours, theirs = seconds(lambda model=model: model.fit(X, y), 20), peers[key]["seconds"]
        gain = model.log_likelihood_ - peers[key]["log_likelihood"]
        yield name, theirs, ours, round(theirs / ours), gain


def full_stacks(nlme_seconds):
    X, grams = cohort(781)
    members = birth_weight_learners("macrosomia", COVARIATES)
    for name, n_jobs in [("2, starting the workers", 2), ("2", 2), ("1", 1)]:
        start = time.perf_counter()
        SuperLearnerStacker(members, n_jobs=n_jobs).fit(X, grams > 4000, birth_weight=grams)
        taken = time.perf_counter() - start
        yield name, taken, taken / nlme_seconds


def growth():
    for n in (5_000, 50_000, 500_000):
        X, y = cohort(n)
        X, model = EFWTransformer().fit_transform(X), MixedEffectsBirthWeight()

        def fit(X=X, y=y, model=model):
            model.fit(X, y)

        yield n, seconds(fit, 1), model.n_iter_, peak_megabytes(fit)


if __name__ == "__main__":
    table, weights = cohort(781)
    table = EFWTransformer().fit_transform(table).round(4)
    # nlme's quadratic is fragile: it fails on these weights unrounded, and would give no time.
    table.update(table.filter(like="efw").round(1))
    in_r = {key: fit_in_r(key, table, weights) for key in PEERS}
    header = ["781 pregnancies", "R, s", "ours, s", "times as fast", "log-likelihood gained"]
    print_table(header, single_fits(in_r, table, weights))
    header = ["104 learners, 10 folds: n_jobs", "s", "nlme logistic fits"]
    print_table(header, full_stacks(in_r["logistic"]["seconds"]))
    print_table(["pregnancies, default model", "s", "passes", "peak MB"], growth())
