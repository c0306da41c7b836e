"""Reads a roster's file into rows and faults: first its headings, and then each row."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from msgspec import UNSET, Struct

from hushgate.errors import UsageError
from hushgate.records.cards import card_value
from hushgate.records.names import clean_name, name_key, spoken_key
from hushgate.records.people import PersonChanges
from hushgate.site.roster.columns import (
    DATE_FIELDS,
    FIELDS,
    INACTIVE_WORDS,
    STATUS_FIELDS,
    STATUSES,
    RowCells,
    bad_roster,
    id_key,
    squeezed,
)
from hushgate.support.csv_reading import CsvFile, TextTable, read_content
from hushgate.support.dates import DateOrder, evident_order
from hushgate.support.paths import PathLike

IGNORE = "ignore"
FIELD_OF_HEADING = {one: name for name, field in FIELDS.items() for one in field.headings.split()}
REPEATABLE = {name for name, field in FIELDS.items() if field.repeatable}
STRONGEST_FIRST = ("offboarded", "left", "suspended", "active")
MAY_END_ACCESS = re.compile(
    r"status|termin|\bterm(d|ed)?\b|leav(er|ing)|on leave|\bleft\b|activ(?!it)|abled|suspen|expir"
    r"|resign|retire|\bexit|separat|depart(ed|ure)|dismiss|revo[kc]|block|\blocked|\blost\b|stolen"
    r"|\bend(s|ed|date)?\b|until|\bvalid|\blast.*day|employed|deleted|archived|offboard|cancel"
    r"|account (control|lock)"
)
HARMLESS = re.compile(r"marital|tax|veteran|terminal")
# A total, a footer, a comment, a spreadsheet's error or a missing value.
NOT_A_NAME = re.compile(
    r"(sub|grand )?totals?([\W\d].*\d.*|[\W\d]*)|#.*|n/a|null|nan|\d+ (rows?|records?).*|page \d.*"
    r"|(generated|exported|printed|source|notes?)(:| on | by | at | from ).*|[\W_]*",
    re.IGNORECASE,
)

# The user's choice of a field, or of IGNORE, for some headings.
ColumnChoices = Mapping[str, str | None]


@dataclass(frozen=True)
class RosterColumn:
    heading: str
    field: str | None
    # True if it may say who has left, so that it must be mapped or ignored.
    needs_choice: bool = False


class RowFault(Struct, frozen=True):
    line: int
    name: str
    message: str
    reason: str = "bad_roster"


class RosterRow(Struct, frozen=True):
    line: int
    name: str
    changes: PersonChanges
    person_id: str | None
    status: str | None
    last_days: tuple[date, ...]
    photos: tuple[str, ...]

    @property
    def employee_id(self) -> str | None:
        return None if self.changes.employee_id is UNSET else self.changes.employee_id

    @property
    def label(self) -> str:
        return self.name or self.employee_id or self.person_id or ""


class Roster(Struct, frozen=True):
    rows: list[RosterRow]
    faults: list[RowFault]
    ignored_columns: list[str]


def read_roster_table(
    file: PathLike | bytes,
    columns: ColumnChoices | None = None,  # Maps headings to fields, or to "ignore".
    file_name: str = "The roster",
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> tuple[TextTable, list[RosterColumn]]:
    """Return a CSV or .xlsx file's cells, and what each of its columns means."""
    headings = _HeadingReader(columns)
    if not isinstance(file, bytes):
        file_name, file = str(file), read_content(Path(file))
    if file.startswith(b"PK\x03\x04"):
        from hushgate.support.xlsx_reading import xlsx_table  # Slow to import, and loads PIL.

        table = xlsx_table(file, file_name, headings.is_known, sheet)
    else:
        table = CsvFile(file, file_name, encoding, headings.is_known).table()
    return table, headings.columns(table)


def read_roster(
    table: TextTable,
    columns: list[RosterColumn],
    date_order: DateOrder | None = None,
    groups: Container[str] = (),
) -> Roster:
    """Read each row. It is then in `rows` or in `faults`, never in both."""
    places = _places(columns)
    headed = 1 + max(at for at, one in enumerate(columns) if one.field or table.header[at])
    dates = [at for field in DATE_FIELDS for at in places.get(field, ())]
    order = date_order or evident_order({row.cells[at] for at in dates for row in table.rows})
    rows, faults = [], []
    for line, cells in table.rows:
        if cells == table.header:  # A report repeats it on every page.
            continue
        row, name = RowCells(cells, places, order, groups), ""
        try:
            name = _name(row)
            if any(cells[headed:]):
                hint = "Quote cells that hold a comma."
                raise bad_roster("The row is wider than the header.", hint)
            rows.append(_read_row(line, name, row))
        except UsageError as error:
            faults.append(RowFault(line, name, str(error), error.reason))
    repeats = {fault.line: fault for fault in _repeats(rows)}
    return Roster(
        [row for row in rows if row.line not in repeats],
        sorted([*faults, *repeats.values()], key=lambda fault: fault.line),
        [one.heading for one in columns if one.field in (None, IGNORE)],
    )


