"""One report per woman: who is positive, who has no result, and what the notes say."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import (
    CrossTrimesterRatio,
    LikelihoodRatioRiskModel,
    MoMTransformer,
    pipeline,
    read_table,
)
from sklearn_prenatal.datasets import make_screening_cohort
from sklearn_prenatal.exceptions import InvalidValueWarning, UnitError
from sklearn_prenatal.screening import maternal_age_prior

from_published = LikelihoodRatioRiskModel.from_published
RISKS = ["risk_t21", "risk_t18", "risk_t13"]
ignore_ours = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")


def women(**changes):
    typical = {"maternal_age": 30, "crl": 62, "nt": 1.7, "pappa_mom": 1.0, "free_bhcg_mom": 1.2}
    columns = {name: value for name, value in (typical | changes).items() if value is not None}
    return pd.DataFrame(columns, index=range(max(map(np.size, columns.values()))))


def raw(**changes):
    serum = {"pappa_mom": None, "free_bhcg_mom": None, "pappa": 1.5, "free_bhcg": 45.0}
    return women(**serum | {"maternal_weight": 69} | changes)


def crl_at(days):
    return ((days - 23.73) / 8.052) ** 2 / 1.037


def test_a_month_as_a_laboratory_exports_it(fmf, shared):
    X = read_table(shared("data/exports/screening_month.csv"))
    report = fmf.report(X).set_axis(X["Lab no"])
    assert report.groupby("status").groups["positive"].tolist() == ["S02", "S03", "S04"]
    assert report.groupby("status").groups["negative"].tolist() == ["S01", "S08", "S11", "S12"]
    reasons = {"S05": "84 mm", "S06": "No marker", "S07": "singletons", "S09": "Previous trisomy"}
    for woman, reason in (reasons | {"S10": "centimetres?", "S11": "PAPP-A is blank"}).items():
        assert reason in report.loc[woman, "notes"]


def test_a_trisomy_18_is_positive(fmf):
    X = women(maternal_age=35, crl=60, nt=6, pappa_mom=0.2, free_bhcg_mom=0.2)
    report = fmf.report(X).loc[0]
    assert report["status"] == "positive"
    assert report["result"].startswith("trisomy 21: 1 in 2")
    assert "trisomy 18: over 1 in 2" in report["result"]
    assert fmf.risk(X)["screen_positive"].item()
    assert not fmf.risk(X, "t21")["screen_positive"].item()


@pytest.mark.parametrize("prior", ["prior", 0.0052, {"t21": "prior", "t18": 1e-4, "t13": 1e-4}])
def test_the_cutoff_exists_whatever_gives_the_prior(prior):
    model = from_published("fmf_combined", prior=prior)
    X = women(maternal_age=28, nt=3, pappa_mom=0.6, free_bhcg_mom=1.5, prior=0.0052)
    assert model.report(X)["status"].item() == "positive"
    assert model.predict(X).item() == "t21"
    for output in (model.report, model.risk, model.explain, model.sensitivity):
        assert_allclose(output(X)["cutoff"], 1 / 150)


def test_a_learned_model_has_a_cutoff_unless_it_is_a_plain_classifier(cohort):
    X, y = cohort[0][["nt", "pappa"]], cohort[1]
    assert LikelihoodRatioRiskModel().fit(X, y).cutoff_ is None
    assert LikelihoodRatioRiskModel().fit(X, np.where(y, "T21", "normal")).cutoff_ == 1 / 150
    own = LikelihoodRatioRiskModel(prior=0.002).fit(X, y)
    assert LikelihoodRatioRiskModel.from_parameters(own.parameters_).cutoff_ == 1 / 150
    assert "risk_t21" in own.report(X)


def test_a_censored_result_is_one_at_its_limit(fmf):
    X = women(pappa_mom=["<0.1", 0.1, 1, 1], free_bhcg_mom=[1.2, 1.2, "> 10", 10])
    report = fmf.report(X)
    assert_allclose(report[RISKS][::2], report[RISKS][1::2])
    assert 1 / report["risk_t21"][0] == pytest.approx(30, rel=0.15)
    assert "given as a limit" in report["notes"][0]
    assert_allclose(fmf.predict_proba(X)[:, -1], report["risk_t21"])


@pytest.mark.parametrize(
    ("change", "name", "allowed", "hint"),
    [
        ({"crl": 84.1, "nt": 5}, "crl", (45, 84), ""),
        ({"crl": 6.2}, "crl", (45, 84), "centimetres?"),
        ({"crl": ">84"}, "crl", None, ""),
        ({"nt": 0.28}, "nt", None, "centimetres?"),
        ({"nt": 170}, "nt", (0.3, 30), ""),
        ({"nt": "not seen"}, "nt", None, ""),
        ({"pappa_mom": 0}, "pappa_mom", None, ""),
        ({"pappa_mom": 150}, "pappa_mom", (0.01, 20), "another unit than MoM?"),
        ({"maternal_age": np.nan}, "maternal_age", None, ""),
        ({"maternal_age": 1990}, "maternal_age", (9, 70), ""),
        ({"egg_age": "donor"}, "egg_age", None, ""),
        ({"n_fetuses": 2}, "n_fetuses", (1, 1), ""),
        ({"n_fetuses": "DCDA twins"}, "n_fetuses", (1, 1), ""),
        ({"previous_trisomy": "T21 in 2019"}, "previous_trisomy", None, ""),
        ({"ga_blood": "10+0"}, "ga_blood", (10.98, 14.13), ""),
        ({"fetal_heart_rate": 16}, "fetal_heart_rate", (50, 260), ""),
        ({"nasal_bone": "hypoplastic"}, "nasal_bone", None, ""),
        (dict.fromkeys(["nt", "pappa_mom", "free_bhcg_mom"], np.nan), "", None, ""),
    ],
)
@ignore_ours
def test_no_result_names_the_input_and_spares_the_batch(fmf, change, name, allowed, hint):
    alone = women(**change)
    for X in (alone, pd.concat([alone, women(nt=[1.5, 4])], ignore_index=True)):
        report = fmf.report(X)
        assert report["status"].tolist() == ["no result", "negative", "positive"][: len(X)]
        assert report.filter(regex="^(risk|prior)_t").loc[0].isna().all()
        assert fmf.risk(X).loc[0, ["risk", "one_in", "screen_positive"]].isna().all()
        assert fmf.explain(X).loc[0, "risk"].isna().all()
        assert fmf.sensitivity(X).loc[0, "upper"].isna().all()
        first = fmf.check_inputs(X).iloc[0]
        assert (first["input"], first["kind"], first["hint"]) == (name, "fault", hint)
        assert first["note"] in report["notes"][0]
        if allowed:
            assert_allclose([first["lowest"], first["highest"]], allowed, atol=0.01)


def test_risk_says_why_it_has_no_result(fmf):
    with pytest.warns(InvalidValueWarning, match="no result.*'crl' of 45 to 84"):
        fmf.risk(women(crl=84.1))


def test_an_implausible_value_may_alarm(fmf):
    report = fmf.report(women(free_bhcg_mom=[60, 1], pappa_mom=[0.4, 0.004]))
    assert (report["status"] == "positive").all()
    assert "over 20 MoM" in report["notes"][0]


def test_all_conditions_share_their_limits(fmf):
    X = women(nt=3, free_bhcg_mom=0.3, pappa_mom=[0.13, 0.09])
    assert_allclose(*fmf.report(X)[RISKS].to_numpy())
    X = women(
        nt=[0.9, 20], free_bhcg_mom=[0.02, 15], pappa_mom=[9, 0.02], fetal_heart_rate=[120, 200]
    )
    used = [fmf.explain(X, condition)["used"] for condition in ("t21", "t18", "t13")]
    assert_allclose(used[1:], used[:1] * 2)


def test_blood_is_dated_by_its_own_day_however_that_is_given(fmf):
    scan_day = 8.052 * np.sqrt(1.037 * 70) + 23.73
    expected = fmf.report(raw(crl=70, crl_blood=crl_at(77)))
    assert expected["pappa_mom"].item() == pytest.approx(1.5 / 10**0.18992)
    for dating in [
        {"ga": "11+0"},
        {"ga_blood": "11+0", "ga": "13+1"},
        {"blood_date": "2024-05-14", "edd": "2024-12-03"},
    ]:
        assert_allclose(fmf.report(raw(crl=70, **dating))[RISKS], expected[RISKS], rtol=1e-9)
    dates = {"blood_date": "2024-05-14", "scan_date": "2024-05-28", "lmp": "2024-02-01"}
    expected = fmf.report(raw(crl=70, crl_blood=crl_at(scan_day - 14)))
    assert_allclose(fmf.report(raw(crl=70, **dates))[RISKS], expected[RISKS], rtol=1e-9)


def test_a_blank_day_of_the_blood_is_the_scans(fmf):
    report = fmf.report(raw(crl_blood=[np.nan, 62]))
    assert_allclose(*report[RISKS].to_numpy())
    assert ["the scan's" in notes for notes in report["notes"]] == [True, False]


def test_early_blood_has_a_risk_only_where_the_parameters_reach(fmf, prc3):
    assert prc3.report(raw(ga_blood="10+0"))["status"].item() == "negative"
    assert fmf.report(raw(ga_blood=["10+0", "10+6"]))["status"].eq("no result").all()
    moms = fmf.report(women(ga_blood=["10+0", "10+6"]))
    assert moms["status"].tolist() == ["no result", "negative"]


def test_serum_alone_and_a_scan_alone(fmf):
    serum = women(crl=None, nt=None, ga_days=87)
    expected = from_published("fmf_combined", markers=["pappa", "free_bhcg"])
    assert_allclose(fmf.report(serum)[RISKS], expected.report(women(crl=crl_at(87)))[RISKS])
    scan = women(pappa_mom=None, free_bhcg_mom=None)
    expected = from_published("fmf_combined", markers=["nt"])
    assert_allclose(fmf.report(scan)[RISKS], expected.report(scan)[RISKS])
    with pytest.raises(ValueError, match="no column 'pappa'"):
        from_published("prc3").report(women())


@pytest.mark.parametrize("name", ["prc3", "fmf_combined"])
def test_nt_as_a_mom_gives_the_same_risk(name):
    model, X = from_published(name), raw(nt=[1.2, 2.0, 4.5], crl=[48, 62, 80])
    expected = model.report(X)
    moms = X.assign(nt_mom=expected["nt_mom"])
    for table in (moms.drop(columns="nt"), moms.assign(nt=[np.nan, 2.0, np.nan])):
        assert_allclose(model.report(table)["risk_t21"], expected["risk_t21"])


def test_the_eggs_age_gives_the_prior(fmf):
    report = fmf.report(women(maternal_age=[44, 25, np.nan, 44], egg_age=[25, np.nan, 25, np.nan]))
    assert_allclose(report["prior_t21"][:3], report["prior_t21"][1])
    assert report["prior_t21"][3] > 20 * report["prior_t21"][0]
    at_term = from_published("fmf_combined", age_format="at_term").report(women(maternal_age=35))
    assert round(1 / at_term["prior_t21"].item()) == round(1 / maternal_age_prior(35)) == 403


def test_own_priors_allow_a_previous_trisomy_and_are_checked_by_row():
    X = women(previous_trisomy="yes", own=[0.01, 250, np.nan, 0.95])
    report = from_published("fmf_combined", prior="own").report(X)
    assert report["status"].tolist() == ["negative", *["no result"] * 3]


def test_request_forms_words_are_read(fmf):
    typed = raw(
        ethnicity=["Black", "Other", "Chinese"], nasal_bone="Normal", reversed_a_wave="normal"
    )
    clean = raw(
        ethnicity=["afro_caribbean", "white", "east_asian"], nasal_bone=1, reversed_a_wave=0
    )
    report = fmf.report(typed)
    assert_allclose(report[RISKS], fmf.report(clean)[RISKS])
    assert ["not adjusted" in notes for notes in report["notes"]] == [False, True, False]


def test_the_words_never_cross_the_cutoff():
    model = from_published("prc3", prior="own")
    ratio, risks = model.likelihood_ratio(raw())[0], np.array([1 / 150.3, 1 / 149.7, 1e-6, 0.7])
    odds = risks / (1 - risks) / ratio
    report = model.report(raw(own=odds / (1 + odds)))
    assert report["result"].tolist() == ["1 in 151", "1 in 150", "under 1 in 10,000", "over 1 in 2"]


@pytest.mark.parametrize("name", ["prc3", "fmf_combined"])
@pytest.mark.parametrize("marker", ["nt", "pappa"])
def test_moms_under_a_raw_name_are_refused(name, marker):
    model = from_published(name)
    for share in (None, 1):  # nor is a batch of affected pregnancies taken for them
        X = make_screening_cohort(
            500, parameters=name, raw=True, affected_share=share, random_state=0
        )
        report = model.report(X)
        if share is None:
            with pytest.raises(UnitError, match=f"'{marker}'.*already a MoM"):
                model.report(X.assign(**{marker: report[f"{marker}_mom"]}))


@ignore_ours
def test_a_pipeline_loses_no_fault(cohort):
    model = make_pipeline(MoMTransformer(), LikelihoodRatioRiskModel()).fit(*cohort)
    X = raw(
        nt=[1.7, 5, 5, 1.7, 1.7, 1.7, 1.7],
        crl=[62, 62, 84.1, 62, 62, 62, 62],
        pappa=[3, "clotted", 1, "<0.2", np.nan, 3, 3],
        n_fetuses=[1, 1, 1, 1, 1, 2, 1],
        maternal_weight=[69] * 6 + [6.9],
    )
    report = pipeline.report(model, X)
    has_result = [True, False, False, True, True, False, False]
    assert (report["status"] != "no result").tolist() == has_result
    assert "given as a limit" in report["notes"][3]
    assert_allclose(pipeline.risk(model, X)["risk"], report["risk_t21"])
    assert_allclose(pipeline.explain(model, X)["risk"].xs("posterior", level=1), report["risk_t21"])
    assert pipeline.check_inputs(model, X).loc[6, "input"] == "maternal_weight"
    moms = model[0].set_params(on_invalid="warn").transform(X[:3])
    assert (model[-1].report(moms)["status"] != "no result").tolist() == has_result[:3]


@ignore_ours
def test_a_ratio_loses_no_fault(repeated):
    X = make_screening_cohort(300, parameters=repeated, affected_share=0.3, random_state=0)
    y = X.pop("karyotype")
    model = make_pipeline(CrossTrimesterRatio(), LikelihoodRatioRiskModel()).fit(X, y)
    first, second = [1, 1, 1, np.nan, 1, 1], [1, "clotted", -1, 1, np.nan, "<0.5"]
    report = pipeline.report(model, X[:6].assign(pappa_mom_1=first, pappa_mom_2=second))
    assert (report["status"] == "no result").tolist() == [False, True, True, True, False, False]


def test_a_large_batch_keeps_each_rows_notes(fmf):
    X = make_screening_cohort(20_000, raw=True, missing_rate=0.05, random_state=0)
    X.loc[::50, "crl"] = 6.5
    is_noted = fmf.report(X)["notes"].str.contains("centimetres")
    assert is_noted[X["crl"] == 6.5].all()


@pytest.mark.parametrize("n_women", [1, 500])
def test_a_ticked_box_is_not_an_nt_of_one_millimetre(n_women):
    report = from_published("fmf_combined").report(women(nt=[True] * n_women))
    assert (report["status"] == "no result").all()
