"""Charts on tables as hospitals export them, and options that must not be ignored."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from sklearn_prenatal import CentileTransformer
from sklearn_prenatal.exceptions import UnitError
from sklearn_prenatal.standards import GrowthChart

CODES = {1: "male", 2: "female"}
BIRTHS = pd.DataFrame({"ga_delivery": [33, 40], "birth_weight": [1400, 2780], "sex": ["M", "F"]})
NEWBORN = GrowthChart("intergrowth_newborn")
EXPECTED = NEWBORN.zscore([1400, 2780], [33, 40], sex=["M", "F"])
SCANS = pd.DataFrame({"ga_1": [22.0, 24], "efw_1": [480, 650], "ga_2": [30, 32], "efw_2": 1600})


def birth_scores(X, chart="intergrowth_newborn", **options):
    return CentileTransformer(chart, **options).fit_transform(X)["birth_weight_z"]


def test_ordinary_headers():
    typed = BIRTHS.set_axis(["GA at delivery", "Birthweight", "Gender"], axis=1)
    assert_allclose(birth_scores(typed), EXPECTED)


@pytest.mark.parametrize(
    ("names", "resembled"), [({"sex": "sex_cd"}, "sex"), ({"fl": "FL_Rt"}, "fl")]
)
def test_near_misses(names, resembled):
    X = pd.DataFrame({"ga": [30], "efw": [1500], "fl": [57], "sex": ["M"]})
    typed = X.rename(columns=names)
    with pytest.raises(ValueError, match=f"resembles '{resembled}'"):
        CentileTransformer("who_2017").fit(typed)
    mapped = CentileTransformer("who_2017", columns={names[resembled]: resembled})
    expected = CentileTransformer("who_2017").fit_transform(X)
    assert_frame_equal(mapped.fit_transform(typed).iloc[:, 4:], expected.iloc[:, 4:])


def test_ages_from_zoned_dates_across_a_clock_change():
    lmp = pd.Series(pd.to_datetime(["2024-11-01", "2024-09-01"]))
    born = (lmp + pd.to_timedelta([231, 280], unit="D")).dt.tz_localize("Europe/London")
    lmp = lmp.dt.tz_localize("Europe/London")
    assert (born - lmp)[0] == pd.Timedelta(days=230, hours=23)
    dated = BIRTHS.drop(columns="ga_delivery").assign(lmp=lmp, delivery_date=born)
    assert_allclose(birth_scores(dated), EXPECTED)
    assert_allclose(birth_scores(BIRTHS.assign(ga_delivery=born - lmp)), EXPECTED)
    assert_allclose(NEWBORN.zscore(BIRTHS["birth_weight"], born - lmp, sex=["M", "F"]), EXPECTED)


def test_scans_dated_in_a_later_table():
    model = CentileTransformer().fit(SCANS)
    due = pd.Timestamp("2025-10-01")
    dates = {
        f"scan_date_{n}": due - pd.to_timedelta(280 - 7 * SCANS[f"ga_{n}"], unit="D") for n in "12"
    }
    dated = SCANS.filter(like="efw").assign(edd=due, **dates)
    expected = model.transform(SCANS).filter(like="_z_")
    assert_frame_equal(model.transform(dated).filter(like="_z_"), expected)
    assert_frame_equal(CentileTransformer().fit_transform(dated).filter(like="_z_"), expected)


def test_more_visits_than_at_fit():
    longer = SCANS.assign(ga_3=36, efw_3=2500.0).astype(float)
    model = CentileTransformer().fit(SCANS)
    scored = model.transform(longer)
    assert_frame_equal(scored, CentileTransformer().fit_transform(longer))
    assert_frame_equal(model.inverse_transform(scored), longer)
    with pytest.raises(ValueError, match="max_visits"):
        model.set_output(transform="pandas").transform(longer)


def test_crown_rump_lengths_in_centimetres():
    X = pd.DataFrame({"ga": ["11+2", "12+3", "13+6"], "crl": [4.5, 6.0, 8.4]})
    with pytest.raises(UnitError, match="cm"):
        CentileTransformer("intergrowth_2014").fit_transform(X)
    with pytest.raises(UnitError, match="cm"):
        GrowthChart("intergrowth_2014", "crl").centile(X["crl"], X["ga"])


def test_an_array_of_births():
    model = CentileTransformer("fmf_2018", measures="birth_weight")
    X = np.array([[40, 3500.0, 7]])
    expected = GrowthChart("fmf_2018", "birth_weight").zscore(3500, 40)
    assert_allclose(model.fit_transform(X), [[40, expected, 7]])
    assert_allclose(model.inverse_transform(model.transform(X)), X)


@pytest.mark.parametrize(
    "options",
    [
        {"sex_codes": CODES},
        {"chart_params": {"sex_codes": CODES}},
        {"chart": NEWBORN, "sex_codes": CODES},
        {"chart": GrowthChart("intergrowth_newborn", sex_codes=CODES)},
    ],
)
def test_sex_codes_are_used_wherever_they_are_given(options):
    coded = BIRTHS.assign(sex=[1, 2])
    assert_allclose(birth_scores(coded, **options), EXPECTED)
    assert (
        CentileTransformer(**{"chart": "intergrowth_newborn"} | options)
        .fit(coded)
        .get_chart()
        .sex_codes
        == CODES
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sex_codes": CODES, "chart_params": {"sex_codes": {1: "F", 2: "M"}}}, "Give it once"),
        ({"chart_params": {"ga_format": "weeks.days"}}, "own ga_format"),
        ({"chart": GrowthChart("fmf_2018", "birth_weight", ga_format="weeks.days")}, "ga_format"),
        ({"chart": NEWBORN, "chart_params": {"unknown_sex": "average"}}, "its own options"),
        ({"chart": NEWBORN, "chart_columns": {"cv": "cv"}}, "its own options"),
        ({"chart_params": {"cv": 0.1}, "chart_columns": {"cv": "cv"}}, "in both"),
        ({"chart_params": {"cv": 0.1}}, "no option 'cv'"),
    ],
)
def test_an_option_without_effect_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        birth_scores(BIRTHS, **options)
