"""The simulated screening cohort."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_prenatal.datasets import make_screening_cohort


def test_it_is_seeded_and_raw_values_are_the_same_pregnancies(fmf):
    moms, raw = (make_screening_cohort(200, raw=raw, random_state=0) for raw in (False, True))
    pd.testing.assert_frame_equal(moms, make_screening_cohort(200, random_state=0))
    assert_allclose(fmf.predict_proba(raw), fmf.predict_proba(moms))


def test_it_has_the_published_distributions():
    cohort = make_screening_cohort(40_000, affected_share=0.5, missing_rate=0.1, random_state=0)
    euploid, t21 = (cohort[cohort["karyotype"] == name] for name in ("euploid", "t21"))
    assert len(euploid) / len(cohort) == pytest.approx(0.5, abs=0.01)
    assert cohort["nt"].isna().mean() == pytest.approx(0.1, abs=0.005)
    assert_allclose(np.log10(euploid.filter(like="_mom")).std(), [0.2544, 0.2203], atol=0.005)
    assert_allclose(t21.filter(like="_mom").median(), [2.0, 0.5], rtol=0.1)
    assert t21["maternal_age"].mean() > euploid["maternal_age"].mean() + 3


def test_a_class_may_be_empty():
    assert (
        make_screening_cohort(1, affected_share=0, random_state=0)["karyotype"].item() == "euploid"
    )
