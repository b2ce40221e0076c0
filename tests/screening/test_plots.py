"""The screening displays draw the model's numbers, and keep users' text as text."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import LikelihoodRatioRiskModel, MoMTransformer
from sklearn_prenatal.plots import (
    MarkerDistributionDisplay,
    RiskExplanationDisplay,
    RiskSensitivityDisplay,
    RobustnessDisplay,
)

DISPLAYS = [RiskExplanationDisplay, RiskSensitivityDisplay, MarkerDistributionDisplay]


def test_the_waterfalls_bars_are_the_log_ratios(prc3, patient):
    X = patient(nt=9, nasal_bone="present")
    ax = RiskExplanationDisplay.from_estimator(prc3, X).ax_
    assert_allclose([bar.get_width() for bar in ax.patches], prc3.explain(X)["log_lr"][1:-1])
    assert "nt = 9 (truncated)" in [label.get_text() for label in ax.get_yticklabels()]
    assert ax.get_xlabel() == "Risk of t21 at term"


def test_the_widest_range_comes_first(fmf, patient):
    error = {"pappa": 0.01, "free_bhcg": 0.3}
    ax = RiskSensitivityDisplay.from_estimator(fmf, patient(), error=error).ax_
    assert ax.get_yticklabels()[0].get_text().startswith("free_bhcg \N{PLUS-MINUS SIGN} 30%")


def test_the_patient_is_marked_on_each_distribution(fmf, patient):
    axes = MarkerDistributionDisplay.from_estimator(fmf, patient(nasal_bone="absent")).axes_
    marks = {ax.get_xlabel(): ax.lines[-1].get_xdata()[0] for ax in axes}
    assert marks == {"nt": 1.7, "free_bhcg": 40, "pappa": 2.8, "nasal_bone": 0}


@pytest.mark.parametrize("display", DISPLAYS)
def test_pipelines_with_awkward_names(display, cohort):
    X, y = cohort
    X = X.rename(columns={"pappa": r"$\oops$"})
    labels = np.where(y, r"$\case$", "_control")
    model = make_pipeline(MoMTransformer(), LikelihoodRatioRiskModel()).fit(X, labels)
    display.from_estimator(model, X[:1]).figure_.canvas.draw()  # mathtext would raise
    with pytest.raises(ValueError, match="one pregnancy"):
        display.from_estimator(model, X[:2])


def test_robustness_points_share_axes(fmf, prc3):
    options = {"n_pregnancies": 2000, "random_state": 0}
    first = RobustnessDisplay.from_estimator(fmf, ["pappa"], name=r"$\a$", **options)
    second = RobustnessDisplay.from_estimator(prc3, ["pappa"], ax=first.ax_, **options)
    first.figure_.canvas.draw()
    studies = [*first.studies.values(), *second.studies.values()]
    points = [line.get_xydata()[0] for line in first.ax_.lines[1:]]
    assert_allclose(points, [(study.vif_max, study.cv) for study in studies])
