"""Writes CSV in which users' text cannot become a spreadsheet formula."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import Any

from hushgate.support.text import printable

# Without it, Excel misreads names in other scripts.
BYTE_ORDER_MARK = "\ufeff"
FORMULA = r"""[\s"]*[-=+@\uff0b\uff0d\uff1d\uff20]"""
# Also after a semicolon or comma, where a spreadsheet in another locale starts a new cell.
FORMULA_START = re.compile(f"(^|[;,])(?={FORMULA})")
FORMULA_GUARD = re.compile(f"(^|[;,])'(?={FORMULA})")
FORMULA_IN_ROW = re.compile(f"[;,]{FORMULA}")


def guarded(cell: str) -> str:
    return FORMULA_START.sub(r"\1'", printable(cell))


def unguarded(cell: str) -> str:
    return FORMULA_GUARD.sub(r"\1", cell) if "'" in cell else cell


def csv_line(
    row: Iterable[object], separator: str = ",", guard: Callable[[str], str] = guarded
) -> str:
    """Return one row without its line end. None becomes an empty cell."""
    cells = ["" if cell is None else str(cell) for cell in row]
    # Few rows need a guard or quotes, and one look at the row is quicker than one at each cell.
    text = separator.join(cells)
    needs_quotes = not text or '"' in text or text.count(separator) >= len(cells)
    if needs_quotes or not text.isprintable() or FORMULA_IN_ROW.search(separator + text):
        # `writerow` returns what its file's `write` does, which here is the line.
        writer = csv.writer(SimpleNamespace(write=str), delimiter=separator)
        return writer.writerow(map(guard, cells)).removesuffix("\r\n")
    return text


def csv_lines(
    header: Iterable[str], rows: Iterable[Iterable[object]], **style: Any
) -> Iterator[str]:
    """Yield the lines of a CSV file. `style` is that of `csv_line`."""
    yield f"{BYTE_ORDER_MARK}{csv_line(header, **style)}\r\n"
    yield from (f"{csv_line(row, **style)}\r\n" for row in rows)
