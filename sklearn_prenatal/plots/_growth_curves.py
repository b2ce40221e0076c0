"""Fetuses' growth curves, with their predicted birth weights."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri
from sklearn.base import BaseEstimator

from .._warnings import warn
from ..exceptions import FallbackWarning
from ..fetal._chart_model import as_chart
from ..fetal._records import read_records, read_weights
from ..pipeline import final_step
from ..standards import GrowthChart
from ..standards._catalogue import title_of
from ..tables import read_target
from ._base import literal

MAX_PANELS = 24
_TERM = 40.0


class GrowthCurveDisplay:
    """One panel per fetus: its scans, its curve and its birth weight, over a chart's centiles.

    Parameters
    ----------
    scans : list of DataFrame
        For each fetus, the columns `ga` and `efw`, and perhaps `centile`.
    curves : list of DataFrame
        For each fetus, the columns `ga`, `estimate`, `lower` and `upper`.
    births : DataFrame
        One row per fetus, with the columns `ga_delivery` (NaN where unknown), `estimate`,
        `lower`, `upper` and `real` (NaN where unknown). Its index gives the titles.
    level : float, default=0.9
        Of the intervals.
    centiles : DataFrame, optional
        The lines behind the curves: grams by age, with one column per centile. The columns' `name`
        is the chart's.

    Attributes
    ----------
    axes_ : ndarray of matplotlib Axes
        The panels.
    figure_ : matplotlib Figure
        The figure that holds the panels.

    See Also
    --------
    sklearn_prenatal.MixedEffectsBirthWeight : The model whose curves are drawn.

    Examples
    --------
    >>> from sklearn_prenatal import EFWTransformer, MixedEffectsBirthWeight, pivot_scans
    >>> from sklearn_prenatal.datasets import make_fetal_growth
    >>> from sklearn_prenatal.plots import GrowthCurveDisplay
    >>> table = pivot_scans(make_fetal_growth(100, random_state=0), id="pregnancy_id")
    >>> y = table.pop("birth_weight_g")
    >>> X = EFWTransformer().fit_transform(table)
    >>> model = MixedEffectsBirthWeight().fit(X, y)
    >>> len(GrowthCurveDisplay.from_estimator(model, X[:2], y[:2]).axes_)
    2
    """

    def __init__(
        self,
        scans: list[pd.DataFrame],
        curves: list[pd.DataFrame],
        births: pd.DataFrame,
        level: float = 0.9,
        centiles: pd.DataFrame | None = None,
    ) -> None:
        self.scans = scans
        self.curves = curves
        self.births = births
        self.level = level
        self.centiles = centiles

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Any,
        y: ArrayLike | None = None,
        *,
        level: float = 0.9,
        chart: str | GrowthChart | None = None,
        centiles: Sequence[float] = (3, 10, 50, 90, 97),
        axes: ArrayLike | None = None,
    ) -> Self:
        """Draw the pregnancies in `X`, at most 24, with their real birth weights `y` if given.

        `estimator` is a fitted :class:`~sklearn_prenatal.MixedEffectsBirthWeight`, or a Pipeline
        or search that ends in one. The `centiles` are those of `chart`: by default the model's own,
        or else ``"fmf_2018"``. `axes` has one matplotlib Axes per pregnancy.
        """
        if len(X) > MAX_PANELS:
            raise ValueError(f"At most {MAX_PANELS} pregnancies can be drawn, not {len(X)}.")
        model, X = final_step(estimator, X)
        table = read_weights(model, X)
        records = read_records(table, [])
        dates = records.delivery
        real = np.nan if y is None else read_target(y, table, "birth_weight", ga_delivery=dates)
        lower, upper = model.predict_interval(X, level).T
        births = pd.DataFrame(
            {
                "ga_delivery": dates,
                "estimate": model.predict(X),
                "lower": lower,
                "upper": upper,
                "real": real,
            },
            index=table.frame.index,
        )
        ages = np.linspace(model.age_range_[0], model.age_range_[1], 120)
        means, sds = model.predict_curve(X, ages, return_std=True)
        reaches = ndtri((1 + level) / 2) * sds
        ends = np.nan_to_num(dates, nan=_TERM)
        curves = [
            pd.DataFrame(
                {"ga": ages, "estimate": mean, "lower": mean - reach, "upper": mean + reach}
            )[ages <= end]
            for mean, reach, end in zip(means, reaches, ends, strict=True)
        ]
        scans = [
            pd.DataFrame({"ga": ga, "efw": efw}).dropna()
            for ga, efw in zip(records.ages.T, records.grams.T, strict=True)
        ]
        is_chosen, chart = chart is not None, as_chart(chart or model.chart or "fmf_2018")
        try:
            chart.check_formula(table)
        except ValueError as mismatch:
            if is_chosen:
                raise
            warn(f"No centiles are drawn. {mismatch}", FallbackWarning)
            return cls(scans, curves, births, level).plot(axes)
        for scan in scans:
            scan["centile"] = 100 * ndtr(chart.to_z(scan["efw"], scan["ga"]))
        first, last = np.clip(chart.ga_range, ages[0], ages[-1])
        weeks = np.linspace(first, last, 120)
        names = pd.Index(centiles, name=None if chart.name == "table" else title_of(chart.name))
        lines = pd.DataFrame(chart.cutoff(centiles, weeks[:, None]), weeks, names)
        return cls(scans, curves, births, level, lines).plot(axes)

    def plot(self, axes: ArrayLike | None = None) -> Self:
        """Draw on `axes`, one per fetus, or on a new figure."""
        self.axes_ = self._panels() if axes is None else np.ravel(axes)
        self.figure_ = self.axes_[0].figure
        for ax, scans, curve, (name, birth) in zip(
            self.axes_, self.scans, self.curves, self.births.iterrows(), strict=True
        ):
            ax.fill_between(curve["ga"], curve["lower"], curve["upper"], alpha=0.25, linewidth=0)
            ax.plot(curve["ga"], curve["estimate"], label="Curve of the scans")
            ax.plot(scans["ga"], scans["efw"], "o", color="C0", markersize=4, label="Scan")
            if "centile" in scans:
                _label_scans(ax, scans.dropna())
            self._draw_birth(ax, birth)
            if self.centiles is not None and not self.centiles.empty:
                _draw_centiles(ax, self.centiles)
            ax.set_title(literal(name), fontsize="medium")
        self.axes_[0].legend(fontsize="small", frameon=False, loc="upper left")
        return self

    def _panels(self) -> NDArray:
        n_columns = min(len(self.births), 3)
        n_rows = -(-len(self.births) // n_columns)
        size = (max(3.6 * n_columns, 5), 3.1 * n_rows + 0.5)
        figure = plt.figure(figsize=size, layout="constrained")
        figure.supxlabel("Gestational age (weeks)", fontsize="medium")
        figure.supylabel("Weight (g)", fontsize="medium")
        first = figure.add_subplot(n_rows, n_columns, 1)
        others = [
            figure.add_subplot(n_rows, n_columns, place, sharex=first, sharey=first)
            for place in range(2, len(self.births) + 1)
        ]
        return np.array([first, *others])

    def _draw_birth(self, ax: Axes, birth: pd.Series) -> None:
        is_dated = not np.isnan(birth["ga_delivery"])
        age = birth["ga_delivery"] if is_dated else _TERM
        label = f"Forecast, {self.level:.0%} interval"
        ax.vlines(age, birth["lower"], birth["upper"], color="C1", linewidth=2, label=label)
        ax.plot(age, birth["estimate"], "_", color="C1", markersize=10, markeredgewidth=2)
        if not np.isnan(birth["real"]):
            ax.plot(age, birth["real"], "x", color="black", label="Real birth weight")
        if not is_dated:
            note = "Date of birth unknown"
            ax.text(0.97, 0.04, note, fontsize="small", ha="right", transform=ax.transAxes)


def _label_scans(ax: Axes, scans: pd.DataFrame) -> None:
    """Write each scan's centile beside it: where the lines crowd, the eye cannot tell it."""
    style: dict[str, Any] = {"textcoords": "offset points", "fontsize": "x-small", "color": "C0"}
    for ga, efw, centile in scans[["ga", "efw", "centile"]].to_numpy():
        text = "<p1" if centile < 1 else ">p99" if centile > 99 else f"p{centile:.0f}"
        ax.annotate(text, (ga, efw), (-2, 4), ha="right", **style)


def _draw_centiles(ax: Axes, centiles: pd.DataFrame) -> None:
    lines = ax.plot(centiles.index, centiles.to_numpy(), color="0.7", linewidth=0.7, zorder=0)
    lines[0].set_label(literal(fill(f"Centiles of {centiles.columns.name or 'the chart'}", 24)))
    for centile, grams in centiles.iloc[-1].dropna().items():
        end = centiles.index[-1], grams
        ax.text(*end, f" p{centile:g}", color="0.4", fontsize="x-small", va="center")
    ax.set_xmargin(0.1)
