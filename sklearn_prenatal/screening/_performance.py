"""What a screening test would do in a population."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import bisect
from scipy.special import expit, logit

from ._simulation import Simulator

_LOG_ODDS_TOLERANCE = 1e-10


def _probabilities(values: ArrayLike, name: str, *, ends: bool = False) -> NDArray:
    array = np.atleast_1d(np.asarray(values, dtype=float))
    inside = (array >= 0) & (array <= 1) if ends else (array > 0) & (array < 1)
    if array.ndim > 1 or not inside.all():
        raise ValueError(f"{name} must be a probability, such as 0.03 or 1 / 150, not {values!r}.")
    return array


class ScreeningPerformance:
    """Detection and false-positive rates, standardised to a population's maternal ages.

    Markers are taken to be independent of age, so each age group has the same likelihood
    ratios and its own prior. One condition is compared with the unaffected class; the
    competition of other conditions for the risk is left out.

    Parameters
    ----------
    log_lr_affected, log_lr_unaffected : array-like
        Natural log likelihood ratios of observed or simulated pregnancies.
    priors : array-like
        The prior in each age group, as from :func:`maternal_age_prior`.
    births : array-like, optional
        The size of each group. The default is equal sizes.
    risk_at : str, default="time of the prior"
        The time to which the priors, and so the cut-offs, refer.

    See Also
    --------
    robustness_study : The same rates when the model's parameters are slightly wrong.

    Examples
    --------
    >>> from sklearn_prenatal import LikelihoodRatioRiskModel
    >>> from sklearn_prenatal.screening import ScreeningPerformance
    >>> model = LikelihoodRatioRiskModel.from_published("fmf_combined")
    >>> performance = ScreeningPerformance.from_estimator(model, random_state=0)
    >>> performance.rates(1 / 150)[["detection_rate", "false_positive_rate"]].round(2)
       detection_rate  false_positive_rate
    0            0.83                 0.03
    """

    def __init__(
        self,
        log_lr_affected: ArrayLike,
        log_lr_unaffected: ArrayLike,
        priors: ArrayLike,
        births: ArrayLike | None = None,
        *,
        risk_at: str = "time of the prior",
    ) -> None:
        self._log_lr = [
            np.sort(np.ravel(values)) for values in (log_lr_unaffected, log_lr_affected)
        ]
        if not all(len(values) and not np.isnan(values[-1]) for values in self._log_lr):
            raise ValueError("Both classes need log likelihood ratios, with none missing.")
        priors = _probabilities(priors, "Each prior")
        births = np.ones_like(priors) if births is None else np.asarray(births, dtype=float)
        if births.shape != priors.shape or not (births >= 0).all() or not births.any():
            raise ValueError("births must be the size of each group in priors.")
        self._prior_log_odds = logit(priors)
        self._weights = [births * share / (births @ share) for share in (1 - priors, priors)]
        self.prevalence = float(births @ priors / births.sum())
        self.risk_at = risk_at

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        ages: Mapping[int, float] | pd.Series | None = None,
        condition: Hashable = None,
        crl: ArrayLike | None = None,
        n_pregnancies: int = 100_000,
        random_state: int | np.random.RandomState | None = None,
    ) -> Self:
        """Simulate pregnancies from a model's own distributions.

        Parameters
        ----------
        estimator : LikelihoodRatioRiskModel or Pipeline
            Fitted. A published set's optional markers count only if listed in its `markers`.
        ages : dict or Series, optional
            Births by the mother's completed years at delivery. The default is a normal
            distribution of mean 30 and SD 6, or no ages if the model's prior is one number.
            A model without an age curve gets Morris's.
        condition : label, optional
            The default is trisomy 21, or else the first affected class.
        crl : float or array-like, optional
            Crown-rump lengths to draw from, where the markers depend on them. The default is a
            normal distribution of mean 64 mm and SD 8, cut to 45-84 mm.
        n_pregnancies : int, default=100000
            The number of each class, up to ten million.
        random_state : int, RandomState or None, default=None
            Seed.

        Returns
        -------
        ScreeningPerformance
        """
        simulator = Simulator(estimator, condition, crl, n_pregnancies, random_state)
        affected, unaffected = (simulator.log_ratio(simulator.draw(flag)) for flag in (True, False))
        return cls(
            affected, unaffected, *simulator.population(ages), risk_at=simulator.model.risk_at_
        )

    def _positive(self, affected: bool, log_odds: NDArray) -> NDArray:
        """The share of a class whose posterior log odds reach each of `log_odds`."""
        log_lr = self._log_lr[affected]
        below = np.searchsorted(log_lr, log_odds[:, None] - self._prior_log_odds)
        return ((1 - below / len(log_lr)) @ self._weights[affected]).clip(0, 1)

    def _rates(self, log_odds: NDArray) -> pd.DataFrame:
        detected, false = self._positive(True, log_odds), self._positive(False, log_odds)
        with np.errstate(divide="ignore", over="ignore"):
            cutoffs = {"cutoff": expit(log_odds), "one_in": 1 + np.exp(-log_odds)}
        return pd.DataFrame(cutoffs | {"risk_at": self.risk_at} | self._outcomes(detected, false))

    def _outcomes(self, detected: NDArray, false: NDArray) -> dict[str, NDArray]:
        positive = self.prevalence * detected + (1 - self.prevalence) * false
        return {
            "detection_rate": detected,
            "false_positive_rate": false,
            "screen_positive_rate": positive,
            "ppv": self.prevalence * detected / np.where(positive > 0, positive, np.nan),
        }

    def rates(self, cutoff: ArrayLike = 1 / 150) -> pd.DataFrame:
        """Return the rates and positive predictive value at each cut-off, a probability."""
        return self._rates(logit(_probabilities(cutoff, "cutoff")))

    def cutoff_for(
        self,
        *,
        false_positive_rate: ArrayLike | None = None,
        detection_rate: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Return `rates` at the cut-off that just meets each target, of one kind or the other.

        A false-positive rate is not exceeded, and a detection rate is at least reached.
        """
        if (false_positive_rate is None) == (detection_rate is None):
            raise ValueError("Give either false_positive_rate or detection_rate.")
        affected = detection_rate is not None
        given: Any = detection_rate if affected else false_positive_rate
        target = _probabilities(given, "A target rate")
        return self._rates(np.array([self._threshold(affected, rate) for rate in target]))

    def _threshold(self, affected: bool, target: float) -> float:
        """The log odds at which a class's positive rate, a step function, crosses `target`."""

        def side(log_odds: float) -> int:
            rate = self._positive(affected, np.array([log_odds]))[0]
            return 1 if rate > target or (affected and rate == target) else -1

        lowest, highest = self._log_lr[affected][[0, -1]].clip(-700, 700)
        lowest += self._prior_log_odds.min() - 1
        highest += self._prior_log_odds.max() + 1
        if side(lowest) == side(highest):  # infinite ratios put the target out of reach
            return highest if side(highest) > 0 else lowest
        step = bisect(side, lowest, highest, xtol=_LOG_ODDS_TOLERANCE / 2)
        return step - _LOG_ODDS_TOLERANCE if affected else step + _LOG_ODDS_TOLERANCE

    def contingent(
        self,
        high: ArrayLike,
        low: ArrayLike,
        *,
        detection_rate: float,
        false_positive_rate: float,
    ) -> pd.DataFrame:
        """Return the rates of a policy that gives a second test only to intermediate risks.

        Parameters
        ----------
        high, low : float or array-like
            Risks from `high` are positive at once, and risks under `low` negative.
        detection_rate, false_positive_rate : float
            Those of the second test, which is taken to be independent of the first.

        Returns
        -------
        DataFrame
            For each pair of cut-offs, the overall rates and the share ``retested``.
        """
        high, low = np.broadcast_arrays(
            _probabilities(high, "high", ends=True), _probabilities(low, "low")
        )
        if (high < low).any():
            raise ValueError("high must be the greater risk, such as 1 / 50 against 1 / 1000.")
        second = _probabilities([false_positive_rate, detection_rate], "Each rate", ends=True)
        at_once = np.array([self._positive(flag, logit(high)) for flag in (False, True)])
        between = np.array([self._positive(flag, logit(low)) for flag in (False, True)]) - at_once
        false, detected = at_once + between * second[:, None]
        retested = np.array([1 - self.prevalence, self.prevalence]) @ between
        policy = {"high": high, "low": low, "risk_at": self.risk_at}
        return pd.DataFrame(policy | self._outcomes(detected, false) | {"retested": retested})


