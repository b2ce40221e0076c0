import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def oracle():
    """R's results on simulated data; see r/make_oracle.R."""
    return json.loads((Path(__file__).parent / "r" / "oracle.json").read_text())
