"""Parameter files."""

import json
import re
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal, norm

from sklearn_prenatal import LikelihoodRatioRiskModel
from sklearn_prenatal.screening import (
    gaussian_parameters,
    load_parameters,
    published_parameters,
    save_parameters,
)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prior": "training", "truncation": None},
        {"prior": "cuckle", "risk_at": "testing", "cutoff": 0.01, "covariance": "diagonal"},
        {"truncation": {"pappa": (0.2, np.inf)}},
        {"parameters": "fmf_combined", "markers": ["nt", "pappa"]},
        {"parameters": "prc3", "prior": 0.004},
    ],
)
def test_a_saved_model_predicts_the_same(cohort, tmp_path, options):
    X, y = cohort
    model = LikelihoodRatioRiskModel(**options).fit(X, y)
    save_parameters(model.parameters_, tmp_path / "own.json")
    loaded = LikelihoodRatioRiskModel.from_parameters(load_parameters(tmp_path / "own.json"))
    pd.testing.assert_frame_equal(loaded.risk(X), model.risk(X), rtol=1e-12)
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)


def test_a_version_1_file_still_opens():
    """Never edit that file: every later release must read it, and give these risks."""
    parameters = load_parameters(Path(__file__).parent / "parameters_v1.json")
    model = LikelihoodRatioRiskModel.from_parameters(parameters)
    row = {"crl": 60, "nt": 3.0, "hcg": 80.0, "afp_mom": 0.1, "smoker": "yes", "finding": "yes"}
    z = np.log10([80 / 10 ** (1.9 - 0.005 * 60 - 0.1), 0.4])
    euploid = multivariate_normal.pdf(z, [0, 0], [[0.04, 0.004], [0.004, 0.01]])
    t21 = multivariate_normal.pdf(z, [0.3, -0.1], [[0.0625, 0], [0, 0.0225]])
    x = np.log10(3.0)
    growing = norm.pdf(x, -0.1 + 0.005 * 60, 0.1)
    euploid *= (0.95 * growing + 0.05 * norm.pdf(x, 0.3, 0.2)) * 0.02
    t21 *= (0.1 * growing + 0.9 * norm.pdf(x, 0.5, 0.2)) * 0.5
    report = model.risk(pd.DataFrame([row])).iloc[0]
    assert_allclose(report["risk"], 0.002 * t21 / (0.002 * t21 + 0.998 * euploid), rtol=1e-12)
    assert (report["risk_at"], model.cutoff_, model.classes_.tolist()) == ("testing", 0.01, [0, 1])


def test_fitting_leaves_the_given_set_alone(three_markers):
    before = deepcopy(three_markers)
    options = {"covariance": "diagonal", "markers": ["afp", "hcg"], "cutoff": 0.1}
    LikelihoodRatioRiskModel.from_parameters(three_markers, **options)
    assert three_markers == before


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda p: p.update(format_version=2), "format_version 1"),
        (lambda p: p.update(cutof=0.01), "unknown keys .'cutof'"),
        (lambda p: p["blocks"].pop(), "exactly one block"),
        (lambda p: p["blocks"][1]["distributions"].pop("t18"), "lacks 't18'"),
        (lambda p: p["blocks"][1]["distributions"]["t21"].update(sd=[1, 1]), "a list of 3"),
        (lambda p: p["blocks"][1]["distributions"]["t21"].update(sd=[1, 0, 1]), "pappa_mom"),
        (lambda p: p["blocks"][2]["distributions"]["t21"].update(absent=59.8), "between 0 and 1"),
        (lambda p: p["markers"]["nt"].update(scale="ln"), "scale"),
    ],
)
def test_a_slip_in_a_typed_set_is_named(edit, cause):
    parameters = published_parameters("fmf_combined")
    edit(parameters)
    with pytest.raises(ValueError, match=cause):
        LikelihoodRatioRiskModel.from_parameters(parameters)


def test_a_singular_typed_correlation_names_its_markers():
    own = {"mean": [0] * 3, "sd": [1] * 3, "correlation": [[1, 0, 1], [0, 1, 0], [1, 0, 1]]}
    with pytest.raises(ValueError, match=r"\['a', 'c'\] are singular"):
        gaussian_parameters(list("abc"), {"euploid": own, "t21": own})


def places(part, path=()):
    """Every path into a parameter set, with what is there."""
    items = part.items() if isinstance(part, dict) else enumerate(part)
    for key, value in items:
        yield (*path, key), part
        if isinstance(value, dict | list):
            yield from places(value, (*path, key))


def load_typed(parameters, folder):
    (folder / "typed.json").write_text(json.dumps(parameters))
    return load_parameters(folder / "typed.json")


@pytest.fixture(params=["prc3", "fmf_combined", "version 1"])
def typed(request):
    if request.param == "version 1":
        return json.loads((Path(__file__).parent / "parameters_v1.json").read_text())
    return published_parameters(request.param)


def test_no_number_in_a_file_may_be_anything_else(typed, tmp_path):
    numbers = [
        (path, part)
        for path, part in places(typed)
        if type(part[path[-1]]) in (int, float) and path[0] != "labels"
    ]
    assert len(numbers) > 30
    for position, (path, part) in enumerate(numbers):
        right, key = part[path[-1]], [step for step in path if isinstance(step, str)][-1]
        part[path[-1]] = [np.nan, np.inf, "0,57", True][position % 4] if position else "0,57"
        with pytest.raises(ValueError, match=f"Invalid parameter set.*{re.escape(key)}"):
            load_typed(typed, tmp_path)
        part[path[-1]] = right


def test_no_key_in_a_file_may_be_misspelt(typed, tmp_path):
    for path, part in list(places(typed)):
        if isinstance(key := path[-1], str) and "offsets" not in path[:-1]:  # the user's own words
            part["qq"] = part.pop(key)
            with pytest.raises(ValueError, match=f"Invalid parameter set.*(qq|{re.escape(key)})"):
                load_typed(typed, tmp_path)
            part[key] = part.pop("qq")


def test_a_key_given_twice_is_refused(tmp_path):
    text = json.dumps(published_parameters("prc3")).replace('"root": 7', '"root": 7, "root": 3')
    (tmp_path / "typed.json").write_text(text)
    with pytest.raises(ValueError, match=r"\['root'\] are given twice"):
        load_parameters(tmp_path / "typed.json")


def test_a_misspelt_column_of_offsets_is_not_ignored():
    parameters = published_parameters("fmf_combined")
    offsets = parameters["markers"]["pappa_mom"]["median"]["offsets"]
    offsets["smokr"] = offsets.pop("smoker")
    with pytest.raises(ValueError, match=r"'smokr'.*'smoker'"):
        LikelihoodRatioRiskModel.from_parameters(parameters)
