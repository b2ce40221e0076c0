"""Weeks and days, or pounds and ounces, typed in two columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal import EFWTransformer, pivot_scans
from sklearn_prenatal.exceptions import InvalidValueWarning
from sklearn_prenatal.tables import Table, describe_columns

WEEKS, DAYS = [20, 32, 36], [3, None, 6]
AGES = [20 + 3 / 7, 32, 36 + 6 / 7]


@pytest.mark.parametrize(
    ("weeks", "days", "columns"),
    [
        ("GA (weeks)", "GA (days)", None),
        ("Gestation", "Days", None),
        ("ga_w", "+ d", None),
        ("SSW", "Tage", {"SSW": "ga", "Tage": "ga_days"}),
    ],
)
def test_they_are_added(weeks, days, columns):
    scans = pd.DataFrame({"id": 1, weeks: WEEKS, days: DAYS, "ac": [150, 280, 320]})
    before = scans.copy()
    assert_allclose(Table(scans, columns=columns).numbers("ga"), AGES)
    assert_allclose(Table(pivot_scans(scans, "id", columns=columns)).read(["ga"])["ga"], [AGES])
    assert days in describe_columns(scans, columns=columns).loc[weeks, "note"]
    pd.testing.assert_frame_equal(scans, before)


def test_they_are_added_once_along_a_pipeline():
    X = pd.DataFrame({"ga_weeks_1": WEEKS, "ga_days_1": DAYS, "ac_1": [150, 280, 320]})
    X[["Delivery (weeks)", "Days"]] = 39, 2
    read = Table(EFWTransformer().fit(X).transform(X)).read(["ga"], ["ga_delivery"])
    assert_allclose(read["ga"][:, 0], AGES)
    assert_allclose(read["ga_delivery"], 39 + 2 / 7)


@pytest.mark.parametrize("slip", [9, -1, 2.5, "two"])
def test_days_that_no_week_has_are_named(slip):
    table = Table(pd.DataFrame({"ga_weeks": WEEKS, "ga_days": [3, slip, 6]}))
    with pytest.warns(InvalidValueWarning, match=f"32 weeks and {slip} extra days"):
        assert_allclose(table.numbers("ga"), [AGES[0], np.nan, AGES[2]])


def test_other_days_are_not_added():
    stay = pd.DataFrame({"ga": WEEKS, "Days": [12, 30, 2]})
    assert_allclose(Table(stay).numbers("ga"), WEEKS)
    dismissed = Table(stay.assign(Days=DAYS), columns={"Days": None})
    assert_allclose(dismissed.numbers("ga"), WEEKS)
    with pytest.raises(ValueError, match="Duplicate columns"):
        Table(pd.DataFrame({"ga_weeks": WEEKS, "ga_days": [143, 224, 258]})).numbers("ga")


@pytest.mark.parametrize("ounces", ["Birth weight (oz)", "Ounces"])
def test_pounds_and_ounces(ounces):
    X = pd.DataFrame({"Birth weight (lbs)": [7, 5], ounces: [8, 0.5]})
    assert_allclose(Table(X).numbers("birth_weight"), [3401.94, 2282.14], atol=0.01)
