"""Growth restriction, velocity and centile crossing, on made-up pregnancies."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from sklearn_prenatal import pivot_scans
from sklearn_prenatal.exceptions import ExtrapolationWarning, MissingDataWarning
from sklearn_prenatal.fetal import centile_crossing, growth_restriction, growth_velocity
from sklearn_prenatal.standards import GrowthChart

CHARTS = {
    "efw": GrowthChart("intergrowth_2020"),
    "ac": GrowthChart("intergrowth_2014", "ac"),
    "ua_pi": GrowthChart("ciobanu_2019", "ua_pi"),
    "cpr": GrowthChart("ciobanu_2019", "cpr"),
    "uta_pi": GrowthChart("gomez_2008"),
}
NORMAL = {"ua_pi": 50, "uta_pi": 50, "cpr": 50}
YES, NO, OPEN = "restricted", "not restricted", "indeterminate"


def scan(ga, **centiles):
    """A scan whose charted measures lie at these centiles."""
    values = {m: float(CHARTS[m].cutoff(c, ga)) for m, c in centiles.items() if m in CHARTS}
    return {"ga": ga} | centiles | values


def pregnancy(*scans):
    return pd.DataFrame([{f"{m}_{n}": v for n, s in enumerate(scans, 1) for m, v in s.items()}])


@pytest.mark.parametrize(
    ("scans", "status"),
    [
        ([scan(28, efw=2.9)], YES),
        ([scan(28, efw=40, ac=2.9)], YES),
        ([scan(28, efw=3, **NORMAL)], NO),
        ([scan(28, efw=60, ua_edf="Absent")], YES),
        ([scan(28, ua_edf=" reversed")], YES),
        ([scan(28, efw=60, ua_ri=1.0)], YES),
        ([scan(28, efw=60, ua_edf="present")], NO),
        ([scan(28, efw=60)], OPEN),
        ([scan(28, efw=9, uta_pi=96)], YES),
        ([scan(28, efw=9, ua_pi=96)], YES),
        ([scan(28, efw=9, ua_pi=95, uta_pi=95)], NO),
        ([scan(28, efw=9, ua_pi=50)], OPEN),
        ([scan(28, **NORMAL)], OPEN),
        ([scan(31 + 6 / 7, efw=9, **NORMAL | {"cpr": 1})], NO),
        ([scan(32, efw=9, **NORMAL | {"cpr": 1})], YES),
        ([scan(36, efw=9, ua_edf="absent")], YES),
        ([scan(36, efw=9, **NORMAL)], OPEN),
        ([scan(36, efw=60)], NO),
        ([scan(24, efw=20), scan(36, efw=9, **NORMAL | {"uta_pi": 99})], NO),
        ([scan(24, efw=20), scan(36, efw=20, ua_pi=99, cpr=1)], NO),
        ([scan(24, efw=60), scan(36, efw=9)], YES),
        ([scan(24, efw=59), scan(36, efw=9, **NORMAL)], NO),
        ([scan(24, ac=90), scan(30, ac=60), scan(36, ac=30, cpr=4)], YES),
        ([scan(24, efw=2), scan(36, efw=60)], YES),
        ([scan(28, efw=5), scan(36, efw=60)], OPEN),
        ([scan(24, efw=50, **NORMAL), scan(36)], OPEN),
        ([scan(12, ua_edf="absent"), scan(36, efw=60)], NO),
        ([scan(16, ac=50, ua_edf="present")], OPEN),
    ],
)
def test_the_delphi_definition(scans, status):
    assert growth_restriction(pregnancy(*scans))["status"].tolist() == [status]
    assert growth_restriction(pregnancy(*scans[::-1]))["status"].tolist() == [status]


@pytest.mark.parametrize("ga", [29, 35])
def test_a_blank_never_turns_restriction_into_reassurance(ga):
    levels = {"efw": [1, 6, 30, 70], "ua_pi": [50, 99], "uta_pi": [50, 99], "cpr": [1, 50]}
    X = pd.concat(
        pregnancy(scan(22, efw=first), scan(ga, ua_edf=flow, **dict(zip(levels, at, strict=True))))
        for first, flow, *at in product([20, 95], ["present", "absent"], *levels.values())
        if flow == "present" or at[1] == 99
    ).reset_index(drop=True)
    whole = growth_restriction(X)["restricted"]
    assert whole.notna().all()
    assert 0 < whole.mean() < 1
    rng = np.random.default_rng(0)
    for _ in range(10):
        blanks = (rng.random(X.shape) < 0.3) & ~X.columns.str.startswith("ga")
        partial = growth_restriction(X.mask(blanks))["restricted"].dropna()
        assert (partial == whole[partial.index]).all()


def test_the_criteria_in_words_and_columns():
    X = pregnancy(scan(24, efw=70), scan(34, efw=8), scan(37, efw=1)).set_axis(["P1"])
    row = growth_restriction(X).loc["P1"]
    assert row[["restricted", "onset", "ga"]].tolist() == [True, "late", 34]
    assert row["criteria_met"] == (
        "AC or EFW below the 10th centile; a fall of more than two quartiles"
    )
    assert row["not_assessed"] == (
        "umbilical artery PI above the 95th centile; cerebroplacental ratio below the 5th centile"
    )
    assert row["size_below_3rd"] is np.False_
    assert row["cpr_below_5th"] is pd.NA


def test_a_clinics_export():
    scans = pd.DataFrame(
        {
            "Patient ID": ["A", "A", "B"],
            "Scan date": ["14/07/2025", "25/08/2025", "25/08/2025"],
            "EDD": "06/10/2025",
            "Estimated fetal weight (g)": [1050, 1880, 1880],
            "Umbilical artery PI": [1.0, 1.1, 0.9],
            "MCA PI": [None, 1.3, 1.9],
            "End diastolic flow": ["Present", "present", None],
        }
    )
    with pytest.raises(ValueError, match="pivot_scans"):
        growth_restriction(scans)
    X = pivot_scans(scans, id="Patient ID")
    before = X.copy()
    result = growth_restriction(X)
    assert result["status"].to_dict() == {"A": YES, "B": OPEN}
    assert result["cpr_below_5th"].tolist() == [True, False]
    assert_frame_equal(X, before)


def test_a_scan_that_cannot_be_scored_leaves_it_open():
    normal = scan(36, efw=60, **NORMAL)
    with pytest.warns(ExtrapolationWarning, match="'fmf_2018' covers"):
        late = growth_restriction(pregnancy(normal, {"ga": 41.5, "efw": 2400}))
    with pytest.warns(MissingDataWarning, match="without a gestational age"):
        undated = growth_restriction(pregnancy(normal, {"ga": np.nan, "efw": 1500}))
    assert late["status"][0] == undated["status"][0] == OPEN
    assert undated["not_assessed"][0] == "a scan has no usable gestational age"
    longer = growth_restriction(pregnancy(normal, {"ga": 41.5, "efw": 2400}), "fmf_2018")
    assert longer["status"][0] == YES


def test_a_chart_for_each_measure():
    X = pregnancy(scan(30, efw=8, ua_pi=80, uta_pi=50))
    own = GrowthChart(pd.DataFrame({"ga": [20, 40], "p50": 0.8, "p95": 1.0}), "ua_pi")
    assert growth_restriction(X)["status"][0] == NO
    assert growth_restriction(X, {"ua_pi": own})["status"][0] == YES


@pytest.mark.parametrize(
    ("columns", "chart", "message"),
    [
        ({"ua_edf": "yes"}, "who_2017", "'present', 'absent' or 'reversed'"),
        ({"AEDF": "absent"}, "who_2017", "resembles 'ua_edf'"),
        ({"uta_pi_left": 1.9}, "who_2017", "resembles 'uta_pi'"),
        ({}, None, "chart must be"),
        ({}, "gomez_2008", "neither EFW nor AC"),
        ({}, GrowthChart("intergrowth_newborn"), "not of"),
        ({}, {"ac": CHARTS["efw"]}, "chart of 'ac' is needed"),
    ],
)
def test_refusals(columns, chart, message):
    with pytest.raises(ValueError, match=message):
        growth_restriction(pd.DataFrame([{"ga": 30, "efw": 1500} | columns]), chart)


def test_velocity_skips_scans_that_are_too_close():
    X = pregnancy(
        *({"ga": w, "efw": g} for w, g in [(34, 2200), (24, 650), (33, 2150), (30, 1500)])
    )
    z = CHARTS["efw"].zscore([1500, 2200], [30, 34])
    expected = [30, 34, 175, 100 * ((22 / 15) ** 0.25 - 1), (z[1] - z[0]) / 4]
    assert_allclose(growth_velocity(X).iloc[0], expected)
    assert growth_velocity(X, min_days=7)["per_week"][0] == pytest.approx(50)
    assert growth_velocity(X, min_days=100)["per_week"].isna().all()


def test_crossing_counts_from_the_highest_earlier_centile():
    X = pd.concat(
        [
            pregnancy(scan(15, ac=99), scan(20, ac=40), scan(28, ac=75), scan(36, ac=20)),
            pregnancy(scan(20, ac=20), scan(36, ac=60)),
            pregnancy(scan(36, ac=5)),
        ]
    )
    result = centile_crossing(X, measure="ac")
    assert_allclose(result["fall"], [55, -40, np.nan])
    assert_allclose(result["ga_from"], [28, 20, np.nan])
    assert result["crossed"].tolist() == [True, False, pd.NA]
    assert not centile_crossing(X, CHARTS["ac"], points=60)["crossed"].any()


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
def test_restricted_fetuses_of_a_real_cohort_are_born_small(shared):
    X = pivot_scans(pd.read_csv(shared("data/chennai_fetal_growth.csv")), id="pregnancy_id")
    chart = GrowthChart("intergrowth_newborn", unknown_sex="average")
    is_small = chart.centile(X["birth_weight_g"], X["ga_delivery_weeks"]) < 10
    shares = is_small.groupby(growth_restriction(X)["status"]).mean()
    assert shares[YES] > 3 * shares[NO]
