"""What a fitted model says of single subjects and their samples."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit, ndtr

from ..exceptions import ExtrapolationWarning, MissingDataWarning
from ..tables import read_input
from ._accuracy import AccuracyMixin
from ._distributions import link_log_slope, link_scores, log_density
from ._reference import Reference, scores
from ._samples import Samples, read_classes, read_samples, read_subjects
from ._stage import Parameters, locate, total_sd
from ._terms import Terms, covered


def _joint(
    residuals: NDArray, subject: NDArray, n: int, point: Parameters, unit: float = 1.0
) -> NDArray:
    sigma, sigma_u = float(point["sigma"]) / unit, float(point["sigma_u"]) / unit
    return log_density(residuals, subject, n, sigma, sigma_u, float(point["df"]))


class SubjectMixin(AccuracyMixin):
    """The methods of :class:`PlacementValueROC` that read subjects' samples."""

    marker: str
    classes_: NDArray
    pos_label_: Any
    prevalence_: float
    _case_only: list[str]
    _score_range: tuple[float, float]

    def placement_values(self, X: ArrayLike) -> NDArray:
        """Return the share of comparable controls whose marker is more suspect than each sample's.

        The result has a row for each row of `X` and a column for each visit. A missed visit is NaN.
        """
        reference, samples = self._fitted_reference(), self._read(X)
        usable = self._usable(samples, [reference["stage"]["terms"]])
        values = np.full(usable.shape, np.nan)
        values[usable] = ndtr(-self._scores(reference, samples, usable))
        return values

    def decision_function(self, X: ArrayLike, groups: ArrayLike | None = None) -> NDArray:
        """Return the log odds of ``classes_[1]``, from all the samples of each row's subject."""
        reference = self._fitted_reference()
        if self._case_only:
            raise ValueError(
                f"Only the cases have {self._case_only}, which would give the label away. To "
                "classify, fit a model without that."
            )
        samples, stage = self._read(X), self._placements
        subjects = read_subjects(samples, groups)
        usable = self._usable(samples, [reference["stage"]["terms"], stage["terms"]])
        rows = np.nonzero(usable)[0]
        subject, n = subjects[rows], subjects.max() + 1
        if n_empty := np.sum(np.bincount(subject, minlength=n) == 0):
            message = f"{n_empty} of {n} subjects have no usable sample, and get the prevalence."
            warnings.warn(message, MissingDataWarning, stacklevel=3)

        # Beyond the training scores, the ratio of two fitted tails is no evidence.
        score = self._scores(reference, samples, usable).clip(*self._score_range)
        covariates = samples.covariates(self._encodings["roc"])[rows]
        mean, relative = locate(stage["terms"], stage["point"], samples.times[usable], covariates)
        as_case = _joint(
            (link_scores(score, self._link) - mean) / relative, subject, n, stage["point"]
        )
        jacobian = np.bincount(subject, link_log_slope(score, self._link) - np.log(relative), n)
        point = reference["stage"]["point"]
        as_control = _joint(score, subject, n, point, unit=total_sd(point).item())
        log_odds = (logit(self.prevalence_) + as_case + jacobian - as_control)[subjects]
        return log_odds if self.pos_label_ == self.classes_[1] else -log_odds

    def predict_proba(self, X: ArrayLike, groups: ArrayLike | None = None) -> NDArray:
        """Return each class's probability, allowing for the correlation of a subject's samples.

        Parameters
        ----------
        X : DataFrame or array-like
            The samples, laid out as for :meth:`fit`.
        groups : array-like of shape (n,), optional
            Joins rows of one subject, which then all get its probability.

        Returns
        -------
        ndarray of shape (n, 2)
            Probabilities, in the order of `classes_`.
        """
        return expit(self.decision_function(X, groups)[:, None] * [-1, 1])

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None) -> NDArray:
        """Return the likelier class; the arguments are those of :meth:`predict_proba`."""
        is_second = self.decision_function(X, groups) > 0
        return self.classes_[is_second.astype(int)]

    def residuals(self, X: ArrayLike, y: ArrayLike) -> pd.DataFrame:
        """Return Stage 1's residuals for the controls, and Stage 2's for the cases.

        Parameters
        ----------
        X : DataFrame or array-like
            The samples, laid out as for :meth:`fit`.
        y : array-like of shape (n,)
            Their labels.

        Returns
        -------
        DataFrame
            One row per sample: its ``row`` in `X`, its ``stage`` (1 or 2), ``time`` and
            ``residual``. Residuals are in SDs from the population's mean, and standard normal
            under the model with normal errors.
        """
        reference, samples, stage = self._fitted_reference(), self._read(X), self._placements
        is_case = read_classes(y, np.arange(len(samples.markers)), self.pos_label_)[2]
        usable = self._usable(samples, [reference["stage"]["terms"]])
        usable[is_case] &= covered(stage["terms"], samples.times[is_case])
        rows, time = np.nonzero(usable)[0], samples.times[usable]
        score, cases = self._scores(reference, samples, usable), is_case[rows]
        covariates = samples.covariates(self._encodings["roc"], is_case)[rows[cases]]
        mean, relative = locate(stage["terms"], stage["point"], time[cases], covariates)
        residual = reference["sign"] * score
        linked = link_scores(score[cases], self._link)
        residual[cases] = (linked - mean) / (relative * total_sd(stage["point"]))
        return pd.DataFrame({"row": rows, "stage": 1 + cases, "time": time, "residual": residual})

    def _read(self, X: ArrayLike) -> Samples:
        return read_samples(read_input(self, X, reset=False), self.marker, self.time)

    def _usable(self, samples: Samples, stages: list[Terms]) -> NDArray:
        """Mark the samples that have a marker, at a time for which the stages can speak."""
        measured = ~np.isnan(samples.markers)
        usable = np.logical_and.reduce([measured, *(covered(t, samples.times) for t in stages)])
        if len(lost := samples.times[measured & ~usable]):
            if n_undated := np.isnan(lost).sum():
                message = f"{n_undated} markers have no time, and were left out."
                warnings.warn(message, MissingDataWarning, stacklevel=4)
            if len(lost := lost[~np.isnan(lost)]):
                message = (
                    f"{len(lost)} samples were left out, since the fit saw no time near theirs, "
                    f"such as {lost[0]:g}."
                )
                warnings.warn(message, ExtrapolationWarning, stacklevel=4)
        return usable

    def _scores(self, reference: Reference, samples: Samples, usable: NDArray) -> NDArray:
        covariates = samples.covariates(self._encodings["reference"])[np.nonzero(usable)[0]]
        point = reference["stage"]["point"]
        return scores(reference, point, samples.markers[usable], samples.times[usable], covariates)
