"""The regression stack's prediction intervals, on simulated data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtri
from sklearn.linear_model import LinearRegression

from sklearn_prenatal import SuperLearnerStacker, pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.exceptions import FallbackWarning
from sklearn_prenatal.fetal import birth_weight_learners
from sklearn_prenatal.pipeline import predict_interval

LINE = [("line", LinearRegression())]


def covered(interval, y):
    return (interval[:, 0] <= y) & (y <= interval[:, 1])


@pytest.mark.parametrize("is_relative", [False, True])
def test_intervals_have_their_closed_form(is_relative):
    rng = np.random.default_rng(0)
    x, at = rng.uniform(1, 5, 20_000), np.array([1.0, 5.0])
    y = 10 * x + rng.normal(0, x if is_relative else 1, len(x))
    ours = SuperLearnerStacker(LINE, cv=3).fit(x[:, None], y).predict_interval(at[:, None], 0.8)
    sd = at if is_relative else np.ones(2)
    assert_allclose((ours - 10 * at[:, None]) / sd[:, None], [ndtri([0.1, 0.9])] * 2, atol=0.15)


def test_small_samples_are_covered_and_too_high_a_level_warns():
    rng, shares = np.random.default_rng(0), []
    for _ in range(60):
        X = rng.normal(size=(1080, 1))
        y = 3 * X[:, 0] + rng.exponential(size=len(X))
        model = SuperLearnerStacker(LINE, penalty=None, cv=3).fit(X[:80], y[:80])
        shares.append(covered(model.predict_interval(X[80:], 0.95), y[80:]).mean())
    assert 0.92 <= np.mean(shares) <= 0.98
    with pytest.warns(FallbackWarning, match="too few"):
        model.predict_interval(X, 0.999)
    with pytest.raises(ValueError, match="level"):
        model.predict_interval(X, 95)
    assert not hasattr(SuperLearnerStacker(), "predict_interval")


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
def test_birth_weights_are_covered_preterm_too_and_without_a_delivery_date():
    X = pivot_scans(make_fetal_growth(4000, random_state=0), id="pregnancy_id")
    grams = X.pop("birth_weight_g").to_numpy()
    members = birth_weight_learners(formulas=["shepard_1982_bpd_ac"], include_default=True)
    assert [name for name, _ in members][:2] == ["default", "shepard_1982_bpd_ac_logistic"]
    coded = np.where(np.arange(800) % 20, grams[:800], 0)
    model = SuperLearnerStacker(members, prefer=None, cv=3).fit(X[:800], coded)
    X, grams = X[800:], grams[800:]
    interval, is_preterm = predict_interval(model, X, 0.95), X["ga_delivery_weeks"] < 37
    assert 0.92 <= covered(interval, grams).mean() <= 0.98
    assert covered(interval, grams)[is_preterm].mean() > 0.9
    assert np.diff(interval[is_preterm]).mean() < 0.9 * np.diff(interval).mean()
    undated = X.assign(ga_delivery_weeks=np.nan)  # no training row was, so the members must tell
    ours, members = (
        covered(predict_interval(m, undated, 0.95), grams).mean()
        for m in (model, model.named_estimators_["default"])
    )
    assert ours > 0.9
    assert ours == pytest.approx(members, abs=0.02)
