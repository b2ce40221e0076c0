"""The ensembles beside the default model, on a real cohort and in another hospital.

    python benchmarks/ensemble_accuracy.py TRAINING.csv VALIDATION.csv

Each file has one row per scan, with pregnancy_id and birth_weight_g. LGA and SGA are the training
cohort's own tenths. The target is a stack within 0.005 of the default model's AUC, or better.
"""

import argparse
import tempfile
import warnings

import pandas as pd
from _timing import print_table
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from sklearn_prenatal import (
    BirthWeightClassifier,
    PenalizedVotingClassifier,
    SuperLearnerStacker,
    pivot_scans,
)
from sklearn_prenatal.exceptions import PrenatalWarning
from sklearn_prenatal.fetal import BirthWeightOutcome, birth_weight_learners


def read(file):
    X = pivot_scans(pd.read_csv(file), id="pregnancy_id")
    return X, X.pop("birth_weight_g")


def labelled(outcome, X, grams):
    y = pd.Series(outcome.label(X, grams), X.index).dropna().astype(bool)
    return X.loc[y.index], y, grams[y.index]


def aucs(training, validation, cache):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for name in ("lga", "sga"):
        outcome = BirthWeightOutcome(name).fit(*training)
        X, y, grams = labelled(outcome, *training)
        X_new, y_new, _ = labelled(outcome, *validation)
        members, params = birth_weight_learners(name, include_default=True), {"birth_weight": grams}
        for title, model in {
            "Default model": BirthWeightClassifier(outcome=name),
            "Stack": SuperLearnerStacker(members, memory=cache),
            "Stack, prefer=None": SuperLearnerStacker(members, prefer=None, memory=cache),
            "Soft vote": PenalizedVotingClassifier(members, memory=cache),
        }.items():
            risk = cross_val_predict(model, X, y, cv=folds, method="predict_proba", params=params)
            new = clone(model).fit(X, y, **params).predict_proba(X_new)
            yield name, title, roc_auc_score(y, risk[:, 1]), roc_auc_score(y_new, new[:, 1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("training")
    parser.add_argument("validation")
    options = parser.parse_args()
    warnings.simplefilter("ignore", PrenatalWarning)
    with tempfile.TemporaryDirectory() as folder:
        rows = aucs(read(options.training), read(options.validation), folder)
        print_table(["Outcome", "Model", "AUC, five folds", "AUC, validation"], rows)
