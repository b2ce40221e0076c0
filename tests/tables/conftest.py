import pandas as pd
import pytest

from sklearn_prenatal.datasets import make_fetal_growth


@pytest.fixture(scope="session")
def export():
    """Simulated scans with ages in whole days, and the same scans dated instead."""
    scans = make_fetal_growth(40, random_state=0)
    ages = pd.DataFrame(
        {
            "pregnancy_id": scans["pregnancy_id"].map("{:04}".format),
            "ga_days": (7 * scans["ga_weeks"]).round().astype(int),
            **{name: scans[name].round(1) for name in ("hc_mm", "ac_mm", "fl_mm")},
            "ga_delivery_days": (7 * scans["ga_delivery_weeks"]).round().astype(int),
            "birth_weight_g": scans["birth_weight_g"].round(),
        }
    )
    lmp = pd.Timestamp("2023-11-01") + pd.to_timedelta(9 * scans["pregnancy_id"], "D")
    dates = ages.drop(columns=["ga_days", "ga_delivery_days"]).assign(
        scan_date=lmp + pd.to_timedelta(ages["ga_days"], "D"),
        delivery_date=lmp + pd.to_timedelta(ages["ga_delivery_days"], "D"),
        edd=lmp + pd.Timedelta(days=280),
    )
    return ages, dates
