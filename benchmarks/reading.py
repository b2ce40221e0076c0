"""Read and pivot a million simulated scans, beside pd.read_csv and DataFrame.pivot."""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import pandas as pd

from sklearn_prenatal import pivot_scans, read_table
from sklearn_prenatal.datasets import make_fetal_growth

SCANS = ["ga_weeks", "bpd_mm", "hc_mm", "ac_mm", "fl_mm"]
BIRTH = ["ga_delivery_weeks", "birth_weight_g", "sex"]


def ours(path, **_):
    return pivot_scans(read_table(path), id="pregnancy_id")


def pandas(path, **layout):
    scans = pd.read_csv(path, **layout)
    scans["visit"] = scans.groupby("pregnancy_id").cumcount()
    return scans.pivot(index="pregnancy_id", columns="visit")


def measure(job, path, layout):
    seconds = []
    for _ in range(3):
        start = time.process_time()
        job(path, **layout)
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    job(path, **layout)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return min(seconds), peak


def main(n_rows):
    scans = make_fetal_growth(n_rows // 3, random_state=0)[:n_rows]
    scans = scans[["pregnancy_id", *SCANS, *BIRTH]].round(2)
    named = scans.assign(pregnancy_id=scans["pregnancy_id"].map("P{:07}".format))
    files = {
        "numeric ids": (scans, {}),
        "text ids": (named, {}),
        "semicolons, decimal commas": (named, {"sep": ";", "decimal": ","}),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scans.csv")
        for title, (frame, layout) in files.items():
            frame.to_csv(path, index=False, **layout)
            (own, memory), (peer, theirs) = (measure(job, path, layout) for job in (ours, pandas))
            print(
                f"{len(frame):,} rows, {title}: {own:.2f} s and {memory:.0f} MB; "
                f"pandas {peer:.2f} s and {theirs:.0f} MB; {own / peer:.1f} times its time"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
