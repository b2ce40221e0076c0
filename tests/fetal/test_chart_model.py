"""The default model around a chart: without a cohort, on the smallest babies, and on messy data."""

import pickle
import runpy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtri
from scipy.stats import multivariate_normal, norm
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import (
    BirthWeightClassifier,
    EFWTransformer,
    MixedEffectsBirthWeight,
    pipeline,
    pivot_scans,
)
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.exceptions import FallbackWarning, InvalidValueWarning, UnitError
from sklearn_prenatal.fetal import BirthWeightOutcome, LastWeightCarriedForward
from sklearn_prenatal.plots import GrowthCurveDisplay
from sklearn_prenatal.standards import GrowthChart

quietly = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
CHART = MixedEffectsBirthWeight.from_chart("fmf_2018")
FMF = GrowthChart("fmf_2018", "efw")


def fetus(scans, **others):
    """One row, from a mapping of weeks to grams."""
    ages = {f"ga_{visit}": weeks for visit, weeks in enumerate(scans, 1)}
    weights = {f"efw_{visit}": grams for visit, grams in enumerate(scans.values(), 1)}
    return pd.DataFrame([ages | weights | others])


def weigh(X, y):
    return EFWTransformer().fit_transform(X[y.notna()]), y.dropna()


def errors(model, X, y):
    return model.predict(X) / y - 1


def covered(model, X, y):
    lower, upper = model.predict_interval(X).T
    return (lower <= y) & (y <= upper)


@quietly
@pytest.mark.parametrize("trained_on", ["nothing", "cohort", "chennai"])
def test_the_smallest_babies_are_believed(trained_on, request):
    model = CHART
    if trained_on != "nothing":
        model = MixedEffectsBirthWeight().fit(*weigh(*request.getfixturevalue(trained_on)))
    for grams in (900, 600):
        tiny = fetus({20: 330, 30: grams}, ga_delivery=30)
        assert model.predict(tiny)[0] == pytest.approx(grams, rel=0.07)
    assert covered(model, fetus({20: 330, 28: 1190, 34: 1600}, ga_delivery=34), 1600)
    assert 4000 < model.predict(fetus({20: 330, 28: 1700}))[0] < 6000


@quietly
def test_chennai(chennai):
    X, y = weigh(*chennai)
    untrained = errors(CHART, X, y).abs().mean()
    assert untrained <= 0.0745
    assert 0.87 <= covered(CHART, X, y).mean() <= 0.93

    folds = KFold(5, shuffle=True, random_state=0)
    held_out = cross_val_predict(MixedEffectsBirthWeight(), X, y, cv=folds) / y - 1
    assert held_out.abs().mean() <= 0.0735
    early = X["ga_delivery_weeks"] < 35
    assert (
        held_out[early].abs().mean()
        <= errors(LastWeightCarriedForward().fit(X, y), X, y)[early].abs().mean()
    )

    draws = [X.sample(20, random_state=seed) for seed in range(15)]
    small = [errors(MixedEffectsBirthWeight().fit(few, y[few.index]), X, y).abs() for few in draws]
    assert np.mean(small) <= untrained + 0.002

    scores = [
        ndtri(clone(CHART).fit(X.iloc[a], y.iloc[a]).conditional_centiles(X.iloc[b]) / 100)
        for a, b in folds.split(X)
    ]
    assert np.nanmean(pd.concat(scores)) == pytest.approx(0, abs=0.1)
    assert np.nanstd(pd.concat(scores)) == pytest.approx(1, abs=0.1)


@pytest.fixture
def validation_half(shared):
    """Pregnancies that judge the constants, and must never choose one; and the clinical error."""
    table = pivot_scans(pd.read_csv(shared("data/chennai_validation_half.csv")), id="pregnancy_id")
    X, y = weigh(table, table.pop("birth_weight_g"))
    return X, y, errors(LastWeightCarriedForward().fit(X, y), X, y).abs().mean()


@quietly
@pytest.mark.xfail(strict=True, reason="It errs by 6.62%, and clinical practice by 6.80%.")
def test_the_chart_beats_clinical_practice_by_a_fifth_of_a_point(validation_half):
    X, y, clinical = validation_half
    assert errors(CHART, X, y).abs().mean() <= clinical - 0.002


