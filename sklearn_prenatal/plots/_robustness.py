"""Morris and Wald's figure of robustness against correlation."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from ..screening import RobustnessStudy, robustness_study
from ..screening._model import UNSTABLE_VIF
from ._base import axes, literal


class RobustnessDisplay:
    """The variation of each test's false-negative rate, against its largest VIF.

    Parameters
    ----------
    studies : dict
        For each test's name, its result of :func:`~sklearn_prenatal.screening.robustness_study`.

    Attributes
    ----------
    ax_ : Axes
        The axes drawn on.
    figure_ : Figure
        Their figure.
    """

    def __init__(self, studies: Mapping[str, RobustnessStudy]) -> None:
        self.studies = studies

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        markers: Sequence[str],
        *,
        name: str = "model",
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Run ``robustness_study`` on a fitted model, with `options`, and add it to `ax`."""
        return cls({name: robustness_study(estimator, markers, **options)}).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        self.ax_ = ax = axes(ax)
        self.figure_ = ax.figure
        if not ax.lines:
            ax.axvline(UNSTABLE_VIF, color="0.5", ls="--", lw=1, label="unstable from VIFmax 5")
        for name, study in self.studies.items():
            shape = "osD^vP"[(len(ax.lines) - 1) % 6]
            ax.plot(study.vif_max, study.cv, shape, markersize=8, label=literal(name))
        ax.set(xscale="log", xlabel="VIFmax in affected pregnancies")
        ax.set_ylabel("Coefficient of variation of the false-negative rate")
        ax.update_datalim([(1, 0)])
        ax.autoscale_view()
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.legend(fontsize="small")
        return self
