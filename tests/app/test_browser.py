"""The explorer in headless Chromium, against one server on this machine."""

import re
import shutil
import subprocess
import sys
from types import SimpleNamespace
from urllib.parse import urlsplit

import pandas as pd
import pytest

from sklearn_prenatal import LikelihoodRatioRiskModel
from sklearn_prenatal.screening import format_risk

pytest.importorskip("shiny", reason="needs the `app` extra")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def server(project_root, tmp_path_factory):
    """The app, started as a user would, in an empty folder and on a port that it picks."""
    folder, app = tmp_path_factory.mktemp("app"), project_root / "examples" / "risk_explorer.py"
    command = [sys.executable, "-m", "shiny", "run", "--port", "0", str(app)]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            log = ""
            while not (found := re.search(r"http://127\.0\.0\.1:\d+", log)):
                line = process.stderr.readline()
                assert line, f"The app stopped:\n{log}"
                log += line
            yield SimpleNamespace(address=found[0], process=process, folder=folder)
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser, server):
    """A fresh visit, which must log no error, reach no other host and store nothing."""
    page, requested, errors = browser.new_page(viewport={"width": 1280, "height": 900}), [], []
    page.set_default_timeout(60_000)
    page.on("request", lambda request: requested.append(request.url))
    page.on("websocket", lambda socket: requested.append(socket.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: errors.append(line.text) if line.type == "error" else None)
    page.goto(server.address)
    expect(verdict(page)).to_contain_text("Screen negative")
    yield page
    hosts = {urlsplit(url).netloc for url in requested if not url.startswith("data:")}
    assert hosts == {urlsplit(server.address).netloc}
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    assert not list(server.folder.iterdir())
    assert not errors
    page.close()


def verdict(page):
    return page.locator("#risk:not(.stale)")


def enter(page, **values):
    for name, text in values.items():
        page.fill(f"#{name}", "")
        page.locator(f"#{name}").press_sequentially(text)


def test_a_comma_typed_key_by_key_is_a_decimal_point(page):
    expect(page.locator("#example")).to_contain_text("an example")
    enter(page, maternal_age="38", crl="65", nt="2,8", free_bhcg_mom="2,5", pappa_mom="0,3")
    patient = {"maternal_age": 38, "crl": 65, "nt": 2.8, "free_bhcg_mom": 2.5, "pappa_mom": 0.3}
    report = LikelihoodRatioRiskModel.from_published("fmf_combined").report(pd.DataFrame([patient]))
    expect(verdict(page)).to_contain_text("Screen positive")
    for condition in ("21", "18", "13"):
        risk = format_risk(report[f"risk_t{condition}"].item(), capped=True)
        expect(verdict(page)).to_contain_text(f"Trisomy {condition} {risk}")
    expect(page.locator("#example")).to_be_hidden()
    expect(page.get_by_role("row", name="PAPP-A 0.3 MoM")).to_be_visible()


def test_slips_are_marked_at_their_fields(page):
    enter(page, nt="0,35")
    expect(page.locator("#nt")).to_have_accessible_description(re.compile("centimetres"))
    expect(verdict(page)).to_contain_text("No result")
    enter(page, nt="25")
    expect(verdict(page)).to_contain_text("Check: Nuchal translucency")
    enter(page, crl="6.5")
    expect(page.locator("#crl")).to_have_attribute("aria-invalid", "true")
    expect(verdict(page)).to_contain_text("No result")
    expect(page.locator("img")).to_have_count(0)
    enter(page, nt="<b>2</b>")
    expect(verdict(page)).to_contain_text("must be a number")
    expect(page.locator("b")).to_have_count(0)
    page.get_by_role("button", name="Clear").click()
    expect(verdict(page)).to_contain_text("Enter the mother's age")


def test_the_keyboard_reaches_named_controls_with_the_verdict_in_view_on_a_telephone(page):
    page.set_viewport_size({"width": 390, "height": 664})
    expect(page.locator("#maternal_age")).to_be_in_viewport(ratio=1)
    focused, reached = page.locator(":focus"), []
    while "print" not in reached:
        page.keyboard.press("Tab")
        if reached[-1:] == ["crl_blood"]:
            page.keyboard.press("Enter")  # opens the further fields
        reached.append(focused.get_attribute("id"))
        if reached[-1]:
            expect(focused).to_have_accessible_name(re.compile(r"\w"))
        expect(focused).to_have_css("outline-style", "solid")
        result = page.locator("#verdict").bounding_box()
        assert 0 <= result["y"] <= focused.bounding_box()["y"] - result["height"]
    assert {"nt", "tricuspid_regurgitation", "cutoff", "error", "clear"} < set(reached)
    expect(page.locator("#distributions img")).to_have_count(3)
    assert min(chart.bounding_box()["width"] for chart in page.locator("img").all()) > 340
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_fullest_report_prints_on_one_page(page):
    page.click("summary")
    for finding in ("nasal_bone", "reversed_a_wave", "tricuspid_regurgitation"):
        page.select_option(f"#{finding}", "present")
    enter(page, nt="12", pappa_mom="<0.05", free_bhcg_mom="9", crl_blood="50")
    enter(page, fetal_heart_rate="210", egg_age="47")
    page.evaluate("() => { print = () => document.title = document.body.innerText; }")
    page.get_by_role("button", name="Print").click()
    expect(page).to_have_title(re.compile("47 years"))  # it waited for the newest answer
    page.emulate_media(media="print")
    for part in ("#notice", "#risk", "#values", "#steps img", "#steps table"):
        expect(page.locator(part)).to_be_visible()
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


def test_an_answer_to_other_values_is_not_shown(page):
    is_stale = page.evaluate(
        """() => {
            nt.value = "6";
            nt.dispatchEvent(new Event("input", {bubbles: true}));
            return risk.classList.contains("stale");
        }"""
    )
    assert is_stale
    expect(verdict(page)).to_contain_text("Screen positive")


def test_the_result_is_withdrawn_when_the_server_stops(page, server):  # last: it ends the server
    expect(page.locator("#steps")).to_be_visible()
    server.process.terminate()
    expect(page.get_by_role("alert")).to_contain_text("withdrawn")
    enter(page, nt="6")
    expect(page.locator("#risk")).to_be_empty()
    expect(page.locator("#explanation")).to_be_empty()
    expect(page.get_by_role("button", name="Print")).to_be_disabled()
