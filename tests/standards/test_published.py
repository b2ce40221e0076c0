"""The charts against their published tables.

A tolerance of half the last printed digit is the table's rounding. A larger one is the widest gap
between the printed equation and the printed table, and is under two units of that digit, but for
WHO's curves by sex (2.2 g), whose coefficients were revised after the paper.
"""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtri

from sklearn_prenatal.standards import GrowthChart, customised_term_weight, growth_charts
from sklearn_prenatal.tables import parse_sex

FOLDER = "reference/standards/"


def table_error(chart, rows, unit=1):
    z = np.where(rows["kind"] == "z", rows["level"], ndtri(rows["level"] / 100))
    sizes = chart.from_z(z, rows["ga_days"] / 7, parse_sex(rows["sex"]))
    assert len(rows) > 50
    return np.max(abs(sizes / unit - rows["value"].to_numpy()))


@pytest.mark.parametrize(
    ("name", "measure", "tolerance"),
    [
        *[("intergrowth_2014", m, 0.074) for m in ("hc", "bpd", "ofd", "ac", "fl")],
        ("intergrowth_2014", "crl", 0.051),
        ("intergrowth_2017", "efw", 0.52),
        ("intergrowth_2020", "efw", 0.51),
        ("fmf_2018", "efw", 0.86),
    ],
)
def test_fetal_table(shared, name, measure, tolerance):
    cells = pd.read_csv(shared(FOLDER + "check_fetal_standards.csv"))
    rows = cells[(cells["standard"] == name) & (cells["measure"] == measure)]
    assert table_error(GrowthChart(name, measure), rows) < tolerance


def test_hadlock_table(shared):
    """Its centiles are 75%, 83%, 117% and 125% of the median, each rounded to the gram."""
    cells = pd.read_csv(shared(FOLDER + "check_fetal_standards.csv"))
    table = cells[cells["standard"] == "hadlock_1991"].pivot(
        index="ga_days", columns="level", values="value"
    )
    chart = GrowthChart("hadlock_1991")
    median = chart.value(table.index / 7)
    assert_allclose(median, table[50], 0, 0.5)
    percent = (100 * chart.value(40, centile=table.columns) / chart.value(40)).round()
    gaps = abs(table - np.outer(table[50], percent / 100)).stack()
    # One cell follows no rule: the 10th centile at 22 weeks is 398 g, and 83% of 478 g is 397.
    assert gaps.index[gaps > 0.5 + 1e-9].tolist() == [(154, 10)]


@pytest.mark.parametrize(
    ("options", "percent"), [({}, [75, 83, 117, 125]), ({"cv": 0.127}, [76, 84, 116, 124])]
)
def test_only_hadlocks_default_spread_gives_the_percentages_of_his_table(options, percent):
    chart = GrowthChart("hadlock_1991", **options)
    assert_allclose(100 * chart.value(40, centile=[3, 10, 90, 97]) / 3619, percent, 0, 0.5)


@pytest.mark.parametrize(("by_sex", "tolerance"), [(False, 0.51), (True, 2.3)])
def test_who_table(shared, by_sex, tolerance):
    cells = pd.read_csv(shared(FOLDER + "check_fetal_standards.csv"))
    rows = cells[(cells["standard"] == "who_2017") & (cells["sex"].notna() == by_sex)]
    assert table_error(GrowthChart("who_2017"), rows) < tolerance


@pytest.mark.parametrize(
    ("measure", "unit", "tolerance"),
    [("weight", 1000, 0.016), ("length", 10, 0.056), ("hc", 10, 0.056)],
)
def test_newborn_table(shared, measure, unit, tolerance):
    cells = pd.read_csv(shared(FOLDER + "check_intergrowth_newborn.csv"))
    chart = GrowthChart("intergrowth_newborn", f"birth_{measure}")
    assert table_error(chart, cells[cells["measure"] == measure], unit) < tolerance


def test_nichd_table(shared):
    rows = pd.read_csv(shared(FOLDER + "nichd_2015_efw.csv"))
    chart = GrowthChart("nichd_2015", group=rows["group"])
    for centile in (3, 5, 10, 50, 90, 95, 97):
        assert_allclose(chart.cutoff(centile, rows["ga_weeks"]), rows[f"p{centile}"], 0, 1.6)


def test_chennai_counts_of_small_and_large_babies(shared):
    scans = pd.read_csv(shared("data/chennai_fetal_growth.csv"))
    births = scans.groupby("pregnancy_id").first().dropna()
    chart = GrowthChart("intergrowth_newborn", unknown_sex="average")
    grams, weeks = births["birth_weight_g"], births["ga_delivery_weeks"]
    assert (chart.centile(grams, weeks) > 90).sum() == 34
    # The reference count is 100; two more babies lie less than a gram under the unrounded cut-off.
    assert (chart.centile(grams, weeks) < 10).sum() == 102
    assert (chart.centile(grams + 1, weeks) < 10).sum() == 100