class _HeadingReader:
    """Gives headings their fields: the user's choice, or else a guess."""

    def __init__(self, chosen: ColumnChoices | None = None) -> None:
        self._typed = {name_key(heading): heading for heading in chosen or {}}
        self._chosen = {name_key(one): field or IGNORE for one, field in (chosen or {}).items()}
        if unknown := sorted(set(self._chosen.values()) - {*FIELDS, IGNORE}):
            raise UsageError(
                "bad_column", f"There is no field {unknown[0]!r}.", f"Use {', '.join(FIELDS)}."
            )

    def is_known(self, cell: str) -> bool:
        """Return True if a cell looks like a heading. "Active" is more often a value."""
        guessed = _guess(cell) and squeezed(cell) not in STATUSES
        return bool(guessed) or name_key(cell) in self._chosen

    def columns(self, table: TextTable) -> list[RosterColumn]:
        headings = _distinct(one or f"Column {at + 1}" for at, one in enumerate(table.header))
        if absent := sorted(self._typed.keys() - set(map(name_key, headings))):
            problem = f"No column is headed {self._typed[absent[0]]}."
            raise UsageError("bad_column", problem, f"The file has: {', '.join(headings)}.")
        taken = set(self._chosen.values()) - REPEATABLE
        columns = []
        for at, heading in enumerate(headings):
            if (field := self._chosen.get(name_key(heading))) or (
                (field := _guess(heading)) and field not in taken
            ):
                columns.append(RosterColumn(heading, field))
            else:
                values = {row.cells[at] for row in table.rows}
                # The choice for a heading is its first column's. Was it meant for this one too?
                is_repeat = self._chosen.get(name_key(table.header[at]), IGNORE) != IGNORE
                is_doubtful = is_repeat or _may_end_access(heading, values)
                columns.append(RosterColumn(heading, None, is_doubtful))
        return columns


def _distinct(headings: Iterable[str]) -> list[str]:
    """Number a heading that repeats, as "Status (2)", so that each column has its own meaning."""
    found: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for heading in headings:
        key, label = name_key(heading), heading
        while name_key(label) in found:
            repeats[key] += 1
            label = f"{heading} ({repeats[key] + 1})"
        found[name_key(label)] = label
    return list(found.values())


def _places(columns: list[RosterColumn]) -> dict[str, list[int]]:
    """Return the columns of each field, or raise if they do not make a roster."""
    found: dict[str, list[int]] = {}
    for at, column in enumerate(columns):
        if column.field and column.field != IGNORE:
            same = found.setdefault(column.field, [])
            if same and column.field not in REPEATABLE:
                problem = (
                    f"The columns {columns[same[0]].heading} and {column.heading} mean the same."
                )
                raise bad_roster(problem, "Remove, rename or ignore one.")
            same.append(at)
    halves = len({"first", "last"} & found.keys())
    if halves == 1 and "name" in found:
        problem = "The Name column may hold only half a name."
        raise bad_roster(problem, "Use First name and Last name.")
    if halves == 1 or not (halves or found.keys() & {"name", "employee_id", "person_id"}):
        hint = "Head one Name, or two First name and Last name, or map a column to name."
        raise bad_roster("No column holds names.", hint)
    if undecided := [column.heading for column in columns if column.needs_choice]:
        raise UsageError(
            "unmapped_column",
            f"These columns may say who must not get in: {', '.join(undecided)}.",
            "Map each to status, inactive, left, last_day or expires, or ignore it.",
        )
    return found


def _guess(heading: str) -> str | None:
    return FIELD_OF_HEADING.get(squeezed(re.sub(r"\([^()]*\)", "", heading).replace("#", "no")))


def _may_end_access(heading: str, values: set[str]) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", heading).casefold()
    if MAY_END_ACCESS.search(words) and not HARMLESS.search(words):
        return any(values)
    return any(squeezed(value) in INACTIVE_WORDS for value in values)


def _name(row: RowCells) -> str:
    name = row.text("name") or f"{row.text('first')} {row.text('last')}".strip()
    if not name and (row.filled("employee_id") or row.filled("person_id")):
        return ""
    name = clean_name(name)
    if NOT_A_NAME.fullmatch(name) and not row.filled("person_id"):
        raise bad_roster("This row is a total, a note or a divider, not a person.", "Remove it.")
    return name


def _read_row(line: int, name: str, row: RowCells) -> RosterRow:
    statuses = {status for field in STATUS_FIELDS for status in row.values(field)}
    return RosterRow(
        line,
        name,
        row.changes(),
        next(iter(row.filled("person_id")), None),
        next((one for one in STRONGEST_FIRST if one in statuses), None),
        tuple(row.values("last_day")),
        tuple(one.strip() for cell in row.filled("photo") for one in re.split("[;|\n]", cell)),
    )


def _repeats(rows: list[RosterRow]) -> Iterator[RowFault]:
    holders: dict[tuple[str, object], list[RosterRow]] = defaultdict(list)
    for row in rows:
        if row.employee_id:
            holders["employee ID", id_key(row.employee_id)].append(row)
        elif not row.person_id:
            holders["name", spoken_key(row.name)].append(row)
        # An exported row is checked against the store only: format 1 let two people share a card.
        if isinstance(card := row.changes.card, str) and not row.person_id:
            holders["card", card_value(card)].append(row)
    for (what, _), same in holders.items():
        for row in same if len(same) > 1 else ():
            other = same[1] if row is same[0] else same[0]
            message = f"The same {what} is on line {other.line}. Keep it in one row."
            yield RowFault(row.line, row.label, message)
