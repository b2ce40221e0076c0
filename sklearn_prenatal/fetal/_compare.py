"""An audit of the formulas for estimated fetal weight, on one hospital's births."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._validation import FLAG, NONE, SHARE, number, one_of
from .._warnings import collect_warnings, warn
from ..exceptions import MissingDataWarning, RobustnessWarning
from ..metrics._birth_weight import weight_errors
from ..metrics._intervals import mean_row, paired_p_value
from ..metrics._subgroups import By, Sample, subgroups
from ..standards._formulas import FORMULAS
from ..tables import AgeFormat, Table, abridged, read_target, repeated_id
from ._biometry import HEAD_FACTORS, Route, derivations, read_biometry, source_measures
from ._clinical import USUAL_DELIVERY, median_weight
from ._efw import EFWTransformer

_ERROR = "mean_absolute_percent_error"
_PAIRED = ("difference", "difference_lower", "difference_upper")
_INPUTS = tuple(dict.fromkeys(name for formula in FORMULAS.values() for name in formula.inputs))
_NOT_BIOMETRY = ("ga", "maternal_weight")
_ROUTINE = ("bpd", "hc", "ac", "mad", "fl")
_DAYS = "days_to_birth"
_FEW_DAYS = 7  # from scan to birth, in which a fetus gains about 6%
_LONGEST_WAIT = 280  # days


def _last_scans(table: Table, sources: list[str]) -> pd.DataFrame:
    """Return each pregnancy's last scan that has any biometry, and its `days` to the birth."""
    dates = ["scan_date"] if table.has("scan_date") else []
    at_birth = [name for name in ("ga_delivery", "delivery_date", _DAYS) if table.has(name)]
    read = table.read([*sources, *dates], at_birth)
    sizes = [read[name] for name in sources if name not in _NOT_BIOMETRY]
    is_measured = ~np.isnan(sizes).all(axis=0)
    # Undated scans come before dated ones, and among themselves in the order of their visits.
    visits = np.arange(is_measured.shape[1]) - is_measured.shape[1]
    when = np.fmax(read.get("ga", read.get("scan_date", np.nan)), visits)
    last = np.where(is_measured, when, -np.inf).argmax(axis=1)
    scans = pd.DataFrame({name: read[name][np.arange(len(last)), last] for name in sources + dates})

    unknown = pd.Series(np.nan, scans.index)
    scans["ga_delivery"] = read.get("ga_delivery", unknown)
    by_ages = 7 * (scans["ga_delivery"] - scans.get("ga", unknown))
    by_dates = read.get("delivery_date", unknown) - scans.get("scan_date", unknown)
    days = by_ages.fillna(by_dates).fillna(pd.Series(read.get(_DAYS, unknown)))
    if (strange := (days.round() < 0) | (days > _LONGEST_WAIT)).any():
        table.report([f"{strange.sum()} in the days from scan to birth (outside the pregnancy)"])
    return scans.assign(days=days.mask(strange))


def _growth_until_birth(scans: pd.DataFrame) -> NDArray:
    """Return the factor by which Hadlock's median grows from each scan to the birth."""
    weeks = scans["days"] / 7
    born = scans["ga_delivery"].fillna(scans.get("ga", np.nan) + weeks).fillna(USUAL_DELIVERY)
    return median_weight(born.to_numpy()) / median_weight((born - weeks).to_numpy())


def _choose_formulas(lacks: dict[str, NDArray], table: Table) -> list[str]:
    """List the formulas that would not cost the others too many births for lack of an input."""
    possible = [name for name, formula in FORMULAS.items() if lacks.keys() >= set(formula.inputs)]
    rare = [
        measure
        for measure, lacking in lacks.items()
        if lacking.mean() > (0.5 if measure in _ROUTINE else 0.1)
    ]
    names = [name for name in possible if set(FORMULAS[name].inputs).isdisjoint(rare)]
    if not names:
        raise ValueError(
            f"No formula can be computed for most scans: it takes at least 'ac' or 'mad', but the "
            f"table has {abridged(table.names)}. Name yours with columns={{'your name': 'ac'}}."
        )
    if len(names) < len(possible):
        left_out = len(possible) - len(names)
        warn(f"Too many rows lack {rare}, so {left_out} formulas are left out.", MissingDataWarning)
    return names


def _rows_to_judge(lacks: dict[str, NDArray], wanted: NDArray) -> NDArray:
    """Return the `wanted` rows that lack nothing, and tell of the others."""
    counts = {name: count for name, rows in lacks.items() if (count := rows[wanted].sum())}
    causes = ", ".join(f"{count} lack {name}" for name, count in counts.items())
    rows = np.flatnonzero(wanted & ~np.any(list(lacks.values()), axis=0))
    if len(rows) < 2:
        cause = causes or "too few rows, or too small a max_days"
        raise ValueError(f"Two births are needed, but {len(rows)} can be judged: {cause}.")
    if counts:
        warn(
            f"{wanted.sum() - len(rows)} of {wanted.sum()} pregnancies are left out, so that all "
            f"formulas are judged on the same births: {causes}.",
            MissingDataWarning,
        )
    return rows


