"""The terms of a stage's mean and SD, and their choice by BIC.

Each stage models sample j of subject i, at time t and covariates z, as

    y_ij = x(t, z)' b + s(t) (u_i + e_ij),    u_i ~ N(0, sigma_u^2),    e_ij ~ N(0, sigma^2).

x holds an intercept, z, and powers of the centred time or its indicators. The relative SD s is 1,
a power of time, or exp(w(t)' g) with estimated coefficients g (`sd_coef`): the multiplicative
heteroscedasticity of Harvey (1976), Econometrica 44:461.
"""

from functools import reduce
from itertools import product
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

MAX_DEGREE = 4
MAX_LEVELS = 50
FEWEST_SUBJECTS = 3
_REACH = 0.1  # the share of the observed time range for which a curve is trusted beyond it
_SAMPLES_PER_TERM = 10  # below this, "auto" tries nothing beyond a line with constant SD


type Variance = str | float  # "constant", "varying", or the power of time


class Group(NamedTuple):
    """The usable samples of the controls or of the cases, in order of subject."""

    name: str
    values: NDArray
    time: NDArray
    covariates: NDArray
    starts: NDArray  # each subject's first sample
    covariate_names: list[str]
    cells: NDArray  # each sample's flat position among the table's rows and visits

    @property
    def sizes(self) -> NDArray:
        return np.diff(self.starts, append=len(self.values))

    @property
    def subjects(self) -> NDArray:
        return np.repeat(np.arange(len(self.starts)), self.sizes)

    def totals(self, values: NDArray) -> NDArray:
        """Add up `values` by subject, along the first axis."""
        return np.add.reduceat(values, self.starts)

    def without(self, marked: NDArray) -> Group:
        """Leave the marked samples out."""
        kept = ~marked
        return self._replace(
            values=self.values[kept],
            time=self.time[kept],
            covariates=self.covariates[kept],
            starts=np.flatnonzero(np.diff(self.subjects[kept], prepend=-1)),
            cells=self.cells[kept],
        )


class Terms(TypedDict):
    """How a stage depends on time. With `levels`, time is categorical and `degree` is 0."""

    centre: float
    degree: int
    levels: NDArray
    shares: NDArray  # of the samples, at each level
    variance: Variance
    span: tuple[float, float]


def mean_terms(terms: Terms, time: NDArray, covariates: NDArray) -> NDArray:
    """Return the intercept, the covariates and then time, whose last term may be constrained."""
    powers = np.vander(time - terms["centre"], terms["degree"] + 1, increasing=True)
    return np.hstack(
        [powers[:, :1], covariates, time[:, None] == terms["levels"][1:], powers[:, 1:]]
    )


def term_names(terms: Terms, time: str | None, covariates: list[str]) -> list[str]:
    """Name the columns of `mean_terms`."""
    powers = [f"{time}^{k}" if k > 1 else f"{time}" for k in range(1, terms["degree"] + 1)]
    return ["intercept", *covariates, *(f"{time}[{t:g}]" for t in terms["levels"][1:]), *powers]


def sd_terms(terms: Terms, time: NDArray) -> NDArray:
    """Return the centred terms of the log SD that are estimated."""
    if terms["variance"] != "varying":
        return np.empty((len(time), 0))
    if len(terms["levels"]):
        return (time[:, None] == terms["levels"][1:]) - terms["shares"][1:]
    first, last = terms["span"]
    return (time.clip(first, last)[:, None] - terms["centre"]) / (last - first)


def relative_sd(terms: Terms, time: NDArray, sd_coef: NDArray) -> NDArray:
    """Return the SD at `time` over that at the average time; `sd_coef` may hold many draws."""
    relative = np.exp(sd_coef @ sd_terms(terms, time).T)
    if isinstance(terms["variance"], str):
        return relative
    if np.any(time <= 0):
        raise ValueError(
            f"A variance that is a power of time needs positive times, not {time.min():g}."
        )
    return relative * (time / terms["centre"]) ** (terms["variance"] / 2)


def column_scales(design: NDArray) -> NDArray:
    """Return the size of each term. The priors are vague only for terms divided by it."""
    return np.sqrt(np.einsum("ij,ij->j", design, design) / len(design))


class InitialFit(NamedTuple):
    """A quick fit by weighted least squares: enough to choose terms and weights."""

    terms: Terms
    coef: NDArray
    sd_coef: NDArray
    sd: float
    bic: float


def _deviance(group: Group, design: NDArray, residuals: NDArray) -> float:
    """Return the profile deviance of generalised least squares, up to a constant.

    That is n ln(r' V^-1 r) + ln|V|, with V = I + ratio 11' within a subject. The variance ratio
    sigma_u^2 / sigma^2 comes from the residuals' intraclass correlation.
    """
    sizes, squares = group.sizes, residuals @ residuals
    n_pairs = max(sizes @ (sizes - 1), 1)
    covariance = (np.sum(group.totals(residuals) ** 2) - squares) / n_pairs
    correlation = np.clip(covariance * len(residuals) / squares, 0, 0.99)
    ratio = correlation / (1 - correlation)
    columns = np.column_stack([design, residuals])
    sums = group.totals(columns)
    gram = columns.T @ columns - sums.T * (ratio / (1 + sizes * ratio)) @ sums
    rss = gram[-1, -1] - gram[-1, :-1] @ np.linalg.lstsq(gram[:-1, :-1], gram[-1, :-1])[0]
    return len(residuals) * np.log(rss) + np.log1p(sizes * ratio).sum()


