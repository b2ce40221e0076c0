"""The decorator of every numba kernel. Importing this module loads numba."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event

from .._progress import is_watched

# Reordering sums lets them vectorise; the other fast-math flags would break infinities.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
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
    _NOTICE.kernels.add(function)
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder is writable
        return njit(**_OPTIONS)(function)


def inlined[Kernel: Callable](function: Kernel) -> Kernel:
    """Compile a large function as a part of its one caller, so that it is optimised only once."""
    return njit(inline="always", **_OPTIONS)(function)


class _Notice(event.Listener):
    """Tells a person, once, why the first fit waits. A kernel loaded from disk raises no event."""

    def __init__(self) -> None:
        self.kernels: set[Callable] = set()  # the user may compile functions too
        self.is_told = False

    def on_start(self, started: event.Event) -> None:
        is_ours = started.data["dispatcher"].py_func in self.kernels
        if is_ours and not self.is_told and is_watched():
            self.is_told = True
            print("Compiling for this machine: a few seconds, on first use only.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


_NOTICE = _Notice()
event.register("numba:compile", _NOTICE)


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
