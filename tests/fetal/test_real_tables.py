"""Tables as people type them give the clean table's result, or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from sklearn_prenatal import (
    BirthWeightClassifier,
    EFWTransformer,
    MixedEffectsBirthWeight,
    pipeline,
)
from sklearn_prenatal.exceptions import FallbackWarning, InvalidValueWarning
from sklearn_prenatal.fetal import (
    BirthWeightOutcome,
    LastWeightCarriedForward,
    birth_weight_outcome,
)
from sklearn_prenatal.plots import GrowthCurveDisplay
from sklearn_prenatal.standards import GrowthChart
from sklearn_prenatal.tables import AsOf

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_prenatal.exceptions.ExtrapolationWarning",
    "ignore::sklearn_prenatal.exceptions.MissingDataWarning",
)
CHART = "intergrowth_newborn"
HEADERS = {
    "ga_weeks": "Gestational age",
    "fl_mm": "Femur length",
    "ac_mm": "Abdominal circumference (mm)",
    "ga_delivery_weeks": "GA at delivery",
    "sex": "Gender",
}


def regressor(covariates=(), **options):
    mixed = MixedEffectsBirthWeight(covariates=covariates, **options)
    return make_pipeline(EFWTransformer(**options), mixed)


def renamed(X, stems):
    def rename(name):
        stem, _, visit = name.rpartition("_")
        return f"{stems[stem]}_{visit}" if stem in stems else stems.get(name, name)

    return X.rename(columns=rename)


def with_dates(X):
    """Replace every gestational age by a date, beside the due date."""
    due = pd.Series(pd.date_range("2024-01-01", periods=len(X)), X.index)
    ages = X.filter(regex="^ga_")
    dates = ages.apply(lambda weeks: due + pd.to_timedelta((7 * weeks).round() - 280, unit="D"))
    dates = renamed(dates, {"ga_weeks": "scan_date", "ga_delivery_weeks": "delivery_date"})
    return X.drop(columns=ages.columns).join(dates).assign(edd=due)


def in_weeks_and_days(X):
    days = (7 * X["ga_delivery_weeks"]).round()
    return X.assign(ga_delivery_weeks=days // 7 + days % 7 / 10)


def as_arrow(X):
    sexes = X["sex"].where(X.index % 2 == 0, X["sex"].str.upper() + " ")
    return X.assign(sex=sexes.astype(pd.ArrowDtype(pytest.importorskip("pyarrow").string())))


VARIANTS = [lambda X: renamed(X, HEADERS), with_dates, in_weeks_and_days, as_arrow]


def sga_risk(X, grams, **options):
    y = birth_weight_outcome(grams, X, "sga", chart=CHART, **options)
    model = BirthWeightClassifier(outcome=BirthWeightOutcome("sga", chart=CHART, **options))
    return model.fit(X, y, birth_weight=grams).predict_proba(X)


@pytest.mark.parametrize("variant", VARIANTS)
def test_another_way_of_typing_changes_nothing(variant, cohort):
    X, grams = cohort
    typed = variant(X)
    clean = regressor(["sex"]).fit(X, grams)
    assert_allclose(regressor(["sex"]).fit(typed, grams).predict(typed), clean.predict(X))
    assert_allclose(clean.predict(typed), clean.predict(X))
    assert_allclose(sga_risk(typed, grams), sga_risk(X, grams), atol=1e-9)


@pytest.mark.parametrize("variant", VARIANTS[:2])
def test_the_display_reads_headers_and_dates(variant, cohort):
    X, grams = cohort
    model = regressor().fit(X, grams)
    typed, clean = (GrowthCurveDisplay.from_estimator(model, t[:1]) for t in (variant(X), X))
    assert_allclose(typed.births, clean.births)
    assert_allclose(typed.scans[0], clean.scans[0])


@pytest.mark.parametrize("variant", VARIANTS[:2])
def test_as_of_hides_the_delivery_however_it_is_typed(variant, cohort):
    X, grams = cohort
    typed, early = variant(X), make_pipeline(AsOf(34), *regressor())
    expected = early.fit(X, grams).predict(X)
    assert_allclose(early.fit(typed, grams).predict(typed), expected)
    assert not early[-1].uses_dates_


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.InvalidValueWarning")
def test_chennai_with_an_ordinary_delivery_header(chennai):
    X, grams = chennai
    X = X.rename(columns={"ga_delivery_weeks": "GA at delivery"})
    predicted = cross_val_predict(regressor(), X, grams, cv=KFold(5, shuffle=True, random_state=0))
    assert np.mean(abs(predicted / grams - 1)) < 0.074


@pytest.mark.parametrize(
    ("stem", "damaged", "measure"),
    [
        ("fl_mm", "FL_Rt", "fl"),
        ("hc_mm", "head_circumfrence", "hc"),
        ("ga_delivery_weeks", "ga_delivry", "ga_delivery"),
        ("ga_delivery_weeks", "GA at delivery (final)", "ga_delivery"),
    ],
)
def test_a_near_miss_is_refused_until_it_is_mapped(stem, damaged, measure, cohort):
    X, grams = cohort
    typed, clean = renamed(X, {stem: damaged}), regressor().fit(X, grams)
    named = damaged.partition(" (")[0]
    with pytest.raises(ValueError, match=named):
        regressor().fit(typed, grams)
    with pytest.raises(ValueError, match=named):
        clean.predict(typed)
    with pytest.raises(ValueError, match=named):
        BirthWeightClassifier().fit(typed, grams > 4000, birth_weight=grams)
    mapped = regressor(columns={damaged: measure}).fit(typed, grams)
    assert_allclose(mapped.predict(typed), clean.predict(X))


def test_a_dismissed_column_is_as_good_as_absent(cohort):
    typed = renamed(cohort[0], {"fl_mm": "FL_Rt"})
    assert EFWTransformer(columns={"FL_Rt": None}).fit(typed).formula_ == "hadlock_1984_hc_ac"


@pytest.mark.parametrize(
    ("name", "damaged"), [("sex", "gendre"), ("ga_delivery_weeks", "ga_delivry")]
)
def test_an_outcome_refuses_near_misses(name, damaged, cohort):
    X, grams = cohort
    with pytest.raises(ValueError, match=damaged):
        birth_weight_outcome(grams, X.rename(columns={name: damaged}), "sga", chart=CHART)


def test_no_damaged_name_changes_a_prediction_silently(cohort):
    X, grams = cohort[0][:80], cohort[1][:80]
    model = regressor(["maternal_weight"]).fit(X, grams)
    expected, rng, n_refused = model.predict(X), np.random.default_rng(0), 0
    for name in X.filter(regex="^(ga|hc|ac|fl|maternal_weight)"):
        at = rng.integers(len(name.rstrip("_1234")))
        damaged = name[:at] + "x" + name[at:]
        try:
            predicted = model.predict(X.rename(columns={name: damaged}))
        except ValueError:
            n_refused += 1
        else:
            assert_allclose(predicted, expected, err_msg=damaged)
    assert n_refused > 10


def test_the_classifiers_parts_read_the_table_alike(cohort):
    X, grams = cohort
    options = {"columns": {"partus": "ga_delivery"}}
    typed = X.rename(columns={"ga_delivery_weeks": "partus"})
    assert_allclose(sga_risk(typed, grams, **options), sga_risk(X, grams))
    y = birth_weight_outcome(grams, X, "lga")
    own = BirthWeightClassifier(regressor(**options), "lga").fit(typed, y, birth_weight=grams)
    plain = BirthWeightClassifier(outcome="lga").fit(X, y, birth_weight=grams)
    assert_allclose(own.predict_proba(typed), plain.predict_proba(X))


def test_a_fourth_visit_is_used_after_training_on_three(cohort):
    X, grams = cohort[0].dropna(subset="ga_weeks_4"), cohort[1]
    model = regressor().fit(X.filter(regex="^(?!.*_3$)").pipe(renumber, 4, 3), grams[X.index])
    all_four = model[-1].predict(EFWTransformer().fit_transform(X))
    assert_allclose(model.predict(X), all_four)
    assert abs(all_four - model.predict(X.filter(regex="^(?!.*_4$)"))).mean() > 30


def renumber(X, old, new):
    return X.rename(columns=lambda name: name.replace(f"_{old}", f"_{new}"))


def test_a_wild_covariate_counts_as_missing(cohort):
    X, grams = cohort
    model = regressor(["parity"]).fit(X, grams)
    with pytest.warns(InvalidValueWarning, match="parity"):
        wild = model.predict(X[:3].assign(parity=[99, 1, 2]))
    assert_allclose(wild, model.predict(X[:3].assign(parity=[np.nan, 1, 2])))


@pytest.mark.parametrize("index_name", ["pregnancy_id", None])
def test_whatever_comes_in_another_order_is_refused(index_name, cohort):
    X, grams = (part.rename_axis(index_name) for part in cohort)
    model, y, groups = regressor().fit(X, grams), grams > 4000, grams.index.to_series()
    calls = [
        lambda: regressor().fit(X, grams[::-1]),
        lambda: pipeline.recalibrate(model, X, grams[::-1]),
        lambda: pipeline.predict_cdf(model, X, grams[::-1]),
        lambda: birth_weight_outcome(grams[::-1], X),
        lambda: BirthWeightOutcome("sga").fit(X, grams).label(X, grams[::-1]),
        lambda: BirthWeightClassifier().fit(X, y[::-1], birth_weight=grams),
        lambda: BirthWeightClassifier().fit(X, y, birth_weight=grams[::-1]),
        lambda: BirthWeightClassifier().fit(X, y, birth_weight=grams, groups=groups[::-1]),
        lambda: GrowthCurveDisplay.from_estimator(model, X[:3], grams[:3][::-1]),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="different orders"):
            call()


@pytest.mark.parametrize(("case", "other"), [(1, 2), (2, 1), ("big", "usual"), (True, False)])
def test_the_birth_weights_tell_which_label_is_the_case(case, other, cohort):
    X, grams = cohort
    y = (grams > 4000).map({True: case, False: other}).astype(object)
    model = BirthWeightClassifier().fit(X, y, birth_weight=grams)
    risk = model.predict_proba(X)[:, model.classes_.tolist().index(case)]
    assert_allclose(risk, 1 - pipeline.predict_cdf(model.regressor_, X, 4000))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("sga", {"grams": 2500}),
        ("lga", {"grams": 4000}),
        ("macrosomia", {"centile": 97}),
        ("macrosomia", {"chart": CHART}),
        ("macrosomia", {"by_sex": True}),
        ("macrosomia", {"sex_codes": {1: "male", 2: "female"}}),
        ("sga", {"sex_codes": {1: "male", 2: "female"}}),
        ("sga", {"by_sex": True, "chart": "fmf_2018"}),
    ],
)
def test_an_option_without_effect_is_refused(kind, options, cohort):
    X, grams = cohort
    with pytest.raises(ValueError, match=next(iter(options))):
        birth_weight_outcome(grams, X, kind, **options)


def test_a_charts_own_sex_codes_are_used(cohort):
    X, grams = cohort
    chart = GrowthChart(CHART, sex_codes={1: "male", 2: "female"})
    coded = X.assign(sex=X["sex"].map({"male": 1, "female": 2}))
    expected = birth_weight_outcome(grams, X, "sga", chart=CHART)
    assert_array_equal(birth_weight_outcome(grams, coded, "sga", chart=chart), expected)


def test_a_birth_effect_that_cannot_be_left_out_is_told(cohort):
    X, grams = cohort
    model = regressor().set_params(mixedeffectsbirthweight__birth_effect=False)
    with pytest.warns(FallbackWarning, match="birth_effect=False needs delivery dates"):
        model.fit(X.drop(columns="ga_delivery_weeks"), grams)


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
@pytest.mark.parametrize("model", [MixedEffectsBirthWeight(), LastWeightCarriedForward()])
def test_a_score_reads_the_weights_as_a_fit_does(model, weighed):
    X, y = weighed
    model = clone(model).fit(X, y)
    expected = r2_score(y[10:], model.predict(X[10:]))
    assert model.score(X, y.mask(np.arange(400) < 10, 0)) == pytest.approx(expected)
    with pytest.raises(ValueError, match="different orders"):
        model.score(X, y[::-1])