@quietly
def test_the_validation_half(chennai, validation_half):
    X, y, clinical = validation_half
    assert errors(CHART, X, y).abs().mean() <= clinical
    assert 0.87 <= covered(CHART, X, y).mean() <= 0.93
    fitted = MixedEffectsBirthWeight().fit(*weigh(*chennai))
    draws = [X.sample(30, random_state=seed) for seed in range(20)]
    local = [errors(fitted.recalibrate(few, y[few.index]), X, y).drop(few.index) for few in draws]
    assert np.abs(local).mean() < clinical


@quietly
def test_groups_of_the_harder_cohort():
    def simulate(n, seed, target):
        harder = {"restriction_rate": 0.1, "mistype_rate": 0.003, "site_bias": 0.015}
        scans = make_fetal_growth(
            n, missed_visit_rate=0.2, include_truth=True, random_state=seed, **harder
        )
        table = pivot_scans(scans.drop(columns="true_weight_g"), id="pregnancy_id")
        return weigh(table, table[target])

    model = MixedEffectsBirthWeight().fit(*simulate(2000, 0, "birth_weight_g"))
    X, y = simulate(20_000, 1, "true_birth_weight_g")
    z = pd.DataFrame(FMF.to_z(X.filter(like="efw"), X.filter(like="ga_weeks")), X.index)
    last = z.ffill(axis=1).iloc[:, -1]
    alone = X.filter(like="efw").count(axis=1) == 1
    error, hit = errors(model, X, y), covered(model, X, y)
    for group in (last < ndtri(0.03), last > ndtri(0.97), X["ga_delivery_weeks"] < 37, alone):
        assert abs(error[group].mean()) < 0.03
        assert 0.85 <= hit[group].mean() <= 0.95


@quietly
@pytest.mark.parametrize("source", ["cohort", "chennai"])
def test_scans_later_than_any_in_training_help(source, request):
    X, y = weigh(*request.getfixturevalue(source))
    is_late = X.filter(like="ga_weeks").to_numpy() > 25
    early = X.assign(**X.filter(like="efw").mask(is_late))
    model = MixedEffectsBirthWeight().fit(early, y)
    assert errors(model, X, y).abs().mean() < errors(model, early, y).abs().mean() - 0.005


@quietly
def test_a_mistyped_birth_is_named_and_widens_no_interval(weighed):
    X, y = weighed[0][:100], weighed[1][:100]
    row = X.index[X["ga_delivery_weeks"] > 39][0]
    for adapt in (MixedEffectsBirthWeight().fit, CHART.recalibrate):
        clean = adapt(X, y).predict_interval(X)
        with pytest.warns(InvalidValueWarning, match=rf"birth weight .* 1 row\(s\): {row}\."):
            spoilt = adapt(X, y.mask(y.index == row, 600)).predict_interval(X)
        assert_allclose(np.diff(spoilt), np.diff(clean), rtol=0.05)
        assert_allclose(spoilt, clean, rtol=0.01)


@pytest.mark.parametrize(("week", "grams"), [(28, 600), (28, 2100), (36, 5200)])
def test_a_contradicted_scan_is_left_out(week, grams):
    scans = {20: 330, 24: 660, 28: 1230, 32: 1990, 36: 2830}
    with pytest.warns(InvalidValueWarning, match="scan's weight .* not used"):
        spoilt = CHART.predict(fetus(scans | {week: grams}))
    assert_allclose(spoilt, CHART.predict(fetus(scans | {week: np.nan})))
    centiles = CHART.conditional_centiles(fetus(scans | {week: grams}))
    assert abs(centiles.iloc[0, list(scans).index(week)] - 50) > 49.9


