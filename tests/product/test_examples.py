"""The gallery's scripts, run as a user would."""

import runpy
import sys
import warnings

import pandas as pd
import pytest


@pytest.fixture
def run(project_root, tmp_path, monkeypatch, capsys):
    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments), "--output", str(tmp_path)])
        with warnings.catch_warnings():
            runpy.run_path(str(project_root / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run_example


def test_birth_weight_on_a_simulated_cohort(run, tmp_path):
    assert "simulated" in run("birth_weight.py")
    assert len(pd.read_csv(tmp_path / "birth_weight_predictions.csv")) > 100


def test_the_readme_shows_what_the_command_prints(run, project_root):
    readme = (project_root / "README.md").read_text(encoding="utf-8")
    shown = readme.split("```text\n")[1].split("```")[0].splitlines()
    printed = run("birth_weight.py", project_root / "examples" / "scans.csv").splitlines()
    assert [line for line in shown if line not in printed] == []


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.FallbackWarning")
def test_yes_tables(run, tmp_path):
    options = ["--pregnancies", 500, "--folds", 3, "--jobs", 1, "--paper"]
    run("macrosomia_ensemble.py", *options, "--formulas", "hadlock_1985_hc_ac_fl")
    table = pd.read_csv(tmp_path / "macrosomia_ensembles.csv", index_col=["measure", "model"])
    assert len(table.loc["auc"]) == 9
    assert table.loc[("auc", "Stacking: LASSO"), "estimate"] > 0.8
