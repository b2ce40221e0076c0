"""The steps of fitting `SplineElasticNetGA`, from numeric inputs to coefficients."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._numerics.gram import accumulate, gram_index
from .._numerics.gram_path import Fit, fit_elastic_net
from .._warnings import warn
from ..exceptions import FallbackWarning
from . import _design as design
from ._folds import Split, dealt_splits, fold_moments
lazy from ._model import SplineElasticNetGA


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
    # Per fold a Gram matrix and two sets of moments; the whole, its index and scratch besides.
    moments = 0.25 if model.interactions else 1
    besides = 3 if model.interactions else 12  # there the ranking is as large as the design
    gigabytes = 8e-9 * n_terms**2 * (n_folds * (1 + 2 * moments) + besides)
    if gigabytes > model.max_gigabytes:
        ways_out = "fewer columns, fewer folds, or a higher max_gigabytes"
        if model.interactions:
            ways_out = f"interactions=False, {ways_out}"
        raise ValueError(
            f"{len(roles):,} inputs give a design of {n_terms:,} terms, whose Gram matrices need "
            f"about {gigabytes:,.1f} GB with {n_folds} folds; max_gigabytes is "
            f"{model.max_gigabytes:g}. Ways out: {ways_out}."
        )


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
    sum_rows = partial(
        accumulate,
        [*columns, y - y.mean()],
        expand=basis.expand_with_outcome,
        products=model.interactions,
        n_jobs=model.n_jobs,
        verbose=model.verbose,
    )
    total, folds = fold_moments(splits, len(y), sum_rows)
    index = gram_index(np.vstack([terms, [0, len(sources)]]), len(sources) + 1, model.interactions)
    given = model.alpha is not None and n_free < len(terms)
    fit = fit_elastic_net(
        total,
        folds,
        index,
        n_free,
        alphas=np.unique(np.asarray(model.alpha, dtype=float))[::-1] if given else None,
        n_alphas=model.n_alphas,
        l1_ratios=np.ravel(model.l1_ratio).tolist(),
        tol=model.tol,
        max_iter=model.max_iter,
    )

    weights, *by_fold = (design.as_weights(terms, c) for c in (fit.coef, *fit.fold_coefs))
    weights[0, 0] += y.mean()
    predictions = [
        design.evaluate(fold_weights, basis.expand(block)) + y.mean()
        for fold_weights, (_, test) in zip(by_fold, splits, strict=True)
        for block in design.row_blocks(columns, test)
    ]
    names = design.base_names(inputs["names"], knots)
    labels = [" * ".join(filter(None, [names[i], names[j]])) for i, j in terms]
    coef = pd.Series(design.on_input_scale(weights, terms, basis), labels, name="coef")
    held_out_y = np.concatenate([y[test] for _, test in splits])
    return Trained(
        basis, weights, coef, ranking, fit, splits, held_out_y, np.concatenate(predictions)
    )
