"""Every estimator gives messy input the clean result, or names what is wrong with it."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

from sklearn_prenatal.exceptions import PrenatalWarning

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")


def as_polars(X):
    return pl.DataFrame({n: [None if pd.isna(v) else v for v in X[n].tolist()] for n in X})


def complaints(action):
    """Return the result of `action`, or None if it is refused, and all that it says."""
    with warnings.catch_warnings(record=True, action="always", category=PrenatalWarning) as told:
        try:
            return action(), " ".join(str(warning.message) for warning in told)
        except ValueError as error:
            return None, str(error)


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_rows_and_columns(job, model, seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.permutation(len(job.X))[:40], rng.permutation(job.X.shape[1])
    expected = job.run(model, job.X)[rows]
    assert_allclose(job.run(model, job.X.iloc[rows, columns]), expected, rtol=1e-9)


@pytest.mark.parametrize(
    "convert", [pd.DataFrame.convert_dtypes, as_polars, lambda X: X.astype(object)]
)
def test_other_kinds_of_frame(job, model, convert):
    other = convert(job.X)
    assert_allclose(job.run(job.fit(other), other), job.run(model, job.X), rtol=1e-6, atol=1e-9)


def test_another_declared_unit(job, model):
    if job.other_unit is None:
        pytest.skip("its columns have no unit")
    column, renamed, factor = job.other_unit
    other = job.X.assign(**{column: job.X[column] * factor}).rename(columns={column: renamed})
    assert_allclose(job.run(model, other), job.run(model, job.X), rtol=1e-6)


def test_an_absent_visit_is_a_blank_one(job, model):
    if not len(visit := job.X.filter(regex="_4$").columns):
        pytest.skip("it has no visits")
    blank = job.X.assign(**dict.fromkeys(visit, np.nan))
    assert_allclose(job.run(model, job.X.drop(columns=visit)), job.run(model, blank))


def test_an_empty_row_changes_no_other(job, model):
    X = job.X.copy()
    X = X.mask(pd.Series(X.index == X.index[3], X.index), axis=0)
    before = X.copy()
    result, expected = job.run(model, X), job.run(model, job.X)
    assert_allclose(np.delete(result, 3, axis=0), np.delete(expected, 3, axis=0), rtol=1e-9)
    assert job.method == "transform" or np.isfinite(result[3]).all()
    job.fit(X)
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize("value", [np.inf, -np.inf, "haemolysed"])
def test_a_cell_that_is_no_number_is_named(job, model, value):
    X = job.X.astype({job.column: object if isinstance(value, str) else float})
    X.loc[X.index[0], job.column] = value
    for action in (
        lambda: getattr(job.fit(X), job.method)(X),
        lambda: getattr(model, job.method)(X),
    ):
        result, said = complaints(action)
        assert job.column in said
    if result is not None and job.method != "transform":
        blank = job.X.assign(**{job.column: job.X[job.column].mask(X.index == X.index[0])})
        assert_allclose(result, job.run(model, blank))


def test_empty_tables_and_duplicate_columns(job, model):
    params = {name: values[:0] for name, values in job.params.items()}
    twice = pd.concat([job.X, job.X[[job.column]] * 1.01], axis=1)
    for cause, action in [
        ("0 sample", lambda: clone(job.estimator).fit(job.X[:0], job.y[:0], **params)),
        ("0 sample", lambda: job.run(model, job.X[:0])),
        (job.column, lambda: job.fit(twice)),
        (job.column, lambda: job.run(model, twice)),
    ]:
        with pytest.raises(ValueError, match=cause):
            action()


def test_one_class(job):
    if not is_classifier(job.estimator):
        pytest.skip("it is no classifier")
    with pytest.raises(ValueError, match="class"):
        clone(job.estimator).fit(job.X, np.zeros(len(job.X), dtype=int), **job.params)
