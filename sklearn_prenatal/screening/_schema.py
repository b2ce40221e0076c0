"""Checks of a parameter set, which may have been typed into a file."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._pregnancies import Block, Marker, Parameters
from ._scales import LINKS, SCALES

FORMAT_VERSION = 1
_SETTINGS = "name description labels prior risk_at cutoff truncation"
_MARKER_KEYS = "optional positive range raw dated_by crl_range median band shift root"
_BLOCK_KEYS = {
    "gaussian": ("", "reference_day"),
    "nt_mixture": ("mean_by_crl sd operator_sd", "floor_by"),
    "binary": ("", ""),
}


def dependent_markers(correlation: NDArray, names: list[str]) -> list[str]:
    """The markers that make a correlation matrix singular or impossible; empty if none do."""
    values, vectors = np.linalg.eigh(correlation)
    involved = np.abs(vectors[:, values < 1e-8]).max(axis=1, initial=0) > 1e-3
    return [name for name, flag in zip(names, involved, strict=True) if flag]


def check_parameters(parameters: Parameters) -> Parameters:
    """A checked copy that holds only what JSON can, with defaults filled in."""
    version = parameters.get("format_version") if isinstance(parameters, Mapping) else None
    _require(
        version == FORMAT_VERSION,
        f"it must be a dictionary with format_version {FORMAT_VERSION}, the one that this "
        f"release reads; found {version!r}",
    )
    checked = json.loads(json.dumps(parameters, default=lambda array: np.asarray(array).tolist()))
    _check_keys(checked, "the set", "format_version conditions markers blocks", _SETTINGS)
    conditions = checked["conditions"] = [str(name) for name in checked["conditions"]]
    _require(
        len(conditions) == len(set(conditions)) > 1,
        "'conditions' must name the unaffected class and then at least one other",
    )
    labels = checked.get("labels", conditions)
    _require(len(labels) == len(set(labels)) == len(conditions), "each condition needs one label")
    for name, marker in checked["markers"].items():
        _check_marker(name, marker)
    for block in checked["blocks"]:
        _check_block(block, conditions, checked["markers"])
    placed = sorted(name for block in checked["blocks"] for name in block["markers"])
    _require(placed == sorted(checked["markers"]) != [], "each marker must be in exactly one block")
    return checked


def _require(holds: Any, problem: str) -> None:
    if not holds:
        raise ValueError(f"Invalid parameter set: {problem}.")


def _check_keys(part: Mapping, where: str, required: str, optional: str) -> None:
    # A misspelt key would otherwise be ignored, and change every risk.
    absent = [key for key in required.split() if key not in part]
    unknown = [key for key in part if key not in f"{required} {optional}".split()]
    _require(not unknown, f"{where} has unknown keys {unknown}")
    _require(not absent, f"{where} lacks {absent}")


def _check_marker(name: str, marker: Marker) -> None:
    where = f"marker {name!r}"
    needs = {"delta": "median", "doe": "median band"}.get(marker.get("scale", ""), "")
    needs += " shift" * ("root" in marker) + " median" * ("raw" in marker)
    needs += " dated_by crl_range" * ("median" in marker or "dated_by" in marker)
    needs += " raw" * ("median" in marker and marker.get("scale") == "mom")
    _check_keys(marker, where, f"scale {needs}", _MARKER_KEYS)
    _require(marker["scale"] in SCALES, f"the scale of {where} must be one of {SCALES}")
    _require(
        marker.get("dated_by", "crl") in ("crl", "crl_blood"),
        f"{where} must be dated by 'crl' or 'crl_blood'",
    )
    if median := marker.get("median"):
        where = f"the median of {name!r}"
        _require(marker["scale"] in ("mom", "delta", "doe"), f"{where} has no use on its scale")
        _check_keys(median, where, "link terms", "offsets source")
        _check_keys(median["terms"], where, "", "crl days maternal_weight")
        _require(median["link"] in LINKS, f"the link of {where} must be one of {LINKS}")
        for term in median["terms"].values():
            _check_keys(term, where, "coefficients", "centre within")


def _check_block(block: Block, conditions: list[str], markers: dict[str, Marker]) -> None:
    kind, names = block.get("kind"), block.get("markers", [])
    where = f"the block of {names}"
    _require(kind in _BLOCK_KEYS, f"the kind of {where} must be one of {list(_BLOCK_KEYS)}")
    required, optional = _BLOCK_KEYS[block["kind"]]
    _check_keys(
        block, where, f"kind markers distributions {required}", f"source evidence {optional}"
    )
    _require(set(names) <= set(markers), f"{where} holds a marker that is not under 'markers'")
    _require(kind == "gaussian" or len(names) == 1, f"{where} can hold only one marker")
    _require(
        all((markers[name]["scale"] == "binary") == (kind == "binary") for name in names),
        f"{where}: binary markers and binary blocks go together",
    )
    if kind == "nt_mixture" or "reference_day" in block:
        _require(all("dated_by" in markers[n] for n in names), f"{where} needs 'dated_by' markers")
    for condition in conditions:
        _require(condition in block["distributions"], f"{where} lacks {condition!r}")
        distribution, place = block["distributions"][condition], f"{condition!r} in {where}"
        if kind == "gaussian":
            _check_gaussian(distribution, names, place, "reference_day" in block)
        elif kind == "binary":
            _check_share(distribution, ("present", "absent"), place)
        else:
            _check_keys(distribution, place, "mean sd", "share share_logit")
            _require(distribution["sd"] > 0, f"{place} needs a positive SD")
            if "share_logit" not in distribution:
                _check_share(distribution, ("share",), place)


def _check_share(distribution: dict, keys: Iterable[str], where: str) -> None:
    shares = [distribution[key] for key in keys if key in distribution]
    _require(
        len(shares) == 1 and 0 < shares[0] < 1, f"{where} needs one of {keys}, between 0 and 1"
    )


def _check_gaussian(distribution: dict, names: list[str], where: str, dated: bool) -> None:
    _check_keys(distribution, where, "mean sd", "correlation" + " slope" * dated)
    distribution.setdefault("correlation", np.eye(len(names)).tolist())
    for key, values in distribution.items():
        shape = (len(names),) * (2 if key == "correlation" else 1)
        _require(
            np.shape(np.array(values, dtype=object)) == shape
            and np.isfinite(np.array(values, dtype=float)).all(),
            f"the {key} of {where} must be finite numbers of shape {shape}",
        )
        distribution[key] = np.array(values, dtype=float).tolist()
    flat = [name for name, sd in zip(names, distribution["sd"], strict=True) if sd <= 0]
    _require(not flat, f"{where} needs a positive SD for {flat}")
    correlation = np.array(distribution["correlation"])
    _require(
        np.allclose(correlation, correlation.T) and np.allclose(np.diag(correlation), 1),
        f"the correlation of {where} must be symmetric, with ones on the diagonal",
    )
    dependent = dependent_markers(correlation, names)
    _require(
        not dependent, f"for {where}, the correlations of {dependent} are singular or impossible"
    )
