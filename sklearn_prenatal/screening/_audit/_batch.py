"""The audit of one batch of women."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..._validation import SHARE, number
from ..._warnings import collect_warnings
from ...pipeline import inspect_steps, steps_of
from ...tables import Table, as_table
from .._conditions import find_condition
from .._markers import mom_name
from .._simulation import generator, risk_model
from . import _groups, _statistics
from ._expected import Expectation
from ._groups import Groups
from ._words import ALL_CLEAR, findings

FEWEST_WOMEN = 50
_KEYS = ["marker", "by", "group"]
_ALARM_COLUMNS = [
    "direction",
    "row",
    "date",
    "since_row",
    "since_date",
    "until_row",
    "until_date",
    "n",
    "median",
]


@dataclass(frozen=True, repr=False)
class Audit:
    """The result of :func:`audit`. Printing it gives its findings.

    A row is ``flagged`` only if chance would hardly explain it (p < 0.001, for all the medians
    together). A median must also be over 5% from 1, and an SD or a rate over a tenth from the
    expected one.

    Attributes
    ----------
    medians : DataFrame
        Indexed by ``marker``, ``by`` ("all", "week", "weight", "month" or a column) and ``group``:
        ``n``, the ``median`` MoM, its ``lower`` and ``upper`` limits, and ``flagged``.
    spread : DataFrame
        For each marker: ``n``, the ``sd`` of log10 MoM from its 10th and 90th centiles, ``lower``,
        ``upper``, the parameter set's ``expected`` SD, and ``flagged``.
    positives : Series
        Of the ``n`` women with a result, the number ``positive``, their ``rate``, ``lower``,
        ``upper``, the rate ``expected`` of women with these priors and markers, and ``flagged``.
    cusum : DataFrame
        Indexed as `medians`, with each ``sample``'s number in time order, its ``row`` and
        ``date``, and the sums that watch for ``high`` and ``low`` readings. Either alarms at 1.
    alarms : DataFrame
        Indexed as `medians`, with each alarm's ``direction``, its ``row`` and ``date``, the likely
        start and end of the change (``since_row``, ``since_date``, ``until_row``, ``until_date``),
        and the ``n`` and ``median`` MoM of the samples between them.
    bias : DataFrame
        Indexed by ``marker`` and ``bias``: the simulated ``detection_rate`` of `condition` and the
        ``false_positive_rate``, were that marker to read so much higher in every pregnancy.
    condition : str
        The condition whose detection is given.
    level : float
        The coverage of each interval.

    See Also
    --------
    audit : Make one.
    sklearn_prenatal.plots.AuditDisplay : Draw one.
    """

    medians: pd.DataFrame
    spread: pd.DataFrame
    positives: pd.Series
    cusum: pd.DataFrame
    alarms: pd.DataFrame
    bias: pd.DataFrame
    condition: str
    level: float

    @property
    def findings(self) -> list[str]:
        """A sentence for each alarm and each flagged row."""
        return findings(self.medians, self.spread, self.positives, self.alarms)

    def __repr__(self) -> str:
        lines = self.findings or [ALL_CLEAR]
        return "\n".join([f"Audit of {self.positives['n']:,} women with a result.", *lines])


class _Series(NamedTuple):
    """One marker's samples in time order, and the groups of the table's rows."""

    rows: NDArray
    logs: NDArray
    dates: NDArray
    watched: dict[str, Groups]  # by a CUSUM, as well as by their medians
    context: dict[str, Groups]

    def split(self, splits: Mapping[str, Groups]) -> Iterator[tuple[str, str, NDArray]]:
        """Each group's positions among the samples."""
        for by, groups in splits.items():
            members = pd.Series(self.rows).groupby(groups.codes[self.rows]).indices
            for code in sorted(members.keys() - {-1}):
                yield by, groups.labels[code], members[code]


