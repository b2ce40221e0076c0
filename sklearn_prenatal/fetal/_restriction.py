"""Fetal growth restriction by the Delphi definition (Gordijn et al. 2016).

A finding is 1 if it is met, 0 if it is not, and NaN if that cannot be told. Findings combine in
three-valued logic: "unknown or met" is met, and "unknown and not met" is not met.
"""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from .._validation import instance_of
from ..exceptions import InvalidValueError
from ..standards import GrowthChart
from ..standards._catalogue import standard
from ..tables import Table, tidy_labels
from ._surveillance import Scans, at_visit, find_chart, last_marked, read_pregnancies, read_scans

type Chart = str | GrowthChart
type Findings = dict[str, NDArray]  # by criterion, of shape (visits, n)

_CHART = instance_of(str | GrowthChart | Mapping, "a name, a GrowthChart or a dict of them")
_SIZES = ("efw", "ac")
_CHARTED = (*_SIZES, "ua_pi", "uta_pi", "cpr")
# Ours: before this, end-diastolic flow may be absent in health, and size mostly reflects dating.
_FIRST_DAY = 18 * 7
_FIRST_LATE_DAY = 32 * 7
_CRITERIA = {
    "size_below_3rd": "AC or EFW below the 3rd centile",
    "size_below_10th": "AC or EFW below the 10th centile",
    "absent_edf": "absent or reversed end-diastolic flow",
    "ua_pi_above_95th": "umbilical artery PI above the 95th centile",
    "uta_pi_above_95th": "uterine artery PI above the 95th centile",
    "cpr_below_5th": "cerebroplacental ratio below the 5th centile",
    "crossed_two_quartiles": "a fall of more than two quartiles",
}
_EARLY_ONLY = ("absent_edf", "uta_pi_above_95th")
_LATE_ONLY = ("cpr_below_5th", "crossed_two_quartiles")
_FLOW_IS_ABSENT: dict[str | None, float] = {
    **dict.fromkeys(["present", "positive", "forward", "normal", "reduced"], 0.0),
    **dict.fromkeys(["absent", "reversed", "reverse", "aedf", "redf", "aredf"], 1.0),
    **dict.fromkeys([None, "not assessed", "not examined", "not done"], np.nan),
}


