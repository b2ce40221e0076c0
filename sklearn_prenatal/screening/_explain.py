"""How a risk comes about, and how far measurement error could move it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit, logsumexp

from ._distributions import Likelihood
from ._markers import Marker, find_marker
from ._measurements import Measurements
from ._priors import Prior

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


def risk_steps(
    likelihood: Likelihood, prior: Prior, read: Measurements, condition: str
) -> pd.DataFrame:
    """The table of ``LikelihoodRatioRiskModel.explain``."""
    priors, data = prior.of(read), read.pregnancies()
    start = running = logit(priors[condition])
    steps = {"prior": _prior_step(prior, read, condition) | {"risk": priors[condition]}}
    shares = likelihood.shares(condition, data)
    for name, marker in likelihood.markers.items():
        (share, used), score = shares[name], data.scores[name]
        running = running + share
        status = np.where(np.isnan(score), "missing", np.where(used == score, "used", "truncated"))
        steps[name] = {"status": status, "log_lr": share, "risk": expit(running)}
        if name in read.source:
            adjusted = read.adjusted(name)
            steps[name] |= {"value": read.values[read.source[name]], "adjusted": adjusted}
            steps[name]["used"] = np.where(used == score, adjusted, marker.from_score(used))
    log_odds, row = likelihood.log_odds(priors, data), likelihood.conditions.index(condition)
    end = log_odds[row] - logsumexp(np.delete(log_odds, row, axis=0), axis=0)
    if len(priors) > 1:
        steps["other conditions"] = {"status": "", "log_lr": end - running, "risk": expit(end)}
    steps["posterior"] = {"status": "", "log_lr": end - start, "risk": expit(end)}
    columns = ["value", "adjusted", "used", "status", "log_lr", "risk"]
    table = _long(read.index, "step", steps, columns)
    with np.errstate(over="ignore"):
        table.insert(5, "likelihood_ratio", np.exp(table["log_lr"]))
    return table.assign(one_in=1 / table["risk"], condition=condition, risk_at=prior.risk_at)


def _prior_step(prior: Prior, read: Measurements, condition: str) -> dict:
    if isinstance(prior.source, str):
        age = read.values["maternal_age"]
        status = np.where(np.isnan(age), "age missing: all ages", f"{prior.source} age curve")
        return {"value": age, "status": status}
    source = prior.source.get(condition)
    if source is None:
        return {"status": f"scaled from {prior.parameters['conditions'][1]}"}
    return {"status": f"column {source}" if isinstance(source, str) else "same for all"}


def risk_ranges(
    likelihood: Likelihood,
    prior: Prior,
    read: Measurements,
    condition: str,
    error: float | Mapping[str, float],
) -> pd.DataFrame:
    """The table of ``LikelihoodRatioRiskModel.sensitivity``."""

    def risk(read: Measurements) -> NDArray:
        risks = likelihood.risks(prior.of(read), read.pregnancies())
        return risks[likelihood.conditions.index(condition)]

    measured = read.measured_columns + read.context_columns
    errors = error if isinstance(error, Mapping) else dict.fromkeys(measured, error)
    if not errors or not all(0 <= size < 1 for size in errors.values()):
        raise ValueError(f"error must be a share of a measurement, such as 0.05, not {error!r}.")
    estimate, parts = risk(read), {}
    for typed, size in errors.items():
        column = find_marker(typed, measured)
        risks = [risk(_mismeasured(read, column, 1 + size * step)) for step in _STEPS_OF_ERROR]
        parts[column] = {"value": read.values[column], "error": size, "estimate": estimate}
        parts[column] |= {"lower": np.min(risks, axis=0), "upper": np.max(risks, axis=0)}
    columns = ["value", "error", "estimate", "lower", "upper"]
    table = _long(read.index, "measurement", parts, columns)
    return table.assign(condition=condition, risk_at=prior.risk_at)


def _mismeasured(read: Measurements, column: str, factor: float) -> Measurements:
    values = read.values[column] * factor
    for name in (name for name, dated_by in read.dated_by.items() if dated_by == column):
        limited = values.clip(*read.markers[name].crl_range)  # the curves explode outside it
        values = np.where(np.isnan(read.values[read.source[name]]), values, limited)
    return replace(read, values=read.values | {column: values})


def density_curves(likelihood: Likelihood, read: Measurements) -> pd.DataFrame:
    """The table of ``LikelihoodRatioRiskModel.marker_distributions``."""
    if len(read.index) != 1:
        raise ValueError(f"X must hold one pregnancy, not {len(read.index)}.")
    data, curves = read.pregnancies(), []
    for name, block in likelihood.block_of.items():
        if data.is_missing(name)[0]:
            continue
        moments = np.array([likelihood.moments(c, data, name) for c in likelihood.conditions])
        axis, values, scores, jacobian = _grid(read.markers[name], moments, read.median(name))
        column = read.source[name]
        for condition in likelihood.conditions:
            density = block.density(condition, data, name, scores) * jacobian
            curve = {"marker": column, "condition": condition, "value": values, "density": density}
            curves.append(pd.DataFrame(curve | {"patient": read.values[column][0], "axis": axis}))
    if not curves:
        raise ValueError("The pregnancy has no markers.")
    return pd.concat(curves, ignore_index=True)


def _grid(marker: Marker, moments: NDArray, median: NDArray | None) -> tuple:
    """An axis, values along it that span every class, their scores, and d score / d axis."""
    if marker.scale == "binary":
        return "binary", np.arange(2.0), np.arange(2.0), 1.0
    means, sds = moments[:, 0], moments[:, 1]
    ends = np.array([np.min(means - 3.5 * sds), np.max(means + 3.5 * sds)])
    low, high = marker.unadjust(marker.from_score(ends), median)
    if marker.is_positive:
        along = np.linspace(np.log10(low if low > 0 else high / 100), np.log10(high), 300)
        axis, values = "log", 10**along
    else:
        along = np.linspace(low, high, 300)
        axis, values = "linear", along
    scores = marker.to_score(marker.adjust(values, median))
    return axis, values, scores, np.gradient(scores, along)