def test_the_forecast_agrees_with_dense_algebra():
    weeks, grams = np.array([22, 29, 34, 39]), np.array([470, 1200, 1900])
    basis = np.vander(weeks - 30, 3, increasing=True)
    z, median = np.log(grams / FMF.from_z(0, weeks[:3])), np.log(FMF.from_z(0, 39))
    median += CHART.fixed_effects_["birth"]
    at_37 = np.array([1, 7, 49])
    shares, below = [], []
    for scale, share in [(1, 0.93), (2, 0.06), (5, 0.01)]:
        own = scale**2 * CHART.random_covariance_
        total = basis[:3] @ own @ basis[:3].T + CHART.sigma_**2 * np.eye(3)
        gain = own @ basis[:3].T @ np.linalg.inv(total)
        mean, covariance = gain @ z, own - gain @ basis[:3] @ own
        if scale == 5:
            share *= 2 * norm.cdf(0, at_37 @ mean, np.sqrt(at_37 @ covariance @ at_37))
        shares.append(share * multivariate_normal.pdf(z, cov=total))
        variance = basis[3] @ covariance @ basis[3] + CHART.birth_sigma_**2 * scale
        below.append(norm.cdf(np.log(2500), median + basis[3] @ mean, np.sqrt(variance)))
    X = fetus(dict(zip(weeks, grams, strict=False)), ga_delivery=39)
    assert_allclose(CHART.predict_cdf(X, 2500), np.average(below, weights=shares), rtol=1e-6)


def test_a_fetus_on_the_median_is_forecast_on_it():
    X = fetus({weeks: FMF.value(weeks) for weeks in (20, 32)}, ga_delivery=39)
    assert CHART.predict(X)[0] == pytest.approx(FMF.value(39), rel=0.002)


@pytest.mark.parametrize("name", ["fmf_2018", "hadlock_1991", "who_2017", "intergrowth_2017"])
def test_the_population_follows_the_chart(name, cohort):
    model, weeks = MixedEffectsBirthWeight.from_chart(name), [24, 32, 38]
    curve = model.predict_curve(
        cohort[0].filter(regex="^(ga|hc|ac|fl)")[:1], weeks, population=True
    )
    assert_allclose(curve[0], GrowthChart(name, "efw").value(weeks), rtol=0.02)
    assert 3000 < model.predict(fetus({32: 1900}, ga_delivery=42))[0] < 4200


@quietly
def test_a_charts_model_reads_any_table_alike(cohort):
    X, weighed = cohort[0], weigh(*cohort)[0]
    expected = CHART.predict(weighed)
    assert_allclose(pickle.loads(pickle.dumps(CHART)).predict(X), expected)
    order = [f"{name}_{visit}" for visit in range(1, 5) for name in ("ga_weeks", "efw")]
    assert_allclose(CHART.predict(weighed[[*order, "ga_delivery_weeks"]].to_numpy()), expected)
    mapped = MixedEffectsBirthWeight.from_chart(columns={"thigh": "fl"})
    renamed = X.rename(columns=lambda name: name.replace("fl_mm", "thigh"))
    assert_allclose(mapped.predict(renamed), expected)
    assert CHART.summary()["se"].isna().all()


def test_a_charts_model_refuses_what_it_would_get_wrong(cohort):
    with pytest.raises(ValueError, match="pivot_scans"):
        CHART.predict(make_fetal_growth(3, random_state=0))
    with pytest.raises(ValueError, match="shepard"):
        CHART.predict(EFWTransformer("shepard_1982_bpd_ac").fit_transform(cohort[0]))
    with pytest.raises(ValueError, match="ga_delivry"):
        CHART.predict(fetus({32: 1900}, ga_delivry=39))
    with pytest.raises(ValueError, match="chart of weight"):
        MixedEffectsBirthWeight.from_chart(GrowthChart("who_2017", "ac"))
    with pytest.raises(ValueError, match="need a chart"):
        BirthWeightClassifier.from_chart(outcome=BirthWeightOutcome("sga"))


