"""Cells as people type them."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_prenatal.exceptions import InvalidValueError, InvalidValueWarning
from sklearn_prenatal.tables import Table, parse_gestational_age, parse_sex

DAYS = np.random.default_rng(0).integers(140, 280, 200)
WEEKS_DOT_DAYS = DAYS // 7 + DAYS % 7 / 10


def column(name, cells, dtype=None, **options):
    """Read one column. Small and large tables are loaded differently, and must agree."""
    small = pd.DataFrame({name: pd.Series(cells, dtype=dtype)})
    large = pd.concat([small, pd.DataFrame(0.0, small.index, range(1000))], axis=1)
    numbers = Table(small, **options).numbers(name)
    assert_allclose(Table(large, **options).numbers(name), numbers)
    return numbers


@pytest.mark.parametrize(
    "typed",
    [
        *["38+5", " 38 + 5 ", "38w5d", "38W 5D", "38 5/7", "38+5/7", "38 weeks, 5 days"],
        *["38+5 wks", "271 days", "271d", pd.Timedelta(days=271)],
    ],
)
def test_spellings_of_an_age(typed):
    assert parse_gestational_age(typed) == pytest.approx(271 / 7)
    assert_allclose(column("ga", [typed, None]), [271 / 7, np.nan])
    assert_allclose(column("ga_days", [typed, 280], object), [271 / 7, 40])


@pytest.mark.parametrize("typed", ["38+7", "38+", "38-5", "term", "2024-03-08", np.inf])
def test_unreadable_ages(typed):
    with pytest.raises(InvalidValueError, match="Cannot read"):
        parse_gestational_age(["38+5", typed])


def test_ages_keep_their_shape():
    ages = pd.Series(["38+0", None], index=["a", "b"], name="ga")
    pd.testing.assert_series_equal(parse_gestational_age(ages), ages.map({"38+0": 38.0}))
    assert parse_gestational_age([[38, 39]]).shape == (1, 2)
    assert_allclose(parse_gestational_age(pd.to_timedelta(DAYS, "D")), DAYS / 7)


@pytest.mark.parametrize(
    ("ages", "days"),
    [(WEEKS_DOT_DAYS, DAYS), (WEEKS_DOT_DAYS.astype("f4"), DAYS), (["38+5", 38.6], [271, 272])],
)
def test_weeks_dot_days_is_read_where_the_values_show_it(ages, days):
    assert_allclose(7 * column("ga", ages), days)
    assert_allclose(7 * parse_gestational_age(ages), days)


@pytest.mark.parametrize("ages", [[*WEEKS_DOT_DAYS, 38.7, 99.9], ["38+5", 38.6, 38.8]])
def test_values_that_point_both_ways_are_refused(ages):
    with pytest.raises(InvalidValueError, match="ga_format"):
        column("ga", ages)


@pytest.mark.parametrize(
    "ages", [DAYS / 7, (DAYS / 7).round(1), (DAYS / 7).round(2), DAYS // 4 / 2]
)
def test_decimals_need_no_format(ages):
    assert_array_equal(column("ga", ages), ages)


def test_declared_formats():
    assert_allclose(column("ga", WEEKS_DOT_DAYS, ga_format="weeks.days"), DAYS / 7)
    assert_allclose(column("ga", DAYS / 7, ga_format="weeks.days"), DAYS / 7)
    assert_allclose(column("ga", WEEKS_DOT_DAYS, ga_format="decimal"), WEEKS_DOT_DAYS)
    with pytest.warns(InvalidValueWarning, match="1 in 'ga'"):
        assert_allclose(column("ga", [38.0, 38.8], ga_format="weeks.days"), [38, np.nan])


@pytest.mark.parametrize(
    "typed",
    [
        "152.5",
        " 152.5\xa0",
        "152,5",
        "152.5 mm",
        "15,25cm",
        "1.525E2",
        "\uff11\uff152.5",
        Decimal("152.5"),
    ],
)
def test_spellings_of_a_number(typed):
    assert_allclose(column("ac", [typed, 160]), [152.5, 160])


def test_pounds_and_ounces():
    assert_allclose(column("birth_weight", ["7 lb 8 oz", "7.5lbs", "120 oz"]), 7.5 * 453.59237)


@pytest.mark.parametrize("blank", [None, pd.NA, "", " ", "-", ".", "NA", "n/a", "#N/A", "missing"])
def test_blanks_bring_no_warning(blank):
    assert_allclose(column("ac", [blank, "160"]), [np.nan, 160])


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "uint8", "category", "string", object])
def test_storage_types(dtype):
    X = pd.DataFrame({"ac": [150, 160]}).astype({"ac": dtype})
    assert_array_equal(column("ac", X["ac"]), [150, 160])
    assert_array_equal(column("ac", X["ac"].reindex([0, 5])), [150, np.nan])


def test_polars():
    X = pl.DataFrame({"ga": ["20+0", None], "ac": [None, 160], "smoker": [True, None]})
    read = Table(X).read(values=X.columns)
    assert_array_equal([*read.values()], [[20, np.nan], [np.nan, 160], [1, np.nan]])


@pytest.mark.parametrize("note", ["poor view, repeat", "<150", "150-160", "15 kg", "#VALUE!"])
def test_a_note_costs_only_its_cell(note):
    with pytest.warns(InvalidValueWarning, match="1 in 'ac' .text.* in row 1"):
        assert_allclose(column("ac", [150, note, 160]), [150, np.nan, 160])


def test_a_comma_that_could_mark_thousands_is_refused():
    with pytest.raises(InvalidValueError, match=r"'3,250' in row 4.*thousands"):
        column("birth_weight", ["980", "870", "990", "stillborn", "3,250"])
    assert column("birth_weight", ["3,250.0"]) == 3250


def test_a_column_of_text_or_dates_is_refused():
    for cells in (["small", "large", 150], pd.to_datetime(["2024-01-01", "2024-02-01"])):
        with pytest.raises(InvalidValueError, match="should hold numbers"):
            column("ac", cells)


def test_sex():
    assert_array_equal(parse_sex(["M", " female", "f", "", None, "U"]), [1, 0, 0, *[np.nan] * 3])
    codes = {1: "male", "2": "F", 9: "unknown"}
    assert_array_equal(parse_sex([1.0, 2, "9"], codes), [1, 0, np.nan])
    with pytest.raises(InvalidValueError, match="registries"):
        parse_sex([0, 1])


@pytest.mark.parametrize(
    ("name", "cell", "number"),
    [("pappa_mom", "0,7 MoM", 0.7), ("FHR (bpm)", "160 bpm", 160), ("FHR bpm", "160", 160)],
)
def test_a_marker_may_be_typed_with_its_unit(name, cell, number):
    table = Table(pd.DataFrame({name: [cell]}))
    assert table.measure(name) in ("pappa_mom", "fetal_heart_rate")
    assert_allclose(table.numbers(name), [number])
