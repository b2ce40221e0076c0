"""The controls and cases that a fit learns from, guarded against slips of the keyboard.

An outlier is left out, with one exception. A case that lies far out on the suspect side may be the
most severe of all, so it stays, truncated.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from .._warnings import warn
from ..exceptions import InvalidValueWarning
from ..tables import Fault
from ._outliers import MOST_GRADES, Outliers, find_outliers, isolated, no_outliers
from ._reference import (
    POWERS,
    TRANSFORMS,
    Scale,
    choose_scale,
    first_markers,
    first_scores,
    on_scale,
)
from ._samples import Samples, comparable, interior
from ._terms import Group, check_time_varies, choose_terms

_MOST_ROUNDS = 3


class Cohort(NamedTuple):
    """The samples of a fit, and the scale on which the controls' markers are normal."""

    controls: Group
    markers: Group  # the cases, with Stage 1's times and covariates
    cases: Group  # the same, with Stage 2's
    encodings: dict[str, list]  # of each stage's covariates
    scale: Scale


def _gather_cases(model: Any, samples: Samples, usable: NDArray) -> tuple[Group, list]:
    """Return the cases' samples with Stage 2's times and covariates, and the latter's encoding."""
    names = model.covariates if model.roc_covariates is None else model.roc_covariates
    encoding = samples.learn_covariates(names, usable)
    covariates = samples.covariates(encoding, usable.any(axis=1))
    cases = samples.group("cases", usable, covariates, encoding)
    if model.time is not None:
        check_time_varies(cases)
    return cases, encoding


def gather_cohort(model: Any, samples: Samples, is_case: NDArray, case_time: bool) -> Cohort:
    """Sort the usable samples into controls and cases, and report those that are left out."""
    categorical = model.categorical_time and not case_time
    stage_1 = samples._replace(times=np.zeros(samples.times.shape)) if case_time else samples
    times = np.where(is_case[:, None], samples.times, stage_1.times)
    usable = samples.usable_in_fit(times)
    of_cases, of_controls = usable & is_case[:, None], usable & ~is_case[:, None]
    # A case's time is otherwise judged by the controls' times.
    stray_times = _isolated(samples, times, of_cases if case_time else of_controls)
    stray_times &= not model.categorical_time
    is_graded = len(np.unique(samples.markers[usable])) <= MOST_GRADES
    wild = _isolated(samples, samples.markers, usable & is_graded)
    of_cases, of_controls = of_cases & ~stray_times & ~wild, of_controls & ~stray_times & ~wild

    names = model.covariates if model.reference_covariates is None else model.reference_covariates
    encoding = samples.learn_covariates(names, of_controls)
    covariates = samples.covariates(encoding, usable.any(axis=1))
    controls = stage_1.group("controls", of_controls, covariates, encoding)
    if model.time is not None and not case_time:
        check_time_varies(controls)
        of_cases = comparable(samples.times, of_cases, controls, categorical)
    markers = stage_1.group("cases", of_cases, covariates, encoding)
    cases, case_encoding = _gather_cases(model, samples, of_cases)
    scale = _choose_scale(model, controls, markers, categorical)
    cohort = Cohort(controls, markers, cases, {"reference": encoding, "roc": case_encoding}, scale)
    truncated = np.empty(0, dtype=int)
    wild_cells = np.flatnonzero(wild)
    if not is_graded:
        cohort, wild_cells, truncated = _without_outliers(model, cohort, categorical)
    _report(model, samples, wild_cells, truncated, np.flatnonzero(stray_times))
    return cohort


def gather_placements(model: Any, samples: Samples) -> tuple[Group, list]:
    """Return the scores of cases whose markers are placement values, and Stage 2's encoding."""
    usable = samples.usable_in_fit(samples.times)
    stray_times = _isolated(samples, samples.times, usable & (not model.categorical_time))
    cases, encoding = _gather_cases(model, samples, usable & ~stray_times)
    scored = cases._replace(values=-ndtri(interior(cases.values)))
    outliers = _judge_cases(model, scored)
    severe = outliers.truncated < scored.values
    wild, truncated = outliers.marks & ~severe, outliers.gross & severe
    _report(model, samples, cases.cells[wild], cases.cells[truncated], np.flatnonzero(stray_times))
    return scored._replace(values=outliers.truncated).without(wild), encoding


def without_outliers_by_time(model: Any, samples: Samples, group: Group) -> Group:
    """Leave out and report a group's outlying markers, where each time has its own mean and SD."""
    wild = np.zeros(len(group.values), dtype=bool)
    for time in np.unique(group.time):
        at_time = group.time == time
        visit = group.without(~at_time)
        if len(np.unique(visit.values)) <= MOST_GRADES:
            wild[at_time] = isolated(visit.values, visit.subjects)
        else:  # the marker is not transformed, so a skewed one has many mild outliers
            wild[at_time] = find_outliers(visit, choose_terms(visit, 0, "constant", False)).gross
    _report(model, samples, group.cells[wild])
    return group.without(wild)


