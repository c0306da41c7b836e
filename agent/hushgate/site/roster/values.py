"""Reads the value in one cell of a roster, and writes it back."""

import re
from collections.abc import Container
from datetime import date, datetime, time, tzinfo
from functools import lru_cache

from hushgate.errors import UsageError
from hushgate.records.cards import TWO_READINGS, clean_card
from hushgate.records.names import clean_name, name_key
from hushgate.records.people import Person
from hushgate.support.dates import DateOrder, parse_date_or_time

CLEARING = ("-", "\u2013", "\u2014", "none")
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


def squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()


def is_blank(text: str) -> bool:
    return not text or text.casefold() in CLEARING


def plain(number: str) -> str:
    """Remove the marks that keep a number as text, or the ".0" of a decimal column."""
    number = number.lstrip("'=").strip('"')
    if ROUNDED.fullmatch(number):
        raise bad(
            "A spreadsheet has rounded the number.", "Format the column as text, and type it again."
        )
    return ZERO_FRACTION.sub(r"\1", number)


def read_card(number: str, facility: str) -> str:
    number, facility = plain(number), plain(facility)
    if is_blank(facility):
        return clean_card(number)
    if TWO_READINGS.fullmatch(number):  # The facility has its own column, so these are thousands.
        number = squeezed(number)
    return clean_card(f"{facility}:{number}")


def read_groups(text: str, known: Container[str]) -> tuple[str, ...]:
    """`known` holds the keys of the site's groups, since a name may have a comma in it."""
    groups = [
        clean_name(group)
        for part in GROUP_SEPARATORS.split(text)
        for group in ([part] if name_key(part) in known else part.split(","))
        if group.strip()
    ]
    if not groups:
        raise bad("No group is named.", "Write - to clear the groups.")
    return tuple({name_key(group): group for group in groups}.values())


@lru_cache(maxsize=2**12)
def read_moment(text: str, order: DateOrder | None) -> date:
    moment = parse_date_or_time(text, order)
    if isinstance(moment, time):
        raise UsageError("bad_date", "That is a time with no date.", "Write the date too.")
    if isinstance(moment, datetime) and moment.time() == time.min and not moment.tzinfo:
        return moment.date()  # Spreadsheets add 00:00 to every date.
    return moment


def read_answer(text: str) -> bool:
    if (answer := ANSWERS.get(plain(text).casefold())) is None:
        raise bad("That is neither yes nor no.", "Write one of them.")
    return answer


def read_status(text: str) -> str:
    if status := STATUSES.get(squeezed(plain(text))):
        return status
    # Digits are not quoted: in a shifted row they could be a card number.
    shown = "That" if any(map(str.isdigit, text)) else repr(text[:40])
    raise bad(f"{shown} is not a known status.", "Write active or inactive, or ignore the column.")


def as_cells(person: Person, zone: tzinfo) -> dict[str, str]:
    """Return each field as a roster writes it."""
    status = "suspended" if person.suspended else "active"
    return {
        "name": person.name,
        "employee_id": person.employee_id or "",
        "status": "offboarded" if person.offboarded else status,
        "groups": "; ".join(person.groups),
        "starts": _written(person.starts, person.start_time, zone),
        "expires": _written(person.expires, person.end_time, zone),
        "card": person.card or "",
        "card_alone": "yes" if person.card_alone else "no",
        "person_id": person.id,
    }


def _written(day: date | None, clock: time | None, zone: tzinfo) -> str:
    if day is None or clock is None:
        return str(day or "")
    # Midnight with no zone would be read back as the whole day.
    return str(datetime.combine(day, clock, zone if clock == time.min else None))


def bad(problem: str, hint: str) -> UsageError:
    return UsageError("bad_roster", problem, hint)
