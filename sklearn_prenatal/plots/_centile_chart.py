"""Growth on a centile chart."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import isotonic_regression
from sklearn.utils.validation import check_is_fitted

from ..pipeline import final_step, last_step
from ..standards import CentileTransformer, GrowthChart
from ..standards._arguments import age_of
from ..standards._catalogue import title_of
from ..tables import MEASURES, AgeFormat, Table, parse_sex
from ._base import axes, literal

_CENTILES = (3, 10, 50, 90, 97)
_MAX_LABELLED = 8
_STEPS = 8  # line segments between two visits
_GREY = "0.35"
_LABEL_POINTS = 9
_LEADER = {"arrowstyle": "-", "color": "0.7", "linewidth": 0.5, "relpos": (0, 0.5), "patchA": None}
_MEASURE_NAMES = {
    "efw": "Estimated fetal weight",
    "bpd": "Biparietal diameter",
    "ofd": "Occipitofrontal diameter",
    "hc": "Head circumference",
    "ac": "Abdominal circumference",
    "fl": "Femur length",
    "hl": "Humerus length",
    "mad": "Mean abdominal diameter",
    "apad": "Anteroposterior abdominal diameter",
    "tad": "Transverse abdominal diameter",
    "ttd": "Transverse trunk diameter",
    "fta": "Fetal trunk area",
    "crl": "Crown-rump length",
    "nt": "Nuchal translucency",
    "ua_pi": "Umbilical artery pulsatility index",
    "ua_ri": "Umbilical artery resistance index",
    "ua_sd": "Umbilical artery systolic/diastolic ratio",
    "mca_pi": "Middle cerebral artery pulsatility index",
    "cpr": "Cerebroplacental ratio",
    "uta_pi": "Mean uterine artery pulsatility index",
    "birth_weight": "Birth weight",
    "birth_length": "Length at birth",
    "birth_hc": "Head circumference at birth",
}


class CentileChartDisplay:
    """A chart's centile curves, with each pregnancy's sizes joined by a line.

    Use :meth:`from_chart` or :meth:`from_estimator`.

    Parameters
    ----------
    curves : DataFrame
        Sizes, indexed by weeks, with one column per centile.
    ga, sizes : DataFrame, optional
        Ages and sizes, with one row per pregnancy and one column per visit.
    measure : str, default="efw"
        What is charted.
    title : str, optional
        The chart's name.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    lines_ : list of matplotlib Line2D
        The centile curves.

    See Also
    --------
    sklearn_prenatal.standards.GrowthChart : The same centiles as numbers.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal.plots import CentileChartDisplay
    >>> X = pd.DataFrame({"ga_1": [24], "efw_1": [650], "ga_2": [34], "efw_2": [1900]})
    >>> len(CentileChartDisplay.from_chart("who_2017", X).lines_)
    5
    """

    def __init__(
        self,
        curves: pd.DataFrame,
        ga: pd.DataFrame | None = None,
        sizes: pd.DataFrame | None = None,
        *,
        measure: str = "efw",
        title: str | None = None,
    ) -> None:
        self.curves = curves
        self.ga = ga
        self.sizes = sizes
        self.measure = measure
        self.title = title

    @classmethod
    def from_chart(
        cls,
        chart: str | GrowthChart,
        X: ArrayLike | None = None,
        *,
        measure: str | None = None,
        sex: str | None = None,
        centiles: Sequence[float] = _CENTILES,
        unit: str = "mm",
        columns: Mapping[str, str | None] | None = None,
        ga_format: AgeFormat = "auto",
        ax: Axes | None = None,
    ) -> Self:
        """Draw a chart and, if given, the pregnancies of a table.

        Parameters
        ----------
        chart : str or GrowthChart
            The chart, or the name of a published one.
        X : DataFrame, optional
            One row per pregnancy. Up to eight are labelled by their index.
        measure : str, optional
            What to draw from a named chart, such as ``"ac"``; by default its weight.
        sex : {"male", "female"}, optional
            Whose curves to draw. By default, those of the sex that all of `X` shares, and
            otherwise the pooled curves, or the mean of both where there are none.
        centiles : list of float, default=(3, 10, 50, 90, 97)
            The curves to draw.
        unit, columns, ga_format : optional
            How to read `X`, as for :class:`~sklearn_prenatal.standards.CentileTransformer`.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        CentileChartDisplay
        """
        if isinstance(chart, str):
            chart = GrowthChart(chart, measure)
        elif measure not in (None, chart.measure):
            raise ValueError(f"{chart!r} is no chart of {measure!r}. Leave measure out.")
        ga_format = chart.ga_format if ga_format == "auto" else ga_format
        if any(len(np.unique(option)) > 1 for option in chart.options.values()):
            raise ValueError(
                "One plot shows one set of curves: its pregnancies must share each option."
            )
        male, ga, sizes = parse_sex(sex, chart.sex_codes), None, None  # type: ignore[arg-type]
        if X is not None:
            table = Table(X, columns=columns, unit=unit, ga_format=ga_format)
            if sex is None and chart.uses_sex:
                table.refuse_near_misses(["sex"])
            chart.check_formula(table)
            read = table.read([age_of(chart.measure), chart.measure])
            ga, sizes = (pd.DataFrame(values, table.frame.index) for values in read.values())
            if sex is None and chart.uses_sex and table.has("sex"):
                sexes = np.unique(parse_sex(table.column("sex"), chart.sex_codes))
                male = sexes[0] if len(sexes) == 1 else male
        weeks = np.linspace(*chart.ga_range, round(7 * np.ptp(chart.ga_range)) + 1)
        # The last axis is left to options that hold one value per pregnancy.
        grid = np.reshape(centiles, (-1, 1)), weeks[:, None, None]
        whose = {0.0: "girls", 1.0: "boys"}.get(float(male)) if chart.uses_sex else None
        if chart.needs_sex and whose is None:
            values = (chart.cutoff(*grid, 0) + chart.cutoff(*grid, 1)) / 2
            whose = "mean of boys and girls"
        else:
            values = chart.cutoff(*grid, male)
        title = ", ".join(
            filter(None, [title_of(chart.name) if chart.name != "table" else None, whose])
        )
        curves = pd.DataFrame(values[..., 0], weeks, list(centiles))
        return cls(curves, ga, sizes, measure=chart.measure, title=title).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: CentileTransformer,
        X: ArrayLike | None = None,
        *,
        measure: str | None = None,
        **options: Any,
    ) -> Self:
        """Draw the chart of a fitted :class:`~sklearn_prenatal.standards.CentileTransformer`.

        It may end a Pipeline. `measure` is by default the first that it scores. `X` is the input,
        and `options` are `sex`, `centiles` and `ax`, as for :meth:`from_chart`.
        """
        estimator, X = (last_step(estimator), X) if X is None else final_step(estimator, X)
        check_is_fitted(estimator)
        reading = {name: getattr(estimator, name) for name in ("unit", "columns", "ga_format")}
        return cls.from_chart(estimator.get_chart(measure, X), X, **reading, **options)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = axes(ax)
        self.lines_ = []
        for centile, curve in self.curves.items():
            width = 1.4 if centile == 50 else 0.8
            self.lines_ += ax.plot(curve.index, curve, color=_GREY, linewidth=width, zorder=3)
        edges = self.curves.min(axis=1), self.curves.max(axis=1)
        ax.fill_between(self.curves.index, *edges, color="0.93", linewidth=0, zorder=0)
        if self.ga is not None and self.sizes is not None:
            _draw_pregnancies(ax, self.ga, self.sizes, self.curves.median(axis=1))
        age = "Gestational age" if age_of(self.measure) == "ga" else "Gestational age at birth"
        ax.set(xlabel=f"{age} (weeks)", ylabel=_axis_label(self.measure))
        ax.set_title(literal(self.title or ""))
        ax.margins(x=0.01)
        ax.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 4, 10], integer=True))
        ax.spines[["top", "right"]].set_visible(False)
        _label_centiles(ax, self.curves.iloc[-1].dropna().sort_values(), self.curves.index[-1])
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _axis_label(measure: str) -> str:
    if measure not in MEASURES:
        return literal(measure)
    name, unit = _MEASURE_NAMES[measure], next(iter(MEASURES[measure].units))
    return f"{name} ({unit.replace('2', '²')})" if unit else name


def _ordinal(centile: Any) -> str:
    text = f"{centile:g}"
    if text in ("11", "12", "13"):
        return f"{text}th"
    return text + {"1": "st", "2": "nd", "3": "rd"}.get(text[-1], "th")


def _label_centiles(ax: Axes, ends: pd.Series, age: float) -> None:
    """Name the curves in the right margin, moving the names no more than keeps them apart."""
    bottom, top = ax.get_ylim()
    points_high = ax.get_window_extent().height * 72 / ax.figure.dpi
    steps = np.arange(len(ends)) * 1.25 * _LABEL_POINTS * (top - bottom) / points_high
    heights = np.maximum(isotonic_regression(ends.to_numpy() - steps).x, bottom) + steps
    for (centile, end), height in zip(ends.items(), heights, strict=True):
        ax.annotate(
            _ordinal(centile),
            (age, end),
            (1.03, height),
            textcoords=ax.get_yaxis_transform(),
            arrowprops=_LEADER,
            fontsize=_LABEL_POINTS,
            color=_GREY,
            va="center",
        )


def _add_legend(ax: Axes, names: pd.Index, is_rising: bool) -> None:
    """Name the pregnancies above a rising chart's low end, or in room made above any other."""
    n_columns = 1 if is_rising else 3
    if not is_rising:
        bottom, top = ax.get_ylim()
        ax.set_ylim(top=top + 0.08 * (top - bottom) * np.ceil(len(names) / n_columns))
    ax.legend(loc="upper left", ncols=n_columns, frameon=False, fontsize=_LABEL_POINTS)


