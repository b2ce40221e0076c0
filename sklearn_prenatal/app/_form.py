"""The explorer's fields, and what to say at one whose text is wrong or unlikely."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..plots._risk_words import number_text
from ..tables import CENSORED, MEASURES, Table

MODELS = {"fmf_combined": "Combined test (FMF)", "prc3": "PRC 3.0 (Merz, Höhle)"}
_BOTH, _COMBINED, _PRC = tuple(MODELS), ("fmf_combined",), ("prc3",)
_OTHER_UNITS = {"cm": "centimetres", "lb": "pounds"}


class Entry(NamedTuple):
    """What a field holds: the value for the model, the same as text, and any prompt about it."""

    value: float | str = np.nan
    text: str = ""
    prompt: str = ""
    is_refused: bool = False  # otherwise a prompt is about a value that was used


@dataclass(frozen=True)
class Choice:
    """A list to pick from, as values and their words. The first is picked at the start."""

    name: str
    label: str
    options: Mapping[str, str]
    models: tuple[str, ...] = _BOTH

    def read(self, text: str) -> Entry:
        """The entry of the option whose value is `text`."""
        return Entry(text, self.options[text]) if text else Entry()


@dataclass(frozen=True)
class Number:
    """A number to type.

    `usual` is the range that passes without a prompt. It is ours, and changes no risk: it lies
    inside what the model accepts, so as to catch the slips that still make a possible value.
    """

    name: str
    label: str
    unit: str
    usual: tuple[float, float]
    example: str = ""
    hint: str = ""
    models: tuple[str, ...] = _BOTH
    is_assay: bool = False  # whose result may be a limit, as in <0.1

    def read(self, text: str) -> Entry:
        """Read what was typed. Which values are impossible is for the model to say."""
        if not text.strip():
            return Entry()
        value, is_limit = self._parse(text)
        if not np.isfinite(value) or (is_limit and not self.is_assay):
            return Entry(prompt=f"{self.label} must be a number, in {self.unit}.", is_refused=True)
        shown, prompt = f"{number_text(value, figures=6)} {self.unit}", ""
        if not self._is_usual(value):
            side = "low" if value < self.usual[0] else "high"
            prompt = f"Check this: it is unusually {side}. {self.question(value)}".strip()
        if re.match(r"\s*0\d", text):  # 03 is 0.3 without its point
            return Entry(
                prompt=f"{self.label} lacks a decimal point, or has a stray 0.", is_refused=True
            )
        return Entry(value, f"{shown} (the assay's limit)" if is_limit else shown, prompt)

    def question(self, value: float) -> str:
        """Ask about the likeliest slip behind an unusual value, if there is one."""
        if self.is_assay and value > self.usual[1]:
            return "Is it a concentration?" if self.unit == "MoM" else "Is it in another unit?"
        if self.is_assay:
            return (
                ""
                if self.unit == "MoM"
                else "Are the blood results MoMs? Then pick the combined test."
            )
        units = MEASURES[self.name].units if self.name in MEASURES else {}
        for unit, words in _OTHER_UNITS.items():
            if unit in units and self._is_usual(meant := value * units[unit]):
                return f"Is it in {words}? That would be {number_text(meant, 3)} {self.unit}."
        if self._is_usual(value / 10):
            return f"Is it {number_text(value / 10)} {self.unit}?"
        return ""

    def _parse(self, text: str) -> tuple[float, bool]:
        """The number, which is NaN for other text, and whether it is a limit."""
        # No field reaches a thousand, so a comma can only mark decimals.
        cell = text.replace(",", ".").strip().casefold().removesuffix(self.unit.casefold())
        table = Table(pd.DataFrame({self.name: [cell]}))
        table.checks_ranges = False
        values, faults = table.inspect(values=[self.name], censored=True)
        return values[self.name].item(), any(fault.cause == CENSORED for fault in faults)

    def _is_usual(self, value: float) -> bool:
        return self.usual[0] <= value <= self.usual[1]


type Field = Choice | Number

_FINDING = {"": "not assessed", "present": "present", "absent": "absent"}

MODEL = Choice("model", "Model", MODELS)
MAIN_FIELDS: list[Field] = [
    Number(
        "maternal_age",
        "Mother's age",
        "years",
        (15, 50),
        "35",
        hint="At the test; 35.5 is 35½",
    ),
    Number("maternal_weight", "Mother's weight", "kg", (40, 120), "68", models=_PRC),
    Number("crl", "Crown-rump length", "mm", (45, 84), "60", hint="CRL at the scan"),
    Number("nt", "Nuchal translucency", "mm", (0.8, 8), "2.0", hint="NT"),
    Choice("nasal_bone", "Nasal bone", _FINDING),
    Number("pappa_mom", "PAPP-A", "MoM", (0.1, 2.5), "0.7", models=_COMBINED, is_assay=True),
    Number(
        "free_bhcg_mom",
        "Free beta-hCG",
        "MoM",
        (0.1, 5),
        "1.3",
        models=_COMBINED,
        is_assay=True,
    ),
    Number(
        "pappa",
        "PAPP-A",
        "IU/L",
        (0.15, 15),
        "2.0",
        models=_PRC,
        is_assay=True,
    ),
    Number(
        "free_bhcg",
        "Free beta-hCG",
        "IU/L",
        (6, 300),
        "50",
        models=_PRC,
        is_assay=True,
    ),
    Number(
        "crl_blood", "CRL at the blood sample", "mm", (14, 84), hint="Blank: the day of the scan"
    ),
]
FURTHER_FIELDS: list[Field] = [
    Number("fetal_heart_rate", "Fetal heart rate", "bpm", (130, 200), models=_COMBINED),
    Choice("reversed_a_wave", "Reversed a-wave", _FINDING, _COMBINED),
    Choice("tricuspid_regurgitation", "Tricuspid regurgitation", _FINDING, _COMBINED),
    Number("egg_age", "Age of the egg", "years", (18, 45), hint="A donor's, or at freezing"),
    Choice("n_fetuses", "Fetuses", {"": "one", "2": "two or more"}),
    Choice("previous_trisomy", "Previous trisomy", {"": "no", "yes": "yes"}),
]
SETTINGS = [
    Choice(
        "cutoff", "Cut-off", {str(n): f"1 in {n:,}" for n in (150, 50, 100, 200, 250, 300, 1000)}
    ),
    Choice("risk_at", "Risk at", {"term": "term", "testing": "testing"}),
    Choice(
        "condition",
        "Explain",
        {"": "the highest risk", "t21": "trisomy 21", "t18": "trisomy 18", "t13": "trisomy 13"},
        _COMBINED,
    ),
    Choice("error", "Measurement error", {str(n): f"± {n}%" for n in (5, 2, 10, 15, 20)}),
]
FIELDS = {field.name: field for field in [*MAIN_FIELDS, *FURTHER_FIELDS]}
CONTROLS = [MODEL.name, *FIELDS, *(setting.name for setting in SETTINGS)]


def read_form(form: Mapping[str, str]) -> dict[str, Entry]:
    """Read the fields that the chosen model uses."""
    return {
        name: field.read(form[name])
        for name, field in FIELDS.items()
        if form["model"] in field.models
    }
