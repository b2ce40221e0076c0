import json
from pathlib import Path

import pandas as pd
import pytest

from sklearn_prenatal import PlacementValueROC, pivot_scans
from sklearn_prenatal.datasets import make_roc_cohort

STORED = Path(__file__).parent / "r"


@pytest.fixture(scope="session")
def scans():
    return make_roc_cohort(400, 120, correlation=0.5, missed_visit_rate=0.1, random_state=0)


@pytest.fixture
def cohort(scans):
    """One row per pregnancy, and the labels."""
    X = pivot_scans(scans, id="pregnancy_id", per_scan=["marker", "planned_week"])
    return X, X.pop("case")


@pytest.fixture(scope="session")
def model(scans):
    return PlacementValueROC(random_state=0).fit(scans, scans["case"], scans["pregnancy_id"])


@pytest.fixture(scope="session")
def stored():
    """A simulated cohort, and what JAGS and lme4 made of it."""
    return pd.read_csv(STORED / "cohort.csv"), json.loads((STORED / "peers.json").read_text())
