"""Parameter sets: plain dictionaries that save to and load from JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ...pipeline import steps_of
from .._markers import Parameters, analyte, find_marker, is_mom
from .._mom import MoMTransformer
from ._schema import FORMAT_VERSION, check_parameters

PUBLISHED = ("prc3", "fmf_combined")


def published_parameters(name: str) -> Parameters:
    """A published parameter set, with the source of each part.

    Parameters
    ----------
    name : {"prc3", "fmf_combined"}
        The set. Neither reproduces a certified calculator.

    Returns
    -------
    dict
        A fresh copy, which you may edit and pass to `LikelihoodRatioRiskModel`.

    See Also
    --------
    gaussian_parameters : A set from a paper's table.
    save_parameters : Write a set as JSON.

    Examples
    --------
    >>> published_parameters("fmf_combined")["blocks"][0]["source"]
    'Wright et al. 2008, Ultrasound Obstet Gynecol 31:376, Table 2'
    """
    if name not in PUBLISHED:
        raise ValueError(
            f"The published parameter sets are {list(PUBLISHED)}, not {name!r}. "
            "Read a file with load_parameters."
        )
    resource = files(__package__) / "published" / f"{name}.json"
    return check_parameters(json.loads(resource.read_text(encoding="utf-8")))


def gaussian_parameters(
    markers: Sequence[str],
    distributions: Mapping[str, Mapping[str, ArrayLike]],
    *,
    source: str = "entered by the user",
) -> Parameters:
    """A parameter set from the means, SDs and correlations of a paper's table.

    Parameters
    ----------
    markers : list of str
        Column names. Those that end in ``_mom`` are modelled as log10 MoM, others as given.
    distributions : dict
        For each class, the unaffected one first: ``"mean"``, ``"sd"`` and, unless the markers
        are independent, ``"correlation"``, in the order of `markers`.
    source : str, optional
        Where the numbers come from.

    Returns
    -------
    dict
        A parameter set for `LikelihoodRatioRiskModel`.

    See Also
    --------
    published_parameters : The sets that ship with the library.
    save_parameters : Write a set as JSON.

    Examples
    --------
    >>> euploid, t21 = {"mean": [0], "sd": [0.14]}, {"mean": [-0.1], "sd": [0.15]}
    >>> parameters = gaussian_parameters(["afp_mom"], {"euploid": euploid, "t21": t21})
    >>> parameters["markers"]
    {'afp_mom': {'scale': 'mom'}}
    """
    block = {"kind": "gaussian", "markers": list(markers), "source": source}
    return check_parameters(
        {
            "format_version": FORMAT_VERSION,
            "conditions": list(distributions),
            "markers": {name: default_marker(name) for name in markers},
            "blocks": [{**block, "distributions": distributions}],
        }
    )


def default_marker(name: str) -> dict[str, Any]:
    """How a column is read when only its name is known."""
    return {"scale": "mom" if is_mom(name) else "as_given"}


def save_parameters(parameters: Parameters | BaseEstimator, path: str | PathLike) -> None:
    """Write a parameter set, or that of a fitted model, as readable JSON.

    Parameters
    ----------
    parameters : dict, LikelihoodRatioRiskModel or Pipeline
        The set. The medians of a Pipeline's `MoMTransformer` are saved with it, so that the file
        scores raw values as the Pipeline does. How your tables are typed (`columns`, `unit`,
        `ga_format` and `age_format`) is no part of a set.
    path : path-like
        The file to write.

    See Also
    --------
    load_parameters : Read the file again.
    """
    if isinstance(parameters, BaseEstimator):
        parameters = _parameters_of(parameters)
    text = json.dumps(check_parameters(parameters), indent=2, ensure_ascii=False, allow_nan=False)
    # One line for each list of numbers, so that a matrix reads as one.
    text = re.sub(r"\[\n([-+.,\de\s]+)\]", lambda found: f"[{' '.join(found[1].split())}]", text)
    Path(path).write_text(text + "\n", encoding="utf-8")


def _parameters_of(estimator: BaseEstimator) -> Parameters:
    *transformers, model = steps_of(estimator)
    check_is_fitted(model)
    others = [step for step in transformers if not isinstance(step, MoMTransformer)]
    if others or not hasattr(model, "parameters_"):
        raise ValueError(
            "A parameter file holds a risk model and the MoMTransformer before it, but cannot "
            f"hold this {type([*others, model][0]).__name__}. Pickle the estimator instead."
        )
    medians = dict(model.parameters_.get("medians", {}))
    for step in transformers:
        if not hasattr(step, "feature_names_in_"):
            raise ValueError(
                "Medians are saved by name, so fit them to a table with named columns."
            )
        medians |= step.curves()
    if medians := _medians_for(model.parameters_["markers"], medians):
        return model.parameters_ | {"medians": medians}
    return model.parameters_


def _medians_for(markers: Iterable[str], medians: Mapping[str, Any]) -> dict[str, Any]:
    measured = set(map(analyte, markers))
    return {name: curve for name, curve in medians.items() if analyte(name) in measured}


def load_parameters(path: str | PathLike) -> Parameters:
    """Read and check a parameter set that was saved or typed as JSON.

    Parameters
    ----------
    path : path-like
        The file to read.

    Returns
    -------
    dict
        A parameter set for `LikelihoodRatioRiskModel.from_parameters`.

    See Also
    --------
    save_parameters : Write such a file.
    """
    text = Path(path).read_text(encoding="utf-8-sig")
    try:
        typed = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"{Path(path).name} is not JSON: {error}.") from None
    return check_parameters(typed)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    counts = Counter(key for key, _ in pairs)
    if repeated := [key for key, count in counts.items() if count > 1]:
        raise ValueError(f"Invalid parameter set: the keys {repeated} are given twice.")
    return dict(pairs)


def given_parameters(
    parameters: str | Parameters, markers: Iterable[str] | None = None, correlated: bool = True
) -> Parameters:
    """A checked copy of a published or a user's set, cut down to `markers`."""
    if isinstance(parameters, str):
        parameters = published_parameters(parameters)
    else:
        parameters = check_parameters(parameters)
    if markers is not None:
        _keep_markers(parameters, [markers] if isinstance(markers, str) else markers)
    for block in parameters["blocks"]:
        if block["kind"] == "gaussian" and not correlated:
            for own in block["distributions"].values():
                own["correlation"] = np.eye(len(block["markers"])).tolist()
    return parameters


