"""Displays of one pregnancy's risk."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from ..pipeline import final_step
from ..screening import format_risk
from ._base import axes, literal

_RAISES, _LOWERS, _NEUTRAL = "#c44e52", "#4c72b0", "0.25"
_TENFOLD = np.array([1e-12, *10.0 ** np.arange(-9, 0), 0.5, 0.9, 0.99])
_FINER = np.append(
    1 / np.outer(10.0 ** np.arange(9), [2, 5, 10]).ravel()[::-1], [0.75, 0.9, 0.97, 0.99]
)


def _position(risk: ArrayLike) -> Any:
    return logit(np.clip(risk, 1e-15, 1 - 1e-15))


def _one_pregnancy(report: pd.DataFrame) -> pd.DataFrame:
    report = report.droplevel(0) if report.index.nlevels > 1 else report
    if not report.index.is_unique:
        raise ValueError("This display shows one pregnancy; give it a single row.")
    return report


def _finish(ax: Axes, report: pd.DataFrame, labels: list[str], cutoff: float | None) -> None:
    """Lay risks along a log-odds axis, on which likelihood ratios are lengths."""
    if cutoff is not None:
        ax.axvline(
            logit(cutoff), color="0.5", ls="--", lw=1, label=f"cut-off, {format_risk(cutoff)}"
        )
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
    low, high = ax.dataLim.intervalx
    margin = max(0.15 * (high - low), 0.6)
    ticks: list[float] = []
    for tick in logit(_FINER if high - low < 3 else _TENFOLD):
        if tick > low - margin and (not ticks or tick - ticks[-1] > (high - low + 2 * margin) / 4):
            ticks.append(tick)
    ax.set_xticks(ticks)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: format_risk(float(f"{expit(x):.6g}"))))
    ax.set_yticks(range(len(labels)), [literal(label) for label in labels])
    condition, time = report[["condition", "risk_at"]].iloc[0]
    ax.set(xlim=(low - margin, high + margin), ylim=(len(labels) - 0.4, -0.7))
    ax.set_xlabel(literal(f"Risk of {condition} at {time}"))


class RiskExplanationDisplay:
    """A waterfall from one pregnancy's prior, through its markers, to its risk.

    Parameters
    ----------
    explanation : DataFrame
        One pregnancy's result of ``LikelihoodRatioRiskModel.explain``.
    cutoff : float, optional
        A risk to mark.

    Attributes
    ----------
    ax_ : Axes
        The axes drawn on.
    figure_ : Figure
        Their figure.
    """

    def __init__(self, explanation: pd.DataFrame, *, cutoff: float | None = None) -> None:
        self.explanation = explanation
        self.cutoff = cutoff

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: ArrayLike, *, condition: Hashable = None, ax: Axes | None = None
    ) -> Self:
        """Explain the single row of `X` with a fitted model or Pipeline, and plot that."""
        model, X = final_step(estimator, X)
        return cls(model.explain(X, condition), cutoff=model.cutoff_).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        steps = _one_pregnancy(self.explanation)
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        ends, labels = _position(steps["risk"].to_numpy()), []
        above: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "fontsize": "small"}
        for y, (name, step) in enumerate(steps.iterrows()):
            if y in (0, len(steps) - 1):
                ax.plot(ends[y], y, "D", color=_NEUTRAL)
                ax.annotate(format_risk(step["risk"]), (ends[y], y), (0, 7), weight="bold", **above)
                labels.append(str(name))
                continue
            start, colour = ends[y - 1], _RAISES if step["log_lr"] > 0 else _LOWERS
            ax.barh(y, ends[y] - start, left=start, height=0.3, color=colour)
            if step["status"] != "missing":
                rounded = float(f"{step['likelihood_ratio']:.3g}")
                ratio = f"\N{MULTIPLICATION SIGN} {rounded:,g}"
                ax.annotate(ratio, ((start + ends[y]) / 2, y - 0.15), (0, 2), **above)
            value = "" if np.isnan(step["value"]) else f" = {step['value']:.4g}"
            note = f" ({step['status']})" if step["status"] in ("missing", "truncated") else ""
            labels.append(f"{name}{value}{note}")
        ax.vlines(ends[:-1], range(len(ends) - 1), range(1, len(ends)), "0.8", lw=0.8, zorder=0)
        _finish(ax, steps, labels, self.cutoff)
        return self


class RiskSensitivityDisplay:
    """The range of one pregnancy's risk under an error in each measurement, widest first.

    Parameters
    ----------
    sensitivity : DataFrame
        One pregnancy's result of ``LikelihoodRatioRiskModel.sensitivity``.
    cutoff : float, optional
        A risk to mark.

    Attributes
    ----------
    ax_ : Axes
        The axes drawn on.
    figure_ : Figure
        Their figure.
    """

    def __init__(self, sensitivity: pd.DataFrame, *, cutoff: float | None = None) -> None:
        self.sensitivity = sensitivity
        self.cutoff = cutoff

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: ArrayLike,
        *,
        error: float | Mapping[str, float] = 0.05,
        condition: Hashable = None,
        ax: Axes | None = None,
    ) -> Self:
        """Vary the single row of `X`, as it reaches the risk model, and plot the result."""
        model, X = final_step(estimator, X)
        return cls(model.sensitivity(X, error, condition), cutoff=model.cutoff_).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ranges = _one_pregnancy(self.sensitivity)
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        ranges = ranges.iloc[
            np.argsort(_position(ranges["lower"].values) - _position(ranges["upper"].values))
        ]
        low, middle, high = _position(ranges[["lower", "estimate", "upper"]].to_numpy()).T
        ax.barh(range(len(ranges)), middle - low, left=low, height=0.4, color=_LOWERS)
        ax.barh(range(len(ranges)), high - middle, left=middle, height=0.4, color=_RAISES)
        ax.axvline(middle[0], color=_NEUTRAL, lw=1, zorder=0)
        labels = [
            f"{name} \N{PLUS-MINUS SIGN} {100 * row['error']:.3g}%\n"
            f"{format_risk(row['lower'])} to {format_risk(row['upper'])}"
            for name, row in ranges.iterrows()
        ]
        _finish(ax, ranges, labels, self.cutoff)
        return self


class MarkerDistributionDisplay:
    """Each marker's distribution in each class, with one pregnancy's value marked.

    Parameters
    ----------
    distributions : DataFrame
        The result of ``LikelihoodRatioRiskModel.marker_distributions``.

    Attributes
    ----------
    axes_ : list of Axes
        One for each marker that was measured.
    figure_ : Figure
        Their figure.
    """

    def __init__(self, distributions: pd.DataFrame) -> None:
        self.distributions = distributions

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: ArrayLike, *, ax: Sequence[Axes] | None = None
    ) -> Self:
        """Plot the distributions that a fitted model or Pipeline has for the single row of `X`."""
        model, X = final_step(estimator, X)
        return cls(model.marker_distributions(X)).plot(ax)

    def plot(self, ax: Sequence[Axes] | None = None) -> Self:
        """Draw on `ax`, which holds axes for each marker, or on a new figure."""
        markers = self.distributions.groupby("marker", sort=False)
        if ax is None:
            columns = min(markers.ngroups, 4)
            rows = -(-markers.ngroups // columns)
            figure = plt.figure(figsize=(3 * columns + 1, 2.8 * rows), layout="constrained")
            ax = [figure.add_subplot(rows, columns, j + 1) for j in range(markers.ngroups)]
        self.axes_ = np.ravel(np.array(ax, dtype=object)).tolist()
        if len(self.axes_) != markers.ngroups:
            raise ValueError(f"ax must hold {markers.ngroups} axes, one for each marker.")
        self.figure_ = self.axes_[0].figure
        for own, (name, curves) in zip(self.axes_, markers, strict=True):
            _draw_marker(own, curves)
            own.set_xlabel(literal(name))
        first = self.axes_[0]  # with room above the curves for the legend
        first.set_ylim(0, 1.6 * first.dataLim.ymax)
        first.legend(fontsize="small", ncols=1 + (len(first.lines) > 3), loc="upper center")
        return self


def _draw_marker(ax: Axes, curves: pd.DataFrame) -> None:
    axis, patient = curves[["axis", "patient"]].iloc[0]
    classes = curves.groupby("condition", sort=False)
    for k, (condition, curve) in enumerate(classes):
        style: dict[str, Any] = {"color": f"C{k}", "label": literal(condition)}
        if axis == "binary":
            width = 0.8 / classes.ngroups
            ax.bar(curve["value"] - 0.4 + (k + 0.5) * width, curve["density"], width, **style)
        else:
            ax.plot(curve["value"], curve["density"], **style)
    ax.axvline(patient, color="black", ls=":", label="this pregnancy")
    if axis == "binary":
        ax.set_xticks([0, 1], ["absent", "present"])
        ax.set_ylabel("Probability")
        return
    ax.set(ylabel="Density", yticks=[], ylim=(0, None))
    if axis == "log":
        ax.set_xscale("log")
        low, high = ax.get_xlim()
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 150 else (1,)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
