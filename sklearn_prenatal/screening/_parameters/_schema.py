"""Checks of a parameter set, which may have been typed into a file.

Every key has a rule, because one that was misspelt or held NaN would change every risk.
"""

import json
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from ..._validation import FLAG, NONE, POSITIVE, SHARE, TEXT, Rule, instance_of, number, one_of
from ...tables import parse_name
from .._conditions import find_condition
from .._distributions import dependent_markers
from .._markers import INVERSE_LINKS, Parameters, find_marker, is_mom
from .._reading._columns import CATEGORIES

FORMAT_VERSION = 1  # which release 0.1.0 reads too
VERSION_WITH_MEDIANS = 2


def _list_of(rule: Rule, size: int | None = None) -> Rule:
    def allows(values: Any) -> bool:
        has_shape = isinstance(values, list) and len(values) > 0 and size in (None, len(values))
        return has_shape and all(map(rule.allows, values))

    kind = "a list" if size is None else f"a list of {size}"
    return Rule(allows, f"{kind}, each {rule.description}")


RISK = Rule(SHARE.allows, "a probability, such as 1 / 150")
_ANYTHING = Rule(lambda value: True, "anything")
_DICT = instance_of(dict, "a dictionary")
_NUMBER = Rule(number().allows, "a finite number, with a decimal point and no quotes")
_RANGE = Rule(
    lambda ends: _list_of(_NUMBER, 2).allows(ends) and ends[0] < ends[1],
    "two finite numbers, the lowest first",
)
_POWER = Rule(lambda key: key.isdecimal() and int(key) <= 20, "a power from 0 to 20")
_LABELS = _list_of(instance_of(str | int | float, "a label"))
_SET = {
    "format_version": _ANYTHING,
    "conditions": _LABELS,
    "markers": _DICT,
    "blocks": _list_of(_DICT),
}
_SETTINGS = {
    "name": _ANYTHING,
    "description": _ANYTHING,
    "labels": _LABELS,
    "prior": RISK | TEXT | _DICT,
    "risk_at": one_of("term", "testing"),
    "cutoff": RISK | NONE,
    "truncation": one_of("auto", None) | _DICT,
    "medians": _DICT,
}
_SPAN = Rule(
    lambda ends: _list_of(_NUMBER, 2).allows(ends) and ends[0] <= ends[1], _RANGE.description
)
_CURVE = {"weeks": _SPAN, "centre": _NUMBER, "polynomial": _list_of(_NUMBER)}
_CURVE_OPTIONS = {
    "cubics": _list_of(_list_of(_NUMBER, 2)),
    "maternal_weight": _DICT,
    "covariates": _DICT,
    "source": _ANYTHING,
}
_WEIGHT_TERM = {
    "model": one_of("log-linear", "reciprocal"),
    "slope": _NUMBER,
    "centre": POSITIVE,
    "within": _SPAN,
}
_MARKER = {
    "scale": one_of("as_given", "log10", "mom", "delta", "doe", "binary"),
    "optional": FLAG,
    "positive": FLAG,
    "range": _RANGE,
    "raw": TEXT,
    "dated_by": one_of("crl", "crl_blood"),
    "crl_range": _RANGE,
    "median": _DICT,
    "band": _list_of(POSITIVE, 2),
    "shift": _NUMBER,
    "root": POSITIVE,
}
_NEEDED_WITH = {"root": "shift", "raw": "median", "median": "dated_by", "dated_by": "crl_range"}
_BLOCK = {"kind": TEXT, "markers": _list_of(TEXT), "distributions": _DICT}
_KINDS: dict[str, tuple[dict[str, Rule], dict[str, Rule]]] = {  # required keys, then optional
    "gaussian": ({}, {"reference_day": _NUMBER}),
    "nt_mixture": (
        {"mean_by_crl": _list_of(_NUMBER), "sd": POSITIVE, "operator_sd": number(0)},
        {"floor_by": TEXT},
    ),
    "binary": ({}, {}),
}


def check_parameters(parameters: Parameters) -> Parameters:
    """A checked copy that holds only what JSON can, with defaults filled in."""
    if not isinstance(parameters, Mapping):
        raise ValueError(f"A parameter set is a dictionary, not {type(parameters).__name__}.")
    checked = json.loads(json.dumps(parameters, default=_as_builtin))
    try:
        _check_set(checked)
    except ValueError as error:
        raise ValueError(f"Invalid parameter set: {error}") from None
    return checked


