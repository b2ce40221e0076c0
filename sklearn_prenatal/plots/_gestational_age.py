"""Estimated against reference gestational age (Hawken et al. 2021, Figures 2 and 3)."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from ..metrics._gestational_age import read_ages
from ._base import axes, literal

_MOST_POINTS = 20_000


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
    ) -> Self:
        """Plot ages, which are read as by ``metrics.gestational_age_report``."""
        truth, estimate, _ = read_ages(y_true, y_pred, completed_weeks, ga_format)
        return cls(truth, estimate, name=name).plot(ax)

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, X: Any, y: ArrayLike, **options: Any) -> Self:
        """Plot a fitted model's estimates; `options` are those of :meth:`from_predictions`."""
        return cls.from_predictions(y, estimator.predict(X), **options)

    def _start(self, ax: Axes | None, y_label: str) -> Axes:
        self.ax_ = axes(ax)
        self.figure_ = self.ax_.figure
        self.ax_.set(xlabel="Reference gestational age (weeks)", ylabel=y_label)
        pairs = pd.DataFrame({"reference": self.y_true, "estimate": self.y_pred})
        weeks = pairs.groupby(np.floor(self.y_true + 1e-9).astype(int))
        self.weekly_ = weeks.mean().assign(n=weeks.size()).rename_axis("completed_weeks")
        return self.ax_


class GestationalAgeResidualDisplay(_AgeDisplay):
    """Each baby's error against its reference age, with the weekly mean.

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
        The mean ``reference`` and ``estimate``, and the count ``n``, by completed week.
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    """

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._start(ax, "Estimate minus reference (weeks)")
        shown = np.ones(len(self.y_true), dtype=bool)
        if len(shown) > _MOST_POINTS:
            crowd = self.weekly_["n"].loc[np.floor(self.y_true + 1e-9).astype(int)].to_numpy()
            shown = np.random.default_rng(0).random(len(shown)) < _MOST_POINTS / 8 / crowd
        truth, errors = self.y_true[shown], (self.y_pred - self.y_true)[shown]
        ax.scatter(truth, errors, s=6, alpha=0.25, linewidths=0, rasterized=True)
        ax.axhline(0, color="0.3", linewidth=0.8)
        reference, estimate = self.weekly_["reference"], self.weekly_["estimate"]
        ax.plot(reference, estimate - reference, "o-", color="C3", ms=3, label="Weekly mean")
        ax.set_title(literal(self.name or ""))
        ax.legend(loc="upper right")
        return self


class GestationalAgeAgreementDisplay(_AgeDisplay):
    """The mean estimate in each week of reference age, as dots that grow with the births.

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
    ax_, figure_ : matplotlib Axes and Figure
        Where it was drawn.
    """

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        ax = self._start(ax, "Mean estimate (weeks)")
        reference, estimate, n = self.weekly_.to_numpy().T
        error = f"MAE {np.abs(self.y_pred - self.y_true).mean():.2f} weeks"
        label = error if self.name is None else f"{literal(self.name)}: {error}"
        (line,) = ax.plot(reference, estimate, linewidth=1, label=label)
        ax.scatter(reference, estimate, 8 + 250 * n / n.max(), color=line.get_color(), alpha=0.5)
        ax.axline((reference[0], reference[0]), slope=1, color="0.3", linewidth=0.8, zorder=0)
        ax.legend(loc="upper left")
        return self
