"""Moving a model to another laboratory."""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from ..pipeline import steps_of
from ..tables import Table
from ._columns import match_columns
from ._hemoglobin import FRACTIONS, HemoglobinRatio
from ._scaler import TukeyParetoScaler


def refit_for_laboratory(
    model: BaseEstimator, X: Any, y: ArrayLike, available: Any, **fit_params: Any
) -> BaseEstimator:
    """Fit a clone of `model` on those training columns that another laboratory has too.

    This gives the paper's restricted models. No ages are needed from the other laboratory.

    Parameters
    ----------
    model : estimator
        The model, fitted or not. A :class:`HemoglobinRatio` step is skipped if the laboratory
        lacks the fractions.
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
    if not shared.any():
        raise ValueError(f"The laboratory has none of the training columns: {theirs.names[:12]}.")
    return model.fit(home.frame.loc[:, shared], y, **fit_params)


def rescale_for_laboratory(
    model: BaseEstimator, X: Any, *, align: str = "heavier", birth_weight: bool = False
) -> BaseEstimator:
    """Return a copy of `model` that fences and scales by another laboratory's own statistics.

    This removes differences of unit and calibration between assays.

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
        Rescale birth weight too, as the paper does. Grams are the same everywhere, so this erases
        real differences in prematurity.

    Returns
    -------
    estimator
        The copy.

    See Also
    --------
    refit_for_laboratory : The step before, where the laboratory lacks some analytes.
    """
    check_is_fitted(model)
    model = deepcopy(model)
    steps = steps_of(model)
    scaler = next((step for step in steps if isinstance(step, TukeyParetoScaler)), None)
    if scaler is None:
        raise TypeError("model must be a TukeyParetoScaler, or have one as a step of a Pipeline.")
    for step in steps[: steps.index(scaler)]:
        X = step.transform(X)
    scaler.rescale(X, align=align, birth_weight=birth_weight)
    return model
