"""The audit of a laboratory, on simulated years."""

from datetime import date

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import quantile_test
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import LikelihoodRatioRiskModel, MoMTransformer
from sklearn_prenatal.datasets import make_screening_cohort
from sklearn_prenatal.pipeline import report
from sklearn_prenatal.plots import AuditDisplay
from sklearn_prenatal.screening import audit
from sklearn_prenatal.screening._audit._statistics import compare_sd, cusum, excursions

QUICK = {"bias": ()}


def year(seed=0, size=5000, **options):
    return make_screening_cohort(size, year=2025, n_sonographers=8, random_state=seed, **options)


def scaled(X, column, rows, factor):
    return X.assign(**{column: X[column] * np.where(rows, factor, 1)})


@pytest.fixture(scope="module")
def clean(fmf):
    return audit(fmf, year())


@pytest.fixture(scope="module")
def troubled():
    """PAPP-A reads 15% low from July, and one sonographer measures 10% too thin."""
    X = year()
    X = scaled(X, "pappa_mom", X["scan_date"] >= "2025-07-01", 0.85)
    return scaled(X, "nt", X["sonographer"] == "C", 0.9)


def test_dates_and_sonographers_change_nothing_else_in_a_simulated_cohort():
    plain = make_screening_cohort(5000, random_state=0)
    assert_frame_equal(year()[plain.columns], plain)
    assert year()["scan_date"].dt.date.iloc[[0, -1]].tolist() == [
        date(2025, 1, 1),
        date(2025, 12, 31),
    ]


def test_a_clean_year_has_no_findings(clean):
    assert clean.findings == []
    assert "Nothing is off target" in repr(clean)
    splits = clean.medians.index.droplevel("group").unique()
    assert [by for marker, by in splits if marker == "nt_mom"] == [
        *("all", "week", "weight", "month", "sonographer")
    ]
    assert ("pappa_mom", "sonographer") not in splits
    assert (clean.medians["n"].groupby(["marker", "by"]).sum() == clean.positives["n"]).all()


def test_medians_and_their_intervals_are_those_of_scipy(clean):
    X = year()
    march = X.loc[X["scan_date"].dt.month == 3, "pappa_mom"]
    heavy = X.loc[X["maternal_weight"] >= 100, "pappa_mom"]
    for key, moms in [(("month", "2025-03"), march), (("weight", "100 kg or more"), heavy)]:
        row = clean.medians.loc["pappa_mom", *key]
        expected = [moms.median(), *quantile_test(moms).confidence_interval()]
        assert_allclose(row[["median", "lower", "upper"]].astype(float), expected)


def test_expected_sds_are_the_published_ones(clean):
    assert_allclose(
        clean.spread["expected"][["free_bhcg_mom", "pappa_mom"]], [0.2544, 0.2203], 0.015
    )


def test_the_interval_of_an_sd_covers():
    rows = [compare_sd(z, 1, 0.95) for z in np.random.default_rng(0).normal(size=(2000, 300))]
    assert np.mean([row["lower"] < 1 < row["upper"] for row in rows]) == pytest.approx(
        0.95, abs=0.02
    )


@pytest.mark.parametrize("name", ["fmf_combined", "prc3"])
def test_expectations_match_a_large_cohort_with_older_women_and_blanks(name):
    X = make_screening_cohort(150_000, parameters=name, missing_rate=0.2, random_state=0)
    result = audit(
        LikelihoodRatioRiskModel.from_published(name), X[X["maternal_age"] > 33], **QUICK
    )
    assert result.positives["expected"] == pytest.approx(result.positives["rate"], rel=0.07)
    assert_allclose(result.spread["expected"], result.spread["sd"], rtol=0.025)


@pytest.mark.parametrize(("name", "column"), [("fmf_combined", "nt"), ("prc3", "pappa")])
def test_the_effect_of_a_bias_is_that_of_scoring_biased_pregnancies(name, column):
    model = LikelihoodRatioRiskModel.from_published(name)
    X = make_screening_cohort(20_000, parameters=name, random_state=0)
    rates = audit(model, X, bias=-0.2).bias.loc[f"{column}_mom", -0.2]
    both = make_screening_cohort(60_000, parameters=name, affected_share=0.3, random_state=1)
    positive = model.report(scaled(both, column, True, 0.8))["status"] == "positive"
    scored = positive.groupby(both["karyotype"]).mean()
    assert rates["detection_rate"] == pytest.approx(scored["t21"], abs=0.015)
    assert rates["false_positive_rate"] == pytest.approx(scored["euploid"], abs=0.004)


def test_a_drift_and_a_sonographer_are_found_and_dated(fmf, troubled):
    result = audit(fmf, troubled, **QUICK)
    assert set(result.alarms.index) == {("nt_mom", "sonographer", "C"), ("pappa_mom", "all", "all")}
    alarm = result.alarms.loc[["pappa_mom"]].iloc[0]
    assert alarm["direction"] == "low"
    assert alarm["median"] == pytest.approx(0.85, abs=0.03)
    assert abs(alarm["since_date"] - pd.Timestamp("2025-07-01")) < pd.Timedelta(days=21)
    assert 2480 < alarm["row"] < 2980
    assert result.medians.loc[("nt_mom", "sonographer", "C"), "flagged"]
    assert any(line.startswith("NT (sonographer C) read low") for line in result.findings)


