"""The displays of a risk draw the model's numbers, in a clinician's words and with room to read."""

import re
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import LikelihoodRatioRiskModel, MoMTransformer
from sklearn_prenatal.plots import (
    MarkerDistributionDisplay,
    RiskExplanationDisplay,
    RiskSensitivityDisplay,
)

DISPLAYS = [RiskExplanationDisplay, RiskSensitivityDisplay, MarkerDistributionDisplay]
EXTREME = {"nt": 9, "pappa": 0.2, "free_bhcg": 300, "nasal_bone": "absent", "crl_blood": 55}


def row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def drawn_texts(ax):
    ax.figure.draw_without_rendering()
    low, high = ax.get_xlim()
    ticks = [label for label in ax.get_xticklabels() if low <= label.get_position()[0] <= high]
    legend = ax.get_legend().get_texts() if ax.get_legend() else []
    assert len(ticks) >= 2
    return [*ticks, *ax.get_yticklabels(), *legend, ax.xaxis.label]


def test_the_waterfalls_bars_are_the_log_ratios(prc3, patient):
    X = patient(nt=9, nasal_bone="present")
    ax = RiskExplanationDisplay.from_estimator(prc3, X).ax_
    assert_allclose([bar.get_width() for bar in ax.patches], prc3.explain(X)["log_lr"][1:-1])
    assert [label.partition(":")[0] for label in row_labels(ax)[1:-1]] == [
        "NT (truncated)\n9 mm",
        "PAPP-A\n2.8 IU/L",
        "Free beta-hCG\n40 IU/L",
        "Nasal bone\npresent",
    ]
    assert ax.get_xlabel() == "Risk of trisomy 21 at term"


def test_a_concentration_is_not_called_a_mom_and_absent_markers_have_no_row(fmf, patient):
    X = patient()
    labels = row_labels(RiskExplanationDisplay.from_estimator(fmf, X).ax_)
    assert labels[3].startswith(f"PAPP-A\n{fmf.report(X)['pappa_mom'].item():.3g} MoM")
    assert len(labels) == 6  # the prior, three markers, the other conditions and the result


@pytest.mark.parametrize("display", DISPLAYS[:2])
def test_the_cutoff_is_in_view_and_named(display, fmf, patient):
    ax = display.from_estimator(fmf, patient(maternal_age=20)).ax_
    (line,), (label,) = ax.get_legend_handles_labels()
    assert label == "Cut-off, 1 in 150"
    assert_allclose(line.get_xdata(), logit(1 / 150))
    assert ax.get_xlim()[0] < logit(1 / 150) < ax.get_xlim()[1]


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.InvalidValueWarning")
@pytest.mark.parametrize("display", DISPLAYS)
def test_a_pregnancy_with_no_result_is_not_drawn(display, fmf, patient):
    with pytest.raises(ValueError, match=r"(?i)no result|crl"):
        display.from_estimator(fmf, patient(crl=90))


def test_a_risk_under_the_cutoff_is_not_rounded_up_to_it(fmf, patient):
    steps = fmf.explain(patient()).assign(risk=1 / 150.2)
    assert row_labels(RiskExplanationDisplay(steps, cutoff=1 / 150).plot().ax_)[-1].endswith("151")


def test_the_widest_range_comes_first(fmf, patient):
    error = {"pappa": 0.01, "free_bhcg": 0.3}
    ax = RiskSensitivityDisplay.from_estimator(fmf, patient(), error=error).ax_
    assert row_labels(ax)[0].startswith("Free beta-hCG \N{PLUS-MINUS SIGN} 30%")


def test_the_patient_is_marked_on_each_distribution(fmf, patient):
    axes = MarkerDistributionDisplay.from_estimator(fmf, patient(nasal_bone="absent")).axes_
    marks = {ax.get_xlabel(): ax.lines[-1].get_xdata()[0] for ax in axes}
    serum = {"Free beta-hCG (IU/L)": 40, "PAPP-A (IU/L)": 2.8}
    assert marks == {"NT (mm)": 1.7, "Nasal bone": 0} | serum
    top_of_curves = axes[0].transData.transform((1, axes[0].dataLim.ymax))[1]
    assert axes[0].get_legend().get_window_extent().ymin > top_of_curves


@pytest.mark.parametrize("changes", [{}, EXTREME], ids=["usual", "extreme"])
@pytest.mark.parametrize("display", DISPLAYS)
def test_nothing_is_overprinted_or_in_code(display, changes, fmf, patient):
    X = patient(**changes)
    if display is MarkerDistributionDisplay:
        axes = display.from_estimator(fmf, X).axes_
    else:
        narrow = plt.subplots(figsize=(4.5, 4), layout="constrained")[1]
        axes = [display.from_estimator(fmf, X, ax=ax).ax_ for ax in (None, narrow)]
    for texts in map(drawn_texts, axes):
        assert not [text for text in texts if re.search(r"_|\de[-+]|\bt\d\d", text.get_text())]
        for first, second in combinations(texts, 2):
            assert not first.get_window_extent().overlaps(second.get_window_extent())


@pytest.mark.parametrize("display", DISPLAYS)
def test_pipelines_with_awkward_names(display, cohort):
    X, y = cohort
    X = X.rename(columns={"pappa": r"$\oops$"})
    labels = np.where(y, r"$\case$", "_control")
    model = make_pipeline(MoMTransformer(), LikelihoodRatioRiskModel()).fit(X, labels)
    display.from_estimator(model, X[:1]).figure_.canvas.draw()  # mathtext would raise
    with pytest.raises(ValueError, match="one pregnancy"):
        display.from_estimator(model, X[:2])
