"""Intervals, probabilities and recalibration."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from sklearn_prenatal.exceptions import MissingDataWarning, UnitError
from sklearn_prenatal.metrics import gestational_age_report
from sklearn_prenatal.newborn import preterm_probability, preterm_rate, rescale_for_laboratory
from sklearn_prenatal.pipeline import predict_cdf, predict_interval, recalibrate


def coverage(model, X, y, **options):
    lower, upper = predict_interval(model, X, **options).T
    return (lower <= y) & (y <= upper)


@pytest.mark.parametrize("level", [0.8, 0.9])
def test_intervals_given_age_cover_in_every_band(model, simulate, level):
    X, y = simulate(30_000, seed=1, preterm_rate=0.2)
    intervals = predict_interval(model, X, level, given="age")
    report = gestational_age_report(y, model.predict(X), intervals=intervals, n_bootstrap=1)
    assert (report.xs("coverage", level="metric")["upper"] >= level).all()
    assert report.loc[("overall", "width"), "estimate"] < 5.5


def test_intervals_given_age_cover_with_few_births_and_with_blanks(model, simulate):
    X, y = simulate(10_000, seed=1, preterm_rate=0.2)
    small = clone(model).fit(*simulate(300))
    assert coverage(small, X, y, given="age")[y < 34].mean() > 0.9
    for kept in (["sex"], ["sex", "birth_weight"], X.columns.drop("birth_weight")):
        with pytest.warns(MissingDataWarning):
            covered = coverage(model, X[kept].reindex(columns=X.columns), y, given="age")
        assert covered[y < 37].mean() > 0.9


# A spline of weight through 19 babies runs wild at its ends.
@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.ExtrapolationWarning")
def test_too_few_training_births_give_no_intervals_and_enough_give_honest_ones(model, simulate):
    X, y = simulate(500, seed=100)
    five = clone(model).fit(*simulate(5))
    with pytest.raises(ValueError, match=r"90% intervals need at least 19 .* had 5"):
        predict_interval(five, X)
    with pytest.raises(ValueError, match="Probabilities need at least 19"):
        preterm_probability(five, X)
    fits = [clone(model).fit(*simulate(19, seed)) for seed in range(20)]
    assert np.mean([coverage(fit, X, y) for fit in fits]) > 0.87


@pytest.mark.parametrize("recorded", [np.asarray, np.floor], ids=["days", "completed weeks"])
def test_probabilities_are_calibrated(model, simulate, recorded):
    X, y = simulate(20_000)
    fitted = clone(model).fit(X, recorded(y))
    X, y = simulate(40_000, seed=1)
    chances = preterm_probability(fitted, X)
    bands = pd.cut(chances, [0, 0.02, 0.1, 0.4, 0.8, 1])
    means = pd.DataFrame({"said": chances, "seen": y < 37}).groupby(bands).mean()
    assert_allclose(means["said"], means["seen"], atol=0.05)
    assert abs(chances.mean() - (y < 37).mean()) < 0.005
    assert (predict_cdf(fitted, X, 32) <= chances).all()


@pytest.mark.parametrize("name", ["model", "model_1"])
def test_thirty_dated_babies_mend_estimates_intervals_and_the_rate(request, simulate, name):
    model = request.getfixturevalue(name)
    X, y = simulate(3000, seed=1, weight_factor=0.9, growth_restriction=0.25)
    before, results = model.predict(X), []
    for start in range(0, 600, 30):
        local = recalibrate(model, X[start : start + 30], y[start : start + 30])
        rate = preterm_rate(local, X, n_bootstrap=100, random_state=0).iloc[0]
        covers = rate["lower"] <= (y < 37).mean() <= rate["upper"]
        results.append([(local.predict(X) - y).mean(), coverage(local, X, y).mean(), covers])
    bias, covered, covers = np.mean(results, axis=0)
    assert abs(bias) < 0.15 < 0.4 < abs((before - y).mean())
    assert 0.87 < covered < 0.95
    assert covers >= 0.85
    assert_allclose(model.predict(X), before)


def test_many_dated_babies_give_the_least_squares_line_and_their_own_rate(model_1, simulate):
    X, y = simulate(10_000, seed=1, weight_factor=0.88, preterm_rate=0.12)
    local = recalibrate(recalibrate(model_1, X[:30], y[:30]), X, y)
    line = np.polynomial.Polynomial.fit(model_1.predict(X), y, 1)
    assert_allclose(local.predict(X), line(model_1.predict(X)), atol=0.01)
    assert_allclose(preterm_rate(local, X)["estimate"], (y < 37).mean(), atol=0.001)
    assert_allclose(recalibrate(model_1, X, np.floor(y)).predict(X), local.predict(X), atol=0.1)


def test_recalibration_reads_ages_as_typed_and_refuses_by_cause(model, simulate):
    X, y = simulate(40, seed=1)
    days = (7 * y).round().astype(int)
    typed = (days // 7).astype(str) + "+" + (days % 7).astype(str)
    local = recalibrate(model, X, y)
    assert_allclose(recalibrate(model, X, typed).predict(X), local.predict(X))
    with pytest.warns(MissingDataWarning, match="10 of 40"):
        partly = recalibrate(model, X, y.where(y.index < 30))
    assert_allclose(partly.predict(X), recalibrate(model, X[:30], y[:30]).predict(X))
    with pytest.raises(ValueError, match="10 dated babies, but y has 5"):
        recalibrate(model, X[:5], y[:5])
    with pytest.raises(UnitError, match="weeks"):
        recalibrate(model, X, days)
    with pytest.raises(ValueError, match="different orders"):
        recalibrate(model, X, y[::-1])
    with pytest.raises(ValueError, match="Rescale it first"):
        rescale_for_laboratory(local, X)
