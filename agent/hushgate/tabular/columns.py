"""Reads headings and cells in any common notation, and turns them into a table model's inputs.

Training and scoring both read through this module.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise
from math import isfinite
from numbers import Real
from typing import Literal, NamedTuple

import msgspec
import numpy as np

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

# The paper draws a category's input from [0, 0.45] or [0.55, 1]. These are the middles.
NO, YES = 0.225, 0.775
CACHED_CELLS = 2000
LISTED_NAMES = 40

Note = Literal["empty", "unreadable", "unseen"]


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


class ModelColumn(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    # A number has an input for each stretch between knots, rising from 0 to 1 along it.
    knots: tuple[float, ...] = ()
    # Each of these has an input that says whether the value is it. "" is a missing value.
    categories: tuple[str, ...] = ()
    # A column of two values has an input for only one. This holds the other, or nothing if the
    # rest were rare. It is None beside several categories, and in a bundle that does not say.
    other: tuple[str, ...] | None = None
    # The unit that followed the column's numbers in training, such as "kg".
    unit: str = ""

    def __post_init__(self) -> None:
        if not all(low < high and isfinite(high - low) for low, high in pairwise(self.knots)):
            raise ValueError("knots must rise")

    def inputs(self, value: Value) -> list[float]:
        rises = [
            min(max((value - low) / (high - low), 0), 1) if isinstance(value, float | int) else 0.5
            for low, high in pairwise(self.knots)
        ]
        name = category_of(value) if self.categories else ""
        return rises + [YES if name == category_of(one) else NO for one in self.categories]

    @property
    def is_category(self) -> list[bool]:
        """Return, for each input, True if it stands for a category."""
        return [False] * max(len(self.knots) - 1, 0) + [True] * len(self.categories)


class Schema(msgspec.Struct, frozen=True):
    columns: tuple[ModelColumn, ...]
    target: str
    classes: tuple[str, ...]


class CellInputs(NamedTuple):
    inputs: list[float]
    note: Note | None


class HeadingMatch(NamedTuple):
    # For each of the model's columns, the place of its heading, or None.
    places: tuple[int | None, ...]
    missing: tuple[str, ...]
    unknown: tuple[str, ...]


def match_headings(schema: Schema, headings: Sequence[str], place: str) -> HeadingMatch:
    """Find the model's columns. The target and a column with no heading are passed over."""
    names = [category_of(column.name) for column in schema.columns]
    folded, known = list(map(category_of, headings)), set(names)
    check_headings_differ(
        (heading for heading, name in zip(headings, folded, strict=True) if name in known),
        f" in {place}",
    )
    if known.isdisjoint(folded):
        wanted = ", ".join(column.name for column in schema.columns[:LISTED_NAMES])
        problem = f"None of the model's columns is named in {place}."
        raise UsageError("no_known_column", problem, f"They are: {wanted}.")
    found = {name: at for at, name in enumerate(folded)}
    expected = known | {"", category_of(schema.target)}
    return HeadingMatch(
        tuple(map(found.get, names)),
        tuple(
            one.name for one, name in zip(schema.columns, names, strict=True) if name not in found
        ),
        tuple(one for one, name in zip(headings, folded, strict=True) if name not in expected),
    )


class ColumnReader:
    """Reads one column's values as training read them."""

    def __init__(self, column: ModelColumn) -> None:
        self.column = column
        self._known = {category_of(one) for one in (*column.categories, *(column.other or ()))}
        self._lists_all = len(column.categories) != 1 or column.other is not None
        names = self._known - {""}
        self._has_codes = bool(names) and all(
            category_of(read_number(name, ".")) == name for name in names
        )
        self.is_numeric = bool(column.knots) or self._has_codes
        # Any other unit may need converting, so its number is not used.
        self._units = {column.unit, *re.findall(r"[^\s_,()\[\]]+", category_of(column.name))}
        self.absent = CellInputs(column.inputs(None), None)
        self._cache: dict[tuple[str, str], CellInputs] = {}

    def mark(
        self, evidence: MarkEvidence, table_votes: Callable[[], int]
    ) -> tuple[str, str | None]:
        """Return the decimal mark, and a cell that needs the caller to name the mark, if any."""
        if mark := evidence.mark(table_votes):
            return mark, None
        if not self.is_numeric:
            return ".", None
        if "," in evidence.unclear:
            return ".", evidence.unclear[","]
        # Training takes a lone 1.234 as a fraction. That is wrong if the model learned thousands.
        cell = evidence.unclear["."]
        fraction, thousands = map(self._fits, both_readings(cell))
        return ".", cell if thousands and not fraction else None

    def read(self, value: object, mark: str) -> CellInputs:
        if not isinstance(value, str):
            return self._reading(*self._from_object(value, mark))
        if (reading := self._cache.get((value, mark))) is None:
            if len(self._cache) >= CACHED_CELLS:
                self._cache.clear()
            reading = self._cache[value, mark] = self._reading(*self._from_text(value, mark))
        return reading

    def _fits(self, number: float | None) -> bool:
        if knots := self.column.knots:
            return number is not None and knots[0] <= number <= knots[-1]
        return category_of(number) in self._known

    def _reading(self, value: Value, note: Note | None) -> CellInputs:
        is_category = note is None and not self.column.knots
        if is_category and self._lists_all and category_of(value) not in self._known:
            note = "unseen"
        return CellInputs(self.column.inputs(value), note)

    def _from_text(self, cell: str, mark: str) -> tuple[Value, Note | None]:
        if (text := read_text(cell)) is None:
            return None, "empty"
        digits, unit = split_unit(text)
        number = read_number(digits if self.is_numeric and unit in self._units else text, mark)
        if self.is_numeric:
            return number, "unreadable" if number is None else None
        is_known_number = number is not None and category_of(number) in self._known
        return number if is_known_number and text not in self._known else text, None

    def _from_object(self, value: object, mark: str) -> tuple[Value, Note | None]:
        if value is None:
            return None, "empty"
        if isinstance(value, bool | np.bool_):
            return float(value) if self.is_numeric else read_text(str(value)), None
        if not isinstance(value, Real | Decimal):
            return self._from_text(str(value), mark)
        try:
            # By way of text, a float32 0.1 stays 0.1.
            number = float(str(value)) if isinstance(value, np.floating) else float(value)
        except (OverflowError, ValueError):
            return None, "unreadable"
        if isfinite(number):
            return number, None
        return None, "empty" if np.isnan(number) else "unreadable"
