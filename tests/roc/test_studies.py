"""The simulators, and the paper's studies. `pytest -m slow -s` prints their tables."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from sklearn.metrics import roc_auc_score

from sklearn_prenatal import PlacementValueROC
from sklearn_prenatal.datasets import make_placement_values, make_roc_cohort
from sklearn_prenatal.roc import binormal_auc, paper_models

WEEKS = np.array([17, 25, 33, 37])
TRUTH = ndtr(0.02122 * WEEKS)

# Among thousands of cohorts, a few have a case scanned well before any control.
pytestmark = pytest.mark.filterwarnings("ignore:1 of the cases'")


def test_the_simulator_has_the_papers_true_aucs():
    scans = make_roc_cohort(
        20_000, 20_000, variability=0, correlation=0.4, include_truth=True, random_state=0
    )
    for (_, visit), printed in zip(
        scans.groupby("planned_week"), [0.641, 0.702, 0.758, 0.784], strict=True
    ):
        np.testing.assert_allclose(visit["true_auc"], printed, atol=5e-4)
        for marker in ("marker", "efw_g"):
            assert roc_auc_score(visit["case"], visit[marker]) == pytest.approx(printed, abs=0.01)
    controls = scans.loc[scans["case"] == 0, "marker"].to_numpy().reshape(-1, 4)
    assert np.corrcoef(controls.T)[0, 3] == pytest.approx(0.4, abs=0.03)


def test_the_simulators_visits():
    scans = make_roc_cohort(2000, 0, variability=2, random_state=0)
    assert np.var(scans["ga_weeks"] - scans["planned_week"]) == pytest.approx(2 * 1.25**2, 0.06)
    assert len(make_roc_cohort(40, 10, missed_visit_rate=1)["pregnancy_id"].unique()) == 50
    with pytest.raises(ValueError, match="weeks from 11 to 41"):
        make_roc_cohort(visits=[140, 224])


@pytest.mark.slow
@pytest.mark.parametrize("size", [0.5, 1, 2])
@pytest.mark.parametrize("variability", [0.5, 1, 2])
def test_tables_2_to_4(size, variability):
    rng = np.random.RandomState([int(2 * size), int(2 * variability)])
    quick = {"marker": "marker", "n_bootstrap": 0, "n_draws": 1000, "random_state": 0}
    paper = paper_models(marker_transform="identity", reference_degree=1, **quick)
    models = {"real": PlacementValueROC(**quick), "planned": paper["E"], "by visit": paper["F"]}
    paper["E"].set_params(monotone=False)
    rows = []
    for replicate in range(400):
        scans = make_roc_cohort(
            int(1686 * size), int(186 * size), variability=variability, random_state=rng
        )
        data = scans, scans["case"], scans["pregnancy_id"]
        names = list(models)[: 3 if replicate < 50 else 1]  # a large bias needs fewer cohorts
        aucs = {name: models[name].fit(*data).auc(WEEKS) for name in names}
        if replicate < 50:
            aucs["binormal"] = binormal_auc(*data[:2], "marker", random_state=0)
        rows += [(name, *(auc["mean"] - TRUTH)) for name, auc in aucs.items()]
    bias = pd.DataFrame(rows, columns=["time", *WEEKS]).groupby("time").mean()
    print(f"\nBias, size {size}, variability {variability}\n{bias.round(4)}")
    assert (abs(bias.loc["real"]) <= 0.005).all()
    assert (bias.drop("real") < -0.02).all(axis=None)


@pytest.mark.slow
def test_table_5():
    rng, results = np.random.RandomState(0), []
    options = {"link": "logit", "roc_variance": "constant", "n_draws": 2000, "random_state": rng}
    models = [PlacementValueROC("placement_value", "time", monotone=m, **options) for m in (0, 1)]
    for _ in range(1000):
        cases = make_placement_values(random_state=rng)
        results.append([m.fit_placement_values(cases).auc([37]).iloc[0, :2] for m in models])
    table = np.mean(results, axis=0)
    print(f"\nMean and SD, without and with the constraint\n{table.round(4)}")
    # The paper's constrained mean of 0.670 cannot be: the constraint only raises a late AUC.
    np.testing.assert_allclose(table[:, 0], [0.673, 0.679], atol=0.003)
    np.testing.assert_allclose(table[:, 1], [0.0236, 0.0201], atol=0.0005)


@pytest.mark.slow
@pytest.mark.parametrize(("n_controls", "n_cases"), [(1686, 186), (70, 70)])
def test_default_intervals_cover_the_truth(n_controls, n_cases):
    rng, covered = np.random.RandomState(0), []
    model = PlacementValueROC(random_state=rng)
    for _ in range(1000):
        scans = make_roc_cohort(n_controls, n_cases, correlation=0.5, random_state=rng)
        auc = model.fit(scans, scans["case"], scans["pregnancy_id"]).auc(WEEKS)
        covered.append((auc["lower"] <= TRUTH) & (auc["upper"] >= TRUTH))
    coverage = np.mean(covered, axis=0)
    print(f"\nCoverage with {n_controls} controls and {n_cases} cases: {coverage}")
    assert ((coverage >= 0.92) & (coverage <= 0.98)).all()
