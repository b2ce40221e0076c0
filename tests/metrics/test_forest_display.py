"""The forest plot draws the numbers of the reports."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_prenatal.metrics import auc_interval
from sklearn_prenatal.plots import ForestDisplay

X, Y = make_classification(200, n_features=5, flip_y=0.2, random_state=0)
MEMBERS = [("ridge", RidgeClassifier()), ("bayes", GaussianNB()), ("unused", "drop")]


def test_ensembles_come_first_and_bars_span_the_intervals():
    scores = {"poor": -Y + X[:, 0], "good": 3 * Y + X[:, 0], "stack": Y + X[:, 0]}
    ax = plt.subplots()[1]
    display = ForestDisplay.from_predictions(Y, scores, ensembles=["stack"], level=0.9, ax=ax)
    order = [tick.get_text() for tick in ax.get_yticklabels()]
    assert order == ["stack", "good", "poor"]
    bars = [bar for lines in ax.collections for bar in lines.get_segments()]
    for height, (name, bar) in enumerate(zip(order, bars, strict=True)):
        _, lower, upper = auc_interval(Y, scores[name], level=0.9).loc["auc"]
        assert_allclose(bar, [[lower, height], [upper, height]])
    assert display.ax_ is ax
    assert "90%" in ax.get_xlabel()


@pytest.mark.parametrize("pos_label", ["large", "normal", None])
def test_members_are_scored_through_a_pipeline_with_text_labels(pos_label):
    y = np.array(["normal", "large"])[Y]
    model = make_pipeline(StandardScaler(), StackingClassifier(MEMBERS)).fit(X, y)
    table = ForestDisplay.from_estimator(model, X, y, pos_label=pos_label).table
    scaled = model[0].transform(X)
    scores = {
        "ensemble": model.predict_proba(X)[:, 0],
        "ridge": RidgeClassifier().fit(scaled, Y).decision_function(scaled),
        "bayes": GaussianNB().fit(scaled, Y).predict_proba(scaled)[:, 1],
    }
    expected = {name: roc_auc_score(Y, score) for name, score in scores.items()}
    assert table["estimate"].to_dict() == pytest.approx(expected)


def test_hard_votes():
    y = np.array(["normal", "large"])[Y]
    model = VotingClassifier(MEMBERS).fit(X, y)
    for metric, expected in [
        ("auc", roc_auc_score(Y, model.predict(X) == "large")),
        ("sensitivity", recall_score(y, model.predict(X), pos_label="large")),
    ]:
        table = ForestDisplay.from_estimator(model, X, y, metric=metric, pos_label="large").table
        assert table.loc["ensemble", "estimate"] == pytest.approx(expected)
    assert table.loc["bayes", "estimate"] == recall_score(Y, GaussianNB().fit(X, Y).predict(X))


def test_names_stay_text_and_an_undefined_row_is_drawn_empty():
    calls = pd.DataFrame({r"$\oops$": Y, "never": 0 * Y})
    display = ForestDisplay.from_predictions(Y, calls, metric="positive_predictive_value")
    display.figure_.canvas.draw()
    assert display.ax_.get_yticklabels()[0].get_text() == r"\$\oops\$"
    assert np.isnan(display.table.loc["never", "estimate"])


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        ({}, {}, "1 to 500"),
        (dict.fromkeys(range(501), Y), {}, "1 to 500"),
        ({"a": X[:, 0]}, {"metric": "accuracy"}, "metric must be"),
        ({"a": X[:, 0]}, {"ensembles": ["b"]}, "not among"),
        ({"a": X[:, 0], "b": X[1:, 0]}, {}, "'b'.*same length"),
    ],
)
def test_bad_predictions_are_named(predictions, options, message):
    with pytest.raises(ValueError, match=message):
        ForestDisplay.from_predictions(Y, predictions, **options)


def test_labels_in_another_order_are_refused():
    model = VotingClassifier(MEMBERS).fit(X, Y)
    with pytest.raises(ValueError, match="different orders"):
        ForestDisplay.from_estimator(model, pd.DataFrame(X)[::-1], pd.Series(Y))


def test_bad_estimators_are_named():
    with pytest.raises(NotFittedError):
        ForestDisplay.from_estimator(VotingClassifier(MEMBERS), X, Y)
    with pytest.raises(ValueError, match="not an ensemble"):
        ForestDisplay.from_estimator(LogisticRegression().fit(X, Y), X, Y)
    with pytest.raises(ValueError, match="another name"):
        ForestDisplay.from_estimator(VotingClassifier(MEMBERS).fit(X, Y), X, Y, name="bayes")


def test_a_baseline_is_ranked_with_the_ensembles_and_marks_the_line():
    scores = {"stack": Y + X[:, 0], "usual": 2 * Y + X[:, 0], "member": 3 * Y + X[:, 0]}
    display = ForestDisplay.from_predictions(Y, scores, ensembles=["stack"], baselines=["usual"])
    assert [tick.get_text() for tick in display.ax_.get_yticklabels()] == [
        "usual",
        "stack",
        "member",
    ]
    assert_allclose(display.ax_.lines[-1].get_xdata(), roc_auc_score(Y, scores["usual"]))
    written = display.ax_.child_axes[0].get_yticklabels()[0].get_text()
    assert written == "{:.3f} ({:.3f} to {:.3f})".format(*display.table.loc["usual"])


def test_baselines_of_a_fitted_ensemble():
    members = [*MEMBERS, ("default", LogisticRegression())]
    model = make_pipeline(StandardScaler(), StackingClassifier(members)).fit(X, Y)
    assert set(ForestDisplay.from_estimator(model, X, Y).baselines) == {"default"}
    alone = LogisticRegression().fit(X, Y)
    display = ForestDisplay.from_estimator(model, X, Y, baselines={"alone": alone})
    auc = roc_auc_score(Y, alone.decision_function(X))
    assert display.table.loc["alone", "estimate"] == pytest.approx(auc)


def test_the_learners_names_are_written_in_words():
    names = ["shepard_1982_bpd_ac_quadratic_covariates", "my_logistic"]
    table = pd.DataFrame({"estimate": [0.8, 0.7], "lower": 0.6, "upper": 0.9}, names)
    ticks = [tick.get_text() for tick in ForestDisplay(table).plot().ax_.get_yticklabels()]
    assert ticks == ["Shepard 1982 (BPD, AC), quadratic, covariates", "my_logistic"]
