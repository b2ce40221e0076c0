"""
Ensembles for macrosomia and LGA
================================

Tables 2 and 3 of Ye et al. (2020) on a simulated cohort: 104 mixed models are combined by stacking
and by voting, with and without selection, trained on 70% and judged on the other 30%. The single
default model stands beside them.

``--paper`` gives the paper's settings: no birth effect, its rule for LGA, hard votes, and no
default model among the members.
"""

import argparse
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.model_selection import train_test_split

from sklearn_prenatal import (
    BirthWeightClassifier,
    PenalizedVotingClassifier,
    SuperLearnerStacker,
    pivot_scans,
)
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.exceptions import ExtrapolationWarning
from sklearn_prenatal.fetal import BirthWeightOutcome, birth_weight_learners
from sklearn_prenatal.metrics import diagnostic_report
from sklearn_prenatal.plots import ForestDisplay

COVARIATES = [
    *("maternal_age", "maternal_bmi", "parity", "smoking", "previous_sga"),
    *("hypertension", "cardiac_disease", "diabetes", "renal_disease", "gestational_diabetes"),
]
PENALTIES = {"no selection": None, "LASSO": "lasso", "SCAD": "scad", "MCP": "mcp"}


def parse_arguments():
    parser = argparse.ArgumentParser(description="Ye's ensembles on a simulated cohort.")
    parser.add_argument("--pregnancies", type=int, default=1115)
    parser.add_argument("--folds", type=int, default=10)
    parser.add_argument("--formulas", nargs="+", help="by default, Ye's 26")
    parser.add_argument("--paper", action="store_true", help="use the paper's learners")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--output", type=Path, default=Path("output"), help="a folder for results")
    return parser.parse_args()


def models(outcome, options, cache):
    paper = (
        {"birth_effect": False, "rule": "predicted"} if options.paper else {"include_default": True}
    )
    voting = "hard" if options.paper else "soft"
    members = birth_weight_learners(outcome, COVARIATES, formulas=options.formulas, **paper)
    # With a cache, the members are cross-validated once for all the penalties.
    shared = {"cv": options.folds, "memory": cache, "n_jobs": options.jobs}
    meta_learner = "linear" if outcome == "macrosomia" else "logistic"  # as in the paper
    for name, penalty in PENALTIES.items():
        stack = SuperLearnerStacker(members, penalty=penalty, meta_learner=meta_learner, **shared)
        yield f"Stacking: {name}", stack
    for name, penalty in PENALTIES.items():
        vote = PenalizedVotingClassifier(members, penalty=penalty, voting=voting, **shared)
        yield f"Voting: {name}", vote
    yield "Single default model", BirthWeightClassifier(outcome=outcome)


def study(outcome, options, cache):
    scans = make_fetal_growth(options.pregnancies, random_state=0)
    X = pivot_scans(scans, id="pregnancy_id")
    grams = X.pop("birth_weight_g")
    X, X_test, grams, grams_test = train_test_split(X, grams, test_size=0.3, random_state=0)
    definition = BirthWeightOutcome(outcome).fit(X, grams)
    y, y_test = definition.label(X, grams), definition.label(X_test, grams_test)

    reports, scores, kept, fitted = {}, {}, {}, {}
    for name, model in models(outcome, options, cache):
        fitted[name] = model.fit(X, y, birth_weight=grams)
        scores[name] = model.predict_proba(X_test)[:, 1]
        reports[name] = diagnostic_report(y_test, model.predict(X_test), scores[name])
        kept[name] = len(getattr(model, "named_estimators_", [model]))
    table = pd.concat(reports, names=["model", "measure"])
    table.to_csv(options.output / f"{outcome}_ensembles.csv")  # with the confidence intervals
    estimates = pd.DataFrame({name: report["estimate"] for name, report in reports.items()}).T
    print(f"\n{outcome}: {y_test.sum()} cases among {len(y_test)} simulated test pregnancies")
    print(estimates.assign(members=pd.Series(kept)).round(3).to_string())

    members = fitted["Stacking: LASSO"].named_estimators_
    ensembles = [name for name in scores if ":" in name]
    scores |= {name: member.predict_proba(X_test)[:, 1] for name, member in members.items()}
    display = ForestDisplay.from_predictions(y_test, scores, ensembles=ensembles)
    display.ax_.set_title(f"{'LGA' if outcome == 'lga' else 'Macrosomia'}, simulated")
    display.figure_.savefig(options.output / f"{outcome}_forest.png", dpi=120)


if __name__ == "__main__":
    options = parse_arguments()
    options.output.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", ExtrapolationWarning)  # a test birth may be the earliest of all
    with TemporaryDirectory() as cache:
        for outcome in ("macrosomia", "lga"):
            study(outcome, options, cache)