def _draw_pregnancies(ax: Axes, ga: pd.DataFrame, sizes: pd.DataFrame, curve: pd.Series) -> None:
    points = np.stack([ga.to_numpy(float), sizes.to_numpy(float)], axis=-1)
    points[np.isnan(points).any(axis=-1)] = np.nan
    # Missed visits sort last, so that they leave no gap in a line.
    points = np.take_along_axis(points, np.argsort(points[..., :1], axis=1), axis=1)
    paths = _bend_like(curve.dropna(), points)
    if len(points) > _MAX_LABELLED:
        alpha = max(0.1, min(0.6, 8 / np.sqrt(len(points))))
        ax.add_collection(LineCollection(list(paths), color="C0", linewidth=0.5, alpha=alpha / 2))
        ax.plot(*points.reshape(-1, 2).T, ".", color="C0", markersize=3, alpha=alpha)
    elif not np.isnan(points).all():
        style: dict[str, Any] = {"marker": "o", "markersize": 4, "markevery": _STEPS, "zorder": 4}
        for name, path in zip(ga.index, paths, strict=True):
            if np.isnan(path).all():
                continue
            label = f"Pregnancy {name}" if isinstance(name, Integral) else literal(name)
            ax.plot(*path.T, label=label, **style)
        if len(points) > 1 or not isinstance(ga.index, pd.RangeIndex):
            _add_legend(ax, ga.index, is_rising=curve.max() > 2 * curve.dropna().iloc[0])


def _bend_like(curve: pd.Series, points: NDArray) -> NDArray:
    """Join points in the shape of `curve`: a straight line would seem to cross centiles."""
    x, y = np.log(curve.index), np.log(curve)
    trend = np.polynomial.Polynomial.fit(x, y, min(2, len(curve) - 1))

    def shape(ages: NDArray) -> NDArray:  # the trend carries the curve on beyond its ends
        return trend(ages) + np.interp(ages, x, y - trend(x))

    gaps = np.log(points)
    gaps[..., 1] -= shape(gaps[..., 0])
    along = np.arange((points.shape[1] - 1) * _STEPS + 1) / _STEPS
    before, after = gaps[:, np.floor(along).astype(int)], gaps[:, np.ceil(along).astype(int)]
    paths = before + (along % 1)[:, None] * (after - before)
    paths[..., 1] += shape(paths[..., 0])
    return np.exp(paths)
