"""Bringing the pickled state of earlier releases up to date.

State without a version number is release 0.1.0's. A migration changes one estimator's attributes
in place, whether it is fitted or not, and imports nothing from the topics.
"""

import inspect
import re
from collections.abc import Callable
from typing import Any

STATE_VERSION = 1


def migrate(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes that today's `cls` needs, from those that a release stored."""
    state = dict(state)
    version = state.pop("_state_version", 0)
    if version > STATE_VERSION:
        raise ValueError(
            f"This {cls.__name__} was saved by a later release of sklearn_prenatal. Upgrade it."
        )
    if version == 0:
        for base in reversed(cls.__mro__):
            if base.__module__.startswith("sklearn_prenatal."):
                _upgrade_unversioned(base, state)
    return state


def _upgrade_unversioned(cls: type, state: dict[str, Any]) -> None:
    if migration := _FROM_UNVERSIONED.get(cls.__name__):
        migration(state)
    if "__init__" in vars(cls):  # a parameter that is new since then takes its default
        for name, parameter in inspect.signature(cls).parameters.items():
            if parameter.default is not parameter.empty:
                state.setdefault(name, parameter.default)


def _ensemble(state: dict[str, Any]) -> None:
    if "named_estimators_" not in state:
        return
    case, is_hard = state.pop("_question")
    if case is not None:
        state["pos_label_"] = case
    loss = "logistic" if state.pop("_is_logistic", True) else "squared"
    state["_loss"] = "zero-one" if is_hard else loss
    # The members learnt from every column, so they still get them all.
    state["_features"], state["left_out_"] = dict.fromkeys(state["named_estimators_"]), []
    state["_copies"], state["_limits"] = [], {}
    state["_numeric_members"], state["_words"] = set(), {}
    state["_errors"] = None  # intervals need the training targets, which were not stored


def _mixed_model(state: dict[str, Any]) -> None:
    if "_population" in state:
        population = state["_population"] = dict(state["_population"])
        population["cov_factor"] = population.pop("spread")
        state["uses_dates_"] = state.pop("_uses_dates")


def _outcome(state: dict[str, Any]) -> None:
    usual_centile = {"lga": 90, "sga": 10}.get(state["kind"])
    if state["grams"] == 4000:  # the default, which now stands as None
        state["grams"] = None
    if "uses_sex_" not in state:
        return
    state["centile_"] = state["centile"] or usual_centile
    if usual_centile and state["chart"] == "cohort" and state["cutoffs_"] is None:
        # A classifier without delivery dates left its outcome half fitted.
        for name in [name for name in state if name.endswith("_")]:
            del state[name]


def _classifier(state: dict[str, Any]) -> None:
    state.pop("_shows_answer", None)
    state.pop("_has_cutoff", None)


def _name_columns(state: dict[str, Any]) -> None:
    """Release 0.1.0 used every column, and gave an array's columns no names."""
    if "n_features_in_" in state:
        positions = [f"x{position}" for position in range(state["n_features_in_"])]
        state["_columns"] = tuple(state.get("feature_names_in_", positions))


def _scaler(state: dict[str, Any]) -> None:
    _name_columns(state)
    if "statistics_" in state:
        state["statistics_"] = state["statistics_"].assign(heavier_sd=float("nan"))


def _newborn_model(state: dict[str, Any]) -> None:
    _name_columns(state)
    if inputs := state.get("_inputs"):
        state["_inputs"] = {"numbers": inputs["owners"], "encoding": []} | inputs
        state["calibration_"] = {"intercept": 0.0, "slope": 1.0, "spread": 1.0}
        # The analytes' own estimate of age cannot be had without the training cohort.
        state.update(analyte_r2_=float("nan"), _maturity=None, _growth=None, _drifts={})
        state.update(_age_step=0.0, _odds_offsets=None)
        state["_n_held_out"] = int(state["held_out_counts_"].to_numpy().sum())


def _rename_sd_coefficients(stage: dict[str, Any]) -> dict[str, Any]:
    renamed = {key: dict(stage[key]) for key in ("point", "draws")}
    for parameters in renamed.values():
        parameters["sd_coef"] = parameters.pop("shape")
    return stage | renamed


def _placement_value_roc(state: dict[str, Any]) -> None:
    if stage := state.get("_placements"):
        state["_placements"] = _rename_sd_coefficients(stage)
        state["_marker_grades"] = None
    if reference := state.get("_reference"):
        state["_reference"] = reference | {"stage": _rename_sd_coefficients(reference["stage"])}


def _mom_transformer(state: dict[str, Any]) -> None:
    """A fit to an array did not record its lack of covariates."""
    if "markers_" in state:
        state.setdefault("_encoding", [])


def _risk_model(state: dict[str, Any]) -> None:
    """Each condition had its own limits, and only an age curve brought a cut-off."""
    if "parameters_" not in state:
        return
    del state["_limits"]  # the model derives them anew
    affected = " ".join(state["parameters_"]["conditions"][1:]).casefold()
    is_trisomy = re.search("21|18|13|down|edward|patau", affected)
    if state["cutoff_"] is None and (is_trisomy or state["prior"] not in ("auto", "training")):
        state["cutoff_"] = state["parameters_"]["cutoff"] = 1 / 150


def _growth_chart(state: dict[str, Any]) -> None:
    """Keep a table's arrays in place of its curves. A published chart is found by its name."""
    equation = state.pop("_curves").equation
    state["_centiles"] = equation.args if state["name"] == "table" else None


_FROM_UNVERSIONED: dict[str, Callable[[dict[str, Any]], None]] = {
    "BaseEnsemble": _ensemble,
    "BirthWeightClassifier": _classifier,
    "BirthWeightOutcome": _outcome,
    "GrowthChart": _growth_chart,
    "LikelihoodRatioRiskModel": _risk_model,
    "MixedEffectsBirthWeight": _mixed_model,
    "MoMTransformer": _mom_transformer,
    "PlacementValueROC": _placement_value_roc,
    "SplineElasticNetGA": _newborn_model,
    "TukeyParetoScaler": _scaler,
}
