"""Displays of one pregnancy's risk."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import Locator, LogLocator, NullFormatter
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from ..pipeline import final_step, inspect_steps
from ..screening._words import format_risk, in_words
from ._base import axes, literal
from ._risk_words import (
    assay_units,
    describe_steps,
    number_text,
    risk_text,
    title,
    unit_of,
)

_RAISES, _LOWERS, _NEUTRAL = "#c44e52", "#4c72b0", "0.25"
_DASHES = ("-", "--", "-.", ":")  # which tell the classes apart without colour
_UNDER_LEGEND = 0.64  # the share of the axes' height that is drawn on
# Risks to mark on the axis, the roundest first.
_TICKS = [
    *(1 / n for n in (100, 10_000, 2, 1_000_000, 1000, 10, 100_000)),
    *(0.99, 0.9, 0.9999, 1e-9),
    *(1 / (n * 10**power) for n in (5, 2) for power in range(1, 6)),
    1 / 5,
]


def _position(risk: ArrayLike) -> Any:
    return logit(np.clip(risk, 1e-15, 1 - 1e-15))


def _tick_text(position: float, _: object = None) -> str:
    """Write a risk as "1 in n" on two lines, or over a half as "9 in 10" and the like."""
    n = round(1 / expit(-abs(position)))
    return f"{n - 1 if position > 0 else 1:,} in\n{n:,}"


class _RiskLocator(Locator):
    """Round risks, as many as have room for their labels at the axes' present width."""

    def __call__(self) -> list[float]:
        axis: Any = self.axis
        low, high = axis.get_view_interval()
        points = axis.axes.bbox.width * 72 / axis.figure.dpi
        digit = 0.65 * axis.majorTicks[0].label1.get_size() * (high - low) / points
        reach: dict[float, float] = {}  # half of each label's width, and a gap
        for tick in logit(_TICKS):
            own = digit * (max(map(len, _tick_text(tick).splitlines())) / 2 + 0.75)
            if low <= tick <= high and all(abs(tick - at) > own + reach[at] for at in reach):
                reach[tick] = own
        return sorted(reach)


def _one_pregnancy(report: pd.DataFrame, risk: str) -> pd.DataFrame:
    report = report.droplevel(0) if report.index.nlevels > 1 else report
    if not report.index.is_unique:
        raise ValueError("This display shows one pregnancy; give it a single row.")
    if report[risk].isna().all():
        raise ValueError("This pregnancy has no result; the model's `report` says why.")
    return report


def _finish(ax: Axes, report: pd.DataFrame, labels: list[str], cutoff: float | None) -> None:
    """Lay risks along a log-odds axis, on which likelihood ratios are lengths."""
    if cutoff is not None:
        label = f"Cut-off, {format_risk(cutoff)}"
        ax.axvline(logit(cutoff), color="black", ls="--", lw=1, label=label)
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
    low, high = ax.dataLim.intervalx
    margin = max(0.06 * (high - low), 0.6)
    ax.set(xlim=(low - margin, high + margin), ylim=(len(labels) - 0.5, -0.5))
    ax.xaxis.set_major_locator(_RiskLocator())
    ax.xaxis.set_major_formatter(_tick_text)
    ax.set_yticks(range(len(labels)), [literal(label) for label in labels])
    condition, time = report[["condition", "risk_at"]].iloc[0]
    ax.set_xlabel(literal(f"Risk of {in_words(condition)} at {time}"))


