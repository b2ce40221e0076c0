"""Time every public call and command at one row, the usual size and ten times that.

Times are CPU time. A one-row call is compared with a scikit-learn scaler and ridge on the numeric
columns of the same frame; an ensemble's time is divided by its kept members for that.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import warnings
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from _calls import TOPICS
from _timing import peak_megabytes, print_table, seconds
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ONE, USUAL, TENFOLD = "one row, ms", "usual, ms", "tenfold, ms"


def milliseconds(job):
    first = seconds(job, 1, time.process_time)
    repeats = int(np.clip(0.3 / first, 2, 200))
    return 1000 * (first if first > 3 else seconds(job, repeats, time.process_time))


def ridge_milliseconds(row):
    numbers = row.select_dtypes("number").fillna(0)
    peer = make_pipeline(StandardScaler(), Ridge()).fit(pd.concat([numbers] * 2), [0, 1])
    return milliseconds(partial(peer.predict, numbers))


def measure_usual(call):
    call.on_all()  # compiles, and fits the model for the calls that follow
    figures = {USUAL: milliseconds(call.on_all)}
    if call.on_one:
        figures[ONE] = milliseconds(call.on_one)
    if call.row is not None:
        figures["x ridge"] = figures[ONE] / call.n_members / ridge_milliseconds(call.row)
    return figures


def measure_tenfold(call):
    return {TENFOLD: milliseconds(call.on_all), "peak MB": round(peak_megabytes(call.on_all))}


def measure(topic, quick, is_earlier=False):
    """Return the figures of each call. An earlier release stops at the first call that it lacks."""
    figures = {}
    sizes = {1: measure_usual} if quick else {1: measure_usual, 10: measure_tenfold}
    for scale, figures_of in sizes.items():
        with suppress(*([AttributeError, ImportError, TypeError] if is_earlier else [])):
            for call in TOPICS[topic][0](scale):
                figures[call.name] = figures.get(call.name, {}) | figures_of(call)
    return figures


def measure_earlier(checkout, topic, quick):
    command = [sys.executable, __file__, topic, "--as-earlier", *(["--quick"] if quick else [])]
    environment = os.environ | {"PYTHONPATH": checkout}
    return json.loads(subprocess.check_output(command, env=environment))


def print_topic(topic, quick, against):
    table = pd.DataFrame(measure(topic, quick)).T
    table = table.reindex(columns=[ONE, "x ridge", USUAL, TENFOLD, "peak MB"])
    if against:
        earlier = pd.DataFrame(measure_earlier(against, topic, quick)).T
        for size in earlier.columns.intersection([ONE, USUAL, TENFOLD]):
            table[size.replace("ms", "x earlier")] = table[size] / earlier[size]
    table = table.dropna(axis=1, how="all").astype(object).fillna("")
    print_table([f"{topic}: {TOPICS[topic][1]}", *table.columns], table.itertuples())


def import_times():
    def wait(code):
        return seconds(partial(subprocess.run, [sys.executable, "-c", code], check=True), 7)

    peer = wait("import sklearn.linear_model")
    for code in ("import sklearn_prenatal", "from sklearn_prenatal import *"):
        ours = wait(code)
        yield f"`{code}`", ours, ours / peer


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"of {list(TOPICS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="leave out the tenfold size")
    parser.add_argument("--against", metavar="CHECKOUT", help="an earlier release, to compare with")
    parser.add_argument("--as-earlier", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.as_earlier:
        print(json.dumps(measure(*options.topics, options.quick, is_earlier=True)))
        sys.exit()
    for topic in options.topics or TOPICS:
        print_topic(topic, options.quick, options.against)
    if not options.topics:
        print_table(["new process", "s", "x `import sklearn.linear_model`"], import_times())
