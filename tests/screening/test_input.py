"""Tables as people type them give the clean result, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import LikelihoodRatioRiskModel, MoMTransformer
from sklearn_prenatal.datasets import make_screening_cohort
from sklearn_prenatal.exceptions import (
    ExtrapolationWarning,
    InvalidValueError,
    InvalidValueWarning,
    MissingDataWarning,
    UnitError,
)

from_published = LikelihoodRatioRiskModel.from_published


@pytest.fixture(params=["prc3", "fmf_combined", "own medians"])
def model(request, cohort):
    if request.param == "own medians":
        return make_pipeline(MoMTransformer(), LikelihoodRatioRiskModel()).fit(*cohort)
    return from_published(request.param)


def in_other_units(X):
    converted = {"crl_cm": X["crl"] / 10, "NT (cm)": X["nt"] / 10}
    converted["maternal_weight_lb"] = X["maternal_weight"] / 0.45359237
    return X.drop(columns=["crl", "nt", "maternal_weight"]).assign(**converted)


@pytest.mark.parametrize(
    "retype",
    [
        lambda X: X.iloc[:, ::-1],
        lambda X: X.rename(columns=lambda name: f" {name.upper()} "),
        lambda X: X.astype(str),
        lambda X: X.convert_dtypes(),
        lambda X: X.set_axis([7] * len(X)),
        lambda X: X.assign(note="seen twice"),
        lambda X: pytest.importorskip("polars").DataFrame(X.to_dict("list")),
        in_other_units,
    ],
)
def test_the_same_data_give_the_same_risks(model, cohort, retype):
    X = cohort[0][:60]
    assert_allclose(model.predict_proba(retype(X)), model.predict_proba(X), rtol=1e-9)


def test_rows_do_not_affect_each_other_and_the_table_is_unchanged(model, cohort):
    X = cohort[0][:60].copy()
    X.iloc[3], X.iloc[5:9, -1] = np.nan, np.nan
    before, order = X.copy(), np.random.default_rng(0).permutation(60)
    with pytest.warns(MissingDataWarning):
        risks, shuffled = model.predict_proba(X), model.predict_proba(X.iloc[order])
    assert_allclose(shuffled, risks[order], rtol=1e-12)
    assert_allclose(model.predict_proba(X[10:11]), risks[10:11], rtol=1e-12)
    assert np.isfinite(risks).all()
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"crl": [60, 30]}, "'nt' .needs a 'crl' of 45 to 84 mm, .* at 30 in row 1"),
        ({"crl": [60, 95]}, "needs a 'crl' of 45 to 84"),
        ({"crl": [60, np.nan]}, "needs a 'crl'"),
        ({"crl": 6.0}, "needs a 'crl'"),
        ({"pappa": [2, 0]}, "'pappa' .not positive"),
        ({"free_bhcg": [40, -1]}, "'free_bhcg' .not positive"),
        ({"free_bhcg": [40, np.inf]}, "'free_bhcg'"),
        ({"pappa": ["2.1", "clotted", "2"]}, "'pappa'.*clotted"),
        ({"pappa": ["2,100", "1,900"]}, "decimal"),
        ({"nt": [2, 0]}, "'nt'"),
        ({"nt": [2, 150]}, "'nt'"),
        ({"nt": 0.18}, "would fit in cm"),
        ({"pappa": 2800}, "another unit"),
        ({"free_bhcg": [40, 50, 45_000]}, "mix units"),
        ({"maternal_age": [30, 1990]}, "'maternal_age'"),
        ({"maternal_age": None}, "maternal_age"),
        ({"maternal_weight": None}, "maternal_weight"),
        ({"pappa": None}, "pappa"),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.MissingDataWarning")
def test_bad_values_never_give_a_risk(model, patient, change, cause):
    with pytest.raises(ValueError, match=cause):
        model.predict_proba(patient(**change))


def test_empty_tables_and_duplicate_columns(model, patient):
    with pytest.raises(ValueError, match="no rows"):
        model.predict(patient()[:0])
    with pytest.raises(ValueError, match="Duplicate"):
        model.predict(pd.concat([patient(), patient()[["nt"]]], axis=1))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"nasal_bone": "hypoplastic"}, "'nasal_bone'.*hypoplastic"),
        ({"nasal_bone": 2}, "present/absent"),
        ({"ethnicity": "martian"}, "'ethnicity'.*'martian'"),
        ({"fetal_heart_rate": 0}, "outside 50 to 260"),
        ({"crl_blood": 20}, "needs a 'crl_blood' of 42 to 84"),
    ],
)
def test_bad_optional_columns_are_named(fmf, patient, change, cause):
    with pytest.raises(InvalidValueError, match=cause):
        fmf.predict(patient(**change))


def test_raw_values_are_not_taken_for_moms(fmf, patient):
    raw = make_screening_cohort(200, raw=True, random_state=0)
    for name in ("pappa", "free_bhcg"):
        with pytest.raises(UnitError, match=f"'{name}_mom' should hold multiples"):
            fmf.predict(raw.rename(columns={name: f"{name}_mom"}))
    with pytest.raises(UnitError, match="MoMTransformer"):
        fmf.predict(patient(pappa_mom=2.8, free_bhcg_mom=40))
    with pytest.raises(UnitError, match="'pappa_mom' should hold multiples"):
        LikelihoodRatioRiskModel().fit(
            raw.rename(columns={"pappa": "pappa_mom"}), raw.index % 4 == 0
        )


def test_moms_are_not_taken_for_raw_values(fmf, patient):
    with pytest.warns(ExtrapolationWarning, match="whether they are MoMs"):
        fmf.predict(patient(pappa=1, free_bhcg=1))  # trisomy 18 can look like this
    moms = make_screening_cohort(50, random_state=0)
    with pytest.raises(UnitError, match="already a MoM"):
        fmf.predict(moms.rename(columns=lambda name: name.removesuffix("_mom")))


def test_extreme_values_are_truncated_and_not_dropped(fmf, patient):
    assert fmf.risk(patient(nt=25))["screen_positive"].item()
    with pytest.warns(ExtrapolationWarning, match="over 20 MoM"):
        ratios = fmf.likelihood_ratio(patient(free_bhcg_mom=[1, 1, 1, 15, 60]))
    assert ratios[4] == pytest.approx(ratios[3], rel=1e-12)
    assert ratios[3] > 50 * ratios[0]


def test_on_request_a_bad_value_counts_as_missing(patient):
    model = from_published("prc3", on_invalid="warn")
    with pytest.warns(MissingDataWarning), pytest.warns(InvalidValueWarning, match="not positive"):
        ratios = model.likelihood_ratio(patient(pappa=[0, np.nan]))
    assert ratios[0] == pytest.approx(ratios[1], rel=1e-12)


def test_own_names_reach_every_column(fmf, patient):
    names = {"Alter": "maternal_age", "SSL": "crl", "PAPP-A": "pappa", "Raucht": "smoker"}
    X = patient(smoker="yes")
    own = X.rename(columns={ours: theirs for theirs, ours in names.items()})
    assert_allclose(
        from_published("fmf_combined", columns=names).predict_proba(own), fmf.predict_proba(X)
    )


def test_a_missed_visit_is_marginalised(repeated):
    X = make_screening_cohort(30, parameters=repeated, random_state=0)
    with pytest.warns(UserWarning, match="VIFmax"):
        model = LikelihoodRatioRiskModel.from_parameters(repeated, truncation=None)
    first = LikelihoodRatioRiskModel.from_parameters(
        repeated, markers=["pappa_mom_1", "hcg_mom_2"], truncation=None
    )
    with pytest.warns(MissingDataWarning, match="'pappa_mom_2' in 30"):
        assert_allclose(model.predict_proba(X.drop(columns="pappa_mom_2")), first.predict_proba(X))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prior": 250}, "probability"),
        ({"prior": "moris"}, "moris"),
        ({"prior": "maternal_age"}, "give 1 / n"),
        ({"prior": {"t18": 0.01}}, "t18"),
        ({"cutoff": 150}, "1 / 150"),
        ({"covariance": "tied"}, "covariance"),
        ({"truncation": "none"}, "truncation"),
        ({"risk_at": "birth"}, "risk_at"),
        ({"markers": ["afp"]}, "afp"),
        ({"parameters": "fmf"}, "fmf_combined"),
        ({"unaffected": "control"}, "not one of y's classes"),
    ],
)
def test_bad_settings_are_named(cohort, options, cause):
    X, y = cohort
    with pytest.raises(ValueError, match=cause):
        LikelihoodRatioRiskModel(**options).fit(X, y).predict(X)


def test_bad_labels_are_named(cohort):
    X, y = cohort
    for labels, cause in [
        (np.zeros(len(y)), "1 class"),
        (y.astype("boolean").mask(X["crl"] > 80), "labels are missing"),
        (np.where(y, np.resize(["T21", "t21 "], len(y)), "euploid"), "case or spacing"),
        (1 - y, "unclear which is unaffected"),
        (y * np.resize([1, 2], len(y)), "Label them so"),
    ]:
        with pytest.raises(ValueError, match=cause):
            LikelihoodRatioRiskModel().fit(X, labels)
    with pytest.raises(ValueError, match="'down' is the outcome"):
        LikelihoodRatioRiskModel().fit(X.assign(down=y), y)
    with pytest.raises(ValueError, match="do not match"):
        from_published("prc3").fit(X, np.where(y, "t18", "euploid"))


def test_too_many_markers_are_refused():
    with pytest.raises(ValueError, match="1 to 50 markers"):
        LikelihoodRatioRiskModel().fit(np.ones((10, 1300)), np.arange(10) % 2)


def test_a_concentration_modelled_as_given_must_be_positive_too(cohort, patient):
    X, y = cohort
    with pytest.raises(InvalidValueError, match=r"'pappa' \(not positive"):
        LikelihoodRatioRiskModel().fit(X, y).predict(patient(pappa=0))
    logged = X.assign(pappa=np.log(X["pappa"]))
    assert LikelihoodRatioRiskModel().fit(logged, y).likelihood_ratio(patient(pappa=-3)) > 1
