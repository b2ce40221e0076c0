"""Plots of a placement-value ROC model."""

from typing import Any, Self, cast

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri
from sklearn.base import BaseEstimator

from ..pipeline import final_step, last_step
from ._base import axes, literal
from ._roc_labels import axis_label, marker_label, row_label

BAND = 0.2  # opacity
POINTS: dict[str, Any] = {"s": 6, "alpha": 0.5, "lw": 0}
MAX_CURVES = 10  # matplotlib's colours repeat from here on
_MAX_POINTS = 5000


def evenly_ranked(samples: pd.DataFrame) -> tuple[pd.DataFrame, NDArray]:
    """Thin a stage's samples by the rank of their residuals, and give their normal quantiles."""
    n = len(samples)
    ranks = np.linspace(0, n - 1, min(n, _MAX_POINTS)).round().astype(int)
    return samples.sort_values("residual").iloc[ranks], ndtri((ranks + 0.5) / n)


def _draw_band(ax: Axes, table: pd.DataFrame, name: str | None, categorical: bool) -> Line2D:
    """Draw the ``mean``, ``lower`` and ``upper`` of a table against its index of times."""
    table, label = table.sort_index(), name and literal(name)
    (line,) = ax.plot(table["mean"], "o" if categorical else "-", label=label)
    band = table.index, table["lower"], table["upper"]
    if categorical:
        ax.vlines(*band, color=line.get_color())
    else:
        ax.fill_between(*band, color=line.get_color(), alpha=BAND, lw=0)
    ax.set_xlabel(axis_label(table.index.name))
    if label:
        ax.legend()
    return line


