"""Reads, checks and saves changes to a person's fields."""

from collections.abc import Mapping
from datetime import date, datetime, time, tzinfo
from typing import Any

import msgspec

from hushgate.credentials.keypad_codes import hash_code
from hushgate.device.context import DeviceContext
from hushgate.errors import RefusedError, UsageError
from hushgate.policy.rules import Rules
from hushgate.records.cards import clean_card
from hushgate.records.names import clean_employee_id, clean_name, name_key
from hushgate.records.people import Consent, Person
from hushgate.store import Store
from hushgate.store.lookup import person_for, require_person
from hushgate.support.dates import parse_date_or_time

SETTABLE = frozenset({"groups", "starts", "expires", "card", "card_alone", "code", "employee_id"})
CLEARING = ("", "-", "none")
# The field that holds the time of day of each date.
TIMES = {"starts": "start_time", "expires": "end_time"}


def parse_person_fields(**texts: str | None) -> dict[str, Any]:
    """Turn typed `groups`, `starts`, `expires`, `card` and `employee_id` into `set_person`'s.

    None leaves a field as it is. An empty text, "-" or "none" clears it.
    """
    changes: dict[str, Any] = {}
    for key, text in texts.items():
        if text is None:
            continue
        if text.strip().lower() in CLEARING:
            changes[key] = () if key == "groups" else None
        elif key == "groups":
            changes[key] = [group for group in text.split(",") if group.strip()]
        else:
            changes[key] = parse_date_or_time(text) if key in TIMES else text
    return changes


def set_fields(
    device: DeviceContext,
    name: str,
    changes: dict[str, Any],
    *,
    add: bool,
    if_sequence: int | None = None,
    new_name: str | None = None,
    must_be_new: bool = False,
) -> Person:
    if unknown := sorted(changes.keys() - SETTABLE):
        raise UsageError("bad_field", f"{unknown[0]} cannot be set.", f"Use {sorted(SETTABLE)}.")
    if changes.get("code") is not None:
        changes["code"] = hash_code(device.store.hashing_keys(), changes["code"])
    today = device.clock.now().astimezone(device.config.rules().zone).date()
    for key in TIMES:
        if isinstance(changes.get(key), time):
            changes[key] = datetime.combine(today, changes[key])
    if new_name is not None:
        changes["name"] = new_name
    return update(device, name, changes, add=add, if_sequence=if_sequence, must_be_new=must_be_new)


def update(
    device: DeviceContext,
    name: str,
    changes: Mapping[str, Any],
    *,
    add: bool,
    if_sequence: int | None = None,
    must_be_new: bool = False,
) -> Person:
    store = device.store
    with device.changes.changing() as note:
        if add:
            name, now = clean_name(name), device.clock.whole_seconds()
            before = person_for(store, name, changes.get("employee_id"))
            if before and must_be_new:
                hint = "Change their record, or give each namesake an employee ID."
                raise RefusedError("name_taken", f"{before.name} is already here.", hint)
            before = before or store.add_person(name, Consent(now))
        else:
            before = require_person(store, name)
        if if_sequence not in (None, before.sequence):
            problem = f"Someone else has changed {before.name} meanwhile."
            raise RefusedError("changed_meanwhile", problem, "Look at the record again.")
        person = changed(device.config.rules(), before, changes)
        check_card_is_theirs(store, person)
        check_name_is_theirs(store, person)
        if person.employee_id != before.employee_id:
            _check_employee_id_is_theirs(store, person)
        person = store.save_person(without_lockout(person) if changes.get("code") else person)
        note("changed", person.id)
    return person


def without_lockout(person: Person) -> Person:
    return msgspec.structs.replace(person, lockout_resets=person.lockout_resets + 1)


def changed(rules: Rules, person: Person, changes: Mapping[str, Any]) -> Person:
    """Return the person with these fields replaced, checked and in their stored spelling."""
    changes = dict(changes)
    if "name" in changes:
        changes["name"] = clean_name(changes["name"])
    if changes.get("employee_id") is not None:
        changes["employee_id"] = clean_employee_id(changes["employee_id"])
    if "groups" in changes:
        changes["groups"] = known_groups(rules, changes["groups"])
    if changes.get("card") is not None:
        changes["card"] = clean_card(changes["card"])
    if changes.get("card") or changes.get("code"):
        person.require_not_offboarded()
    for key in TIMES.keys() & changes.keys():
        changes[key], changes[TIMES[key]] = _date_and_time(changes[key], rules.zone)
    person = msgspec.structs.replace(person, **changes)
    if person.starts and person.expires and person.local_end <= person.local_start:
        raise UsageError("bad_dates", "The end is before the start.", "Correct one of them.")
    return person


def check_card_is_theirs(store: Store, person: Person) -> None:
    for holder in store.card_holders(person.card) if person.card else ():
        if holder.id != person.id:
            raise RefusedError("card_taken", f"{holder.name} has that card.", "Clear theirs first.")


def check_name_is_theirs(store: Store, person: Person) -> None:
    """Two people who are both still here may share a name only if each has an employee ID."""
    for other in () if person.offboarded else store.people_named(person.name):
        is_told_apart = other.offboarded or (person.employee_id and other.employee_id)
        if other.id != person.id and not is_told_apart:
            hint = "Choose another name, or give each of them an employee ID."
            raise RefusedError("name_taken", f"{other.name} is taken.", hint)


def _check_employee_id_is_theirs(store: Store, person: Person) -> None:
    holder = store.person_with_employee_id(person.employee_id) if person.employee_id else None
    if holder and holder.id != person.id:
        problem = f"Employee {person.employee_id} is {holder.name}."
        raise RefusedError("employee_id_taken", problem, "Check the ID, or clear theirs first.")


def known_groups(rules: Rules, groups: list[str]) -> tuple[str, ...]:
    known = {name_key(group): group for group in rules.groups}
    if unknown := [group for group in groups if name_key(group) not in known]:
        hint = f"Add it first. The site has: {', '.join(rules.groups) or 'none'}."
        raise UsageError("unknown_group", f"There is no group {unknown[0]!r}.", hint)
    return tuple(sorted({known[name_key(group)] for group in groups}))


def _date_and_time(value: object, zone: tzinfo) -> tuple[date | None, time | None]:
    """A time with no zone is the site's."""
    if isinstance(value, datetime):
        try:
            local = value.astimezone(zone) if value.tzinfo else value
        except OverflowError:
            raise UsageError("bad_dates", "That time is out of range.") from None
        return local.date(), local.time().replace(microsecond=0)
    if value is None or isinstance(value, date):
        return value, None
    raise UsageError("bad_dates", "A start or an end is a date, or a date and a time.")
