"""Keeps an enrolment from weakening a person's protection unasked, and mends what is weak."""

from collections.abc import Iterable
from typing import Any

import msgspec

from hushgate.config.site import Settings
from hushgate.credentials.issuing import badge_credentials
from hushgate.credentials.protection import Protection, factor_in_words, lost_mode, unprotected
from hushgate.errors import RefusedError
from hushgate.matching.enrolment import replaced_credentials
from hushgate.matching.matcher import Matcher
from hushgate.records.modes import Factor, Mode
from hushgate.records.names import clean_name
from hushgate.records.people import Credential, Person
from hushgate.records.results import Notice
from hushgate.site.base import SiteBase
from hushgate.site.enrolment.request import EnrolmentRequest, Labels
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


def slots_of(labels: dict[Matcher, Labels], protection: Protection) -> Slots:
    return {
        (one.modality, label): protection.secret_for(one.modality, one.scheme).mode
        for one, named in labels.items()
        for label in named
    }


def require_allowed(settings: Settings, modes: Iterable[Mode]) -> None:
    """Every enrolment and every added sample passes here."""
    if not settings.walk_up and not all(mode.survives_theft for mode in modes):
        raise RefusedError(
            "badge_required",
            "This site is pan-private: it stores a face or finger only under a badge.",
            "Give them a badge.",
        )


def refuse_side_effects(
    store: Store, person: Person, slots: Slots, request: EnrolmentRequest
) -> None:
    """Refuse an enrolment that would weaken or erase more than the operator has agreed to."""
    person.require_not_offboarded()
    held = store.credentials_of(person)
    if not request.replace:
        if request.badge is not None and badge_credentials(store, person):
            hint = "Enrol under it, or replace it."
            raise RefusedError("has_badge", f"{person.name} already has a badge.", hint)
        for modality, label in () if request.with_badge is not None else slots:
            replaced_credentials(store, person, modality, label, replace=False)
        return
    if (lost := _mode_at_risk(held.values(), slots)) and not request.drop_protection:
        problem = f"{person.name} would lose the protection of their {factor_in_words(lost)}."
        raise RefusedError("would_drop_protection", problem, "Keep it, or confirm the loss.")
    replaced = [id_ for id_, one in held.items() if (one.modality, one.finger) in slots]
    if any(map(store.shares, replaced)) and not (request.login or request.drop_protection):
        problem = f"{person.name} would lose their remote login."
        raise RefusedError("would_drop_login", problem, "Keep it, or confirm the loss.")
    if ends_badges(store, person, slots, request) and not request.erase_others:
        covered = badge_credentials(store, person)
        if others := [one for id_, one in covered.items() if id_ not in replaced]:
            problem = f"Ending {person.name}'s badge would also erase their {kinds(others)}."
            hint = "Enrol under that badge, give those samples too, or confirm the loss."
            raise RefusedError("would_erase", problem, hint)


def ends_badges(store: Store, person: Person, slots: Slots, request: EnrolmentRequest) -> bool:
    """Enrolling again without their badge ends it, since it may be lost.

    The badge stays only if the enrolment replaces a credential that the badge never covered.
    """
    if not request.replace or request.with_badge is not None:
        return False
    held = store.credentials_of(person).values()
    replaced = [one.protection.factor for one in held if (one.modality, one.finger) in slots]
    return request.badge is not None or not replaced or Factor.BADGE in replaced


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
        message = f"The old badge also covered their {kinds(gone)}. Enrol that again if needed."
        notices.append(Notice("credential_erased", message))
    if left := unprotected(person, after):
        message = f"{person.name}'s {kinds(left.values())} still lets them in with nothing else."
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


def kinds(credentials: Iterable[Credential]) -> str:
    return " and ".join(sorted({one.finger or one.modality for one in credentials}))
