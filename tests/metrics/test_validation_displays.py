"""The figures of a validation draw the numbers of the reports."""

import runpy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression

from sklearn_prenatal import metrics
from sklearn_prenatal.exceptions import MissingDataWarning
from sklearn_prenatal.plots import BlandAltmanDisplay, CalibrationCurveDisplay, DecisionCurveDisplay

rng = np.random.default_rng(0)
RISK = rng.uniform(0.05, 0.9, 400)
Y = rng.random(400) < RISK
GRAMS = rng.normal(3300, 400, 400)
REAL = GRAMS + rng.normal(0, 200, 400)


def legend(display):
    display.figure_.canvas.draw()
    box = display.ax_.get_legend().get_window_extent()
    assert not box.overlaps(display.ax_.get_window_extent())
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("real", "predicted", "curve", "label"),
    [
        (Y, RISK, metrics.calibration_curve, "Predicted risk"),
        (REAL, GRAMS, metrics.weight_calibration_curve, "Predicted birth weight (g)"),
    ],
)
def test_calibration_of_risks_and_of_grams(real, predicted, curve, label):
    display = CalibrationCurveDisplay.from_predictions(real, predicted, level=0.9)
    expected = curve(real, predicted, level=0.9)
    assert_allclose(display.ax_.lines[0].get_xydata(), expected["estimate"].reset_index())
    assert_allclose(display.curves["Model"], expected)
    tenths = pd.Series(real).groupby(pd.qcut(predicted, 10)).mean()
    assert_allclose(display.bins["estimate"], tenths)
    assert display.ax_.get_xlabel() == label
    assert "90%" in display.ax_.get_ylabel()


def test_a_curve_for_each_group_with_names_as_text():
    by = pd.Categorical(["_a", r"$\oops$"] * 200, ["_a", r"$\oops$", "nobody"])
    display = CalibrationCurveDisplay.from_predictions(Y, RISK, by=by)
    assert legend(display) == [" _a", r"\$\oops\$", "Ideal"]
    assert_allclose(display.curves["_a"], metrics.calibration_curve(Y[::2], RISK[::2]))


def test_decision_curves_are_of_the_same_subjects():
    models = {"by": RISK, "test": np.r_[np.nan, RISK[1:] > 0.5]}
    with pytest.warns(MissingDataWarning, match="'test'"):
        display = DecisionCurveDisplay.from_predictions(Y, models, thresholds=[0.2, 0.4])
    expected = metrics.decision_curve(Y[1:], RISK[1:], [0.2, 0.4])
    assert_allclose(display.ax_.lines[0].get_ydata(), expected["estimate"])
    assert legend(display) == ["by", "test", "Treat everyone", "Treat no one"]


@pytest.mark.parametrize("kind", [CalibrationCurveDisplay, DecisionCurveDisplay])
def test_a_classifiers_case_may_be_its_first_class(kind):
    X, labels = RISK[:, None], np.where(Y, "case", "control")
    model = LogisticRegression().fit(X, labels)
    expected = kind.from_predictions(Y, model.predict_proba(X)[:, 0]).curves["Model"]
    assert_allclose(kind.from_estimator(model, X, labels, name="ours").curves["ours"], expected)
    with pytest.raises(ValueError, match="different orders"):
        kind.from_estimator(model, pd.DataFrame(X)[::-1], pd.Series(labels))
    with pytest.raises(ValueError, match="not percentages"):
        kind.from_predictions(Y, 100 * RISK)
    with pytest.raises(ValueError, match="At most 10"):
        kind.from_predictions(Y, dict.fromkeys(range(11), RISK))


def test_bland_altman_draws_each_pair_and_the_limits():
    model = LinearRegression().fit(GRAMS[:, None], REAL)
    predicted = model.predict(GRAMS[:, None])
    display = BlandAltmanDisplay.from_estimator(model, GRAMS[:, None], REAL)
    points, *lines = display.ax_.lines
    assert_allclose(points.get_data(), [(REAL + predicted) / 2, predicted - REAL])
    reach = 1.959964 * np.std(predicted - REAL, ddof=1)
    assert_allclose([line.get_ydata()[0] for line in lines], [0, -reach, reach, 0], atol=1e-3)
    assert legend(display) == ["Bias: +0 g", f"95% limits: -{reach:.0f} to +{reach:.0f} g"]


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
def test_the_gallerys_validation(project_root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(project_root / "examples" / "external_validation.py"))
    assert names["tables"]["Over 4000 g: accuracy at a risk of 20%"].loc["auc", "estimate"] > 0.85
    assert (tmp_path / "output" / "external_validation.png").exists()
