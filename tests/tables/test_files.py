"""Files as spreadsheets and hospital systems save them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal import pivot_scans, read_table
from sklearn_prenatal.exceptions import AmbiguousDateError
from sklearn_prenatal.tables import Table, _files, describe_columns


def numbers(scans, id="pregnancy_id"):
    table = pivot_scans(scans, id=id)
    read = Table(table).read(["ga", "hc", "ac", "fl"], ["ga_delivery", "birth_weight"])
    return table.index.tolist(), np.column_stack([*read.values()])


def assert_same(scans, expected, id="pregnancy_id"):
    (ids, values), (expected_ids, expected_values) = numbers(scans, id), numbers(expected)
    assert ids == expected_ids
    assert_allclose(values, expected_values)


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8", **options):
        (tmp_path / "file.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "file.csv", **options)

    return read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("sep", "decimal"), [(",", "."), (";", ","), ("\t", "."), ("|", "."), (",", ",")]
)
def test_separators_decimal_signs_and_encodings(export, read, sep, decimal, encoding):
    text = export[0].assign(sonographer="Zoë").to_csv(index=False, sep=sep, decimal=decimal)
    scans = read(text, encoding)
    assert set(scans["sonographer"]) == {"Zoë"}
    assert_same(scans, export[0])


@pytest.mark.parametrize(
    "dress",
    [
        lambda text: "sep=;\n" + text,
        lambda text: "Growth scans, 2024; simulated\n\nWard: 3\n" + text,
        lambda text: "Growth scans;;;;;;\n;;;;;;\n" + text + ";;;;;;\n",
        lambda text: text + "Total;;;;;;536000\nMean;200;250;240;50;275;3300\n",
        lambda text: text + text.partition("\n")[0] + "\n",
        lambda text: text.replace("\n", ";\r\n"),
        lambda text: text.replace(";", "; "),
        lambda text: text.replace("\n", "\n;days;mm;mm;mm;days;g\n", 1),
    ],
)
def test_rows_that_are_no_data(export, read, dress):
    assert_same(read(dress(export[0].to_csv(index=False, sep=";"))), export[0])


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("Birth weight", '"3,250"'),
        ("Birth weight (g)", "3.250"),
        ("Birth weight (kg)", '"3,250"'),
        ("Birth weight (kg)", "3.250"),
        ("Birth weight", "3 250"),
    ],
)
def test_thousands_where_only_one_reading_is_possible(read, name, typed):
    table = Table(read(f"id,ga,{name}\n1,30,{typed}\n2,31,{typed}\n"))
    assert_allclose(table.numbers("birth_weight"), 3250)


@pytest.mark.parametrize("style", ["%d.%m.%Y", "%m/%d/%y", "%Y-%m-%d 14:30", "%d %b %Y", "%d%b%Y"])
def test_dates(export, read, style):
    assert_same(read(export[1].to_csv(index=False, date_format=style)), export[0])


def test_dates_that_do_not_show_their_order(read):
    text = "id,scan date,edd,ac\n1,03/04/2024,05/07/2024,220\n"
    with pytest.raises(AmbiguousDateError, match="day or the month"):
        pivot_scans(read(text), id="id")
    assert_allclose(7 * pivot_scans(read(text, day_first=True), id="id")["ga_1"], 280 - 93)


def test_workbooks(export, tmp_path):
    path = tmp_path / "scans.xlsx"
    total = pd.DataFrame({"pregnancy_id": ["Total"], "birth_weight_g": [536000]})
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["Simulated"]}).to_excel(book, sheet_name="Notes", index=False)
        scans = pd.concat([export[1], total]).iloc[:, ::-1]
        scans.to_excel(book, sheet_name="Scans", index=False, startrow=2, startcol=1)
    assert_same(read_table(path), export[0])
    with pd.ExcelWriter(path, mode="a") as book:
        export[0].to_excel(book, sheet_name="Ages", index=False)
    with pytest.raises(ValueError, match=r"several sheets.*'Scans', 'Ages'"):
        read_table(path)
    assert_same(read_table(path, "Ages"), export[0])


def test_ids_stay_text_and_people_named_like_totals_stay(read):
    rows = "".join(f"{name},20,150\n" for name in ["Max", "SD-1", "007", *"abcdefghijk"])
    assert read("id,ga,ac\n" + rows)["id"].tolist()[:3] == ["Max", "SD-1", "007"]


def test_a_second_column_of_one_name_is_no_visit(read):
    scans = read("id,ga,wt,wt\n1,38,112,65\n")
    described = describe_columns(scans, columns={"wt": "birth_weight_oz"})
    assert described["read_as"].dropna().to_dict() == {"ga": "ga", "wt": "birth_weight"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "empty"), ("id,ga,ac\n", "no rows"), ("id,ga,ac\n1,20,150\n2,20,150,5\n", "Line 3")],
)
def test_refusals(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_a_file_past_the_limit_or_no_workbook(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(_files.MAX_TEXT_BYTES + 1)
    with pytest.raises(ValueError, match="limit"):
        read_table(tmp_path / "huge.csv")
    (tmp_path / "text.xlsx").write_text("id,ga")
    with pytest.raises(ValueError, match="workbook"):
        read_table(tmp_path / "text.xlsx")


@pytest.mark.parametrize(
    ("name", "id"), [("scans_semicolons.csv", "Patient ID"), ("scans_workbook.xlsx", "Study ID")]
)
def test_the_hospital_exports(shared, name, id):
    clean = pd.read_csv(shared("data/exports/scans_clean.csv"), dtype={"pregnancy_id": str})
    assert_same(read_table(shared(f"data/exports/{name}")), clean, id)


def test_the_real_cohorts_are_read_as_pandas_reads_them(shared):
    for path in shared("data").glob("*.csv"):
        ours, theirs = read_table(path), pd.read_csv(path)
        numeric = (ours.dtypes != "str").to_numpy()
        assert_allclose(ours.loc[:, numeric], theirs.loc[:, numeric], err_msg=path.name)


def test_an_id_merged_down_over_its_scans(export, tmp_path):
    export[0].set_index(["pregnancy_id", "ga_days"]).to_excel(tmp_path / "merged.xlsx")
    assert_same(read_table(tmp_path / "merged.xlsx"), export[0])
