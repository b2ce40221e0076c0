"""The diagnostic statistics on labels as people hold them, and as scorers."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from pandas.testing import assert_frame_equal
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV

from sklearn_prenatal.exceptions import MissingDataWarning
from sklearn_prenatal.metrics import (
    auc_interval,
    calibration_report,
    delong_test,
    detection_rate,
    diagnostic_report,
    diagnostic_scorer,
)

RNG = np.random.default_rng(0)
Y = RNG.binomial(1, 0.3, 200)
SCORE = RNG.normal(1.5 * Y).round(1)
CALL, X = (SCORE > 1).astype(int), SCORE[:, None]
NAMES = np.array(["normal", "large"])  # the cases sort first
CLEAN = diagnostic_report(Y, CALL, SCORE)
SCORERS = [*CLEAN.index.drop(CLEAN.filter(like="ratio", axis=0).index), "detection_rate"]


@pytest.mark.parametrize(
    ("convert", "pos_label"),
    [
        (lambda v: v.tolist(), None),
        (lambda v: v == 1, None),
        (lambda v: 2.0 * v - 1, None),
        (lambda v: v[:, None], None),
        (lambda v: 1 - v, 0),
        (lambda v: v == 0, False),
        (lambda v: pd.Series(v, dtype="Int64"), None),
        (lambda v: pd.Series(v == 1, dtype="boolean"), None),
        (lambda v: pd.Series(NAMES[v], dtype="category"), "large"),
        (lambda v: pl.Series(NAMES[v]), "large"),
        (lambda v: pd.Series(v == 1, dtype=object), None),
        (lambda v: np.array(["euploid", "aneuploid"])[v], None),
        (lambda v: pd.Series(np.array(["No", "Yes"])[v], dtype="string[pyarrow]"), None),
    ],
)
def test_label_types(convert, pos_label):
    report = diagnostic_report(convert(Y), convert(CALL), pl.Series(SCORE), pos_label=pos_label)
    assert_frame_equal(report, CLEAN)


@pytest.mark.parametrize(("y", "pos_label"), [(NAMES[Y], "large"), (1 - Y, 0), (2 - Y, 1)])
@pytest.mark.parametrize("dtype", [bool, object, "boolean"])
def test_true_is_a_positive_result_whatever_the_labels(y, pos_label, dtype):
    flagged = pd.Series(CALL == 1, dtype=dtype)
    assert_frame_equal(diagnostic_report(y, flagged, SCORE, pos_label=pos_label), CLEAN)


def test_row_order_and_units_change_nothing():
    order = np.random.default_rng(1).permutation(len(Y))
    assert_frame_equal(diagnostic_report(Y[order], CALL[order], 1000 * SCORE[order] + 3), CLEAN)


RISK = norm.cdf(SCORE - 1)
REPORTS = {
    "auc": auc_interval,
    "delong": lambda y, risk, **options: delong_test(y, risk, SCORE.round(), **options),
    "detection": detection_rate,
    "calibration": calibration_report,
    "diagnostic": lambda y, risk, **options: diagnostic_report(y, CALL == 1, risk, **options),
}


@pytest.mark.parametrize("report", REPORTS.values(), ids=REPORTS)
def test_every_report_reads_labels_and_rows_alike(report):
    words = np.array(["control", "case"])[Y]
    assert_frame_equal(report(words, RISK), report(Y, RISK))
    assert_frame_equal(report(2 - Y, RISK, pos_label=1), report(Y, RISK))
    for codes in (Y + 1, 2 - Y, np.array(["A", "B"])[Y]):
        with pytest.raises(ValueError, match="pos_label"):
            report(codes, RISK)
    with pytest.raises(ValueError, match="missing"):
        report(np.array(["control", ""])[Y], RISK)
    with pytest.raises(ValueError, match="different orders"):
        report(pd.Series(Y), pd.Series(RISK).sort_values())


def test_booleans_and_ordered_grades_are_scores():
    rank = np.digitize(SCORE, [0, 1, 2])
    words = pd.Categorical.from_codes(rank, ["slight", "mild", "moderate", "bad"], ordered=True)
    for grades in (np.array(["I", "II", "III", "IV"])[rank], words, pd.Series(words)):
        assert_frame_equal(auc_interval(Y, grades), auc_interval(Y, rank))
    assert_frame_equal(auc_interval(Y, pd.Series(CALL == 1, dtype=object)), auc_interval(Y, CALL))
    with pytest.raises(ValueError, match="ordered grades"):
        auc_interval(Y, words.as_unordered())


def test_infinite_scores_rank_first_and_last():
    score = np.select([SCORE.max() == SCORE, SCORE.min() == SCORE], [np.inf, -np.inf], SCORE)
    assert_frame_equal(diagnostic_report(Y, CALL, score), CLEAN)


def test_incomplete_rows_are_left_out_and_counted():
    y = pd.Series([None, 1, 0, *Y], dtype="Int64")
    call, score = [1, np.nan, 0, *CALL], pd.Series([1, 1, None, *SCORE], dtype="Float64")
    with pytest.warns(MissingDataWarning, match="3 of 203 rows.*1 in y_score") as caught:
        assert_frame_equal(diagnostic_report(y, call, score), CLEAN)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: diagnostic_report([], []), "empty"),
        (lambda: diagnostic_report(Y, CALL[1:]), "same length"),
        (lambda: diagnostic_report(0 * Y, CALL), "two classes"),
        (lambda: diagnostic_report(Y + 1, CALL + 1), "pos_label"),
        (lambda: diagnostic_report(NAMES[Y], NAMES[CALL], pos_label="Large"), "not one of"),
        (lambda: diagnostic_report(Y, SCORE), "cut-off"),
        (lambda: diagnostic_report(Y, CALL, level=95), "level"),
        (lambda: auc_interval(Y, np.column_stack([SCORE, SCORE])), "one column"),
        (lambda: auc_interval(Y, ["high", *SCORE[1:]]), "must hold numbers.*high"),
        (lambda: auc_interval(Y, np.nan * SCORE), "No row is complete"),
        (lambda: auc_interval(pd.Series(Y), pd.Series(SCORE)[::-1]), "different orders"),
        (lambda: delong_test(Y, SCORE, SCORE[1:]), "same length"),
        (lambda: detection_rate(Y, SCORE, 5), "false_positive_rate must be between"),
        (lambda: calibration_report(Y, 100 * CALL), "percentages"),
        (lambda: calibration_report(Y, CALL), "not predicted classes"),
        (lambda: diagnostic_scorer("accuracy"), "metric must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("metric", SCORERS)
@pytest.mark.parametrize(("y", "pos_label"), [(Y, None), (NAMES[Y], "large"), (NAMES[Y], None)])
def test_scorers_equal_the_reports(metric, y, pos_label):
    model = LogisticRegression().fit(X, y)
    reports = [
        diagnostic_report(y, model.predict(X), SCORE, pos_label=pos_label),
        detection_rate(Y, SCORE, 0.1),
    ]
    scorer = diagnostic_scorer(metric, false_positive_rate=0.1, pos_label=pos_label)
    scorer = pickle.loads(pickle.dumps(scorer))
    assert scorer(model, X, y) == pytest.approx(pd.concat(reports).loc[metric, "estimate"])

    weight = np.arange(len(y)) % 3
    repeated = scorer(model, X.repeat(weight, axis=0), y.repeat(weight))
    assert scorer(model, X, y, sample_weight=weight) == pytest.approx(repeated)


@pytest.mark.parametrize("routing", [False, True])
def test_scorers_steer_a_search_and_a_threshold(routing):
    y, scorer = NAMES[Y], diagnostic_scorer("youden", pos_label="large")
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(RidgeClassifier(), {"alpha": [1e9, 1]}, scoring=scorer).fit(X, y)
        tuned = TunedThresholdClassifierCV(RidgeClassifier(alpha=len(y) * 3), scoring=scorer).fit(
            X, y
        )
    assert search.best_params_ == {"alpha": 1}
    assert scorer(tuned, X, y) > 0.4 > scorer(tuned.estimator_, X, y)
