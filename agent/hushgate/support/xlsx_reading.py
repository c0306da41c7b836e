"""Reads an .xlsx workbook as a table of texts. docs/roster.md lists the limits."""

import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from defusedxml.ElementTree import iterparse
from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from hushgate.errors import UsageError
from hushgate.support.csv_reading import SAMPLE_ROWS, IsHeading, Row, TextTable, table_of

UNPACKED_BYTES = 2**26
MAX_PARTS = 1000
MAX_CELLS = 5_000_000
# Excel keeps 15 digits of a number.
EXACT_BELOW = 10**15
FORMULA_OR_MERGE = re.compile(rb"[<:](f|mergeCell)[\s>/]")
ESCAPED_CONTROL = re.compile("_x000[9AD]_")
SAVE_AGAIN = "Open it in a spreadsheet program, and save it as .xlsx or CSV UTF-8."


def xlsx_table(content: bytes, name: str, known: IsHeading, sheet: str | None) -> TextTable:
    """Read the named sheet, or else the only visible one with a heading that is `known`."""
    try:
        with ZipFile(BytesIO(content)) as archive, warnings.catch_warnings(action="ignore"):
            parts = archive.infolist()
            # zipfile never unpacks more than the size that a part declares.
            if len(parts) > MAX_PARTS or sum(part.file_size for part in parts) > UNPACKED_BYTES:
                raise _too_big(f"{MAX_PARTS:,} parts and {UNPACKED_BYTES >> 20} MiB unpacked")
            book = load_workbook(BytesIO(content), read_only=True, data_only=True, keep_links=False)
            chosen = _choose(book.worksheets, name, known, sheet)
            rows = list(_rows(chosen))
            # Read-only sheets tell neither of formulas nor of merged cells.
            _fill_merged(rows, _merged_ranges(archive.read(chosen._worksheet_path)))
    except UsageError:
        raise
    except Exception:  # openpyxl raises whatever its parsing of a damaged part does.
        raise UsageError("bad_table", f"{name} is not a readable .xlsx file.", SAVE_AGAIN) from None
    return table_of(rows, name, known)


def _choose(sheets: list[Any], name: str, known: IsHeading, wanted: str | None) -> Any:
    if wanted is not None:
        found = [one for one in sheets if one.title.casefold() == wanted.casefold()]
    else:
        found = [one for one in sheets if one.sheet_state == "visible"]
        if len(found) > 1:
            tops = [(one, list(_rows(one, SAMPLE_ROWS))) for one in found]
            headed = [one for one, top in tops if any(any(map(known, row.cells)) for row in top)]
            found = headed or [one for one, top in tops if top] or found[:1]
    if len(found) != 1:
        titles = ", ".join(one.title for one in sheets)
        raise UsageError("which_sheet", f"{name} has the sheets {titles}.", "Choose one.")
    return found[0]


def _rows(sheet: Any, max_rows: int | None = None) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs declare too few rows.
    seen = 0
    for line, values in enumerate(sheet.iter_rows(max_row=max_rows, values_only=True), 1):
        seen += len(values) or 1
        if seen > MAX_CELLS:
            raise _too_big(f"{MAX_CELLS:,} cells")
        cells = list(map(_text, values))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, cells)


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return ESCAPED_CONTROL.sub("\n", value).strip()
    if isinstance(value, datetime):
        value += timedelta(milliseconds=500)
        return str(value.date() if value.time() < time(second=1) else value.replace(microsecond=0))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value:.15g}" if abs(value) < EXACT_BELOW else f"{value:.14E}"
    return str(value)


def _merged_ranges(xml: bytes) -> Iterator[str]:
    """Also refuse a formula that was never calculated, which would read as an empty cell."""
    for _, element in iterparse(BytesIO(xml)) if FORMULA_OR_MERGE.search(xml) else ():
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            yield element.attrib["ref"]
        elif tag == "row":
            element.clear()
        elif tag == "c" and element.find("{*}f") is not None:
            value = element.findtext("{*}v")
            if value is None or not (value or element.get("t") == "str"):
                problem = f"The formula in {element.get('r')} has no saved result."
                raise UsageError("bad_table", problem, SAVE_AGAIN)


def _fill_merged(rows: list[Row], ranges: Iterator[str]) -> None:
    """Give every row the value of a cell that was merged down over it."""
    by_line, filled = dict(rows), 0
    for reference in ranges:
        column, top, _, bottom = (bound or 1 for bound in range_boundaries(reference))
        filled += (bottom - top) * column
        if filled > MAX_CELLS:
            raise _too_big(f"{MAX_CELLS:,} cells")
        value = by_line.get(top, [])[column - 1 : column]
        for line in range(top + 1, bottom + 1) if value else ():
            if cells := by_line.get(line):
                cells.extend([""] * (column - len(cells)))
                cells[column - 1] = value[0]


def _too_big(limit: str) -> UsageError:
    return UsageError("bad_table", f"A workbook has at most {limit}.", "Save it as CSV UTF-8.")
