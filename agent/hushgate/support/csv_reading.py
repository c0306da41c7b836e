"""Reads a CSV file as offices save it. docs/people.md lists the limits."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from hushgate.errors import UsageError

TABLE_BYTES = 2**28
TABLE_ROWS = 1_000_000
TABLE_CELLS = 50_000_000
# A file that is streamed has none of the limits above, but every row has these.
ROW_CHARACTERS = 2**22
ROW_CELLS = 2**16
# Empty ones too, of which a spreadsheet may save a million.
TABLE_LINES = 2**22
SAMPLE_CHARACTERS = 2**22
SAMPLE_ROWS = 100
SEPARATORS = ",;\t|"
SEPARATOR_LINE = re.compile(r'\A"?sep=([^\r\n"])"?[,;\t ]*(?=[\r\n])', re.IGNORECASE)
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SAVE_AS_CSV = "Save it as CSV UTF-8."
END = "\0"

# Says whether a cell is a heading that the caller knows.
IsHeading = Callable[[str], bool]


class Row(NamedTuple):
    line: int
    cells: list[str]


class TextTable(NamedTuple):
    """Every row is as wide as the header. A column with data but no heading is headed ""."""

    header: list[str]
    rows: list[Row]


class CsvFile:
    """Each loop over it reads the rows anew. A path is streamed, so it may be of any length."""

    def __init__(self, source: Path | bytes, name: str, encoding: str, known: IsHeading) -> None:
        self._source, self._name, self._encoding, self._known = source, name, encoding, known
        if isinstance(source, bytes):
            _refuse_workbook(source, name)
            if len(source) > TABLE_BYTES:
                raise _too_big(f"{TABLE_BYTES >> 20} MiB")
        elif source.is_file():
            with source.open("rb") as file:
                _refuse_workbook(file.read(4), name)
        else:
            problem = f"{name} is not a file that can be read twice."
            raise UsageError("bad_table", problem, "Check the path; save a pipe's output first.")
        start = "".join(self._first_lines())
        declared = SEPARATOR_LINE.match(start)
        samples = {one: _sample(start, one) for one in (declared[1] if declared else SEPARATORS)}
        self.separator = max(samples, key=lambda one: _fit(samples[one], known))

    def __iter__(self) -> Iterator[Row]:
        """Yield the rows that are not empty, any title and the header included."""
        return _parse_rows(self._lines(), self.separator)

    def header(self) -> Row:
        rows = _sample("".join(self._first_lines()), self.separator)
        if not rows:
            next(iter(self), None)  # Raises if an open quote is why there is no sample.
        return rows[_header_place(rows, self._name, self._known)]

    def table(self) -> TextTable:
        rows = _parse_rows(_within_limits(self._lines(), self.separator), self.separator)
        return table_of(list(islice(rows, TABLE_ROWS + SAMPLE_ROWS + 1)), self._name, self._known)

    def _first_lines(self) -> Iterator[str]:
        length = 0
        for line in self._lines():
            yield line
            if (length := length + len(line)) > SAMPLE_CHARACTERS:
                return

    def _open(self) -> TextIO:
        if isinstance(self._source, bytes):
            content = io.BytesIO(self._source)
            return io.TextIOWrapper(content, self._encoding, "surrogateescape", newline="")
        return self._source.open(encoding=self._encoding, errors="surrogateescape", newline="")

    def _lines(self) -> Iterator[str]:
        number = 1
        with suppress(UnicodeError, LookupError), self._open() as file:
            while END not in (line := file.readline(ROW_CHARACTERS)):
                if not line:
                    return
                if len(line) == ROW_CHARACTERS:
                    raise _vast_row(number)
                line.encode()  # A byte that could not be decoded raises here, on its own line.
                yield line.removeprefix("\ufeff") if number == 1 else line
                number += 1
        raise UsageError(
            "bad_encoding",
            f"Cannot read {self._name} as {self._encoding} text, from line {number}.",
            f"{SAVE_AS_CSV} Or name its encoding, such as cp1252 or utf-16.",
        )


def table_of(rows: list[Row], name: str, known: IsHeading) -> TextTable:
    """Find the header, by `known` headings or else by the table's shape. Drop empty columns."""
    header, *rows = rows[_header_place(rows[:SAMPLE_ROWS], name, known) :]
    width = max(len(row.cells) for row in (header, *rows))
    if len(rows) > TABLE_ROWS or width * len(rows) > TABLE_CELLS:
        raise _too_big(f"{TABLE_ROWS:,} rows and {TABLE_CELLS:,} cells")
    used = sorted({at for row in (header, *rows) for at, cell in enumerate(row.cells) if cell})
    for row in (header, *rows):
        row.cells.extend([""] * (width - len(row.cells)))
        row.cells[:] = [row.cells[at] for at in used]
    return TextTable(header.cells, rows)


