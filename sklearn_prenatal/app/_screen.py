"""From what is typed in the form to the model's report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..screening import LikelihoodRatioRiskModel
from ..screening._words import in_words
from ._form import FIELDS, Entry, Number, read_form


@dataclass
class Screen:
    """One pregnancy's result. With no result there are no `risks`, and a `reason`."""

    model: LikelihoodRatioRiskModel
    cutoff: float
    entries: dict[str, Entry]
    status: str = "no result"
    reason: str = ""
    risks: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def patient(self) -> pd.DataFrame:
        """The model's table: the fields that are filled in, and those that it always reads."""
        always = ["maternal_age", "crl", "maternal_weight", *self._main_markers]
        row = {name: e.value for name, e in self.entries.items() if e.text or name in always}
        return pd.DataFrame([row])

    @property
    def raised(self) -> str:
        """The conditions whose risk reaches the cut-off, in words."""
        names = [in_words(name) for name, risk in self.risks.items() if risk >= self.cutoff]
        return ", ".join([*names[:-2], " and ".join(names[-2:])])

    @property
    def refusals(self) -> list[str]:
        """The prompts at the fields that stand in the way of a result."""
        return [entry.prompt for entry in self.entries.values() if entry.is_refused]

    @property
    def doubtful(self) -> list[str]:
        """The labels of the fields whose value was used, but is unlikely."""
        return [
            FIELDS[name].label for name, e in self.entries.items() if e.prompt and not e.is_refused
        ]

    @property
    def left_out(self) -> list[str]:
        """The labels of the model's main markers that are blank."""
        return [FIELDS[name].label for name in self._main_markers if not self.entries[name].text]

    @property
    def _main_markers(self) -> list[str]:
        markers = self.model.parameters_["markers"]
        return [
            name for name in self.entries if name in markers and not markers[name].get("optional")
        ]


def screen_pregnancy(form: Mapping[str, str]) -> Screen:
    """Give the result for the text of each of the form's controls."""
    cutoff = 1 / int(form["cutoff"])
    model = LikelihoodRatioRiskModel.from_published(
        form["model"], risk_at=form["risk_at"], cutoff=cutoff
    )
    screen = Screen(model, cutoff, read_form(form))
    if not any(form[name].strip() for name in screen.entries):
        screen.reason = "Enter the mother's age, and the results of the scan or the blood test."
    elif not screen.refusals:
        _add_report(screen)
    if screen.refusals:
        first, *others = screen.refusals
        screen.reason = f"{first} See the other marked fields too." if others else first
    return screen


def _add_report(screen: Screen) -> None:
    model, patient = screen.model, screen.patient
    report = model.report(patient).iloc[0]
    screen.status = report["status"]
    for line in model.check_inputs(patient).itertuples():
        if line.input in screen.entries and (line.kind == "fault" or line.hint):
            _prompt_at_field(screen, line)
        else:
            screen.notes.append(line.note)
    if screen.status == "no result":
        screen.reason, screen.notes = " ".join(screen.notes), []
    else:
        screen.risks = {c: report[f"risk_{c}"] for c in model.parameters_["conditions"][1:]}


def _prompt_at_field(screen: Screen, line: Any) -> None:
    """Put a line of the model's ``check_inputs`` at its field."""
    control, entry = FIELDS[line.input], screen.entries[line.input]
    if entry.is_refused:  # the faults come first, and one is enough
        return
    question = f"Is it in {line.hint}" if line.hint else ""
    note = line.note
    if isinstance(control, Number) and entry.prompt:
        question = control.question(float(entry.value)) or question
        if line.input == "crl":  # without a usable NT, the model names the blood's wider range
            note = "CRL is outside {} to {} mm.".format(*control.usual)
    prompt = f"{note} {question}".strip()
    screen.entries[line.input] = entry._replace(prompt=prompt, is_refused=line.kind == "fault")
