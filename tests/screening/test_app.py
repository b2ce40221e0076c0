"""The Shiny app, in headless Chromium, against a server on this machine."""

import re
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from sklearn_prenatal import LikelihoodRatioRiskModel


@pytest.fixture
def browser():
    pytest.importorskip("shiny", reason="needs the `app` extra")
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    api.expect.set_options(timeout=60_000)
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def address(browser, project_root, tmp_path):
    """Start the app as a user would, in an empty folder, on a port that it picks."""
    app = project_root / "examples" / "risk_explorer.py"
    command = [sys.executable, "-m", "shiny", "run", "--host", "127.0.0.1", "--port", "0", str(app)]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            log = ""
            while not (found := re.search(r"http://127\.0\.0\.1:\d+", log)):
                line = server.stderr.readline()
                assert line, f"The app stopped:\n{log}"
                log += line
            yield found[0]
        finally:
            server.terminate()
        assert "Traceback" not in server.stderr.read()


def test_a_visit(browser, address, patient, tmp_path):
    from playwright.sync_api import expect

    def shown(name, condition="t21", risk_at="term", **values):
        model = LikelihoodRatioRiskModel.from_published(name, risk_at=risk_at)
        one_in = model.risk(patient(maternal_age=35, **values), condition)["one_in"].item()
        return f"Trisomy {condition[1:]} at {risk_at}: 1 in {one_in:,.0f} "

    page, requested = browser.new_page(viewport={"width": 1400, "height": 1300}), []
    page.on("request", lambda request: requested.append(request.url))
    page.on("websocket", lambda socket: requested.append(socket.url))
    page.goto(address, timeout=60_000)
    risk, serum = page.locator("#risk"), {"maternal_weight": 68, "pappa": 2.0, "free_bhcg": 50}
    expect(page.locator("#notice")).to_contain_text("not a medical device")
    expect(risk).to_contain_text(shown("prc3", nt=2.0, **serum))
    plots = {
        name: page.locator(f"#{name} img")
        for name in ("explanation", "sensitivity", "distributions")
    }
    before = {name: plot.get_attribute("src", timeout=60_000) for name, plot in plots.items()}

    page.fill("#nt", "2.6")
    expect(risk).to_contain_text(shown("prc3", nt=2.6, **serum))
    for name, plot in plots.items():
        expect(plot).not_to_have_attribute("src", before[name])

    page.fill("#crl", "30")
    expect(risk).to_have_text("No risk can be given")
    expect(page.locator("#notes")).to_contain_text("45 to 84 mm")
    expect(page.locator("img")).to_have_count(0)

    page.select_option("#model", "fmf_combined")
    page.select_option("#condition", "t18")
    page.check("input[value=testing]")
    page.fill("#nt", "")
    page.fill("#crl", "60")
    moms = {"pappa_mom": 0.7, "free_bhcg_mom": 1.3}
    with pytest.warns(UserWarning, match="blanks"):
        expected = shown("fmf_combined", "t18", "testing", nt=float("nan"), **moms)
    expect(risk).to_contain_text(expected)
    expect(page.locator("#steps tr", has_text="Wright")).to_contain_text("missing")

    hosts = {urlsplit(url).netloc for url in requested if not url.startswith("data:")}
    assert hosts == {urlsplit(address).netloc}
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    assert not list(tmp_path.iterdir())
