"""Cells and columns as a laboratory types them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import LikelihoodRatioRiskModel, MoMTransformer, pipeline
from sklearn_prenatal.datasets import make_screening_cohort
from sklearn_prenatal.exceptions import InvalidValueWarning, UnitError
from sklearn_prenatal.plots import RiskExplanationDisplay, RiskSensitivityDisplay

WOMAN = {"maternal_age": 30, "crl": 62, "nt": 1.7, "maternal_weight": 68}
WOMAN |= {"pappa": 2.5, "free_bhcg": 45}


def report(model, cells):
    return model.report(pd.DataFrame([WOMAN | cells])).iloc[0]


@pytest.mark.parametrize(
    ("column", "typed", "meant"),
    [
        ("ethnicity", "Black or Black British - African", "afro_caribbean"),
        ("ethnicity", "Asian or Asian British: Indian", "south_asian"),
        ("ethnicity", "Other Ethnic Groups - Chinese", "east_asian"),
        ("ethnicity", "Mixed - White and Asian", "mixed"),
        ("ethnicity", "Hispanic", "other"),
        ("smoker", "Ex-smoker", "no"),
        ("tricuspid_regurgitation", "Positive", "present"),
        ("previous_trisomy", "Nil", "no"),
    ],
)
def test_usual_words_are_read(fmf, column, typed, meant):
    expected = report(fmf, {column: meant})
    assert expected["status"] != "no result"
    pd.testing.assert_series_equal(report(fmf, {column: typed}), expected)


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        ({"Donor egg": "Yes"}, "donor"),
        ({"Egg donation": 1, "egg_age": np.nan}, "donor"),
        ({"nasal_bone": "none"}, "Nasal bone"),
        ({"nt_mom": 2.5}, "at odds with its MoM"),
        ({"ethnicity": "White - Black"}, "Ethnic origin"),
    ],
)
def test_a_doubtful_form_does_not_reassure(fmf, cells, why):
    row = report(fmf, cells)
    assert row["status"] == "no result"
    assert why in row["notes"]


@pytest.mark.parametrize(
    "cells",
    [
        {"Donor egg": "No"},
        {"Donor egg": "Yes", "egg_age": 25},
        {"Donor sperm": "Yes"},
        {"nt_mom": 1.1},
    ],
)
def test_a_consistent_form_has_a_result(fmf, cells):
    assert report(fmf, cells)["status"] == "negative"


@pytest.mark.parametrize(
    ("name", "value", "meant"),
    [
        ("PrevT18", "yes", "previous_trisomy"),
        ("Prior Down", "yes", "previous_trisomy"),
        ("H/O Downs", "yes", "previous_trisomy"),
        ("prevt21", 1, "previous_trisomy"),
        ("No of foetus", 2, "n_fetuses"),
        ("Number of sacs", 2, "n_fetuses"),
        ("Age at retrieval", 24, "egg_age"),
        ("NBone", "absent", "nasal_bone"),
        ("DV flow", "abnormal", "reversed_a_wave"),
        ("TV flow", "abnormal", "tricuspid_regurgitation"),
    ],
)
def test_an_abbreviated_finding_is_not_ignored(fmf, name, value, meant):
    with pytest.raises(ValueError, match=f"{name}.*{meant}"):
        report(fmf, {name: value})


@pytest.mark.parametrize("name", ["T21", "Trisomy", "Down syndrome", "affected"])
def test_the_outcome_is_not_taken_for_a_previous_trisomy(fmf, name):
    pd.testing.assert_series_equal(report(fmf, {name: 1}), report(fmf, {}))


@pytest.mark.parametrize("has_own_medians", [False, True])
def test_a_mom_among_concentrations_does_not_reassure(has_own_medians):
    X = make_screening_cohort(300, parameters="prc3", affected_share=0.3, random_state=0)
    y, model = X.pop("karyotype"), LikelihoodRatioRiskModel.from_published("prc3")
    if has_own_medians:
        model = make_pipeline(MoMTransformer(), LikelihoodRatioRiskModel()).fit(X, y)
    X.loc[0] = pd.Series(WOMAN | {"maternal_age": 36, "pappa": 1, "free_bhcg": 150})
    assert pipeline.report(model, X).loc[0, "status"] == "positive"
    X.loc[0, "free_bhcg"] = 3
    row = pipeline.report(model, X).loc[0]
    assert row["status"] == "no result"
    assert "MoM?" in row["notes"]


def test_an_unused_column_of_priors_is_noted(fmf):
    assert "prior='prior'" in report(fmf, {"prior": 0.1})["notes"]


def test_millimetres_and_logarithms_are_not_taken_for_moms(fmf):
    X = make_screening_cohort(30, random_state=0)
    with pytest.raises(UnitError, match="'nt_mom' looks like millimetres"):
        fmf.report(X.rename(columns={"nt": "nt_mom"}))
    with pytest.raises(UnitError, match="logarithms"):
        fmf.report(X.assign(pappa_mom=np.log10(X["pappa_mom"])))


@pytest.mark.parametrize("affected_share", [0.5, 1])
def test_the_nt_moms_of_referrals_are_not_taken_for_millimetres(fmf, affected_share):
    X = make_screening_cohort(60, affected_share=affected_share, random_state=0)
    expected = fmf.report(X)
    as_moms = fmf.report(X.drop(columns="nt").assign(nt_mom=expected["nt_mom"]))
    assert as_moms["status"].equals(expected["status"])


@pytest.mark.parametrize("display", [RiskExplanationDisplay, RiskSensitivityDisplay])
def test_no_risk_is_drawn_without_the_value_that_an_earlier_step_lost(display):
    X = make_screening_cohort(300, raw=True, random_state=0)
    medians = MoMTransformer(["pappa", "free_bhcg"], on_invalid="warn")
    own = make_pipeline(medians, LikelihoodRatioRiskModel(parameters="fmf_combined")).fit(X)
    with pytest.warns(InvalidValueWarning), pytest.raises(ValueError, match="no result"):
        display.from_estimator(own, X[:1].assign(maternal_weight=6.8))
