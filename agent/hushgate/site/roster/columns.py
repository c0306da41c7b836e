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
from hushgate.site.roster.group_lists import read_groups, write_groups
from hushgate.support.csv_writing import unguarded
from hushgate.support.dates import DateOrder, parse_date_or_time
from hushgate.support.text import plain_digits, without_direction_marks

CLEARING = ("-", "\u2013", "\u2014", "none")
MISSING = ("n/a", "#n/a", "na", "null", "nan")
ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)
_ACTIVE = "active enabled employed current valid ok yes y true 1 fulltime parttime permanent"
# These say nothing of whether the person will be back.
_INACTIVE = (
    "inactive notactive disabled deactivated suspended blocked locked revoked expired lost stolen "
    "onleave leaveofabsence furloughed archived deleted"
)
_LEFT = (
    "left hasleft leaver terminated termed voluntarilyterminated involuntarilyterminated "
    "terminatedforcause resigned retired dismissed fired redundant separated departed deceased "
    "former formeremployee exemployee quit laidoff discharged exited termination leftcompany "
    "nolongeremployed employmentended contractended"
)
INACTIVE_WORDS = frozenset([*_INACTIVE.split(), *_LEFT.split(), "offboarded"])
STATUSES = (
    dict.fromkeys(_ACTIVE.split(), "active")
    | dict.fromkeys([*_INACTIVE.split(), "no", "n", "false", "0"], "suspended")
    | dict.fromkeys(_LEFT.split(), "left")
    | {"offboarded": "offboarded"}
)
# In Active Directory's userAccountControl.
ACCOUNT_DISABLED = 2
ACCOUNT_FLAGS = re.compile(r"[0-9]{1,10}|0x[0-9a-f]{1,8}")
# Such as #REF! and #NAME?, in any language; a cell too narrow for its value; LibreOffice's own.
SPREADSHEET_ERROR = re.compile(r"#[^\d\s].{0,24}[!?]|#{3,}|#(NV|N/[BD]|GETTING_DATA)|Err:\d{3}")
ROUNDED = re.compile(r"\d([.,]\d+E[+-]?|E[+-])\d+", re.IGNORECASE)
ZERO_FRACTION = re.compile(r"^(\d+|\d{1,3}(?:[,. ]\d{3})+)[.,]00?$")
GROUPED_DIGITS = re.compile(r"\d{1,3}(,\d{3})+")


@dataclass(frozen=True)
class RowCells:
    """One row's cells, found by their field."""

    cells: list[str]
    # The columns that hold each field.
    places: Mapping[str, list[int]]
    date_order: DateOrder | None
    # The keys of the site's groups, since a group's name may have a separator in it.
    groups: Container[str]

    def text(self, field: str) -> str:
        return self._cell(field, self.places[field][0]) if field in self.places else ""

    def filled(self, field: str) -> list[str]:
        texts = (self._cell(field, at) for at in self.places.get(field, ()))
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

    def _cell(self, field: str, at: int) -> str:
        text = unguarded(without_direction_marks(self.cells[at]).strip())
        if SPREADSHEET_ERROR.fullmatch(text):
            raise bad_roster(f"{field}: {text} is a spreadsheet's error.", "Mend its formula.")
        return text

    def _read(self, field: str, text: str) -> Any:
        try:
            return FIELDS[field].read(text, self)
        except UsageError as error:
            raise UsageError(error.reason, f"{field}: {error.problem}", error.hint) from None


def squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()


def id_key(employee_id: str) -> str:
    """Like `employee_key`, which is stored, but also the same for digits of any script."""
    return employee_key(plain_digits(employee_id))


def _is_blank(text: str) -> bool:
    return not text or text.casefold() in CLEARING


def _plain(number: str) -> str:
    """Remove the marks that keep a number as text, or the ".0" of a decimal column."""
    number = plain_digits(number).lstrip("'=").strip('"')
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
    groups = list(map(clean_name, read_groups(text, row.groups)))
    if not groups:
        raise bad_roster("No group is named.", "Write - to clear the groups.")
    return tuple({name_key(group): group for group in groups}.values())


def _read_date(text: str, row: RowCells) -> date:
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
    hint = "Write active, inactive or left, or ignore the column."
    raise bad_roster(f"{shown} is not a known status.", hint)


def _status_if_yes(status: str) -> Callable[[str, RowCells], str]:
    return lambda text, row: status if _read_answer(text, row) else "active"


def _read_account_flags(text: str, row: RowCells) -> str:
    if not ACCOUNT_FLAGS.fullmatch(flags := _plain(text).lower()):
        raise bad_roster("That is not a number.", "Export it as one, such as 512 or 514.")
    return "suspended" if int(flags, 16 if "x" in flags else 10) & ACCOUNT_DISABLED else "active"


def _write_status(person: Person, zone: tzinfo) -> str:
    if person.offboarded:
        return "offboarded"
    if person.left:
        return "left"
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
        key=id_key,
    ),
    "status": RosterField(
        "status employmentstatus employeestatus workerstatus cardstatus badgestatus "
        "credentialstatus cardholderstatus userstatus accountstatus active isactive enabled "
        "accountenabled",
        _read_status,
        ("Status", _write_status),
        repeatable=True,
    ),
    "inactive": RosterField(
        "inactive suspended blocked deactivated", _status_if_yes("suspended"), repeatable=True
    ),
    "left": RosterField(
        "terminated termd leaver hasleft resigned", _status_if_yes("left"), repeatable=True
    ),
    "account_flags": RosterField("useraccountcontrol", _read_account_flags, repeatable=True),
    "last_day": RosterField(
        "lastday lastworkingday lastdayworked terminationdate dateoftermination termdate "
        "leavingdate dateofleaving dateleft exitdate separationdate employmentenddate contractend "
        "contractenddate deactivationdate",
        _read_date,
        repeatable=True,
    ),
    "groups": RosterField(
        "group groups accessgroup accessgroups accesslevel accesslevels",
        _read_groups,
        ("Groups", lambda person, zone: write_groups(person.groups)),
        cleared=(),
        key=tuple,
    ),
    "starts": RosterField(
        "start starts startdate from validfrom activefrom activation activationdate",
        _read_date,
        ("Starts", lambda person, zone: _write_date(person.starts, person.start_time, zone)),
        cleared=None,
    ),
    "expires": RosterField(
        "end ends enddate expires expiry expirydate expiration expirationdate until "
        "validuntil validto",
        _read_date,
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
STATUS_FIELDS = ("status", "inactive", "left", "account_flags")
DATE_FIELDS = ("starts", "expires", "last_day")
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
