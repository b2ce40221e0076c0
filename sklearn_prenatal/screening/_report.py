"""Each woman's result, and the tables that give it to a person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._distributions import Likelihood, Pregnancies, missing_patterns
from ._markers import mom_name
from ._notes import NO_RESULT, Kind, Note, note_if, rows_with, with_hint
from ._priors import Prior
from ._reading._measurements import Measurements
from ._words import HIGHEST_REPORTED, LOWEST_REPORTED, format_risk, in_words

_STATUSES = np.array(["negative", "positive", "no result"], dtype=object)
_SEPARATOR = " | "
_LABELS = {
    **dict.fromkeys(NO_RESULT, "fault"),
    Kind.DOUBTFUL: "doubtful",
    Kind.TRUNCATED: "truncated",
    Kind.LEFT_OUT: "left out",
    Kind.ASSUMED: "assumed",
    Kind.STATED: "assumed",
}


@dataclass
class Screening:
    """One table's pregnancies under one model. Every output comes from here, so they agree.

    Arrays of risks have a row for each condition, the unaffected one first.
    """

    likelihood: Likelihood
    prior: Prior
    read: Measurements
    data: Pregnancies
    cutoff: float | None  # None where the likeliest class decides

    @cached_property
    def priors(self) -> dict[str, NDArray]:
        return self.prior.of(self.read)

    @cached_property
    def probabilities(self) -> NDArray:
        """The risks from whatever is usable in each row, whether or not it has a result."""
        return self.likelihood.risks(self.priors, self.data)

    @cached_property
    def passes(self) -> NDArray:
        """For each affected condition, whether its risk reaches the cut-off."""
        risks = self.probabilities
        # An undefined risk must not reassure.
        return ~(risks[1:] < (risks.max(axis=0) if self.cutoff is None else self.cutoff))

    @cached_property
    def is_positive(self) -> NDArray:
        return self.passes.any(axis=0)

    @property
    def predicted(self) -> NDArray:
        """The position of the likeliest condition that reaches the cut-off, or else 0."""
        return np.where(self.is_positive, self.probabilities[1:].argmax(axis=0) + 1, 0)

    @property
    def stated_cutoff(self) -> float:
        if self.cutoff is not None:
            return self.cutoff
        return 0.5 if len(self.likelihood.affected) == 1 else np.nan

    @cached_property
    def verdicts(self) -> list[Note]:
        """The notes, with each implausible value a doubt if positive, and otherwise a fault."""
        notes = []
        for note in self.read.notes:
            if note.kind in (Kind.IMPLAUSIBLE, Kind.AMBIGUOUS):
                text = f"{note.text.removesuffix('.')}, too unlikely a value to reassure."
                withheld = note.rows & ~self.is_positive
                notes.append(note._replace(rows=withheld, kind=Kind.UNUSABLE, text=text))
                notes.append(note._replace(rows=note.rows & self.is_positive, kind=Kind.DOUBTFUL))
            else:
                notes.append(note)
        text = "Without truncation, the likelihood ratio is undefined."
        return [*notes, Note("", np.isnan(self.probabilities[0]), Kind.UNUSABLE, text)]

    @cached_property
    def has_result(self) -> NDArray:
        return ~rows_with(self.verdicts, NO_RESULT, self.data.size)

    def shown(self, values: NDArray) -> NDArray:
        """The values, with NaN for each woman who has no result."""
        return np.where(self.has_result, values, np.nan)

    def screen_positive(self, condition: str | None) -> pd.arrays.BooleanArray:
        """Whether one condition, or any, reaches the cut-off; missing with no result."""
        flags = self.is_positive
        if condition is not None:
            flags = self.passes[self.likelihood.affected.index(condition)]
        return pd.arrays.BooleanArray(flags & self.has_result, ~self.has_result)

    def notes(self) -> list[Note]:
        """Each distinct note, the faults first. A row without a result is told only why."""
        merged: dict[tuple, Note] = {}
        for note in [*self.verdicts, *self._truncations()]:
            is_told = note.kind in NO_RESULT or self.has_result
            key = note.input, note.text, note.hint
            rows = note.rows & is_told | (key in merged and merged[key].rows)
            if rows.any():
                merged[key] = note._replace(rows=rows)
        return sorted(merged.values(), key=lambda note: note.kind.value)

    def _truncations(self) -> Iterable[Note]:
        for name, column in self.read.source.items():
            marker, scores = self.read.markers[name], self.data.scores[name]
            used = self.likelihood.truncated(name, self.data)
            for rows, side in [(scores < used, "lower"), (scores > used, "upper")]:
                limit = f"its {side} limit"
                if marker.scale == "mom" and rows.any():
                    limit += f" of {marker.from_score(used[rows.argmax()]):.3g} MoM"
                yield from note_if(column, rows, Kind.TRUNCATED, f"was truncated at {limit}")


def report_table(screening: Screening, names: Sequence[str]) -> pd.DataFrame:
    """The table of ``LikelihoodRatioRiskModel.report``; `names` are the affected conditions'."""
    read, has_result = screening.read, screening.has_result
    risks = dict(zip(names, screening.shown(screening.probabilities[1:]), strict=True))
    priors = [screening.shown(screening.priors[c]) for c in screening.likelihood.affected]
    columns = {
        "status": _STATUSES[np.where(has_result, screening.is_positive, 2)],
        "result": np.where(has_result, _results(risks, screening.stated_cutoff), "no result"),
        **{f"risk_{name}": values for name, values in risks.items()},
        **{f"prior_{name}": values for name, values in zip(names, priors, strict=True)},
        **{mom_name(name): read.mom(name) for name, m in read.markers.items() if m.has_mom},
        "cutoff": screening.stated_cutoff,
        "risk_at": screening.prior.risk_at,
        "notes": _joined(screening.notes(), len(read.index)),
    }
    return pd.DataFrame(columns, read.index)


