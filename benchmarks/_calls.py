"""Every public call and command, on simulated data at a multiple of the usual size.

Each topic lists the calls of release 0.1.0 first, so that it can run those too.
"""

import io
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import sklearn_prenatal as prenatal
from sklearn_prenatal import datasets, fetal, metrics, newborn, roc, screening, standards, tables
lazy from sklearn_prenatal.cli import main

WEEKS = [17, 25, 33, 37]


class Call(NamedTuple):
    name: str
    on_all: Callable
    on_one: Callable | None = None
    row: pd.DataFrame | None = None
    n_members: int = 1


def call(function, *arguments, **options):
    name = function.__qualname__
    if owner := getattr(function, "__self__", None):
        name = f"{getattr(owner, '__name__', type(owner).__name__)}.{function.__name__}"
    return Call(name, partial(function, *arguments, **options))


def by_row(function, X, *arguments, before=(), **options):
    """A call whose table `X` may also have a single row."""
    row, model = X[:1].copy(), getattr(function, "__self__", None)
    return call(function, *before, X, *arguments, **options)._replace(
        on_one=partial(function, *before, row, *arguments, **options),
        row=row,
        n_members=len(getattr(model, "named_estimators_", [model])),
    )


def named(title, timed):
    return timed._replace(name=f"{timed.name}, {title}")


def estimator_calls(model, X, y, *methods, **params):
    yield call(model.fit, X, y, **params)
    for method in methods:
        yield by_row(getattr(model, method), X)


def births(scale):
    scans = datasets.make_fetal_growth(781 * scale, random_state=0)
    X = prenatal.pivot_scans(scans, id="pregnancy_id")
    return scans, X, X.pop("birth_weight_g")


def fetal_calls(scale):
    scans, X, grams = births(scale)
    yield call(prenatal.pivot_scans, scans, id="pregnancy_id")
    yield from estimator_calls(tables.AsOf(34), X, grams, "transform")
    yield from estimator_calls(prenatal.EFWTransformer(), X, grams, "transform")
    weighed, mixed = prenatal.EFWTransformer().fit_transform(X), prenatal.MixedEffectsBirthWeight()
    yield from estimator_calls(mixed, weighed, grams, "predict", "predict_interval")
    yield named(
        "no date", by_row(mixed.predict_interval, weighed.drop(columns="ga_delivery_weeks"))
    )
    yield by_row(mixed.predict_cdf, weighed, 4000)
    yield by_row(mixed.predict_curve, weighed, [30, 36])
    yield call(mixed.recalibrate, weighed, grams)
    yield from estimator_calls(prenatal.CentileTransformer(), weighed, grams, "transform")
    for chart in ("intergrowth_2014", "who_2017"):
        lengths = prenatal.CentileTransformer(chart, measures=["ac", "bpd", "hc", "fl"]).fit(X)
        yield named(f"four lengths by {chart}", by_row(lengths.transform, X))
    yield call(fetal.birth_weight_outcome, grams, X, "lga")
    single = prenatal.BirthWeightClassifier()
    yield from estimator_calls(single, X, grams > 4000, "predict_proba", birth_weight=grams)
    last = scans.drop_duplicates("pregnancy_id", keep="last")
    yield call(standards.GrowthChart.from_cohort, last["ga_delivery_weeks"], last["birth_weight_g"])
    yield call(standards.estimate_gestational_age, crl=np.linspace(20, 80, len(X)))

    yield by_row(tables.describe_columns, scans)
    yield by_row(mixed.conditional_centiles, weighed)
    yield call(single.recalibrate, X, grams)
    yield call(prenatal.MixedEffectsBirthWeight.from_chart)
    yield named("from a chart", by_row(mixed.from_chart().predict_interval, weighed))
    yield named("from a chart", by_row(single.from_chart(outcome="sga").predict_proba, X))
    yield from estimator_calls(fetal.LastWeightCarriedForward(), weighed, grams, "predict")
    for rule in (fetal.growth_restriction, fetal.growth_velocity, fetal.centile_crossing):
        yield by_row(rule, weighed)
    yield call(fetal.compare_formulas, X, grams)
    lmp = pd.Series(pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(len(X)) % 365, "D"))
    yield call(standards.due_date, lmp)
    yield call(standards.redate, lmp, lmp + pd.Timedelta(days=84), crl=np.linspace(40, 80, len(X)))


def ensemble_calls(scale):
    _, X, grams = births(scale)
    covariates = ["parity", "smoking", "maternal_bmi"]
    members = fetal.birth_weight_learners("macrosomia", covariates)
    for model in prenatal.PenalizedVotingClassifier(members), prenatal.SuperLearnerStacker(members):
        yield from estimator_calls(model, X, grams > 4000, "predict_proba", birth_weight=grams)

    formulas = ["hadlock_1985_hc_ac_fl", "shepard_1982_bpd_ac"]
    members = fetal.birth_weight_learners(formulas=formulas, include_default=True)
    yield by_row(prenatal.SuperLearnerStacker(members).fit(X, grams).predict_interval, X)