def _fit_initial(group: Group, terms: Terms) -> InitialFit:
    """Alternate weighted least squares for b with Fisher scoring for g.

    The scoring step is (W'W)^-1 W'(r^2 / mean(r^2) - 1) / 2, for weighted residuals r.
    """
    design = mean_terms(terms, group.time, group.covariates)
    scales = column_scales(design)
    design /= scales
    sd_design = sd_terms(terms, group.time)
    sd_coef, n = np.zeros(sd_design.shape[1]), len(design)
    level = group.values.mean()
    for _ in range(50):
        weights = 1 / relative_sd(terms, group.time, sd_coef)
        weighted, response = design * weights[:, None], (group.values - level) * weights
        coef = np.linalg.lstsq(weighted.T @ weighted, weighted.T @ response)[0]
        squares = (response - weighted @ coef) ** 2
        if squares.mean() <= 1e-18 * np.mean(response**2):
            raise ValueError(
                f"The marker of the {group.name} has no variation left, given time and covariates."
            )
        gradient = sd_design.T @ (squares / squares.mean() - 1)
        step = np.linalg.solve(sd_design.T @ sd_design, gradient) / 2
        if np.all(abs(step) < 1e-3):
            break
        sd_coef += step.clip(-0.5, 0.5)
    deviance = _deviance(group, weighted, response - weighted @ coef) - 2 * np.log(weights).sum()
    coef[0] += level
    bic = deviance + (len(coef) + len(sd_coef)) * np.log(n)
    return InitialFit(terms, coef / scales, sd_coef, float(np.sqrt(squares.mean())), float(bic))


def check_time_varies(group: Group) -> None:
    """Refuse a time that can explain nothing."""
    if not np.ptp(group.time):
        raise ValueError(
            f"Time is constant among the {group.name}: always {group.time[0]:g}. Pass time=None "
            "for one ROC curve, or case_time=True if only the cases have a time."
        )


def covered(terms: Terms, times: NDArray) -> NDArray:
    """Mark the times that a stage can speak for."""
    first, last = terms["span"]
    if first == last:
        return np.ones(times.shape, dtype=bool)
    if len(terms["levels"]):
        return np.isin(times, terms["levels"])
    return within_reach(first, last, times)


def times_across(*stages: Terms) -> NDArray:
    """Return 60 times across the range that the stages share, or their categorical times."""
    spans = [terms["span"] for terms in stages if np.ptp(terms["span"])] or [(0.0, 0.0)]
    first, last = max(span[0] for span in spans), min(span[1] for span in spans)
    times = np.unique(np.linspace(first, last, 60))
    if levels := [terms["levels"] for terms in stages if len(terms["levels"])]:
        times = reduce(np.intersect1d, levels)
    if not len(times := times[(times >= first) & (times <= last)]):
        raise ValueError("The two sets of samples have no times in common.")
    return times


def within_reach(first: float, last: float, times: NDArray) -> NDArray:
    """Mark the times for which a curve fitted from `first` to `last` is trusted."""
    reach = _REACH * (last - first)
    return (times >= first - reach) & (times <= last + reach)


def check_levels(group: Group, levels: NDArray) -> None:
    """Refuse categorical times that are too many, or that have too few samples."""
    if len(levels) > MAX_LEVELS:
        raise ValueError(
            f"Categorical time may have {MAX_LEVELS} values, but it has "
            f"{len(levels)}. Name the planned weeks as the time, or leave time continuous."
        )
    for level in levels:
        values = group.values[group.time == level]
        if len(values) < FEWEST_SUBJECTS or not np.ptp(values):
            raise ValueError(
                f"At time {level:g} the {group.name} have {len(values)} samples, which are too few "
                f"or constant. Each categorical time needs {FEWEST_SUBJECTS} that vary."
            )


def _check_identified(group: Group, terms: Terms) -> None:
    design = mean_terms(terms, group.time, group.covariates)
    n, p = design.shape
    if n < p + 2:
        raise ValueError(f"Too few {group.name}: {n} samples cannot estimate {p} terms and an SD.")
    design /= np.maximum(column_scales(design), 1e-300)
    eigenvalues, eigenvectors = np.linalg.eigh(design.T @ design / n)
    if eigenvalues[0] < 1e-10:
        names = np.array(term_names(terms, "time", group.covariate_names))
        raise ValueError(
            f"Among the {group.name}, the terms {names[abs(eigenvectors[:, 0]) > 1e-4].tolist()} "
            "are collinear. Leave a covariate out of that stage, or lower the degree."
        )


def choose_terms(
    group: Group, degree: int | str, variance: Variance, categorical: bool
) -> InitialFit:
    """Fit the terms that are asked for; where that is "auto", those with the lowest BIC."""
    times, counts = np.unique(group.time, return_counts=True)
    n = len(group.time)
    n_spare_terms = n // _SAMPLES_PER_TERM - group.covariates.shape[1] - 1
    degrees: Any = [degree]
    if categorical or len(times) == 1:
        degrees = [0]
    elif degree == "auto":
        degrees = range(1, max(min(MAX_DEGREE, len(times) - 1, n_spare_terms), 1) + 1)
    variances = [variance]
    if len(times) == 1:
        variances = ["constant"]
    elif variance == "auto":
        variances = ["constant", "varying"] if n_spare_terms > 1 else ["constant"]
    n_levels = 0
    if categorical:
        check_levels(group, times)
        n_levels = len(times)
    candidates = [
        Terms(
            centre=float(group.time.mean()),
            degree=int(degree),
            levels=times[:n_levels],
            shares=counts[:n_levels] / n,
            variance=variance,
            span=(float(times[0]), float(times[-1])),
        )
        for degree, variance in product(degrees, variances)
    ]
    _check_identified(group, candidates[0])
    return min((_fit_initial(group, terms) for terms in candidates), key=lambda fit: fit.bic)
