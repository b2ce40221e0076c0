"""A laboratory's audit, in pictures."""

from collections.abc import Sequence
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._validation import one_of
from ..screening import Audit, audit
from ..screening._audit._words import group_label
from ..screening._words import in_words
from ._base import literal

PANELS = ("medians", "drift", "bias")
_USUAL, _FLAGGED, _QUIET = "#1f5f99", "#c2410c", "0.75"
_MOST_GROUPS, _MOST_NAMED = 60, 4
_HIGHEST_SUM = 2.0


class AuditDisplay:
    """A column for each marker: its medians by group, its drift, and the effect of a bias in it.

    Parameters
    ----------
    audit : Audit
        The result of :func:`~sklearn_prenatal.screening.audit`.

    Attributes
    ----------
    axes_ : ndarray of Axes
        A row for each panel and a column for each marker.
    figure_ : Figure
        Their figure.

    See Also
    --------
    RobustnessDisplay : The effect of wrong parameters for affected pregnancies.

    Examples
    --------
    >>> from sklearn_prenatal import LikelihoodRatioRiskModel
    >>> from sklearn_prenatal.datasets import make_screening_cohort
    >>> from sklearn_prenatal.plots import AuditDisplay
    >>> model = LikelihoodRatioRiskModel.from_published("fmf_combined")
    >>> simulated = make_screening_cohort(500, year=2025, random_state=0)
    >>> AuditDisplay.from_estimator(model, simulated, panels=["drift"]).axes_.shape
    (1, 3)
    """

    def __init__(self, audit: Audit) -> None:
        self.audit = audit

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: ArrayLike,
        *,
        panels: Sequence[str] | str = PANELS,
        ax: ArrayLike | None = None,
        **options: Any,
    ) -> Self:
        """Run ``audit`` on a fitted model and its women, with `options`, and draw it."""
        return cls(audit(estimator, X, **options)).plot(ax, panels=panels)

    def plot(self, ax: Any = None, *, panels: Sequence[str] | str = PANELS) -> Self:
        """Draw the `panels`, on a new figure or on `ax`: an axes for each panel and marker.

        The medians show up to 60 groups: first those that are flagged, then the largest.
        """
        panels = [panels] if isinstance(panels, str) else list(panels)
        for panel in panels:
            one_of(*PANELS).check("Each panel", panel)
        markers = self.audit.spread.index
        shape = len(panels), len(markers)
        if ax is None:
            n_groups = min(self.audit.medians.groupby("marker").size().max(), _MOST_GROUPS)
            heights = [1.2 + 0.19 * n_groups if panel == "medians" else 3.1 for panel in panels]
            size = max(3.8 * len(markers), 5), sum(heights)
            _, ax = plt.subplots(*shape, figsize=size, height_ratios=heights, layout="constrained")
        if np.size(ax) != np.prod(shape):
            raise ValueError(f"ax must hold an axes for each panel and marker, in shape {shape}.")
        self.axes_ = np.reshape(ax, shape)
        self.figure_ = self.axes_[0, 0].figure
        draw = {"medians": self._medians, "drift": self._drift, "bias": self._bias}
        for panel, row in zip(panels, self.axes_, strict=True):
            for marker, own in zip(markers, row, strict=True):
                draw[panel](own, marker)
                own.set_title(literal(in_words(marker)))
        return self

    def _medians(self, ax: Axes, marker: str) -> None:
        medians = self.audit.medians.loc[marker].dropna(subset="lower")
        importance = np.lexsort([-medians["n"], ~medians["flagged"]])
        medians = medians.iloc[np.sort(importance[:_MOST_GROUPS])]
        gaps = pd.factorize(medians.index.get_level_values("by"))[0]
        places = np.arange(len(medians)) + 0.6 * gaps
        ax.axvspan(0.95, 1.05, color="0.93", lw=0)
        ax.axvline(1, color="0.5", lw=1)
        for rows, colour, shape in [
            (~medians["flagged"], _USUAL, "o"),
            (medians["flagged"], _FLAGGED, "D"),
        ]:
            ax.hlines(places[rows], medians["lower"][rows], medians["upper"][rows], color=colour)
            ax.plot(medians["median"][rows], places[rows], shape, color=colour, markersize=4.5)
        names = [literal(group_label(*key)) for key in medians.index]
        ax.set_yticks(places, names, fontsize="small")
        ax.set_xlim(
            min(0.75, medians["median"].min() - 0.05), max(1.3, medians["median"].max() + 0.05)
        )
        ax.set_ylim(np.max(places, initial=0) + 1, -1)
        ax.set_xlabel(f"Median MoM, with its {100 * self.audit.level:g}% interval")

    def _drift(self, ax: Axes, marker: str) -> None:
        charts = self.audit.cusum.loc[marker]
        is_dated, n_named = charts["date"].notna().all(), 0
        for (by, group), chart in charts.groupby(["by", "group"], sort=False):
            style: dict[str, Any] = {"color": _QUIET, "lw": 0.6, "zorder": 1}
            name = None
            if by == "all":
                style, name = {"color": _USUAL, "lw": 1.2, "zorder": 3}, "all samples"
            elif chart[["high", "low"]].max(axis=None) >= 1:
                style = {"color": f"C{1 + n_named % _MOST_NAMED}", "lw": 1.2, "zorder": 2}
                name = literal(group_label(by, group)) if n_named < _MOST_NAMED else None
                n_named += 1
            x = chart["date"] if is_dated else chart["sample"]
            ax.plot(x, chart["high"].clip(upper=_HIGHEST_SUM), label=name, **style)
            ax.plot(x, -chart["low"].clip(upper=_HIGHEST_SUM), **style)
        for limit in (-1, 1):
            ax.axhline(limit, color="0.2", ls="--", lw=1)
        ax.set_yticks([-1, 0, 1], ["alarm:\nreads low", "on target", "alarm:\nreads high"])
        ax.set_ylim(-_HIGHEST_SUM - 0.1, _HIGHEST_SUM + 0.1)
        if is_dated:
            ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
            ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        ax.set_xlabel("Date" if is_dated else "Sample, in order")
        ax.legend(fontsize="small")

    def _bias(self, ax: Axes, marker: str) -> None:
        rates = self.audit.bias.loc[marker]
        false, detected = rates["false_positive_rate"], rates["detection_rate"]
        ax.plot(false, detected, "o-", color=_USUAL, markersize=4)
        for bias, x, y in zip(rates.index, false, detected, strict=True):
            text = f"{100 * bias:+g}%" if bias else "no bias"
            ax.annotate(text, (x, y), (6, -7), textcoords="offset points", fontsize="small")
        # The same scales for every marker show which one matters most.
        ax.update_datalim(self.audit.bias[["false_positive_rate", "detection_rate"]].to_numpy())
        ax.margins(0.25, 0.15)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
        ax.set_xlabel("False-positive rate")
        ax.set_ylabel(f"Detection of {literal(in_words(self.audit.condition))}")
