"""Keeps an enrolment from weakening a person's protection unasked, and mends what is weak."""

from collections.abc import Iterable
from typing import Any

import msgspec

from hushgate.credentials.protection import Protection, factor_in_words, lost_mode, unprotected
from hushgate.errors import RefusedError
from hushgate.matching.matcher import Matcher
from hushgate.records.modes import Mode
from hushgate.records.names import clean_name
from hushgate.records.people import Credential, Person
from hushgate.records.results import Notice
from hushgate.site.base import SiteBase
from hushgate.site.enrolment.request import EnrolmentRequest
from hushgate.site.sources import Sources
from hushgate.store import Store
from hushgate.store.lookup import person_for, require_person

# A modality and a finger's label, with the mode of its new credentials.
Slots = dict[tuple[str, str | None], Mode]


class ProtectionMethods(SiteBase):
    def protection_at_risk(self, name: str, sources: Sources = (), **options: Any) -> str | None:
        """Return the mode that `enroll` with these arguments would remove. No sample is read."""
        request = EnrolmentRequest(sources, **options)
        labels = request.labels(request.by_matcher(self._kiosk.config))
        person = person_for(self.store, clean_name(name), request.employee_id)
        held = self.store.credentials_of(person).values() if person else ()
        mode = _mode_at_risk(held, slots_of(labels, request.new_protection()))
        return mode.name if mode else None

    def erase_unprotected(self, name: str) -> list[Credential]:
        """Erase the walk-up credentials that let them in without their PIN or badge."""
        store = self.store
        with self._kiosk.changes.changing() as note:
            person = require_person(store, name)
            found = unprotected(person, store.credentials_of(person))
            for credential_id in found:
                store.erase_credential(person, credential_id, self.device.clock.whole_seconds())
            if found:
                store.save_person(person)
                note("credential_erased", person.id)
        return list(found.values())


def slots_of(labels: dict[Matcher, str | None], protection: Protection) -> Slots:
    return {
        (one.modality, label): protection.secret_for(one.modality, one.scheme).mode
        for one, label in labels.items()
    }


def refuse_weakening(store: Store, person: Person, slots: Slots, request: EnrolmentRequest) -> None:
    lost = _mode_at_risk(store.credentials_of(person).values(), slots)
    if lost and request.replace and not request.drop_protection:
        problem = f"{person.name} would lose the protection of their {factor_in_words(lost)}."
        raise RefusedError("would_drop_protection", problem, "Keep it, or confirm the loss.")


def warn_of_weakening(
    store: Store,
    person: Person,
    before: dict[int, Credential],
    slots: Slots,
    request: EnrolmentRequest,
) -> tuple[Person, list[Notice]]:
    """After an enrolment, say all that became weaker."""
    notices, after = [], store.credentials_of(person)
    if lost := _mode_at_risk(before.values(), slots):
        message = f"{person.name} no longer has a {factor_in_words(lost)} for what was enrolled."
        notices.append(Notice("protection_dropped", message))
    erased = [one for id_, one in before.items() if id_ not in after]
    if gone := [one for one in erased if (one.modality, one.finger) not in slots]:
        message = f"The old badge also covered their {_kinds(gone)}. Enrol that again if needed."
        notices.append(Notice("credential_erased", message))
    if left := unprotected(person, after):
        message = f"{person.name}'s {_kinds(left.values())} still lets them in with nothing else."
        notices.append(Notice("unprotected_credential", message))
    is_settled = request.drop_protection or any(mode.factor for mode in slots.values())
    if person.lost_mode and is_settled:
        person = store.save_person(msgspec.structs.replace(person, lost_mode=None))
    return person, notices


def _mode_at_risk(held: Iterable[Credential], slots: Slots) -> Mode | None:
    held = list(held)
    for slot, new in slots.items():
        if lost := lost_mode((one for one in held if (one.modality, one.finger) == slot), new):
            return lost
    return None


def _kinds(credentials: Iterable[Credential]) -> str:
    return " and ".join(sorted({one.finger or one.modality for one in credentials}))
