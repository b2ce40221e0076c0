"""The steps of fitting `SplineElasticNetGA`, from numeric inputs to coefficients."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._numerics.gram_path import Fit, fit_elastic_net
from .._numerics.working_set import TooManyTermsError, WorkingSet
from .._warnings import warn
from ..exceptions import FallbackWarning
from . import _design as design
from ._folds import Split, dealt_splits, row_sets
lazy from ._model import SplineElasticNetGA

_LEAST_ROOM = 1 / 50  # the share of a design's products that the working set must have room for
_MANY_ROWS = 10_000  # from here on, the sums over rows take most of the time


class Trained(NamedTuple):
    """A fitted design, with each held-out birth's age and prediction."""

    basis: design.Basis
    weights: NDArray
    coef: pd.Series  # the intercept first
    ranking: pd.Series
    fit: Fit
    splits: list[Split]
    held_out_y: NDArray
    held_out_predictions: NDArray


def _gigabytes(n_terms: float, n_folds: int) -> float:
    """Per fold a training and a held-out Gram matrix; besides, the whole one and scratch."""
    return 8e-9 * n_terms**2 * (2 * n_folds + 3)


def _too_large(model: SplineElasticNetGA, cause: str, n_terms: float, n_folds: int) -> ValueError:
    ways_out = "fewer columns, fewer folds, or a higher max_gigabytes"
    if model.interactions:
        ways_out = f"interactions=False, {ways_out}"
    return ValueError(
        f"{cause}, whose Gram matrices need about {_gigabytes(n_terms, n_folds):,.1f} GB with "
        f"{n_folds} folds; max_gigabytes is {model.max_gigabytes:g}. Ways out: {ways_out}."
    )


def _refuse_large_design(
    model: SplineElasticNetGA, inputs: dict[str, Any], n_folds: int, n_splines: int
) -> None:
    """Judge from the shape alone, supposing that no knots tie."""
    roles, widths = inputs["roles"], np.bincount(inputs["owners"])
    n_analytes = roles.count("analyte") + roles.count("hb_ratio")
    n_splines = min(n_splines, n_analytes) + roles.count("birth_weight")
    single = np.flatnonzero(widths == 1)
    widths[single[:n_splines]] = model.n_knots - 1
    n_terms = design.count_terms(widths, model.interactions)
    cause = f"{len(roles):,} inputs give a design of {n_terms:,} terms"
    needed: float = n_terms  # without products, the ranking is as large as the design
    if model.interactions and _least_l1(model) != 0:
        needed = max(_LEAST_ROOM * n_terms, int(widths.sum()))
        cause += f", of which {needed:,.0f} may enter"
    if _gigabytes(needed, n_folds) > model.max_gigabytes:
        raise _too_large(model, cause, needed, n_folds)


def _least_l1(model: SplineElasticNetGA) -> float:
    """Return the least of the lasso penalties that are given. At 0, every term enters."""
    return float(np.min(model.l1_ratio) * np.min(1 if model.alpha is None else model.alpha))


def _fit_terms(
    model: SplineElasticNetGA,
    values: list[NDArray],
    basis: design.Basis,
    terms: NDArray,
    n_free: int,
    splits: list[Split],
) -> Fit:
    """Fit the elastic net to `values`, which are the inputs and then the centred outcome."""
    outcome, alphas = values[-1], None
    if model.alpha is not None and n_free < len(terms):
        alphas = np.unique(np.asarray(model.alpha, dtype=float))[::-1]
    # Single precision is twice as fast. Its error of 1e-7 must lie far below tol and the penalty.
    is_coarse = model.tol >= 1e-5 and (alphas is None or alphas[-1] >= 1e-4 * outcome.std())
    sets, training = row_sets(splits, len(outcome))
    working_set = WorkingSet(
        (map(basis.expand_with_outcome, design.row_blocks(values, rows)) for rows in sets),
        training,
        terms,
        n_free,
        dtype=np.float32 if is_coarse and len(outcome) >= _MANY_ROWS else np.float64,
        most_terms=np.sqrt(model.max_gigabytes / _gigabytes(1, len(splits))),
        n_jobs=model.n_jobs,
    )
    try:
        return fit_elastic_net(
            working_set,
            alphas=alphas,
            n_alphas=model.n_alphas,
            l1_ratios=np.ravel(model.l1_ratio).tolist(),
            tol=model.tol,
            max_iter=model.max_iter,
            verbose=model.verbose,
        )
    except TooManyTermsError as error:
        (needed,) = error.args
        cause = f"The elastic net takes in {needed:,} of its {len(terms) - 1:,} terms"
        raise _too_large(model, cause, needed, len(splits)) from None


def _choose_knots(
    model: SplineElasticNetGA,
    columns: list[NDArray],
    y: NDArray,
    inputs: dict[str, Any],
    named: list[int] | None,
) -> tuple[dict[int, NDArray], pd.Series]:
    rho2, roles = design.rank_inputs(columns, y), inputs["roles"]
    order = np.argsort(-rho2, kind="stable")
    if hasattr(model, "feature_names_in_") and len(y) > 50 and rho2[order[0]] > 0.999:
        raise ValueError(
            f"Column {inputs['names'][order[0]]!r} orders the births just as y does, so it must "
            "hold the target. Take it out of X."
        )
    weight = [j for j in order if roles[j] == "birth_weight"]
    analytes = [j for j in order if roles[j] in ("analyte", "hb_ratio")]
    knots = design.place_knots(columns, weight, 1, model.n_knots)
    if named is None:
        knots |= design.place_knots(columns, analytes, model.n_splines, model.n_knots)
    else:
        analytes = [j for j in analytes if j in named]
        knots |= design.place_knots(columns, analytes, len(analytes), model.n_knots)
        if straight := [inputs["names"][j] for j in analytes if j not in knots]:
            warn(f"{straight} have too few distinct values for a spline.", FallbackWarning)
    return knots, pd.Series(rho2, inputs["names"], name="rho2").iloc[order]


def train(
    model: SplineElasticNetGA,
    columns: list[NDArray],
    y: NDArray,
    inputs: dict[str, Any],
    free: NDArray,
    named: list[int] | None,
    splits: list[Split] | None,
) -> Trained:
    """Fit with the settings of `model`. `free` marks the unpenalised columns.

    `named` lists the columns that get a spline, or is None to choose them by rank.
    """
    if not columns:
        raise ValueError("The table has no predictor that varies.")
    n_folds = len(splits) if splits else min(model.cv, len(y))
    _refuse_large_design(model, inputs, n_folds, model.n_splines if named is None else len(named))
    knots, ranking = _choose_knots(model, columns, y, inputs, named)
    basis = design.learn_basis(columns, knots)
    sources = design.base_sources(len(columns), knots)
    owners = np.append(inputs["owners"], -1)[sources]
    terms, n_free = design.list_terms(owners, np.append(free, True)[sources], model.interactions)

    splits = splits or dealt_splits(model.cv, columns, y, basis)
    fit = _fit_terms(model, [*columns, y - y.mean()], basis, terms, n_free, splits)
    weights = fit.weights.copy()
    weights[0, 0] += y.mean()
    names = design.base_names(inputs["names"], knots)
    labels = [" * ".join(filter(None, [names[i], names[j]])) for i, j in terms]
    coef = pd.Series(design.on_input_scale(weights, terms, basis), labels, name="coef")
    held_out_y = np.concatenate([y[test] for _, test in splits])
    return Trained(basis, weights, coef, ranking, fit, splits, held_out_y, fit.held_out + y.mean())
