"""A synonym or a date changes no result, and a damaged name never changes one silently."""

import re
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import EFWTransformer, MixedEffectsBirthWeight
from sklearn_prenatal.exceptions import PrenatalWarning
from sklearn_prenatal.tables import MEASURES, Table, is_known, parse_name
from sklearn_prenatal.tables._synonyms import SYNONYMS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")


def outcome(job, model, X):
    """The result as numbers; of a transformer, only the columns that it adds."""
    result = getattr(model, job.method)(X)
    if job.method != "transform":
        return result
    added = [name for name in model.transform(job.X) if name not in job.X]
    return result[added or [job.column]].to_numpy(float)


def synonym(name, rng):
    measure, unit, visit = parse_name(name)
    if measure not in SYNONYMS:
        return name
    spelling = rng.choice([str.title, str.upper, str.lower])(rng.choice(SYNONYMS[measure]))
    return " ".join([spelling, *([f"({unit})"] if unit else []), *([str(visit)] if visit else [])])


def damage(name, rng):
    """Drop, double, swap or replace a letter, or add a word."""
    stem, visit = re.fullmatch(r"(.*?)(_\d+)?", name).groups("")
    at = rng.integers(len(stem) - 1)
    head, letter, following, tail = stem[:at], stem[at], stem[at + 1], stem[at + 2 :]
    middles = [following, 2 * letter + following, following + letter, "x" + following]
    return rng.choice([*(head + middle + tail for middle in middles), stem + "_rt"]) + visit


@pytest.mark.parametrize("seed", range(3))
def test_synonyms(job, model, seed):
    rng = np.random.default_rng(seed)
    renamed = job.X.rename(columns=lambda name: synonym(name, rng))
    assert_allclose(outcome(job, model, renamed), outcome(job, model, job.X))


def test_dates_in_place_of_ages(job, model):
    table = Table(job.X)
    if not table.has("ga_delivery"):
        pytest.skip("it takes no scans")
    ages = job.X.filter(regex="^ga_")
    days, start = (7 * ages).round(), pd.Timestamp("2024-01-15")
    dates = days.apply(lambda column: start + pd.to_timedelta(column, "D"))
    dates.columns = dates.columns.str.replace("ga_delivery_weeks", "Date of delivery")
    dates.columns = dates.columns.str.replace("ga_weeks", "Scan date")
    dated = job.X.drop(columns=ages.columns).assign(**dates, LMP=start)
    expected = outcome(job, model, job.X.assign(**days / 7))
    assert_allclose(outcome(job, model, dated), expected, rtol=1e-9)


def test_a_damaged_name_is_never_silent(job, model):
    rng = np.random.default_rng(0)
    X = job.X[:60]
    expected = outcome(job, model, X)
    names = [name for name in X if is_known(parse_name(name).measure)]
    for name in rng.choice(names, 25):
        damaged = damage(str(name), rng)
        if parse_name(damaged).measure in MEASURES.keys() - {parse_name(name).measure}:
            continue  # it is the right name of something else
        try:
            with warnings.catch_warnings(record=True, action="always") as told:
                result = outcome(job, model, X.rename(columns={name: damaged}))
        except ValueError as error:
            assert damaged in str(error) or parse_name(name).measure in str(error), damaged
        else:
            if not any(parse_name(name).measure in str(warning.message) for warning in told):
                assert_allclose(result, expected, err_msg=damaged)


@pytest.mark.parametrize("name", ["hc_mm", "fl_mm", "ga_delivery_weeks"])
def test_a_name_that_is_damaged_in_training_is_read_or_refused(jobs, name):
    job, rng = jobs["EFWTransformer"], np.random.default_rng(0)
    X, y = job.X[:60], job.y[:60]
    model = make_pipeline(EFWTransformer(), MixedEffectsBirthWeight())
    expected = clone(model).fit(X, y).predict(X)
    for damaged in {damage(name, rng) for _ in range(12)}:
        other = X.rename(columns=lambda column: column.replace(name, damaged))  # noqa: B023
        try:
            assert_allclose(clone(model).fit(other, y).predict(other), expected, err_msg=damaged)
        except ValueError as error:
            assert damaged in str(error)


def test_a_mapping_reaches_the_later_steps(jobs):
    job = jobs["EFWTransformer"]
    X = job.X.rename(columns={"ga_delivery_weeks": "SA_accouchement"})
    mapped = EFWTransformer(columns={"SA_accouchement": "ga_delivery"})
    results = [
        make_pipeline(first, MixedEffectsBirthWeight()).fit(table, job.y).predict(table)
        for first, table in [(mapped, X), (EFWTransformer(), job.X)]
    ]
    assert_allclose(*results)


def test_a_warning_points_at_the_callers_line(job, model):
    X = job.X.astype({job.column: object})
    X.loc[X.index[0], job.column] = "haemolysed"
    with warnings.catch_warnings(record=True, action="always", category=PrenatalWarning) as told:
        getattr(
            make_pipeline(clone(model).set_params(**lenient(model))).fit(
                job.X, job.y, **routed(job)
            ),
            job.method,
        )(X)
    assert {warning.filename for warning in told} == {__file__}


def lenient(model):
    return {"on_invalid": "warn"} if "on_invalid" in model.get_params() else {}


def routed(job):
    return {f"{type(job.estimator).__name__.lower()}__{k}": v for k, v in job.params.items()}


def test_threads_leave_the_warning_filters_alone(job, model):
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: getattr(model, job.method)(job.X[:20]), range(12)))
    assert warnings.filters == before