def _isolated(samples: Samples, values: NDArray, usable: NDArray) -> NDArray:
    marks = np.zeros(usable.shape, dtype=bool)
    marks[usable] = isolated(values[usable], samples.subjects[np.nonzero(usable)[0]])
    return marks


def _choose_scale(model: Any, controls: Group, markers: Group, categorical: bool) -> Scale:
    names = TRANSFORMS if model.marker_transform == "auto" else [model.marker_transform]
    terms = model.reference_degree, model.reference_variance, categorical
    return choose_scale(names, controls, markers, *terms)


def _without_outliers(
    model: Any, whole: Cohort, categorical: bool
) -> tuple[Cohort, NDArray, NDArray]:
    """Return the cohort without outliers, the cells left out, and those that were much truncated.

    An outlier sways the choice of the scale, and poor terms make outliers of good samples. So once
    a sample is in doubt, all are judged on the scale and terms that suit the others best, until the
    verdicts stand.
    """
    free = "auto" if model.reference_degree else 0, "auto", categorical
    scale = first = whole.scale
    if scale.transform["name"] == "asinh":  # which can bend far enough to hide an outlier
        first = choose_scale(POWERS, whole.controls, whole.markers, *free)
    doubtful = find_outliers(on_scale(first, whole.controls), first.fit, eager=True).marks
    if doubtful.any():
        scale = choose_scale(TRANSFORMS, whole.controls.without(doubtful), whole.markers, *free)
    earlier = whole.controls.cells[doubtful]
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        wild_controls = find_outliers(on_scale(scale, whole.controls), scale.fit).marks
        scores = first_scores(scale, whole.markers)
        outliers = _judge_cases(model, whole.cases._replace(values=scores))
        found = np.append(whole.controls.cells[wild_controls], whole.cases.cells[outliers.marks])
        if not len(found):
            return whole, found, found
        controls, others = (
            whole.controls.without(wild_controls),
            whole.markers.without(outliers.marks),
        )
        if np.array_equal(found, earlier) or not rounds_left:
            break
        scale, earlier = choose_scale(TRANSFORMS, controls, others, *free), found

    is_high = outliers.truncated < scores
    severe = outliers.marks & (is_high == (model.direction == "higher"))
    wild = outliers.marks & ~severe
    values = whole.markers.values.copy()
    values[severe] = first_markers(
        scale, whole.markers.without(~severe), outliers.truncated[severe]
    )
    markers, cases = (g._replace(values=values).without(wild) for g in (whole.markers, whole.cases))
    left_out = np.append(whole.controls.cells[wild_controls], whole.cases.cells[wild])
    truncated = whole.cases.cells[severe & outliers.gross]
    scale = _choose_scale(model, controls, markers, categorical)
    return Cohort(controls, markers, cases, whole.encodings, scale), left_out, truncated


def _judge_cases(model: Any, scored: Group) -> Outliers:
    """Find the cases' outlying scores. Student's t errors allow for those themselves."""
    if model.errors == "t":
        return no_outliers(scored)
    terms = model.roc_degree, model.roc_variance, model.categorical_time
    outliers = find_outliers(scored, choose_terms(scored, *terms))
    if not outliers.marks.any():
        return outliers
    # An outlier makes the SD at its own time look wide.
    free = "auto" if model.roc_degree else 0, "auto", model.categorical_time
    return find_outliers(scored, choose_terms(scored.without(outliers.marks), *free))


def _report(
    model: Any,
    samples: Samples,
    wild: ArrayLike,
    truncated: ArrayLike = (),
    stray_times: ArrayLike = (),
) -> None:
    """Tell of outliers, given as flat positions among the table's rows and visits."""
    markers, faults = samples.markers / samples.marker_unit, []
    for name, values, cells, fate in [
        (model.marker, markers, wild, "left out of the fit"),
        (model.marker, markers, truncated, "truncated"),
        (model.time, samples.times, stray_times, "left out of the fit"),
    ]:
        marks = np.isin(np.arange(values.size), cells).reshape(values.shape)
        if marks.any():
            fault = Fault(name, name, marks.any(axis=1), fate, f"{values[marks][0]:g}")
            faults.append(fault.describe(samples.table.frame.index))
    if faults:
        message = f"Some values lie far from all comparable ones: {'; '.join(faults)}."
        warn(f"{message} Check them for slips.", InvalidValueWarning)
