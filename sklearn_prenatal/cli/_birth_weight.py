"""The ``birth-weight`` command."""

import argparse
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import clone

from .._warnings import collect_warnings
from ..fetal import MixedEffectsBirthWeight
from ..metrics import birth_weight_report
from ..plots import GrowthCurveDisplay
from ..tables import AsOf, Table
from ._files import Section, print_table, results_path, write_csv, write_report
from ._scans import Cohort, read_cohort

WEEK = 36
FOLDS = 5
FEWEST_BIRTHS = 10
_MOST_CURVES = 6
_MOST_NAMED = 10
_PREDICTED = ["predicted_g", "lower_g", "upper_g"]


def predict_birth_weights(options: argparse.Namespace) -> None:
    """Predict each pregnancy without its own birth, and judge that beside clinical practice."""
    source = "A simulated cohort" if options.file is None else options.file.name
    cohort = read_cohort(options)
    notes = [*cohort.notes, *_gaps(cohort)]
    print(f"{source}:")
    print_table(cohort.columns)
    print("", *notes, sep="\n")

    X, births = cohort.X, cohort.births
    settings = {
        "All scans and dates": ("", X),
        f"As of {WEEK} weeks": (f"_at_{WEEK}", AsOf(WEEK, ga_format="decimal").fit_transform(X)),
    }
    predictions, scores = [births], []
    with collect_warnings():  # the notes have told each problem once
        for title, (suffix, known) in settings.items():
            ours = _held_out(known, births)
            predictions.append(ours.add_suffix(suffix))
            if (judged := births.notna() & ours["predicted_g"].notna()).sum() > 1:
                scores.append(_score(title, "mixed model", births[judged], ours[judged]))
        figures = _figures(X, births)

    sections = []
    if scores:
        method = f"Each pregnancy is predicted by a model that has not seen it ({FOLDS}-fold cross-validation)."
        print("", method, sep="\n")
        print_table(accuracy := pd.DataFrame(scores))
        sections.append(Section("Accuracy", [method], accuracy))
    sections += [Section("Growth", figures=figures), Section("The data", notes, cohort.columns)]
    results = pd.concat(predictions, axis=1).round().astype("Int64").reset_index()
    write_csv(results, results_path(options, "birth_weight_predictions.csv"))
    write_report("Birth weight from scans", source, sections, results_path(options, "report.html"))
    print(f"\nSaved birth_weight_predictions.csv and report.html in {options.output}.")


def _has_scan(X: pd.DataFrame) -> np.ndarray:
    read = Table(X, ga_format="decimal").read(["ga", "efw"], check=False)
    return ~np.isnan(read["ga"] + read["efw"]).all(axis=1)


def _gaps(cohort: Cohort) -> list[str]:
    """Name the pregnancies that get no prediction, or whose prediction cannot be judged."""
    has_scan = _has_scan(cohort.X)
    if not has_scan.any():
        raise ValueError(" ".join(["No scan is usable.", *cohort.notes]))
    gaps = {
        "Without a usable scan, so not predicted": ~has_scan,
        "Without a birth weight, so predicted but not judged": has_scan & cohort.births.isna(),
        "Without an age at delivery, so predicted for a usual one": cohort.X["ga_delivery"].isna(),
    }
    notes = []
    for what, marked in gaps.items():
        if len(ids := cohort.X.index[marked]):
            more = ", ..." if len(ids) > _MOST_NAMED else ""
            notes.append(f"{what}: {len(ids):,} ({', '.join(map(str, ids[:_MOST_NAMED]))}{more}).")
    return notes


def _held_out(X: pd.DataFrame, births: pd.Series) -> pd.DataFrame:
    """Predict each pregnancy that has a scan, with a model that has not seen its birth."""
    model = MixedEffectsBirthWeight(ga_format="decimal")
    # Dealing the pregnancies out by their content makes the result independent of their ids.
    order = np.lexsort([*X.round(3).to_numpy().T, births.round()])
    fold = np.argsort(order) % FOLDS
    results = pd.DataFrame(np.nan, X.index, _PREDICTED)
    has_scan = _has_scan(X)
    for held in range(FOLDS):
        if (test := (fold == held) & has_scan).any():
            fitted = clone(model).fit(X[fold != held], births[fold != held])
            results[test] = np.column_stack(
                [fitted.predict(X[test]), fitted.predict_interval(X[test])]
            )
    return results


def _score(setting: str, method: str, births: pd.Series, predicted: pd.DataFrame) -> dict[str, Any]:
    interval = predicted[_PREDICTED[1:]] if "lower_g" in predicted else None
    report = birth_weight_report(births, predicted["predicted_g"], interval)
    error, estimate = report.loc["mean_absolute_percent_error"], report["estimate"]
    return {
        "Known": setting,
        "Method": method,
        "Births": f"{estimate['n']:,.0f}",
        "Error (95% CI)": "{estimate:.2f}% ({lower:.2f} to {upper:.2f})".format(**error),
        "Bias": f"{estimate['bias_g']:+.0f} g",
        "Within 10%": f"{estimate['within_10_percent']:.1%}",
        "In 90% interval": "" if interval is None else f"{estimate['coverage']:.1%}",
    }


def _figures(X: pd.DataFrame, births: pd.Series) -> list[tuple[Figure, str]]:
    by_size = np.flatnonzero(_has_scan(X))
    by_size = by_size[np.argsort(births.to_numpy()[by_size], kind="stable")]
    spread = np.linspace(0.03, 0.97, min(len(by_size), _MOST_CURVES)) * len(by_size)
    shown = by_size[np.unique(spread.astype(int))]
    rest = np.setdiff1d(np.arange(len(X)), shown)
    model = MixedEffectsBirthWeight(ga_format="decimal").fit(X.iloc[rest], births.iloc[rest])
    figure = GrowthCurveDisplay.from_estimator(model, X.iloc[shown], births.iloc[shown]).figure_
    plt.close(figure)
    return [(figure, "Scans and forecasts of pregnancies from the lightest to the heaviest.")]
