"""What every chart does, and what it refuses."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal.exceptions import (
    ExtrapolationWarning,
    InvalidValueError,
    InvalidValueWarning,
    MissingDataWarning,
    UnitError,
)
from sklearn_prenatal.standards import GrowthChart, growth_charts

OPTIONS = {"": {}, "group": {"group": "Asian"}, "term_weight": {"term_weight": 3400}}
CHARTS = [
    GrowthChart(name, measure, unknown_sex="average", **OPTIONS[needs])
    for (name, measure), needs in growth_charts()["needs"].items()
]
TYPED = pd.DataFrame(
    {"ga": [36, 40], "P10": [2200, 2900], "p50": [2700, 3400], "p90": [3200, 4000]}
)


@pytest.mark.parametrize("chart", CHARTS, ids=repr)
def test_both_directions_agree(chart):
    rng = np.random.default_rng(0)
    highest = 3.6 if chart.measure == "ua_sd" else 5  # its equation gives no z above 3.63
    weeks, z = rng.uniform(*chart.ga_range, 300), rng.uniform(-3, highest, 300)
    male = rng.choice([0, 1, np.nan], 300)
    sizes = chart.from_z(z, weeks, male)
    assert_allclose(chart.to_z(sizes, weeks, male), z, 0, 1e-7)
    assert_allclose(pickle.loads(pickle.dumps(chart)).from_z(z[7], weeks[7], male[7]), sizes[7])


@pytest.mark.parametrize("chart", CHARTS, ids=repr)
def test_centiles_never_cross_and_end_with_the_range(chart):
    first, last = chart.ga_range
    weeks = np.linspace(first, last, 60)[:, None]
    for male in (0, 1, None):
        assert (np.diff(chart.from_z(np.linspace(-3, 3, 61), weeks, male)) > 0).all()
    assert np.isnan(chart.cutoff(50, [first - 0.1, last + 0.1, np.nan, np.inf])).all()
    assert np.isnan(chart.to_z([np.nan, 0, -1], first)).all()


def test_who_interpolates_against_the_centile():
    p10, p25, middle = GrowthChart("who_2017").value(30, centile=[10, 25, 17.5])
    assert middle == pytest.approx(np.sqrt(p10 * p25))


def test_far_tails_stay_finite():
    assert -8 < GrowthChart("intergrowth_newborn").zscore(900, 40, sex="F") < -4
    assert -12 < GrowthChart("who_2017").zscore(1200, 40) < -4


def test_one_warning_gives_each_cause():
    chart = GrowthChart("intergrowth_newborn")
    causes = r"1 of 'birth_weight' outside 24\+0 to 42\+6.*1 .* gestational age; 1 .* without a sex"
    with pytest.warns(ExtrapolationWarning, match=causes) as caught:
        z = chart.zscore(
            [3384] * 4 + [None], [43, None, 40, 40, 50 - 7], sex=["M", "M", "", "M", "M"]
        )
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert_allclose(z, [np.nan, np.nan, np.nan, 0, np.nan], 0, 0.01)


def test_last_day_rounded_to_two_decimals_is_inside():
    assert np.isfinite(GrowthChart("fmf_2018").value(42.86))


def test_ages_are_not_floored():
    chart = GrowthChart("hadlock_1991")
    assert chart.value("30+3") == chart.value(30 + 3 / 7) > chart.value(30.3)
    assert GrowthChart("hadlock_1991", ga_format="weeks.days").value(30.3) == chart.value("30+3")


@pytest.mark.parametrize(
    ("measure", "size", "ga", "unit"),
    [("efw", 3.2, 39, "kg"), ("efw", 3200, 273, "days"), ("ac", 33.5, 39, "cm")],
)
def test_wrong_units_are_named(measure, size, ga, unit):
    with pytest.raises(UnitError, match=unit):
        GrowthChart("who_2017", measure).centile(size, ga)


def test_impossible_size_leaves_other_rows_alone():
    chart = GrowthChart("who_2017")
    with pytest.warns(InvalidValueWarning, match="1 in 'efw'"):
        centiles = chart.centile([0, 3200, 3300], 39)
    assert_allclose(centiles, [np.nan, *chart.centile([3200, 3300], 39)])


def test_sex():
    chart = GrowthChart("intergrowth_newborn")
    with pytest.raises(ValueError, match="needs the sex"):
        chart.value(40)
    with pytest.raises(InvalidValueError, match="registries"):
        chart.value(40, sex=1)
    with pytest.raises(InvalidValueError, match="1, 0 or NaN"):
        chart.cutoff(90, 40, 2)
    both = GrowthChart("intergrowth_newborn", sex_codes={1: "M", 2: "F"}).value(40, sex=[1, 2])
    assert_allclose(both, chart.value(40, sex=[" MALE", "f"]))
    averaged = GrowthChart("intergrowth_newborn", unknown_sex="average")
    assert averaged.value(40) == pytest.approx(both.mean())
    assert GrowthChart("hadlock_1991").value(40, sex=7) > 0


def test_blank_group_is_never_guessed():
    with pytest.warns(MissingDataWarning, match="without a group"):
        sizes = GrowthChart("nichd_2015", group=["white", None]).value(15)
    assert_allclose(sizes, [113, np.nan])


def test_series_in_series_out():
    grams = pd.Series([3200, None], index=["a", "b"], dtype="Int64")
    chart = GrowthChart("who_2017")
    result = chart.centile(grams, pd.Series(["39+0", "38+1"], index=grams.index))
    assert result.index.equals(grams.index)
    assert_allclose(result, chart.centile(pl.Series([3200, None]), pl.Series([39.0, 38.0])))
    with pytest.raises(ValueError, match="different indexes"):
        chart.centile(grams, pd.Series([39, 38], index=["b", "a"]))
    with pytest.raises(ValueError, match="different indexes"):
        GrowthChart("nichd_2015", group=pd.Series(["white", "asian"], ["b", "a"])).zscore(grams, 39)
    assert chart.centile([], []).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["WHO"], {}, "who_2017"),
        (["hadlock_1991", "birth_weight"], {}, "intergrowth_newborn"),
        (["intergrowth_2014"], {}, "Name the measure"),
        (["nichd_2015"], {}, "needs the option 'group'"),
        (["nichd_2015"], {"group": "other"}, "must be one of"),
        (["who_2017"], {"cv": 0.1}, "no option 'cv'"),
        (["hadlock_1991"], {"cv": 13.3}, "a fraction"),
        (["gardosi_1995"], {"term_weight": 3.4}, "grams"),
        (["who_2017"], {"unknown_sex": "male"}, "unknown_sex"),
        ([TYPED], {}, "measure must be"),
        ([TYPED[["ga", "p50"]], "efw"], {}, "centiles such as"),
        ([TYPED.assign(p50=[2100, 3400]), "efw"], {}, "Row 0"),
        ([TYPED.assign(ga=40), "efw"], {}, "more than one row"),
        ([TYPED.assign(sex="M"), "efw"], {}, "both sexes"),
        ([TYPED / [1, 1000, 1000, 1000], "birth_weight"], {}, "in g"),
    ],
)
def test_bad_charts(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        GrowthChart(*arguments, **options)


@pytest.mark.parametrize("levels", [{"centile": 0}, {"centile": 100}, {"centile": 50, "z": 0}])
def test_bad_levels(levels):
    with pytest.raises(ValueError, match="centile"):
        GrowthChart("who_2017").value(30, **levels)


def test_typed_table_is_interpolated():
    chart = GrowthChart(TYPED[::-1], "birth_weight")
    assert chart.ga_range == (36, 40)
    assert_allclose(chart.value(40, centile=[10, 50, 90]), [2900, 3400, 4000])
    assert chart.centile(np.sqrt(2200 * 2900), 38) == pytest.approx(10)
    assert chart.value(40, centile=3) < 2900
