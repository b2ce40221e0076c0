"""The decorator of every numba kernel. Importing this module loads numba."""

import ast
import hashlib
import inspect
from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from numba import njit

# Reordering sums lets them vectorise; the other fast-math flags would break infinities.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
}


def compiled[Kernel: Callable](function: Kernel) -> Kernel:
    """Compile a function on its first call, and keep the result on disk where that is possible.

    numba builds callees and constants into a kernel, but checks only the kernel's own file before
    it reuses one. It names the stored copy after the function, so the name gets a digest of
    everything else that may have gone in.
    """
    function.__qualname__ += f"_{_digest(Path(inspect.getfile(function)))}"
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder is writable
        return njit(**_OPTIONS)(function)


@cache
def _digest(source: Path) -> str:
    """Digest the files that `source` imports, however indirectly, and the release of skglm."""
    files = [source]
    for file in files:
        files += sorted(set(_relative_imports(file)) - set(files))
    contents = [version("skglm").encode(), *(file.read_bytes() for file in files)]
    return hashlib.sha256(b"".join(contents)).hexdigest()[:12]


def _relative_imports(source: Path) -> Iterator[Path]:
    for node in ast.parse(source.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            module = source.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for stem in (module, *(module / alias.name for alias in node.names)):
                yield from filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py"))
