"""Models that users pickled with a release open whole, and give the same results."""

import lzma
import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone

from sklearn_prenatal import EFWTransformer

HERE = Path(__file__).parent
call = runpy.run_path(str(HERE / "store.py"))["call"]
_AGE = "Morris's curve is for completed years, and was given the exact age"
# A corrected fault changed these models' numbers, as the changelog says.
CORRECTED = {
    "by-age-fmf_combined": _AGE,
    "by-age-at-testing": _AGE,
    "by-age-learned": _AGE,
    "truncated-fmf_combined": "All conditions share one set of limits, and no ratio reverses",
}
STORED = [
    pytest.param(name, *case, id=f"{path.parent.name}-{path.name.partition('.')[0]}-{name}")
    for path in sorted(HERE.glob("*/*.pickle.xz"))
    for name, case in pickle.loads(lzma.decompress(path.read_bytes())).items()
]

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_prenatal.exceptions.PrenatalWarning",
    "ignore::sklearn.exceptions.InconsistentVersionWarning",
)


def assert_same(result, expected):
    if isinstance(expected, pd.DataFrame):  # a report may have gained columns
        options = {"check_dtype": False, "check_index_type": False, "check_column_type": False}
        pd.testing.assert_frame_equal(result[expected.columns], expected, rtol=1e-6, **options)
    elif isinstance(expected, tuple):
        for pair in zip(result, expected, strict=True):
            assert_same(*pair)
    elif np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(result, expected, rtol=1e-6, atol=1e-12)
    else:
        np.testing.assert_array_equal(result, expected)


def assert_near(result, expected):
    """Most corrected risks stay within a factor of two. Verdicts at the cut-off may change."""
    assert np.shape(result) == np.shape(expected)
    if np.asarray(expected).dtype.kind == "f":
        assert np.median(np.abs(np.log2(result / expected))) < 1
        assert np.isfinite(result).all()


@pytest.mark.parametrize(("name", "pickled", "results"), STORED)
def test_a_released_model_gives_its_results(name, pickled, results):
    compare = assert_near if name in CORRECTED else assert_same
    model = pickle.loads(pickled)
    if isinstance(model, BaseEstimator):
        assert repr(clone(model)) == repr(model)
    saved_again = pickle.loads(pickle.dumps(model))
    for arguments, expected in pickle.loads(results):
        compare(call(model, *arguments), expected)
        compare(call(saved_again, *arguments), expected)


def test_state_from_a_later_release_is_refused():
    state = EFWTransformer().__getstate__()
    state["_state_version"] += 1
    with pytest.raises(ValueError, match="later release"):
        EFWTransformer().__setstate__(state)
