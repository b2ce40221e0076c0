"""Plots of the samples behind a placement-value ROC model: Ghosal and Chen's Figures 1, 2, 4, 5."""

from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.stats import gaussian_kde
from sklearn.base import BaseEstimator

from ..pipeline import final_step
from ..roc import samples_by_visit
from ._roc import BAND, MAX_CURVES, POINTS, evenly_ranked
from ._roc_labels import axis_label, marker_label


class PlannedVisitDisplay:
    """When each planned visit really took place, and the marker of cases and controls there.

    These are Figures 1 and 2 of Ghosal and Chen (2022). Where the real times spread widely, an
    analysis by planned visit understates the AUC of a growing marker.

    Parameters
    ----------
    samples : DataFrame
        The result of :func:`~sklearn_prenatal.roc.samples_by_visit`, of up to ten visits.

    Attributes
    ----------
    axes_ : ndarray of matplotlib Axes, of shape (2,)
        The densities of the real times, and the box plots of the marker.
    figure_ : matplotlib Figure

    See Also
    --------
    sklearn_prenatal.roc.binormal_roc_curve : The ROC curve at each planned visit.

    Examples
    --------
    >>> from sklearn_prenatal.datasets import make_roc_cohort
    >>> from sklearn_prenatal.plots import PlannedVisitDisplay
    >>> scans = make_roc_cohort(200, 50, random_state=0)
    >>> PlannedVisitDisplay.from_samples(scans, scans["case"]).axes_[1].get_ylabel()
    'Estimated fetal weight (g)'
    """

    def __init__(self, samples: pd.DataFrame) -> None:
        self.samples = samples

    @classmethod
    def from_samples(cls, X: ArrayLike, y: ArrayLike, *, ax: Any = None, **options: Any) -> Self:
        """Draw a cohort; `options` are those of :func:`~sklearn_prenatal.roc.samples_by_visit`."""
        return cls(samples_by_visit(X, y, **options)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on two axes, or on a new figure."""
        if (n_visits := self.samples.iloc[:, 0].nunique()) > MAX_CURVES:
            raise ValueError(f"One plot can tell {MAX_CURVES} visits apart, not {n_visits}.")
        self.axes_ = _two_axes(ax)
        self.figure_ = self.axes_[0].figure
        self._plot_times(self.axes_[0])
        self._plot_markers(self.axes_[1])
        return self

    def _plot_times(self, ax: Axes) -> None:
        planned, time = self.samples.columns[:2]
        for k, (visit, times) in enumerate(self.samples.groupby(planned)[time]):
            real = times.dropna()
            style: dict[str, Any] = {"color": f"C{k}", "label": f"{visit:g}"}
            if real.nunique() < 2:  # one time has no density
                ax.vlines(real.unique(), 0, 1, transform=ax.get_xaxis_transform(), **style)
                continue
            grid = np.linspace(real.min() - real.std(), real.max() + real.std(), 200)
            density = gaussian_kde(real)(grid)
            ax.plot(grid, density, **style)
            ax.fill_between(grid, density, color=f"C{k}", alpha=BAND, lw=0)
        ax.set(xlabel=axis_label(time), ylabel="Density", ylim=(0, None))
        _legend_above(ax, title=axis_label(planned), ncols=5)

    def _plot_markers(self, ax: Axes) -> None:
        planned, _, marker, case = self.samples.columns
        visits = self.samples.groupby(planned)
        for k, name in enumerate(["Controls", "Cases"]):
            ax.boxplot(
                [own.loc[own[case] == bool(k), marker] for _, own in visits],
                positions=np.arange(len(visits)) + 0.36 * (k - 0.5),
                widths=0.3,
                label=name,
                patch_artist=True,
                manage_ticks=False,
                boxprops={"facecolor": (f"C{k}", 0.5)},
                medianprops={"color": "black"},
                flierprops={"markersize": 3, "markeredgecolor": f"C{k}"},
            )
        ax.set_xticks(range(len(visits)), [f"{visit:g}" for visit, _ in visits])
        ax.set(xlabel=axis_label(planned), ylabel=axis_label(marker))
        _legend_above(ax, ncols=2)


class StageFitDisplay:
    """Each stage's samples against time, with its fitted median and range.

    Stage 1 shows the controls' markers in their own units, and Stage 2 the cases' placement values
    on the scale of the link. With :class:`StageResidualDisplay` these are Figures 4 and 5 of Ghosal
    and Chen (2022).

    Parameters
    ----------
    samples : DataFrame
        The result of :meth:`~sklearn_prenatal.PlacementValueROC.residuals`. Of more than 5,000
        in a stage, evenly spaced ranks are drawn, the extremes among them.
    ranges : DataFrame
        The result of :meth:`~sklearn_prenatal.PlacementValueROC.fitted_ranges`.
    xlabel : str, default="Time"
        The label of the time axes.
    ylabels : pair of str, default=("Marker", "Placement value")
        The label of each stage's values.
    level : float, default=0.95
        The share within `ranges`, for the legend.

    Attributes
    ----------
    axes_ : ndarray of matplotlib Axes, of shape (2,)
        One for each stage.
    figure_ : matplotlib Figure

    See Also
    --------
    StageResidualDisplay : The same samples, in SDs from the fit.

    Examples
    --------
    >>> from sklearn_prenatal import PlacementValueROC
    >>> from sklearn_prenatal.datasets import make_roc_cohort
    >>> from sklearn_prenatal.plots import StageFitDisplay
    >>> scans = make_roc_cohort(200, 50, random_state=0)
    >>> model = PlacementValueROC().fit(scans, scans["case"], scans["pregnancy_id"])
    >>> StageFitDisplay.from_estimator(model, scans, scans["case"]).axes_[1].get_ylabel()
    'Probit of the placement value'
    """

    def __init__(
        self,
        samples: pd.DataFrame,
        ranges: pd.DataFrame,
        *,
        xlabel: str = "Time",
        ylabels: tuple[str, str] = ("Marker", "Placement value"),
        level: float = 0.95,
    ) -> None:
        self.samples = samples
        self.ranges = ranges
        self.xlabel = xlabel
        self.ylabels = ylabels
        self.level = level

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: ArrayLike,
        y: ArrayLike,
        *,
        level: float = 0.95,
        ax: Any = None,
    ) -> Self:
        """Draw a fitted model, or a Pipeline that ends in one, with the samples of `X`."""
        model, X = final_step(estimator, X)
        samples, ranges = model.residuals(X, y), model.fitted_ranges(level)
        ylabels = marker_label(model), f"{model.link.capitalize()} of the placement value"
        xlabel = axis_label(model.time_name_)
        return cls(samples, ranges, xlabel=xlabel, ylabels=ylabels, level=level).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on two axes, or on a new figure."""
        self.axes_ = _two_axes(ax)
        self.figure_ = self.axes_[0].figure
        for k, (ax, whose) in enumerate(zip(self.axes_, ["Controls", "Cases"], strict=True)):
            shown, _ = evenly_ranked(self.samples[self.samples["stage"] == k + 1])
            fit, times = self.ranges.loc[k + 1], shown["time"]
            ax.set(xlabel=self.xlabel, ylabel=self.ylabels[k])
            if len(fit) == 1:  # without a time, the samples are spread out in the table's order
                times = shown["row"]
                fit = fit.iloc[[0, 0]].set_axis([times.min(), times.max()])
                ax.set_xlabel("Row of the table")
            ax.scatter(times, shown["observed"], color=f"C{k}", label=whose, **POINTS)
            ax.plot(fit["median"], "k", label="Fitted median")
            ax.plot(fit["lower"], "k--", lw=1, label=f"{100 * self.level:g}% range")
            ax.plot(fit["upper"], "k--", lw=1)
            _legend_above(ax, title=f"Stage {k + 1}", ncols=3, markerscale=2)
        return self


def _two_axes(ax: Any) -> np.ndarray:
    if ax is None:
        ax = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")[1]
    return np.reshape(ax, 2)


def _legend_above(ax: Axes, **options: Any) -> None:
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False, **options)
