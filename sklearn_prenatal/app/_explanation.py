"""The charts and tables that explain a screen's result."""

import base64
import io
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._warnings import collect_warnings
from ..plots import MarkerDistributionDisplay, RiskExplanationDisplay, RiskSensitivityDisplay
from ..plots._risk_words import assay_units, describe_steps
from ..screening._words import in_words
from ._screen import Screen

# Each chart is drawn at a telephone's width, as vectors, so one drawing serves every layout.
_RISK_WIDTH, _ROW_HEIGHT, _AXIS_HEIGHT = 3.8, 0.4, 0.8  # inches
_MARKER_SIZE = 3.1, 2.1
_STYLE: Any = {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False}


class Chart(NamedTuple):
    """A picture, and the words that stand for it."""

    url: str
    description: str


@dataclass
class Explanation:
    """How the risk of one condition comes about."""

    condition: str
    steps: pd.DataFrame
    steps_chart: Chart
    ranges: pd.DataFrame
    ranges_chart: Chart | None  # findings alone have no measurement error
    marker_charts: list[Chart]
    sources: dict[str, list[str]]


def explain(screen: Screen, condition: str, error: float) -> Explanation:
    """Explain a result's risk of `condition`, or its highest risk if it has no such condition."""
    if condition not in screen.risks:
        condition = max(screen.risks, key=screen.risks.__getitem__)
    model, patient, units = screen.model, screen.patient, assay_units(screen.model)
    with collect_warnings():  # the report's notes say the same
        steps = model.explain(patient, condition).loc[0]
        ranges = model.sensitivity(patient, error, condition).loc[0].dropna(subset="value")
        curves = model.marker_distributions(patient)
    text = describe_steps(steps, model.cutoff_, units)
    sources = model.provenance_["source"].filter(text.index)
    with matplotlib.rc_context(_STYLE):
        return Explanation(
            condition=in_words(condition),
            steps=text,
            steps_chart=_risk_chart(
                RiskExplanationDisplay(steps, cutoff=model.cutoff_, units=units), len(text)
            ),
            ranges=ranges,
            ranges_chart=_risk_chart(
                RiskSensitivityDisplay(ranges, cutoff=model.cutoff_), len(ranges)
            )
            if len(ranges)
            else None,
            marker_charts=[
                _marker_chart(MarkerDistributionDisplay(own, units=units))
                for _, own in curves.groupby("marker", sort=False)
            ],
            sources={
                source: list(own.index) for source, own in sources.groupby(sources, sort=False)
            },
        )


def _risk_chart(display: RiskExplanationDisplay | RiskSensitivityDisplay, n_rows: int) -> Chart:
    ax = display.plot(_new_axes(_RISK_WIDTH, _AXIS_HEIGHT + n_rows * _ROW_HEIGHT)).ax_
    return Chart(
        _data_url(ax), f"{ax.get_xlabel()}, against the cut-off. The table has the values."
    )


def _marker_chart(display: MarkerDistributionDisplay) -> Chart:
    (ax,) = display.plot([_new_axes(*_MARKER_SIZE)]).axes_
    description = f"{ax.get_xlabel()} in unaffected and affected pregnancies, with this one marked."
    return Chart(_data_url(ax), description)


def _new_axes(width: float, height: float) -> Axes:
    return Figure(figsize=(width, height), layout="constrained").add_subplot()


def _data_url(ax: Axes) -> str:
    image = io.BytesIO()
    ax.figure.canvas.print_figure(image, format="svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
