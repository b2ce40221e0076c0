import runpy
import sys

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import PlacementValueROC
from sklearn_prenatal.plots import AUCByTimeDisplay, ROCByTimeDisplay, StageResidualDisplay
from sklearn_prenatal.roc import paper_models
from sklearn_prenatal.tables import AsOf


def test_curves_are_the_models(model):
    display = ROCByTimeDisplay.from_estimator(model, [35, 20])
    assert [line.get_label() for line in display.lines_] == ["ga = 35", "ga = 20"]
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


def test_a_users_names_stay_text(scans):
    name = r"_$\days$"
    X = scans.rename(columns={"ga_weeks": name})
    model = PlacementValueROC(time=name, n_bootstrap=0).fit(X, X["case"], X["pregnancy_id"])
    curves = ROCByTimeDisplay.from_estimator(model, [30])
    assert len(curves.ax_.get_legend().get_texts()) == 1
    others = [
        AUCByTimeDisplay.from_estimator(model, name=name),
        StageResidualDisplay.from_estimator(model, X, X["case"]),
    ]
    for display in [curves, *others]:
        display.figure_.draw_without_rendering()  # as mathematics, the name would not parse


def test_the_example_runs(project_root, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", "--controls=200", "--cases=50", f"--output={tmp_path}"])
    runpy.run_path(str(project_root / "examples" / "roc_by_gestational_age.py"))
    assert "Table 7" in capsys.readouterr().out
    assert len(list(tmp_path.glob("*.png"))) == 2
