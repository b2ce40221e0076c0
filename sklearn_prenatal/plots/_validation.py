"""The figures of a validation study: calibration, net benefit and agreement."""

from collections.abc import Hashable, Mapping
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, is_classifier

from .._validation import NONE, SHARE
from ..metrics import decision_curve
from ..metrics._agreement import agreement, read_differences
from ..metrics._calibration_curves import risk_curve, weight_curve
from ..metrics._inputs import read_risks, read_weights
from ..metrics._intervals import mean_row, share_row
from ..metrics._subgroups import By, Sample, named_columns
from ..pipeline import last_step
from ..tables import as_column, check_aligned, find_case, read_scores
from ._base import axes, legend_above, literal

type Predictions = ArrayLike | Mapping[Hashable, ArrayLike] | pd.DataFrame

_MOST_CURVES = 10  # the colours of matplotlib's cycle
_AGREEMENT_ROWS = ["bias", "sd", "lower_limit", "upper_limit"]
_BINS = 10
_FEWEST_PER_BIN = 20


def _by_model(predictions: Predictions) -> dict[str, ArrayLike]:
    if (models := named_columns(predictions)) is None:
        return {"Model": predictions}
    if not len(models.keys()):
        raise ValueError("There are no predictions to draw.")
    return {str(name): values for name, values in models.items()}


def _as_arguments(models: dict[str, ArrayLike]) -> dict[str, ArrayLike]:
    """Name the predictions as a message should, and so that none is taken for another argument."""
    return {f"the prediction of {name!r}": values for name, values in models.items()}


def _check_curves(n_curves: int) -> None:
    if n_curves > _MOST_CURVES:
        raise ValueError(f"At most {_MOST_CURVES} curves can be told apart, not {n_curves}.")


def _predict(estimator: Any, X: Any, y: ArrayLike, pos_label: Hashable) -> tuple[NDArray, Hashable]:
    """Return a regressor's predictions or a classifier's risks, and the label of its cases."""
    check_aligned(X=X, y=y)
    if not is_classifier(estimator):
        return estimator.predict(X), pos_label
    risks, classes = estimator.predict_proba(X), np.asarray(estimator.classes_).tolist()
    if len(classes) != 2:
        raise ValueError(f"The classifier must have two classes, not {classes}.")
    if pos_label is None:
        pos_label = getattr(last_step(estimator), "pos_label_", None)
    position = find_case(classes, pos_label)
    return np.asarray(risks)[:, position], classes[position]


def _draw_bands(ax: Axes, curves: Mapping[str, pd.DataFrame]) -> None:
    for name, curve in curves.items():
        marker = "o" if len(curve) < _BINS else ""
        (line,) = ax.plot(curve.index, curve["estimate"], marker=marker, label=literal(name))
        band = curve.index, curve["lower"], curve["upper"]
        ax.fill_between(*band, color=line.get_color(), alpha=0.18, linewidth=0)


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
        _check_curves(len(self.curves))
        self.ax_ = axes(ax)
        self.figure_ = cast(Figure, self.ax_.figure)
        if ax is None:
            self.figure_.set_size_inches(5.5, 5.5)
        _draw_bands(self.ax_, self.curves)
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
        models = _by_model(y_pred)
        arguments = _as_arguments(models)
        exceeds_one = any((read_scores(v, name) > 1).any() for name, v in arguments.items())
        in_grams = exceeds_one and as_column(y_true, "y_true").nunique() > 2
        if in_grams:
            sample = read_weights(by, y_true, None, **arguments)
        else:
            sample = read_risks(pos_label, by, y_true, **arguments)
        pairs = _pairs_to_draw(sample, list(models))
        _check_curves(len(pairs))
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
        predicted, pos_label = _predict(estimator, X, y, pos_label)
        return cls.from_predictions(y, {name: predicted}, pos_label=pos_label, **options)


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
        _check_curves(len(self.curves))
        self.ax_ = axes(ax)
        self.figure_ = cast(Figure, self.ax_.figure)
        _draw_bands(self.ax_, self.curves)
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
        models = _by_model(y_prob)
        _check_curves(len(models))
        is_case, *risks = read_risks(pos_label, None, y_true, **_as_arguments(models)).columns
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
        risk, pos_label = _predict(estimator, X, y, pos_label)
        return cls.from_predictions(y, {name: risk}, pos_label=pos_label, **options)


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
