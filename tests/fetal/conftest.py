import pandas as pd
import pytest

from sklearn_prenatal import EFWTransformer, pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth


def _split(scans):
    table = pivot_scans(scans, id="pregnancy_id")
    return table, table.pop("birth_weight_g")


@pytest.fixture(scope="session")
def simulate():
    """Make a simulated table of pregnancies, and their birth weights."""
    return lambda n, random_state=0, **options: _split(
        make_fetal_growth(n, random_state=random_state, **options)
    )


@pytest.fixture
def cohort(simulate):
    return simulate(400)


@pytest.fixture
def weighed(cohort):
    """The simulated cohort with estimated fetal weights."""
    return EFWTransformer().fit_transform(cohort[0]), cohort[1]


@pytest.fixture
def chennai(shared):
    return _split(pd.read_csv(shared("data/chennai_fetal_growth.csv")))
