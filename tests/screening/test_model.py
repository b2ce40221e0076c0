"""The risk model's numbers, against SciPy, scikit-learn and simulated truth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from sklearn_prenatal import LikelihoodRatioRiskModel
from sklearn_prenatal.datasets import make_screening_cohort
from sklearn_prenatal.exceptions import FallbackWarning, MissingDataWarning
from sklearn_prenatal.screening import gaussian_parameters, maternal_age_prior

from_parameters = LikelihoodRatioRiskModel.from_parameters
ignore_blanks = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.MissingDataWarning")


def simulate(parameters, size, **options):
    X = make_screening_cohort(size, parameters=parameters, random_state=1, **options)
    return X, X.pop("karyotype")


def covariance(distribution):
    return np.outer(distribution["sd"], distribution["sd"]) * distribution["correlation"]


def test_it_is_qda_without_truncation_or_ages(three_markers):
    X, y = simulate(three_markers, 600, affected_share=0.3)
    logs = np.log10(X.filter(like="_mom"))
    qda = QuadraticDiscriminantAnalysis().fit(logs, y)
    model = LikelihoodRatioRiskModel(truncation=None).fit(X.drop(columns="maternal_age"), y)
    # scikit-learn divides by n or n - 1, by version.
    assert_allclose(model.predict_proba(X), qda.predict_proba(logs), atol=0.003)
    assert model.risk_at_ == "time of the prior"
    fitted = model.parameters_["blocks"][0]["distributions"]["t21"]
    assert_allclose(covariance(fitted), logs[y == "t21"].cov())


@ignore_blanks
@pytest.mark.parametrize("n_markers", [1, 3, 9, 18])
def test_missing_markers_are_marginalised_as_scipy_does(n_markers):
    rng = np.random.default_rng(n_markers)
    classes = {}
    for name in ("euploid", "t21"):
        correlation = np.atleast_2d(np.corrcoef(rng.normal(size=(n_markers, 4 * n_markers))))
        mean, sd = rng.normal(size=n_markers), rng.uniform(0.5, 2, n_markers)
        classes[name] = {"mean": mean, "sd": sd, "correlation": correlation}
    parameters = gaussian_parameters([f"m{j}" for j in range(n_markers)], classes)
    X = np.where(rng.random((300, n_markers)) < 0.3, np.nan, rng.normal(size=(300, n_markers)))
    ours = np.log(from_parameters(parameters, truncation=None).likelihood_ratio(X))
    for row, result in zip(X[:60], ours, strict=False):
        seen = ~np.isnan(row)
        base, affected = (
            multivariate_normal.logpdf(row[seen], own["mean"][seen], covariance(own)[seen][:, seen])
            if seen.any()
            else 0
            for own in classes.values()
        )
        assert result == pytest.approx(affected - base, abs=1e-9)


def test_an_empty_row_is_predicted_at_its_prior_with_a_warning(fmf, patient):
    X = patient(nt=[np.nan, 2], pappa=[np.nan, 2], free_bhcg=[np.nan, 30], crl=[np.nan, 60])
    with pytest.warns(MissingDataWarning, match="'nt' in 1") as caught:
        risks = fmf.predict_proba(X)[:, -1]
    assert len(caught) == 1
    assert risks[0] == pytest.approx(maternal_age_prior(33 + 27.5 * 7 / 365.25))
    assert risks[1] == pytest.approx(fmf.risk(X[1:])["risk"].item(), rel=1e-12)


def test_a_missing_age_or_weight_is_taken_as_typical(fmf, patient):
    with pytest.warns(MissingDataWarning, match="'maternal_age' in 1"):
        one_in = 1 / fmf.predict_proba(patient(maternal_age=[np.nan, 25, 38]))[:, -1]
    assert one_in[2] < one_in[0] < one_in[1]
    with pytest.warns(MissingDataWarning, match="'maternal_weight' in 1"):
        ratios = fmf.likelihood_ratio(patient(maternal_weight=[np.nan, 69]))
    assert ratios[0] == pytest.approx(ratios[1])


def test_incomplete_data_are_fitted_by_maximum_likelihood():
    rng = np.random.default_rng(0)
    X, y = rng.multivariate_normal([1, 2], [[1, 1.2], [1.2, 4]], 800), np.arange(800) % 2
    X[X[:, 0] > 1.3, 1] = np.nan  # the means of the available values are then biased
    fitted = LikelihoodRatioRiskModel().fit(X, y).parameters_["blocks"][0]["distributions"]["1"]
    own = X[y == 1]
    both = ~np.isnan(own[:, 1])

    def loss(p):
        joint = covariance({"sd": p[2:4], "correlation": [[1, p[4]], [p[4], 1]]})
        alone = multivariate_normal.logpdf(own[~both, 0], p[0], joint[0, 0])
        return -multivariate_normal.logpdf(own[both], p[:2], joint).sum() - alone.sum()

    best = minimize(loss, [1, 2, 1, 2, 0.5], bounds=[(0.1, 3)] * 4 + [(0, 0.9)], tol=1e-13).x
    counts = np.array([len(own), both.sum()])
    ours = [*fitted["mean"], *fitted["sd"] * np.sqrt(1 - 1 / counts), fitted["correlation"][0][1]]
    assert_allclose(ours, best, atol=1e-4)


@ignore_blanks
@pytest.mark.filterwarnings("ignore:In .* NT is under 0.5 mm")
@pytest.mark.slow
def test_risks_are_calibrated_on_a_million_pregnancies(fmf):
    X, y = simulate("fmf_combined", 1_000_000, missing_rate=0.05)
    risks = pd.DataFrame(fmf.predict_proba(X), columns=fmf.classes_)
    for condition in ("t21", "t18", "t13"):
        risk, is_case = risks[condition].to_numpy(), y.to_numpy() == condition
        bands = np.digitize(risk, [1e-4, 1e-3, 1 / 150, 0.05, 0.3])
        excess = np.bincount(bands, is_case - risk) / np.bincount(bands, risk * (1 - risk)) ** 0.5
        assert abs(excess).max() < 3.5, (condition, excess)


def test_a_correlated_nt_never_reverses_whatever_the_other_markers():
    euploid = {"mean": [0, 0], "sd": [0.11, 0.25], "correlation": [[1, 0.2], [0.2, 1]]}
    t21 = {"mean": [0.3, -0.35], "sd": [0.23, 0.28], "correlation": [[1, -0.4], [-0.4, 1]]}
    parameters = gaussian_parameters(["nt_mom", "pappa_mom"], {"euploid": euploid, "t21": t21})
    for pappa in (0.1, 0.4, 1, 3, 8):
        X = pd.DataFrame({"nt_mom": np.geomspace(0.2, 6, 400), "pappa_mom": pappa})
        assert np.diff(np.log(from_parameters(parameters).likelihood_ratio(X))).min() > -1e-9
        assert np.diff(from_parameters(parameters, truncation=None).likelihood_ratio(X)).min() < 0


def test_own_limits_truncate_in_moms(three_markers):
    X = pd.DataFrame({"afp_mom": 1.0, "hcg_mom": [0.1, 0.4, 5.0, 9.0], "ue3_mom": 1.0})
    ratios = from_parameters(three_markers, truncation={"HCG": (0.4, 5)}).likelihood_ratio(X)
    assert_allclose(ratios[[0, 3]], ratios[[1, 2]])
    with pytest.raises(ValueError, match="before any logarithm"):
        from_parameters(three_markers, truncation={"hcg": (-0.4, 0.7)})


def test_diagonal_covariance_multiplies_the_markers_ratios(three_markers):
    X, _ = simulate(three_markers, 50)
    options = {"covariance": "diagonal", "truncation": None}
    each = [
        from_parameters(three_markers, markers=[name], **options).likelihood_ratio(X)
        for name in three_markers["markers"]
    ]
    assert_allclose(from_parameters(three_markers, **options).likelihood_ratio(X), np.prod(each, 0))


def test_priors_from_numbers_columns_and_curves(three_markers):
    X, y = simulate(three_markers, 300, affected_share=0.2)
    ratio = from_parameters(three_markers).likelihood_ratio(X)
    X["own"] = np.linspace(0.001, 0.1, 300)
    weeks = (8.052 * np.sqrt(1.037 * X["crl"]) + 23.73) / 7
    age = X["maternal_age"] + (40 - weeks) * 7 / 365.25
    for options, prior in [
        ({"prior": 0.01}, 0.01),
        ({"prior": "own"}, X["own"]),
        ({"prior": "training"}, np.mean(y == "t21")),
        ({}, maternal_age_prior(age)),
        ({"prior": "cuckle", "risk_at": "testing"}, maternal_age_prior(age, weeks, curve="cuckle")),
        ({"age_format": "completed"}, maternal_age_prior(age + 0.5)),
    ]:
        model = LikelihoodRatioRiskModel(parameters=three_markers, **options).fit(X, y)
        odds = prior / (1 - prior) * ratio
        assert_allclose(model.predict_proba(X)[:, 1], odds / (1 + odds))
        assert_allclose(model.predict_log_proba(X)[:, 0], -np.log1p(odds), atol=1e-14)


def test_one_prior_is_scaled_to_the_other_trisomies(patient):
    model = from_parameters("fmf_combined", prior=0.01)
    steps = [model.explain(patient(), condition).loc[0] for condition in ("t21", "T18", 13)]
    assert_allclose([step.loc["prior", "risk"] for step in steps], [0.01, 0.0009, 0.0004])
    assert model.risk_at_ == "term"


def test_the_cutoff_decides_predict(fmf):
    X, _ = simulate("fmf_combined", 500, affected_share=0.4)
    risks = fmf.predict_proba(X)
    positive = risks[:, 1:].max(axis=1) >= 1 / 150
    expected = np.where(positive, fmf.classes_[1 + risks[:, 1:].argmax(axis=1)], "euploid")
    assert fmf.predict(X).tolist() == expected.tolist()
    assert set(expected) == {"euploid", "t21", "t18", "t13"}
    strict = from_parameters("fmf_combined", cutoff=0.5).risk(X, "t21")
    assert strict["screen_positive"].tolist() == (strict["risk"] >= 0.5).tolist()


@pytest.mark.parametrize(
    "labels",
    [(0, 1), (False, True), ("unaffected", "affected"), ("normal", "Down"), ("control", "case")],
)
def test_the_unaffected_class_is_found_however_it_is_labelled(three_markers, labels):
    X, y = simulate(three_markers, 400, affected_share=0.3)
    expected = LikelihoodRatioRiskModel().fit(X, y).predict_proba(X)[:, 1]
    model = LikelihoodRatioRiskModel().fit(X, np.where(y == "t21", labels[1], labels[0]))
    assert_allclose(model.risk(X)["risk"], expected)
    assert_allclose(model.predict_proba(X)[:, list(model.classes_).index(labels[1])], expected)


def test_several_conditions_and_a_finding_are_learned():
    markers = ["free_bhcg", "pappa", "nasal_bone"]
    X, y = simulate("fmf_combined", 20_000, affected_share=0.8, markers=markers)
    X["nasal_bone"] = X["nasal_bone"].map({1: "present", 0: "absent"})
    model = LikelihoodRatioRiskModel(markers=["free_bhcg_mom", "pappa_mom", "nasal_bone"]).fit(X, y)
    serum, bone = (block["distributions"] for block in model.parameters_["blocks"])
    assert_allclose(serum["t18"]["mean"], [-0.6668, -0.7149], atol=0.03)
    assert bone["t21"]["present"] == pytest.approx(1 - 0.598, abs=0.015)
    assert model.parameters_["conditions"] == ["euploid", "t21", "t18", "t13"]


def test_default_markers_leave_out_ids_ages_and_text(cohort):
    X, y = cohort
    X = X.assign(pregnancy_id=y.argsort().to_numpy(), hospital="A", pappa=X["pappa"].astype(str))
    assert LikelihoodRatioRiskModel().fit(X, y).markers_ == ["nt", "free_bhcg", "pappa"]


def test_a_singular_covariance_is_refused_or_handled_by_name(three_markers):
    X, y = simulate(three_markers, 300, affected_share=0.3)
    with pytest.raises(ValueError, match=r"singular.*\['afp_mom', 'ue3_mom', 'both_mom'\]"):
        LikelihoodRatioRiskModel().fit(X.assign(both_mom=X["afp_mom"] * X["ue3_mom"]), y)
    with pytest.raises(ValueError, match=r"\['flat_mom'\] are constant"):
        LikelihoodRatioRiskModel().fit(X.assign(flat_mom=1.1), y)
    X.loc[y == "t21", "ue3_mom"] = 0.7
    with pytest.warns(FallbackWarning, match=r"'t21'.*\['ue3_mom'\]"):
        model = LikelihoodRatioRiskModel().fit(X, y)
    assert np.isfinite(model.predict_log_proba(X)).all()


def test_explain_adds_up_to_the_risk(fmf):
    X, _ = simulate("fmf_combined", 40, affected_share=0.5, missing_rate=0.2, raw=True)
    X.index = pd.Index([f"p{i}" for i in range(40)], name="id")
    X = X.dropna(subset=["nt", "pappa", "free_bhcg"], how="all")
    steps = fmf.explain(X, "t18")
    shares, risks = (steps[column].unstack().loc[X.index] for column in ("log_lr", "risk"))
    with pytest.warns(MissingDataWarning):
        assert_allclose(risks["posterior"], fmf.risk(X, "t18")["risk"])
        assert_allclose(np.exp(shares[fmf.markers_].sum(axis=1)), fmf.likelihood_ratio(X, "t18"))
    assert_allclose(shares.drop(columns="posterior").sum(axis=1), shares["posterior"], atol=1e-9)
    nt = steps.xs("nt", level="step")
    assert (nt["status"] == "missing").equals(X["nt"].isna())
    assert (nt["log_lr"][X["nt"].isna()] == 0).all()
    assert (steps["risk_at"] == "term").all()


def test_shares_do_not_depend_on_the_order_of_markers(three_markers):
    X, y = simulate(three_markers, 300, affected_share=0.3)
    first, second = (
        LikelihoodRatioRiskModel().fit(table, y).explain(X)["log_lr"].sort_index()
        for table in (X, X.iloc[:, ::-1])
    )
    assert_allclose(first, second, atol=1e-10)


def test_sensitivity_equals_rescoring_the_changed_table(fmf, patient):
    table = fmf.sensitivity(patient(nt=2.5), {"nt": 0.1, "pappa": 0.2, "crl": 0.05}).loc[0]
    for name, ends in [("nt", [2.25, 2.75]), ("pappa", [3.36, 2.24]), ("crl", [63, 57])]:
        expected = sorted(fmf.risk(patient(**{"nt": 2.5, name: ends}))["risk"])
        if name == "crl":  # NT and the serum medians pull apart, so an extreme may lie between
            assert table.loc[name, "lower"] <= expected[0] * (1 + 1e-12)
            assert table.loc[name, "upper"] >= expected[1] * (1 - 1e-12)
        else:
            assert_allclose(table.loc[name, ["lower", "upper"]].astype(float), expected)
    assert len(fmf.sensitivity(patient(crl=84))) == 5


@pytest.mark.parametrize("name", ["prc3", "fmf_combined"])
def test_marker_distributions_are_densities_in_the_measured_unit(name, patient):
    curves = from_parameters(name).marker_distributions(patient(nasal_bone=0, fetal_heart_rate=160))
    for (marker, _), curve in curves.groupby(["marker", "condition"]):
        axis, density = curve["axis"].iloc[0], curve["density"]
        along = np.log10(curve["value"]) if axis == "log" else curve["value"]
        total = density.sum() if axis == "binary" else np.trapezoid(density, along)
        assert total == pytest.approx(1, abs=0.01), marker
    euploid = curves.query("marker == 'free_bhcg' and condition == 'euploid'")
    assert 30 < euploid.loc[euploid["density"].idxmax(), "value"] < 50


@ignore_blanks
@pytest.mark.parametrize("name", ["fmf_combined", "three_markers"])
def test_a_large_cohort_gets_the_same_risks_as_its_parts(name, three_markers):
    parameters = three_markers if name == "three_markers" else name
    X, _ = simulate(parameters, 30_000, affected_share=0.3, missing_rate=0.1)
    X["fetal_heart_rate"] = np.resize([np.nan, 140, 155, 170, 185], len(X))
    model, before = from_parameters(parameters), X.copy()
    pd.testing.assert_frame_equal(model.report(X)[-900:], model.report(X[-900:]), rtol=1e-9)
    pd.testing.assert_frame_equal(X, before)
    X.iloc[-1, X.columns.get_loc(model.markers_[1])] = 0
    assert model.report(X)["status"].iloc[-1] == "no result"
