"""Morris and Wald's figure of robustness against correlation."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from ..screening import RobustnessStudy, robustness_study
from ..screening._model import UNSTABLE_VIF
from ._base import axes, literal


class RobustnessDisplay:
    """How far each test's misses depend on its parameters, against the overlap of its markers.

    This is Morris and Wald's figure: the coefficient of variation of the false-negative rate,
    against the largest variance inflation factor. The legend gives the share of affected
    pregnancies that each test misses, and its range if the parameters are slightly wrong.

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

    See Also
    --------
    AuditDisplay : The effect of a marker that reads high or low in every pregnancy.

    Examples
    --------
    >>> from sklearn_prenatal import LikelihoodRatioRiskModel
    >>> from sklearn_prenatal.plots import RobustnessDisplay
    >>> model = LikelihoodRatioRiskModel.from_published("fmf_combined")
    >>> display = RobustnessDisplay.from_estimator(model, ["pappa"], n_pregnancies=2000)
    >>> list(display.studies)
    ['model']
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
            warning = "beyond this line, risks may be unreliable"
            ax.axvline(UNSTABLE_VIF, color="0.5", ls="--", lw=1, label=warning)
        for name, study in self.studies.items():
            shape = "osD^vP"[(len(ax.lines) - 1) % 6]
            missed = study.table["false_negative_rate"]
            words = f"{literal(name)}: misses {study.false_negative_rate:.1%}"
            words += f" ({missed.min():.1%} to {missed.max():.1%})"
            ax.plot(study.vif_max, study.cv, shape, markersize=8, label=words)
        ax.set_title("If the parameters are slightly wrong")
        ax.set(xscale="log", xlabel="How much the markers repeat each other (VIFmax; 1 is none)")
        ax.set_ylabel("How much the share of cases missed varies (CV)")
        ax.update_datalim([(1, 0)])
        ax.autoscale_view()
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.yaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.legend(fontsize="small")
        return self