def metrics_calls(scale):
    _, X, grams = births(scale)
    noise = np.random.default_rng(0).normal(0, 0.08, (2, len(X)))
    predicted, other = grams.to_numpy() * np.exp(noise)
    large, risk = grams > 4000, 1 / (1 + np.exp((4100 - predicted) / 150))
    yield call(metrics.birth_weight_report, grams, predicted)
    yield call(metrics.diagnostic_report, large, risk > 0.5, risk)
    yield call(metrics.delong_test, large, risk, other)
    for report in (metrics.auc_interval, metrics.detection_rate, metrics.calibration_report):
        yield call(report, large, risk)

    for report in (metrics.observed_expected, metrics.calibration_curve, metrics.decision_curve):
        yield call(report, large, risk)
    yield call(metrics.weight_calibration_report, grams, predicted)
    yield call(metrics.weight_calibration_curve, grams, predicted)
    yield call(metrics.bland_altman_report, grams, predicted)
    yield call(metrics.paired_error_test, grams, predicted, other)
    yield named("by parity", call(metrics.birth_weight_report, grams, predicted, by=X["parity"]))
    yield call(metrics.describe_cohort, X, by=large)


def roc_calls(scale):
    scans = datasets.make_roc_cohort(1686 * scale, 186 * scale, correlation=0.5, random_state=0)
    X = prenatal.pivot_scans(scans, id="pregnancy_id", per_scan=["marker", "planned_week"])
    y, model = X.pop("case"), prenatal.PlacementValueROC(random_state=0)
    yield from estimator_calls(model, X, y, "predict_proba", "placement_values")
    for report in ("auc", "partial_auc", "roc_curve", "sensitivity", "threshold"):
        yield call(getattr(model, report), WEEKS)
    yield call(roc.compare_specifications, model, X, y)
    yield call(roc.binormal_auc, X, y, random_state=0)

    yield call(model.youden_threshold, WEEKS)
    yield call(model.residuals, X, y)
    yield call(roc.binormal_roc_curve, X, y, random_state=0)
    other = prenatal.PlacementValueROC(link="logit", random_state=0)
    yield call(roc.auc_difference, model, other, X, y, at=WEEKS, random_state=0)


def screening_calls(scale):
    simulate = partial(datasets.make_screening_cohort, 100_000 * scale, random_state=0)
    X = simulate(parameters="prc3", affected_share=0.01)
    y, medians = X.pop("karyotype") == "t21", prenatal.MoMTransformer()
    yield from estimator_calls(medians, X, y, "transform")
    X, model = medians.transform(X), prenatal.LikelihoodRatioRiskModel()
    yield from estimator_calls(model, X, y, "predict_proba", "likelihood_ratio", "risk", "explain")
    pair = pd.DataFrame({"pappa_mom_1": X["pappa_mom"], "pappa_mom_2": X["free_bhcg_mom"]})
    yield from estimator_calls(prenatal.CrossTrimesterRatio(), pair, y, "transform")
    X, model = simulate(), model.from_published("fmf_combined")
    yield named("fmf_combined", by_row(model.predict_proba, X))
    options = {"n_pregnancies": len(X), "random_state": 0}
    yield call(screening.robustness_study, model, ["pappa", "free_bhcg"], **options)
    yield call(screening.ScreeningPerformance.from_estimator, model, **options)

    yield by_row(model.report, X)
    yield by_row(model.check_inputs, X)
    yield call(screening.audit, model, simulate(year=2026, n_sonographers=8), random_state=0)


def newborn_calls(scale):
    X = datasets.make_newborn_screening(79_000 * scale, random_state=0)
    y = X.pop("ga_delivery")
    scaler, model = prenatal.TukeyParetoScaler(), prenatal.SplineElasticNetGA()
    yield from estimator_calls(scaler, X, y, "transform")
    scaled = scaler.transform(X)
    yield from estimator_calls(model, scaled, y, "predict", "predict_interval")
    both, weeks = make_pipeline(scaler, model), model.predict(scaled)
    yield call(newborn.preterm_rate, both, X, random_state=0)
    yield call(newborn.rescale_for_laboratory, both, X)
    babies = {"birth_weight": X["birth_weight"], "sex": X["sex"]}
    yield call(metrics.gestational_age_report, y, weeks, random_state=0, **babies)

    yield by_row(newborn.preterm_probability, X, before=[both])
    yield named("at every true age", by_row(model.predict_interval, scaled, given="age"))
    yield call(model.recalibrate, scaled[: 30 * scale], y[: 30 * scale])


def command_calls(scale):
    def run(command, file):
        with redirect_stdout(io.StringIO()):
            main([command, str(folder / file), "--output", str(folder)])

    with tempfile.TemporaryDirectory() as name:
        folder, scans = Path(name), births(scale)[0].round(2)
        scans.to_csv(folder / "scans.csv", index=False)
        scans.to_excel(folder / "scans.xlsx", index=False)
        scans[:1].drop(columns="birth_weight_g").to_csv(folder / "scan.csv", index=False)
        women = datasets.make_screening_cohort(5000 * scale, year=2026, random_state=0)
        women = women.drop(columns="karyotype").round(3)
        women.to_csv(folder / "women.csv", index=False)
        women[:1].to_csv(folder / "woman.csv", index=False)
        yield named("CSV", call(prenatal.read_table, folder / "scans.csv"))
        yield named("workbook", call(prenatal.read_table, folder / "scans.xlsx"))
        for command, many, one in [("birth-weight", "scans", "scan"), ("risk", "women", "woman")]:
            jobs = (partial(run, command, f"{file}.csv") for file in (many, one))
            yield Call(f"sklearn-prenatal {command}", *jobs)


TOPICS = {
    "fetal": (fetal_calls, "781 pregnancies"),
    "ensemble": (ensemble_calls, "781 pregnancies"),
    "metrics": (metrics_calls, "781 pregnancies"),
    "roc": (roc_calls, "1,872 pregnancies"),
    "screening": (screening_calls, "100,000 pregnancies"),
    "newborn": (newborn_calls, "79,000 babies"),
    "commands": (command_calls, "781 pregnancies or 5,000 women"),
}
