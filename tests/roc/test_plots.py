import runpy
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import PlacementValueROC
from sklearn_prenatal.plots import (
    AUCByTimeDisplay,
    AUCDifferenceDisplay,
    PlannedVisitDisplay,
    ROCByTimeDisplay,
    StageFitDisplay,
    StageResidualDisplay,
    ThresholdByTimeDisplay,
)
from sklearn_prenatal.roc import binormal_roc_curve, paper_models
from sklearn_prenatal.tables import AsOf


def test_curves_are_the_models(model):
    display = ROCByTimeDisplay.from_estimator(model, [35, 20])
    assert [line.get_label() for line in display.lines_] == ["35 weeks", "20 weeks"]
    fpr, sensitivity = display.lines_[0].get_data()
    np.testing.assert_allclose(sensitivity, model.roc_curve([35], fpr)["mean"])
    with pytest.raises(ValueError, match="10 curves"):
        ROCByTimeDisplay(model.roc_curve(range(20, 31), [0.5])).plot()


def test_auc_spans_the_observed_times(model, cohort):
    weeks, auc = AUCByTimeDisplay.from_estimator(model).line_.get_data()
    assert (weeks[0], weeks[-1]) == model.time_range_
    np.testing.assert_allclose(auc, model.auc(weeks)["mean"])
    by_visit = paper_models(n_bootstrap=0)["F"].fit(*cohort)
    assert list(AUCByTimeDisplay.from_estimator(by_visit).line_.get_xdata()) == [17, 25, 33, 37]


def test_residuals_are_standard_normal_in_each_stage(cohort):
    pipeline = make_pipeline(AsOf(42), PlacementValueROC(n_bootstrap=0, random_state=0))
    display = StageResidualDisplay.from_estimator(pipeline.fit(*cohort), *cohort)
    by_stage = display.residuals.groupby("stage")["residual"]
    np.testing.assert_allclose(by_stage.agg(["mean", "std"]), [[0, 1], [0, 1]], atol=0.05)
    drawn = [len(ax.collections[0].get_offsets()) for ax in display.axes_[:, 0]]
    assert drawn == by_stage.size().tolist()


def labels(display):
    return [line.get_label() for line in display.lines_]


def test_labels_are_words_with_the_units_of_the_values(scans):
    X = pd.DataFrame({"Days": 7 * scans["ga_weeks"], "Wt": scans["efw_g"] / 1000})
    X["site"] = np.where(scans["pregnancy_id"] % 2, "north", "south")
    columns = {"Days": "ga_days", "Wt": "efw_kg"}
    model = PlacementValueROC("Wt", "Days", covariates=["site"], columns=columns, n_bootstrap=0)
    model.fit(X, scans["case"], scans["pregnancy_id"])
    assert labels(ROCByTimeDisplay.from_estimator(model, ["36+4"])) == ["36+4 weeks"]
    at = pd.DataFrame({"ga": [30], "site": "north"})
    assert labels(ROCByTimeDisplay.from_estimator(model, at)) == ["30 weeks, Site: north"]
    for ax in (
        ThresholdByTimeDisplay.from_estimator(model, specificity=0.9).ax_,
        StageFitDisplay.from_estimator(model, X, scans["case"]).axes_[0],
    ):
        assert ax.get_xlabel() == "Gestational age (weeks)" and ax.get_xlim()[1] < 45
        assert ax.get_ylabel() == "Estimated fetal weight (kg)" and ax.get_ylim()[1] < 6
    binormal = ROCByTimeDisplay(binormal_roc_curve(scans, scans["case"])).plot()
    assert labels(binormal)[0] == "Planned week: 17"


def test_a_legend_that_would_hide_a_curve_stands_outside(model):
    for at, is_inside in [([25, 37], True), (range(20, 30), False)]:
        curves = model.roc_curve(at, np.arange(21) / 20) ** (1 if is_inside else 8)
        display = ROCByTimeDisplay(curves).plot()
        display.figure_.draw_without_rendering()
        assert display.ax_.get_legend().get_window_extent().overlaps(display.ax_.bbox) == is_inside


@pytest.mark.parametrize("time", ["ga", None])
def test_each_stages_range_holds_its_share_of_the_samples(scans, time):
    scans = scans if time else scans.assign(marker=scans["marker"] - scans["ga_weeks"])
    model = PlacementValueROC("efw" if time else "marker", time, n_bootstrap=0, random_state=0)
    model.fit(scans, scans["case"], scans["pregnancy_id"])
    display = StageFitDisplay.from_estimator(model, scans, scans["case"], level=0.8)
    for stage, own in display.samples.groupby("stage"):
        fit = display.ranges.loc[stage]
        below = [np.mean(own["observed"] < np.interp(own["time"], fit.index, fit[c])) for c in fit]
        np.testing.assert_allclose(below, [0.5, 0.1, 0.9], atol=0.04)


def test_planned_visits_show_the_samples(scans):
    times, markers = PlannedVisitDisplay.from_samples(scans, scans["case"]).axes_
    peaks = [x[y.argmax()] for x, y in (line.get_data() for line in times.lines)]
    np.testing.assert_allclose(peaks, [17, 25, 33, 37], atol=0.6)
    medians = scans.groupby(["case", "planned_week"])["efw_g"].median()
    np.testing.assert_allclose([line.get_ydata()[0] for line in markers.lines[4::6]], medians)


def test_a_users_names_stay_text(scans):
    name = r"_$\days$"
    X = scans.rename(columns={"ga_weeks": name})
    model = PlacementValueROC(time=name, n_bootstrap=0).fit(X, X["case"], X["pregnancy_id"])
    curves = ROCByTimeDisplay.from_estimator(model, [30])
    assert len(curves.ax_.get_legend().get_texts()) == 1
    others = [
        AUCByTimeDisplay.from_estimator(model, name=name),
        StageResidualDisplay.from_estimator(model, X, X["case"]),
        StageFitDisplay.from_estimator(model, X, X["case"]),
        PlannedVisitDisplay.from_samples(X, X["case"], time=name),
        ThresholdByTimeDisplay.from_estimator(model, specificity=0.9),
        AUCDifferenceDisplay(model.auc([30]), names=(name, name)).plot(),
    ]
    for display in [curves, *others]:
        display.figure_.draw_without_rendering()  # as mathematics, the name would not parse


def test_the_example_runs(project_root, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", "--controls=200", "--cases=50", f"--output={tmp_path}"])
    runpy.run_path(str(project_root / "examples" / "roc_by_gestational_age.py"))
    assert "Table 7" in capsys.readouterr().out
    assert len(list(tmp_path.glob("*.png"))) == 5