def follow_up_predictive_value(
    risk: ArrayLike, *, detection_rate: float, false_positive_rate: float
) -> pd.DataFrame:
    """Update risks with the result of an independent follow-up test, such as cell-free DNA.

    Parameters
    ----------
    risk : float or array-like
        Probabilities before the follow-up test.
    detection_rate, false_positive_rate : float
        Those of the follow-up test.

    Returns
    -------
    DataFrame
        ``risk``, ``ppv`` (the risk after a positive result) and ``risk_if_negative``, all at
        the same time of pregnancy.

    See Also
    --------
    ScreeningPerformance.contingent : The rates of a policy with such a second test.

    Examples
    --------
    >>> from sklearn_prenatal.screening import follow_up_predictive_value
    >>> cell_free_dna = {"detection_rate": 0.99, "false_positive_rate": 0.0008}
    >>> follow_up_predictive_value([1 / 1068, 1 / 68], **cell_free_dna)["ppv"].round(3).tolist()
    [0.537, 0.949]
    """
    before = _probabilities(risk, "risk", ends=True)
    detected, false = _probabilities([detection_rate, false_positive_rate], "Each rate")
    report = {
        "risk": before,
        "ppv": expit(logit(before) + np.log(detected / false)),
        "risk_if_negative": expit(logit(before) + np.log((1 - detected) / (1 - false))),
    }
    return pd.DataFrame(report, risk.index if isinstance(risk, pd.Series) else None)
