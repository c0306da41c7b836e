"""Reads an .xlsx workbook as a table of texts. docs/people.md lists the limits."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time, timedelta
from io import BytesIO
from typing import IO, Any
from xml.parsers import expat
from zipfile import ZipFile

from defusedxml.ElementTree import iterparse
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries

from hushgate.errors import UsageError
from hushgate.support.csv_reading import SAMPLE_ROWS, IsHeading, Row, TextTable, table_of

UNPACKED_BYTES = 2**26
MAX_PARTS = 1000
MAX_CELLS = 5_000_000
MAX_CHARACTERS = 2**26
# openpyxl builds a whole row or shared text before it reads it, and keeps the rest of a part.
ITEM_OF_ROOT = {"worksheet": "row", "sst": "si"}
MAX_ITEMS = 2**20
MAX_ELEMENTS_IN_ITEM = 2**16
MAX_OTHER_ELEMENTS = 2**18
MAX_ELEMENT_BYTES = 2**20
MAX_READS_OF_PART = 8
# The built-in date formats of Chinese, Japanese, Korean and Thai, which openpyxl does not know.
ASIAN_DATE_FORMATS = frozenset([*range(27, 37), *range(50, 59), *range(71, 82)])
# Excel keeps 15 digits of a number.
EXACT_BELOW = 10**15
FORMULA_OR_MERGE = re.compile(rb"[<:](f|mergeCell)[\s>/]")
ESCAPED_CONTROL = re.compile("_x000[9AD]_")
SAVE_AGAIN = "Open it in a spreadsheet program, and save it as .xlsx or CSV UTF-8."


def xlsx_table(content: bytes, name: str, known: IsHeading, sheet: str | None) -> TextTable:
    """Read the named sheet, or else the only visible one with a heading that is `known`."""
    try:
        archive = _MeasuredArchive(BytesIO(content))
        with archive, warnings.catch_warnings(action="ignore"):
            parts = archive.infolist()
            # zipfile never unpacks more than the size that a part declares.
            if len(parts) > MAX_PARTS or sum(part.file_size for part in parts) > UNPACKED_BYTES:
                raise _too_big(f"{MAX_PARTS:,} parts and {UNPACKED_BYTES >> 20} MiB unpacked")
            chosen = _choose(_workbook(content, archive).worksheets, name, known, sheet)
            rows = list(_rows(chosen))
            # Read-only sheets tell neither of formulas nor of merged cells.
            _fill_merged(rows, _merged_ranges(archive.read(chosen._worksheet_path)))
    except UsageError:
        raise
    except Exception:  # openpyxl raises whatever its parsing of a damaged part does.
        raise UsageError("bad_table", f"{name} is not a readable .xlsx file.", SAVE_AGAIN) from None
    return table_of(rows, name, known)


class _MeasuredArchive(ZipFile):
    """Measures each part when it is first opened, so parts that nobody reads have no limit."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._reads: Counter[object] = Counter()

    def open(self, name: Any, *args: Any, **options: Any) -> IO[bytes]:
        self._reads[name] += 1
        if self._reads[name] > MAX_READS_OF_PART:
            raise ValueError("many sheets name one part")
        if self._reads[name] == 1:
            with super().open(name) as part:
                _PartSize().check(part)
        return super().open(name, *args, **options)


class _PartSize:
    """Counts the elements of an XML part, and keeps none. An item is a row or a shared string."""

    def __init__(self) -> None:
        self._items = self._others = self._in_item = self._cells = self._depth = 0
        self._item: str | None = None

    def check(self, part: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.StartDoctypeDeclHandler = self._refuse_doctype
        with suppress(expat.ExpatError):  # A picture, or damage that stops openpyxl at that place.
            while chunk := part.read(MAX_ELEMENT_BYTES):
                before = self._items, self._others, self._in_item
                parser.Parse(chunk)
                is_stalled = before == (self._items, self._others, self._in_item)
                if is_stalled and len(chunk) == MAX_ELEMENT_BYTES:
                    raise _too_big(f"{MAX_ELEMENT_BYTES >> 20} MiB in one cell")

    def _start(self, tag: str, attributes: object) -> None:
        if self._depth:
            self._depth += 1
            self._in_item += 1
            if self._in_item > MAX_ELEMENTS_IN_ITEM:
                raise _too_big(f"{MAX_ELEMENTS_IN_ITEM:,} cells and values in one row")
            if self._depth == 2:
                self._cells += 1
                if self._cells > MAX_CELLS:
                    raise _too_big(f"{MAX_CELLS:,} cells")
        elif self._item is None:
            self._item = ITEM_OF_ROOT.get(tag.rpartition(":")[2], "")
        elif tag.rpartition(":")[2] == self._item:
            self._items, self._in_item, self._depth = self._items + 1, 0, 1
            if self._items > MAX_ITEMS:
                raise _too_big(f"{MAX_ITEMS:,} rows or different texts")
        else:
            self._others += 1
            if self._others > MAX_OTHER_ELEMENTS:
                raise _too_big(f"{MAX_OTHER_ELEMENTS:,} styles, links or merged cells")

    def _end(self, tag: str) -> None:
        if self._depth:
            self._depth -= 1

    def _refuse_doctype(self, *declared: object) -> None:
        raise ValueError("a workbook declares no entities")


def _workbook(content: bytes, archive: ZipFile) -> Any:
    reader: Any = ExcelReader(BytesIO(content), read_only=True, data_only=True, keep_links=False)
    reader.archive = archive
    reader.read()
    styles = enumerate(reader.wb._cell_styles)
    asian = {at for at, style in styles if style.numFmtId in ASIAN_DATE_FORMATS}
    reader.wb._date_formats = {*reader.wb._date_formats, *asian}
    return reader.wb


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
    seen = characters = 0
    for line, values in enumerate(sheet.iter_rows(max_row=max_rows, values_only=True), 1):
        seen += len(values) or 1
        if seen > MAX_CELLS:
            raise _too_big(f"{MAX_CELLS:,} cells")
        # Any number of cells can share one long text.
        characters += sum(len(value) for value in values if isinstance(value, str))
        if characters > MAX_CHARACTERS:
            raise _too_big(f"{MAX_CHARACTERS:,} characters")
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
        # Round, but never into the next day: databases end a day at 23:59:59.997.
        value += min(timedelta(milliseconds=500), datetime.combine(value, time.max) - value)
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
    by_line, filled, characters = dict(rows), 0, 0
    for reference in ranges:
        column, top, _, bottom = (bound or 1 for bound in range_boundaries(reference))
        value = by_line.get(top, [])[column - 1 : column]
        filled += abs(bottom - top) * column
        characters += abs(bottom - top) * len("".join(value))
        if filled > MAX_CELLS or characters > MAX_CHARACTERS:
            raise _too_big(f"{MAX_CELLS:,} cells and {MAX_CHARACTERS:,} characters")
        for line in range(top + 1, bottom + 1) if value else ():
            if cells := by_line.get(line):
                cells.extend([""] * (column - len(cells)))
                cells[column - 1] = value[0]


def _too_big(limit: str) -> UsageError:
    return UsageError("bad_table", f"A workbook has at most {limit}.", "Save it as CSV UTF-8.")
