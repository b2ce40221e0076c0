"""Regressions on one predictor, as a line or a restricted cubic spline, with their covariance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from .._numerics.splines import restricted_cubic_basis
from ._intervals import UNDEFINED, Row, student_row

NO_KNOTS = np.empty(0)
_LEAST_INFORMATION = 1e-6  # in any direction of an orthonormal design; less means separation


class Regression(NamedTuple):
    """A fit in orthonormal terms: the spline's own terms times `rotation`."""

    knots: NDArray
    rotation: NDArray
    coef: NDArray
    covariance: NDArray

    def at(self, x: NDArray) -> tuple[NDArray, NDArray]:
        """Return the linear predictor at `x`, and its variance."""
        design = _terms(x, self.knots) @ self.rotation
        return design @ self.coef, np.sum(design @ self.covariance * design, axis=1)


def _terms(x: NDArray, knots: NDArray) -> NDArray:
    return np.column_stack([np.ones(len(x)), restricted_cubic_basis(x, knots)])


def _orthonormal_design(x: NDArray, knots: NDArray) -> tuple[NDArray, NDArray]:
    """Return the design and its rotation, without the terms that ties in `x` leave undetermined."""
    design, scales, axes = np.linalg.svd(_terms(x, knots), full_matrices=False)
    kept = scales > 1e-10 * scales[0]
    return design[:, kept], axes[kept].T / scales[kept]


def least_squares(x: NDArray, y: NDArray, knots: NDArray) -> Regression:
    """Fit the mean of `y`, with a covariance that allows its spread to change with `x`.

    With an orthonormal design Q, residuals e and leverages h, that is Q' diag(e / (1 - h))^2 Q
    (HC3; MacKinnon and White 1985, J Econometrics 29:305). It is NaN if one row decides a term.
    """
    design, rotation = _orthonormal_design(x, knots)
    coef = y @ design
    slack = 1 - np.sum(design**2, axis=1)
    scores = design.T * (y - design @ coef) / np.where(slack > 1e-10, slack, np.nan)
    return Regression(knots, rotation, coef, scores @ scores.T)


def slope_row(x: NDArray, y: NDArray, level: float) -> Row:
    """The slope of `y` on `x`, with robust limits."""
    fit = least_squares(x, y, NO_KNOTS)
    if len(fit.coef) < 2:
        return UNDEFINED
    of_x = fit.rotation[1]
    return student_row(of_x @ fit.coef, of_x @ fit.covariance @ of_x, len(x) - 2, level)


def logistic(x: NDArray, is_case: NDArray, knots: NDArray) -> Regression | None:
    """Fit the log odds by maximum likelihood, or return None if the terms separate the classes.

    A trust region keeps Newton's steps from diverging, as they do on badly calibrated risks.
    """
    design, rotation = _orthonormal_design(x, knots)
    design, rotation = design * len(x) ** 0.5, rotation * len(x) ** 0.5

    def loss(coef: NDArray) -> tuple[float, NDArray]:
        log_odds = design @ coef
        value = np.logaddexp(0, np.where(is_case, -log_odds, log_odds)).sum()
        return value, (expit(log_odds) - is_case) @ design

    def information(coef: NDArray) -> NDArray:
        risk = expit(design @ coef)
        return design.T * (risk * (1 - risk)) @ design

    start, options = np.zeros(design.shape[1]), {"gtol": 1e-8}
    fit = minimize(loss, start, method="trust-exact", jac=True, hess=information, options=options)
    if np.linalg.eigvalsh(fit.hess)[0] < _LEAST_INFORMATION:
        return None
    return Regression(knots, rotation, fit.x, np.linalg.inv(fit.hess))
