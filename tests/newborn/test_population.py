"""Other populations and other laboratories."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import SplineElasticNetGA, TukeyParetoScaler
from sklearn_prenatal.datasets import make_newborn_screening
from sklearn_prenatal.exceptions import MissingDataWarning
from sklearn_prenatal.newborn import (
    HemoglobinRatio,
    preterm_rate,
    refit_for_laboratory,
    rescale_for_laboratory,
)


def rate_of(model, X, **options):
    return preterm_rate(model, X, n_bootstrap=1, **options)["estimate"].item()


@pytest.mark.parametrize("truth", [0.04, 0.08, 0.12])
def test_the_rate_is_unbiased_where_babies_are_known_to_grow_alike(model, simulate, truth):
    cohorts = [simulate(10_000, seed, preterm_rate=truth)[0] for seed in range(1, 21)]
    estimate = np.mean([rate_of(model, X, weight_factor=1) for X in cohorts])
    print(f"Preterm rate: {estimate:.2%} for {truth:.0%}")
    assert abs(estimate - truth) < 0.003
    assert rate_of(model, cohorts[0], method="count") < 0.9 * truth


@pytest.mark.slow
@pytest.mark.parametrize("truth", [0.04, 0.08, 0.12])
def test_the_interval_of_the_rate_covers(model, simulate, truth):
    covered = []
    for seed in range(100):
        refit = clone(model).fit(*simulate(20_000, 1000 + seed))
        X, _ = simulate(5000, seed, preterm_rate=truth)
        rate = preterm_rate(refit, X, level=0.9, n_bootstrap=300, random_state=seed).iloc[0]
        covered.append(rate["lower"] <= truth <= rate["upper"])
    print(f"coverage at {truth}: {np.mean(covered)}")
    assert abs(np.mean(covered) - 0.9) <= 0.075  # 2.5 standard errors


def test_intervals_are_seeded_and_narrow_with_more_births(model, simulate):
    X, _ = simulate(10_000, seed=1)
    few, again, many = (
        preterm_rate(model, rows, n_bootstrap=200, random_state=0).iloc[0]
        for rows in (X[:500], X[:500], X)
    )
    assert few.equals(again)
    assert many["lower"] < many["estimate"] < many["upper"]
    assert many["upper"] - many["lower"] < (few["upper"] - few["lower"]) / 2
    assert rate_of(model, X, method="count") == np.mean(model.predict(X) < 37)


@pytest.mark.parametrize("n", [30, 3000])
def test_the_rate_settles_in_small_and_extreme_populations(model, simulate, n):
    X, y = simulate(n, seed=1, preterm_rate=0.5)
    rate = preterm_rate(model, X, n_bootstrap=200, random_state=0).iloc[0]
    assert rate["lower"] < rate["estimate"] < rate["upper"]
    assert abs(rate["estimate"] - (y < 37).mean()) < 1.5 / n**0.5


def test_a_handful_of_births_gives_only_a_count(model, simulate):
    X, _ = simulate(5, seed=1)
    with pytest.raises(ValueError, match="at least 30 newborns"):
        preterm_rate(model, X)
    assert preterm_rate(model, X, method="count")["upper"].item() > 0.5


def test_blank_rows_do_not_dilute_the_rate(model, simulate):
    X, _ = simulate(2000, seed=1, preterm_rate=0.12)
    with pytest.warns(MissingDataWarning, match="1000 that lack too much were left out"):
        assert_allclose(rate_of(model, X.reindex(range(3000))), rate_of(model, X))


def test_the_rate_refuses_models_that_cannot_give_it(simulate):
    X, y = simulate(300)
    model = SplineElasticNetGA(interactions=False)
    with pytest.raises(ValueError, match="saw 0 before"):
        preterm_rate(model.fit(X[y >= 37], y[y >= 37]), X)
    with pytest.raises(ValueError, match="must predict weeks"):
        preterm_rate(model.fit(X, np.log(y)), X, method="count")
    with pytest.raises(TypeError, match="SplineElasticNetGA"):
        preterm_rate(TukeyParetoScaler().fit(X), X)


def test_rescaling_undoes_units_and_keeps_the_original(model, simulate):
    X, _ = simulate(5000, seed=1)
    before = model.predict(X)
    moved = X.assign(TYR=X["TYR"] * 181.19, C4DC=X["C4DC"] / 7)
    assert_allclose(
        rescale_for_laboratory(model, moved).predict(moved),
        rescale_for_laboratory(model, X).predict(X),
    )
    assert_allclose(model.predict(X), before)


def test_the_papers_rescaling_is_the_scaler_fitted_anew(model, simulate):
    X, _ = simulate(500, seed=1, weight_factor=0.9)
    paper = rescale_for_laboratory(model, X, align="all", birth_weight=True)
    assert_allclose(paper.predict(X), model[-1].predict(TukeyParetoScaler().fit_transform(X)))
    default = rescale_for_laboratory(model, X)[0].transform(X)
    assert default["birth_weight"].equals(model[0].transform(X)["birth_weight"])
    with pytest.raises(ValueError, match="'TYR' has 0"):
        rescale_for_laboratory(model, X.assign(TYR=np.nan))


def test_a_model_moves_to_a_laboratory_with_more_preterm_births(model, simulate):
    X, y = simulate(40_000, seed=1, preterm_rate=0.12, laboratory="external")
    restricted = refit_for_laboratory(model, *simulate(40_000), available=X)
    moved = rescale_for_laboratory(restricted, X)
    assert "hb_ratio" not in moved.feature_names_in_
    local = clone(model).fit(X, y)
    assert abs(moved.predict(X) - y).mean() < 1.03 * abs(local.predict(X) - y).mean()
    on_all = rescale_for_laboratory(restricted, X, align="all")
    assert abs(rate_of(moved, X) - 0.12) < min(0.01, abs(rate_of(on_all, X) - 0.12))


def test_refitting_matches_names_and_drops_the_haemoglobin_step():
    cohort = make_newborn_screening(300, hemoglobins=True, random_state=0)
    X, y = cohort[["sex", "hbf", "hbf1", "hba", "C18", "C18:1", "TSH"]], cohort["ga_delivery"]
    model = make_pipeline(HemoglobinRatio(), TukeyParetoScaler(), SplineElasticNetGA(n_splines=1))
    theirs = pd.DataFrame({"Sex": ["M"], "c18_1": [1.2], "TSH": [None], "HbF": [70], "id": ["a"]})
    restricted = refit_for_laboratory(model, X, y, theirs)
    assert list(restricted[-1].feature_names_in_) == ["sex", "C18:1"]
    assert 38 < restricted.predict(theirs)[0] < 40
    full = refit_for_laboratory(model, X, y, ["hbf", "hba", "hbf1", "tsh"])
    assert list(full[-1].feature_names_in_) == ["TSH", "hb_ratio"]
    assert_allclose(rescale_for_laboratory(full, X).predict(X), full.predict(X))
    with pytest.raises(ValueError, match="none of the training columns"):
        refit_for_laboratory(model, X, y, ["id"])


def test_named_analytes_get_the_splines_and_refitting_drops_those_that_are_lost():
    cohort = make_newborn_screening(300, hemoglobins=True, random_state=0)
    X, y = cohort[["birth_weight", "hbf", "hba", "17OHP", "C18:1", "TSH"]], cohort["ga_delivery"]
    last = SplineElasticNetGA(splines=["hb_ratio", "c18_1", "TSH"])
    model = make_pipeline(HemoglobinRatio(), TukeyParetoScaler(), last).fit(X, y)
    assert set(last.knots_) == {"birth_weight", "hb_ratio", "C18:1", "TSH"}
    restricted = refit_for_laboratory(model, X, y, ["birth_weight", "17OHP", "TSH"])
    assert set(restricted[-1].knots_) == {"birth_weight", "TSH"}
    with pytest.raises(ValueError, match="splines names 'TYR'"):
        SplineElasticNetGA(splines=["TYR"]).fit(X, y)


def test_the_simulated_cohort_is_near_table_3():
    cohort = make_newborn_screening(40_000, random_state=0)
    ga, grams, analytes = cohort["ga_delivery"], cohort["birth_weight"], cohort.iloc[:, 4:]
    assert_allclose([ga.mean(), ga.std()], [39.3, 1.6], atol=0.1)
    assert_allclose([grams.mean(), grams.std()], [3379, 530], atol=35)
    assert_allclose(grams[ga < 37].mean(), 2504, rtol=0.05)
    assert_allclose([(ga < 37).mean(), (ga < 32).mean()], [0.056, 0.004], atol=0.003)
    assert analytes.shape[1] == 47
    assert (analytes.skew() > 1).all()
    assert (analytes == 0).any().sum() >= 3
