"""pivot_scans."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from sklearn_prenatal import pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.exceptions import InvalidValueWarning, MissingDataWarning, UnitError
from sklearn_prenatal.tables import Table

NAN = np.nan


@pytest.fixture
def scans():
    return pd.DataFrame(
        {
            "id": ["b", "a", "a", "a"],
            "ga": [21, 32, 20, 36],
            "ac": [161, 280, 150, 320],
            "sex": ["M", "female", None, " F"],
        }
    )


def test_agrees_with_pandas_whatever_the_order():
    scans = make_fetal_growth(60, random_state=0)
    numbered = scans.assign(visit=scans.groupby("pregnancy_id").cumcount() + 1)
    expected = numbered.pivot(index="pregnancy_id", columns="visit", values="ac_mm")
    table = pivot_scans(scans, id="pregnancy_id")
    assert_array_equal(table.filter(like="ac_mm"), expected)
    assert_array_equal(
        table["birth_weight_g"], scans.groupby("pregnancy_id").birth_weight_g.first()
    )
    assert_frame_equal(pivot_scans(scans.sample(frac=1, random_state=0), id="pregnancy_id"), table)


@pytest.mark.parametrize(
    "retype",
    [
        lambda X: X.set_index("id"),
        lambda X: X.set_axis([0, 0, 1, 1]),
        lambda X: X.convert_dtypes(),
        lambda X: X.astype({"id": "category", "sex": "category"}),
        lambda X: X.assign(id=["b", " a", "a ", "a"]),
        lambda X: X.assign(ga=["21+0", "32w0d", 20, "252 days"]),
        lambda X: X.assign(ga=pd.to_timedelta(X["ga"] * 7, "D")),
        lambda X: X.reindex(range(6)),
        lambda X: X.rename(columns=lambda name: f" {name} "),
        lambda X: pl.DataFrame(X.astype(object).where(X.notna(), None).to_dict("list")),
    ],
)
def test_forms_of_one_file_agree(scans, retype):
    table = pivot_scans(retype(scans), id="id")
    assert table.index.tolist() == ["a", "b"]
    assert table["sex"].tolist() == ["female", "M"]
    read = Table(table).read(["ga", "ac"])
    assert_allclose(read["ga"], [[20, 32, 36], [21, NAN, NAN]])
    assert_allclose(read["ac"], [[150, 280, 320], [161, NAN, NAN]])


def test_the_callers_table_is_unchanged(scans):
    scans["ga"] = ["21+0", "32+1", "20+2", "36+3"]
    before = scans.copy()
    table = pivot_scans(scans, id="id")
    table.iloc[:, :2] = 0
    assert_frame_equal(scans, before)


def test_an_id_as_number_and_as_text_is_one_pregnancy(scans):
    table = pivot_scans(scans.assign(id=["007", 7, "7", 7.0]), id="id")
    assert table.index.tolist() == ["007", "7"]


def test_rows_left_out_are_counted(scans):
    messy = pd.concat([scans, scans[:1], scans[:2].assign(id=["?", " "])])
    with pytest.warns(MissingDataWarning, match="2 without an id; 1 that repeat another"):
        assert_frame_equal(pivot_scans(messy, id="id"), pivot_scans(scans, id="id"))


def test_two_scans_on_one_day_are_both_kept_in_a_fixed_order(scans):
    scans = scans.assign(ga=[21, 32, 32, 32], ac=[161, 280, 274, 320])
    table = pivot_scans(scans[:3], id="id")
    assert sorted(table.loc["a", ["ac_1", "ac_2"]]) == [274, 280]
    assert_frame_equal(pivot_scans(scans[2::-1], id="id"), table)


def test_weeks_dot_days_is_converted_once(scans):
    table = pivot_scans(scans.assign(ga=[21.1, 32.6, 20, 36.3]), id="id", ga_format="weeks.days")
    for ga_format in ("auto", "weeks.days"):
        assert_allclose(
            7 * Table(table, ga_format=ga_format).read(["ga"])["ga"][0], [140, 230, 255]
        )


def test_an_unreadable_age_is_reported_by_the_reader(scans):
    table = pivot_scans(scans.assign(ga=["21+0", "32+0", "booking", "36+0"]), id="id")
    with pytest.warns(InvalidValueWarning, match="'booking' in row a"):
        assert_allclose(Table(table).read(["ga"])["ga"][0], [32, 36, NAN])


@pytest.mark.parametrize("undated", [20, NAN, 999])
def test_max_visits_keeps_the_latest_dated_scans(scans, undated):
    with pytest.warns(MissingDataWarning, match="1 beyond max_visits"):
        table = pivot_scans(scans.assign(ga=[21, 32, undated, 36]), id="id", max_visits=2)
    assert_array_equal(table[["ac_1", "ac_2"]], [[280, 320], [161, NAN]])
    assert pivot_scans(scans, id="id", max_visits=5)["ac_5"].isna().all()


def test_windows(scans):
    with pytest.warns(MissingDataWarning, match="2 outside the windows, or sharing one"):
        table = pivot_scans(scans, id="id", windows=[(11, 14), (18, 21), (30, 40)])
    assert_array_equal(table[["ac_1", "ac_2", "ac_3"]], [[NAN, 150, 320], [NAN] * 3])


def test_own_names_and_further_columns(scans):
    scans = scans.rename(columns={"ac": "Abdomen"}).assign(operator=list("wxyz"))
    with pytest.raises(ValueError, match=r"\['operator'\] change within a pregnancy, such as a"):
        pivot_scans(scans, id="id", columns={"Abdomen": "ac_mm"})
    table = pivot_scans(scans, id="id", columns={"Abdomen": "ac_mm"}, per_scan="operator")
    assert table.loc["a", ["ac_mm_1", "operator_1"]].tolist() == [150, "y"]


def test_ages_in_days(scans):
    with pytest.raises(UnitError, match="ga_days"):
        pivot_scans(scans.assign(ga=scans["ga"] * 7), id="id", windows=[(18, 24)])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda X: X[:0], {}, "no rows"),
        (lambda X: X.drop(columns="ga"), {}, "no 'ga' column"),
        (lambda X: X[["id", "ga", "ac", "ac"]], {}, "Duplicate"),
        (lambda X: X.assign(**{"ac.1": 1}), {}, "already numbered"),
        (lambda X: X.assign(sex=list("MMFF")), {}, "change within"),
        (lambda X: pd.DataFrame({"id": 1, "ga": np.linspace(12, 40, 101)}), {}, "limit is 100"),
        (lambda X: X, {"columns": {"femur": "fl"}}, "does not have"),
        (lambda X: X, {"windows": [(18, 30), (28, 34)]}, "not overlapping"),
        (lambda X: X, {"max_visits": 0}, "max_visits"),
    ],
)
def test_refusals(scans, change, options, message):
    with pytest.raises(ValueError, match=message):
        pivot_scans(change(scans), id="id", **options)


@pytest.mark.parametrize("dtype", ["string[pyarrow]", pd.ArrowDtype(pa.string())])
def test_arrow_strings_are_text(scans, dtype):
    scans = scans.assign(id=["b", "a ", "a", " a"], sex=["M", "FEMALE", None, "female"])
    table = pivot_scans(scans.astype({"id": dtype, "sex": dtype}), id="id")
    assert table["sex"].to_dict() == {"a": "FEMALE", "b": "M"}


def test_twins_need_an_id_each():
    scans = pd.DataFrame(
        {"mother": [1, 1, 2], "fetus": ["A", "B", None], "ga": 27, "ac": [215, 240, 220]}
    )
    with pytest.raises(ValueError, match=r"215 and 240|240 and 215") as refused:
        pivot_scans(scans.drop(columns="fetus"), id="mother")
    assert "twins" in str(refused.value)
    table = pivot_scans(scans, id=["mother", "fetus"])
    assert table["ac_1"].tolist() == [215, 240, 220]
    assert table.index.names == ["mother", "fetus"]


def test_a_varying_near_miss_is_named_and_can_be_dismissed(scans):
    scans = scans.assign(FL_Rt=[35, 62, 32, 69])
    with pytest.raises(ValueError, match="'FL_Rt' is not read, but resembles 'fl'"):
        pivot_scans(scans, id="id")
    assert not len(pivot_scans(scans, id="id", columns={"FL_Rt": None}).filter(like="FL").columns)
