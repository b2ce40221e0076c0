"""Impossible values and wrong units."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.exceptions import InvalidValueError, InvalidValueWarning, UnitError
from sklearn_prenatal.standards import GrowthChart
from sklearn_prenatal.tables import Table, pivot_scans

SCANS = ["ga", "bpd", "hc", "ac", "fl"]
BIRTH = ["ga_delivery", "birth_weight"]
TERM = {
    "ga": 38,
    "bpd": 93,
    "hc": 330,
    "ac": 335,
    "fl": 72,
    "ga_delivery": 39,
    "birth_weight": 3300,
}


@pytest.fixture(scope="module")
def cohort():
    return pivot_scans(make_fetal_growth(150, random_state=0), id="pregnancy_id")


def blanks(X, **options):
    read = Table(X, **options).read(values=list(X))
    return [name for name, values in read.items() if np.isnan(values[0])]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("ac", 0, "out of range"),
        ("ac", -99, "out of range"),
        ("ac", np.inf, "out of range"),
        ("hc", 480, "out of range"),
        ("fl", 7, "out of range for the gestational age"),
        ("bpd", 55, "at odds"),
        ("ga", 39.2, "scan after delivery"),
        ("ga", 999, "out of range"),
        ("birth_weight", 9999, "out of range"),
    ],
)
def test_an_impossible_value_costs_only_its_cell(name, value, cause):
    X = pd.DataFrame([TERM | {name: value}, TERM, TERM], index=["x", "y", "z"])
    before = X.copy()
    with pytest.warns(InvalidValueWarning, match=f"1 in '{name}' .{cause}.* in row x") as caught:
        assert blanks(X) == [name]
    assert len(caught) == 1
    with pytest.raises(InvalidValueError, match=name):
        blanks(X, on_invalid="raise")
    assert np.isnan(Table(X).read(values=list(X), quiet=True)[name][0])
    assert Table(X).read(values=[name], check=False)[name][0] == value
    pd.testing.assert_frame_equal(X, before)


def test_without_an_age_sizes_are_judged_by_each_other():
    with pytest.warns(InvalidValueWarning, match="at odds"):
        assert blanks(pd.DataFrame({"ac": [335], "fl": [7]})) == ["fl"]


def test_sizes_from_different_visits_are_not_compared():
    assert blanks(pd.DataFrame({"fl_1": [7], "ac_2": [335]})) == []


@pytest.mark.parametrize(
    "scan",
    [
        {"ga": 11, "bpd": 15, "hc": 58, "ac": 45, "fl": 4},
        {"ga": 32, "bpd": 66, "hc": 240, "ac": 175, "fl": 42, "efw": 600},
        {"ga": 34, "bpd": 92, "hc": 330, "ac": 290, "fl": 24},
        {"ga": 39.06, "ga_delivery": 39},
        {"ga_delivery": 22, "birth_weight": 280},
        {"ga_delivery": 40, "birth_weight": 6500},
    ],
)
def test_rare_but_real_values_stay(scan):
    assert blanks(pd.DataFrame([scan])) == []


@pytest.mark.parametrize("measure", ["bpd", "hc", "ac", "fl", "hl", "efw"])
def test_five_standard_deviations_are_possible(measure):
    weeks = np.repeat(np.arange(14, 41), 2)
    sizes = GrowthChart("who_2017", measure).from_z(np.resize([-5, 5], 54), weeks)
    assert_array_equal(Table(pd.DataFrame({"ga": weeks, measure: sizes})).numbers(measure), sizes)


@pytest.mark.parametrize(
    ("stem", "factor", "unit"),
    [
        *[(f"{measure}_mm", 0.1, "cm") for measure in SCANS[1:]],
        ("ga_weeks", 7, "days"),
        ("ga_delivery_weeks", 7, "days"),
        ("birth_weight_g", 1e-3, "kg"),
    ],
)
def test_a_wrong_unit_is_named_and_a_stated_one_converted(cohort, stem, factor, unit):
    names = [name for name in cohort if name.startswith(stem)]
    X = cohort.assign(**{name: cohort[name] * factor for name in names})
    for rows in (X, X.dropna()[:1]):
        with pytest.raises(UnitError, match=f"would fit in {unit}"):
            Table(rows).read(SCANS, BIRTH)
    stated = Table(X, columns={stem: f"{stem.rpartition('_')[0]}_{unit}"}).read(SCANS, BIRTH)
    for name, expected in Table(cohort).read(SCANS, BIRTH).items():
        assert_allclose(stated[name], expected)


def test_millimetres_declared_as_centimetres():
    with pytest.raises(UnitError, match="would fit in mm"):
        blanks(pd.DataFrame([TERM]), unit="cm")
    with pytest.warns(InvalidValueWarning):
        assert blanks(pd.DataFrame([TERM]), unit="cm", guess_unit=False) == SCANS[1:]


def test_crl_in_centimetres_beside_its_age():
    with pytest.raises(UnitError, match="cm"):
        blanks(pd.DataFrame({"ga": [12.4], "crl": [6.1]}))
    assert blanks(pd.DataFrame({"ga": [6.4], "crl": [6.1]})) == []


def test_zeros_for_missing_are_no_unit_mistake():
    with pytest.warns(InvalidValueWarning, match="3 in 'ac'"):
        assert_array_equal(Table(pd.DataFrame({"ac": [0, 0, 0, 150]})).numbers("ac")[3], 150)


@pytest.mark.parametrize("seed", range(3))
def test_one_row_never_changes_another(cohort, seed):
    rng = np.random.default_rng(seed)
    numbers = cohort.select_dtypes("number")
    slips = rng.choice([1, np.nan, 0, 0.1, 0.6, 10], numbers.shape, p=[0.85, *[0.03] * 5])
    dirty = numbers * slips
    whole = Table(dirty, ga_format="decimal").read(SCANS, BIRTH, quiet=True)
    rows = rng.permutation(len(dirty))[:40]
    shuffled = dirty.iloc[rows, rng.permutation(dirty.shape[1])]
    for name, part in Table(shuffled, ga_format="decimal").read(SCANS, BIRTH, quiet=True).items():
        assert_array_equal(part, whole[name][rows])


def test_results_are_the_callers_to_change(cohort):
    table = Table(cohort)
    table.read(["ga"])["ga"][:] = 0
    assert np.nanmin(table.read(["ga"])["ga"]) > 10


def test_chennai_loses_only_its_scans_after_delivery(shared):
    scans = pd.read_csv(shared("data/chennai_fetal_growth.csv"))
    with pytest.warns(InvalidValueWarning, match="after delivery"):
        read = Table(scans).read(values=SCANS + BIRTH)
    late = scans["ga_weeks"] > scans["ga_delivery_weeks"] + 0.5 / 7
    assert_array_equal(np.isnan(read["ga"]), late)
    assert not np.isnan([read[measure] for measure in SCANS[1:]]).any()
