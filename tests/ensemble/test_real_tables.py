"""The ensembles on simulated tables with the labels, ids and extra columns of real ones."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency

from sklearn_prenatal import (
    BirthWeightClassifier,
    EFWTransformer,
    PenalizedVotingClassifier,
    SuperLearnerStacker,
    pivot_scans,
)
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.ensemble import default_library
from sklearn_prenatal.exceptions import FallbackWarning, InvalidValueWarning
from sklearn_prenatal.fetal import birth_weight_learners

pytestmark = pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.ExtrapolationWarning")
both = pytest.mark.parametrize(
    "model",
    [PenalizedVotingClassifier(voting="soft", penalty="lasso", cv=3), SuperLearnerStacker(cv=3)],
    ids=["vote", "stack"],
)
RNG = np.random.default_rng(0)
Y = pd.Series(RNG.permutation(150) < 60).astype(int)
MARKERS = pd.DataFrame(RNG.normal(size=(150, 2)) + Y.to_numpy()[:, None], columns=["u", "v"])
SCANS = pivot_scans(make_fetal_growth(200, random_state=0), id="pregnancy_id")
GRAMS = SCANS.pop("birth_weight_g")
SCANS = SCANS.filter(regex="^(ga|hc|ac|fl|parity)")
LAST_VISIT = SCANS.filter(regex="_[34]$").columns
RIDGE = make_pipeline(SimpleImputer(), Ridge())


def ours(outcome=None, covariates=(), **options):
    formulas, curves = ["hadlock_1985_hc_ac_fl"], ["spline"]
    return birth_weight_learners(outcome, covariates, formulas=formulas, curves=curves, **options)


def stack(members, X=SCANS):
    return SuperLearnerStacker(members, cv=3).fit(X, GRAMS)


@both
@pytest.mark.parametrize(
    "name",
    ["sample_no", "Lab no", "month", "scan_date", "birth_weight_g", "Birthweight", "preterm"],
)
def test_ids_dates_and_facts_of_the_birth_are_no_features(model, name):
    expected = clone(model).fit(MARKERS, Y).predict_proba(MARKERS)
    telling = MARKERS.assign(**{name: 1000 * Y + np.arange(len(Y))})
    fitted = clone(model).fit(telling, Y)
    assert fitted.left_out_ == [name]
    assert_allclose(fitted.predict_proba(telling), expected)
    assert_allclose(fitted.predict_proba(MARKERS), expected)
    assert_allclose(fitted.predict_proba(pl.from_pandas(telling)), expected)


def test_a_table_without_a_feature_is_refused():
    with pytest.raises(ValueError, match="only identifiers"):
        SuperLearnerStacker().fit(pd.DataFrame({"sample_no": range(150)}), Y)


def test_only_our_models_see_the_delivery():
    weighing = make_pipeline(EFWTransformer(), SimpleImputer(), Ridge())
    members = [*ours(), ("ridge", RIDGE), ("weighing", weighing)]
    model = stack(members)
    (delivery,) = model.left_out_
    assert_allclose(model.held_out_.iloc[:, :1], stack(ours()).held_out_)
    without = stack(members, SCANS.drop(columns=delivery))
    assert_allclose(model.held_out_.iloc[:, 1:], without.held_out_.iloc[:, 1:])
    assert model.cv_risks_.iloc[0] < 0.9 * without.cv_risks_.iloc[0]


@pytest.mark.parametrize(
    ("columns", "used"),
    [(["month", "u"], ["month", "u"]), ([1], ["u"]), (make_column_selector(), ["u", "v"])],
)
def test_a_column_transformer_gets_the_columns_that_it_chose(columns, used):
    X = pd.concat([(Y + MARKERS["v"]).rename("month"), MARKERS], axis=1)
    member = make_pipeline(make_column_transformer(("passthrough", columns)), LogisticRegression())
    model = SuperLearnerStacker([("chosen", member)], cv=3).fit(X, Y)
    assert_allclose(
        model.named_estimators_.chosen[-1].coef_, LogisticRegression().fit(X[used], Y).coef_
    )


def test_further_visits_serve_our_members_and_are_refused_by_others():
    earlier = SCANS.drop(columns=LAST_VISIT)
    blank = SCANS.assign(**dict.fromkeys(LAST_VISIT, np.nan))
    model = stack(ours(), earlier)
    assert_allclose(model.predict(blank), model.predict(earlier))
    (member,) = model.named_estimators_.values()
    assert not np.allclose(member.predict(SCANS), member.predict(earlier))
    assert_allclose(
        model.predict(SCANS), model.intercept_ + model.weights_.item() * member.predict(SCANS)
    )
    with pytest.raises(ValueError, match=r"'ridge'.*max_visits"):
        stack([("ridge", RIDGE)], earlier).predict(SCANS)
    model = stack([("ridge", RIDGE)])
    assert_allclose(model.predict(earlier), model.predict(blank))


@both
def test_other_tables_follow_scikit_learns_rules_for_names(model):
    check_dataframe_column_names_consistency(type(model).__name__, model)


def test_dates_give_any_member_what_ages_give():
    ages = SCANS.filter(regex="^ga")
    days, start = (7 * ages).round(), pd.Timestamp("2024-01-01")
    dates = days.apply(lambda column: start + pd.to_timedelta(column, "D"))
    dates.columns = [
        "delivery_date" if "delivery" in name else f"scan_date_{name[-1]}" for name in ages
    ]
    dated = SCANS.drop(columns=ages.columns).join(dates).assign(lmp=start)
    aged, members = SCANS.assign(**days / 7), [*ours(), ("ridge", RIDGE)]
    assert_allclose(stack(members, dated).held_out_, stack(members, aged).held_out_, rtol=1e-6)
    ridge = stack(members[1:], aged)
    assert_allclose(ridge.predict(dated), ridge.predict(aged))


def test_ordinary_headers_reach_our_members():
    names = {"ga_delivery_weeks": "GA at delivery", "ga_delivery": "GA at delivery"}
    typed = SCANS.rename(columns=names | {f"fl_mm_{n}": f"Femur length {n}" for n in range(1, 5)})
    assert "GA at delivery" in typed
    assert_allclose(stack(ours(), typed).predict(typed), stack(ours()).predict(SCANS))


def test_a_near_miss_is_refused_until_it_is_mapped():
    typed = SCANS.rename(columns=lambda name: name.replace("fl_mm", "FL_Rt"))
    with pytest.raises(ValueError, match="FL_Rt"):
        stack(ours(), typed)
    mapped = stack(ours(columns={"FL_Rt": "fl"}), typed)
    assert_allclose(mapped.predict(typed), stack(ours()).predict(SCANS))


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.MissingDataWarning")
def test_a_wild_covariate_is_missing():
    model = stack(ours(covariates=["parity"])[1:])
    with pytest.warns(InvalidValueWarning, match="parity"):
        wild = model.predict(SCANS[:1].assign(parity=99))
    assert_allclose(wild, model.predict(SCANS[:1].assign(parity=np.nan)))


@both
def test_labels_that_do_not_name_the_case_need_pos_label(model):
    expected = clone(model).fit(MARKERS, Y)
    for labels, case in [(Y + 1, 2), (2 - Y, 1)]:
        with pytest.raises(ValueError, match="pos_label"):
            clone(model).fit(MARKERS, labels)
        told = clone(model).set_params(pos_label=case).fit(MARKERS, labels)
        assert_allclose(told.held_out_, expected.held_out_, atol=1e-6)
        assert_array_equal(told.predict(MARKERS) == case, expected.predict(MARKERS))
    assert clone(model).fit(MARKERS.to_numpy(), Y + 1).pos_label_ == 2


@both
@pytest.mark.parametrize("labels", [("euploid", "aneuploid"), (False, True)])
def test_words_and_booleans_give_what_numbers_give(model, labels):
    expected = clone(model).fit(MARKERS, Y).predict_proba(MARKERS)[:, 1]
    fitted = clone(model).fit(MARKERS, Y.map(dict(enumerate(labels))).astype(object))
    assert fitted.pos_label_ == labels[1]
    risk = fitted.predict_proba(MARKERS) @ (fitted.classes_ == labels[1])
    assert_allclose(risk, expected, atol=1e-5)


def test_pos_label_reaches_our_members():
    large = GRAMS > 4000
    members = ours("macrosomia")
    expected = SuperLearnerStacker(members, cv=3).fit(SCANS, large, birth_weight=GRAMS)
    told = SuperLearnerStacker(members, cv=3, pos_label=1).fit(SCANS, 2 - large, birth_weight=GRAMS)
    assert_allclose(told.predict_proba(SCANS)[:, 0], expected.predict_proba(SCANS)[:, 1], atol=1e-5)


@pytest.mark.parametrize("labels", [("euploid", "aneuploid"), ("control", "t21")])
def test_a_tie_is_no_case_however_it_is_spelt(labels):
    members = [(label, DummyClassifier(strategy="constant", constant=label)) for label in labels]
    model = PenalizedVotingClassifier(members, penalty=None).fit(MARKERS, np.array(labels)[Y])
    assert set(model.predict(MARKERS)) == {labels[0]}


@both
@pytest.mark.parametrize("name", ["y", "groups", "sample_weight", "birth_weight"])
def test_an_argument_in_another_order_is_refused(model, name):
    X = MARKERS.sort_values("u")
    with pytest.raises(ValueError, match=f"X and {name} have the same index in different orders"):
        clone(model).fit(X, **{"y": Y[X.index]} | {name: Y})


@both
def test_labels_in_another_order_are_not_scored(model):
    with pytest.raises(ValueError, match="different orders"):
        clone(model).fit(MARKERS, Y).score(MARKERS.sort_values("u"), Y)


@both
def test_repeated_subjects_need_groups(model):
    ids = pd.Series([f"P{row % 50}" for row in range(150)])
    X = MARKERS.assign(study_id=ids)
    with pytest.raises(ValueError, match=r"'study_id'.*groups="):
        clone(model).fit(X, Y)
    model = clone(model).set_params(cv=GroupKFold(3))
    expected = clone(model).fit(X, Y, groups=ids).held_out_
    padded = ids.where(ids.index < 100, ids + " ").astype("string[pyarrow]")
    assert_allclose(model.fit(X, Y, groups=padded).held_out_, expected)
    assert_allclose(
        model.set_params(cv=list(model.cv.split(X, Y, ids))).fit(X, Y).held_out_, expected
    )


def test_the_ensembles_columns_reach_every_member():
    members = [*ours(), ("ridge", RIDGE)]
    typed = SCANS.rename(columns=lambda name: name.replace("fl_mm", "FL_Rt"))
    typed = typed.assign(Wt=GRAMS + RNG.normal(0, 30, len(GRAMS)), FL_Lt=60.0)
    columns = {"FL_Rt": "fl", "Wt": "birth_weight", "FL_Lt": None}
    mapped = SuperLearnerStacker(members, columns=columns, cv=3).fit(typed, GRAMS)
    assert {"Wt", "FL_Lt"} < set(mapped.left_out_)
    assert_allclose(mapped.held_out_, stack(members).held_out_)
    assert_allclose(mapped.predict(typed.drop(columns="Wt")), stack(members).predict(SCANS))


@pytest.mark.parametrize(
    "copy",
    [
        GRAMS,
        (GRAMS / 1000).round(1),
        (GRAMS / 453.59237).round(2),
        GRAMS.mask(GRAMS.index % 3 == 0),
    ],
)
def test_a_copy_of_the_birth_weight_is_no_feature(copy):
    X = SCANS.assign(q7=copy)
    with pytest.warns(FallbackWarning, match="'q7'"):
        model = stack([("ridge", RIDGE)], X)
    assert "q7" in model.left_out_
    for later in (X, SCANS):
        assert_allclose(model.predict(later), stack([("ridge", RIDGE)]).predict(SCANS))
    members = [*default_library()[:1], ("wrapped", BirthWeightClassifier(RIDGE))]
    model = SuperLearnerStacker(members, cv=3)
    expected = model.fit(SCANS, GRAMS > 4000, birth_weight=GRAMS).held_out_
    with pytest.warns(FallbackWarning, match="'q7'"):
        assert_allclose(model.fit(X, GRAMS > 4000, birth_weight=GRAMS).held_out_, expected)


@pytest.mark.parametrize("columns", [[0, 1], ["q7", "u"]])
def test_a_copy_of_the_label_reaches_no_member_however_it_selects(columns):
    X, member = pd.concat([(2 - Y).rename("q7"), MARKERS["u"]], axis=1), LogisticRegression()
    expected = SuperLearnerStacker([("m", member)], cv=3).fit(X[["u"]], Y).predict_proba(X[["u"]])
    member = make_pipeline(make_column_transformer(("passthrough", columns)), member)
    with pytest.warns(FallbackWarning, match="repeat y"):
        model = SuperLearnerStacker([("m", member)], cv=3).fit(X, Y)
    assert_allclose(model.predict_proba(X), expected, atol=1e-6)


def test_a_close_predictor_is_no_copy():
    X = SCANS.assign(q7=GRAMS * RNG.normal(1, 0.01, len(GRAMS)))
    assert "q7" not in stack([("ridge", RIDGE)], X).left_out_


@pytest.mark.parametrize(("name", "code"), [("parity", 99), ("ac_mm_2", 9999), ("ac_mm_2", 0)])
def test_an_impossible_value_reaches_no_general_purpose_member(name, code):
    model, is_first = stack([("ridge", RIDGE)]), np.arange(len(SCANS)) == 0
    typed = SCANS.assign(**{name: SCANS[name].mask(is_first, code)})
    stand_in = np.nan if SCANS[name].hasnans else SCANS[name].median()
    with pytest.warns(InvalidValueWarning, match=name):
        assert_allclose(
            model.predict(typed[:1]), model.predict(SCANS[:1].assign(**{name: stand_in}))
        )
    with pytest.warns(InvalidValueWarning, match=name):
        assert_allclose(
            stack([("ridge", RIDGE)], typed).predict(SCANS), model.predict(SCANS), rtol=0.03
        )


def test_the_default_vote_is_soft():
    risk = PenalizedVotingClassifier(cv=3).fit(MARKERS, Y).predict_proba(MARKERS)[:, 1]
    assert len(np.unique(risk)) == len(Y)


def test_text_reaches_a_numeric_member_as_numbers():
    days, is_boy = (SCANS["ga_weeks_1"] * 7).round(), np.arange(len(SCANS)) % 3 == 0
    clean = SCANS.assign(ga_weeks_1=days / 7, Gender=is_boy.astype(float))
    typed = clean.assign(
        ga_weeks_1=days.map(lambda day: f"{day // 7:g}+{day % 7:g}", na_action="ignore"),
        ac_mm_2=SCANS["ac_mm_2"].astype(str).str.replace(".", ","),
        Gender=np.where(is_boy, "M", "female"),
    )
    expected, model = (stack([("ridge", RIDGE)], X) for X in (clean, typed))
    assert_allclose(model.predict(typed), expected.predict(clean))
    assert_allclose(model.predict(typed[:1].assign(Gender="male")), expected.predict(clean[:1]))
    later = typed.assign(Gender=clean["Gender"])
    assert_allclose(expected.predict(later), expected.predict(clean))
