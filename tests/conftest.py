"""Fixtures for the whole suite."""

from pathlib import Path

import joblib
import matplotlib
import pytest

matplotlib.use("Agg")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared():
    """Locate a validation file that cannot be distributed, skipping the test without it."""

    def locate(name):
        path = ROOT.parent / "shared" / name
        if not path.exists():
            pytest.skip(f"{name} is third-party material that is not distributed with the project")
        return path

    return locate


@pytest.fixture(scope="session")
def project_root():
    return ROOT


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture(scope="session")
def _dask_client():
    distributed = pytest.importorskip("distributed", reason="needs the `dask` extra")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def dask_backend(_dask_client):
    """A context manager under which joblib runs on a local cluster of two workers."""
    return lambda: joblib.parallel_config(backend="dask")
