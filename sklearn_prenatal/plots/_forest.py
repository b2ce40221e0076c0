"""A forest plot of models or of formulas."""

import re
from collections.abc import Collection, Hashable, Mapping
from itertools import compress
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._validation import FLAG, one_of
from ..metrics import auc_interval, diagnostic_report
from ..pipeline import final_step
from ..standards._formulas import FORMULAS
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
_ACRONYMS = ("intergrowth", "jsum")
_MOST_ROWS = 500
_INCHES_PER_ROW = 0.2
_INCHES_PER_LETTER = 0.07
_DEFAULT_MEMBER = "default"  # as birth_weight_learners names the default model


def _check_rows(n_rows: int) -> None:
    if not 0 < n_rows <= _MOST_ROWS:
        raise ValueError(f"A forest plot takes 1 to {_MOST_ROWS} models, got {n_rows}.")


def _figures(rows: NDArray) -> list[str]:
    """Write each estimate with its interval, with enough decimals to show the usual width."""
    widths = rows[:, 2] - rows[:, 1]
    usual = np.median(widths[widths > 0]) if (widths > 0).any() else 0.1
    fewest = 2 if (abs(rows) > 1).any() else 3
    digits = int(np.clip(1 - np.floor(np.log10(usual)), fewest, 6))
    texts = []
    for row in rows:
        estimate, lower, upper = (f"{value:z.{digits}f}" for value in row)
        if np.isnan(row[0]):
            texts.append("undefined")
        else:
            texts.append(f"{estimate} ({lower} to {upper})" if row[2] > row[1] else estimate)
    return texts


def _formula_in_words(name: str) -> str:
    """Write ``hadlock_1985_ac_fl`` as ``Hadlock 1985 (AC, FL)``."""
    author, *parts = str(name).split("_")
    year = [part for part in parts if part.isdecimal()]
    inputs = ["maternal weight" if p == "mw" else p.upper() for p in parts if p not in year]
    source = " ".join([author.upper() if author in _ACRONYMS else author.capitalize(), *year])
    return f"{source} ({', '.join(inputs)})" if inputs else str(name)


def _member_in_words(name: Hashable) -> str:
    """Write a name from ``birth_weight_learners`` in words, and leave any other as it is."""
    match = re.fullmatch(r"(.+)_(logistic|quadratic|spline)(_covariates)?", str(name))
    if not match or match[1] not in FORMULAS:
        return str(name)
    return f"{_formula_in_words(match[1])}, {match[2]}{', covariates' if match[3] else ''}"


def _response(model: Any, X: Any, position: int, ranked: bool) -> NDArray:
    """A model's score or call for a class, by position: an ensemble may recode members' labels."""
    if ranked and hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))[:, position]
    if ranked and hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(X)) * (1 if position else -1)
    return np.asarray(model.predict(X)) == model.classes_[position]


