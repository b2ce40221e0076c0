"""The accuracy of estimated gestational ages (Hawken et al. 2021, Table 4)."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from .._validation import FLAG, SHARE, integer, one_of
from ..standards import GrowthChart
from ..tables import Table, as_column, check_aligned
from ._inputs import complete_rows

_METRICS = ["mae", "rmse", "within_1_week", "within_2_weeks", "bias"]
_BINS_PER_WEEK = 100
_ROUNDING = 1e-9


def _weeks(values: ArrayLike, name: str, ga_format: str) -> NDArray:
    frame = pd.DataFrame({name: as_column(values, name)}).infer_objects()
    return Table(frame, columns={name: "ga_delivery"}, ga_format=ga_format).numbers(name)


def read_ages(
    y_true: ArrayLike, y_pred: ArrayLike, completed_weeks: bool | str, ga_format: str
) -> list[NDArray]:
    """Return the complete pairs of ages as they are to be compared, and their row numbers."""
    (one_of("auto") | FLAG).check("completed_weeks", completed_weeks)
    ages = {
        "y_true": _weeks(y_true, "y_true", ga_format),
        "y_pred": _weeks(y_pred, "y_pred", "decimal"),
    }
    check_aligned(y_true=y_true, y_pred=y_pred)
    truth, estimate, rows = complete_rows(ages | {"": np.arange(len(ages["y_true"]))})
    if completed_weeks == "auto":
        completed_weeks = bool((truth == truth.round()).all())
    if completed_weeks:
        truth, estimate = np.floor(truth + _ROUNDING), np.floor(estimate + _ROUNDING)
    return [truth, estimate, rows]


def _summary(
    errors: NDArray, level: float, n_bootstrap: int, rng: np.random.RandomState
) -> NDArray:
    """Return each metric's estimate and percentile interval.

    Errors within a hundredth of a week of each other are resampled as one, so that a replicate
    costs the same for a million births as for a thousand.
    """
    if not errors.size:
        return np.full((len(_METRICS), 3), np.nan)
    size = np.abs(errors)
    bins = np.ceil((size - _ROUNDING) * _BINS_PER_WEEK)
    _, position, counts = np.unique(bins * np.sign(errors), return_inverse=True, return_counts=True)
    scores = [size, size**2, bins <= _BINS_PER_WEEK, bins <= 2 * _BINS_PER_WEEK, errors]
    means = np.array([np.bincount(position, score) / counts for score in scores])
    samples = np.vstack([counts, rng.multinomial(len(errors), counts / len(errors), n_bootstrap)])
    values = means @ samples.T / len(errors)
    values[1] **= 0.5
    limits = np.quantile(values[:, 1:], [(1 - level) / 2, (1 + level) / 2], axis=1)
    return np.vstack([values[:, 0], limits if len(errors) > 1 else limits * np.nan]).T


def gestational_age_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    birth_weight: ArrayLike | None = None,
    sex: ArrayLike | None = None,
    chart: str | GrowthChart = "intergrowth_newborn",
    completed_weeks: bool | str = "auto",
    ga_format: str = "auto",
    level: float = 0.95,
    n_bootstrap: int = 1000,
    random_state: int | np.random.RandomState | None = None,
) -> pd.DataFrame:
    """Tabulate the errors of estimated gestational ages, overall and where they are largest.

    Parameters
    ----------
    y_true : array-like
        Reference ages in weeks, as numbers or as ``"38+5"``. Incomplete pairs are left out, with
        a warning.
    y_pred : array-like
        Estimated ages in decimal weeks.
    birth_weight, sex : array-like, optional
        Grams and sexes, which add the babies below the 10th and 3rd centiles for their reference
        age as the groups ``sga10`` and ``sga3``.
    chart : str or GrowthChart, default="intergrowth_newborn"
        The chart of those centiles. Give a ``GrowthChart`` with `sex_codes` for numeric sexes.
    completed_weeks : "auto" or bool, default="auto"
        Round the estimates down before comparing them with references in completed weeks, as the
        paper does. "auto" does so where every reference is whole. Pass False for a model that was
        itself trained on completed weeks, whose estimates are already that much lower.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        How to read `y_true`; see :func:`~sklearn_prenatal.tables.parse_gestational_age`.
    level : float, default=0.95
        Confidence level of the percentile intervals.
    n_bootstrap : int, default=1000
        Replicates, drawn within each group.
    random_state : int, RandomState or None, default=None
        Seed of the replicates.

    Returns
    -------
    pandas.DataFrame
        ``estimate``, ``lower``, ``upper`` and the group's size ``n``. The index is the group
        (``overall``, ``preterm``, ``sga10``, ``sga3``) and the metric: ``mae``, ``rmse`` and
        ``bias`` (estimate minus reference) in weeks, and the fractions ``within_1_week`` and
        ``within_2_weeks``. An empty group gives NaN.

    See Also
    --------
    birth_weight_report : The errors of predicted birth weights.

    Examples
    --------
    >>> from sklearn_prenatal.metrics import gestational_age_report
    >>> report = gestational_age_report(["34+0", "38+0", "39+2", "40+0"], [35.5, 38.5, 39.0, 39.0])
    >>> report.loc["overall", "estimate"].round(2).to_dict()
    {'mae': 0.82, 'rmse': 0.95, 'within_1_week': 0.75, 'within_2_weeks': 1.0, 'bias': 0.18}
    """
    SHARE.check("level", level)
    integer(1).check("n_bootstrap", n_bootstrap)
    truth, estimate, rows = read_ages(y_true, y_pred, completed_weeks, ga_format)
    groups = {"overall": np.ones(len(truth), dtype=bool), "preterm": truth < 37 - _ROUNDING}
    if birth_weight is not None:
        check_aligned(y_true=y_true, y_pred=y_pred, birth_weight=birth_weight, sex=sex)
        chart = GrowthChart(chart, ga_format="decimal") if isinstance(chart, str) else chart
        weights = as_column(birth_weight, "birth_weight").to_numpy()[rows]
        sexes = None if sex is None else as_column(sex, "sex").to_numpy()[rows]
        centile = chart.centile(weights, truth, sex=sexes)
        groups |= {"sga10": centile < 10, "sga3": centile < 3}
    elif sex is not None:
        raise ValueError("sex serves only to find the small babies, so pass birth_weight too.")

    rng, errors = check_random_state(random_state), estimate - truth
    # Levels in the order of the rows keep look-ups free of pandas' warning about sorting.
    codes = np.indices((len(groups), len(_METRICS))).reshape(2, -1)
    report = pd.DataFrame(
        np.vstack([_summary(errors[group], level, n_bootstrap, rng) for group in groups.values()]),
        index=pd.MultiIndex([list(groups), _METRICS], codes, names=["group", "metric"]),
        columns=["estimate", "lower", "upper"],
    )
    return report.assign(n=np.repeat([group.sum() for group in groups.values()], len(_METRICS)))
