"""The package works once installed, away from the checkout, in a folder that cannot be written."""

import os
import shutil
import socket
import subprocess
import sys
from http.client import HTTPConnection

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache as Linux does"),
]

USE_DATA_AND_KERNELS = """
import sklearn_prenatal as prenatal
from sklearn_prenatal.datasets import make_roc_cohort, make_screening_cohort
from sklearn_prenatal.standards import GrowthChart

assert 3000 < GrowthChart("who_2017").value(40) < 4000
scans = make_roc_cohort(60, 30, random_state=0)
prenatal.PlacementValueROC().fit(scans, scans["case"], groups=scans["pregnancy_id"])
make_screening_cohort(200, random_state=0).to_csv("women.csv", index=False)
print(prenatal.__file__)
"""


def python(*arguments, **options):
    return subprocess.check_output([sys.executable, *map(str, arguments)], text=True, **options)


def explorer_files(command, paths, **options):
    """Start the explorer on a free port of this computer, and fetch some of its files."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [command, "app", "--port", str(port), "--no-browser"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(arguments, **output, **options) as server:
        try:
            assert any("running on" in line for line in server.stdout)
            for path in paths:
                connection = HTTPConnection("127.0.0.1", port, timeout=30)
                connection.request("GET", path)
                yield connection.getresponse().status
                connection.close()
        finally:
            server.terminate()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_three_commands_run(source, project_root, tmp_path):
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
    assert python("-c", USE_DATA_AND_KERNELS, **away).startswith(str(site))
    command = site / "bin" / "sklearn-prenatal"
    scans = shutil.copy(project_root / "examples" / "scans.csv", tmp_path)
    assert "clinical practice" in python(command, "birth-weight", scans, **away)
    python(command, "risk", "women.csv", "--output", "risks", **away)
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*.*")}
    assert written >= {"output/report.html", "risks/report.html", "risks/risks.csv"}
    statuses = explorer_files(command, ["/", "/explorer.css", "/explorer.js"], **away)
    assert list(statuses) == [200, 200, 200]
    assert sorted(site.rglob("*")) == before