def test_typed_names_dates_and_another_order_give_the_same_audit(fmf, troubled):
    typed = troubled.assign(
        scan_date=troubled["scan_date"].dt.strftime("%d/%m/%Y"),
        sonographer=troubled["sonographer"].mask(
            troubled.index % 3 == 1, troubled["sonographer"].str.lower() + " "
        ),
    )
    typed = typed.rename(columns={"scan_date": "Scan date", "pappa_mom": "PAPP-A MoM"})
    typed = typed.sort_values("Scan date", kind="stable")
    result, expected = audit(fmf, typed, **QUICK), audit(fmf, troubled, **QUICK)
    assert_allclose(result.medians["median"], expected.medians["median"])
    assert result.alarms["row"].tolist() == expected.alarms["row"].tolist()


def test_a_wide_spread_is_flagged_and_is_no_drift(fmf):
    X = year()
    result = audit(fmf, X.assign(free_bhcg_mom=X["free_bhcg_mom"] ** 1.3), **QUICK)
    assert result.spread["flagged"].tolist() == [False, True, False]
    assert result.alarms.empty


def test_too_many_positives_are_flagged(fmf):
    result = audit(fmf, scaled(year(), "nt", True, 1.25), **QUICK)
    assert result.positives["flagged"]
    assert "screen positive" in result.findings[-1]


def test_own_medians_are_audited_by_any_column_and_rows_without_a_result_left_out():
    last, X = year(1, raw=True), year(raw=True)
    X["site"] = np.resize(["North", "South"], len(X))
    X = scaled(X, "free_bhcg", X["site"] == "South", 1.2).astype({"pappa": object})
    X.loc[:9, "pappa"] = "haemolysed"
    steps = (
        MoMTransformer(["pappa", "free_bhcg"]),
        LikelihoodRatioRiskModel(parameters="fmf_combined"),
    )
    own = make_pipeline(*steps).fit(last)
    result = audit(own, X, by="site", **QUICK)
    assert result.positives["n"] == (report(own, X)["status"] != "no result").sum() <= 4990
    assert_allclose(result.medians.loc["free_bhcg_mom", "site"]["median"], [1, 1.2], atol=0.05)


@pytest.mark.parametrize(
    ("size", "options", "cause"),
    [
        (49, {}, "at least 50 women"),
        (600, {"by": "crl"}, "600 different values"),
        (100, {"by": "clinic"}, "no 'clinic' column"),
        (100, {"bias": 10}, "a share such as 0.1"),
        (100, {"drift": 10}, "drift"),
    ],
)
def test_what_cannot_be_audited_is_refused(fmf, size, options, cause):
    with pytest.raises(ValueError, match=cause):
        audit(fmf, year(size=size), **options)


def test_the_cusum_is_pages_recursion():
    scores, total, sums = np.random.default_rng(0).normal(0.2, 1, 300), 0.0, []
    for score in scores:
        sums.append(total := max(0.0, total + 0.5 * (score - 0.25)))
    assert_allclose(cusum(scores, 0.5, 1000) * (np.log(125) - 0.583), sums, atol=1e-12)


@pytest.mark.parametrize("shift", [0.2, -0.55])
def test_false_alarms_come_as_rarely_as_asked(shift):
    scores = np.random.default_rng(0).standard_normal(4_000_000)
    assert len(excursions(cusum(scores, shift, 20_000), scores)) == pytest.approx(200, rel=0.2)


@pytest.mark.slow
def test_twenty_clean_years_and_typical_delays(fmf):
    alarms, drifts, scans = 0, [], []
    for seed in range(20):
        X = year(seed)
        alarms += len(audit(fmf, X, **QUICK).alarms)
        late, own = X.index >= 2500, X["sonographer"] == "C"
        X = scaled(scaled(X, "pappa_mom", late, 0.9), "nt", late & own, 0.9)
        first = audit(fmf, X, **QUICK).alarms["row"].groupby(["marker", "group"]).min()
        drifts.append(first["pappa_mom", "all"] - 2499)
        scans.append(own.loc[2500 : first["nt_mom", "C"]].sum())
    assert alarms <= 1
    assert np.median(drifts) <= 500
    assert np.median(scans) <= 100


def test_the_display_draws_each_panel_and_keeps_names_as_text(fmf, troubled):
    X = troubled.replace({"sonographer": {"C": r"$\x$"}})
    display = AuditDisplay.from_estimator(fmf, X)
    display.figure_.canvas.draw()
    medians, drift, bias = display.axes_[:, 0]
    flagged = display.audit.medians.loc["nt_mom"].query("flagged")["median"]
    assert_allclose(medians.lines[-1].get_xdata(), flagged)
    assert [text.get_text() for text in drift.get_legend().texts][-1] == r"sonographer \$\x\$"
    assert_allclose(bias.lines[0].get_ydata(), display.audit.bias.loc["nt_mom"]["detection_rate"])
    with pytest.raises(ValueError, match="each panel and marker"):
        display.plot(medians)
    plt.close(display.figure_)
