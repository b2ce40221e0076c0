"""Class labels, and the conditions of a parameter set that they stand for."""

import re
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..tables import Table, as_labels, find_unaffected, is_unaffected, normalise
from ._markers import Parameters

TRISOMIES = {"t21": "21|down", "t18": "18|edward", "t13": "13|patau"}


def trisomy_named(label: Hashable) -> str | None:
    """The trisomy that a class label such as ``"T18"`` or ``"Down syndrome"`` names, if any."""
    if is_unaffected(label):
        return None
    text = normalise(str(label))
    return next((name for name, words in TRISOMIES.items() if re.search(words, text)), None)


def _labels(parameters: Parameters) -> list[Any]:
    return parameters.get("labels") or parameters["conditions"]


def find_condition(parameters: Parameters, label: Any) -> str:
    """The affected condition with this name or class label; the first one for None."""
    affected = parameters["conditions"][1:]
    if label is None:
        return affected[0]
    labels, trisomy = _labels(parameters)[1:], trisomy_named(label)
    for condition, own in zip(affected, labels, strict=True):
        if label in (condition, own) or (trisomy and trisomy == trisomy_named(condition)):
            return condition
    raise ValueError(f"{label!r} is not one of the model's affected conditions, {affected}.")


def trisomies(parameters: Parameters) -> dict[str, str]:
    """The trisomy whose age curve each condition takes; a lone unnamed one is trisomy 21."""
    affected = parameters["conditions"][1:]
    named = {condition: trisomy_named(condition) for condition in affected}
    if len(affected) > 1 and len(set(named.values()) - {None}) < len(affected):
        raise ValueError(
            f"Priors by maternal age are for 't21', 't18' and 't13', but the affected classes are "
            f"{affected}. Label them so, or give prior='training' or a dict of priors."
        )
    return {condition: trisomy or "t21" for condition, trisomy in named.items()}


class Outcomes(NamedTuple):
    """The class labels (unaffected, the trisomies, any others), and each row's place among them."""

    labels: list[Any]
    codes: NDArray


def read_outcomes(y: ArrayLike | None, table: Table, unaffected: Hashable) -> Outcomes:
    """Check `y` against the table, and order its classes."""
    codes, distinct = pd.factorize(as_labels(y, table), sort=True)
    labels = distinct.tolist()
    base = find_unaffected(distinct, unaffected, table.is_named)
    # scikit-learn's wrappers recode labels alphabetically, which turns "affected" into 0.
    may_be_recoded = unaffected is None and distinct.dtype.kind == "i" and table.is_named
    if may_be_recoded and len(labels) == 2 and np.mean(codes == base) < 1 / 3:
        raise ValueError(
            f"Most rows are of class {labels[1 - base]}, so it is unclear which is unaffected. "
            "Pass `unaffected`, or, if cross_val_predict or the like recoded your labels, use "
            "True for affected and False for unaffected."
        )
    ranks = [[*TRISOMIES, None].index(trisomy_named(label)) for label in labels]
    order = sorted(range(len(labels)), key=lambda k: (k != base, ranks[k]))
    return Outcomes([labels[k] for k in order], np.argsort(order)[codes])


def match_conditions(parameters: Parameters, labels: list[Any]) -> Parameters:
    """The set with the conditions that `labels` stand for, in their order."""
    base, *affected = conditions = parameters["conditions"]
    own_labels = _labels(parameters)
    known: dict[Any, str] = {trisomy_named(c): c for c in affected if trisomy_named(c)}
    known |= dict(zip(own_labels[1:], affected, strict=True)) | {c: c for c in affected}
    if len(labels) > 2:  # codes from cross_val_predict, which count along `classes_`
        ordered = sorted(zip(own_labels, conditions, strict=True))
        known = {code: c for code, (_, c) in enumerate(ordered) if c != base} | known
    matched = [known.get(label, known.get(trisomy_named(label))) for label in labels[1:]]
    if matched == [None] and not (trisomy_named(labels[1]) and trisomy_named(affected[0])):
        matched = affected[:1]
    if None in matched or len(set(matched)) < len(matched):
        raise ValueError(f"The labels {labels} do not match the conditions {conditions}.")
    matching = parameters | {"conditions": [base, *matched], "labels": labels}
    if isinstance(prior := parameters.get("prior"), Mapping):
        by_condition = {find_condition(parameters, label): p for label, p in prior.items()}
        matching["prior"] = {c: p for c, p in by_condition.items() if c in matched}
    return matching
