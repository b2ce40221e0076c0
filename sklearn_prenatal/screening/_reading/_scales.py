"""Markers on the wrong scale: in another unit, raw under a MoM's name, or the other way round."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from ..._warnings import collect_warnings
from ...exceptions import UnitError
from ...tables import Fault
from .._distributions import Likelihood, Pregnancies
from .._distributions._base import normal_density
from .._markers import Marker, is_mom, is_nt, mom_name
from .._notes import Kind, Note, note_if, note_of
from .._words import sentence
from ._columns import (
    A_BATCH,
    HIGHEST_LIKELY_MOM,
    HIGHEST_POSSIBLE_MOM,
    LOWEST_LIKELY_MOM,
    count_pregnancies,
    like_a_mom,
    refuse_wrong_scale,
)
from ._measurements import Measurements

_LOWEST_LIKELY_NT_MOM = 0.2
_THINNEST_LIKELY_NT, _THINNEST_USUAL_NT = 0.5, 0.8  # mm
_ROWS_TO_COMPARE = 200
_AFFECTED_SHARE = 0.1  # generous, so that a batch of referrals is not taken for a misnamed one
_ODDS_TO_REFUSE = 100


def check_scales(
    likelihood: Likelihood,
    read: Measurements,
    usual: Mapping[str, tuple[float, float]],
    fewest: int,
) -> None:
    """Note the rows whose marker is implausible, and refuse a column that is so on the whole.

    `usual` holds the lowest and highest median MoM of any class. A column is judged as a whole
    from `fewest` pregnancies.
    """
    cohort = [read.values[column] for column in read.measured_columns]
    for name, column in read.source.items():
        if name in usual:
            moms, is_raw = read.mom(name), name in read.medians
            refuse_wrong_scale(column, moms, usual[name], cohort, is_raw=is_raw, fewest=fewest)
            if column not in read.faultless:
                read.refuse(column, _judge_moms(column, moms, is_raw))
            if is_raw:
                read.notes += [
                    note_of(f, column) for f in like_a_mom(column, read.values[column], moms)
                ]
        elif is_nt(name) and read.markers[name].is_positive:
            read.notes += _judge_nt(column, read.values[column], cohort)
    if len(read.index) >= A_BATCH:
        for name in read.crl:
            if read.markers[name].has_mom and not is_mom(read.source[name]):
                _refuse_misnamed(likelihood, read, name)


def _judge_moms(column: str, moms: NDArray, is_raw: bool) -> list[Note]:
    lowest, notes = _LOWEST_LIKELY_NT_MOM if is_nt(column) else LOWEST_LIKELY_MOM, []
    least = np.fmin.reduce(moms)
    if np.fmax.reduce(moms) > HIGHEST_LIKELY_MOM:
        impossible = moms > HIGHEST_POSSIBLE_MOM
        if impossible.any():
            cause = f"over {HIGHEST_POSSIBLE_MOM} MoM, as where columns mix units"
            example = f"{moms[impossible.argmax()]:.3g} times the median"
            notes.append(note_of(Fault(column, column, impossible, cause, example), column))
        rows = (moms > HIGHEST_LIKELY_MOM) & ~impossible
        notes += note_if(column, rows, Kind.IMPLAUSIBLE, f"is over {HIGHEST_LIKELY_MOM} MoM")
    if least < lowest:
        notes += note_if(column, moms < lowest, Kind.IMPLAUSIBLE, f"is under {lowest} MoM")
    if is_raw:
        return [note._replace(hint="another unit?") for note in notes]
    allowed = lowest, HIGHEST_LIKELY_MOM
    return [note._replace(allowed=allowed, hint="another unit than MoM?") for note in notes]


def _judge_nt(column: str, nt: NDArray, cohort: list[NDArray]) -> list[Note]:
    if not np.fmin.reduce(nt) < _THINNEST_USUAL_NT:
        return []
    known, too_thin = ~np.isnan(nt), nt < _THINNEST_LIKELY_NT
    if too_thin.sum() > known.sum() / 2 and count_pregnancies(cohort, known) >= A_BATCH:
        raise UnitError(
            f"Most values of {column!r} are under {_THINNEST_LIKELY_NT} mm, but would fit in cm. "
            "Convert them, or state the unit in the name, as in 'nt_cm'."
        )
    notes = []
    for rows, kind, limit in [
        (too_thin, Kind.IMPLAUSIBLE, _THINNEST_LIKELY_NT),
        ((nt < _THINNEST_USUAL_NT) & ~too_thin, Kind.DOUBTFUL, _THINNEST_USUAL_NT),
    ]:
        if rows.any():
            text = sentence(column, f"is under {limit} mm")
            notes.append(Note(column, rows, kind, text, (limit, np.nan), "centimetres?"))
    return notes


def _refuse_misnamed(likelihood: Likelihood, read: Measurements, name: str) -> None:
    """Refuse a raw column if the batch is far likelier with it read as MoMs, or NT's the reverse.

    PAPP-A in IU/L and NT in mm are too near 1 for their size alone to tell. Each reading's
    likelihood is the product over the rows of f0(log MoM) (1 - a + a mean_c LR_c), with f0 the
    unaffected density and a share a of affected pregnancies.
    """
    column = read.source[name]
    measured = np.flatnonzero(~np.isnan(read.values[column]))
    rows = measured[:: len(measured) // _ROWS_TO_COMPARE + 1]
    some = read.take(rows)
    values, typical = some.values[column], some.typical(name)
    if typical is None:
        return
    moms = values / typical
    came_as_moms = np.allclose(some.values.get(mom_name(name), np.nan), moms)
    other = moms if came_as_moms else values * typical
    if np.sum(np.log(other / typical) ** 2) >= np.sum(np.log(moms) ** 2):
        return
    cohort = [some.values[column] for column in some.measured_columns]
    if count_pregnancies(cohort, np.ones(len(rows), bool)) < A_BATCH:
        return
    reread = replace(some, values=some.values | {column: other})
    # MoMs of NT that are as high as its millimetres are those of a batch of affected pregnancies.
    shares = [_AFFECTED_SHARE, 0.5, 0.95] if came_as_moms else [_AFFECTED_SHARE]
    as_named = max(_log_likelihood(likelihood, some, name, share) for share in shares)
    if _log_likelihood(likelihood, reread, name, _AFFECTED_SHARE) - as_named <= np.log(
        _ODDS_TO_REFUSE
    ):
        return
    if came_as_moms:
        raise UnitError(
            f"{mom_name(name)!r} looks like millimetres: its values are typically "
            f"{np.median(moms):.2g}, where 1 is expected. If so, name it {name!r}."
        )
    raise UnitError(
        f"{column!r} looks like multiples of the median: its values are typically "
        f"{np.median(values):.2g}, where {np.median(typical):.2g} is expected. If it is "
        f"already a MoM, name it {mom_name(column)!r}. If it is from another assay, use "
        "MoMTransformer."
    )


def _log_likelihood(likelihood: Likelihood, read: Measurements, name: str, share: float) -> float:
    data, log_mom = read.pregnancies(), np.log(read.mom(name))
    sd = _log_sd(likelihood, data, read.markers[name], read.medians.get(name))
    # The wide component keeps one outlier from deciding.
    density = 0.98 * normal_density(log_mom, 0, sd) + 0.02 * normal_density(log_mom, 0, 3 * sd)
    with collect_warnings():
        ratios = np.nan_to_num([likelihood.log_ratio(c, data) for c in likelihood.affected])
    affected = logsumexp(ratios, axis=0) + np.log(share / len(ratios))
    mixture = np.logaddexp(np.log1p(-share), affected)
    return float(np.sum(np.log(density + np.finfo(float).tiny) + mixture))


def _log_sd(
    likelihood: Likelihood, data: Pregnancies, marker: Marker, median: NDArray | None
) -> NDArray:
    """The SD of a marker's natural logarithm in unaffected pregnancies."""
    mean, sd = likelihood.moments(likelihood.unaffected, data, marker.name)
    low, high = (marker.unadjust(marker.from_score(z), median) for z in (mean - sd, mean + sd))
    return np.log(high / low) / 2