class ForestDisplay:
    """One measure of accuracy with its confidence interval, for each model or formula.

    The best comes first. Ensembles, if there are any, are ranked with the baselines above the
    other models. A dotted line runs through the best baseline, or else through the first row.

    Parameters
    ----------
    table : DataFrame
        Columns ``estimate``, ``lower`` and ``upper``, indexed by the names of up to 500 models.
    ensembles : collection of names, default=()
        The rows to mark as ensembles.
    baselines : collection of names, default=()
        The rows that the others should beat.
    label : str, default="AUC"
        The label of the horizontal axis.
    greater_is_better : bool, default=True
        False for an error.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    See Also
    --------
    sklearn_prenatal.metrics.delong_test : Compare two AUCs. Overlapping intervals cannot, since
        both models are scored on the same subjects.

    Examples
    --------
    >>> from sklearn_prenatal.plots import ForestDisplay
    >>> scores = {"femur": [1, 3, 5, 2, 4, 6], "stack": [1, 2, 4, 3, 5, 6]}
    >>> display = ForestDisplay.from_predictions([0, 0, 0, 1, 1, 1], scores, ensembles=["stack"])
    >>> display.table["estimate"].round(2).to_dict()
    {'femur': 0.67, 'stack': 0.89}
    """

    def __init__(
        self,
        table: pd.DataFrame,
        *,
        ensembles: Collection[Hashable] = (),
        baselines: Collection[Hashable] = (),
        label: str = "AUC",
        greater_is_better: bool = True,
    ) -> None:
        self.table = table
        self.ensembles = ensembles
        self.baselines = baselines
        self.label = label
        self.greater_is_better = greater_is_better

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
        ranked = self.table[["estimate", "lower", "upper"]].astype(float)
        ranked = ranked.sort_values("estimate", ascending=not self.greater_is_better, kind="stable")
        ensembles, baselines = self._named("ensembles"), self._named("baselines")
        is_on_top = ranked.index.isin([*ensembles, *baselines] if ensembles else [])
        rows = pd.concat([ranked[is_on_top], ranked[~is_on_top]])
        is_baseline = rows.index.isin(baselines)
        is_marked = is_baseline | rows.index.isin(ensembles)
        rows.index = pd.Index([_member_in_words(name) for name in rows.index])

        self.ax_ = axes(ax)
        self.figure_ = cast(Figure, self.ax_.figure)
        if ax is None:
            width = 6 + _INCHES_PER_LETTER * max(len(str(name)) for name in rows.index)
            self.figure_.set_size_inches(width, 1.3 + _INCHES_PER_ROW * len(rows))
        self._draw(rows, is_marked & ~is_baseline, fmt="D", color="C3")
        self._draw(rows, is_baseline, fmt="s", color="black")
        self._draw(rows, ~is_marked, fmt="o", color="C0")
        self._label_rows(rows, is_marked)
        if 0 < is_on_top.sum() < len(rows):
            self.ax_.axhline(is_on_top.sum() - 0.5, color="0.6", linewidth=0.8)

        reference = (rows[is_baseline] if baselines else rows)["estimate"]
        self.ax_.axvline(reference.iloc[0], color="black", linestyle=":", linewidth=1, zorder=0)
        self.ax_.set_xlabel(literal(f"{self.label}\nDotted line: {reference.index[0]}"))
        self.ax_.tick_params(axis="x", top=True, labeltop=len(rows) > 30)
        self.ax_.grid(axis="x", alpha=0.3)
        return self

    def _named(self, role: str) -> list[Hashable]:
        given = getattr(self, role)
        names: list[Hashable] = [given] if isinstance(given, str) else list(given)
        if unknown := [name for name in names if name not in self.table.index]:
            raise ValueError(f"{role} names {unknown}, which are not among the models.")
        return names

    def _draw(self, rows: pd.DataFrame, chosen: NDArray, **style: Any) -> None:
        if chosen.any():
            estimate, lower, upper = rows[chosen].to_numpy().T
            heights, reach = np.flatnonzero(chosen), [estimate - lower, upper - estimate]
            self.ax_.errorbar(estimate, heights, xerr=reach, markersize=4, linewidth=1, **style)

    def _label_rows(self, rows: pd.DataFrame, is_marked: NDArray) -> None:
        """Write the names on the left, the marked ones in bold, and the numbers on the right."""
        heights = range(len(rows))
        self.ax_.set_yticks(heights, [literal(name) for name in rows.index], fontsize="small")
        self.ax_.set_ylim(len(rows) - 0.4, -0.6)
        numbers = self.ax_.secondary_yaxis("right")
        numbers.set_yticks(heights, _figures(rows.to_numpy()), fontsize="small")
        numbers.tick_params(length=0)
        for tick in compress(self.ax_.get_yticklabels(), is_marked):
            tick.set_fontweight("bold")

    @classmethod
    def from_formulas(
        cls, audit: pd.DataFrame, *, paired: bool = False, ax: Axes | None = None
    ) -> Self:
        """Plot the errors of the formulas for estimated fetal weight, beside the reference's.

        Parameters
        ----------
        audit : DataFrame
            The result of :func:`~sklearn_prenatal.fetal.compare_formulas`, some of its rows, or one
            of its groups.
        paired : bool, default=False
            Draw each error less the reference's. Those intervals tell whether two formulas differ;
            the errors' own do not.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        ForestDisplay
            The display, with the plotted numbers in ``table``.
        """
        FLAG.check("paired", paired)
        if audit.index.nlevels > 1:
            raise ValueError("Draw one group at a time, such as audit.loc['overall'].")
        columns, label = ["mean_absolute_percent_error", "lower", "upper"], "Mean absolute error"
        unit = "% of birth weight"
        if paired:
            columns = ["difference", "difference_lower", "difference_upper"]
            label, unit = "Extra mean absolute error", "percentage points"
        if lacking := [name for name in [*columns, "p_value"] if name not in audit]:
            raise ValueError(f"audit must come from compare_formulas, but lacks {lacking}.")
        interval = "confidence interval"
        if "level" in audit.attrs:
            interval = f"{100 * audit.attrs['level']:g}% {interval}"
        audit = audit.rename(index=_formula_in_words)
        reference = audit.index[audit["p_value"].isna() & (audit["difference"] == 0)]
        return cls(
            audit[columns].set_axis(["estimate", "lower", "upper"], axis=1),
            baselines=list(reference[:1]),
            label=f"{label} ({unit}), with {interval}",
            greater_is_better=False,
        ).plot(ax)

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        predictions: Mapping[Hashable, ArrayLike] | pd.DataFrame,
        *,
        ensembles: Collection[Hashable] = (),
        baselines: Collection[Hashable] = (),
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
        baselines : collection of names, default=()
            The models that the others should beat.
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
        table = pd.DataFrame(rows).set_axis(names)
        return cls(table, ensembles=ensembles, baselines=baselines, label=label).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Any,
        y: ArrayLike,
        *,
        name: str = "ensemble",
        baselines: Mapping[str, BaseEstimator] | None = None,
        metric: str = "auc",
        level: float = 0.95,
        pos_label: Hashable = None,
        ax: Axes | None = None,
    ) -> Self:
        """Plot a fitted ensemble beside its baselines and the members that it kept.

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
        baselines : dict, optional
            Names and fitted classifiers that the ensemble should beat, which take the same `X`.
            By default the member called "default", if there is one.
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
        ensemble, features = final_step(estimator, X)
        if not (hasattr(ensemble, "named_estimators_") and hasattr(ensemble, "classes_")):
            raise ValueError(
                f"{type(ensemble).__name__} is not an ensemble of classifiers: it needs "
                "named_estimators_ and classes_. Use from_predictions for other models."
            )
        models = {
            key: model for key, model in ensemble.named_estimators_.items() if model != "drop"
        }
        baselines = baselines or {}
        if name in models or name in baselines:
            raise ValueError(f"A model is called {name!r}: give the ensemble another name.")
        classes = np.asarray(ensemble.classes_).tolist()
        if len(classes) != 2:
            raise ValueError(f"The ensemble must have two classes, not {classes}.")
        if pos_label is None:
            pos_label = getattr(ensemble, "pos_label_", None)
        position = find_case(classes, pos_label)
        inputs = {key: (model, features) for key, model in {name: ensemble, **models}.items()}
        for key, model in baselines.items():
            if np.asarray(model.classes_).tolist() != classes:
                raise ValueError(f"Baseline {key!r} must have the ensemble's classes, {classes}.")
            inputs[key] = model, X
        predictions: dict[Hashable, NDArray] = {}
        for key, (model, rows) in inputs.items():
            response = _response(model, rows, position, ranked=metric == "auc")
            if metric != "auc":
                response = np.where(response, classes[position], classes[1 - position])
            predictions[key] = response
        return cls.from_predictions(
            y,
            predictions,
            ensembles=[name],
            baselines=list(baselines) or models.keys() & {_DEFAULT_MEMBER},
            metric=metric,
            level=level,
            pos_label=pos_label,
            ax=ax,
        )
