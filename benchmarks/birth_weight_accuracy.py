"""Held-out accuracy on a real cohort: python benchmarks/birth_weight_accuracy.py scans.csv."""

import argparse
import warnings

import numpy as np
import pandas as pd
from _timing import print_table
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import (
    BirthWeightClassifier,
    EFWTransformer,
    MixedEffectsBirthWeight,
    PenalizedVotingClassifier,
    SuperLearnerStacker,
    pivot_scans,
)
from sklearn_prenatal.exceptions import PrenatalWarning
from sklearn_prenatal.fetal import birth_weight_learners, birth_weight_outcome
from sklearn_prenatal.metrics import birth_weight_report
from sklearn_prenatal.pipeline import predict_interval
from sklearn_prenatal.tables import AsOf


def weights(X, y):
    """Ten shuffles of five folds."""
    undated = X.drop(columns=X.filter(like="ga_delivery").columns)
    for name, first, known in [
        ("all scans and the delivery date", [], X),
        ("delivery date hidden", [], undated),
        ("as of 32 weeks", [AsOf(32)], X),
    ]:
        model = make_pipeline(*first, EFWTransformer(), MixedEffectsBirthWeight())
        reports = []
        for seed in range(10):
            results = np.empty((len(X), 3))
            for train, test in KFold(5, shuffle=True, random_state=seed).split(X):
                model.fit(X.iloc[train], y.iloc[train])
                results[test, 0] = model.predict(known.iloc[test])
                results[test, 1:] = predict_interval(model, known.iloc[test])
            reports.append(birth_weight_report(y, results[:, 0], results[:, 1:])["estimate"])
        mean = pd.DataFrame(reports).mean()
        yield name, mean["mean_absolute_percent_error"], mean["bias_g"], 100 * mean["coverage"]


def outcomes(X, grams, covariates):
    """Five stratified folds, with the cohort's own centiles."""
    for outcome in ("lga", "sga"):
        y = birth_weight_outcome(grams, X, outcome).dropna()
        members = birth_weight_learners(outcome, covariates)
        for name, model in {
            "single default model": BirthWeightClassifier(outcome=outcome),
            "stack, lasso": SuperLearnerStacker(members, n_jobs=2),
            "hard vote, SCAD": PenalizedVotingClassifier(members, n_jobs=2),
            "soft vote, SCAD": PenalizedVotingClassifier(members, voting="soft", n_jobs=2),
        }.items():
            risk = cross_val_predict(
                model,
                X.loc[y.index],
                y,
                cv=StratifiedKFold(5, shuffle=True, random_state=0),
                method="predict_proba",
                params={"birth_weight": grams[y.index]},
            )[:, 1]
            yield outcome, name, roc_auc_score(y, risk), "" if "hard" in name else log_loss(y, risk)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", help="one row per scan, with pregnancy_id and birth_weight_g")
    parser.add_argument("--covariates", nargs="*", default=[])
    options = parser.parse_args()
    warnings.simplefilter("ignore", PrenatalWarning)
    table = pivot_scans(pd.read_csv(options.scans), id="pregnancy_id")
    births = table.pop("birth_weight_g")
    header = ["known", "mean absolute error, %", "bias, g", "in the 90% interval, %"]
    print_table(header, weights(table, births))
    print_table(
        ["outcome", "model", "AUC", "log loss"], outcomes(table, births, options.covariates)
    )
