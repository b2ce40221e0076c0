"""Medians that a laboratory can keep: their shape, equations, file, dating and faults."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import CrossTrimesterRatio, LikelihoodRatioRiskModel, MoMTransformer
from sklearn_prenatal.exceptions import MissingDataWarning, UnitError
from sklearn_prenatal.pipeline import report
from sklearn_prenatal.screening import load_parameters, save_parameters


def samples(log_median, size, seed=0):
    """Simulated unaffected pregnancies with this log10 median by week."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"ga": rng.uniform(14, 20, size), "maternal_weight": rng.normal(70, 9, size)})
    X["smoker"] = rng.choice(["no", "yes"], size, p=[0.8, 0.2])
    X["parity"] = rng.integers(0, 4, size)
    shifts = -0.006 * X["maternal_weight"] - 0.1 * (X["smoker"] == "yes") + 0.02 * X["parity"]
    return X.assign(hcg=10 ** (log_median(X["ga"]) + shifts + rng.normal(0, 0.2, size)))


def falling(weeks):
    return 1.5 + 0.8 * np.exp((14 - weeks) / 2)


def medians_at(transformer, weeks):
    return transformer.expected(
        pd.DataFrame({"ga": weeks, "maternal_weight": 70, "smoker": "no", "parity": 0})
    )["hcg"]


def test_real_afp_medians_rise(shared):
    X = pd.read_csv(shared("data/trisomy21_afp_hcg.csv"))
    transformer = MoMTransformer().fit(X, X.pop("trisomy21"))
    with pytest.warns(match="extrapolated"):
        medians = transformer.expected(X[:4].assign(ga_weeks=[15, 16, 17, 20]))
    assert medians["afp"].round().tolist() == [29, 33, 38, 56]


def test_noise_does_not_bend_a_straight_line():
    for seed in range(20):
        fitted = MoMTransformer(["hcg"]).fit(samples(lambda weeks: 0.06 * weeks, 400, seed))
        assert "cubics" not in fitted.curves()["hcg"]


def test_enough_data_bend_a_median_and_can_turn_it():
    bent = medians_at(MoMTransformer(["hcg"]).fit(samples(falling, 3000)), [14.5, 17, 19.5])
    assert_allclose(
        np.diff(np.log10(bent)), np.diff(falling(np.array([14.5, 17, 19.5]))), atol=0.04
    )
    peaked = MoMTransformer(["hcg"]).fit(samples(lambda weeks: 2 - 0.03 * (weeks - 17) ** 2, 3000))
    assert medians_at(peaked, [14.5, 17, 19.5]).argmax() == 1


@pytest.mark.parametrize("weight_model", ["log-linear", "reciprocal", None])
def test_an_equation_gives_the_median(weight_model):
    X = samples(falling, 2000)
    options = {"covariates": ["smoker", "parity"], "weight_model": weight_model}
    transformer = MoMTransformer(**options).fit(X)
    row = transformer.equations().loc["hcg"]
    assert "**3" in row["median"]
    by_hand = [eval(row["median"], {"weeks": w["ga"], **w}) for w in X[:50].to_dict("records")]
    assert_allclose(by_hand, transformer.expected(X[:50])["hcg"], rtol=1e-4)
    assert_allclose([row["first_week"], row["last_week"]], [X["ga"].min(), X["ga"].max()])
    assert np.median(transformer.transform(X)["hcg_mom"]) == pytest.approx(1)


def test_blanks_with_a_term_of_their_own_keep_the_median_mom_at_one():
    X = samples(falling, 2000).astype({"parity": float})
    X.loc[:199, "smoker"], X.loc[100:299, "parity"] = None, np.nan
    X.loc[:299, "hcg"] *= 2
    moms = MoMTransformer(covariates=["smoker", "parity"]).fit_transform(X)["hcg_mom"]
    assert moms.median() == pytest.approx(1)
    assert moms[:300].median() == pytest.approx(1, abs=0.1)


def test_a_category_is_read_however_it_is_spelt():
    X = samples(falling, 500)
    transformer = MoMTransformer(["hcg"], covariates=["smoker"]).fit(X)
    moms = transformer.transform(X.iloc[[0] * 5].assign(smoker=["yes", "Y", " YES", True, "no"]))
    assert_allclose(moms["hcg_mom"][:4], moms["hcg_mom"].iloc[0])
    assert moms["hcg_mom"].iloc[4] < 0.9 * moms["hcg_mom"].iloc[0]
    with pytest.warns(MissingDataWarning, match="'smoker'"):
        transformer.transform(X[:1].assign(smoker="pipe"))


@pytest.mark.parametrize(
    "blood",
    [
        {"ga_blood": ["11+3", None]},
        {"ga": ["11+3", None]},
        {"crl_blood": [((80 - 23.73) / 8.052) ** 2 / 1.037, np.nan]},
        {"scan_date": "2024-05-28", "blood_date": ["2024-05-14", None]},
    ],
)
def test_blood_on_another_day_is_dated_by_that_day(cohort, patient, blood):
    """Robinson's formula gives this crown-rump length 94 days, and the blood is from day 80."""
    transformer = MoMTransformer().fit(*cohort)
    early, late = ((np.array([80, 94]) - 23.73) / 8.052) ** 2 / 1.037
    same_day = transformer.transform(patient(crl=[early, late]))
    moms = transformer.transform(patient(crl=[late, late], **blood))
    assert_allclose(moms["pappa_mom"], same_day["pappa_mom"])
    assert_allclose(moms["nt_mom"], same_day["nt_mom"][1])


