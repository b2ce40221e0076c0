"""Both ensembles as release 0.1.0 fitted them, on simulated data."""

import pandas as pd
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from sklearn_prenatal import PenalizedVotingClassifier, SuperLearnerStacker, pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.ensemble import default_library
from sklearn_prenatal.fetal import birth_weight_learners

FORMULAS = ["hadlock_1985_hc_ac_fl", "shepard_1982_bpd_ac"]


def calls(model, X):
    methods = [name for name in ("predict", "predict_proba") if hasattr(model, name)]
    return [*((name, X[:8]) for name in methods), ("summary",)]


def stock_members():
    X, y = make_classification(80, 4, flip_y=0.1, random_state=0)
    frame, words = pd.DataFrame(X, columns=list("pqrs")), pd.Series(y).map({0: "ill", 1: "well"})
    members = [("logistic", LogisticRegression()), ("bayes", GaussianNB())]
    yield "default_vote", PenalizedVotingClassifier(cv=3).fit(X, y), X
    yield "soft_vote", PenalizedVotingClassifier(members, voting="soft").fit(frame, words), frame
    yield "default_stack", SuperLearnerStacker(cv=3).fit(frame, y + 1), frame
    yield "linear_stack", SuperLearnerStacker(members, meta_learner="linear").fit(X, y), X
    with_id = frame.assign(patient_id=range(80))
    yield "stack_with_id", SuperLearnerStacker(members, cv=3).fit(with_id, y), with_id
    X, y = make_friedman1(80, 5, random_state=0)
    yield "regression_stack", SuperLearnerStacker(default_library("regression"), cv=3).fit(X, y), X


def birth_weight_members():
    X = pivot_scans(make_fetal_growth(150, random_state=0), id="pregnancy_id")
    grams = X.pop("birth_weight_g")
    members = birth_weight_learners(formulas=FORMULAS)
    yield "birth_weight_stack", SuperLearnerStacker(members, cv=3).fit(X, grams), X
    members = birth_weight_learners("macrosomia", ["parity"], formulas=FORMULAS[:1])
    for name, model in [
        ("macrosomia_vote", PenalizedVotingClassifier(members, penalty=None, cv=3)),
        ("macrosomia_stack", SuperLearnerStacker(members, cv=3)),
    ]:
        yield name, model.fit(X, grams > 4000, birth_weight=grams), X


def cases():
    for name, model, X in (*stock_members(), *birth_weight_members()):
        yield name, model, calls(model, X)
    yield "unfitted_vote", PenalizedVotingClassifier(voting="soft"), [("voting",)]
    yield "unfitted_stack", SuperLearnerStacker(default_library("regression")), [("penalty",)]
