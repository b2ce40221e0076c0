"""The Doppler references, and charts of a user's own measure."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal import CentileTransformer
from sklearn_prenatal.exceptions import ExtrapolationWarning
from sklearn_prenatal.standards import GrowthChart

CEREBELLUM = pd.DataFrame(  # made up
    {"ga": [20, 30], "5th centile": [18, 33], "Median": [20, 37], "95th": [22, 41]}
)


@pytest.fixture
def published(shared):
    cells = pd.read_csv(shared("reference/standards/check_doppler.csv"))
    cells["index"] = cells["index"].replace("ua_sd_ratio", "ua_sd")
    return cells.set_index(["reference", "index", "ga_days", "quantity"])["value"].unstack()


@pytest.mark.parametrize(
    ("name", "measure", "tolerance"),
    [
        *[("intergrowth_2020", measure, 0.005) for measure in ("ua_pi", "ua_ri", "ua_sd")],
        ("ciobanu_2019", "mca_pi", 0.01),
        ("ciobanu_2019", "cpr", 0.01),
        ("gomez_2008", "uta_pi", 0.017),
    ],
)
def test_published_centiles(published, name, measure, tolerance):
    table = published.loc[name, measure].filter(regex=r"^p\d").dropna(axis=1)
    centiles = [float(column[1:]) for column in table]
    assert table.size >= 66
    found = GrowthChart(name, measure).cutoff(centiles, table.index.to_numpy()[:, None] / 7)
    assert_allclose(found, table, 0, tolerance)


@pytest.mark.parametrize("measure", ["ua_pi", "mca_pi", "cpr"])
def test_published_medians_and_spreads(published, measure):
    table = published.loc["ciobanu_2019", measure]
    median, above = GrowthChart("ciobanu_2019", measure).from_z([[0], [1]], table.index / 7)
    assert_allclose(median, table["median"], 0, 0.0007)
    assert_allclose(np.log10(above / median), table["sd_log10"], 0, 0.0003)


def test_worked_values():
    assert GrowthChart("ciobanu_2019", "ua_pi").value(30) == pytest.approx(1.6473 - 0.003005 * 210)
    assert GrowthChart("gomez_2008").value(20, centile=95) == pytest.approx(1.61, abs=0.017)
    assert GrowthChart("ciobanu_2019", "cpr").centile(1.43, "33+3") == pytest.approx(5, abs=0.2)


def test_a_table_with_ordinary_headers():
    X = pd.DataFrame({"GA": ["30+3"], "Umbilical artery PI": [1.007], "MCA PI": [1.924]})
    scored = CentileTransformer("ciobanu_2019", output="centile").fit_transform(X)
    assert_allclose(scored[["ua_pi_centile", "mca_pi_centile"]], 50, 0, 0.2)


def test_a_measure_of_ones_own():
    chart = GrowthChart(CEREBELLUM, "TCD")
    assert_allclose(chart.centile([18, 37], [20, 30]), [5, 50])
    X = pd.DataFrame({"ga_1": [20], "TCD_1": [22], "ga_2": [30], "TCD_2": [33]})
    scored = CentileTransformer(chart, output="centile").fit_transform(X)
    assert_allclose(scored[["tcd_centile_1", "tcd_centile_2"]], [[95, 5]])


@pytest.mark.parametrize("name", ["hadlock_1991", "who_2017"])
def test_beyond_its_end_a_chart_names_itself_and_a_longer_one(name):
    message = rf"'{name}' gives NaN .* to 40\+0 weeks \('fmf_2018' covers 20\+0 to 42\+6 weeks\)"
    with pytest.warns(ExtrapolationWarning, match=message):
        assert np.isnan(GrowthChart(name).centile(3500, "40+3"))
    with pytest.warns(ExtrapolationWarning, match=message):
        CentileTransformer(name).fit_transform(pd.DataFrame({"ga": ["40+3"], "efw": [3500]}))


def test_a_doppler_chart_points_to_another():
    with pytest.warns(ExtrapolationWarning, match="'ciobanu_2019' covers"):
        GrowthChart("intergrowth_2020", "ua_pi").centile(1.2, 22)
