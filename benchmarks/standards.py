"""Time table reading and centiles on simulated cohorts, beside a scikit-learn pipeline."""

import time
import warnings
from functools import partial

from _timing import print_table, seconds
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_prenatal import CentileTransformer, EFWTransformer, pivot_scans
from sklearn_prenatal.datasets import make_fetal_growth
from sklearn_prenatal.exceptions import PrenatalWarning
from sklearn_prenatal.fetal import growth_restriction
from sklearn_prenatal.standards import GrowthChart
from sklearn_prenatal.tables import AsOf, Table, parse_sex

SIZES = (1, 800, 8000)
LENGTHS = ["ac", "bpd", "hc", "fl"]


def milliseconds(job, calls=10):
    return 1000 * seconds(lambda: [job() for _ in range(calls)], clock=time.process_time) / calls


def read(X):
    return Table(X).read(["ga", "hc", "ac", "fl"], ["ga_delivery"])


def rows():
    scans = make_fetal_growth(max(SIZES), random_state=0)
    table = EFWTransformer().fit_transform(pivot_scans(scans, id="pregnancy_id"))
    numbers = table.select_dtypes("number").fillna(0)
    weeks, grams = table["ga_delivery_weeks"].to_numpy(), table["birth_weight_g"].to_numpy()
    male = parse_sex(table["sex"])
    newborn, own = GrowthChart("intergrowth_newborn"), GrowthChart.from_cohort(weeks, grams)
    peer = make_pipeline(StandardScaler(), Ridge()).fit(numbers, grams)
    steps = {
        "AsOf": AsOf(),
        "CentileTransformer": CentileTransformer(),
        "CentileTransformer, cohort, every size": CentileTransformer("cohort"),
        "CentileTransformer, WHO weight": CentileTransformer("who_2017", measures="efw"),
        "CentileTransformer, four INTERGROWTH lengths": CentileTransformer("intergrowth_2014"),
        "CentileTransformer, four WHO lengths": CentileTransformer("who_2017", measures=LENGTHS),
        "CentileTransformer, five WHO measures": CentileTransformer("who_2017"),
    }
    jobs = {
        "scaler and ridge, predict": (peer.predict, numbers),
        "Table.read": (read, table),
        "Table.read, nullable types": (read, table.convert_dtypes()),
        **{
            f"{name}, transform": (step.fit(table).transform, table) for name, step in steps.items()
        },
        "growth_restriction": (growth_restriction, table),
        "cutoff, newborn chart": (partial(newborn.cutoff, 90), weeks, male),
        "cutoff, cohort chart": (partial(own.cutoff, 90), weeks),
    }
    yardstick = None
    for name, (job, *data) in jobs.items():
        times = [milliseconds(partial(job, *(part[:n] for part in data))) for n in SIZES]
        yardstick = yardstick or times[0]
        yield name, *times, times[0] / yardstick
    fits = (partial(GrowthChart.from_cohort, weeks[:n], grams[:n]) for n in SIZES[1:])
    yield "GrowthChart.from_cohort", "", *map(milliseconds, fits), ""
    firsts = (scans[scans["pregnancy_id"].isin(table.index[:n])] for n in SIZES)
    yield (
        "pivot_scans",
        *(milliseconds(partial(pivot_scans, s, "pregnancy_id")) for s in firsts),
        "",
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", PrenatalWarning)
    print_table(["CPU ms", *(f"{n} pregnancies" for n in SIZES), "one row / peer"], rows())
