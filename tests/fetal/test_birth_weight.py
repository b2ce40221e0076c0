import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import (
    CentileTransformer,
    EFWTransformer,
    MixedEffectsBirthWeight,
    PlacementValueROC,
    pipeline,
    plots,
)
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.exceptions import (
    ExtrapolationWarning,
    InvalidValueWarning,
    MissingDataWarning,
    UnitError,
)
from sklearn_prenatal.fetal import efw_formulas
from sklearn_prenatal.metrics import birth_weight_report
from sklearn_prenatal.plots import GrowthCurveDisplay
from sklearn_prenatal.tables import AsOf

CURVES = ["spline", "logistic", "quadratic"]
every_curve = pytest.mark.parametrize("curve", CURVES)
quietly = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")


def report(model, X, y):
    return birth_weight_report(y, model.predict(X), pipeline.predict_interval(model, X))["estimate"]


def default_model(**options):
    return make_pipeline(EFWTransformer(), MixedEffectsBirthWeight(**options))


@quietly
def test_chennai_accuracy_and_coverage(chennai):
    X, y = EFWTransformer().fit_transform(chennai[0]), chennai[1]
    dated, undated = [], []
    for seed in range(10):
        for train, test in KFold(5, shuffle=True, random_state=seed).split(X):
            model = MixedEffectsBirthWeight().fit(X.iloc[train], y.iloc[train])
            dated.append(report(model, X.iloc[test], y.iloc[test]))
            hidden = X.iloc[test].drop(columns="ga_delivery_weeks")
            undated.append(report(model, hidden, y.iloc[test]))
    dated, undated = pd.DataFrame(dated).mean(), pd.DataFrame(undated).mean()
    assert dated["mean_absolute_percent_error"] <= 7.4
    for result in (dated, undated):
        assert abs(result["bias_g"]) < 25
        assert 0.87 <= result["coverage"] <= 0.93


@quietly
@pytest.mark.parametrize("source", ["simulated", "chennai"])
@pytest.mark.parametrize("curve", ["logistic", "quadratic"])
def test_all_of_yes_formulas_converge(source, curve, simulate, request):
    X, y = simulate(781) if source == "simulated" else request.getfixturevalue("chennai")
    for formula in efw_formulas().dropna(subset="ye_number").index:
        weighed = EFWTransformer(formula).fit_transform(X)
        assert MixedEffectsBirthWeight(curve, birth_effect=False).fit(weighed, y).converged_


@quietly
@pytest.mark.parametrize("visits", [(17, 25, 33, 37), (12, 20, 32), (20, 28, 36, 39), (35,)])
def test_intervals_hold_on_other_schedules(visits, simulate):
    model = default_model().fit(*simulate(1500, 1, visits=visits))
    result = report(model, *simulate(4000, 2, visits=visits))
    assert abs(result["bias_g"]) < 25
    assert 0.87 <= result["coverage"] <= 0.93


@quietly
def test_as_of_sees_neither_later_scans_nor_the_date(simulate):
    model = make_pipeline(AsOf(30), *default_model()).fit(*simulate(1500, 1))
    X, y = simulate(4000, 2)
    assert 0.87 <= report(model, X, y)["coverage"] <= 0.93
    later = X["ga_weeks_3"] > 30
    changed = X.assign(ga_delivery_weeks=41.0, ac_mm_3=X["ac_mm_3"].mask(later, 300))
    assert_allclose(model.predict(changed), model.predict(X))


@every_curve
@pytest.mark.parametrize("date", [39.0, np.nan])
def test_mean_sd_interval_and_cdf_describe_one_distribution(curve, date, weighed):
    X, y = weighed
    model = MixedEffectsBirthWeight(curve).fit(X, y)
    X = X[:6].assign(ga_delivery_weeks=date, ga_weeks_4=np.nan)
    lower, upper = model.predict_interval(X, level=0.8).T
    assert_allclose(model.predict_cdf(X, lower), 0.1, atol=1e-5)
    assert_allclose(model.predict_cdf(X, upper), 0.9, atol=1e-5)
    grams = np.arange(25, 8000, 100)
    masses = np.diff([model.predict_cdf(X, edge) for edge in grams], axis=0)
    middles = grams[:-1, None] + 50
    mean, sd = model.predict(X, return_std=True)
    assert_allclose((masses * middles).sum(axis=0), mean, rtol=1e-3)
    assert_allclose(np.sqrt((masses * (middles - mean) ** 2).sum(axis=0)), sd, rtol=0.02)


@every_curve
def test_a_row_depends_on_no_other_row_and_on_no_visit_number(curve, weighed):
    X, y = weighed
    model = MixedEffectsBirthWeight(curve).fit(X, y)
    expected = model.predict(X)
    assert_allclose(model.predict(X[7:8]), expected[7:8])
    swap = {"ga_weeks_1": "ga_weeks_3", "efw_1": "efw_3"}
    swapped = X.rename(columns=swap | {new: old for old, new in swap.items()})
    assert_allclose(model.predict(swapped), expected)
    spoilt = X.copy()
    spoilt.loc[X.index[0], "efw_2"] = 8000
    with pytest.warns(InvalidValueWarning, match="efw_2"):
        assert_allclose(model.predict(spoilt)[1:], expected[1:])


def test_trained_on_eight_visits_predicts_for_two(simulate):
    X, y = simulate(300, visits=(14, 18, 22, 26, 30, 33, 36, 38))
    model = default_model().fit(X[["ga_delivery_weeks", *X.filter(regex="^(ga_w|hc|ac|fl)")]], y)
    first = {"ga_1": "20+0", "hc_1": 175, "ac_1": 150, "fl_1": 32}
    new = pd.DataFrame([first | {"ga_2": "32+3", "hc_2": 298, "ac_2": 284, "fl_2": 62}])
    larger = new.assign(ac_2=310)
    assert 3000 < model.predict(new)[0] < model.predict(larger)[0] < 4200