def test_undated_blood_does_not_take_the_day_of_a_scan_in_another_trimester():
    transformer = MoMTransformer(["hcg"]).fit(X := samples(falling, 300))
    moms, faults = transformer.inspect(X[:2].assign(ga=[16, np.nan], crl=60))
    assert moms["hcg_mom"].isna().tolist() == [False, True]
    assert [fault.cause for fault in faults] == ["needs a 'ga'"]


def test_a_censored_result_is_converted_at_its_limit(cohort, patient):
    transformer = MoMTransformer().fit(*cohort)
    moms = transformer.transform(patient(pappa=["<0.5", "0.5", "2.5"]))["pappa_mom"]
    assert moms[0] == pytest.approx(moms[1])


@pytest.mark.parametrize(
    "damage",
    [
        {"pappa": "haemolysed"},
        {"pappa": 0},
        {"pappa": 2800},
        {"maternal_weight": "heavy"},
        {"maternal_weight": 650},
        {"crl": np.nan},
        {"crl": ">84"},
        {"ga_blood": "n/k?"},
        {"ga_blood": 25.0},
    ],
)
def test_inspect_marks_the_one_row_that_is_at_fault(cohort, damage):
    transformer = MoMTransformer().fit(*cohort)
    X = cohort[0][:6].assign(ga_blood=np.nan).astype(object)
    right = transformer.transform(X)["pappa_mom"]
    X.loc[X.index[2], list(damage)] = list(damage.values())
    moms, faults = transformer.inspect(X)
    assert_allclose(moms["pappa_mom"], right.mask(np.arange(6) == 2))
    assert any(f.measure == "pappa_mom" and f.rows.nonzero()[0].tolist() == [2] for f in faults)


def test_a_whole_column_in_another_unit_is_still_refused(cohort):
    X, y = cohort
    with pytest.raises(UnitError, match="another unit"):
        MoMTransformer().fit(X, y).inspect(X.assign(pappa=1000 * X["pappa"]))


@pytest.fixture
def saved(cohort, tmp_path):
    X = cohort[0].assign(smoker=np.resize(["no", "no", "yes"], len(cohort[0])))
    steps = MoMTransformer(covariates=["smoker"]), LikelihoodRatioRiskModel()
    save_parameters(make_pipeline(*steps).fit(X, cohort[1]), tmp_path / "own.json")
    return tmp_path / "own.json"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda m: m["pappa"].update(polynomial=[0.1, "0,57"]), "'polynomial' of 'pappa'"),
        (lambda m: m["pappa"].update(centre=float("nan")), "'centre' of 'pappa'"),
        (lambda m: m["pappa"].update(cubic=[[12, 1]]), "unknown keys .'cubic'"),
        (lambda m: m["pappa"].update(weeks=[14, 11]), "the lowest first"),
        (lambda m: m["pappa"]["maternal_weight"].pop("slope"), "lacks .'slope'"),
        (lambda m: m["pappa"]["covariates"]["smoker"]["levels"].update(yes=None), "'yes'"),
        (lambda m: m["pappa"].update(covariates={"smokr": {"levels": {}}}), "Is that 'smoker'"),
        (lambda m: m.update(papa=m.pop("pappa")), "'papa' is not one of"),
        (lambda m: m.update(pappa_mom=m.pop("pappa")), "raw marker"),
    ],
)
def test_a_slip_in_saved_medians_is_named(saved, edit, cause):
    parameters = json.loads(saved.read_text())
    edit(parameters["medians"])
    saved.write_text(json.dumps(parameters))
    with pytest.raises(ValueError, match=cause):
        load_parameters(saved)


@pytest.mark.parametrize("parameters", [None, "fmf_combined"])
@pytest.mark.parametrize("weight_model", ["log-linear", "reciprocal"])
def test_a_loaded_file_scores_raw_values_as_the_pipeline(
    cohort, tmp_path, parameters, weight_model
):
    X, y = cohort
    X = X.assign(Smoking=np.resize(["no", "no", "yes"], len(X)), pappa=1000 * X["pappa"])
    medians = MoMTransformer(covariates=["Smoking"], weight_model=weight_model)
    own = make_pipeline(medians, LikelihoodRatioRiskModel(parameters=parameters)).fit(X, y)
    save_parameters(own, tmp_path / "own.json")
    loaded = LikelihoodRatioRiskModel.from_parameters(load_parameters(tmp_path / "own.json"))
    assert_allclose(loaded.predict_proba(X), own.predict_proba(X), rtol=1e-9)
    assert_allclose(loaded.predict_proba(medians.transform(X)), own.predict_proba(X), rtol=1e-9)
    X = X[:6].assign(ga_blood=[None] * 5 + ["11+4"]).astype(object)
    X["pappa"] = ["clotted", "<300", None, *X["pappa"][3:]]
    X["Smoking"] = ["no", "no", "no", "pipe", None, "Y"]
    reported = report(own, X)
    assert_frame_equal(loaded.report(X), reported)
    assert (reported["status"] == "no result").tolist() == [True, False, False, True, False, False]


def test_only_a_file_with_medians_needs_the_new_format(saved, fmf, tmp_path):
    save_parameters(fmf, tmp_path / "published.json")
    assert load_parameters(tmp_path / "published.json") == fmf.parameters_
    assert (fmf.parameters_["format_version"], load_parameters(saved)["format_version"]) == (1, 2)


def test_a_step_that_a_file_cannot_hold_is_refused(fmf, tmp_path):
    with pytest.raises(ValueError, match="cannot hold this CrossTrimesterRatio"):
        save_parameters(make_pipeline(CrossTrimesterRatio(), fmf), tmp_path / "own.json")
