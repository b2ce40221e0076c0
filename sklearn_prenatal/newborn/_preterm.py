"""The preterm birth rate of a population whose gestational ages are unknown."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from .._validation import SHARE, integer, one_of
from .._warnings import collect_warnings, warn
from ..exceptions import MissingDataWarning, UnitError
from ..metrics._intervals import Row, as_report, share_row
from ..pipeline import final_step
from ..tables import MEASURES
from ._held_out import spread_at
from ._model import SplineElasticNetGA

_TERM = 37
_MIN_BIRTHS = 10
_MIN_POPULATION = 30  # with fewer, the bootstrap and the answer would be mostly the prior's
_STEP_WEEKS = np.arange(31, 43)
_STEP_SD = 0.3  # of the log of the ratio of the two populations' births, from a week to the next


def _label_shift_rates(weeks: NDArray, tables: NDArray, counts: NDArray) -> NDArray:
    """Return each replicate's preterm rate, supposing that only the ages' distribution differs.

    `tables` (replicate, week w, range r) holds the training births T[w, r] by true week and
    held-out prediction, and `counts` (replicate, range) the new population's predictions n[r].
    The new ages are an exponential tilting of the training ones, by exp(b'f[w]), so that::

        p[r] = sum_w exp(b'f[w]) T[w, r] / sum_wr exp(b'f[w]) T[w, r]

    The features f make b'f a random walk over the weeks, with a drift. Fisher scoring finds the
    b that maximises the log posterior, sum_r n[r] ln p[r] - |b|^2 / 2. The likelihood is that of
    Saerens, Latinne and Decaestecker (2002), Neural Computation 14:21.
    """
    steps = weeks >= _STEP_WEEKS[:, None]
    features = _STEP_SD * np.vstack([steps, steps.sum(axis=0)])
    coef, last_step = np.zeros((2, len(tables), len(features)))
    step_size = np.ones((len(tables), 1))
    for _ in range(500):
        weights = np.exp(coef @ features)[:, None, :]
        totals = weights @ tables
        feature_sums = (features * weights) @ tables
        feature_means = feature_sums.sum(axis=2, keepdims=True) / totals.sum(axis=2, keepdims=True)
        scores = feature_sums / totals - feature_means  # the gradient of each ln p[r]
        weighted = scores * counts[:, None, :]
        gradient = weighted.sum(axis=2) - coef
        information = weighted @ scores.transpose(0, 2, 1) + np.eye(len(features))
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        # The information is approximate, so a replicate that overshoots halves its steps.
        overshot = np.vecdot(step, last_step)[:, None] < 0
        step_size = np.where(overshot, step_size / 2, np.minimum(1.2 * step_size, 1))
        coef += step_size * step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
        last_step = step
        if np.abs(step).max() < 1e-3:
            break
    else:
        message = "The preterm rate did not settle: the predictions are unlike the training ones."
        warn(message, ConvergenceWarning)
    by_week = weights[:, 0] * tables.sum(axis=2)
    return by_week[:, weeks < _TERM].sum(axis=1) / by_week.sum(axis=1)


def _adjusted(
    held_out: pd.DataFrame, predicted: NDArray, level: float, n_bootstrap: int, random_state: Any
) -> Row:
    weeks, table = held_out.index.to_numpy(), held_out.to_numpy()
    preterm, term = table[weeks < _TERM].sum(), table[weeks >= _TERM].sum()
    if min(preterm, term) < _MIN_BIRTHS or table.shape[1] < 2:
        raise ValueError(
            f"The adjusted rate needs a model whose predictions vary, trained on ages in weeks "
            f"with at least {_MIN_BIRTHS} births on each side of {_TERM}. This one saw {preterm} "
            f"before and {term} after. method='count' needs none."
        )
    if len(predicted) < _MIN_POPULATION:
        raise ValueError(
            f"The adjusted rate needs at least {_MIN_POPULATION} newborns, not {len(predicted)}."
        )
    ranges = np.searchsorted(held_out.columns.to_numpy()[1:], predicted)
    counts = np.bincount(ranges, minlength=table.shape[1])
    # The Bayesian bootstrap, since it leaves no range of predictions empty.
    rng = check_random_state(random_state)
    tables = rng.standard_gamma(table, (n_bootstrap, *table.shape))
    populations = rng.standard_gamma(counts, (n_bootstrap, len(counts)))
    rates = _label_shift_rates(weeks, tables, populations)
    lower, upper = np.quantile(rates, [(1 - level) / 2, (1 + level) / 2], method="weibull")
    return _label_shift_rates(weeks, table[None], counts[None])[0], lower, upper


def _usable_predictions(model: SplineElasticNetGA, X: Any) -> NDArray:
    """Predict, leaving out rows that lack so much that they would pass for average births."""
    with collect_warnings() as held:
        predicted, std = model.predict(X, return_std=True)
    # The variance beyond that of a complete row is what the blanks add.
    usable = std**2 <= 1.25 * spread_at(model.error_spread_, predicted) ** 2
    if not usable.any():
        causes = " ".join(map(str, held))
        raise ValueError(f"{causes} Every row lacks too much: see refit_for_laboratory.")
    for warning in held:
        message = str(warning)
        if isinstance(warning, MissingDataWarning) and not usable.all():
            message += f" {(~usable).sum()} that lack too much were left out of the rate."
        warn(message, type(warning))
    return predicted[usable]


def preterm_rate(
    model: BaseEstimator,
    X: Any,
    *,
    method: str = "adjusted",
    level: float = 0.95,
    n_bootstrap: int = 1000,
    random_state: int | np.random.RandomState | None = None,
) -> pd.DataFrame:
    """Estimate the share of a population born before 37 weeks.

    Estimates of gestational age shrink towards the training population, so both counting those
    under 37 weeks and averaging probabilities are biased. The default instead finds the
    distribution of ages that best explains the predictions, given how the model's held-out
    predictions were spread for each true week. It assumes that babies of one gestational age
    look alike in both populations.

    Parameters
    ----------
    model : SplineElasticNetGA, or a Pipeline or search that ends in one
        A fitted model.
    X : DataFrame or array-like
        The population's newborns, as `model` takes them. Rows that lack the model's main
        predictors are left out, with a warning.
    method : {"adjusted", "count"}, default="adjusted"
        ``"count"`` is the paper's share of estimates under 37 weeks, with an exact binomial
        interval that knows nothing of its bias.
    level : float, default=0.95
        Confidence level. The adjusted interval reflects the sizes of both cohorts.
    n_bootstrap : int, default=1000
        Replicates behind the adjusted interval.
    random_state : int, RandomState or None, default=None
        Seed of the replicates. The estimate does not depend on it.

    Returns
    -------
    pandas.DataFrame
        The row ``preterm_rate`` with ``estimate``, ``lower`` and ``upper``, as fractions.

    See Also
    --------
    rescale_for_laboratory : Use it first if the population's assays differ.

    Examples
    --------
    >>> from sklearn_prenatal.datasets import make_newborn_screening
    >>> from sklearn_prenatal.newborn import SplineElasticNetGA, preterm_rate
    >>> train = make_newborn_screening(20000, random_state=0)
    >>> new = make_newborn_screening(20000, preterm_rate=0.12, random_state=1)
    >>> inputs = ["sex", "birth_weight", "hb_ratio"]
    >>> model = SplineElasticNetGA().fit(train[inputs], train["ga_delivery"])
    >>> preterm_rate(model, new[inputs], random_state=0).round(2)
                  estimate  lower  upper
    preterm_rate      0.12   0.11   0.13
    """
    one_of("adjusted", "count").check("method", method)
    SHARE.check("level", level)
    integer(1).check("n_bootstrap", n_bootstrap)
    estimator, X = final_step(model, X)
    if not isinstance(estimator, SplineElasticNetGA):
        raise TypeError(f"model must end in a SplineElasticNetGA, not {type(estimator).__name__}.")
    predicted = _usable_predictions(estimator, X)
    typical, weeks = np.median(predicted), MEASURES["ga_delivery"]
    if not weeks.lowest <= typical <= weeks.highest:
        raise UnitError(f"The model must predict weeks, but its median estimate is {typical:g}.")
    if method == "count":
        row = share_row(predicted < _TERM, level)
    else:
        row = _adjusted(estimator.held_out_counts_, predicted, level, n_bootstrap, random_state)
    return as_report({"preterm_rate": row})