@every_curve
def test_no_scan_gives_the_population_with_a_wider_interval(curve, weighed):
    X, y = weighed
    model = MixedEffectsBirthWeight(curve).fit(X, y)
    blank = X.assign(**dict.fromkeys(X.filter(like="efw"), np.nan))
    with pytest.warns(MissingDataWarning, match="400 pregnancies"):
        mean, sd = model.predict(blank, return_std=True)
    assert_allclose(mean, model.predict(X, population=True))
    assert np.all(sd > model.predict(X, return_std=True)[1] * 0.85)
    assert sd.mean() > model.predict(X, return_std=True)[1].mean() * 1.2


def test_a_biased_formula_does_not_bias_the_prediction(weighed):
    X, y = weighed
    high = X.assign(**(X.filter(like="efw") * 1.15))

    def change(model):
        return model.fit(high, y).predict(high) / model.fit(X, y).predict(X) - 1

    assert abs(change(MixedEffectsBirthWeight(chart=None))).max() < 0.002
    assert abs(change(MixedEffectsBirthWeight())).mean() < 0.002  # a chart keeps a little pull


@every_curve
def test_categorical_and_partly_missing_covariates(curve, simulate):
    X, y = simulate(1500)
    covariates = ["sex", "smoking", "maternal_bmi", "parity"]
    plain, full = (default_model(curve=curve, covariates=c).fit(X, y) for c in ((), covariates))
    names = " ".join(full[-1].summary().index)
    assert "smoking[heavy]" in names
    assert "maternal_bmi[missing]" in names
    assert full[-1].log_likelihood_ > plain[-1].log_likelihood_


def test_recalibration_follows_another_hospital(simulate):
    model = default_model().fit(*simulate(800))
    X, y = simulate(1060, 1)
    y = y * 0.92
    before = model.predict(X)
    moved = pipeline.recalibrate(model, X[:60], y[:60])
    assert report(model, X[60:], y[60:])["bias_g"] > 200
    assert abs(report(moved, X[60:], y[60:])["bias_g"]) < 70
    assert_allclose(model.predict(X), before)


def test_wrong_units_never_give_a_number(weighed):
    X, y = weighed
    model = MixedEffectsBirthWeight().fit(X, y)
    with pytest.raises(UnitError, match="y must be in grams"):
        clone(model).fit(X, y / 1000)
    with pytest.raises(UnitError, match="grams"):
        model.predict_cdf(X, 4)
    for like, factor in [("efw", 1e-3), ("ga_weeks", 7), ("ga_delivery", 7)]:
        with pytest.raises(UnitError):
            model.predict(X.assign(**(X.filter(like=like) * factor)))


def test_arrays_give_what_tables_give(weighed):
    X, y = weighed
    order = [f"{name}_{visit}" for visit in range(1, 5) for name in ("ga_weeks", "efw")]
    array = X[[*order, "ga_delivery_weeks"]].to_numpy()
    expected = MixedEffectsBirthWeight().fit(X, y).predict(X)
    assert_allclose(MixedEffectsBirthWeight().fit(array, y).predict(array), expected)


def test_problems_are_told(weighed):
    X, y = weighed
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert not MixedEffectsBirthWeight(max_iter=2).fit(X, y).converged_
    with pytest.warns(MissingDataWarning, match="3 pregnancies lack a birth weight"):
        model = MixedEffectsBirthWeight().fit(X, y.mask(y.index <= 3))
    with pytest.warns(ExtrapolationWarning):
        model.predict_curve(X, [10])
    with pytest.raises(ValueError, match="EFWTransformer"):
        model.fit(X.filter(regex="^(?!efw)"), y)


@quietly
def test_other_displays_reach_through_a_pipeline(cohort):
    X, y = cohort
    roc = make_pipeline(EFWTransformer(), PlacementValueROC(n_bootstrap=0)).fit(X, y > 4000)
    chart = make_pipeline(EFWTransformer(), CentileTransformer("who_2017")).fit(X)
    assert plots.AUCByTimeDisplay.from_estimator(roc).ax_.lines
    assert plots.ROCByTimeDisplay.from_estimator(roc, [30]).ax_.lines
    assert plots.CentileChartDisplay.from_estimator(chart, X[:2]).ax_.lines


def test_search_and_display(cohort):
    X, y = cohort
    grid = {"mixedeffectsbirthweight__curve": CURVES}
    search = GridSearchCV(default_model(), grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.75
    shown = X[:2].set_axis(["$a^$", "b"]).assign(ga_delivery_weeks=[41, np.nan])
    display = GrowthCurveDisplay.from_estimator(search, shown, y[:2].to_numpy())
    display.figure_.canvas.draw()
    assert_allclose(display.births[["lower", "upper"]], pipeline.predict_interval(search, shown))


def test_leaks_and_misaligned_weights_are_refused(cohort):
    X, y = cohort
    scans = make_fetal_growth(50, random_state=0)
    with pytest.raises(ValueError, match=r"pivot_scans\(scans, id='pregnancy_id'\)"):
        default_model().fit(scans, scans["birth_weight_g"])
    with pytest.raises(ValueError, match="cannot be a covariate"):
        default_model(covariates=["birth_weight"]).fit(X.assign(birth_weight=y), y)
    with pytest.raises(ValueError, match="different orders"):
        default_model().fit(X, y[::-1])
