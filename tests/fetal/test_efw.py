from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from sklearn_prenatal import EFWTransformer
from sklearn_prenatal.exceptions import InvalidValueError, InvalidValueWarning, UnitError
from sklearn_prenatal.fetal import efw_formulas

TERM = pd.DataFrame({"ga": [38.0], "bpd": [92.0], "hc": [330.0], "ac": [335.0], "fl": [73.0]})
YE = efw_formulas().dropna(subset="ye_number").index.tolist()


def efw(X, formula="auto", **options):
    return EFWTransformer(formula, **options).fit_transform(X)["efw"].to_numpy()


def test_every_formula_is_listed_with_inputs_and_citation():
    formulas = efw_formulas()
    assert len(formulas) == 41
    assert sorted(formulas["ye_number"].dropna()) == list(range(1, 27))
    assert formulas["inputs"].map(len).min() >= 1
    assert formulas["citation"].str.len().min() > 10


@pytest.mark.parametrize("formula", efw_formulas().index)
def test_each_formula_gives_rs_value(formula):
    scans = {
        "ga": [28, 38],
        "bpd": [71, 92],
        "hc": [264, 330],
        "ac": [241, 335],
        "fl": [53, 73],
        "mad": [76, 106],
        "apad": [78, 109],
        "tad": [74, 103],
        "ttd": [75, 104],
        "fta": [4600, 8900],
        "maternal_weight": [62, 81],
    }
    expected = pd.read_csv(Path(__file__).with_name("r") / "efw.csv", index_col="formula")
    assert_allclose(efw(pd.DataFrame(scans), formula), expected.loc[formula], rtol=0, atol=1e-6)


def test_formulas_match_the_reference_values(shared):
    cases = pd.read_csv(shared("reference/efw/efw_check_values.csv")).query("version=='corrected'")
    assert set(cases["name"]) == set(efw_formulas().index)
    for name, rows in cases[cases["efw_g"] > 0].groupby("name"):
        X = rows.drop(columns=["name", "version", "case", "efw_g"])
        assert_allclose(efw(X, name), rows["efw_g"], atol=0.001, rtol=0, err_msg=name)


def test_intergrowth_gives_its_papers_worked_example():
    scan = pd.DataFrame({"hc_cm": [29.0], "ac_cm": [26.0]})
    assert efw(scan, "intergrowth_2017_hc_ac").round() == 1499


@pytest.mark.parametrize("formula", YE)
def test_bpd_mad_and_fl_serve_all_of_yes_formulas(formula):
    scan = pd.DataFrame({"bpd": [92.0], "mad": [106.0], "fl": [73.0]})
    assert efw(scan, formula, hc_from_bpd=True) == pytest.approx(efw(TERM), rel=0.2)


def test_derived_measures():
    direct = efw(TERM.assign(ac=np.pi * 106, hc=1.62 * (92 + 112)))
    assert_allclose(efw(TERM.drop(columns=["ac", "hc"]).assign(mad=106, ofd=112)), direct)
    assert_allclose(efw(TERM.assign(ac=np.nan, apad=104, tad=108, hc=np.nan, ofd=112)), direct)
    with pytest.raises(ValueError, match="hc_from_bpd=True"):
        efw(TERM.drop(columns="hc"), "hadlock_1985_hc_ac_fl")


@pytest.mark.parametrize(
    ("absent", "formula"),
    [
        ([], "hadlock_1985_hc_ac_fl"),
        (["hc"], "hadlock_1985_bpd_ac_fl"),
        (["hc", "bpd"], "hadlock_1985_ac_fl"),
        (["fl"], "hadlock_1984_hc_ac"),
        (["hc", "bpd", "fl"], "hadlock_1984_ac"),
    ],
)
def test_auto_picks_the_best_formula_that_the_columns_allow(absent, formula):
    assert EFWTransformer().fit(TERM.drop(columns=absent)).formula_ == formula
    assert EFWTransformer().fit(TERM.assign(**dict.fromkeys(absent, np.nan))).formula_ == formula


def test_callables_and_lists():
    def cube(ac):
        return 0.0816 * (ac / 10) ** 3

    out = EFWTransformer([cube, "higginbottom_1975_ac"]).fit_transform(TERM)
    assert_allclose(out["efw_cube"], out["efw_higginbottom_1975_ac"])
    with pytest.raises(UnitError, match="grams"):
        efw(TERM, lambda ac: cube(ac) / 1000)
    with pytest.raises(ValueError, match="hadlock_1985_ac_fl"):
        efw(TERM, "hadlock_ac_fl")


def test_units_are_declared_and_never_guessed():
    in_cm = TERM / [1, 10, 10, 10, 10]
    assert_allclose(efw(in_cm, unit="cm"), efw(TERM))
    assert_allclose(efw(in_cm.rename(columns={"hc": "HC (cm)"}), unit="cm"), efw(TERM))
    for X, unit in [(in_cm, "mm"), (TERM, "cm")]:
        with pytest.raises(UnitError):
            efw(X, unit=unit)
        with pytest.raises(UnitError):
            efw(X.drop(columns="ga"), unit=unit)
    with pytest.raises(UnitError, match="days"):
        efw(TERM.assign(ga=266))


def test_a_bad_row_changes_no_other_and_the_input_is_kept(cohort):
    X = cohort[0]
    transformer = EFWTransformer().fit(X)
    clean, spoilt = transformer.transform(X), X.copy()
    spoilt.loc[spoilt.index[0], "fl_mm_3"] = 7
    before = spoilt.copy()
    with pytest.warns(InvalidValueWarning, match="1 in 'fl_mm_3'"):
        out = transformer.transform(spoilt)
    assert np.isnan(out["efw_3"].iloc[0])
    assert_frame_equal(out[1:], clean[1:])
    assert_frame_equal(spoilt, before)
    with pytest.raises(InvalidValueError, match="fl_mm_3"):
        transformer.set_params(on_invalid="raise").transform(spoilt)


def test_output_has_the_fitted_columns_in_the_fitted_order(cohort):
    X = cohort[0]
    transformer = EFWTransformer().fit(X)
    out = transformer.transform(X[X.columns[::-1]].filter(regex="^(?!.*_4$)"))
    assert list(out) == list(transformer.get_feature_names_out())
    assert out["efw_4"].isna().all()
    assert_allclose(out["efw_3"], transformer.transform(X)["efw_3"])
    with pytest.raises(ValueError, match="max_visits"):
        transformer.set_output(transform="pandas").transform(X.assign(ga_weeks_5=39, ac_mm_5=340))


def test_arrays_are_read_by_position():
    scans = np.array([[335.0, 73, 330], [335, 73, 330], [0, 73, 330]])
    with pytest.warns(InvalidValueWarning):
        out = EFWTransformer().fit_transform(scans)
    assert_allclose(out[:, 0], [*efw(TERM), *efw(TERM), np.nan])
