"""A risk's steps and measurements in a clinician's words and units."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..screening._words import format_risk, in_words
from ..tables import parse_name

_UNITS = {"nt": "mm", "fetal_heart_rate": "bpm"}
_PUBLISHED_UNITS = {"pappa": "IU/L", "free_bhcg": "IU/L"}
_FINDINGS = ("nasal_bone", "reversed_a_wave", "tricuspid_regurgitation")
_STEPS = {"prior": "Prior risk", "other conditions": "Other conditions", "posterior": "Final risk"}
_LARGEST_RATIO = 10_000


def title(name: object) -> str:
    """A column or condition in words, to open a line with; a user's own name stays as it is."""
    words = in_words(str(name))
    if words == str(name) or not words.split()[0].islower():  # hCG and uE3 keep their case
        return words
    return words[0].upper() + words[1:]


def risk_text(risk: float, cutoff: float | None = None) -> str:
    """A risk as a laboratory reports it. One under the cut-off is never rounded up to it."""
    if cutoff is not None and risk < cutoff:
        risk = min(risk, 1 / (round(1 / cutoff) + 1))
    return format_risk(risk, capped=True)


def ratio_text(ratio: float) -> str:
    """A likelihood ratio, to three figures and with no exponent."""
    if ratio > _LARGEST_RATIO:
        return f"over {_LARGEST_RATIO:,}"
    if ratio < 1 / _LARGEST_RATIO:
        return f"under {1 / _LARGEST_RATIO:g}"
    return f"{float(f'{ratio:.3g}'):,g}"


def number_text(value: float, figures: int = 4) -> str:
    """A number rounded to significant figures, with no exponent."""
    return np.format_float_positional(value, figures, fractional=False, trim="-")


def assay_units(model: Any) -> Mapping[str, str]:
    """The units of a model's concentrations, which only a published set settles."""
    return _PUBLISHED_UNITS if isinstance(model.parameters, str) else {}


def unit_of(column: str, units: Mapping[str, str] | None) -> str:
    """The unit of a column, or "" where it is not known."""
    measure = parse_name(column).measure
    if units and column in units:
        return units[column]
    return "MoM" if measure.endswith("_mom") else _UNITS.get(measure, "")


def describe_steps(
    steps: pd.DataFrame, cutoff: float | None, units: Mapping[str, str] | None
) -> pd.DataFrame:
    """One pregnancy's ``explain`` as text: the ``name``, ``value``, ``ratio`` and ``risk``.

    A marker that was not measured changes nothing, and has no row.
    """
    steps = steps[steps["status"] != "missing"]
    return pd.DataFrame(
        {
            "name": [_step_name(name, status) for name, status in steps["status"].items()],
            "value": [_value_text(str(name), step, units) for name, step in steps.iterrows()],
            "ratio": steps["likelihood_ratio"].map(ratio_text, na_action="ignore").fillna(""),
            "risk": [risk_text(risk, cutoff) for risk in steps["risk"]],
        },
        index=steps.index,
    )


def _step_name(name: object, status: str) -> str:
    words = _STEPS.get(str(name)) or title(name)
    return f"{words} (truncated)" if status == "truncated" else words


def _value_text(name: str, step: pd.Series, units: Mapping[str, str] | None) -> str:
    if np.isnan(step["value"]):
        return ""
    if name == "prior":
        return f"age {number_text(step['value'], figures=3)}"
    if name in _FINDINGS:
        return "present" if step["value"] else "absent"
    unit = unit_of(name, units)
    # The value of a marker that is modelled as a MoM may be the concentration behind it.
    number = number_text(step["adjusted"], 3) if unit == "MoM" else number_text(step["value"])
    return f"{number} {unit}".strip()