def growth_restriction(
    X: Any, chart: Chart | Mapping[str, Chart] = "intergrowth_2020", **options: Any
) -> pd.DataFrame:
    """Apply the Delphi definition of fetal growth restriction to each pregnancy.

    Size is AC or EFW. Below the 3rd centile it is enough alone. Before 32+0 weeks so is absent
    end-diastolic flow in the umbilical artery, and so is a size below the 10th with a uterine or
    umbilical PI above the 95th. From 32+0 it takes two of: a size below the 10th; a fall of more
    than two quartiles; a cerebroplacental ratio below the 5th or an umbilical PI above the 95th.

    Each scan from 18+0 weeks is judged on its own measurements. A pregnancy is restricted if any
    scan meets the definition. It is not restricted only if its last scan rules that out, as does
    every earlier one that found it small. The definition is for singletons without an anomaly.

    Parameters
    ----------
    X : DataFrame
        One row per pregnancy, with `ga` and any of `efw`, `ac`, `ua_pi`, `ua_ri`, `ua_edf`,
        `uta_pi`, `cpr` and `mca_pi` at each visit. `ua_edf` is "present", "absent" or "reversed".
        A missing `efw` is estimated from the biometry by the chart's own formula, and a missing
        `cpr` is `mca_pi` over `ua_pi`.
    chart : str, GrowthChart or dict, default="intergrowth_2020"
        The chart of size, or charts by measure, as in ``{"efw": "fmf_2018", "ua_pi": own}``. The
        others are "intergrowth_2020" for EFW, "intergrowth_2014" for AC, "ciobanu_2019" for the
        umbilical PI and the ratio, and "gomez_2008" for the uterine PI.
    **options
        `columns`, `unit`, `ga_format` and `on_invalid`, as for
        :class:`~sklearn_prenatal.tables.Table`.

    Returns
    -------
    DataFrame
        One row per pregnancy. `status` is "restricted", "not restricted" or "indeterminate", and
        `restricted` the same as True, False or missing. `onset` is "early" or "late". `ga` is the
        age at the deciding scan: the first to meet the definition, or else the one that leaves it
        open, or else the last. `criteria_met` and `not_assessed` give that scan's criteria in
        words. Each also has a column, which is missing where it was not assessed or does not apply.

    See Also
    --------
    centile_crossing : The fall in centile, with its two scans.
    sklearn_prenatal.tables.AsOf : Hide later scans, to ask what was known at a given week.

    References
    ----------
    Gordijn et al. (2016). Ultrasound in Obstetrics and Gynecology 48:333, doi:10.1002/uog.15884.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal.fetal import growth_restriction
    >>> X = pd.DataFrame({"ga": "30+0", "efw": [1240, 1240, 1500], "ua_pi": [1.5, None, 1.0]})
    >>> growth_restriction(X)["status"].tolist()
    ['restricted', 'indeterminate', 'not restricted']
    """
    table, charts = read_pregnancies(X, **options), _find_charts(chart)
    scans = read_scans(table, charts, ["ua_ri"], {"ua_edf": _read_absent_flow(table)})
    if not any(map(table.has, [*_CHARTED, "ua_edf", "ua_ri"])):
        raise ValueError(
            "The table has no 'ac' or 'efw' column, and no Doppler index. Name yours with "
            "columns={'your name': 'ac'}."
        )
    days = np.rint(7 * scans.weeks)
    values = {name: np.where(days < _FIRST_DAY, np.nan, v) for name, v in scans.values.items()}
    is_late, is_undated = days >= _FIRST_LATE_DAY, np.isnan(days)
    values["uta_pi"][is_late] = values["cpr"][~is_late] = np.nan  # unused there, so never missed
    scores = Scans(scans.weeks, values).score(table, charts)
    findings = _findings(values, {name: 100 * ndtr(z) for name, z in scores.items()})
    verdicts = np.where(is_undated, np.nan, np.where(is_late, _late(findings), _early(findings)))
    is_measured = ~np.isnan(list(values.values())).all(axis=0)
    is_doubtful = np.isnan(verdicts) & (
        (findings["size_below_10th"] == 1) | is_undated & is_measured
    )
    visit = _deciding_visit(verdicts == 1, is_doubtful, ~is_undated)
    at_scan = {name: at_visit(finding, visit) for name, finding in findings.items()}
    report = _report(at_visit(verdicts, visit), at_visit(scans.weeks, visit), at_scan)
    return report.set_axis(table.frame.index)


def _find_charts(chart: Chart | Mapping[str, Chart]) -> dict[str, GrowthChart]:
    _CHART.check("chart", chart)
    given: Mapping[str, Chart]
    if isinstance(chart, GrowthChart):
        given = {chart.measure: chart}
    elif isinstance(chart, str):
        given = {size: chart for size in _SIZES if size in standard(chart).measures}
        if not given:
            raise ValueError(f"{chart!r} charts neither EFW nor AC. For Doppler, pass a dict.")
    else:
        given = chart
    if strange := sorted(set(given) - set(_CHARTED)):
        raise ValueError(f"The definition uses charts of {list(_CHARTED)}, not of {strange}.")
    return {measure: find_chart(given.get(measure), measure) for measure in _CHARTED}


def _read_absent_flow(table: Table) -> dict[int | None, NDArray]:
    """Read `ua_edf` by visit. Yes and no are refused: clinics tick either the flow or its lack."""
    absent = {}
    for visit, position in table.locate("ua_edf").items() if table.has("ua_edf") else ():
        codes, labels = tidy_labels(table.frame.iloc[:, position])
        if strange := [label for label in labels if label not in _FLOW_IS_ABSENT]:
            raise InvalidValueError(
                f"Cannot read {strange[:5]} in {table.names[position]!r}. Write the end-diastolic "
                "flow as 'present', 'absent' or 'reversed', or leave it blank."
            )
        absent[visit] = np.array([_FLOW_IS_ABSENT[label] for label in labels])[codes]
    return absent


def _above(values: NDArray | float, limits: NDArray | float) -> NDArray:
    # A value read off a chart's own line comes back a rounding error to either side of it.
    return np.heaviside(np.round(values - limits, 9), 0)


def _at_least(count: int, *findings: NDArray) -> NDArray:
    met, unknown = np.sum(np.equal(findings, 1), axis=0), np.isnan(findings).sum(axis=0)
    return np.select([met >= count, met + unknown >= count], [1.0, np.nan], 0.0)


