"""Reading a hospital's export: a text file or a workbook, with its titles and totals."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
lazy import charset_normalizer
lazy from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from ..exceptions import AmbiguousDateError
from ._cells import is_blank, tidy_text
from ._dates import as_datetimes, read_dates
from ._names import is_known, is_subject_id, parse_name, role_of
from ._vocabulary import DATES, MEASURES, unit_name, units_of

MAX_TEXT_BYTES = 500_000_000
MAX_WORKBOOK_BYTES = 50_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
_SAMPLE_ROWS = 1000
_MOST_FOOTER_ROWS = 8
_TOTAL = r"(grand |sub ?)?totals?([ :(].*)?|page \d+( of \d+)?"
_FOOTER = (
    r"(sum|mean|average|median|count|min(imum)?|max(imum)?|sd)( ?[:(=].*)?"
    r"|(end of|exported|printed|generated|source:|notes?:).*|\(?\d+ (rows|records).*"
)
_LEADING_ZERO = re.compile(r"\s*0\d+\s*|\d{16,}")
_GROUPED = re.compile(r"[1-9]\d?[.,]\d{3}")
_THOUSANDS = {".": ",", ",": "."}


def read_table(
    path: str | PathLike[str], sheet: str | int | None = None, *, day_first: bool | None = None
) -> pd.DataFrame:
    """Read a CSV file, a TSV file or a workbook as a hospital saves it.

    The header is the row with the most names that the library knows. Titles above it, empty rows
    and rows of totals are left out. Ids stay text, numbers may have decimal commas, and the dates
    that the library knows become dates. Other cells stay as typed, for the estimators to read.

    Parameters
    ----------
    path : path
        Text in UTF-8, UTF-16 or Windows-1252, of up to 500 MB, separated by commas, semicolons,
        tabs or bars. Or a workbook (xlsx, xlsm, xlsb, xls, ods) of up to 50 MB.
    sheet : str or int, optional
        A workbook's sheet, by name or position. It is needed only if several could be meant.
    day_first : bool, optional
        Whether 03/04/2024 is in April. It is needed only if no date of the file settles it.

    Returns
    -------
    DataFrame
        The file's rows, under the file's own column names.

    See Also
    --------
    describe_columns : How each column of the result will be read.
    pivot_scans : Turn one row per scan into one row per pregnancy.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn_prenatal import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "scans.csv")
    ...     _ = path.write_text("Growth scans\\n\\nID;GA;AC (cm)\\n007;32+1;28,1\\n")
    ...     read_table(path)
        ID    GA  AC (cm)
    0  007  32+1     28.1
    """
    path = Path(path)
    is_workbook = path.suffix.casefold() in _WORKBOOKS
    limit = MAX_WORKBOOK_BYTES if is_workbook else MAX_TEXT_BYTES
    if (size := path.stat().st_size) > limit:
        raise ValueError(
            f"{path.name} is too large: {size / 1e6:,.0f} MB, and the limit for this kind of file "
            f"is {limit / 1e6:.0f} MB. Export fewer columns or rows, or read it with pandas."
        )
    if sheet is not None and not is_workbook:
        raise ValueError(f"sheet is for workbooks, but {path.name} is read as text.")
    frame, decimal = _read_workbook(path, sheet) if is_workbook else _read_text(path)
    frame = _without_other_rows(frame)
    if frame.empty:
        raise ValueError(f"{path.name} has no rows below its header.")
    return _with_dates(_with_numbers(frame, decimal), day_first)


def _known_names(cells: Iterable[Any]) -> int:
    measures = {parse_name(cell).measure for cell in cells if isinstance(cell, str)}
    return sum(is_known(measure) or is_subject_id(measure) for measure in measures)


def _header_row(rows: Sequence[Sequence[Any]]) -> int:
    """Pick the first row with the most known names, among those about as full as the fullest."""
    filled = [sum(not (pd.isna(cell) or is_blank(cell)) for cell in row) for row in rows]
    usual = Counter(count for count in filled if count).most_common(1)[0][0]
    candidates = [at for at, count in enumerate(filled) if count and count >= usual / 2]
    known = [_known_names(rows[at]) for at in candidates]
    if max(known) > 1:
        return candidates[known.index(max(known))]
    return next(at for at, count in enumerate(filled) if count >= usual)


def _cells_of(sheet: CalamineSheet) -> pd.DataFrame:
    cells = pd.DataFrame(sheet.to_python(skip_empty_area=False), dtype=object).to_numpy(copy=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top < len(cells) and left < cells.shape[1]:  # an id merged down over its scans
            cells[top : bottom + 1, left] = cells[top, left]
    return pd.DataFrame(np.where(cells == "", np.nan, cells), dtype=object)


def _read_workbook(path: Path, sheet: str | int | None) -> tuple[pd.DataFrame, str | None]:
    try:
        book = CalamineWorkbook.from_path(path)
    except CalamineError as error:
        raise ValueError(f"{path.name} cannot be opened as a workbook: {error}.") from None
    with book:
        names = [name for at, name in enumerate(book.sheet_names) if sheet in (None, at, name)]
        if not names:
            raise ValueError(f"{path.name} has no sheet {sheet!r}, only {book.sheet_names}.")
        merges = path.suffix.casefold() != ".ods"  # which calamine cannot tell for that format
        sheets = {n: _cells_of(book.get_sheet_by_name(n, load_merged_cells=merges)) for n in names}
    tops = {name: cells[:_MOST_TITLE_ROWS].to_numpy() for name, cells in sheets.items()}
    headers = {name: _header_row(top) for name, top in tops.items() if pd.notna(top).any()}
    if not headers:
        raise ValueError(f"{path.name} is empty.")
    tables = [name for name, row in headers.items() if _known_names(tops[name][row]) > 1]
    if len(tables := tables or list(headers)) > 1:
        raise ValueError(
            f"{path.name} has several sheets of data, {tables}. Name one as the sheet."
        )
    cells, row = sheets[tables[0]], headers[tables[0]]
    frame = cells[row + 1 :].set_axis(_column_names(cells.iloc[row].fillna("")), axis=1)
    return frame, _decimal_sign(frame[:_SAMPLE_ROWS].to_numpy().ravel())


def _read_text(path: Path) -> tuple[pd.DataFrame, str | None]:
    decoded = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1).best()
    if decoded is None:
        raise ValueError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252.")
    with path.open(encoding=decoded.encoding.replace("utf_8", "utf_8_sig")) as text:
        return _read_lines(text, path)


def _read_lines(text: TextIO, path: Path) -> tuple[pd.DataFrame, str | None]:
    top = list(islice(text, _MOST_TITLE_ROWS))
    if not "".join(top).strip(f'{_SEPARATORS} "\n'):
        raise ValueError(f"{path.name} is empty.")
    split = [[cell.strip(' "\n') for cell in re.split(f"[{_SEPARATORS}]", line)] for line in top]
    first = _header_row(split)
    two_lines = [line for line in top[first:] if line.strip()][:2]
    try:
        separator = csv.Sniffer().sniff("".join(two_lines), _SEPARATORS).delimiter
    except csv.Error:
        raise ValueError(
            f"The columns of {path.name} are not separated by commas, semicolons, tabs or bars. "
            f"Its line {first + 1} is {top[first][:60]!r}."
        ) from None

    text.seek(0)
    options: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True}
    lines = islice(text, first, None)
    names, *sample = islice(csv.reader(lines, **options), _SAMPLE_ROWS)
    for line, row in enumerate(sample, start=first + 2):
        if any(row[len(names) :]):
            raise ValueError(
                f"Line {line} of {path.name} has {len(row)} cells, but the header has "
                f"{len(names)}. Does a cell hold {separator!r} without quotes?"
            )
    decimal = _decimal_sign(cell for row in sample for cell in row)
    columns = list(zip_longest(names, *sample, fillvalue=""))
    names = _column_names(column[0] for column in columns)
    as_text = [
        name
        for name, (_, *cells) in zip(names, columns, strict=True)
        if _stays_text(name)
        or any(map(_LEADING_ZERO.fullmatch, cells))
        or _sign_by_limits(name, cells) not in (None, decimal or ".")
    ]
    text.seek(0)
    next(csv.reader(islice(text, first, None), **options))
    frame = pd.read_csv(
        text,
        names=names,
        decimal=decimal or ".",
        dtype=dict.fromkeys(as_text, str),
        keep_default_na=False,
        na_values=["", "NA"],
        low_memory=False,
        **options,
    )
    return frame, decimal


def _column_names(cells: Iterable[Any]) -> list[str]:
    """Name the columns as pandas does: a blank ``Unnamed: 3``, and a second ``wt`` ``wt.1``."""
    names, seen = [], Counter[str]()
    for position, cell in enumerate(cells):
        name = " ".join(str(cell).split()) or f"Unnamed: {position}"
        names.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names


def _stays_text(name: str) -> bool:
    measure = parse_name(name).measure
    return role_of(measure) == "id" and not is_known(measure)


def _decimal_sign(cells: Iterable[Any]) -> str | None:
    """Tell the commoner sign among the numbers that it cannot mark thousands in."""
    signs = Counter(
        found[1] or found[2]
        for cell in cells
        if isinstance(cell, str)
        and (found := re.fullmatch(r"-?(?:[\d.,]*\d([.,])(?:\d\d?|\d{4,})|0([.,])\d+)", cell))
    )
    return signs.most_common(1)[0][0] if signs else None


def _without_other_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop empty rows, repeated headers, totals and unnamed empty columns; apply a row of units."""
    is_given = frame.notna()
    unnamed = frame.columns.str.startswith("Unnamed: ") & ~is_given.any().to_numpy()
    frame, is_given = frame.loc[:, ~unnamed], is_given.loc[:, ~unnamed].to_numpy()
    leading, is_other = is_given.argmax(axis=1), ~is_given.any(axis=1)
    ids = [position for position, name in enumerate(frame.columns) if _stays_text(name)]
    for position in {*pd.unique(leading).tolist(), *ids}:
        name, column = frame.columns[position], frame.iloc[:, position]
        if column.dtype.kind in "OUT":
            leads = (leading == position) | (position in ids)
            cells = column.astype(str)
            is_other |= (
                leads & (cells.eq(name) | cells.str.fullmatch(_TOTAL, case=False)).to_numpy()
            )
            last = slice(-_MOST_FOOTER_ROWS, None)
            is_other[last] |= (
                leads[last] & cells[last].str.fullmatch(_FOOTER, case=False).to_numpy()
            )
    return _with_units(frame[~is_other] if is_other.any() else frame).reset_index(drop=True)


