"""Release 0.1.0's charts and CentileTransformer, on simulated pregnancies."""

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import CentileTransformer, EFWTransformer, pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth, make_newborn_screening
from sklearn_prenatal.standards import GrowthChart, growth_charts

OPTIONS = {"": {}, "group": {"group": "Asian"}, "term_weight": {"term_weight": 3400}}
OWN = pd.DataFrame({"ga": [36, 40], "p10": [2200, 2900], "p50": [2700, 3400], "p90": [3200, 4000]})


def lookups(chart):
    weeks, male = np.linspace(*chart.ga_range, 3), [0, 1, np.nan]
    sizes = chart.from_z([-2, 0, 1], weeks, male)
    return [("cutoff", 10, weeks, male), ("to_z", sizes, weeks, male), ("ga_range",)]


def charts(births):
    for (name, measure), needs in growth_charts()["needs"].items():
        yield f"{name} {measure}", GrowthChart(name, measure, **OPTIONS[needs])
    yield "averaged", GrowthChart("intergrowth_newborn", unknown_sex="average")
    yield "option by pregnancy", GrowthChart("gardosi_1995", term_weight=[3200, 3400, 3600], cv=0.1)
    yield "own table", GrowthChart(OWN, "birth_weight")
    pairs = births["ga_delivery"], births["birth_weight"]
    yield "cohort", GrowthChart.from_cohort(*pairs, ga_range=(38, 41))
    male = births["sex"] == "male"
    yield "cohort by sex", GrowthChart.from_cohort(*pairs, male=male, ga_range=(38, 41))


def transformers(births):
    scans = pivot_scans(make_fetal_growth(40, random_state=0), id="pregnancy_id")
    weights = EFWTransformer().fit_transform(scans).filter(regex=r"^(ga|efw)_.*\d$")
    yield "default", CentileTransformer(), weights
    yield "in a pipeline", make_pipeline(EFWTransformer(), CentileTransformer("who_2017")), scans
    yield "cohort's own", CentileTransformer("cohort", output="centile"), births
    yield "given a chart", CentileTransformer(GrowthChart(OWN, "birth_weight")), births
    coded = births.assign(sex=1 + (births["sex"] == "female"))
    yield "coded", CentileTransformer("intergrowth_newborn", sex_codes={1: "M", 2: "F"}), coded
    by_group = CentileTransformer("nichd_2015", chart_columns={"group": "ethnicity"})
    yield "by group", by_group, weights.assign(ethnicity=np.resize(["white", "asian"], 40))
    yield "array", CentileTransformer(), np.array([[32, 1556, 40, 2888, 7.0]])


def cases():
    births = make_newborn_screening(60, random_state=0).iloc[:, :3]
    for name, chart in charts(births):
        yield f"chart: {name}", chart, lookups(chart)
    for name, model, X in transformers(births):
        new = X[:5].copy()
        calls = [("transform", new), ("get_feature_names_out",)]
        model.fit(X)
        if isinstance(model, CentileTransformer):
            calls.append(("inverse_transform", model.transform(new)))
        yield f"transformer: {name}", model, calls
