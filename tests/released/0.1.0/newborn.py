"""Release 0.1.0's newborn estimators, fitted to simulated cohorts."""

import numpy as np
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler
from sklearn_prenatal.datasets import make_newborn_screening
from sklearn_prenatal.newborn import HemoglobinRatio, rescale_for_laboratory

ANALYTES = ["17OHP", "TYR", "C18", "C18:1"]


def predictions(X):
    return [("predict", X), ("predict_interval", X)]


def transforms(X):
    return [("transform", X), ("get_feature_names_out",)]


def cases():
    cohort = make_newborn_screening(600, hemoglobins=True, random_state=0)
    cohort["site"] = np.resize(["north", "south", "east"], len(cohort))
    cohort["hours"] = np.resize(np.arange(24.0, 73), len(cohort))
    y = cohort["ga_delivery"]

    def fit(model, X, calls):
        new = X[:8].copy()
        return model.fit(X, y), calls(new)

    def paper(**options):
        return make_pipeline(TukeyParetoScaler(**options), SplineElasticNetGA(n_splines=1))

    X = cohort[["sex", "birth_weight", *ANALYTES]]
    array = cohort[ANALYTES].to_numpy()
    fractions = cohort[["sex", "hbf", "TYR", "hbf1", "hba"]]
    typed = X.rename(columns={"birth_weight": "BW", "sex": "Baby"})
    renames = {"BW": "birth_weight", "Baby": "sex"}
    gaps = X.mask(np.random.default_rng(0).uniform(size=X.shape) < 0.1)

    for name, table in {"scaler": X, "scaler of an array": array}.items():
        scaler, calls = fit(TukeyParetoScaler(), table, transforms)
        yield name, scaler, [*calls, ("inverse_transform", scaler.transform(table[:8]))]
    yield "scaler with own names", *fit(TukeyParetoScaler(columns=renames), typed, transforms)
    yield "ratio", *fit(HemoglobinRatio(), fractions, transforms)
    yield "ratio of an array", *fit(HemoglobinRatio(), cohort[["hbf", "hba"]].values, transforms)

    yield "model 1", *fit(SplineElasticNetGA(), X[["sex", "birth_weight"]], predictions)
    yield "model 2", *fit(paper(), X.drop(columns="birth_weight"), predictions)
    model, calls = fit(paper(), X, predictions)
    yield "model 3", model, [*calls, ("predict", X[:8].iloc[:, ::-1].rename(columns=str.lower))]
    moved = X.assign(TYR=X["TYR"] * 3)
    yield "rescaled", rescale_for_laboratory(model, moved), predictions(moved[:8].copy())
    yield "with gaps", *fit(paper(), gaps, predictions)
    yield "own names", *fit(paper(columns=renames), typed, predictions)
    yield "analytes alone", *fit(paper(), cohort[ANALYTES], predictions)
    yield "array", *fit(paper(), array, predictions)
    yield "coded sex", *fit(paper(), X.assign(sex=1 + (X["sex"] == "female")), predictions)
    covariates = {"covariates": ["site", "hours"]}
    model = make_pipeline(
        TukeyParetoScaler(**covariates), SplineElasticNetGA(interactions=False, **covariates)
    )
    yield "covariates", *fit(model, cohort[[*X, "site", "hours"]], predictions)
    model = make_pipeline(HemoglobinRatio(), TukeyParetoScaler(), SplineElasticNetGA(n_splines=1))
    yield "with haemoglobins", *fit(model, fractions, predictions)
    yield "unfitted", paper(k=2), []
