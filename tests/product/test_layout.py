"""Imports point one way, and the heavy libraries load only when they are used."""

import ast
import subprocess
import sys
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sklearn_prenatal

PACKAGE = Path(sklearn_prenatal.__file__).parent
TOPICS = {"fetal", "roc", "screening", "newborn", "ensemble"}
# A part may import only from the layers after its own.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"app"},
    {"plots"},
    {"datasets"},
    TOPICS,
    {"metrics"},
    {"standards"},
    {"tables"},
    {"_numerics"},
    {"pipeline", "_folds", "_base"},
    {"_migrations", "_validation", "_warnings", "_progress"},
    {"exceptions", "__version__"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def imported_parts(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("sklearn_prenatal."))


def test_imports_point_down():
    upward = [
        (str(path.relative_to(PACKAGE)), other)
        for path in PACKAGE.rglob("*.py")
        if (part := path.relative_to(PACKAGE).parts[0].removesuffix(".py")) != "__init__"
        for other in imported_parts(path)
        if other != part and DEPTH[other] <= DEPTH[part]
    ]
    assert not upward


def test_the_estimators_load_no_heavy_library():
    heavy = {"numba", "skglm", "statsmodels", "pymc", "matplotlib"}
    code = f"import sys; from sklearn_prenatal import *; print({heavy} & set(sys.modules))"
    output = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert output.stdout.strip() == "set()"


@pytest.mark.parametrize(
    "part", sorted(part for part in DEPTH if part[0] != "_" and part not in ("cli", "app"))
)
def test_every_public_name_is_documented(part):
    module = import_module(f"sklearn_prenatal.{part}")
    assert module.__all__
    assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []
