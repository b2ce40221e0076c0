"""The parameter set of a model: learned from labelled data, or given and matched to labels."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from ..tables import Table
from ._columns import check_multiples, is_finding
from ._learning import MAX_MARKERS, learn_blocks
from ._measurements import name_columns, read_measurements
from ._names import (
    TRISOMIES,
    candidate_markers,
    find_unaffected,
    has_column,
    is_concentration,
    is_mom,
    listed_columns,
    trisomy_named,
)
from ._parameters import default_marker, published_parameters, select_markers, without_correlations
from ._pregnancies import Marker, Parameters
from ._schema import FORMAT_VERSION, check_parameters


class Labels(NamedTuple):
    """The class labels, the unaffected one first, and each row's position among them."""

    names: list[Any]
    codes: NDArray

    def shares(self, parameters: Parameters) -> dict[str, float]:
        shares = dict(zip(self.names, np.bincount(self.codes) / len(self.codes), strict=True))
        pairs = zip(parameters["conditions"], parameters["labels"], strict=True)
        return {condition: float(shares[label]) for condition, label in pairs}


def read_labels(X: Table | NDArray, y: ArrayLike, unaffected: Hashable) -> Labels:
    """Check `y`, and order its classes: unaffected, the trisomies, then any others."""
    y = column_or_1d(y, warn=True)
    check_consistent_length(range(len(X)), y)
    if blank := np.count_nonzero(pd.isna(y)):
        raise ValueError(f"y contains NaN: {blank} outcomes are missing. Leave those rows out.")
    assert_all_finite(y, input_name="y")
    codes, distinct = pd.factorize(y, sort=True)
    check_classification_targets(np.repeat(distinct, 2))
    base = find_unaffected(distinct, np.bincount(codes), unaffected)
    labels = distinct.tolist()
    # scikit-learn's wrappers recode labels alphabetically, which turns "affected" into 0.
    is_code = unaffected is None and distinct.dtype.kind == "i" and isinstance(X, Table)
    if is_code and len(labels) == 2 and np.mean(codes == base) < 1 / 3:
        raise ValueError(
            f"Most rows are of class {labels[1 - base]}, so it is unclear which is unaffected. "
            "Pass `unaffected`, or, if cross_val_predict or the like recoded your labels, use "
            "True for affected and False for unaffected."
        )
    ranks = [[*TRISOMIES, None].index(trisomy_named(label)) for label in labels]
    order = sorted(range(len(labels)), key=lambda k: (k != base, ranks[k]))
    return Labels([labels[k] for k in order], np.argsort(order)[codes])


def _require_two_classes(labels: Labels) -> None:
    if len(labels.names) < 2:
        raise ValueError(f"y has only 1 class, {labels.names}; affected and unaffected are needed.")


def given_parameters(
    parameters: str | Parameters, markers: Any, correlated: bool, labels: Labels | None
) -> Parameters:
    """A published or a user's set, cut down to `markers` and to the classes in `labels`."""
    if isinstance(parameters, str):
        parameters = published_parameters(parameters)
    parameters = check_parameters(parameters)
    if markers is not None:
        parameters = select_markers(parameters, [markers] if isinstance(markers, str) else markers)
    if not correlated:
        parameters = without_correlations(parameters)
    parameters.setdefault("labels", parameters["conditions"])
    return check_parameters(parameters if labels is None else _match_labels(parameters, labels))


def _match_labels(parameters: Parameters, labels: Labels) -> Parameters:
    _require_two_classes(labels)
    base, *affected = parameters["conditions"]
    known: dict[Any, str] = {trisomy_named(c): c for c in affected}
    known.pop(None, None)
    known |= dict(zip(parameters["labels"][1:], affected, strict=True)) | {c: c for c in affected}
    if len(labels.names) > 2:  # codes from cross_val_predict, which count along `classes_`
        ordered = sorted(zip(parameters["labels"], parameters["conditions"], strict=True))
        known = {code: c for code, (_, c) in enumerate(ordered) if c != base} | known
    matched = [known.get(label, known.get(trisomy_named(label))) for label in labels.names[1:]]
    if matched == [None] and not (trisomy_named(labels.names[1]) and trisomy_named(affected[0])):
        matched = affected[:1]
    if None in matched or len(set(matched)) < len(matched):
        raise ValueError(
            f"The labels {labels.names} do not match the conditions {parameters['conditions']}."
        )
    kept = [base, *matched]
    matching = parameters | {"conditions": kept, "labels": labels.names}
    if isinstance(prior := parameters.get("prior"), Mapping):
        matching["prior"] = {c: value for c, value in prior.items() if c in kept}
    return matching


def _choose_markers(X: Table | NDArray, markers: Any, prior: Any) -> Parameters:
    if not isinstance(X, Table):
        if markers is not None:
            raise ValueError("markers names columns, so X must be a table with named columns.")
        return {f"x{j}": default_marker("x") for j in range(X.shape[1])}
    if markers is not None:
        names = listed_columns(X, markers)
    else:
        priors = prior.values() if isinstance(prior, Mapping) else [prior]
        taken = [name for name in priors if isinstance(name, str) and has_column(X, name)]
        names = [n for n in candidate_markers(X) if n not in listed_columns(X, set(taken))]
        names = [name for name in names if is_mom(name)] or names
    return {name: _describe_marker(X, name) for name in names}


def _describe_marker(table: Table, name: str) -> Marker:
    if is_mom(name):
        return default_marker(name)
    if is_finding(table.column(name)):
        return {"scale": "binary"}
    # A concentration is positive, unless so many are not that the user has taken logs.
    if is_concentration(name) and np.mean(table.read(values=[name], check=False)[name] < 0) < 0.02:
        return default_marker(name) | {"positive": True}
    return default_marker(name)


def _refuse_outcome(values: dict[str, NDArray], is_affected: NDArray) -> None:
    for name, column in values.items():
        if (column == is_affected).all() or (column == ~is_affected).all():
            raise ValueError(f"Column {name!r} is the outcome itself. Take it out of X.")


def learned_parameters(
    X: Table | NDArray, labels: Labels, markers: Any, correlated: bool, prior: Any
) -> Parameters:
    """Estimate each class's marker distributions."""
    _require_two_classes(labels)
    chosen = _choose_markers(X, markers, prior)
    if not 0 < len(chosen) <= MAX_MARKERS:
        raise ValueError(
            f"A model takes 1 to {MAX_MARKERS} markers, and X has {len(chosen)} columns of numbers "
            "beside age, gestation and weight. List the ones to use in `markers`."
        )
    conditions = [str(label) for label in labels.names]
    parameters = {
        "format_version": FORMAT_VERSION,
        "conditions": conditions,
        "labels": labels.names,
        "markers": chosen,
    }
    source = X if isinstance(X, Table) else name_columns(X, parameters, "raise")
    read = read_measurements(source, parameters, {}, []) if isinstance(source, Table) else source
    rows = {condition: labels.codes == k for k, condition in enumerate(conditions)}
    for name in filter(is_mom, read.source):
        moms = read.values[name][labels.codes == 0]
        check_multiples(name, moms, (1, 1), [moms])
    if markers is None and len(labels.codes) >= 20:
        _refuse_outcome(read.values, labels.codes > 0)
    blocks = learn_blocks(chosen, read.pregnancies(parameters), rows, correlated)
    return check_parameters(parameters | {"blocks": blocks})
