"""PlacementValueROC in its main variants, on a small simulated cohort."""

import numpy as np
import pandas as pd

from sklearn_prenatal import PlacementValueROC, pivot_scans
from sklearn_prenatal.datasets import make_placement_values, make_roc_cohort

WEEKS = [17, 33]


def small(*names, **options):
    quick = {"n_bootstrap": 20, "n_draws": 100, "random_state": 0}
    return PlacementValueROC(*names, **quick | options)


def accuracy(at):
    yield from ((name, at) for name in ("auc", "partial_auc", "sensitivity"))
    yield from [("roc_curve", at, [0.1, 0.5]), ("summary",), ("dic_",), ("specification_",)]


def subjects(X, y):
    yield from ((name, X[:8]) for name in ("predict", "predict_proba", "placement_values"))
    yield "residuals", X[:20], y[:20]


def cases():
    scans = make_roc_cohort(60, 40, correlation=0.5, missed_visit_rate=0.1, random_state=0)
    ids = scans["pregnancy_id"]
    scans = scans.assign(site=np.where(ids % 2, "north", "south"), maternal_age=20 + ids % 19)
    X = pivot_scans(scans, id="pregnancy_id", per_scan=["marker", "planned_week"])
    y = X.pop("case")
    usual = [*accuracy(WEEKS), ("threshold", WEEKS), ("auc_by_time",), *subjects(X, y)]
    variants = {
        "default": {},
        "logit": {"link": "logit", "direction": "lower", "prevalence": 0.1},
        "monotone": {"monotone": True, "n_bootstrap": 0, "random_effects": False},
        "categorical": {
            "time": "planned_week",
            "categorical_time": True,
            "roc_variance": "varying",
        },
        "asinh": {"marker": "marker", "marker_transform": "asinh", "reference_variance": "varying"},
        "sqrt": {"marker_transform": "sqrt", "reference_variance": 2, "roc_degree": 2},
        "nuts": {"sampler": "nuts", "errors": "t"},
    }
    for name, options in variants.items():
        yield name, small(**options).fit(X, y), usual

    at = pd.DataFrame({"ga": 30, "site": ["north", "south"], "maternal_age": [25, 35]})
    model = small(covariates=["site", "maternal_age"]).fit(X, y)
    yield "covariates", model, [*usual, *accuracy(at), ("threshold", at)]
    words = y.map({0: "control", 1: "case"})
    yield "words", small().fit(X, words), [*subjects(X, words)]
    yield "numbered", small().fit(X, y + 1), [*subjects(X, y + 1)]

    model = small().fit(scans, scans["case"], ids)
    yield "groups", model, [*accuracy(WEEKS), ("predict_proba", scans[:20], ids[:20])]
    years = scans.assign(years=(scans["ga_weeks"] - 45).where(scans["case"] == 1))
    model = small("marker", "years", case_time=True).fit(years, years["case"], ids)
    yield "case time", model, [*accuracy([-20]), ("threshold",), ("placement_values", years[:20])]
    model = small("marker", None).fit(X, y)
    yield "no time", model, [*accuracy(None), ("threshold",), *subjects(X, y)]

    pairs = X[[f"{name}_{visit}" for visit in (1, 2, 3, 4) for name in ("ga_weeks", "efw_g")]]
    pairs = pairs.to_numpy()
    yield "array", small().fit(pairs, y), [*accuracy(WEEKS), *subjects(pairs, y)]
    markers = pairs[:, 1::2]
    yield "array, no time", small(time=None).fit(markers, y), [*subjects(markers, y)]
    placed = make_placement_values(40, random_state=0)
    model = small("placement_value", "time", link="logit").fit_placement_values(placed)
    yield "placement values", model, [*accuracy([30])]
    yield "unfitted", small(monotone="decreasing"), []
