import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import bootstrap
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from sklearn_prenatal.exceptions import MissingDataWarning, UnitError
from sklearn_prenatal.metrics import gestational_age_report
from sklearn_prenatal.plots import GestationalAgeAgreementDisplay, GestationalAgeResidualDisplay


def test_estimates_and_limits_match_scikit_learn_and_scipy(model, simulate):
    X, y = simulate(500, seed=1, preterm_rate=0.2)
    predicted = model.predict(X)
    report = gestational_age_report(y, predicted, n_bootstrap=4000, random_state=0)
    for group, rows in {"overall": y > 0, "preterm": y < 37}.items():
        pair, errors = (y[rows], predicted[rows]), (predicted - y)[rows].to_numpy()
        shares = [np.mean(abs(errors) <= weeks) for weeks in (1, 2)]
        expected = [mean_absolute_error(*pair), root_mean_squared_error(*pair), *shares]
        assert_allclose(report.loc[group, "estimate"], [*expected, errors.mean()])
        peer = bootstrap([abs(errors)], np.mean, method="percentile", random_state=0)
        limits = report.loc[(group, "mae"), ["lower", "upper"]]
        assert_allclose(limits, peer.confidence_interval, atol=0.2 * peer.standard_error)


def test_completed_weeks_round_the_estimates_down():
    truth, estimates = [38, 39, 40, 41], [38.9, 40.9, 39.5, 38.0]
    report = gestational_age_report(truth, estimates)
    assert_allclose(report.loc["overall", "estimate"], [1.25, 11**0.5 / 2, 0.75, 0.75, -0.75])
    assert report.loc["preterm", "estimate"].isna().all()
    exact = gestational_age_report(truth, estimates, completed_weeks=False)
    assert_allclose(exact.loc[("overall", "mae"), "estimate"], 1.575)


def test_small_babies_are_found_by_sex_and_age():
    # INTERGROWTH-21st at 40+0: the 3rd and 10th centiles are 2630 and 2880 g for boys, and the
    # 10th is 2780 g for girls.
    with pytest.warns(MissingDataWarning, match="1 of 5 rows"):
        report = gestational_age_report(
            [None, *["40+0"] * 4],
            [30, 36, 38, 39, 40],
            birth_weight=[900, 2600, 2850, 2850, 2900],
            sex=list("MMMFM"),
        )
    errors = report.xs("mae", level="metric")
    assert errors["n"].to_dict() == {"overall": 4, "preterm": 0, "sga10": 2, "sga3": 1}
    assert_allclose(errors["estimate"], [1.75, np.nan, 3, 4])


def test_bad_ages_are_refused_by_cause():
    ages = pd.Series([38.0, 39, 40])
    with pytest.raises(UnitError, match="days"):
        gestational_age_report(ages * 7, ages)
    with pytest.raises(ValueError, match="same length"):
        gestational_age_report(ages, ages[:2])
    with pytest.raises(ValueError, match="different orders"):
        gestational_age_report(ages, ages[::-1])
    with pytest.raises(ValueError, match="needs the sex"):
        gestational_age_report(ages, ages, birth_weight=[3000] * 3)


def test_residual_plot_thins_only_the_crowded_weeks(model, simulate):
    X, y = simulate(30_000, seed=1)
    display = GestationalAgeResidualDisplay.from_estimator(model, X, y)
    shown = display.ax_.collections[0].get_offsets()[:, 0]
    assert len(shown) < 20_000
    assert (shown < 36).sum() == (y < 36).sum()
    means = (model.predict(X) - y).groupby(y // 1).mean()
    assert_allclose(display.ax_.lines[-1].get_ydata(), means)


def test_agreement_plot_compares_models_and_keeps_names_as_text():
    ax = plt.subplots()[1]
    for name, shift in {"$x^$": 0.5, "_b": 1}.items():
        truth = np.array([35.5, 39.25, 39.75])
        GestationalAgeAgreementDisplay.from_predictions(truth, truth + shift, name=name, ax=ax)
    ax.figure.canvas.draw()
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == [
        r"\$x^\$: MAE 0.50 weeks (95% CI 0.50 to 0.50)",
        " _b: MAE 1.00 weeks (95% CI 1.00 to 1.00)",
    ]
    assert_allclose(ax.collections[0].get_offsets(), [[35.5, 36], [39.5, 40]])
    assert np.diff(ax.collections[0].get_sizes()) > 0


def test_coverage_by_true_age_and_subgroups():
    truth = ["30+0", "36+6", "37+0", "39+3", "41+0"]
    intervals = [[31, 34], [35, 38], [37, 40], [38, 42], [38, 40.5]]
    labels = ["preterm", "preterm", "b", None, "b"]
    report = gestational_age_report(truth, [32, 37, 38, 40, 39], intervals=intervals, by=labels)
    assert report["estimate"].xs("coverage", level="metric").to_dict() == {
        "overall": 0.6, "preterm": 0.5, "under_32": 0, "32_to_36": 1, "37_to_38": 1, "39_to_40": 1,
        "from_41": 0, "b": 0.5, "by: preterm": 0.5, "missing": 1,
    }  # fmt: skip
    assert_allclose(report.loc["b", "estimate"][["mae", "width"]], [1.5, 2.75])
    with pytest.raises(ValueError, match="upper limit first"):
        gestational_age_report(truth, [39] * 5, intervals=np.fliplr(intervals))
    with pytest.raises(ValueError, match="same length"):
        gestational_age_report(truth, [39] * 5, intervals=intervals[:4])


def test_residuals_against_the_estimate_lie_level_and_the_legend_has_the_limits(model, simulate):
    X, y = simulate(5000, seed=1)
    residuals = GestationalAgeResidualDisplay.from_estimator(model, X, y, against="estimate")
    assert residuals.ax_.get_xlabel() == "Estimated gestational age (weeks)"
    crowded = residuals.weekly_.query("n > 300")
    assert_allclose(crowded["estimate"], crowded["reference"], atol=0.15)
    agreement = GestationalAgeAgreementDisplay.from_estimator(model, X, y)
    report = gestational_age_report(y, model.predict(X), random_state=0)
    assert_allclose(agreement.mae_, report.loc[("overall", "mae")].iloc[:3])
    for ax in (residuals.ax_, agreement.ax_):
        ax.figure.canvas.draw()
        highest = ax.transData.transform(ax.collections[0].get_offsets())[:, 1].max()
        assert ax.get_legend().get_window_extent().y0 > highest
