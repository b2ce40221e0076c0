"""A forest plot of members against ensembles."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._validation import one_of
from ..metrics import auc_interval, diagnostic_report
from ..pipeline import final_step
from ..tables import check_aligned, find_case
from ._base import axes, literal

_METRICS = {
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "positive_predictive_value": "Positive predictive value",
    "negative_predictive_value": "Negative predictive value",
    "youden": "Youden's index",
}
_MOST_ROWS = 500
_INCHES_PER_ROW = 0.17


def _check_rows(n_rows: int) -> None:
    if not 0 < n_rows <= _MOST_ROWS:
        raise ValueError(f"A forest plot takes 1 to {_MOST_ROWS} models, got {n_rows}.")


def _response(model: Any, X: Any, position: int, ranked: bool) -> NDArray:
    """A model's score or call for a class, by position: an ensemble may recode members' labels."""
    if ranked and hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))[:, position]
    if ranked and hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(X)) * (1 if position else -1)
    return np.asarray(model.predict(X)) == model.classes_[position]


class ForestDisplay:
    """One accuracy measure with its confidence interval, for each member and each ensemble.

    Ensembles come first, then the members from best to worst. The intervals are of one model at a
    time: to compare two on the same subjects, use :func:`~sklearn_prenatal.metrics.delong_test`.

    Parameters
    ----------
    table : DataFrame
        Columns ``estimate``, ``lower`` and ``upper``, indexed by the names of up to 500 models.
    ensembles : collection of names, default=()
        The rows to mark as ensembles.
    label : str, default="AUC"
        The label of the horizontal axis.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from sklearn_prenatal.plots import ForestDisplay
    >>> scores = {"femur": [1, 3, 5, 2, 4, 6], "stack": [1, 2, 4, 3, 5, 6]}
    >>> display = ForestDisplay.from_predictions([0, 0, 0, 1, 1, 1], scores, ensembles=["stack"])
    >>> display.table["estimate"].round(2).to_dict()
    {'femur': 0.67, 'stack': 0.89}
    """

    def __init__(
        self, table: pd.DataFrame, *, ensembles: Collection[Hashable] = (), label: str = "AUC"
    ) -> None:
        self.table = table
        self.ensembles = ensembles
        self.label = label

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the plot.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default a new figure, as tall as the rows need.

        Returns
        -------
        ForestDisplay
            This display.
        """
        _check_rows(len(self.table))
        names = [self.ensembles] if isinstance(self.ensembles, str) else list(self.ensembles)
        if unknown := [name for name in names if name not in self.table.index]:
            raise ValueError(f"ensembles names {unknown}, which are not among the models.")
        ranked = self.table.sort_values("estimate", ascending=False, kind="stable")
        combined, members = ranked[ranked.index.isin(names)], ranked[~ranked.index.isin(names)]

        self.ax_ = axes(ax)
        self.figure_ = cast(Figure, self.ax_.figure)
        if ax is None:
            self.figure_.set_size_inches(7.5, 1.5 + _INCHES_PER_ROW * len(ranked))
        self._draw(combined, 0, fmt="D", color="C3")
        self._draw(members, len(combined), fmt="o", color="C0")
        if len(combined) and len(members):
            self.ax_.axhline(len(combined) - 0.5, color="0.6", linewidth=0.8)
            self.ax_.axvline(combined["estimate"].iloc[0], color="C3", linestyle=":", zorder=0)
        ticks = [literal(name) for name in [*combined.index, *members.index]]
        self.ax_.set_yticks(range(len(ticks)), ticks, fontsize="small")
        for tick in self.ax_.get_yticklabels()[: len(combined)]:
            tick.set_fontweight("bold")
        self.ax_.set(xlabel=literal(self.label), ylim=(len(ticks) - 0.4, -0.6))
        self.ax_.tick_params(axis="x", top=True, labeltop=len(ticks) > 30)
        self.ax_.grid(axis="x", alpha=0.3)
        return self

    def _draw(self, rows: pd.DataFrame, first: int, **style: Any) -> None:
        if len(rows):
            estimate, lower, upper = rows[["estimate", "lower", "upper"]].to_numpy(float).T
            heights, reach = first + np.arange(len(rows)), [estimate - lower, upper - estimate]
            self.ax_.errorbar(estimate, heights, xerr=reach, markersize=4, linewidth=1, **style)

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        predictions: Mapping[Hashable, ArrayLike] | pd.DataFrame,
        *,
        ensembles: Collection[Hashable] = (),
        metric: str = "auc",
        level: float = 0.95,
        pos_label: Hashable = None,
        ax: Axes | None = None,
    ) -> Self:
        """Plot the accuracy of held-out predictions.

        Parameters
        ----------
        y_true : array-like of shape (n,)
            Outcomes of independent subjects, in two classes.
        predictions : dict or DataFrame
            Each model's name and its predictions: for the AUC, scores that are higher in cases;
            otherwise classes.
        ensembles : collection of names, default=()
            The models to mark as ensembles.
        metric : str, default="auc"
            ``"auc"``, ``"sensitivity"``, ``"specificity"``, ``"positive_predictive_value"``,
            ``"negative_predictive_value"`` or ``"youden"``.
        level : float, default=0.95
            Confidence level.
        pos_label : label, default=None
            The class of the cases. Needed unless that is True, 1 beside 0 or -1, or stands beside
            a word for unaffected, such as "control".
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        ForestDisplay
            The display, with the plotted numbers in ``table``.
        """
        one_of(*_METRICS).check("metric", metric)
        if not hasattr(predictions, "items"):
            raise TypeError("predictions must be a dict or a pandas DataFrame, with models' names.")
        names = list(predictions.keys())
        _check_rows(len(names))
        report = auc_interval if metric == "auc" else diagnostic_report
        rows = []
        for name, values in predictions.items():
            try:
                rows.append(report(y_true, values, level=level, pos_label=pos_label).loc[metric])
            except ValueError as error:
                raise ValueError(f"Cannot score {name!r}: {error}") from error
        label = f"{_METRICS[metric]}, with {100 * level:g}% confidence interval"
        return cls(pd.DataFrame(rows).set_axis(names), ensembles=ensembles, label=label).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Any,
        y: ArrayLike,
        *,
        name: str = "ensemble",
        metric: str = "auc",
        level: float = 0.95,
        pos_label: Hashable = None,
        ax: Axes | None = None,
    ) -> Self:
        """Plot a fitted ensemble beside the members that it kept.

        Parameters
        ----------
        estimator : estimator
            A fitted binary classifier with ``named_estimators_``, or a Pipeline or search that ends
            in one. The AUC is that of ``predict_proba``, else of ``decision_function``, else of
            ``predict``.
        X : table or array-like
            Held-out subjects.
        y : array-like of shape (n,)
            Their outcomes.
        name : str, default="ensemble"
            The ensemble's label.
        metric : str, default="auc"
            As in :meth:`from_predictions`.
        level : float, default=0.95
            Confidence level.
        pos_label : label, default=None
            The class of the cases. Needed unless that is True, 1 beside 0 or -1, or stands beside
            a word for unaffected, such as "control".
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        ForestDisplay
            The display, with the plotted numbers in ``table``.
        """
        check_is_fitted(estimator)
        check_aligned(X=X, y=y)
        ensemble, X = final_step(estimator, X)
        if not (hasattr(ensemble, "named_estimators_") and hasattr(ensemble, "classes_")):
            raise ValueError(
                f"{type(ensemble).__name__} is not an ensemble of classifiers: it needs "
                "named_estimators_ and classes_. Use from_predictions for other models."
            )
        models = {
            key: model for key, model in ensemble.named_estimators_.items() if model != "drop"
        }
        if name in models:
            raise ValueError(f"A member is called {name!r}: give the ensemble another name.")
        classes = np.asarray(ensemble.classes_).tolist()
        if len(classes) != 2:
            raise ValueError(f"The ensemble must have two classes, not {classes}.")
        if pos_label is None:
            pos_label = getattr(ensemble, "pos_label_", None)
        position = find_case(classes, pos_label)
        predictions: dict[Hashable, NDArray] = {}
        for key, model in {name: ensemble, **models}.items():
            response = _response(model, X, position, ranked=metric == "auc")
            if metric != "auc":
                response = np.where(response, classes[position], classes[1 - position])
            predictions[key] = response
        return cls.from_predictions(
            y, predictions, ensembles=[name], metric=metric, level=level, pos_label=pos_label, ax=ax
        )
