"""Tells the operator what an enrolment does to a person's protection, and mends it."""

from collections.abc import Iterable

import msgspec

from hushgate.credentials.weak_spots import factor_in_words, lost_mode, unprotected
from hushgate.device.context import DeviceContext
from hushgate.records.modes import Mode
from hushgate.records.people import Credential, Person
from hushgate.records.results import Notice
from hushgate.store import Store
from hushgate.store.lookup import require_person

# A modality and a finger's label, with the mode of its new credentials.
Slots = dict[tuple[str, str | None], Mode]


def mode_at_risk(held: Iterable[Credential], slots: Slots) -> Mode | None:
    """Return the mode that filling these slots would lose."""
    held = list(held)
    for slot, new in slots.items():
        if lost := lost_mode((one for one in held if (one.modality, one.finger) == slot), new):
            return lost
    return None


def settle(
    store: Store, person: Person, before: dict[int, Credential], slots: Slots, *, confirmed: bool
) -> tuple[Person, list[Notice]]:
    """After an enrolment, note a lost mode for `doctor`, and say all that became weaker."""
    notices, after = [], store.credentials_of(person)
    lost = mode_at_risk(before.values(), slots)
    if lost:
        message = f"{person.name} no longer has a {factor_in_words(lost)} for what was enrolled."
        notices.append(Notice("protection_dropped", message))
    erased = [one for id_, one in before.items() if id_ not in after]
    if gone := [one for one in erased if (one.modality, one.finger) not in slots]:
        message = f"The old badge also covered their {_kinds(gone)}. Enrol that again if needed."
        notices.append(Notice("credential_erased", message))
    if left := unprotected(person, after):
        message = f"{person.name}'s {_kinds(left.values())} still lets them in with nothing else."
        notices.append(Notice("unprotected_credential", message))
    mark = person.lost_mode
    if confirmed or any(mode.factor for mode in slots.values()):
        mark = None
    if lost and not confirmed:
        mark = lost.name
    if mark != person.lost_mode:
        person = store.save_person(msgspec.structs.replace(person, lost_mode=mark))
    return person, notices


def erase_unprotected(device: DeviceContext, name: str) -> list[Credential]:
    store = device.store
    with device.changes.changing() as note:
        person = require_person(store, name)
        found = unprotected(person, store.credentials_of(person))
        for credential_id in found:
            store.erase_credential(person, credential_id, device.clock.whole_seconds())
        if found:
            store.save_person(person)
            note("credential_erased", person.id)
    return list(found.values())


def _kinds(credentials: Iterable[Credential]) -> str:
    return " and ".join(sorted({one.finger or one.modality for one in credentials}))