def _keep_markers(parameters: Parameters, names: Iterable[str]) -> None:
    """Marginalise every other marker out, in place."""
    markers = parameters["markers"]
    kept = {find_marker(name, markers) for name in names}
    if not kept:
        raise ValueError("markers must name at least one marker.")
    parameters["markers"] = {name: marker for name, marker in markers.items() if name in kept}
    if "medians" in parameters:
        parameters["medians"] = _medians_for(kept, parameters["medians"])
    parameters["blocks"] = [block for block in parameters["blocks"] if kept & {*block["markers"]}]
    for block in parameters["blocks"]:
        if block["kind"] == "gaussian":
            places = [j for j, name in enumerate(block["markers"]) if name in kept]
            block["markers"] = _take(block["markers"], places)
            for own in block["distributions"].values():
                own |= {key: _take(values, places) for key, values in own.items()}
    if isinstance(limits := parameters.get("truncation"), dict):
        parameters["truncation"] = {
            name: ends for name, ends in limits.items() if find_marker(name, markers) in kept
        }


def _take(values: list, places: list[int]) -> list[Any]:
    return np.array(values)[np.ix_(*[places] * np.ndim(values))].tolist()


def provenance(parameters: Parameters) -> pd.DataFrame:
    """For each marker, how it is modelled and where the numbers come from."""
    rows = {
        name: {
            "scale": parameters["markers"][name]["scale"],
            "distribution": block["kind"],
            "source": block.get("source"),
            "evidence": block.get("evidence"),
            "median_source": parameters["markers"][name].get("median", {}).get("source"),
        }
        for block in parameters["blocks"]
        for name in block["markers"]
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("marker")
