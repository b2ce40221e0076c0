"""Every snippet in the README and the guides runs, and so does every one of a released manual."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
RELEASED = sorted(ROOT.glob("tests/released/*/manual/*.txt"))
PAGES = {
    page.relative_to(ROOT).as_posix(): snippets
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *RELEASED]
    if (snippets := SNIPPET.findall(page.read_text(encoding="utf-8")))
}


@pytest.mark.filterwarnings("ignore::sklearn_prenatal.exceptions.PrenatalWarning")
@pytest.mark.parametrize("page", PAGES)
def test_snippets_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for number, snippet in enumerate(PAGES[page], start=1):
        if "dask" in snippet:
            pytest.importorskip("distributed", reason="needs the `dask` extra")
        exec(compile(snippet, f"{page}, snippet {number}", "exec"), names)
    assert any(type(value).__module__.startswith(("sklearn", "pandas")) for value in names.values())
