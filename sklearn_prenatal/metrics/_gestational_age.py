"""The accuracy of estimated gestational ages (Hawken et al. 2021, Table 4)."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from .._validation import FLAG, SHARE, integer, one_of
from ..standards import GrowthChart
from ..tables import Table, as_column, check_aligned
from ._inputs import complete_rows
from ._intervals import UNDEFINED, Row, as_report, mean_row, share_row
from ._subgroups import OVERALL, By, stack_reports, subgroups

_METRICS = ["mae", "rmse", "within_1_week", "within_2_weeks", "bias"]
# Each band of true age, and the week that it stops short of.
_AGE_BANDS = {"under_32": 32, "32_to_36": 37, "37_to_38": 39, "39_to_40": 41, "from_41": np.inf}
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


def _read_intervals(intervals: ArrayLike, y_true: ArrayLike, rows: NDArray) -> NDArray:
    """Return the lower and upper limits of the rows that the report has kept."""
    if np.shape(intervals)[1:] != (2,):
        raise ValueError(f"intervals must have the shape (n, 2), not {np.shape(intervals)}.")
    check_aligned(y_true=y_true, intervals=intervals)
    limits = np.asarray(intervals, dtype=float)[rows].T
    if n_bad := np.count_nonzero(~(limits[0] <= limits[1])):
        raise ValueError(f"{n_bad} of the intervals are blank, or have their upper limit first.")
    return limits


def error_rows(
    errors: NDArray, level: float, n_bootstrap: int, rng: np.random.RandomState
) -> dict[str, Row]:
    """Return each metric's estimate and percentile interval.

    Errors within a hundredth of a week of each other are resampled as one, so that a replicate
    costs the same for a million births as for a thousand.
    """
    if not errors.size:
        return dict.fromkeys(_METRICS, UNDEFINED)
    size = np.abs(errors)
    bins = np.ceil((size - _ROUNDING) * _BINS_PER_WEEK)
    _, position, counts = np.unique(bins * np.sign(errors), return_inverse=True, return_counts=True)
    scores = [size, size**2, bins <= _BINS_PER_WEEK, bins <= 2 * _BINS_PER_WEEK, errors]
    means = np.array([np.bincount(position, score) / counts for score in scores])
    samples = np.vstack([counts, rng.multinomial(len(errors), counts / len(errors), n_bootstrap)])
    values = means @ samples.T / len(errors)
    values[1] **= 0.5
    limits = np.quantile(values[:, 1:], [(1 - level) / 2, (1 + level) / 2], axis=1)
    lower, upper = limits if len(errors) > 1 else limits * np.nan
    return dict(zip(_METRICS, zip(values[:, 0], lower, upper, strict=True), strict=True))


def gestational_age_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    birth_weight: ArrayLike | None = None,
    sex: ArrayLike | None = None,
    intervals: ArrayLike | None = None,
    by: By = None,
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
    intervals : array-like of shape (n, 2), optional
        Prediction intervals in decimal weeks. They add the metrics ``coverage`` and ``width``,
        and groups by reference age: ``under_32``, ``32_to_36``, ``37_to_38``, ``39_to_40`` and
        ``from_41``.
    by : array-like of shape (n,) or DataFrame, optional
        Each row's subgroup, or a column for each way of grouping. A label that the report uses
        itself is prefixed, as in ``by: preterm``.
    chart : str or GrowthChart, default="intergrowth_newborn"
        The chart of those centiles. Give a ``GrowthChart`` with `sex_codes` for numeric sexes.
    completed_weeks : "auto" or bool, default="auto"
        Round the estimates down before comparing them with references in completed weeks, as the
        paper does. "auto" does so where every reference is whole. Pass False for a model that was
        itself trained on completed weeks, whose estimates are already that much lower.
    ga_format : {"auto", "decimal", "weeks.days"}, default="auto"
        How to read `y_true`; see :func:`~sklearn_prenatal.tables.parse_gestational_age`.
    level : float, default=0.95
        Confidence level of the report's limits: the bootstrap's percentiles, but exact for
        ``coverage`` and Student's for ``width``.
    n_bootstrap : int, default=1000
        Replicates, drawn within each group.
    random_state : int, RandomState or None, default=None
        Seed of the replicates.

    Returns
    -------
    pandas.DataFrame
        ``estimate``, ``lower``, ``upper`` and the group's size ``n``. The index is the group
        (``overall``, ``preterm``, ``sga10``, ``sga3``, any others) and the metric: ``mae``,
        ``rmse`` and ``bias`` (estimate minus reference) in weeks, and the fractions
        ``within_1_week`` and ``within_2_weeks``. An empty group gives NaN.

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
    masks = {OVERALL: np.ones(len(truth), dtype=bool), "preterm": truth < 37 - _ROUNDING}
    if birth_weight is not None:
        check_aligned(y_true=y_true, y_pred=y_pred, birth_weight=birth_weight, sex=sex)
        chart = GrowthChart(chart, ga_format="decimal") if isinstance(chart, str) else chart
        weights = as_column(birth_weight, "birth_weight").to_numpy()[rows]
        sexes = None if sex is None else as_column(sex, "sex").to_numpy()[rows]
        centile = chart.centile(weights, truth, sex=sexes)
        masks |= {"sga10": centile < 10, "sga3": centile < 3}
    elif sex is not None:
        raise ValueError("sex serves only to find the small babies, so pass birth_weight too.")
    if intervals is not None:
        lower, upper = _read_intervals(intervals, y_true, rows)
        # A completed week is judged at its middle; any overlap would flatter the intervals.
        age = truth + 3 / 7 if completed_weeks and (truth == truth.round()).all() else truth
        covered = (lower <= age + _ROUNDING) & (age <= upper + _ROUNDING)
        band = np.searchsorted(list(_AGE_BANDS.values()), truth + _ROUNDING)
        masks |= {name: band == k for k, name in enumerate(_AGE_BANDS)}

    groups = {name: np.flatnonzero(mask) for name, mask in masks.items()}
    for name, positions in subgroups(by, rows, y_true=y_true).items():
        groups[f"by: {name}" if name in masks else name] = positions
    rng, errors, reports = check_random_state(random_state), estimate - truth, {}
    for name, group in groups.items():
        found = error_rows(errors[group], level, n_bootstrap, rng)
        if intervals is not None:
            widths = upper[group] - lower[group]
            found["coverage"] = share_row(covered[group], level)
            found["width"] = mean_row(widths, level, least=0) if group.size else UNDEFINED
        reports[name] = as_report(found)
    return stack_reports(reports, [len(group) for group in groups.values()])
