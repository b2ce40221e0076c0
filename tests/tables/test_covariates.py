"""Covariates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal.exceptions import InvalidValueWarning, MissingDataWarning
from sklearn_prenatal.tables import Table, covariate_names, encode_covariates, learn_covariates


def learn(**columns):
    table = Table(pd.DataFrame(columns))
    return learn_covariates(table, list(columns))


def encode(encoding, **columns):
    return encode_covariates(Table(pd.DataFrame(columns)), encoding)


def test_numbers_are_centred_and_categories_contrasted_with_the_commonest():
    columns = {"bmi": [20, "22", 24, 30], "smoking": ["No", "no ", "YES", "no"]}
    encoding = learn(**columns)
    assert covariate_names(encoding) == ["bmi", "smoking[yes]"]
    assert_allclose(encode(encoding, **columns).T, [[-4, -2, 0, 6], [-0.25, -0.25, 0.75, -0.25]])


def test_only_sex_is_spelt_out():
    encoding = learn(sex=["F", "female", "M", "f"], marital=["S", "M", "S", "S"])
    assert covariate_names(encoding) == ["sex[male]", "marital[m]"]


def test_booleans_with_and_without_blanks_agree():
    encoding = learn(smoker=[True, False, False, False])
    with pytest.warns(MissingDataWarning, match="'smoker' in 1 rows"):
        assert_allclose(encode(encoding, smoker=[True, False, None]).T, [[0.75, -0.25, 0]])


def test_many_blanks_get_a_term_but_a_new_category_still_warns():
    encoding = learn(smoking=["no"] * 20 + ["yes"] * 10 + [None] * 10)
    assert covariate_names(encoding) == ["smoking[yes]", "smoking[missing]"]
    assert_allclose(encode(encoding, smoking=[None]), [[0, 0.75]])
    with pytest.warns(MissingDataWarning, match="'smoking' in 1 rows"):
        encode(encoding, smoking=["smoker", None, "no"])


@pytest.mark.parametrize("cells", [[1, 1], ["a", "A"], [None, None], [np.nan, np.nan], ["", "NA"]])
def test_a_constant_or_empty_covariate_gets_no_term(cells):
    assert encode(learn(x=cells), x=cells).shape == (2, 0)


def test_an_impossible_value_is_left_out_of_the_mean_and_reported_once():
    encoding = learn(maternal_age=[20, 30, 999])
    with pytest.warns(MissingDataWarning), pytest.warns(InvalidValueWarning, match="999"):
        assert_allclose(encode(encoding, maternal_age=[20, 30, 999]).T, [[-5, 5, 0]])


def test_refusals():
    with pytest.raises(ValueError, match=r"\['a', 'b'\] are collinear"):
        learn(a=[1, 2, 3, 5], b=[2, 4, 6, 10], c=[0, 1, 0, 0])
    with pytest.raises(ValueError, match="limit is 50"):
        learn(name=[f"mother {i}" for i in range(51)])


@pytest.mark.parametrize("in_training", [[], [99]])
def test_a_code_far_outside_the_training_range_is_missing(in_training):
    encoding = learn(parity=[0, 1, 2, 3] * 25 + in_training)
    with pytest.warns(MissingDataWarning), pytest.warns(InvalidValueWarning, match="99 in row 2"):
        assert_allclose(encode(encoding, parity=[0, 8, 99]).T, [[-1.5, 6.5, 0]])
