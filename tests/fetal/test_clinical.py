"""The last weight carried forward, against its closed form and a real cohort."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from sklearn_prenatal import EFWTransformer, pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.exceptions import InvalidValueError, InvalidValueWarning, MissingDataWarning
from sklearn_prenatal.fetal import LastWeightCarriedForward

NAMES = ["ga_1", "efw_1", "ga_2", "efw_2", "ga_delivery"]


def hadlock(weeks):
    return np.exp(0.578 + 0.332 * weeks - 0.00354 * weeks**2)


def predict(X, **options):
    return LastWeightCarriedForward(**options).fit(X).predict(X)


def test_check_estimator():
    results = check_estimator(LastWeightCarriedForward(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


@pytest.mark.parametrize(
    ("row", "grams"),
    [
        ([20, 330, 30, 900, 30], 900),
        ([20, 330, 36, 2500, 42], 2500 * hadlock(42) / hadlock(36)),
        ([36, 2500, 20, 330, 40], 2500 * hadlock(40) / hadlock(36)),  # visits out of order
        ([32, 1800, 36, np.nan, 40], 1800 * hadlock(40) / hadlock(32)),
        ([36, 2400, 36, 2600, 36], 2500),
        ([20, 330, 36, 2500, np.nan], 2500 * hadlock(39.5) / hadlock(36)),
        ([20, 330, 41, 3700, np.nan], 3700),
    ],
)
def test_closed_form(row, grams):
    assert_allclose(predict(pd.DataFrame([row], columns=NAMES)), grams)
    assert_allclose(predict(np.array([row])), grams)


def test_ages_and_names_as_typed():
    X = pd.DataFrame({"Gestational age": ["36+2"], "W": [2500], "GA at delivery": [38.6]})
    found = predict(X, columns={"W": "efw"}, ga_format="weeks.days")
    assert_allclose(found, 2500 * hadlock(38 + 6 / 7) / hadlock(36 + 2 / 7))


def test_an_impossible_weight_is_missing_or_an_error():
    X = pd.DataFrame([[32, 1800, 36, 0, 40], [32, 0, 36, 0, 38]], columns=NAMES)
    with pytest.warns(InvalidValueWarning), pytest.warns(MissingDataWarning, match="1 pregnan"):
        assert_allclose(predict(X), [1800 * hadlock(40) / hadlock(32), hadlock(38)])
    with pytest.raises(InvalidValueError):
        predict(X, on_invalid="raise")


def test_rows_are_independent_and_survive_a_pickle():
    X = pivot_scans(make_fetal_growth(100, random_state=0), id="pregnancy_id")
    y = X.pop("birth_weight_g")
    model = make_pipeline(EFWTransformer(), LastWeightCarriedForward()).fit(X, y)
    expected = model.predict(X)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(X[::-3]), expected[::-3])
    assert_allclose(clone(model).fit(X[:5], y[:5]).predict(X), expected)
    with pytest.raises(ValueError, match="different orders"):
        model.fit(X, y[::-1])


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
@pytest.mark.parametrize(
    ("name", "percent"),
    # The second would be 6.83 with the one scan that is dated after its delivery.
    [("chennai_fetal_growth", 7.71), ("chennai_validation_half", 6.80)],
)
def test_error_in_chennai(shared, name, percent):
    X = pivot_scans(pd.read_csv(shared(f"data/{name}.csv")), id="pregnancy_id")
    y = X.pop("birth_weight_g")
    predicted = make_pipeline(EFWTransformer(), LastWeightCarriedForward()).fit(X).predict(X)
    assert 100 * abs(predicted / y - 1).mean() == pytest.approx(percent, abs=0.01)
