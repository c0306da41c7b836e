"""Says beforehand what enrolling someone again would end, weaken or leave working."""

from collections.abc import Iterator

from hushgate.credentials.issuing import badge_credentials, live_badges
from hushgate.credentials.protection import factor_in_words, lost_mode, strength
from hushgate.records.people import Person
from hushgate.records.results import Notice
from hushgate.site.enrolment.protection import Slots, ends_badges, kinds
from hushgate.site.enrolment.request import EnrolmentRequest
from hushgate.store import Store


def effects_on(
    store: Store, person: Person, slots: Slots, request: EnrolmentRequest
) -> Iterator[Notice]:
    """For an enrolment of one modality. A reason that `enroll` also has means the same."""
    (new,) = set(slots.values())
    held, covered = store.credentials_of(person), badge_credentials(store, person)
    same = {id_: one for id_, one in held.items() if (one.modality, one.finger) in slots}
    replaced = same if request.replace else {}
    kept = {id_: one for id_, one in held.items() if id_ not in replaced}
    if replaced:
        yield Notice("would_replace", f"The new samples replace their {kinds(same.values())}.")
    if lost := lost_mode(replaced.values(), new):
        words = f"They lose the protection of their {factor_in_words(lost)}."
        yield Notice("would_drop_protection", words)
    if any(map(store.shares, replaced)):
        yield Notice("would_drop_login", "They lose their remote login.")
    count = len(live_badges(store, person))
    others = kinds(one for id_, one in covered.items() if id_ in kept)
    if count and ends_badges(store, person, slots, request):
        words = f"All {count} of their badges stop" if count > 1 else "Their present badge stops"
        yield Notice("would_cancel_badges", f"{words} working.")
        if others:
            yield Notice("would_erase", f"That erases their {others} too, for good.")
        kept = {id_: one for id_, one in kept.items() if id_ not in covered}
    elif count and request.with_badge is None:
        words = f"Their badge keeps working with their {others}. If it is lost, cancel it."
        yield Notice("badge_stays", words)
    if stronger := lost_mode(kept.values(), new):
        words = f"This gives them a way in that needs no {factor_in_words(stronger)}."
        yield Notice("would_bypass", words)
    if weaker := [one for one in kept.values() if strength(one.protection) < strength(new)]:
        words = f"Their {kinds(weaker)} still lets them in without the {factor_in_words(new)}."
        yield Notice("unprotected_credential", words)
