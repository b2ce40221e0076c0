"""Due dates and redating."""

import numpy as np
import pandas as pd
import pytest

from sklearn_prenatal.exceptions import AmbiguousDateError, InvalidValueWarning, UnitError
from sklearn_prenatal.standards import due_date, redate

LMP, DUE = pd.Timestamp("2025-01-01"), pd.Timestamp("2025-10-08")


def days(count):
    return pd.to_timedelta(count, unit="D")


def test_due_dates():
    assert due_date(LMP) == due_date("1 Jan 2025") == DUE
    clinic = pd.DataFrame(
        {"lmp": [LMP, LMP, LMP, None], "et": [None, LMP, LMP, None], "age": [None, 5, 3, None]},
        index=list("abcd"),
    )
    due = due_date(clinic["lmp"], transfer=clinic["et"], embryo_age=clinic["age"])
    assert (due - LMP).dt.days.fillna(0).to_dict() == {"a": 280, "b": 261, "c": 263, "d": 0}


def test_typed_dates():
    with pytest.warns(InvalidValueWarning, match="1 in 'lmp', such as 'unsure of it'"):
        due = due_date(["02/01/2025", "31/12/2024", "unsure of it"])
    assert due.tolist() == [DUE + days(1), DUE - days(1), pd.NaT]
    with pytest.raises(AmbiguousDateError):
        due_date("02/01/2025")


@pytest.mark.parametrize(
    ("age", "limit"),
    [(62, 5), (63, 7), (97, 7), (111, 7), (112, 10), (153, 10), (154, 14), (195, 14), (196, 21)],
)
def test_each_edge_of_acogs_table(age, limit):
    gaps = np.array([-limit - 1, -limit, limit, limit + 1])
    result = redate(LMP, LMP + days(age), scan_ga=(age + gaps) / 7)
    assert result["redated"].tolist() == [True, False, False, True]
    assert result["difference_days"].tolist() == gaps.tolist()
    assert result["edd"].tolist() == [DUE + days(limit + 1), DUE, DUE, DUE - days(limit + 1)]


def test_ivf_and_missing_dates():
    transfer = [LMP + days(19), None, None, None]
    result = redate(
        [None, None, LMP, None],
        "2025-03-26",
        crl=[40, 40, None, None],
        transfer=transfer,
        embryo_age=5,
    )
    assert result["dated_by"].fillna("").tolist() == ["ivf", "scan", "lmp", ""]
    assert result["edd"].tolist() == [DUE, DUE + days(9), DUE, pd.NaT]
    assert result["redated"].tolist() == [False, pd.NA, pd.NA, pd.NA]


def test_a_mistyped_year_gives_no_date():
    with pytest.warns(InvalidValueWarning, match="2 scans are dated outside"):
        result = redate(["2024-01-01", "2025-12-01", "2025-01-01"], "2025-03-26", crl=60)
    assert result["edd"].tolist() == [pd.NaT, pd.NaT, DUE]


def test_centimetres_never_redate():
    with pytest.raises(UnitError, match="cm"):
        redate(LMP, "2025-03-26", crl=6.0, formula="hadlock_1992_crl")
    assert redate(LMP, "2025-03-26", crl=6.0, unit="cm")["edd"][0] == DUE
    assert redate(LMP, LMP + days(45), crl=6.0, formula="hadlock_1992_crl")["edd"][0] == DUE


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a size"),
        ({"scan_ga": 12, "crl": 60}, "either"),
        ({"scan_ga": 12, "transfer": LMP}, "embryo_age"),
        ({"crl": [60, 61], "hc": [70, 71, 72]}, "different lengths"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        redate(LMP, "2025-03-26", **options)
