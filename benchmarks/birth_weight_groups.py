"""The default birth-weight model within groups, with few births, and at another site.

python benchmarks/birth_weight_groups.py [first_cohort.csv [another_cohort.csv]]

Without files it uses the harder simulated cohort alone. Bias is the mean percentage error.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from _timing import print_table
from scipy.special import ndtri
from sklearn.model_selection import KFold

from sklearn_prenatal import EFWTransformer, MixedEffectsBirthWeight, pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.exceptions import PrenatalWarning
from sklearn_prenatal.fetal import LastWeightCarriedForward
from sklearn_prenatal.standards import GrowthChart

HARDER = {"restriction_rate": 0.1, "mistype_rate": 0.003, "site_bias": 0.015}
FIGURES = ["births", "mean absolute error, %", "bias, %", "in the 90% interval, %"]
DRAWS = 100


def weigh(scans, target="birth_weight_g"):
    table = pivot_scans(scans, id="pregnancy_id").dropna(subset=target)
    return EFWTransformer().fit_transform(table).filter(regex="^(ga_|efw)"), table[target]


def simulate(n, seed, target):
    scans = make_fetal_growth(
        n, missed_visit_rate=0.2, include_truth=True, random_state=seed, **HARDER
    )
    return weigh(scans.drop(columns="true_weight_g"), target)


def forecast(model, X):
    return np.column_stack([model.predict(X), model.predict_interval(X)])


def clinical(X, y):
    predicted = LastWeightCarriedForward().fit(X, y).predict(X)
    return np.column_stack([predicted, np.full((len(X), 2), np.nan)])


def figures(forecasts, y):
    (predicted, lower, upper), y = forecasts.T, np.asarray(y)
    errors = 100 * (predicted / y - 1)
    coverage = "" if np.isnan(lower).all() else 100 * np.mean((lower <= y) & (y <= upper))
    return len(y), abs(errors).mean(), errors.mean(), coverage


def groups(X):
    """Mark the groups that are known by the day of the birth, by the FMF's chart."""
    ages, grams = X.filter(like="ga_weeks").to_numpy(), X.filter(like="efw").to_numpy()
    last = np.arange(len(X)), np.nan_to_num(ages).argmax(axis=1)
    z = GrowthChart("fmf_2018", "efw").to_z(grams[last], ages[last])
    delivery = X["ga_delivery_weeks"].to_numpy()
    return {
        "all": np.ones(len(X), bool),
        "last EFW under the 3rd centile": z < ndtri(0.03),
        "last EFW over the 97th centile": z > ndtri(0.97),
        "born before 37 weeks": delivery < 37,
        "born before 35 weeks": delivery < 35,
        "one scan only": np.isfinite(grams).sum(axis=1) == 1,
    }


def print_groups(title, X, y, forecasts):
    rows = (
        (group, name, *figures(values[members], y[members]))
        for group, members in groups(X).items()
        for name, values in forecasts.items()
        if members.any()
    )
    print_table([title, "model", *FIGURES], rows)


def cross_validate(X, y):
    forecasts, scores = np.empty((len(X), 3)), []
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        model = MixedEffectsBirthWeight().fit(X.iloc[train], y.iloc[train])
        forecasts[test] = forecast(model, X.iloc[test])
        scores.append(ndtri(model.conditional_centiles(X.iloc[test]) / 100))
    return forecasts, pd.concat(scores).stack().dropna()


def with_few_births(adapt, n, X, y):
    """Average over draws of `n` births to learn from, judging on the rest."""
    rng, results = np.random.default_rng(0), []
    for _ in range(DRAWS):
        few, rest = np.split(rng.permutation(len(X)), [n])
        model = adapt(X.iloc[few], y.iloc[few])
        results.append(figures(forecast(model, X.iloc[rest]), y.iloc[rest]))
    return np.mean(results, axis=0).tolist()


def main(first=None, another=None):
    chart = MixedEffectsBirthWeight.from_chart("fmf_2018")
    fitted = MixedEffectsBirthWeight().fit(*simulate(2000, 0, "birth_weight_g"))
    X, y = simulate(20_000, 1, "true_birth_weight_g")
    forecasts = {"fitted to 2,000 others": forecast(fitted, X), "chart alone": forecast(chart, X)}
    print_groups("simulated", X, y, forecasts | {"clinical practice": clinical(X, y)})
    if first is None:
        return

    X, y = weigh(pd.read_csv(first))
    held_out, scores = cross_validate(X, y)
    forecasts = {"cross-validated": held_out, "chart alone": forecast(chart, X)}
    print_groups("first cohort", X, y, forecasts | {"clinical practice": clinical(X, y)})
    print(f"Held-out conditional z-scores: mean {scores.mean():.3f}, SD {scores.std():.3f}\n")
    few = with_few_births(MixedEffectsBirthWeight().fit, 20, X, y)
    print_table(["first cohort", *FIGURES], [("fitted to 20 births", *few)])
    if another is None:
        return

    models = {"fitted to the first": MixedEffectsBirthWeight().fit(X, y), "chart alone": chart}
    X, y = weigh(pd.read_csv(another))
    forecasts = {name: forecast(model, X) for name, model in models.items()}
    print_groups("another cohort", X, y, forecasts | {"clinical practice": clinical(X, y)})
    rows = ((name, *with_few_births(m.recalibrate, 30, X, y)) for name, m in models.items())
    print_table(["recalibrated on 30 births", *FIGURES], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", PrenatalWarning)
    main(*sys.argv[1:])
