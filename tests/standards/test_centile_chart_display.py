"""CentileChartDisplay."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

from sklearn_prenatal import CentileTransformer
from sklearn_prenatal.plots import CentileChartDisplay
from sklearn_prenatal.standards import GrowthChart

X = pd.DataFrame(
    {
        "ga_1": ["24+0", "22+0"],
        "efw_kg_1": [0.65, 0.5],
        "ga_2": [28, 30],
        "efw_2": [None, 1500],
        "ga_3": [34, 36],
        "efw_3": [1900, 2800],
        "sex": ["F", "f"],
    },
    index=[r"$\bad$", "_second"],
)


def test_curves_are_those_of_the_shared_sex():
    display = CentileChartDisplay.from_chart("who_2017", X, centiles=[10, 90])
    weeks, grams = display.lines_[0].get_data()
    assert_allclose(grams, GrowthChart("who_2017").value(weeks, centile=10, sex="F"))
    assert display.ax_.get_title() == "WHO (2017), girls"


def test_a_missed_visit_leaves_no_gap_and_ids_stay_text():
    display = CentileChartDisplay.from_chart("who_2017", X)
    assert_allclose(display.ax_.lines[5].get_xydata()[[0, 8]], [[24, 650], [34, 1900]])
    assert len(display.ax_.get_legend().get_texts()) == 2
    display.figure_.canvas.draw()


def test_a_cohort_is_one_collection():
    display = CentileChartDisplay.from_chart("hadlock_1991", pd.concat([X] * 50))
    assert len(display.ax_.lines) == 6
    assert display.ax_.get_legend() is None


def test_chart_without_pooled_curves():
    display = CentileChartDisplay.from_chart("intergrowth_newborn")
    assert display.curves[50].iloc[16 * 7] == pytest.approx((3384 + 3260) / 2, abs=1)
    assert "mean of boys and girls" in display.ax_.get_title()


def test_from_estimator():
    table = X.assign(origin=["asian", "white"])
    model = CentileTransformer("nichd_2015", chart_columns={"group": "origin"}).fit(table)
    display = CentileChartDisplay.from_estimator(model, table.assign(origin="asian"))
    assert np.round(display.curves[50].iloc[-1]) == 3434
    with pytest.raises(ValueError, match="share each option"):
        CentileChartDisplay.from_estimator(model, table)


@pytest.mark.parametrize(
    ("chart", "measure", "label"),
    [
        ("who_2017", "ac", "Abdominal circumference (mm)"),
        ("fmf_2018", "efw", "Estimated fetal weight (g)"),
        ("gomez_2008", "uta_pi", "Mean uterine artery pulsatility index"),
        ("ciobanu_2019", "cpr", "Cerebroplacental ratio"),
    ],
)
def test_axes_are_in_words_and_nothing_is_overprinted(chart, measure, label):
    sizes = GrowthChart(chart, measure).value([24, 36], z=np.linspace(-2, 2, 6)[:, None])
    scans = pd.DataFrame(sizes, columns=[f"{measure}_1", f"{measure}_2"]).assign(ga_1=24, ga_2=36)
    centiles = [1, 3, 5, 10, 50, 90, 95, 97, 99]
    display = CentileChartDisplay.from_chart(chart, scans, measure=measure, centiles=centiles)
    ax = display.ax_
    display.figure_.canvas.draw()
    assert ax.get_ylabel() == label
    assert [text.get_text() for text in ax.texts[:4]] == ["1st", "3rd", "5th", "10th"]
    boxes = [*map(Text.get_window_extent, ax.texts), ax.get_legend().get_window_extent()]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    drawn = ax.transData.transform(np.vstack([line.get_xydata() for line in ax.lines]))
    assert not any(box.count_contains(drawn) for box in boxes)
