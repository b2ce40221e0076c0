"""Hospital exports are read rightly or refused by name: nothing is guessed or ignored."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import CrossTrimesterRatio, LikelihoodRatioRiskModel, MoMTransformer
from sklearn_prenatal.datasets import make_screening_cohort
from sklearn_prenatal.exceptions import InvalidValueWarning, MissingDataWarning
from sklearn_prenatal.screening import count_meaningless_risks

from_published = LikelihoodRatioRiskModel.from_published
HEADERS = {
    "maternal_age": "Maternal age (years)",
    "maternal_weight": "Mother's weight (kg)",
    "crl": "Crown-rump length",
    "nt": "Nuchal translucency (mm)",
    "pappa": "PAPP-A (IU/L)",
    "free_bhcg": "Free beta-hCG",
    "smoker": "Smoking",
    "analyser": "analyzer",
    "nasal_bone": "nasalbone",
    "tricuspid_regurgitation": "tricuspid_regurg",
    "fetal_heart_rate": "FHR",
}
FINDINGS = {"nasal_bone": "absent", "tricuspid_regurgitation": "yes", "fetal_heart_rate": 175}


def own_model(**options):
    return make_pipeline(MoMTransformer(**options), LikelihoodRatioRiskModel(**options))


@pytest.fixture
def full(patient):
    return patient(smoker="yes", analyser="delfia_xpress", crl_blood=55, **FINDINGS)


def test_ordinary_headers_give_the_same_risks(fmf, full, cohort):
    assert_allclose(fmf.predict_proba(full.rename(columns=HEADERS)), fmf.predict_proba(full))
    X, y = cohort
    typed = X.rename(columns=HEADERS)
    expected, model = own_model().fit(X, y).predict_proba(X), own_model().fit(typed, y)
    assert_allclose(model.predict_proba(typed), expected)
    assert_allclose(model.predict_proba(X), expected)


def test_damaging_one_name_never_changes_a_risk_silently(fmf, full):
    expected, rng = fmf.predict_proba(full), np.random.default_rng(0)
    for name in full:
        at = rng.integers(1, len(name))
        for damaged in (name[:at] + name[at] + name[at:], name[:-1], f"{name}_final"):
            if len(damaged) < 2:
                continue
            try:
                risks = fmf.predict_proba(full.rename(columns={name: damaged}))
            except ValueError as error:
                assert repr(damaged) in str(error)
            else:
                assert_allclose(risks, expected, err_msg=damaged)


def test_a_near_miss_is_mapped_or_dismissed(fmf, patient):
    X = patient(tricuspid="yes")
    with pytest.raises(ValueError, match=r"'tricuspid'.*'tricuspid_regurgitation'"):
        fmf.predict(X)
    for target, same in [("tricuspid_regurgitation", "yes"), (None, None)]:
        risks = from_published("fmf_combined", columns={"tricuspid": target}).predict_proba(X)
        assert_allclose(risks, fmf.predict_proba(patient(tricuspid_regurgitation=same)))


def test_age_does_not_pass_for_no_age(cohort, fmf):
    X, y = cohort
    typed = X.rename(columns={"maternal_age": "age"})
    for model in (own_model(), LikelihoodRatioRiskModel(parameters="fmf_combined")):
        with pytest.raises(ValueError, match=r"'age'.*'maternal_age'"):
            model.fit(typed, y)
    with pytest.raises(ValueError, match=r"'age'.*'maternal_age'"):
        fmf.predict(typed)
    mapped = own_model(columns={"age": "maternal_age"}).fit(typed, y)
    assert_allclose(mapped.predict_proba(typed), own_model().fit(X, y).predict_proba(X))
    assert own_model(columns={"age": None}).fit(typed, y)[-1].risk_at_ == "time of the prior"


@pytest.mark.parametrize(("name", "typed"), [("maternal_weight", "weight"), ("crl", "crll")])
def test_medians_do_not_lose_an_input_to_its_name(cohort, name, typed):
    with pytest.raises(ValueError, match=f"'{typed}'.*'{name}'"):
        MoMTransformer().fit(cohort[0].rename(columns={name: typed}))


def test_a_misspelt_mom_is_not_left_out_of_a_learned_model():
    X = make_screening_cohort(200, affected_share=0.3, random_state=0)
    y = X.pop("karyotype") != "euploid"
    with pytest.raises(ValueError, match=r"'pappa_mon'.*'pappa_mom'"):
        LikelihoodRatioRiskModel().fit(X.rename(columns={"pappa_mom": "pappa_mon"}), y)


def test_dates_give_the_same_risks_as_ages(cohort):
    X, y = cohort
    scan = pd.Series(pd.Timestamp("2024-05-13"), X.index)
    days, lived = (X["crl"] / 2 + 55).round(), (X["maternal_age"] * 365.25).round()
    serum = X[["maternal_weight", "pappa", "free_bhcg"]]
    ages = serum.assign(ga_days=days, maternal_age=lived / 365.25)
    dates = serum.assign(scan_date=scan, lmp=scan - pd.to_timedelta(days, "D"))
    dates["Maternal DOB"] = (scan - pd.to_timedelta(lived, "D")).dt.strftime("%d/%m/%Y")
    expected = own_model().fit(ages, y).predict_proba(ages)
    for train, test in [(dates, dates), (ages, dates), (dates, ages)]:
        assert_allclose(own_model().fit(train, y).predict_proba(test), expected, rtol=1e-6)
    completed = own_model().set_params(likelihoodratioriskmodel__age_format="completed")
    assert_allclose(completed.fit(dates, y).predict_proba(dates), expected, rtol=1e-6)


def test_serum_is_dated_by_the_day_of_the_blood(cohort):
    X = cohort[0][["pappa"]].assign(ga=cohort[0]["crl"] / 14 + 8)
    later_scan = X.assign(ga_blood=X["ga"], ga=13.51)
    moms = [MoMTransformer().fit_transform(table)["pappa_mom"] for table in (X, later_scan)]
    assert_allclose(*moms)


@pytest.mark.parametrize("labels", [(1, 2), (2, 1), (46, 21), ("b", "a")])
@pytest.mark.parametrize("kind", [LikelihoodRatioRiskModel, MoMTransformer])
def test_frequency_never_decides_which_class_is_unaffected(cohort, kind, labels):
    X, y = cohort
    coded = np.where(y, labels[1], labels[0])
    with pytest.raises(ValueError, match="unaffected="):
        kind().fit(X, coded)
    told, clear = kind(unaffected=labels[0]).fit(X, coded), kind().fit(X, y)
    method = "expected" if kind is MoMTransformer else "likelihood_ratio"
    assert_allclose(getattr(told, method)(X), getattr(clear, method)(X))


def test_booleans_in_an_object_column_and_arrow_strings(cohort):
    X, y = cohort
    X = X.assign(nasal_bone=(np.arange(len(y)) % 9 > 0) & ~(y & (X["nt"] > 3)))
    expected = LikelihoodRatioRiskModel().fit(X, y).likelihood_ratio(X)
    boxed = X.astype({"nasal_bone": object})
    model = LikelihoodRatioRiskModel().fit(boxed, y.astype(object))
    assert_allclose(model.likelihood_ratio(boxed), expected)
    arrow = pd.ArrowDtype(pytest.importorskip("pyarrow").string())
    text = X.astype(str).astype(arrow)
    assert_allclose(LikelihoodRatioRiskModel().fit(text, y).likelihood_ratio(text), expected)


def test_labels_in_another_order_are_refused(cohort, fmf):
    X, y = cohort
    for call in (
        LikelihoodRatioRiskModel().fit,
        MoMTransformer().fit,
        lambda X, y: count_meaningless_risks(fmf, X, y),
    ):
        with pytest.raises(ValueError, match="different orders"):
            call(X.sort_values("crl"), y)


@pytest.mark.parametrize("kind", [LikelihoodRatioRiskModel, MoMTransformer])
def test_ids_dates_and_the_birth_are_no_markers(cohort, kind):
    X, y = cohort
    leak = 1 + y.to_numpy() + np.random.default_rng(0).random(len(y))
    names = ["sample_no", "Lab no", "month", "birth_weight_g", "GA at delivery", "apgar_5"]
    X = X.assign(**dict.fromkeys(names, leak), preterm=leak > 2.2, birth_weight_mom=leak)
    assert kind().fit(X.assign(n_fetuses=1), y).markers_ == ["nt", "free_bhcg", "pappa"]


def test_a_wild_covariate_counts_as_missing(cohort):
    X = cohort[0].assign(parity=np.resize([0, 1, 2, 3], len(cohort[0])))
    transformer = MoMTransformer(covariates=["parity"], on_invalid="warn").fit(X)
    rows = X.iloc[[0, 0]].assign(parity=[99, np.nan])
    with pytest.warns(MissingDataWarning), pytest.warns(InvalidValueWarning, match="'parity'"):
        moms = transformer.transform(rows)["pappa_mom"]
    assert moms.iloc[0] == pytest.approx(moms.iloc[1])


def test_a_transformer_drops_no_input_of_the_risk(cohort, patient):
    model = make_pipeline(MoMTransformer(), LikelihoodRatioRiskModel(parameters="fmf_combined"))
    model.fit(*cohort)
    plain, absent = (model.predict_proba(patient(nasal_bone=b))[0] for b in (None, "absent"))
    assert absent[1] / absent[0] == pytest.approx(plain[1] / plain[0] * 0.598 / 0.026)
    with pytest.raises(ValueError, match=r"'nasal_bon'.*'nasal_bone'"):
        model.predict(patient(nasal_bon="absent"))
    assert "note" not in model[0].transform(patient(note="seen twice"))


def test_a_further_visit_is_no_error_and_is_not_ignored(repeated):
    moms = make_screening_cohort(300, parameters=repeated, affected_share=0.3, random_state=0)
    y = moms.pop("karyotype")
    X = pd.DataFrame({"ga_1": 10 + moms["crl"] / 30, "ga_2": 14 + moms["crl"] / 20})
    X[["pappa_1", "pappa_2"]] = moms[["pappa_mom_1", "pappa_mom_2"]] * [3, 20]
    model = make_pipeline(MoMTransformer(), CrossTrimesterRatio(), LikelihoodRatioRiskModel())
    expected = model.fit(X, y).predict_proba(X)
    with pytest.warns(MissingDataWarning, match="'pappa_3'"):
        assert_allclose(model.predict_proba(X.assign(ga_3=21.51, pappa_3=30.0)), expected)
    ratio = CrossTrimesterRatio().fit(moms)
    result = ratio.transform(moms.assign(nasal_bone=0).iloc[:, ::-1])
    assert_allclose(result["pappa_ct_mom"], moms["pappa_mom_2"] / moms["pappa_mom_1"])
    assert {"nasal_bone", "pappa_mom_1"} <= set(result) and "pappa_mom_2" not in result
