"""Checks changes to a person's fields, and applies them to a record. Nothing here saves."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from msgspec.structs import replace

from hushgate.credentials.keypad_codes import hash_code
from hushgate.device.context import DeviceContext
from hushgate.errors import RefusedError, SiteError, UsageError
from hushgate.policy.rules import Rules
from hushgate.records.cards import clean_card
from hushgate.records.names import clean_employee_id, clean_name, name_key
from hushgate.records.people import Consent, Person, PersonChanges
from hushgate.store import Store
from hushgate.store.lookup import person_for
from hushgate.store.store import new_person
from hushgate.support.dates import parse_date_or_time

CLEARING = ("", "-", "none")
# The field that holds the time of day of each date.
TIMES = {"starts": "start_time", "expires": "end_time"}
CLEANERS = {"name": clean_name, "employee_id": clean_employee_id, "card": clean_card}


def parse_person_fields(**texts: str | None) -> dict[str, Any]:
    """Turn typed text into the arguments of `set_person`.

    None leaves a field as it is. An empty text, "-" or "none" clears it.
    """
    fields: dict[str, Any] = {}
    for key, text in texts.items():
        if text is None:
            continue
        if text.strip().lower() in CLEARING:
            fields[key] = () if key == "groups" else None
        elif key == "groups":
            fields[key] = [group for group in text.split(",") if group.strip()]
        else:
            fields[key] = parse_date_or_time(text) if key in TIMES else text
    return fields


def changed(device: DeviceContext, rules: Rules, person: Person, changes: PersonChanges) -> Person:
    """Return the person with these fields replaced, checked and in their stored spelling."""
    values = changes.given()
    for key, clean in CLEANERS.items():
        if values.get(key) is not None:
            values[key] = clean(values[key])
    if "groups" in values:
        values["groups"] = known_groups(rules, values["groups"])
    if values.get("card") or values.get("code"):
        person.require_not_offboarded()
    if values.get("code") is not None:
        values["code"] = hash_code(device.store.hashing_keys(), values["code"])
        person = without_lockout(person)
    for key in TIMES.keys() & values.keys():
        now = device.clock.now().astimezone(rules.zone)
        values[key], values[TIMES[key]] = _date_and_time(key, values[key], now)
    if (edited := replace(person, **values)).local_end != person.local_end:
        edited = replace(edited, end_entered=entry_time(device))
    person = edited
    if person.starts and person.expires and person.local_end <= person.local_start:
        raise UsageError("bad_dates", "The end is before the start.", "Correct one of them.")
    return person


def entry_time(device: DeviceContext) -> datetime:
    """Return the time of an end's entry. A slow clock must not shorten the grace."""
    now = device.clock.whole_seconds()
    with suppress(SiteError):  # A damaged state must not stop anyone from being shut out.
        return max(now, device.state.read().last_purge or now)
    return now


def newcomer(device: DeviceContext, name: str, details: PersonChanges) -> Person:
    """Return a new person's record. They never take over the record of a namesake."""
    blank = new_person(clean_name(name), Consent(device.clock.whole_seconds()))
    person = changed(device, device.config.rules(), blank, details)
    if known := person_for(device.store, person.name, person.employee_id):
        known.require_not_offboarded()
        hint = "Change their record, or give each namesake an employee ID."
        raise RefusedError("name_taken", f"{known.name} is already here.", hint)
    check_unique(device.store, person)
    return person


def without_lockout(person: Person) -> Person:
    return replace(person, lockout_resets=person.lockout_resets + 1)


def check_unique(store: Store, person: Person) -> None:
    """Refuse a card, name or employee ID that someone else has."""
    for holder in store.card_holders(person.card) if person.card else ():
        if holder.id != person.id:
            raise RefusedError("card_taken", f"{holder.name} has that card.", "Clear theirs first.")
    check_name_is_unique(store, person)
    other = store.person_with_employee_id(person.employee_id) if person.employee_id else None
    if other and other.id != person.id:
        problem = f"Employee {person.employee_id} is {other.name}."
        raise RefusedError("employee_id_taken", problem, "Check the ID, or clear theirs first.")


def check_name_is_unique(store: Store, person: Person) -> None:
    """Two people who are both still here may share a name only if each has an employee ID."""
    for other in () if person.offboarded else store.people_named(person.name):
        is_told_apart = other.offboarded or (person.employee_id and other.employee_id)
        if other.id != person.id and not is_told_apart:
            hint = "Choose another name, or give each of them an employee ID."
            raise RefusedError("name_taken", f"{other.name} is taken.", hint)


def known_groups(rules: Rules, groups: Iterable[str]) -> tuple[str, ...]:
    known = {name_key(group): group for group in rules.groups}
    if unknown := [group for group in groups if name_key(group) not in known]:
        hint = f"Add it first. The site has: {', '.join(rules.groups) or 'none'}."
        raise UsageError("unknown_group", f"There is no group {unknown[0]!r}.", hint)
    return tuple(sorted({known[name_key(group)] for group in groups}))


def _date_and_time(key: str, value: object, now: datetime) -> tuple[date | None, time | None]:
    """A time with no date is today's, and one with no zone is the site's."""
    if isinstance(value, str):
        value = parse_person_fields(**{key: value})[key]
    if isinstance(value, time):
        value = datetime.combine(now.date(), value)
    if isinstance(value, datetime):
        try:
            local = value.astimezone(now.tzinfo) if value.tzinfo else value
        except OverflowError:
            raise UsageError("bad_dates", "That time is out of range.") from None
        return local.date(), local.time().replace(microsecond=0)
    if value is None or isinstance(value, date):
        return value, None
    raise UsageError("bad_dates", "A start or an end is a date, or a date and a time.")
