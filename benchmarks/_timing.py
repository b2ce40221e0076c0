"""What the benchmarks share: clocks, R as a peer, and the printed table."""

import json
import subprocess
import time
import tracemalloc


def seconds(job, repeats=5, clock=time.perf_counter):
    """The best time of `repeats` calls of `job`."""
    times = []
    for _ in range(repeats):
        start = clock()
        job()
        times.append(clock() - start)
    return min(times)


def peak_megabytes(job):
    """The most memory that Python and NumPy held at once during `job`, beyond its input."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def run_r(script, *arguments):
    """Run an R script and return the JSON on the last line that it prints."""
    command = ["Rscript", str(script), *map(str, arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def print_table(header, rows):
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (_rounded(cell) if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def _rounded(number):
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}"
