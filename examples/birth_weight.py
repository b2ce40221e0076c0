"""
Predict birth weight from scans
===============================

The ``birth-weight`` command cross-validates the default model beside clinical practice, which
carries the last estimated weight to delivery along Hadlock's 1991 curve. Both are judged twice:
with every scan and the real delivery date, and with only what was known at 36 weeks.

``python examples/birth_weight.py`` uses a simulated cohort. ``python examples/birth_weight.py
scans.csv`` uses your own file, with one row per scan. Once the package is installed,
``sklearn-prenatal birth-weight scans.csv`` does the same anywhere.
"""

import sys

from sklearn_prenatal.cli import main

main(["birth-weight", *sys.argv[1:]])