def read_content(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(TABLE_BYTES + 1)
    except OSError as error:
        problem = f"Cannot read {path}: {error.strerror}."
        raise UsageError("bad_table", problem, "Check the path.") from None


def _refuse_workbook(start: bytes, name: str) -> None:
    if start.startswith(WORKBOOK_STARTS):
        problem = f"{name} is a workbook (.xlsx, .xls or .ods), not CSV."
        raise UsageError("bad_table", problem, SAVE_AS_CSV)


def _within_limits(lines: Iterator[str], separator: str) -> Iterator[str]:
    """Count empty cells and lines too, since they take as long to read."""
    cells = 0
    for number, line in enumerate(lines, 1):
        if number > TABLE_LINES or (cells := cells + line.count(separator)) > TABLE_CELLS:
            raise _too_big(f"{TABLE_ROWS:,} rows and {TABLE_CELLS:,} cells")
        yield line


def _parse_rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    """Yield the rows that are not empty, without their trailing empty cells."""
    first, line, length = SEPARATOR_LINE.sub("", next(lines, "")), 1, 0

    def measured() -> Iterator[str]:
        """Quoted line breaks let one row go on, and the reader gathers all of it."""
        nonlocal length
        for text in chain([first], lines):
            if (length := length + len(text)) > ROW_CHARACTERS:
                raise _vast_row(line)
            yield text

    # An open quote swallows END. Strict mode would notice too, but refuses padded quotes.
    reader = csv.reader(chain(measured(), [END]), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        for raw in reader:
            if raw == [END]:
                return
            if raw and raw[-1].endswith(END):
                break
            if len(raw) > ROW_CELLS:
                raise _vast_row(line)
            cells = [cell.strip() for cell in raw] if any(raw) else []
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(line, cells)
            line, length = reader.line_num + 1, 0
    problem = f"Line {line} has a quote that is never closed, or a cell that is too long."
    raise UsageError("bad_table", problem, "Correct that line.")


def _sample(text: str, separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(UsageError):  # The wrong separator can make good quotes look open.
        rows.extend(islice(_parse_rows(io.StringIO(text, newline=""), separator), SAMPLE_ROWS))
    return rows


def _fit(rows: list[Row], known: IsHeading) -> tuple[int, int, int]:
    """Score a separator: the right one shows the most headings, or splits the most rows."""
    headings = max((sum(map(known, row.cells)) for row in rows), default=0)
    widths = [len(row.cells) for row in rows if len(row.cells) > 1]
    return headings, len(widths), max(Counter(widths).values(), default=0)


def _header_place(rows: list[Row], name: str, known: IsHeading) -> int:
    if not rows:
        raise UsageError("bad_table", f"{name} is empty.", "Give it a header and rows.")
    headings = [sum(map(known, row.cells)) for row in rows]
    if any(headings):
        return headings.index(max(headings))
    # A title is narrower than the usual row, and a header is not.
    widths = Counter(len(row.cells) for row in rows)
    usual = max(widths, key=lambda width: (width > 1, widths[width], width))
    filled = [sum(map(bool, row.cells)) for row in rows]
    wide = (at for at, row in enumerate(rows) if len(row.cells) >= usual)
    return next((at for at in wide if filled[at] > 1 or max(filled) == 1), 0)


def _vast_row(line: int) -> UsageError:
    problem = f"Line {line} is too long: a row has under {ROW_CHARACTERS:,} characters"
    return UsageError(
        "bad_table", f"{problem}, and at most {ROW_CELLS:,} cells.", "Check that the file is CSV."
    )


def _too_big(limit: str) -> UsageError:
    return UsageError("bad_table", f"A table has at most {limit}.", "Split the file.")
