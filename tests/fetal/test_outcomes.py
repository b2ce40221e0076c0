import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import BirthWeightClassifier, EFWTransformer, MixedEffectsBirthWeight
from sklearn_prenatal.exceptions import MissingDataWarning, UnitError
from sklearn_prenatal.fetal import BirthWeightOutcome, birth_weight_learners, birth_weight_outcome
from sklearn_prenatal.metrics import calibration_report
from sklearn_prenatal.pipeline import predict_cdf
from sklearn_prenatal.tables import AsOf

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.ExtrapolationWarning")
CHART = "intergrowth_newborn"


def mixed(*first):
    return make_pipeline(*first, EFWTransformer(), MixedEffectsBirthWeight())


def ridge(*first):
    columns = ["ac_mm_3", "ac_mm_4", "ga_weeks_3", "ga_weeks_4", "ga_delivery_weeks"]
    imputer = SimpleImputer(keep_empty_features=True)
    return make_pipeline(*first, make_column_transformer((imputer, columns)), Ridge())


def test_chennai_counts(chennai):
    X, grams = chennai
    X = X.dropna(subset="ga_delivery_weeks")
    grams = grams[X.index]
    assert birth_weight_outcome(grams).sum() == 9
    assert birth_weight_outcome(grams, X, "lga", chart=CHART).sum() == 34
    # The reference count is 100. Two more babies lie under a gram below our unrounded cut-offs.
    counts = [birth_weight_outcome(grams + more, X, "sga", chart=CHART).sum() for more in (0, 1)]
    assert counts == [102, 100]


@pytest.mark.parametrize("by_sex", [False, True])
@pytest.mark.parametrize("kind", ["lga", "sga"])
def test_a_cohorts_centiles_mark_a_tenth_of_another_cohort(kind, by_sex, simulate):
    outcome = BirthWeightOutcome(kind, by_sex=by_sex).fit(*simulate(4000))
    X, grams = simulate(8000, 1)
    labels = outcome.label(X, grams)
    groups = X["sex"] if by_sex else pd.qcut(X["ga_delivery_weeks"], 3)
    assert_allclose(labels.groupby(groups, observed=True).mean(), 0.1, atol=0.025)


def test_unknown_labels_are_nan_and_codes_need_a_mapping():
    X = pd.DataFrame({"ga_delivery": [40, np.nan, 20, 40], "sex": [1, 1, 2, 2]})
    grams = [3900, 3900, 400, 3900]  # between the girls' and the boys' 90th centile
    with pytest.raises(ValueError, match="mapping"):
        birth_weight_outcome(grams, X, "lga", chart=CHART)
    with pytest.warns(MissingDataWarning, match="2 pregnancies"):
        labels = birth_weight_outcome(grams, X, "lga", chart=CHART, sex_codes={1: "M", 2: "F"})
    assert_array_equal(labels, [0, np.nan, np.nan, 1])
    with pytest.raises(UnitError):
        birth_weight_outcome([3.2, 4.4])


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.MissingDataWarning")
@pytest.mark.parametrize("regressor", [mixed(), ridge(), mixed(AsOf(34)), ridge(AsOf(34))])
@pytest.mark.parametrize("kind", ["macrosomia", "lga", "sga"])
def test_probabilities_are_calibrated(kind, regressor, simulate):
    X, grams = simulate(2000)
    model = BirthWeightClassifier(regressor, kind)
    model.fit(X, birth_weight_outcome(grams, X, kind), birth_weight=grams)
    X, grams = simulate(4000, 1)
    y, risk = model.outcome_.label(X, grams), model.predict_proba(X)[:, 1]
    assert roc_auc_score(y, risk) > 0.7
    assert risk.mean() == pytest.approx(y.mean(), abs=0.03)
    if isinstance(regressor[-1], MixedEffectsBirthWeight):
        assert calibration_report(y, risk).loc["slope", "estimate"] == pytest.approx(1, abs=0.25)


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.MissingDataWarning")
@pytest.mark.parametrize("inside", [True, False])
def test_a_hidden_date_reaches_no_cutoff(inside, cohort):
    X, grams = cohort
    y = birth_weight_outcome(grams, X, "lga")
    if inside:
        model = BirthWeightClassifier(ridge(AsOf(34)), "lga").fit(X, y, birth_weight=grams)
    else:
        model = make_pipeline(AsOf(34), BirthWeightClassifier(outcome="lga"))
        model.fit(X, y, birthweightclassifier__birth_weight=grams)
    assert_allclose(model.predict_proba(X.assign(ga_delivery_weeks=42.0)), model.predict_proba(X))


def test_the_probability_is_the_regressors_tail_whatever_the_labels_are_called(cohort):
    X, grams = cohort
    words = np.where(grams > 4000, "large", "normal")
    model = BirthWeightClassifier().fit(X, words, birth_weight=grams)
    assert model.classes_.tolist() == ["large", "normal"]
    assert_allclose(model.predict_proba(X)[:, 1], predict_cdf(model.regressor_, X, 4000))


def test_yes_rule_calls_the_heaviest_tenth_of_those_born_on_one_day(cohort):
    X, grams = cohort
    model = BirthWeightClassifier(outcome="lga", rule="predicted")
    model.fit(X, birth_weight_outcome(grams, X, "lga"), birth_weight=grams)
    assert model.predict(X.assign(ga_delivery_weeks=41.0)).sum() == len(X) // 10


def test_contradictions_and_leaks_are_refused(cohort):
    X, grams = cohort
    lga = birth_weight_outcome(grams, X, "lga")
    for outcome, y in [
        ("macrosomia", grams > 4100),
        ("macrosomia", grams <= 4000),
        ("sga", lga),
        (BirthWeightOutcome("lga", chart=CHART), lga),
    ]:
        with pytest.raises(ValueError, match="labels contradict"):
            BirthWeightClassifier(outcome=outcome).fit(X, y, birth_weight=grams)
    with pytest.raises(ValueError, match="birth_weight="):
        BirthWeightClassifier().fit(X, grams > 4000)
    with pytest.raises(ValueError, match="gives the answer away"):
        BirthWeightClassifier(ridge()).fit(X.assign(birth_weight=grams), grams > 4000, grams)


def test_the_learners_need_only_yes_measures(cohort):
    X, grams = cohort
    X = X.filter(regex="^(ga|bpd|mad|fl|parity)")
    learners = birth_weight_learners(covariates=["parity"])
    assert len(dict(learners)) == 104
    assert len(birth_weight_learners()) == 52
    for _, learner in learners[::13]:
        assert learner.fit(X, grams).score(X, grams) > 0.6