def _results(risks: dict[str, NDArray], cutoff: float) -> NDArray:
    """Each row's risks in words, with each distinct wording written once."""
    parts: list[NDArray] = []
    for name, risk in risks.items():
        with np.errstate(divide="ignore", over="ignore"):
            one_in = np.rint(1 / risk)
        # Rounding must not carry a risk across the cut-off.
        one_in += (risk < cutoff) & (one_in <= np.round(1 / cutoff, 6))
        one_in -= (risk >= cutoff) & (one_in > np.round(1 / cutoff, 6))
        one_in[risk < LOWEST_REPORTED] = np.inf
        one_in[risk > HIGHEST_REPORTED] = 1
        codes, distinct = pd.factorize(one_in, use_na_sentinel=False)
        label = f"{in_words(name)}: " if len(risks) > 1 else ""
        separator = "; " if parts else ""
        words = [f"{separator}{label}{format_risk(1 / n, capped=True)}" for n in distinct.tolist()]
        parts.append(np.array(words, dtype=object)[codes])
    return np.sum(parts, axis=0)


def _joined(notes: Sequence[Note], size: int) -> NDArray:
    """Each row's notes as one text, with each distinct combination written once."""
    joined = np.full(size, "", dtype=object)
    if notes:
        texts = np.array([with_hint(note) for note in notes])
        patterns = missing_patterns([note.rows for note in notes])
        for lacks, rows in zip(patterns.observed, patterns.groups, strict=True):
            joined[rows] = _SEPARATOR.join(dict.fromkeys(texts[~lacks]))
    return joined


def notes_table(screening: Screening) -> pd.DataFrame:
    """The table of ``LikelihoodRatioRiskModel.check_inputs``."""
    notes = screening.notes()
    lines = pd.DataFrame(
        [(n.input, _LABELS[n.kind], n.text, *n.allowed, n.hint) for n in notes],
        columns=["input", "kind", "note", "lowest", "highest", "hint"],
    ).astype(
        {"input": str, "kind": str, "note": str, "lowest": float, "highest": float, "hint": str}
    )
    masks = np.reshape([note.rows for note in notes], (len(notes), screening.data.size))
    rows, which = np.nonzero(masks.T)
    return lines.take(which).set_axis(screening.read.index[rows])
