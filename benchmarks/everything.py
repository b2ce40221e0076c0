"""Every public fit, predict, transform and report, on simulated data of three sizes.

One row, the paper's size and ten times that, with peak memory. A one-row call is compared with a
scikit-learn scaler and ridge on the numeric columns of the same frame; an ensemble's time is
divided by its kept members for that. Name topics to run only those.
"""

import argparse
import subprocess
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from _timing import peak_megabytes, print_table, seconds
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_prenatal as prenatal
from sklearn_prenatal import datasets, fetal, metrics, newborn, roc, screening
from sklearn_prenatal.tables import AsOf


def estimator_calls(model, X, y, *methods, **params):
    """Yield a name, a call on all rows, and perhaps the model, a one-row call and that row."""
    name = type(model).__name__
    yield f"{name}.fit", partial(model.fit, X, y, **params), None
    row = X[:1].copy()
    for method, *arguments in (m if isinstance(m, tuple) else (m,) for m in methods):
        call = getattr(model, method)
        yield (
            f"{name}.{method}",
            partial(call, X, *arguments),
            (model, partial(call, row, *arguments), row),
        )


def function_call(function, *arguments, **options):
    return function.__name__, partial(function, *arguments, **options), None


def fetal_calls(scale):
    scans = datasets.make_fetal_growth(781 * scale, random_state=0)
    yield function_call(prenatal.pivot_scans, scans, id="pregnancy_id")
    X = prenatal.pivot_scans(scans, id="pregnancy_id")
    grams = X.pop("birth_weight_g")
    yield from estimator_calls(AsOf(34), X, grams, "transform")
    yield from estimator_calls(prenatal.EFWTransformer(), X, grams, "transform")
    weighed, mixed = prenatal.EFWTransformer().fit_transform(X), prenatal.MixedEffectsBirthWeight()
    methods = "predict", "predict_interval", ("predict_cdf", 4000), ("predict_curve", [30, 36])
    yield from estimator_calls(mixed, weighed, grams, *methods)
    yield function_call(mixed.recalibrate, weighed, grams)
    yield function_call(metrics.birth_weight_report, grams, mixed.predict(weighed))
    yield from estimator_calls(prenatal.CentileTransformer(), weighed, grams, "transform")
    yield function_call(fetal.birth_weight_outcome, grams, X, "lga")
    large, single = grams > 4000, prenatal.BirthWeightClassifier()
    members = fetal.birth_weight_learners("macrosomia", ["parity", "smoking", "maternal_bmi"])
    ensembles = prenatal.PenalizedVotingClassifier(members), prenatal.SuperLearnerStacker(members)
    for model in (single, *ensembles):
        yield from estimator_calls(model, X, large, "predict_proba", birth_weight=grams)
    risk = single.predict_proba(X)[:, 1]
    yield function_call(metrics.diagnostic_report, large, risk > 0.5, risk)
    yield function_call(metrics.delong_test, large, risk, mixed.predict(weighed, population=True))
    for report in (metrics.auc_interval, metrics.detection_rate, metrics.calibration_report):
        yield function_call(report, large, risk)


def roc_calls(scale):
    scans = datasets.make_roc_cohort(1686 * scale, 186 * scale, correlation=0.5, random_state=0)
    X = prenatal.pivot_scans(scans, id="pregnancy_id", per_scan=["marker", "planned_week"])
    y, model = X.pop("case"), prenatal.PlacementValueROC(random_state=0)
    yield from estimator_calls(model, X, y, "predict_proba", "placement_values")
    for report in (
        model.auc,
        model.partial_auc,
        model.roc_curve,
        model.sensitivity,
        model.threshold,
    ):
        yield function_call(report, [17, 25, 33, 37])
    yield function_call(roc.compare_specifications, model, X, y)
    yield function_call(roc.binormal_auc, X, y, random_state=0)


