"""Ages from dates, and the format of each age column."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal import pivot_scans
from sklearn_prenatal.exceptions import AmbiguousDateError, InvalidValueWarning
from sklearn_prenatal.tables import AsOf, Table, read_input


def days(X, **options):
    read = Table(pd.DataFrame(X), **options).read(["ga"], ["ga_delivery"])
    return 7 * np.column_stack([*read.values()])


@pytest.mark.parametrize(
    "redate",
    [
        lambda ages, dates: dates,
        lambda ages, dates: dates.assign(edd=dates["edd"].dt.strftime("%A, %d %B %Y")),
        lambda ages, dates: dates.assign(lmp=dates["edd"] - pd.Timedelta(days=280), edd=None),
        lambda ages, dates: dates.assign(ga_days=ages["ga_days"]).drop(columns="edd"),
        lambda ages, dates: dates.assign(ga_days=ages["ga_days"].mask(ages.index % 3 == 0)),
        lambda ages, dates: dates.assign(scan_date=dates["scan_date"] + pd.Timedelta(hours=23)),
        lambda ages, dates: dates.assign(edd=dates["edd"].dt.tz_localize("Europe/London")),
        lambda ages, dates: dates.assign(edd=(dates["edd"] - pd.Timestamp("1899-12-30")).dt.days),
    ],
)
def test_dates_give_the_ages(export, redate):
    ages, dates = export
    expected = days(pivot_scans(ages, id="pregnancy_id"))
    assert_allclose(days(pivot_scans(redate(ages, dates), id="pregnancy_id")), expected)
    assert_allclose(days(redate(ages, dates)), days(ages))


def test_a_transformer_takes_dates_for_ages_and_ages_for_dates(export):
    ages, dates = (pivot_scans(scans, id="pregnancy_id") for scans in export)
    dates = dates.drop(columns=dates.filter(regex="^ga").columns)
    expected = days(AsOf(30).fit_transform(ages))
    for fitted, later in [(ages, dates), (dates, ages), (dates, dates)]:
        assert_allclose(days(AsOf(30).fit(fitted).transform(later)), expected)


def test_a_difference_of_zoned_dates_is_whole_days():
    start, end = (pd.Timestamp(d, tz="Europe/London") for d in ("2023-08-20", "2024-04-07"))
    start = start.tz_convert("UTC").normalize().tz_convert("Europe/London") + pd.Timedelta(days=1)
    assert_allclose(7 * Table(pd.DataFrame({"ga": [end - start]})).numbers("ga"), 231)


def test_one_date_settles_the_order_for_the_table():
    X = {"scan_date": ["03/04/2024"], "edd": ["05/07/2024"], "delivery_date": ["13/07/2024"]}
    assert_allclose(days(X), [[187, 288]])
    with pytest.raises(AmbiguousDateError, match="mix two orders"):
        days(X | {"scan_date": ["04/23/2024"]})


def test_dates_that_cannot_be_used_are_named():
    X = {"scan_date": ["2024-04-03", "31/02/2024"], "edd": "2024-07-05", "ga_delivery": 40}
    with pytest.warns(InvalidValueWarning, match="1 in 'scan_date' .not a date"):
        assert_allclose(days(X), [[187, 280], [np.nan, 280]])
    with pytest.warns(InvalidValueWarning, match="at odds with the due date"):
        assert_allclose(days(X | {"scan_date": "2024-04-03", "ga": [26, 36]})[:, 0], [182, np.nan])


def test_the_mothers_age():
    X = pd.DataFrame({"Maternal DOB": ["14/05/1989"], "Sample date": ["14/05/2024"]})
    assert_allclose(Table(X).numbers("maternal_age"), 35, atol=0.002)


@pytest.mark.parametrize("ga_format", ["auto", "weeks.days", {"GA at delivery": "weeks.days"}])
def test_each_column_has_its_own_format(ga_format):
    scans = pd.DataFrame({"id": [1, 2], "ga": [20.14, 33.57], "GA at delivery": [38.6, "39+2"]})
    expected = [[7 * 20.14, 272], [7 * 33.57, 275]]
    assert_allclose(days(scans, ga_format=ga_format), expected)
    assert_allclose(days(pivot_scans(scans, id="id", ga_format=ga_format)), expected)


def test_a_name_can_state_the_format():
    assert_allclose(days({"GA (weeks+days)": [20.3], "ga_delivery": [38.6]}), [[143, 270.2]])


def test_the_format_is_remembered_for_a_table_too_short_to_show_it():
    whole = np.random.default_rng(0).integers(140, 280, 200)
    X = pd.DataFrame({"ga": whole // 7 + whole % 7 / 10})
    step = AsOf().fit(X)
    assert_allclose(7 * read_input(step, X[:3], reset=False).numbers("ga"), whole[:3])


def test_a_mothers_age_that_her_birthday_contradicts_is_impossible():
    X = pd.DataFrame({"maternal_age": [30, 43], "maternal_dob": "1980-06-20"})
    with pytest.warns(InvalidValueWarning, match="at odds with the date of birth"):
        ages = Table(X.assign(scan_date="2024-05-13")).numbers("maternal_age")
    assert_allclose(ages, [np.nan, 43])
