"""Lighter babies are not earlier ones, and a changed assay is neither."""

import lzma
import pickle
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.inspection import partial_dependence
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_prenatal import SplineElasticNetGA
from sklearn_prenatal.datasets import make_newborn_screening
from sklearn_prenatal.exceptions import FallbackWarning, MissingDataWarning, UnitError
from sklearn_prenatal.newborn import preterm_rate, rescale_for_laboratory

POPULATIONS = {
    "unchanged": {},
    "all lighter": {"weight_factor": 0.88},
    "a quarter much lighter": {"growth_restriction": 0.25, "analyte_effect": 0},
    "lighter and more preterm": {"weight_factor": 0.88, "preterm_rate": 0.12},
}
every_population = pytest.mark.parametrize("options", POPULATIONS.values(), ids=POPULATIONS)


def rate_of(model, X, n_bootstrap=1, **options):
    return preterm_rate(model, X, n_bootstrap=n_bootstrap, random_state=0, **options).iloc[0]


@every_population
def test_the_rate_and_the_rescaled_estimates_allow_for_growth(model, simulate, options):
    X, y = simulate(30_000, seed=1, **options)
    moved = rescale_for_laboratory(model, X)
    assert abs(rate_of(model, X)["estimate"] - (y < 37).mean()) < 0.01
    assert abs(rate_of(moved, X)["estimate"] - (y < 37).mean()) < 0.01
    # With more preterm births even the right weights leave estimates leaning towards term.
    alike, ages = simulate(30_000, seed=1, preterm_rate=options.get("preterm_rate", 0.056))
    assert abs((moved.predict(X) - y).mean() - (model.predict(alike) - ages).mean()) < 0.06


def test_rescaling_undoes_a_common_factor_on_weight_baby_by_baby(model, simulate):
    X, _ = simulate(3000, seed=1)
    lighter = X.assign(birth_weight=0.9 * X["birth_weight"])
    moved = pickle.loads(pickle.dumps(rescale_for_laboratory(model, lighter)))
    assert_allclose(moved.predict(lighter), rescale_for_laboratory(model, X).predict(X))
    assert_allclose(moved.predict(lighter[:1]), moved.predict(lighter)[:1])
    assert_allclose(rescale_for_laboratory(moved, lighter).predict(lighter), moved.predict(lighter))


@every_population
def test_weight_alone_gives_an_interval_that_allows_for_restriction(model_1, simulate, options):
    X, y = simulate(10_000, seed=1, **options)
    with pytest.warns(FallbackWarning, match="no analytes.*0.75 to 1.05"):
        rate = rate_of(model_1, X, n_bootstrap=100)
    assert rate["lower"] < (y < 37).mean() < rate["upper"]


def test_a_stated_factor_restores_the_weights_with_or_without_a_scaler(model_1, simulate):
    X, y = simulate(5000, seed=1)
    X = X[["sex", "birth_weight"]]
    lighter = X.assign(birth_weight=0.9 * X["birth_weight"])
    for fitted in (model_1, SplineElasticNetGA().fit(X, y)):
        assert_allclose(
            rate_of(fitted, lighter, weight_factor=0.9), rate_of(fitted, X, weight_factor=1)
        )
    with pytest.warns(FallbackWarning, match="dated too early.*recalibrate"):
        rescale_for_laboratory(model_1, lighter)
    with pytest.raises(ValueError, match="weight_factor must be"):
        rate_of(model_1, X, weight_factor=88)
    with pytest.raises(ValueError, match="weight_factor is for"):
        rate_of(model_1, X, weight_factor=0.9, method="count")
    other = make_pipeline(StandardScaler().set_output(transform="pandas"), SplineElasticNetGA())
    with pytest.raises(ValueError, match="no step but a TukeyParetoScaler"):
        rate_of(other.fit(X[["birth_weight"]], y), X[["birth_weight"]], weight_factor=0.9)


def test_the_rate_needs_no_weights_where_the_analytes_tell(model, simulate):
    X, _ = simulate(2000, seed=1)
    with pytest.warns(MissingDataWarning, match="birth_weight"):
        assert_allclose(rate_of(model, X.assign(birth_weight=np.nan)), rate_of(model, X))


