"""The command line. It reads files, calls the library and writes results; it computes nothing."""

from ._main import main

__all__ = ["main"]
