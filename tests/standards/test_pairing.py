"""A chart scores only weights by the formula that it was made for."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import CentileTransformer, EFWTransformer
from sklearn_prenatal.exceptions import FallbackWarning
from sklearn_prenatal.fetal import centile_crossing, growth_restriction, growth_velocity
from sklearn_prenatal.plots import CentileChartDisplay
from sklearn_prenatal.standards import GrowthChart

SCAN = pd.DataFrame({"ga": [32.0], "bpd": [78.2], "hc": [282.4], "ac": [256.6], "fl": [58.3]})
USES = [
    lambda X, chart: CentileTransformer(chart).fit_transform(X),
    lambda X, chart: CentileChartDisplay.from_chart(chart, X),
    growth_restriction,
    growth_velocity,
    centile_crossing,
]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    ("formula", "chart", "own"),
    [
        ("auto", "intergrowth_2017", "intergrowth_2017_hc_ac"),
        ("intergrowth_2017_hc_ac", "intergrowth_2020", "hadlock_1985_hc_ac_fl"),
        ("shepard_1982_bpd_ac", "who_2017", "hadlock_1985_hc_ac_fl"),
        ("hadlock_1985_ac_fl", "fmf_2018", "hadlock_1985_hc_ac_fl"),
    ],
)
def test_another_formula_is_refused_wherever_a_chart_is_used(use, formula, chart, own):
    X = EFWTransformer(formula).fit_transform(SCAN)
    with pytest.raises(ValueError, match=rf"EFWTransformer\('{own}'\)"):
        use(X, chart)
    use(X, GrowthChart(chart, efw_formula="any"))
    use(EFWTransformer(own).fit_transform(SCAN), chart)


def test_a_machines_rounded_weights_are_told_apart():
    exported = EFWTransformer().fit_transform(SCAN).round()
    assert np.isfinite(CentileTransformer("who_2017").fit_transform(exported)["efw_z"]).all()
    with pytest.raises(ValueError, match="differ from that formula's"):
        CentileTransformer("intergrowth_2017").fit(exported)


def test_without_a_head_circumference():
    X = SCAN.drop(columns="hc")
    with pytest.warns(FallbackWarning, match="stands in"):
        make_pipeline(EFWTransformer(), CentileTransformer()).fit(X)
    with pytest.raises(ValueError, match="are by 'hadlock_1985_bpd_ac_fl'"):
        make_pipeline(EFWTransformer(), CentileTransformer("intergrowth_2017")).fit(X)


def test_without_weights_the_charts_own_formula_is_used():
    grams = EFWTransformer("intergrowth_2017_hc_ac").fit_transform(SCAN)["efw"]
    expected = GrowthChart("intergrowth_2017").centile(grams, 32)
    assert_allclose(centile_crossing(SCAN, "intergrowth_2017")["centile_to"], expected)


def test_a_chart_of_ones_own_may_name_its_formula():
    table = pd.DataFrame({"ga": [30, 34], "p10": [1250, 1900], "p90": [1800, 2750]})
    chart = GrowthChart(table, "efw", efw_formula="shepard_1982_bpd_ac")
    with pytest.raises(ValueError, match="made for weights by 'shepard_1982_bpd_ac'"):
        make_pipeline(EFWTransformer(), CentileTransformer(chart)).fit(SCAN)
    with pytest.raises(ValueError, match="efw_formula"):
        GrowthChart(table, "efw", efw_formula="shepard")