def screening_calls(scale):
    simulate = partial(datasets.make_screening_cohort, 100_000 * scale, random_state=0)
    X = simulate(parameters="prc3", affected_share=0.01)
    y, medians = X.pop("karyotype") == "t21", prenatal.MoMTransformer()
    yield from estimator_calls(medians, X, y, "transform")
    X, model = medians.transform(X), prenatal.LikelihoodRatioRiskModel()
    yield from estimator_calls(model, X, y, "predict_proba", "likelihood_ratio", "risk", "explain")
    pair = pd.DataFrame({"pappa_mom_1": X["pappa_mom"], "pappa_mom_2": X["free_bhcg_mom"]})
    yield from estimator_calls(prenatal.CrossTrimesterRatio(), pair, y, "transform")
    X, model = simulate(), prenatal.LikelihoodRatioRiskModel.from_published("fmf_combined")
    row = X[:1].copy()
    one = (model, partial(model.predict_proba, row), row)
    yield "fmf_combined: predict_proba", partial(model.predict_proba, X), one
    options = {"n_pregnancies": len(X), "random_state": 0}
    yield function_call(screening.robustness_study, model, ["pappa", "free_bhcg"], **options)


def newborn_calls(scale):
    X = datasets.make_newborn_screening(79_000 * scale, random_state=0)
    y, scaler, model = (
        X.pop("ga_delivery"),
        prenatal.TukeyParetoScaler(),
        prenatal.SplineElasticNetGA(),
    )
    yield from estimator_calls(scaler, X, y, "transform")
    scaled = scaler.transform(X)
    yield from estimator_calls(model, scaled, y, "predict", "predict_interval")
    both, weeks = make_pipeline(scaler, model), model.predict(scaled)
    yield function_call(newborn.preterm_rate, both, X, random_state=0)
    yield function_call(newborn.rescale_for_laboratory, both, X)
    babies = {"birth_weight": X["birth_weight"], "sex": X["sex"]}
    yield function_call(metrics.gestational_age_report, y, weeks, random_state=0, **babies)


def best_time(call):
    first = seconds(call, 1)
    return first if first > 5 else min(first, seconds(call, int(np.clip(0.5 / first, 1, 200))))


def one_row(model, call, row):
    numbers = row.select_dtypes("number").fillna(0)
    peer = make_pipeline(StandardScaler(), Ridge()).fit(pd.concat([numbers] * 2), [0, 1])
    ours = best_time(call)
    n_members = len(getattr(model, "named_estimators_", [model]))
    return 1000 * ours, ours / n_members / best_time(partial(peer.predict, numbers))


def measure(calls):
    rows = []
    for name, call, one in calls(1):
        call()  # compiles, and fits the model for the calls that follow
        rows.append((name, *(one_row(*one) if one else ("", "")), best_time(call)))
    for row, (_, call, _) in zip(rows, calls(10), strict=True):
        yield *row, best_time(call), round(peak_megabytes(call))


def import_times():
    def wait(code):
        return seconds(partial(subprocess.run, [sys.executable, "-c", code], check=True), 7)

    peer = wait("import sklearn.linear_model")
    for code in ("import sklearn_prenatal", "from sklearn_prenatal import *"):
        ours = wait(code)
        yield f"`{code}`", ours, ours / peer


TOPICS = {
    "fetal": (fetal_calls, "781 pregnancies"),
    "roc": (roc_calls, "1,872 pregnancies"),
    "screening": (screening_calls, "100,000 pregnancies"),
    "newborn": (newborn_calls, "79,000 babies"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"of {list(TOPICS)}")
    warnings.simplefilter("ignore")
    for topic in parser.parse_args().topics or TOPICS:
        calls, size = TOPICS[topic]
        header = [topic, "one row, ms", "x ridge", f"{size}, s", "ten times that, s", "peak MB"]
        print_table(header, measure(calls))
    print_table(["new process", "s", "x `import sklearn.linear_model`"], import_times())
