"""
Predict birth weight from scans
===============================

Cross-validate the default model beside clinical practice, which carries the last estimated weight
to delivery along Hadlock's 1991 curve. Both are judged twice: with every scan and the real delivery
date, and with only what was known at 36 weeks.

``python examples/birth_weight.py`` uses a simulated cohort. ``python examples/birth_weight.py
scans.csv`` uses your own file, with one row per scan and the columns ``pregnancy_id``, ``ga``,
``ac``, ``birth_weight`` and, if you have them, ``hc``, ``bpd``, ``fl`` and ``ga_delivery``.
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import EFWTransformer, MixedEffectsBirthWeight, pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.exceptions import PrenatalWarning
from sklearn_prenatal.metrics import birth_weight_report
from sklearn_prenatal.pipeline import predict_interval
from sklearn_prenatal.plots import GrowthCurveDisplay
from sklearn_prenatal.tables import AsOf, Table

WEEK = 36
DUE_DATE = 39.5
FOLDS = 5
MEASURES = [
    "ga",
    "bpd",
    "ofd",
    "hc",
    "ac",
    "mad",
    "apad",
    "tad",
    "fl",
    "efw",
    "ga_delivery",
    "birth_weight",
]


def parse_arguments():
    parser = argparse.ArgumentParser(description="Predict birth weight from scans.")
    parser.add_argument("scans", nargs="?", type=Path, help="a CSV file with one row per scan")
    parser.add_argument("--id", default="pregnancy_id", help="the column that names a pregnancy")
    parser.add_argument("--column", nargs=2, action="append", default=[], metavar=("YOURS", "OURS"))
    parser.add_argument("--unit", choices=["mm", "cm"], default="mm")
    parser.add_argument("--ga-format", choices=["auto", "decimal", "weeks.days"], default="auto")
    parser.add_argument("--sep", default=",", help="the file's separator")
    parser.add_argument("--decimal", default=".", help="the file's decimal sign")
    parser.add_argument("--thousands", help="the file's thousands sign")
    parser.add_argument("--skiprows", type=int, default=0, help="lines above the header")
    parser.add_argument("--output", type=Path, default=Path("output"), help="a folder for results")
    return parser.parse_args()


def read_pregnancies(options):
    """Return one row per pregnancy, with the columns that the library knows."""
    if options.scans is None:
        print("A simulated cohort.")
        scans = make_fetal_growth(random_state=0)
    else:
        layout = {name: vars(options)[name] for name in ("sep", "decimal", "thousands", "skiprows")}
        layout["index_col"] = False  # a separator at the end of each row must not shift the columns
        header = pd.read_csv(options.scans, nrows=0, **layout)
        if not Table(header).has(options.id):
            raise ValueError(
                f"The first line, {list(header)[:4]}, has no column {options.id!r}. "
                "Give --id, --sep or --skiprows."
            )
        id_name = header.columns[Table(header).position(options.id)]
        scans = pd.read_csv(options.scans, converters={id_name: str}, **layout)  # 007 is not 7
    columns = dict(options.column)
    view = Table(scans, columns=columns)
    known = [view.position(measure) for measure in MEASURES if view.has(measure)]
    used = scans.iloc[:, sorted({view.position(options.id), *known})]
    table = pivot_scans(used, id=options.id, columns=columns, ga_format=options.ga_format)
    print(f"{len(scans)} rows, {len(table)} pregnancies.")
    return table


def weights_and_dates(table, unit):
    """Estimate fetal weights, and check every value once, so that each problem is told once."""
    if not Table(table).has("efw"):
        transformer = EFWTransformer(unit=unit, ga_format="decimal")
        table = transformer.fit_transform(table)
        print(f"Fetal weights by {transformer.formula_}.")
    view = Table(table, ga_format="decimal")
    read = view.read(["ga", "efw"], ["birth_weight", *["ga_delivery"] * view.has("ga_delivery")])
    X = pd.DataFrame({"ga_delivery": read.get("ga_delivery", np.nan)}, index=table.index)
    for measure in ("ga", "efw"):
        X[[f"{measure}_{visit}" for visit in view.visits("ga")]] = read[measure]
    usable = ~np.isnan(read["ga"] + read["efw"])
    y = pd.Series(read["birth_weight"], table.index)
    print(f"{usable.sum()} scans are usable.")
    name_rows(table.index[~usable.any(axis=1)], "without a usable scan")
    name_rows(table.index[y.isna()], "without a birth weight, predicted but not judged")
    return X, y


def name_rows(ids, what):
    if len(ids):
        print(f"{len(ids)} {what}: {', '.join(map(str, ids[:10]))}{', ...' * (len(ids) > 10)}")


def clinical_practice(X):
    """Carry the last estimated weight to delivery along Hadlock's 1991 median."""

    def log_median(weeks):
        return 0.578 + 0.332 * weeks - 0.00354 * weeks**2

    read = Table(X, ga_format="decimal").read(["ga", "efw"])
    last = pd.DataFrame(np.log(read["efw"]) - log_median(read["ga"])).ffill(axis=1).iloc[:, -1]
    due = np.fmax(np.fmax.reduce(read["ga"], axis=1), DUE_DATE)
    delivery = np.where(X["ga_delivery"].isna(), due, X["ga_delivery"])
    return np.exp(last.fillna(0).to_numpy() + log_median(delivery))


