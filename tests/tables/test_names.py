"""Column names."""

import re

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal.tables import Table, describe_columns, parse_name
from sklearn_prenatal.tables._synonyms import SYNONYMS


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
        (["ga", "ac", "ac.1"], "no visit number"),
    ],
)
def test_doubtful_headers_are_refused(names, message):
    with pytest.raises(ValueError, match=message):
        Table(pd.DataFrame(1.0, [0], names)).read(["ga", "ac"])


@pytest.mark.parametrize(
    ("name", "parsed"),
    [
        ("Gestational age", ("ga", None, None)),
        ("Gestation (wks)", ("ga", "weeks", None)),
        ("GA at scan 2", ("ga", None, 2)),
        ("Weeks of gestation", ("ga", "weeks", None)),
        ("GA at delivery", ("ga_delivery", None, None)),
        ("GestAgeAtBirth", ("ga_delivery", None, None)),
        ("Delivery gestation in days", ("ga_delivery", "days", None)),
        ("Femur length (cm)", ("fl", "cm", None)),
        ("Abdominal circumference (AC), mm", ("ac", "mm", None)),
        ("Birthweight", ("birth_weight", None, None)),
        ("Baby's weight (grams)", ("birth_weight", "g", None)),
        ("Mother's age", ("maternal_age", None, None)),
        ("Gender", ("sex", None, None)),
        ("Smoking (Y/N)", ("smoker", None, None)),
        ("analyzer", ("analyser", None, None)),
        ("nasalbone", ("nasal_bone", None, None)),
        ("No. of fetuses", ("n_fetuses", None, None)),
        ("Free \u03b2-hCG (MoM)", ("free_bhcg_mom", None, None)),
        ("PAPP-A (IU/L)", ("pappa", None, None)),
        ("Date of delivery (dd/mm/yyyy)", ("delivery_date", None, None)),
    ],
)
def test_ordinary_english(name, parsed):
    assert parse_name(name) == parsed


def test_no_spelling_belongs_to_two_measures():
    read = {name: parse_name(name).measure for names in SYNONYMS.values() for name in names}
    assert read == {name: measure for measure, names in SYNONYMS.items() for name in names}


@pytest.mark.parametrize(
    ("name", "cell", "measure"),
    [
        ("FL_Rt", 61, "fl"),
        ("Femur lenght", 61, "fl"),
        ("age", 31, "maternal_age"),
        ("Gestatinal age at delivery", "39+2", "ga_delivery"),
        ("DOB", "2024-05-13", "ga_delivery"),
        ("nasal bone seen?", "no", "nasal_bone"),
        ("Twins", "yes", "n_fetuses"),
        ("hCG MoM", 1.2, "free_bhcg_mom"),
        ("Pregnancy duration", 275, "ga_delivery"),
        ("Outcome GA", "38+1", "ga_delivery"),
        ("gestlen", 39.5, "ga_delivery"),
        ("GAdeliv", 39.5, "ga_delivery"),
        ("NuchalT", 2.5, "nt"),
        ("TV regurg", "yes", "tricuspid_regurgitation"),
        ("Multiplicity", 2, "n_fetuses"),
    ],
)
def test_a_near_miss_is_refused_until_it_is_mapped_or_dismissed(name, cell, measure):
    X = pd.DataFrame({"ga": [32], name: [cell]})
    with pytest.raises(ValueError, match=f"{re.escape(name)}.*resembles"):
        Table(X).refuse_near_misses([measure])
    assert not Table(X, columns={name: measure}).near_misses([measure])
    assert not Table(X, columns={name: None}).near_misses([measure])
    assert not Table(X.assign(**{measure: cell})).near_misses([measure])


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("Delivery site", "ward"),
        ("maternal_height", 160),
        ("hcg_day", 43000),
        ("FL_Rt", None),
        ("Booking week", 17),
        ("Term", 1),
        ("Head position", "cephalic"),
    ],
)
def test_no_false_alarm(name, cell):
    uses = ["fl", "hc", "ga_delivery", "maternal_weight"]
    assert not Table(pd.DataFrame({"ga": [32], name: [cell]})).near_misses(uses)


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("id", ["sample_no", "Lab no", "study_id", "Unnamed: 0", "MRN", "barcode", "SampleID"]),
        ("date", ["month", "Year of birth", "collection_date", "EDD"]),
        ("birth", ["birth_weight_g", "preterm", "is_sga", "Apgar 5", "Mode of delivery"]),
        ("", ["previous_sga", "Body mass index", "age_years", "No. of fetuses", "C18:1", "TSH"]),
    ],
)
def test_roles(role, names):
    table = Table(pd.DataFrame(1, [0], names))
    assert [table.role(position) for position in range(len(names))] == [role] * len(names)


def test_describe_columns():
    X = pd.DataFrame({"ID": [1, 2, 3], "GA": 32, "AC (cm)": [28, 0, 27], "FL_Rt": 61, "Ward": "B"})
    described = describe_columns(X)
    assert described["read_as"].dropna().to_dict() == {"GA": "ga", "AC (cm)": "ac"}
    assert described.loc["AC (cm)", "note"].startswith("1 out of range")
    assert described["note"].tolist()[-2:] == ["not read; resembles fl", "not read"]
