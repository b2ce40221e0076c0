"""Simulated cohorts and parameter sets for the screening tests."""

import json

import numpy as np
import pandas as pd
import pytest

from sklearn_prenatal import LikelihoodRatioRiskModel
from sklearn_prenatal.datasets import make_screening_cohort
from sklearn_prenatal.screening import gaussian_parameters


@pytest.fixture(scope="session")
def fmf():
    return LikelihoodRatioRiskModel.from_published("fmf_combined")


@pytest.fixture(scope="session")
def prc3():
    return LikelihoodRatioRiskModel.from_published("prc3")


@pytest.fixture
def patient():
    """Rows of one typical pregnancy, with any columns changed, or dropped by None."""

    def make(**changes):
        typical = {"maternal_age": 33, "maternal_weight": 65, "crl": 60, "nt": 1.7}
        typical |= {"pappa": 2.8, "free_bhcg": 40.0}
        columns = {name: value for name, value in (typical | changes).items() if value is not None}
        return pd.DataFrame(columns, index=range(max(map(np.size, columns.values()))))

    return make


@pytest.fixture
def cohort():
    """A case-control study of raw measurements, and whether each pregnancy has trisomy 21."""
    X = make_screening_cohort(900, affected_share=0.3, raw=True, random_state=0)
    X = X[X["karyotype"].isin(["euploid", "t21"])]
    return X.drop(columns="karyotype"), X["karyotype"] == "t21"


@pytest.fixture(scope="session")
def three_markers():
    """Made-up parameters of three correlated MoMs."""
    euploid = {"mean": [0, 0, 0], "sd": [0.14, 0.22, 0.12]}
    euploid["correlation"] = [[1, 0.2, 0.3], [0.2, 1, -0.1], [0.3, -0.1, 1]]
    t21 = {"mean": [-0.13, 0.3, -0.15], "sd": [0.16, 0.25, 0.13]}
    t21["correlation"] = [[1, 0.1, 0.4], [0.1, 1, -0.35], [0.4, -0.35, 1]]
    return gaussian_parameters(["afp_mom", "hcg_mom", "ue3_mom"], {"euploid": euploid, "t21": t21})


@pytest.fixture(scope="session")
def repeated():
    """Made-up parameters of a marker that is measured twice, and of another."""
    correlation = [[1, 0.95, 0.1], [0.95, 1, 0.1], [0.1, 0.1, 1]]
    euploid = {"mean": [0, 0, 0], "sd": [0.25, 0.24, 0.22], "correlation": correlation}
    t21 = {"mean": [-0.3, -0.1, 0.3], "sd": [0.27, 0.25, 0.24], "correlation": correlation}
    markers = ["pappa_mom_1", "pappa_mom_2", "hcg_mom_2"]
    return gaussian_parameters(markers, {"euploid": euploid, "t21": t21})


@pytest.fixture(scope="session")
def scottish_births(shared):
    path = shared("reference/screening/maternal_age_scotland.csv")
    return pd.read_csv(path, index_col="age_completed_years")


@pytest.fixture(scope="session")
def approximate_integrated_test(shared):
    """Its parameters are partly unsourced, so it serves tests only and no figure is reported."""
    fixture = json.loads(shared("reference/screening/suruss_integrated_GRADE_C.json").read_text())
    markers = [f"{name}_mom" for name in fixture["order"]]
    distributions = {
        name: {"mean": own.get("mean", [0] * 6), "sd": own["sd"], "correlation": own["corr"]}
        for name, own in [("euploid", fixture["euploid"]), ("t21", fixture["t21"])]
    }
    return LikelihoodRatioRiskModel.from_parameters(
        gaussian_parameters(markers, distributions),
        truncation=dict(zip(markers, fixture["truncation_mom"], strict=True)),
    )
