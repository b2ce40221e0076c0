"""Estimated against reference gestational age (Hawken et al. 2021, Figures 2 and 3)."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from .._validation import SHARE, one_of
from ..metrics._gestational_age import error_rows, read_ages
from ._base import axes, literal

_MOST_POINTS = 20_000
_AGE_LABELS = {
    "reference": "Reference gestational age (weeks)",
    "estimate": "Estimated gestational age (weeks)",
}


def _legend_above_the_data(
    ax: Axes, highest: float, location: Literal["upper left", "upper right"]
) -> None:
    """Raise the top of `ax` until its legend, one line per entry, clears the value `highest`."""
    legend = ax.legend(loc=location, fontsize="small", frameon=False)
    share = min(legend.get_window_extent().height / ax.get_window_extent().height + 0.04, 0.6)
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, max(top, bottom + (highest - bottom) / (1 - share)), auto=None)


class _AgeDisplay:
    """Pairs of ages, and the two ways to get them."""

    def __init__(self, y_true: NDArray, y_pred: NDArray, *, name: str | None = None) -> None:
        self.y_true = y_true
        self.y_pred = y_pred
        self.name = name

    def plot(self, ax: Axes | None = None) -> Self:
        raise NotImplementedError

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        name: str | None = None,
        completed_weeks: bool | str = "auto",
        ga_format: str = "auto",
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Plot ages, read as by ``metrics.gestational_age_report``; `options` go to `plot`."""
        truth, estimate, _ = read_ages(y_true, y_pred, completed_weeks, ga_format)
        return cls(truth, estimate, name=name).plot(ax, **options)

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, X: Any, y: ArrayLike, **options: Any) -> Self:
        """Plot a fitted model's estimates; `options` are those of :meth:`from_predictions`."""
        return cls.from_predictions(y, estimator.predict(X), **options)

    def _start(self, ax: Axes | None, against: str, y_label: str) -> pd.DataFrame:
        """Label the axes and average by week. Return the pairs, indexed by their week."""
        self.ax_ = axes(ax)
        self.figure_ = self.ax_.figure
        self.ax_.set(xlabel=_AGE_LABELS[against], ylabel=y_label)
        self.ax_.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 4, 10], integer=True))
        pairs = pd.DataFrame({"reference": self.y_true, "estimate": self.y_pred})
        pairs.index = pd.Index(np.floor(pairs[against] + 1e-9), int, name="completed_weeks")
        weeks = pairs.groupby(level=0)
        self.weekly_ = weeks.mean().assign(n=weeks.size())
        return pairs


class GestationalAgeResidualDisplay(_AgeDisplay):
    """Each baby's error against its reference or estimated age, with the weekly mean.

    Beyond 20,000 babies the crowded weeks are thinned. The means use every baby.

    Parameters
    ----------
    y_true, y_pred : ndarray
        Reference and estimated ages, in weeks.
    name : str, optional
        The title.

    Attributes
    ----------
    weekly_ : pandas.DataFrame
        The mean ``reference`` and ``estimate``, and the count ``n``, by completed week of the
        horizontal axis.
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    See Also
    --------
    GestationalAgeAgreementDisplay : Several models' weekly means in one plot.

    Examples
    --------
    >>> from sklearn_prenatal.plots import GestationalAgeResidualDisplay
    >>> display = GestationalAgeResidualDisplay.from_predictions(
    ...     [34.5, 38.0, 39.5], [36.0, 38.5, 38.9], against="estimate"
    ... )
    >>> display.weekly_["n"].to_dict()
    {36: 1, 38: 2}
    """

    def plot(self, ax: Axes | None = None, *, against: str = "reference") -> Self:
        """Draw on `ax`, or on a new figure, against the "reference" age or the "estimate".

        Against the reference even a perfect model slopes down, since estimates shrink towards
        term. Against the estimate a calibrated model lies level at zero.
        """
        one_of(*_AGE_LABELS).check("against", against)
        pairs = self._start(ax, against, "Estimate minus reference (weeks)")
        ax, weekly = self.ax_, self.weekly_
        if len(pairs) > _MOST_POINTS:
            chances = _MOST_POINTS / 8 / weekly["n"].loc[pairs.index].to_numpy()
            pairs = pairs[np.random.default_rng(0).random(len(pairs)) < chances]
        errors, means = (ages["estimate"] - ages["reference"] for ages in (pairs, weekly))
        is_crowded = len(pairs) > 500
        size, alpha = (6, 0.25) if is_crowded else (14, 0.6)
        ax.scatter(pairs[against], errors, s=size, alpha=alpha, linewidths=0, rasterized=is_crowded)
        ax.axhline(0, color="0.3", linewidth=0.8)
        ax.plot(weekly[against], means, "o-", color="C3", ms=3, label="Weekly mean")
        ax.set_title(literal(self.name or ""))
        _legend_above_the_data(ax, errors.max(), "upper right")
        return self


class GestationalAgeAgreementDisplay(_AgeDisplay):
    """The mean estimate in each week of reference age, as dots whose area grows with the births.

    Draw several models on one `ax` to compare them.

    Parameters
    ----------
    y_true, y_pred : ndarray
        Reference and estimated ages, in weeks.
    name : str, optional
        The model's name in the legend, beside its mean absolute error.

    Attributes
    ----------
    weekly_ : pandas.DataFrame
        The mean ``reference`` and ``estimate``, and the count ``n``, by completed week.
    mae_ : tuple of float
        The mean absolute error in weeks, and its lower and upper confidence limits.
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.

    See Also
    --------
    GestationalAgeResidualDisplay : Every baby's error.

    Examples
    --------
    >>> from sklearn_prenatal.plots import GestationalAgeAgreementDisplay
    >>> truth, estimates = [34.5, 38.0, 39.5], [36.0, 38.5, 39.0]
    >>> display = GestationalAgeAgreementDisplay.from_predictions(truth, estimates)
    >>> print(display.ax_.get_legend().get_texts()[-1].get_text())
    MAE 0.83 weeks (95% CI 0.50 to 1.50)
    """

    def plot(self, ax: Axes | None = None, *, level: float = 0.95) -> Self:
        """Draw on `ax`, or on a new figure, with confidence limits of that `level` on the error.

        The limits are those of ``metrics.gestational_age_report`` with ``random_state=0``.
        """
        SHARE.check("level", level)
        self._start(ax, "reference", "Mean estimated gestational age (weeks)")
        ax, errors = self.ax_, self.y_pred - self.y_true
        self.mae_ = error_rows(errors, level, 1000, np.random.RandomState(0))["mae"]
        mae, lower, upper = self.mae_
        label = f"MAE {mae:.2f} weeks"
        if len(errors) > 1:
            label += f" ({100 * level:g}% CI {lower:.2f} to {upper:.2f})"
        if self.name is not None:
            label = f"{literal(self.name)}: {label}"
        reference, estimate, n = self.weekly_.to_numpy().T
        (line,) = ax.plot(reference, estimate, linewidth=1, label=label)
        ax.scatter(reference, estimate, 8 + 250 * n / n.max(), color=line.get_color(), alpha=0.5)
        ends = reference[[0, -1]]
        ax.plot(ends, ends, color="0.3", linewidth=0.8, zorder=0)
        ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 4, 10], integer=True))
        _legend_above_the_data(ax, ax.dataLim.y1, "upper left")
        return self