def _as_builtin(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else np.asarray(value).tolist()


def _require(holds: Any, problem: str) -> None:
    if not holds:
        raise ValueError(f"{problem}.")


def _check(
    part: Any, where: str, required: Mapping[str, Rule], optional: Mapping[str, Rule] | None = None
) -> None:
    _DICT.check(where, part)
    rules = {**required, **(optional or {})}
    if unknown := [key for key in part if key not in rules]:
        raise ValueError(f"{where} has unknown keys {unknown}; it takes {list(rules)}.")
    if absent := [key for key in required if key not in part]:
        raise ValueError(f"{where} lacks {absent}.")
    for key, value in part.items():
        rules[key].check(f"{key!r} of {where}", value)


def _check_values(part: Any, where: str, rule: Rule) -> None:
    _DICT.check(where, part)
    _check(part, where, dict.fromkeys(part, rule))


def _check_set(parameters: Parameters) -> None:
    version = parameters.get("format_version")
    _require(
        version == FORMAT_VERSION or (version == VERSION_WITH_MEDIANS and "medians" in parameters),
        f"this release reads format_version {FORMAT_VERSION}, or {VERSION_WITH_MEDIANS} with "
        f"'medians'; found {version!r}",
    )
    _check(parameters, "the set", _SET, _SETTINGS)
    conditions = parameters["conditions"] = [str(name) for name in parameters["conditions"]]
    _require(
        len(conditions) == len(set(conditions)) > 1,
        "'conditions' must name the unaffected class and then at least one other",
    )
    labels, markers = parameters.get("labels", conditions), parameters["markers"]
    _require(len(labels) == len(set(labels)) == len(conditions), "each condition needs one label")
    for name, marker in markers.items():
        _check_marker(name, marker)
    for block in parameters["blocks"]:
        _check_block(block, conditions, markers)
    placed = [name for block in parameters["blocks"] for name in block["markers"]]
    misplaced = [name for name in markers if placed.count(name) != 1]
    _require(not misplaced, f"markers {misplaced} must each be in exactly one block")
    if isinstance(prior := parameters.get("prior"), dict):
        _check_values(prior, "the prior", RISK | TEXT)
        for label in prior:
            find_condition(parameters, label)
    if isinstance(limits := parameters.get("truncation"), dict):
        _check_values(limits, "the truncation", _list_of(_NUMBER | NONE, 2))
        for name in limits:
            find_marker(name, markers)
    for name, curve in parameters.get("medians", {}).items():
        _check_curve(name, curve, markers)
        parameters["format_version"] = VERSION_WITH_MEDIANS


def _check_curve(name: str, curve: Any, markers: Parameters) -> None:
    where = f"{name!r} under 'medians'"
    _require(not is_mom(name), f"{where} must name the raw marker, without '_mom'")
    find_marker(name, markers)
    _check(curve, where, _CURVE, _CURVE_OPTIONS)
    if "maternal_weight" in curve:
        _check(curve["maternal_weight"], f"'maternal_weight' of {where}", _WEIGHT_TERM)
    for column, term in curve.get("covariates", {}).items():
        place = f"covariate {column!r} of {where}"
        _DICT.check(place, term)
        if "levels" in term:
            _check(term, place, {"levels": _DICT}, {"blank": _NUMBER, "typical": _NUMBER})
            _check_values(term["levels"], f"the levels of {place}", _NUMBER)
        else:
            required = {"slope": _NUMBER, "centre": _NUMBER}
            _check(term, place, required, {"blank": _NUMBER, "within": _SPAN})
        _refuse_misspelt(column, f"{where} has a covariate")


def _check_marker(name: str, marker: Any) -> None:
    where = f"marker {name!r}"
    _check(marker, where, {"scale": _MARKER["scale"]}, _MARKER)
    needed = [other for key, other in _NEEDED_WITH.items() if key in marker]
    needed += {"delta": ["median"], "doe": ["median", "band"]}.get(marker["scale"], [])
    if "median" in marker and marker["scale"] == "mom":
        needed.append("raw")
    _check(marker, where, {key: _MARKER[key] for key in needed}, _MARKER)
    if "median" in marker:
        _require(marker["scale"] in ("mom", "delta", "doe"), f"{where} has no use for a median")
        _check_median(marker["median"], f"the median of {name!r}")


def _check_median(median: dict[str, Any], where: str) -> None:
    required = {"link": one_of(*INVERSE_LINKS), "terms": _DICT}
    _check(median, where, required, {"offsets": _DICT, "source": _ANYTHING})
    _check(median["terms"], where, {}, dict.fromkeys(["crl", "days", "maternal_weight"], _DICT))
    for variable, term in median["terms"].items():
        place = f"{variable!r} in {where}"
        _check(term, place, {"coefficients": _DICT}, {"centre": _NUMBER, "within": _RANGE})
        _list_of(_POWER).check(f"the keys of 'coefficients' of {place}", list(term["coefficients"]))
        _check_values(term["coefficients"], f"'coefficients' of {place}", _NUMBER)
    for column, levels in median.get("offsets", {}).items():
        _check_values(levels, f"the offsets for {column!r} in {where}", _NUMBER)
        _refuse_misspelt(column, f"{where} has offsets for")


def _refuse_misspelt(column: str, context: str) -> None:
    """No table would have a misspelt column, so its shifts would never apply."""
    measure = parse_name(column).measure
    alike = get_close_matches(measure, CATEGORIES, n=1, cutoff=0.85)
    if alike and measure not in CATEGORIES:
        raise ValueError(f"{context} {column!r}. Is that {alike[0]!r}?")


def _check_block(block: dict[str, Any], conditions: list[str], markers: Parameters) -> None:
    where = f"the block of {block.get('markers')}"
    one_of(*_KINDS).check(f"'kind' of {where}", block.get("kind"))
    required, optional = _KINDS[block["kind"]]
    _check(block, where, _BLOCK | required, {"source": _ANYTHING, "evidence": _ANYTHING} | optional)
    kind, names, distributions = block["kind"], block["markers"], block["distributions"]
    _require(set(names) <= set(markers), f"{where} holds a marker that is not under 'markers'")
    _require(kind == "gaussian" or len(names) == 1, f"{where} can hold only one marker")
    _require(
        all((markers[name]["scale"] == "binary") == (kind == "binary") for name in names),
        f"in {where}, binary markers and binary blocks go together",
    )
    if kind == "nt_mixture" or "reference_day" in block:
        _require(all("dated_by" in markers[n] for n in names), f"{where} needs 'dated_by' markers")
    for condition in conditions:
        _require(condition in distributions, f"{where} lacks {condition!r}: {list(distributions)}")
    if "floor_by" in block:
        one_of(*distributions).check(f"'floor_by' of {where}", block["floor_by"])
    for condition, own in distributions.items():
        place = f"{condition!r} in {where}"
        if kind == "gaussian":
            _check_gaussian(own, place, names, "reference_day" in block)
            continue
        moments = {} if kind == "binary" else {"mean": _NUMBER, "sd": POSITIVE}
        shares = {"present": SHARE, "absent": SHARE}
        if kind == "nt_mixture":
            shares = {"share": SHARE, "share_logit": _list_of(_NUMBER)}
        _check(own, place, moments, shares)
        _require(len(shares.keys() & own) == 1, f"{place} needs one of {list(shares)}")


def _check_gaussian(own: Any, where: str, names: Sequence[str], is_dated: bool) -> None:
    vector = _list_of(_NUMBER, len(names))
    optional = {"correlation": _list_of(vector, len(names))}
    if is_dated:
        optional["slope"] = vector
    _check(own, where, {"mean": vector, "sd": _list_of(POSITIVE, len(names))}, optional)
    own.setdefault("correlation", np.eye(len(names)))
    own |= {key: np.array(values, dtype=float).tolist() for key, values in own.items()}
    correlation = np.array(own["correlation"])
    _require(
        np.allclose(correlation, correlation.T) and np.allclose(np.diag(correlation), 1),
        f"the correlation of {where} must be symmetric, with ones on the diagonal",
    )
    dependent = dependent_markers(correlation, list(names))
    _require(
        not dependent, f"for {where}, the correlations of {dependent} are singular or impossible"
    )