def held_out_predictions(model, X, y):
    """Predict each pregnancy with a model that has not seen it."""
    results = np.empty((len(X), 3))
    for train, test in KFold(FOLDS, shuffle=True, random_state=0).split(X):
        model.fit(X.iloc[train], y.iloc[train])
        results[test, 0] = model.predict(X.iloc[test])
        results[test, 1:] = predict_interval(model, X.iloc[test])
    return pd.DataFrame(results, X.index, ["predicted_g", "lower_g", "upper_g"])


def score(y, predicted, interval=None):
    report = birth_weight_report(y, predicted, interval)["estimate"]
    return {
        "error": f"{report['mean_absolute_percent_error']:.2f}%",
        "bias": f"{report['bias_g']:+.0f} g",
        "within 10%": f"{report['within_10_percent']:.1%}",
        "in 90% interval": "" if interval is None else f"{report['coverage']:.1%}",
    }


def compare(X, y, output):
    model = MixedEffectsBirthWeight(ga_format="decimal")
    as_of = AsOf(WEEK, ga_format="decimal")
    settings = {
        "all scans and dates": ("", model, X),
        f"as of {WEEK} weeks": (f"_at_{WEEK}", make_pipeline(as_of, model), as_of.fit_transform(X)),
    }
    scores, saved = {}, [y.rename("birth_weight_g")]
    for title, (suffix, estimator, known) in settings.items():
        ours = held_out_predictions(estimator, X, y)
        scores[title, "mixed model"] = score(y, ours["predicted_g"], ours[["lower_g", "upper_g"]])
        scores[title, "clinical practice"] = score(y, clinical_practice(known))
        saved.append(ours.add_suffix(suffix))
    print(f"\nMean absolute error and bias, {FOLDS}-fold cross-validation:")
    print(pd.DataFrame(scores).T.to_string())

    output.mkdir(parents=True, exist_ok=True)
    pd.concat(saved, axis=1).round().to_csv(output / "birth_weight_predictions.csv")
    by_size = y.dropna().sort_values(kind="stable").index
    shown = by_size[
        np.linspace(0.03, 0.97, min(len(by_size) // 3, 6)).dot(len(by_size)).astype(int)
    ]
    model.fit(X.drop(shown), y.drop(shown))
    display = GrowthCurveDisplay.from_estimator(model, X.loc[shown], y[shown])
    display.figure_.savefig(output / "birth_weight_curves.png", dpi=120)
    print(f"\nSaved the predictions and a chart in {output}.")


def main():
    options = parse_arguments()
    with warnings.catch_warnings():
        warnings.simplefilter("always", PrenatalWarning)
        warnings.showwarning = lambda message, *_: print(message)
        X, y = weights_and_dates(read_pregnancies(options), options.unit)
        if y.count() < 2 * FOLDS:
            raise ValueError(f"{2 * FOLDS} birth weights are needed, but there are {y.count()}.")
        warnings.simplefilter("ignore", PrenatalWarning)  # each fold would repeat them
        compare(X, y, options.output)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"Error: {error}")
