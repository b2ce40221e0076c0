"""Nominal 95% bands hold the truth in 92 to 98% of simulated studies."""

import numpy as np
import pytest
from scipy.special import expit, ndtri

from sklearn_prenatal import metrics

THRESHOLDS = np.array([0.05, 0.1, 0.2, 0.3, 0.5])
POPULATION = ndtri((np.arange(100_000) + 0.5) / 100_000)


def true_risk(log_odds):
    """A model that is too extreme, and more so at the top."""
    return expit(0.2 + 0.8 * log_odds - 0.15 * np.logaddexp(0, log_odds))


def outcomes(rng, n):
    log_odds = rng.normal(-2, 1.5, n)
    return rng.random(n) < true_risk(log_odds), expit(log_odds)


def true_weight(predicted):
    return predicted - 0.1 * (predicted - 3300) - 4e-5 * (predicted - 3300) ** 2


def risk_curve(rng, n):
    truth = true_risk(np.log(THRESHOLDS / (1 - THRESHOLDS)))
    return metrics.calibration_curve(*outcomes(rng, n), THRESHOLDS), truth


def net_benefit(rng, n):
    log_odds = -2 + 1.5 * POPULATION
    risk, t = true_risk(log_odds), THRESHOLDS[:, None]
    truth = np.mean((expit(log_odds) >= t) * (risk - t) / (1 - t), axis=1)
    return metrics.decision_curve(*outcomes(rng, n), THRESHOLDS), truth


def weight_curve(rng, n):
    predicted, at = rng.normal(3300, 450, n), np.array([2600, 3000, 3300, 3600, 4000])
    real = true_weight(predicted) * rng.lognormal(-(0.08**2) / 2, 0.08, n)
    return metrics.weight_calibration_curve(real, predicted, at), true_weight(at)


def agreement(rng, n):
    mean, difference = rng.normal(3300, 400, n), rng.normal(50, 200, n)
    report = metrics.bland_altman_report(mean - difference / 2, mean + difference / 2)
    return report, [50, 200, 50 - 200 * ndtri(0.975), 50 + 200 * ndtri(0.975), 0]


STUDIES = [risk_curve, net_benefit, weight_curve, agreement]


def coverage(study, n, repeats):
    rng = np.random.default_rng(0)
    results = (study(rng, n) for _ in range(repeats))
    hits = [(band["lower"] <= truth) & (truth <= band["upper"]) for band, truth in results]
    return np.mean(hits, axis=0)


@pytest.mark.parametrize("study", STUDIES)
def test_bands_cover_on_average(study):
    assert 0.92 <= coverage(study, 800, 200).mean() <= 0.98


@pytest.mark.slow
@pytest.mark.parametrize("n", [200, 1000, 5000])
@pytest.mark.parametrize("study", STUDIES)
def test_bands_cover_at_each_point(study, n):
    shares = coverage(study, n, 1000)
    print(f"{study.__name__}, n = {n}: {shares.min():.1%} to {shares.max():.1%}")
    assert 0.92 <= shares.min() <= shares.max() <= 0.98
