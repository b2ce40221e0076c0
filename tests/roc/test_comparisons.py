"""Paired differences, Youden's cut-off and binormal curves, on simulated markers."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri
from scipy.stats import norm

from sklearn_prenatal import PlacementValueROC, pivot_scans
from sklearn_prenatal.datasets import make_roc_cohort
from sklearn_prenatal.exceptions import FallbackWarning
from sklearn_prenatal.roc import auc_difference, binormal_roc_curve, samples_by_visit

STORED = Path(__file__).parent / "r"
MARKERS = pd.read_csv(STORED / "markers.csv")
PROC = json.loads((STORED / "markers.json").read_text())
WEEKS = np.array([17, 25, 33, 37])
SHIFT = np.sqrt(2) * 0.02122 * WEEKS  # of the simulator's cases, in SDs
TRUE_DIFFERENCE = ndtr(SHIFT / np.sqrt(2)) - ndtr(SHIFT / 2)


def with_noisy_marker(scans, rng):
    return scans.assign(noisy=scans["marker"] + rng.standard_normal(len(scans)))


def compare(scans, first="marker", second="noisy", at=WEEKS, **options):
    models = (PlacementValueROC(name, n_bootstrap=200, **options) for name in (first, second))
    groups = scans.get("pregnancy_id")
    return auc_difference(*models, scans, scans["case"], groups, at=at, random_state=0)


def test_the_difference_agrees_with_delongs_in_proc():
    ours = compare(MARKERS, "u", "v", at=None, time=None).loc["all"]
    theirs = PROC["delong"]
    assert ours["mean"] == pytest.approx(theirs["difference"], abs=theirs["sd"] / 2)
    assert ours["sd"] == pytest.approx(theirs["sd"], rel=0.12)
    assert ours["sd"] < 0.6 * theirs["unpaired_sd"]


def test_the_difference_has_its_closed_form_in_either_layout_and_order(scans):
    scans = with_noisy_marker(scans, np.random.default_rng(0))
    table = compare(scans)
    assert (abs(table["mean"] - TRUE_DIFFERENCE) < 3 * table["sd"]).all()
    assert_allclose(table["mean"], table["first"] - table["second"])
    assert ((table["p_value"] < 0.05) == (table["lower"] > 0)).all()
    wide = pivot_scans(scans, id="pregnancy_id", per_scan=["marker", "noisy", "planned_week"])
    swapped = compare(wide, "noisy", "marker")
    assert_allclose(swapped["mean"], -table["mean"], atol=0.004)
    assert_allclose(swapped["sd"], table["sd"], rtol=0.1)


def test_a_marker_does_not_differ_from_itself(scans):
    scans = scans.assign(mirrored=-scans["marker"])
    models = PlacementValueROC("marker"), PlacementValueROC("mirrored", direction="lower")
    table = auc_difference(*models, scans, scans["case"], scans["pregnancy_id"], random_state=0)
    assert len(table) == 60 and not hasattr(models[0], "posterior_")
    assert (table["p_value"] > 0.01).all() and (table["sd"] < 0.003).all()


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.MissingDataWarning")
def test_markers_in_different_subjects_have_independent_errors(scans):
    is_odd = scans["pregnancy_id"] % 2 == 1
    halves = scans.assign(odd=scans["marker"].where(is_odd), even=scans["marker"].mask(is_odd))
    data = halves, halves["case"], halves["pregnancy_id"]
    sds = [
        PlacementValueROC(m, random_state=0).fit(*data).auc(WEEKS)["sd"] for m in ("odd", "even")
    ]
    assert_allclose(compare(halves, "odd", "even")["sd"], np.hypot(*sds), rtol=0.15)
    with pytest.raises(ValueError, match="Too few controls"):
        compare(halves.assign(odd=np.nan), "odd", "even")


def test_models_that_cannot_be_compared_are_refused(scans):
    data = scans, scans["case"], scans["pregnancy_id"]
    for other, message in [
        ("ac", "second must be a PlacementValueROC"),
        (PlacementValueROC(time="planned_week"), "same time"),
        (PlacementValueROC(pos_label=0), "same pos_label"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            auc_difference(PlacementValueROC(), other, *data)


@pytest.mark.parametrize(("direction", "sign"), [("higher", 1), ("lower", -1)])
def test_youdens_cut_off_is_where_the_densities_cross(direction, sign):
    options = {"direction": direction, "marker_transform": "identity", "random_state": 0}
    model = PlacementValueROC("u", None, **options).fit(sign * MARKERS[["u"]], MARKERS["case"])
    ours = model.youden_threshold().loc["all"]
    controls, cases = (norm(u.mean(), u.std()) for _, u in MARKERS.groupby("case")["u"])
    crossing = brentq(lambda x: controls.pdf(x) - cases.pdf(x), 10, 12)
    assert sign * ours["mean"] == pytest.approx(crossing, abs=0.02)
    for rate, theirs in PROC["youden"].items():
        assert ours[rate] == pytest.approx(theirs, abs=0.005)


@pytest.mark.parametrize("link", ["probit", "logit"])
def test_youdens_index_is_the_curves_greatest_height(cohort, link):
    model = PlacementValueROC(link=link, n_bootstrap=200, random_state=0).fit(*cohort)
    best = model.youden_threshold([30]).loc[30]
    curve = model.roc_curve([30])["mean"].loc[30]
    assert best["youden"] == pytest.approx((curve - curve.index).max(), abs=0.003)
    same = model.threshold([30], best["specificity"])["mean"].item()
    assert best["mean"] == pytest.approx(same, rel=0.002)


def test_youdens_cut_off_for_a_perfect_and_for_a_useless_marker():
    X = pd.DataFrame({"u": MARKERS["v"] + 59.3 * MARKERS["case"]})
    model = PlacementValueROC("u", None, marker_transform="identity", random_state=0)
    assert model.fit(X, MARKERS["case"]).youden_threshold()["mean"].item() == pytest.approx(
        40, abs=2
    )
    with pytest.warns(FallbackWarning, match="Check direction"):
        model.fit(-MARKERS[["u"]], MARKERS["case"]).youden_threshold()


def test_times_that_the_library_chooses_are_not_read_as_weeks_and_days(scans):
    days = (7 * scans["ga_weeks"]).round()
    typed = scans.assign(ga_weeks=days // 7 + days % 7 / 10)
    model = PlacementValueROC(ga_format="weeks.days", n_bootstrap=100, random_state=0)
    cutoffs = model.fit(typed, scans["case"], scans["pregnancy_id"]).threshold_by_time(0.5)["mean"]
    weeks = cutoffs.index
    assert_allclose(cutoffs, np.exp(0.578 + 0.332 * weeks - 0.00354 * weeks**2), rtol=0.03)


def test_binormal_curves_agree_with_proc():
    X, theirs = MARKERS.assign(planned_week=20), PROC["binormal"]
    ours = binormal_roc_curve(X, X["case"], "u", fpr=theirs["fpr"], random_state=0)
    assert_allclose(ours["mean"], theirs["sensitivity"], atol=0.005)


def test_samples_are_listed_alike_from_either_layout(scans, cohort):
    long, wide = samples_by_visit(scans, scans["case"]), samples_by_visit(*cohort)
    expected = scans[["planned_week", "ga_weeks", "efw_g", "case"]].sort_values("efw_g")
    for table in (long, wide):
        assert_allclose(table.sort_values("efw").astype(float), expected)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
@pytest.mark.parametrize(("n_controls", "n_cases"), [(600, 150), (70, 40)])
def test_the_bands_cover_the_truth(n_controls, n_cases):
    rng, covered = np.random.RandomState(0), []
    quick = {"n_bootstrap": 200, "n_draws": 1000, "random_state": rng}
    models = [PlacementValueROC(name, **quick) for name in ("marker", "noisy")]
    truths = {
        "difference": TRUE_DIFFERENCE,
        "Youden": WEEKS - 25 + SHIFT / 2,
        "binormal": ndtr(SHIFT + ndtri(0.1)),
    }
    for _ in range(1000):
        scans = make_roc_cohort(n_controls, n_cases, correlation=0.5, random_state=rng)
        data = with_noisy_marker(scans, rng), scans["case"], scans["pregnancy_id"]
        on_time = make_roc_cohort(n_controls, n_cases, variability=0, random_state=rng)
        bands = [
            auc_difference(*models, *data, at=WEEKS, n_bootstrap=300, random_state=rng),
            models[0].fit(*data).youden_threshold(WEEKS),
            binormal_roc_curve(on_time, on_time["case"], "marker", fpr=[0.1], random_state=rng),
        ]
        pairs = zip(bands, truths.values(), strict=True)
        covered.append([(b["lower"] <= truth) & (b["upper"] >= truth) for b, truth in pairs])
    coverage = pd.DataFrame(np.mean(covered, axis=0), list(truths), WEEKS)
    print(f"\nCoverage with {n_controls} controls and {n_cases} cases\n{coverage}")
    assert ((coverage >= 0.92) & (coverage <= 0.98)).all(axis=None)
