"""Columns' names and values in words, for the ROC plots."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..tables import Table, parse_name
from ._base import literal

_WORDS = {
    "ga": "Gestational age",
    "ga_blood": "Gestational age at sampling",
    "ga_delivery": "Gestational age at delivery",
    "efw": "Estimated fetal weight",
    "bpd": "Biparietal diameter",
    "hc": "Head circumference",
    "ac": "Abdominal circumference",
    "fl": "Femur length",
    "hl": "Humerus length",
    "crl": "Crown-rump length",
    "nt": "Nuchal translucency",
    "ua_pi": "Umbilical artery PI",
    "mca_pi": "Middle cerebral artery PI",
    "uta_pi": "Uterine artery PI",
    "cpr": "Cerebroplacental ratio",
    "pappa": "PAPP-A",
    "free_bhcg": "Free beta-hCG",
    "hcg": "hCG",
    "afp": "AFP",
    "ue3": "uE3",
    "plgf": "PlGF",
    "maternal_age": "Maternal age",
    "maternal_weight": "Maternal weight",
    "maternal_bmi": "Maternal BMI",
}


def _words_and_unit(name: object, model: Any = None) -> tuple[str, str]:
    """Read a column's name, as it stood in the table of a fitted `model` if one is given."""
    text, position = str(name), 0
    table = Table(pd.DataFrame(columns=[text]))
    if hasattr(model, "feature_names_in_"):
        header = pd.DataFrame(columns=model.feature_names_in_)
        table = Table(header, columns=model.columns, unit=model.unit)
        found = table.find(text)
        position = min(table.locate(text).values()) if found is None else found
    measure, unit = table.columns[position].measure, table.unit_of(position)[0]
    if (stem := measure.removesuffix("_mom")) in _WORDS:
        return _WORDS[stem], unit if stem == measure else "MoM"
    words = text.replace("_", " ").strip()
    if words.islower():  # a name such as "sFlt-1" is spelt on purpose
        words = words.capitalize()
    return words, "" if parse_name(text).unit else unit


def axis_label(name: object, model: Any = None) -> str:
    """Turn ``efw_g`` into "Estimated fetal weight (g)"."""
    words, unit = _words_and_unit("Time" if name is None else name, model)
    return literal(f"{words} ({unit})" if unit else words)


def marker_label(model: Any) -> str:
    """Name a fitted model's marker. An array without names may hold anything."""
    return axis_label(model.marker, model) if hasattr(model, "feature_names_in_") else "Marker"


def row_label(names: Sequence[Any], row: Any) -> str:
    """Describe a time and covariates, as in "30 weeks, Site: north"."""
    parts = []
    for name, value in zip(names, row if isinstance(row, tuple) else (row,), strict=True):
        text = f"{value:.4g}" if isinstance(value, float) else str(value)
        if name is None:
            parts.append("All samples" if value == "all" else text)
            continue
        words, unit = _words_and_unit(name)
        text = f"{text} {unit}".strip()
        parts.append(text if words == _WORDS["ga"] else f"{words}: {text}")
    return literal(", ".join(parts))
