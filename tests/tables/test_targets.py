"""Labels, scores, groups and their alignment."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold

from sklearn_prenatal.tables import (
    as_table,
    check_aligned,
    find_unaffected,
    number_groups,
    read_classes,
    read_scores,
)

NAMED = as_table(pd.DataFrame({"ac": [150, 160, 170]}))


@pytest.mark.parametrize(
    ("control", "case"),
    [
        *[(False, True), (0, 1), (0.0, 1.0), (-1, 1), ("0", "1"), ("No", "Yes")],
        *[("euploid", "aneuploid"), ("control", "case"), ("normal", "abnormal")],
        *[("not SGA", "SGA"), ("reassuring", "non-reassuring"), ("normal", "not normal")],
    ],
)
@pytest.mark.parametrize("is_case", [[True, True, False], [False, True, False]])
def test_the_case_is_never_chosen_by_frequency(control, case, is_case):
    y = pd.Series([case if marked else control for marked in is_case], dtype=object)
    assert_array_equal(read_classes(y, NAMED)[2], is_case)


@pytest.mark.parametrize("y", [[1, 2, 2], [0, 2, 2], ["A", "B", "B"], ["no", "normal", "no"]])
def test_other_labels_need_pos_label_in_a_named_table(y):
    with pytest.raises(ValueError, match="pos_label"):
        read_classes(y, NAMED)
    assert read_classes(y, NAMED, pos_label=y[0])[2][0]
    assert read_classes(y, as_table(np.ones((3, 1))))[1] == 1


@pytest.mark.parametrize(
    ("y", "cause"),
    [(["case", "Case ", "no"], "spacing"), (["case", "?", "no"], "missing"), ([1, None, 0], "NaN")],
)
def test_damaged_labels(y, cause):
    with pytest.raises(ValueError, match=cause):
        read_classes(y, NAMED)


def test_several_conditions():
    assert find_unaffected(["T18", "T21", "euploid"], None) == 2
    with pytest.raises(ValueError, match="unaffected="):
        find_unaffected([1, 2, 3], None)


def test_scores():
    assert_array_equal(read_scores(pd.Series([True, None, False]), "x"), [1, np.nan, 0])
    assert_array_equal(read_scores(["II", "iv", "I"], "x"), [2, 4, 1])
    grades = pd.Categorical(["mild", "severe"], ["severe", "mild"], ordered=True)
    assert_array_equal(read_scores(grades, "x"), [1, 0])
    with pytest.raises(ValueError, match="'mild'"):
        read_scores(["mild", "severe"], "x")


def test_groups_are_ids():
    assert_array_equal(number_groups(["P1 ", "P2", "P1"], NAMED), [0, 1, 0])


def test_another_order_is_refused_in_every_fold_too():
    y = pd.Series(np.random.default_rng(0).normal(size=200))
    X = y.sort_values().to_frame()
    for rows in [slice(None), *(train for train, _ in KFold(5).split(X))]:
        if len(y.iloc[rows]) == len(y) or not y.iloc[rows].index.equals(pd.RangeIndex(160)):
            with pytest.raises(ValueError, match="different orders"):
                check_aligned(X=X.iloc[rows], y=y.iloc[rows])


def test_a_fresh_index_is_paired_by_position():
    y = pd.Series(range(200)).sample(150, random_state=0)
    assert check_aligned(X=y.reset_index(drop=True), y=y, groups=None) is None
    with pytest.raises(ValueError, match="same length"):
        check_aligned(X=y, y=y[1:])