def _findings(values: Mapping[str, NDArray], centiles: Mapping[str, NDArray]) -> Findings:
    sizes = np.array([centiles[size] for size in _SIZES])
    is_unscored = (np.isnan(sizes) & ~np.isnan([values[size] for size in _SIZES])).any(axis=0)

    def either_size(findings: NDArray) -> NDArray:
        """One size is enough to tell, unless the other was measured and its chart ends earlier."""
        found = np.fmax.reduce(findings)
        return np.where(is_unscored & (found == 0), np.nan, found)

    highest = np.fmax.accumulate(sizes, axis=1)
    earlier = np.concatenate([np.full_like(highest[:, :1], np.nan), highest[:, :-1]], axis=1)
    # From the 50th centile up, no earlier scan could have been two quartiles higher.
    crossed = np.where(sizes >= 50, 0, _above(earlier - sizes, 50))

    # Without flow at the end of diastole RI is at least 1, and PI far above its 95th centile.
    ua_high = _above(centiles["ua_pi"], 95)
    implied = np.fmax(np.heaviside(values["ua_ri"] - 1, 1), np.where(ua_high == 0, 0, np.nan))
    absent = np.where(np.isnan(values["ua_edf"]), implied, values["ua_edf"])
    return {
        "size_below_3rd": either_size(_above(3, sizes)),
        "size_below_10th": either_size(_above(10, sizes)),
        "absent_edf": absent,
        "ua_pi_above_95th": np.where(absent == 1, 1, ua_high),
        "uta_pi_above_95th": _above(centiles["uta_pi"], 95),
        "cpr_below_5th": _above(5, centiles["cpr"]),
        "crossed_two_quartiles": either_size(crossed),
    }


def _early(found: Findings) -> NDArray:
    doppler = _at_least(1, found["uta_pi_above_95th"], found["ua_pi_above_95th"])
    together = _at_least(2, found["size_below_10th"], doppler)
    return _at_least(1, found["size_below_3rd"], found["absent_edf"], together)


def _late(found: Findings) -> NDArray:
    doppler = _at_least(1, found["cpr_below_5th"], found["ua_pi_above_95th"])
    together = _at_least(2, found["size_below_10th"], found["crossed_two_quartiles"], doppler)
    return _at_least(1, found["size_below_3rd"], together)


def _deciding_visit(is_met: NDArray, is_doubtful: NDArray, is_dated: NDArray) -> NDArray:
    choices = [is_met.argmax(axis=0), last_marked(is_doubtful)]
    return np.select([is_met.any(axis=0), is_doubtful.any(axis=0)], choices, last_marked(is_dated))


def _report(verdict: NDArray, weeks: NDArray, findings: Findings) -> pd.DataFrame:
    """Put each pregnancy's verdict and its deciding scan's findings into columns and words."""
    days = np.rint(7 * weeks)
    is_early, is_late = days < _FIRST_LATE_DAY, days >= _FIRST_LATE_DAY
    skipped = dict.fromkeys(_EARLY_ONLY, is_late) | dict.fromkeys(_LATE_ONLY, is_early)
    applies = np.array([~skipped.get(name, np.zeros_like(is_late)) for name in _CRITERIA])
    found = np.where(applies, [findings[name] for name in _CRITERIA], np.nan)
    not_assessed = _in_words(applies & np.isnan(found))
    not_assessed[np.isnan(days)] = "a scan has no usable gestational age"
    not_assessed[days < _FIRST_DAY] = "no scan from 18+0 weeks"
    status = np.select(
        [verdict == 1, verdict == 0], ["restricted", "not restricted"], "indeterminate"
    )
    columns = {
        "status": status,
        "restricted": _as_boolean(verdict),
        "onset": pd.Series(np.where(is_late, "late", "early")).where(verdict == 1),
        "ga": weeks,
        "criteria_met": _in_words(found == 1),
        "not_assessed": not_assessed,
    }
    return pd.DataFrame(columns | dict(zip(_CRITERIA, map(_as_boolean, found), strict=True)))


def _in_words(is_marked: NDArray) -> NDArray:
    texts = ["; ".join(compress(_CRITERIA.values(), marks)) for marks in is_marked.T.tolist()]
    return np.array(texts, dtype=object)


def _as_boolean(finding: NDArray) -> pd.arrays.BooleanArray:
    return pd.arrays.BooleanArray(finding == 1, np.isnan(finding))