def _settle_adjustment(days: pd.Series, adjust: bool | str, max_days: float | None) -> bool:
    if days.isna().all() and (adjust is True or max_days is not None):
        raise ValueError(
            "adjust and max_days need the days from scan to birth: give the columns ga and "
            "ga_delivery, scan_date and delivery_date, or days_to_birth."
        )
    adjusts = days.notna().mean() > 0.5 if adjust == "auto" else adjust
    within = days.dropna() if max_days is None else days[days <= max_days]
    if not adjusts and len(within) and within.median() > _FEW_DAYS:
        warn(
            f"The last scans were a median of {within.median():.0f} days before birth, which "
            "favours formulas that overestimate. Pass adjust=True or max_days.",
            RobustnessWarning,
        )
    return bool(adjusts)


def _audit(
    real: NDArray, grams: NDArray, days: NDArray, *, names: list[str], reference: str, level: float
) -> pd.DataFrame:
    percent = 100 * abs(grams.T - real) / real
    differences = percent - percent[names.index(reference)]
    rows = {}
    for name, predicted, difference in zip(names, grams.T, differences, strict=True):
        report = weight_errors(real, predicted, level=level)
        rows[name] = {
            **{statistic: row[0] for statistic, row in report.items()},
            **dict(zip(("lower", "upper"), report[_ERROR][1:], strict=True)),
            **dict(zip(_PAIRED, mean_row(difference, level), strict=True)),
            "p_value": np.nan if name == reference else paired_p_value(difference),
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("formula")
    return table.assign(days_carried=days.mean()).sort_values(_ERROR, kind="stable")


def compare_formulas(
    X: pd.DataFrame,
    y: ArrayLike,
    *,
    formulas: Sequence[str] | None = None,
    reference: str | None = None,
    adjust: bool | str = "auto",
    max_days: float | None = None,
    by: By = None,
    level: float = 0.95,
    unit: str = "mm",
    hc_from_bpd: bool = False,
    bpd_calipers: str = "outer-inner",
    columns: Mapping[str, str | None] | None = None,
    ga_format: AgeFormat = "auto",
    on_invalid: str = "warn",
) -> pd.DataFrame:
    """Rank the formulas for estimated fetal weight by their errors on your own births.

    Each pregnancy's last scan is set against its birth weight. All formulas are judged on the same
    births, so a pregnancy that lacks any formula's input is left out, with a warning. A formula
    that gives no positive weight is taken to say 0 g. Gestational ages are not needed.

    Parameters
    ----------
    X : DataFrame
        One row per pregnancy, with one scan or several. Without ages or dates, the last scan is
        the one with the highest visit number.
    y : array-like of shape (n,)
        Birth weights, in grams.
    formulas : list of str, optional
        Names from :func:`efw_formulas`. By default all whose inputs half the scans have or can
        derive; nine in ten for an input beyond routine biometry, such as the mother's weight.
    reference : str, optional
        The formula that the others are compared with, such as the one in use. By default the best.
    adjust : "auto" or bool, default="auto"
        Carry each weight from the scan to the birth along Hadlock's 1991 median. "auto" does so
        where most rows have ``ga`` and ``ga_delivery``, ``scan_date`` and ``delivery_date``, or the
        last scan's ``days_to_birth``. Without any age, the birth is put at 39.5 weeks.
    max_days : float, optional
        Judge only the pregnancies scanned at most this many days before birth.
    by : array-like of shape (n,) or DataFrame, optional
        Each row's subgroup, or a column for each way of grouping. The result is then indexed by
        group first, starting with ``"overall"``. All groups have the same reference.
    level : float, default=0.95
        Confidence level.
    unit, hc_from_bpd, bpd_calipers, columns, ga_format, on_invalid
        How to read the table; see :class:`EFWTransformer`.

    Returns
    -------
    DataFrame
        One row per formula, the best first, with these columns:

        - The estimates of :func:`~sklearn_prenatal.metrics.birth_weight_report`.
        - ``lower`` and ``upper``: the limits of ``mean_absolute_percent_error``.
        - ``difference``, ``difference_lower``, ``difference_upper`` and ``p_value``: that error
          less the reference's, by Student's paired test. They do not allow for the number of
          comparisons, nor for having picked the best as the reference.
        - ``days_carried``: the mean days of growth that were added, or 0.

    See Also
    --------
    efw_formulas : The formulas' sources, and the sizes that they are meant for.
    sklearn_prenatal.plots.ForestDisplay.from_formulas : Draws this table.

    Examples
    --------
    >>> from sklearn_prenatal import pivot_scans
    >>> from sklearn_prenatal.datasets import make_fetal_growth
    >>> from sklearn_prenatal.fetal import compare_formulas
    >>> X = pivot_scans(make_fetal_growth(200, random_state=0), id="pregnancy_id")
    >>> y = X.pop("birth_weight_g")
    >>> compare_formulas(X, y, formulas=["campbell_1975_ac", "hadlock_1985_ac_fl"]).index.tolist()
    ['hadlock_1985_ac_fl', 'campbell_1975_ac']
    """
    SHARE.check("level", level)
    (one_of("auto") | FLAG).check("adjust", adjust)
    (number(0) | NONE).check("max_days", max_days)
    one_of(*HEAD_FACTORS).check("bpd_calipers", bpd_calipers)
    table = Table(X, columns=columns, unit=unit, ga_format=ga_format, on_invalid=on_invalid)
    routes = derivations(hc_from_bpd, bpd_calipers)
    names = _named_formulas(formulas, reference)
    scans = _read_scans(table, names, routes)
    births = read_target(y, table, "birth_weight", ga_delivery=scans["ga_delivery"].to_numpy())
    _refuse_repeats(table, births)

    adjusts = _settle_adjustment(scans["days"], adjust, max_days)
    wanted = np.ones(len(table), dtype=bool)
    if max_days is not None:  # ages with two decimals put a whole day up to 0.07 off
        wanted = ~(scans["days"].round() > max_days).to_numpy()
    measured = scans.drop(columns=["days", "ga_delivery", "scan_date"], errors="ignore")
    biometry = read_biometry(Table(measured, ga_format="decimal"), _INPUTS, routes, check=False)
    lacks = {measure: np.isnan(values[:, 0]) for measure, values in biometry.items()}
    names = names or _choose_formulas(lacks, table)
    (one_of(*names) | NONE).check("reference", reference)

    estimator = EFWTransformer(
        names, hc_from_bpd=hc_from_bpd, bpd_calipers=bpd_calipers, ga_format="decimal"
    )
    with collect_warnings():  # all that is left to tell of is a weight below 0
        grams = estimator.fit_transform(measured)[estimator.efw_columns_].fillna(0).to_numpy()
    needs = {repr(m): lacks[m] for name in names for m in FORMULAS[name].inputs}
    needs["a birth weight"] = np.isnan(births)
    if adjusts or max_days is not None:
        needs["the days from scan to birth"] = scans["days"].isna().to_numpy()
    rows = _rows_to_judge(needs, wanted)

    real, grams, days = births[rows], grams[rows], np.zeros(len(rows))
    if adjusts:
        grams *= _growth_until_birth(scans)[rows, None]
        days = scans["days"].to_numpy()[rows]
    reference = reference or names[np.mean(abs(grams.T - real) / real, axis=1).argmin()]
    sample = Sample([real, grams, days], subgroups(by, rows, X=X, y=y))
    audit = sample.report(partial(_audit, names=names, reference=reference, level=level))
    audit.attrs["level"] = level  # for the forest plot's label
    return audit.astype({"n": int})


def _named_formulas(formulas: Sequence[str] | None, reference: str | None) -> list[str]:
    """List the formulas that the user asks for, with the reference; none leaves the choice open."""
    if formulas is None:
        return []
    names = [formulas] if isinstance(formulas, str) else list(formulas)
    if not names:
        raise ValueError("formulas is empty. Leave it out to compare all that the table allows.")
    if reference is not None:
        names.append(reference)
    if unknown := [name for name in names if name not in FORMULAS]:
        raise ValueError(f"Unknown formulas {unknown}; efw_formulas() lists them.")
    return list(dict.fromkeys(names))


def _read_scans(table: Table, names: list[str], routes: dict[str, list[Route]]) -> pd.DataFrame:
    if not len(table):
        raise ValueError("The table has no rows (0 samples).")
    inputs = [measure for name in names for measure in FORMULAS[name].inputs] or _INPUTS
    table.refuse_near_misses([*(m for m in _ROUTINE if m in inputs), "ga", "ga_delivery"])
    sources = source_measures(table, [*inputs, "ga"], routes)
    if set(sources) <= set(_NOT_BIOMETRY):
        table.locate("ac")  # says what the table has, and how to name its columns
    return _last_scans(table, sources)


def _refuse_repeats(table: Table, births: NDArray) -> None:
    if name := repeated_id(table, np.arange(len(table)), births):
        raise ValueError(
            "Several rows are scans of one pregnancy, which would be counted as different births. "
            f"Make one row of them with pivot_scans(scans, id={name!r})."
        )
