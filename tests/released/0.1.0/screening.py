"""Screening models of release 0.1.0, on simulated cohorts.

Results of the cases named ``by-age-...`` depend on the age curves, and those of ``truncated-...``
on the default truncation limits. All other results depend on neither.
"""

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import CrossTrimesterRatio, LikelihoodRatioRiskModel, MoMTransformer
from sklearn_prenatal.datasets import make_screening_cohort
from sklearn_prenatal.screening import ScreeningPerformance, gaussian_parameters, robustness_study

Model = LikelihoodRatioRiskModel
EXACT = {"truncation": None, "prior": 0.004}


def simulate(size=400, **options):
    X = make_screening_cohort(size, affected_share=0.5, random_state=0, **options)
    return X, X.pop("karyotype")


def risks(X):
    return [("predict_proba", X), ("likelihood_ratio", X)]


def published():
    for name in ("fmf_combined", "prc3"):
        X = simulate(6, parameters=name, raw=True)[0].assign(nasal_bone=[1, 0, None] * 2)
        details = [("explain", X[:2]), ("sensitivity", X[:1]), ("vif_",), ("classes_",)]
        yield name, Model.from_published(name, **EXACT), risks(X) + details
        yield f"truncated-{name}", Model.from_published(name, prior=0.004), risks(X)
        yield f"by-age-{name}", Model.from_published(name), [*risks(X), ("predict", X)]
    X, y = simulate()
    new = X[:6].assign(own=np.linspace(0.001, 0.02, 6), smoker="yes")
    yield (
        "prior-column",
        Model.from_published("fmf_combined", prior="own", truncation=None),
        risks(new),
    )
    limits = {"nt": (1, 6), "pappa": (0.2, None), "free_bhcg": (0.3, 5)}
    own = Model(parameters="fmf_combined", markers=list(limits), prior=0.01, truncation=limits)
    yield "own-limits", own.fit(X, y), risks(X[:6])
    at_testing = Model.from_published("fmf_combined", risk_at="testing", age_format="completed")
    yield "by-age-at-testing", at_testing, risks(X[:6])


def learned():
    X, y = simulate(markers=["pappa", "free_bhcg", "nasal_bone"], missing_rate=0.1)
    new, down = X[:8], y != "euploid"
    yield "learned", Model(**EXACT).fit(X, down), [*risks(new), ("markers_",)]
    yield "by-age-learned", Model().fit(X, down), risks(new)
    yield "truncated-learned", Model(prior="training").fit(X, down), risks(new)
    markers = ["pappa_mom", "free_bhcg_mom", "nasal_bone"]
    several = Model(markers=markers, prior="training", truncation=None, covariance="diagonal")
    yield "several-conditions", several.fit(X, y), [*risks(new), ("likelihood_ratio", new, "t18")]
    logs = np.log10(X[markers[:2]].to_numpy())
    yield "array", Model(truncation=None).fit(logs, down), [*risks(logs[:8]), ("predict", logs[:8])]
    names = {"pappa_mom": "PAPP-A MoM", "free_bhcg_mom": "Free beta-hCG MoM"}
    typed = X.rename(columns=names)
    yield "typed-names", Model(**EXACT).fit(typed, down), risks(typed[:8])
    names = {"Eiweiss": "pappa_mom"}
    typed = X.rename(columns={"pappa_mom": "Eiweiss"})
    yield "renamed", Model(columns=names, **EXACT).fit(typed, down), risks(typed[:8])
    yield "unfitted", Model(prior="cuckle", cutoff=0.01), []


def medians():
    X, y = simulate(600, raw=True)
    X["smoker"] = np.resize(["no", "no", "yes"], len(X))
    X["parity"] = np.resize([0, 1, 2, 0], len(X))
    plain, down = X.drop(columns=["smoker", "parity"]), y != "euploid"
    calls = [("transform", plain[:6]), ("expected", plain[:6]), ("get_feature_names_out",)]
    yield "medians", MoMTransformer().fit(plain, y), calls
    options = {"covariates": ["smoker", "parity"], "weight_model": "reciprocal", "n_knots": 0}
    yield "covariates", MoMTransformer(["pappa"], **options).fit(X, y), [("transform", X[:6])]
    typed = plain.rename(columns={"pappa": "PAPP-A", "free_bhcg": "Free beta-hCG"})
    yield "typed-medians", MoMTransformer().fit(typed, y), [("transform", typed[:6])]
    own = make_pipeline(MoMTransformer(), Model(**EXACT)).fit(typed, down)
    yield "typed-pipeline", own, [("predict_proba", typed[:6])]
    array = X[["crl", "pappa", "free_bhcg"]].to_numpy()
    calls = [("transform", array[:6]), ("get_feature_names_out",)]
    yield "array-medians", MoMTransformer().fit(array), calls
    own = make_pipeline(MoMTransformer(), Model(**EXACT)).fit(plain, down)
    yield "pipeline", own, [("predict_proba", plain[:6])]
    yield "unfitted-medians", MoMTransformer(n_knots=3), []


def ratios():
    correlation = [[1, 0.8], [0.8, 1]]
    euploid = {"mean": [0, 0], "sd": [0.25, 0.24], "correlation": correlation}
    t21 = {"mean": [-0.3, -0.1], "sd": [0.27, 0.25], "correlation": correlation}
    made_up = gaussian_parameters(["pappa_mom_1", "pappa_mom_2"], {"euploid": euploid, "t21": t21})
    X, y = simulate(parameters=made_up)
    calls = [("transform", X[:6]), ("get_feature_names_out",)]
    yield "ratio", CrossTrimesterRatio().fit(X), calls
    yield "ratio-second", CrossTrimesterRatio({"pappa": "second"}).fit(X), calls
    array = X[["pappa_mom_1", "pappa_mom_2", "crl"]].to_numpy()
    calls = [("transform", array[:6]), ("get_feature_names_out",)]
    yield "array-ratio", CrossTrimesterRatio().fit(array), calls
    own = make_pipeline(CrossTrimesterRatio(), Model(**EXACT)).fit(X, y)
    yield "ratio-pipeline", own, [("predict_proba", X[:6])]
    visits = pd.DataFrame({"ga_1": 10 + X["crl"] / 30, "ga_2": 14 + X["crl"] / 20})
    visits[["pappa_1", "pappa_2"]] = X[["pappa_mom_1", "pappa_mom_2"]] * [3, 20]
    own = make_pipeline(MoMTransformer(), CrossTrimesterRatio(), Model(**EXACT)).fit(visits, y)
    yield "three-steps", own, [("predict_proba", visits[:6])]


def results():
    model, options = Model.from_published("fmf_combined"), {"n_pregnancies": 100, "random_state": 0}
    calls = [("rates", [1 / 100, 1 / 150]), ("prevalence",)]
    yield "performance", ScreeningPerformance.from_estimator(model, **options), calls
    yield "study", robustness_study(model, ["pappa"], **options), [("table",), ("cutoff",)]


def cases():
    for group in (published, learned, medians, ratios, results):
        yield from group()
