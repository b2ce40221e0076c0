"""Calibration curves, of risks and of birth weights."""

from collections.abc import Hashable, Mapping
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from .._validation import SHARE
from ..metrics._calibration_curves import risk_curve, weight_curve
from ..metrics._inputs import read_risks, read_weights
from ..metrics._intervals import mean_row, share_row
from ..metrics._subgroups import By, Sample
from ..tables import as_column, read_scores
from ._base import axes, legend_above
from ._models import Predictions, as_arguments, by_model, check_curves, draw_bands, predict

_BINS = 10
_FEWEST_PER_BIN = 20


def _calibration_bins(real: NDArray, predicted: NDArray, level: float) -> pd.DataFrame:
    """Return the mean outcome in each tenth of the predictions, or in fewer parts of few rows."""
    n_bins = int(np.clip(len(real) // _FEWEST_PER_BIN, 1, _BINS))
    part = np.searchsorted(np.quantile(predicted, np.arange(1, n_bins) / n_bins), predicted)
    row = share_row if real.dtype == bool else mean_row
    rows = {predicted[part == n].mean(): row(real[part == n], level) for n in np.unique(part)}
    return pd.DataFrame(list(rows.values()), list(rows), ["estimate", "lower", "upper"])


def _pairs_to_draw(sample: Sample, names: list[str]) -> dict[str, tuple[NDArray, NDArray]]:
    """Return the outcomes and predictions of each model, or of each model in each subgroup."""
    real, *predictions = sample.columns
    models = dict(zip(names, predictions, strict=True))
    if not sample.groups:
        return {name: (real, predicted) for name, predicted in models.items()}
    return {
        f"{name}, {group}" if len(names) > 1 else group: (real[rows], predicted[rows])
        for name, predicted in models.items()
        for group, rows in sample.groups.items()
        if len(rows)
    }


class CalibrationCurveDisplay:
    """Observed against predicted risks or birth weights, as smooth curves with their bands.

    A calibrated model follows the diagonal. Where its curve lies below, it predicts too much.

    Parameters
    ----------
    curves : dict of DataFrame
        Names, and the results of :func:`~sklearn_prenatal.metrics.calibration_curve` or
        :func:`~sklearn_prenatal.metrics.weight_calibration_curve`.
    bins : DataFrame, optional
        Points in the same form: the mean outcomes of subjects with similar predictions.
    in_grams : bool, default=False
        Whether the curves are of birth weights, and not of risks.
    level : float, default=0.95
        The bands' confidence level, for the label.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    See Also
    --------
    DecisionCurveDisplay : Whether acting on the risks does good.

    Examples
    --------
    >>> from sklearn_prenatal.plots import CalibrationCurveDisplay
    >>> outcome, risk = [0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4
    >>> display = CalibrationCurveDisplay.from_predictions(outcome, risk)
    >>> display.curves["Model"]["estimate"].round(2).to_dict()
    {0.1: 0.25, 0.9: 0.75}
    """

    def __init__(
        self,
        curves: Mapping[str, pd.DataFrame],
        *,
        bins: pd.DataFrame | None = None,
        in_grams: bool = False,
        level: float = 0.95,
    ) -> None:
        self.curves = curves
        self.bins = bins
        self.in_grams = in_grams
        self.level = level

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure, and return this display."""
        check_curves(len(self.curves))
        self.ax_ = axes(ax)
        self.figure_ = cast(Figure, self.ax_.figure)
        if ax is None:
            self.figure_.set_size_inches(5.5, 5.5)
        draw_bands(self.ax_, self.curves)
        if self.bins is not None:
            mean, lower, upper = self.bins.to_numpy().T
            style: dict[str, Any] = {"fmt": "o", "color": "black", "markersize": 3, "linewidth": 1}
            label = f"Observed in {len(mean)} groups" if len(mean) > 1 else "Observed"
            self.ax_.errorbar(
                self.bins.index, mean, [mean - lower, upper - mean], label=label, **style
            )
        ends = [end for curve in self.curves.values() for end in curve.index[[0, -1]]]
        diagonal = [min(ends) if self.in_grams else 0, max(ends)]
        self.ax_.plot(diagonal, diagonal, "--", color="0.4", linewidth=1, label="Ideal")

        band = f"with {100 * self.level:g}% confidence band"
        if self.in_grams:
            self.ax_.set_xlabel("Predicted birth weight (g)")
            self.ax_.set_ylabel(f"Mean birth weight (g), {band}")
        else:
            self.ax_.set(xlabel="Predicted risk", ylabel=f"Observed risk, {band}")
            self.ax_.xaxis.set_major_formatter(PercentFormatter(1))
            self.ax_.yaxis.set_major_formatter(PercentFormatter(1))
        legend_above(self.ax_)
        return self

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: Predictions,
        *,
        by: By = None,
        level: float = 0.95,
        pos_label: Hashable = None,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the calibration of held-out predictions.

        Parameters
        ----------
        y_true : array-like of shape (n,)
            Outcomes in two classes, or birth weights in grams.
        y_pred : array-like of shape (n,), dict or DataFrame
            Probabilities or grams, or several models' by name. All are judged on the same rows.
        by : array-like of shape (n,) or DataFrame, optional
            Each row's subgroup, to draw a curve for each.
        level : float, default=0.95
            Confidence level.
        pos_label : label, default=None
            The class of the cases; see :func:`~sklearn_prenatal.metrics.calibration_curve`.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        CalibrationCurveDisplay
            The display, with the plotted numbers in ``curves``, and for one curve in ``bins``.
        """
        SHARE.check("level", level)
        models = by_model(y_pred)
        arguments = as_arguments(models)
        exceeds_one = any((read_scores(v, name) > 1).any() for name, v in arguments.items())
        in_grams = exceeds_one and as_column(y_true, "y_true").nunique() > 2
        if in_grams:
            sample = read_weights(by, y_true, None, **arguments)
        else:
            sample = read_risks(pos_label, by, y_true, **arguments)
        pairs = _pairs_to_draw(sample, list(models))
        check_curves(len(pairs))
        curve = weight_curve if in_grams else risk_curve
        curves = {name: curve(*pair, at=None, level=level) for name, pair in pairs.items()}
        bins = _calibration_bins(*next(iter(pairs.values())), level) if len(pairs) == 1 else None
        return cls(curves, bins=bins, in_grams=in_grams, level=level).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Any,
        y: ArrayLike,
        *,
        name: str = "Model",
        pos_label: Hashable = None,
        **options: Any,
    ) -> Self:
        """Plot a fitted classifier's risks, or a regressor's birth weights, for held-out `X`.

        `name` labels the curve. The other arguments are those of :meth:`from_predictions`.
        """
        predicted, pos_label = predict(estimator, X, y, pos_label)
        return cls.from_predictions(y, {name: predicted}, pos_label=pos_label, **options)
