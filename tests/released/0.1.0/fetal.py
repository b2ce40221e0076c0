"""Birth-weight models of release 0.1.0, on a simulated cohort. See ../store.py."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import (
    BirthWeightClassifier,
    EFWTransformer,
    MixedEffectsBirthWeight,
    pivot_scans,
)
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.fetal import BirthWeightOutcome, birth_weight_outcome
from sklearn_prenatal.standards import GrowthChart
from sklearn_prenatal.tables import AsOf

COVARIATES = ["sex", "smoking", "maternal_bmi", "parity"]
CHART = "intergrowth_newborn"


def simulate(n, seed):
    table = pivot_scans(make_fetal_growth(n, random_state=seed), id="pregnancy_id")
    kept = table.filter(regex="^(ga_|bpd|hc|ac|fl|sex|smoking|maternal_bmi|parity)")
    return kept, table["birth_weight_g"]


X, GRAMS = simulate(300, 0)
NEW, NEW_GRAMS = simulate(8, 1)
NEW = NEW.assign(ga_delivery_weeks=NEW["ga_delivery_weeks"].mask(NEW.index > 6))


def mixed(*first, **options):
    return make_pipeline(*first, EFWTransformer(), MixedEffectsBirthWeight(**options))


def ridge(*first):
    columns = ["ac_mm_3", "ac_mm_4", "ga_weeks_3", "ga_weeks_4", "ga_delivery_weeks"]
    imputer = SimpleImputer(keep_empty_features=True)
    return make_pipeline(*first, make_column_transformer((imputer, columns)), Ridge())


def as_pairs(table):
    order = [f"{name}_{visit}" for visit in range(1, 5) for name in ("ga_weeks", "efw")]
    return table[[*order, "ga_delivery_weeks"]].to_numpy()


def forecasts(new):
    return [
        ("predict", new),
        ("predict_interval", new, 0.8),
        ("predict_cdf", new, 3400),
        ("predict_curve", new, [24, 36]),
    ]


def transformers():
    calls = [("transform", NEW), ("get_feature_names_out",)]
    yield "efw", EFWTransformer().fit(X), calls
    yield "efw_list", EFWTransformer(["shepard_1982_bpd_ac", "hadlock_1984_ac"]).fit(X), calls
    yield "as_of", AsOf("34+0").fit(X), calls
    own = NEW.filter(regex="^(ga_|bpd|ac|fl)").rename(columns={"fl_mm_1": "thigh_1"})
    options = {"hc_from_bpd": True, "columns": {"thigh": "fl"}}
    derived = EFWTransformer("hadlock_1985_hc_ac_fl", **options).fit(own)
    yield "efw_derived", derived, [("transform", own)]
    scans = NEW[["ac_mm_3", "fl_mm_3", "hc_mm_3"]].to_numpy()
    for name, formula in [("auto", "auto"), ("named", "hadlock_1985_ac_fl")]:
        calls = [("transform", scans), ("get_feature_names_out",)]
        yield f"efw_array_{name}", EFWTransformer(formula).fit(scans), calls
    pairs = as_pairs(EFWTransformer().fit_transform(NEW))
    yield "as_of_array", AsOf(30).fit(pairs), [("transform", pairs)]


def regressors():
    weigh = EFWTransformer().fit(X).transform
    old, new = weigh(X), weigh(NEW)
    calls = [*forecasts(new), ("predict", new, True), ("summary",)]
    for curve in ("spline", "logistic", "quadratic"):
        yield curve, MixedEffectsBirthWeight(curve).fit(old, GRAMS), calls
        adjusted = MixedEffectsBirthWeight(curve, covariates=COVARIATES)
        yield f"{curve}_covariates", adjusted.fit(old, GRAMS), calls
    paper = MixedEffectsBirthWeight("logistic", birth_effect=False, variance_power=1)
    yield "paper", paper.fit(old, GRAMS), calls
    undated = old.drop(columns="ga_delivery_weeks")
    yield "no_dates", MixedEffectsBirthWeight().fit(undated, GRAMS), calls
    local = MixedEffectsBirthWeight().fit(old, GRAMS).recalibrate(old[:30], 0.9 * GRAMS[:30])
    yield "recalibrated", local, calls
    yield "array", MixedEffectsBirthWeight().fit(as_pairs(old), GRAMS), forecasts(as_pairs(new))
    yield "pipeline", mixed().fit(X, GRAMS), forecasts(NEW)
    yield "pipeline_as_of", mixed(AsOf(34)).fit(X, GRAMS), forecasts(NEW)


def outcomes():
    definitions = {
        "macrosomia": BirthWeightOutcome(grams=3800),
        "cohort": BirthWeightOutcome("lga"),
        "cohort_by_sex": BirthWeightOutcome("sga", centile=30, by_sex=True),
        "chart": BirthWeightOutcome("lga", chart=CHART, centile=60),
        "chart_object": BirthWeightOutcome("sga", chart=GrowthChart("fmf_2018", "birth_weight")),
    }
    for name, outcome in definitions.items():
        calls = [("label", NEW, NEW_GRAMS)]
        yield f"outcome_{name}", outcome.fit(X, GRAMS), calls


def classifiers():
    calls = [("predict_proba", NEW), ("predict", NEW)]
    for kind in ("macrosomia", "lga", "sga"):
        y = birth_weight_outcome(GRAMS, X, kind)
        models = {
            "mixed": BirthWeightClassifier(outcome=kind),
            "predicted": BirthWeightClassifier(outcome=kind, rule="predicted"),
            "ridge": BirthWeightClassifier(ridge(), kind),
            "mixed_as_of": BirthWeightClassifier(mixed(AsOf(34)), kind),
            "ridge_as_of": BirthWeightClassifier(ridge(AsOf(34)), kind),
        }
        for name, model in models.items():
            yield f"{kind}_{name}", model.fit(X, y, birth_weight=GRAMS), calls
    outcome = BirthWeightOutcome("lga", chart=CHART)
    words = np.where(outcome.fit(X, GRAMS).label(X, GRAMS) == 1, "large", "normal")
    yield "words", BirthWeightClassifier(outcome=outcome).fit(X, words, birth_weight=GRAMS), calls


def cases():
    for group in (transformers, regressors, outcomes, classifiers):
        yield from group()
    unfitted = [EFWTransformer(), AsOf(30), MixedEffectsBirthWeight("logistic")]
    for model in (*unfitted, BirthWeightOutcome("sga"), BirthWeightClassifier(mixed(), "sga")):
        yield f"unfitted_{type(model).__name__}", model, []
