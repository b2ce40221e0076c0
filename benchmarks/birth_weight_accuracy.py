"""Held-out accuracy on a real cohort: python benchmarks/birth_weight_accuracy.py scans.csv."""

import argparse
import warnings

import numpy as np
import pandas as pd
from _timing import print_table
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import (
    EFWTransformer,
    MixedEffectsBirthWeight,
    pivot_scans,
)
from sklearn_prenatal.exceptions import PrenatalWarning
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", help="one row per scan, with pregnancy_id and birth_weight_g")
    options = parser.parse_args()
    warnings.simplefilter("ignore", PrenatalWarning)
    table = pivot_scans(pd.read_csv(options.scans), id="pregnancy_id")
    births = table.pop("birth_weight_g")
    header = ["known", "mean absolute error, %", "bias, g", "in the 90% interval, %"]
    print_table(header, weights(table, births))
