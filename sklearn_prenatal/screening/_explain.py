"""How a risk comes about, and how far measurement error could move it."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit, logsumexp

from ._blocks import KINDS, marker_shares
from ._measurements import Measurements, context_columns
from ._names import find_marker
from ._row_priors import find_condition
from ._scales import adjust, from_score, is_positive, to_score, unadjust
from ._scoring import Scoring, probabilities

_STEPS_OF_ERROR = np.linspace(-1, 1, 9)


def format_risk(risk: float) -> str:
    """Write a probability as "1 in n", or as a percentage where n would be under 2.

    Examples
    --------
    >>> from sklearn_prenatal.screening import format_risk
    >>> [format_risk(risk) for risk in (0.0004, 0.3, 0.8, 1.0)]
    ['1 in 2,500', '1 in 3.3', '80%', 'over 99%']
    """
    if not risk > 1e-15:
        return "undefined" if np.isnan(risk) else "under 1 in 10^15"
    if risk > 0.5:
        return f"{risk:.0%}" if risk < 0.994 else "over 99%"
    return f"1 in {1 / risk:,.0f}" if risk < 0.1 else f"1 in {1 / risk:.2g}"


def _long(index: pd.Index, name: str, parts: dict[str, dict], columns: list[str]) -> pd.DataFrame:
    """Interleave each part's columns, so that one pregnancy's rows stay together."""
    data = {
        column: np.stack(
            [np.broadcast_to(part.get(column, np.nan), len(index)) for part in parts.values()],
            axis=1,
        ).ravel()
        for column in columns
    }
    levels = [index.to_flat_index(), list(parts)]
    return pd.DataFrame(data, pd.MultiIndex.from_product(levels, names=[index.name or "row", name]))


class Explaining(Scoring):
    """The reports of a risk model."""

    def explain(self, X: ArrayLike, condition: Hashable = None) -> pd.DataFrame:
        """Follow each risk from the prior, marker by marker, to the posterior.

        Correlated markers share their joint log likelihood ratio by symmetric whitening, so the
        shares add up exactly and do not depend on the order of the markers.

        Parameters
        ----------
        X : DataFrame or array-like
            The pregnancies.
        condition : label, optional
            The default is trisomy 21, or else the first affected class.

        Returns
        -------
        DataFrame
            Indexed by the row of `X` and the step: "prior", each marker, "other conditions" if
            any compete for the risk, and "posterior". Its columns are

            - ``value``: the measurement, or the age that gave the prior;
            - ``adjusted``: its MoM, degree of extremeness or difference from the median;
            - ``used``: that, after truncation;
            - ``status``: "used", "truncated" or "missing", or the source of the prior;
            - ``log_lr`` and ``likelihood_ratio``: the step's share, and at the end the total;
            - ``risk`` and ``one_in``: the risk after this step;
            - ``condition`` and ``risk_at``: what the risk is of, and when.
        """
        read = self._read(X)
        name = find_condition(self.parameters_, condition)
        priors, data = self._priors(read), read.pregnancies(self.parameters_)
        start = running = logit(priors[name])
        steps = {"prior": self._prior_step(read, name) | {"risk": priors[name]}}
        with np.errstate(invalid="ignore"):
            shares = marker_shares(self.parameters_, name, data, self._limits[name])
        for marker_name, marker in self.parameters_["markers"].items():
            (share, used), score = shares[marker_name], data.scores[marker_name]
            value = read.values[read.source[marker_name]] if marker_name in read.source else score
            adjusted, running = (
                adjust(marker, value, read.median(marker_name, marker)),
                running + share,
            )
            status = np.where(used == score, "used", "truncated")
            steps[marker_name] = {
                "value": value,
                "adjusted": adjusted,
                "used": np.where(used == score, adjusted, from_score(marker, used)),
                "status": np.where(np.isnan(score), "missing", status),
                "log_lr": share,
                "risk": expit(running),
            }
        log_odds, row = self._log_odds(priors, data), self.parameters_["conditions"].index(name)
        end = log_odds[row] - logsumexp(np.delete(log_odds, row, axis=0), axis=0)
        if len(priors) > 1:
            steps["other conditions"] = {"status": "", "log_lr": end - running, "risk": expit(end)}
        steps["posterior"] = {"status": "", "log_lr": end - start, "risk": expit(end)}
        columns = ["value", "adjusted", "used", "status", "log_lr", "risk"]
        report = _long(read.index, "step", steps, columns)
        with np.errstate(over="ignore"):
            report.insert(5, "likelihood_ratio", np.exp(report["log_lr"]))
        return report.assign(one_in=1 / report["risk"], condition=name, risk_at=self.risk_at_)

    def _prior_step(self, read: Measurements, condition: str) -> dict:
        if isinstance(self.prior_, str):
            age = read.values["maternal_age"]
            status = np.where(np.isnan(age), "age missing: all ages", f"{self.prior_} age curve")
            return {"value": age, "status": status}
        source = self.prior_.get(condition)
        if source is None:
            return {"status": f"scaled from {self.parameters_['conditions'][1]}"}
        return {"status": f"column {source}" if isinstance(source, str) else "same for all"}

    def sensitivity(
        self, X: ArrayLike, error: float | Mapping[str, float] = 0.05, condition: Hashable = None
    ) -> pd.DataFrame:
        """Find the range of each risk when one measurement at a time is wrong.

        Parameters
        ----------
        X : DataFrame or array-like
            The pregnancies.
        error : float or dict, default=0.05
            The largest relative error of every continuous marker, and of the crown-rump length
            and weight that they are adjusted for; or a dict such as ``{"nt": 0.1, "crl": 0.03}``.
        condition : label, optional
            The default is trisomy 21, or else the first affected class.

        Returns
        -------
        DataFrame
            Indexed by the row of `X` and the measurement, with its ``value`` and ``error``, the
            risk as measured (``estimate``), its ``lower`` and ``upper`` ends over nine values
            across the error, ``condition`` and ``risk_at``.
        """
        read, log_odds = self._score(X)
        name = find_condition(self.parameters_, condition)
        row, markers = self.parameters_["conditions"].index(name), self.parameters_["markers"]
        measured = [read.source[m] for m in read.source if markers[m]["scale"] != "binary"]
        measured += context_columns(read, self.parameters_)
        errors = error if isinstance(error, Mapping) else dict.fromkeys(measured, error)
        if not errors or not all(0 <= size < 1 for size in errors.values()):
            raise ValueError(
                f"error must be a share of a measurement, such as 0.05, not {error!r}."
            )
        estimate, parts = probabilities(log_odds)[row], {}
        for typed, size in errors.items():
            column = find_marker(typed, measured)
            risks = [
                self._risks_with(read, column, 1 + size * step)[row] for step in _STEPS_OF_ERROR
            ]
            parts[column] = {"value": read.values[column], "error": size, "estimate": estimate}
            parts[column] |= {"lower": np.min(risks, axis=0), "upper": np.max(risks, axis=0)}
        columns = ["value", "error", "estimate", "lower", "upper"]
        report = _long(read.index, "measurement", parts, columns)
        return report.assign(condition=name, risk_at=self.risk_at_)

    def _risks_with(self, read: Measurements, column: str, factor: float) -> NDArray:
        values = read.values[column] * factor
        for name in (name for name, dates in read.dated_by.items() if dates == column):
            # The published curves explode outside their range.
            limited = values.clip(*self.parameters_["markers"][name]["crl_range"])
            values = np.where(np.isnan(read.values[read.source[name]]), values, limited)
        changed = replace(read, values=read.values | {column: values})
        return probabilities(
            self._log_odds(self._priors(changed), changed.pregnancies(self.parameters_))
        )

    def marker_distributions(self, X: ArrayLike) -> pd.DataFrame:
        """Give each marker's distribution in each class, for a pregnancy like this one.

        Parameters
        ----------
        X : DataFrame or array-like
            One pregnancy.

        Returns
        -------
        DataFrame
            For each ``marker`` that was measured and each ``condition``, the ``density`` at each
            ``value``, in the unit of the measurement, and the ``patient``'s own value. ``axis``
            says whether that is a density on a "linear" or a "log" (base 10) axis, or the
            probability of a "binary" finding.
        """
        read = self._read(X, with_prior=False)
        if len(read.index) != 1:
            raise ValueError(f"X must hold one pregnancy, not {len(read.index)}.")
        data, conditions = read.pregnancies(self.parameters_), self.parameters_["conditions"]
        curves = []
        for block in self.parameters_["blocks"]:
            kind = KINDS[block["kind"]]
            for j, name in enumerate(block["markers"]):
                if np.isnan(data.scores[name][0]):
                    continue
                marker, source = self.parameters_["markers"][name], read.source[name]
                if block["kind"] == "binary":
                    axis, values, scores, stretch = "binary", np.arange(2.0), np.arange(2.0), 1.0
                else:
                    means, sds = np.array([kind.centres(block, data, c) for c in conditions])[
                        :, :, j, 0
                    ].T
                    axis, values, scores, stretch = _grid(
                        marker, means, sds, read.median(name, marker)
                    )
                for condition in conditions:
                    density = kind.density(block, condition, data, name, scores) * stretch
                    curve = {"marker": source, "condition": condition, "value": values}
                    curve |= {"density": density, "patient": read.values[source][0], "axis": axis}
                    curves.append(pd.DataFrame(curve))
        if not curves:
            raise ValueError("The pregnancy has no markers.")
        return pd.concat(curves, ignore_index=True)


def _grid(marker: dict, means: NDArray, sds: NDArray, median: NDArray | None) -> tuple:
    """An axis, values along it, their scores, and the scores' rate of change."""
    scores = np.array([np.min(means - 3.5 * sds), np.max(means + 3.5 * sds)])
    low, high = unadjust(marker, from_score(marker, scores), median)
    is_log = is_positive(marker)
    if is_log:
        low, high = np.log10([low if low > 0 else high / 100, high])
    along = np.linspace(low, high, 300)
    values = 10**along if is_log else along
    scores = to_score(marker, adjust(marker, values, median))
    return "log" if is_log else "linear", values, scores, np.gradient(scores, along)
