"""Dating formulas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal.exceptions import ExtrapolationWarning, UnitError
from sklearn_prenatal.standards import (
    GrowthChart,
    crl_dating_interval,
    dating_formulas,
    estimate_gestational_age,
)


@pytest.mark.parametrize(
    ("formula", "sizes", "days"),
    [
        ("intergrowth_2016_hc", {"hc": 250}, 189.8),
        ("intergrowth_2016_hc_fl", {"hc": 250, "fl": 55}, 200.5),
        ("robinson_1975_crl", {"crl": 60}, 87.24),
        ("hadlock_1992_crl", {"crl": 60}, 87.35),
        ("intergrowth_2014_crl", {"crl": 60}, 86.75),
    ],
)
def test_worked_examples(formula, sizes, days):
    assert 7 * estimate_gestational_age(formula, **sizes) == pytest.approx(days, abs=0.05)
    in_cm = {name: size / 10 for name, size in sizes.items()}
    assert 7 * estimate_gestational_age(formula, unit="cm", **in_cm) == pytest.approx(
        days, abs=0.05
    )


@pytest.mark.parametrize(("level", "lower", "upper"), [(0.8, "p10", "p90"), (0.94, "p3", "p97")])
def test_intergrowth_table(shared, level, lower, upper):
    table = pd.read_csv(shared("reference/standards/check_intergrowth_crl_dating.csv"))
    expected = table[["p50_days", f"{lower}_days", f"{upper}_days"]]
    assert_allclose(7 * crl_dating_interval(table["crl_mm"], level=level), expected, 0, 0.51)


@pytest.mark.parametrize("formula", [name for name in dating_formulas().index if "1984" in name])
def test_hadlock_inverts_his_own_means(formula):
    weeks = np.arange(14, 41)
    sizes = {m: GrowthChart("hadlock_1984", m).value(weeks) for m in ("bpd", "hc", "ac", "fl")}
    tolerance = 0.9 if formula.endswith("composite") else 1.7
    assert_allclose(estimate_gestational_age(formula, **sizes), weeks, 0, tolerance)


def test_auto_takes_the_best_formula_for_each_scan():
    scans = pd.DataFrame(
        {"crl": [60, None, None, None], "hc": [75, 250, 250, None], "fl": [8, 55, None, None]},
        index=list("abcd"),
    )
    weeks = estimate_gestational_age(**scans)
    assert weeks.index.equals(scans.index)
    assert_allclose(7 * weeks, [86.75, 200.5, 189.8, np.nan], 0, 0.05)


def test_outside_a_formula():
    with pytest.warns(ExtrapolationWarning, match="1 outside CRL 15 to 95 mm"):
        assert np.isnan(estimate_gestational_age(crl=[6, 60])).tolist() == [True, False]
    assert np.isfinite(estimate_gestational_age(crl=100, hc=110))


@pytest.mark.parametrize("formula", ["auto", "hadlock_1992_crl", "robinson_1975_crl"])
def test_crown_rump_lengths_in_centimetres(formula):
    crl = [4.5, 6.0, 8.4]
    with pytest.warns(ExtrapolationWarning, match="unit='cm'") as caught:
        estimate_gestational_age(formula, crl=crl)
    assert len(caught) == 1
    with pytest.raises(UnitError, match="cm"):
        estimate_gestational_age(formula, crl=crl, ga=["11+2", "12+3", "13+6"])
    with pytest.raises(UnitError, match="cm"):
        estimate_gestational_age(formula, crl=crl, bpd=[16, 20, 26])
    assert_allclose(
        estimate_gestational_age(formula, crl=crl, unit="cm", ga=[11, 12, 14]),
        estimate_gestational_age(formula, crl=[45, 60, 84]),
    )


def test_an_early_scan_that_is_said_to_be_in_millimetres_brings_no_question():
    assert 6 < estimate_gestational_age("hadlock_1992_crl", crl=6, unit="mm") < 6.6
    with pytest.warns(ExtrapolationWarning, match="unit='cm'"):
        crl_dating_interval([6.0])


def test_refusals():
    with pytest.raises(UnitError, match="cm"):
        estimate_gestational_age(hc=25, fl=5.5)
    with pytest.raises(ValueError, match="needs hc and fl"):
        estimate_gestational_age("intergrowth_2016_hc_fl", hc=250)
    with pytest.raises(ValueError, match="Unknown formula"):
        estimate_gestational_age("robinson", crl=50)
    with pytest.raises(TypeError, match="CRL"):
        estimate_gestational_age(CRL=50)
    with pytest.raises(ValueError, match="level"):
        crl_dating_interval([50], level=90)


def test_a_batch_with_no_crl_of_ten_is_not_dated_as_millimetres():
    with pytest.warns(ExtrapolationWarning, match="give NaN.*unit='cm'"):
        assert np.isnan(estimate_gestational_age("hadlock_1992_crl", crl=[4.5, 6, 8.4])).all()
    with pytest.warns(ExtrapolationWarning, match="read as millimetres"):
        assert np.isfinite(estimate_gestational_age("hadlock_1992_crl", crl=[4, 6, 8, 17])).all()


def test_the_menstrual_age_settles_the_unit():
    early = estimate_gestational_age("hadlock_1992_crl", crl=[4.5, 6, 8.4], ga=[6, 7, 7])
    assert_allclose(early, [6.1, 6.4, 6.8], 0, 0.1)
    with pytest.raises(UnitError, match="cm"):
        estimate_gestational_age("hadlock_1992_crl", crl=3.1, ga=10)
