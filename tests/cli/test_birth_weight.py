"""The birth-weight command, run as a user would."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal import pivot_scans
from sklearn_prenatal.cli import main
from sklearn_prenatal.datasets import make_fetal_growth

PREDICTED = ["predicted_g", "lower_g", "upper_g"]


@pytest.fixture
def scans():
    scans = make_fetal_growth(30, random_state=0)
    scans["pregnancy_id"] = scans["pregnancy_id"].map("{:03}".format)
    for age in ("ga", "ga_delivery"):
        scans[f"{age}_days"] = (7 * scans.pop(f"{age}_weeks")).round().astype(int)
    return scans


@pytest.fixture
def run(tmp_path, capsys):
    def run_command(file, *flags, **layout):
        if isinstance(file, pd.DataFrame):
            file.to_csv(file := tmp_path / "scans.csv", index=False, **layout)
        main(["birth-weight", str(file), *flags, "--output", str(tmp_path)])
        results = pd.read_csv(tmp_path / "birth_weight_predictions.csv", dtype={0: str})
        return results, capsys.readouterr().out, (tmp_path / "report.html").read_text("utf-8")

    return run_command


def test_a_spreadsheet_and_a_wide_file_give_what_a_clean_file_gives(run, scans):
    clean, said, page = run(scans)
    assert list(clean) == [
        *["pregnancy_id", "birth_weight_g", *PREDICTED],
        *[f"{name}_at_36" for name in PREDICTED],
    ]
    assert clean["pregnancy_id"][0] == "001"
    assert "clinical practice" in said
    assert "data:image/png" in page
    assert "://" not in page

    wide = pivot_scans(scans, id="pregnancy_id").reset_index()
    days = scans.pop("ga_days")
    typed = scans.assign(Gestation=(days // 7).astype(str) + "+" + (days % 7).astype(str))
    typed = typed.assign(ac_mm=typed["ac_mm"] / 10, note=days).rename(columns={"ac_mm": "AC (cm)"})
    for results in (run(typed[::-1], sep=";", decimal=",")[0], run(wide)[0]):
        assert_allclose(results.iloc[:, 1:], clean.iloc[:, 1:], atol=1)


def test_without_birth_weights_the_chart_predicts(run, scans):
    scans.loc[scans["pregnancy_id"] == "002", ["ac_mm", "mad_mm"]] = None
    results, said, _ = run(scans.drop(columns="birth_weight_g"))
    assert "chart model" in said
    assert "not predicted: 1 (002)" in said
    births = scans.groupby("pregnancy_id")["birth_weight_g"].first().to_numpy()
    assert results["predicted_g"].isna().tolist() == [row == 1 for row in range(30)]
    assert (results["predicted_g"] / births - 1).abs().mean() < 0.1


def test_a_users_text_stays_text(run, scans):
    ids = {"001": "=1+1", "002": r"<script>$\bad$</script>"}
    scans = scans[:7].assign(pregnancy_id=scans["pregnancy_id"].replace(ids), **{"<b>": 1})
    results, _, page = run(scans)
    assert "'=1+1" in results["pregnancy_id"].tolist()
    assert "<script>" not in page
    assert "&lt;b&gt;" in page


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.rename(columns={"fl_mm": "FL_Rt"}), "--column FL_Rt fl .* --ignore FL_Rt"),
        (lambda X: X.assign(birth_weight_g=X["birth_weight_g"] / 1000), "would fit in kg"),
        (lambda X: X.rename(columns={"pregnancy_id": "Dossier"}), "--id"),
        (lambda X: X.assign(AC=X["ac_mm"]), "Duplicate.*--ignore AC"),
    ],
)
def test_a_refusal_names_the_way_out(run, scans, change, message):
    with pytest.raises(SystemExit, match=message):
        run(change(scans))


def test_twins_are_told_apart_by_their_two_ids(run, scans):
    twins = pd.concat(
        [scans[:3].assign(fetus="A"), scans[:3].assign(fetus="B", ac_mm=0.9 * scans["ac_mm"])]
    )
    assert run(twins)[0]["fetus"].tolist() == ["A", "B"]


def test_the_three_hospital_exports_agree(run, shared):
    files = ["scans_clean.csv", "scans_semicolons.csv", "scans_workbook.xlsx"]
    clean, *others = (
        run(shared(f"data/exports/{name}"))[0].set_axis(range(8), axis=1) for name in files
    )
    for results in others:
        pd.testing.assert_frame_equal(results, clean)


def test_chennai_as_it_stands(run, shared):
    said = run(shared("data/chennai_fetal_growth.csv"))[1]
    assert "scan after delivery" in said
    assert "7.71%" in said