class RiskExplanationDisplay:
    """A waterfall from one pregnancy's prior, through its markers, to its risk.

    Each bar is a marker's likelihood ratio. A marker that was not measured has none.

    Parameters
    ----------
    explanation : DataFrame
        One pregnancy's result of ``LikelihoodRatioRiskModel.explain``.
    cutoff : float, optional
        A risk to mark.
    units : dict, optional
        Units by marker, as in ``{"pappa": "IU/L"}``. Those of NT, heart rate and MoMs are known.

    Attributes
    ----------
    ax_ : Axes
        The axes drawn on.
    figure_ : Figure
        Their figure.

    See Also
    --------
    RiskSensitivityDisplay : How far an error in a measurement could move the risk.
    MarkerDistributionDisplay : Where the pregnancy lies among others.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal import LikelihoodRatioRiskModel
    >>> from sklearn_prenatal.plots import RiskExplanationDisplay
    >>> model = LikelihoodRatioRiskModel.from_published("fmf_combined")
    >>> patient = {"maternal_age": 35, "crl": 60, "nt": 2.4, "pappa_mom": 0.5, "free_bhcg_mom": 2}
    >>> display = RiskExplanationDisplay.from_estimator(model, pd.DataFrame([patient]))
    """

    def __init__(
        self,
        explanation: pd.DataFrame,
        *,
        cutoff: float | None = None,
        units: Mapping[str, str] | None = None,
    ) -> None:
        self.explanation = explanation
        self.cutoff = cutoff
        self.units = units

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: ArrayLike, *, condition: Hashable = None, ax: Axes | None = None
    ) -> Self:
        """Explain the single row of `X` with a fitted model or Pipeline, and plot that."""
        model, X, faults = inspect_steps(estimator, X)
        explanation = model.explain(X, condition, faults=faults)
        return cls(explanation, cutoff=model.cutoff_, units=assay_units(model)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        steps = _one_pregnancy(self.explanation, "risk")
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        text = describe_steps(steps, self.cutoff, self.units)
        ends, labels = _position(steps.loc[text.index, "risk"].to_numpy()), []
        for y, (name, value, ratio, risk) in enumerate(text.itertuples(index=False)):
            if y in (0, len(text) - 1):
                ax.plot(ends[y], y, "D", color=_NEUTRAL)
                labels.append(f"{name}, {value}\n{risk}" if value else f"{name}\n{risk}")
            else:
                length = ends[y] - ends[y - 1]
                colour = _RAISES if length > 0 else _LOWERS
                ax.barh(y, length, left=ends[y - 1], height=0.4, color=colour)
                effect = f"\N{MULTIPLICATION SIGN} {ratio}"
                labels.append(f"{name}\n{value}: {effect}" if value else f"{name}\n{effect}")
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

    See Also
    --------
    RiskExplanationDisplay : Each marker's effect on the risk.
    MarkerDistributionDisplay : Where the pregnancy lies among others.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal import LikelihoodRatioRiskModel
    >>> from sklearn_prenatal.plots import RiskSensitivityDisplay
    >>> model = LikelihoodRatioRiskModel.from_published("fmf_combined")
    >>> patient = {"maternal_age": 35, "crl": 60, "nt": 2.4, "pappa_mom": 0.5, "free_bhcg_mom": 2}
    >>> display = RiskSensitivityDisplay.from_estimator(model, pd.DataFrame([patient]))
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
        model, X, faults = inspect_steps(estimator, X)
        ranges = model.sensitivity(X, error, condition, faults=faults)
        return cls(ranges, cutoff=model.cutoff_).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ranges = _one_pregnancy(self.sensitivity, "estimate").dropna(subset="value")
        if ranges.empty:
            raise ValueError("This pregnancy has findings alone, and no measurement to vary.")
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        ranges = ranges.iloc[
            np.argsort(_position(ranges["lower"].values) - _position(ranges["upper"].values))
        ]
        low, middle, high = _position(ranges[["lower", "estimate", "upper"]].to_numpy()).T
        ax.barh(range(len(ranges)), middle - low, left=low, height=0.4, color=_LOWERS)
        ax.barh(range(len(ranges)), high - middle, left=middle, height=0.4, color=_RAISES)
        ax.axvline(middle[0], color=_NEUTRAL, lw=1, zorder=0)
        labels = []
        for name, row in ranges.iterrows():
            error = f"\N{PLUS-MINUS SIGN} {100 * row['error']:.3g}%"
            lower, upper = (risk_text(row[end], self.cutoff) for end in ("lower", "upper"))
            span = lower if lower == upper else f"{lower} to {upper}"
            labels.append(f"{title(name)} {error}\n{span}")
        _finish(ax, ranges, labels, self.cutoff)
        return self


class MarkerDistributionDisplay:
    """Each marker's distribution in each class, with one pregnancy's value marked.

    Parameters
    ----------
    distributions : DataFrame
        The result of ``LikelihoodRatioRiskModel.marker_distributions``.
    units : dict, optional
        Units by marker, as in ``{"pappa": "IU/L"}``. Those of NT, heart rate and MoMs are known.

    Attributes
    ----------
    axes_ : list of Axes
        One for each marker that was measured.
    figure_ : Figure
        Their figure.

    See Also
    --------
    RiskExplanationDisplay : Each marker's effect on the risk.
    RiskSensitivityDisplay : How far an error in a measurement could move the risk.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal import LikelihoodRatioRiskModel
    >>> from sklearn_prenatal.plots import MarkerDistributionDisplay
    >>> model = LikelihoodRatioRiskModel.from_published("fmf_combined")
    >>> patient = {"maternal_age": 35, "crl": 60, "nt": 2.4, "pappa_mom": 0.5, "free_bhcg_mom": 2}
    >>> display = MarkerDistributionDisplay.from_estimator(model, pd.DataFrame([patient]))
    """

    def __init__(
        self, distributions: pd.DataFrame, *, units: Mapping[str, str] | None = None
    ) -> None:
        self.distributions = distributions
        self.units = units

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: ArrayLike, *, ax: Sequence[Axes] | None = None
    ) -> Self:
        """Plot the distributions that a fitted model or Pipeline has for the single row of `X`."""
        model, X = final_step(estimator, X)
        return cls(model.marker_distributions(X), units=assay_units(model)).plot(ax)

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
            unit = unit_of(str(name), self.units)
            own.set_xlabel(literal(f"{title(name)} ({unit})" if unit else title(name)))
        self.axes_[0].legend(
            fontsize="small",
            ncols=2,
            loc="upper center",
            frameon=False,
            columnspacing=1,
            borderaxespad=0.2,
        )
        return self


def _draw_marker(ax: Axes, curves: pd.DataFrame) -> None:
    axis, patient = curves[["axis", "patient"]].iloc[0]
    classes = curves.groupby("condition", sort=False)
    for k, (condition, curve) in enumerate(classes):
        style: dict[str, Any] = {"color": f"C{k}", "label": literal(title(condition))}
        if axis == "binary":
            width = 0.8 / classes.ngroups
            ax.bar(curve["value"] - 0.4 + (k + 0.5) * width, curve["density"], width, **style)
        else:
            ax.plot(curve["value"], curve["density"], ls=_DASHES[k % len(_DASHES)], **style)
    tallest = 1.0 if axis == "binary" else curves["density"].max()
    ax.set_ylim(0, tallest / _UNDER_LEGEND)
    ax.axvline(patient, ymax=_UNDER_LEGEND, color="black", lw=2, label="This pregnancy")
    if axis == "binary":
        ax.set_xticks([0, 1], ["absent", "present"])
        ax.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])
        ax.set_ylabel("Pregnancies")
        return
    ax.set(ylabel="Relative frequency", yticks=[])
    if axis == "log":
        ax.set_xscale("log")
        low, high = ax.get_xlim()
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 150 else (1,)))
        ax.xaxis.set_major_formatter(lambda value, _: number_text(value))
        ax.xaxis.set_minor_formatter(NullFormatter())
