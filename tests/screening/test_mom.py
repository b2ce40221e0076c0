"""A laboratory's own medians, and cross-trimester ratios."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_curve
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from statsmodels.robust.robust_linear_model import RLM

from sklearn_prenatal import CrossTrimesterRatio, LikelihoodRatioRiskModel, MoMTransformer
from sklearn_prenatal.datasets import make_screening_cohort
from sklearn_prenatal.exceptions import (
    ExtrapolationWarning,
    InvalidValueError,
    InvalidValueWarning,
    MissingDataWarning,
    RobustnessWarning,
)


@pytest.fixture
def lyon(shared):
    X = pd.read_csv(shared("data/trisomy21_afp_hcg.csv"))
    return X, X.pop("trisomy21")


def laboratory(size, weight_effect=lambda weight: 10 ** (-0.006 * (weight - 70))):
    """Simulated unaffected pregnancies, and their true medians."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"ga": rng.uniform(14, 20, size), "maternal_weight": rng.uniform(45, 120, size)}
    )
    X["smoker"] = rng.choice(["no", "yes"], size, p=[0.8, 0.2])
    median = 10 ** (1.2 + 0.6 * np.exp((14 - X["ga"]) / 3)) * weight_effect(X["maternal_weight"])
    median *= np.where(X["smoker"] == "yes", 0.8, 1)
    return X.assign(hcg=median * 10 ** rng.normal(0, 0.2, size)), median


