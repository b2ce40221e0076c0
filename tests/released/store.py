"""Pickle the installed release's fitted models, with their results on simulated data.

Run it with the release installed, once for each file of cases in that release's folder:

    python tests/released/store.py tests/released/0.1.0/fetal.py

Such a file defines ``cases()``, which yields ``(name, fitted model, calls)``. Each call is
``(method, *arguments)``, where the method may be a function of ``sklearn_prenatal.pipeline``.
"""

import lzma
import pickle
import runpy
import sys
from pathlib import Path

import pandas as pd

from sklearn_prenatal import pipeline


def call(model, method, *arguments):
    if hasattr(model, method):
        found = getattr(model, method)
        return found(*arguments) if callable(found) else found
    return getattr(pipeline, method)(model, *arguments)


def store(script):
    pd.options.mode.string_storage = "python"  # so that the pickles open without pyarrow
    stored = {}
    for name, model, calls in runpy.run_path(str(script))["cases"]():
        results = [(arguments, call(model, *arguments)) for arguments in calls]
        stored[name] = pickle.dumps(model), pickle.dumps(results)
    script.with_suffix(".pickle.xz").write_bytes(lzma.compress(pickle.dumps(stored)))


if __name__ == "__main__":
    store(Path(sys.argv[1]))
