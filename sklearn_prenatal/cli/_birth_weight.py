"""The ``birth-weight`` command."""

import argparse
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .._warnings import collect_warnings
from ..exceptions import MissingDataWarning
from ..fetal import LastWeightCarriedForward, MixedEffectsBirthWeight
from ..metrics import birth_weight_report
from ..plots import BlandAltmanDisplay, GrowthCurveDisplay
from ..tables import AsOf, Table
from ._files import Section, print_table, results_path, write_csv, write_report
from ._scans import Cohort, read_cohort

WEEK = 36
FOLDS = 5
CHART = "fmf_2018"
FEWEST_BIRTHS = 10
_MOST_CURVES = 6
_MOST_NAMED = 10
_PREDICTED = ["predicted_g", "lower_g", "upper_g"]
_METHODS = {
    True: "Each pregnancy is predicted by a mixed model that was fitted without it, in "
    f"{FOLDS}-fold cross-validation.",
    False: f"The file has fewer than {FEWEST_BIRTHS} birth weights, too few to train on, so the "
    f"chart model predicts. It is built on the {CHART} chart and has not seen this hospital.",
}
_ACCURACY = (
    "Error is the mean absolute error, as a percentage of the birth weight. Bias is predicted "
    "minus real. Clinical practice carries the last estimated weight to delivery along Hadlock's "
    f"1991 curve. As of {WEEK} weeks, later scans and the delivery date are hidden from both."
)


def predict_birth_weights(options: argparse.Namespace) -> None:
    """Predict each pregnancy without its own birth, and judge that beside clinical practice."""
    source = "A simulated cohort" if options.file is None else options.file.name
    cohort = read_cohort(options)
    X, births = cohort.X, cohort.births
    is_trained = births[_has_scan(X)].count() >= FEWEST_BIRTHS
    notes = [*cohort.notes, *_gaps(cohort)]
    with collect_warnings() as doubts:
        _model(X, births, is_trained)
    notes += [str(doubt) for doubt in doubts if not isinstance(doubt, MissingDataWarning)]
    print(f"{source}:")
    print_table(cohort.columns)
    print("", *notes, "", _METHODS[is_trained], sep="\n")

    with collect_warnings():  # the notes have told each problem once
        predictions, accuracy = _compare(X, births, is_trained)
        figures = _growth_curves(X, births, is_trained)
    sections = [Section("Method", [_METHODS[is_trained]])]
    if len(accuracy):
        print_table(accuracy)
        sections.append(Section("Accuracy", [_ACCURACY], accuracy, _agreement(predictions)))
    sections += [Section("Growth", figures=figures), Section("The data", notes, cohort.columns)]
    results = predictions.sort_index(key=_as_counted).round().astype("Int64").reset_index()
    write_csv(results, results_path(options, "birth_weight_predictions.csv"))
    write_report("Birth weight from scans", source, sections, results_path(options, "report.html"))
    print(f"\nSaved birth_weight_predictions.csv and report.html in {options.output}.")


def _as_counted(ids: pd.Index) -> pd.Index:
    """Pad ids, which are text, so that 2 sorts before 10."""
    text = ids.astype(str)
    return text.str.rjust(int(text.str.len().max()))


def _model(X: pd.DataFrame, births: pd.Series, is_trained: bool) -> MixedEffectsBirthWeight:
    if is_trained:
        return MixedEffectsBirthWeight(ga_format="decimal").fit(X, births)
    return MixedEffectsBirthWeight.from_chart(CHART, ga_format="decimal")


def _compare(
    X: pd.DataFrame, births: pd.Series, is_trained: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the model's predictions, and its errors beside those of clinical practice."""
    settings = {
        "All scans and dates": ("", X),
        f"As of {WEEK} weeks": (f"_at_{WEEK}", AsOf(WEEK, ga_format="decimal").fit_transform(X)),
    }
    predictions, scores = [births], []
    for title, (suffix, known) in settings.items():
        ours = _held_out(known, births, is_trained)
        predictions.append(ours.add_suffix(suffix))
        if (judged := births.notna() & ours["predicted_g"].notna()).sum() > 1:
            carried = LastWeightCarriedForward(ga_format="decimal").fit(known).predict(known)
            practice = pd.DataFrame({"predicted_g": carried}, X.index)
            name = "mixed model" if is_trained else "chart model"
            for method, predicted in ((name, ours), ("clinical practice", practice)):
                scores.append(_score(title, method, births[judged], predicted[judged]))
    return pd.concat(predictions, axis=1), pd.DataFrame(scores)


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


def _held_out(X: pd.DataFrame, births: pd.Series, is_trained: bool) -> pd.DataFrame:
    """Predict each pregnancy that has a scan, with a model that has not seen its birth."""
    # Dealing the pregnancies out by their content makes the result independent of their ids.
    order = np.lexsort([*X.round(3).to_numpy().T, births.round()])
    fold = np.argsort(order) % FOLDS
    results = pd.DataFrame(np.nan, X.index, _PREDICTED)
    has_scan = _has_scan(X)
    for held in range(FOLDS):
        if (test := (fold == held) & has_scan).any():
            fitted = _model(X[fold != held], births[fold != held], is_trained)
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


def _agreement(predictions: pd.DataFrame) -> list[tuple[Figure, str]]:
    judged = predictions[["birth_weight_g", "predicted_g"]].dropna()
    if len(judged) < FEWEST_BIRTHS:
        return []
    figure = BlandAltmanDisplay.from_predictions(*judged.to_numpy().T).figure_
    return [(figure, "The model's error for each baby, with all scans and dates known.")]


def _growth_curves(
    X: pd.DataFrame, births: pd.Series, is_trained: bool
) -> list[tuple[Figure, str]]:
    by_size = np.flatnonzero(_has_scan(X))
    by_size = by_size[np.argsort(births.to_numpy()[by_size], kind="stable")]
    shown = by_size[np.linspace(0, len(by_size) - 1, min(len(by_size), _MOST_CURVES), dtype=int)]
    unseen = births.copy()
    unseen.iloc[shown] = np.nan
    model = _model(X, unseen, is_trained and unseen.count() >= FEWEST_BIRTHS)
    figure = GrowthCurveDisplay.from_estimator(model, X.iloc[shown], births.iloc[shown]).figure_
    return [(figure, "Scans and forecasts of some pregnancies, the lightest baby first.")]
