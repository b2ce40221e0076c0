"""The Bland-Altman plot."""

from typing import Any, Self, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from .._validation import SHARE
from ..metrics._agreement import agreement, read_differences
from ..tables import check_aligned
from ._base import axes, legend_above, literal

_AGREEMENT_ROWS = ["bias", "sd", "lower_limit", "upper_limit"]


class BlandAltmanDisplay:
    """Each pair's difference against its mean, with the bias and the limits of agreement.

    The shading around each line is its confidence interval.

    Parameters
    ----------
    means, differences : ndarray of shape (n,)
        Of each pair.
    table : DataFrame
        The result of :func:`~sklearn_prenatal.metrics.bland_altman_report`.
    unit : str, default="g"
        The unit of the measurements.
    percent : bool, default=False
        Whether the differences are percentages of the means.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    See Also
    --------
    CalibrationCurveDisplay : Whether predictions are too high or too low at each size.

    Examples
    --------
    >>> from sklearn_prenatal.plots import BlandAltmanDisplay
    >>> display = BlandAltmanDisplay.from_predictions([2500, 3000, 3500], [2600, 2900, 3800])
    >>> display.differences.tolist()
    [100.0, -100.0, 300.0]
    """

    def __init__(
        self,
        means: NDArray,
        differences: NDArray,
        table: pd.DataFrame,
        *,
        unit: str = "g",
        percent: bool = False,
    ) -> None:
        self.means = means
        self.differences = differences
        self.table = table
        self.unit = unit
        self.percent = percent

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure, and return this display."""
        self.ax_ = axes(ax)
        self.figure_ = cast(Figure, self.ax_.figure)
        opacity = np.clip(15 / len(self.means) ** 0.5, 0.03, 0.8)
        self.ax_.plot(self.means, self.differences, ".", mew=0, alpha=opacity, rasterized=True)

        unit = "%" if self.percent else f" {self.unit}"
        bias, sd, low, high = self.table.loc[_AGREEMENT_ROWS, "estimate"]
        digits = max(1 - int(np.floor(np.log10(sd))), 0) if sd > 0 else 1
        lines = {
            "bias": ("-", f"Bias: {bias:+z.{digits}f}{unit}"),
            "lower_limit": ("--", f"95% limits: {low:+z.{digits}f} to {high:+z.{digits}f}{unit}"),
            "upper_limit": ("--", ""),
        }
        for row, (style, label) in lines.items():
            estimate, lower, upper = self.table.loc[row]
            self.ax_.axhline(estimate, color="C3", linestyle=style, lw=1, label=literal(label))
            self.ax_.axhspan(lower, upper, color="C3", alpha=0.12, linewidth=0)
        self.ax_.axhline(0, color="0.4", linewidth=0.6, zorder=0)

        pair, difference = "the two measurements", "Measurement minus reference"
        if self.unit == "g":
            pair, difference = "predicted and real weight", "Predicted minus real weight"
        self.ax_.set_xlabel(literal(f"Mean of {pair} ({self.unit})"))
        scale = "% of their mean" if self.percent else self.unit
        self.ax_.set_ylabel(literal(f"{difference} ({scale})"))
        legend_above(self.ax_)
        return self

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        percent: bool = False,
        unit: str = "g",
        level: float = 0.95,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the agreement of two measurements.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (n,)
            The reference and the other measurement: by default, real and predicted birth weights.
        percent, unit, level
            As in :func:`~sklearn_prenatal.metrics.bland_altman_report`.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        BlandAltmanDisplay
            The display, with the lines' numbers in ``table``.
        """
        SHARE.check("level", level)
        means, differences = read_differences(y_true, y_pred, percent, unit).columns
        table = agreement(means, differences, level)
        return cls(means, differences, table, unit=unit, percent=percent).plot(ax)

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: ArrayLike, **options: Any) -> Self:
        """Plot a fitted regressor's agreement with `y`, for held-out `X`.

        The other arguments are those of :meth:`from_predictions`.
        """
        check_aligned(X=X, y=y)
        return cls.from_predictions(y, estimator.predict(X), **options)