@quietly
@pytest.mark.parametrize("curve", ["spline", "logistic"])
def test_conditional_centiles_are_uniform_and_see_only_the_past(curve, simulate):
    model = make_pipeline(EFWTransformer(), MixedEffectsBirthWeight(curve)).fit(*simulate(600))
    X = simulate(1500, 1)[0]
    centiles = pipeline.conditional_centiles(model, X)
    assert centiles.iloc[:, 0].isna().all()
    if curve == "spline":  # Ye's curves misfit the population, which shows in their centiles
        assert np.nanmean(ndtri(centiles / 100)) == pytest.approx(0, abs=0.1)
        assert np.nanstd(ndtri(centiles / 100)) == pytest.approx(1, abs=0.1)
    later = pipeline.conditional_centiles(model, X.assign(ac_mm_4=X["ac_mm_4"] * 0.7))
    assert_allclose(later.iloc[:, :3], centiles.iloc[:, :3])
    backwards = X.rename(columns=lambda c: c[:-1] + str(5 - int(c[-1])) if c[-1].isdigit() else c)
    assert_allclose(pipeline.conditional_centiles(model, backwards).iloc[:, ::-1], centiles)


@quietly
def test_recalibration_learns_when_births_take_place(weighed):
    X, y = weighed
    undated = X.drop(columns="ga_delivery_weeks")
    expected = MixedEffectsBirthWeight(chart=None).fit(X, y).predict(undated).mean()
    assert CHART.recalibrate(X, y).predict(undated).mean() == pytest.approx(expected, rel=0.005)


def test_risks_without_a_cohort():
    X = pd.concat([fetus({34: grams}, ga_delivery=39) for grams in (1700, 2400, 3000)])
    low, high = GrowthChart("fmf_2018", "birth_weight").value(39, centile=[10, 90])
    for outcome, grams in {
        "sga": low,
        "low_birth_weight": 2500,
        "lga": high,
        "macrosomia": 4000,
    }.items():
        below = CHART.predict_cdf(X, grams)
        risk = BirthWeightClassifier.from_chart("fmf_2018", outcome).predict_proba(X)[:, 1]
        assert_allclose(risk, below if grams < 3000 else 1 - below)


def test_a_charts_classifier_uses_sex_where_it_is_given():
    outcome = BirthWeightOutcome("sga", chart="intergrowth_newborn")
    model = BirthWeightClassifier.from_chart(outcome=outcome)
    girl, unknown, boy = (
        model.predict_proba(fetus({34: 1900}, **sex))[0, 1]
        for sex in ({"sex": "F"}, {}, {"sex": "M"})
    )
    assert girl < unknown < boy


@quietly
def test_a_classifier_is_recalibrated(cohort):
    X, y = cohort
    fitted = BirthWeightClassifier().fit(X, y > 4000, birth_weight=y)
    for model in (fitted, BirthWeightClassifier.from_chart()):
        before = model.predict_proba(X)
        local = pipeline.recalibrate(model, X[:100], 0.9 * y[:100])
        assert local.predict_proba(X)[:, 1].mean() == pytest.approx(
            np.mean(0.9 * y > 4000), abs=0.02
        )
        assert_allclose(model.predict_proba(X), before)
    with pytest.raises(UnitError):
        fitted.recalibrate(X, (y > 4000) + 0)
    with pytest.raises(TypeError, match="mixed model"):
        BirthWeightClassifier(DummyRegressor()).fit(X, y > 4000, y).recalibrate(X, y)


def test_the_display_shows_a_fall_through_the_centiles(cohort):
    grams = FMF.value([22, 34], centile=[59, 4])
    display = GrowthCurveDisplay.from_estimator(CHART, fetus({22: grams[0], 34: grams[1]}))
    assert {"p59", "p4", " p50"} <= {text.get_text() for text in display.axes_[0].texts}
    assert_allclose(display.centiles[10], FMF.cutoff(10, display.centiles.index))
    other = make_pipeline(EFWTransformer("shepard_1982_bpd_ac"), MixedEffectsBirthWeight())
    with pytest.warns(FallbackWarning, match="No centiles"):
        assert GrowthCurveDisplay.from_estimator(other.fit(*cohort), cohort[0][:1]).centiles is None


def test_the_gallery_example(request, capsys):
    runpy.run_path(str(request.config.rootpath / "examples" / "one_pregnancy.py"))
    assert "Risk of SGA" in capsys.readouterr().out
