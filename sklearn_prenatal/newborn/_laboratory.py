"""Moving a model to another laboratory."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from .._warnings import collect_warnings, warn
from ..exceptions import FallbackWarning
from ..pipeline import final_step, last_step, steps_of
from ..tables import Table, parse_name
from ._assays import age_in_changes
from ._columns import match_columns
from ._design import Basis
from ._hemoglobin import FRACTIONS, HemoglobinRatio
from ._maturity import FEWEST_MATURE, LEAST_EXPLAINED, measure_growth
from ._model import SplineElasticNetGA
from ._predictors import read_predictors
from ._scaler import TukeyParetoScaler


def _shared_splines(splines: Sequence[str], home: Table, kept: Table) -> list[str]:
    """Drop the analytes that were lost. A name that `home` never had stays, to be refused."""

    def gives(table: Table, name: str) -> bool:
        is_ratio = parse_name(name).measure == "hb_ratio"
        return table.find(name) is not None or (is_ratio and table.find("hba") is not None)

    names = [splines] if isinstance(splines, str) else splines
    return [name for name in names if gives(kept, name) or not gives(home, name)]


def refit_for_laboratory(
    model: BaseEstimator, X: Any, y: ArrayLike, available: Any, **fit_params: Any
) -> BaseEstimator:
    """Fit a clone of `model` on those training columns that another laboratory has too.

    This gives the paper's restricted models. No ages are needed from the other laboratory.

    Parameters
    ----------
    model : estimator
        The model, fitted or not. A :class:`HemoglobinRatio` step is skipped if the laboratory
        lacks the fractions, and so are the `splines` of analytes that it lacks.
    X : DataFrame
        The training cohort.
    y : array-like
        Its gestational ages.
    available : DataFrame or list of str
        The other laboratory's table, or its column names. Case and punctuation may differ, and
        a column that is wholly blank counts as absent.
    **fit_params
        Passed to ``fit``.

    Returns
    -------
    estimator
        The new model. Its ``feature_names_in_`` are the shared columns.

    See Also
    --------
    rescale_for_laboratory : The next step, where the assays differ.
    """
    if isinstance(model, FrozenEstimator):
        model = model.estimator
    model = clone(model)
    renames: dict[str, str | None] = {}
    params = model.get_params()
    for name, value in params.items():
        if name.rpartition("__")[2] == "columns":
            renames |= value or {}
    home = Table(X, columns=renames)
    if hasattr(available, "columns"):
        theirs = home.like(Table(available).frame.dropna(axis=1, how="all"))
    else:
        theirs = home.like(pd.DataFrame(columns=list(map(str, available))))
    shared = np.array([source is not None for source in match_columns(home, theirs)])
    known = [name for name, is_shared in zip(home.names, shared, strict=True) if is_shared]
    theirs.refuse_near_misses(filter(home.has, ("sex", "birth_weight")), known)

    names = [name for name, step in params.items() if isinstance(step, HemoglobinRatio)]
    if names and None in (theirs.find("hbf"), theirs.find("hba")):
        model.set_params(**dict.fromkeys(names, "passthrough"))
        shared[[p for p in map(home.find, FRACTIONS) if p is not None]] = False
    kept = home.like(home.frame.loc[:, shared])
    for name, splines in params.items():
        if name.rpartition("__")[2] == "splines" and splines is not None:
            model.set_params(**{name: _shared_splines(splines, home, kept)})
    if not shared.any():
        raise ValueError(f"The laboratory has none of the training columns: {theirs.names[:12]}.")
    return model.fit(kept.frame, y, **fit_params)


def rescale_for_laboratory(
    model: BaseEstimator, X: Any, *, align: str = "heavier", birth_weight: bool = False
) -> BaseEstimator:
    """Return a copy of `model` for another laboratory's assays and its babies' growth.

    The analytes are fenced and scaled by the laboratory's own statistics, which removes
    differences of unit and calibration. Then the weights of the babies whom the analytes call
    mature are compared with the training cohort's, and the copy reads each weight at the same
    centile of the training cohort. So a lighter population is not dated earlier. That step needs
    analytes that tell age well (``analyte_r2_`` from 0.4); a warning says if it was left out.

    Parameters
    ----------
    model : TukeyParetoScaler, or a Pipeline or search that holds one
        A fitted model. It is not changed.
    X : DataFrame or array-like
        An unselected sample of the laboratory's newborns, with at least 30 values of each analyte.
    align : {"heavier", "all"}, default="heavier"
        Whose mean analytes are made equal in the two cohorts. "all" is the paper's rule, and also
        erases the part of a difference that is due to prematurity. The heavier half of any
        population is nearly all born at term. A scaler without birth weight can only align all.
    birth_weight : bool, default=False
        Rescale birth weight like an analyte, as the paper does, in place of the correction for
        growth. This erases real differences in prematurity.

    Returns
    -------
    estimator
        The copy.

    See Also
    --------
    refit_for_laboratory : The step before, where the laboratory lacks some analytes.
    sklearn_prenatal.pipeline.recalibrate : The step after, where some babies are dated.
    """
    check_is_fitted(model)
    model = deepcopy(model)
    steps = steps_of(model)
    scaler = next((step for step in steps if isinstance(step, TukeyParetoScaler)), None)
    if scaler is None:
        raise TypeError("model must be a TukeyParetoScaler, or have one as a step of a Pipeline.")
    estimator = steps[-1] if isinstance(steps[-1], SplineElasticNetGA) else None
    if estimator is not None and estimator._drifts:
        raise ValueError("Rescaling would undo this model's recalibration. Rescale it first.")
    unscaled, trained = X, deepcopy(scaler)
    for step in steps[: steps.index(scaler)]:
        unscaled = step.transform(unscaled)
    scaler.rescale(unscaled, align=align, birth_weight=birth_weight)
    if estimator is None:
        return model
    if align == "heavier" and not birth_weight:
        with collect_warnings():  # rescaling has told of the faults in X
            _give_back_age(scaler, trained, unscaled, estimator)
    estimator._growth = None
    if "birth_weight" in estimator._inputs["roles"] and not birth_weight:
        estimator._growth = _growth_of(model, X)
    return model


def _give_back_age(
    scaler: TukeyParetoScaler, trained: TukeyParetoScaler, X: Any, estimator: SplineElasticNetGA
) -> None:
    """Undo as much of the rescaling as is plainly age: even the heavier half may be younger."""
    names = estimator._inputs["names"]
    if maturity := estimator._telling_maturity():
        names, basis, slopes = [names[j] for j in maturity.inputs], maturity.basis, maturity.coef
    elif "birth_weight" not in estimator._inputs["roles"] and estimator._weights[0, 1:].any():
        basis, slopes = estimator._basis, estimator._weights[0]
    else:
        return
    scaled = scaler.get_feature_names_out()[scaler._scaled]
    before, after = (
        pd.DataFrame(step.transform(X), columns=scaler.get_feature_names_out())[scaled].mean()
        for step in (trained, scaler)
    )
    age = age_in_changes((before - after).reindex(names).to_numpy(), Basis(**basis), slopes)
    age_by_column = pd.Series(age, names).reindex(scaled, fill_value=0).to_numpy()
    scaler.statistics_["center"] -= age_by_column * scaler.statistics_["scale"]


def _growth_of(model: BaseEstimator, X: Any) -> dict[str, Any] | None:
    """Measure how the babies' weights differ from the training cohort's, or say why we cannot."""
    estimator = last_step(model)
    if (maturity := estimator._telling_maturity()) is None:
        _warn_of_no_correction(why_growth_is_unknown(estimator))
        return None
    with collect_warnings():
        columns = read_predictors(estimator._read(final_step(model, X)[1]), estimator._inputs)
    weights = columns[estimator._inputs["roles"].index("birth_weight")]
    growth = measure_growth(maturity, maturity.estimate(columns)[0], weights, no_weight(model))
    if growth is None:
        _warn_of_no_correction(f"Fewer than {FEWEST_MATURE} mature babies have a birth weight.")
    return growth


def _warn_of_no_correction(cause: str) -> None:
    warn(
        f"{cause} Birth weights are read as in the training cohort, so lighter babies will be "
        "dated too early. pipeline.recalibrate corrects that from a few dated babies.",
        FallbackWarning,
    )


def why_growth_is_unknown(estimator: SplineElasticNetGA) -> str:
    """Say why a model cannot tell a lighter population from an earlier one."""
    if np.isnan(estimator.analyte_r2_):
        return (
            "This model was saved by release 0.1.0, which did not learn to tell lighter babies "
            "from earlier ones: refit it."
        )
    if estimator._maturity is None:
        return "This model has no analytes by which to tell lighter babies from earlier ones."
    return (
        f"This model's analytes explain {max(estimator.analyte_r2_, 0):.0%} of the variance of "
        f"age, and it takes {LEAST_EXPLAINED:.0%} to tell lighter babies from earlier ones."
    )


def no_weight(model: BaseEstimator) -> float:
    """Return what a birth weight of 0 g would be when it reaches the last step of `model`."""
    *transformers, estimator = steps_of(model)
    j = estimator._inputs["roles"].index("birth_weight")
    zero = 0.0
    for step in transformers:
        if isinstance(step, TukeyParetoScaler) and "birth_weight" in step._roles:
            statistics = step.statistics_.iloc[step._roles.index("birth_weight")]
            zero = (zero - statistics["center"]) / statistics["scale"]
    mean, sd = estimator._basis["center"][j + 1], estimator._basis["scale"][j + 1]
    if not 0.03 < sd / (mean - zero or np.nan) < 1:
        raise ValueError(
            "Allowing for growth needs birth weights that vary, and that no step but a "
            "TukeyParetoScaler has transformed."
        )
    return float(zero)
