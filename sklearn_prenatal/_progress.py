"""Telling a person who waits what the package is doing. Logs and pipes get none of it."""

import multiprocessing
import sys
from collections.abc import Iterable

lazy from tqdm import tqdm

_PATIENCE = 2.0  # seconds before a job counts as long


def is_watched() -> bool:
    """Whether a person sees this process, in a terminal or a notebook. Workers stay silent."""
    if multiprocessing.parent_process() is not None or sys.stderr is None:
        return False
    return sys.stderr.isatty() or "ipykernel" in sys.modules


def progress[Step](
    steps: Iterable[Step], title: str, total: int, *, unit: str, verbose: int = 0
) -> Iterable[Step]:
    """Show a bar once `steps` have taken long and are watched, or from the start if `verbose`."""
    if verbose:
        return tqdm(steps, title, total, unit=unit)
    if is_watched():
        return tqdm(steps, title, total, unit=unit, delay=_PATIENCE, leave=False)
    return steps
