"""Suspends, resumes and offboards people."""

from datetime import datetime

from msgspec.structs import replace

from hushgate.device.context import DeviceContext
from hushgate.records.people import Person
from hushgate.site.people.changes import check_name_is_theirs
from hushgate.store import Store
from hushgate.store.lookup import require_person


def suspend(device: DeviceContext, name: str) -> Person:
    with device.changes.changing() as note:
        person = require_person(device.store, name)
        if not person.suspended:
            person = device.store.save_person(replace(person, suspended=True))
            note("suspended", person.id)
    return person


def resume(device: DeviceContext, name: str) -> Person:
    with device.changes.changing() as note:
        person = require_person(device.store, name)
        if person.suspended or person.offboarded:
            person = replace(person, suspended=False, offboarded=None)
            check_name_is_theirs(device.store, person)
            person = device.store.save_person(person)
            note("resumed", person.id)
    return person


def offboard(device: DeviceContext, name: str) -> Person:
    with device.changes.changing() as note:
        person = require_person(device.store, name)
        if not person.offboarded:
            person = erase_access(device.store, person, device.clock.whole_seconds())
            note("offboarded", person.id)
    return person


def erase_access(store: Store, person: Person, now: datetime) -> Person:
    """Erase all that opens a door. The name stays, for the log, until retention ends."""
    with store.transaction(write=True):
        for credential_id in store.credential_ids(person.id):
            store.erase_credential(person, credential_id, now)
        return store.save_person(person.as_leaver(now))
