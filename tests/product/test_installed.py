"""The package works once installed, away from the checkout, in a folder that cannot be written."""

import os
import shutil
import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache as Linux does"),
]

USE_DATA_AND_KERNELS = """
import sklearn_prenatal as prenatal
from sklearn_prenatal.datasets import make_roc_cohort
from sklearn_prenatal.standards import GrowthChart

assert 3000 < GrowthChart("who_2017").value(40) < 4000
assert prenatal.LikelihoodRatioRiskModel.from_published("fmf_combined").markers_
scans = make_roc_cohort(60, 30, random_state=0)
prenatal.PlacementValueROC().fit(scans, scans["case"], groups=scans["pregnancy_id"])
print(prenatal.__file__)
"""


def python(*arguments, **options):
    return subprocess.check_output([sys.executable, *map(str, arguments)], text=True, **options)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_runs(source, project_root, tmp_path):
    requirement = f"git+{project_root.as_uri()}"
    if source == "wheel":
        python("-m", "build", "--outdir", tmp_path / "dist", project_root)  # by way of the sdist
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    site = tmp_path / "site"
    python("-m", "pip", "install", "--no-deps", "--no-compile", "--target", site, requirement)
    assert (site / "sklearn_prenatal" / "py.typed").exists()
    for module in list(site.rglob("__init__.py")):
        module.with_name("__pycache__").touch()  # a file in its place stops even root
    before = sorted(site.rglob("*"))

    settings = {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path), "NUMBA_CACHE_DIR": ""}
    away = {"cwd": tmp_path, "env": os.environ | settings}
    example = shutil.copy(project_root / "examples" / "birth_weight.py", tmp_path)
    assert "clinical practice" in python(example, **away)
    assert python("-c", USE_DATA_AND_KERNELS, **away).startswith(str(site))
    assert sorted(site.rglob("*")) == before
