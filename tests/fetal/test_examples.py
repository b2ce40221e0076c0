"""The birth-weight and ensemble examples, run as a user would."""

import runpy
import sys
import warnings

import pandas as pd
import pytest

from sklearn_prenatal.datasets import make_fetal_growth


@pytest.fixture
def run(project_root, tmp_path, monkeypatch, capsys):
    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments), "--output", str(tmp_path)])
        with warnings.catch_warnings():
            runpy.run_path(str(project_root / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run_example


@pytest.fixture
def predict_file(run, tmp_path):
    def predict(scans, *arguments, **layout):
        scans.to_csv(tmp_path / "scans.csv", index=False, **layout)
        run("birth_weight.py", tmp_path / "scans.csv", *arguments)
        return pd.read_csv(tmp_path / "birth_weight_predictions.csv", dtype={0: str}, index_col=0)

    return predict


def test_chennai_as_it_stands(run, shared, tmp_path):
    output = run("birth_weight.py", shared("data/chennai_fetal_growth.csv"))
    assert "scan after delivery" in output
    assert "clinical practice  7.71%  -78 g" in output
    assert (tmp_path / "birth_weight_curves.png").exists()


def test_a_spreadsheet_gives_what_a_clean_file_gives(predict_file):
    scans = make_fetal_growth(80, random_state=0)
    scans["pregnancy_id"] = scans["pregnancy_id"].map("{:03}".format)
    clean = predict_file(scans)
    days = (scans.pop("ga_weeks") * 7).round().astype(int)
    typed = scans.assign(Age=(days // 7).astype(str) + "+" + (days % 7).astype(str), note=days)
    typed = typed.assign(ac_mm=typed["ac_mm"] / 10).rename(columns={"ac_mm": " AC (cm)"})[::-1]
    arguments = ["--sep", ";", "--decimal", ",", "--column", "Age", "ga"]
    assert clean.index[0] == "001"
    assert (predict_file(typed, *arguments, sep=";", decimal=",") - clean).abs().max().max() <= 1


def test_a_wrong_unit_is_named(predict_file):
    scans = make_fetal_growth(30, random_state=0)
    with pytest.raises(SystemExit, match="would fit in kg"):
        predict_file(scans.assign(birth_weight_g=scans["birth_weight_g"] / 1000))


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.FallbackWarning")
def test_yes_tables(run, tmp_path):
    options = ["--pregnancies", 500, "--folds", 3, "--jobs", 1, "--paper"]
    run("macrosomia_ensemble.py", *options, "--formulas", "hadlock_1985_hc_ac_fl")
    table = pd.read_csv(tmp_path / "macrosomia_ensembles.csv", index_col=["measure", "model"])
    assert len(table.loc["auc"]) == 9
    assert table.loc[("auc", "Stacking: LASSO"), "estimate"] > 0.8
