"""Seeded properties of both published sets: nothing falsely reassures, and all outputs agree."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from sklearn_prenatal import LikelihoodRatioRiskModel
from sklearn_prenatal.datasets import make_screening_cohort

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")

TEXT = ["see notes", "1.2.3", "3,250", "insufficient"]
DAMAGE = {
    "maternal_age": [0, 3.5, 350, 1985],
    "maternal_weight": [0, 6.5, 65_000],
    "crl": [0, 6.2, 30, 84.5, 620],
    "nt": [0, -2, 0.25, 0.4, 45],
    "pappa": [0, -1, 900, 1e-4],
    "free_bhcg": [0, -1, 60_000, 0.04],
    "nasal_bone": [2],
    "n_fetuses": [0, 11],
    "ga_blood": [1.2, 25, 87],
}


@pytest.fixture(scope="module", params=["prc3", "fmf_combined"])
def model(request):
    return LikelihoodRatioRiskModel.from_published(request.param, on_invalid="warn")


def simulate(model, size, **options):
    options |= {"parameters": model.parameters, "raw": True, "random_state": 3}
    return make_screening_cohort(size, **options).drop(columns="karyotype")


def total_log_odds(model, X):
    logs = model.predict_log_proba(X)
    return np.logaddexp.reduce(logs[:, 1:], axis=1) - logs[:, 0]


@pytest.mark.parametrize("column", DAMAGE)
def test_damaging_a_cell_of_a_positive_row_never_gives_negative(model, column):
    X = simulate(model, 600, affected_share=0.3).assign(nasal_bone=1, n_fetuses=1, ga_blood=np.nan)
    before = model.report(X)["status"]
    positives = np.flatnonzero(before == "positive")
    for value in [*TEXT, *DAMAGE[column]]:
        damaged = X.astype({column: object})
        damaged.loc[positives, column] = value
        after = model.report(damaged)["status"]
        assert (after[positives] != "negative").all(), value
        assert after.drop(positives).equals(before.drop(positives))


@pytest.mark.parametrize(
    ("marker", "values"),
    [("nt", np.geomspace(0.3, 15, 150)), ("pappa", np.geomspace(40, 0.03, 150))],
)
def test_a_more_suspect_marker_never_lowers_the_total_risk(model, marker, values):
    rng, size = np.random.default_rng(0), 400
    X = simulate(model, size, affected_share=0.7)
    X[["pappa", "free_bhcg"]] *= 10 ** rng.uniform(-0.6, 0.6, (size, 2))
    X["fetal_heart_rate"] = rng.uniform(125, 195, size)
    for other in {"nt", "pappa", "free_bhcg", "fetal_heart_rate"} - {marker}:
        X.loc[(rng.random(size) < 0.2) & (X.index >= 20), other] = np.nan
    swept = X.loc[X.index.repeat(len(values))].assign(**{marker: np.tile(values, size)})
    # One woman's sweep at a time is no cohort, whose scale would be refused.
    report = [model.report(sweep) for _, sweep in swept[: 20 * len(values)].groupby(level=0)]
    totals = [sweep.filter(like="risk_t").sum(axis=1, min_count=1).dropna() for sweep in report]
    assert all((np.diff(total) > -1e-9 * total[1:]).all() for total in totals)
    padded = pd.concat([swept, *[simulate(model, 40_000)] * 2])
    odds = total_log_odds(model, padded)[: len(swept)].reshape(size, -1)
    assert np.diff(odds).min() > -1e-7
    assert (odds[:, -1] > odds[:, 0] + 2).all()


def test_report_risk_predict_and_explain_agree(model):
    X = simulate(model, 500, affected_share=0.5, missing_rate=0.25).assign(n_fetuses=1)
    X.loc[::17, "crl"], X.loc[::19, "maternal_age"], X.loc[::23, "n_fetuses"] = 90, np.nan, 2
    X.loc[::29, "nt"], X["fetal_heart_rate"] = 0.2, np.linspace(135, 185, 500)
    report = model.report(X)
    has_result, is_positive = report["status"] != "no result", report["status"] == "positive"
    assert report["status"].nunique() == 3
    assert (report["notes"][~has_result] != "").all()
    assert (model.predict(X) != "euploid")[has_result].tolist() == is_positive[has_result].tolist()
    probabilities = model.predict_proba(X)
    assert np.isfinite(probabilities).all()
    expected = is_positive.astype("boolean").where(has_result).array
    for table in (model.risk(X), model.explain(X).xs("posterior", level="step")):
        assert table["screen_positive"].array.equals(expected)
    for place, condition in enumerate(model.classes_[1:], 1):
        risk, steps = report[f"risk_{condition}"], model.explain(X, condition)["risk"].unstack()
        assert_allclose(model.risk(X, condition)["risk"], risk)
        assert_allclose(steps["posterior"], risk)
        assert_allclose(steps["prior"], report[f"prior_{condition}"])
        assert_allclose(probabilities[has_result, place], risk[has_result])
    for row in range(0, 60, 7):
        pd.testing.assert_frame_equal(model.report(X.loc[[row]]), report.loc[[row]], rtol=1e-9)


def test_a_held_ratio_is_the_least_over_more_suspect_values(three_markers):
    """Against SciPy's bounded minimiser, on a convex log ratio."""
    euploid, t21 = three_markers["blocks"][0]["distributions"].values()
    wide = {"euploid": euploid, "t21": t21 | {"sd": [0.25, 0.4, 0.22]}}
    parameters = three_markers | {"blocks": [three_markers["blocks"][0] | {"distributions": wide}]}
    model = LikelihoodRatioRiskModel.from_parameters(parameters)
    p0, p1 = (np.linalg.inv(np.outer(d["sd"], d["sd"]) * d["correlation"]) for d in wide.values())

    def log_ratio(z):
        apart, determinants = z - t21["mean"], np.linalg.det(p1) / np.linalg.det(p0)
        return (z @ p0 @ z - apart @ p1 @ apart + np.log(determinants)) / 2

    X = pd.DataFrame(10 ** np.random.default_rng(0).normal(0, 0.3, (40, 3)), columns=model.markers_)
    used = np.log10(model.explain(X.assign(maternal_age=30))["used"].unstack()[model.markers_])
    far = pd.DataFrame([[0.02, 19, 0.02]], columns=model.markers_).assign(maternal_age=30)
    ends = np.log10(model.explain(far)["used"].loc[0][model.markers_])
    least = [
        minimize(log_ratio, z, bounds=np.sort([z, ends], axis=0).T, tol=1e-14).fun
        for z in used.to_numpy()
    ]
    assert_allclose(np.log(model.likelihood_ratio(X)), least, atol=1e-7)
    assert sum(np.array(least) < used.apply(log_ratio, axis=1, raw=True) - 0.01) > 5
