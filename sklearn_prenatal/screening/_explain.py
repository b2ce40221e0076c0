"""How a risk comes about, and how far measurement error could move it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit, logsumexp

from ._distributions import Likelihood
from ._markers import Marker, find_marker
from ._priors import Prior
from ._reading._measurements import Measurements
from ._report import Screening

_STEPS_OF_ERROR = np.linspace(-1, 1, 9)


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


def risk_steps(screening: Screening, condition: str, named: str | None) -> pd.DataFrame:
    """The table of ``LikelihoodRatioRiskModel.explain``; `named` is the condition, if one was."""
    likelihood, read, data = screening.likelihood, screening.read, screening.data
    priors = screening.priors
    start = running = logit(priors[condition])
    steps = {"prior": _prior_step(screening.prior, read, condition) | {"risk": priors[condition]}}
    shares = likelihood.shares(condition, data)
    for name in likelihood.markers:
        running = running + shares[name]
        steps[name] = _marker_step(screening, name) | {
            "log_lr": shares[name],
            "risk": expit(running),
        }
    log_odds, row = likelihood.log_odds(priors, data), likelihood.conditions.index(condition)
    end = log_odds[row] - logsumexp(np.delete(log_odds, row, axis=0), axis=0)
    if len(priors) > 1:
        steps["other conditions"] = {"status": "", "log_lr": end - running, "risk": expit(end)}
    status = np.where(screening.has_result, "", "no result")
    steps["posterior"] = {
        "status": status,
        "log_lr": screening.shown(end - start),
        "risk": expit(end),
    }
    for step in steps.values():
        step["risk"] = screening.shown(step["risk"])
    table = _long(
        read.index, "step", steps, ["value", "adjusted", "used", "status", "log_lr", "risk"]
    )
    with np.errstate(over="ignore"):
        table.insert(5, "likelihood_ratio", np.exp(table["log_lr"]))
    return table.assign(
        one_in=1 / table["risk"],
        condition=condition,
        risk_at=screening.prior.risk_at,
        cutoff=screening.stated_cutoff,
        screen_positive=screening.screen_positive(named).repeat(len(steps)),
    )


def _marker_step(screening: Screening, name: str) -> dict:
    read, score = screening.read, screening.data.scores[name]
    if name not in read.source:
        return {"status": "missing"}
    column, adjusted = read.source[name], read.adjusted(name)
    used = screening.likelihood.truncated(name, screening.data)
    cases = [
        np.broadcast_to(read.discarded.get(column, False), len(score)),
        np.isnan(score),
        used == score,
    ]
    return {
        "status": np.select(cases, ["unusable", "missing", "used"], "truncated"),
        "value": read.values[column],
        "adjusted": adjusted,
        "used": np.where(used == score, adjusted, read.markers[name].from_score(used)),
    }


def _prior_step(prior: Prior, read: Measurements, condition: str) -> dict:
    if isinstance(prior.source, str):
        age = prior.ages(read)
        status = np.where(np.isnan(age), "age missing", f"{prior.source} age curve")
        return {"value": age, "status": status}
    source = prior.source.get(condition)
    if source is None:
        return {"status": f"scaled from {prior.parameters['conditions'][1]}"}
    return {"status": f"column {source}" if isinstance(source, str) else "same for all"}


def risk_ranges(
    screening: Screening, condition: str, error: float | Mapping[str, float]
) -> pd.DataFrame:
    """The table of ``LikelihoodRatioRiskModel.sensitivity``."""
    likelihood, prior, read = screening.likelihood, screening.prior, screening.read

    def risk(read: Measurements) -> NDArray:
        risks = likelihood.risks(prior.of(read), read.pregnancies())
        return screening.shown(risks[likelihood.conditions.index(condition)])

    dating = read.gestations.columns if read.gestations else []
    measured = read.measured_columns + [name for name in dating if name.startswith("crl")]
    if read.weighed_markers:
        measured.append("maternal_weight")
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
    return table.assign(condition=condition, risk_at=prior.risk_at, cutoff=screening.stated_cutoff)


def _mismeasured(read: Measurements, column: str, factor: float) -> Measurements:
    return replace(read, values=read.values | {column: read.values[column] * factor})


def density_curves(likelihood: Likelihood, read: Measurements) -> pd.DataFrame:
    """The table of ``LikelihoodRatioRiskModel.marker_distributions``."""
    if len(read.index) != 1:
        raise ValueError(f"X must hold one pregnancy, not {len(read.index)}.")
    data, curves = read.pregnancies(), []
    for name, block in likelihood.block_of.items():
        if data.is_missing(name)[0]:
            continue
        moments = np.array([likelihood.moments(c, data, name) for c in likelihood.conditions])
        axis, values, scores, jacobian = _grid(read.markers[name], moments, read.medians.get(name))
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
