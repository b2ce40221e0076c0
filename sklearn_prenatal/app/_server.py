"""The page, and the server that answers each change of its form."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jinja2
from shiny import App, Inputs, Outputs, Session, reactive, run_app, ui

from .. import __version__
from ..plots._risk_words import risk_text, title
from ._explanation import explain
from ._form import CONTROLS, FIELDS, FURTHER_FIELDS, MAIN_FIELDS, MODEL, MODELS, SETTINGS
from ._screen import Screen, screen_pregnancy

_FOLDER = Path(__file__).parent
_TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True)
_TEMPLATES.filters |= {"name": title, "risk": risk_text}
_TEMPLATES.globals |= {"fields": FIELDS, "models": MODELS, "version": __version__}
# Charts are drawn aside, so that a verdict never waits for them. Matplotlib allows one thread.
_DRAWING = ThreadPoolExecutor(max_workers=1)


def create_app() -> App:
    """Return the explorer as a Shiny application, for ``shiny run``.

    See Also
    --------
    serve : Start the explorer directly.
    """
    page = _TEMPLATES.get_template("page.html").render(
        model=MODEL, main_fields=MAIN_FIELDS, further_fields=FURTHER_FIELDS, settings=SETTINGS
    )
    return App(ui.page_html(page), _answer_form, static_assets=_FOLDER / "static")


def serve(port: int, launch_browser: bool) -> None:
    """Serve the explorer to this computer alone, until interrupted.

    Parameters
    ----------
    port : int
        The port on 127.0.0.1; 0 picks a free one.
    launch_browser : bool
        Whether to open the page in the default browser.

    See Also
    --------
    create_app : The application that this serves.
    """
    # Shiny types run_app as optional, because a browser's own Python lacks it.
    run_app(create_app(), "127.0.0.1", port, launch_browser=launch_browser, dev_mode=False)  # type: ignore[misc]


def render_verdict(screen: Screen) -> str:
    """The result in words, as HTML."""
    return _TEMPLATES.get_template("verdict.html").render(screen=screen)


def render_explanation(screen: Screen, form: dict[str, str]) -> str:
    """The notes and values, and the charts and tables of any result, as HTML."""
    error = int(form["error"])
    explanation = explain(screen, form["condition"], error / 100) if screen.risks else None
    template = _TEMPLATES.get_template("explanation.html")
    return template.render(screen=screen, explanation=explanation, error=error)


def _answer_form(input: Inputs, output: Outputs, session: Session) -> None:
    # Each answer carries the form that it answers, so the page can tell when it is out of date.
    @reactive.extended_task
    async def draw(screen: Screen, form: dict[str, str]) -> dict:
        html = await asyncio.wrap_future(_DRAWING.submit(render_explanation, screen, form))
        return {"form": form, "html": html}

    @reactive.effect
    async def send_explanation() -> None:
        await session.send_custom_message("explanation", draw.result())

    @reactive.effect
    async def send_verdict() -> None:
        form = {name: input[name]() for name in CONTROLS}
        screen = screen_pregnancy(form)
        prompts = {
            name: {"text": entry.prompt, "isRefused": entry.is_refused}
            for name, entry in screen.entries.items()
        }
        await session.send_custom_message(
            "verdict", {"form": form, "html": render_verdict(screen), "prompts": prompts}
        )
        draw.cancel()
        draw(screen, form)