def test_real_moms_are_near_the_check_values(lyon):
    X, y = lyon
    pipeline = make_pipeline(MoMTransformer(), LikelihoodRatioRiskModel()).fit(X, y)
    moms = pipeline[0].transform(X)[["afp_mom", "hcg_mom"]]
    assert_allclose(moms[y == 0].median(), 1)
    assert_allclose(moms[y == 1].median(), [0.823, 2.000], rtol=0.05)
    fitted = pipeline[1].parameters_["blocks"][0]["distributions"]
    assert_allclose(
        [fitted[c]["sd"] for c in "01"], [[0.1324, 0.2197], [0.1677, 0.2486]], atol=0.003
    )
    assert_allclose([fitted[c]["correlation"][0][1] for c in "01"], [0.148, 0.105], atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_real_detection_rate_under_cross_validation(lyon, seed):
    pipeline = make_pipeline(MoMTransformer(), LikelihoodRatioRiskModel())
    cv = StratifiedKFold(10, shuffle=True, random_state=seed)
    risks = cross_val_predict(pipeline, *lyon, cv=cv, method="predict_proba")[:, 1]
    false, detected, _ = roc_curve(lyon[1], risks)
    print(f"Detection at 5%: {detected[false <= 0.05].max():.1%}")
    assert detected[false <= 0.05].max() >= 0.58


@pytest.mark.parametrize(
    ("weight_model", "effect"),
    [("log-linear", lambda w: 10 ** (-0.006 * (w - 70))), ("reciprocal", lambda w: 77 / w - 0.1)],
)
def test_true_medians_are_recovered_despite_outliers(weight_model, effect):
    X, median = laboratory(20_000, effect)
    spoiled = X.assign(hcg=X["hcg"] * np.resize([1000, 0.001] + [1] * 98, len(X)))
    transformer = MoMTransformer(covariates=["smoker"], weight_model=weight_model).fit(spoiled)
    assert np.log10(transformer.expected(X)["hcg"] / median).std() < 0.008
    assert np.median(transformer.expected(X)["hcg"] / median) == pytest.approx(1, abs=0.015)


def test_log_linear_medians_equal_those_of_statsmodels():
    X, _ = laboratory(500)
    X.loc[::50, "hcg"] *= 30
    design = X[["ga", "maternal_weight"]].assign(constant=1)
    medians = 10 ** RLM(np.log10(X["hcg"]), design).fit(conv="coefs").fittedvalues
    medians *= np.median(X["hcg"] / medians)
    assert_allclose(
        MoMTransformer(["hcg"], n_knots=0).fit(X).expected(X)["hcg"], medians, rtol=1e-6
    )


def test_own_medians_find_the_published_ones():
    options = {"n_pregnancies": 20_000, "affected_share": 0.3, "random_state": 0}
    raw, truth = make_screening_cohort(raw=True, **options), make_screening_cohort(**options)
    moms = MoMTransformer().fit_transform(raw, raw.pop("karyotype"))
    errors = np.log10(moms["pappa_mom"] / truth["pappa_mom"])
    assert abs(errors).median() < 0.01


def test_only_unaffected_rows_shape_the_medians(cohort):
    X, y = cohort
    assert_allclose(
        MoMTransformer().fit(X, y).expected(X),
        MoMTransformer().fit(X[~y]).expected(X.drop(columns="pappa")),
    )


def test_moms_do_not_depend_on_units_or_spelling():
    X, _ = laboratory(400)
    days = (X["ga"] * 7).round().astype(int)
    expected = MoMTransformer().fit_transform(X.assign(ga=days / 7))["hcg_mom"]
    for variant in [
        X.assign(ga=[f"{d // 7}+{d % 7}" for d in days], hcg=X["hcg"] * 1000),
        X.drop(columns="ga").assign(ga_days=days),
    ]:
        assert_allclose(MoMTransformer().fit_transform(variant)["hcg_mom"], expected, rtol=1e-6)
    array = np.column_stack([days, X["hcg"]])
    unweighted = MoMTransformer(weight_model=None).fit_transform(X.assign(ga=days / 7))
    assert_allclose(MoMTransformer().fit_transform(array)[:, 0], unweighted["hcg_mom"], rtol=1e-6)


def test_each_visit_has_its_own_gestation():
    X, _ = laboratory(400)
    wide = pd.DataFrame({"ga_1": X["ga"] - 5, "hcg_1": X["hcg"]})
    wide[["ga_2", "hcg_2"]] = X[["ga", "hcg"]].to_numpy()[::-1]
    transformer = MoMTransformer().fit(wide)
    moms = transformer.transform(wide)
    assert_allclose(moms["hcg_mom_1"], moms["hcg_mom_2"][::-1], rtol=1e-6)
    assert transformer.transform(wide[["ga_1", "hcg_1"]])["hcg_mom_2"].isna().all()


def test_gestations_outside_the_training_range():
    X, _ = laboratory(400)
    transformer = MoMTransformer().fit(X)
    with pytest.warns(ExtrapolationWarning, match="'hcg' in 1 rows"):
        transformer.transform(X[:1].assign(ga=22))
    with pytest.raises(InvalidValueError, match=r"medians are for 14\.0 to 20\.0 weeks"):
        transformer.transform(X[:1].assign(ga=32))
    with pytest.warns(InvalidValueWarning):
        lenient = transformer.set_params(on_invalid="warn").transform(X[:2].assign(ga=[32, 16]))
    assert lenient["hcg_mom"].isna().tolist() == [True, False]


def test_a_blank_weight_keeps_the_marker():
    X, _ = laboratory(400)
    rows = X.iloc[[0, 0]].assign(maternal_weight=[np.nan, X["maternal_weight"].median()])
    with pytest.warns(MissingDataWarning, match="blank in 1"):
        moms = MoMTransformer().fit(X).transform(rows)["hcg_mom"]
    assert moms.iloc[0] == pytest.approx(moms.iloc[1])


def test_what_cannot_be_converted_is_named():
    X, _ = laboratory(100)
    with pytest.raises(ValueError, match="needs its gestation"):
        MoMTransformer().fit(X.drop(columns="ga"))
    with pytest.raises(ValueError, match="already holds"):
        MoMTransformer(["hcg"]).fit(X.assign(hcg_mom=1.0))
    with pytest.raises(ValueError, match="'hcg' has 0 samples"):
        MoMTransformer(["hcg"]).fit(X.assign(hcg=np.nan))
    with pytest.warns(RobustnessWarning, match="only 6 pregnancies"):
        MoMTransformer().fit(X[:6])


@pytest.mark.parametrize("keep", ["first", "second", {"PAPPA": "second"}])
def test_a_ratio_lowers_the_vif_and_keeps_the_likelihood_ratio(repeated, keep):
    X = make_screening_cohort(400, parameters=repeated, affected_share=0.3, random_state=0)
    y, ratio = X.pop("karyotype"), CrossTrimesterRatio(keep)
    for before, after in [(None, None), (repeated, ratio.transform_parameters(repeated))]:
        with pytest.warns(RobustnessWarning, match="pappa_mom_1', 'pappa_mom_2"):
            plain = LikelihoodRatioRiskModel(parameters=before, truncation=None).fit(X, y)
        model = LikelihoodRatioRiskModel(parameters=after, truncation=None)
        pipeline = make_pipeline(ratio, model).fit(X, y)
        assert_allclose(pipeline.predict_proba(X), plain.predict_proba(X), rtol=1e-8)
        assert model.vif_max_ < 1.3
    assert_allclose(ratio.transform(X)["pappa_ct_mom"], X["pappa_mom_2"] / X["pappa_mom_1"])


def test_a_ratio_names_what_it_cannot_pair():
    X = pd.DataFrame({"ue3_mom_1": [1.0, np.nan], "ue3_mom_2": [0.8, 0.5]})
    with pytest.warns(MissingDataWarning, match="'ue3_mom_2' in 1"):
        CrossTrimesterRatio().fit_transform(X)
    for bad, cause in [
        (X.assign(ue3_mom_1=0.0), "not positive"),
        (X.assign(ue3_mom_1=[50, 60]), "multiples of the median"),
        (X.assign(ue3_mom_3=1.0), "two visits"),
        (X[["ue3_mom_1"]], "No marker has two"),
    ]:
        with pytest.raises(ValueError, match=cause):
            CrossTrimesterRatio().fit_transform(bad)