def _with_units(frame: pd.DataFrame) -> pd.DataFrame:
    """Move a first row that holds only units into the names."""
    stated = frame[:1].dropna(axis=1).to_dict("list")
    units = {
        name: tidy_text(cell).strip("()[]")
        for name, cells in stated.items()
        for cell in cells
        if not is_blank(cell)
    }
    if not units or any(
        unit_name(unit) not in units_of(parse_name(name).measure) for name, unit in units.items()
    ):
        return frame
    lacking = [name for name in units if parse_name(name).unit != unit_name(units[name])]
    return frame[1:].rename(columns={name: f"{name} ({units[name]})" for name in lacking})


def _with_numbers(frame: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    """Give each column that holds only numbers and blanks a numeric type, and make ids text."""
    for position, (name, column) in enumerate(frame.items()):
        if _stays_text(name):
            if column.dtype == object:
                frame.isetitem(position, column.map(_id_text, na_action="ignore").astype(str))
        elif column.dtype.kind in "OUT":
            codes, cells = pd.factorize(column)
            sign = _sign_by_limits(name, cells[:_SAMPLE_ROWS]) or decimal
            with suppress(ValueError):  # text stays, for the step that reads it
                numbers = np.array([*(_number(cell, sign) for cell in cells), np.nan])[codes]
                is_whole = np.isfinite(numbers).all() and (numbers == np.rint(numbers)).all()
                column = pd.Series(numbers.astype(int) if is_whole else numbers)
            frame.isetitem(position, column.infer_objects())
    return frame


def _id_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else tidy_text(cell)  # a workbook holds 7 as 7.0


def _sign_by_limits(name: str, cells: Iterable[Any]) -> str | None:
    """Tell the decimal sign of a column of ``3,250`` or ``3.250``, if only one is possible."""
    measure, unit, _ = parse_name(name)
    grouped = [c.strip() for c in cells if isinstance(c, str) and _GROUPED.fullmatch(c.strip())]
    if measure not in MEASURES or not grouped or (grouped[0][-4] == "." and unit is None):
        return None
    units, lowest, highest, _ = MEASURES[measure]
    size = np.median([int(re.sub("[.,]", "", cell)) for cell in grouped]) * units.get(unit or "", 1)
    if lowest <= size <= highest:
        return _THOUSANDS[grouped[0][-4]]
    return grouped[0][-4] if lowest <= size / 1000 <= highest else None


def _number(cell: Any, decimal: str | None) -> float:
    if isinstance(cell, int | float):
        return float(cell)
    if not isinstance(cell, str) or _LEADING_ZERO.fullmatch(cell) or "_" in cell:
        raise ValueError
    text = cell.strip()
    if decimal and re.fullmatch(rf"-?[1-9]\d?\d?([{_THOUSANDS[decimal]}]\d{{3}})+([.,]\d+)?", text):
        text = text.replace(_THOUSANDS[decimal], "")
    return np.nan if is_blank(text) else float(text.replace(decimal or ".", "."))


def _with_dates(frame: pd.DataFrame, day_first: bool | None) -> pd.DataFrame:
    columns = {name: frame[name] for name in frame if parse_name(name).measure in DATES}
    with suppress(AmbiguousDateError):  # raised again by a step that needs these dates
        for name, (days, unreadable) in read_dates(columns, day_first).items():
            frame[name] = as_datetimes(columns[name], days, unreadable)
    return frame
