"""A roster's columns. `FIELDS` says of each how it is headed, read and exported."""

import re
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo
from functools import lru_cache
from typing import Any

from msgspec import UNSET

from hushgate.errors import UsageError
from hushgate.records.cards import TWO_READINGS, card_value, clean_card
from hushgate.records.names import clean_employee_id, clean_name, employee_key, name_key
from hushgate.records.people import Person, PersonChanges
from hushgate.support.csv_writing import unguarded
from hushgate.support.dates import DateOrder, parse_date_or_time

CLEARING = ("-", "\u2013", "\u2014", "none")
MISSING = ("n/a", "#n/a", "na", "null", "nan")
ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)
_ACTIVE = "active enabled employed current valid ok yes y true 1 fulltime parttime permanent"
_INACTIVE = (
    "inactive notactive disabled deactivated suspended blocked locked revoked expired lost stolen "
    "terminated voluntarilyterminated terminatedforcause leaver left resigned retired dismissed "
    "deceased former exemployee onleave leaveofabsence furloughed archived deleted"
)
INACTIVE_WORDS = frozenset([*_INACTIVE.split(), "offboarded"])
STATUSES = (
    dict.fromkeys(_ACTIVE.split(), "active")
    | dict.fromkeys([*_INACTIVE.split(), "no", "n", "false", "0"], "suspended")
    | {"offboarded": "offboarded"}
)
ROUNDED = re.compile(r"\d([.,]\d+E[+-]?|E[+-])\d+", re.IGNORECASE)
ZERO_FRACTION = re.compile(r"^(\d+|\d{1,3}(?:[,. ]\d{3})+)[.,]00?$")
GROUP_SEPARATORS = re.compile(r"[;|\r\n]")
GROUPED_DIGITS = re.compile(r"\d{1,3}(,\d{3})+")


@dataclass(frozen=True)
class RowCells:
    """One row's cells, found by their field."""

    cells: list[str]
    # The columns that hold each field.
    places: Mapping[str, list[int]]
    date_order: DateOrder | None
    # The keys of the site's groups, since a group's name may have a comma in it.
    groups: Container[str]

    def text(self, field: str) -> str:
        return unguarded(self.cells[self.places[field][0]]) if field in self.places else ""

    def filled(self, field: str) -> list[str]:
        texts = (unguarded(self.cells[at]) for at in self.places.get(field, ()))
        return [text for text in texts if not _is_blank(text) and text.casefold() not in MISSING]

    def values(self, field: str) -> list[Any]:
        return [self._read(field, text) for text in self.filled(field)]

    def changes(self) -> PersonChanges:
        """An empty cell changes nothing, and "-" or "none" clears a field that can be cleared."""
        values = {}
        for field in SETTABLE:
            cleared = FIELDS[field].cleared
            if text := self.text(field):
                values[field] = cleared if _is_blank(text) else self._read(field, text)
        return PersonChanges(**values, employee_id=next(iter(self.values("employee_id")), UNSET))

    def _read(self, field: str, text: str) -> Any:
        try:
            return FIELDS[field].read(text, self)
        except UsageError as error:
            raise UsageError(error.reason, f"{field}: {error.problem}", error.hint) from None


def squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()


def _is_blank(text: str) -> bool:
    return not text or text.casefold() in CLEARING


def _plain(number: str) -> str:
    """Remove the marks that keep a number as text, or the ".0" of a decimal column."""
    number = number.lstrip("'=").strip('"')
    if ROUNDED.fullmatch(number):
        raise bad_roster(
            "A spreadsheet has rounded the number.", "Format the column as text, and type it again."
        )
    return ZERO_FRACTION.sub(r"\1", number)


def _read_employee_id(text: str, row: RowCells) -> str:
    if not row.filled("person_id"):  # An export has that column, and writes IDs as they are.
        text = _plain(text)
    return clean_employee_id(text.replace(",", "") if GROUPED_DIGITS.fullmatch(text) else text)


def _read_card(text: str, row: RowCells) -> str:
    number, facility = _plain(text), _plain(row.text("facility"))
    if _is_blank(facility):
        return clean_card(number)
    if TWO_READINGS.fullmatch(number):  # The facility has its own column, so these are thousands.
        number = squeezed(number)
    return clean_card(f"{facility}:{number}")


def _read_groups(text: str, row: RowCells) -> tuple[str, ...]:
    groups = [
        clean_name(group)
        for part in GROUP_SEPARATORS.split(text)
        for group in ([part] if name_key(part) in row.groups else part.split(","))
        if group.strip()
    ]
    if not groups:
        raise bad_roster("No group is named.", "Write - to clear the groups.")
    return tuple({name_key(group): group for group in groups}.values())


def read_date(text: str, row: RowCells) -> date:
    return _date_in_order(text, row.date_order)


@lru_cache(maxsize=2**12)
def _date_in_order(text: str, order: DateOrder | None) -> date:
    moment = parse_date_or_time(text, order)
    if isinstance(moment, time):
        raise UsageError("bad_date", "That is a time with no date.", "Write the date too.")
    if isinstance(moment, datetime) and moment.time() == time.min and not moment.tzinfo:
        return moment.date()  # Spreadsheets add 00:00 to every date.
    return moment