def audit(
    estimator: Any,
    X: ArrayLike,
    *,
    by: Sequence[str] | str | None = None,
    bias: ArrayLike = (-0.1, -0.05, 0.05, 0.1),
    drift: float = 0.1,
    false_alarm_every: float = 200_000,
    level: float = 0.95,
    condition: Hashable = None,
    random_state: int | np.random.RandomState | None = 0,
) -> Audit:
    """Check that a laboratory's MoMs and screen-positive rate are as its parameters expect.

    Outcomes are not needed, since nearly all screened pregnancies are unaffected. So give all the
    women of a period, not a case-control study. Those with no result are left out.

    Parameters
    ----------
    estimator : LikelihoodRatioRiskModel or Pipeline
        Fitted.
    X : DataFrame or array-like
        The women, of whom at least 50 have a result. `blood_date` and `scan_date` give the months
        and the order of the samples. Without them the rows must be in time order.
    by : list of str, optional
        Columns whose groups, up to 500, each get a median and a CUSUM. The default is
        `sonographer` for NT and `analyser` for blood, where the table has them.
    bias : float or list of float, default=(-0.1, -0.05, 0.05, 0.1)
        The relative errors of a marker whose effect is simulated.
    drift : float, default=0.1
        The relative change that the CUSUMs find soonest.
    false_alarm_every : float, default=200000
        The average number of women between false alarms, of all the CUSUMs together.
    level : float, default=0.95
        The coverage of the intervals.
    condition : label, optional
        Whose detection `bias` affects. The default is trisomy 21, or else the first affected class.
    random_state : int, RandomState or None, default=0
        Seed for the simulated expectations. It is fixed, so that a file always gives one audit.

    Returns
    -------
    Audit

    See Also
    --------
    sklearn_prenatal.plots.AuditDisplay : The audit in pictures.
    robustness_study : The effect of wrong parameters for the affected pregnancies alone.

    Examples
    --------
    >>> from sklearn_prenatal import LikelihoodRatioRiskModel
    >>> from sklearn_prenatal.datasets import make_screening_cohort
    >>> from sklearn_prenatal.screening import audit
    >>> X = make_screening_cohort(2000, n_sonographers=4, random_state=0)  # simulated
    >>> X.loc[X["sonographer"] == "C", "nt"] *= 0.9
    >>> result = audit(LikelihoodRatioRiskModel.from_published("fmf_combined"), X)
    >>> result.alarms["direction"].to_dict()
    {('nt_mom', 'sonographer', 'C'): 'low'}
    """
    SHARE.check("level", level)
    SHARE.check("drift", drift)
    number(100).check("false_alarm_every", false_alarm_every)
    biases = np.ravel(bias)
    for size in biases.tolist():
        number(-0.9, 1).check("Each bias, a share such as 0.1,", size)
    model = risk_model(estimator)
    condition = find_condition(model.parameters_, condition)
    _, inputs, faults = inspect_steps(estimator, X)
    with collect_warnings():  # the report tells of these
        screening = model._screen(inputs, faults)
    has_result, read = screening.has_result, screening.read
    if has_result.sum() < FEWEST_WOMEN:
        raise ValueError(
            f"An audit needs at least {FEWEST_WOMEN} women with a result, and this table has "
            f"{has_result.sum()}. Add earlier batches to it."
        )
    table = _as_typed(estimator, X)
    moms = {name: screening.shown(read.mom(name)) for name, m in read.markers.items() if m.has_mom}
    audited = {name: mom_name(name) for name in moms if np.any(moms[name] > 0)}
    if not audited:
        raise ValueError(f"An audit needs MoMs, and none of the markers {model.markers_} has any.")
    expectation = Expectation(screening, generator(random_state))
    series = {label: _series(table, label, moms[name], by) for name, label in audited.items()}
    references = {label: expectation.log_moms(name) for name, label in audited.items()}
    spread = {
        label: _statistics.compare_sd(series[label].logs, _statistics.robust_sd(reference), level)
        for label, reference in references.items()
    }
    counts = int(screening.is_positive[has_result].sum()), int(has_result.sum())
    positives = _statistics.compare_rate(*counts, expectation.positive_rate(), level)
    return Audit(
        _medians(series, level),
        pd.DataFrame.from_dict(spread, "index").rename_axis("marker"),
        pd.Series(positives, dtype=object),
        *_drift(series, references, read.index, drift, false_alarm_every),
        expectation.effect_of_bias(audited, biases, condition),
        condition,
        level,
    )