@pytest.mark.parametrize(
    ("name", "grams"),
    [
        ("hadlock_1991", [1620, 3002]),
        ("intergrowth_2017", [1473, 2818]),
        ("intergrowth_2020", [1556, 2888]),
        ("who_2017", [1635, 3084]),
        ("fmf_2018", [1701, 3070]),
    ],
)
def test_tenth_centile_at_32_and_40_weeks(name, grams):
    assert_allclose(GrowthChart(name).value([32, 40], centile=10), grams, 0, 0.5)


def test_newborn_weights_at_term():
    sizes = GrowthChart("intergrowth_newborn").value(
        40, centile=[3, 10, 50, 90], sex=[["M"], ["F"]]
    )
    assert_allclose(sizes, [[2634, 2882, 3384, 3935], [2548, 2780, 3260, 3801]], 0, 0.5)


def test_newborn_chart_keeps_its_step_at_33_weeks():
    sizes = GrowthChart("intergrowth_newborn").value(["32+6", "33+0"], centile=3, sex="male")
    assert_allclose(sizes, [1338, 1184], 0, 0.5)


def test_ages_that_were_rounded_or_cross_a_clock_change_keep_their_day():
    chart = GrowthChart("intergrowth_newborn")
    exact = chart.centile([1400, 3700], ["33+0", "42+6"], sex="M")
    stored = chart.centile([1400, 3700], [(230 + 23 / 24) / 7, 42.9], sex="M")
    assert_allclose(stored, exact)
    assert chart.centile(1400, 32.9, sex="M") < 0.7 * exact[0]  # 32+6 is still very preterm


def test_marsal():
    chart = GrowthChart("marsal_1996")
    means = np.array([3634.0, 3522.1, 3583.2])
    assert_allclose(chart.value(40, sex=["M", "F", None]), means, 0, 0.05)
    assert_allclose(chart.zscore(0.76 * means, 40, sex=["M", "F", None]), -2, 0, 1e-3)


def test_intergrowth_2017_worked_example():
    assert GrowthChart("intergrowth_2017").zscore(1499, "30+0") == pytest.approx(0.5564, abs=5e-5)


def test_fmf_birth_weights_add_a_variance_to_the_fetal_chart():
    fetal, birth = (GrowthChart("fmf_2018", m).value(38, z=[0, 1]) for m in ("efw", "birth_weight"))
    sd_fetal, sd_birth = np.log10(fetal[1] / fetal[0]), np.log10(birth[1] / birth[0])
    assert_allclose([birth[0], sd_birth**2 - sd_fetal**2], [fetal[0], 0.03363**2])


@pytest.mark.parametrize("name", ["hadlock_1984", "who_2017"])
@pytest.mark.parametrize("measure", ["bpd", "hc", "ac", "fl"])
def test_biometry_without_a_table_lies_near_intergrowth(name, measure):
    weeks = np.arange(18, 41)
    expected = GrowthChart("intergrowth_2014", measure).value(weeks)
    assert_allclose(GrowthChart(name, measure).value(weeks), expected, rtol=0.08)


def test_proportional_charts():
    w = np.arange(24, 43)
    gardosi_percent = 299.1 - 31.85 * w + 1.094 * w**2 - 0.01055 * w**3
    assert_allclose(
        GrowthChart("gardosi_1995", term_weight=3000).value(w) / 30, gardosi_percent, 0, 0.9
    )
    scaled = GrowthChart("mikolajczyk_2011", term_weight=3705.3, cv=0.133)
    assert_allclose(scaled.cutoff(10, w[:16]), GrowthChart("hadlock_1991").cutoff(10, w[:16]), 2e-5)


def test_customised_centiles():
    grams = customised_term_weight([166, 176], [65, 75], [0, 2], ["M", None])
    assert_allclose(grams, [3575.2 + 64.1, 3575.2 + 90.66 - 6.7 + 83.16 - 6 + 174.4])
    chart = GrowthChart("gardosi_1995", "birth_weight", term_weight=grams)
    assert_allclose(chart.zscore(1.11 * grams, 40), 1)


def test_customised_term_weight_outside_its_ranges():
    with pytest.warns(UserWarning, match="1 with height outside.*1 with parity"):
        grams = customised_term_weight([1.66, 166, 166], 65, [0, 4, 0])
    assert_allclose(grams, [np.nan, np.nan, 3575.2])


def test_listed_formulas_exist():
    from sklearn_prenatal.fetal import efw_formulas

    assert set(growth_charts()["efw_formula"].dropna()) <= set(efw_formulas().index)
