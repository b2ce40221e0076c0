"""Column names."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal.tables import Table, parse_name


@pytest.mark.parametrize(
    ("name", "parsed"),
    [
        ("AC", ("ac", None, None)),
        (" Ac (cm) ", ("ac", "cm", None)),
        ("\ufeffga_wks", ("ga", "weeks", None)),
        ("ga_days_2", ("ga", "days", 2)),
        ("ac_2_cm", ("ac", "cm", 2)),
        ("AC.02", ("ac", None, 2)),
        ("FL3 [mm]", ("fl", "mm", 3)),
        ("Birth Weight, kg", ("birth_weight", "kg", None)),
        ("ga_delivery_d", ("ga_delivery", "days", None)),
        ("ac_kg", ("ac_kg", None, None)),
        ("pappa_mom_2", ("pappa_mom", None, 2)),
        ("C5", ("c5", None, None)),
    ],
)
def test_spellings(name, parsed):
    assert parse_name(name) == parsed


def test_own_names_apply_to_every_visit_and_displace_others():
    X = pd.DataFrame({"FL_Rt_1": [3.2], "FL_Rt_2": [6.2], "fl_1": [99.0]})
    assert_allclose(Table(X, columns={"fl rt": "fl_cm"}).read(["fl"])["fl"], [[32, 62]])


def test_visits_are_in_numeric_order_and_may_be_missed():
    table = Table(pd.DataFrame({"ga_10": [36], "ga_2": [20], "ac_10": [320], "parity": [1]}))
    assert table.visits("ga", "ac") == [2, 10]
    read = table.read(["ga", "ac", "parity"])
    assert_allclose([*read.values()], [[[20, 36]], [[float("nan"), 320]], [[1, 1]]])


def test_the_two_level_header_of_a_pandas_pivot():
    scans = pd.DataFrame({"id": 7, "visit": [1, 2], "ga": [20, 32], "ac": [150, 280]})
    assert_allclose(
        Table(scans.pivot(index="id", columns="visit")).read(["ac"])["ac"], [[150, 280]]
    )


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["ga", "abdomen"], r"no 'ac' column.*columns=.*'abdomen'"),
        (["ga", "ac", "AC_cm"], "Duplicate columns"),
        (["ga_weeks", "ga_days", "ac"], "weeks and extra days"),
        (["ga", "ac", "ac.1"], "no visit number"),
    ],
)
def test_doubtful_headers_are_refused(names, message):
    with pytest.raises(ValueError, match=message):
        Table(pd.DataFrame(1.0, [0], names)).read(["ga", "ac"])
