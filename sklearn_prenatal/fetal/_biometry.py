"""A scan's measurements, with those that follow from others filled in."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..tables import Table

type Route = tuple[tuple[str, ...], float]  # a measure is this factor times the sum of these

# HC as a multiple of BPD + OFD, and of BPD alone in a head of standard shape.
HEAD_FACTORS = {"outer-inner": (1.62, 3.67), "outer-outer": (np.pi / 2, 3.53)}


def derivations(hc_from_bpd: bool, bpd_calipers: str) -> dict[str, list[Route]]:
    """For each measure that can be derived, list the ways to do so, the best first."""
    of_both, of_bpd = HEAD_FACTORS[bpd_calipers]
    routes: dict[str, list[Route]] = {
        "ac": [(("mad",), np.pi), (("apad", "tad"), np.pi / 2)],
        "mad": [(("apad", "tad"), 1 / 2), (("ac",), 1 / np.pi)],
        "hc": [(("bpd", "ofd"), of_both)],
    }
    if hc_from_bpd:
        routes["hc"].append((("bpd",), of_bpd))
    return routes


def open_routes(table: Table, measure: str, routes: dict[str, list[Route]]) -> list[Route]:
    """List the ways in which a table's columns give `measure`, the direct one first."""
    ways: list[Route] = [((measure,), 1.0), *routes.get(measure, ())]
    return [way for way in ways if all(map(table.has, way[0]))]


def source_measures(
    table: Table, measures: Iterable[str], routes: dict[str, list[Route]]
) -> list[str]:
    """List what must be read to obtain `measures`."""
    ways = (way for measure in measures for way in open_routes(table, measure, routes))
    return list(dict.fromkeys(source for sources, _ in ways for source in sources))


def read_biometry(
    table: Table, measures: Sequence[str], routes: dict[str, list[Route]], *, check: bool = True
) -> dict[str, NDArray]:
    """Read those of `measures` that the table gives, deriving each value that was not measured."""
    measured = table.read(source_measures(table, measures, routes), check=check)
    biometry: dict[str, NDArray] = {}
    for measure in measures:
        for sources, factor in open_routes(table, measure, routes):
            values = factor * np.sum([measured[source] for source in sources], axis=0)
            known = biometry.get(measure)
            biometry[measure] = values if known is None else np.where(known > 0, known, values)
    return biometry
