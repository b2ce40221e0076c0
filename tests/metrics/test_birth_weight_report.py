import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ttest_1samp

from sklearn_prenatal.exceptions import InvalidValueWarning, MissingDataWarning, UnitError
from sklearn_prenatal.metrics import birth_weight_report

REAL = np.array([2000, 3000, 4000, 2500])
PREDICTED = np.array([2200, 2850, 3200, 2500])


def test_worked_example():
    report = birth_weight_report(REAL, PREDICTED, PREDICTED[:, None] + [-200, 200])
    expected = {
        "n": 4,
        "mean_absolute_percent_error": (10 + 5 + 20) / 4,
        "mean_percent_error": (10 - 5 - 20) / 4,
        "sd_percent_error": 12.5,
        "bias_g": -187.5,
        "mean_absolute_error_g": 287.5,
        "within_10_percent": 0.75,
        "coverage": 0.75,
        "mean_width_g": 400,
    }
    assert report["estimate"].to_dict() == pytest.approx(expected)
    limits = ttest_1samp(PREDICTED - REAL, 0).confidence_interval()
    assert_allclose(report.loc["bias_g", ["lower", "upper"]], limits)


def test_zero_for_missing_is_left_out():
    with pytest.warns(MissingDataWarning), pytest.warns(InvalidValueWarning):
        report = birth_weight_report([*REAL, 0], [*PREDICTED, 3000])
    pd.testing.assert_frame_equal(report, birth_weight_report(REAL, PREDICTED), rtol=1e-9)


def test_kilograms_are_refused():
    for real, predicted in [(REAL / 1000, PREDICTED), (REAL, PREDICTED / 1000)]:
        with pytest.raises(UnitError):
            birth_weight_report(real, predicted)


def test_rows_in_another_order_are_refused():
    real, predicted = pd.Series(REAL), pd.Series(PREDICTED)
    interval = pd.DataFrame(PREDICTED[:, None] + [-200, 200])
    for inputs in [(real, predicted[::-1]), (real, PREDICTED, interval[::-1])]:
        with pytest.raises(ValueError, match="different orders"):
            birth_weight_report(*inputs)
