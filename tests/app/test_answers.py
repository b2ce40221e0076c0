"""What the explorer answers to a form, without a browser."""

import re

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("shiny", reason="needs the `app` extra")

from sklearn_prenatal import LikelihoodRatioRiskModel
from sklearn_prenatal.app import _server
from sklearn_prenatal.app._form import FIELDS, SETTINGS, Number
from sklearn_prenatal.app._screen import screen_pregnancy

NUMBERS = [name for name, field in FIELDS.items() if isinstance(field, Number)]
BLANK = dict.fromkeys(NUMBERS, "")


def form(**changes):
    opening = {name: getattr(field, "example", "") for name, field in FIELDS.items()}
    settings = {setting.name: next(iter(setting.options)) for setting in SETTINGS}
    return {"model": "fmf_combined"} | opening | settings | changes


def screen(**changes):
    return screen_pregnancy(form(**changes))


def words(html):
    return " ".join(re.sub("<.*?>", " ", html, flags=re.DOTALL).split())


@pytest.mark.parametrize("model", ["fmf_combined", "prc3"])
def test_the_opening_example_draws_no_remark(model):
    result = screen(model=model)
    assert (result.status, result.doubtful, result.left_out) == ("negative", [], [])


@pytest.mark.parametrize("text", ["0,3", "0,300", ",3", " .3 ", "0.3 MoM", "<0,3"])
def test_ways_to_type_a_number(text):
    assert screen(pappa_mom=text).risks == pytest.approx(screen(pappa_mom="0.3").risks)


def test_a_stated_unit_is_converted():
    entries = screen(model="prc3", crl="6,5 cm", maternal_weight="150 lb").entries
    assert (entries["crl"].text, entries["maternal_weight"].text) == ("65 mm", "68.0389 kg")


def test_every_condition_is_shown_and_the_highest_risk_explained():
    values = form(pappa_mom="0.15", free_bhcg_mom="0.15")
    result = screen_pregnancy(values)
    verdict = words(_server.render_verdict(result))
    assert re.match("Screen positive Trisomy 21 .* Trisomy 18 .* Trisomy 13 .* 1 in 150", verdict)
    assert "reached by trisomy 18" in verdict
    explanation = words(_server.render_explanation(result, values))
    assert "risk of trisomy 18" in explanation
    assert not re.search(r"_|\de[-+]\d|\bnan\b|\bt\d\d", explanation + verdict)


def test_the_cutoff_decides():
    assert screen(cutoff="1000", maternal_age="38").status == "positive"
    assert screen(cutoff="150", maternal_age="38").status == "negative"


@pytest.mark.parametrize(("typed", "crl_blood"), [("", 80), ("60", 60)])
def test_blood_is_taken_on_the_day_of_the_scan_unless_set(typed, crl_blood):
    patient = {"maternal_age": 35, "maternal_weight": 68, "crl": 80, "crl_blood": crl_blood}
    patient |= {"nt": 2, "pappa": 2, "free_bhcg": 50}
    expected = LikelihoodRatioRiskModel.from_published("prc3").risk(pd.DataFrame([patient]))
    risks = screen(model="prc3", crl="80", crl_blood=typed).risks
    assert risks == pytest.approx({"t21": expected["risk"].item()})


@pytest.mark.parametrize(
    "changes",
    [
        BLANK,
        BLANK | {"maternal_age": "35"},
        BLANK | {"maternal_age": "35", "crl": "60"},
        {"maternal_age": ""},
        {"crl": ""},
        {"n_fetuses": "2"},
        {"previous_trisomy": "yes"},
    ],
)
def test_no_result_has_a_reason_and_no_risk(changes):
    result = screen(**changes)
    assert (result.status, result.risks) == ("no result", {})
    assert re.fullmatch(r"[A-Z][^_]+[.?]", result.reason)


@pytest.mark.parametrize(
    "changes",
    [
        {"nt": ""},
        {"nt": "", "crl": "", "crl_blood": "55"},
        {"pappa_mom": "", "free_bhcg_mom": ""},
        BLANK | {"maternal_age": "35", "nasal_bone": "absent"},
        {"model": "prc3", "pappa": "", "maternal_weight": ""},
    ],
)
def test_a_result_without_a_marker_says_so(changes):
    result = screen(**changes)
    assert "Left out: " in words(_server.render_verdict(result))
    assert "Final risk" in words(_server.render_explanation(result, form(**changes)))


@pytest.mark.parametrize(
    ("model", "name", "text", "question"),
    [
        ("fmf_combined", "nt", "25", "2.5 mm?"),
        ("fmf_combined", "nt", "0.35", "centimetres?"),
        ("fmf_combined", "pappa_mom", "3.1", "concentration?"),
        ("fmf_combined", "free_bhcg_mom", "45", "concentration?"),
        ("prc3", "maternal_weight", "150", "pounds?"),
        ("prc3", "free_bhcg", "1.3", "MoM"),
        ("prc3", "pappa", "2800", "unit?"),
    ],
)
def test_an_unlikely_value_is_questioned_and_never_plainly_negative(model, name, text, question):
    result = screen(model=model, **{name: text})
    assert question in result.entries[name].prompt
    assert not words(_server.render_verdict(result)).startswith("Screen negative Trisomy")


@pytest.mark.parametrize(
    ("name", "text", "prompt"),
    [
        ("crl", "6.5", "CRL .* 45 to 84 mm.* centimetres?"),
        ("crl", "84.1", "CRL .* 45 to 84 mm"),
        ("crl_blood", "20", "CRL at the blood sample .* 42 to 84 mm"),
        ("nt", "0", "NT .* 0.3 to 30 mm"),
        ("nt", ">3.5", "Nuchal translucency must be a number"),
        ("maternal_age", "350", "Maternal age .* 9 to 70 years. Is it 35 years?"),
        ("pappa_mom", "0", "PAPP-A .*not positive"),
    ],
)
def test_an_impossible_value_is_refused_with_its_name_and_range(name, text, prompt):
    result = screen(**{name: text})
    assert re.match(prompt, result.entries[name].prompt)
    assert (result.status, result.reason) == ("no result", result.entries[name].prompt)


@pytest.mark.parametrize("model", ["fmf_combined", "prc3"])
def test_no_text_in_any_field_is_ignored(model):
    texts = [
        "?",
        "-",
        ".",
        "n/a",
        "abc",
        "03",
        "1,2,3",
        "2 5",
        "-1",
        "0",
        "inf",
        "1e999",
        "1e30",
        "1e-30",
    ]
    for name in (name for name in NUMBERS if model in FIELDS[name].models):
        for text in texts:
            result = screen(model=model, **{name: text})
            assert result.entries[name].prompt, (name, text)
            assert result.status == "no result" or result.doubtful, (name, text)
            assert np.isfinite(list(result.risks.values())).all()


def test_it_serves_this_computer_alone(monkeypatch):
    calls = []
    monkeypatch.setattr(_server, "run_app", lambda app, *address, **options: calls.append(address))
    _server.serve(8123, launch_browser=False)
    assert calls == [("127.0.0.1", 8123)]
