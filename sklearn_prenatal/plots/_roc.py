"""Plots of a placement-value ROC model."""

from collections.abc import Sequence
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import BaseEstimator

from ..pipeline import final_step, last_step
from ._base import axes, literal

_BAND = 0.2  # opacity
_MAX_CURVES = 10  # matplotlib's colours repeat from here on
_MAX_POINTS = 5000


def _time_label(time: object) -> str:
    return "Gestational age (weeks)" if time == "ga" else literal(time)


def _row_label(names: Sequence[Any], row: Any) -> str:
    values = row if isinstance(row, tuple) else (row,)
    texts = (f"{value:g}" if isinstance(value, float) else str(value) for value in values)
    pairs = zip(names, texts, strict=True)
    return literal(", ".join(f"{name} = {text}" if name else text for name, text in pairs))


class ROCByTimeDisplay:
    """ROC curves at chosen times, with their credible bands.

    Parameters
    ----------
    curves : DataFrame
        The result of :meth:`~sklearn_prenatal.PlacementValueROC.roc_curve`, of up to ten curves.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    lines_ : list of matplotlib Line2D
        The curves.
    """

    def __init__(self, curves: pd.DataFrame) -> None:
        self.curves = curves

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        at: Any = None,
        *,
        level: float = 0.95,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted model's curves; `at` and `level` are as for its ``auc``."""
        fpr = np.linspace(0, 1, 81) ** 2  # the curves are steepest near 0
        return cls(last_step(estimator).roc_curve(at, fpr, level=level)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        codes, rows = self.curves.index.droplevel("fpr").factorize()
        if len(rows) > _MAX_CURVES:
            raise ValueError(f"One plot can tell {_MAX_CURVES} curves apart, not {len(rows)}.")
        self.ax_ = ax = axes(ax)
        self.figure_, self.lines_ = ax.figure, []
        for code, row in enumerate(rows):
            curve = self.curves[codes == code].sort_index(level="fpr")
            fpr = curve.index.get_level_values("fpr")
            label = _row_label(self.curves.index.names[:-1], row)
            (line,) = ax.plot(fpr, curve["mean"], label=label)
            ax.fill_between(
                fpr, curve["lower"], curve["upper"], color=line.get_color(), alpha=_BAND, lw=0
            )
            self.lines_.append(line)
        ax.plot([0, 1], [0, 1], ":", color="grey")
        ax.set(xlabel="False-positive rate", ylabel="Sensitivity", aspect="equal")
        ax.legend(loc="lower right")
        return self


class AUCByTimeDisplay:
    """The AUC against time, with its credible band.

    Parameters
    ----------
    auc : DataFrame
        The result of :meth:`~sklearn_prenatal.PlacementValueROC.auc`, indexed by numeric times.
    name : str, optional
        The legend's entry.
    categorical : bool, default=False
        Draw points with error bars, in place of a line.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    line_ : matplotlib Line2D
        The posterior mean.
    """

    def __init__(
        self, auc: pd.DataFrame, *, name: str | None = None, categorical: bool = False
    ) -> None:
        self.auc = auc
        self.name = name
        self.categorical = categorical

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        covariates: dict[str, Any] | None = None,
        level: float = 0.95,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted model's AUC over the cases' times.

        Parameters
        ----------
        estimator : estimator
            A PlacementValueROC, or a Pipeline or search that ends in one.
        covariates : dict, optional
            A value for each of Stage 2's covariates; by default the cases' average.
        level : float, default=0.95
            The probability within the band.
        name : str, optional
            The legend's entry.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        AUCByTimeDisplay
        """
        model = last_step(estimator)
        auc = model.auc_by_time(covariates, level=level)
        return cls(auc, name=name, categorical=model.categorical_time).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        auc, label = self.auc.sort_index(), self.name and literal(self.name)
        (self.line_,) = ax.plot(auc["mean"], "o" if self.categorical else "-", label=label)
        band, color = (auc.index, auc["lower"], auc["upper"]), self.line_.get_color()
        if self.categorical:
            ax.vlines(*band, color=color)
        else:
            ax.fill_between(*band, color=color, alpha=_BAND, lw=0)
        ax.axhline(0.5, ls=":", color="grey")
        ax.set(xlabel=_time_label(auc.index.name), ylabel="AUC")
        if label:
            ax.legend()
        return self


class StageResidualDisplay:
    """Each stage's residuals against time, and against the normal quantiles.

    Parameters
    ----------
    residuals : DataFrame
        The result of :meth:`~sklearn_prenatal.PlacementValueROC.residuals`. Of more than 5,000
        in a stage, evenly spaced ranks are drawn, the extremes among them.
    time : str, default="ga"
        The name of the time.

    Attributes
    ----------
    axes_ : ndarray of matplotlib Axes, of shape (2, 2)
        A row for each stage.
    figure_ : matplotlib Figure
    """

    def __init__(self, residuals: pd.DataFrame, *, time: str = "ga") -> None:
        self.residuals = residuals
        self.time = time

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, X: ArrayLike, y: ArrayLike, *, ax: Any = None
    ) -> Self:
        """Draw the residuals of a fitted model, or of a Pipeline that ends in one."""
        model, X = final_step(estimator, X)
        return cls(model.residuals(X, y), time=model.time or "No time").plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on four axes, or on a new figure."""
        if ax is None:
            ax = plt.subplots(2, 2, sharey="row", figsize=(8, 6), layout="constrained")[1]
        self.axes_ = np.reshape(ax, (2, 2))
        self.figure_ = self.axes_[0, 0].figure
        for stage, (by_time, by_rank) in enumerate(self.axes_, start=1):
            own = self.residuals[self.residuals["stage"] == stage].sort_values("residual")
            ranks = np.linspace(0, len(own) - 1, min(len(own), _MAX_POINTS)).round().astype(int)
            shown, style = own.iloc[ranks], {"s": 6, "alpha": 0.5, "lw": 0}
            by_time.scatter(shown["time"], shown["residual"], **style)
            by_time.axhline(0, color="grey", lw=1)
            whose = "Stage 1: controls" if stage == 1 else "Stage 2: cases"
            by_time.set(xlabel=_time_label(self.time), ylabel="Residual (SDs)", title=whose)
            by_rank.scatter(ndtri((ranks + 0.5) / len(own)), shown["residual"], **style)
            by_rank.axline((0, 0), slope=1, color="grey", lw=1)
            by_rank.set(xlabel="Normal quantile")
        return self
