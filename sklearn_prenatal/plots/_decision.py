"""Decision curves."""

from collections.abc import Hashable, Mapping
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._validation import NONE, SHARE
from ..metrics import decision_curve
from ..metrics._inputs import read_risks
from ._base import axes, legend_above
from ._models import Predictions, as_arguments, by_model, check_curves, draw_bands, predict


class DecisionCurveDisplay:
    """The net benefit of acting on each model's risks, beside treating everyone and no one.

    A model helps at the thresholds where its curve is the highest.

    Parameters
    ----------
    curves : dict of DataFrame
        Names, and the results of :func:`~sklearn_prenatal.metrics.decision_curve` for the same
        subjects.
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
    CalibrationCurveDisplay : Whether the risks can be taken at face value.

    Examples
    --------
    >>> from sklearn_prenatal.plots import DecisionCurveDisplay
    >>> outcome, risk = [0, 0, 0, 1, 1], [0.1, 0.1, 0.3, 0.4, 0.8]
    >>> display = DecisionCurveDisplay.from_predictions(outcome, risk, thresholds=[0.2, 0.5])
    >>> display.curves["Model"]["estimate"].round(2).tolist()
    [0.35, 0.2]
    """

    def __init__(self, curves: Mapping[str, pd.DataFrame], *, level: float = 0.95) -> None:
        self.curves = curves
        self.level = level

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure, and return this display."""
        check_curves(len(self.curves))
        self.ax_ = axes(ax)
        self.figure_ = cast(Figure, self.ax_.figure)
        draw_bands(self.ax_, self.curves)
        everyone = next(iter(self.curves.values()))["treat_all"]
        self.ax_.plot(everyone, "--", color="0.4", linewidth=1, label="Treat everyone")
        self.ax_.axhline(0, color="black", linewidth=1, label="Treat no one")
        # Treating everyone falls without bound, so the axis stops a little below zero.
        top = max(curve[["upper", "treat_all"]].max(axis=None) for curve in self.curves.values())
        lowest = min(curve["estimate"].min() for curve in self.curves.values())
        self.ax_.set(
            xlabel="Risk from which to act",
            ylabel=f"Net benefit (true positives per subject),\nwith {100 * self.level:g}% "
            "confidence band",
            ylim=(np.clip(1.1 * lowest, -0.4 * top, -0.15 * top), 1.05 * top),
        )
        self.ax_.xaxis.set_major_formatter(PercentFormatter(1))
        legend_above(self.ax_)
        return self

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_prob: Predictions,
        *,
        thresholds: ArrayLike | None = None,
        prevalence: float | None = None,
        level: float = 0.95,
        pos_label: Hashable = None,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the net benefit of held-out predictions.

        Parameters
        ----------
        y_true : array-like of shape (n,)
            Outcomes of independent subjects, in two classes.
        y_prob : array-like of shape (n,), dict or DataFrame
            Probabilities or a test's booleans, or several models' by name. All are judged on the
            same rows.
        thresholds : array-like, optional
            The risks to draw. By default up to five times the prevalence, and at most 80%.
        prevalence, level, pos_label
            As in :func:`~sklearn_prenatal.metrics.decision_curve`.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        DecisionCurveDisplay
            The display, with the plotted numbers in ``curves``.
        """
        (SHARE | NONE).check("prevalence", prevalence)
        models = by_model(y_prob)
        check_curves(len(models))
        is_case, *risks = read_risks(pos_label, None, y_true, **as_arguments(models)).columns
        if thresholds is None:
            thresholds = np.linspace(0.01, 1, 100) * min(5 * (prevalence or is_case.mean()), 0.8)
        curves = {
            name: decision_curve(is_case, risk, thresholds, prevalence=prevalence, level=level)
            for name, risk in zip(models, risks, strict=True)
        }
        return cls(curves, level=level).plot(ax)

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
        """Plot a fitted classifier's net benefit for held-out `X`.

        `name` labels the curve. The other arguments are those of :meth:`from_predictions`.
        """
        risk, pos_label = predict(estimator, X, y, pos_label)
        return cls.from_predictions(y, {name: risk}, pos_label=pos_label, **options)
