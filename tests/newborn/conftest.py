import json
from pathlib import Path

import pytest
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler
from sklearn_prenatal.datasets import make_newborn_screening


@pytest.fixture(scope="session")
def oracle():
    """R's results on simulated data; see r/make_oracle.R."""
    return json.loads((Path(__file__).parent / "r" / "oracle.json").read_text())


@pytest.fixture(scope="session")
def simulate():
    """Simulate the inputs and ages of a cohort with few enough analytes for quick fits."""

    def cohort(n, seed=0, **options):
        table = make_newborn_screening(n, random_state=seed, **options)
        names = ["sex", "birth_weight", "hb_ratio", "17OHP", "C4DC", "TYR", "C18", "C18:1", "C5:1"]
        return table.filter(names), table["ga_delivery"]

    return cohort


@pytest.fixture(scope="session")
def model(simulate):
    """A fitted Model 3, which tests must not change."""
    pipeline = make_pipeline(TukeyParetoScaler(), SplineElasticNetGA(n_splines=3))
    return pipeline.fit(*simulate(79_000))


@pytest.fixture(scope="session")
def model_1(simulate):
    """A fitted model of sex and birth weight alone, which tests must not change."""
    X, y = simulate(20_000)
    pipeline = make_pipeline(TukeyParetoScaler(), SplineElasticNetGA())
    return pipeline.fit(X[["sex", "birth_weight"]], y)
