"""Lists, exports and erases people, and ends their lock-outs."""

from typing import Any

import msgspec

from hushgate.device.context import DeviceContext
from hushgate.policy.rules import EVERYONE
from hushgate.policy.status import status
from hushgate.records.names import name_key
from hushgate.records.people import Person, Status
from hushgate.records.results import Listing
from hushgate.site.people.changes import known_groups, without_lockout
from hushgate.store.lookup import require_person


def listing_of(device: DeviceContext, person: Person) -> Listing:
    return _listings(device, [person])[0]


def everyone(device: DeviceContext, group: str | None, state: Status | None) -> list[Listing]:
    with device.store.transaction():
        people = sorted(device.store.people(), key=lambda person: name_key(person.name))
        if group is not None:
            wanted = name_key(known_groups(device.config.rules(), [group])[0])
            people = [one for one in people if wanted in (EVERYONE, *map(name_key, one.groups))]
        return [one for one in _listings(device, people) if state in (None, one.status)]


def _listings(device: DeviceContext, people: list[Person]) -> list[Listing]:
    now, zone, store = device.clock.now(), device.config.rules().zone, device.store
    return [
        Listing(one, tuple(store.credentials_of(one).values()), status(one, now, zone))
        for one in people
    ]


def export(device: DeviceContext, name: str) -> dict[str, Any]:
    person = require_person(device.store, name)
    record = msgspec.to_builtins(listing_of(device, person).view())
    return {**record, "events": msgspec.to_builtins(list(device.events.read(person.id)))}


def revoke(device: DeviceContext, name: str) -> Person:
    with device.changes.changing() as note:
        person = require_person(device.store, name)
        device.store.erase_person(person, device.clock.whole_seconds())
        note("revoked", person.id)
    return person


def clear_lockout(device: DeviceContext, name: str) -> Person:
    """At a kiosk it reaches every gate with the next update. At a paired gate it ends there."""
    with device.changes.changing() as note:
        person = require_person(device.store, name)
        if device.config.link is None:
            person = device.store.save_person(without_lockout(person))
        note("lockout_cleared", person.id)
    device.lockouts.reset_failures(person.id)
    return person