class ROCByTimeDisplay:
    """ROC curves at chosen times, with their credible bands.

    Parameters
    ----------
    curves : DataFrame
        The result of :meth:`~sklearn_prenatal.PlacementValueROC.roc_curve` or of
        :func:`~sklearn_prenatal.roc.binormal_roc_curve`, of up to ten curves.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    lines_ : list of matplotlib Line2D
        The curves.

    See Also
    --------
    AUCByTimeDisplay : The area under the curve at every time.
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
        if len(rows) > MAX_CURVES:
            raise ValueError(f"One plot can tell {MAX_CURVES} curves apart, not {len(rows)}.")
        self.ax_ = ax = axes(ax)
        self.figure_, self.lines_ = ax.figure, []
        for code, row in enumerate(rows):
            curve = self.curves[codes == code].sort_index(level="fpr")
            fpr = curve.index.get_level_values("fpr")
            label = row_label(self.curves.index.names[:-1], row)
            (line,) = ax.plot(fpr, curve["mean"], label=label)
            ax.fill_between(
                fpr, curve["lower"], curve["upper"], color=line.get_color(), alpha=BAND, lw=0
            )
            self.lines_.append(line)
        ax.plot([0, 1], [0, 1], ":", color="grey")
        ax.set(xlabel="False-positive rate (1 - specificity)", ylabel="Sensitivity", aspect="equal")
        legend = ax.legend(loc="lower right")
        cast(Figure, ax.get_figure(root=True)).draw_without_rendering()
        box = legend.get_window_extent().transformed(ax.transData.inverted())
        beside = self.curves.index.get_level_values("fpr") >= box.x0
        if box.y1 > self.curves["lower"][beside].min():  # it would hide a curve
            ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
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

    See Also
    --------
    ROCByTimeDisplay : The whole curve at chosen times.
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
        self.line_ = _draw_band(ax, self.auc, self.name, self.categorical)
        ax.axhline(0.5, ls=":", color="grey")
        ax.set_ylabel("Area under the ROC curve")
        return self


class AUCDifferenceDisplay:
    """The difference between two markers' AUCs against time, with its confidence band.

    Parameters
    ----------
    difference : DataFrame
        The result of :func:`~sklearn_prenatal.roc.auc_difference`, indexed by numeric times.
    names : pair of str, default=("first marker", "second marker")
        What was compared.
    categorical : bool, default=False
        Draw points with error bars, in place of a line.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    line_ : matplotlib Line2D
        The difference.

    See Also
    --------
    AUCByTimeDisplay : Either marker's own AUC.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal.plots import AUCDifferenceDisplay
    >>> table = pd.DataFrame({"mean": [0.0, 0.1], "lower": -0.1, "upper": 0.2}, index=[20, 36])
    >>> AUCDifferenceDisplay(table, names=("EFW", "AC")).plot().ax_.get_ylabel()
    'AUC of EFW minus AUC of AC'
    """

    def __init__(
        self,
        difference: pd.DataFrame,
        *,
        names: tuple[str, str] = ("first marker", "second marker"),
        categorical: bool = False,
    ) -> None:
        self.difference = difference
        self.names = names
        self.categorical = categorical

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        self.line_ = _draw_band(ax, self.difference, None, self.categorical)
        ax.axhline(0, ls=":", color="grey")
        first, second = self.names
        ax.set_ylabel(literal(f"AUC of {first} minus AUC of {second}"))
        return self


class ThresholdByTimeDisplay:
    """A marker's cut-off against time, with its credible band.

    Parameters
    ----------
    thresholds : DataFrame
        The result of :meth:`~sklearn_prenatal.PlacementValueROC.threshold_by_time`.
    ylabel : str, default="Cut-off"
        The marker and its unit.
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

    See Also
    --------
    AUCByTimeDisplay : How well the marker does at each time.

    Examples
    --------
    >>> from sklearn_prenatal import PlacementValueROC
    >>> from sklearn_prenatal.datasets import make_roc_cohort
    >>> from sklearn_prenatal.plots import ThresholdByTimeDisplay
    >>> scans = make_roc_cohort(200, 50, random_state=0)
    >>> model = PlacementValueROC().fit(scans, scans["case"], scans["pregnancy_id"])
    >>> ThresholdByTimeDisplay.from_estimator(model, specificity=0.9).line_.get_label()
    'Cut-off for 90% specificity'
    """

    def __init__(
        self,
        thresholds: pd.DataFrame,
        *,
        ylabel: str = "Cut-off",
        name: str | None = None,
        categorical: bool = False,
    ) -> None:
        self.thresholds = thresholds
        self.ylabel = ylabel
        self.name = name
        self.categorical = categorical

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        specificity: float | None = None,
        level: float = 0.95,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted model's cut-off for a `specificity`, or by default Youden's."""
        model = last_step(estimator)
        table, name = model.threshold_by_time(specificity, level=level), "Youden's cut-off"
        if specificity is not None:
            name = f"Cut-off for {100 * specificity:g}% specificity"
        options = {"name": name, "categorical": model.categorical_time}
        return cls(table, ylabel=marker_label(model), **options).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        self.line_ = _draw_band(ax, self.thresholds, self.name, self.categorical)
        ax.set_ylabel(self.ylabel)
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

    See Also
    --------
    StageFitDisplay : Each stage's fit on the scale of the data.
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
        return cls(model.residuals(X, y), time=model.time_name_ or "No time").plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on four axes, or on a new figure."""
        if ax is None:
            ax = plt.subplots(2, 2, sharey="row", figsize=(8, 6), layout="constrained")[1]
        self.axes_ = np.reshape(ax, (2, 2))
        self.figure_ = self.axes_[0, 0].figure
        for stage, (by_time, by_rank) in enumerate(self.axes_, start=1):
            shown, quantiles = evenly_ranked(self.residuals[self.residuals["stage"] == stage])
            by_time.scatter(shown["time"], shown["residual"], **POINTS)
            by_time.axhline(0, color="grey", lw=1)
            whose = "Stage 1: controls" if stage == 1 else "Stage 2: cases"
            by_time.set(xlabel=axis_label(self.time), ylabel="Residual (SDs)", title=whose)
            by_rank.scatter(quantiles, shown["residual"], **POINTS)
            by_rank.axline((0, 0), slope=1, color="grey", lw=1)
            by_rank.set(xlabel="Normal quantile")
        return self
