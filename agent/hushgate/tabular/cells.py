"""Reads headings and cells, in any common notation. Training and scoring both read through it."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import isfinite

from hushgate.errors import UsageError

# A number, a category's name in lower case, or None for a missing value.
Value = float | str | None

MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "-", "\N{EN DASH}", "\N{EM DASH}"}
)
SAME = {"true": "yes", "false": "no"}
# Full-width forms become ASCII, and invisible marks go. NFKC would also read 10² as 102.
PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0xFEFF: None, 0x200B: None}
WITH_UNIT = re.compile(r"(.*\d) ?((?:[^\W\d]|[°℃℉])[^\d\s]{0,11})")
SIGNS = re.compile(r"[%$€£¥\s'\N{RIGHT SINGLE QUOTATION MARK}]")
NUMBERS = {
    point: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:\{group}\d{{3}})+|\d+)(?:\{point}\d*)?|\{point}\d+)"
        r"(?:e[+-]?\d{1,3})?",
        re.ASCII,
    )
    for point, group in (".,", ",.")
}


def category_of(value: Value) -> str:
    """Return the form in which headings, classes and categories are compared."""
    if value is None:
        return ""
    if not isinstance(value, str):
        return f"{value + 0.0:.15g}"
    if not value.isascii():
        value = unicodedata.normalize("NFC", value.translate(PLAIN))
    return " ".join(value.casefold().split())


def read_text(cell: str) -> str | None:
    """Return a cell as a category's name, or None if it marks a gap."""
    text = category_of(cell)
    return None if text in MISSING else SAME.get(text, text)


def read_number(text: str, point: str) -> float | None:
    text = SIGNS.sub("", text).replace("\N{MINUS SIGN}", "-")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    elif text.endswith("-"):
        text = f"-{text[:-1]}"
    if not NUMBERS[point].fullmatch(text):
        return None
    number = float(text.replace(".,".replace(point, ""), "").replace(",", "."))
    return number if isfinite(number) else None


def split_unit(text: str) -> tuple[str, str]:
    """Split text such as 78.5 kg into what may be a number, and its unit or ""."""
    parts = WITH_UNIT.fullmatch(text)
    return (parts[1], parts[2]) if parts else (text, "")


def both_readings(cell: str) -> tuple[float | None, float | None]:
    """Return a cell's number with a decimal point and with a decimal comma, whatever its unit."""
    text = split_unit(category_of(cell))[0]
    return read_number(text, "."), read_number(text, ",")


@dataclass
class MarkEvidence:
    """What a column's cells show of its decimal mark."""

    # Above zero for a point, and below for a comma.
    votes: int = 0
    # For each mark, the first cell such as 1,234 or 1.234 that has two readings.
    unclear: dict[str, str] = field(default_factory=dict)

    def add(self, cells: Iterable[str]) -> None:
        for cell in dict.fromkeys(cells):
            if "." in cell or "," in cell or not cell.isascii():
                with_point, with_comma = both_readings(cell)
                self.votes += (with_comma is None) - (with_point is None)
                if with_point is not None and with_comma is not None and with_point != with_comma:
                    self.unclear.setdefault("," if "," in category_of(cell) else ".", cell)

    def mark(self, table_votes: Callable[[], int]) -> str | None:
        """Return the decimal mark that the column's cells show, or else the whole table's.

        None means that an unclear cell is left with nothing to decide it.
        """
        if not (self.votes or self.unclear):
            return "."
        votes = self.votes or table_votes()
        return None if votes == 0 else "." if votes > 0 else ","


def unclear_mark(
    heading: str, place: str, cell: str, hint: str, reason: str = "unclear_decimal"
) -> UsageError:
    mark = "comma" if "," in category_of(cell) else "point"
    problem = f"{heading}, {place}: in {cell}, the {mark} could mark decimals or thousands."
    return UsageError(reason, problem, hint)


def check_headings_differ(headings: Iterable[str], where: str = "") -> None:
    seen: dict[str, str] = {}
    for heading in headings:
        if (name := category_of(heading)) in seen:
            problem = f"Two columns are headed {name}{where}: {seen[name]} and {heading}."
            raise UsageError("bad_table", problem, "Rename or remove one.")
        if name:
            seen[name] = heading
