"""Fixtures for the whole suite."""

from pathlib import Path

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
