"""One small simulated job for each estimator, so that all meet the same tests."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier

import sklearn_prenatal as prenatal
from sklearn_prenatal import datasets
from sklearn_prenatal.fetal import LastWeightCarriedForward, birth_weight_learners
from sklearn_prenatal.newborn import HemoglobinRatio
from sklearn_prenatal.tables import AsOf


class Job(NamedTuple):
    estimator: Any
    X: pd.DataFrame
    y: pd.Series
    column: str  # one that the estimator reads
    other_unit: tuple[str, str, float] | None  # a column, its name in another unit, the factor
    params: dict

    def fit(self, X=None):
        return clone(self.estimator).fit(self.X if X is None else X, self.y, **self.params)

    @property
    def method(self):
        if hasattr(self.estimator, "transform"):
            return "transform"
        return "predict_proba" if is_classifier(self.estimator) else "predict"

    def run(self, model, X):
        """The result as numbers; of a table, the numeric columns that the clean result has."""
        result = getattr(model, self.method)(X)
        if self.method != "transform":
            return result
        names = getattr(model, self.method)(self.X).select_dtypes("number").columns
        return np.column_stack(
            [pd.Series(result[n]).to_numpy(float, na_value=np.nan) for n in names]
        )


def _fetal_jobs():
    X = prenatal.pivot_scans(datasets.make_fetal_growth(240, random_state=0), id="pregnancy_id")
    grams = X.pop("birth_weight_g")
    X = X.filter(regex="^(ga|bpd|hc|ac|fl|sex|parity)")
    weighed, large = prenatal.EFWTransformer().fit_transform(X), grams > 4000
    formulas = ["hadlock_1985_hc_ac_fl", "shepard_1982_bpd_ac"]
    members = birth_weight_learners("macrosomia", formulas=formulas, curves=["spline"])
    in_cm, in_kg = ("ac_mm_3", "ac_cm_3", 0.1), ("efw_3", "efw_kg_3", 0.001)
    yield Job(prenatal.EFWTransformer(), X, grams, "ac_mm_3", in_cm, {})
    yield Job(AsOf(34), X, grams, "ga_weeks_2", in_cm, {})
    mixed = prenatal.MixedEffectsBirthWeight(covariates=["sex", "parity"])
    for estimator in (mixed, LastWeightCarriedForward(), prenatal.CentileTransformer()):
        yield Job(estimator, weighed, grams, "efw_3", in_kg, {})
    yield Job(
        prenatal.PlacementValueROC(n_bootstrap=20, random_state=0),
        weighed,
        large,
        "efw_3",
        in_kg,
        {},
    )
    for estimator in (
        prenatal.BirthWeightClassifier(),
        prenatal.PenalizedVotingClassifier(members, penalty="lasso", voting="soft", cv=3),
        prenatal.SuperLearnerStacker(members, cv=3),
    ):
        yield Job(estimator, X, large, "ac_mm_3", in_cm, {"birth_weight": grams})


def _screening_jobs():
    X = datasets.make_screening_cohort(400, parameters="prc3", affected_share=0.3, random_state=0)
    y = X.pop("karyotype") == "t21"
    in_pounds = ("maternal_weight", "maternal_weight_lb", 1 / 0.45359237)
    yield Job(prenatal.MoMTransformer(), X, y, "pappa", in_pounds, {})
    X = prenatal.MoMTransformer().fit_transform(X, y)
    yield Job(prenatal.LikelihoodRatioRiskModel(), X, y, "pappa_mom", None, {})
    X = pd.DataFrame({"pappa_mom_1": X["pappa_mom"], "pappa_mom_2": X["free_bhcg_mom"]})
    yield Job(prenatal.CrossTrimesterRatio(), X, y, "pappa_mom_2", None, {})


def _newborn_jobs():
    births = datasets.make_newborn_screening(400, random_state=0)
    X, y = births[["sex", "birth_weight", "17OHP", "TYR", "ALA"]], births["ga_delivery"]
    in_kg = ("birth_weight", "birth_weight_kg", 0.001)
    yield Job(prenatal.TukeyParetoScaler(), X, y, "TYR", in_kg, {})
    X = prenatal.TukeyParetoScaler().fit_transform(X)
    yield Job(prenatal.SplineElasticNetGA(n_splines=2), X, y, "TYR", None, {})
    fetal = 100 * births["hb_ratio"]
    X = births[["sex", "birth_weight"]].assign(HbF=fetal, HbA=100 - fetal)
    yield Job(HemoglobinRatio(), X, y, "HbA", in_kg, {})


@pytest.fixture(scope="session")
def jobs():
    every = [*_fetal_jobs(), *_screening_jobs(), *_newborn_jobs()]
    return {type(job.estimator).__name__: job for job in every}


@pytest.fixture(scope="session")
def fitted(jobs):
    with warnings.catch_warnings(action="ignore"):
        return {name: job.fit() for name, job in jobs.items()}


_OTHERS = {"AsOf", "HemoglobinRatio", "LastWeightCarriedForward"}


@pytest.fixture(params=sorted({*prenatal.__all__, *_OTHERS} - {"pivot_scans", "read_table"}))
def name(request):
    return request.param


@pytest.fixture
def job(jobs, name):
    return jobs[name]


@pytest.fixture
def model(fitted, name):
    return fitted[name]