def test_the_analytes_share_of_the_variance_is_held_out(model, simulate):
    X, y = simulate(20_000, seed=1)
    analytes = X.drop(columns="birth_weight")
    model_2 = clone(model).set_params(splineelasticnetga__interactions=False).fit(analytes, y)
    assert abs(model[-1].analyte_r2_ - model_2.score(analytes, y)) < 0.02
    noise = np.random.default_rng(0).normal(size=(100, 80))
    wide = X[["birth_weight"]][:100].assign(**{f"a{k}x": noise[:, k] for k in range(80)})
    assert SplineElasticNetGA(interactions=False).fit(wide, y[:100]).analyte_r2_ < 0.1


@pytest.mark.filterwarnings("ignore:Most values of")
@pytest.mark.parametrize(("name", "factor"), [("17OHP", 3.03), ("17OHP", 0.33), ("TYR", 0.018)])
def test_another_unit_is_refused_by_name(model, simulate, name, factor):
    X, y = simulate(2000, seed=1)
    X[name] *= factor
    message = f"assay of '{name}' differs.*rescale_for_laboratory"
    with pytest.raises(UnitError, match=message):
        preterm_rate(model, X)
    with pytest.raises(UnitError, match=message):
        model.predict(X)
    assert abs((rescale_for_laboratory(model, X).predict(X) - y).mean()) < 0.1
    unchecked = deepcopy(model).set_params(splineelasticnetga__check_assays=False)
    assert_allclose(unchecked.predict(X)[:5], model.predict(X[:5]))


def test_the_rate_refuses_a_smaller_change_than_the_estimates_do(model, simulate):
    X, y = simulate(2000, seed=1)
    X["17OHP"] *= 1.6
    assert abs((model.predict(X) - y).mean()) < 0.5
    with pytest.raises(UnitError, match="17OHP"):
        preterm_rate(model, X)


@pytest.mark.filterwarnings("ignore:Most values of")
@pytest.mark.parametrize("weeks", [30, 34, 37])
def test_a_neonatal_unit_is_not_taken_for_another_assay(model, simulate, weeks):
    X, y = simulate(10_000, seed=1, preterm_rate=0.4)
    assert model.predict(X[y < weeks]).mean() < weeks


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_of_the_first_release_says_why_it_must_be_refitted():
    path = Path(__file__).parents[1] / "released" / "0.1.0" / "newborn.pickle.xz"
    stored = pickle.loads(lzma.decompress(path.read_bytes()))
    model_2, model_3 = (pickle.loads(stored[name][0]) for name in ("model 2", "model 3"))
    X = make_newborn_screening(3000, random_state=1)
    with pytest.raises(ValueError, match=r"0\.1\.0.*lighter babies.*refit.*weight_factor=1"):
        preterm_rate(model_3, X)
    with pytest.warns(FallbackWarning, match="refit"):
        moved = rescale_for_laboratory(model_3, X)
    assert abs((moved.predict(X) - X["ga_delivery"]).mean()) < 0.2
    for rate in (rate_of(model_3, X, 200, weight_factor=1), rate_of(model_2, X, 200)):
        assert rate["lower"] < 0.056 < rate["upper"]


def test_simulated_restriction_moves_weight_and_some_analytes():
    whole, half, none = (
        make_newborn_screening(20_000, growth_restriction=1, analyte_effect=k, random_state=0)
        for k in (1, 0.5, 0)
    )
    usual = make_newborn_screening(20_000, random_state=0)
    assert_allclose(none["birth_weight"], 0.75 * usual["birth_weight"], atol=1)
    assert_allclose(none["17OHP"].median(), usual["17OHP"].median(), rtol=0.02)
    assert_allclose(np.log(whole["17OHP"] / half["17OHP"]), 0.075, atol=0.001)
    assert whole["C18"].equals(none["C18"])


@pytest.mark.filterwarnings("ignore:Most values of")
@pytest.mark.parametrize("name", ["TYR", "17OHP"])
def test_a_unit_that_puts_every_value_at_the_fence_is_refused(model, simulate, name):
    X, _ = simulate(500, seed=1)
    with pytest.raises(UnitError, match=name):
        model.predict(X.assign(**{name: 1000 * X[name]}))


def test_partial_dependence_is_not_taken_for_another_assay(model, simulate):
    X, _ = simulate(500, seed=1)
    (weeks,) = partial_dependence(model, X, ["17OHP"], grid_resolution=3)["average"]
    assert weeks[0] > weeks[-1]
