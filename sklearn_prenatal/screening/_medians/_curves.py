"""A fitted median as a laboratory keeps it: in a parameter file, and written out as an equation.

    log10 median = polynomial(weeks - centre) + sum of c max(weeks - knot, 0)^3
                   + f(maternal weight) + each covariate's shift

docs/laboratory.md describes the keys.
"""

from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray

from ...tables import Encoding
from ._regression import Fit, weight_term

type Curve = dict[str, Any]


def as_curve(fit: Fit, encoding: Encoding) -> Curve:
    """Rewrite a regression's coefficients in terms that need no design matrix."""
    intercept, slope, *others, weight_slope = fit["coefficients"].tolist()
    knots = fit["knots"] + fit["centre"]
    n_bends = max(len(knots) - 2, 0)
    curve: Curve = {"weeks": list(fit["weeks"]), "centre": fit["centre"]}
    curve["polynomial"] = [intercept, slope]
    if n_bends:
        curve["cubics"] = np.column_stack([knots, _cubics(knots, others[:n_bends])]).tolist()
    if "weights" in fit:
        lightest, usual, heaviest = fit["weights"].tolist()
        term = {"slope": weight_slope, "centre": usual, "within": [lightest, heaviest]}
        curve["maternal_weight"] = {"model": fit["weight_model"]} | term
    remaining = iter(others[n_bends:])
    for item in encoding:
        slopes = [next(remaining) for _ in item["centre"]]
        blank = next(remaining) if item["blank"] else 0.0
        curve["polynomial"][0] -= blank * item["blank"]
        if item["levels"] is None:
            term = {"slope": slopes[0], "centre": float(item["centre"][0])}
            if item["blank"]:
                term["blank"] = blank
            if np.isfinite(item.get("limits", np.inf)).all():
                term["within"] = list(item["limits"])
        else:
            average = float(slopes @ item["centre"])
            curve["polynomial"][0] -= average
            levels = dict(zip(item["levels"], [0.0, *slopes], strict=True))
            term = {"levels": levels, "blank" if item["blank"] else "typical": average + blank}
        curve.setdefault("covariates", {})[item["name"]] = term
    return curve


def _cubics(knots: NDArray, coefficients: list[float]) -> NDArray:
    """Each knot's own coefficient, from those of the restricted cubic basis."""
    share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    last_two = [-share @ coefficients, (share - 1) @ coefficients]
    return np.append(coefficients, last_two) / (knots[-1] - knots[0]) ** 2


def log_median(curve: Curve, weeks: NDArray, weight: NDArray | None) -> NDArray:
    """Each row's log10 median, before the shifts of its covariates."""
    logs = polyval(weeks - curve["centre"], curve["polynomial"])
    for knot, coefficient in curve.get("cubics", ()):
        beyond = np.maximum(weeks - knot, 0)
        logs += coefficient * beyond * beyond * beyond
    if weight is not None and (term := curve.get("maternal_weight")):
        lightest, heaviest = term["within"]
        weights = lightest, term["centre"], heaviest
        logs += weight_term(term["model"], term["slope"], weights, weight)[0]
    return logs


def equation(curve: Curve) -> str:
    """The median, as an expression of `weeks`, `maternal_weight` and the covariates."""
    constant, *powers = curve["polynomial"]
    terms = []
    for power, coefficient in enumerate(powers, 1):
        centred = _centred("weeks", curve["centre"])
        terms.append((coefficient, centred if power == 1 else f"{centred}**{power}"))
    terms += [(c, f"max(weeks - {knot:.7g}, 0)**3") for knot, c in curve.get("cubics", ())]
    factor = ""
    if (weight := curve.get("maternal_weight")) and weight["model"] == "log-linear":
        terms.append((weight["slope"], _centred("maternal_weight", weight["centre"])))
    elif weight:
        slope = weight["slope"]
        factor = f" * ({1 - slope:.7g}{_signed(slope * weight['centre'])} / maternal_weight)"
    for name, term in curve.get("covariates", {}).items():
        if "levels" in term:
            shifts = term["levels"].items()
            terms += [(shift, f"({name} == {level!r})") for level, shift in shifts if shift]
        else:
            terms.append((term["slope"], _centred(name, term["centre"])))
    added = "".join(f"{_signed(coefficient)} * {term}" for coefficient, term in terms)
    return f"10**({constant:.7g}{added}){factor}"


def _signed(number: float) -> str:
    return f" {'-' if number < 0 else '+'} {abs(number):.7g}"


def _centred(name: str, centre: float) -> str:
    return f"({name}{_signed(-centre)})"
