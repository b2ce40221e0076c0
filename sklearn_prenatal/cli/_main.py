"""The commands and their flags."""

import argparse
import re
import shlex
import sys
from collections.abc import Sequence
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path

from .. import __version__
from ..exceptions import AmbiguousDateError
lazy from ..app import serve
lazy from ._birth_weight import predict_birth_weights
lazy from ._risk import report_risks


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with its message if the input is refused."""
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except (OSError, ValueError) as error:
        sys.exit(f"Error: {_with_flags(error)}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sklearn-prenatal",
        description="Prenatal predictions from a hospital's export. For research, not for care.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    summary = "predict birth weights from scans, and compare them with clinical practice"
    births = commands.add_parser("birth-weight", help=summary, description=summary)
    births.add_argument(
        "file", nargs="?", type=Path, help="one row per scan; without it, a simulated cohort"
    )
    births.add_argument(
        "--id", action="append", help="the column that names a pregnancy; repeat it for twins"
    )
    _add_file_flags(births)
    # A lambda keeps each command's imports lazy until it runs.
    births.set_defaults(run=lambda options: predict_birth_weights(options))

    summary = "report each woman's trisomy risks, and audit the laboratory's markers"
    risks = commands.add_parser("risk", help=summary, description=summary)
    risks.add_argument("file", type=Path, help="one row per woman")
    risks.add_argument(
        "--parameters",
        default="fmf_combined",
        help="fmf_combined (the default), prc3, or your own JSON file",
    )
    risks.add_argument("--cutoff", type=_probability, help="as in 1/150 (default: the parameters')")
    risks.add_argument(
        "--prior", default="auto", metavar="COLUMN", help="each woman's own prior, as a probability"
    )
    risks.add_argument(
        "--age-format",
        choices=["exact", "completed", "at_term"],
        default="exact",
        help="what a stated maternal age is (default: exact)",
    )
    _add_file_flags(risks)
    risks.set_defaults(run=lambda options: report_risks(options))

    summary = "serve the risk explorer on this computer alone"
    app = commands.add_parser("app", help=summary, description=summary)
    app.add_argument("--port", type=int, default=8000, help="(default: 8000)")
    app.add_argument("--no-browser", action="store_true", help="do not open a browser")
    app.set_defaults(run=_serve)
    return parser


def _serve(options: argparse.Namespace) -> None:
    if find_spec("shiny") is None:
        sys.exit('Error: The explorer needs Shiny. In the checkout, run: pip install ".[app]"')
    serve(options.port, not options.no_browser)


def _probability(text: str) -> float:
    try:
        return float(Fraction(text))
    except ValueError, ZeroDivisionError:
        raise argparse.ArgumentTypeError(f"write it as 1/150 or 0.0067, not {text!r}") from None


def _add_file_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--output", type=Path, default=Path("output"), help="the results' folder (default: output)"
    )
    flags = command.add_argument_group("only for what the file leaves open")
    flags.add_argument(
        "--column",
        nargs=2,
        action="append",
        default=[],
        metavar=("YOURS", "OURS"),
        help="what a column holds, as in --column FL_Rt fl",
    )
    flags.add_argument(
        "--ignore", action="append", default=[], metavar="YOURS", help="a column not to read"
    )
    flags.add_argument("--sheet", help="the workbook's sheet")
    flags.add_argument(
        "--unit", choices=["mm", "cm"], default="mm", help="of lengths whose name states none"
    )
    flags.add_argument(
        "--ga-format",
        choices=["auto", "decimal", "weeks.days"],
        default="auto",
        help="whether 38.6 is decimal weeks or 38+6",
    )
    flags.add_argument("--date-order", choices=["day-first", "month-first"], help="of 03/04/2024")


def _with_flags(error: Exception) -> str:
    """Reword the library's advice, which names arguments, to name flags."""
    text = str(error)
    if isinstance(error, AmbiguousDateError):
        return f"{text.partition('. ')[0]}. Give --date-order day-first or month-first."
    text = re.sub(r"columns=\{(['\"])(.*?)\1: (?:None|'(\w+)')\}", _column_flag, text)
    text = re.sub(r"ga_format='decimal' or 'weeks.days'", "--ga-format decimal or weeks.days", text)
    text = text.replace("id=['mother', 'fetus']", "--id mother --id fetus")
    return text.replace("Name one as the sheet", "Name one with --sheet")


def _column_flag(found: re.Match[str]) -> str:
    name = shlex.quote(found[2])
    return f"--column {name} {found[3]}" if found[3] else f"--ignore {name}"
