"""Compiled kernels are stored, never stale, and need no writable folder."""

import sys
from importlib import import_module, invalidate_caches

import numba
import pytest

from sklearn_prenatal._numerics import jit

IMPORT = "from sklearn_prenatal._numerics.jit import compiled\n"
FILES = {
    "__init__": "",
    "constants": "FACTOR = 1.0\n",
    "callee": IMPORT + "from .constants import FACTOR\n@compiled\ndef scale(x): return FACTOR * x",
    "caller": IMPORT + "from . import callee\n@compiled\ndef kernel(x): return callee.scale(x)",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "kernels"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return folder


def load_kernel():
    """Import the kernel as a new process would."""
    invalidate_caches()
    jit._digest.cache_clear()
    for name in [name for name in sys.modules if name.partition(".")[0] == "kernels"]:
        del sys.modules[name]
    return import_module("kernels.caller").kernel


def test_an_unchanged_kernel_is_loaded_from_disk(package):
    load_kernel()(1.0)
    kernel = load_kernel()
    assert kernel(1.0) == 1.0
    assert kernel.stats.cache_hits.total() == 1


@pytest.mark.parametrize(
    ("file", "old", "new"), [("constants", "1.0", "1.5"), ("callee", "* x", "* x + 0.5")]
)
def test_a_change_in_another_file_recompiles(package, file, old, new):
    assert load_kernel()(1.0) == 1.0
    (package / f"{file}.py").write_text(FILES[file].replace(old, new))
    assert load_kernel()(1.0) == 1.5


def test_a_kernel_runs_without_a_writable_folder(package, monkeypatch):
    blocked = package / "__pycache__"
    blocked.touch()  # a file in the folder's place stops even an administrator
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(blocked))
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(blocked))
    kernel = load_kernel()
    assert kernel(2.0) == 2.0
    assert kernel.stats.cache_path is None


@pytest.mark.parametrize("is_watched", [True, False])
def test_one_line_tells_a_person_why_the_first_call_waits(package, monkeypatch, capsys, is_watched):
    monkeypatch.setattr(jit, "is_watched", lambda: is_watched)
    monkeypatch.setattr(jit._NOTICE, "is_told", False)
    load_kernel()(1.0)
    assert capsys.readouterr().err.count("Compiling") == is_watched
    jit._NOTICE.is_told = False
    load_kernel()(1.0)
    assert not capsys.readouterr().err