def _read_answer(text: str, row: RowCells) -> bool:
    if (answer := ANSWERS.get(_plain(text).casefold())) is None:
        raise bad_roster("That is neither yes nor no.", "Write one of them.")
    return answer


def _read_status(text: str, row: RowCells) -> str:
    if status := STATUSES.get(squeezed(_plain(text))):
        return status
    # Digits are not quoted: in a shifted row they could be a card number.
    shown = "That" if any(map(str.isdigit, text)) else repr(text[:40])
    hint = "Write active or inactive, or ignore the column."
    raise bad_roster(f"{shown} is not a known status.", hint)


def _write_status(person: Person, zone: tzinfo) -> str:
    if person.offboarded:
        return "offboarded"
    return "suspended" if person.suspended else "active"


def _write_date(day: date | None, clock: time | None, zone: tzinfo) -> str:
    if day is None or clock is None:
        return str(day or "")
    # Midnight with no zone would be read back as the whole day.
    return str(datetime.combine(day, clock, zone if clock == time.min else None))


@dataclass(frozen=True)
class RosterField:
    # The headings that mean it, in lower case and without their spaces.
    headings: str
    read: Callable[[str, RowCells], Any] = lambda text, row: text
    # Its heading in an export, and what writes its cell there.
    export: tuple[str, Callable[[Person, tzinfo], str]] | None = None
    # What "-" sets it to. A field that has this is the one of the same name in `PersonChanges`.
    cleared: Any = UNSET
    # Gives the same result for two spellings of one value.
    key: Callable[[Any], object] | None = None
    # Several columns may hold a field that can only take access away.
    repeatable: bool = False


FIELDS = {
    "name": RosterField(
        "name fullname person employee employeename staffname displayname cardholder "
        "cardholdername membername",
        export=("Name", lambda person, zone: person.name),
    ),
    "first": RosterField("first firstname givenname forename legalfirstname"),
    "last": RosterField("last lastname surname familyname legallastname"),
    "employee_id": RosterField(
        "employeeid employeeno employeenumber empid empno staffid staffno staffnumber "
        "personnelno personnelnumber payrollno payrollnumber workerid",
        _read_employee_id,
        ("Employee ID", lambda person, zone: person.employee_id or ""),
        key=employee_key,
    ),
    "status": RosterField(
        "status employmentstatus employeestatus workerstatus cardstatus badgestatus "
        "credentialstatus cardholderstatus userstatus accountstatus active isactive enabled",
        _read_status,
        ("Status", _write_status),
        repeatable=True,
    ),
    "inactive": RosterField(
        "inactive suspended terminated termd leaver blocked deactivated",
        _read_answer,
        repeatable=True,
    ),
    "last_day": RosterField(
        "lastday lastworkingday lastdayworked terminationdate dateoftermination termdate "
        "leavingdate dateofleaving dateleft exitdate separationdate employmentenddate contractend "
        "contractenddate deactivationdate",
        read_date,
        repeatable=True,
    ),
    "groups": RosterField(
        "group groups accessgroup accessgroups accesslevel accesslevels",
        _read_groups,
        ("Groups", lambda person, zone: "; ".join(person.groups)),
        cleared=(),
        key=tuple,
    ),
    "starts": RosterField(
        "start starts startdate from validfrom activefrom activation activationdate",
        read_date,
        ("Starts", lambda person, zone: _write_date(person.starts, person.start_time, zone)),
        cleared=None,
    ),
    "expires": RosterField(
        "end ends enddate expires expiry expirydate expiration expirationdate until "
        "validuntil validto",
        read_date,
        ("Expires", lambda person, zone: _write_date(person.expires, person.end_time, zone)),
        cleared=None,
    ),
    "card": RosterField(
        "card cardnumber cardno cardid badge badgenumber badgeno badgeid fob fobnumber fobno",
        _read_card,
        ("Card", lambda person, zone: person.card or ""),
        cleared=None,
        key=card_value,
    ),
    "facility": RosterField("facility facilitycode sitecode fc"),
    "card_alone": RosterField(
        "cardalone cardonly badgeonly",
        _read_answer,
        ("Card alone", lambda person, zone: "yes" if person.card_alone else "no"),
        cleared=False,
    ),
    "photo": RosterField("photo photos photofile photofilename picture image imagefile"),
    "person_id": RosterField("hushgateid", export=("Hushgate ID", lambda person, zone: person.id)),
}
SETTABLE = [name for name, field in FIELDS.items() if field.cleared is not UNSET]
EXPORTED = {name: field.export for name, field in FIELDS.items() if field.export}


def exported_cells(person: Person, zone: tzinfo) -> dict[str, str]:
    return {name: write(person, zone) for name, (_, write) in EXPORTED.items()}


def real_changes(changes: PersonChanges, person: Person) -> PersonChanges:
    """Leave out what the person has already, so that it keeps its spelling and is not checked.

    Checking could fail: one of their groups may since have been removed from the rules.
    """
    values = changes.given()
    for name, value in list(values.items()):
        key, stored = FIELDS[name].key, getattr(person, name)
        if key and value and stored and key(value) == key(stored):
            del values[name]
    return PersonChanges(**values)


def bad_roster(problem: str, hint: str) -> UsageError:
    return UsageError("bad_roster", problem, hint)
