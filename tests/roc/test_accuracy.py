"""Curves, areas and thresholds against integrals, known truths and real data."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import logit, ndtr, ndtri

from sklearn_prenatal import EFWTransformer, PlacementValueROC, pivot_scans
from sklearn_prenatal.datasets import make_roc_cohort
from sklearn_prenatal.exceptions import ExtrapolationWarning, FallbackWarning, InvalidValueWarning
from sklearn_prenatal.roc import binormal_auc, compare_specifications, paper_models
from sklearn_prenatal.roc._curves import Curves, mixture
from sklearn_prenatal.standards import GrowthChart

WEEKS = np.array([17, 25, 33, 37])
TRUTH = ndtr(0.02122 * WEEKS)


def assert_near(table, truth):
    """Within 3.5 posterior SDs."""
    np.testing.assert_array_less(abs(table["mean"] - truth), 3.5 * table["sd"])


@pytest.mark.parametrize("link", ["probit", "logit"])
@pytest.mark.parametrize("max_fpr", [0.05, 0.6, 1])
@pytest.mark.parametrize(("mean", "sigma"), [(-1, 0.05), (0.4, 0.9), (-3, 1.2), (-9, 20)])
@pytest.mark.parametrize("df", [np.inf, 2.5])
def test_areas_are_the_integrals_of_their_curves(link, max_fpr, mean, sigma, df):
    errors, eta = stats.t(df, mean, sigma), {"probit": ndtri, "logit": logit}[link]
    sds = mixture(np.array([sigma]), np.zeros(1), np.array([df]))
    placements = Curves(link, np.array([[mean]]), *sds)
    normal = np.linspace(-8, min(ndtri(max_fpr), 8), 4001)
    area = integrate.simpson(errors.cdf(eta(ndtr(normal))) * stats.norm.pdf(normal), x=normal)
    assert placements.area(max_fpr).item() == pytest.approx(area, abs=5e-5)
    assert placements.sensitivity(0.1).item() == pytest.approx(errors.cdf(eta(0.1)), abs=5e-5)


@pytest.mark.parametrize(("marker", "transform"), [("efw_g", "log"), ("marker", "identity")])
def test_defaults_recover_the_truth_for_grams_and_for_a_negative_marker(marker, transform):
    scans = make_roc_cohort(6000, 2000, correlation=0.5, random_state=0)
    model = PlacementValueROC(marker, n_bootstrap=200, random_state=0)
    model.fit(scans, scans["case"], scans["pregnancy_id"])
    assert model.specification_["marker_transform"] == transform
    assert_near(model.auc(WEEKS), TRUTH)
    assert_near(model.sensitivity(WEEKS, 0.9), ndtr(0.03 * WEEKS - ndtri(0.9)))
    grams = np.exp(0.578 + 0.332 * WEEKS - 0.00354 * WEEKS**2 + 0.11 * ndtri(0.9))
    assert_near(model.threshold(WEEKS), grams if marker == "efw_g" else WEEKS - 25 + ndtri(0.9))
    placements = model.placement_values(scans[scans["case"] == 0]).ravel()
    assert stats.kstest(placements, "uniform").statistic < 0.01


@pytest.mark.parametrize("distort", [lambda z: -np.exp(-z), lambda z: np.sinh(2 * z)])
def test_long_tails_do_not_hide_a_good_marker(distort):
    y = np.arange(4000) % 2
    marker = distort(np.random.default_rng(0).standard_normal(4000) + y)
    model = PlacementValueROC(time=None, n_bootstrap=200, random_state=0).fit(marker[:, None], y)
    assert model.specification_["marker_transform"] == "asinh"
    assert_near(model.auc(), ndtr(1 / np.sqrt(2)))
    assert np.mean(marker[y == 0] < model.threshold()["mean"].item()) == pytest.approx(
        0.9, abs=0.025
    )


def test_the_summaries_agree_with_each_other(model):
    curves = model.roc_curve([20, 35], np.linspace(0, 1, 401))["mean"].unstack()
    assert (curves[0] == 0).all() and (curves[1] == 1).all()
    np.testing.assert_allclose(
        np.trapezoid(curves, curves.columns), model.auc([20, 35])["mean"], 2e-4
    )
    part = curves.iloc[:, :81]
    np.testing.assert_allclose(
        np.trapezoid(part, part.columns), model.partial_auc([20, 35])["mean"], 2e-3
    )
    np.testing.assert_allclose(curves.iloc[:, 40], model.sensitivity([20, 35])["mean"])
    cutoffs = pd.DataFrame({"ga": [20, 35], "efw": model.threshold([20, 35], 0.8)["mean"]})
    np.testing.assert_allclose(model.placement_values(cutoffs), 0.2, atol=2e-3)
    wide, narrow = (model.auc([30], level=level).iloc[0] for level in (0.99, 0.5))
    assert wide["lower"] < narrow["lower"] < narrow["upper"] < wide["upper"]


def test_a_spread_that_changes_with_time_is_found_in_each_stage():
    rng = np.random.default_rng(0)
    time, y = rng.uniform(0, 10, 8000), np.arange(8000) % 2
    score = np.where(y, 1 + np.exp(0.5 - 0.1 * time) * rng.normal(size=8000), rng.normal(size=8000))
    X = np.column_stack([time, -5 + np.exp(0.15 * time) * score])
    model = PlacementValueROC(n_bootstrap=200, random_state=0).fit(X, y)
    at = np.array([1, 5, 9])
    assert model.specification_["reference_variance"] == "varying"
    assert model.specification_["roc_variance"] == "varying"
    assert_near(model.auc(at), ndtr(1 / np.hypot(1, np.exp(0.5 - 0.1 * at))))
    assert_near(model.threshold(at), -5 + np.exp(0.15 * at) * ndtri(0.9))


def test_covariates_enter_the_stages_they_are_given_to():
    rng = np.random.default_rng(0)
    n, y = 4000, np.arange(4000) % 2
    X = pd.DataFrame({"day": rng.uniform(0, 9, n), "age": rng.normal(60, 8, n)})
    X["site"] = rng.choice(["north", "south"], n)
    X["level"] = 0.3 * (X["age"] - 60) + y * np.where(X["site"] == "north", 0.5, 2)
    X["level"] += rng.standard_normal(n)
    at = pd.DataFrame({"day": 4, "site": ["north", "South"], "age": [50, 70]})
    for terms in (
        {"covariates": ["age", "site"]},
        {"reference_covariates": ["age"], "roc_covariates": "site"},
    ):
        model = PlacementValueROC("level", "day", n_bootstrap=200, random_state=0, **terms)
        auc = model.fit(X, y).auc(at)
        assert auc.index.tolist() == [(4, "north", 50), (4, "South", 70)]
        assert_near(auc, ndtr(np.array([0.5, 2]) / np.sqrt(2)))
        assert_near(model.threshold(at, 0.5), [-3, 3])
    assert "age" not in model.posterior_
    assert_near(model.auc_by_time({"site": "south"}), ndtr(np.sqrt(2)))
    assert model.roc_curve(at).index.names == ["day", "site", "age", "fpr"]
    with pytest.raises(ValueError, match="no 'site' column"):
        model.auc(at[["day"]])


def test_direction_is_never_guessed(cohort):
    X, y = cohort
    higher, lower = (
        PlacementValueROC(direction=d, random_state=0).fit(X, y) for d in ("higher", "lower")
    )
    assert (lower.auc(WEEKS)["upper"] < 0.5).all()
    np.testing.assert_allclose(lower.auc(WEEKS)["mean"], 1 - higher.auc(WEEKS)["mean"], atol=2e-3)
    np.testing.assert_allclose(lower.threshold(WEEKS, 0.9), higher.threshold(WEEKS, 0.1))


@pytest.mark.parametrize(("monotone", "sign"), [(True, 1), ("decreasing", -1)])
def test_the_constraint_orders_the_curves_whatever_the_data_say(cohort, monotone, sign):
    model = PlacementValueROC(monotone=monotone, direction="lower", random_state=0).fit(*cohort)
    curves = model.roc_curve(WEEKS, [0.05, 0.5, 0.9])["mean"].unstack()
    assert (sign * np.diff(curves, axis=0) > 0).all()


@pytest.mark.parametrize("link", ["probit", "logit"])
def test_placement_values_that_underflow_stay_finite(cohort, link):
    X, y = cohort
    X = X.assign(**{name: X[name] + 60 * y for name in X.filter(like="marker")})
    model = PlacementValueROC("marker", link=link, random_state=0).fit(X, y)
    assert model.auc([30])["lower"].item() > 0.9999
    assert (model.predict(X) == y).all()


def test_times_outside_the_data_warn_and_impossible_ones_raise(model):
    with pytest.warns(ExtrapolationWarning, match="such as 44") as caught:
        model.auc([30, 44])
    assert caught[0].filename == __file__
    with pytest.warns(ExtrapolationWarning):
        model.threshold([10])
    for at in ([210], [np.nan], None, {"ga": [30]}):
        with pytest.raises(ValueError, match=r"at must|in 'at'"):
            model.auc(at)
    np.testing.assert_allclose(model.auc(["30+2"]), model.auc(pd.DataFrame({"GA days": [212]})))
    with pytest.raises(ValueError, match="specificity must be between"):
        model.sensitivity([30], 90)


def test_stage_2_alone_matches_both_stages_with_fixed_placement_values(cohort):
    X, y = cohort
    both = PlacementValueROC(n_bootstrap=0, random_state=0).fit(X, y)
    cases = X[y == 1].copy()
    cases[[f"pv_{visit}" for visit in range(1, 5)]] = both.placement_values(cases)
    alone = PlacementValueROC("pv", random_state=1).fit_placement_values(cases)
    np.testing.assert_allclose(alone.auc(WEEKS), both.auc(WEEKS), atol=4e-3)
    for refused in (lambda: alone.threshold([30]), lambda: alone.predict(cases)):
        with pytest.raises(ValueError, match="fitted on placement values"):
            refused()
    with pytest.warns(FallbackWarning, match="0 or 1 were moved"):
        alone.fit_placement_values(cases.round(2))
    with pytest.raises(ValueError, match="from 0 to 1"):
        PlacementValueROC().fit_placement_values(cases)


def test_the_papers_models_differ_as_it_says(cohort):
    models = paper_models(random_state=0)
    auc = {name: model.fit(*cohort).auc(WEEKS) for name, model in models.items()}
    for name in "BCD":
        assert_near(auc[name], TRUTH)
    assert auc["A"].loc[25, "sd"] < auc["B"].loc[25, "sd"] < auc["D"].loc[25, "sd"]
    assert auc["E"].loc[33, "upper"] < auc["D"].loc[33, "mean"]
    # With a mean and a variance per visit, F is the binormal model of the logarithm.
    X, y = cohort
    logs = X.assign(**{f"ln_{v}": np.log(X[f"efw_g_{v}"]) for v in range(1, 5)})
    binormal = binormal_auc(logs, y, "ln", random_state=0)
    np.testing.assert_allclose(auc["F"]["mean"], binormal["mean"], atol=0.015)
    np.testing.assert_allclose(auc["F"]["sd"], binormal["sd"], rtol=0.2)
    with pytest.raises(ValueError, match="nothing can be said at 20"):
        models["F"].auc([20])


def test_the_binormal_baseline_has_its_closed_form(scans):
    moments = scans.groupby(["case", "planned_week"])["marker"].agg(["mean", "var"])
    gap = moments.loc[1, "mean"] - moments.loc[0, "mean"]
    expected = ndtr(gap / np.sqrt(moments.loc[1, "var"] + moments.loc[0, "var"]))
    for direction, auc in {"higher": expected, "lower": 1 - expected}.items():
        ours = binormal_auc(scans, scans["case"], "marker", direction=direction, random_state=0)
        np.testing.assert_allclose(ours["mean"], auc, atol=3e-3)
    with pytest.raises(ValueError, match="may have 50 values"):
        binormal_auc(scans, scans["case"], time="ga")


def test_dic_finds_the_true_specification_of_each_stage():
    scans = make_roc_cohort(400, 200, random_state=0)
    weeks = scans["ga_weeks"]
    scans["marker"] = (weeks - 25) ** 2 + weeks * (scans["marker"] - weeks + 25)
    model = PlacementValueROC("marker", monotone=True, random_state=0)
    table = compare_specifications(model, scans, scans["case"], scans["pregnancy_id"])
    assert table.loc[1, "dic"].idxmin() == (2, 2)
    assert table.loc[2, "dic"].idxmin()[1] == "constant"
    assert len(table) == 8 and not hasattr(model, "dic_")


def test_chennai_auc_for_lga_rises_with_gestation(shared):
    scans = pd.read_csv(shared("data/chennai_fetal_growth.csv"))
    X = pivot_scans(scans, id="pregnancy_id").dropna(subset=["ga_delivery_weeks", "birth_weight_g"])
    chart = GrowthChart("intergrowth_newborn")
    cutoff = sum(chart.value(X["ga_delivery_weeks"], centile=90, sex=sex) for sex in "MF") / 2
    lga = X["birth_weight_g"] > np.ravel(cutoff)
    assert lga.sum() == 34
    model = PlacementValueROC(random_state=0).fit(EFWTransformer().fit_transform(X), lga)
    auc, empirical = model.auc([13, 21, 31, 35]), np.array([0.596, 0.681, 0.907, 0.875])
    print("Chennai AUC:", auc["mean"].round(2).to_dict())
    assert (model.posterior_["ga"] < 0).mean() > 0.999
    assert (np.diff(auc["mean"]) > 0).all()
    assert (abs(auc["mean"] - empirical) < 2.5 * auc["sd"]).all()


def test_caret_auc_rises_towards_diagnosis(shared):
    psa = pd.read_csv(shared("data/caret_psa.csv"))
    data = psa, psa["cancer"], psa["subject_id"]
    model = PlacementValueROC("total_psa", "years_from_diagnosis", case_time=True, random_state=0)
    auc, empirical = model.fit(*data).auc([-5.5, -3, -1.5, -0.5]), [0.773, 0.814, 0.906, 0.925]
    print("CARET AUC:", auc["mean"].round(2).to_dict())
    assert (np.diff(auc["mean"]) > 0).all()
    assert ((auc["lower"] < empirical) & (auc["upper"] > empirical)).all()
    overall = PlacementValueROC("total_psa", None, random_state=0).fit(*data)
    assert overall.auc()["mean"].item() == pytest.approx(0.8375, abs=0.01)
    with pytest.warns(InvalidValueWarning, match="such as 1.0002"):  # more free PSA than in all
        ratio = PlacementValueROC("free_to_total_psa", None, random_state=0).fit(*data)
    assert ratio.auc()["upper"].item() < 0.5


@pytest.mark.parametrize(("marker", "empirical"), [("s100b", 0.7314), ("ndka", 0.6120)])
def test_skewed_markers_with_ties(shared, marker, empirical):
    asah = pd.read_csv(shared("data/asah.csv"))
    model = PlacementValueROC(marker, None, random_state=0).fit(asah, asah["poor_outcome"])
    assert model.auc()["mean"].item() == pytest.approx(empirical, abs=0.015)
