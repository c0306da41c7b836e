"""Reads a roster spreadsheet into rows and faults. docs/roster.md describes the columns."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from datetime import date
from pathlib import Path
from typing import Any

from msgspec import Struct

from hushgate.errors import UsageError
from hushgate.records.cards import card_value
from hushgate.records.names import clean_employee_id, clean_name, employee_key, spoken_key
from hushgate.site.roster import values as values
from hushgate.site.roster.columns import IGNORE, SYNONYMS, Columns, Headings, places
from hushgate.site.roster.results import RosterPreview, RowFault
from hushgate.site.roster.values import bad, is_blank
from hushgate.support.csv_reading import CsvFile, TextTable, read_content
from hushgate.support.csv_writing import unguarded
from hushgate.support.dates import DateOrder, evident_order
from hushgate.support.paths import PathLike

CLEARED = {"groups": (), "starts": None, "expires": None, "card": None, "card_alone": False}
DATE_FIELDS = ("starts", "expires", "last_day")
# A total, a footer, a comment, a spreadsheet's error or a missing value.
NOT_A_NAME = re.compile(
    r"(sub|grand )?totals?([\W\d].*\d.*|[\W\d]*)|#.*|n/a|null|nan|\d+ (rows?|records?).*|page \d.*"
    r"|(generated|exported|printed|source|notes?)(:| on | by | at | from ).*|[\W_]*",
    re.IGNORECASE,
)
MISSING = ("n/a", "#n/a", "na", "null", "nan")
GROUPED_DIGITS = re.compile(r"\d{1,3}(,\d{3})+")
PREVIEW_ROWS = 5


class RosterFile(Struct, frozen=True):
    source: PathLike | bytes
    name: str = "The roster"
    encoding: str = "utf-8-sig"
    sheet: str | None = None

    def table(self, headings: Headings) -> TextTable:
        if isinstance(self.source, bytes):
            content, name = self.source, self.name
        else:
            content, name = read_content(Path(self.source)), str(self.source)
        if content.startswith(b"PK\x03\x04"):
            from hushgate.support.xlsx_reading import xlsx_table  # Slow to import.

            return xlsx_table(content, name, headings.is_known, self.sheet)
        return CsvFile(content, name, self.encoding, headings.is_known).table()


class RosterRow(Struct, frozen=True):
    line: int
    name: str
    changes: dict[str, Any]
    employee_id: str | None = None
    person_id: str | None = None
    status: str | None = None
    last_days: tuple[date, ...] = ()
    photos: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.name or self.employee_id or self.person_id or ""


class Roster(Struct, frozen=True):
    rows: list[RosterRow]
    faults: list[RowFault]
    ignored_columns: list[str]


def preview_roster(file: RosterFile, columns: Columns | None) -> RosterPreview:
    table = file.table(headings := Headings(columns))
    sample = tuple(tuple(row.cells) for row in table.rows[:PREVIEW_ROWS])
    return RosterPreview(
        tuple(headings.columns(table)), sample, len(table.rows), (*SYNONYMS, IGNORE)
    )


def read_roster(
    file: RosterFile,
    *,
    date_order: DateOrder | None = None,
    columns: Columns | None = None,
    groups: Container[str] = (),
) -> Roster:
    """Read the file. A row is in `rows` or in `faults`, never in both."""
    table = file.table(headings := Headings(columns))
    described = headings.columns(table)
    found = places(described)
    headed = 1 + max(at for at, one in enumerate(described) if one.field or table.header[at])
    dates = [at for field in DATE_FIELDS for at in found.get(field, ())]
    order = date_order or evident_order({row.cells[at] for at in dates for row in table.rows})
    rows, faults = [], []
    for line, cells in table.rows:
        if cells == table.header:  # A report repeats it on every page.
            continue
        reader, name = _RowReader(found, cells, order, groups), ""
        try:
            name = reader.name()
            if any(cells[headed:]):
                raise bad("The row is wider than the header.", "Quote cells that hold a comma.")
            rows.append(reader.row(line, name))
        except UsageError as error:
            faults.append(RowFault(line, name, str(error), error.reason))
    repeats = {fault.line: fault for fault in _repeats(rows)}
    return Roster(
        [row for row in rows if row.line not in repeats],
        sorted([*faults, *repeats.values()], key=lambda fault: fault.line),
        [one.heading for one in described if one.field in (None, IGNORE)],
    )


class _RowReader:
    def __init__(
        self,
        found: dict[str, list[int]],
        cells: list[str],
        order: DateOrder | None,
        groups: Container[str],
    ) -> None:
        self._found, self._cells, self._order, self._groups = found, cells, order, groups

    def name(self) -> str:
        name = self._text("name") or f"{self._text('first')} {self._text('last')}".strip()
        if not name and (self._filled("employee_id") or self._filled("person_id")):
            return ""
        name = clean_name(name)
        if NOT_A_NAME.fullmatch(name) and not self._filled("person_id"):
            raise bad("This row is a total, a note or a divider, not a person.", "Remove it.")
        return name

    def row(self, line: int, name: str) -> RosterRow:
        changes = {}
        for field, cleared in CLEARED.items():
            if text := self._text(field):
                changes[field] = cleared if is_blank(text) else self._value(field, text)
        statuses = set(self._each("status"))
        statuses |= {"suspended" if one else "active" for one in self._each("inactive")}
        return RosterRow(
            line,
            name,
            changes,
            next(iter(self._each("employee_id")), None),
            next(iter(self._filled("person_id")), None),
            next((one for one in ("offboarded", "suspended", "active") if one in statuses), None),
            tuple(self._each("last_day")),
            tuple(
                one.strip() for cell in self._filled("photo") for one in re.split("[;|\n]", cell)
            ),
        )

    def _text(self, field: str) -> str:
        return unguarded(self._cells[self._found[field][0]]) if field in self._found else ""

    def _filled(self, field: str) -> list[str]:
        if field not in self._found:
            return []
        texts = (unguarded(self._cells[at]) for at in self._found[field])
        return [text for text in texts if not is_blank(text) and text.casefold() not in MISSING]

    def _each(self, field: str) -> list[Any]:
        return [self._value(field, text) for text in self._filled(field)]

    def _value(self, field: str, text: str) -> object:
        try:
            if field in DATE_FIELDS:
                return values.read_moment(text, self._order)
            if field == "card":
                return values.read_card(text, self._text("facility"))
            if field == "groups":
                return values.read_groups(text, self._groups)
            if field == "employee_id":
                text = values.plain(text) if not self._filled("person_id") else text
                grouped = GROUPED_DIGITS.fullmatch(text)
                return clean_employee_id(text.replace(",", "") if grouped else text)
            return values.read_status(text) if field == "status" else values.read_answer(text)
        except UsageError as error:
            raise UsageError(error.reason, f"{field}: {error.problem}", error.hint) from None


def _repeats(rows: list[RosterRow]) -> Iterator[RowFault]:
    holders: dict[tuple[str, object], list[RosterRow]] = defaultdict(list)
    for row in rows:
        if row.employee_id:
            holders["employee ID", employee_key(row.employee_id)].append(row)
        elif not row.person_id:
            holders["name", spoken_key(row.name)].append(row)
        # A row of an export is judged against the store, where format 1 may have left a clash.
        if (card := row.changes.get("card")) and not row.person_id:
            holders["card", card_value(card)].append(row)
    for (what, _), same in holders.items():
        for row in same if len(same) > 1 else ():
            other = same[1] if row is same[0] else same[0]
            message = f"The same {what} is on line {other.line}. Keep it in one row."
            yield RowFault(row.line, row.label, message)
