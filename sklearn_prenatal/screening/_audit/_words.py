"""An audit's findings, in sentences."""

import pandas as pd

from .._words import in_words

ALL_CLEAR = "Nothing is off target by more than chance explains."


def group_label(by: str, group: str) -> str:
    """Such as "sonographer C" or "12 weeks"."""
    return group if by in ("all", "week", "weight", "month") else f"{by} {group}"


def findings(
    medians: pd.DataFrame, spread: pd.DataFrame, positives: pd.Series, alarms: pd.DataFrame
) -> list[str]:
    """One sentence for each alarm and for each flagged figure."""
    sentences = []
    for key, alarm in zip(alarms.index, alarms.itertuples(), strict=True):
        since, until = (
            _when(alarm.since_row, alarm.since_date),
            _when(alarm.until_row, alarm.until_date),
        )
        sentences.append(
            f"{_subject(*key)} read {alarm.direction} from about {since} to {until}: a median of "
            f"{alarm.median:.2f} MoM in {alarm.n:,} samples "
            f"(alarm: {_when(alarm.row, alarm.date)})."
        )
    for key, row in medians[medians["flagged"]].iterrows():
        sentences.append(
            f"{_subject(*key)} has a median of {row['median']:.2f} MoM "
            f"({row['lower']:.2f} to {row['upper']:.2f}) in {row['n']:,} samples, instead of 1."
        )
    for marker, row in spread[spread["flagged"]].iterrows():
        sentences.append(
            f"{in_words(marker)} varies {'more' if row['sd'] > row['expected'] else 'less'} "
            f"than the parameters assume: an SD of {row['sd']:.3f} in log10 MoM, instead of "
            f"{row['expected']:.3f}."
        )
    if positives["flagged"]:
        sentences.append(
            "{rate:.1%} of the women are screen positive ({lower:.1%} to {upper:.1%}), instead of "
            "the expected {expected:.1%}.".format(**positives)
        )
    return sentences


def _subject(marker: str, by: str, group: str) -> str:
    name = in_words(marker)
    return name if by == "all" else f"{name} ({group_label(by, group)})"


def _when(row: object, date: pd.Timestamp) -> str:
    return f"row {row}" if pd.isna(date) else f"{date.day} {date:%B %Y}"
