"""What every command reads and writes. A user's text stays text in all of it."""

import argparse
import base64
import io
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from .. import __version__
from ..tables import Table, describe_columns, read_table

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Section(NamedTuple):
    """One heading of a report, with its paragraphs, table and captioned figures."""

    title: str
    paragraphs: Sequence[str] = ()
    table: pd.DataFrame | None = None
    figures: Sequence[tuple[Figure, str]] = ()


def read_file(options: argparse.Namespace) -> Table:
    """Read the command's file, with the names and formats that its flags give."""
    day_first = None if options.date_order is None else options.date_order == "day-first"
    return with_flags(read_table(options.file, options.sheet, day_first=day_first), options)


def with_flags(frame: pd.DataFrame, options: argparse.Namespace) -> Table:
    """Return a view of `frame` under the command's flags."""
    columns = dict(options.column) | dict.fromkeys(options.ignore)
    table = Table(frame, columns=columns, unit=options.unit, ga_format=options.ga_format)
    table.refuse_unused_renames()
    return table


def how_columns_are_read(table: Table, used: Collection[str]) -> pd.DataFrame:
    """Say in words what became of each column, of which the command reads those in `used`."""
    described = describe_columns(
        table.frame, columns=dict(table.renames), unit=table.unit, ga_format=table.ga_format
    )
    words = {}
    for name, read in described.fillna({"unit": ""}).iterrows():
        if name not in used:
            words[name] = "not used"
        elif pd.isna(read["read_as"]):
            words[name] = read["note"]
        else:
            unit = f" in {read['unit']}" if read["unit"] else ""
            words[name] = "; ".join(filter(None, [read["read_as"] + unit, read["note"]]))
    words |= {rest: f"added to {whole}" for rest, whole in table.added_to.items()}
    return pd.DataFrame({"Column": list(words), "Read as": list(words.values())})


def print_table(table: pd.DataFrame) -> None:
    """Print a table of text with its columns to the left."""
    rows = [table.columns.tolist(), *table.astype(str).to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip())


def results_path(options: argparse.Namespace, name: str) -> Path:
    """Return where to write a result, which must not be the file that was read."""
    options.output.mkdir(parents=True, exist_ok=True)
    path = options.output / name
    if options.file and path.exists() and path.samefile(options.file):
        raise ValueError(f"The results would overwrite {path}. Give another --output.")
    return path


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def write_csv(results: pd.DataFrame, path: Path) -> None:
    """Write the columns of `results`, so that no spreadsheet runs a cell as a formula."""
    texts = results.select_dtypes(exclude=["number", "bool", "datetime"])
    safe = results.assign(**{name: column.map(_as_text) for name, column in texts.items()})
    safe.rename(columns=_as_text).to_csv(path, index=False)


def _data_url(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    plt.close(figure)
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


def write_report(title: str, source: str, sections: Sequence[Section], path: Path) -> None:
    """Write one page that holds its own styles and pictures."""
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    pages.filters["data_url"] = _data_url
    page = pages.get_template("report.html")
    text = page.render(title=title, source=source, sections=sections, version=__version__)
    path.write_text(text, encoding="utf-8")
