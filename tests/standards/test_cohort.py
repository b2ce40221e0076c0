"""Charts fitted to a cohort."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold

from sklearn_prenatal.standards import GrowthChart

NEWBORN = GrowthChart("intergrowth_newborn")


def simulate_births(n, seed):
    rng = np.random.default_rng(seed)
    weeks = np.clip(42.3 - rng.gamma(3, 1.05, n), 33, 42.5)
    male = rng.integers(0, 2, n)
    z = rng.normal(size=n).clip(-3)  # below this the chart's heavy tail reaches impossible weights
    return weeks, NEWBORN.from_z(z, weeks, male), male


def test_recovers_the_chart_that_births_were_simulated_from():
    weeks, grams, male = simulate_births(20_000, 0)
    chart = GrowthChart.from_cohort(weeks, grams, male=male)
    grid = [[[10]], [[50]], [[90]]], np.arange(35, 42)[:, None], [0, 1]
    # The fit has one factor for sex, whereas the chart's changes with age and centile.
    fitted, true = chart.cutoff(*grid), NEWBORN.cutoff(*grid)
    assert_allclose(fitted.mean(axis=-1), true.mean(axis=-1), rtol=0.02)
    assert_allclose(fitted[1, 4, 1] / fitted[1, 4, 0], true[1, 4, 1] / true[1, 4, 0], rtol=0.01)


def test_recovers_a_fetal_chart_over_all_of_pregnancy():
    rng = np.random.default_rng(1)
    truth, weeks = GrowthChart("who_2017"), rng.uniform(14, 40, 10_000)
    chart = GrowthChart.from_cohort(
        weeks, truth.from_z(rng.normal(size=10_000), weeks), measure="efw"
    )
    grid = [[10], [50], [90]], np.arange(15, 40)
    assert_allclose(chart.cutoff(*grid), truth.cutoff(*grid), rtol=0.02)


@pytest.mark.parametrize(("n", "tolerance"), [(40, 0.04), (150, 0.015), (800, 0.007)])
def test_a_tenth_of_new_births_lie_beyond_each_cutoff(n, tolerance):
    weeks, grams, male = simulate_births(10_000, 999)
    shares = []
    for seed in range(40):
        *pairs, boys = simulate_births(n, seed)
        chart = GrowthChart.from_cohort(*pairs, male=boys, ga_range=(33, 43))
        low, high = chart.cutoff([[10], [90]], weeks, male)
        shares.append([np.mean(grams < low), np.mean(grams > high)])
    assert_allclose(np.mean(shares, axis=0), 0.1, 0, tolerance)


@pytest.mark.parametrize(
    ("file", "ga", "size", "measure"),
    [
        ("north_carolina_births", "ga_delivery_weeks", "birth_weight_g", "birth_weight"),
        ("chitty_abdominal_circumference", "ga_weeks", "ac_mm", "ac"),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.InvalidValueWarning")
def test_held_out_centiles_of_real_data_are_uniform(shared, file, ga, size, measure):
    data = pd.read_csv(shared(f"data/{file}.csv")).dropna(subset=[ga, size])
    weeks, sizes = data[ga].to_numpy(), data[size].to_numpy()
    centiles = np.empty(len(data))
    for train, test in KFold(5, shuffle=True, random_state=0).split(data):
        chart = GrowthChart.from_cohort(
            weeks[train], sizes[train], measure=measure, ga_range=(12, 46)
        )
        centiles[test] = chart.centile(sizes[test], weeks[test])
    for half in (weeks < np.median(weeks), weeks >= np.median(weeks)):
        shares = np.mean(centiles[half] < [[10], [50], [90]], axis=1)
        errors = np.sqrt(np.array([0.09, 0.25, 0.09]) / half.sum())
        assert (abs(shares - [0.1, 0.5, 0.9]) < 3 * errors).all()


def test_misdated_births_barely_move_the_median():
    weeks, grams, _ = simulate_births(2000, 2)
    slipped = np.where(np.arange(2000) < 20, grams / 2.5, grams)
    clean, dirty = (GrowthChart.from_cohort(weeks, g).value([36, 38, 40]) for g in (grams, slipped))
    assert_allclose(dirty, clean, rtol=0.01)


def test_order_blanks_and_storage_change_nothing():
    weeks, grams, male = simulate_births(300, 3)
    chart = GrowthChart.from_cohort(weeks, grams, male=male)
    other = GrowthChart.from_cohort(
        [None, *weeks[::-1]], [3000, *grams[::-1]], male=[1, *male[::-1]]
    )
    pd.testing.assert_frame_equal(other.table, chart.table)
    restored = GrowthChart(chart.table, "birth_weight")
    assert_allclose(restored.cutoff(90, weeks, male), chart.cutoff(90, weeks, male))
    girl, unknown, boy = chart.cutoff(50, 40, [0, np.nan, 1])
    assert girl < unknown < boy


@pytest.mark.parametrize("ages", [[40], [39, 40], [37, 38, 39, 40, 41]])
@pytest.mark.parametrize("n", [20, 600])
def test_few_distinct_ages_and_rounded_weights(ages, n):
    rng = np.random.default_rng(4)
    weeks = rng.choice(ages, n)
    grams = np.round(rng.normal(3400 + 150 * (weeks - 40), 400), -2)
    chart = GrowthChart.from_cohort(weeks, grams, ga_range=(36, 42))
    cutoffs = chart.cutoff([[10], [50], [90]], np.arange(36, 43))
    assert ((cutoffs > 1200) & (cutoffs < 6000)).all()


@pytest.mark.parametrize("seed", range(10))
def test_extrapolated_medians_never_fall_towards_term(seed):
    weeks, grams, _ = simulate_births(60, seed)
    chart = GrowthChart.from_cohort(weeks, grams, ga_range=(22, 44))
    assert (np.diff(chart.cutoff(50, [22, 28, 32])) > 0).all()


def test_refusals():
    weeks, grams, _ = simulate_births(30, 5)
    with pytest.raises(ValueError, match="needs 20"):
        GrowthChart.from_cohort(weeks[:19], grams[:19])
    with pytest.raises(ValueError, match="do not vary"):
        GrowthChart.from_cohort(weeks, 3000)
    with pytest.raises(ValueError, match="ga_range"):
        GrowthChart.from_cohort(weeks, grams, ga_range=(168, 300))
    with pytest.raises(ValueError, match="kg"):
        GrowthChart.from_cohort(weeks, grams / 1000)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("slips", [[-4, -3, 3, 4], [4, 6, 8, 10]])
def test_misdated_scans_do_not_bend_a_chart(slips, seed):
    rng = np.random.default_rng(seed)
    weeks, truth = rng.uniform(11, 14, 1000), GrowthChart("intergrowth_2014", "crl")
    crl = truth.value(weeks) * np.exp(rng.normal(0, 0.05, 1000))
    misdated = weeks + np.append(rng.choice(slips, 50), np.zeros(950))
    clean, dirty = (GrowthChart.from_cohort(w, crl, measure="crl") for w in (weeks, misdated))
    grid = [[3], [50], [97]], [11.2, 12.5, 13.8]
    assert_allclose(dirty.cutoff(*grid), clean.cutoff(*grid), rtol=0.02)
    assert dirty.outliers[:50].mean() > 0.9
    assert dirty.outliers[50:].mean() < 0.01
    assert (dirty.table.diff()[1:] >= 0).all(axis=None)


def test_real_scans_are_seldom_outliers(shared):
    scans = pd.read_csv(shared("data/chennai_fetal_growth.csv"))
    for size in ("hc_mm", "ac_mm", "fl_mm"):
        assert GrowthChart.from_cohort(scans["ga_weeks"], scans[size]).outliers.mean() < 0.02


def test_the_measure_comes_from_the_datas_name():
    rng = np.random.default_rng(6)
    weeks = rng.uniform(20, 40, 200)
    ac = GrowthChart("who_2017", "ac").value(weeks, z=rng.normal(size=200))
    expected = GrowthChart.from_cohort(weeks, ac, measure="ac").table
    for name, values in {"ac_mm": ac, "Abdominal circumference (cm)": ac / 10}.items():
        chart = GrowthChart.from_cohort(weeks, pd.Series(values, name=name))
        assert chart.measure == "ac"
        assert_allclose(chart.table, expected)
    with pytest.raises(ValueError, match="measure='ac'"):
        GrowthChart.from_cohort(weeks, ac)
    with pytest.raises(ValueError, match="named after 'ac'"):
        GrowthChart("who_2017").centile(pd.Series(ac, name="ac_mm"), weeks)
