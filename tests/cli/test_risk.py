"""The ``risk`` command, on simulated and made-up batches."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import LikelihoodRatioRiskModel, MoMTransformer
from sklearn_prenatal.cli._main import main
from sklearn_prenatal.datasets import make_screening_cohort
from sklearn_prenatal.pipeline import report
from sklearn_prenatal.screening import save_parameters

BATCH = """\
Lab no;Maternal age;CRL (mm);NT (mm);PAPP-A MoM;Free beta-hCG MoM;Ward
007;30,2;62;1,7;1,0;1,2;A
=1+1;38,5;65;2,8;0,3;2,5;A
<b>9</b>;31,4;60;1,6;haemolysed;1,0;B
"""


@pytest.fixture
def run(tmp_path):
    """Run the command on a file, text or frame, and give risks.csv and the page."""

    def run(batch, *flags):
        path = tmp_path / "batch.csv"
        if isinstance(batch, pd.DataFrame):
            batch.to_csv(path, index=False)
        else:
            path.write_text(batch if isinstance(batch, str) else batch.read_text())
        main(["risk", str(path), "--output", str(tmp_path / "out"), *flags])
        risks = pd.read_csv(tmp_path / "out" / "risks.csv", dtype={"Lab no": str})
        return risks, (tmp_path / "out" / "report.html").read_text(encoding="utf-8")

    return run


def test_a_laboratorys_month_needs_no_flags(run, shared):
    risks, _ = run(shared("data/exports/screening_month.csv"))
    assert risks.groupby("status")["Lab no"].agg(" ".join).to_dict() == {
        "negative": "S01 S08 S11 S12",
        "no result": "S05 S06 S07 S09 S10",
        "positive": "S02 S03 S04",
    }


def test_a_small_batch_is_reported_and_said_to_be_too_small_to_audit(run, capsys):
    risks, page = run(BATCH)
    assert risks["status"].tolist() == ["negative", "positive", "no result"]
    printed = " ".join(capsys.readouterr().out.split())
    assert "CRL (mm) crl in mm" in printed
    assert "Ward not used" in printed
    for text in (printed, page):
        assert "needs at least 50 women with a result, and this table has 2" in text
        assert "1 in 150" in text


def test_ids_stay_text(run):
    risks, page = run(BATCH)
    assert risks["Lab no"].tolist() == ["007", "'=1+1", "<b>9</b>"]
    assert "&lt;b&gt;9" in page
    assert "<b>" not in page


def test_flags_set_the_cutoff_and_name_a_column(run):
    risks, _ = run(
        BATCH.replace("CRL (mm)", "SSL"), "--column", "SSL", "crl", "--cutoff", "1/100000"
    )
    assert risks["status"].tolist() == ["positive", "positive", "no result"]
    assert_allclose(risks["cutoff"], 1e-5)


def test_saved_medians_score_raw_values_and_the_page_shows_a_drift(run, tmp_path):
    last, X = (
        make_screening_cohort(1500, raw=True, year=2024 + n, n_sonographers=3, random_state=n)
        for n in range(2)
    )
    steps = (
        MoMTransformer(["pappa", "free_bhcg"]),
        LikelihoodRatioRiskModel(parameters="fmf_combined"),
    )
    own = make_pipeline(*steps).fit(last)
    save_parameters(own, tmp_path / "own.json")
    X.loc[750:, "pappa"] *= 0.7
    risks, page = run(X, "--parameters", str(tmp_path / "own.json"))
    expected = report(own, X)
    assert list(risks) == ["row", *expected]
    assert_allclose(risks["risk_t21"], expected["risk_t21"])
    assert "PAPP-A read low from about" in page
    assert page.count("<img") == 3


@pytest.mark.parametrize(
    ("batch", "flags", "cause"),
    [
        (BATCH, ["--parameters", "fmf"], "prc3, fmf_combined or a JSON file"),
        (BATCH, ["--cutoff", "150"], "probability"),
        (BATCH.replace("Maternal age", "age"), [], "--column age maternal_age"),
    ],
    ids=["parameters", "cutoff", "column"],
)
def test_a_refusal_names_the_way_out_and_writes_nothing(run, tmp_path, batch, flags, cause):
    with pytest.raises(SystemExit, match=cause):
        run(batch, *flags)
    assert not (tmp_path / "out").exists()


def test_a_parameter_file_that_is_no_json_is_named(run, tmp_path):
    (tmp_path / "own.json").write_text('{"format_version": 1,')
    with pytest.raises(SystemExit, match=r"own\.json is not JSON"):
        run(BATCH, "--parameters", str(tmp_path / "own.json"))


def test_own_priors_and_completed_years_reach_the_model(run):
    women = pd.DataFrame({"maternal_age": [41, 30], "crl": 62, "nt": 1.7, "own": [0.001, 0.1]})
    for flags, options in [
        (["--age-format", "completed"], {"age_format": "completed"}),
        (["--prior", "own"], {"prior": "own"}),
    ]:
        risks, page = run(women, *flags)
        model = LikelihoodRatioRiskModel.from_published("fmf_combined", **options)
        assert_allclose(risks["risk_t21"], model.report(women)["risk_t21"])
        assert "taken as exact" not in page