def _as_typed(estimator: Any, X: ArrayLike) -> Table:
    """The user's table with all its columns, read with the options of the estimator's steps."""
    steps = [step for step in steps_of(estimator) if hasattr(step, "ga_format")]
    columns = {own: name for step in steps for own, name in (step.columns or {}).items()}
    table = as_table(X, columns=columns, unit=steps[0].unit, ga_format=steps[0].ga_format)
    table.age_formats = dict(getattr(steps[0], "_age_formats", {}))
    return table


def _series(table: Table, marker: str, moms: NDArray, by: Sequence[str] | str | None) -> _Series:
    dates = _groups.dates_of(table, marker)
    # An undated sample keeps its place, after the one in the row above.
    rows = np.argsort(pd.Series(dates).ffill().bfill().to_numpy(), kind="stable")
    rows = rows[moms[rows] > 0]
    watched = {"all": _groups.everyone(table)} | _groups.by_columns(table, by, marker)
    context = _groups.by_context(table, marker, dates)
    return _Series(rows, np.log10(moms[rows]), dates[rows], watched, context)


def _medians(series: Mapping[str, _Series], level: float) -> pd.DataFrame:
    samples = {
        (marker, by, group): np.sort(own.logs[members])
        for marker, own in series.items()
        for by, group, members in own.split({"all": own.watched["all"]} | own.context | own.watched)
    }
    rows = [
        (
            len(logs),
            *_statistics.median_interval(logs, level),
            _statistics.is_off_target(logs, len(samples)),
        )
        for logs in samples.values()
    ]
    return pd.DataFrame(rows, _index(list(samples)), ["n", "median", "lower", "upper", "flagged"])


def _drift(
    series: Mapping[str, _Series],
    references: Mapping[str, NDArray],
    index: pd.Index,
    drift: float,
    false_alarm_every: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cumulative sums, and their alarms."""
    # Each woman is in one group of each split, so false alarms are shared out by split.
    run_length = false_alarm_every * 2 * sum(len(own.watched) for own in series.values())
    charts, keys, alarms = {}, [], []
    for marker, own in series.items():
        scores, unit = _statistics.normal_scores(own.logs, references[marker])
        for by, group, members in own.split(own.watched):
            rows, dates = index[own.rows[members]].to_flat_index(), own.dates[members]
            chart = {"sample": members + 1, "row": rows, "date": dates}
            for direction, factor in [("high", 1 + drift), ("low", 1 - drift)]:
                sums = _statistics.cusum(scores[members], np.log10(factor) / unit, run_length)
                chart[direction] = sums
                for start, alarm, peak in _statistics.excursions(sums, scores[members]):
                    logs = own.logs[members[start : peak + 1]]
                    when = [part for at in (alarm, start, peak) for part in (rows[at], dates[at])]
                    keys.append((marker, by, group))
                    alarms.append((direction, *when, len(logs), 10 ** np.median(logs)))
            charts[marker, by, group] = pd.DataFrame(chart)
    cusum = pd.concat(charts.values(), ignore_index=True)
    cusum.index = _index(list(charts)).repeat(list(map(len, charts.values())))
    return cusum, pd.DataFrame(alarms, _index(keys), _ALARM_COLUMNS)


def _index(keys: list[tuple[str, str, str]]) -> pd.MultiIndex:
    """An index whose levels are in order of appearance, which pandas then takes as sorted."""
    levels = [list(dict.fromkeys(key[depth] for key in keys)) for depth in range(len(_KEYS))]
    codes = [[level.index(key[depth]) for key in keys] for depth, level in enumerate(levels)]
    return pd.MultiIndex(levels, codes, names=_KEYS)
